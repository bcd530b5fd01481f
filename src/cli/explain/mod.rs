//! `headroom explain`

mod namespaces;
mod nodes;
mod pod;
mod text;

use anyhow::bail;

use super::{
    connection::ConnectionFlags,
    values::{Format, dns_label},
};
use crate::{api::keys::DEFAULT_NAMESPACE, runtime::client};

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// A node, with the pods that are charged most; `pod/NAME`, with why it waits or was evicted; or
    /// `namespaces`, with what each holds [default: all nodes]
    subject: Option<String>,
    /// The pod's namespace [default: the kubeconfig's]; for `namespaces`, the operator's [default:
    /// openfuyao-colocation]
    #[arg(short, long, value_parser = dns_label, value_name = "NAME")]
    namespace: Option<String>,
    /// In JSON, CPU is in millicores and memory in bytes
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
    #[command(flatten)]
    connection: ConnectionFlags,
}

impl Flags {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = client::unlimited(self.connection.config().await?)?;
        let (namespace, output) = (self.namespace.as_deref(), self.output);
        let Some(subject) = &self.subject else {
            return nodes::all(&client, output).await;
        };
        match subject.split_once('/') {
            None if subject == "namespaces" => {
                namespaces::all(&client, namespace.unwrap_or(DEFAULT_NAMESPACE), output).await
            }
            None => nodes::one(&client, subject, output).await,
            Some(("node" | "nodes", name)) => nodes::one(&client, name, output).await,
            Some(("pod" | "pods" | "po", name)) => {
                let namespace = namespace.unwrap_or(client.default_namespace());
                pod::one(&client, namespace, name, output).await
            }
            Some(_) => bail!("cannot explain {subject:?}: name a node, pod/NAME or namespaces"),
        }
    }
}
