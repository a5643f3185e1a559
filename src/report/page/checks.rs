//! The figures of a predictive check: whether data simulated from the fit look like the real ones.

use plotters::style::Color;

use super::chart::{Axis, BLUE, Chart, INK, Mark, around};
use super::html::{Html, figure, gallery, join, prose, section, tag};
use super::intervals::{self, Interval, MOST_LABELLED, thinned};
use super::pictures::{WIDE, bar, bar_chart, height, outline};
use crate::model::show_number;
use crate::plot::{Curve, Shape};
use crate::stats::quantile;
use crate::workflow::{Check, Run};

const MOST_CHECKS: usize = 8;
const MOST_CURVES: usize = 40;
const MOST_BARS: usize = 30;
/// Fewer values than this have no shape to compare.
const FEWEST_FOR_A_SHAPE: usize = 15;

pub fn all(run: &Run) -> Html {
    let title = if run.request.options.prior { "Prior predictive check" } else { "Posterior predictive check" };
    let checks = match run.checks() {
        Ok(checks) => checks,
        Err(error) => {
            return section(title, Html::default(), tag("p", prose(&format!("Left out: {}.", error.message))));
        }
    };
    let rest = checks.len().saturating_sub(MOST_CHECKS);
    let legend = join([
        tag("b", "The observed data"),
        " against ".into(),
        tag("b class=\"blue\"", "data simulated from the model"),
        ". Where they differ clearly, the model misses something.".into(),
        if rest > 0 { format!(" {rest} more observation(s) are not shown.").into() } else { Html::default() },
    ]);
    section(title, legend, gallery(checks.iter().take(MOST_CHECKS).map(|check| one(check, &run.fit.model.texts))))
}

fn quantiles(mut values: Vec<f64>) -> [f64; 3] {
    values.sort_unstable_by(f64::total_cmp);
    [0.05, 0.5, 0.95].map(|p| quantile(&values, p))
}

fn one(check: &Check, texts: &[String]) -> Html {
    let Check { observation, observed, replicas } = check;
    let seen: Vec<usize> = (0..observed.len()).filter(|&at| !observed[at].is_nan()).collect();
    let places: Vec<(usize, usize)> =
        (0..replicas.chains()).flat_map(|chain| (0..replicas.draws).map(move |draw| (chain, draw))).collect();
    let set = |&(chain, draw): &(usize, usize)| seen.iter().map(|&at| replicas.get(chain, draw, at)).collect();
    let (real, sets): (Vec<f64>, Vec<Vec<f64>>) =
        (seen.iter().map(|&at| observed[at]).collect(), thinned(&places, 200).map(set).collect());
    let caption = |note: String| join([tag("b", observation.names.base.as_str()), tag("small", format!(" {note}"))]);
    let kinds = observation
        .is_discrete()
        .then(|| distinct(&real, &sets))
        .filter(|own| own.len() <= MOST_BARS || observation.is_text);
    let is_nominal = observation.is_text || kinds.as_ref().is_some_and(|own| own.len() <= 2);
    let whole = match kinds {
        _ if real.len() < FEWEST_FOR_A_SHAPE && !is_nominal => None,
        Some(kinds) => {
            let label = |&value: &f64| {
                texts.get(value as usize).filter(|_| observation.is_text).cloned().unwrap_or_else(|| show_number(value))
            };
            let chart = counts(&kinds, kinds.iter().map(label).collect(), &real, &sets);
            Some(figure(caption("how often each value occurs, with 90% intervals".into()), &chart))
        }
        None => shapes(&real, &sets).map(|chart| figure(caption("the spread of all the values".into()), &chart)),
    };
    let each = (!is_nominal && !seen.is_empty()).then(|| {
        let interval = |&at: &usize| Interval {
            label: observation.names.of(at),
            quantiles: quantiles(replicas.column(at)),
            observed: Some(observed[at]),
        };
        let mut all: Vec<Interval> = seen.iter().map(interval).collect();
        let inside =
            all.iter().zip(&real).filter(|(own, value)| (own.quantiles[0]..=own.quantiles[2]).contains(value)).count();
        if all.len() > MOST_LABELLED {
            all.sort_by(|a, b| a.quantiles[1].total_cmp(&b.quantiles[1]));
        }
        let note = format!("{inside} of {} values lie within their 90% predictive intervals", all.len());
        figure(caption(note), &intervals::chart(&all, "rank of the prediction"))
    });
    join(whole.into_iter().chain(each))
}

/// The values in the real data and in some simulated sets, in order.
fn distinct(real: &[f64], sets: &[Vec<f64>]) -> Vec<f64> {
    let all = real.iter().chain(thinned(sets, MOST_CURVES).flatten()).copied();
    crate::model::Axis::over(all.filter(|value| value.is_finite()), None).keys()
}

fn counts(kinds: &[f64], labels: Vec<String>, real: &[f64], sets: &[Vec<f64>]) -> Chart {
    let (mut marks, mut dots, mut top) = (Vec::new(), Vec::new(), 0.0f64);
    for (at, kind) in kinds.iter().enumerate() {
        let count = |values: &[f64]| values.iter().filter(|value| *value == kind).count() as f64;
        let ([low, middle, high], x) = (quantiles(sets.iter().map(|set| count(set)).collect()), at as f64);
        marks.extend([bar(at, middle), Mark::Line(vec![(x, low), (x, high)], BLUE.into(), 2.5)]);
        dots.push((x, count(real)));
        top = top.max(high).max(count(real));
    }
    marks.push(Mark::Dots(dots, INK.into(), 3.5));
    Chart { size: (WIDE, 220), ..bar_chart(labels, top, marks) }
}

fn shapes(real: &[f64], sets: &[Vec<f64>]) -> Option<Chart> {
    let real = Curve::of(&Shape::Draws(real))?;
    let curves: Vec<Curve> = thinned(sets, MOST_CURVES).filter_map(|set| Curve::of(&Shape::Draws(set))).collect();
    let ends = [
        quantiles(curves.iter().map(|own| own.low).collect())[0],
        quantiles(curves.iter().map(|own| own.high).collect())[2],
    ];
    let scale = around(ends.into_iter().chain([real.low, real.high]));
    let (real, others) = (outline(&real, scale), curves.iter().map(|own| outline(own, scale)).collect::<Vec<_>>());
    let top = height(&real).max(quantiles(others.iter().map(|own| height(own)).collect())[2].min(3.0 * height(&real)));
    let marks =
        others.into_iter().map(|own| Mark::Line(own, BLUE.mix(0.25), 1.0)).chain([Mark::Line(real, INK.into(), 2.5)]);
    Some(Chart::new((WIDE, 220), Axis::Numbers(scale), Axis::Height(top), marks.collect()))
}
