//! Explains the offers of all nodes, or of one.

use anyhow::{Context, anyhow};
use kube::{Api, Client, ResourceExt, api::ListParams, core::DeserializeGuard};
use serde::Serialize;

use super::text::{pair, selects, table};
use crate::{
    api::{
        keys::COLOCATION_LABEL,
        node_headroom::{NodeHeadroom, NodeHeadroomStatus},
        pod::{SlimPod, UNFINISHED},
    },
    cli::{
        process::{print, print_json},
        values::Format,
    },
    model::{calibration::Overruns, tuning::OfferPolicy, units::Resources},
    runtime::requests::{explain, has_code, list_where},
};

#[derive(Serialize)]
struct Explained {
    node: String,
    #[serde(flatten)]
    status: NodeHeadroomStatus,
}

pub async fn all(client: &Client, output: Format) -> anyhow::Result<()> {
    let nodes = fetch(client, None).await?;
    match output {
        Format::Json => print_json(&nodes),
        Format::Text if nodes.is_empty() => print(&format!(
            "No node offers anything. Label one {COLOCATION_LABEL}=true.\n"
        )),
        Format::Text => print(&cluster_text(&nodes)),
    }
}

pub async fn one(client: &Client, name: &str, output: Format) -> anyhow::Result<()> {
    let mut node = fetch(client, Some(name)).await?.pop().with_context(|| {
        format!("{name:?} has no NodeHeadroom: is it a node labelled {COLOCATION_LABEL}=true?")
    })?;
    // A pod that comes or goes costs its NodeHeadroom no write.
    let there = format!("{},{UNFINISHED}", selects("spec.nodeName", name));
    match list_where(
        &Api::<SlimPod>::all(client.clone()),
        &there,
        SlimPod::asks_for_be,
    )
    .await
    {
        Ok(pods) => node.status.breakdown.be_requests = pods.iter().map(SlimPod::be_requests).sum(),
        Err(error) => eprintln!(
            "warning: the BE requests may be behind: {}",
            explain(&error)
        ),
    }
    match output {
        Format::Json => print_json(&node),
        Format::Text => print(&node_text(&node)),
    }
}

async fn fetch(client: &Client, name: Option<&str>) -> anyhow::Result<Vec<Explained>> {
    let api = Api::<DeserializeGuard<NodeHeadroom>>::all(client.clone());
    let params = ListParams {
        field_selector: name.map(|name| selects("metadata.name", name)),
        ..ListParams::default()
    };
    let records = api.list(&params).await.map_err(|error| {
        if has_code(&error, 404) {
            anyhow!("this cluster has no NodeHeadrooms: the operator has not run here yet")
        } else {
            anyhow!("cannot list NodeHeadrooms: {}", explain(&error))
        }
    })?;
    let explained = |record: DeserializeGuard<NodeHeadroom>| {
        let node = record.name_any();
        let status = record
            .0
            .inspect_err(|error| eprintln!("warning: skipped {node}: {error}"))
            .ok()?
            .status?;
        Some(Explained { node, status })
    };
    Ok(records.into_iter().filter_map(explained).collect())
}

/// Such as `0.52%, 0.00%`.
fn rates(overruns: Overruns) -> String {
    overruns.ratios().map_or_else(
        || "-".into(),
        |[cpu, memory]| format!("{:.2}%, {:.2}%", 100.0 * cpu, 100.0 * memory),
    )
}

fn cluster_text(nodes: &[Explained]) -> String {
    let amounts = |NodeHeadroomStatus {
                       offer,
                       other_policy_offer,
                       breakdown: terms,
                       ..
                   }: &NodeHeadroomStatus| {
        [
            *offer,
            *other_policy_offer,
            terms.be_requests,
            terms.allocatable,
            terms.hls_requests,
            terms.demand,
        ]
    };
    let row = |name: &str, amounts: [Resources; 6], words: [String; 4]| {
        [&[name.to_owned()][..], &amounts.map(pair), &words].concat()
    };
    let rows = nodes.iter().map(|Explained { node, status }| {
        row(
            node,
            amounts(status),
            [
                rates(status.overruns),
                status.policy.as_str().into(),
                format!("{:?}", status.reason),
                format!("{:?}", status.protection),
            ],
        )
    });
    let totals =
        std::array::from_fn(|column| nodes.iter().map(|node| amounts(&node.status)[column]).sum());
    let mut overruns = Overruns::default();
    nodes
        .iter()
        .for_each(|node| overruns += node.status.overruns);
    let mut words: [String; 4] = Default::default();
    words[0] = rates(overruns);
    let header = [
        "NODE",
        "OFFER",
        "OTHER POLICY",
        "BE REQUESTS",
        "ALLOCATABLE",
        "HLS",
        "DEMAND",
        "OVERRUN",
        "POLICY",
        "REASON",
        "PROTECTION",
    ];
    table(&header, rows.chain([row("(total)", totals, words)]))
        + dry_run_note(nodes.iter().any(|node| node.status.dry_run))
}

fn node_text(Explained { node, status }: &Explained) -> String {
    let terms = &status.breakdown;
    let margin = format!("- {}", status.policy.margin_name());
    let demand = match status.policy {
        OfferPolicy::Percentile => "- demand, the higher of",
        OfferPolicy::Calibrated => "- demand, forecast from",
    };
    let other = format!("  {} would offer", status.policy.other().as_str());
    let sums = [
        ("  allocatable", terms.allocatable),
        (&margin, terms.overhead),
        ("- past the limits", terms.past_limits.unwrap_or_default()),
        ("- HLS requests", terms.hls_requests),
        (demand, terms.demand),
        ("    estimated", terms.estimated),
        ("    measured", terms.measured),
        ("- system excess", terms.system_excess),
        ("= room", terms.room),
        ("  offer", status.offer),
        (&other, status.other_policy_offer),
        ("  BE requests", terms.be_requests),
    ];
    let sums = sums.map(|(term, amounts)| {
        vec![
            term.into(),
            amounts.cpu.to_string(),
            amounts.memory.to_string(),
        ]
    });
    let pods = (status.contributors.iter()).map(|pod| {
        vec![
            pod.pod.clone(),
            pod.basis.clone(),
            pair(pod.charged),
            pair(pod.measured),
            pair(pod.requests),
        ]
    });
    let throttles: String = (status.throttles.iter())
        .map(|it| {
            let what = format!("{} {}", it.resource, it.device);
            format!(
                "Throttle on {}: {}. {}\n",
                what.trim_end(),
                it.reason,
                it.message
            )
        })
        .collect();
    format!(
        "{node}: {:?}. {}\nProtection: {:?}. ColocationPolicy: {}. Figures as of {}.\n{}\n{throttles}\n{}\n{}{}",
        status.reason,
        status.message,
        status.protection,
        status.colocation_policy.as_deref().unwrap_or("none"),
        status.update_time,
        risk_text(status),
        table(&["", "CPU", "MEMORY"], sums),
        table(&["POD", "BASIS", "CHARGED", "MEASURED", "REQUESTS"], pods),
        dry_run_note(status.dry_run),
    )
}

fn risk_text(status: &NodeHeadroomStatus) -> String {
    let aim = match status.policy {
        OfferPolicy::Percentile => String::new(),
        OfferPolicy::Calibrated => format!(
            ", at a risk of {} for CPU and {} for memory",
            status.risks.cpu.get(),
            status.risks.memory.get()
        ),
    };
    let measured = match status.overruns {
        Overruns { checked: 0, .. } => "No offer is an hour old yet, so none is checked".into(),
        overruns @ Overruns {
            checked,
            cpu,
            memory,
        } => format!(
            "Of {checked} offers checked, {cpu} were overrun on CPU and {memory} on memory ({})",
            rates(overruns)
        ),
    };
    let limits = status.limits.map(|limits| {
        let source = if status.limits_reported {
            "as its agent reports"
        } else {
            "as configured"
        };
        let (cpu, memory) = (limits.cpu_target.get(), limits.memory_watermark.get());
        format!("\nLimits, {source}: a CPU target of {cpu} and a memory watermark of {memory}.")
    });
    format!(
        "Policy: {}{aim}. {measured}.{}",
        status.policy.as_str(),
        limits.unwrap_or_default()
    )
}

fn dry_run_note(dry_run: bool) -> &'static str {
    if dry_run {
        "\nThis is a dry run: no offer is published.\n"
    } else {
        ""
    }
}
