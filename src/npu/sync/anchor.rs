//! Keeps the garbage collector away from the stack until the operator lets it go.
//!
//! A foreground deletion removes a policy's objects at once, whatever finalizers the policy has,
//! unless they have another owner. The anchor is that owner. Afterwards nothing on those objects
//! tells a foreground deletion from `--cascade=orphan`; the canary, which only the policy owns,
//! does. Both are ClusterRoles without rules, as an owner of any object must be cluster-scoped.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::anyhow;
use k8s_openapi::api::rbac::v1::ClusterRole;
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, Patch},
};
use serde_json::{Value, json};

use crate::{
    api::npu::keys,
    npu::object::{Key, items},
    runtime::requests::{apply_params, explain, has_code},
};

pub const ANCHOR: &str = "headroom-npu-anchor";
pub const CANARY: &str = "headroom-npu-canary";

/// Returns the owner reference to the anchor, after creating it and the canary if `may_write`.
pub async fn ensure(
    client: &Client,
    labelled: &BTreeMap<Key, Arc<Value>>,
    policy: &Value,
    may_write: bool,
) -> anyhow::Result<Option<Value>> {
    let converge = async |name: &str, owners: &[&Value]| {
        let wanted = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": name, "labels": {keys::COMPONENT: "policy"}, "ownerReferences": owners},
        });
        let key = Key::of(&wanted);
        let is_settled = |live: &&Arc<Value>| {
            items(&live["metadata"]["ownerReferences"])
                .iter()
                .eq(owners.iter().copied())
        };
        match labelled.get(&key).filter(is_settled) {
            Some(live) => Ok(live["metadata"].clone()),
            None if !may_write => Ok(Value::Null),
            None => match key
                .api(client)
                .patch(name, &apply_params(), &Patch::Apply(wanted))
                .await
            {
                Ok(applied) => Ok(json!(applied.metadata)),
                Err(error) => Err(anyhow!("cannot apply {key}: {}", explain(&error))),
            },
        }
    };
    converge(CANARY, &[policy]).await?;
    let anchor = converge(ANCHOR, &[]).await?;
    Ok((anchor.is_object() && anchor["deletionTimestamp"].is_null()).then(|| {
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "name": ANCHOR, "uid": anchor["uid"]})
    }))
}

/// Whether a policy is being deleted with `--cascade=orphan`.
pub async fn is_orphaning(client: &Client, policy: &impl ResourceExt) -> anyhow::Result<bool> {
    if policy.finalizers().iter().any(|it| it == "orphan") {
        return Ok(true);
    }
    let canary = Api::<ClusterRole>::all(client.clone())
        .get_metadata_opt(CANARY)
        .await;
    let canary =
        canary.map_err(|error| anyhow!("cannot read ClusterRole {CANARY}: {}", explain(&error)))?;
    Ok(canary.is_some_and(|it| it.owner_references().is_empty()))
}

/// Deletes the anchor or the canary, and returns whether it was there.
pub async fn delete(client: &Client, name: &str, params: &DeleteParams) -> anyhow::Result<bool> {
    match Api::<ClusterRole>::all(client.clone())
        .delete(name, params)
        .await
    {
        Ok(_) => Ok(true),
        Err(error) if has_code(&error, 404) => Ok(false),
        Err(error) => Err(anyhow!(
            "cannot delete ClusterRole {name}: {}",
            explain(&error)
        )),
    }
}
