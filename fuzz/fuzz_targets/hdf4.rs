//! HDF4, its codecs and the HDF-EOS metadata in it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hyperslab_fuzz::read_file(b"\x0e\x03\x13\x01", bytes));
