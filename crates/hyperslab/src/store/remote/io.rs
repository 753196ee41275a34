//! The one thread that does all network I/O, with its connection pools, and the way to wait for it.
//!
//! Handles keep nothing from here, so those opened before a fork use the child's own thread.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use reqwest::{Certificate, Client};
use tokio::runtime::{Builder, Handle};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinHandle;

use crate::Result;
use crate::runtime::{POLL_INTERVAL, PerProcess, check_interrupt, lock};

/// The most requests on the wire. With the open files, that fits a limit of 256 descriptors.
pub const MOST_CONNECTIONS: usize = 64;

/// S3 closes a connection that has been idle for about 20 seconds.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);

static RUNTIME: PerProcess<Result<Handle>> = PerProcess::new();
static POOLS: PerProcess<Pools> = PerProcess::new();

struct Pools {
    /// By whether they are for HTTPS, and by their file of root certificates.
    clients: Mutex<HashMap<(bool, Option<String>), Client>>,
    slots: Semaphore,
}

impl Default for Pools {
    fn default() -> Self {
        Self { clients: Mutex::default(), slots: Semaphore::new(MOST_CONNECTIONS) }
    }
}

/// Gives TLS its algorithms. If the program has chosen others already, they serve as well.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
pub fn choose_cryptography() {
    _ = rustls::crypto::ring::default_provider().install_default();
}

/// Waits until one more request may be on the wire.
pub async fn slot() -> Result<SemaphorePermit<'static>> {
    POOLS.get().slots.acquire().await.map_err(|cause| error!(Io, "{cause}"))
}

/// A client that follows no redirect and decodes no content. Only a `secure` one pays for loading
/// root certificates: those in `ca_bundle`, or else the system's.
pub fn client(secure: bool, ca_bundle: Option<&str>) -> Result<Client> {
    let ca_bundle = ca_bundle.filter(|_| secure);
    Ok(match lock(&POOLS.get().clients).entry((secure, ca_bundle.map(str::to_owned))) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(place) => place.insert(new_client(secure, ca_bundle)?).clone(),
    })
}

fn new_client(secure: bool, ca_bundle: Option<&str>) -> Result<Client> {
    choose_cryptography();
    let builder = Client::builder()
        .user_agent(concat!("hyperslab/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        // HTTP/2 would put all requests on one connection, and stores limit each one's speed.
        .http1_only()
        .pool_max_idle_per_host(MOST_CONNECTIONS)
        .pool_idle_timeout(IDLE_TIMEOUT)
        // Another crate in the program may turn these features on.
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate();
    let builder = match ca_bundle {
        Some(path) => {
            builder.tls_certs_only(read_certificates(path, |pem| Certificate::from_pem_bundle(pem).ok())?)
        }
        None if secure => builder,
        None => builder.tls_certs_only([]),
    };
    builder.build().map_err(|cause| error!(Io, "cannot set up HTTP: {}", root_cause(cause)))
}

pub fn read_certificates<T>(path: &str, parse: impl FnOnce(&[u8]) -> Option<Vec<T>>) -> Result<Vec<T>> {
    let pem = std::fs::read(path)
        .map_err(|cause| error!(Invalid, "the CA bundle {path} cannot be read: {cause}"))?;
    let certificates = parse(&pem).filter(|certificates| !certificates.is_empty());
    certificates.ok_or_else(|| error!(Invalid, "the CA bundle {path} holds no certificate"))
}

/// What lies at the bottom of a failure. The layers above it add little but the URL, a secret.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

fn start_thread() -> Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    let serve = move || runtime.block_on(std::future::pending::<()>());
    thread::Builder::new().name("hyperslab-io".into()).spawn(serve)?;
    Ok(handle)
}

/// Work on the I/O thread. Dropping it cancels the work.
pub struct Task<T>(Result<JoinHandle<Result<T>>>);

pub fn spawn<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Task<T> {
    Task(RUNTIME.get_or_init(start_thread).as_ref().map(|runtime| runtime.spawn(work)).map_err(Clone::clone))
}

impl<T> Future for Task<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        let joined = Pin::new(self.0.as_mut().map_err(|error| error.clone())?).poll(context);
        joined.map(|result| result.map_err(|cause| error!(Io, "the request was lost: {cause}"))?)
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        if let Ok(handle) = &self.0 {
            handle.abort();
        }
    }
}

/// Blocks until `tasks` have ended, or the caller is interrupted.
pub fn wait<T>(tasks: impl Future<Output = Result<T>>) -> Result<T> {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    // Inside a caller's own tokio task, that task's budget would run out and never be renewed.
    let mut tasks = pin!(tokio::task::unconstrained(tasks));
    loop {
        check_interrupt()?;
        if let Poll::Ready(result) = tasks.as_mut().poll(&mut Context::from_waker(&waker)) {
            return result;
        }
        thread::park_timeout(POLL_INTERVAL);
    }
}

/// Does `work` on the I/O thread, and waits for it.
pub fn run<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    wait(spawn(work))
}
