//! Any bytes, as a table, as JSON or as saved draws, are read or refused with messages that render.
#![no_main]

use std::sync::LazyLock;

use bmodel::commands::{Format, Summary};
use bmodel::{Data, Model, Source, Style};

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = Source::new("fuzz", "data x = 1; data y = 1; m ~ Normal(0, 1); observe y ~ Normal(m, 1); query length(x)");
    let file = FOLDER.path().join(if bytes.starts_with(b"{") { "data.json" } else { "data.csv" });
    std::fs::write(&file, bytes).unwrap();
    let as_data = Model::compile(&source, &Data::new().file(&file)).err();
    for error in as_data.into_iter().chain(Summary::default().execute(&[file], Format::Json).err()) {
        error.messages().iter().for_each(|message| drop(message.render(Style::default())));
    }
});
