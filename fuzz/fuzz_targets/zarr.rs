//! Zarr's metadata, codecs and shards. The input is a whole store.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hyperslab_fuzz::read_folder(bytes));
