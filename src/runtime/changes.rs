//! A watch for those who keep a copy: it also tells what was deleted while nobody was watching.

use std::{
    collections::HashSet,
    fmt::Debug,
    hash::{BuildHasher, RandomState},
};

use futures::{Stream, StreamExt};
use kube::{
    Api, Resource,
    runtime::watcher::{Config, Event},
};
use serde::de::DeserializeOwned;

use super::watch::watch;

pub enum Change<K> {
    ListBegan,
    Listed(K),
    /// Whatever isn't in it has been deleted.
    ListEnded(Listing),
    Applied(K),
    Deleted(K),
}

/// The keys of one complete list. It holds only their hashes, which take a tenth of the memory.
#[derive(Default)]
pub struct Listing {
    hasher: RandomState,
    hashes: HashSet<u64>,
}

impl Listing {
    pub fn contains(&self, key: &str) -> bool {
        self.hashes.contains(&self.hasher.hash_one(key))
    }

    pub(super) fn follow<K>(&mut self, event: Event<K>, key: fn(&K) -> String) -> Change<K> {
        match event {
            Event::Init => {
                self.hashes.clear();
                Change::ListBegan
            }
            Event::InitApply(object) => {
                self.hashes.insert(self.hasher.hash_one(&*key(&object)));
                Change::Listed(object)
            }
            Event::InitDone => Change::ListEnded(std::mem::take(self)),
            Event::Apply(object) => Change::Applied(object),
            Event::Delete(object) => Change::Deleted(object),
        }
    }
}

/// The stream never ends.
pub fn changes<K>(
    api: Api<K>,
    config: Config,
    key: fn(&K) -> String,
) -> impl Stream<Item = Change<K>> + Send + 'static
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let mut listing = Listing::default();
    watch(api, config).map(move |event| listing.follow(event, key))
}
