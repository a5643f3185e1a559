//! The summary that a person reads.

use unicode_width::UnicodeWidthStr;

use super::number::{last_place, probability, significant, to_place};
use super::printable;
use crate::model::show_number;
use crate::plot::{Shape, Style, sparkline, sparkline_of_bars};
use crate::posterior::{Figures, Marginal, Role, Variable};
use crate::workflow::{Fit, Method, Posterior};

/// A longer array shows only its ends.
const MOST_ROWS: usize = 12;
const MOST_OUTCOMES: usize = 6;
const SPARK_CELLS: usize = 12;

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

fn heading(fit: &Fit, posterior: &Posterior) -> String {
    let (chains, draws, seed) = (fit.sample.chains.len(), fit.sample.draws, fit.sample.seed);
    let drawn = posterior.variables.iter().any(|variable| variable.marginal.is_none());
    match fit.method {
        Method::Map => "Posterior mode".into(),
        Method::Mle => "Maximum-likelihood estimate".into(),
        Method::Exact if !drawn => "Exact posterior".into(),
        Method::Exact if posterior.method == "forward" => format!("{} independent draws, seed {seed}", chains * draws),
        Method::Exact => {
            format!("Exact posterior; figures marked * are from {} independent draws, seed {seed}", chains * draws)
        }
        method if fit.is_markov() => {
            format!("{}: {chains} chain(s) of {draws} draws, seed {seed}", method.name().to_uppercase())
        }
        method => {
            format!("Approximate posterior by {}: {} draws, seed {seed}", method.name().to_uppercase(), chains * draws)
        }
    }
}

/// Each variable to show, or else how many are left out there.
fn shortened<'v>(variables: &[&'v Variable], in_full: bool) -> Vec<Result<&'v Variable, usize>> {
    let arrays = variables.chunk_by(|a, b| a.base == b.base).flat_map(|array| {
        let own = array.iter().map(|&variable| Ok(variable));
        match array.len() > MOST_ROWS && !in_full {
            true => {
                own.clone().take(5).chain([Err(array.len() - 7)]).chain(own.skip(array.len() - 2)).collect::<Vec<_>>()
            }
            false => own.collect(),
        }
    });
    arrays.collect()
}

fn spark(variable: &Variable, posterior: &Posterior) -> String {
    match (&variable.marginal, variable.column) {
        _ if (2..=SPARK_CELLS).contains(&variable.outcomes.len()) => sparkline_of_bars(
            &variable.outcomes.iter().map(|outcome| outcome.log_p.exp()).collect::<Vec<_>>(),
            SPARK_CELLS,
        ),
        (Some(Marginal::Finite(outcomes)), _) if outcomes.len() == 1 => String::new(),
        (Some(_), _) if !variable.outcomes.is_empty() => sparkline_of_bars(
            &variable.outcomes.iter().map(|outcome| outcome.log_p.exp()).collect::<Vec<_>>(),
            SPARK_CELLS,
        ),
        (Some(marginal), _) => {
            let at = |x: f64| marginal.log_density(if marginal.is_discrete() { x.round() } else { x }).exp();
            sparkline(
                &Shape::Density { at: &at, low: marginal.quantile(0.005), high: marginal.quantile(0.995) },
                SPARK_CELLS,
            )
        }
        (None, Some(column)) => sparkline(&Shape::Draws(&posterior.draws.column(column)), SPARK_CELLS),
        (None, None) => String::new(),
    }
}

fn name(variable: &Variable, posterior: &Posterior) -> String {
    printable(&variable.name) + if posterior.method == "exact" && variable.marginal.is_none() { "*" } else { "" }
}

fn cells(variable: &Variable, posterior: &Posterior, has_chains: bool) -> Vec<String> {
    let mut cells = vec![name(variable, posterior)];
    let summary = match &variable.figures {
        Figures::Posterior(summary) => summary,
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
    cells.extend(
        [summary.q05, summary.q50, summary.q95].map(|value| if is_whole { significant(value, 6) } else { show(value) }),
    );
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

fn grid(variables: &[&Variable], fit: &Fit, posterior: &Posterior, in_full: bool, style: Style) -> Vec<String> {
    let header = match fit.method {
        Method::Map | Method::Mle => &["", "estimate", "se"][..],
        _ => &["", "mean", "sd", "5%", "50%", "95%", "ess", "r_hat"][..if fit.is_markov() { 8 } else { 6 }],
    };
    let shown = shortened(variables, in_full);
    let row = |own: &Result<&Variable, usize>| {
        own.map_or_else(|count| vec![format!("({count} more)")], |own| cells(own, posterior, fit.is_markov()))
    };
    let rows: Vec<Vec<String>> =
        [header.iter().map(|&title| title.to_owned()).collect()].into_iter().chain(shown.iter().map(row)).collect();
    let widths: Vec<usize> = (0..header.len())
        .map(|column| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0))
        .collect();
    let has_room = widths.iter().sum::<usize>() + 2 * widths.len() + SPARK_CELLS <= style.width;
    let lines = rows.iter().zip([None].into_iter().chain(shown.iter().map(|own| own.ok()))).map(|(row, variable)| {
        let padded = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let gap = " ".repeat(width - cell.width());
            if column == 0 { format!("{cell}{gap}") } else { format!("{gap}{cell}") }
        });
        let spark = variable.filter(|_| has_room).map(|variable| spark(variable, posterior));
        padded.chain(spark).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    });
    lines.take(if variables.is_empty() { 0 } else { usize::MAX }).collect()
}

/// `P(sun = 1) = ...` for each value, or for the likeliest few.
fn outcomes(variable: &Variable, posterior: &Posterior) -> String {
    let (mut likeliest, digits): (Vec<_>, _) =
        (variable.outcomes.iter().collect(), if variable.marginal.is_some() { 4 } else { 2 });
    if likeliest.len() > MOST_OUTCOMES {
        likeliest.sort_by(|a, b| b.log_p.total_cmp(&a.log_p));
    }
    let parts = likeliest.iter().take(MOST_OUTCOMES).map(|outcome| {
        format!(
            "P({}) = {}",
            outcome.label.as_deref().map_or(show_number(outcome.value), printable),
            probability(outcome.log_p, digits)
        )
    });
    let more = (likeliest.len() > MOST_OUTCOMES).then(|| "...".to_owned());
    format!("{}: {}", name(variable, posterior), parts.chain(more).collect::<Vec<_>>().join(", "))
}

fn chance(variable: &Variable, posterior: &Posterior) -> String {
    let figure = match (variable.log_p(), variable.summary()) {
        (Some(log_p), _) => probability(log_p, 4),
        (_, Some(summary)) if let Some(error) = summary.mcse_mean.filter(|error| error.is_normal()) => {
            format!("{} ± {}", to_place(summary.mean, last_place(error, 1)), significant(error, 1))
        }
        (_, summary) => format!("{} in every draw", significant(summary.map_or(f64::NAN, |summary| summary.mean), 4)),
    };
    format!("{} = {figure}", name(variable, posterior))
}

/// With `in_full`, long arrays show every element.
pub fn table(fit: &Fit, posterior: &Posterior, in_full: bool, style: Style) -> String {
    let those = |test: &dyn Fn(&Variable) -> bool| {
        posterior.variables.iter().filter(|variable| test(variable)).collect::<Vec<_>>()
    };
    let lines = |variables: Vec<&Variable>, line: &dyn Fn(&Variable) -> String| -> Vec<String> {
        shortened(&variables, in_full)
            .into_iter()
            .map(|own| own.map_or_else(|count| format!("({count} more)"), line))
            .collect()
    };
    let is_text = |variable: &Variable| {
        variable.summary().is_some() && variable.outcomes.iter().any(|outcome| outcome.label.is_some())
    };
    let is_listed = |variable: &Variable| {
        let is_named = variable.marginal.as_ref().is_some_and(|marginal| marginal.as_named().is_some());
        variable.role != Role::Probability && variable.summary().is_some() && !variable.outcomes.is_empty() && !is_named
    };
    let is_short = |variable: &Variable| is_listed(variable) && variable.outcomes.len() <= 2;
    let named = lines(those(&|own| distribution(own, 4).is_some()), &|own| {
        format!("{} ~ {}", printable(&own.name), distribution(own, 4).unwrap_or_default())
    });
    let numeric = those(&|own| own.role != Role::Probability && !is_text(own) && !is_short(own));
    let mut closing = lines(those(&|own| own.role == Role::Probability), &|own| chance(own, posterior));
    let has_data = fit.model.sites.iter().any(|site| site.role == crate::model::Role::Observed);
    closing.extend(fit.log_evidence.filter(|_| has_data).map(|(value, error)| {
        match error.filter(|error| error.is_normal()) {
            Some(error) => {
                format!("log evidence = {} ± {}", to_place(value, last_place(error, 1)), significant(error, 1))
            }
            None => format!("log evidence = {}", to_place(value, -3)),
        }
    }));
    let figures = fit.diagnostics.figures.iter().filter(|_| !matches!(fit.method, Method::Nuts | Method::Hmc));
    closing.extend(
        figures
            .filter(|(name, _)| !["max_depth_hits", "e_bfmi"].contains(name))
            .map(|(name, value)| format!("{} = {}", name.replace('_', " "), significant(*value, 4))),
    );
    let listed = lines(those(&is_listed), &|own| outcomes(own, posterior));
    let sections =
        [vec![heading(fit, posterior)], named, grid(&numeric, fit, posterior, in_full, style), listed, closing];
    sections
        .iter()
        .filter(|lines| !lines.is_empty())
        .map(|lines| lines.join("\n") + "\n")
        .collect::<Vec<_>>()
        .join("\n")
}
