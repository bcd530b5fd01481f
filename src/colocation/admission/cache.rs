//! What admission knows of the cluster: profiles, namespace labels and default PriorityClasses.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use k8s_openapi::api::{core::v1::Namespace, scheduling::v1::PriorityClass};
use kube::{Api, ResourceExt, core::PartialObjectMeta, runtime::watcher::Config};
use tokio::time::timeout;

use super::{
    decide::{self, Context, Settings, Verdict},
    profiles::{self, Labels, Profile},
};
use crate::{
    api::{colocation_profile::ColocationProfile, pod::AdmissionPod, text::is_name},
    runtime::{
        cache::Cache,
        cluster::Cluster,
        controller::start_controller,
        watch::{Watch, WatchStatus},
    },
};

/// Half of what the API server gives the webhook that applies profiles.
const LOOKUP_TIMEOUT: Duration = Duration::from_millis(500);

/// The default is a cluster that has none of these.
#[derive(Clone, Default)]
pub struct AdmissionCache {
    profiles: Cache<Profile>,
    namespaces: Cache<Labels>,
    default_classes: Cache<()>,
    namespace_api: Option<Api<Namespace>>,
}

impl AdmissionCache {
    /// Returns once the first lists are in.
    pub async fn watch(cluster: &Cluster) -> Self {
        let cache = Self {
            namespace_api: Some(Api::all(cluster.unfenced_client())),
            ..Self::default()
        };
        let profiles = cache.profiles.index(|profile: &ColocationProfile| {
            let selects_nothing = |error| format!("this profile selects nothing: {error}");
            profile.try_into().map(Some).map_err(selects_nothing)
        });
        let namespaces = (cache.namespaces)
            .index(|namespace: &PartialObjectMeta<Namespace>| Ok(Some(namespace.labels().clone())));
        let classes = (cache.default_classes)
            .index(|class: &PriorityClass| Ok((class.global_default == Some(true)).then_some(())));
        let (client, all) = (&cluster.client, Config::default);
        let profiles = profiles.reporting("InvalidProfile");
        let watches = [
            start_controller(cluster, Watch::new(client, Api::all, all()), profiles),
            start_controller(cluster, Watch::new(client, Api::all, all()), namespaces),
            start_controller(cluster, Watch::new(client, Api::all, all()), classes),
        ];
        join_all(watches.iter().map(WatchStatus::listed)).await;
        cache
    }

    pub(super) async fn mutate(
        &self,
        pod: &AdmissionPod,
        namespace: &str,
        settings: &Settings,
    ) -> Verdict {
        let labels = match profiles::is_eligible(pod) && !self.profiles.read().is_empty() {
            true => self.labels_of(namespace).await,
            false => None,
        };
        let known = self.profiles.read();
        let known = known.values().map(|row| &*row.value);
        let context = Context {
            settings,
            default_classes: &self.default_classes.read().keys().cloned().collect(),
            profile: labels.and_then(|labels| profiles::select(known, &labels, pod.labels())),
        };
        decide::mutate(pod, &context)
    }

    /// A namespace's first pod can arrive before the watch has told of the namespace.
    async fn labels_of(&self, namespace: &str) -> Option<Arc<Labels>> {
        if let Some(labels) = self.namespaces.get(namespace) {
            return Some(labels);
        }
        let api = self.namespace_api.as_ref().filter(|_| is_name(namespace))?;
        let found = timeout(LOOKUP_TIMEOUT, Box::pin(api.get_metadata(namespace))).await;
        found.ok()?.ok()?.metadata.labels.map(Arc::new)
    }
}
