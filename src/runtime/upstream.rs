//! Looks for openFuyao's own operators, which would fight us over the same objects.

use std::time::Duration;

use k8s_openapi::api::apps::v1::Deployment;
use kube::{Api, Client, ResourceExt, api::ListParams};

use super::{
    client,
    cluster::{Cluster, ClusterOptions},
    metrics::Metrics,
    requests::explain,
    tasks::every,
};
pub use crate::api::keys::MANAGER;

pub const NPU_OPERATOR: &str = "npu-operator";
const CHECK_PERIOD: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum UpstreamError {
    #[error(
        "openFuyao's {name} is still running, so headroom does not write. Stop it with \
         `kubectl -n {namespace} scale deployment {name} --replicas=0`, or compare the two with \
         --dry-run. If that Deployment is something else, pass --ignore-upstream"
    )]
    Running { namespace: String, name: String },
    #[error("cannot look for openFuyao's operators: {0}")]
    Unknown(String),
}

/// Connects unless one of `rivals` runs. It looks before the election, whose Lease is theirs too.
pub async fn connect_in_place_of(
    rivals: Vec<&'static str>,
    config: kube::Config,
    options: ClusterOptions,
    metrics: Metrics,
) -> anyhow::Result<Cluster> {
    ensure_stopped(&client::unlimited(config.clone())?, &rivals).await?;
    let cluster = Cluster::connect(config, options, metrics)?;
    yield_to(&cluster, rivals);
    Ok(cluster)
}

/// `names` are those of Deployments, in any namespace.
pub async fn ensure_stopped(client: &Client, names: &[&str]) -> Result<(), UpstreamError> {
    let deployments = Api::<Deployment>::all(client.clone());
    for name in names {
        let named = ListParams::default().fields(&format!("metadata.name={name}"));
        let found = deployments
            .list(&named)
            .await
            .map_err(|error| UpstreamError::Unknown(explain(&error)))?;
        if let Some(running) = found.iter().find(|deployment| runs_upstream(deployment)) {
            return Err(UpstreamError::Running {
                namespace: running.namespace().unwrap_or_default(),
                name: running.name_any(),
            });
        }
    }
    Ok(())
}

/// Stops the cluster's tasks if one of them is started again.
fn yield_to(cluster: &Cluster, names: Vec<&'static str>) {
    let (client, tasks) = (cluster.client.clone(), cluster.tasks.clone());
    cluster.tasks.spawn("upstream check", async move {
        let mut checks = every(CHECK_PERIOD);
        loop {
            checks.tick().await;
            if let Err(running @ UpstreamError::Running { .. }) =
                ensure_stopped(&client, &names).await
            {
                return tasks.fail("upstream check", format!("found that {running}"));
            }
        }
    });
}

/// A user may have kept upstream's Deployment and only changed its image to ours.
fn runs_upstream(deployment: &Deployment) -> bool {
    let spec = deployment.spec.as_ref();
    let mut containers = spec
        .and_then(|spec| spec.template.spec.as_ref())
        .into_iter()
        .flat_map(|pod| &pod.containers);
    let is_ours = containers.any(|container| {
        container
            .image
            .as_ref()
            .is_some_and(|image| image.contains("headroom"))
    });
    let replicas = [
        spec.and_then(|spec| spec.replicas),
        deployment
            .status
            .as_ref()
            .and_then(|status| status.replicas),
    ];
    !is_ours && replicas.into_iter().flatten().any(|count| count > 0)
}
