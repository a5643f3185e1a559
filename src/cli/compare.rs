use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Compare {}

pub fn run(_: &Compare, _: &crate::console::Console) -> Result<ExitCode, ExitCode> {
    Err(ExitCode::FAILURE)
}
