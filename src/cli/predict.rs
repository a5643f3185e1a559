use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Predict {}

pub fn run(_: &Predict, _: &crate::console::Console) -> Result<ExitCode, ExitCode> {
    Err(ExitCode::FAILURE)
}
