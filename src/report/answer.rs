//! The short forms in which a session answers: one quantity, one value, or one change of belief.

use super::figures::{cells, chance, distribution, outcome_label, provenance, wrapped};
use super::number::{chance_to, significant};
use super::table::findings;
use super::{plots, printable};
use crate::model::{Axis, Output};
use crate::plot::Style;
use crate::posterior::{Marginal, Role, Variable};
use crate::workflow::{Fit, Posterior};

const PLOT_ROWS: usize = 4;
/// A longer array shows only its ends.
const MOST_VALUES: usize = 20;

/// One quantity in words and a small plot, or several as a table.
pub fn answer(fit: &Fit, posterior: &Posterior, style: Style) -> String {
    let [variable] = &posterior.variables[..] else { return findings(fit, posterior, false, style) };
    let Some(summary) = variable.summary() else { return findings(fit, posterior, false, style) };
    let source = variable.marginal.is_none().then(|| style.faint(&wrapped(&provenance(fit), style.width)) + "\n");
    let source = source.unwrap_or_default();
    if variable.role == Role::Probability {
        return format!("{} = {}\n{source}", printable(&variable.name), chance(variable));
    }
    let name = printable(&variable.name);
    let title = match distribution(variable, 4) {
        Some(law) if law.split('(').next() != name.split('(').next() => format!("{name} ~ {law}"),
        _ => name,
    };
    let cells = cells(variable, false);
    let figures = match summary.q50.is_nan() || (1..=2).contains(&variable.outcomes.len()) {
        true => String::new(),
        false => {
            let moment = |cell: &str| if cell == "-" { "undefined".to_owned() } else { cell.to_owned() };
            let line = format!(
                "mean {}, sd {}, 90% interval {} to {}",
                moment(&cells[0]),
                moment(&cells[1]),
                cells[2],
                cells[4]
            );
            wrapped(&line, style.width) + "\n"
        }
    };
    let picture = plots::picture(&title, (variable, posterior), None, PLOT_ROWS, style);
    let (title, drawing) = picture.split_once('\n').unwrap_or_default();
    format!("{title}\n{figures}{drawing}{source}")
}

/// `mu: Normal(30, 10) → Normal(37.06, 2.425)`, unless nothing shows a change.
pub fn movement(before: Option<&Variable>, after: &Variable) -> Option<String> {
    let name = printable(&after.name);
    let is_listed = matches!(after.marginal, Some(Marginal::Finite(_))) || after.outcomes.len() == 2;
    // Of two values, the second is the event; of more, the likeliest is the news.
    let focus = match &after.outcomes[..] {
        [zero, one] if (zero.value, one.value) == (0.0, 1.0) && one.label.is_none() => Some(one),
        outcomes => outcomes.iter().rev().max_by(|a, b| a.log_p.total_cmp(&b.log_p)).filter(|_| is_listed),
    };
    let describe = |variable: &Variable| match focus {
        Some(focus) => {
            let same = variable.outcomes.iter().find(|own| outcome_label(own) == outcome_label(focus));
            Some(chance_to(same.map_or(f64::NEG_INFINITY, |own| own.log_p), 4))
                .filter(|_| !variable.outcomes.is_empty())
        }
        None => distribution(variable, 4).or_else(|| {
            let summary = variable.summary()?;
            Some(format!("{} (sd {})", significant(summary.mean, 4), significant(summary.sd, 3)))
        }),
    };
    let subject = focus.map_or(name.clone(), |focus| format!("P({name} = {})", outcome_label(focus)));
    match (before.and_then(describe), describe(after)?) {
        (Some(old), new) => (old != new).then(|| format!("{subject}: {old} → {new}")),
        (None, new) => Some(format!("{subject}: now {new}")),
    }
}

/// A value that depends on no unknown. `gaps`, if not empty, flags the missing elements.
pub fn constant(output: &Output, texts: &[String], gaps: &[f64]) -> String {
    nested(&output.names.axes, 0, &|at| match output.node.value_at(at).unwrap_or(f64::NAN) {
        _ if gaps.get(at) == Some(&1.0) => "missing".into(),
        value if output.is_text => format!("\"{}\"", printable(texts.get(value as usize).map_or("", String::as_str))),
        value if value.is_nan() => "NaN".into(),
        value => significant(value, if output.names.axes.is_empty() { 10 } else { 6 }),
    })
}

/// A condition that depends on no unknown.
pub fn truths(output: &Output) -> String {
    nested(&output.names.axes, 0, &|at| (output.node.value_at(at) != Some(0.0)).to_string())
}

/// The array over `axes` that is number `which` of its size.
fn nested(axes: &[Axis], which: usize, element: &dyn Fn(usize) -> String) -> String {
    let Some((axis, inner)) = axes.split_first() else { return element(which) };
    let item = |at: usize| {
        let value = nested(inner, which * axis.len() + at, element);
        if *axis == Axis::counting(axis.len()) { value } else { format!("{}: {value}", printable(&axis.label(at))) }
    };
    let items: Vec<String> = match axis.len() {
        len @ 0..=MOST_VALUES => (0..len).map(item).collect(),
        len => (0..5).map(item).chain([format!("({} more)", len - 7)]).chain((len - 2..len).map(item)).collect(),
    };
    format!("[{}]", items.join(if inner.is_empty() { ", " } else { ",\n " }))
}
