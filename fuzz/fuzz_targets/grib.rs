//! GRIB 1 and 2: templates, grids and packings.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hyperslab_fuzz::read_file(b"GRIB", bytes));
