//! Runs one chain: warm-up, then draws under a tuning that no longer changes.
//!
//! A posterior with separate peaks comes as *strata*, which add up to it. The chain keeps a place in each, and takes
//! every draw from one that it picks at random by their weights.

use rand::RngExt;

use super::adapt::warm_up;
use super::hmc::Hmc;
use super::kernel::{Transition, TransitionKernel, Tuning};
use super::nuts::Nuts;
use crate::infer::LogDensity;
use crate::infer::counting::{CountingDensity, Point};
use crate::infer::peaks::Peak;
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
    /// 0.574 is optimal for MALA in many dimensions (Roberts and Rosenthal, 1998, "Optimal scaling of discrete
    /// approximations to Langevin diffusions"). The like figure for HMC is 0.651 (Beskos and others, 2013, "Optimal
    /// tuning of the hybrid Monte Carlo algorithm"); 0.8, as in Stan, gives up a little speed for fewer divergences.
    pub fn default_target_accept(self) -> f64 {
        match self {
            Self::Nuts | Self::Hmc => 0.8,
            Self::Mala => 0.574,
        }
    }

    fn kernel(self, dim: usize, settings: &Settings) -> Box<dyn TransitionKernel + Send> {
        match self {
            Self::Nuts => Box::new(Nuts::new(dim, settings)),
            Self::Hmc => Box::new(Hmc::new(dim)),
            Self::Mala => Box::new(Hmc::mala(dim)),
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
    /// Whether NUTS cuts an unstable step into shorter ones.
    pub has_substeps: bool,
    /// Whether Metropolis steps may take the place of most of its trajectories, unless there is a `target_accept`.
    pub spares_trajectories: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            algorithm: Algorithm::Nuts,
            draws: 1000,
            warmup: None,
            target_accept: None,
            max_depth: 10,
            has_substeps: false,
            spares_trajectories: false,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chain {
    /// Points of the model, draw-major, with one entry for each dimension.
    pub positions: Vec<f64>,
    /// One for each draw.
    pub transitions: Vec<Transition>,
    /// Everything, start-up included.
    pub gradient_evaluations: u64,
    /// The warm-up transitions that were made.
    pub warmup: usize,
}

/// A part of the posterior, within which a chain can move.
#[derive(Clone)]
pub struct Stratum<T> {
    pub target: T,
    /// Its share of the mass.
    pub weight: f64,
    /// Chains take turns to start from these. There must be one.
    pub peaks: Vec<Peak>,
}

/// A chain's place in one stratum.
struct Walker<T> {
    target: T,
    weight: f64,
    state: Point,
    tuning: Tuning,
}

/// A chain that can pause between draws. Its draws do not depend on where it pauses.
pub struct Sampler<T> {
    pub chain: Chain,
    pub rng: Rng,
    kernel: Box<dyn TransitionKernel + Send>,
    walkers: Vec<Walker<T>>,
    /// The transitions for each draw.
    stride: usize,
}

impl<T: LogDensity> Sampler<T> {
    /// The chain of that `number`. `None` if warm-up did not finish.
    pub fn warmed_up(
        strata: Vec<Stratum<T>>,
        (number, mut rng): (usize, Rng),
        settings: &Settings,
        keep_going: &mut dyn FnMut() -> bool,
    ) -> Option<Self> {
        let mut kernel = settings.algorithm.kernel(strata.first()?.target.dim(), settings);
        let (mut chain, mut walkers) = (Chain::default(), Vec::new());
        for Stratum { mut target, weight, peaks } in strata {
            let (mut counted, peak) = (CountingDensity::new(&mut target), &peaks[number % peaks.len()]);
            let (warmup, tuned) = warm_up(kernel.as_mut(), &mut counted, &mut rng, peak, settings, keep_going);
            chain.warmup += warmup;
            chain.gradient_evaluations += counted.evaluations;
            let (state, tuning) = tuned?;
            walkers.push(Walker { target, weight, state, tuning });
        }
        Some(Sampler { chain, rng, kernel, walkers, stride: 1 })
    }

    pub fn draws(&self) -> usize {
        self.chain.transitions.len()
    }

    /// The target of the first stratum, as this chain has tuned it, and the chain's random numbers.
    pub fn tuned(&mut self) -> (&mut T, &mut Rng, &[f64]) {
        (&mut self.walkers[0].target, &mut self.rng, &self.chain.positions)
    }

    /// Goes on until the chain has `draws` draws, or `keep_going` says no.
    pub fn draw_up_to(&mut self, draws: usize, keep_going: &mut dyn FnMut() -> bool) {
        // Only an optimisation: a caller may ask for endless draws and stop through `keep_going`.
        let more = draws.saturating_sub(self.draws());
        let _ = self.chain.positions.try_reserve(more.saturating_mul(self.walkers[0].state.position.len()));
        let _ = self.chain.transitions.try_reserve(more);
        while self.draws() < draws && keep_going() {
            let which = self.pick();
            let Walker { target, state, tuning, .. } = &mut self.walkers[which];
            let mut counted = CountingDensity::new(target);
            let mut step = || self.kernel.step(&mut counted, &mut self.rng, tuning, state);
            let (first, steps) =
                (step(), if self.chain.transitions.len().is_multiple_of(2) { 2 * self.stride - 1 } else { 1 });
            let transition = (1..steps).fold(first, |earlier, _| earlier.followed_by(step()));
            let point = counted.coloured(state.position.clone());
            self.chain.gradient_evaluations += counted.evaluations;
            self.chain.positions.extend(point);
            self.chain.transitions.push(transition);
        }
    }

    fn pick(&mut self) -> usize {
        let mut left: f64 = if self.walkers.len() > 1 { self.rng.random() } else { 0.0 };
        let is_picked = |walker: &Walker<T>| {
            left -= walker.weight;
            left < 0.0
        };
        self.walkers.iter().position(is_picked).unwrap_or(0)
    }

    /// Keeps one in `factor` of the draws so far, and of those to come. They are kept in adjacent pairs, whose errors
    /// under NUTS often cancel.
    pub fn thin(&mut self, factor: usize) {
        let (whole, dim) = (std::mem::take(&mut self.chain.positions), self.walkers[0].state.position.len());
        let transitions = std::mem::take(&mut self.chain.transitions);
        for (number, run) in transitions.chunks(2 * factor).enumerate() {
            let (skipped, last) = run.split_at((run.len() - 1).max(1));
            self.chain.transitions.extend(skipped.iter().copied().reduce(Transition::followed_by).iter().chain(last));
            let end = 2 * factor * number + run.len();
            self.chain.positions.extend_from_slice(&whole[(end - 1 - last.len()) * dim..end * dim]);
        }
        self.stride *= factor;
    }
}
