//! Draws as a CSV that R's `posterior` package reads.

use std::io::Write;

use crate::infer::Transition;
use crate::workflow::{Fit, Posterior};

const STATISTICS: [&str; 7] =
    ["lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"];

fn statistics(own: &Transition) -> [f64; 7] {
    [
        own.log_density,
        own.acceptance,
        own.step_size,
        own.depth.into(),
        own.steps.into(),
        own.divergent.into(),
        own.energy,
    ]
}

/// A spreadsheet would run a cell that starts like a formula. In brackets, a query's text means the same.
fn as_text(name: &str) -> String {
    if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("({name})") } else { name.to_owned() }
}

fn number(value: f64) -> String {
    if value.is_infinite() { if value > 0.0 { "Inf" } else { "-Inf" }.into() } else { crate::model::show_number(value) }
}

/// The posterior must have been made with all its draws.
pub fn write_csv(out: impl Write, fit: &Fit, posterior: &Posterior) -> csv::Result<()> {
    let (mut writer, draws) = (csv::Writer::from_writer(out), &posterior.draws);
    let has_statistics = fit.sample.chains.iter().all(|chain| !chain.transitions.is_empty());
    let names = posterior.variables.iter().map(|variable| as_text(&variable.name));
    let statistics_named = STATISTICS.iter().filter(|_| has_statistics).map(|&name| name.to_owned());
    writer.write_record(
        [".chain", ".iteration", ".draw"].map(String::from).into_iter().chain(names).chain(statistics_named),
    )?;
    for (chain, draw) in (0..draws.chains()).flat_map(|chain| (0..draws.draws).map(move |draw| (chain, draw))) {
        let counts = [chain + 1, draw + 1, chain * draws.draws + draw + 1].map(|count| count.to_string());
        let values = posterior.variables.iter().map(|variable| {
            let value = variable.column.map_or(f64::NAN, |column| draws.get(chain, draw, column));
            // Text is saved as its rank among the quantity's labels, so that every column is numeric.
            let rank = variable.outcomes.iter().position(|outcome| outcome.label.is_some() && outcome.value == value);
            number(rank.map_or(value, |rank| rank as f64 + 1.0))
        });
        let own = fit.sample.chains[chain].transitions.get(draw).filter(|_| has_statistics).map(statistics);
        writer.write_record(counts.into_iter().chain(values).chain(own.into_iter().flatten().map(number)))?;
    }
    Ok(writer.flush()?)
}
