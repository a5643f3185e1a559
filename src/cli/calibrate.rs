//! `bmodel calibrate`, and the merging of its shards.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::arguments::{Inference, Model, Showing, counting};
use super::commands::{Status, load, options};
use crate::assess::{Calibration, Trial};
use crate::console::Console;
use crate::diagnostic::{Diagnostic, Result, Source};
use crate::report::{Pending, calibration};
use crate::workflow::{Options, Shard};

#[derive(clap::Args)]
#[command(mut_arg("chains", |chains| chains.default_value("1")))]
pub struct Calibrate {
    #[command(flatten)]
    model: Model,
    /// How many data sets to simulate and fit
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = counting(100_000))]
    rounds: usize,
    /// Run only share K of N of the rounds; `bmodel summary` merges the shares
    #[arg(long, value_name = "K/N", requires = "seed")]
    shard: Option<Shard>,
    /// Save the ranks to a .json file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Rank just these, such as `mu,beta[2]`
    #[arg(long, value_name = "NAMES")]
    only: Vec<String>,
    /// Exit with status 1 if the inference is not calibrated
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    inference: Inference,
}

/// Ranks are saved as JSON, and draws never are.
pub fn holds_ranks(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn rank_file(path: &Path, inputs: &[PathBuf]) -> Result<Pending> {
    match holds_ranks(path) {
        true => Pending::new(path, inputs),
        false => Err(Diagnostic::error(format!("ranks are saved as JSON, so {} should end in .json", path.display()))),
    }
}

fn show(found: &Calibration, file: Option<Pending>, as_json: bool, is_strict: bool, console: &Console) -> Status {
    let (quantities, nowhere) = (found.quantities(), Source::new("", ""));
    let json = calibration::json(found, &quantities);
    let status =
        if as_json { console.print_json(&json) } else { console.print(&calibration::table(found, &quantities)) };
    console.show(&found.warnings(), &nowhere);
    if let Some(file) = file {
        file.write(|out| writeln!(out, "{json}")).map_err(|error| console.fail(&[error], &nowhere))?;
    }
    if is_strict && json["calibrated"] == false { Err(ExitCode::FAILURE) } else { status }
}

pub fn run(calibrate: &Calibrate, console: &Console) -> Status {
    let (source, program) = load(&calibrate.model, console)?;
    let fail = |error: Diagnostic| console.fail(&[error], &source);
    let options = Options { shard: calibrate.shard, ..options(&calibrate.inference).map_err(fail)? };
    let read = [&program.model.files[..], calibrate.inference.init.as_slice()].concat();
    let file = calibrate.output.as_deref().map(|path| rank_file(path, &read)).transpose().map_err(fail)?;
    let trial = Trial::new(&program, &calibrate.only).map_err(fail)?;
    console.show(&trial.warnings, &source);
    let found = console
        .while_working(calibrate.inference.threads, |monitor| trial.run(&source, calibrate.rounds, &options, monitor));
    show(&found.map_err(fail)?, file, calibrate.model.json, calibrate.strict, console)
}

pub fn merge(files: &[PathBuf], is_partial: bool, showing: &Showing, as_json: bool, console: &Console) -> Status {
    let fail = |error: Diagnostic| console.fail(&[error], &Source::new("", ""));
    if is_partial || !showing.only.is_empty() {
        return Err(fail(Diagnostic::error("`--partial` and `--only` are for draws, and these files hold ranks")));
    }
    let file = showing.output.as_deref().map(|path| rank_file(path, files)).transpose().map_err(fail)?;
    let parts = files.iter().map(|file| Ok((file.display().to_string(), calibration::read(file)?)));
    let merged = parts.collect::<Result<_>>().and_then(Calibration::merge).map_err(fail)?;
    show(&merged, file, as_json, showing.strict, console)
}
