//! NUTS, HMC and MALA: chains that run for a set number of draws, until a precision is reached, or until interrupted.

use rayon::prelude::*;

use super::Problem;
use super::chains::{Chains, Run, Source, fullest_length};
use super::cure::cure;
use super::strata::Strata;
use super::symmetry::Symmetry;
use crate::diagnostic::{Advice, Code, Diagnostic, Result, Setting};
use crate::fit::{Fit, Method, Monitor, Options, health};
use crate::graph::Node;
use crate::infer::{Algorithm, EngineError, Evidence, Sampler, bridge};
use crate::math::interrupt;
use crate::model::{Model, Output, Site};
use crate::posterior::{Chain, MAX_DRAW_BYTES, Sample, Variable};
use crate::target::{Measure, Space, Target};

/// A coordinate this far out has run away. It is beyond any scale of real data, and its square is still finite.
const FARTHEST: f64 = 1e100;
/// A discrete unknown with a range this narrow is given by its probabilities.
const FEW_STATES: f64 = 10.0;

pub fn run(fit: &mut Fit, algorithm: Algorithm, options: &Options, monitor: &Monitor) -> Result<()> {
    check_evidence(fit, options)?;
    let (mut problem, settings) = (Problem::new(fit, options, Measure::Sampling)?, options.sampler(algorithm));
    fit.method = if algorithm == Algorithm::Nuts { Method::Nuts } else { fit.method };
    let mut peaks = problem.peaks(fit, options)?;
    let mut symmetry = Symmetry::find(fit, &mut problem, &peaks, options)?;
    let strata = match &mut symmetry {
        Some(symmetry) => Strata::new(fit, &mut symmetry.problem, symmetry.peaks.clone(), options, monitor),
        None => {
            problem.bend(fit, &mut peaks, options);
            Strata::new(fit, &mut problem, peaks, options, monitor)
        }
    };
    monitor.expect(options.local_chains().len() * settings.draws);
    let mut chains = Chains::new(&strata.all, settings, options);
    if !chains.draw_up_to(options.draws, monitor) && !monitor.is_cancelled() {
        return Err(problem.no_start());
    }
    // A shard cannot judge the whole run.
    if options.method == Method::Auto && options.shard.is_none() {
        let mut diagnostics = std::mem::take(&mut fit.diagnostics);
        let reported = |chains: &Chains| {
            let mut sample = sample_so_far(&fit.sample, &problem.space, chains);
            symmetry.iter().for_each(|symmetry| symmetry.unfold(&mut sample.chains, options));
            let node = without_states(fit);
            Some((sample.columns_of(&node).ok()?, node.len()))
        };
        cure(&mut chains, &reported, &mut diagnostics, options, monitor);
        fit.diagnostics = diagnostics;
    }
    if let Some(ess) = options.ess {
        refine(fit, (&problem.space, symmetry.as_ref()), &mut chains, ess, options, monitor)?;
    }
    if options.evidence && !monitor.is_cancelled() {
        match interrupt::catch(|| strata.evidence.map_or_else(|| estimate_evidence(&mut chains, monitor), Ok)) {
            Some(found) => note_evidence(fit, found, symmetry.as_ref().map_or(0.0, Symmetry::log_order)),
            None => {
                fit.warnings.push(Diagnostic::warning(Code::Interrupted, "interrupted: the evidence was not estimated"))
            }
        }
    }
    let Some((mut chains, draws)) = gather(fit, chains, problem.space.coordinates.len(), monitor)? else {
        return Ok(());
    };
    symmetry.iter().for_each(|symmetry| symmetry.unfold(&mut chains, options));
    problem.finish(fit, chains, draws);
    health::note_transitions(fit);
    Ok(())
}

/// All that is reported but the discrete unknowns with few states, which may be thousands.
fn without_states(fit: &Fit) -> Node {
    let is_state = |output: &Output| {
        let is_its_site = |site: &Site| site.names.base == output.names.base && site.is_discrete_prior();
        let range = output.node.range();
        range.high - range.low < FEW_STATES && fit.model.sites.iter().any(is_its_site)
    };
    let mut restate = fit.plan.restate.clone();
    let outputs = fit.model.outputs.iter().filter(|output| !is_state(output));
    Node::concat(outputs.map(|output| restate.apply(&output.node)).collect::<Vec<_>>())
}

pub fn check_evidence(fit: &Fit, options: &Options) -> Result<()> {
    let Some(site) = Model::unnormalised(&fit.model.sites).filter(|_| options.evidence) else { return Ok(()) };
    let error =
        Diagnostic::error(Code::NoEvidence, "this model has no evidence, since a density in it is not normalised")
            .at(site.span, "this does not total 1");
    Err(error.help("use proper priors with no `factor`").or(Advice::Omit(Setting::Evidence)))
}

/// The chains cut to one length, and that length, unless they have no draws.
pub fn gather(
    fit: &mut Fit,
    chains: Chains<impl Source>,
    dim: usize,
    monitor: &Monitor,
) -> Result<Option<(Vec<Chain>, usize)>> {
    fit.diagnostics.gradient_evaluations += chains.gradient_evaluations();
    let draws = fullest_length(chains.running().map(Run::draws));
    if draws == 0 {
        return Ok(None);
    }
    let kept = chains.all.into_iter().flatten().filter(|run| run.draws() >= draws).map(|run| {
        let crate::infer::Chain { mut positions, mut transitions, .. } = run.into_chain();
        positions.truncate(draws * dim);
        transitions.truncate(draws);
        Chain { positions, transitions }
    });
    let chains: Vec<Chain> = kept.collect();
    let is_noted = fit.warnings.iter().any(|warning| warning.code == Code::Interrupted);
    if monitor.is_cancelled() && !is_noted {
        let message =
            format!("interrupted: these figures are from the {draws} draws so far of {} chain(s)", chains.len());
        fit.warnings.push(Diagnostic::warning(Code::Interrupted, message));
    }
    let is_lost = chains.iter().any(|chain| chain.positions.iter().any(|x| x.abs() > FARTHEST));
    if let Some(site) = Model::unnormalised(&fit.model.sites).filter(|_| is_lost) {
        let error =
            Diagnostic::error(Code::ImproperPosterior, "the posterior is improper: the chains ran off to infinity")
                .at(site.span, "this has no finite total");
        return Err(error.help("give every unknown a proper prior"));
    }
    Ok(Some((chains, draws)))
}

fn estimate_evidence(chains: &mut Chains, monitor: &Monitor) -> Result<Evidence, EngineError> {
    let estimate = |sampler: &mut Sampler<Target>| {
        let (target, rng, positions) = sampler.tuned();
        bridge(target, rng, &[positions], &mut || !monitor.is_cancelled())
    };
    let estimates: Vec<_> = chains.all.par_iter_mut().flatten().map(estimate).collect();
    Evidence::pool(&estimates.into_iter().collect::<Result<Vec<_>, _>>()?).ok_or(EngineError::TooFewDraws)
}

/// `log_order` is the log of the number of labellings, of which `found` covers one.
pub fn note_evidence(fit: &mut Fit, found: Result<Evidence, EngineError>, log_order: f64) {
    match found {
        Ok(evidence) => {
            fit.log_evidence = Some((evidence.log_evidence + log_order, Some(evidence.error)));
            let doubt = Diagnostic::warning(
                Code::UnreliableEvidence,
                "the estimate of the evidence may be far less accurate than its error says",
            )
            .help(Advice::Raise(Setting::Draws))
            .or(Advice::set(Setting::Method, "smc").worded("compare with {}"));
            fit.warnings.extend((!evidence.reliable).then_some(doubt));
        }
        Err(failure) => fit
            .warnings
            .push(Diagnostic::warning(Code::NoEvidence, format!("the evidence could not be estimated: {failure}"))),
    }
}

/// Lengthens the chains until every quantity is precise enough. Only the draws decide when, never the clock.
pub fn refine(
    fit: &mut Fit,
    (space, symmetry): (&Space, Option<&Symmetry>),
    chains: &mut Chains<impl Source>,
    ess: usize,
    options: &Options,
    monitor: &Monitor,
) -> Result<()> {
    let (outputs, blank) = (fit.model.outputs_named(&options.only)?, fit.sample.clone());
    let widest = outputs.iter().map(|output| output.node.len()).sum::<usize>().max(space.coordinates.len() + 8);
    let room = MAX_DRAW_BYTES as usize / (8 * widest * chains.all.len());
    let max_draws = options.max_draws.min(room);
    while !monitor.is_cancelled() {
        fit.sample = sample_so_far(&blank, space, chains);
        symmetry.iter().for_each(|symmetry| symmetry.unfold(&mut fit.sample.chains, options));
        let (posterior, draws) = (fit.posterior(&outputs, &fit.model.texts)?, fit.sample.draws);
        let all = posterior.variables.iter().filter_map(|variable| Some((effective_size(variable)?, &variable.name)));
        let worst = all.min_by(|a, b| a.0.total_cmp(&b.0));
        let Some((reached, name)) = worst.filter(|(reached, _)| *reached < ess as f64) else { break };
        if draws >= max_draws {
            fit.warnings.push(health::out_of_budget(ess, max_draws, &format!("`{name}`"), reached));
            break;
        }
        // A margin saves a last short round. The cap is for an early estimate that is far too low.
        let growth = (1.1 * ess as f64 / reached).min(4.0);
        let longer = ((draws as f64 * growth).ceil() as usize).min(max_draws);
        monitor.expect_more((longer - draws) * chains.all.len());
        chains.draw_up_to(longer, monitor);
    }
    fit.sample = blank;
    Ok(())
}

fn sample_so_far<S: Source>(blank: &Sample, space: &Space, chains: &Chains<S>) -> Sample {
    let copy = |run: &S::Run| Chain { positions: run.chain().positions.clone(), transitions: Vec::new() };
    Sample {
        inputs: space.coordinates.clone(),
        definitions: [&blank.definitions[..], &space.definitions].concat(),
        chains: chains.running().map(copy).collect(),
        draws: fullest_length(chains.running().map(Run::draws)),
        ..blank.clone()
    }
}

/// The effective sample size, or `None` for a quantity that more draws would not help.
fn effective_size(variable: &Variable) -> Option<f64> {
    let summary = variable.summary().filter(|_| variable.marginal.is_none())?;
    let least = summary.ess_bulk.map(|bulk| bulk.min(summary.ess_tail.unwrap_or(bulk)));
    least.or((summary.sd > 0.0).then_some(0.0))
}
