#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| bmodel_fuzz::data(input));
