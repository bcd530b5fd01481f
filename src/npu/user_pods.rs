//! What a pod that isn't a component's means to an upgrade, a quarantine or a deletion. Pure.

use std::path::Path;

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec, Toleration};
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

use super::fault_report::chip_number;
use crate::api::npu::{PolicySpec, keys};

/// Files in `/dev` whose names start with one of these are the driver's.
const DEVICES: [&str; 4] = ["davinci", "vdavinci", "devmm_svm", "hisi_hdc"];
/// Directories with the driver's libraries. A privileged container has every device, and needs
/// only these.
const DRIVER_DIRECTORIES: [&str; 2] = ["/usr/local/Ascend/driver", "/usr/local/dcmi"];
/// Where the device plugin, and before it Volcano, note a pod's chips.
const CHIP_ANNOTATIONS: [&str; 4] = [
    "huawei.com/AscendReal",
    "huawei.com/Ascend910",
    "huawei.com/Ascend310P",
    "huawei.com/Ascend310",
];
const OPERATOR_LABELS: [(&str, &str); 2] = [
    ("app.kubernetes.io/name", "headroom"),
    ("app.kubernetes.io/component", "operator"),
];
/// What a node gets while it reboots.
const OUTAGE_TAINTS: [&str; 2] = [
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/unreachable",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserPod {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    /// Whether it holds the driver open, by whichever way.
    pub uses_npu: bool,
    /// Whether the policy's deletion waits for it.
    pub needs_stack: bool,
    /// The physical chips that it has been given.
    pub chips: Vec<u32>,
    /// Whether an upgrade gives it time to end by itself.
    pub is_awaited: bool,
    /// Whether it must be gone before the driver is replaced.
    pub must_leave: bool,
    pub is_terminating: bool,
    /// Why an upgrade won't evict it.
    pub protection: Option<&'static str>,
    /// Why the API server last refused to.
    pub refusal: Option<String>,
    /// For a replica of the operator: the tolerations that it still needs to outlast a reboot.
    pub reboot_tolerations: Option<Vec<Toleration>>,
}

impl UserPod {
    /// Returns `None` for a pod that nothing has to wait for or act on.
    pub fn classify(pod: &Pod, policy: &PolicySpec, operator_namespace: &str) -> Option<Self> {
        let (spec, upgrades) = (pod.spec.as_ref()?, &policy.driver.upgrade_policy);
        let controller = pod
            .owner_references()
            .iter()
            .find(|it| it.controller == Some(true));
        let controller = controller.map(|it| it.kind.as_str());
        if controller == Some("DaemonSet") && pod.labels().contains_key(keys::COMPONENT) {
            return None;
        }
        let identity = Self {
            namespace: pod.namespace().unwrap_or_default(),
            name: pod.name_any(),
            uid: pod.uid().unwrap_or_default(),
            ..Self::default()
        };
        let has_label =
            |(key, value): &(&str, &str)| pod.labels().get(*key).is_some_and(|it| it == value);
        // Evicted, it might find no other node, and then nothing would uncordon this one.
        if identity.namespace == operator_namespace && OPERATOR_LABELS.iter().all(has_label) {
            let tolerations = outlasting(spec, upgrades.install.timeout_seconds.0.into());
            return (upgrades.install.reboot && tolerations.is_some()).then_some(Self {
                reboot_tolerations: tolerations,
                ..identity
            });
        }
        let containers = || {
            spec.init_containers
                .iter()
                .flatten()
                .chain(&spec.containers)
        };
        let is_served = containers().any(asks_for_npu)
            // Its image may name the devices.
            || spec.runtime_class_name.as_deref() == Some(policy.operator.runtime_class());
        let uses_npu = is_served || containers().any(|it| mounts_driver(it, spec));
        let is_bound_to_node = matches!(controller, Some("DaemonSet" | "Node"));
        let is_awaited = match upgrades.wait_for_completion.pod_selector.clone() {
            // A selector that makes no sense must not cost anyone a job.
            Some(selector) => {
                Selector::try_from(selector).map_or(uses_npu, |it| it.matches(pod.labels()))
            }
            None => {
                uses_npu && matches!(spec.restart_policy.as_deref(), Some("Never" | "OnFailure"))
            }
        };
        let must_leave = uses_npu || upgrades.install.reboot && !is_bound_to_node;
        let protection = match controller {
            _ if is_bound_to_node => Some("a DaemonSet or static pod, which would come back"),
            None if !upgrades.pod_deletion.force => {
                Some("no controller, and podDeletion.force is off")
            }
            _ => None,
        };
        let chips = CHIP_ANNOTATIONS
            .iter()
            .find_map(|key| pod.annotations().get(*key).filter(|it| !it.is_empty()));
        (is_awaited || must_leave).then(|| Self {
            uses_npu,
            // A monitor that mounts the driver never ends, and needs nothing that the policy owns.
            needs_stack: is_served || uses_npu && !is_bound_to_node,
            chips: chips
                .into_iter()
                .filter(|_| is_served)
                .flat_map(|it| it.split(','))
                .filter_map(chip_number)
                .collect(),
            is_awaited,
            must_leave,
            is_terminating: pod.metadata.deletion_timestamp.is_some(),
            protection,
            ..identity
        })
    }

    /// Names it, with the reason why an upgrade hasn't got rid of it.
    pub fn describe(&self) -> String {
        let terminating = self.is_terminating.then_some("terminating");
        match terminating.or(self.protection).or(self.refusal.as_deref()) {
            Some(why) => format!("pod {}/{} ({why})", self.namespace, self.name),
            None => format!("pod {}/{}", self.namespace, self.name),
        }
    }
}

/// Whether it asks the device plugin for chips, or the runtime directly.
fn asks_for_npu(container: &Container) -> bool {
    let mut resources = (container.resources.iter())
        .flat_map(|it| it.limits.iter().chain(&it.requests))
        .flatten();
    resources.any(|(name, amount)| amount.0 != "0" && keys::is_npu_resource(name))
        || (container.env.iter().flatten()).any(|it| it.name == "ASCEND_VISIBLE_DEVICES")
}

/// Whether it mounts one of the driver's devices or libraries from the host. A mount of all of
/// `/dev` or `/` doesn't count, as storage and monitoring pods have those.
fn mounts_driver(container: &Container, spec: &PodSpec) -> bool {
    container.volume_mounts.iter().flatten().any(|mount| {
        let volume = spec
            .volumes
            .iter()
            .flatten()
            .find(|it| it.name == mount.name);
        let Some(host) = volume.and_then(|it| it.host_path.as_ref()) else {
            return false;
        };
        let path = Path::new(&host.path).join(mount.sub_path.as_deref().unwrap_or_default());
        let device = path
            .strip_prefix("/dev")
            .ok()
            .and_then(|it| it.iter().next()?.to_str());
        device.is_some_and(|name| DEVICES.iter().any(|it| name.starts_with(it)))
            || DRIVER_DIRECTORIES.iter().any(|it| path.starts_with(it))
            || path == Path::new("/usr/local/Ascend")
    })
}

/// Returns the pod's tolerations with those of an outage lasting `seconds`, if any is shorter.
/// Kubernetes gives a pod 300 s, and a server may take longer to reboot.
fn outlasting(spec: &PodSpec, seconds: i64) -> Option<Vec<Toleration>> {
    let mut tolerations = spec.tolerations.clone()?;
    for toleration in &mut tolerations {
        if toleration
            .key
            .as_deref()
            .is_some_and(|key| OUTAGE_TAINTS.contains(&key))
        {
            toleration.toleration_seconds = toleration.toleration_seconds.map(|it| it.max(seconds));
        }
    }
    (spec.tolerations.as_ref() != Some(&tolerations)).then_some(tolerations)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pods_are_awaited_evicted_or_left_alone() {
        let npu = json!({"huawei.com/Ascend910": "1"});
        let reboot = json!({"install": {"reboot": true}});
        let selected = json!({"waitForCompletion": {"podSelector": {"matchLabels": {"a": "b"}}}});
        // Awaited, must leave, protected.
        for (limits, restart, owner, upgrades, expected) in [
            (&npu, "Never", "Job", &json!({}), Some((true, true, false))),
            (
                &npu,
                "Always",
                "ReplicaSet",
                &json!({}),
                Some((false, true, false)),
            ),
            (&npu, "Always", "", &json!({}), Some((false, true, true))),
            (
                &npu,
                "Always",
                "",
                &json!({"podDeletion": {"force": true}}),
                Some((false, true, false)),
            ),
            (
                &npu,
                "Always",
                "DaemonSet",
                &json!({}),
                Some((false, true, true)),
            ),
            (&json!({}), "Never", "Job", &json!({}), None),
            (
                &json!({}),
                "Never",
                "Job",
                &selected,
                Some((true, false, false)),
            ),
            (
                &json!({}),
                "Always",
                "ReplicaSet",
                &reboot,
                Some((false, true, false)),
            ),
            (&json!({}), "Always", "DaemonSet", &reboot, None),
        ] {
            let pod = json!({
                "metadata": {"labels": {"a": "b"}, "ownerReferences": [{"kind": owner, "controller": !owner.is_empty()}]},
                "spec": {"restartPolicy": restart, "containers": [{"resources": {"limits": limits}}]},
            });
            let policy = json!({"driver": {"upgradePolicy": upgrades}});
            let job = UserPod::classify(
                &serde_json::from_value(pod.clone()).unwrap(),
                &serde_json::from_value(policy).unwrap(),
                "operator",
            );
            let verdict = job.map(|it| (it.is_awaited, it.must_leave, it.protection.is_some()));
            assert_eq!(verdict, expected, "{pod} {upgrades}");
        }
    }

    #[test]
    fn a_pod_uses_the_driver_without_requesting_a_chip() {
        let mounting = |path: &str, sub_path: &str| {
            json!({
                "volumes": [{"name": "v", "hostPath": {"path": path}}],
                "containers": [{"volumeMounts": [{"name": "v", "subPath": sub_path}]}],
            })
        };
        for (spec, expected) in [
            (mounting("/dev/davinci0", ""), true),
            (mounting("/dev//davinci15/", ""), true),
            (mounting("/dev/davinci_manager", ""), true),
            (mounting("/dev/vdavinci100", ""), true),
            (mounting("/dev/hisi_hdc", ""), true),
            (mounting("/dev", "davinci3"), true),
            (mounting("/usr/local/Ascend/driver/lib64", ""), true),
            (mounting("/usr/local/Ascend/", ""), true),
            (json!({"runtimeClassName": "ascend"}), true),
            (
                json!({"initContainers": [{"env": [{"name": "ASCEND_VISIBLE_DEVICES"}]}]}),
                true,
            ),
            (mounting("/dev", ""), false),
            (mounting("/dev/shm", ""), false),
            (mounting("/usr/local/Ascend/ascend-toolkit", ""), false),
            (mounting("/data/davinci0", ""), false),
            (json!({"runtimeClassName": "kata"}), false),
        ] {
            let pod = serde_json::from_value(json!({"spec": spec})).unwrap();
            let classified = UserPod::classify(&pod, &PolicySpec::default(), "operator");
            assert_eq!(
                classified.is_some_and(|it| it.must_leave),
                expected,
                "{spec}"
            );
        }
    }
}
