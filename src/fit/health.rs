//! Says in plain words when draws cannot be trusted, which quantities that touches, and what to try.

use super::{Fit, Method, PEAKS, RETUNED_ACCEPTANCE};
use crate::diagnostic::{Advice, Code, Diagnostic, Remedy, Setting, phrase};
use crate::infer::Transition;
use crate::posterior::{Chain, Draws, Role, Variable};
use crate::stats::{Summary, e_bfmi, summarise};

/// These two are the thresholds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
pub const HIGHEST_R_HAT: f64 = 1.01;
pub const FEWEST_EFFECTIVE_PER_CHAIN: f64 = 100.0;
/// Betancourt's (2017) rule of thumb.
const LOWEST_E_BFMI: f64 = 0.3;
/// Up to here, a longer run usually mends R-hat. Above it, the chains are more likely in different places.
const MENDABLE_R_HAT: f64 = 1.05;
/// A shorter chain cannot be split and still give an autocorrelation.
const FEWEST_DRAWS: usize = 20;
/// Each tail holds 5% of all draws, so this excess of the divergent ones in one tail is far from chance.
const SUSPECT_SHIFT: f64 = 0.25;

pub const MAX_DEPTH_HITS: &str = "max_depth_hits";

fn list(variables: &[&Variable]) -> String {
    let names: Vec<String> = variables.iter().take(4).map(|variable| format!("`{}`", variable.name)).collect();
    names.join(", ") + &if variables.len() > 4 { format!(" and {} more", variables.len() - 4) } else { String::new() }
}

fn run_for_longer() -> Remedy {
    Advice::Raise(Setting::Draws).worded("run for longer with {}")
}

pub fn failed_solves(count: u64) -> Option<Diagnostic> {
    let warning = Diagnostic::warning(
        Code::FailedSolves,
        format!("{count} solve(s) of a differential equation ran past the step limit, and those points were rejected"),
    );
    (count > 0).then(|| {
        warning.help("a few are harmless; many cut off a part of the posterior where the path blows up, swings fast, or is held at two thresholds at once")
    })
}

pub fn out_of_budget(ess: usize, max_draws: usize, what: &str, reached: f64) -> Diagnostic {
    Diagnostic::warning(
        Code::EssNotReached,
        phrase![
            Setting::Ess.at(ess),
            format!(" was not reached in the budget of {max_draws} draws a chain: {what} got to {reached:.0}")
        ],
    )
    .help(Advice::Raise(Setting::MaxDraws))
    .or(Advice::Give(Setting::Only).worded("name the quantities that matter with {}"))
}

/// Warns of each jump that the engine which ran could not see.
pub fn of_jumps(fit: &Fit) -> Vec<Diagnostic> {
    let is_blind = !matches!(fit.method, Method::Gibbs | Method::Abc);
    let sampled: rustc_hash::FxHashSet<&u32> =
        fit.plan.sampled().filter(|_| is_blind).flat_map(|site| site.ids()).collect();
    let mut warnings: Vec<Diagnostic> = Vec::new();
    for jump in &fit.model.jumps {
        let is_new = !warnings.iter().any(|warning| warning.labels.iter().any(|label| label.0 == jump.span));
        let Some(&id) = jump.ids.iter().find(|id| is_new && sampled.contains(id)) else { continue };
        let message =
            format!("the density can jump as `{}` moves, and gradients cannot see a jump", fit.model.name_of(id));
        warnings.push(
            Diagnostic::warning(Code::DiscontinuousDensity, message)
                .at(jump.span, "this changes in steps")
                .help(Advice::set(Setting::Method, "auto").worded("use {}, which needs no gradient there"))
                .or("soften the step with `logistic`"),
        );
    }
    warnings
}

/// Log densities without the rounding errors that would tell equal ones apart.
pub fn rounded(mut log_densities: Vec<f64>) -> Vec<f64> {
    log_densities.iter_mut().for_each(|height| *height = (*height * 1e4).round());
    log_densities
}

/// Labels that are shuffled at every sweep agree between chains, wherever those are. Their log densities do not.
fn of_heights(chains: &[Chain]) -> Option<Diagnostic> {
    let heights = chains.iter().flat_map(|chain| &chain.transitions).map(|transition| transition.log_density).collect();
    let r_hat = summarise(&rounded(heights), chains.len()).r_hat.filter(|&r_hat| r_hat > MENDABLE_R_HAT)?;
    let message =
        format!("the chains disagree about the log density (R-hat is {r_hat:.3}, and should be below {HIGHEST_R_HAT})");
    let warning =
        Diagnostic::warning(Code::HighRHat, message).help("they may be in different modes, so tighten the priors");
    Some(warning.or(run_for_longer())).filter(|_| chains[0].transitions.len() >= FEWEST_DRAWS)
}

/// Judges the sampler's own statistics.
pub fn note_transitions(fit: &mut Fit) {
    let chains = &fit.sample.chains;
    let all = || chains.iter().flat_map(|chain| &chain.transitions);
    let acceptance = all().map(|transition| transition.acceptance).sum::<f64>() / all().count() as f64;
    let at_depth_limit = all().filter(|transition| transition.hit_max_depth).count() as f64;
    let energies = |chain: &Chain| chain.transitions.iter().map(|transition| transition.energy).collect::<Vec<_>>();
    let has_energy = |_: &&Chain| fit.method != Method::Gibbs;
    let lowest = chains.iter().filter(has_energy).filter_map(|chain| e_bfmi(&energies(chain))).fold(f64::NAN, f64::min);
    fit.diagnostics.divergences = all().filter(|transition| transition.divergent).count();
    fit.diagnostics
        .figures
        .splice(0..0, [("acceptance", acceptance), (MAX_DEPTH_HITS, at_depth_limit), ("e_bfmi", lowest)]);
    fit.warnings.extend(of_chains(chains, lowest, fit.method));
}

fn of_chains(chains: &[Chain], lowest: f64, method: Method) -> Vec<Diagnostic> {
    let (mut warnings, all) = (Vec::new(), || chains.iter().flat_map(|chain| &chain.transitions));
    let is_metropolis = |step: &&Transition| (step.depth, step.steps, step.hit_max_depth) == (0, 1, false);
    let total = all().filter(|step| !is_metropolis(step)).count();
    let deep = all().filter(|step| step.hit_max_depth).count();
    if deep * 20 > total {
        // Another program's file may flag these trajectories and not give their depth.
        let limit = all().map(|transition| transition.depth).max().filter(|&depth| depth > 0);
        let limit = limit.map_or(String::new(), |depth| format!(" of {depth}"));
        let message =
            format!("{deep} of {total} trajectories stopped at the depth limit{limit}, so the chains move slowly");
        warnings.push(
            Diagnostic::warning(Code::MaxDepth, message)
                .help("centre and scale the predictors")
                .or("tighten vague priors")
                .or(Advice::Raise(Setting::MaxDepth)),
        );
    }
    if lowest < LOWEST_E_BFMI && method != Method::Mala {
        let message = format!(
            "the sampler has trouble reaching the tails of the posterior (E-BFMI is {lowest:.2}, and should be above {LOWEST_E_BFMI})"
        );
        warnings.push(
            Diagnostic::warning(Code::LowEBfmi, message)
                .help("very heavy tails and scales near zero cause this; try lighter-tailed priors"),
        );
    }
    warnings
}

impl Fit {
    /// The unknowns whose divergent draws lie furthest from their other draws.
    pub fn near_divergences<'v>(&self, variables: &'v [Variable], draws: &Draws) -> Vec<&'v Variable> {
        let flags: Vec<bool> = self
            .sample
            .chains
            .iter()
            .flat_map(|chain| &chain.transitions)
            .map(|transition| transition.divergent)
            .collect();
        let shift = |variable: &'v Variable| {
            let (summary, column) = (variable.summary()?, draws.column(variable.column?));
            let sides = column
                .iter()
                .zip(&flags)
                .filter(|(_, divergent)| **divergent)
                .map(|(&x, _)| f64::from(x > summary.q95) - f64::from(x < summary.q05));
            Some((sides.sum::<f64>().abs() / self.diagnostics.divergences as f64, variable))
        };
        let mut shifts: Vec<(f64, &Variable)> = variables
            .iter()
            .filter(|variable| variable.role == Role::Unknown)
            .filter_map(shift)
            .filter(|(shift, _)| *shift >= SUSPECT_SHIFT)
            .collect();
        shifts.sort_by(|a, b| b.0.total_cmp(&a.0));
        shifts.into_iter().take(2).map(|(_, variable)| variable).collect()
    }
}

/// The draws of an exact quantity are made only to be handed over, so its figures do not show that some are NaN.
pub fn of_exact_draws(variables: &[Variable], draws: &Draws) -> Option<Diagnostic> {
    let has_nan = |column: usize| draws.column(column).iter().any(|draw| draw.is_nan());
    let undefined: Vec<&Variable> = variables
        .iter()
        .filter(|variable| variable.marginal.is_some() && variable.column.is_some_and(has_nan))
        .collect();
    let message = format!("some draws of {} are not numbers, though the figures are exact", list(&undefined));
    let help = "a step of the computation left the range of a float, as in 0 / 0";
    (!undefined.is_empty()).then(|| Diagnostic::warning(Code::NotANumber, message).help(help))
}

pub fn of_variables(fit: &Fit, variables: &[Variable], draws: &Draws) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let drawn = || variables.iter().filter(|variable| variable.marginal.is_none());
    let undefined: Vec<&Variable> = drawn().filter(|variable| variable.seen.has_nan).collect();
    if !undefined.is_empty() {
        let warning = Diagnostic::warning(
            Code::NotANumber,
            format!("some draws of {} are not numbers, so there is no summary", list(&undefined)),
        );
        warnings.push(
            warning.help(
                "a parameter left its range, such as a negative sd, or a logarithm or root met a negative number",
            ),
        );
    }
    if !fit.is_markov() {
        return warnings;
    }
    if fit.diagnostics.divergences > 0 {
        let suspects = fit.near_divergences(variables, draws);
        let place = if suspects.is_empty() {
            String::new()
        } else {
            format!(", mostly at extreme values of {}", list(&suspects))
        };
        let total = fit.sample.chains.len() * fit.sample.draws;
        let message = format!(
            "{} of {total} draws diverged{place}: the sampler may be missing part of the posterior",
            fit.diagnostics.divergences
        );
        let warning = Diagnostic::warning(Code::Divergences, message);
        warnings.push(match fit.diagnostics.figure(RETUNED_ACCEPTANCE) {
            Some(_) => warning
                .help("shorter steps did not cure this: keep scales away from zero and bounds out of the likelihood"),
            None => warning
                .help(Advice::set(Setting::TargetAccept, 0.95).worded("try {}"))
                .also("if that is not enough, keep scales away from zero and bounds out of the likelihood"),
        });
    }
    // The worst first.
    let failing = |badness: &dyn Fn(&Summary) -> Option<f64>| {
        let mut found: Vec<(f64, &Variable)> =
            drawn().filter_map(|variable| Some((badness(variable.summary()?)?, variable))).collect();
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found
            .first()
            .map(|first| first.0)
            .map(|worst| (worst, list(&found.iter().map(|(_, variable)| *variable).collect::<Vec<_>>())))
    };
    let fewest = FEWEST_EFFECTIVE_PER_CHAIN * draws.chains() as f64;
    let is_stuck = |variable: &&Variable| {
        variable.role == Role::Unknown
            && !(variable.is_discrete || variable.seen.is_unjudged)
            && variable.summary().is_some_and(|summary| summary.ess_bulk.is_none() && summary.sd > 0.0)
    };
    let (stuck, is_frozen): (Vec<&Variable>, _) =
        (drawn().filter(is_stuck).collect(), fit.sample.chains.iter().any(|chain| is_frozen(chain, fit)));
    if is_frozen || (!stuck.is_empty() && draws.draws >= FEWEST_DRAWS) {
        let names = if stuck.is_empty() { "the unknowns".into() } else { list(&stuck) };
        warnings.push(
            Diagnostic::warning(Code::StuckChain, format!("a chain is stuck, so the figures for {names} mean nothing"))
                .help(Advice::Give(Setting::Seed).worded("try another {}"))
                .or(Advice::Give(Setting::Init).worded("give starting values with {}"))
                .or("tighten the priors"),
        );
    } else if draws.draws < FEWEST_DRAWS {
        warnings.push(
            Diagnostic::warning(Code::TooFewDraws, "there are too few draws to tell whether the chains have converged")
                .help(Advice::Raise(Setting::Draws)),
        );
    }
    if let Some((worst, names)) = failing(&|summary| summary.r_hat.filter(|&r_hat| r_hat > HIGHEST_R_HAT)) {
        let message = format!(
            "the chains disagree about {names} (R-hat is up to {worst:.3}, and should be below {HIGHEST_R_HAT})"
        );
        let warning = Diagnostic::warning(Code::HighRHat, message);
        warnings.push(match fit.plan.sampled().any(|site| site.prior().is_some_and(|dist| dist.is_flat())) {
            _ if worst < MENDABLE_R_HAT => warning.help(run_for_longer()),
            _ if fit.diagnostics.figure(PEAKS).is_some() => {
                warning.help("the posterior has several modes: order or constrain the unknowns")
            }
            true => warning.help("under `Flat` priors the posterior may be improper, so try proper ones"),
            false => warning.help("the data may not tell these unknowns apart, so tighten their priors").or(match fit
                .method
            {
                Method::Gibbs => run_for_longer(),
                _ => Advice::set(Setting::Method, "smc").worded("try {}"),
            }),
        });
    }
    if fit.method == Method::Gibbs && !warnings.iter().any(|warning| warning.code == Code::HighRHat) {
        warnings.extend(of_heights(&fit.sample.chains));
    }
    let least = |summary: &Summary| Some(summary.ess_bulk?.min(summary.ess_tail.unwrap_or(f64::INFINITY)));
    if let Some((worst, names)) = failing(&|summary| least(summary).filter(|&ess| ess < fewest).map(|ess| -ess)) {
        let message =
            format!("the draws of {names} are worth as few as {:.0} independent ones, and {fewest} are needed", -worst);
        warnings.push(Diagnostic::warning(Code::LowEss, message).help(run_for_longer()));
    }
    warnings
}

fn is_frozen(chain: &Chain, fit: &Fit) -> bool {
    let dim = fit.diagnostics.sampled_dimensions;
    // Discrete unknowns may have all their mass in one place.
    dim > 0
        && !fit.plan.sampled().all(|site| site.is_discrete_prior())
        && fit.sample.draws >= FEWEST_DRAWS
        && chain.positions.chunks(dim).all(|position| position == &chain.positions[..dim])
}
