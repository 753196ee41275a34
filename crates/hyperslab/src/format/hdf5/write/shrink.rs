//! Cuts an array with chunks to a smaller shape.
//!
//! The chunks that stay get a new index, and those that cross the new edge are stored again with
//! fill beyond it, since libhdf5 clears nothing when an array grows. All that is one transaction.

use super::chunks::Chunks;
use super::dataset::Target;
use super::header::Editor;
use super::index::survey::survey;
use super::{orphans, unfinished};
use crate::Result;
use crate::format::hdf5::dataset::State;
use crate::format::hdf5::element::Convention;
use crate::format::hdf5::message::kind;
use crate::format::hdf5::message::layout::{Chunking, IndexKind, Storage};
use crate::format::hdf5::object::ObjectRef;
use crate::layout::{ChunkSink, Stored};
use crate::model::zeroed_vec;
use crate::runtime::{self, lock};

/// The type of index in a layout message, and the bits of a page that libhdf5 gives it.
const FIXED_ARRAY: [u8; 2] = [3, 10];

/// Refuses a data set that cannot shrink.
pub fn check(object: &ObjectRef) -> Result<(Target, Chunking)> {
    let target = Target::open(object)?;
    let Storage::Chunked(chunking) = target.layout.storage.clone() else {
        bail!(Unsupported, "an array without chunks cannot shrink; `convert` copies a part of it")
    };
    Ok((target, chunking))
}

pub fn shrink(object: &ObjectRef, shape: &[u64]) -> Result<()> {
    check(object)?;
    unfinished::finish(object)?;
    let (old, chunking) = check(object)?;
    let (disk, reader) = (old.disk()?, old.reader(chunking.clone())?);
    let stored = State::load(object, Convention::H5py, Default::default())?.stored?;
    disk.together(|| {
        let (mut freed, dead) = (Vec::new(), std::sync::Mutex::new(Vec::new()));
        let chunks = survey(&reader, &mut freed)?;
        set_shape(&old, &chunking, shape)?;
        let (new, new_chunking) = check(object)?;
        let sink = Chunks::new(new_chunking, new)?;
        // How much of a chunk stays on each axis, unless all of it that was inside does.
        let staying = |coords: &[u64]| {
            let inside = |shape: &[u64]| -> Vec<u64> {
                let axes = coords.iter().zip(&chunking.shape).zip(shape);
                axes.map(|((at, &length), end)| end.saturating_sub(at.saturating_mul(length)).min(length))
                    .collect()
            };
            Some(inside(shape)).filter(|now| now.contains(&0) || *now != inside(&old.space.shape))
        };
        let (cut, whole): (Vec<_>, Vec<_>) =
            chunks.into_iter().partition(|chunk| staying(&chunk.coords).is_some());
        whole.into_iter().for_each(|chunk| sink.keep(chunk));
        let rewrite = |n: usize| {
            let inside = staying(&cut[n].coords).unwrap_or_default();
            let (is_gone, is_variable) = (inside.contains(&0), old.element.dtype.is_variable());
            if is_gone && !is_variable {
                return Ok(());
            }
            let (mut before, mut encoded) = (zeroed_vec(reader.chunk_size as usize)?, Vec::new());
            cut[n].decode(&reader, &old.filters, &mut before)?;
            let after =
                if is_gone { Vec::new() } else { cleared(&stored, &before, &chunking.shape, &inside)? };
            orphans::find(disk.file, &old.element, &before, &after, &mut lock(&dead))?;
            if is_gone {
                return Ok(());
            }
            old.filters.encode(&after, &mut encoded).and_then(|()| sink.put(&cut[n].coords, &encoded))
        };
        // Fill values of variable length go to one collection of the heap, in turn.
        let threads = if stored.owns_contents() { 1 } else { runtime::threads() };
        runtime::with_threads(threads, || runtime::for_each(cut.len(), rewrite))?;
        sink.commit()?;
        disk.release(freed.into_iter().chain(cut.iter().map(|chunk| chunk.extent)));
        super::heap::global::delete(disk, std::mem::take(&mut lock(&dead)))
    })
}

/// Gives the data set its shape, its old maximum, and no index.
fn set_shape(target: &Target, chunking: &Chunking, shape: &[u64]) -> Result<()> {
    const HAS_MAXIMUM: u8 = 1;
    let (disk, position) = (target.disk()?, target.layout.position);
    let mut editor = Editor::open(disk, target.address)?;
    let body = |kind| editor.find(kind).map(|message| message.body.clone()).unwrap_or_default();
    let (space, layout) = (body(kind::DATASPACE), body(kind::LAYOUT));
    let version = space.first().copied().unwrap_or_default();
    let mut out = disk.encoder();
    out.bytes(&[version, shape.len() as u8, HAS_MAXIMUM, u8::from(version > 1)]).pad_to(if version == 1 {
        8
    } else {
        4
    });
    let most = target.space.max_shape.iter().map(|most| most.unwrap_or(u64::MAX));
    shape.iter().copied().chain(most).for_each(|length| _ = out.length(length));
    editor.set(kind::DATASPACE, out.finish())?;
    if chunking.index == IndexKind::Implicit {
        // Without an index every chunk must exist, in one run.
        editor.set(
            kind::LAYOUT,
            out.bytes(&layout[..position - 1]).bytes(&FIXED_ARRAY).address(None).finish(),
        )?;
    } else {
        editor.overwrite(kind::LAYOUT, position, &out.address(None).finish())?;
    }
    editor.commit(disk).map(drop)
}

/// The elements of a chunk of this `shape`, with fill beyond the first `inside` on each axis.
fn cleared(stored: &Stored, elements: &[u8], shape: &[u64], inside: &[u64]) -> Result<Vec<u8>> {
    fn clear(stored: &Stored, block: &mut [u8], shape: &[u64], inside: &[u64]) -> Result<()> {
        if shape == inside {
            return Ok(());
        }
        let step = block.len() / shape[0] as usize;
        let (kept, cut) = block.split_at_mut(step * inside[0] as usize);
        stored.fill_elements(cut)?;
        kept.chunks_exact_mut(step).try_for_each(|inner| clear(stored, inner, &shape[1..], &inside[1..]))
    }
    let mut elements = elements.to_vec();
    clear(stored, &mut elements, shape, inside).map(|()| elements)
}
