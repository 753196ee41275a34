//! Kerchunk references. A fuzzing build opens no file that they name.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hyperslab_fuzz::read_file(b"{", bytes));
