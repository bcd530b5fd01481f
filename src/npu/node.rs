//! What we keep of a Node, and what follows from it alone.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
};

use k8s_openapi::api::core::v1::{Taint, Toleration};
use kube::ResourceExt;

use super::{component::Component, upgrade_record::UpgradeRecord, written::Written};
use crate::api::npu::{
    keys,
    node::{Condition, NpuNode},
};

const NFD_PREFIX: &str = "feature.node.kubernetes.io/";
const CONTROL_PLANE: [&str; 2] = [
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
];
/// By PCI device, all of class 1200 and vendor 19e5.
const CHIPS: [(&str, Chip); 6] = [
    ("d100", Chip::Ascend310),
    ("d500", Chip::Ascend310P),
    ("d801", Chip::Ascend910),
    ("d802", Chip::Ascend910B),
    ("d803", Chip::A3),
    ("d806", Chip::A5),
];
pub const USUAL_SOCKET: &str = "/run/containerd/containerd.sock";
const RANCHER_SOCKET: &str = "/run/k3s/containerd/containerd.sock";
const KUBEADM_SOCKET_ANNOTATION: &str = "kubeadm.alpha.kubernetes.io/cri-socket";
/// Linux allows no longer one.
const MAX_SOCKET_PATH: usize = 107;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chip {
    Ascend310,
    Ascend310P,
    Ascend910,
    Ascend910B,
    A3,
    A5,
}

impl Chip {
    /// The value of the node label `accelerator`.
    pub fn accelerator(self) -> &'static str {
        match self {
            Self::Ascend310 => "huawei-Ascend310",
            Self::Ascend310P => "huawei-Ascend310P",
            Self::Ascend910 | Self::Ascend910B | Self::A3 => keys::ACCELERATOR_910,
            Self::A5 => "huawei-AscendA5",
        }
    }

    /// Whether the device plugin can split it on demand. If told to split another, it exits.
    pub fn can_split(self) -> bool {
        matches!(self, Self::Ascend310P | Self::Ascend910B)
    }
}

/// What decisions need of a Node. Nothing here changes with a heartbeat.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeFacts {
    pub name: String,
    /// Only the keys that we read or write.
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    /// A sorted digest of each label, for selectors. NFD alone adds a hundred.
    label_digests: Box<[u64]>,
    /// As Node Feature Discovery has labelled it.
    pub chip: Option<Chip>,
    /// Whether a device plugin has registered chips, healthy or not.
    has_chips: bool,
    pub has_allocatable_chips: bool,
    /// The condition `NPUHealthy`.
    pub health: Option<Condition>,
    pub has_nfd_labels: bool,
    pub is_control_plane: bool,
    pub architecture: String,
    /// As in `containerd://1.7.2`.
    pub runtime: String,
    /// Where the distribution puts it.
    detected_socket: String,
    pub is_ready: bool,
    pub is_cordoned: bool,
    pub taints: Vec<Taint>,
}

impl From<&NpuNode> for NodeFacts {
    fn from(node: &NpuNode) -> Self {
        let (labels, info) = (node.labels(), &node.status.node_info);
        let has_device = |device| {
            let label = labels.get(&format!("{NFD_PREFIX}pci-1200_19e5_{device}.present"));
            label.is_some_and(|value| value == "true")
        };
        let mut facts = Self {
            labels: relevant_entries(labels, &keys::SHARED_LABELS),
            annotations: relevant_entries(node.annotations(), &keys::SHARED_ANNOTATIONS),
            chip: CHIPS
                .iter()
                .find(|(device, _)| has_device(device))
                .map(|it| it.1),
            health: node.status.condition(keys::HEALTH_CONDITION).cloned(),
            taints: node.spec.taints.clone(),
            has_nfd_labels: labels.keys().any(|key| key.starts_with(NFD_PREFIX)),
            is_control_plane: CONTROL_PLANE.iter().any(|role| labels.contains_key(*role)),
            ..Self::default()
        };
        if !facts.is_relevant() {
            return Self {
                has_nfd_labels: facts.has_nfd_labels,
                ..Self::default()
            };
        }
        let mut digests: Vec<_> = labels.iter().map(label_digest).collect();
        digests.sort_unstable();
        facts.name = node.name_any();
        facts.label_digests = digests.into();
        facts.architecture = labels
            .get(keys::ARCHITECTURE)
            .unwrap_or(&info.architecture)
            .clone();
        facts.runtime = info.container_runtime_version.clone();
        facts.detected_socket = detect_socket(node).into();
        facts.is_ready = node.status.is_ready();
        facts.is_cordoned = node.spec.unschedulable;
        facts.has_chips = node.status.has_chips();
        facts.has_allocatable_chips = node.status.has_allocatable_chips();
        facts
    }
}

impl NodeFacts {
    /// Whether the node has NPUs, can run our Deployments, or has anything of ours. If not, its
    /// facts are blank.
    pub fn is_relevant(&self) -> bool {
        self.chip.is_some()
            || self.health.is_some()
            || self.is_quarantined()
            || self.is_control_plane
            || self.labels.contains_key(keys::MASTER_SELECTOR)
            || (self.labels.keys().chain(self.annotations.keys()))
                .any(|it| it.starts_with(keys::PREFIX))
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    /// Whether it is an NPU node. NFD's labels vanish when NFD is restarted or removed, so one that
    /// we have served stays one while it has chips, or is in an upgrade.
    pub fn has_npu(&self) -> bool {
        self.chip.is_some()
            || self.has_chips
                && self
                    .labels
                    .keys()
                    .any(|it| it.starts_with(keys::GATE_PREFIX))
            || self.annotations.contains_key(keys::UPGRADE)
    }

    pub fn is_quarantined(&self) -> bool {
        self.taints
            .iter()
            .any(|it| it.key == keys::QUARANTINE_TAINT)
    }

    pub fn skips_upgrades(&self) -> bool {
        self.label(keys::SKIP_UPGRADE) == Some("true")
    }

    pub fn upgrade(&self) -> Option<UpgradeRecord> {
        self.annotations
            .get(keys::UPGRADE)
            .map(|text| UpgradeRecord::parse(text))
    }

    pub fn matches(&self, selector: &BTreeMap<String, String>) -> bool {
        (selector.iter()).all(|pair| {
            self.label_digests
                .binary_search(&label_digest(pair))
                .is_ok()
        })
    }

    pub fn opts_out_of(&self, component: Component) -> bool {
        self.label(&format!("{}.{component}", keys::DEPLOY)) == Some("false")
    }

    pub fn has_open_gate(&self, component: Component) -> bool {
        self.label(&component.gate()) == Some(keys::GATE_OPEN)
    }

    /// The key of a taint that would keep a new pod away.
    pub fn untolerated_taint(&self, tolerations: &[Toleration]) -> Option<&str> {
        let is_tolerated = |taint| tolerations.iter().any(|it| tolerates(it, taint));
        // The DaemonSet controller tolerates Kubernetes' own taints, or they pass.
        let mut lasting = self.taints.iter().filter(|it| {
            it.effect != "PreferNoSchedule"
                && !it.key.starts_with("node.kubernetes.io/")
                && it.key != keys::QUARANTINE_TAINT
        });
        let taint = lasting.find(|taint| !is_tolerated(taint))?;
        Some(&taint.key)
    }

    /// The path of containerd's socket, or why nothing is deployed on this node.
    pub fn socket(&self) -> Result<&str, String> {
        if self.label(keys::DEPLOY) == Some("false") {
            return Err("opted out".into());
        }
        match self.runtime.split("://").next().unwrap_or_default() {
            "containerd" => {}
            "" => return Err("no runtime reported".into()),
            other => return Err(format!("unsupported runtime {other:.20}")),
        }
        let ours = Written::read(&self.annotations).annotations;
        let chosen = (self.annotations.get(keys::RUNTIME_ENDPOINT))
            .filter(|it| ours.get(keys::RUNTIME_ENDPOINT) != Some(it));
        let path = chosen.unwrap_or(&self.detected_socket);
        let path = path.strip_prefix("unix://").unwrap_or(path);
        let path = path
            .strip_prefix("/var")
            .filter(|it| it.starts_with("/run/"))
            .unwrap_or(path);
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "/._-".contains(letter);
        (path.starts_with('/') && path.len() <= MAX_SOCKET_PATH && path.chars().all(is_plain))
            .then_some(path)
            .ok_or_else(|| format!("{} is not a socket's path", keys::RUNTIME_ENDPOINT))
    }
}

/// Returns the entries under our prefix, and those of the `shared` keys.
fn relevant_entries(all: &BTreeMap<String, String>, shared: &[&str]) -> BTreeMap<String, String> {
    (all.iter())
        .filter(|(key, _)| key.starts_with(keys::PREFIX) || shared.contains(&key.as_str()))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

fn label_digest(pair: (&String, &String)) -> u64 {
    let mut hasher = DefaultHasher::new();
    pair.hash(&mut hasher);
    hasher.finish()
}

fn detect_socket(node: &NpuNode) -> &str {
    match node.annotations().get(KUBEADM_SOCKET_ANNOTATION) {
        Some(socket) => socket,
        // k3s and RKE2 both mark the containerd that they bring, and only that one.
        None if node
            .status
            .node_info
            .container_runtime_version
            .contains("-k3s") =>
        {
            RANCHER_SOCKET
        }
        None => USUAL_SOCKET,
    }
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let fits = |wanted: &Option<String>, actual: &str| {
        wanted
            .as_deref()
            .is_none_or(|it| it.is_empty() || it == actual)
    };
    fits(&toleration.key, &taint.key)
        && fits(&toleration.effect, &taint.effect)
        && (toleration.operator.as_deref() == Some("Exists")
            || toleration.value.as_deref().unwrap_or_default()
                == taint.value.as_deref().unwrap_or_default())
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A Ready NPU node with containerd, after a merge patch.
    pub fn node(patch: Value) -> NodeFacts {
        let mut node = json!({
            "metadata": {"name": "a", "labels": {"feature.node.kubernetes.io/pci-1200_19e5_d802.present": "true"}},
            "status": {
                "conditions": [{"type": "Ready", "status": "True"}],
        "allocatable": {"huawei.com/Ascend910": "8"},
                "nodeInfo": {"architecture": "arm64", "containerRuntimeVersion": "containerd://1.7.2"},
            },
        });
        json_patch::merge(&mut node, &patch);
        NodeFacts::from(&serde_json::from_value::<NpuNode>(node).unwrap())
    }

    #[test]
    fn the_socket_follows_the_distribution_and_the_override() {
        let kubeadm = json!({KUBEADM_SOCKET_ANNOTATION: "unix:///var/run/other/c.sock"});
        let own = |path| json!({keys::RUNTIME_ENDPOINT: path, KUBEADM_SOCKET_ANNOTATION: "/x"});
        for (runtime, annotations, expected) in [
            ("containerd://1.7.2", json!({}), Some(USUAL_SOCKET)),
            ("containerd://1.7.2", kubeadm, Some("/run/other/c.sock")),
            ("containerd://2.0.4-k3s2", json!({}), Some(RANCHER_SOCKET)),
            (
                "containerd://1.7.2",
                own("/var/snap/c.sock"),
                Some("/var/snap/c.sock"),
            ),
            ("containerd://1.7.2", own("/a\nb /c"), None),
            ("cri-o://1.30", json!({}), None),
            ("", json!({}), None),
        ] {
            let node = node(json!({
                "metadata": {"annotations": annotations},
                "status": {"nodeInfo": {"containerRuntimeVersion": runtime}},
            }));
            assert_eq!(node.socket().ok(), expected, "{runtime} {annotations}");
        }
    }

    #[test]
    fn only_a_lasting_taint_needs_a_toleration() {
        let node = node(json!({"spec": {"taints": [
            {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"},
            {"key": "soft", "effect": "PreferNoSchedule"},
            {"key": "team", "value": "x", "effect": "NoSchedule"},
        ]}}));
        for (toleration, expected) in [
            (json!({"operator": "Exists"}), None),
            (json!({"key": "team", "value": "x"}), None),
            (json!({"key": "team", "value": "y"}), Some("team")),
            (
                json!({"key": "team", "operator": "Exists", "effect": "NoExecute"}),
                Some("team"),
            ),
        ] {
            let toleration = serde_json::from_value(toleration).unwrap();
            assert_eq!(node.untolerated_taint(&[toleration]), expected);
        }
    }
}
