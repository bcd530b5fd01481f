//! One node with the components that belong on it, and the labels that follow.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    component::Component,
    desired_node::DesiredNode,
    node::{Chip, NodeFacts},
    object::text,
    pod::{DriverReport, PodFacts},
    render::Rendered,
    upgrade_record::UpgradeRecord,
};
use crate::api::npu::{keys, parts::tag_of};

/// The first major version of the device plugin that knows the A5.
const FIRST_PLUGIN_FOR_A5: u32 = 26;

/// A node, and the state of our DaemonSets on it.
pub struct NodeStack<'a> {
    pub facts: &'a NodeFacts,
    /// Why an NPU node gets nothing.
    pub skipped: Option<String>,
    /// In the order in which they start.
    pub slots: Vec<Slot<'a>>,
    /// Also of components that don't belong here, such as the installer.
    pub pods: BTreeMap<Component, &'a PodFacts>,
}

/// A component that belongs on a node, with its pod there.
pub struct Slot<'a> {
    pub component: Component,
    pub pod: Option<&'a PodFacts>,
    /// Whether the pod is from an earlier template.
    pub is_outdated: bool,
    pub untolerated_taint: Option<&'a str>,
}

impl Slot<'_> {
    pub fn is_ready(&self) -> bool {
        self.pod.is_some_and(|pod| pod.is_ready)
    }

    pub fn is_rolled_out(&self) -> bool {
        self.is_ready() && !self.is_outdated
    }
}

/// Joins the nodes with their pods and the rendered components.
pub fn join<'a>(
    nodes: impl Iterator<Item = &'a NodeFacts>,
    pods: impl Iterator<Item = &'a PodFacts>,
    stack: &'a [Rendered],
) -> Vec<NodeStack<'a>> {
    let mut by_node = BTreeMap::<&str, BTreeMap<Component, &PodFacts>>::new();
    for pod in pods {
        // Anyone can put our label on a pod, but not in our namespaces.
        let owner = stack.iter().find(|it| {
            pod.component == Some(it.component)
                && pod.namespace == it.namespace
                && pod.owner == text(&it.workload["metadata"]["name"])
        });
        if let Some(owner) = owner {
            let known = by_node
                .entry(&pod.node)
                .or_default()
                .entry(owner.component)
                .or_insert(pod);
            if known.is_terminating {
                *known = pod;
            }
        }
    }
    nodes
        .map(|node| NodeStack::new(node, by_node.remove(&*node.name).unwrap_or_default(), stack))
        .collect()
}

impl<'a> NodeStack<'a> {
    fn new(
        node: &'a NodeFacts,
        pods: BTreeMap<Component, &'a PodFacts>,
        stack: &[Rendered],
    ) -> Self {
        let skipped = node
            .has_npu()
            .then(|| {
                node.socket()
                    .err()
                    .or_else(|| unsupported_chip(node, stack))
            })
            .flatten();
        let belongs = |it: &&Rendered| {
            node.has_npu()
                && skipped.is_none()
                && it.component.is_per_node()
                && !it.component.is_upgrade_helper()
                && !node.opts_out_of(it.component)
                && node.matches(&it.placement.node_selector)
        };
        let slot = |it: &Rendered| {
            let pod = pods.get(&it.component).copied();
            Slot {
                component: it.component,
                pod,
                is_outdated: pod
                    .is_some_and(|pod| !pod.is_terminating && pod.revision != it.revision),
                untolerated_taint: node.untolerated_taint(&it.placement.tolerations),
            }
        };
        let slots = stack.iter().filter(belongs).map(slot).collect();
        Self {
            facts: node,
            skipped,
            slots,
            pods,
        }
    }

    /// Whether it is an NPU node that isn't skipped.
    pub fn is_served(&self) -> bool {
        self.facts.has_npu() && self.skipped.is_none()
    }

    pub fn slot(&self, component: Component) -> Option<&Slot<'a>> {
        self.slots.iter().find(|slot| slot.component == component)
    }

    /// What the driver's present pod has reported.
    pub fn driver_report(&self) -> Option<&'a DriverReport> {
        self.slot(Component::Driver)?.pod?.driver_report.as_ref()
    }

    /// The installed version. Between two pods of the driver, the node's label remembers it.
    pub fn driver_version(&self) -> Option<&'a str> {
        self.slot(Component::Driver)?;
        match self.driver_report() {
            Some(report) => report.driver_version.as_deref(),
            None => self.facts.label(keys::DRIVER_VERSION),
        }
    }

    pub fn has_other_driver_than(&self, wanted: Option<&str>) -> bool {
        (self.driver_version().zip(wanted))
            .is_some_and(|(installed, wanted)| !installed.eq_ignore_ascii_case(wanted))
    }

    pub fn is_installing_driver(&self) -> bool {
        self.pods.values().any(|it| it.is_installing)
    }

    /// Whether our device plugin belongs here, and the kubelet has no chip to hand out.
    pub fn lacks_chips(&self) -> bool {
        self.slot(Component::DevicePlugin).is_some() && !self.facts.has_allocatable_chips
    }

    /// Whether our device plugin belongs here, and would exit if told to split chips on demand.
    pub fn cannot_split(&self) -> bool {
        self.slot(Component::DevicePlugin).is_some()
            && self.facts.chip.is_some_and(|it| !it.can_split())
    }

    /// The value of the label `accelerator-type`, as a user or we have set it.
    pub fn accelerator_type(&self) -> Option<&'a str> {
        self.facts.label(keys::ACCELERATOR_TYPE)
    }

    /// Why `slot` isn't rolled out.
    pub fn obstacle(&self, slot: &Slot) -> String {
        match (slot.pod, slot.untolerated_taint) {
            _ if !self.facts.is_ready => "node not ready".into(),
            (Some(pod), _) if !pod.is_ready => {
                pod.waiting_reason.as_deref().unwrap_or("not ready").into()
            }
            (Some(_), _) => "outdated".into(),
            (None, Some(taint)) => format!("taint {taint} is not tolerated"),
            (None, None) => match self.slots.iter().find(|it| !it.is_ready()) {
                Some(first) if first.component < slot.component => {
                    format!("waits for {}", first.component)
                }
                _ => "no pod".into(),
            },
        }
    }

    /// Returns what belongs on the Node. The gates of `adopting` open at once, as those components
    /// are running already.
    pub fn desired(
        &self,
        upgrade: Option<UpgradeRecord>,
        adopting: &BTreeSet<Component>,
    ) -> DesiredNode {
        let mut desired = DesiredNode::default();
        if self.facts.is_control_plane && self.facts.label(keys::DEPLOY) != Some("false") {
            desired.label(keys::MASTER_SELECTOR, keys::MASTER);
        }
        if self.is_served() {
            self.add_selector_labels(&mut desired);
        }
        let mut earlier_are_ready = true;
        for slot in &self.slots {
            let component = slot.component;
            let is_stopped = upgrade
                .as_ref()
                .is_some_and(|it| it.keeps_stopped(component));
            let is_open = self.facts.has_open_gate(component) || adopting.contains(&component);
            if !is_stopped && (is_open || earlier_are_ready) {
                desired.label(component.gate(), keys::GATE_OPEN);
            }
            earlier_are_ready &= slot.is_ready() && !is_stopped;
        }
        if upgrade.as_ref().is_some_and(|it| it.is_installing) {
            desired.label(Component::Installer.gate(), keys::GATE_OPEN);
        }
        desired.upgrade = upgrade;
        desired
    }

    /// Adds the labels that MindCluster's programs and their users' jobs select on.
    fn add_selector_labels(&self, desired: &mut DesiredNode) {
        let node = self.facts;
        desired.label(keys::PRESENT, "");
        desired.label(keys::RUNTIME, "containerd");
        desired.label(keys::WORKER_SELECTOR, "dls-worker-node");
        desired.label(keys::WORKER_ROLE, "worker");
        let architecture = match node.architecture.as_str() {
            "amd64" => Some("huawei-x86"),
            "arm64" => Some("huawei-arm"),
            _ => None,
        };
        let kind = self.driver_report().and_then(|it| it.accelerator_type);
        for (key, value) in [
            (keys::HOST_ARCH, architecture),
            (
                keys::ACCELERATOR,
                node.chip
                    .map(Chip::accelerator)
                    .or(node.label(keys::ACCELERATOR)),
            ),
            (keys::ACCELERATOR_TYPE, kind.or(self.accelerator_type())),
            (keys::DRIVER_VERSION, self.driver_version()),
            (
                keys::NODED_ENABLE,
                self.slot(Component::NodeD).map(|_| "on"),
            ),
        ] {
            if let Some(value) = value {
                desired.label(key, value);
            }
        }
        desired.annotate(
            keys::RUNTIME_VERSION,
            node.runtime.trim_start_matches("containerd://"),
        );
        if let Ok(socket) = node.socket() {
            desired.annotate(keys::RUNTIME_ENDPOINT, format!("unix://{socket}"));
        }
    }
}

/// Says why the device plugin that the node would get can't serve its chips, if its tag tells so.
fn unsupported_chip(node: &NodeFacts, stack: &[Rendered]) -> Option<String> {
    let plugin = stack
        .iter()
        .find(|it| it.component == Component::DevicePlugin)?;
    let tag = tag_of(plugin.image())?;
    let major: u32 = tag.strip_prefix('v')?.split('.').next()?.parse().ok()?;
    let gets_plugin =
        !node.opts_out_of(plugin.component) && node.matches(&plugin.placement.node_selector);
    // A build of the user's may serve them whatever its tag says, and then jobs may run there.
    let is_serving = node.has_open_gate(plugin.component) && node.has_allocatable_chips;
    (node.chip == Some(Chip::A5) && gets_plugin && !is_serving && major < FIRST_PLUGIN_FOR_A5)
        .then(|| format!("device plugin {tag} cannot serve A5 chips"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::npu::{
        component::Catalog,
        node::tests::node,
        render::{ClusterFacts, render},
    };

    #[test]
    fn an_a5_node_is_skipped_only_if_our_plugin_cannot_serve_it() {
        let catalog = Catalog::load().unwrap();
        for (plugin, labels, is_skipped) in [
            (json!({}), json!({}), true),
            (json!({"imageSpec": {"tag": "v7.3.1"}}), json!({}), true),
            (json!({"imageSpec": {"tag": "v26.0.0"}}), json!({}), false),
            (json!({"managed": false}), json!({}), false),
            (
                json!({}),
                json!({"npu.openfuyao.com/deploy.device-plugin": "false"}),
                false,
            ),
            (
                json!({}),
                json!({Component::DevicePlugin.gate(): keys::GATE_OPEN}),
                false,
            ),
        ] {
            let spec = serde_json::from_value(json!({"devicePlugin": plugin})).unwrap();
            let stack = render(&catalog, &spec, &ClusterFacts::default());
            let mut facts = node(json!({"metadata": {"labels": labels}}));
            facts.chip = Some(Chip::A5);
            let nodes = join([&facts].into_iter(), [].into_iter(), &stack);
            assert_eq!(nodes[0].skipped.is_some(), is_skipped, "{plugin} {labels}");
        }
    }
}
