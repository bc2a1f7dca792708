//! Threads, memory accounting and the shared cache.

pub(crate) mod cache;
pub(crate) mod job_list;
pub(crate) mod memory_pool;
pub(crate) mod ordered_queue;
pub(crate) mod page_queue;
pub(crate) mod resources;
pub(crate) mod sync;
pub(crate) mod task;
pub(crate) mod thread_pool;
