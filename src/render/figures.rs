//! One quantity in words and figures, for the table and for the session's answers.

use super::number::{chance_to, last_place, significant, to_place};
use crate::diagnostic::printable;
use crate::fit::{Fit, Method, PEAKS, Posterior, RETUNED_ACCEPTANCE, THINNING};
use crate::model::show_number;
use crate::posterior::{Figures, Marginal, Outcome, Variable};

const MOST_OUTCOMES: usize = 6;

/// A line broken at spaces to fit `width`, with its later parts indented.
pub fn wrapped(line: &str, width: usize) -> String {
    let options = textwrap::Options::new(width).subsequent_indent("  ").break_words(false);
    textwrap::fill(line, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

/// The named distribution of an exact variable, such as `Normal(37.06, 2.425)`.
pub fn distribution(variable: &Variable, digits: i32) -> Option<String> {
    let named = variable.marginal.as_ref()?.as_named()?;
    let spread = last_place(variable.summary()?.sd, 2);
    let argument = |(name, value): (&str, f64)| {
        // A location needs enough digits to show beside its spread.
        let digits = if named.law.is_location_scale && value == named.params[0] {
            digits.max(last_place(value, 0) - spread).min(16)
        } else {
            digits
        };
        if name.is_empty() { significant(value, digits) } else { format!("{name} = {}", significant(value, digits)) }
    };
    Some(format!(
        "{}({})",
        named.law.name,
        (named.law.arguments)(&named.params).into_iter().map(argument).collect::<Vec<_>>().join(", ")
    ))
}

/// Where the draws of a fit come from.
pub fn provenance(fit: &Fit) -> String {
    let (chains, draws, seed) = (fit.sample.chains.len(), fit.sample.draws, fit.sample.seed);
    let method = if fit.method == Method::Gibbs { "Gibbs".into() } else { fit.method.name().to_uppercase() };
    match fit.method {
        Method::Exact => format!("{} independent draws, seed {seed}", chains * draws),
        _ if fit.is_markov() => {
            let figure = |name| fit.diagnostics.figure(name);
            let notes = [
                figure(PEAKS).map(|peaks| format!(", over {peaks} peaks")),
                figure(RETUNED_ACCEPTANCE).map(|_| ", tuned again".into()),
                figure(THINNING).map(|factor| format!(", run {factor} times as long")),
            ];
            let (plural, notes) = (if chains == 1 { "" } else { "s" }, notes.into_iter().flatten().collect::<String>());
            format!("{method}: {chains} chain{plural} of {draws} draws{notes}, seed {seed}")
        }
        _ => format!("Approximate posterior by {method}: {} draws, seed {seed}", chains * draws),
    }
}

pub fn percent(p: f64) -> String {
    format!("{}%", significant(100.0 * p, 10))
}

/// The titles over a name and its [`cells`].
pub fn titles(fit: &Fit, posterior: &Posterior) -> Vec<String> {
    let [lower, upper] = posterior.tails().map(percent);
    let all = ["", "mean", "sd", &lower, "50%", &upper, "ess", "r_hat"];
    let titles =
        if fit.method.is_point() { &["", "estimate", "se"][..] } else { &all[..if fit.is_markov() { 8 } else { 6 }] };
    titles.iter().map(|&title| title.to_owned()).collect()
}

/// The mean, the sd and three quantiles, with ESS and R-hat if it `has_chains`; or an estimate and its error.
pub fn cells(variable: &Variable, posterior: &Posterior, has_chains: bool) -> Vec<String> {
    let mut cells = Vec::new();
    let summary = match &variable.figures {
        Figures::Posterior(summary) => posterior.judged(variable, summary),
        Figures::Point { estimate, se } => {
            let shown = se.map_or(significant(*estimate, 5), |se| to_place(*estimate, last_place(se, 3)));
            let label = variable.outcomes.first().and_then(|outcome| outcome.label.as_deref()).map(printable);
            cells.extend([label.unwrap_or(shown), se.map_or("-".into(), |se| significant(se, 3))]);
            return cells;
        }
    };
    // The last digit shown is the first that the Monte Carlo error can change.
    let spread = [summary.q95 - summary.q05, summary.sd].into_iter().find(|spread| spread.is_normal());
    let place = match (summary.mcse_mean.filter(|error| error.is_normal()), spread) {
        (Some(error), Some(spread)) => Some(last_place(2.0 * error, 1).min(last_place(spread, 2))),
        (_, spread) => spread.map(|spread| last_place(spread, if variable.marginal.is_some() { 4 } else { 2 })),
    };
    let show = |value: f64| place.map_or(significant(value, 6), |place| to_place(value, place));
    let is_whole = variable.is_discrete || !variable.outcomes.is_empty();
    cells.extend([summary.mean, summary.sd].map(show));
    let [lower, upper] = posterior.ends(variable);
    cells.extend([lower, summary.q50, upper].map(|value| if is_whole { significant(value, 6) } else { show(value) }));
    if has_chains {
        let ess = summary.ess_bulk.map(|bulk| bulk.min(summary.ess_tail.unwrap_or(bulk)));
        let absent = || if variable.marginal.is_some() { "exact" } else { "-" }.to_owned();
        cells.extend([
            ess.map_or_else(absent, |ess| format!("{ess:.0}")),
            summary.r_hat.map_or("-".into(), |r_hat| format!("{r_hat:.2}")),
        ]);
    }
    cells
}

pub fn outcome_label(outcome: &Outcome) -> String {
    outcome.label.as_deref().map_or(show_number(outcome.value), printable)
}

/// `P(0) = 0.84, P(1) = 0.16`: every value, or the likeliest few.
pub fn outcomes(variable: &Variable) -> String {
    let mut likeliest: Vec<&Outcome> = variable.outcomes.iter().collect();
    if likeliest.len() > MOST_OUTCOMES {
        likeliest.sort_by(|a, b| b.log_p.total_cmp(&a.log_p));
    }
    let digits = if variable.marginal.is_some() { 4 } else { 2 };
    let is_cut = likeliest.len() > MOST_OUTCOMES;
    likeliest.truncate(MOST_OUTCOMES);
    let mut shown: Vec<String> = likeliest.iter().map(|outcome| chance_to(outcome.log_p, digits)).collect();
    if !is_cut {
        make_total_one(&mut shown, digits);
    }
    let part = |(outcome, p): (&&Outcome, String)| format!("P({}) = {p}", outcome_label(outcome));
    likeliest.iter().zip(shown).map(part).chain(is_cut.then(|| "...".to_owned())).collect::<Vec<_>>().join(", ")
}

/// Gives the largest of some rounded probabilities what the others leave, unless that takes two more digits.
fn make_total_one(shown: &mut [String], digits: i32) {
    let values: Vec<f64> = shown.iter().map(|text| text.parse().unwrap_or(0.0)).collect();
    let Some(largest) = (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])) else { return };
    let rest = significant(1.0 - values.iter().sum::<f64>() + values[largest], 12);
    if rest.len() <= shown[largest].len().max("0.".len() + digits as usize) + 1 && rest != "1" {
        shown[largest] = rest;
    }
}

/// What follows the name of a `P(...)`: its value, with its Monte Carlo error if it has one, or else a bound.
pub fn chance(variable: &Variable, fit: &Fit) -> String {
    let (mean, error) = variable.summary().map_or((f64::NAN, None), |summary| (summary.mean, summary.mcse_mean));
    match (variable.log_p(), error.filter(|error| error.is_normal()), fit.unseen_probability(variable)) {
        (Some(log_p), ..) => format!("= {}", chance_to(log_p, 4)),
        (_, Some(error), _) => {
            let place = last_place(error.min(mean).min(1.0 - mean), 1);
            format!("= {} ± {}", to_place(mean, place), significant(error, 1))
        }
        (.., Some(bound)) if mean == 0.0 => format!("< {} (true in no draw)", significant(bound, 2)),
        (.., Some(bound)) => format!("> {} (true in every draw)", to_place(1.0 - bound, last_place(bound, 2))),
        _ => format!("= {}", chance_to(mean.ln(), 2)),
    }
}

/// Why a quantity that has quantiles lacks a mean or an sd.
pub fn missing_moments(variable: &Variable, posterior: &Posterior) -> Option<String> {
    let summary = variable.summary().filter(|summary| !summary.q50.is_nan() && !summary.sd.is_finite())?;
    let moments = if summary.mean.is_finite() { "sd" } else { "mean or sd" };
    let cause = match (&variable.marginal, variable.column) {
        (Some(Marginal::Finite(_)), _) => "it can be infinite",
        (Some(_), _) | (_, None) => "its tails are too heavy to have one",
        _ if posterior.draws.chains() * posterior.draws.draws < 2 => return None,
        _ if variable.seen.has_infinite => "some draws are infinite",
        _ => "its tails are too heavy for the draws to estimate one",
    };
    Some(format!("has no {moments}: {cause}"))
}
