//! Global state that a forked child does not inherit.

use std::sync::OnceLock;

/// A lazy static with one value for each process. After a fork the parent's threads are gone and
/// its locks may be held for ever, so the child leaves the parent's value alone and makes its own.
pub struct PerProcess<T>(OnceLock<Box<Generation<T>>>);

struct Generation<T> {
    process: u32,
    value: T,
    child: PerProcess<T>,
}

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get_or_init(&self, make: impl Fn() -> T) -> &T {
        let (process, mut link) = (super::fork::generation(), self);
        loop {
            let generation =
                link.0.get_or_init(|| Box::new(Generation { process, value: make(), child: Self::new() }));
            if generation.process == process {
                return &generation.value;
            }
            link = &generation.child;
        }
    }

    pub fn get(&self) -> &T
    where
        T: Default,
    {
        self.get_or_init(T::default)
    }
}
