//! Pairs the rows of several models' observations, so that each difference is between densities of the same values.

use rustc_hash::FxHashMap;

use super::Candidate;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::dist::built::has_flagged_rows;
use crate::model::{Density, Model, Observation, Role, show_number};

/// One row of a likelihood.
pub struct Observed {
    pub name: String,
    /// As a model would write them. Empty for a condition or an `observe factor`.
    values: Vec<String>,
    is_discrete: bool,
    /// Such as `above 5`, if it is censored on one side.
    open: Option<String>,
    is_censoring_known: bool,
    /// Whether the data say which rows are censored. Under bounds alone, that follows from the value.
    is_flagged: bool,
}

pub fn observed(model: &Model) -> Vec<Observed> {
    let of = |observation: Observation| {
        let (names, values, width) = (observation.row_names(), observation.values(), observation.width);
        let show = |&value: &f64| match model.texts.get(value as usize).filter(|_| observation.is_text) {
            Some(text) => format!("\"{text}\""),
            // Twelve digits, so that two ways to compute one value agree.
            None => show_number(format!("{value:.11e}").parse().unwrap_or(value)),
        };
        // The value of an interval is only its lower end, and says nothing if that is open.
        let brackets = observation.brackets();
        let element = |at: usize| {
            let value = values.as_ref()?[at];
            Some(match brackets.as_ref().and_then(|brackets| brackets.get(at)) {
                Some([_, high]) if value == f64::NEG_INFINITY => show(high),
                Some([_, high]) if value < *high && high.is_finite() => format!("{} to {}", show(&value), show(high)),
                _ => show(&value),
            })
        };
        let is_discrete = observation.is_discrete();
        let end = |end: f64| show(&if is_discrete { end.floor() } else { end });
        let open = |at: usize| match *brackets.as_ref()?.get(at)? {
            [f64::NEG_INFINITY, high] => Some(format!("at most {}", end(high))),
            [low, f64::INFINITY] => Some(format!("above {}", end(low))),
            _ => None,
        };
        let is_flagged = observation.dists().any(has_flagged_rows);
        let is_censoring_known = brackets.is_some() || observation.is_plainly_exact();
        let row = |row: usize| Observed {
            name: names.of(row),
            values: (row * width..(row + 1) * width).filter_map(element).collect(),
            is_discrete,
            open: open(row * width),
            is_censoring_known,
            is_flagged,
        };
        (0..observation.rows()).map(row).collect::<Vec<_>>()
    };
    model.observations().into_iter().flat_map(of).collect()
}

/// For each row of `first`, the place of the same row in `other`: its namesake, or else the next with its values.
/// Where they can be, rows with equal values are told apart by their censoring.
fn pair<'r>(first: &'r [Observed], other: &'r [Observed]) -> Option<Vec<usize>> {
    let by = |(uses_censoring, uses_names): (bool, bool)| {
        let key =
            |row: &'r Observed| (uses_censoring.then_some(&row.open), uses_names.then_some(&row.name), &row.values);
        let mut places = FxHashMap::<_, Vec<usize>>::default();
        for (place, row) in other.iter().enumerate().rev() {
            places.entry(key(row)).or_default().push(place);
        }
        first.iter().map(|row| places.get_mut(&key(row))?.pop()).collect::<Option<Vec<_>>>()
    };
    let ways = [(true, true), (true, false), (false, true), (false, false)];
    ways.into_iter().find_map(by).filter(|_| first.len() == other.len())
}

fn sorted_values(rows: &[Observed]) -> Vec<&String> {
    let mut values: Vec<&String> = rows.iter().flat_map(|row| &row.values).collect();
    values.sort_unstable();
    values
}

fn different(names: [&str; 2], [first, other]: [&[Observed]; 2]) -> Diagnostic {
    let show = |row: &Observed| match &row.values[..] {
        [] => format!("`{}` with no value", row.name),
        [value] => format!("`{}` = {value}", row.name),
        [value, ..] => format!("`{}` = [{value}, ...]", row.name),
    };
    let [a, b] = match first.iter().zip(other).find(|(a, b)| a.values != b.values) {
        Some((a, b)) if first.len() == other.len() => [a, b].map(show),
        _ => [first, other].map(|rows| format!("{} row(s)", rows.len())),
    };
    Diagnostic::error(Code::NotComparable, format!("the models observe different values: {} has {a}, and {} has {b}", names[0], names[1])).help(
        "densities compare only on one scale and one set of rows; for `log(y) ~ Normal(...)`, write `y ~ LogNormal(...)`",
    )
}

/// A row that is censored in `own`, and has no like in `other`.
fn censored_alone<'r>(own: &'r [Observed], other: &[Observed]) -> Option<&'r Observed> {
    let mut spare = FxHashMap::<&String, isize>::default();
    for (rows, step) in [(own, 1), (other, -1)] {
        rows.iter().flat_map(|row| &row.open).for_each(|open| *spare.entry(open).or_default() += step);
    }
    own.iter().find(|row| row.open.as_ref().is_some_and(|open| spare[open] > 0))
}

fn check_flags(names: [&str; 2], rows: [&[Observed]; 2]) -> Result<()> {
    if !rows.into_iter().flatten().all(|row| row.is_censoring_known) {
        return Ok(());
    }
    for [own, other] in [[0, 1], [1, 0]] {
        let is_flagged = |row: &&Observed| row.is_flagged || rows[other].iter().any(|row| row.is_flagged);
        if let Some(Observed { name, open: Some(open), .. }) = censored_alone(rows[own], rows[other]).filter(is_flagged)
        {
            let message = format!(
                "the models censor different rows: `{name}` is {open} in {}, and not in {}",
                names[own], names[other]
            );
            return Err(Diagnostic::error(Code::NotComparable, message)
                .help("a censored row has a probability and an exact one a density, so censor the same rows in each"));
        }
    }
    Ok(())
}

/// Each candidate's rows in the order of the first's, or `None` if they share only the values and not the rows.
pub fn align(candidates: &[Candidate], rows: &[Vec<Observed>]) -> Result<Option<Vec<Vec<usize>>>> {
    let mut orders = Vec::new();
    for (candidate, its_rows) in candidates.iter().zip(rows) {
        let (name, sites) = (&candidate.source.name, &candidate.program.model.sites);
        if sites.iter().any(|site| matches!(site.density, Density::Near { .. })) {
            return Err(Diagnostic::error(
                Code::NoDensity,
                format!("{name} has no likelihood to compare, since it uses `Near`"),
            ));
        }
        if !sites.iter().any(|site| site.role == Role::Observed) {
            return Err(Diagnostic::error(
                Code::NotComparable,
                format!("{name} observes nothing, so there is nothing to compare"),
            ));
        }
        let order = pair(&rows[0], its_rows);
        if order.is_none() && (sorted_values(its_rows).is_empty() || sorted_values(its_rows) != sorted_values(&rows[0]))
        {
            return Err(different([&candidates[0].source.name, name], [&rows[0], its_rows]));
        }
        check_flags([&candidates[0].source.name, name], [&rows[0], its_rows])?;
        orders.push(order);
    }
    Ok(orders.into_iter().collect())
}

pub fn doubts(rows: &[Vec<Observed>]) -> Vec<Diagnostic> {
    let is_known = rows.iter().flatten().all(|row| row.is_censoring_known);
    let has_probability = |row: &&Observed| row.is_discrete || is_known && row.open.is_some();
    let count = |rows: &Vec<Observed>| rows.iter().filter(has_probability).map(|row| row.values.len()).sum();
    let counts: Vec<usize> = rows.iter().map(count).collect();
    let mixed = counts.iter().any(|&count| count != counts[0]).then(|| {
        Diagnostic::warning(Code::NotComparable, "one model gives probabilities where another gives densities")
            .help("they compare only where the density changes little from one whole number to the next, and not at a censored row")
    });
    let unchecked = (rows.len() > 1 && rows.iter().flatten().any(|row| row.values.is_empty())).then(|| {
        Diagnostic::warning(
            Code::NotComparable,
            "a condition or an `observe factor` has no values, so the models are trusted to mean the same ones",
        )
    });
    mixed.into_iter().chain(unchecked).collect()
}
