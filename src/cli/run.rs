//! `bmodel run`: checks where the results will go, fits, saves and prints.

use std::path::PathBuf;

use super::arguments::{Run, Showing};
use super::commands::{Status, inputs, load, options, source};
use crate::console::Console;
use crate::diagnostic::{Diagnostic, Result, Source};
use crate::report::{Body, DrawFile, PageFile, Stored, View, plots};
use crate::workflow::{Options, Precision, Request, Split};

pub fn view(showing: &Showing, json: bool, console: &Console) -> View {
    View { json, in_full: !showing.only.is_empty(), style: console.style() }
}

fn options_of(run: &Run) -> Result<Options> {
    let precision = run.ess.map(|ess| Precision { ess, most_draws: run.max_draws, only: run.showing.only.clone() });
    Ok(Options { prior: run.prior, shard: run.shard, precision, keeps_partial: true, ..options(&run.inference)? })
}

/// Every file that the run reads.
fn read_by(run: &Run, data: &[PathBuf]) -> Vec<PathBuf> {
    data.iter().chain([&run.model.file]).chain(&run.inference.init).cloned().collect()
}

fn draw_file(run: &Run, data: &[PathBuf]) -> Result<Option<DrawFile>> {
    let Some(path) = &run.showing.output else { return Ok(None) };
    DrawFile::check_method(run.inference.method)?;
    DrawFile::new(path, &read_by(run, data)).map(Some)
}

pub fn run(run: &Run, console: &Console) -> Status {
    if let Some(by) = &run.by {
        return each_group(run, by, console);
    }
    let (source, program) = load(&run.model, console)?;
    let fail = |error: Diagnostic| console.fail(&[error], &source);
    let options = options_of(run).map_err(fail)?;
    let request = Request::new(&source, &program, &options, &run.showing.only).map_err(fail)?;
    let file = draw_file(run, &program.model.files).map_err(fail)?;
    file.iter().try_for_each(|file| file.check_room(&request)).map_err(fail)?;
    let page = run.report.as_deref().map(|path| PageFile::new(path, &read_by(run, &program.model.files)));
    let page = page.transpose().map_err(fail)?;
    let view = view(&run.showing, run.model.json, console);
    let findings = console.until_interrupted(run.inference.threads, |monitor| {
        let done = request.run(file.is_some() || page.is_some(), monitor)?;
        let mut findings = view.of_run(&done);
        if let (true, Body::Table(table)) = (run.plot, &mut findings.body) {
            let prior = program.prior_of(&done.request.outputs, &options, monitor);
            *table += &format!("\n{}", plots(&done.posterior, prior.as_ref(), view.style));
        }
        // A file that cannot be written must not cost the figures too.
        findings
            .messages
            .extend(file.iter().flat_map(|file| file.write_run(&done).unwrap_or_else(|error| vec![error])));
        findings.messages.extend(page.and_then(|page| page.write(&done, monitor).err()));
        Ok(findings)
    });
    console.present(&findings.map_err(fail)?, &source, run.showing.strict)
}

fn each_group(run: &Run, by: &str, console: &Console) -> Status {
    let source = source(&run.model, console)?;
    let fail = |error: Diagnostic| console.fail(&[error], &source);
    let options = options_of(run).map_err(fail)?;
    let split = Split::new(&source, &inputs(&run.model), by).map_err(|errors| console.fail(&errors, &source))?;
    let file = draw_file(run, &split.files).map_err(fail)?;
    file.iter().try_for_each(DrawFile::check_holds_groups).map_err(fail)?;
    let view = view(&run.showing, run.model.json, console);
    let findings = console.until_interrupted(run.inference.threads, |monitor| {
        let groups = split.fit_each(&options, monitor, |program, options, monitor| {
            let done = Request::new(&source, program, options, &run.showing.only)?.run(file.is_some(), monitor)?;
            let mut findings = view.of_run(&done);
            findings.messages.extend(program.model.warnings.iter().cloned());
            Ok((findings, file.as_ref().map(|_| done.saved()).unwrap_or_default()))
        })?;
        let (findings, saved) = groups.unzip();
        let mut findings = view.of_groups(findings);
        let is_worth_saving = saved.all.iter().any(|group| group.fit.is_ok()) || options.shard.is_some();
        findings
            .messages
            .extend(file.filter(|_| is_worth_saving).and_then(|file| file.write(&Stored::Groups(saved)).err()));
        Ok(findings)
    });
    console.present(&findings.map_err(fail)?, &source, run.showing.strict)
}

#[derive(clap::Args)]
pub struct Summary {
    /// Files of draws: bmodel's .csv or .zarr, or CmdStan's .csv; or the .json shards of a calibration
    #[arg(required = true, value_name = "DRAWS")]
    files: Vec<PathBuf>,
    /// Go on even if some shards are missing
    #[arg(long)]
    partial: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    showing: Showing,
}

pub fn summary(summary: &Summary, console: &Console) -> Status {
    let (Summary { files, partial, json, showing }, source) = (summary, Source::new("", ""));
    if files.iter().any(|file| super::calibrate::holds_ranks(file)) {
        return super::calibrate::merge(files, *partial, showing, *json, console);
    }
    let view = view(showing, *json, console);
    let findings = console.while_working(None, |_| {
        let file = showing.output.as_deref().map(|path| DrawFile::new(path, files)).transpose()?;
        let stored = Stored::merged(files, *partial)?.only(&showing.only)?;
        let mut findings = view.of_stored(&stored);
        findings.messages.extend(file.and_then(|file| file.write(&stored).err()));
        Ok(findings)
    });
    console.present(&findings.map_err(|error| console.fail(&[error], &source))?, &source, showing.strict)
}
