//! Files of draws: our CSV, which R's `posterior` package reads, and CmdStan's.

mod columns;
mod read;
mod stan;
mod write;

use std::path::Path;

pub use write::{write_csv, write_groups_csv};

use crate::diagnostic::{Diagnostic, Result};
use crate::workflow::{Groups, Saved};

/// What a file of draws may hold.
pub enum Stored {
    Fit(Saved),
    Groups(Groups<Saved>),
}

pub fn read_stored(path: &Path) -> Result<Stored> {
    read::read_csv(path)
}

/// The draws of one fit.
pub fn read_draws(path: &Path) -> Result<Saved> {
    match read_stored(path)? {
        Stored::Fit(saved) => Ok(saved),
        Stored::Groups(groups) => {
            Err(Diagnostic::error(format!("{} holds a fit for each `{}`, and not one fit", path.display(), groups.by)))
        }
    }
}
