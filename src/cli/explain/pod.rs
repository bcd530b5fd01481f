//! Explains one pod to its owner, from what the `view` role of its namespace may read.

use anyhow::{anyhow, ensure};
use k8s_openapi::api::core::v1::Event;
use kube::{Api, Client, ResourceExt};
use serde::Serialize;

use super::text::{pair, selects};
use crate::{
    api::{
        keys::{FELL_BACK, FIELD_MANAGER, GATE, PROFILE_SKIPPED, WAITING},
        pod::SlimPod,
    },
    cli::{
        process::{print, print_json},
        values::Format,
    },
    model::qos::Class,
    runtime::requests::{explain, list_where},
};

#[derive(Serialize)]
struct Explained {
    pod: String,
    state: &'static str,
    message: String,
    /// The operator's, oldest first.
    events: Vec<String>,
}

pub async fn one(
    client: &Client,
    namespace: &str,
    name: &str,
    output: Format,
) -> anyhow::Result<()> {
    let refused = |error| {
        anyhow!(
            "cannot read pods and Events in {namespace}: {}",
            explain(&error)
        )
    };
    let pods = Api::<SlimPod>::namespaced(client.clone(), namespace);
    let pod = list_where(&pods, &selects("metadata.name", name), |_| true).await;
    let pod = pod.map_err(refused)?.pop();
    let about = format!(
        "involvedObject.kind=Pod,{}",
        selects("involvedObject.name", name)
    );
    let is_ours = |event: &Event| {
        event.reporting_component.as_deref() == Some(FIELD_MANAGER)
            && pod
                .as_ref()
                .is_none_or(|pod| pod.uid() == event.involved_object.uid)
    };
    let events = list_where(&Api::namespaced(client.clone(), namespace), &about, is_ours).await;
    let mut events = events.map_err(refused)?;
    ensure!(
        pod.is_some() || !events.is_empty(),
        "there is no pod {name:?} in {namespace}, and no Event about one; those last an hour"
    );
    events.sort_by_key(|event| event.event_time.as_ref().map(|time| time.0));
    let line = |it: Event| {
        format!(
            "{}: {}",
            it.reason.unwrap_or_default(),
            it.message.unwrap_or_default()
        )
    };

    let (state, message) = (pod.as_ref()).map_or(("Gone", "It no longer exists.".into()), state_of);
    let explained = Explained {
        pod: format!("{namespace}/{name}"),
        state,
        message,
        events: events.into_iter().map(line).collect(),
    };
    if let Format::Json = output {
        return print_json(&explained);
    }
    let mut text = format!("{}: {state}. {}\n", explained.pod, explained.message);
    for event in explained
        .events
        .iter()
        .filter(|it| **it != explained.message)
    {
        text += &format!("  Event {event}\n");
    }
    // Annotations are their owner's text, which must not steer a terminal.
    print(&text.replace(|it: char| it.is_control() && it != '\n', " "))
}

fn state_of(pod: &SlimPod) -> (&'static str, String) {
    let gates = pod
        .spec
        .scheduling_gates
        .iter()
        .map(|gate| gate.name.as_str());
    let others: Vec<_> = gates.filter(|name| *name != GATE).collect();
    let node = &pod.spec.node_name;
    if pod.class() != Class::BestEffort && pod.gate().is_none() {
        let why = pod
            .annotation(FELL_BACK)
            .or(pod.annotation(PROFILE_SKIPPED));
        let why = why
            .map(|why| format!(" It stayed native: {why}"))
            .unwrap_or_default();
        (
            "NotBestEffort",
            format!("headroom neither holds it back nor limits it.{why}"),
        )
    } else if pod.is_finished() || pod.metadata.deletion_timestamp.is_some() {
        ("Ending", "It has finished, or is being deleted.".into())
    } else if !others.is_empty() {
        (
            "Waiting",
            format!("Other scheduling gates hold it: {}.", others.join(", ")),
        )
    } else if pod.gate().is_some() {
        let unjudged = "It has no verdict yet. If that lasts, check that the operator runs.";
        (
            "Waiting",
            pod.annotation(WAITING).unwrap_or(unjudged).into(),
        )
    } else if node.is_empty() {
        let verdict = pod.unschedulable().unwrap_or("nothing yet.");
        (
            "Waiting",
            format!("It is with the scheduler, which says: {verdict}"),
        )
    } else {
        (
            "Running",
            format!(
                "It holds {} of the offer of {node}. {}",
                pair(pod.be_requests()),
                throttling(pod)
            ),
        )
    }
}

fn throttling(pod: &SlimPod) -> String {
    let limits = pod.containers().filter_map(|(_, container)| {
        let limit = container.resources.limits.be_cpu()?;
        Some(format!(
            "The container {} is throttled above its limit of {limit}. ",
            container.name
        ))
    });
    limits.collect::<String>()
        + "When the node's other pods need the CPU, BE pods share what is left in proportion to their requests."
}
