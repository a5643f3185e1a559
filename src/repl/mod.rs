use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Start {}

pub fn run(_: &Start, _: &crate::console::Console) -> Result<ExitCode, ExitCode> {
    Err(ExitCode::FAILURE)
}
