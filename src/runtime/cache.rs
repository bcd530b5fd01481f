//! What a watch keeps up to date: an [`Index`], of which [`Cache`] is the ready-made kind.

use std::{collections::BTreeMap, sync::Arc};

use futures::StreamExt;
use kube::{Resource, ResourceExt};
use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::Notify;

use super::watch::{Change, Listing, Watch, key_of};

/// Objects are known by [`key_of`]. One that can't be parsed leaves the index as it is.
pub trait Index<K>: Send + Sync {
    /// The reason of the Event about an object that can't be used.
    fn invalid_reason(&self) -> &'static str {
        "UnreadableObject"
    }

    /// An error is the note of that Event.
    fn apply(&self, key: &str, object: &K) -> Result<(), String>;
    fn remove(&self, key: &str);
    /// Removes whatever isn't `listed`.
    fn retain(&self, listed: &Listing);
}

/// Keeps `index` up to date until it is dropped. It is for caches that only a leader keeps; those
/// of every replica have a [controller](super::controller).
pub async fn follow<K: Resource>(mut watch: Watch<K>, index: impl Index<K>) {
    while let Some(change) = watch.changes.next().await {
        match change {
            Change::Listed(object) | Change::Applied(object) => {
                if let Err(cause) = index.apply(&key_of(&object), &object) {
                    tracing::warn!(name = key_of(&object), cause, "skipped an object");
                }
            }
            Change::Deleted(key) => index.remove(&key),
            Change::ListEnded(listed) => index.retain(&listed),
            Change::ListBegan | Change::Skipped(_) => {}
        }
    }
}

/// What we keep of each object of one kind, by key.
pub struct Cache<T> {
    rows: Arc<RwLock<BTreeMap<String, Row<T>>>>,
    /// Told when a value has changed, which a mere new resourceVersion doesn't do.
    changed: Arc<Notify>,
}

#[derive(Debug)]
pub struct Row<T> {
    pub resource_version: String,
    pub value: Arc<T>,
    /// It came in the answer to a write, so the watch may still bring older versions.
    is_ahead: bool,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self::notifying(&Arc::default())
    }
}

impl<T> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self {
            rows: self.rows.clone(),
            changed: self.changed.clone(),
        }
    }
}

impl<T> Cache<T> {
    pub fn notifying(changed: &Arc<Notify>) -> Self {
        Self {
            rows: Arc::default(),
            changed: changed.clone(),
        }
    }

    pub fn read(&self) -> RwLockReadGuard<'_, BTreeMap<String, Row<T>>> {
        self.rows.read()
    }

    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        Some(self.read().get(key)?.value.clone())
    }

    /// A copy, in the order of the keys.
    pub fn rows(&self) -> Vec<Row<T>> {
        let copy = |row: &Row<T>| Row {
            resource_version: row.resource_version.clone(),
            value: row.value.clone(),
            ..*row
        };
        self.read().values().map(copy).collect()
    }

    pub fn remove(&self, key: &str) {
        if self.rows.write().remove(key).is_some() {
            self.notify();
        }
    }

    pub fn notify(&self) {
        self.changed.notify_one();
    }

    /// The index that fills this cache with what `convert` keeps of each object. An object for
    /// which it returns `None` or an error is left out.
    pub fn index<K, F>(&self, convert: F) -> Converting<T, F>
    where
        F: Fn(&K) -> Result<Option<T>, String>,
    {
        Converting {
            cache: self.clone(),
            convert,
            invalid_reason: "UnreadableObject",
        }
    }
}

impl<T: PartialEq> Cache<T> {
    /// Takes in what the API server has just answered to a write, ahead of the watch. An object
    /// that has been deleted since stays deleted.
    pub fn learn(&self, object: &impl Resource, value: T) {
        let key = key_of(object);
        if self.get(&key).is_some() {
            self.store(&key, object, value, true);
        }
    }

    /// Like [`Self::learn`], for a write that created the object.
    pub fn learn_created(&self, object: &impl Resource, value: T) {
        self.store(&key_of(object), object, value, true);
    }

    fn store(&self, key: &str, object: &impl Resource, value: T, is_ahead: bool) {
        let resource_version = object.resource_version().unwrap_or_default();
        let mut rows = self.rows.write();
        let known = rows.get(key);
        // A late event must not undo a write, nor a late answer an event.
        let is_late = |row: &Row<T>| {
            let versions = (
                resource_version.parse::<u64>(),
                row.resource_version.parse(),
            );
            (is_ahead || row.is_ahead) && matches!(versions, (Ok(seen), Ok(known)) if seen < known)
        };
        if known.is_some_and(is_late) {
            return;
        }
        if known.is_none_or(|row| *row.value != value) {
            self.notify();
        }
        let row = Row {
            resource_version,
            value: Arc::new(value),
            is_ahead,
        };
        rows.insert(key.into(), row);
    }
}

pub struct Converting<T, F> {
    cache: Cache<T>,
    convert: F,
    invalid_reason: &'static str,
}

impl<T, F> Converting<T, F> {
    pub fn reporting(self, invalid_reason: &'static str) -> Self {
        Self {
            invalid_reason,
            ..self
        }
    }
}

impl<K: Resource, T: PartialEq + Send + Sync, F> Index<K> for Converting<T, F>
where
    F: Fn(&K) -> Result<Option<T>, String> + Send + Sync,
{
    fn invalid_reason(&self) -> &'static str {
        self.invalid_reason
    }

    fn apply(&self, key: &str, object: &K) -> Result<(), String> {
        match (self.convert)(object).inspect_err(|_| self.remove(key))? {
            Some(value) => self.cache.store(key, object, value, false),
            None => self.remove(key),
        }
        Ok(())
    }

    fn remove(&self, key: &str) {
        self.cache.remove(key);
    }

    fn retain(&self, listed: &Listing) {
        (self.cache.rows.write()).retain(|key, _| listed.contains(key));
        self.cache.notify();
    }
}
