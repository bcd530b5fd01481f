//! Namespaces and CRDs. They hold users' jobs, so they are created if absent and never owned.

use std::collections::BTreeSet;

use anyhow::anyhow;
use kube::{Client, ResourceExt, api::Patch};
use serde_json::{Value, json};

use crate::{
    npu::{component::Catalog, object::Key},
    runtime::requests::{explain, has_code, patch_params},
};

/// Creates those of `objects` that are absent. Returns the first failure, after trying them all.
pub async fn create_absent(client: &Client, objects: &[&Value]) -> anyhow::Result<()> {
    let create = async |object: &Value| {
        let key = Key::of(object);
        let api = key.api(client);
        let created = async {
            if api.get_metadata_opt(&key.name).await?.is_none() {
                // Without force, so that one created a moment ago is left as it is.
                api.patch(&key.name, &patch_params(), &Patch::Apply(object))
                    .await?;
            }
            Ok(())
        };
        match created.await {
            Err(error) if !has_code(&error, 409) => {
                Err(anyhow!("cannot create {key}: {}", explain(&error)))
            }
            _ => Ok(()),
        }
    };
    let mut outcome = Ok(());
    for object in objects {
        outcome = outcome.and(create(object).await);
    }
    outcome
}

/// Removes the references by which upstream's operator made the policy own them. Returns a line
/// for each.
pub async fn disown(
    client: &Client,
    catalog: &Catalog,
    policy_uid: &str,
    dry_run: bool,
) -> anyhow::Result<Vec<String>> {
    let key = |api_version: &str, kind: &str, name| Key {
        api_version: api_version.into(),
        kind: kind.into(),
        namespace: String::new(),
        name,
    };
    let mut keys = BTreeSet::new();
    for (_, definition) in catalog.iter() {
        let added = definition.volcano112.iter().flat_map(|it| &it.crds);
        let crds = definition.crds.iter().chain(added).map(|crd| crd.name());
        keys.extend(
            crds.map(|name| key("apiextensions.k8s.io/v1", "CustomResourceDefinition", name)),
        );
        keys.extend(
            definition
                .namespace
                .clone()
                .map(|name| key("v1", "Namespace", name)),
        );
    }
    let mut done = Vec::new();
    for key in keys {
        let api = key.api(client);
        let failed = |error| anyhow!("cannot release {key} from the policy: {}", explain(&error));
        let Some(mut live) = api.get_metadata_opt(&key.name).await.map_err(failed)? else {
            continue;
        };
        let version = live.resource_version();
        let owners = live.owner_references_mut();
        if owners
            .extract_if(.., |owner| owner.uid == policy_uid)
            .count()
            == 0
        {
            continue;
        }
        if !dry_run {
            let patch =
                json!({"metadata": {"resourceVersion": version, "ownerReferences": owners}});
            api.patch_metadata(&key.name, &patch_params(), &Patch::Merge(patch))
                .await
                .map_err(failed)?;
        }
        done.push(format!(
            "{key}: removed its owner reference to the NPUClusterPolicy"
        ));
    }
    Ok(done)
}
