//! A Zarr store in a zip file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hyperslab_fuzz::read_file(b"PK", bytes));
