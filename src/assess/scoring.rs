//! Finds each row's predictive density under one model, by the cheapest way that can be trusted.
//!
//! That is Pareto-smoothed importance sampling (Vehtari, Gelman and Gabry, 2017), or the closed form where the model
//! is exact and small. One relative efficiency, the mean over the reported quantities, serves every row. A row whose
//! Pareto k is high, or that bounds an unknown, is doubtful until a fit without it has given a precise figure.

use rayon::prelude::*;

use super::bounding::bounding_rows;
use super::comparison::{Estimator, LooRow};
use super::held_out::Validation;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fit::Fit;
use crate::graph::scopes;
use crate::model::{Model, Observation, Role, Site};
use crate::stats::held_out::{self, Estimate};
use crate::stats::{ess_of_mean, loo};

/// The most rows that are refitted one by one. Folds would cost as much.
pub const MOST_REFITS: usize = 10;
/// The rows to solve in closed form, times the numbers in the model: about a second's work.
const MOST_EXACT_WORK: usize = 1_000_000;
/// Of a refitted row's log density. Above it, under a dozen draws carry the estimate, and the error is itself unsure.
const MOST_ERROR: f64 = 0.3;

/// A row that alone pins an unknown has a k near 1, which reads under 0.7 in one run in ten, and its figure is then far
/// too high. It still reads above the first of these, and its share of the effective parameters above the second.
const BORDERLINE: (f64, f64) = (0.5, 0.4);

pub struct Scoring<'m> {
    validation: Validation<'m>,
    pub rows: Vec<LooRow>,
    /// Whether each row has a gap, whose only density it is, so that the model cannot do without it.
    has_gap: Vec<bool>,
    pub good_k: f64,
    /// Whether nothing shows that the fit to every row missed its posterior.
    pub is_sound: bool,
    pub warnings: Vec<Diagnostic>,
}

/// Whether a warning says that the draws are not from the posterior.
fn discredits(warning: &Diagnostic) -> bool {
    matches!(warning.code, Code::HighRHat | Code::StuckChain | Code::PoorApproximation)
}

/// What one draw is worth, on average over the reported quantities, and the warnings about the fit.
fn efficiency(fit: &Fit) -> Result<(f64, Vec<Diagnostic>)> {
    let mut posterior = fit.posterior(&fit.model.outputs, &fit.model.texts)?;
    fit.draw_exact(&mut posterior, &fit.model.outputs)?;
    let (draws, chains) = (&posterior.draws, posterior.draws.chains());
    let sizes = draws.map(posterior.variables.len(), |column| ess_of_mean(&column, chains));
    let sizes: Vec<f64> = sizes.into_iter().flatten().collect();
    let mean = sizes.iter().sum::<f64>() / (sizes.len() * chains * draws.draws) as f64;
    Ok((if chains > 1 && mean.is_normal() { mean } else { 1.0 }, posterior.warnings))
}

fn rows_with_gaps(model: &Model) -> Vec<bool> {
    let gaps = model.sites.iter().filter(|site| matches!(site.role, Role::Missing(_)));
    let gaps: rustc_hash::FxHashSet<u32> = gaps.flat_map(Site::ids).copied().collect();
    let of = |observation: Observation| match observation.value() {
        Some(value) => {
            let scopes = scopes(&value, &|id| gaps.contains(&id), 0);
            scopes.chunks(observation.width.max(1)).map(|row| row.iter().any(|ids| !ids.is_empty())).collect()
        }
        None => vec![false; observation.rows()],
    };
    model.observations().into_iter().flat_map(of).collect()
}

impl<'m> Scoring<'m> {
    /// Does all that needs no second run of an engine. There is a name for each row to score.
    pub fn new(validation: Validation<'m>, names: Vec<String>) -> Result<Scoring<'m>> {
        let (fit, densities) = (&validation.fit, &validation.densities);
        let (efficiency, warnings) = efficiency(fit)?;
        let good_k = loo::highest_good_k(fit.sample.chains.len() * fit.sample.draws);
        let all: Vec<u32> = (0..names.len() as u32).collect();
        let found =
            validation.each(fit, &all.chunks(1).collect::<Vec<_>>(), |logs| loo::Row::new(&logs, efficiency))?;
        let is_bounding = bounding_rows(fit, &densities.of(&all))?;
        let has_gap = rows_with_gaps(&fit.model);
        let rows = names.into_iter().zip(found).enumerate().map(|(at, (name, row))| LooRow {
            name,
            elpd: row.elpd,
            pareto_k: row.pareto_k,
            estimator: Estimator::Psis,
            is_reliable: row.pareto_k <= good_k && !is_bounding[at] && !has_gap[at],
            fitted: row.elpd + row.p,
        });
        let is_sound = !warnings.iter().any(discredits);
        let mut scoring = Scoring { rows: rows.collect(), validation, has_gap, good_k, is_sound, warnings };
        scoring.solve_exactly(all)?;
        Ok(scoring)
    }

    pub fn fit(&self) -> &Fit {
        &self.validation.fit
    }

    fn solve_exactly(&mut self, all: Vec<u32>) -> Result<()> {
        let size: usize = self.fit().model.sites.iter().flat_map(Site::input_nodes).map(|node| node.len()).sum();
        let most = (MOST_EXACT_WORK / size.max(1)).max(MOST_REFITS);
        let Some(rows) = [all, self.doubtful()].into_iter().find(|rows| rows.len() <= most) else { return Ok(()) };
        for (&row, elpd) in rows.iter().zip(self.validation.exactly(&rows)) {
            if let Some(elpd) = elpd {
                let row = &mut self.rows[row as usize];
                (row.elpd, row.estimator, row.is_reliable) = (elpd, Estimator::Exact, true);
            }
        }
        self.validation.check_cancelled()
    }

    /// The rows that are not reliable, and that a refit might mend.
    pub fn doubtful(&self) -> Vec<u32> {
        let rows = (0..self.rows.len()).filter(|&row| !self.rows[row].is_reliable && !self.has_gap[row]);
        rows.map(|row| row as u32).collect()
    }

    /// Scores `rows` by one fit without them all. If there is no such fit, they stay as they were.
    pub fn hold_out(&mut self, mut rows: Vec<u32>, estimator: Estimator) -> Result<()> {
        rows.retain(|&row| !self.has_gap[row as usize]);
        rows.sort_unstable();
        let Some(&first) = rows.first() else { return Ok(()) };
        let (estimates, warnings) = self.refit(&rows.chunks(1).collect::<Vec<_>>());
        self.validation.check_cancelled()?;
        let is_sound = !warnings.iter().any(discredits);
        for (&row, estimate) in rows.iter().zip(estimates).filter(|(_, estimate)| estimate.value.is_finite()) {
            let (row, is_reliable) = (&mut self.rows[row as usize], is_sound && estimate.error <= MOST_ERROR);
            // For an outlier, a fold can do worse than the figure that it was to replace.
            if is_reliable || !row.is_reliable {
                (row.elpd, row.estimator, row.is_reliable) = (estimate.value, estimator, is_reliable);
            }
        }
        self.note(warnings, &self.rows[first as usize].name.clone(), rows.len());
        Ok(())
    }

    /// Scores each unit by the fit without its fold, and by nothing else. The folds run side by side.
    pub fn cross_validate(&mut self, units: &[(&str, Vec<u32>)], folds: &[Vec<usize>]) -> Result<Vec<LooRow>> {
        let rows_of = |unit: &usize| &units[*unit].1[..];
        let all: Vec<&[u32]> = units.iter().map(|unit| &unit.1[..]).collect();
        let fitted = self.validation.each(self.fit(), &all, |logs| held_out::mean(&logs, 1).value)?;
        let unscored = |((name, _), fitted): (&(&str, Vec<u32>), f64)| LooRow {
            name: (*name).into(),
            elpd: fitted,
            pareto_k: f64::NAN,
            estimator: Estimator::Fold,
            is_reliable: false,
            fitted,
        };
        let mut scored: Vec<LooRow> = units.iter().zip(fitted).map(unscored).collect();
        let is_whole = |unit: &usize| rows_of(unit).iter().all(|&row| !self.has_gap[row as usize]);
        let folds = folds.iter().map(|fold| fold.iter().copied().filter(is_whole).collect::<Vec<_>>());
        let folds: Vec<Vec<usize>> = folds.filter(|fold| !fold.is_empty()).collect();
        let found: Vec<_> =
            folds.par_iter().map(|fold| self.refit(&fold.iter().map(rows_of).collect::<Vec<_>>())).collect();
        self.validation.check_cancelled()?;
        for (fold, (estimates, warnings)) in folds.iter().zip(found) {
            let is_sound = !warnings.iter().any(discredits);
            for (&unit, Estimate { value, error }) in fold.iter().zip(estimates) {
                (scored[unit].elpd, scored[unit].is_reliable) = (value, is_sound && error <= MOST_ERROR);
            }
            self.note(warnings, units[fold[0]].0, fold.len());
        }
        Ok(scored)
    }

    /// A fit that fails gives no estimates, and its error as a warning.
    fn refit(&self, units: &[&[u32]]) -> (Vec<Estimate>, Vec<Diagnostic>) {
        self.validation.refit(units).unwrap_or_else(|error| {
            let warning = Diagnostic { labels: error.labels, ..Diagnostic::warning(Code::HighParetoK, error.message) };
            (Vec::new(), vec![warning])
        })
    }

    /// Keeps the first warning of each kind, about a fit without `count` units.
    fn note(&mut self, warnings: Vec<Diagnostic>, first: &str, count: usize) {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        for warning in warnings {
            if self.warnings.iter().all(|known| known.code != warning.code) {
                self.warnings.push(warning.prefixed(format!("without `{first}`{others}, ")));
            }
        }
    }

    /// The rows whose k may have passed by chance, the highest first.
    fn borderline(&self) -> Vec<u32> {
        let is_borderline = |row: &LooRow| {
            let (k, share) = BORDERLINE;
            row.estimator == Estimator::Psis && row.is_reliable && row.pareto_k > k && row.fitted - row.elpd > share
        };
        let mut rows: Vec<usize> = (0..self.rows.len()).filter(|&row| is_borderline(&self.rows[row])).collect();
        rows.sort_by(|&a, &b| self.rows[b].pareto_k.total_cmp(&self.rows[a].pareto_k));
        rows.into_iter().map(|row| row as u32).collect()
    }

    /// Refits without each doubtful row in turn, unless they are many. Any fits to spare go to borderline rows.
    pub fn refit_singly(&mut self) -> Result<()> {
        let rows = Some(self.doubtful()).filter(|rows| rows.len() <= MOST_REFITS);
        let rows = rows.map(|doubtful| [doubtful, self.borderline()].concat()).unwrap_or_default();
        rows.into_iter().take(MOST_REFITS).try_for_each(|row| self.hold_out(vec![row], Estimator::Refit))
    }
}
