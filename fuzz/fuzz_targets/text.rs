//! What people type: selections, sections, coordinates and dates, time units, and settings files.

#![no_main]

use hyperslab::Selection;

const SHAPE: [u64; 3] = [7, 1 << 20, 5];

libfuzzer_sys::fuzz_target!(|text: &str| {
    for selection in [text.parse(), Selection::section(text)].into_iter().flatten() {
        _ = hyperslab::runs(&SHAPE, &selection).map(|runs| runs.take(16).count());
        _ = hyperslab::project(&SHAPE, &[3, 1000, 5], &selection).map(|chunks| chunks.take(16).count());
    }
    hyperslab::fuzzing::parse_text(text);
});
