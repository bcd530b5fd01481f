//! Members: its flags and wiring.

use std::sync::Arc;

use anyhow::ensure;
use futures::FutureExt;

use super::{controllers::Controller, run, values::dns_label};
use crate::{
    api::{Crd, member},
    members::{self, Settings},
    runtime::{
        cluster::Cluster,
        crds::{self, Ownership},
    },
};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Members")]
pub struct MembersFlags {
    /// Where the kubeconfig Secrets of member clusters are looked for [default: --namespace]
    #[arg(long, value_delimiter = ',', value_parser = dns_label, value_name = "LIST")]
    #[arg(action = clap::ArgAction::Set)]
    member_namespaces: Option<Vec<String>>,
}

pub fn crds() -> Vec<Crd> {
    vec![member::crd()]
}

impl MembersFlags {
    pub async fn start(&self, cluster: &Cluster, run: Arc<run::Flags>) -> anyhow::Result<()> {
        ensure!(
            run.runs(Controller::Colocation) || run.runs(Controller::Npu),
            "--controllers has members, but neither colocation nor npu to run on them"
        );
        if !run.dry_run {
            crds::install(cluster, crds(), Ownership::Ours).await?;
        }
        let namespaces = self.member_namespaces.clone();
        let settings = Settings {
            namespaces: namespaces
                .unwrap_or_else(|| vec![run.namespace.clone()])
                .into_iter()
                .collect(),
            rival: run.rival_manager(),
            election: run.election(None),
            launch: Box::new(move |member| launch(member, run.clone()).boxed()),
        };
        Ok(members::start(cluster, settings)?)
    }
}

async fn launch(member: Cluster, run: Arc<run::Flags>) -> anyhow::Result<()> {
    if run.runs(Controller::Colocation) {
        run.colocation
            .start_member(&member, run.sharing.rules(false), run.cache_sync_period)
            .await?;
    }
    if run.runs(Controller::Npu) {
        run.npu
            .start(
                &member,
                None,
                run.cache_sync_period,
                run.rival_npu_operator(),
            )
            .await?;
    }
    Ok(())
}
