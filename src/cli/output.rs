//! A file that is written whole or not at all.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::diagnostic::{Diagnostic, Result};

pub struct Pending {
    path: PathBuf,
    file: NamedTempFile,
}

fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot write {}: {cause}", path.display()))
}

impl Pending {
    /// Fails at once if the place cannot be written to.
    pub fn new(path: &Path) -> Result<Pending> {
        if path.is_dir() {
            return Err(cannot_write(path, "it is a directory"));
        }
        let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let file =
            tempfile::Builder::new().prefix(".bmodel").make_in(directory, |path| std::fs::File::create_new(path));
        Ok(Pending { path: path.to_owned(), file: file.map_err(|error| cannot_write(path, error.kind()))? })
    }

    /// Only now is an older file replaced.
    pub fn write<E: std::fmt::Display>(self, content: impl FnOnce(&mut dyn Write) -> Result<(), E>) -> Result<()> {
        let mut writer = BufWriter::new(self.file.as_file());
        content(&mut writer).map_err(|error| cannot_write(&self.path, error))?;
        writer
            .flush()
            .and_then(|()| self.file.as_file().sync_all())
            .map_err(|error| cannot_write(&self.path, error))?;
        drop(writer);
        self.file.persist(&self.path).map(drop).map_err(|error| cannot_write(&self.path, error.error))
    }
}
