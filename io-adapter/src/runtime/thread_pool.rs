//! The worker threads.

use std::sync::{Arc, OnceLock};

use io_api::Result;
use rayon::ThreadPoolBuilder;

use super::task::Task;
use crate::config::{MIN_PARALLEL_BYTES, PREFETCH_WORKERS_PER_CORE, REMOTE_WORKERS_PER_CORE};

/// The kind of work that a pool runs, which determines its thread count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Workload {
    /// Decoding and encoding.
    Compute,
    /// Decoding that often waits for remote storage.
    RemoteRead,
    /// Waiting for remote storage.
    Prefetch,
}

/// A handle to the pool for one [`Workload`]. Each pool starts with its first task.
#[derive(Clone)]
pub(crate) struct ThreadPool {
    core_count: usize,
    workload: Workload,
    /// Indexed by workload. `None` if the threads could not be started.
    pools: Arc<[OnceLock<Option<rayon::ThreadPool>>; 3]>,
}

impl ThreadPool {
    pub(crate) fn new(core_count: usize) -> Self {
        Self { core_count: core_count.max(1), workload: Workload::Compute, pools: Arc::default() }
    }

    pub(crate) fn for_workload(&self, workload: Workload) -> Self {
        Self { workload, ..self.clone() }
    }

    pub(crate) fn core_count(&self) -> usize {
        self.core_count
    }

    /// The number of tasks that can run at once.
    pub(crate) fn worker_count(&self) -> usize {
        let workers_per_core = match self.workload {
            _ if self.core_count == 1 => 1,
            Workload::Compute => 1,
            Workload::RemoteRead => REMOTE_WORKERS_PER_CORE,
            Workload::Prefetch => PREFETCH_WORKERS_PER_CORE,
        };
        self.core_count.saturating_mul(workers_per_core)
    }

    /// Whether work of `work_bytes` decoded bytes is sent to the workers.
    pub(crate) fn is_parallel(&self, work_bytes: usize) -> bool {
        self.core_count > 1 && work_bytes >= MIN_PARALLEL_BYTES
    }

    /// Submits `job` to the workers if `is_parallel(work_bytes)` is true. Otherwise it runs when
    /// joined.
    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        work_bytes: usize,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Task<T> {
        Task::new(
            if self.is_parallel(work_bytes) { self.get_or_start_workers() } else { None },
            job,
        )
    }

    /// Submits `job` to the workers regardless of its size, because it waits for storage.
    pub(crate) fn spawn_io<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Task<T> {
        Task::new(self.get_or_start_workers(), job)
    }

    /// Submits `job` to the workers. It may never run, so nothing may depend on it.
    pub(crate) fn spawn_detached(&self, job: impl FnOnce() + Send + 'static) {
        if let Some(workers) = self.get_or_start_workers() {
            workers.spawn_fifo(job);
        }
    }

    /// Runs `jobs` on the workers and on this thread, and returns their results in order.
    pub(crate) fn run_jobs<T: Send + 'static>(
        &self,
        work_bytes: usize,
        jobs: impl ExactSizeIterator<Item = impl FnOnce() -> Result<T> + Send + 'static>,
    ) -> Result<Vec<T>> {
        if jobs.len() < 2 || !self.is_parallel(work_bytes) {
            return jobs.map(|job| job()).collect();
        }
        let tasks: Vec<_> = jobs.map(|job| self.spawn(work_bytes, job)).collect();
        tasks.iter().for_each(Task::run_if_pending);
        tasks.into_iter().map(Task::join).collect()
    }

    fn get_or_start_workers(&self) -> Option<&rayon::ThreadPool> {
        let build = || {
            let builder = ThreadPoolBuilder::new().num_threads(self.worker_count());
            let pool = builder.thread_name(|index| format!("physio-{index}")).build();
            pool.inspect_err(|error| tracing::warn!(%error, "cannot start worker threads")).ok()
        };
        self.pools[self.workload as usize].get_or_init(build).as_ref()
    }
}
