//! Looks for openFuyao's own operators, which would fight us over the same objects.

use std::time::Duration;

use k8s_openapi::api::{
    apps::v1::Deployment,
    authorization::v1::{ResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec},
    core::v1::PodSpec,
};
use kube::{Api, Client, ResourceExt, api::ListParams};
use tracing::{info, warn};

use super::{
    client,
    cluster::{Cluster, ClusterOptions},
    metrics::Metrics,
    requests::explain,
};
use crate::api::keys::{DEFAULT_NAMESPACE, MANAGER};

const CHECK_PERIOD: Duration = Duration::from_secs(30);
const PAUSED_CHECK_PERIOD: Duration = Duration::from_secs(2);

/// One of openFuyao's operators. Anybody can give a Deployment its name, so one counts only in
/// openFuyao's namespace, or with a right that the real one can't do without.
#[derive(Clone, Copy)]
pub struct Upstream {
    deployment: &'static str,
    /// An API group, and a resource of it whose status the operator writes.
    writes: (&'static str, &'static str),
}

#[derive(Debug, thiserror::Error)]
pub enum UpstreamError {
    #[error(
        "openFuyao's {name} is still running, so headroom does not write. Stop it with \
         `kubectl -n {namespace} scale deployment {name} --replicas=0`, or compare the two with \
         --dry-run. If that Deployment is something else, pass --ignore-upstream"
    )]
    Running { namespace: String, name: String },
    #[error("cannot look for openFuyao's operators: {}", explain(.0))]
    Unknown(Box<kube::Error>),
}

impl From<kube::Error> for UpstreamError {
    fn from(error: kube::Error) -> Self {
        Self::Unknown(error.into())
    }
}

impl Upstream {
    pub const MANAGER: Self = Self {
        deployment: MANAGER,
        writes: ("", "nodes"),
    };
    pub const NPU_OPERATOR: Self = Self {
        deployment: "npu-operator",
        writes: ("npu.openfuyao.com", "npuclusterpolicies"),
    };

    pub async fn ensure_stopped(self, client: &Client) -> Result<(), UpstreamError> {
        let named = ListParams::default().fields(&format!("metadata.name={}", self.deployment));
        for deployment in Api::<Deployment>::all(client.clone()).list(&named).await? {
            let namespace = deployment.namespace().unwrap_or_default();
            if let Some(pod) = running_pod(&deployment)
                && (namespace == DEFAULT_NAMESPACE
                    || self.may_write(client, &namespace, pod).await?)
            {
                let name = deployment.name_any();
                return Err(UpstreamError::Running { namespace, name });
            }
        }
        Ok(())
    }

    async fn may_write(
        self,
        client: &Client,
        namespace: &str,
        pod: &PodSpec,
    ) -> kube::Result<bool> {
        let account = pod.service_account_name.as_deref().unwrap_or("default");
        let groups = ["system:authenticated", "system:serviceaccounts"].map(String::from);
        for verb in ["update", "patch"] {
            let spec = SubjectAccessReviewSpec {
                user: Some(format!("system:serviceaccount:{namespace}:{account}")),
                groups: Some([&groups[..], &[format!("{}:{namespace}", groups[1])]].concat()),
                resource_attributes: Some(ResourceAttributes {
                    group: Some(self.writes.0.into()),
                    resource: Some(self.writes.1.into()),
                    subresource: Some("status".into()),
                    verb: Some(verb.into()),
                    ..ResourceAttributes::default()
                }),
                ..SubjectAccessReviewSpec::default()
            };
            let review = SubjectAccessReview {
                spec,
                ..SubjectAccessReview::default()
            };
            let reviews = Api::<SubjectAccessReview>::all(client.clone());
            let answer = reviews.create(&Default::default(), &review).await?;
            if answer.status.is_some_and(|status| status.allowed) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Resolves once it is seen to run.
    async fn started(self, client: &Client) -> UpstreamError {
        loop {
            tokio::time::sleep(CHECK_PERIOD).await;
            if let Err(running @ UpstreamError::Running { .. }) = self.ensure_stopped(client).await
            {
                return running;
            }
        }
    }

    /// Resolves once it is known not to run.
    pub async fn stopped(self, client: &Client) {
        let mut paused = false;
        while let Err(error) = self.ensure_stopped(client).await {
            if !std::mem::replace(&mut paused, true) {
                warn!(%error, "the feature that replaces it is paused");
            }
            tokio::time::sleep(PAUSED_CHECK_PERIOD).await;
        }
        if paused {
            info!("openFuyao's {} has stopped", self.deployment);
        }
    }

    /// Runs `work` only while this operator doesn't run, anew after each pause.
    pub async fn while_stopped<F: Future<Output = ()>>(
        self,
        client: &Client,
        work: impl Fn() -> F,
    ) {
        loop {
            self.stopped(client).await;
            tokio::select! {
                () = work() => return,
                _ = self.started(client) => {}
            }
        }
    }
}

/// Connects, unless `manager` runs, and stops the cluster's tasks if it starts. It looks before the
/// election, since the Lease, the Service and the webhook configuration are the manager's too.
pub async fn connect_in_place_of(
    manager: Option<Upstream>,
    config: kube::Config,
    options: ClusterOptions,
    metrics: Metrics,
) -> anyhow::Result<Cluster> {
    let Some(manager) = manager else {
        return Ok(Cluster::connect(config, options, metrics)?);
    };
    let client = client::unlimited(config.clone())?;
    manager.ensure_stopped(&client).await?;
    let cluster = Cluster::connect(config, options, metrics)?;
    let tasks = cluster.tasks.clone();
    cluster.tasks.spawn("upstream check", async move {
        let running = manager.started(&client).await;
        tasks.fail("upstream check", format!("found that {running}"));
    });
    Ok(cluster)
}

/// Its pod, if it has replicas. A user may have kept upstream's Deployment and only changed its
/// image to ours.
fn running_pod(deployment: &Deployment) -> Option<&PodSpec> {
    let spec = deployment.spec.as_ref()?;
    let pod = spec.template.spec.as_ref()?;
    let mut images = pod.containers.iter().filter_map(|it| it.image.as_ref());
    let left = deployment
        .status
        .as_ref()
        .and_then(|status| status.replicas);
    let runs = spec.replicas.max(left) > Some(0);
    (runs && !images.any(|image| image.contains("headroom"))).then_some(pod)
}
