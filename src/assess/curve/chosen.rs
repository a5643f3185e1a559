//! The curves that a report draws unasked.
//!
//! Invariant: one that cannot be drawn is left out, and the work is bounded by the size of the model alone.

use super::estimates::trials;
use super::grid::variable_of;
use super::rows::Rows;
use super::subject::{Asked, Subject};
use super::variable::{Variable, by_frequency};
use super::{Abscissa, Axes, Curve, Series};
use crate::compile::Inputs;
use crate::diagnostic::Source;
use crate::dist::built::censoring;
use crate::fit::{Fit, Options};
use crate::model::{Model, Observation, OutputKind};

const MOST_CURVES: usize = 6;
/// Each curve compiles the model again, on all its rows. This bounds the rows that are compiled in all.
const MOST_COMPILED: usize = 300_000;
/// A quarter of the default, which is plenty for a picture.
const DRAWS: usize = 1000;
/// Fewer values make no curve.
const FEWEST_VALUES: usize = 5;
const MOST_LABELS: usize = 20;
const MOST_COLOURS: usize = 4;
/// Of the names that a query reads, those tried as its grid.
const MOST_TRIED: usize = 6;

/// A name that may hold any characters, as a plot is asked for it.
fn quoted(name: &str) -> String {
    format!("`{name}`")
}

fn is_monotone(values: &[f64]) -> bool {
    values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b)
}

/// The columns of the observed table that predict `y`, and any dates beside them. Dates come first, and labels last.
fn predictors(subject: &Subject, y: &Asked, observation: &Observation) -> Vec<Variable> {
    let (read, table, trials) = (subject.predictors(y), subject.dimensions(y).first().copied(), trials(observation));
    let beside = subject.layout.inputs.iter().filter(|input| Some(input.axis) == table);
    let columns = beside.filter_map(|input| {
        let column =
            variable_of(input, subject).filter(|column| observation.names.axes.first() == Some(&column.axis))?;
        let is_read = read.iter().any(|other| other.name == input.name) && Some(&column.values) != trials.as_ref();
        (is_read || column.abscissa == Abscissa::Dates).then_some(column)
    });
    let mut columns: Vec<Variable> = columns.filter(|column| column.levels.len() > 1).collect();
    columns.sort_by_key(|column| (column.abscissa != Abscissa::Dates, column.is_label));
    columns
}

/// Each plot of an observation, with whether it is of the mean. `new` has the rows to predict.
fn of_observation(subject: &Subject, observation: &Observation, new: Option<&Rows>) -> Vec<(Axes, bool)> {
    let y = &subject.ys[0];
    let (mut columns, layout) = (predictors(subject, y, observation), &subject.layout);
    let count = |column: &Variable| match new {
        None => column.levels.len(),
        Some(rows) => {
            let values = rows
                .model
                .data
                .iter()
                .find(|datum| datum.names.base == column.name)
                .and_then(|datum| datum.node.values());
            by_frequency(values.unwrap_or_default().iter().skip(column.values.len()).copied()).len()
        }
    };
    columns.retain(|column| count(column) > 1);
    let is_dated = |column: &Variable| column.abscissa == Abscissa::Dates;
    let colours = columns.iter().filter(|column| column.is_label && !is_dated(column) && count(column) <= MOST_COLOURS);
    let colours: Vec<&Variable> = colours.collect();
    let plot = |x: Option<&Variable>| {
        let color =
            colours.iter().find(|color| x.is_none_or(|x| x.name != color.name)).map(|color| quoted(&color.name));
        Axes { y: y.key.clone(), x: x.map(|x| quoted(&x.name)), color, title: None }
    };
    if subject.dimensions(y).first().is_some_and(|axis| layout.ordered.contains(axis)) {
        // A fresh draw of a whole series says nothing of the one that was seen.
        if observation.width > 1 && new.is_none() {
            return Vec::new();
        }
        let time = columns.iter().find(|column| is_dated(column) || is_monotone(&column.values));
        return vec![(Axes { color: None, ..plot(time) }, false)];
    }
    let has_survival = observation.dists().any(|dist| censoring(dist).is_some()) && observation.brackets().is_some();
    let is_censored = has_survival && (new.is_some() || !colours.is_empty());
    let shown = columns.iter().filter(|column| !column.is_label || is_dated(column) || count(column) <= MOST_LABELS);
    // Of one joint draw, such as a Gaussian process, the mean leaves out most of the doubt about the curve.
    let is_mean = |x: &Variable| new.is_none() && observation.width == 1 && !is_dated(x) && !is_censored;
    let curves = shown.map(|x| (plot(Some(x)), is_mean(x))).take(if new.is_some() { 1 } else { MOST_CURVES });
    is_censored.then(|| (plot(None), false)).into_iter().chain(curves).collect()
}

/// Each query with the names that may be a grid of its own.
fn of_queries(model: &Model) -> Vec<Vec<Axes>> {
    let layout = model.layout();
    let queries =
        model.outputs.iter().filter(|output| output.kind != OutputKind::Unknown && !output.node.is_constant());
    let each = queries.filter(|output| output.node.len() >= FEWEST_VALUES).filter_map(|output| {
        let (name, own) = (&output.names.base, layout.shapes.get(&output.names.base)?);
        let is_along = |other: &&str| {
            let shape = layout.shapes.get(*other).filter(|shape| shape.axes.len() == 1 && other != name);
            let is_own = |axis: &usize| own.axes.contains(axis) && !layout.observed.contains(axis);
            shape.is_some_and(|shape| shape.axes.iter().chain(&shape.keys).any(is_own) || own.axes.len() > 1)
                && model.outputs.iter().all(|output| output.names.base != *other || output.node.is_constant())
        };
        let grids = layout.dependence.behind([name]).into_iter().filter(is_along).take(MOST_TRIED);
        Some(grids.map(|grid| Axes::new(&quoted(name)).against(&quoted(grid))).collect())
    });
    each.collect()
}

fn is_grid(subject: &Subject) -> bool {
    let x = subject.x.as_ref().and_then(|x| Variable::new(x, &subject.model, &subject.layout).ok());
    x.is_some_and(|x| {
        x.values.len() >= FEWEST_VALUES
            && is_monotone(&x.values.iter().map(|&at| x.place(at)).collect::<Vec<_>>())
            && !matches!(x.abscissa, Abscissa::Labels(_))
    })
}

/// Not if it is flat, as a mean is against a standard error, nor if it is scattered points where a line was meant.
fn says_something(curve: &Curve) -> bool {
    let varies =
        |series: &Series| series.points.windows(2).any(|pair| pair[0].y != pair[1].y || pair[0].upper != pair[1].upper);
    let is_line = curve.abscissa != Abscissa::Numbers || curve.series.iter().any(|series| series.is_joined);
    is_line && curve.series.iter().any(|series| varies(series) || series.points.len() == 1)
}

/// Of a model's observations against their predictors, and of its queries over their own grids. A report of a
/// `prediction`, at new rows or at the fitted ones, has no queries.
pub fn chosen_curves(
    (model, source): (&Model, &Source),
    fit: &Fit,
    options: &Options,
    prediction: Option<Option<&Inputs>>,
) -> Vec<Curve> {
    let size = model.observed_elements().max(model.ids.count());
    let (most, new) = ((MOST_COMPILED / size.max(1)).min(MOST_CURVES), prediction.flatten());
    // A pipe cannot be read a second time.
    let is_spent = new.iter().flat_map(|new| &new.files).any(|path| path.exists() && !path.is_file());
    if most == 0 || is_spent || options.prior || fit.method.is_point() {
        return Vec::new();
    }
    let subject = |axes: &Axes| Subject::new(model, source, axes).ok();
    let draw = |subject: Subject, mean: bool| {
        let options = Options { mean, chains: 1, draws: DRAWS, ..options.clone() };
        subject.curve(fit, new, &options).ok()
    };
    let queries = of_queries(model).into_iter().filter(|_| prediction.is_none()).take(most);
    let queries = queries.filter_map(|tries| draw(tries.iter().filter_map(subject).find(is_grid)?, false));
    let mut curves: Vec<Curve> = queries.take(most.div_ceil(2)).collect();
    let added = new.and_then(|new| Rows::added(model, &new.open().ok()?, &[], fit).ok());
    let observations = model.outcomes().into_iter().filter(|one| one.rows() * one.width >= FEWEST_VALUES).take(most);
    let plots = observations
        .filter_map(|one| Some(of_observation(&subject(&Axes::new(&one.names.base))?, &one, added.as_ref())));
    for (axes, is_mean) in plots.flatten().take(most - curves.len()).collect::<Vec<_>>() {
        let is_mean = if prediction.is_some() { options.mean } else { is_mean };
        let attempt = |is_mean: bool| draw(subject(&axes)?, is_mean);
        curves.extend(attempt(is_mean).or_else(|| is_mean.then(|| attempt(false)).flatten()).filter(says_something));
    }
    curves
}
