//! Zarr's metadata, codecs and shards. The input is a whole store: its entries follow one another,
//! each a separator, a key, a line break and a value.

#![no_main]

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, json};

const SEPARATOR: &[u8] = b"\xffKEY";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut rest, mut entries) = (bytes, Map::new());
    while let Some(start) = memchr::memmem::rfind(rest, SEPARATOR) {
        let entry = &rest[start + SEPARATOR.len()..];
        if let Some(end) = memchr::memchr(b'\n', entry) {
            let value = format!("base64:{}", STANDARD.encode(&entry[end + 1..]));
            entries.insert(String::from_utf8_lossy(&entry[..end]).into_owned(), value.into());
        }
        rest = &rest[..start];
    }
    // References that hold their values are a store in memory.
    hyperslab_fuzz::read_file(b"{", json!({"version": 1, "refs": entries}).to_string().as_bytes());
});
