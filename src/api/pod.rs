//! The one reading of a Pod, for the operator, the webhook and the agent: its level, its containers,
//! and what they ask for.

mod record;
mod resources;

use compact_str::CompactString;
use kube::{ResourceExt, api::ObjectMeta};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

pub use self::{
    record::{Record, RecordEntry},
    resources::{Requirements, Resource, ResourceList},
};
use super::{
    keys::{GATE, QOS_LEVEL, RECORD},
    slim::{self, nullable, only_from_objects},
};
use crate::model::{
    pod::{self as model, Role, pod_total},
    qos::{Class, QosLevel},
    units::Resources,
    workloads::workload_key,
};

/// Selects the pods that take up room on a node. One that finishes looks deleted.
pub const OCCUPYING: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";

/// Selects those, and the pods that still wait for a node.
pub const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";

/// A pod as watches read it, which skips the bulky fields.
pub type SlimPod = Pod<IgnoredAny>;
/// A pod as admission reads it, which keeps the bulky fields as JSON for the rules that need them.
pub type AdmissionPod = Pod<Box<RawValue>>;

/// The parts of a Pod that colocation needs. `Raw` is the type of the bulky fields.
#[derive(Clone, Debug, Deserialize)]
#[serde(bound = "Raw: Default + Deserialize<'de>")]
pub struct Pod<Raw> {
    #[serde(deserialize_with = "slim::metadata")]
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Spec<Raw>,
    #[serde(default)]
    pub status: Status,
}

impl<Raw> k8s_openapi::Resource for Pod<Raw> {
    const API_VERSION: &str = "v1";
    const GROUP: &str = "";
    const KIND: &str = "Pod";
    const VERSION: &str = "v1";
    const URL_PATH_SEGMENT: &str = "pods";
    type Scope = k8s_openapi::NamespaceResourceScope;
}

impl<Raw> k8s_openapi::Metadata for Pod<Raw> {
    type Ty = ObjectMeta;

    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(remote = "Self", default, rename_all = "camelCase")]
#[serde(bound = "Raw: Default + Deserialize<'de>")]
pub struct Spec<Raw> {
    pub node_name: CompactString,
    pub scheduler_name: CompactString,
    pub priority_class_name: CompactString,
    pub restart_policy: CompactString,
    pub priority: i32,
    pub preemption_policy: CompactString,
    #[serde(deserialize_with = "nullable")]
    init_containers: Vec<Container<Raw>>,
    #[serde(deserialize_with = "nullable")]
    containers: Vec<Container<Raw>>,
    pub overhead: ResourceList,
    #[serde(deserialize_with = "nullable")]
    pub resources: Requirements,
    pub volumes: Raw,
    pub affinity: Box<RawValue>,
    pub node_selector: Box<RawValue>,
    pub tolerations: Box<RawValue>,
    #[serde(deserialize_with = "nullable")]
    topology_spread_constraints: Vec<IgnoredAny>,
    #[serde(deserialize_with = "nullable")]
    pub scheduling_gates: Vec<Gate>,
    pub active_deadline_seconds: Option<i64>,
    #[serde(deserialize_with = "nullable")]
    resource_claims: Vec<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(remote = "Self", default, rename_all = "camelCase")]
#[serde(bound = "Raw: Default + Deserialize<'de>")]
pub struct Container<Raw = IgnoredAny> {
    pub name: CompactString,
    #[serde(deserialize_with = "nullable")]
    pub resources: Requirements,
    restart_policy: CompactString,
    pub env: Raw,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Gate {
    pub name: CompactString,
}

only_from_objects!(Spec<Raw>);
only_from_objects!(Container<Raw>);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    phase: CompactString,
    conditions: Vec<Condition>,
    /// Replaced by a condition in Kubernetes 1.33.
    resize: CompactString,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: CompactString,
    reason: CompactString,
    message: CompactString,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: CompactString,
    #[serde(rename = "containerID")]
    container_id: CompactString,
    resources: Option<Requirements>,
    allocated_resources: ResourceList,
    state: ContainerState,
}

#[derive(Clone, Debug, Default, Deserialize)]
struct ContainerState {
    running: Option<IgnoredAny>,
    waiting: Option<Waiting>,
    terminated: Option<Terminated>,
}

impl ContainerState {
    fn is_running(&self) -> Option<bool> {
        let stopped = (self.waiting.is_some() || self.terminated.is_some()).then_some(false);
        self.running.map(|_| true).or(stopped)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Waiting {
    reason: CompactString,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terminated {
    exit_code: i32,
}

impl<Raw> Pod<Raw> {
    /// Every container, in the order in which they start.
    pub fn containers(&self) -> impl Iterator<Item = (Role, &Container<Raw>)> {
        let init = self.spec.init_containers.iter();
        let init = init.map(|container| match container.restart_policy.as_str() {
            "Always" => (Role::Sidecar, container),
            _ => (Role::Init, container),
        });
        init.chain(self.spec.containers.iter().map(|it| (Role::Main, it)))
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    /// Where our scheduling gate is among its gates.
    pub fn gate(&self) -> Option<usize> {
        (self.spec.scheduling_gates.iter()).position(|gate| gate.name == GATE)
    }

    /// The scheduler's words, if it has found no node.
    pub fn unschedulable(&self) -> Option<&str> {
        let mut conditions = self.status.conditions.iter();
        let found =
            conditions.find(|it| it.r#type == "PodScheduled" && it.reason == "Unschedulable");
        found.map(|condition| condition.message.as_str())
    }

    /// Whether it has wishes about its node that a preference of ours could outweigh.
    pub fn has_preferences(&self) -> bool {
        !self.spec.topology_spread_constraints.is_empty()
            || (self.spec.affinity.get()).contains("\"preferredDuringScheduling")
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        Some(self.annotations().get(key)?)
    }

    /// The level that its annotation names.
    pub fn level(&self) -> Option<QosLevel> {
        self.annotation(QOS_LEVEL)?.parse().ok()
    }

    /// The requests and limits of each container, and of the pod itself.
    fn resource_lists(&self) -> impl Iterator<Item = &ResourceList> {
        (self.containers().map(|(_, container)| &container.resources))
            .chain([&self.spec.resources])
            .flat_map(|resources| [&resources.requests, &resources.limits])
    }

    pub fn asks_for_be(&self) -> bool {
        (self.resource_lists()).any(|list| list.be.iter().any(Option::is_some))
    }

    /// Whether it asks for a vendor's resource, such as a GPU or an NPU, or claims a device.
    pub fn asks_for_devices(&self) -> bool {
        !self.spec.resource_claims.is_empty() || self.resource_lists().any(|list| list.has_devices)
    }

    pub fn class(&self) -> Class {
        let has_native = || (self.resource_lists()).any(|list| list.native() != Resources::ZERO);
        match self.level() {
            _ if self.asks_for_be() && !has_native() => Class::BestEffort,
            Some(QosLevel::Hls) => Class::Hls,
            _ => Class::Sampled,
        }
    }

    /// Its resource record, or an empty one if that is missing or unreadable.
    pub fn record(&self) -> Record {
        (self.annotation(RECORD))
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default()
    }

    /// The pod-level be-* limits, which the webhook moved to the resource record. 0 is none.
    pub fn be_pod_limits(&self) -> Resources {
        self.record().pod.unwrap_or_default().limits.best_effort()
    }

    pub fn be_requests(&self) -> Resources {
        pod_total(
            self.containers()
                .map(|(role, container)| (role, container.resources.requests.best_effort())),
        )
    }

    pub fn to_model(&self, key: &str) -> model::Pod {
        let summed = pod_total(
            self.containers()
                .map(|(role, container)| (role, self.request_of(container))),
        );
        let pod_level = &self.spec.resources.requests;
        let requests = Resources::new(
            pod_level.cpu().unwrap_or(summed.cpu),
            pod_level.memory().unwrap_or(summed.memory),
        );
        model::Pod {
            key: key.into(),
            uid: self.metadata.uid.as_deref().unwrap_or_default().into(),
            class: self.class(),
            workload: self.workload().map(Into::into),
            requests: requests + self.spec.overhead.native(),
            be_requests: self.be_requests(),
            leaving: false,
            containers: (self.containers().filter(|(role, _)| *role != Role::Init))
                .map(|(_, container)| model::Container {
                    is_running: self
                        .status_of(container)
                        .and_then(|it| it.state.is_running()),
                    ..model::Container::new(&container.name, self.request_of(container))
                })
                .collect(),
        }
    }

    /// The runtime's id of the container's newest run, without the runtime's name.
    pub fn id_of(&self, container: &Container<Raw>) -> Option<&str> {
        let (_runtime, id) = self.status_of(container)?.container_id.split_once("://")?;
        Some(id)
    }

    /// The exit code of the container's newest run, if that has ended.
    pub fn exit_code_of(&self, container: &Container<Raw>) -> Option<i32> {
        Some(
            self.status_of(container)?
                .state
                .terminated
                .as_ref()?
                .exit_code,
        )
    }

    /// Why the container has yet to start, such as `CrashLoopBackOff`.
    pub fn waiting_reason_of(&self, container: &Container<Raw>) -> Option<&str> {
        Some(&self.status_of(container)?.state.waiting.as_ref()?.reason)
    }

    fn status_of(&self, container: &Container<Raw>) -> Option<&ContainerStatus> {
        let mut statuses = self
            .status
            .container_statuses
            .iter()
            .chain(&self.status.init_container_statuses);
        statuses.find(|status| status.name == container.name)
    }

    /// During a resize, the larger of the old and the new request, unless the new one can't be had.
    fn request_of(&self, container: &Container<Raw>) -> Resources {
        let wanted = container.resources.requests.native();
        let Some(ContainerStatus {
            resources: Some(actual),
            allocated_resources,
            ..
        }) = self.status_of(container)
        else {
            return wanted;
        };
        let held = actual.requests.native().max(allocated_resources.native());
        let infeasible = self.status.resize == "Infeasible"
            || (self.status.conditions.iter()).any(|condition| {
                condition.r#type == "PodResizePending" && condition.reason == "Infeasible"
            });
        if infeasible { held } else { held.max(wanted) }
    }

    /// The top-level owner.
    fn workload(&self) -> Option<String> {
        let owner = self
            .owner_references()
            .iter()
            .find(|owner| owner.controller == Some(true))?;
        let hash = self
            .metadata
            .labels
            .as_ref()
            .and_then(|it| it.get("pod-template-hash"));
        let namespace = self.metadata.namespace.as_deref()?;
        Some(workload_key(
            namespace,
            &owner.kind,
            &owner.name,
            |suffix| hash.is_some_and(|it| it == suffix),
        ))
    }
}
