//! How writers in different processes keep out of each other's way.

use crate::Result;

/// Held until it is dropped.
#[must_use]
pub struct Lock {
    _held: Option<Box<dyn Send + Sync>>,
}

impl Lock {
    /// Where there is nobody to keep out, or no way to.
    pub fn none() -> Self {
        Self { _held: None }
    }

    pub fn until_dropped(held: impl Send + Sync + 'static) -> Self {
        Self { _held: Some(Box::new(held)) }
    }
}

/// What to do about another writer that holds the lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rival {
    /// For a lock that is held briefly.
    Await,
    Refuse,
}

impl Rival {
    pub fn allow_waiting(self) -> Result<()> {
        ensure!(
            self == Self::Await,
            Locked,
            "another program is writing to it; try again when that has ended"
        );
        Ok(())
    }
}
