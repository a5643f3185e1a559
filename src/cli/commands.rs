//! Each command: reads its files, calls the library, and prints.

use std::path::Path;
use std::process::ExitCode;

use super::arguments::{Density, Explain, Family, Inference, Model};
use crate::compile::Inputs;
use crate::console::Console;
use crate::diagnostic::{Diagnostic, Result, Source};
use crate::infer::{self, Settings};
use crate::report::{self, json};
use crate::workflow::{self, Options, Program, read_source};

/// An early exit is the error.
pub type Status = Result<ExitCode, ExitCode>;

fn read_json(path: &Path) -> Result<serde_json::Value> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", path.display())))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| Diagnostic::error(format!("{} is not JSON: {error}", path.display())))
}

pub fn source(model: &Model, console: &Console) -> Result<Source, ExitCode> {
    read_source(&model.file).map_err(|error| console.fail(&[error], &Source::new("", "")))
}

pub fn inputs(model: &Model) -> Inputs {
    let directory = model.file.parent().unwrap_or(Path::new("")).into();
    Inputs { files: model.data.clone(), literals: model.set.clone(), directory, ..Inputs::default() }
}

/// Compiles the model, and shows its warnings.
pub fn load(model: &Model, console: &Console) -> Result<(Source, Program), ExitCode> {
    let source = source(model, console)?;
    let program = Program::compile(&source, &inputs(model)).map_err(|errors| console.fail(&errors, &source))?;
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
