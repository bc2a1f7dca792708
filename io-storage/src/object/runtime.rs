//! The tokio runtime and HTTP client behind the blocking API.
//!
//! Requests run on a dedicated runtime while the caller blocks on a standard channel. A caller on
//! another tokio runtime, even a single-threaded one, therefore neither panics nor deadlocks. The
//! connection pool is dedicated too, since a shared connection could be driven by the caller's
//! blocked runtime.

use std::{
    process,
    sync::{LazyLock, OnceLock, mpsc},
};

use io_api::{Error, Result};
use opendal::HttpTransporter;
use opendal_http_transport_reqwest::ReqwestTransport;
use tokio::runtime::{Builder, Runtime};

use crate::config::object::CONNECT_TIMEOUT;

static INITIAL_CONTEXT: LazyLock<NetworkContext> = LazyLock::new(NetworkContext::new);

/// The tokio runtime and HTTP client of one process, each created on first use.
struct NetworkContext {
    process_id: u32,
    runtime: OnceLock<Result<Runtime>>,
    transport: OnceLock<Result<HttpTransporter>>,
    /// The replacement that a forked child process uses, since it inherits no runtime threads.
    child_context: OnceLock<Box<Self>>,
}

impl NetworkContext {
    fn new() -> Self {
        Self {
            process_id: process::id(),
            runtime: OnceLock::new(),
            transport: OnceLock::new(),
            child_context: OnceLock::new(),
        }
    }

    fn for_this_process() -> &'static Self {
        let mut context = &*INITIAL_CONTEXT;
        while context.process_id != process::id() {
            context = context.child_context.get_or_init(|| Box::new(Self::new()));
        }
        context
    }
}

fn start_runtime() -> Result<Runtime> {
    let runtime = Builder::new_multi_thread().thread_name("physio-net").enable_all().build();
    runtime.map_err(|cause| Error::io("cannot start the network threads").with_cause(cause))
}

fn create_transport() -> Result<HttpTransporter> {
    let client = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).referer(false).build();
    let client = client.map_err(|cause| Error::io("cannot set up HTTPS").with_cause(cause))?;
    Ok(HttpTransporter::new(ReqwestTransport::new(client)))
}

pub(super) fn get_transport() -> Result<HttpTransporter> {
    NetworkContext::for_this_process().transport.get_or_init(create_transport).clone()
}

/// A handle to a spawned future.
pub(super) struct Task<T>(Result<mpsc::Receiver<Result<T>>>);

impl<T> Task<T> {
    pub(super) fn join(self) -> Result<T> {
        self.0?.recv().map_err(|_| Error::io("a network task stopped unexpectedly"))?
    }
}

pub(super) fn spawn<T: Send + 'static>(
    future: impl Future<Output = Result<T>> + Send + 'static,
) -> Task<T> {
    let runtime = NetworkContext::for_this_process().runtime.get_or_init(start_runtime);
    Task(runtime.as_ref().map_err(Error::clone).map(|runtime| {
        let (sender, receiver) = mpsc::sync_channel(1);
        runtime.spawn(async move { sender.send(future.await).is_ok() });
        receiver
    }))
}

pub(super) fn block_on<T: Send + 'static>(
    future: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    spawn(future).join()
}
