//! `bmodel compare`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::arguments::{Inference, assignment};
use super::commands::{Status, options};
use crate::assess::{Candidate, compare, inputs_for_each};
use crate::compile::Inputs;
use crate::console::Console;
use crate::diagnostic::{Diagnostic, Result, Source};
use crate::report::comparison;
use crate::workflow::{Program, read_source};

#[derive(clap::Args)]
pub struct Compare {
    /// The models
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// A CSV, TSV or JSON file of data for every model; repeatable
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
    /// One input, for each model that declares it; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// List the ELPD and the Pareto k of every row
    #[arg(long)]
    pointwise: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Exit with status 1 if a diagnostic fails
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    inference: Inference,
}

pub fn run(command: &Compare, console: &Console) -> Status {
    let nowhere = Source::new("", "");
    let fail = |error: Diagnostic| console.fail(&[error], &nowhere);
    let options = options(&command.inference).map_err(fail)?;
    let sources = command.files.iter().map(|file| read_source(file)).collect::<Result<Vec<_>>>().map_err(fail)?;
    let shared = Inputs { files: command.data.clone(), literals: command.set.clone(), ..Inputs::default() };
    let mut candidates = Vec::new();
    for ((inputs, source), file) in inputs_for_each(&sources, &shared).into_iter().zip(sources).zip(&command.files) {
        let inputs = Inputs { directory: file.parent().unwrap_or(Path::new("")).into(), ..inputs };
        let program = Program::compile(&source, &inputs).map_err(|errors| console.fail(&errors, &source))?;
        console.show(&program.model.warnings, &source);
        candidates.push(Candidate { source, program });
    }
    let compared = console
        .while_working(command.inference.threads, |monitor| Ok(compare(&candidates, &options, monitor)))
        .map_err(fail)?
        .map_err(|(place, error)| console.fail(&[error], &candidates[place].source))?;
    let status = match command.json {
        true => console.print_json(&comparison::json(&compared)),
        false => console.print(&comparison::table(&compared, command.pointwise)),
    };
    compared.models.iter().for_each(|model| console.show(&model.warnings, &candidates[model.place].source));
    console.show(&compared.warnings, &nowhere);
    if command.strict && compared.all_warnings().next().is_some() { Err(ExitCode::FAILURE) } else { status }
}
