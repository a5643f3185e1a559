//! What is known about each reported quantity: its exact marginal, or draws.

mod blocks;
mod draws;
mod exact;
mod finite;
mod functions;
mod keyed;
mod marginal;
mod normal;
#[cfg(test)]
mod tests;

pub use draws::{Chain, Draws, MAX_DRAW_BYTES, Sample};
pub use exact::Exact;
pub use marginal::{Component, Marginal};

use crate::stats::Summary;

/// One reported number.
#[derive(Debug, Clone)]
pub struct Variable {
    pub name: String,
    /// The array that it belongs to, or its own name.
    pub base: String,
    pub role: Role,
    pub is_discrete: bool,
    pub figures: Figures,
    /// Present if its figures are from a closed form or from quadrature, and not from draws.
    pub marginal: Option<Marginal>,
    /// The probability of each value, for a discrete quantity with few of them.
    pub outcomes: Vec<Outcome>,
    /// Its column among the draws, if any were made of it.
    pub column: Option<usize>,
    /// Of the draws that its figures come from, which may be dear to look at again.
    pub seen: Seen,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Seen {
    pub has_nan: bool,
    pub has_infinite: bool,
    /// Whether they are chains that were summarised as if they were independent.
    pub is_unjudged: bool,
    /// The probability within a central interval that was asked for, and its ends.
    pub interval: Option<(f64, [f64; 2])>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Unknown,
    Query,
    /// A `P(...)` query, whose mean is the probability.
    Probability,
}

#[derive(Debug, Clone)]
pub enum Figures {
    Posterior(Summary),
    /// Of `map` and `mle`.
    Point {
        estimate: f64,
        se: Option<f64>,
    },
}

/// One value of a discrete quantity.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// For a text, the number that stands for it among the draws.
    pub value: f64,
    /// The text, if the quantity is one.
    pub label: Option<String>,
    /// The log of its probability, which keeps values far too small for a float.
    pub log_p: f64,
}

impl Variable {
    pub fn summary(&self) -> Option<&Summary> {
        match &self.figures {
            Figures::Posterior(summary) => Some(summary),
            Figures::Point { .. } => None,
        }
    }

    pub fn is_text(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.label.is_some())
    }

    /// The logarithm of an exact `P(...)`.
    pub fn log_p(&self) -> Option<f64> {
        let is_exact = self.role == Role::Probability && self.marginal.is_some();
        is_exact.then(|| {
            self.outcomes.iter().find(|outcome| outcome.value == 1.0).map_or(f64::NEG_INFINITY, |outcome| outcome.log_p)
        })
    }
}
