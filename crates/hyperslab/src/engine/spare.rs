//! Memory for a chunk that is to be cached. Faulting it in takes half as long as decoding into it,
//! so while a read decodes one chunk, an idle thread makes the memory for the next ready.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use crate::Result;
use crate::codec::Arrangement;
use crate::model::Buffer;
use crate::runtime::{self, lock};

/// Less is faulted in before another thread wakes, and more comes in huge pages.
const WORTH_PREPARING: RangeInclusive<usize> = 128 << 10..=4 << 20;
const PAGE: usize = 4 << 10;

thread_local! {
    static SPARE: Cell<Buffer> = Cell::default();
}

/// A new buffer, and what `decode` says that it has filled it with.
pub fn filled(
    len: usize,
    decode: &(dyn Fn(&mut [u8]) -> Result<Arrangement> + Sync),
) -> Result<(Buffer, Arrangement)> {
    let mut buffer =
        Some(SPARE.take()).filter(|spare| spare.len() == len).map_or_else(|| Buffer::zeroed(len), Ok)?;
    if !WORTH_PREPARING.contains(&len) || runtime::threads() == 1 {
        return decode(&mut buffer).map(|arrangement| (buffer, arrangement));
    }
    let (decoded, next) = (Mutex::new((buffer, Arrangement::Elements)), Mutex::default());
    runtime::for_each(2, |task| {
        if task == 0 {
            let (buffer, arrangement) = &mut *lock(&decoded);
            *arrangement = decode(buffer)?;
        } else if let Ok(mut spare) = Buffer::zeroed(len) {
            spare.iter_mut().step_by(PAGE).for_each(|byte| *byte = 1);
            *lock(&next) = spare;
        }
        Ok(())
    })?;
    SPARE.set(std::mem::take(&mut lock(&next)));
    let (buffer, arrangement) = &mut *lock(&decoded);
    Ok((std::mem::take(buffer), *arrangement))
}
