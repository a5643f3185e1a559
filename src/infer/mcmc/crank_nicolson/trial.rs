//! Decides whether Crank-Nicolson steps may take the place of trajectories.
//!
//! The *weight* of a point is the posterior over the t. If it is bounded, the step visits every region about as often
//! as independent draws would (Mengersen and Tweedie, 1996, "Rates of convergence of the Hastings and Metropolis
//! algorithms"). Where it is high, the step seldom comes and then stays long. Warm-up's draws and the acceptance show
//! only the bulk, so the tails are probed too.

use fearless_simd::Simd;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::CrankNicolson;
use crate::infer::counting::{CountingDensity, Point};
use crate::infer::mcmc::lanes::{Block, add_scaled, inner, zeros};
use crate::infer::mcmc::metric::Metric;
use crate::math::Rng;

/// Beyond this the probes would cost about as much as the trajectories.
const MOST_DIM: usize = 500;
/// Nothing is tried if the log weights of warm-up's draws have a larger sd than this.
const WIDEST_WEIGHTS: f64 = 0.8;
/// At this acceptance, a step's draw is worth about as much as a trajectory's, for means, spreads and quantiles.
const LEAST_ACCEPTANCE: f64 = 0.75;
/// The proposals that measure it, to about 0.04.
const PROPOSALS: usize = 40;
/// Each coordinate is probed this many sds out, on both sides.
const REACHES: [f64; 3] = [3.5, 5.5, 9.0];
/// So many random directions are probed, at each of these distances beyond the usual one.
const DIRECTIONS: usize = 12;
const FURTHER: [f64; 3] = [3.0, 7.0, 15.0];
/// Directions with a larger cosine are probed once.
const ALIKE: f64 = 0.9;
/// How far the log weight of a probe may exceed the usual one. A chain would stay there for three or four draws.
const MOST_EXCESS: f64 = 1.25;

/// The usual log weight, if the step passes. `history` is warm-up's.
#[inline(always)]
pub fn passed<S: Simd>(
    simd: S,
    step: &CrankNicolson,
    history: &[Point],
    metric: &Metric,
    target: &mut CountingDensity,
    rng: &mut Rng,
) -> Option<f64> {
    let dim = Some(history[0].position.len()).filter(|&dim| dim <= MOST_DIM && history.len() >= PROPOSALS)?;
    let mut weighed: Vec<(f64, Vec<Block>)> = Vec::new();
    for point in history {
        let whitened = step.whitened(simd, point);
        weighed.push((step.log_weight(point, inner(simd, &whitened, &whitened)), whitened));
    }
    let usual = weighed.iter().map(|pair| pair.0).sum::<f64>() / history.len() as f64;
    let variance = weighed.iter().map(|pair| (pair.0 - usual).powi(2)).sum::<f64>() / history.len() as f64;
    (variance.sqrt() < WIDEST_WEIGHTS).then_some(())?;

    let starts = (0..PROPOSALS).map(|at| &history[at * history.len() / PROPOSALS]);
    let accepted: f64 = starts.map(|start| step.propose(simd, metric, target, rng, start).acceptance).sum();
    (accepted >= LEAST_ACCEPTANCE * PROPOSALS as f64).then_some(())?;

    let mut is_light = |whitened: &[Block]| {
        let point = step.point_at(simd, metric, target, whitened, dim);
        step.log_weight(&point, inner(simd, whitened, whitened)) < usual + MOST_EXCESS
    };
    // The other directions keep the values of a usual draw.
    let (_, base) = weighed.iter().min_by(|a, b| (a.0 - usual).abs().total_cmp(&(b.0 - usual).abs()))?;
    for direction in (0..dim).flat_map(|place| directions(simd, step, metric, place, dim)) {
        for reach in REACHES.into_iter().flat_map(|reach| [reach, -reach]) {
            let mut probe = base.clone();
            add_scaled(simd, &mut probe, reach - inner(simd, base, &direction), &direction);
            is_light(&probe).then_some(())?;
        }
    }
    for further in FURTHER.repeat(DIRECTIONS) {
        let mut direction = zeros(dim);
        direction.as_flattened_mut()[..dim].fill_with(|| rng.sample(StandardNormal));
        is_light(&with_length(simd, &direction, (dim as f64).sqrt() + further)).then_some(())?;
    }
    Some(usual)
}

/// The whitened unit vectors that move one coordinate: with the others following it, and with them held.
#[inline(always)]
fn directions<S: Simd>(simd: S, step: &CrankNicolson, metric: &Metric, place: usize, dim: usize) -> Vec<Vec<Block>> {
    let [mut axis, mut following, mut held] = std::array::from_fn(|_| zeros(dim));
    axis.as_flattened_mut()[place] = 1.0;
    metric.force(simd, &axis, &mut following);
    step.whitening.apply(simd, &axis, &mut held);
    let (following, held) = (with_length(simd, &following, 1.0), with_length(simd, &held, 1.0));
    if inner(simd, &following, &held) > ALIKE { vec![following] } else { vec![following, held] }
}

#[inline(always)]
fn with_length<S: Simd>(simd: S, vector: &[Block], length: f64) -> Vec<Block> {
    let factor = length / inner(simd, vector, vector).sqrt();
    vector.iter().map(|block| block.map(|x| factor * x)).collect()
}
