//! Any text is refused with messages that render, or compiles, reduces and gives a gradient.
#![no_main]

use bmodel::{Data, Method, Model, Source, Style, commands};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A model may name any file, and the fuzzer must not go looking for them.
    if text.contains("from") {
        return;
    }
    let tried = Model::compile(&Source::new("fuzz", text), &Data::new()).and_then(|model| {
        commands::explain(&model, Method::Auto, commands::Format::Json)?;
        let mut density = model.unconstrained()?;
        let position = vec![0.3; density.dimensions()];
        density.evaluate(&position, &mut position.clone())?;
        density.values_at(&position, 1)
    });
    if let Err(error) = tried {
        error.messages().iter().for_each(|message| drop(message.render(Style::default())));
    }
});
