//! How many requests one server gets at a time. The number falls when the server says that they
//! come too fast, and climbs back as it accepts them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;

use super::io::MOST_CONNECTIONS;
use crate::Result;
use crate::runtime::{PerProcess, lock};

/// With these, a server that refuses a few requests in a hundred for other reasons keeps its speed.
const FALL: f64 = 0.7;
const CLIMB: f64 = 0.5;

static THROTTLES: PerProcess<Mutex<HashMap<String, Arc<Throttle>>>> = PerProcess::new();

pub struct Throttle {
    free: Semaphore,
    state: Mutex<State>,
}

struct State {
    allowed: f64,
    /// The turns that are free or taken. It follows `allowed` as they come back.
    turns: usize,
    /// How often `allowed` fell, and how many requests were accepted.
    falls: u64,
    accepted: u64,
}

/// The right to have one request under way. It is kept between tries, so that a refused request
/// does not make room for another.
pub struct Turn {
    throttle: Arc<Throttle>,
    /// The counts when this request last looked.
    falls: u64,
    accepted: u64,
}

impl Turn {
    pub async fn at(server: String) -> Result<Self> {
        let new = || {
            let state =
                State { allowed: MOST_CONNECTIONS as f64, turns: MOST_CONNECTIONS, falls: 0, accepted: 0 };
            Arc::new(Throttle { free: Semaphore::new(MOST_CONNECTIONS), state: Mutex::new(state) })
        };
        let throttle = lock(THROTTLES.get()).entry(server).or_insert_with(new).clone();
        throttle.free.acquire().await.map_err(|cause| error!(Io, "{cause}"))?.forget();
        let State { falls, accepted, .. } = *lock(&throttle.state);
        Ok(Self { throttle, falls, accepted })
    }

    pub fn accepted(&self) {
        let mut state = lock(&self.throttle.state);
        state.accepted += 1;
        state.allowed = (state.allowed + CLIMB).min(MOST_CONNECTIONS as f64);
    }

    /// Slows the server's requests down. It says whether others got through since the last try.
    pub fn refused(&mut self) -> bool {
        let mut state = lock(&self.throttle.state);
        // Requests that were sent together count once.
        if state.falls == self.falls {
            state.falls += 1;
            state.allowed = (state.allowed * FALL).max(1.0);
        }
        self.falls = state.falls;
        std::mem::replace(&mut self.accepted, state.accepted) != state.accepted
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut state = lock(&self.throttle.state);
        let others = state.turns - 1;
        let freed = (state.allowed as usize).saturating_sub(others);
        state.turns = others + freed;
        self.throttle.free.add_permits(freed);
    }
}
