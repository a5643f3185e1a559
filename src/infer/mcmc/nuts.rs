//! One transition of NUTS (Hoffman and Gelman, 2014, "The No-U-Turn Sampler: adaptively setting path lengths in
//! Hamiltonian Monte Carlo"), in the form of Betancourt (2017, "A conceptual introduction to Hamiltonian Monte Carlo").
//!
//! The trajectory doubles in a random direction until it makes a U-turn by the generalised criterion: `ρ · p ≤ 0` at
//! either end, where `ρ` is the sum of its momenta. The draw is multinomial, with weights `exp(-H)`: uniform
//! progressive sampling within a subtree, and biased progressive sampling between the old tree and the new subtree.
//!
//! We depart from the papers in two ways:
//! - As in Stan, each half is also checked together with the nearest leaf of the other, since a U-turn can fall between
//!   them.
//! - There is no recursion. The tree is built leaf by leaf like a binary counter: `pending[k]` holds a finished subtree
//!   of `2^k` leaves that waits for its sibling. So every buffer is allocated once, in [`Nuts::new`].

use std::mem::swap;

use fearless_simd::{Level, dispatch, f64x4, prelude::*};
use rand::RngExt;

use super::chain::Settings;
use super::kernel::{
    AcceptanceStats, DIVERGENT_ENERGY_ERROR, MAX_TREE_DEPTH, Transition, TransitionKernel, Tuning,
    UNSTABLE_ENERGY_ERROR,
};
use super::lanes::{Block, load, sum, zeros};
use super::leapfrog::PhasePoint;
use super::substeps::{Arrival, Substeps};
use crate::infer::counting::{CountingDensity, Point};
use crate::math::Rng;

/// Weights are kept as plain numbers, which spares a logarithm for each leaf, and are rescaled before they pass the
/// exponential of this. A float overflows at `exp(709)`, so a sum over the deepest tree has room.
const MAX_LOG_WEIGHT: f64 = 300.0;

/// The momenta that the U-turn checks need from a run of leaves, in the order that they were built.
struct SubtreeMomenta {
    first: Vec<Block>,
    last: Vec<Block>,
    /// The sum over all the leaves.
    rho: Vec<Block>,
}

impl SubtreeMomenta {
    fn new(dim: usize) -> Self {
        Self { first: zeros(dim), last: zeros(dim), rho: zeros(dim) }
    }

    #[inline(always)]
    fn set_to_leaf(&mut self, momentum: &[Block]) {
        for (((first, last), rho), momentum) in
            self.first.iter_mut().zip(&mut self.last).zip(&mut self.rho).zip(momentum)
        {
            (*first, *last, *rho) = (*momentum, *momentum, *momentum);
        }
    }

    /// Appends `next`, and tells whether the whole turns back, or either part with the nearest leaf of the other.
    #[inline(always)]
    fn merge_makes_u_turn<S: Simd>(&mut self, simd: S, next: &SubtreeMomenta) -> bool {
        let blocks = self.rho.len();
        let (first, last, rho) = (&self.first[..blocks], &mut self.last[..blocks], &mut self.rho[..blocks]);
        let (next_first, next_last, next_rho) = (&next.first[..blocks], &next.last[..blocks], &next.rho[..blocks]);
        let mut projections = [f64x4::splat(simd, 0.0); 6];
        for i in 0..blocks {
            let (start, before_join) = (load(simd, &first[i]), load(simd, &last[i]));
            let (after_join, end) = (load(simd, &next_first[i]), load(simd, &next_last[i]));
            let (early, late) = (load(simd, &rho[i]), load(simd, &next_rho[i]));
            let (whole, early, late) = (early + late, early + after_join, late + before_join);
            projections[0] += whole * start;
            projections[1] += whole * end;
            projections[2] += early * start;
            projections[3] += early * after_join;
            projections[4] += late * before_join;
            projections[5] += late * end;
            whole.store_slice(&mut rho[i]);
            end.store_slice(&mut last[i]);
        }
        let mut turns = false;
        for lanes in projections {
            turns |= sum(lanes) <= 0.0;
        }
        turns
    }
}

/// Running totals over one trajectory.
#[derive(Default)]
struct TrajectoryStats {
    initial_energy: f64,
    /// A leaf weighs `exp(initial_energy - energy - log_scale)`.
    log_scale: f64,
    tree_weight: f64,
    subtree_weight: f64,
    proposal_energy: f64,
    total_acceptance: f64,
    max_energy_error: f64,
    steps: u32,
    divergent: bool,
}

impl TrajectoryStats {
    /// Counts a leaf that did not diverge, and returns its weight.
    #[inline(always)]
    fn add_leaf(&mut self, energy_error: f64) -> f64 {
        if -energy_error - self.log_scale > MAX_LOG_WEIGHT {
            let shrinkage = (self.log_scale + energy_error).exp();
            self.tree_weight *= shrinkage;
            self.subtree_weight *= shrinkage;
            self.log_scale = -energy_error;
        }
        let weight = (-energy_error - self.log_scale).exp();
        self.total_acceptance += if self.log_scale == 0.0 { weight } else { (-energy_error).exp() }.min(1.0);
        self.subtree_weight += weight;
        weight
    }
}

pub struct Nuts {
    level: Level,
    /// The backward and forward ends of the trajectory.
    ends: [PhasePoint; 2],
    tree: SubtreeMomenta,
    newest: SubtreeMomenta,
    pending: Vec<SubtreeMomenta>,
    /// The draw from the subtree being built.
    proposal: Point,
    stats: TrajectoryStats,
    substeps: Option<Substeps>,
    /// The transitions since warm-up.
    turns: usize,
}

impl Nuts {
    pub fn new(dim: usize, &Settings { max_depth, has_substeps, .. }: &Settings) -> Self {
        Self {
            level: Level::new(),
            ends: [PhasePoint::new(dim), PhasePoint::new(dim)],
            tree: SubtreeMomenta::new(dim),
            newest: SubtreeMomenta::new(dim),
            pending: (0..max_depth.clamp(1, MAX_TREE_DEPTH)).map(|_| SubtreeMomenta::new(dim)).collect(),
            proposal: Point { position: vec![0.0; dim], gradient: vec![0.0; dim], log_density: 0.0 },
            stats: TrajectoryStats::default(),
            substeps: has_substeps.then(|| Substeps::new(dim)),
            turns: 0,
        }
    }

    #[inline(always)]
    fn build_tree<S: Simd>(
        &mut self,
        simd: S,
        target: &mut CountingDensity,
        rng: &mut Rng,
        tuning: &Tuning,
        state: &mut Point,
    ) -> Transition {
        let [backward_end, forward_end] = &mut self.ends;
        forward_end.start_trajectory(simd, rng, &tuning.metric, state);
        backward_end.copy_from(forward_end);
        self.tree.set_to_leaf(&forward_end.momentum);
        let mut energy = forward_end.energy(simd);
        self.stats = TrajectoryStats { initial_energy: energy, tree_weight: 1.0, ..TrajectoryStats::default() };

        let max_depth = tuning.max_depth.clamp(1, self.pending.len() as u32);
        let directions: u32 = rng.random();
        let (mut depth, mut was_forward, mut turned) = (0, true, false);
        while depth < max_depth && !turned {
            let forward = directions >> depth & 1 == 1;
            if !self.build_subtree(simd, target, rng, tuning, depth, forward) {
                break;
            }
            // Biased progressive sampling: favouring the new half moves further, and is just as valid.
            if rng.random::<f64>() * self.stats.tree_weight < self.stats.subtree_weight {
                swap(state, &mut self.proposal);
                energy = self.stats.proposal_energy;
            }
            self.stats.tree_weight += self.stats.subtree_weight;
            if forward != was_forward {
                swap(&mut self.tree.first, &mut self.tree.last);
                was_forward = forward;
            }
            turned = self.tree.merge_makes_u_turn(simd, &self.pending[depth as usize]);
            depth += 1;
        }
        Transition {
            log_density: state.log_density,
            energy,
            acceptance: self.acceptance_stats().acceptance,
            step_size: tuning.step_size,
            depth,
            steps: self.stats.steps,
            divergent: self.stats.divergent,
            unstable: self.stats.max_energy_error > UNSTABLE_ENERGY_ERROR,
            hit_max_depth: depth == max_depth && !turned,
        }
    }

    /// Leaves `2^depth` new leaves in `pending[depth]`. False if they diverge or turn, and so must be discarded.
    #[inline(always)]
    fn build_subtree<S: Simd>(
        &mut self,
        simd: S,
        target: &mut CountingDensity,
        rng: &mut Rng,
        tuning: &Tuning,
        depth: u32,
        forward: bool,
    ) -> bool {
        let (end, stats) = (&mut self.ends[usize::from(forward)], &mut self.stats);
        let step = if forward { tuning.step_size } else { -tuning.step_size };
        stats.subtree_weight = 0.0;
        for leaf in 0..1u32 << depth {
            stats.steps += 1;
            match &mut self.substeps {
                None => end.leapfrog(simd, target, &tuning.metric, step),
                Some(substeps) => match substeps.step(simd, end, (target, &tuning.metric), step) {
                    Arrival::Reversible => {}
                    Arrival::Irreversible => return false,
                    Arrival::Divergent => {
                        stats.divergent = true;
                        return false;
                    }
                },
            }
            let energy = end.energy(simd);
            let energy_error = energy - stats.initial_energy;
            if energy.is_finite() {
                stats.max_energy_error = stats.max_energy_error.max(energy_error);
            }
            if !energy.is_finite() || energy_error > DIVERGENT_ENERGY_ERROR {
                stats.divergent = true;
                return false;
            }
            let weight = stats.add_leaf(energy_error);
            if leaf == 0 || rng.random::<f64>() * stats.subtree_weight < weight {
                end.store(&mut self.proposal);
                stats.proposal_energy = energy;
            }

            self.newest.set_to_leaf(&end.momentum);
            let joins = leaf.trailing_ones() as usize;
            for sibling in &mut self.pending[..joins] {
                if sibling.merge_makes_u_turn(simd, &self.newest) {
                    return false;
                }
                swap(sibling, &mut self.newest);
            }
            swap(&mut self.pending[joins], &mut self.newest);
        }
        true
    }
}

impl TransitionKernel for Nuts {
    fn step(&mut self, target: &mut CountingDensity, rng: &mut Rng, tuning: &Tuning, state: &mut Point) -> Transition {
        dispatch!(self.level, simd => {
            if let Some(metropolis) = &tuning.metropolis {
                self.turns += 1;
                if let Some(transition) = metropolis.take_turn(simd, self.turns, &tuning.metric, target, rng, state) {
                    return Transition { step_size: tuning.step_size, ..transition };
                }
            }
            self.build_tree(simd, target, rng, tuning, state)
        })
    }

    fn acceptance_stats(&self) -> AcceptanceStats {
        let acceptance = self.stats.total_acceptance / f64::from(self.stats.steps);
        AcceptanceStats { acceptance, max_energy_error: self.stats.max_energy_error }
    }
}
