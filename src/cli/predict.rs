//! `bmodel predict`.

use std::path::PathBuf;

use super::arguments::{Inference, Model, Showing};
use super::commands::{Status, load, options};
use super::run::view;
use crate::assess::Prediction;
use crate::console::Console;
use crate::diagnostic::Diagnostic;
use crate::report::{DrawFile, read_draws};
use crate::workflow::{Request, Run};

#[derive(clap::Args)]
pub struct Predict {
    #[command(flatten)]
    model: Model,
    /// A file of new rows to predict, in place of the fitted ones; repeatable
    #[arg(long, value_name = "DATA")]
    new: Vec<PathBuf>,
    /// Reuse the draws that `bmodel run --output` saved, and do not fit again
    #[arg(long, value_name = "DRAWS", conflicts_with_all = ["method", "chains", "draws", "warmup", "init", "evidence"])]
    fit: Option<PathBuf>,
    #[command(flatten)]
    showing: Showing,
    #[command(flatten)]
    inference: Inference,
}

pub fn run(predict: &Predict, console: &Console) -> Status {
    let (source, fitted) = load(&predict.model, console)?;
    let fail = |error: Diagnostic| console.fail(&[error], &source);
    let options = options(&predict.inference).map_err(fail)?;
    let prediction = Prediction::new(&fitted, &predict.new).map_err(fail)?;
    let model = &prediction.program.model;
    console.show(&model.warnings[fitted.model.warnings.len()..], &source);
    let Showing { output, only, strict } = &predict.showing;
    let outputs = model.outputs_named(only).map_err(fail)?;
    let read = [&fitted.model.files[..], &predict.new, predict.fit.as_slice()].concat();
    let file = output.as_deref().map(|path| DrawFile::new(path, &read)).transpose().map_err(fail)?;
    let view = view(&predict.showing, predict.model.json, console);
    let findings = console.while_working(predict.inference.threads, |monitor| {
        let fit = match &predict.fit {
            Some(path) => prediction.reuse(&read_draws(path)?, &source, options.seed)?,
            None => prediction.fit(&options, monitor)?,
        };
        let posterior = prediction.posterior(&fit, &outputs, file.is_some())?;
        let failure = file.and_then(|file| file.write_saved(&Prediction::saved(&fit, &posterior)).err());
        let request = Request { source: &source, program: &prediction.program, options: &options, outputs };
        let mut findings = view.of_run(&Run { request, fit, posterior });
        findings.messages.extend(failure);
        Ok(findings)
    });
    console.present(&findings.map_err(fail)?, &source, *strict)
}
