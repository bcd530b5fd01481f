//! Everything that one pass decides about the nodes. Pure.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    component::Component,
    desired_node::DesiredNode,
    fault_report::FaultReport,
    health::{
        self, Health,
        quarantine::{self, QuarantinePlan},
    },
    node::{NodeFacts, USUAL_SOCKET},
    node_stack::NodeStack,
    object::digest,
    pod::PodFacts,
    render::Rendered,
    sync::SyncOutcome,
    upgrade::{self, Rollout, Step, restart},
    user_pods::UserPod,
};
use crate::{
    api::npu::{Policy, PolicySpec, keys},
    model::time::Moment,
};

/// The lists have one entry for each of `nodes`.
pub struct Plan<'a> {
    pub nodes: &'a [NodeStack<'a>],
    pub health: Vec<Option<Health<'a>>>,
    pub quarantine: QuarantinePlan,
    pub upgrades: Vec<Step<'a>>,
    /// Outdated pods of ours that go without an upgrade.
    pub restarts: Vec<&'a PodFacts>,
    /// Users' pods on failed chips, each with its node's name.
    pub stranded: Vec<(&'a str, &'a UserPod)>,
    /// Replicas of the operator on nodes that are about to reboot.
    pub rebooted_replicas: Vec<&'a UserPod>,
    /// The components whose DaemonSets are taken over from openFuyao's operator.
    adopting: BTreeSet<Component>,
}

/// What the second half of a plan is decided on.
pub struct Observed<'a> {
    pub policy: &'a Policy,
    pub stack: &'a [Rendered],
    pub outcomes: &'a [(Component, SyncOutcome)],
    /// Of [`Plan::nodes_to_list`].
    pub pods: &'a BTreeMap<String, Vec<UserPod>>,
    /// Of [`Plan::nodes_to_survey`].
    pub surveyed_pods: &'a BTreeMap<String, Vec<UserPod>>,
    pub now: Moment,
}

impl<'a> Plan<'a> {
    /// Decides what doesn't depend on users' pods: health and taints.
    pub fn begin(
        spec: &PolicySpec,
        nodes: &'a [NodeStack<'a>],
        reports: impl Iterator<Item = &'a FaultReport>,
    ) -> Self {
        let health = health::assess(nodes, reports);
        Self {
            nodes,
            quarantine: quarantine::plan(&spec.quarantine, nodes, &health),
            health,
            upgrades: Vec::new(),
            restarts: Vec::new(),
            stranded: Vec::new(),
            rebooted_replicas: Vec::new(),
            adopting: BTreeSet::new(),
        }
    }

    /// The nodes from which pods may be evicted, and whose pods must therefore be current.
    pub fn nodes_to_list(&self) -> Vec<&'a str> {
        let wanted = self
            .nodes
            .iter()
            .zip(&self.quarantine.steps)
            .filter(|(node, quarantine)| {
                !quarantine.chips_to_clear.is_empty()
                    || node.facts.upgrade().is_some_and(|it| it.needs_user_pods())
            });
        wanted.map(|(node, _)| node.facts.name.as_str()).collect()
    }

    /// The nodes that may be due for another driver, and are ordered by their pods.
    pub fn nodes_to_survey(&self, spec: &PolicySpec) -> Vec<&'a str> {
        let wanted = self.nodes.iter().filter(|node| {
            spec.driver.upgrade_policy.auto_upgrade
                && !node.facts.skips_upgrades()
                && node.has_other_driver_than(spec.driver.named_version())
        });
        wanted.map(|node| node.facts.name.as_str()).collect()
    }

    /// Decides the upgrades, restarts and evictions.
    pub fn complete(&mut self, observed: &Observed<'a>) {
        let (spec, stack) = (&observed.policy.spec, observed.stack);
        let upgraded = || {
            stack
                .iter()
                .filter(|it| it.component.is_essential() || it.component == Component::Installer)
        };
        let is_current = |it: &&Rendered| template_is_current(it.component, observed.outcomes);
        let check = stack
            .iter()
            .find(|it| it.component == Component::PackageCheck);
        let rollout = Rollout {
            policy: &spec.driver.upgrade_policy,
            driver: spec.driver.named_version(),
            goal: digest(&upgraded().map(|it| it.revision.as_str()).collect()),
            templates_are_current: upgraded().all(|it| is_current(&it)),
            check_revision: check.map_or("", |it| &it.revision),
            splits_dynamically: spec.splits_dynamically(),
            is_deleted: observed.policy.metadata.deletion_timestamp.is_some(),
            pods: observed.pods,
            surveyed_pods: observed.surveyed_pods,
            now: observed.now,
        };
        self.upgrades = upgrade::plan(&rollout, self.nodes);
        if !spec.driver.upgrade_policy.auto_upgrade && !rollout.is_deleted {
            let essential = stack
                .iter()
                .filter(|it| it.component.is_essential())
                .filter(is_current);
            self.restarts = essential
                .flat_map(|it| {
                    restart::outdated_pods(it.component, self.nodes, rollout.splits_dynamically)
                })
                .collect();
        }
        for (node, quarantine) in self.nodes.iter().zip(&self.quarantine.steps) {
            let name = node.facts.name.as_str();
            for pod in observed.pods.get(name).into_iter().flatten() {
                if !pod.is_terminating
                    && pod
                        .chips
                        .iter()
                        .any(|it| quarantine.chips_to_clear.contains(it))
                {
                    self.stranded.push((name, pod));
                }
                if pod.reboot_tolerations.is_some() && node.facts.upgrade().is_some() {
                    self.rebooted_replicas.push(pod);
                }
            }
        }
        let adopting = observed
            .outcomes
            .iter()
            .filter(|(_, it)| matches!(it, SyncOutcome::AwaitsGates));
        self.adopting = adopting.map(|(component, _)| *component).collect();
    }

    /// Returns what belongs on the Node with this index.
    pub fn desired(&self, index: usize) -> DesiredNode {
        let step = &self.upgrades[index];
        let mut desired = self.nodes[index].desired(step.record.clone(), &self.adopting);
        desired.is_quarantined = self.quarantine.steps[index].is_tainted;
        if step.checks_package {
            desired.label(Component::PackageCheck.gate(), keys::GATE_OPEN);
        }
        desired
    }
}

/// Whether a pod of the component that is made now would be from its present template.
fn template_is_current(component: Component, outcomes: &[(Component, SyncOutcome)]) -> bool {
    outcomes.iter().any(|(it, outcome)| {
        *it == component
            && matches!(outcome, SyncOutcome::Synced(it) if it["status"]["observedGeneration"] == it["metadata"]["generation"])
    })
}

/// Returns the commonest architecture among the nodes where Volcano's scheduler can run.
pub fn scheduler_architecture<'a>(spec: &PolicySpec, nodes: &[&'a NodeFacts]) -> &'a str {
    let selector = &spec.vcscheduler.workload.basics.placement.node_selector;
    let is_master = |node: &NodeFacts| {
        node.label(keys::MASTER_SELECTOR)
            .map_or(node.is_control_plane, |it| it == keys::MASTER)
    };
    let mut counts = BTreeMap::<&str, usize>::new();
    for node in nodes
        .iter()
        .filter(|it| is_master(it) && it.matches(selector) && !it.architecture.is_empty())
    {
        *counts.entry(&node.architecture).or_default() += 1;
    }
    counts
        .into_iter()
        .max_by_key(|(_, count)| *count)
        .map_or("arm64", |(architecture, _)| architecture)
}

/// Returns containerd's socket, by node, where it isn't in the usual place.
pub fn unusual_sockets(nodes: &[&NodeFacts]) -> BTreeMap<String, String> {
    let unusual = |node: &&NodeFacts| {
        let socket = node
            .socket()
            .ok()
            .filter(|it| node.has_npu() && *it != USUAL_SOCKET)?;
        Some((node.name.clone(), socket.to_owned()))
    };
    nodes.iter().filter_map(unusual).collect()
}
