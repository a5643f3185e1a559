//! A Metropolis step that costs one gradient, and on a nearly Gaussian posterior moves as far as a whole trajectory.
//!
//! It is the preconditioned Crank-Nicolson step (Cotter, Roberts, Stuart and White, 2013, "MCMC methods for functions")
//! about a Student t (Grumitt, Karamanis and Seljak, 2024, "Sequential Kalman tuning of the t-preconditioned
//! Crank-Nicolson algorithm"). With `z` the position less the centre, whitened by the metric, in `d` dimensions:
//!
//! ```text
//! z' = ρ z + sqrt((1 - ρ²) s) ξ        s = (ν + |z|²) / χ²(ν + d)        ξ ~ Normal(0, I)
//! ```
//!
//! That is reversible for the t with `ν` degrees of freedom, so it is accepted by the ratio of the posterior to the t.

mod trial;

use std::cell::Cell;

use fearless_simd::{Level, Simd, dispatch};
use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};

use super::kernel::Transition;
use super::lanes::{Block, add_scaled, inner, padded, zeros};
use super::metric::{Metric, Whitening};
use crate::infer::counting::{CountingDensity, Point};
use crate::math::{Rng, rng_stream};

/// `ρ`. Below zero, the errors of successive draws cancel in a mean; further below, squares would mix slowly.
const PERSISTENCE: f64 = -0.4;
/// `ν = 3 + 4 d`. The t then has heavier tails than most posteriors, and still fits a Gaussian well enough for about
/// nineteen proposals in twenty to be accepted.
const DEGREES: [f64; 2] = [3.0, 4.0];
/// Up to here NUTS turns back early, and its draws are worth about half of independent ones, so the step always pays.
const FEW_DIM: usize = 2;
/// There, a step that does not stand in takes a t of this many times the scale, to reach tails that trajectories miss.
const WIDENING: f64 = 1.6;
/// A draw whose log weight is this far above the usual one shows a tail that the trial missed.
const ALARMING_EXCESS: f64 = 2.5;
/// One in this many transitions is still a trajectory, which reaches what the t fits badly and can diverge there.
const PERIOD: usize = 6;

pub struct CrankNicolson {
    centre: Vec<Block>,
    whitening: Whitening,
    degrees: f64,
    squares: ChiSquared<f64>,
    /// `ν` times the square of the t's scale.
    spread: Cell<f64>,
    /// The usual log weight, for as long as the step takes the place of most trajectories.
    standing_in: Cell<Option<f64>>,
}

struct Proposal {
    point: Point,
    acceptance: f64,
    log_weight_at_start: f64,
    /// That of the noise, as a momentum at the start. On a Gaussian the step is a trajectory that conserves it.
    energy: f64,
}

impl CrankNicolson {
    /// `None` where it would not pay. `history` is warm-up's, under that `metric`. The trial leaves `rng` as it was, so
    /// one that fails changes no draw.
    pub fn fitted_to(
        history: &[Point],
        metric: &Metric,
        may_stand_in: bool,
        target: &mut CountingDensity,
        rng: &Rng,
    ) -> Option<CrankNicolson> {
        let dim = Some(history.first()?.position.len()).filter(|&dim| may_stand_in || dim <= FEW_DIM)?;
        let (degrees, rng) = (DEGREES[0] + DEGREES[1] * dim as f64, &mut rng_stream(rng.clone().random(), 0));
        dispatch!(Level::new(), simd => {
            let (centre, squares) = (centre_of(simd, history, metric), ChiSquared::new(degrees + dim as f64).ok()?);
            let (whitening, spread) = (metric.whitening()?, Cell::new(degrees));
            let step = CrankNicolson { centre, whitening, degrees, squares, spread, standing_in: Cell::new(None) };
            match if may_stand_in { trial::passed(simd, &step, history, metric, target, rng) } else { None } {
                None => step.stand_down(),
                usual => step.standing_in.set(usual),
            }
            Some(step).filter(|step| step.standing_in.get().is_some() || dim <= FEW_DIM)
        })
    }

    fn stand_down(&self) {
        self.standing_in.set(None);
        self.spread.set(self.degrees * WIDENING * WIDENING);
    }

    /// Takes its part in the transition of that `number`, and returns the transition if no trajectory is to follow.
    #[inline(always)]
    pub fn take_turn<S: Simd>(
        &self,
        simd: S,
        number: usize,
        metric: &Metric,
        target: &mut CountingDensity,
        rng: &mut Rng,
        state: &mut Point,
    ) -> Option<Transition> {
        let usual = self.standing_in.get();
        let is_its_turn =
            if usual.is_some() { !number.is_multiple_of(PERIOD) } else { state.position.len() <= FEW_DIM };
        is_its_turn.then_some(())?;
        let Proposal { point, acceptance, log_weight_at_start, energy } =
            self.propose(simd, metric, target, rng, state);
        if rng.random::<f64>() < acceptance {
            *state = point;
        }
        // This changes the kernel at most once, so the chain keeps its limit.
        if usual.is_some_and(|usual| log_weight_at_start > usual + ALARMING_EXCESS) {
            self.stand_down();
        }
        let log_density = state.log_density;
        usual.map(|_| Transition { log_density, energy, acceptance, steps: 1, ..Transition::default() })
    }

    #[inline(always)]
    fn propose<S: Simd>(
        &self,
        simd: S,
        metric: &Metric,
        target: &mut CountingDensity,
        rng: &mut Rng,
        from: &Point,
    ) -> Proposal {
        let (dim, mut whitened) = (from.position.len(), self.whitened(simd, from));
        let (square, mut noise) = (inner(simd, &whitened, &whitened), zeros(dim));
        noise.as_flattened_mut()[..dim].fill_with(|| rng.sample(StandardNormal));
        let energy = 0.5 * inner(simd, &noise, &noise) - from.log_density;
        let variance = (1.0 - PERSISTENCE * PERSISTENCE) * (self.spread.get() + square) / rng.sample(self.squares);
        whitened.as_flattened_mut().iter_mut().for_each(|z| *z *= PERSISTENCE);
        add_scaled(simd, &mut whitened, variance.sqrt(), &noise);
        let (point, log_weight_at_start) =
            (self.point_at(simd, metric, target, &whitened, dim), self.log_weight(from, square));
        let change = self.log_weight(&point, inner(simd, &whitened, &whitened)) - log_weight_at_start;
        let acceptance = if change.is_nan() { 0.0 } else { change.min(0.0).exp() };
        Proposal { point, acceptance, log_weight_at_start, energy }
    }

    #[inline(always)]
    fn point_at<S: Simd>(
        &self,
        simd: S,
        metric: &Metric,
        target: &mut CountingDensity,
        whitened: &[Block],
        dim: usize,
    ) -> Point {
        let mut position = zeros(dim);
        metric.velocity(simd, whitened, &mut position);
        add_scaled(simd, &mut position, 1.0, &self.centre);
        let mut position = position.into_flattened();
        position.truncate(dim);
        target.point(position)
    }

    #[inline(always)]
    fn whitened<S: Simd>(&self, simd: S, point: &Point) -> Vec<Block> {
        let (mut offset, mut whitened) = (padded(&point.position), zeros(point.position.len()));
        add_scaled(simd, &mut offset, -1.0, &self.centre);
        self.whitening.apply(simd, &offset, &mut whitened);
        whitened
    }

    /// The log of the posterior over the t, at a point with that squared whitened distance.
    fn log_weight(&self, point: &Point, square: f64) -> f64 {
        point.log_density + 0.5 * (self.degrees + point.position.len() as f64) * (square / self.spread.get()).ln_1p()
    }
}

/// The mean position, moved by a Newton step along the mean gradient. For a Gaussian that removes all its error.
#[inline(always)]
fn centre_of<S: Simd>(simd: S, history: &[Point], metric: &Metric) -> Vec<Block> {
    let [mut centre, mut gradient, mut force] = std::array::from_fn(|_| zeros(history[0].position.len()));
    for point in history {
        add_scaled(simd, &mut centre, 1.0 / history.len() as f64, &padded(&point.position));
        add_scaled(simd, &mut gradient, 1.0 / history.len() as f64, &padded(&point.gradient));
    }
    metric.force(simd, &gradient, &mut force);
    metric.velocity(simd, &force, &mut gradient);
    add_scaled(simd, &mut centre, 1.0, &gradient);
    centre
}
