//! The parts of a Node that colocation needs.

use std::{collections::BTreeMap, net::SocketAddr};

use k8s_openapi::api::core::v1::{Node, Taint};
use kube::{Resource, ResourceExt, api::ObjectMeta};
use serde::Deserialize;

use super::{
    keys::{AGENT_LABEL, COLOCATION_LABEL, STOP_ANNOTATION},
    pod::ResourceList,
    slim,
};
use crate::model::{node::NodeFacts, offer::Published, tuning::Stop};

#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = Node)]
pub struct SlimNode {
    #[serde(deserialize_with = "slim::metadata")]
    pub metadata: ObjectMeta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Spec {
    unschedulable: bool,
    taints: Vec<Taint>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    capacity: ResourceList,
    allocatable: ResourceList,
    addresses: Vec<Address>,
    daemon_endpoints: DaemonEndpoints,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Address {
    r#type: String,
    address: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DaemonEndpoints {
    kubelet_endpoint: Endpoint,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Endpoint {
    #[serde(rename = "Port")]
    port: i64,
}

impl SlimNode {
    pub fn facts(&self) -> NodeFacts {
        let is_true = |label| {
            self.labels()
                .get(label)
                .is_some_and(|value| value == "true")
        };
        NodeFacts {
            uid: self.uid().unwrap_or_default().into(),
            resource_version: self.resource_version().unwrap_or_default().into(),
            labels: self
                .labels()
                .iter()
                .flat_map(|(key, value)| [key, "=", value, ","])
                .collect::<String>()
                .into(),
            colocation: is_true(COLOCATION_LABEL),
            keeps_agent: is_true(AGENT_LABEL),
            // A misspelt emergency stop still stops.
            stop: (self
                .annotations()
                .get(STOP_ANNOTATION)
                .map(|value| value.trim())
                .filter(|value| !value.is_empty()))
            .map(|value| {
                if value.eq_ignore_ascii_case("drain") {
                    Stop::Drain
                } else {
                    Stop::Paused
                }
            }),
            taints: self.taints(),
            capacity: self.status.capacity.native(),
            allocatable: self.status.allocatable.native(),
            kubelet: self.kubelet_address(),
        }
    }

    pub fn published(&self) -> Published {
        let amounts = |list: &ResourceList| (list.be_cpu(), list.be_memory());
        let (cpu, memory) = amounts(&self.status.allocatable);
        Published {
            cpu,
            memory,
            uneven: (cpu, memory) != amounts(&self.status.capacity),
        }
    }

    fn taints(&self) -> Box<[[Box<str>; 3]]> {
        let cordon = ["node.kubernetes.io/unschedulable", "", "NoSchedule"];
        (self.spec.taints.iter())
            .filter(|taint| taint.effect != "PreferNoSchedule")
            .map(|it| {
                [
                    it.key.as_str(),
                    it.value.as_deref().unwrap_or_default(),
                    &it.effect,
                ]
            })
            .chain(self.spec.unschedulable.then_some(cordon))
            .map(|taint| taint.map(Into::into))
            .collect()
    }

    fn kubelet_address(&self) -> Option<SocketAddr> {
        let of_type = |kind: &&str| {
            self.status
                .addresses
                .iter()
                .find(|address| address.r#type == *kind)
        };
        let ip = ["InternalIP", "ExternalIP"]
            .iter()
            .find_map(of_type)?
            .address
            .parse()
            .ok()?;
        let port = u16::try_from(self.status.daemon_endpoints.kubelet_endpoint.port)
            .ok()
            .filter(|port| *port != 0);
        Some(SocketAddr::new(ip, port.unwrap_or(10250)))
    }
}

/// Unpacks [`NodeFacts::labels`]. Neither a key nor a value can hold `=` or `,`.
pub fn labels_of(facts: &NodeFacts) -> BTreeMap<String, String> {
    let pairs = facts
        .labels
        .split(',')
        .filter_map(|pair| pair.split_once('='));
    pairs
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}
