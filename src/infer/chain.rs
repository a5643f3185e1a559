//! Runs one chain: warm-up, then draws under a tuning that no longer changes.

use super::LogDensity;
use super::adapt::warm_up;
use super::counted::Counted;
use super::kernel::{Kernel, Transition};
use super::nuts::Nuts;
use crate::math::Rng;

#[derive(Clone, Debug)]
pub struct Settings {
    pub draws: usize,
    /// `None` warms up only for as long as the metric needs.
    pub warmup: Option<usize>,
    /// Warm-up aims higher than this where trajectories come close to diverging.
    pub target_accept: f64,
    pub max_depth: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { draws: 1000, warmup: None, target_accept: 0.8, max_depth: 10 }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chain {
    /// Draw-major, with one entry for each dimension.
    pub positions: Vec<f64>,
    /// One for each draw.
    pub transitions: Vec<Transition>,
    /// Everything, start-up included.
    pub gradient_evaluations: u64,
    /// The warm-up transitions that were made.
    pub warmup: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Warmup,
    Sampling,
}

/// Samples by NUTS. Asks `keep_going` before each transition, and returns the draws so far if it says no.
///
/// A `start` of zero density, which [`super::find_start`] never returns, gives no draws.
pub fn sample_chain(
    target: &mut impl LogDensity,
    rng: &mut Rng,
    start: Vec<f64>,
    settings: &Settings,
    keep_going: &mut dyn FnMut(Phase) -> bool,
) -> Chain {
    let mut kernel = Nuts::new(start.len(), settings.max_depth);
    run(&mut kernel, &mut Counted::new(target), rng, start, settings, keep_going)
}

fn run(
    kernel: &mut dyn Kernel,
    target: &mut Counted,
    rng: &mut Rng,
    start: Vec<f64>,
    settings: &Settings,
    keep_going: &mut dyn FnMut(Phase) -> bool,
) -> Chain {
    let mut chain = Chain::default();
    let start = target.point(start);
    let (warmup, ready) = warm_up(kernel, target, rng, start, settings, &mut || keep_going(Phase::Warmup));
    chain.warmup = warmup;
    if let Some((mut state, tuning)) = ready {
        // Only an optimisation: a caller may ask for endless draws and stop through `keep_going`.
        let _ = chain.positions.try_reserve(settings.draws.saturating_mul(state.position.len()));
        let _ = chain.transitions.try_reserve(settings.draws);
        while chain.transitions.len() < settings.draws && keep_going(Phase::Sampling) {
            chain.transitions.push(kernel.step(target, rng, &tuning, &mut state));
            chain.positions.extend_from_slice(&state.position);
        }
    }
    chain.gradient_evaluations = target.evaluations;
    chain
}
