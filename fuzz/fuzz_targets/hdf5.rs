//! HDF5 and netCDF-4. A fuzzing build accepts any checksum on their metadata.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hyperslab_fuzz::read_file(b"\x89HDF", bytes));
