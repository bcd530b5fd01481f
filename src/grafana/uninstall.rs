//! Frees objects from our finalizers, without a running operator.

use kube::{Api, Client, ResourceExt, api::ListParams};

use super::{claim::ANNOTATION, kind::Kind, object::Object};
use crate::{
    api::grafana::{dashboard::Dashboard, datasource::Datasource},
    runtime::{requests::has_code, watch::key_of},
};

/// Returns a line for each object. The objects, and their copies in Grafana, stay.
pub async fn uninstall(client: Client, dry_run: bool) -> kube::Result<Vec<String>> {
    let mut done = release::<Dashboard>(&client, dry_run).await?;
    done.extend(release::<Datasource>(&client, dry_run).await?);
    Ok(done)
}

async fn release<K: Kind>(client: &Client, dry_run: bool) -> kube::Result<Vec<String>> {
    let objects = match Api::<K>::all(client.clone())
        .list(&ListParams::default())
        .await
    {
        Err(error) if has_code(&error, 404) => return Ok(Vec::new()),
        listed => listed?,
    };
    let mut done = Vec::new();
    // The same finalizer without a claim is that of grafana-tools.
    for object in objects
        .into_iter()
        .filter(|object| object.annotations().contains_key(ANNOTATION))
    {
        done.push(format!(
            "remove the finalizer of {} {}",
            K::kind(&()),
            key_of(&object)
        ));
        if !dry_run {
            Object::new(client.clone(), object.into())
                .set_claim(None)
                .await?;
        }
    }
    Ok(done)
}
