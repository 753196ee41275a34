//! A lock between programs that share only a bucket: a hidden object, made by a conditional write.
//!
//! Nothing removes it when its holder is killed. So the holder keeps rewriting it, and a rival that
//! sees it unchanged for a whole term takes it over. No two clocks are compared. A holder that has
//! been silent for too long writes nothing more until it has found the object still its own.

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{DATE, ETAG, LAST_MODIFIED};
use tokio::time::{sleep, timeout};

use super::cloud::Cloud;
use super::exchange::Request;
use super::io::{self, Task};
use super::{Remote, operations};
use crate::runtime::{self, PerProcess, fork, lock};
use crate::store::{Lock, Rival, Span};
use crate::{ErrorKind, Result};

/// A lower `timeout` shortens it.
const LONGEST_TERM: Duration = Duration::from_secs(10);
const RENEWALS_IN_A_TERM: u32 = 8;
const LONGEST_RELEASE: Duration = Duration::from_secs(3);
/// How often in a row a rival's lock may have come and gone between a write and a read.
const MOST_UNSEEN: u32 = 50;
const GOOGLE_GENERATION: &str = "x-goog-generation";

/// The leases that the writes to one server depend on.
pub struct Leases(PerProcess<Mutex<Vec<Weak<Lease>>>>);

struct Lease {
    object: Remote,
    term: Duration,
    /// What the object's text starts with while it is ours.
    mark: String,
    /// When the last write of it began.
    renewed: Mutex<Instant>,
    /// Held during a renewal.
    turn: tokio::sync::Mutex<()>,
}

/// The object as it was read.
struct Found {
    text: String,
    /// What a conditional write names it by.
    version: Option<String>,
    /// By the server's own clock, which tells whole seconds.
    age: Duration,
}

impl Leases {
    pub fn new() -> Self {
        Self(PerProcess::new())
    }

    /// Fails if another program has taken one of them over.
    pub async fn confirm(&self) -> Result<()> {
        let held = Vec::from_iter(lock(self.0.get()).iter().filter_map(Weak::upgrade));
        for lease in held.iter().filter(|lease| !lease.is_safe()) {
            let _turn = lease.turn.lock().await;
            if !lease.is_safe() {
                lease.renew().await?;
            }
        }
        Ok(())
    }
}

pub fn take(object: Remote, rival: Rival) -> Result<Lock> {
    let term = LONGEST_TERM.min(object.server.timeout);
    // Forked children draw the same numbers.
    let mark = format!("{} {} {:032x} ", term.as_millis(), std::process::id(), fastrand::u128(..));
    let lease = Arc::new(Lease { object, term, mark, renewed: Instant::now().into(), turn: ().into() });
    let taking = lease.clone();
    match io::run(async move { taking.acquire(rival).await }) {
        // Whoever may not write the lock fails at the next write too, or goes without.
        Err(error) if error.kind() == ErrorKind::Permission => {
            note!(
                lease.object.name(),
                "this lock cannot be made ({error}), so let only one program write at a time"
            );
            return Ok(Lock::none());
        }
        taken => taken.map_err(|error| error.at("cannot lock it"))?,
    }
    let mut leases = lock(lease.object.server.leases.0.get());
    leases.retain(|other| other.strong_count() > 0);
    leases.push(Arc::downgrade(&lease));
    drop(leases);
    let renewing = Some(io::spawn(lease.clone().keep()));
    Ok(Lock::until_dropped(Held { lease, renewing, generation: fork::generation() }))
}

impl Lease {
    async fn acquire(&self, rival: Rival) -> Result<()> {
        let (mut watched, mut pause) = (None::<(String, Instant)>, Duration::from_millis(20));
        let mut unseen = 0;
        loop {
            let found = self.read().await?;
            if let Some(found) = found.as_ref().filter(|found| !found.text.is_empty()) {
                // A server may ignore conditions, and a write may succeed whose answer is lost.
                if found.text.starts_with(&self.mark) {
                    return Ok(());
                }
                if watched.as_ref().is_some_and(|(text, _)| *text != found.text) {
                    rival.allow_waiting()?;
                    watched = None;
                }
                let (_, since) = watched.get_or_insert_with(|| (found.text.clone(), Instant::now()));
                if since.elapsed().max(found.age) < found.term() {
                    sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
                    pause = (2 * pause).min(self.term / RENEWALS_IN_A_TERM / 2);
                    continue;
                }
            }
            let began = Instant::now();
            let is_written = self.write(found.as_ref()).await?;
            *lock(&self.renewed) = began;
            match self.read().await? {
                Some(found) if found.text.starts_with(&self.mark) => return Ok(()),
                // Whoever cannot read it back can hold no lock.
                None if is_written => {
                    _ = operations::delete(&self.object).await;
                    bail!(Permission, "the server does not show it");
                }
                None if unseen == MOST_UNSEEN => {
                    bail!(Locked, "the server neither shows it nor lets it be made")
                }
                None => unseen += 1,
                Some(_) => unseen = 0,
            }
            sleep(pause).await;
        }
    }

    async fn keep(self: Arc<Self>) -> Result<()> {
        loop {
            sleep(self.term / RENEWALS_IN_A_TERM).await;
            let _turn = self.turn.lock().await;
            // The next write finds out about a failure that lasts.
            _ = self.renew().await;
        }
    }

    /// Whether a write that starts now has time before a rival could take over.
    fn is_safe(&self) -> bool {
        lock(&self.renewed).elapsed() < self.term / 2
    }

    async fn renew(&self) -> Result<()> {
        let (began, mut ours) = (Instant::now(), self.read_own().await?);
        if ours.is_some() && !self.write(ours.as_ref()).await? {
            ours = self.read_own().await?;
        }
        ensure!(
            ours.is_some(),
            Locked,
            "another program has taken its lock, while this one could not renew it"
        );
        *lock(&self.renewed) = began;
        Ok(())
    }

    async fn release(&self, renewing: Option<Task<()>>) -> Result<()> {
        // A renewal that is on its way would bring the object back, so it ends first.
        let _turn = self.turn.lock().await;
        drop(renewing);
        if !self.is_safe() && self.read_own().await?.is_none() {
            return Ok(());
        }
        match operations::delete(&self.object).await {
            // An empty one is free too.
            Err(error) if error.kind() == ErrorKind::Permission => {
                operations::put(&self.object, Bytes::new()).await
            }
            deleted => deleted,
        }
    }

    async fn read_own(&self) -> Result<Option<Found>> {
        Ok(self.read().await?.filter(|found| found.text.starts_with(&self.mark)))
    }

    async fn read(&self) -> Result<Option<Found>> {
        let reply = match Request::get(&self.object, Span::All).urgently().succeed().await {
            // A bucket that may not be listed refuses a key that is not there.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Permission) => {
                return Ok(None);
            }
            reply => reply?,
        };
        let version = if self.is_googles() { reply.header(GOOGLE_GENERATION) } else { reply.header(ETAG) };
        let dates = reply.date(DATE).zip(reply.date(LAST_MODIFIED));
        let age = dates.and_then(|(now, written)| now.duration_since(written).ok()).unwrap_or_default();
        Ok(Some(Found {
            text: String::from_utf8_lossy(&reply.body).into_owned(),
            version: version.map(str::to_owned),
            age: age.saturating_sub(Duration::from_secs(1)),
        }))
    }

    /// Writes the object unless it has changed since it was `found`, and says whether it did.
    async fn write(&self, found: Option<&Found>) -> Result<bool> {
        let text = Bytes::from(format!("{}{:016x}", self.mark, fastrand::u64(..)));
        let plain = || operations::put_request(&self.object, text.clone()).urgently();
        let conditional = match (found.map(|found| found.version.as_deref()), self.is_googles()) {
            (None, true) => plain().with_header("x-goog-if-generation-match", "0"),
            (Some(Some(version)), true) => plain().with_header("x-goog-if-generation-match", version),
            (None, false) => plain().with_header("if-none-match", "*"),
            (Some(Some(version)), false) => plain().with_header("if-match", version),
            (Some(None), _) => plain(),
        };
        let reply = conditional.send().await?;
        match reply.status.as_u16() {
            200..300 => Ok(true),
            409 | 412 => Ok(false),
            404 if found.is_some() => Ok(false),
            // The server knows no conditions.
            400 | 501 => plain().succeed().await.map(|_| true),
            _ => Err(reply.failure(&self.object.server)),
        }
    }

    fn is_googles(&self) -> bool {
        self.object.server.cloud() == Some(Cloud::Google)
    }
}

impl Found {
    /// That of its holder, which the text starts with.
    fn term(&self) -> Duration {
        let millis = self.text.split(' ').next().and_then(|millis| millis.parse().ok());
        millis.map_or(LONGEST_TERM, Duration::from_millis).min(LONGEST_TERM)
    }
}

struct Held {
    lease: Arc<Lease>,
    renewing: Option<Task<()>>,
    generation: u32,
}

impl Drop for Held {
    fn drop(&mut self) {
        let (lease, renewing) = (self.lease.clone(), self.renewing.take());
        if self.generation != fork::generation() {
            return std::mem::forget(renewing);
        }
        lock(lease.object.server.leases.0.get()).retain(|other| other.as_ptr() != Arc::as_ptr(&lease));
        let release =
            async move { timeout(LONGEST_RELEASE, lease.release(renewing)).await.unwrap_or(Ok(())) };
        // One that is left behind only makes the next writer wait.
        _ = runtime::winding_up(|| io::run(release));
    }
}
