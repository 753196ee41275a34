//! What the targets do with a dataset: a little of everything that a user can. Errors are expected.
//! A panic, an abort, a hang or a runaway allocation is a finding.

use hyperslab::{Array, Dataset, Index, OpenOptions, Query, Result, Selection};

const MOST_ARRAYS: usize = 24;
/// About the most bytes of one read, so that an honest, large array is not a finding.
const MOST_BYTES: usize = 32 << 10;

pub fn open(bytes: &[u8]) -> Result<Dataset> {
    hyperslab::set_threads(1);
    OpenOptions::new().open_bytes(bytes.to_vec())
}

/// Reads `bytes` if they begin with `signature`, which keeps a target to its own format.
pub fn read_file(signature: &[u8], bytes: &[u8]) {
    if bytes.starts_with(signature)
        && let Ok(dataset) = open(bytes)
    {
        read_dataset(&dataset);
    }
}

/// Reads a folder whose files follow one another, each a separator, a key, a line break and a value.
pub fn read_folder(mut bytes: &[u8]) {
    const SEPARATOR: &[u8] = b"\xffKEY";
    let mut files = Vec::new();
    while let Some(start) = memchr::memmem::rfind(bytes, SEPARATOR) {
        let entry = &bytes[start + SEPARATOR.len()..];
        if let Some(end) = memchr::memchr(b'\n', entry) {
            files.push((String::from_utf8_lossy(&entry[..end]).into_owned(), entry[end + 1..].to_vec()));
        }
        bytes = &bytes[..start];
    }
    hyperslab::set_threads(1);
    if let Ok(dataset) = hyperslab::fuzzing::open_folder(files) {
        read_dataset(&dataset);
    }
}

fn read_dataset(dataset: &Dataset) {
    _ = (dataset.attributes(), dataset.dimensions());
    dataset.walk().take(MOST_ARRAYS).flatten().for_each(|array| read_array(&array));
}

fn read_array(array: &Array) {
    _ = (array.attributes(), array.dims(), array.max_shape(), array.chunks(), array.shards());
    _ = (array.fill_value(), array.filters(), array.dtype().to_string());
    let (shape, size) = (array.shape(), array.dtype().size());
    if size > MOST_BYTES {
        return;
    }
    let side = ((MOST_BYTES / size.max(8)) as f64).powf(1.0 / shape.len().max(1) as f64) as i64;
    let first = Selection::new(shape.iter().map(|_| Index::from(..side)));
    // Backwards from the far end, in steps that cross the whole array.
    let step = |length: u64| -((length / side.min(3) as u64).saturating_add(1).min(i64::MAX as u64) as i64);
    let spread = shape.iter().map(|&length| Index::Slice { start: None, stop: None, step: step(length) });
    _ = (array.read_values(&first), array.explain(&first), array.read_values(&Selection::new(spread)));
    _ = array.decoded().map(|decoded| decoded.read_values(&first));
    if let Ok(coordinates) = array.coordinates()
        && coordinates.iter().all(|(coordinate, _)| is_small(coordinate))
    {
        _ = coordinates.locate(&Query::new().bbox(-20.0, 10.0, 60.0, 50.0));
    }
}

fn is_small(array: &Array) -> bool {
    array.shape().into_iter().fold(array.dtype().size() as u64, u64::saturating_mul) <= MOST_BYTES as u64
}
