//! Any text is refused with messages that render, or formats to a text that formats to itself.
#![no_main]

use bmodel::{Source, Style};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Source::new("fuzz", text).formatted() {
        Ok(once) => assert_eq!(Source::new("fuzz", &once).formatted().unwrap(), once),
        Err(error) => error.messages().iter().for_each(|message| drop(message.render(Style::default()))),
    }
});
