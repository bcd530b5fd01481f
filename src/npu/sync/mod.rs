//! Applies the objects of a policy, and removes those that it no longer asks for.

pub mod anchor;
mod compare;
pub mod shared;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams, Patch, Preconditions},
    core::Selector,
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tracing::info;

use self::compare::{Ownership, ownership};
use super::{
    object::{Key, SERVICE_MONITOR, digest, items, text},
    render::Rendered,
};
use crate::{
    api::npu::keys,
    runtime::requests::{apply_params, explain, has_code, patch_params},
};

#[derive(Clone, Debug)]
pub enum SyncOutcome {
    /// Every object is as rendered. This is the workload, with its status.
    Synced(Arc<Value>),
    /// Upstream's DaemonSet is not taken over yet: until the nodes have its gate, its pods would go.
    AwaitsGates,
    /// Why something that differs is left so for now.
    Deferred(String),
    Conflict(Key),
    Failed(String),
}

/// How each object came back from our last apply, which a webhook may have changed. Applying the
/// same again would change nothing.
pub type Applied = Mutex<BTreeMap<Key, String>>;

pub struct Syncer<'a> {
    pub client: &'a Client,
    /// The owner reference to the policy.
    pub owner: Value,
    /// The references that each object should have: that one, and the anchor's. None during a
    /// deletion, when the garbage collector may have removed some.
    pub owners: Vec<Value>,
    pub labelled: &'a BTreeMap<Key, Arc<Value>>,
    pub applied: &'a Applied,
    pub is_paused: bool,
}

impl Syncer<'_> {
    /// Makes the objects of one component as they are rendered.
    pub async fn sync(&self, rendered: &Rendered, gates_are_open: bool) -> SyncOutcome {
        self.try_sync(rendered, gates_are_open)
            .await
            .unwrap_or_else(|stopped| stopped)
    }

    async fn try_sync(
        &self,
        rendered: &Rendered,
        gates_are_open: bool,
    ) -> Result<SyncOutcome, SyncOutcome> {
        // All are looked at first, so that nothing is added to someone else's installation.
        let mut found = Vec::new();
        for object in rendered.supporting.iter() {
            found.push(self.observe(object).await?);
        }
        let workload = self.observe(&rendered.workload).await?;
        for (object, live) in rendered.supporting.iter().zip(found) {
            self.converge(object, live).await?;
        }
        if let Some(live) = workload.as_deref()
            && rendered.component.is_per_node()
            && !self.is_paused
            && ownership(live, &self.owner) == Ownership::Upstream
        {
            if !gates_are_open {
                return Ok(SyncOutcome::AwaitsGates);
            }
            let labelled = self.label_pods(live, rendered).await;
            labelled.map_err(|error| failed("label the pods of", &Key::of(live), &error))?;
        }
        self.converge(&rendered.workload, workload)
            .await
            .map(SyncOutcome::Synced)
    }

    /// Returns the live object: from the cache if that is as it should be, else from the API server.
    async fn observe(&self, rendered: &Value) -> Result<Option<Arc<Value>>, SyncOutcome> {
        let key = Key::of(rendered);
        if let Some(cached) = self
            .labelled
            .get(&key)
            .filter(|it| self.is_settled(rendered, it))
        {
            return Ok(Some(cached.clone()));
        }
        match key
            .api(self.client)
            .get(&key.name)
            .await
            .map(|live| json!(live))
        {
            Ok(live) if ownership(&live, &self.owner) == Ownership::Foreign => {
                Err(SyncOutcome::Conflict(key))
            }
            Ok(live) => Ok(Some(Arc::new(live))),
            Err(error) if has_code(&error, 404) => Ok(None),
            Err(error) => Err(failed("read", &key, &error)),
        }
    }

    fn is_settled(&self, rendered: &Value, live: &Value) -> bool {
        live["metadata"]["deletionTimestamp"].is_null()
            && (compare::satisfies(
                live,
                &compare::completed(rendered, Some(live), &self.owners),
            ) || self.applied.lock().get(&Key::of(rendered))
                == Some(&self.apply_digest(rendered, live)))
    }

    fn apply_digest(&self, rendered: &Value, live: &Value) -> String {
        digest(&json!([rendered, self.owners])) + &compare::fingerprint(live)
    }

    async fn converge(
        &self,
        rendered: &Value,
        live: Option<Arc<Value>>,
    ) -> Result<Arc<Value>, SyncOutcome> {
        let key = Key::of(rendered);
        match live {
            Some(live) if self.is_settled(rendered, &live) => Ok(live),
            Some(live) if !live["metadata"]["deletionTimestamp"].is_null() => {
                Err(SyncOutcome::Deferred(format!("{key} is being deleted")))
            }
            _ if self.is_paused => Err(SyncOutcome::Deferred(format!(
                "{key} differs, and the policy is paused"
            ))),
            live => match self.apply(rendered, live.as_deref()).await {
                Ok(applied) => {
                    info!(object = %key, "applied");
                    self.applied
                        .lock()
                        .insert(key, self.apply_digest(rendered, &applied));
                    Ok(Arc::new(applied))
                }
                Err(error) if has_code(&error, 404) && key.kind == SERVICE_MONITOR => {
                    Err(SyncOutcome::Failed(
                        "serviceMonitor.enabled needs the Prometheus operator's CRD".into(),
                    ))
                }
                Err(error) => Err(failed("apply", &key, &error)),
            },
        }
    }

    async fn apply(&self, rendered: &Value, live: Option<&Value>) -> kube::Result<Value> {
        let key = Key::of(rendered);
        let api = key.api(self.client);
        if let Some((live, fields)) =
            live.and_then(|it| Some((it, compare::with_spec_as_ours(it)?)))
        {
            let version = &live["metadata"]["resourceVersion"];
            let patch = json!({"metadata": {"resourceVersion": version, "managedFields": fields}});
            api.patch(&key.name, &patch_params(), &Patch::Merge(patch))
                .await?;
        }
        let wanted = compare::completed(rendered, live, &self.owners);
        Ok(json!(
            api.patch(&key.name, &apply_params(), &Patch::Apply(wanted))
                .await?
        ))
    }

    /// Gives the pods of an adopted DaemonSet our label, as we watch no others.
    async fn label_pods(&self, daemon_set: &Value, rendered: &Rendered) -> kube::Result<()> {
        use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
        let selector =
            serde_json::from_value::<LabelSelector>(daemon_set["spec"]["selector"].clone());
        let selector = selector
            .ok()
            .and_then(|it| Selector::try_from(it).ok())
            .unwrap_or_default();
        let pods = Api::<Pod>::namespaced(self.client.clone(), &rendered.namespace);
        let patch =
            Patch::Merge(json!({"metadata": {"labels": {keys::COMPONENT: rendered.component}}}));
        let uid = text(&daemon_set["metadata"]["uid"]);
        for pod in pods
            .list_metadata(&ListParams::default().labels_from(&selector))
            .await?
        {
            if pod.owner_references().iter().any(|it| it.uid == uid)
                && !pod.labels().contains_key(keys::COMPONENT)
            {
                pods.patch_metadata(&pod.name_any(), &patch_params(), &patch)
                    .await?;
            }
        }
        Ok(())
    }

    /// Deletes what this policy owns and `stack` doesn't hold. Returns what went wrong.
    pub async fn prune(&self, stack: &[Rendered]) -> Vec<String> {
        let wanted: BTreeSet<_> = stack
            .iter()
            .flat_map(Rendered::owned)
            .map(Key::of)
            .collect();
        self.applied.lock().retain(|key, _| wanted.contains(key));
        let mut errors = Vec::new();
        for (key, live) in self
            .labelled
            .iter()
            .filter(|(key, _)| !wanted.contains(key) && key.name != anchor::CANARY)
        {
            let metadata = &live["metadata"];
            let is_owned = items(&metadata["ownerReferences"])
                .iter()
                .any(|it| it["uid"] == self.owner["uid"]);
            if !is_owned || !metadata["deletionTimestamp"].is_null() {
                continue;
            }
            let params = DeleteParams::background().preconditions(Preconditions {
                uid: Some(text(&metadata["uid"]).into()),
                resource_version: None,
            });
            match key.api(self.client).delete(&key.name, &params).await {
                Ok(_) => info!(object = %key, "deleted"),
                Err(error) if has_code(&error, 404) => {}
                Err(error) => errors.push(format!("cannot delete {key}: {}", explain(&error))),
            }
        }
        errors
    }
}

fn failed(verb: &str, key: &Key, error: &kube::Error) -> SyncOutcome {
    match has_code(error, 409) {
        true => SyncOutcome::Deferred(format!("{key} has just changed")),
        false => SyncOutcome::Failed(format!("cannot {verb} {key}: {}", explain(error))),
    }
}
