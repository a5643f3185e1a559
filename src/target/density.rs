//! The log density that an engine explores.

use std::sync::Arc;

use super::centring::Tuner;
use crate::graph::Node;
use crate::infer::LogDensity;

use crate::tape::{Sum, Tape};

/// A clone shares the tape, and has its own memory and its own centring.
#[derive(Clone)]
pub struct Target {
    tape: Arc<Tape>,
    tuner: Option<Arc<Tuner>>,
    memory: Vec<f64>,
    dim: usize,
    inputs: usize,
    /// Shares a large likelihood out among threads.
    pub is_threaded: bool,
}

impl Target {
    pub(super) fn new(inputs: &[u32], dim: usize, terms: &[Node], tuner: Option<Tuner>) -> Target {
        let tape = Arc::new(Tape::with_gradient(inputs, dim, &Sum::fused(terms)));
        Target { tape, tuner: tuner.map(Arc::new), memory: Vec::new(), dim, inputs: inputs.len(), is_threaded: false }
    }

    /// How far each hierarchical unknown is centred.
    pub fn centring(&self) -> Vec<f64> {
        self.memory.get(self.dim..self.inputs).map_or_else(|| vec![0.0; self.inputs - self.dim], <[f64]>::to_vec)
    }
}

impl LogDensity for Target {
    fn dim(&self) -> usize {
        self.dim
    }

    fn eval(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        if self.memory.is_empty() {
            self.memory = self.tape.memory();
        }
        self.memory[..self.dim].copy_from_slice(position);
        let (log_density, slopes) = self.tape.gradient(&mut self.memory, self.is_threaded);
        if !log_density.is_finite() {
            gradient.fill(0.0);
            return f64::NEG_INFINITY;
        }
        gradient.copy_from_slice(slopes);
        log_density
    }

    fn can_recentre(&self) -> bool {
        self.tuner.is_some()
    }

    fn recentre(&mut self, points: &mut [Vec<f64>]) -> u64 {
        let (Some(tuner), mut evaluations) = (self.tuner.clone().filter(|_| !points.is_empty()), 0) else { return 0 };
        let new = tuner.retune(&self.centring(), points, &mut |position, gradient| {
            evaluations += 1;
            self.eval(position, gradient)
        });
        self.memory[self.dim..self.inputs].copy_from_slice(&new);
        evaluations
    }
}
