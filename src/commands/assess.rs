//! `bmodel predict`, `compare`, `sensitivity` and `calibrate`.

use std::path::{Path, PathBuf};

use super::run::report_file;
use super::{Flags, Format, Output, command, has_extension, keeping_partial};
use crate::api::{
    Calibration, Code, Data, DrawFile, Draws, Error, ErrorKind, Findings, Model, Monitor, Options, Result, Source,
    TextFile, compare, compare_from,
};

/// `bmodel predict`: the posterior predictive of each `observe`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Predict {
    /// Files of new rows to predict, in place of the fitted ones.
    pub new: Vec<PathBuf>,
    /// Saved draws to reuse. They must be of the same model and data.
    pub fit: Option<PathBuf>,
    /// Saves the predictions.
    pub output: Option<PathBuf>,
    /// Writes a self-contained HTML page.
    pub report: Option<PathBuf>,
}

impl Predict {
    /// Fits the model unless it has saved draws, and predicts.
    pub fn execute(&self, model: &Model, options: &Options, format: Format, monitor: &Monitor) -> Result<Output> {
        command(|| {
            let read = [&model.files(options)[..], &self.new, self.fit.as_slice()].concat();
            let file = self.output.as_deref().map(|path| DrawFile::new(path, &read)).transpose()?;
            #[cfg_attr(not(feature = "html"), expect(unused_variables, reason = "asking for a page is an error"))]
            let page = self.report.as_deref().map(|path| report_file(path, &read)).transpose()?;
            let new = (!self.new.is_empty()).then(|| self.new.iter().fold(Data::new(), Data::file));
            let is_for_table = matches!(format, Format::Table(_)) && self.report.is_none() && options.only.is_empty();
            let options = &Options { is_for_table, ..options.clone() };
            let prediction = match &self.fit {
                Some(path) => model.predict_from(&Draws::load(path)?, new.as_ref(), options)?,
                None => model.predict(new.as_ref(), options, monitor)?,
            };
            let mut output = Output::new(&prediction, format);
            file.into_iter().for_each(|file| output.add(file.write_posterior(&prediction)));
            #[cfg(feature = "html")]
            if let Some(page) = page {
                output.add_failure(prediction.report(&Flags, monitor).and_then(|html| page.write(&html)));
            }
            Ok(output.after(prediction.remarks().into_iter().skip(model.warnings().len())))
        })
    }
}

/// `bmodel compare`: ranks models of the same observations by prediction, and by evidence where they have one.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Compare {
    /// Lists every row in the table.
    pub pointwise: bool,
    /// The saved draws of each model in turn, in place of new fits.
    pub fits: Vec<PathBuf>,
    /// Writes a self-contained HTML page.
    pub report: Option<PathBuf>,
}

impl Compare {
    /// Compiles each model with the part of `data` that it declares, and fits it.
    pub fn execute(
        &self,
        sources: &[Source],
        data: &Data,
        options: &Options,
        format: Format,
        monitor: &Monitor,
    ) -> Result<Output> {
        command(|| {
            let models = Model::compile_each(sources, data)?;
            let read: Vec<PathBuf> =
                models.iter().flat_map(|model| model.files(options)).chain(self.fits.clone()).collect();
            #[cfg_attr(not(feature = "html"), expect(unused_variables, reason = "asking for a page is an error"))]
            let page = self.report.as_deref().map(|path| report_file(path, &read)).transpose()?;
            let comparison = match &self.fits.iter().map(Draws::load).collect::<Result<Vec<_>>>()?[..] {
                [] => compare(&models, options, monitor)?,
                draws => compare_from(&models, draws, options, monitor)?,
            };
            let mut output = Output::new(&comparison, format);
            if let (true, Format::Table(_)) = (self.pointwise, format) {
                output.text += &comparison.pointwise_table();
            }
            #[cfg(feature = "html")]
            page.into_iter().for_each(|page| output.add_failure(page.write(&comparison.report(&Flags))));
            Ok(output.after(models.iter().flat_map(Model::warnings)))
        })
    }
}

/// `bmodel sensitivity`, from the draws saved at `fit` or else from a new fit. The output is doubtful if any quantity depends on the priors.
pub fn sensitivity(
    model: &Model,
    fit: Option<&Path>,
    options: &Options,
    format: Format,
    monitor: &Monitor,
) -> Result<Output> {
    command(|| {
        let found = super::fitted(model, fit, options, monitor)?.sensitivities()?;
        let mut output = Output::new(&found, format);
        output.is_doubtful |= found.quantities().iter().any(|quantity| quantity.diagnosis().is_some());
        Ok(output)
    })
}

/// `bmodel calibrate`: simulation-based calibration.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Calibrate {
    /// How many data sets to simulate and fit: 200 by default.
    pub rounds: usize,
    /// Saves the ranks in a `.json` file.
    pub output: Option<PathBuf>,
}

impl Default for Calibrate {
    fn default() -> Calibrate {
        Calibrate { rounds: 200, output: None }
    }
}

impl Calibrate {
    /// The output is doubtful if the inference is not calibrated. If it is cancelled, the finished rounds are saved.
    pub fn execute(&self, model: &Model, options: &Options, format: Format, monitor: &Monitor) -> Result<Output> {
        command(|| {
            let file = self.output.as_deref().map(|path| rank_file(path, &model.files(options))).transpose()?;
            Ok(show_calibration(&model.calibrate(self.rounds, &keeping_partial(options), monitor)?, file, format))
        })
    }
}

/// Ranks are saved as JSON, and draws never are.
pub(super) fn holds_ranks(path: &Path) -> bool {
    has_extension(path, "json")
}

pub(super) fn rank_file(path: &Path, inputs: &[PathBuf]) -> Result<TextFile> {
    let message = format!("ranks are saved as JSON, so {} should end in .json", path.display());
    match holds_ranks(path) {
        true => TextFile::new(path, inputs),
        false => Err(Error::new(ErrorKind::File, Code::WrongFileFormat, message, None)),
    }
}

pub(super) fn show_calibration(calibration: &Calibration, file: Option<TextFile>, format: Format) -> Output {
    let mut output = Output::new(calibration, format);
    file.into_iter().for_each(|file| output.add_failure(file.write(&format!("{}\n", calibration.json(&Flags)))));
    output.is_doubtful = calibration.is_calibrated() == Some(false) || calibration.unfinished_rounds() > 0;
    output.after(calibration.remarks().to_vec())
}
