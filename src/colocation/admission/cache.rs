//! What admission knows of the cluster: profiles, namespace labels and default PriorityClasses.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use k8s_openapi::api::{core::v1::Namespace, scheduling::v1::PriorityClass};
use kube::{Api, Resource, ResourceExt, core::PartialObjectMeta, runtime::watcher::Config};
use parking_lot::RwLock;
use tokio::time::timeout;

use super::{
    decide::{self, Context, Settings, Verdict},
    pod::{Labels, Pod},
    profiles::{self, Profile},
};
use crate::{
    api::{colocation_profile::ColocationProfile, text::is_name},
    runtime::{
        changes::Listing,
        cluster::Cluster,
        events::Events,
        feed::{Index, feed},
    },
};

/// Half of what the API server gives the webhook that applies profiles.
const LOOKUP_TIMEOUT: Duration = Duration::from_millis(500);

/// The default is a cluster that has none of these.
#[derive(Clone, Default)]
pub struct AdmissionCache {
    known: Arc<RwLock<Known>>,
    namespaces: Option<Api<Namespace>>,
}

#[derive(Default)]
struct Known {
    profiles: BTreeMap<String, Profile>,
    namespaces: BTreeMap<String, Labels>,
    default_classes: BTreeSet<String>,
}

impl AdmissionCache {
    /// Returns once the first lists are in.
    pub async fn watch(cluster: &Cluster) -> Self {
        let known = Arc::<RwLock<Known>>::default();
        let (client, all) = (|| cluster.client.clone(), Config::default);
        let profiles = Profiles(known.clone(), cluster.events.clone());
        let (namespaces, classes) = (Namespaces(known.clone()), Classes(known.clone()));
        for synced in [
            feed(
                cluster,
                "colocationprofiles",
                Api::all(client()),
                all(),
                profiles,
            ),
            feed(cluster, "namespaces", Api::all(client()), all(), namespaces),
            feed(
                cluster,
                "priorityclasses",
                Api::all(client()),
                all(),
                classes,
            ),
        ] {
            synced.wait().await;
        }
        Self {
            known,
            namespaces: Some(Api::all(cluster.unfenced_client())),
        }
    }

    pub(super) async fn mutate(&self, pod: &Pod, namespace: &str, settings: &Settings) -> Verdict {
        let eligible = profiles::is_eligible(pod) && !self.known.read().profiles.is_empty();
        let looked_up = if eligible {
            self.look_up_if_new(namespace).await
        } else {
            None
        };
        let known = self.known.read();
        let labels = known.namespaces.get(namespace).or(looked_up.as_ref());
        let profile = labels
            .filter(|_| eligible)
            .and_then(|labels| profiles::select(known.profiles.values(), labels, &pod.labels()));
        let context = Context {
            settings,
            default_classes: &known.default_classes,
            profile,
        };
        decide::mutate(pod, &context)
    }

    /// A namespace's first pod can arrive before the watch has told of the namespace.
    async fn look_up_if_new(&self, namespace: &str) -> Option<Labels> {
        let is_new = !self.known.read().namespaces.contains_key(namespace);
        let api = self
            .namespaces
            .as_ref()
            .filter(|_| is_new && is_name(namespace))?;
        let found = timeout(LOOKUP_TIMEOUT, Box::pin(api.get_metadata(namespace))).await;
        found.ok()?.ok()?.metadata.labels
    }
}

struct Profiles(Arc<RwLock<Known>>, Events);

impl Index<ColocationProfile> for Profiles {
    fn apply(&self, object: &ColocationProfile) {
        match Profile::try_from(object) {
            Ok(profile) => drop(self.0.write().profiles.insert(object.name_any(), profile)),
            Err(error) => {
                self.remove(&object.name_any());
                let note = format!("this profile selects nothing: {error}");
                (self.1).warning(object.object_ref(&()), "InvalidProfile", note);
            }
        }
    }

    fn remove(&self, key: &str) {
        self.0.write().profiles.remove(key);
    }

    fn retain(&self, listed: &Listing) {
        let profiles = &mut self.0.write().profiles;
        profiles.retain(|name, _| listed.contains(name));
    }
}

struct Namespaces(Arc<RwLock<Known>>);

impl Index<PartialObjectMeta<Namespace>> for Namespaces {
    fn apply(&self, object: &PartialObjectMeta<Namespace>) {
        let namespaces = &mut self.0.write().namespaces;
        namespaces.insert(object.name_any(), object.labels().clone());
    }

    fn remove(&self, key: &str) {
        self.0.write().namespaces.remove(key);
    }

    fn retain(&self, listed: &Listing) {
        let namespaces = &mut self.0.write().namespaces;
        namespaces.retain(|name, _| listed.contains(name));
    }
}

struct Classes(Arc<RwLock<Known>>);

impl Index<PriorityClass> for Classes {
    fn apply(&self, object: &PriorityClass) {
        if object.global_default == Some(true) {
            self.0.write().default_classes.insert(object.name_any());
        } else {
            self.remove(&object.name_any());
        }
    }

    fn remove(&self, key: &str) {
        self.0.write().default_classes.remove(key);
    }

    fn retain(&self, listed: &Listing) {
        let classes = &mut self.0.write().default_classes;
        classes.retain(|name| listed.contains(name));
    }
}
