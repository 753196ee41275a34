//! One HDF5 filter on one chunk. The input is, in little-endian order: the filter's number (2 bytes),
//! the decoded size (2), the count of parameters (1), the parameters (4 each) and the chunk.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[a, b, c, d, count], rest)) = bytes.split_first_chunk() else { return };
    let Some((parameters, stored)) = rest.split_at_checked(4 * usize::from(count)) else { return };
    let parameters: Vec<_> = parameters.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (id, size) = (u16::from_le_bytes([a, b]), u16::from_le_bytes([c, d]));
    _ = hyperslab::fuzzing::hdf5_filter(id, &parameters, stored, size.into());
});
