use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Calibrate {}

pub fn run(_: &Calibrate, _: &crate::console::Console) -> Result<ExitCode, ExitCode> {
    Err(ExitCode::FAILURE)
}
