//! NUTS, HMC and MALA: a chain on each thread, each with its own stream of the seed.

use rayon::prelude::*;

use super::Problem;
use crate::diagnostic::{Diagnostic, Result};
use crate::infer::{Algorithm, Evidence, Phase, Settings, bridge, sample_chain};
use crate::math::rng_stream;
use crate::model::Model;
use crate::posterior::Chain;
use crate::target::Measure;
use crate::workflow::{Fit, Method, Monitor, Options, health};

/// A coordinate this far out has run away.
const FARTHEST: f64 = 1e100;

pub fn run(fit: &mut Fit, options: &Options, monitor: &Monitor) -> Result<()> {
    let algorithm = match fit.method {
        Method::Hmc => Algorithm::Hmc,
        Method::Mala => Algorithm::Mala,
        _ => Algorithm::Nuts,
    };
    if let Some(site) = Model::unnormalised(&fit.model.sites).filter(|_| options.evidence) {
        let error = Diagnostic::error("this model has no evidence, since its prior is not normalised")
            .at(site.span, "this has no fixed total");
        return Err(error.help("use proper priors with no `factor`, or leave out `--evidence`"));
    }
    let (mut problem, settings) =
        (Problem::new(fit, options, Measure::Sampling)?, Settings { algorithm, ..options.sampler.clone() });
    monitor.expect(options.chains * settings.draws);
    let runs = (0..options.chains).into_par_iter().map(|number| {
        let (mut target, mut rng, mut made) = (problem.target.clone(), rng_stream(options.seed, number as u64), 0);
        let start = problem.start(&mut target, &mut rng)?;
        let chain = sample_chain(&mut target, &mut rng, start, &settings, &mut |phase| {
            made += usize::from(phase == Phase::Sampling);
            if made == 10 {
                monitor.advance(std::mem::take(&mut made));
            }
            !monitor.is_cancelled()
        });
        let evidence = options
            .evidence
            .then(|| bridge(&mut target, &mut rng, &[&chain.positions], &mut || !monitor.is_cancelled()));
        Some((chain, target.centring(), evidence)).filter(|(chain, ..)| chain.transitions.len() == settings.draws)
    });
    let Some(runs) = runs.collect::<Option<Vec<_>>>() else {
        return if monitor.is_cancelled() { Ok(()) } else { Err(problem.no_start()) };
    };
    let (mut chains, mut estimates) = (Vec::new(), Vec::new());
    for (chain, fixed, evidence) in runs {
        fit.diagnostics.gradient_evaluations += chain.gradient_evaluations;
        fit.diagnostics.divergences += chain.transitions.iter().filter(|transition| transition.divergent).count();
        estimates.extend(evidence);
        chains.push(Chain { positions: chain.positions, fixed, transitions: chain.transitions });
    }
    let is_lost = chains.iter().any(|chain| chain.positions.iter().any(|x| x.abs() > FARTHEST));
    if let Some(site) = Model::unnormalised(&fit.model.sites).filter(|_| is_lost) {
        let error = Diagnostic::error("the posterior is improper: the chains ran off to infinity")
            .at(site.span, "this has no finite total");
        return Err(error.help("give every unknown a proper prior"));
    }
    match estimates.into_iter().collect::<Result<Vec<Evidence>, _>>().map(|parts| Evidence::pool(&parts)) {
        Ok(None) => {}
        Ok(Some(evidence)) => {
            fit.log_evidence = Some((evidence.log_evidence, Some(evidence.error)));
            let doubt =
                Diagnostic::warning("the estimate of the evidence may be far less accurate than its error says")
                    .help("raise `--draws`, or compare with `--method smc`");
            fit.warnings.extend((!evidence.reliable).then_some(doubt));
        }
        Err(failure) => {
            fit.warnings.push(Diagnostic::warning(format!("the evidence could not be estimated: {failure}")))
        }
    }
    let transitions = || chains.iter().flat_map(|chain| &chain.transitions);
    let acceptance = transitions().map(|transition| transition.acceptance).sum::<f64>() / transitions().count() as f64;
    let energies = chains
        .iter()
        .filter_map(|chain| crate::stats::e_bfmi(&chain.transitions.iter().map(|own| own.energy).collect::<Vec<_>>()));
    let at_depth_limit = transitions().filter(|transition| transition.hit_max_depth).count() as f64;
    fit.diagnostics.figures = vec![
        ("acceptance", acceptance),
        ("max_depth_hits", at_depth_limit),
        ("e_bfmi", energies.fold(f64::NAN, f64::min)),
    ];
    fit.method = if algorithm == Algorithm::Nuts { Method::Nuts } else { fit.method };
    fit.warnings.extend(health::of_chains(&chains, &settings, fit.method));
    problem.finish(fit, chains, settings.draws);
    Ok(())
}
