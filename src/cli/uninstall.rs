//! `headroom uninstall`

use std::{fmt::Debug, time::Duration};

use anyhow::{Context, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::{
    admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
    coordination::v1::Lease,
    core::v1::{ConfigMap, Secret},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{DeleteParams, PartialObjectMeta},
};
use serde::de::DeserializeOwned;

use super::{
    connection::ConnectionFlags,
    process::print,
    values::{dns_label, duration},
};
use crate::{
    api::{
        checkpoint::ContainerCheckpoint,
        keys::{
            ACCOUNTS_CONFIG_MAP, CA_CONFIG_MAP, DEFAULT_NAMESPACE, DRY_RUN_LEASE, MANAGER,
            PROMISES_LEASE, TLS_SECRET,
        },
        node_headroom::NodeHeadroom,
    },
    colocation::admission::{MUTATING_CONFIGURATION, VALIDATING_CONFIGURATION},
    colocation::sharing,
    colocation::uninstall::{borrowers, close, drain, lenders, remove_resources, some_names},
    runtime::{
        client,
        cluster::is_held,
        requests::{has_code, ignore_missing, list_where},
        upstream::Upstream,
    },
};

const CONCURRENT_DELETES: usize = 16;

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// The operator's namespace
    #[arg(long, default_value = DEFAULT_NAMESPACE, value_parser = dns_label, value_name = "NAME")]
    namespace: String,
    /// Only say what would be done
    #[arg(long)]
    dry_run: bool,
    /// Evict the BE pods, in place of refusing while any runs
    #[arg(long)]
    drain: bool,
    /// How long to wait for evicted pods to go
    #[arg(long, default_value = "5m", value_parser = duration, value_name = "DURATION")]
    drain_timeout: Duration,
    /// Also delete the usage history
    #[arg(long)]
    delete_checkpoints: bool,
    /// Go on although a Deployment has the name of one of openFuyao's operators
    #[arg(long)]
    ignore_upstream: bool,
    #[command(flatten)]
    connection: ConnectionFlags,
}

impl Flags {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut config = self.connection.config().await?;
        config.default_namespace.clone_from(&self.namespace);
        let client = client::unlimited(config)?;
        self.ensure_nobody_writes(&client).await?;
        self.take_back_offers(&client).await?;
        self.lift_gates(&client).await?;
        let npu = crate::npu::uninstall(&client, self.dry_run).await?;
        print_lines(npu.lines)?;
        let grafana = crate::grafana::uninstall(client.clone(), self.dry_run).await;
        print_lines(grafana.context("cannot release the Grafana resources")?)?;
        let members = crate::members::uninstall(client.clone(), self.dry_run).await;
        print_lines(members.context("cannot forget the member clusters")?)?;

        for name in [
            MUTATING_CONFIGURATION,
            crate::npu::admission::WEBHOOK_CONFIGURATION,
        ] {
            self.delete(
                Api::<MutatingWebhookConfiguration>::all(client.clone()),
                name,
            )
            .await?;
        }
        self.delete(
            Api::<ValidatingWebhookConfiguration>::all(client.clone()),
            VALIDATING_CONFIGURATION,
        )
        .await?;
        self.delete(
            Api::<Secret>::default_namespaced(client.clone()),
            TLS_SECRET,
        )
        .await?;
        for name in [CA_CONFIG_MAP, ACCOUNTS_CONFIG_MAP] {
            self.delete(Api::<ConfigMap>::default_namespaced(client.clone()), name)
                .await?;
        }
        for lease in [MANAGER, DRY_RUN_LEASE, PROMISES_LEASE] {
            self.delete(Api::<Lease>::default_namespaced(client.clone()), lease)
                .await?;
        }
        self.delete_all(Api::<PartialObjectMeta<NodeHeadroom>>::all(client.clone()))
            .await?;
        if self.delete_checkpoints {
            self.delete_all(
                Api::<PartialObjectMeta<ContainerCheckpoint>>::default_namespaced(client),
            )
            .await?;
        }
        print(if self.dry_run {
            "This was a dry run: nothing has changed.\n"
        } else if npu.stack_stays {
            "Done, but the NPU stack still runs. Delete the manifests without the Namespace.\n"
        } else {
            "Done. The manifests can now be deleted.\n"
        })
    }

    async fn ensure_nobody_writes(&self, client: &Client) -> anyhow::Result<()> {
        // The offers and the webhook would be upstream's own.
        if !self.ignore_upstream {
            Upstream::MANAGER.ensure_stopped(client).await?;
            Upstream::NPU_OPERATOR.ensure_stopped(client).await?;
        }
        let lease = Api::<Lease>::default_namespaced(client.clone())
            .get_opt(MANAGER)
            .await
            .context("cannot read the Lease")?;
        ensure!(
            self.dry_run || !lease.as_ref().is_some_and(is_held),
            "the operator is still running and would put everything back. Stop it first: \
             kubectl -n {} scale deployment headroom --replicas=0",
            self.namespace,
        );
        Ok(())
    }

    async fn take_back_offers(&self, client: &Client) -> anyhow::Result<()> {
        let pods = borrowers(client).await.context("cannot list pods")?;
        ensure!(
            pods.is_empty() || self.drain,
            "{} pods use be-* resources ({}), and would fail at their kubelet's next restart. \
             Wait for them to finish, or pass --drain to evict them",
            pods.len(),
            some_names(&pods),
        );
        let nodes = lenders(client).await.context("cannot list nodes")?;
        if !self.dry_run {
            for node in &nodes {
                close(client, node)
                    .await
                    .with_context(|| format!("cannot close the offer of {node}"))?;
            }
            if self.drain {
                drain(client, self.drain_timeout).await?;
            }
            ensure!(
                borrowers(client).await?.is_empty(),
                "a BE pod has just been scheduled. The offers are now 0; run this again"
            );
        }
        if !pods.is_empty() {
            print(&format!(
                "evict {} BE pods ({})\n",
                pods.len(),
                some_names(&pods)
            ))?;
        }
        for node in nodes {
            if !self.dry_run {
                remove_resources(client, &node)
                    .await
                    .with_context(|| format!("cannot change the node {node}"))?;
            }
            print(&format!(
                "remove the be-* resources and the agent's label from Node {node}\n"
            ))?;
        }
        Ok(())
    }

    /// After the offers have gone, so that no pod takes one.
    async fn lift_gates(&self, client: &Client) -> anyhow::Result<()> {
        let pods = sharing::gated(client).await.context("cannot list pods")?;
        if pods.is_empty() {
            return Ok(());
        }
        let what = format!(
            "lift the scheduling gate of {} pods ({})",
            pods.len(),
            some_names(&pods)
        );
        if !self.dry_run {
            stream::iter(pods.iter().map(Ok))
                .try_for_each_concurrent(CONCURRENT_DELETES, |pod| sharing::lift_gate(client, pod))
                .await
                .with_context(|| format!("cannot {what}"))?;
        }
        print(&format!("{what}\n"))
    }

    async fn delete<K: Deletable>(&self, api: Api<K>, name: &str) -> anyhow::Result<()> {
        let what = format!("delete {} {name}", K::kind(&()));
        match api
            .delete(
                name,
                &DeleteParams {
                    dry_run: self.dry_run,
                    ..DeleteParams::default()
                },
            )
            .await
        {
            Ok(_) => print(&format!("{what}\n")),
            Err(error) if has_code(&error, 404) => Ok(()),
            Err(error) => Err(error).context(format!("cannot {what}")),
        }
    }

    async fn delete_all<K: Deletable>(&self, api: Api<PartialObjectMeta<K>>) -> anyhow::Result<()> {
        let what = format!("delete every {}", K::kind(&()));
        let names = match list_where(&api, "", |_| true).await {
            Err(error) if has_code(&error, 404) => Vec::new(),
            listed => listed.with_context(|| format!("cannot {what}"))?,
        };
        if names.is_empty() {
            return Ok(());
        }
        // One by one, as deleting a large collection outlasts a request's deadline.
        let delete = async |object: PartialObjectMeta<K>| {
            ignore_missing(
                api.delete(&object.name_any(), &DeleteParams::default())
                    .await,
            )
        };
        if !self.dry_run {
            stream::iter(names)
                .map(Ok)
                .try_for_each_concurrent(CONCURRENT_DELETES, delete)
                .await
                .with_context(|| format!("cannot {what}"))?;
        }
        print(&format!("{what}\n"))
    }
}

fn print_lines(lines: Vec<String>) -> anyhow::Result<()> {
    lines
        .iter()
        .try_for_each(|line| print(&format!("{line}\n")))
}

trait Deletable: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug {}

impl<K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug> Deletable for K {}
