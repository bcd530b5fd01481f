//! What the agent keeps of a Pod.

use compact_str::CompactString;
use kube::ResourceExt;

use crate::{
    api::pod::{Container, SlimPod},
    model::{
        pod::{Role, pod_total},
        qos::{Class, QosLevel},
        units::{Amount, Bytes, Millicores, Resources},
    },
};

/// On the API's copy of a static pod: the UID that kubelet knows it by.
const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";

#[derive(Debug, PartialEq)]
pub struct PodSpec {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// The UID in its cgroup's name.
    pub cgroup_uid: String,
    pub level: Option<QosLevel>,
    pub is_be: bool,
    pub priority: i32,
    pub terminating: bool,
    pub amounts: Amounts,
    pub containers: Vec<ContainerSpec>,
}

#[derive(Debug, PartialEq)]
pub struct ContainerSpec {
    pub name: CompactString,
    /// Known once kubelet has reported it, which is after the container has started.
    pub id: Option<String>,
    pub role: Role,
    /// Whether kubelet will start it again once it has ended, as far as is known.
    pub restarts: bool,
    /// Whether kubelet waits before it tries again to start it.
    pub backs_off: bool,
    /// Its request of native `cpu`.
    pub native_cpu: Millicores,
    pub amounts: Amounts,
}

/// be-cpu and be-memory. A limit that is missing or 0 is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amounts {
    pub requests: Resources,
    pub cpu_limit: Option<Millicores>,
    pub memory_limit: Option<Bytes>,
}

impl PodSpec {
    /// `namespace/name`
    pub fn key(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

impl From<&SlimPod> for PodSpec {
    fn from(pod: &SlimPod) -> Self {
        let containers: Vec<_> = (pod.containers())
            .map(|(role, container)| ContainerSpec {
                name: container.name.clone(),
                id: pod.id_of(container).map(Into::into),
                role,
                restarts: restarts(pod, role, container),
                backs_off: !matches!(
                    pod.waiting_reason_of(container),
                    None | Some("" | "ContainerCreating" | "PodInitializing")
                ),
                native_cpu: container.resources.requests.native().cpu,
                amounts: amounts_of(container),
            })
            .collect();
        let summed = pod_total(
            (pod.containers())
                .map(|(role, container)| (role, container.resources.limits.best_effort())),
        );
        let shared = pod.be_pod_limits();
        let limits = pod.spec.overhead.native()
            + Resources::new(
                at_most(summed.cpu, shared.cpu),
                at_most(summed.memory, shared.memory),
            );
        let all = |has_limit: fn(&Amounts) -> bool| {
            containers
                .iter()
                .all(|container| has_limit(&container.amounts))
        };
        let uid = pod.uid().unwrap_or_default();
        let is_be = pod.class() == Class::BestEffort;
        // Anyone can write the annotation, so it must never point limits at another pod's cgroup.
        let mirrored = pod.annotations().get(MIRROR_ANNOTATION).filter(|_| !is_be);
        Self {
            namespace: pod.namespace().unwrap_or_default(),
            name: pod.name_any(),
            cgroup_uid: mirrored.unwrap_or(&uid).clone(),
            uid,
            level: pod.level(),
            is_be,
            priority: pod.spec.priority,
            terminating: pod.metadata.deletion_timestamp.is_some(),
            amounts: Amounts {
                requests: pod.be_requests(),
                cpu_limit: all(|amounts| amounts.cpu_limit.is_some()).then_some(limits.cpu),
                memory_limit: all(|amounts| amounts.memory_limit.is_some())
                    .then_some(limits.memory),
            },
            containers,
        }
    }
}

/// Until its exit code is known, an init container is taken to succeed, and any other to fail.
fn restarts(pod: &SlimPod, role: Role, container: &Container) -> bool {
    let fails = pod
        .exit_code_of(container)
        .map_or(role != Role::Init, |code| code != 0);
    match (role, pod.spec.restart_policy.as_str()) {
        (Role::Sidecar, _) => true,
        (_, "Never") => false,
        (Role::Init, _) | (_, "OnFailure") => fails,
        _ => true,
    }
}

fn positive<A: Amount>(limit: A) -> Option<A> {
    (limit.get() > 0).then_some(limit)
}

fn at_most<A: Amount>(amount: A, limit: A) -> A {
    positive(limit).map_or(amount, |limit| amount.min(limit))
}

fn amounts_of(container: &Container) -> Amounts {
    let limits = container.resources.limits.best_effort();
    Amounts {
        requests: container.resources.requests.best_effort(),
        cpu_limit: positive(limits.cpu),
        memory_limit: positive(limits.memory),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn limited(cpu: &str, memory: &str) -> Value {
        json!({"resources": {"limits": {"kubernetes.io/be-cpu": cpu, "kubernetes.io/be-memory": memory}}})
    }

    fn spec_of(pod: Value) -> PodSpec {
        PodSpec::from(&serde_json::from_value::<SlimPod>(pod).unwrap())
    }

    #[test]
    fn a_pod_is_limited_to_the_most_that_runs_at_once() {
        let mut sidecar = limited("100", "10");
        sidecar["restartPolicy"] = "Always".into();
        for (init, main, cpu, memory) in [
            (
                json!([]),
                json!([limited("100", "10"), limited("1k", "20")]),
                Some(1100),
                Some(30),
            ),
            (
                json!([sidecar, limited("900", "5")]),
                json!([limited("200", "20")]),
                Some(1000),
                Some(30),
            ),
            (
                json!([]),
                json!([limited("100", "10"), limited("0", "20")]),
                None,
                Some(30),
            ),
            (json!([{}]), json!([limited("100", "10")]), None, None),
        ] {
            let pod = json!({"metadata": {}, "spec": {"initContainers": init, "containers": main}});
            let amounts = spec_of(pod).amounts;
            assert_eq!(amounts.cpu_limit, cpu.map(Millicores));
            assert_eq!(amounts.memory_limit, memory.map(Bytes));
        }
    }

    #[test]
    fn a_static_pod_is_found_by_its_hash_unless_it_would_be_limited() {
        for (container, cgroup_uid) in [(json!({}), "hash"), (limited("1", "1"), "uid")] {
            let metadata = json!({"uid": "uid", "annotations": {MIRROR_ANNOTATION: "hash"}});
            let pod = json!({"metadata": metadata, "spec": {"containers": [container]}});
            assert_eq!(spec_of(pod).cgroup_uid, cgroup_uid);
        }
    }

    #[test]
    fn containers_share_a_pod_level_limit() {
        let limits = serde_json::json!({"limits": {"kubernetes.io/be-cpu": "2k", "kubernetes.io/be-memory": "1Gi"}});
        let record =
            serde_json::json!({"pod": {"limits": {"kubernetes.io/be-cpu": "2k"}}}).to_string();
        let pod = serde_json::json!({
            "metadata": {"annotations": {crate::api::keys::RECORD: record}},
            "spec": {"containers": [{"name": "a", "resources": limits}, {"name": "b", "resources": limits}]},
        });
        let amounts = PodSpec::from(&serde_json::from_value::<SlimPod>(pod).unwrap()).amounts;
        assert_eq!(
            (amounts.cpu_limit, amounts.memory_limit),
            (Some(Millicores(2000)), Some(Bytes(2 << 30)))
        );
    }
}
