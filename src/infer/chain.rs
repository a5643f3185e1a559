//! Runs one chain: warm-up, then draws under a tuning that no longer changes.

use super::LogDensity;
use super::adapt::warm_up;
use super::counted::Counted;
use super::hmc::Hmc;
use super::kernel::{Kernel, Transition};
use super::nuts::Nuts;
use crate::math::Rng;

/// The kernel that makes the draws. Whichever it is, warm-up learns the metric by NUTS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Algorithm {
    #[default]
    Nuts,
    /// Trajectories of a fixed, jittered length.
    Hmc,
    /// Preconditioned Metropolis-adjusted Langevin.
    Mala,
}

impl Algorithm {
    pub fn default_target_accept(self) -> f64 {
        match self {
            Self::Nuts | Self::Hmc => 0.8,
            Self::Mala => 0.574,
        }
    }

    fn kernel(self, dim: usize, max_depth: u32) -> Box<dyn Kernel> {
        match self {
            Self::Nuts => Box::new(Nuts::new(dim, max_depth)),
            Self::Hmc => Box::new(Hmc::new(dim)),
            Self::Mala => Box::new(Hmc::langevin(dim)),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub algorithm: Algorithm,
    pub draws: usize,
    /// `None` warms up only for as long as the metric needs.
    pub warmup: Option<usize>,
    /// `None` is the algorithm's default. Warm-up aims higher where trajectories come close to diverging.
    pub target_accept: Option<f64>,
    pub max_depth: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { algorithm: Algorithm::Nuts, draws: 1000, warmup: None, target_accept: None, max_depth: 10 }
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

/// Asks `keep_going` before each transition, and returns the draws so far if it says no.
///
/// A `start` of zero density, which [`super::find_start`] never returns, gives no draws.
pub fn sample_chain(
    target: &mut impl LogDensity,
    rng: &mut Rng,
    start: Vec<f64>,
    settings: &Settings,
    keep_going: &mut dyn FnMut(Phase) -> bool,
) -> Chain {
    let mut kernel = settings.algorithm.kernel(start.len(), settings.max_depth);
    run(kernel.as_mut(), &mut Counted::new(target), rng, start, settings, keep_going)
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
