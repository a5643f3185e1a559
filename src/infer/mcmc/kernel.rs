//! The interface between a Markov transition kernel, the chain that runs it and the warm-up that tunes it.

use std::f64::consts::FRAC_PI_2;

use super::crank_nicolson::CrankNicolson;
use super::metric::Metric;
use crate::infer::counting::{CountingDensity, Point};
use crate::math::Rng;

/// The `Δmax` of Hoffman and Gelman (2014). A point with this error has a weight of `exp(-1000)`, which is zero.
pub const DIVERGENT_ENERGY_ERROR: f64 = 1000.0;
/// An energy error this large means that the integrator went unstable. Stable errors are of order 1, and a divergence
/// is 1,000, so this warns before one happens.
pub const UNSTABLE_ENERGY_ERROR: f64 = 20.0;
/// Keeps step counts within `u32`.
pub const MAX_TREE_DEPTH: u32 = 30;

/// The statistics of one transition.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transition {
    pub log_density: f64,
    /// The Hamiltonian at the point drawn.
    pub energy: f64,
    /// The mean Metropolis acceptance probability along the trajectory.
    pub acceptance: f64,
    pub step_size: f64,
    /// Completed doublings of the trajectory; zero except for one of NUTS.
    pub depth: u32,
    /// Leapfrog steps, at one gradient each unless they are cut into substeps.
    pub steps: u32,
    pub divergent: bool,
    /// Whether the energy error passed [`UNSTABLE_ENERGY_ERROR`], which files do not record.
    pub unstable: bool,
    pub hit_max_depth: bool,
}

impl Transition {
    /// Stands for both, so that thinning hides no trouble.
    pub fn followed_by(self, next: Transition) -> Transition {
        Transition {
            steps: self.steps.saturating_add(next.steps),
            divergent: self.divergent || next.divergent,
            unstable: self.unstable || next.unstable,
            hit_max_depth: self.hit_max_depth || next.hit_max_depth,
            ..next
        }
    }
}

/// What warm-up chooses and a kernel obeys.
pub struct Tuning {
    pub metric: Metric,
    pub step_size: f64,
    /// A trajectory takes fewer than `2^max_depth` steps.
    pub max_depth: u32,
    /// The mean integration time, for a kernel that does not choose its own.
    pub integration_time: f64,
    /// A step that NUTS takes before its trajectories, or in place of most of them.
    pub metropolis: Option<CrankNicolson>,
}

impl Tuning {
    /// All else is as suits a standard Normal.
    pub fn new(metric: Metric, max_depth: u32) -> Tuning {
        Tuning { metric, step_size: 1.0, max_depth, integration_time: FRAC_PI_2, metropolis: None }
    }
}

/// A Markov transition that leaves the target invariant for any fixed tuning.
pub trait TransitionKernel {
    fn step(&mut self, target: &mut CountingDensity, rng: &mut Rng, tuning: &Tuning, state: &mut Point) -> Transition;

    fn acceptance_stats(&self) -> AcceptanceStats;
}

/// What the last transition says of the step size.
#[derive(Clone, Copy, Default)]
pub struct AcceptanceStats {
    /// Tends to one as the step shrinks, even beside a wall of zero density.
    pub acceptance: f64,
    /// Warns of divergences before any happens. Walls are left out, since no step is small enough to avoid them.
    pub max_energy_error: f64,
}
