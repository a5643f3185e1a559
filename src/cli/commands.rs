//! Each command: reads its files, calls the library, and prints.

use std::path::Path;
use std::process::ExitCode;

use super::arguments::{Density, Explain, Family, Inference, Model, Run};
use super::output::Pending;
use crate::compile::Inputs;
use crate::console::Console;
use crate::diagnostic::{Diagnostic, Result, Source};
use crate::infer::{self, Settings};
use crate::report::{self, json};
use crate::workflow::{self, Fit, Method, Options, Program, read_source};

/// An early exit is the error.
pub type Status = Result<ExitCode, ExitCode>;

fn read_json(path: &Path) -> Result<serde_json::Value> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", path.display())))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Diagnostic::error(format!("{} is not JSON: {error}", path.display())))
}

/// Compiles the model, and shows its warnings.
pub fn load(model: &Model, console: &Console) -> Result<(Source, Program), ExitCode> {
    let source = read_source(&model.file).map_err(|error| console.fail(&[error], &Source::new("", "")))?;
    let inputs = Inputs {
        files: model.data.clone(),
        literals: model.set.clone(),
        directory: model.file.parent().unwrap_or(Path::new("")).into(),
        ..Inputs::default()
    };
    let program = Program::compile(&source, &inputs).map_err(|errors| console.fail(&errors, &source))?;
    console.show(&program.model.warnings, &source);
    if program.model.outputs.is_empty() && program.model.sites.is_empty() {
        let error =
            Diagnostic::error(format!("{} has no unknowns and no queries, so there is nothing to infer", source.name));
        return Err(console.fail(&[error.help("start with a prior, such as `p ~ Beta(1, 1)`")], &source));
    }
    Ok((source, program))
}

pub fn check(model: &Model, console: &Console) -> Status {
    let (source, program) = load(model, console)?;
    match (model.json, program.model.warnings.len()) {
        (true, _) => console.print_json(
            &serde_json::json!({"format": json::FORMAT, "warnings": json::messages(&program.model.warnings)}),
        ),
        (_, 0) => console.print(&format!("{}: no problems found\n", source.name)),
        (_, count) => console.print(&format!("{}: no errors, {count} warning(s)\n", source.name)),
    }
}

pub fn explain(explain: &Explain, console: &Console) -> Status {
    let (source, program) = load(&explain.model, console)?;
    let explanation =
        workflow::explain(&program.model, explain.method).map_err(|error| console.fail(&[error], &source))?;
    match (explain.dot, explain.model.json) {
        (true, _) => console.print(&report::dot(&explanation, &source)),
        (_, true) => console.print_json(&json::explanation(&explanation, &source)),
        _ => console.print(&report::explanation(&explanation, &source)),
    }
}

pub fn density(density: &Density, console: &Console) -> Status {
    let (source, program) = load(&density.model, console)?;
    let evaluated = read_json(&density.at).and_then(|point| workflow::density_at(&program.model, &point));
    let evaluated = evaluated.map_err(|error| console.fail(&[error], &source))?;
    let json = json::density(&evaluated);
    if density.model.json {
        return console.print_json(&json);
    }
    let slopes = evaluated
        .gradient
        .iter()
        .map(|(name, ..)| format!("gradient of {} = {}\n", report::printable(name), json["gradient"][name]));
    console.print(&format!("log density = {}\n{}", evaluated.log_density, slopes.collect::<String>()))
}

pub fn options(run: &Inference) -> Result<Options> {
    let (warmup, max_depth) = (run.warmup.map(|count| count as usize), run.max_depth as u32);
    Ok(Options {
        method: run.method,
        chains: run.chains,
        sampler: Settings {
            draws: run.draws,
            warmup,
            target_accept: run.target_accept,
            max_depth,
            ..Settings::default()
        },
        init: run.init.as_deref().map(read_json).transpose()?,
        evidence: run.evidence,
        family: run.family.map(|family| {
            if matches!(family, Family::FullRank) { infer::Family::FullRank } else { infer::Family::MeanField }
        }),
        simulations: run.simulations,
        ..Options::new(run.seed.unwrap_or_else(|| rand::random_range(1..1_000_000)))
    })
}

fn output_file(run: &Run, path: &Path) -> Result<Pending> {
    if matches!(run.inference.method, Method::Map | Method::Mle) {
        return Err(Diagnostic::error("`--output` saves draws, and a point estimate has none")
            .help("use `--json` to save the estimate"));
    }
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv")) {
        return Err(Diagnostic::error(format!("`--output` writes CSV, so {} should end in .csv", path.display())));
    }
    let is_same =
        |input: &Path| path.canonicalize().is_ok_and(|output| input.canonicalize().is_ok_and(|input| input == output));
    if run.model.data.iter().any(|input| is_same(input)) {
        return Err(Diagnostic::error(format!("`--output` would overwrite the data in {}", path.display())));
    }
    Pending::new(path)
}

pub fn run(run: &Run, console: &Console) -> Status {
    let (source, program) = load(&run.model, console)?;
    let fail = |error: Diagnostic| console.fail(&[error], &source);
    let options = Options { prior: run.prior, ..options(&run.inference).map_err(fail)? };
    let file = run.output.as_deref().map(|path| output_file(run, path)).transpose().map_err(fail)?;
    let reported = if run.prior { program.model.without_observations() } else { program.model.clone() };
    let outputs = reported.outputs_named(&run.only).map_err(fail)?;
    let answer = console.while_working(run.inference.threads, |monitor| {
        let fit = Fit::new(&program, &options, monitor)?;
        let posterior = fit.posterior(&outputs, &fit.model.texts, file.is_some())?;
        let prior = run.plot.then(|| program.prior_of(&outputs, &options, monitor)).flatten();
        Ok((fit, posterior, prior))
    });
    let (fit, posterior, prior) = answer.map_err(fail)?;
    if let Some(file) = file {
        let saved =
            workflow::Saved::of(&fit, &posterior, workflow::Provenance::of_run(&source, &program, &options, &fit));
        file.write(|out| report::write_csv(out, &saved)).map_err(fail)?;
    }
    let status = match run.model.json {
        true => console.print_json(&json::posterior(
            &fit,
            &posterior,
            &[&program.model.warnings[..], &posterior.warnings].concat(),
            program.seconds,
        )),
        false => console.print(&report::table(&fit, &posterior, !run.only.is_empty(), console.style())),
    };
    if run.plot {
        console.print(&format!("\n{}", report::plots(&posterior, prior.as_ref(), console.style())))?;
    }
    console.show(&posterior.warnings, &source);
    if run.strict && !posterior.warnings.is_empty() { Err(ExitCode::FAILURE) } else { status }
}
