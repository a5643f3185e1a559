//! Warm-up: the schedule that takes any kernel from a peak to a tuned metric and step size.
//!
//! 1. Start from a draw near the peak. Its curvature gives the first metric, and skips the next stage if the density is
//!    near Gaussian.
//! 2. Burn in, with a new diagonal metric every few transitions, until the log density levels off.
//! 3. Estimate the metric over growing windows.
//! 4. In a terminal window, tune only the step size, under the kernel that will make the draws.
//!
//! A target's chart is tuned again before each estimate of the metric.
//!
//! Growing windows and a terminal one are Stan's windowed adaptation. Stan runs its schedule to the end; we stop once
//! the metric has converged, unless the caller fixed the length, because the Fisher estimator needs few draws. No
//! choice here affects what the chain converges to, since tuning is fixed before the first draw.
//!
//! Invariant: `history` and the metric belong to the target's current coordinates.

mod fisher;
mod lanczos;
mod step_size;

pub use self::fisher::FisherEstimator;
use self::fisher::MAX_SUBSPACE_DIM;
use self::lanczos::ill_scaled_directions;
pub use self::step_size::StepSize;
use super::chain::{Algorithm, Settings};
use super::crank_nicolson::CrankNicolson;
use super::kernel::{TransitionKernel, Tuning};
use super::metric::Metric;
use super::nuts::Nuts;
use crate::infer::counting::{CountingDensity, Point};
use crate::infer::gaussian::Gaussian;
use crate::infer::peaks::Peak;
use crate::math::Rng;

/// The most transitions when the caller leaves the length open. It is Stan's default length.
const MAX_WARMUP: usize = 1000;
/// Until the metric has been learnt, long trajectories cost much and teach little. This allows 31 steps, and each
/// window of the metric adds a doubling.
const INITIAL_MAX_DEPTH: u32 = 5;
/// Short, since scales change quickly on the way to the typical set, and a diagonal estimate needs few draws. It is
/// also the shortest window worth estimating from.
const BURN_IN_WINDOW: usize = 10;
/// Leaves four fifths of `MAX_WARMUP` to the later stages if the log density never levels off.
const MAX_BURN_IN_WINDOWS: usize = 20;
/// As in Stan. Later windows grow by half and do not double, which gives more chances to stop early.
const FIRST_WINDOW: usize = 25;
/// For a near-Gaussian target, where one step size suits every region and is soon found.
const SHORT_TERMINAL_WINDOW: usize = 40;
/// For any other, where the chain needs time to meet the regions that call for a shorter step.
const LONG_TERMINAL_WINDOW: usize = 100;
/// A kernel that accepts or rejects one point gives a noisier signal than a mean over a tree, so it tunes for longer.
const METROPOLIS_TERMINAL_WINDOW: usize = 300;
/// The transitions over which the length of trajectories is averaged: enough to smooth NUTS's powers of two, and under
/// one window, so that an earlier metric is forgotten.
const INTEGRATION_TIME_MEMORY: f64 = 20.0;
/// The misfit, times the root of the dimension, under which warm-up may end early. A misfit is one less the correlation
/// between the gradients and a Gaussian's. Higher saves transitions, and risks stopping before the tails are seen.
const NEAR_GAUSSIAN: f64 = 0.05;
/// The misfit under which the Hessian's metric is kept while draws are few. Higher trusts the mode for longer; lower
/// hands over sooner to a noisy estimate.
const TOLERABLE_MISFIT: f64 = 0.05;
/// Above this the search for correlations can cost more than the sampling, so it waits for a sign of them. Up to it,
/// `fisher` takes a dense metric anyway once it has the draws.
const CHEAP_LOW_RANK_DIM: usize = 40;
/// A quarter of a short warm-up is kept for the step size, and at least this, since a bad step wastes every draw.
const MIN_TERMINAL_WINDOW: usize = 15;
/// Burn-in ends when the mean log density moves by less than this times the root of the dimension. That is nearly three
/// standard deviations of a Gaussian's log density, so noise alone seldom prolongs it.
const LEVEL_OFF: f64 = 2.0;
/// A covariance needs a few draws for each dimension before it can improve on a Hessian that fits.
const HESSIAN_DRAWS_PER_DIM: usize = 3;
/// Trajectories of more steps than this times `dim^(1/4)` are a sign of correlations: a quarter more than a perfect
/// metric needs.
const LONG_TRAJECTORY: f64 = 5.0;
/// Shows only that the chain is moving and not drifting, which is all that a Gaussian's metric needs.
const MIN_GAUSSIAN_ESS: f64 = 10.0;
/// Caps the two draws for each dimension that a dense estimate needs, since a large target does not get one.
const ENOUGH_GAUSSIAN_DRAWS: usize = 100;
/// Gives each scale to about 14%, which is `1 / sqrt(2 ESS)`. More would lengthen warm-up for a slightly better metric.
const MIN_ESS: f64 = 25.0;
/// An effective sample size from fewer draws is itself too noisy to stop on. The third and fourth windows together are
/// the first to reach it.
const MIN_DRAWS: usize = 120;
/// A Gaussian's trajectory turns back after a time of pi. This leaves a margin, so that trees seldom double again.
const ENOUGH_TIME: f64 = 4.2;
/// A step is shortened to no less than this share, and only in trees this long, whose depth hardly varies.
const MOST_SHORTENING: f64 = 0.7;
const FEWEST_STEPS_WITH_SLACK: u32 = 15;
/// The transitions that show it, of which this many may go deeper.
const SLACK_TRIALS: usize = 16;
const MOST_DEEPER: usize = 2;

/// Returns the transitions made, then the state and tuning to sample with unless warm-up could not finish.
pub fn warm_up(
    kernel: &mut dyn TransitionKernel,
    target: &mut CountingDensity,
    rng: &mut Rng,
    peak: &Peak,
    settings: &Settings,
    keep_going: &mut dyn FnMut() -> bool,
) -> (usize, Option<(Point, Tuning)>) {
    let start = peak.start(target, rng);
    if !start.is_valid() {
        return (0, None);
    }
    let metric = peak.gaussian.as_ref().map_or_else(|| Metric::diagonal(&peak.scales), Metric::from_gaussian);
    let total = settings.warmup.unwrap_or(MAX_WARMUP);
    let mut nuts = Nuts::new(start.position.len(), settings);
    let nuts_accept = settings.target_accept.filter(|_| settings.algorithm == Algorithm::Nuts);
    let mut warmup = Warmup {
        kernel: &mut nuts,
        target,
        rng,
        keep_going,
        settings,
        state: start,
        tuning: Tuning::new(metric, settings.max_depth),
        step_size: StepSize::new(nuts_accept.unwrap_or(Algorithm::Nuts.default_target_accept())),
        history: Vec::new(),
        steps: Vec::new(),
        done: 0,
        metric_deadline: total - (total / 4).clamp(total.min(MIN_TERMINAL_WINDOW), LONG_TERMINAL_WINDOW),
    };
    let finished = warmup.run(kernel, peak.gaussian.clone());
    warmup.tuning.step_size = warmup.step_size.value;
    (warmup.done, finished.map(|()| (warmup.state, warmup.tuning)))
}

/// Each stage returns `None` once the caller has asked to stop.
struct Warmup<'a, 'target> {
    kernel: &'a mut dyn TransitionKernel,
    target: &'a mut CountingDensity<'target>,
    rng: &'a mut Rng,
    keep_going: &'a mut dyn FnMut() -> bool,
    settings: &'a Settings,
    state: Point,
    tuning: Tuning,
    step_size: StepSize,
    history: Vec<Point>,
    /// Of every transition so far.
    steps: Vec<u32>,
    done: usize,
    /// The transition after which only the step size may change.
    metric_deadline: usize,
}

impl<'a> Warmup<'a, '_> {
    fn run(&mut self, kernel: &'a mut dyn TransitionKernel, gaussian: Option<Gaussian>) -> Option<()> {
        self.restart_step_size();
        if gaussian.is_none() {
            self.tuning.max_depth = self.settings.max_depth.min(INITIAL_MAX_DEPTH);
            self.burn_in()?;
        }
        let mut terminal_window = self.learn_metric(gaussian)?;
        self.kernel = kernel;
        if self.settings.algorithm != Algorithm::Nuts {
            let accept = self.settings.target_accept.unwrap_or(self.settings.algorithm.default_target_accept());
            self.step_size = StepSize::new(accept);
            self.restart_step_size();
            terminal_window = METROPOLIS_TERMINAL_WINDOW;
        }
        self.tuning.max_depth = self.settings.max_depth;
        self.advance(self.settings.warmup.map_or(terminal_window, |total| total - self.done))?;
        let &Settings { algorithm, warmup, target_accept, spares_trajectories, .. } = self.settings;
        if algorithm == Algorithm::Nuts {
            if warmup.is_none() && target_accept.is_none() {
                self.take_up_slack()?;
            }
            let (metric, may_stand_in) = (&self.tuning.metric, spares_trajectories && target_accept.is_none());
            self.tuning.metropolis =
                CrankNicolson::fitted_to(&self.history, metric, may_stand_in, self.target, self.rng);
        }
        Some(())
    }

    /// In many dimensions every tree has the same depth, and may run nearly twice round. Shorter steps then cost
    /// nothing, and leave a draw less like the mirror image of the last, so that spreads and tails mix faster.
    fn take_up_slack(&mut self) -> Option<()> {
        let recent = &self.steps[self.steps.len().saturating_sub(SLACK_TRIALS)..];
        let usual = recent.iter().copied().min().unwrap_or(0);
        let shorter = (ENOUGH_TIME / f64::from(usual)).max(MOST_SHORTENING * self.step_size.value);
        let is_regular = recent.iter().filter(|&&steps| steps > usual).count() <= MOST_DEEPER;
        if usual < FEWEST_STEPS_WITH_SLACK || !is_regular || shorter >= self.step_size.value {
            return Some(());
        }
        self.tuning.step_size = shorter;
        let mut deeper = 0;
        for _ in 0..SLACK_TRIALS {
            (self.keep_going)().then_some(())?;
            deeper += usize::from(self.kernel.step(self.target, self.rng, &self.tuning, &mut self.state).steps > usual);
            self.done += 1;
            if deeper > MOST_DEEPER {
                return Some(());
            }
        }
        self.step_size.value = shorter;
        Some(())
    }

    /// Rescales after every few transitions, until the log density stops climbing.
    fn burn_in(&mut self) -> Option<()> {
        let mut previous_mean = f64::NEG_INFINITY;
        for _ in 0..MAX_BURN_IN_WINDOWS {
            if self.done + BURN_IN_WINDOW > self.metric_deadline / 2 + BURN_IN_WINDOW / 2 {
                break;
            }
            self.history.clear();
            self.advance(BURN_IN_WINDOW)?;
            self.tune_chart()?;
            if let Some(estimator) = FisherEstimator::new(&self.history) {
                self.tuning.metric = estimator.diagonal_metric();
                self.restart_step_size();
            }
            let mean_log_density =
                self.history.iter().map(|point| point.log_density).sum::<f64>() / self.history.len() as f64;
            if (mean_log_density - previous_mean).abs() < LEVEL_OFF * (self.state.position.len() as f64).sqrt() {
                break;
            }
            previous_mean = mean_log_density;
        }
        Some(())
    }

    /// Moves the history to the new chart, and leaves the metric stale.
    fn tune_chart(&mut self) -> Option<()> {
        if self.target.noise().is_some() {
            let points: Vec<_> = self.history.drain(..).map(|point| self.target.coloured(point.position)).collect();
            self.target.tune(&points);
            self.history.extend(points.into_iter().map(|point| self.target.whitened(point)).filter(Point::is_valid));
            self.state = self.history.last()?.clone();
        }
        Some(())
    }

    /// Re-estimates the metric from the last two of a series of growing windows. Returns the terminal window.
    fn learn_metric(&mut self, mut gaussian: Option<Gaussian>) -> Option<usize> {
        let dim = self.state.position.len();
        let (mut window, mut use_low_rank) = (FIRST_WINDOW, dim <= CHEAP_LOW_RANK_DIM);
        let mut may_have_axes = true;
        self.history.clear();
        while self.done + BURN_IN_WINDOW <= self.metric_deadline {
            let left = self.metric_deadline - self.done;
            let length = if left < 2 * window { left } else { window };
            let previous_window = self.history.len();
            self.advance(length)?;
            self.tuning.max_depth = self.settings.max_depth.min(self.tuning.max_depth + 1);
            self.tune_chart()?;
            // A few draws know less of the correlations than the Hessian does, for as long as it fits them.
            let misfit = gaussian.as_ref().map_or(f64::INFINITY, |gaussian| gaussian.misfit(&self.history));
            let is_near_gaussian = misfit * (dim as f64).sqrt() < NEAR_GAUSSIAN;
            if self.history.len() <= HESSIAN_DRAWS_PER_DIM * dim && misfit < TOLERABLE_MISFIT
                || is_near_gaussian && dim > CHEAP_LOW_RANK_DIM
            {
                if self.settings.warmup.is_none() && previous_window > 0 && is_near_gaussian {
                    return Some(SHORT_TERMINAL_WINDOW);
                }
            } else if let Some(estimator) = FisherEstimator::new(&self.history) {
                // With a perfect metric, trajectories take about `4 dim^(1/4)` steps.
                let steps = 2.0 * self.tuning.integration_time / self.step_size.value;
                use_low_rank |= matches!(self.tuning.metric, Metric::Dense { .. })
                    || steps > LONG_TRAJECTORY * (dim as f64).powf(0.25);
                self.tuning.metric = if dim <= MAX_SUBSPACE_DIM {
                    estimator.metric(use_low_rank)
                } else if previous_window > 0 && may_have_axes {
                    let directions = ill_scaled_directions(self.target, &self.history, estimator.scales());
                    let metric = directions.and_then(|directions| estimator.metric_within(directions));
                    may_have_axes = matches!(&metric, Some(Metric::LowRank { axes, .. }) if !axes.is_empty());
                    metric.unwrap_or_else(|| estimator.diagonal_metric())
                } else {
                    estimator.diagonal_metric()
                };
                gaussian = None;
                if previous_window == 0 {
                    self.restart_step_size();
                } else {
                    self.step_size.raise_gain();
                }
                if self.settings.warmup.is_none()
                    && previous_window > 0
                    && let Some(terminal_window) = self.terminal_window_if_converged(&estimator)
                {
                    return Some(terminal_window);
                }
            }
            self.history.drain(..previous_window.min(self.history.len()));
            window += window / 2;
        }
        Some(LONG_TERMINAL_WINDOW)
    }

    /// A Gaussian's metric is exact from few draws. Any other needs the chain to have seen the tails.
    fn terminal_window_if_converged(&self, estimator: &FisherEstimator) -> Option<usize> {
        let dim = self.state.position.len();
        let coordinates = (0..dim).map(|i| ar1_effective_sample_size(&self.history, |point| point.position[i]));
        let effective = coordinates.fold(ar1_effective_sample_size(&self.history, |point| point.log_density), f64::min);
        // A mean over coordinates dilutes one awkward scale parameter, so the test is stricter with the dimension.
        let is_near_gaussian = || estimator.non_gaussianity() * (dim as f64).sqrt() < NEAR_GAUSSIAN;
        if effective >= MIN_GAUSSIAN_ESS
            && self.history.len() > (2 * dim).min(ENOUGH_GAUSSIAN_DRAWS)
            && is_near_gaussian()
        {
            Some(SHORT_TERMINAL_WINDOW)
        } else {
            (effective >= MIN_ESS && self.history.len() >= MIN_DRAWS).then_some(LONG_TERMINAL_WINDOW)
        }
    }

    fn advance(&mut self, transitions: usize) -> Option<()> {
        for _ in 0..transitions {
            (self.keep_going)().then_some(())?;
            self.tuning.step_size = self.step_size.value;
            let transition = self.kernel.step(self.target, self.rng, &self.tuning, &mut self.state);
            self.step_size.update(self.kernel.acceptance_stats());
            if transition.depth > 0 {
                // NUTS runs on to about twice the time that takes a Gaussian to an independent point.
                let integration_time = 0.5 * f64::from(transition.steps) * transition.step_size;
                self.tuning.integration_time +=
                    (integration_time - self.tuning.integration_time) / INTEGRATION_TIME_MEMORY;
            }
            self.history.push(self.state.clone());
            self.steps.push(transition.steps);
            self.done += 1;
        }
        Some(())
    }

    fn restart_step_size(&mut self) {
        self.step_size.find_initial(self.target, self.rng, &self.tuning.metric, &self.state);
    }
}

/// The effective sample size of an AR(1) series that jumps as far; drift makes it tiny.
fn ar1_effective_sample_size(history: &[Point], value: impl Fn(&Point) -> f64) -> f64 {
    let count = history.len() as f64;
    let mean = history.iter().map(&value).sum::<f64>() / count;
    let spread: f64 = history.iter().map(|point| (value(point) - mean).powi(2)).sum();
    let jumps: f64 = history.windows(2).map(|pair| (value(&pair[1]) - value(&pair[0])).powi(2)).sum();
    count * jumps / (4.0 * spread - jumps)
}
