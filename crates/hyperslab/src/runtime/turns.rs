//! The lock for work that is long, or during which foreign code runs.
//!
//! Claims are served in the order in which they come, and those that do not conflict run together.
//! A wait can be interrupted. Where a plain lock would hang, in a signal handler that comes back for
//! it or in a forked child, this one fails.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use super::{POLL_INTERVAL, check_interrupt, fork, lock};
use crate::Result;

pub enum Claim {
    Read,
    /// To replace a box of chunks of the array at a path.
    Chunks(String, Vec<Range<u64>>),
    All,
}

impl Claim {
    fn conflicts_with(&self, other: &Self) -> bool {
        let overlaps = |(a, b): (&Range<u64>, &Range<u64>)| a.start < b.end && b.start < a.end;
        match (self, other) {
            (Self::Read, Self::Read) => false,
            (Self::Chunks(ours, a), Self::Chunks(theirs, b)) => {
                ours == theirs && a.iter().zip(b).all(overlaps)
            }
            _ => true,
        }
    }
}

#[derive(Default)]
pub struct Turns {
    queue: Mutex<Queue>,
    left: Condvar,
}

#[derive(Default)]
struct Queue {
    /// Those that are being served, and those that wait.
    places: VecDeque<Place>,
    tickets: u64,
    sleepers: usize,
}

struct Place {
    ticket: u64,
    generation: u32,
    thread: ThreadId,
    claim: Claim,
}

/// Dropping it ends the turn.
pub struct Turn<'a> {
    turns: &'a Turns,
    ticket: u64,
}

impl Turns {
    pub fn take(&self, claim: Claim) -> Result<Turn<'_>> {
        let turn = Turn { turns: self, ticket: lock(&self.queue).join(claim)? };
        loop {
            let mut queue = lock(&self.queue);
            if queue.is_served(turn.ticket)? {
                return Ok(turn);
            }
            queue.sleepers += 1;
            self.left
                .wait_timeout(queue, POLL_INTERVAL)
                .unwrap_or_else(PoisonError::into_inner)
                .0
                .sleepers -= 1;
            check_interrupt()?;
        }
    }
}

impl Queue {
    fn join(&mut self, claim: Claim) -> Result<u64> {
        let thread = thread::current().id();
        let own = self.places.iter().position(|place| place.thread == thread);
        ensure!(
            own.is_none_or(|own| matches!((&self.places[own].claim, &claim), (Claim::Read, Claim::Read))),
            Locked,
            "it is in use by the call that this code has interrupted; in a signal handler, raise an exception or set a flag"
        );
        self.tickets += 1;
        let place = Place { ticket: self.tickets, generation: fork::generation(), thread, claim };
        // A read within a read must not wait for a change that waits for the outer one.
        self.places.insert(own.unwrap_or(self.places.len()), place);
        Ok(self.tickets)
    }

    fn is_served(&self, ticket: u64) -> Result<bool> {
        let at = self.places.iter().position(|place| place.ticket == ticket).expect("a turn has its place");
        let mut ahead = self.places.range(..at);
        let Some(rival) = ahead.find(|place| place.claim.conflicts_with(&self.places[at].claim)) else {
            return Ok(true);
        };
        ensure!(
            rival.generation == fork::generation(),
            Locked,
            "another thread was using it when this process was forked; open it again"
        );
        Ok(false)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut queue = lock(&self.turns.queue);
        queue.places.retain(|place| place.ticket != self.ticket);
        if queue.sleepers > 0 {
            self.turns.left.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ErrorKind, interruptible};

    #[test]
    fn only_claims_that_conflict_wait() {
        let turns = Turns::default();
        let chunks = |array: &str, rows| Claim::Chunks(array.into(), vec![rows, 0..2]);
        let is_served = |claim| {
            let take = || interruptible(|| true, || turns.take(claim).is_ok());
            thread::scope(|scope| scope.spawn(take).join().unwrap())
        };
        let first = turns.take(chunks("/a", 0..2)).unwrap();
        assert!(is_served(chunks("/a", 2..3)) && is_served(chunks("/b", 0..2)));
        assert!(!is_served(chunks("/a", 1..3)) && !is_served(Claim::Read));
        assert_eq!(turns.take(Claim::All).err().map(|error| error.kind()), Some(ErrorKind::Locked));
        drop(first);
        assert!(is_served(Claim::All));
    }
}
