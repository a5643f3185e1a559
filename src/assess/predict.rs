//! The posterior predictive: the fitted model with the observations to predict added as unknowns.

use std::sync::Arc;
use std::time::Instant;

use super::new_rows::{self, Invariants};
use crate::compile::Inputs;
use crate::diagnostic::{Advice, Code, Diagnostic, Result, Setting, Source, Task};
use crate::fit::health::{FEWEST_EFFECTIVE_PER_CHAIN, HIGHEST_R_HAT};
use crate::fit::{Fit, FittedModel, Monitor, Options, Posterior, Program};
use crate::model::{Density, Model, Output, Role, Site, names_in};
use crate::posterior::Variable;
use crate::store::Saved;

/// R-hat and ESS are half the cost of a prediction. For a table, this many evenly spaced rows are judged first.
const MOST_JUDGED: usize = 2000;

pub struct Prediction {
    /// Reports the predictions, and the queries that were asked for. Its warnings are the fitted model's, and then its own.
    pub program: Program,
    invariants: Invariants,
    fitted: Model,
}

/// Why an observation has no prediction, if it has none.
fn obstacle(site: &Site) -> Option<String> {
    match &site.density {
        _ if site.role != Role::Observed || site.can_be_drawn() => None,
        Density::Draws { dist, .. } => Some(format!("there is no way to draw from this {}", dist.name())),
        Density::Terms(_) => Some("this has no distribution to draw from".into()),
        Density::Near { .. } => Some("`Near` has no distribution to draw from".into()),
    }
}

/// Labels each observation that cannot be simulated with the reason.
pub(super) fn obstacles(model: &Model, diagnostic: Diagnostic) -> Diagnostic {
    let mut labels: Vec<_> = model.sites.iter().filter_map(|site| Some((site.span, obstacle(site)?))).collect();
    labels.dedup();
    Diagnostic { labels, ..diagnostic }
}

/// Labels each observation that can be drawn and has no mean with the reason.
fn without_means(model: &Model, diagnostic: Diagnostic) -> Diagnostic {
    let sites = model.sites.iter().filter(|site| model.is_from_observe(site) && site.can_be_drawn());
    let reasons = sites.filter_map(|site| match site.draws()?.0 {
        _ if model.observed_texts.contains(&site.span) => Some((site.span, "labels have no mean".to_owned())),
        dist if dist.select(&[0]).mean().is_some() => None,
        dist => Some((site.span, format!("this {} has no mean to report", dist.name()))),
    });
    let mut labels: Vec<_> = reasons.collect();
    labels.dedup();
    Diagnostic { labels, ..diagnostic }.help(Advice::Omit(Setting::Mean).worded("without {}, its values are drawn"))
}

/// The queries and unknowns of `model` that `only` names, and whether it names nothing else.
fn asked_of(model: &Model, only: &[String]) -> (Vec<Output>, bool) {
    let names: Vec<&str> = only.iter().flat_map(|list| names_in(list)).collect();
    let is_observed = |output: &Output| {
        model.sites.iter().any(|site| site.names.base == output.names.base && model.is_from_observe(site))
    };
    let asked =
        model.outputs.iter().filter(|output| names.iter().any(|name| output.answers_to(name)) && !is_observed(output));
    let asked: Vec<Output> = asked.cloned().collect();
    let is_all = !asked.is_empty() && names.iter().all(|name| asked.iter().any(|output| output.answers_to(name)));
    (asked, is_all)
}

/// Puts the cause in the place of the general warning, where the mean of an observation is NaN or infinite in a draw.
fn explain_absent_means(posterior: &mut Posterior, model: &Model) {
    let is_absent = |variable: &&Variable| {
        variable.summary().is_some_and(|summary| summary.q50.is_nan() || summary.mean.is_infinite())
    };
    let is_mean = |variable: &&Variable| {
        let output = model.outputs.iter().find(|output| output.names.base == variable.base);
        output.is_some_and(|output| model.observes.binary_search(&output.span).is_ok())
    };
    let (means, others): (Vec<&Variable>, Vec<_>) = posterior.variables.iter().filter(is_absent).partition(is_mean);
    let Some(first) = means.first() else { return };
    let more = if means.len() > 1 { format!(" and {} more", means.len() - 1) } else { String::new() };
    let message = format!("in some or all draws, the distribution of `{}`{more} has no finite mean", first.name);
    posterior.warnings.retain(|warning| warning.code != Code::NotANumber || !others.is_empty());
    posterior.warnings.push(
        Diagnostic::warning(Code::NotANumber, message)
            .help("a tail as heavy as a Cauchy's has none, so keep a `df` or a `shape` above 1 by its prior")
            .or("query the location"),
    );
}

/// Whether every figure has twice the margin that it needs, so that the rows which were not judged would pass too.
fn is_far_from_doubt(posterior: &Posterior) -> bool {
    let fewest = 2.0 * FEWEST_EFFECTIVE_PER_CHAIN * posterior.draws.chains() as f64;
    let drawn = posterior.variables.iter().filter(|variable| variable.marginal.is_none() && !variable.is_text());
    drawn.filter_map(Variable::summary).all(|summary| {
        !summary.sd.is_nan()
            && summary.r_hat.is_none_or(|r_hat| r_hat < HIGHEST_R_HAT.midpoint(1.0))
            && [summary.ess_bulk, summary.ess_tail].into_iter().flatten().all(|ess| ess > fewest)
    })
}

impl Prediction {
    /// At the rows of `new`, or else at the fitted rows.
    pub fn new(fitted: &Program, new: Option<&Inputs>, options: &Options) -> Result<Prediction> {
        let start = Instant::now();
        if let Some((name, _)) = new.and_then(|new| new.literals.first()) {
            return Err(Diagnostic::error(
                Code::BadOption,
                format!("the new `{name}` must be an array or in a file, not a literal"),
            ));
        }
        let nothing = || {
            obstacles(
                &fitted.model,
                Diagnostic::error(Code::CannotPredict, "this model has no observation that can be predicted"),
            )
            .help(
                "`predict` draws the left side of each `observe ... ~`; for anything else, add an unknown such as \
                 `next ~ Normal(mu, s)` and use `run`",
            )
        };
        let (asked, is_all_asked) = asked_of(&fitted.model, &options.only);
        if !is_all_asked
            && !fitted.model.sites.iter().any(|site| fitted.model.is_from_observe(site) && site.can_be_drawn())
        {
            return Err(nothing());
        }
        let (mut model, invariants) = match new {
            Some(new) => new_rows::extended(&fitted.model, &new.open()?, &asked, options.mean)?,
            None if options.mean => (
                Model { outputs: [fitted.model.means(), asked].concat(), ..fitted.model.clone() },
                Invariants::default(),
            ),
            None => (fitted.model.with_replicas(asked), Invariants::default()),
        };
        let of_means = |diagnostic| {
            options.mean.then(|| without_means(&fitted.model, diagnostic)).filter(|found| !found.labels.is_empty())
        };
        if model.outputs.is_empty() {
            let error = Diagnostic::error(Code::CannotPredict, "no observation of this model has a mean");
            return Err(of_means(error).unwrap_or_else(nothing));
        }
        if !is_all_asked {
            let warning = || Diagnostic::warning(Code::CannotPredict, "some observations are not predicted");
            model.warnings.extend(Some(obstacles(&fitted.model, warning())).filter(|found| !found.labels.is_empty()));
            model.warnings.extend(of_means(warning()));
        }
        let seconds = fitted.seconds + start.elapsed().as_secs_f64();
        Ok(Prediction { program: Program { model, seconds }, invariants, fitted: fitted.model.clone() })
    }

    pub fn fit(&self, options: &Options, monitor: &Monitor) -> Result<Fit> {
        super::needs_draws(options.method, Task::Predict)?;
        let mut fit = Fit::new(&self.program, options, monitor)?;
        fit.log_evidence.take_if(|_| !options.evidence);
        self.invariants.check(&fit)?;
        Ok(fit)
    }

    /// Takes the posterior from saved draws, which must be of the model in `source` and of its data.
    pub fn reuse(&self, saved: &Saved, source: &Source, seed: u64) -> Result<Fit> {
        saved.check_made_from(source, &self.fitted)?;
        let fit = saved.given(&self.fitted, self.program.model.clone(), seed)?;
        fit.check_has_unknowns()?;
        self.invariants.check(&fit).map(|()| fit)
    }

    /// Takes the posterior from a fit of the model that this was made from.
    pub fn follow(&self, earlier: &Fit, seed: u64) -> Result<Fit> {
        let fit = earlier.extended(self.program.model.clone(), seed)?;
        self.invariants.check(&fit).map(|()| fit)
    }

    /// Noise in a prediction can hide chains that disagree, so the unknowns are judged too.
    pub fn answer(self, fit: Fit, source: Arc<Source>, options: Options, outputs: Vec<Output>) -> Result<FittedModel> {
        let most_judged = if options.is_for_table { MOST_JUDGED } else { usize::MAX };
        let mut posterior = fit.posterior_judging(&outputs, &fit.model.texts, options.interval, most_judged)?;
        if posterior.variables.iter().any(|variable| variable.seen.is_unjudged) && !is_far_from_doubt(&posterior) {
            posterior = fit.posterior_with(&outputs, &fit.model.texts, options.interval)?;
        }
        if options.mean {
            explain_absent_means(&mut posterior, &fit.model);
        }
        if fit.is_markov() {
            fit.add_doubts(&mut posterior, &self.fitted.declared)?;
        }
        Ok(FittedModel { source, program: Arc::new(self.program), options, outputs, fit: Arc::new(fit), posterior })
    }
}
