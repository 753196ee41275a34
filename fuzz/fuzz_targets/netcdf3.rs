//! netCDF-3 in its three variants, and the CF attributes in it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hyperslab_fuzz::read_file(b"CDF", bytes));
