//! An increasing vector of draws.

use std::sync::Arc;

use crate::dist::prelude::*;
use crate::ops::Sort;

#[derive(Debug)]
struct Ordered {
    n: usize,
    /// The components are alike, so that a draw is a sorted sample and the density is normalised.
    is_sample: bool,
}

/// `components` is continuous, with `n` rows for each draw.
pub fn ordered(components: Dist, n: usize, is_sample: bool) -> Dist {
    Dist {
        law: Arc::new(Ordered { n, is_sample }),
        params: Vec::new(),
        rows: components.rows / n,
        inner: vec![components],
    }
}

impl Law for Ordered {
    fn name(&self) -> &'static str {
        "Ordered"
    }

    fn width(&self) -> usize {
        self.n
    }

    fn support(&self, dist: &Dist) -> Support {
        Support::Ordered(dist.inner[0].support().bounds())
    }

    fn log_density(&self, dist: &Dist, x: &Node) -> Node {
        let product = dist.inner[0].log_density(x).sum_rows(dist.rows) + special::lgamma(self.n as f64 + 1.0);
        Increasing.holds(x, self.n).column(0, self.n).select(product, f64::NEG_INFINITY)
    }

    fn draw(&self, dist: &Dist) -> Option<Node> {
        Some(dist.inner[0].draw().filter(|_| self.is_sample)?.batch(Arc::new(Sort(self.n))))
    }

    fn is_normalised(&self, dist: &Dist) -> bool {
        self.is_sample && dist.inner[0].is_normalised()
    }
}
