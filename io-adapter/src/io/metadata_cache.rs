//! Typed caches for what a format decodes once and reuses: indexes, dictionaries and pages.

use std::{
    any::TypeId,
    collections::{HashMap, HashSet},
    hash::{BuildHasher, Hash},
    ops::Deref,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use foldhash::fast::RandomState;

use crate::runtime::{
    cache::{Entry, EntryId, SharedCache},
    memory_pool::Reservation,
    sync::lock,
};

/// Identifies a cached value within one file.
///
/// Keys of different types never collide, so no other code can read or replace the values under a
/// private key type. A key must hold everything that its value depends on.
///
/// ```
/// #[derive(PartialEq, Eq, Hash)]
/// struct PageOffsetsKey {
///     row_group: usize,
///     column: usize,
/// }
///
/// impl io_adapter::CacheKey for PageOffsetsKey {
///     type Value = Vec<u64>;
/// }
/// ```
pub trait CacheKey: Eq + Hash + Send + Sync + 'static {
    /// The type of the value under such a key.
    type Value: Send + Sync + 'static;
}

/// A value from [`Input::cached`](crate::Input::cached), which counts against the memory limit of
/// its read while it is held.
#[derive(Debug)]
pub struct Cached<T> {
    pub(super) value: Arc<T>,
    /// `None` if a [`RowGroupCache`] holds the reservation, and for `Input::find_cached`.
    pub(super) _reservation: Option<Reservation>,
}

impl<T> Deref for Cached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The content of an [`Entry`].
struct KeyValue<K: CacheKey> {
    key: K,
    value: Arc<K::Value>,
}

/// A value and its size in bytes.
pub(super) struct SizedValue<T> {
    pub(super) value: Arc<T>,
    pub(super) size: usize,
}

impl<T: Send + Sync> SizedValue<T> {
    fn from_entry<K: CacheKey<Value = T>>(entry: &Entry, key: &K) -> Option<Self> {
        let content = entry.content.downcast_ref::<KeyValue<K>>()?;
        (content.key == *key).then(|| Self { value: content.value.clone(), size: entry.size })
    }

    fn to_entry<K: CacheKey<Value = T>>(&self, key: K) -> Entry {
        Entry { content: Arc::new(KeyValue { key, value: self.value.clone() }), size: self.size }
    }
}

/// One file's entries in the shared cache, which are removed when the file is closed.
pub(crate) struct FileCache {
    shared_cache: Arc<SharedCache>,
    file_id: u64,
    hasher: RandomState,
    inserted_ids: Mutex<HashSet<EntryId>>,
}

impl FileCache {
    pub(super) fn new(shared_cache: Arc<SharedCache>) -> Self {
        Self {
            file_id: shared_cache.allocate_file_id(),
            shared_cache,
            hasher: RandomState::default(),
            inserted_ids: Mutex::default(),
        }
    }

    pub(super) fn get<K: CacheKey>(&self, key: &K) -> Option<SizedValue<K::Value>> {
        SizedValue::from_entry(&self.shared_cache.get(&self.compute_id(key))?, key)
    }

    pub(super) fn insert<K: CacheKey>(&self, key: K, value: &SizedValue<K::Value>) {
        let id = self.compute_id(&key);
        lock(&self.inserted_ids).insert(id);
        self.shared_cache.insert(id, value.to_entry(key));
    }

    fn compute_id<K: CacheKey>(&self, key: &K) -> EntryId {
        let key_hash = self.hasher.hash_one(key);
        EntryId { file_id: self.file_id, key_type: TypeId::of::<K>(), key_hash }
    }
}

impl Drop for FileCache {
    fn drop(&mut self) {
        for id in lock(&self.inserted_ids).drain() {
            self.shared_cache.remove(&id);
        }
    }
}

/// Values that a scan caches only while it reads one row group, so that the scan does not evict
/// entries from the shared cache.
pub(crate) struct RowGroupCache {
    entries: Mutex<HashMap<EntryId, (Entry, Reservation), RandomState>>,
    /// The bytes that further values may still take.
    remaining_bytes: AtomicUsize,
}

impl RowGroupCache {
    pub(crate) fn new(capacity_bytes: usize) -> Self {
        Self { entries: Mutex::default(), remaining_bytes: AtomicUsize::new(capacity_bytes) }
    }

    /// Takes `size` bytes of the capacity. Returns `false` if fewer remain.
    pub(super) fn try_allocate(&self, size: usize) -> bool {
        let subtract = |remaining_bytes: usize| remaining_bytes.checked_sub(size);
        self.remaining_bytes.fetch_update(Relaxed, Relaxed, subtract).is_ok()
    }

    pub(super) fn get<K: CacheKey>(&self, file: &FileCache, key: &K) -> Option<Arc<K::Value>> {
        let entries = lock(&self.entries);
        let (entry, _) = entries.get(&file.compute_id(key))?;
        SizedValue::from_entry(entry, key).map(|sized_value| sized_value.value)
    }

    pub(super) fn insert<K: CacheKey>(
        &self,
        file: &FileCache,
        key: K,
        value: &SizedValue<K::Value>,
        reservation: Reservation,
    ) {
        let id = file.compute_id(&key);
        lock(&self.entries).insert(id, (value.to_entry(key), reservation));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// All keys of this type have the same hash.
    #[derive(PartialEq, Eq)]
    struct CollidingKey(u8);

    impl Hash for CollidingKey {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }

    impl CacheKey for CollidingKey {
        type Value = u8;
    }

    #[test]
    fn a_hash_collision_is_a_miss() {
        let cache = FileCache::new(Arc::new(SharedCache::new(1 << 20)));
        cache.insert(CollidingKey(1), &SizedValue { value: Arc::new(10), size: 1 });
        assert_eq!(cache.get(&CollidingKey(1)).map(|sized_value| *sized_value.value), Some(10));
        assert!(cache.get(&CollidingKey(2)).is_none());
    }
}
