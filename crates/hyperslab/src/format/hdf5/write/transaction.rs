//! Changes that take several patches, such as a move from one group to another.
//!
//! The patches wait in memory, where reads of metadata see them, and reach the file in one system
//! call. So a kill, or a refusal halfway, leaves none of them made.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::disk::{Disk, Session};
use super::heap::global;
use super::space::Extent;
use crate::Result;
use crate::format::hdf5::header::TOMBSTONE;
use crate::format::hdf5::heap::global::HeapId;
use crate::runtime::lock;

#[derive(Default)]
pub struct Transaction {
    /// Addresses and their new bytes. A later patch may overlap an earlier one.
    pub patches: Vec<(u64, Vec<u8>)>,
    /// The end of each block that was allocated meanwhile, by its address.
    pub allocated: BTreeMap<u64, u64>,
    pub remains: Remains,
}

/// What is dead once a change is live.
#[derive(Default)]
pub struct Remains {
    /// The addresses of objects. Their first bytes are not among `extents`.
    pub objects: Vec<u64>,
    pub extents: Vec<Extent>,
    pub orphans: Vec<HeapId>,
}

impl Transaction {
    /// Whether nothing that is live can point to `address` yet.
    pub fn is_fresh(&self, address: u64) -> bool {
        self.allocated.range(..=address).next_back().is_some_and(|(_, &end)| address < end)
    }
}

impl Session {
    /// The `bytes` that were read at `address`, as the patches that wait will leave them.
    pub fn with_pending(&self, address: u64, bytes: Bytes) -> Bytes {
        let (end, mut patched) = (address + bytes.len() as u64, None);
        for (start, patch) in lock(&self.transaction).iter().flat_map(|open| &open.patches) {
            let (from, to) = (address.max(*start), end.min(start + patch.len() as u64));
            if from < to {
                let part = &patch[(from - start) as usize..(to - start) as usize];
                patched.get_or_insert_with(|| bytes.to_vec())[(from - address) as usize..][..part.len()]
                    .copy_from_slice(part);
            }
        }
        patched.map_or(bytes, Bytes::from)
    }
}

impl Disk<'_> {
    /// Makes all patches of `change` live at once, or none if it fails. Calls may nest.
    pub fn together<T>(self, change: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.pending(|_| ()).is_some() {
            return change();
        }
        *lock(&self.session.transaction) = Some(Transaction::default());
        let changed = change().and_then(|value| self.cover_new_space().map(|()| value));
        let Transaction { patches, allocated, remains } =
            lock(&self.session.transaction).take().unwrap_or_default();
        let value = changed.inspect_err(|_| {
            self.forget_session();
            self.release(allocated.iter().map(|(&address, &end)| Extent { address, len: end - address }));
        })?;
        self.patch_together(&patches).inspect_err(|_| self.forget_session())?;
        self.file.changed();
        self.bury(remains).map(|()| value)
    }

    /// Gives `action` the transaction, if one is open.
    pub(super) fn pending<T>(self, action: impl FnOnce(&mut Transaction) -> T) -> Option<T> {
        lock(&self.session.transaction).as_mut().map(action)
    }

    /// What the session remembers may rest on patches that were never made.
    fn forget_session(self) {
        *lock(&self.session.collection) = None;
        lock(&self.session.heaps).clear();
        self.file.relinked();
    }

    fn bury(self, Remains { objects, extents, orphans }: Remains) -> Result<()> {
        for address in objects {
            lock(&self.session.unfinished).remove(&address);
            self.write(address, &TOMBSTONE)?;
        }
        self.release(extents);
        global::delete(self, orphans)
    }
}
