//! Keeps a stretch of an uncompressed file whose columns are read one after another.
//!
//! A narrow column, such as one of many short record variables, costs a copy of the whole table.
//! So a table that is read again and again stays in the cache, like a chunk that is used in part.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::Result;
use crate::model::Buffer;
use crate::runtime::cache::{Cache, Key};
use crate::runtime::for_each_part;
use crate::store::Source;

/// A column holds at most this part of its table.
pub const NARROW: u64 = 16;
/// Keeping a table costs about as much as reading it this often.
const READS_BEFORE_KEEPING: u32 = 3;
/// The columns of a table start and end a little apart. Rounded to this, most have the same extent.
const ROUNDING: u64 = 64 << 10;
/// What one thread reads at a time.
const PART: usize = 1 << 20;

pub struct Table {
    /// Where `bytes` start in the file.
    pub offset: u64,
    pub bytes: Buffer,
}

#[derive(Default)]
struct Reads(AtomicU32);

/// The table around `span`, once it is worth keeping.
pub fn kept(cache: &Cache, source: &Source, span: Range<u64>) -> Result<Option<Arc<Table>>> {
    let fits = span.end - span.start <= cache.budget_for_chunks() as u64 / 2;
    let Some(revision) = fits.then(|| source.revision()).flatten() else { return Ok(None) };
    let offset = span.start - span.start % ROUNDING;
    let end = span.end.next_multiple_of(ROUNDING).min(source.len()?).max(span.end);
    let key = Key::from_slice(&[revision, Arc::as_ptr(source).addr() as u64, offset, end]);
    if let Some(table) = cache.get::<Table>(&key) {
        return Ok(Some(table));
    }
    let Some(reads) = cache.get::<Reads>(&key) else {
        cache.insert(key, Arc::new(Reads::default()), 0);
        return Ok(None);
    };
    if reads.0.fetch_add(1, Ordering::Relaxed) + 1 != READS_BEFORE_KEEPING {
        return Ok(None);
    }
    let mut bytes = Buffer::zeroed((end - offset) as usize)?;
    for_each_part(&mut bytes, PART, |start, part| source.read_at(offset + start as u64, part))?;
    let table = Arc::new(Table { offset, bytes });
    cache.insert(key, table.clone(), table.bytes.len());
    Ok(Some(table))
}
