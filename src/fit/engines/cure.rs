//! Does what a careful user would do after a poor run: takes shorter steps if it diverged, and shorter still where
//! they are unstable, and runs longer if it mixed slowly.
//!
//! Every step makes the run stricter or longer, and the last one stands, so no run is kept for looking clean.

use super::chains::Chains;
use super::shortfall::{Judge, Verdict};
use crate::fit::{Diagnostics, Monitor, Options};
use crate::posterior::Draws;
use crate::stats::ess_of_mean;

/// The figures that record a cure: the acceptance rate that was then aimed at, and the transitions for each draw.
pub const RETUNED_ACCEPTANCE: &str = "retuned_acceptance";
pub const THINNING: &str = "thinning";

/// Of the whole, as a multiple of the gradients up to the end of the first run.
const MOST_COST: f64 = 10.0;
/// Each acceptance rate, and about what a run at it costs beside the one before.
const RETUNINGS: [(f64, f64); 2] = [(0.95, 1.8), (0.99, 1.8)];
/// Shorter steps that leave this share of many divergences will not cure them, as at a wall.
const NO_PROGRESS: f64 = 0.7;
const MANY_DIVERGENCES: usize = 20;
/// A run that falls this far short, with unstable steps, is tuned again before it is lengthened.
const SLOW: f64 = 2.0;
/// A longer run aims this far above what is needed, where R-hat too is usually low enough.
const MARGIN: f64 = 1.6;
/// A run that falls further short than this times what is left to spend is not lengthened.
const HOPELESS: f64 = 3.0;
/// Coordinates that seem within this many times the need are judged in full.
const SUSPECT: f64 = 2.5;
/// A kurtosis above an exponential's marks a long tail. Its sd should have this relative error, or else rest on draws
/// that are worth the last figure each.
const LONG_TAIL: f64 = 9.0;
const SD_ERROR: f64 = 0.03;
const INDEPENDENT: f64 = 0.5;
/// What is reported may mix worse than the coordinates, so a few of those get only this share of R-hat's allowance.
/// Among many, one would pass that by chance.
const SHARE_OF_EXCESS: f64 = 0.7;
const FEW_COORDINATES: usize = 50;

/// `reported` gives the draws so far of the quantities that a tail can matter to, with the number of their columns.
pub fn cure(
    chains: &mut Chains,
    reported: &dyn Fn(&Chains) -> Option<(Draws, usize)>,
    diagnostics: &mut Diagnostics,
    options: &Options,
    monitor: &Monitor,
) {
    let (before_chains, mut discarded) = (diagnostics.gradient_evaluations, 0);
    let budget = MOST_COST * (before_chains + chains.gradient_evaluations()) as f64 - before_chains as f64;
    let mut retunings = RETUNINGS.iter().filter(|_| options.target_accept.is_none());
    let (mut acceptance, mut thinning, mut before) = (None, 1, usize::MAX);
    while !monitor.is_cancelled() {
        let (cost, count) = (chains.gradient_evaluations(), divergences(chains));
        let left = budget - (cost + discarded) as f64;
        let is_curable = count > 0 && (count < MANY_DIVERGENCES || (count as f64) < NO_PROGRESS * before as f64);
        // Asking for a precision is asking for the length.
        let shortfall = if options.ess.is_some() { 0.0 } else { shortfall(chains, reported, options) };
        // Where walls rise slowly, an unstable step never diverges, and the chains just seldom go where it would.
        let is_unstable = chains.running().flat_map(|run| &run.chain.transitions).any(|transition| transition.unstable);
        let is_curable = is_curable || acceptance.is_none() && is_unstable && shortfall > SLOW;
        let is_affordable = |(_, growth): &&(f64, f64)| growth * cost as f64 <= left;
        if let Some(&(rate, _)) = is_curable.then(|| retunings.next()).flatten().filter(is_affordable) {
            let mut fresh = chains.retuned(rate);
            fresh.stride = thinning;
            monitor.expect_more(options.chains * options.draws);
            if !fresh.draw_up_to(options.draws, monitor) {
                break;
            }
            (*chains, acceptance, before, discarded) = (fresh, Some(rate), count, discarded + cost);
            continue;
        }
        let steps =
            chains.running().flat_map(|run| &run.chain.transitions).map(|transition| f64::from(transition.steps));
        let most = (1.0 + left / steps.sum::<f64>()).floor();
        if shortfall <= 1.0 || most < 2.0 || shortfall > HOPELESS * most {
            break;
        }
        let factor = (MARGIN * shortfall).ceil().min(most) as usize;
        chains.all.iter_mut().flatten().for_each(|sampler| sampler.thin(factor));
        monitor.expect_more(chains.running().map(|run| options.draws - run.draws()).sum());
        thinning *= factor;
        chains.draw_up_to(options.draws, monitor);
    }
    diagnostics.gradient_evaluations += discarded;
    diagnostics.figures.extend(acceptance.map(|rate| (RETUNED_ACCEPTANCE, rate)));
    diagnostics.figures.extend((thinning > 1).then_some((THINNING, thinning as f64)));
}

fn divergences(chains: &Chains) -> usize {
    chains.running().flat_map(|run| &run.chain.transitions).filter(|transition| transition.divergent).count()
}

fn shortfall(chains: &Chains, reported: &dyn Fn(&Chains) -> Option<(Draws, usize)>, options: &Options) -> f64 {
    let Some(judge) = Judge::new(chains, options.draws) else { return 0.0 };
    let (share, count) = (if judge.dim <= FEW_COORDINATES { SHARE_OF_EXCESS } else { 1.0 }, judge.runs.len());
    let (mut by_mixing, mut by_spread) = (0.0_f64, 0.0_f64);
    for column in judge.suspects(SUSPECT) {
        let Verdict { by_ess, by_r_hat, .. } = judge.verdict(&column);
        (by_mixing, by_spread) =
            (by_mixing.max(by_ess).max(by_r_hat / share), by_spread.max(for_spread(&column, count)));
    }
    // A tail may be long only on the coordinate, as the logit of a probability that reaches zero is.
    if let Some((draws, columns)) = (by_spread > by_mixing.max(1.0)).then(|| reported(chains)).flatten() {
        // An event may lie in that tail, however seldom the draws show it.
        let is_event = |column: &[f64]| column.iter().all(|&x| x == 0.0 || x == 1.0);
        let each = draws.map(columns, |column| if is_event(&column) { by_spread } else { for_spread(&column, count) });
        by_spread = by_spread.min(each.into_iter().fold(0.0, f64::max));
    }
    by_mixing.max(by_spread)
}

/// The shortfall of an sd that rests on a few visits to a long tail.
fn for_spread(draws: &[f64], chains: usize) -> f64 {
    let count = draws.len() as f64;
    let mean = draws.iter().sum::<f64>() / count;
    let squares: Vec<f64> = draws.iter().map(|x| (x - mean).powi(2)).collect();
    let kurtosis =
        count * squares.iter().map(|square| square * square).sum::<f64>() / squares.iter().sum::<f64>().powi(2);
    let Some(ess) = ess_of_mean(&squares, chains).filter(|_| kurtosis > LONG_TAIL) else { return 0.0 };
    // Thinning can only make the draws independent.
    ((kurtosis - 1.0) / (4.0 * ess * SD_ERROR.powi(2))).min(INDEPENDENT * count / ess)
}
