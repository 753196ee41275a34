//! CF aggregations, in netCDF-3 or netCDF-4. A fuzzing build opens no fragment that they name.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if bytes.windows(15).any(|window| window == b"aggregated_data") {
        hyperslab_fuzz::read_file(b"", bytes);
    }
});
