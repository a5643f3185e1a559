//! Runs a graph: forward for its values, and backward for the gradient of their sum.
//!
//! Invariant: a step reads only memory below what it writes, and nothing is allocated once a tape is built.

mod fuse;
mod gather;
mod layout;
mod step;

use std::ops::Range;

pub use fuse::Sum;
use step::Step;

use crate::graph::Node;
use crate::math::Rng;

/// A program that any number of threads may run, each in its own memory.
#[derive(Debug)]
pub struct Tape {
    steps: Vec<Step>,
    constants: Vec<(usize, Node)>,
    outputs: Vec<Range<usize>>,
    /// The objective is `offset` plus each of these weights times the value in its place.
    terms: Vec<(f64, usize)>,
    offset: f64,
    active: usize,
    inputs: usize,
    /// Where the adjoints of steps start. Constants lie between the inputs and here.
    first_step: usize,
    values: usize,
    scratch: Vec<f64>,
    cost: f64,
}

impl Tape {
    /// Computes `outputs` from the unknowns `inputs`. Any other unknown is taken to be 1: no element that matters
    /// may read it.
    pub fn forward_only(inputs: &[u32], outputs: &[Node]) -> Tape {
        layout::build(inputs, 0, outputs, &Sum::default())
    }

    /// Also computes `objective`, and its gradient by the first `active` inputs.
    pub fn with_gradient(inputs: &[u32], active: usize, objective: &Sum, outputs: &[Node]) -> Tape {
        layout::build(inputs, active, outputs, objective)
    }

    /// Forgets where the other outputs are. They are still computed.
    pub fn keeping_last_output(mut self) -> Tape {
        self.outputs.drain(..self.outputs.len().saturating_sub(1));
        self
    }

    /// Roughly the nanoseconds that a gradient takes.
    pub fn cost(&self) -> f64 {
        self.cost
    }

    /// Memory to run in. It starts with the inputs, for the caller to fill.
    pub fn memory(&self) -> Vec<f64> {
        let adjoints = if self.active > 0 { self.values } else { 0 };
        let mut memory = vec![0.0; self.values + self.scratch.len() + adjoints];
        for (start, node) in &self.constants {
            memory[*start..start + node.len()].copy_from_slice(node.values().unwrap_or_default());
        }
        memory[self.values..self.values + self.scratch.len()].copy_from_slice(&self.scratch);
        memory
    }

    /// Returns the objective.
    pub fn forward(&self, memory: &mut [f64], rng: &mut Rng) -> f64 {
        let (values, scratch) = memory.split_at_mut(self.values);
        for step in &self.steps {
            step.forward(values, scratch, rng);
        }
        self.terms.iter().fold(self.offset, |sum, &(weight, place)| sum + weight * values[place])
    }

    pub fn output<'m>(&self, memory: &'m [f64], which: usize) -> &'m [f64] {
        &memory[self.outputs[which].clone()]
    }

    /// The gradient at the point last run forward.
    pub fn backward<'m>(&self, memory: &'m mut [f64]) -> &'m [f64] {
        if self.active == 0 {
            return &[];
        }
        let (values, rest) = memory.split_at_mut(self.values);
        let (scratch, adjoints) = rest.split_at_mut(self.scratch.len());
        adjoints[..self.inputs].fill(0.0);
        adjoints[self.first_step..].fill(0.0);
        for &(weight, place) in &self.terms {
            adjoints[place] += weight;
        }
        for step in self.steps.iter().rev() {
            step.backward(values, scratch, adjoints);
        }
        &adjoints[..self.active]
    }
}
