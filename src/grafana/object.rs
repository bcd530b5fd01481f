//! Our writes to one dashboard or datasource in Kubernetes.

use std::sync::Arc;

use kube::{Api, Client, ResourceExt, api::Patch};
use serde_json::{Value, json};

use super::{
    claim::{ANNOTATION, Claim},
    kind::Kind,
    status::{Phase, progress},
};
use crate::runtime::{now, requests::patch_params};

/// Each write fails with a conflict unless `latest` is the API server's version, so that nothing
/// decided from a stale cache takes effect.
pub struct Object<K> {
    pub latest: Arc<K>,
    api: Api<K>,
}

impl<K: Kind> Object<K> {
    pub fn new(client: Client, latest: Arc<K>) -> Self {
        let api = Api::namespaced(client, &latest.namespace().unwrap_or_default());
        Self { latest, api }
    }

    pub fn has_finalizer(&self) -> bool {
        self.latest
            .finalizers()
            .iter()
            .any(|name| name == K::FINALIZER)
    }

    /// Sets the claim and the finalizer together, or with `None` removes both.
    pub async fn set_claim(&mut self, claim: Option<&Claim>) -> kube::Result<()> {
        let others = self.latest.finalizers().iter().map(String::as_str);
        let finalizers: Vec<_> = (others.filter(|name| *name != K::FINALIZER))
            .chain(claim.map(|_| K::FINALIZER))
            .collect();
        let patch = Patch::Merge(json!({"metadata": {
            "resourceVersion": self.latest.resource_version(),
            "finalizers": finalizers,
            "annotations": {ANNOTATION: claim.map(|claim| json!(claim).to_string())},
        }}));
        let name = self.latest.name_any();
        self.latest = self.api.patch(&name, &patch_params(), &patch).await?.into();
        Ok(())
    }

    /// `details` are the kind's own fields of the status. Returns whether anything was written.
    pub async fn set_phase(
        &mut self,
        phase: Phase<'_>,
        details: Option<Value>,
    ) -> kube::Result<bool> {
        let before = self.latest.progress();
        let after = progress(before, phase, self.latest.meta().generation, now());
        if details.is_none() && before == Some(&after) {
            return Ok(false);
        }
        let mut status = details.unwrap_or_default();
        json_patch::merge(&mut status, &json!(after));
        let patch = Patch::Merge(json!({
            "metadata": {"resourceVersion": self.latest.resource_version()},
            "status": status,
        }));
        let name = self.latest.name_any();
        self.latest = (self
            .api
            .patch_status(&name, &patch_params(), &patch)
            .await?)
            .into();
        Ok(true)
    }
}
