//! Icechunk's versions, snapshots and manifests. The input is a whole repository.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hyperslab_fuzz::read_folder(bytes));
