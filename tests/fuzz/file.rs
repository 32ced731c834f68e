#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| mrhost::fuzz::file(bytes));
