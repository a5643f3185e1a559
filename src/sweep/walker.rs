//! Runs one chain of sweeps from a pilot: warm-up, and then draws under a tuning that no longer changes.
//!
//! 1. It takes single steps on everything until the log density levels off.
//! 2. NUTS takes over the smooth coordinates that met no wall, and the log density levels off again.
//! 3. NUTS learns its metric over growing windows.
//! 4. The directions in which the last window drifted get steps of their own.

use super::domain::Domain;
use super::moves::{Mood, Ridge};
use super::pilots::Pilot;
use super::scheme::{Scheme, Way};
use super::state::State;
use super::steps::Steps;
use crate::infer::{Chain, Settings, Stage, Transition, Within};
use crate::math::Rng;
use crate::math::interrupt::engine_checkpoint;
use crate::ops::ode::counting_failures;
use crate::target::Target;

/// The sweeps of each stage.
const SETTLING: usize = 20;
const MOST_SETTLINGS: usize = 25;
const WINDOWS: [usize; 4] = [20, 40, 80, 80];
/// Settling ends when the mean log density moves by less than this many of its sds.
const LEVEL_OFF: f64 = 1.0;
const ROUNDING: f64 = 1e-6;
/// The gains of the tuning while the chain settles, and after.
const FAST: f64 = 0.3;
const SLOW: f64 = 0.1;
/// A coordinate whose slices meet a density of zero this often stays with slices, since NUTS would diverge there.
const WALLED: f64 = 0.1;

/// A try along a ridge costs one pass over the circuit, and a sweep has one for each few passes that it costs anyway.
const PASSES_PER_TRY: usize = 5;
/// About a third are accepted, so with fewer than the first, most sweeps would barely move along it.
const TRIES: [usize; 2] = [5, 20];

pub struct Walker<'s> {
    scheme: &'s Scheme,
    pub chain: Chain,
    pub rng: Rng,
    state: State,
    steps: Steps,
    nuts: Option<Within<Target>>,
    point: Vec<f64>,
    /// The sweeps for each draw.
    stride: usize,
    sweeps: usize,
    /// The solves of a differential equation that gave up, outside NUTS.
    pub failed_solves: u64,
}

impl<'s> Walker<'s> {
    /// `None` if `keep_going` says no.
    pub fn warmed_up(
        scheme: &'s Scheme,
        pilot: &Pilot,
        rng: Rng,
        settings: &Settings,
        keep_going: &mut dyn FnMut() -> bool,
    ) -> Option<Walker<'s>> {
        let (state, steps, point) = (State::new(scheme), pilot.steps.clone(), pilot.point.clone());
        let mut walker = Walker {
            scheme,
            chain: Chain::default(),
            rng,
            state,
            steps,
            nuts: None,
            point,
            stride: 1,
            sweeps: 0,
            failed_solves: 0,
        };
        walker.state.load(&pilot.point);
        walker.centre_block();
        // A fixed length is shared among the stages as they would share it if the chain settled at once.
        let usual = 3 * SETTLING + WINDOWS.iter().sum::<usize>();
        let length = |sweeps: usize| settings.warmup.map_or(sweeps, |total| total.saturating_mul(sweeps) / usual);
        let settlings = if settings.warmup.is_some() { 1 } else { MOST_SETTLINGS };
        let (mut level, mut history) = (pilot.level, vec![pilot.point.clone()]);
        for has_nuts in [false, true] {
            if has_nuts && !walker.hand_over(&history, settings) {
                break;
            }
            for number in 0..settlings + usize::from(has_nuts) {
                walker.steps.singles.iter_mut().for_each(|single| (single.steps, single.walls) = (0, 0));
                let (points, heights) = walker.advance(length(SETTLING), FAST, keep_going)?;
                history = if points.is_empty() { history } else { points };
                walker.nuts.iter_mut().for_each(|nuts| _ = nuts.learn(&history, Stage::BurnIn, &mut walker.rng));
                let before = std::mem::replace(&mut level, mean(&heights));
                let sd = mean(&heights.iter().map(|height| (height - level).powi(2)).collect::<Vec<_>>()).sqrt();
                if (level - before).abs() <= LEVEL_OFF * sd + ROUNDING && (number > 0 || !has_nuts) {
                    break;
                }
            }
        }
        for (number, window) in WINDOWS.into_iter().enumerate() {
            let is_last = number + 1 == WINDOWS.len();
            if is_last {
                walker.find_ridges(&history);
            }
            if let Some(nuts) = walker.nuts.as_mut().filter(|_| number > 0 && !history.is_empty()) {
                nuts.learn(&history, if is_last { Stage::Last } else { Stage::Window }, &mut walker.rng);
            }
            let left = settings.warmup.filter(|_| is_last).map(|total| total.saturating_sub(walker.chain.warmup));
            history = walker.advance(left.unwrap_or(length(window)), SLOW, keep_going)?.0;
        }
        Some(walker)
    }

    /// Sweeps of warm-up, with the point and the log density after each.
    fn advance(
        &mut self,
        sweeps: usize,
        gain: f64,
        keep_going: &mut dyn FnMut() -> bool,
    ) -> Option<(Vec<Vec<f64>>, Vec<f64>)> {
        let (mut points, mut heights) = (Vec::new(), Vec::new());
        // A long warm-up keeps no more points than a usual one.
        let every = sweeps.div_ceil(2 * WINDOWS[WINDOWS.len() - 1]);
        for sweep in (0..sweeps).rev() {
            keep_going().then_some(())?;
            heights.push(self.sweep(Mood { gain, power: 1.0 }).log_density);
            points.extend((sweep % every == 0).then(|| self.point.clone()));
            self.chain.warmup += 1;
        }
        self.centre_block();
        Some((points, heights))
    }

    /// Moves the centre to the members that have no indicator, so that a large intercept costs no digits.
    fn centre_block(&mut self) {
        let Some(block) = &mut self.state.block else { return };
        for (centre, member) in block.centre.iter_mut().zip(&block.quadratic.members) {
            *centre = if block.quadratic.is_free(*member) { self.point[*member as usize] } else { 0.0 };
        }
        self.state.load(&self.point);
    }

    /// Returns whether NUTS has anything to move.
    fn hand_over(&mut self, history: &[Vec<f64>], settings: &Settings) -> bool {
        let (scheme, mut is_smooth) = (self.scheme, [Way::Nuts; 2]);
        if self.has_lost_digits() {
            (self.state.block, self.steps, is_smooth[1]) = (None, Steps::new(scheme, false), Way::Integrated);
        }
        let Some(target) = &scheme.target else { return false };
        let is_free = |&at: &u32| {
            let single = &self.steps.singles[at as usize];
            is_smooth.contains(&scheme.ways[at as usize]) && f64::from(single.walls) <= WALLED * f64::from(single.steps)
        };
        let (free, left): (Vec<u32>, Vec<u32>) = self.steps.open.iter().partition(|at| is_free(at));
        let mut nuts = Within::new(target.clone(), free.iter().map(|&at| at as usize).collect(), settings);
        if !free.is_empty() && nuts.learn(history, Stage::BurnIn, &mut self.rng) {
            (self.nuts, self.steps.open) = (Some(nuts), left);
        }
        self.nuts.is_some()
    }

    fn find_ridges(&mut self, history: &[Vec<f64>]) {
        let (domains, ways) = (&self.scheme.domains, &self.scheme.ways);
        let is_ordered =
            |&at: &u32| !matches!(domains[at as usize], Domain::Listed(_)) && ways[at as usize] != Way::Integrated;
        let inputs: Vec<u32> = (0..domains.len() as u32).filter(is_ordered).collect();
        if inputs.len() > 1 && history.len() > 1 && self.steps.open.iter().any(is_ordered) {
            self.steps.ridges = {
                let passes = self.work() as usize / self.sweeps.max(1) / self.scheme.circuit.len();
                let tries = (passes / PASSES_PER_TRY).clamp(TRIES[0], TRIES[1]);
                Ridge::find(history, &inputs, domains, tries, &mut self.rng)
            };
        }
    }

    fn sweep(&mut self, mood: Mood) -> Transition {
        engine_checkpoint();
        self.sweeps += 1;
        let (mut log_density, failures) =
            counting_failures(|| self.steps.sweep(&mut self.state, self.scheme, mood, &mut self.point, &mut self.rng));
        self.failed_solves += failures;
        let mut transition = Transition { acceptance: 1.0, ..Transition::default() };
        if let Some(nuts) = &mut self.nuts {
            let before = self.point.clone();
            // Where there is no gradient the other steps must lead away, and the user must hear of it.
            transition = nuts
                .step(&mut self.point, mood.gain > 0.0, &mut self.rng)
                .unwrap_or(Transition { divergent: true, ..transition });
            self.state.load(&self.point);
            if !self.state.is_possible() {
                self.point = before;
                self.state.load(&self.point);
            }
            log_density = self.state.values.score.log_density;
            self.chain.gradient_evaluations = nuts.gradient_evaluations;
        }
        Transition { log_density, energy: -log_density, ..transition }
    }

    /// Whether the Gaussian unknowns were ever too nearly collinear for their integral to be trusted.
    fn has_lost_digits(&self) -> bool {
        self.state.block.as_ref().is_some_and(|block| block.has_lost_digits)
    }

    /// About how many cells have been computed, a gradient counting as a quarter of them all.
    pub fn work(&self) -> u64 {
        self.state.work() + self.chain.gradient_evaluations * (self.scheme.circuit.len() as u64 / 4 + 20)
    }

    /// Goes on until the chain has `draws` draws, or `keep_going` says no.
    pub fn draw_up_to(&mut self, draws: usize, keep_going: &mut dyn FnMut() -> bool) {
        while self.chain.transitions.len() < draws && keep_going() {
            let first = self.sweep(Mood::FIXED);
            let transition = (1..self.stride).fold(first, |earlier, _| earlier.followed_by(self.sweep(Mood::FIXED)));
            let mut draw = self.point.clone();
            self.steps.relabellings.iter().for_each(|relabelling| relabelling.disguise(&mut draw, &mut self.rng));
            self.chain.positions.append(&mut draw);
            self.chain.transitions.push(transition);
        }
    }

    /// Finds the ridges among `points`, which may say more than warm-up saw. If there are any, it drops its draws and
    /// tunes its steps along them.
    pub fn learn_ridges(&mut self, points: &[Vec<f64>], keep_going: &mut dyn FnMut() -> bool) {
        let before = std::mem::take(&mut self.steps.ridges);
        self.find_ridges(points);
        if self.steps.ridges.is_empty() {
            self.steps.ridges = before;
            return;
        }
        self.chain.positions.clear();
        self.chain.transitions.clear();
        self.advance(WINDOWS[WINDOWS.len() - 1], SLOW, keep_going);
    }

    /// Keeps one in `factor` of the draws so far, and of those to come.
    pub fn thin(&mut self, factor: usize) {
        let Chain { positions, transitions, .. } = &mut self.chain;
        let kept = positions.chunks_exact(self.point.len().max(1)).skip(factor - 1).step_by(factor);
        *positions = kept.flatten().copied().collect();
        let merged = |run: &[Transition]| run.iter().copied().reduce(Transition::followed_by);
        *transitions = transitions.chunks_exact(factor).filter_map(merged).collect();
        self.stride *= factor;
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
