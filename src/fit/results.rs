//! Answers questions from a fit: exactly where it can, and from draws where it cannot.

use std::time::Instant;

use rayon::prelude::*;

use super::{Fit, Method, caps, health};
use crate::diagnostic::{Advice, Diagnostic, Result, Setting, check_memory};
use crate::graph::{Node, Reads, scopes};

use crate::model::{Output, OutputKind, Site};
use crate::ops::ode::counting_failures;
use crate::posterior::{Draws, Exact, Figures, Marginal, Outcome, Role, Seen, Variable};
use crate::stats::{Ranked, Summary, ess_of_mean, quantile, summarise};

/// What one reported number costs at its dearest, which is as a tree of JSON values.
const BYTES_REPORTED: f64 = 2600.0;
/// The most values that a discrete quantity is listed by.
const MOST_OUTCOMES: usize = 200;
/// A text has no other figures, and files of draws need its labels.
const MOST_TEXTS: usize = 1 << 24;

#[derive(Clone)]
pub struct Posterior {
    /// The engine that ran, `exact`, or `forward` where nothing needed one and no marginal is exact.
    pub method: String,
    pub variables: Vec<Variable>,
    pub draws: Draws,
    /// Why the result may not be trusted.
    pub warnings: Vec<Diagnostic>,
    /// Of inference, up to the last draw.
    pub seconds: f64,
    /// The probability within the intervals to report, where one was chosen.
    pub interval: Option<f64>,
}

fn tails(level: f64) -> [f64; 2] {
    [0.5 - 0.5 * level, 0.5 + 0.5 * level]
}

impl Posterior {
    pub fn level(&self) -> f64 {
        self.interval.unwrap_or(0.9)
    }

    /// The probabilities below the two ends of an interval.
    pub fn tails(&self) -> [f64; 2] {
        tails(self.level())
    }

    /// A variable's `summary`, with the figures of its mixing if those were put off.
    pub fn judged(&self, variable: &Variable, summary: &Summary) -> Summary {
        let Some(column) = variable.column.filter(|_| variable.seen.is_unjudged) else { return summary.clone() };
        let whole = summarise(&self.draws.column(column), self.draws.chains());
        // Without an error, its mean is exact or does not exist.
        let Summary { mean, sd, .. } = if summary.mcse_mean.is_some() { &whole } else { summary }.clone();
        Summary { mean, sd, mcse_mean: summary.mcse_mean.and(whole.mcse_mean), ..whole }
    }

    /// The ends of a variable's central interval, which are NaN where it has no quantiles.
    pub fn ends(&self, variable: &Variable) -> [f64; 2] {
        let Some(summary) = variable.summary().filter(|summary| !summary.q50.is_nan()) else { return [f64::NAN; 2] };
        match (self.interval, &variable.marginal, variable.column) {
            (None, ..) | (_, None, None) => [summary.q05, summary.q95],
            (_, Some(marginal), _) => self.tails().map(|p| marginal.quantile(p)),
            _ if let Some((_, ends)) = variable.seen.interval.filter(|seen| Some(seen.0) == self.interval) => ends,
            (.., Some(column)) => {
                let mut draws = self.draws.column(column);
                draws.sort_unstable_by(f64::total_cmp);
                self.tails().map(|p| quantile(&draws, p))
            }
        }
    }
}

impl Fit {
    /// `outputs` are those of the fitted model, or of one that differs from it only by its definitions and queries.
    pub fn posterior(&self, outputs: &[Output], texts: &[String]) -> Result<Posterior> {
        self.posterior_with(outputs, texts, None)
    }

    /// The same, with central intervals of another probability than 0.9.
    pub fn posterior_with(&self, outputs: &[Output], texts: &[String], interval: Option<f64>) -> Result<Posterior> {
        self.posterior_judging(outputs, texts, interval, usize::MAX)
    }

    /// The same, where only about `most` of the elements of each output get R-hat and ESS before they are shown.
    pub fn posterior_judging(
        &self,
        outputs: &[Output],
        texts: &[String],
        interval: Option<f64>,
        most: usize,
    ) -> Result<Posterior> {
        let count: usize = outputs.iter().map(|output| output.node.len()).sum();
        check_memory(count as f64 * BYTES_REPORTED, || format!("{count} reported numbers"))
            .map_err(|error| error.help(Advice::Give(Setting::Only).worded("report fewer quantities with {}")))?;
        let (start, mut restate) = (Instant::now(), self.plan.restate.clone());
        let nodes: Vec<Node> = outputs.iter().map(|output| restate.apply(&output.node)).collect();
        nodes.iter().try_for_each(|node| self.check_can_draw(node))?;
        let mut variables = self.unanswered(outputs, most);
        let elements: Vec<(&Node, usize)> =
            nodes.iter().flat_map(|node| (0..node.len()).map(move |at| (node, at))).collect();
        if self.method.is_point() {
            return Ok(Posterior { interval, ..self.estimates(variables, &elements, outputs, texts)? });
        }
        let mut exact = Exact::new(&self.model, &self.plan);
        let (marginals, failed_solves) =
            counting_failures(|| nodes.iter().flat_map(|node| exact.marginals(node)).collect::<Vec<_>>());
        let mut drawn = Vec::new();
        for ((variable, marginal), &element) in variables.iter_mut().zip(marginals).zip(&elements) {
            variable.marginal = marginal.filter(Marginal::is_defined);
            if variable.marginal.is_none() {
                variable.column = Some(drawn.len());
                drawn.push(element);
            }
        }
        let draws = self.sample.columns_of(&Node::pick(drawn))?;
        let seconds = self.seconds + start.elapsed().as_secs_f64();
        let is_text = outputs.iter().flat_map(|output| std::iter::repeat_n(output.is_text, output.node.len()));
        let moments = elements.iter().map(|(node, at)| exact.moments_of(node.unknown_at(*at)?));
        let (mut drawn, mut solved): (Vec<_>, Vec<_>) =
            variables.iter_mut().zip(is_text.zip(moments)).partition(|(variable, _)| variable.column.is_some());
        let answer = |(variable, (is_text, moments)): &mut (&mut Variable, (bool, Option<[f64; 2]>)),
                      column: Vec<f64>| {
            let label = is_text.then_some(|value: f64| texts.get(value as usize).cloned());
            self.answer(variable, &column, *moments, interval, label);
        };
        solved.par_iter_mut().for_each(|exact| answer(exact, Vec::new()));
        let failed_solves = failed_solves + draws.each(&mut drawn, &answer);
        let is_forward = self.method == Method::Exact
            && self.plan.conditionals.is_empty()
            && variables.iter().all(|variable| variable.marginal.is_none());
        let method = if is_forward { "forward" } else { self.method.name() };
        let mut warnings = [self.warnings.clone(), health::of_variables(self, &variables, &draws)].concat();
        warnings.extend(caps::pressed(self, &elements, &variables, &draws));
        warnings.extend(health::failed_solves(failed_solves));
        Ok(Posterior { method: method.into(), variables, draws, warnings, seconds, interval })
    }

    /// Adds draws of the exact quantities to the `posterior` of `outputs`. They are joint with those that it has.
    pub fn draw_exact(&self, posterior: &mut Posterior, outputs: &[Output]) -> Result<()> {
        let mut restate = self.plan.restate.clone();
        let nodes: Vec<Node> = outputs.iter().map(|output| restate.apply(&output.node)).collect();
        let elements = nodes.iter().flat_map(|node| (0..node.len()).map(move |at| (node, at)));
        if !self.sample.can_hold(posterior.variables.len()) {
            posterior.draws = self.sample.columns_of(&Node::pick(elements))?;
            posterior.variables.iter_mut().enumerate().for_each(|(column, variable)| variable.column = Some(column));
            return Ok(());
        }
        let first = posterior.variables.iter().filter(|variable| variable.column.is_some()).count();
        let mut drawn = Vec::new();
        for (variable, element) in posterior.variables.iter_mut().zip(elements) {
            if variable.column.is_none() {
                variable.column = Some(first + drawn.len());
                drawn.push(element);
            }
        }
        posterior.draws.append(self.sample.draws_of(&Node::pick(drawn))?);
        Ok(())
    }

    /// Puts first the warnings about `unreported`, since a chain that mixes badly in anything is right in nothing.
    pub fn add_doubts(&self, posterior: &mut Posterior, unreported: &[Output]) -> Result<()> {
        let doubts = self.posterior(unreported, &self.model.texts)?.warnings;
        posterior.warnings.retain(|warning| !doubts.iter().any(|other| other.code == warning.code));
        posterior.warnings.splice(..0, doubts);
        Ok(())
    }

    /// Fills in a variable's figures, from its marginal or else its `draws`. `moments` are an exact mean and variance, and only text has a `label`.
    pub fn answer(
        &self,
        variable: &mut Variable,
        draws: &[f64],
        moments: Option<[f64; 2]>,
        interval: Option<f64>,
        label: Option<impl Fn(f64) -> Option<String>>,
    ) {
        let (mut summary, outcomes) =
            self.figures(variable, draws, interval, if label.is_some() { MOST_TEXTS } else { MOST_OUTCOMES });
        if let Some([mean, variance]) = moments {
            (summary.mean, summary.sd, summary.mcse_mean) = (mean, variance.sqrt(), None);
        }
        let outcome = |(value, log_p)| Outcome { value, label: label.as_ref().and_then(|label| label(value)), log_p };
        variable.outcomes = outcomes.into_iter().map(outcome).collect();
        if label.is_some() {
            variable.outcomes.sort_by(|a, b| a.label.cmp(&b.label));
            [summary.mean, summary.sd, summary.q05, summary.q50, summary.q95] = [f64::NAN; 5];
            summary.mcse_mean = None;
        }
        variable.figures = Figures::Posterior(summary);
    }

    fn unanswered(&self, outputs: &[Output], most_judged: usize) -> Vec<Variable> {
        let discrete: rustc_hash::FxHashSet<u32> =
            self.model.sites.iter().filter(|site| site.is_discrete_prior()).flat_map(Site::ids).copied().collect();
        let each = outputs.iter().flat_map(|output| (0..output.node.len()).map(move |at| (output, at)));
        let variable = |(output, at): (&Output, usize)| Variable {
            name: output.names.of(at),
            base: output.names.base.clone(),
            role: match output.kind {
                OutputKind::Unknown => Role::Unknown,
                OutputKind::Query => Role::Query,
                OutputKind::Probability => Role::Probability,
            },
            is_discrete: output.is_text || output.node.unknown_at(at).is_some_and(|id| discrete.contains(&id)),
            figures: Figures::Point { estimate: f64::NAN, se: None },
            marginal: None,
            outcomes: Vec::new(),
            column: None,
            seen: Seen {
                is_unjudged: self.is_markov() && at % output.node.len().div_ceil(most_judged) > 0,
                ..Seen::default()
            },
        };
        each.map(variable).collect()
    }

    fn figures(
        &self,
        variable: &mut Variable,
        draws: &[f64],
        interval: Option<f64>,
        most: usize,
    ) -> (Summary, Vec<(f64, f64)>) {
        if let Some(marginal) = &variable.marginal {
            let is_constant = matches!(marginal, Marginal::Finite(outcomes) if outcomes.len() == 1)
                && !variable.is_discrete
                && variable.role != Role::Probability;
            return (marginal.summary(), if is_constant { Vec::new() } else { marginal.outcomes(most) });
        }
        let ranked = Ranked::new(draws);
        let mut summary = if self.is_markov() && !variable.seen.is_unjudged {
            ranked.summarise(draws, self.sample.chains.len())
        } else {
            ranked.summarise_independent()
        };
        let (column, ends) = (&ranked.values, [ranked.values.first(), ranked.values.last()]);
        variable.seen = Seen {
            has_nan: ends.iter().flatten().any(|end| end.is_nan()),
            has_infinite: ends.iter().flatten().any(|end| end.is_infinite()),
            interval: interval.map(|level| (level, tails(level).map(|p| quantile(column, p)))),
            ..variable.seen
        };
        if let Some(effective) = self.diagnostics.effective_draws {
            summary.mcse_mean = Some(summary.sd / effective.sqrt()).filter(|error| error.is_finite());
        }
        if !variable.is_discrete {
            return (summary, Vec::new());
        }
        let outcomes: Vec<(f64, f64)> = column
            .chunk_by(|a, b| a == b)
            .map(|same| (same[0], (same.len() as f64 / column.len() as f64).ln()))
            .collect();
        (summary, if outcomes.len() <= most { outcomes } else { Vec::new() })
    }

    /// For a `P(...)` that holds in no draw or in all: how far from 0 or 1 it may be, with 95% confidence. An event of
    /// probability `3 / n` is missed by `n` independent draws about one time in twenty. Chains count by their energy.
    pub fn unseen_probability(&self, variable: &Variable) -> Option<f64> {
        let is_drawn = variable.role == Role::Probability && variable.marginal.is_none();
        variable.summary().filter(|summary| is_drawn && [0.0, 1.0].contains(&summary.mean))?;
        let (chains, count) = (&self.sample.chains, (self.sample.chains.len() * self.sample.draws) as f64);
        let energies: Vec<f64> = chains.iter().flat_map(|chain| &chain.transitions).map(|step| step.energy).collect();
        let effective = self.diagnostics.effective_draws.or_else(|| ess_of_mean(&energies, chains.len()));
        Some((3.0 / effective.map_or(count, |effective| effective.min(count))).min(1.0))
    }

    /// Whether the draws are chains, which R-hat and ESS can judge.
    pub fn is_markov(&self) -> bool {
        self.method.is_markov()
    }

    /// Values at the mode, with standard errors by the delta method: the variance of g is ∇g' Σ ∇g.
    /// Predictions have none.
    fn estimates(
        &self,
        mut variables: Vec<Variable>,
        elements: &[(&Node, usize)],
        outputs: &[Output],
        texts: &[String],
    ) -> Result<Posterior> {
        let node = &Node::pick(elements.iter().copied());
        let (mut evaluator, mode) = (self.sample.evaluator(node)?, &self.sample.chains[0].positions);
        let mut at = |shift: Option<(usize, f64)>| {
            let mut position = mode.clone();
            shift.into_iter().for_each(|(coordinate, step)| position[coordinate] += step);
            evaluator.evaluate(&position).to_vec()
        };
        let (estimates, mut slopes) = (at(None), vec![Vec::new(); node.len()]);
        for (coordinate, variance) in
            self.covariance.iter().flat_map(|covariance| covariance.diagonal().as_slice().to_vec()).enumerate()
        {
            let step = if variance.is_nan() { 1.0 } else { 1e-4 * variance.sqrt() };
            let differences = at(Some((coordinate, step))).into_iter().zip(at(Some((coordinate, -step))));
            slopes
                .iter_mut()
                .zip(differences)
                .filter(|(_, (up, down))| up != down)
                .for_each(|(slopes, (up, down))| slopes.push((coordinate, (up - down) / (2.0 * step))));
        }
        let is_text = outputs.iter().flat_map(|output| std::iter::repeat_n(output.is_text, output.node.len()));
        for (((variable, estimate), slopes), is_text) in variables.iter_mut().zip(estimates).zip(slopes).zip(is_text) {
            let variance = |covariance: &nalgebra::DMatrix<f64>| {
                slopes.iter().flat_map(|a| slopes.iter().map(|b| a.1 * b.1 * covariance[(a.0, b.0)])).sum::<f64>()
            };
            let se = self
                .covariance
                .as_ref()
                .map(|covariance| variance(covariance).sqrt())
                .filter(|se| se.is_normal() && !variable.is_discrete);
            variable.outcomes.extend(is_text.then(|| Outcome {
                value: estimate,
                label: texts.get(estimate as usize).cloned(),
                log_p: 0.0,
            }));
            variable.figures = Figures::Point { estimate: if is_text { f64::NAN } else { estimate }, se };
        }
        // The parameters' errors are only part of the uncertainty in a latent unknown.
        if !self.plan.latent.is_empty() {
            for (variable, scope) in variables.iter_mut().zip(scopes(node, &|id| self.plan.latent.contains_key(&id), 0))
            {
                if let Figures::Point { se, .. } = &mut variable.figures {
                    *se = se.filter(|_| scope.is_empty());
                }
            }
        }
        let warnings = [self.warnings.clone(), caps::pressed(self, elements, &variables, &Draws::default())].concat();
        let predicted: rustc_hash::FxHashSet<u32> = self.plan.dropped.iter().flat_map(Site::ids).copied().collect();
        if Reads::of([node]).iter().any(|id| predicted.contains(id)) {
            let mut is_known = scopes(node, &|id| predicted.contains(&id), 0).into_iter().map(|scope| scope.is_empty());
            variables.retain(|_| is_known.next() == Some(true));
        }
        variables.retain(|variable| variable.role != Role::Probability);
        Ok(Posterior {
            method: self.method.name().into(),
            variables,
            draws: Draws::default(),
            warnings,
            seconds: self.seconds,
            interval: None,
        })
    }
}
