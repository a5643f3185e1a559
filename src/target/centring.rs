//! Non-centres a hierarchy by degrees: `u ~ Normal(c * mu, tau^c)` and `x = mu + tau^(1 - c) * (u - c * mu)`.
//!
//! Where the data give `x` the precision `I`, the spread of `u` does not change with `tau` if
//! `c = I tau^2 / (1 + I tau^2)`, and then there is no funnel. Each chain sets its own `c` in warm-up.

use rand::RngExt;

use crate::dist::{Dist, NORMAL};
use crate::graph::{Node, Reads, Substitution};
use crate::math::rng_stream;
use crate::model::{Ids, Site};
use crate::ops::Interval;
use crate::tape::Tape;

/// A Normal prior with an unknown scale. A chain that reads its own elements stays as written.
pub fn suits(site: &Site) -> bool {
    site.prior().is_some_and(|dist| dist.name() == "Normal" && !dist.param(1).is_constant()) && {
        let reads = Reads::of(&site.input_nodes());
        !site.ids().iter().any(|id| reads.binary_search(id).is_ok())
    }
}

#[derive(Default)]
pub struct Hierarchy {
    /// The inputs that hold each `c`.
    pub ids: Vec<u32>,
    pub unknowns: Vec<u32>,
    coordinates: Vec<usize>,
    means: Vec<Node>,
    log_scales: Vec<Node>,
}

impl Hierarchy {
    /// Returns the unknowns from `free`, the coordinates from `value` where `c` is 0, and the log density of `free`.
    pub fn add(&mut self, dist: &Dist, value: &Node, free: &Node, first: usize, ids: &mut Ids) -> (Node, Node, Node) {
        let (mean, scale, own) = (dist.param(0), dist.param(1), ids.take(dist.rows));
        let centring = Node::unknown(&own, Interval::UNIT);
        let log_spread = &centring * scale.ln();
        let standard =
            (free - if mean.uniform() == Some(0.0) { mean.clone() } else { &centring * mean }) * (-&log_spread).exp();
        self.ids.extend_from_slice(&own);
        self.unknowns.extend((0..dist.rows).filter_map(|row| value.unknown_at(row)));
        self.coordinates.extend(first..first + dist.rows);
        self.means.push(mean.repeat(dist.rows));
        self.log_scales.push(scale.ln().repeat(dist.rows));
        let log_density = NORMAL.at(&[0.0, 1.0]).spread(dist.rows).log_density(&standard) - log_spread;
        (mean + scale * standard, (value - mean) / scale, log_density)
    }

    pub fn tuner(&self, inputs: &[u32], solved: &mut Substitution) -> Option<Tuner> {
        let outputs = [&self.means, &self.log_scales].map(|parts| solved.apply(&Node::concat(parts.clone())));
        (!self.ids.is_empty())
            .then(|| Tuner { tape: Tape::forward_only(inputs, &outputs), coordinates: self.coordinates.clone() })
    }
}

pub struct Tuner {
    /// Gives each `mu`, and each `log(tau)`.
    tape: Tape,
    coordinates: Vec<usize>,
}

const MOST_POINTS: usize = 12;
const PROBES: usize = 4;

impl Tuner {
    /// Returns the new `c`, and moves `points` to it. `gradient` is that of the density under the old one.
    pub fn retune(
        &self,
        old: &[f64],
        points: &mut [Vec<f64>],
        gradient: &mut dyn FnMut(&[f64], &mut [f64]) -> f64,
    ) -> Vec<f64> {
        const STEP: f64 = 1e-3;
        let (mut memory, mut rng, dim) = (self.tape.memory(), rng_stream(0, 0), points.first().map_or(0, Vec::len));
        let mut priors_at = |point: &[f64]| {
            memory[..dim].copy_from_slice(point);
            memory[dim..dim + old.len()].copy_from_slice(old);
            self.tape.forward(&mut memory, &mut rng_stream(0, 0));
            [0, 1].map(|which| self.tape.output(&memory, which).to_vec())
        };
        let (mut here, mut there, mut sums, mut count) = (vec![0.0; dim], vec![0.0; dim], vec![0.0; old.len()], 0.0);
        for point in points.iter().step_by(points.len().div_ceil(MOST_POINTS).max(1)) {
            let [_, log_scales] = priors_at(point);
            let spreads: Vec<f64> = old.iter().zip(&log_scales).map(|(c, log_scale)| (c * log_scale).exp()).collect();
            let (mut precisions, mut is_finite) = (vec![0.0; old.len()], gradient(point, &mut here).is_finite());
            // Steps of random sign cancel the curvature between coordinates, and leave that along each.
            for _ in 0..PROBES {
                let steps: Vec<f64> =
                    spreads.iter().map(|spread| spread * if rng.random() { STEP } else { -STEP }).collect();
                let mut moved = point.clone();
                self.coordinates.iter().zip(&steps).for_each(|(&at, step)| moved[at] += step);
                is_finite &= gradient(&moved, &mut there).is_finite();
                for ((precision, &at), step) in precisions.iter_mut().zip(&self.coordinates).zip(&steps) {
                    *precision += (here[at] - there[at]) * step / (STEP * STEP * PROBES as f64);
                }
            }
            if is_finite && precisions.iter().all(|precision| precision.is_finite()) {
                sums.iter_mut().zip(precisions).for_each(|(sum, precision)| *sum += precision.max(1.0).ln());
                count += 1.0;
            }
        }
        let new: Vec<f64> = sums
            .iter()
            .zip(old)
            .map(|(sum, &old)| if count > 0.0 { 1.0 - (-sum / count).exp() } else { old })
            .collect();
        for point in points {
            let [means, log_scales] = priors_at(point);
            for (k, &at) in self.coordinates.iter().enumerate() {
                point[at] =
                    new[k] * means[k] + (point[at] - old[k] * means[k]) * ((new[k] - old[k]) * log_scales[k]).exp();
            }
        }
        new
    }
}
