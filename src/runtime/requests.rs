//! What API requests share: their parameters, their errors, and two that several features make.

use std::{fmt::Debug, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client,
    api::{DeleteParams, EvictParams, ListParams, PatchParams, PostParams, Preconditions},
};
use serde::de::DeserializeOwned;

use super::describe;
use crate::api::keys::FIELD_MANAGER;

/// An API error in the server's own words, where it has any.
pub fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => format!("{} ({})", status.message, status.code),
        other => describe(other),
    }
}

pub fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

/// How long the API server has asked us to wait; zero if it hasn't.
pub fn retry_after(error: &kube::Error) -> Duration {
    let details = match error {
        kube::Error::Api(status) => status.details.as_ref(),
        _ => None,
    };
    Duration::from_secs(details.map_or(0, |details| details.retry_after_seconds.into()))
}

/// For a request whose purpose is met if the object is gone.
pub fn ignore_missing<T>(result: kube::Result<T>) -> kube::Result<()> {
    match result {
        Err(error) if !has_code(&error, 404) => Err(error),
        _ => Ok(()),
    }
}

/// Through the Eviction API, so disruption budgets hold.
/// The UID guards against a later pod of the same name. A pod that is gone counts as evicted.
pub async fn evict_pod(
    client: &Client,
    namespace: &str,
    name: &str,
    uid: &str,
) -> kube::Result<()> {
    let preconditions = Preconditions {
        uid: Some(uid.into()),
        resource_version: None,
    };
    let params = EvictParams {
        delete_options: Some(DeleteParams::default().preconditions(preconditions)),
        post_options: post_params(),
    };
    let pods = Api::<Pod>::namespaced(client.clone(), namespace);
    ignore_missing(pods.evict(name, &params).await)
}

/// Lists page by page, and holds on only to the objects that `keep` wants.
pub async fn list_where<K>(
    api: &Api<K>,
    fields: &str,
    keep: impl Fn(&K) -> bool,
) -> kube::Result<Vec<K>>
where
    K: Clone + DeserializeOwned + Debug,
{
    let (mut kept, mut params) = (Vec::new(), ListParams::default().fields(fields).limit(500));
    loop {
        let page = api.list(&params).await?;
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        kept.extend(page.items.into_iter().filter(&keep));
        if params.continue_token.is_none() {
            return Ok(kept);
        }
    }
}

/// For server-side apply: our fields win over those of other managers.
pub fn apply_params() -> PatchParams {
    PatchParams::apply(FIELD_MANAGER).force()
}

/// For merge patches and JSON patches.
pub fn patch_params() -> PatchParams {
    PatchParams::apply(FIELD_MANAGER)
}

pub fn post_params() -> PostParams {
    PostParams {
        field_manager: Some(FIELD_MANAGER.into()),
        ..PostParams::default()
    }
}
