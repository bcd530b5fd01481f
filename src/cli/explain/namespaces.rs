//! Explains what each namespace has of the offers.

use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};

use super::text::{pair, table};
use crate::{
    api::{
        accounts::{self, Account},
        keys::ACCOUNTS_CONFIG_MAP,
    },
    cli::{
        process::{print, print_json},
        values::Format,
    },
    runtime::requests::explain,
};

/// `home` is the operator's namespace.
pub async fn all(client: &Client, home: &str, output: Format) -> anyhow::Result<()> {
    let what = format!("the ConfigMap {home}/{ACCOUNTS_CONFIG_MAP}");
    let stored = Api::<ConfigMap>::namespaced(client.clone(), home)
        .get_opt(ACCOUNTS_CONFIG_MAP)
        .await
        .map_err(|error| anyhow!("cannot read {what}: {}", explain(&error)))?
        .with_context(|| {
            format!("{what} is missing: no operator there has seen a BE pod or usage yet")
        })?;
    let accounts = accounts::parse(&stored).with_context(|| format!("{what} is damaged"))?;
    let row = |(namespace, it): (&String, &Account)| {
        vec![
            namespace.clone(),
            pair(it.held),
            pair(it.used),
            it.waiting_pods.to_string(),
            pair(it.waiting),
            it.evictions.to_string(),
            pair(it.unused_requests),
        ]
    };
    let header = [
        "NAMESPACE",
        "HOLDS",
        "USES",
        "PODS WAITING",
        "WAITING FOR",
        "EVICTED",
        "UNUSED REQUESTS",
    ];
    match output {
        Format::Json => print_json(&accounts),
        Format::Text => print(&table(&header, accounts.iter().map(row))),
    }
}
