//! What admission knows of the cluster, from which it builds each decision's [`Context`].

use std::{ops::Bound, sync::Arc, time::Duration};

use k8s_openapi::api::{core::v1 as core, scheduling::v1 as scheduling};
use kube::{Api, api::ObjectMeta, core::PartialObjectMeta, runtime::watcher::Config};
use tokio::time::timeout;

use super::{
    context::{Context, Settings},
    decide::{self, Verdict},
    limit_range::LimitRange,
    priority::{Priorities, PriorityClass},
    profiles::{self, Profile, last_change},
    quota::FullQuota,
};
use crate::{
    api::{
        colocation_profile::ColocationProfile,
        constraints::Labels,
        pod::{AdmissionPod, SlimPod},
        text::is_name,
    },
    colocation::sharing::{Ledger, Promises},
    model::{state::SharedState, time::Moment},
    runtime::{
        cache::Cache,
        cluster::Cluster,
        controller::start_controller,
        watch::{Watch, WatchStatus},
        webhook::{Admitted, Review},
    },
};

/// Half of what the API server gives the webhook that applies profiles.
const LOOKUP_TIMEOUT: Duration = Duration::from_millis(500);

pub struct AdmissionCache {
    settings: Settings,
    state: SharedState,
    ledger: Arc<Ledger>,
    promises: Option<Promises>,
    profiles: Cache<Profile>,
    namespaces: Cache<Namespace>,
    classes: Cache<PriorityClass>,
    limit_ranges: Cache<LimitRange>,
    full_quotas: Cache<FullQuota>,
    watches: Vec<WatchStatus>,
    namespace_api: Option<Api<core::Namespace>>,
}

#[derive(PartialEq)]
struct Namespace {
    labels: Labels,
    changed: Option<Moment>,
}

impl From<&ObjectMeta> for Namespace {
    fn from(metadata: &ObjectMeta) -> Self {
        Self {
            labels: metadata.labels.clone().unwrap_or_default(),
            changed: last_change(metadata),
        }
    }
}

impl AdmissionCache {
    /// A cache that is empty until [`Self::watch`].
    pub fn new(settings: Settings, state: SharedState, ledger: Arc<Ledger>) -> Self {
        Self {
            settings,
            state,
            ledger,
            promises: None,
            profiles: Cache::default(),
            namespaces: Cache::default(),
            classes: Cache::default(),
            limit_ranges: Cache::default(),
            full_quotas: Cache::default(),
            watches: Vec::new(),
            namespace_api: None,
        }
    }

    pub fn watch(mut self, cluster: &Cluster) -> Self {
        let profiles = self.profiles.index(|profile: &ColocationProfile| {
            let selects_nothing = |error| format!("this profile selects nothing: {error}");
            profile.try_into().map(Some).map_err(selects_nothing)
        });
        let profiles = profiles.reporting("InvalidProfile");
        let namespaces = (self.namespaces)
            .index(|it: &PartialObjectMeta<core::Namespace>| Ok(Some((&it.metadata).into())));
        let classes = (self.classes).index(|it: &scheduling::PriorityClass| Ok(Some(it.into())));
        let ranges = (self.limit_ranges).index(|it: &core::LimitRange| Ok(Some(it.into())));
        let quotas = (self.full_quotas).index(|it: &core::ResourceQuota| Ok(FullQuota::of(it)));
        let (client, all) = (&cluster.client, Config::default);
        self.watches = vec![
            start_controller(cluster, Watch::new(client, Api::all, all()), profiles),
            start_controller(cluster, Watch::new(client, Api::all, all()), namespaces),
            start_controller(cluster, Watch::new(client, Api::all, all()), classes),
            start_controller(cluster, Watch::new(client, Api::all, all()), ranges),
            start_controller(cluster, Watch::new(client, Api::all, all()), quotas),
        ];
        self.promises = Some(Promises::new(cluster, &self.ledger, &self.state));
        self.namespace_api = Some(Api::all(cluster.unfenced_client()));
        self
    }

    /// Resolves once the first lists are in.
    pub async fn listed(&self) {
        for watch in &self.watches {
            watch.listed().await;
        }
        self.ledger.listed().await;
    }

    pub(super) async fn mutate(self: Arc<Self>, review: Review<AdmissionPod>) -> Verdict {
        let (name, pod) = (&review.namespace, &review.pod);
        if review.old_pod.is_some() || self.settings.exempts(name) {
            return Ok(Admitted::default());
        }
        self.listed().await;
        let namespace = match profiles::is_eligible(pod) && !self.profiles.read().is_empty() {
            true => self.find_namespace(name).await,
            false => None,
        };
        let mut context = self.context(name, namespace.as_deref());
        if let Some(promises) = &self.promises
            && let Some(wanted) = decide::room_wanted(pod, &context)
        {
            context.promise =
                Some(Box::pin(promises.make(name, pod, wanted, review.dry_run)).await);
        }
        decide::mutate(pod, &context)
    }

    pub(super) async fn validate(self: Arc<Self>, review: Review<AdmissionPod>) -> Verdict {
        match &review.old_pod {
            _ if self.settings.exempts(&review.namespace) => Ok(Admitted::default()),
            Some(old) => decide::validate_update(old, &review.pod),
            None => {
                self.listed().await;
                decide::validate_creation(&review.pod, &self.context(&review.namespace, None))
            }
        }
    }

    /// Calls `judge` with the time when a stored pod's namespace last changed, and the pod's
    /// context. `None` for a pod that admission has nothing to do with.
    pub(super) fn with_stored<T>(
        &self,
        pod: &SlimPod,
        judge: impl FnOnce(Option<Moment>, &Context<'_>) -> Option<T>,
    ) -> Option<T> {
        let name = pod.metadata.namespace.as_deref()?;
        if self.settings.exempts(name) || (pod.level().is_none() && self.profiles.read().is_empty())
        {
            return None;
        }
        let namespace = self.namespaces.get(name);
        let changed = namespace.as_ref().and_then(|it| it.changed);
        judge(changed, &self.context(name, namespace.as_deref()))
    }

    /// The context in the namespace `name`. Without `namespace` it has no profiles.
    fn context<'a>(&'a self, name: &'a str, namespace: Option<&Namespace>) -> Context<'a> {
        let prefix = format!("{name}/");
        let mut profiles = starting_with(&self.profiles, "");
        profiles
            .retain(|profile| namespace.is_some_and(|it| profile.selects_namespace(&it.labels)));
        Context {
            settings: &self.settings,
            state: &self.state,
            ledger: &self.ledger,
            namespace: name,
            promise: None,
            priorities: Priorities {
                classes: starting_with(&self.classes, ""),
                for_every_level: self.settings.level_priorities,
            },
            profiles,
            limit_ranges: starting_with(&self.limit_ranges, &prefix),
            full_quotas: starting_with(&self.full_quotas, &prefix),
        }
    }

    /// Looks in the cache, then asks: a namespace's first pod can arrive before the watch's event.
    async fn find_namespace(&self, name: &str) -> Option<Arc<Namespace>> {
        if let Some(namespace) = self.namespaces.get(name) {
            return Some(namespace);
        }
        let api = self.namespace_api.as_ref().filter(|_| is_name(name))?;
        let found = timeout(LOOKUP_TIMEOUT, Box::pin(api.get_metadata(name))).await;
        Some(Arc::new((&found.ok()?.ok()?.metadata).into()))
    }
}

/// The values whose keys start with `prefix`.
fn starting_with<T>(cache: &Cache<T>, prefix: &str) -> Vec<Arc<T>> {
    let rows = cache.read();
    let rows = rows.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
    (rows.take_while(|(key, _)| key.starts_with(prefix)))
        .map(|(_, row)| row.value.clone())
        .collect()
}
