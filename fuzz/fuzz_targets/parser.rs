#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| bmodel_fuzz::parser(input));
