//! `bmodel fmt`: formats models in place.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::commands::Status;
use crate::console::Console;
use crate::diagnostic::{Result, Source};
use crate::report::Pending;
use crate::syntax::format;
use crate::workflow::read_source;

#[derive(clap::Args)]
pub struct Fmt {
    /// The models
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Change nothing; list the files that would change, and exit with status 1 if there are any
    #[arg(long)]
    check: bool,
}

/// A link stays a link, and the file keeps its permissions.
fn replace(path: &Path, text: &str) -> Result<()> {
    Pending::new(path, &[])?.write(|out| out.write_all(text.as_bytes()))
}

fn format_file(path: &Path, check: bool, console: &Console) -> Status {
    let source = read_source(path).map_err(|error| console.fail(&[error], &Source::new("", "")))?;
    let formatted = format(&source.text).map_err(|errors| console.fail(&errors, &source))?;
    if formatted == source.text {
        return Ok(ExitCode::SUCCESS);
    }
    if check {
        return console.print(&format!("{} is not formatted\n", source.name)).and(Err(ExitCode::FAILURE));
    }
    replace(path, &formatted).map_err(|error| console.fail(&[error], &source))?;
    console.print(&format!("formatted {}\n", source.name))
}

/// A file that fails does not stop those after it.
pub fn run(fmt: &Fmt, console: &Console) -> Status {
    let mut status = Ok(ExitCode::SUCCESS);
    for path in &fmt.files {
        status = status.and(format_file(path, fmt.check, console));
    }
    status
}
