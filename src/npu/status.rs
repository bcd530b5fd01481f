//! A policy's status, from what one reconcile has seen. Pure.

use std::{cmp::Reverse, collections::BTreeMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use super::{
    component::Component,
    component_state,
    health::Verdict,
    node_stack::{NodeStack, Slot},
    plan::Plan,
    render::ClusterFacts,
    sync::SyncOutcome,
    upgrade_record::State,
};
use crate::{
    api::npu::{
        Policy, keys,
        status::{ComponentState, NodeCounts, PolicyStatus},
    },
    api::text::some_of,
    model::time::Moment,
};

pub const READY: &str = "Ready";
pub const QUARANTINE_HALTED: &str = "QuarantineHalted";
pub const COMPONENT_STATES: [&str; 5] =
    ["pending", "deploying", "running", "terminated", "unmanaged"];
/// A condition's message may hold 32 KiB.
const MAX_MESSAGE_BYTES: usize = 8192;
const MAX_ACCELERATOR_TYPES: usize = 16;

pub struct StatusInputs<'a> {
    pub policy: &'a Policy,
    pub cluster: &'a ClusterFacts,
    pub kubernetes_minor: u32,
    /// Of the managed components.
    pub outcomes: &'a [(Component, SyncOutcome)],
    pub plan: &'a Plan<'a>,
    pub has_nfd_labels: bool,
    pub deletion_blocker: Option<String>,
    /// The errors that belong to no one component.
    pub errors: &'a [String],
    pub now: Moment,
}

impl StatusInputs<'_> {
    pub fn status(&self) -> PolicyStatus {
        let before = self.policy.status.clone().unwrap_or_default();
        let states: Vec<_> = (Component::ALL.iter().copied())
            .filter(|it| !it.is_upgrade_helper())
            .map(|it| (it, component_state::of(it, self.outcomes, self.plan.nodes)))
            .collect();
        let problems = self.problems(&states);
        let (reason, mut parts) = match problems.first() {
            Some((reason, _)) => (*reason, problems.iter().map(|(_, it)| it.clone()).collect()),
            None => self.success(),
        };
        parts.extend(self.remarks());
        let mut message = parts.join("; ");
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));

        let is_ready = problems.is_empty();
        let condition =
            |kind, holds, reason, message| self.condition(&before, kind, holds, reason, message);
        let mut conditions = match is_ready {
            true => vec![
                condition(READY, true, reason, &message),
                condition("Error", false, READY, ""),
            ],
            false => vec![
                condition(READY, false, "Error", &message),
                condition("Error", true, reason, &message),
            ],
        };
        if self.policy.spec.paused {
            conditions.push(condition(
                "Paused",
                true,
                "Paused",
                "spec.paused stops every change",
            ));
        }
        if let Some(halt) = &self.plan.quarantine.halt {
            conditions.push(condition(QUARANTINE_HALTED, true, "TooManyFaults", halt));
        }
        PolicyStatus {
            phase: if is_ready { READY } else { "NotReady" }.into(),
            namespace: self.cluster.namespace.clone(),
            observed_generation: self.policy.metadata.generation,
            conditions,
            component_statuses: states
                .into_iter()
                .map(|(it, state)| component_state::with_previous(&before, it, state))
                .collect(),
            nodes: self.counts(),
            accelerator_types: self.accelerator_types(),
            defaults: Some(self.cluster.choices.to_status()),
        }
    }

    /// Returns what keeps the policy from being Ready, each with a reason, the gravest first.
    fn problems(&self, states: &[(Component, ComponentState)]) -> Vec<(&'static str, String)> {
        let of_components = |wanted: &'static [&str], reason: &'static str| {
            (states
                .iter()
                .filter(move |(_, state)| wanted.contains(&state.reason.as_str())))
            .map(move |(component, state)| (reason, format!("{component}: {}", state.message)))
        };
        let upgrades = || self.plan.nodes.iter().zip(&self.plan.upgrades);
        let failed = self.plan.nodes.iter().filter_map(|node| {
            let record = node
                .facts
                .upgrade()
                .filter(|it| it.state == State::Failed)?;
            Some(format!("{} ({})", node.facts.name, record.message))
        });
        let active = upgrades().filter_map(|(node, step)| {
            let state = node
                .facts
                .upgrade()
                .filter(|it| it.state != State::Failed)?
                .state
                .name();
            let blocker = step
                .blocker
                .as_ref()
                .map(|it| format!(": {it}"))
                .unwrap_or_default();
            Some(format!("{} ({state}{blocker})", node.facts.name))
        });
        let mut pending: Vec<_> = upgrades().filter(|(_, step)| step.is_pending).collect();
        // Only a few are named, so those with something to say come first.
        pending.sort_by_key(|(_, step)| step.blocker.is_none());
        let pending = pending.into_iter().map(|(node, step)| match &step.blocker {
            Some(blocker) => format!("{} ({blocker})", node.facts.name),
            None => node.facts.name.clone(),
        });
        let names = |wanted: &dyn Fn(&NodeStack) -> bool| {
            some_of(
                self.plan
                    .nodes
                    .iter()
                    .filter(|it| wanted(it))
                    .map(|it| it.facts.name.clone()),
            )
        };
        let unsplit = names(&|it| self.policy.spec.splits_dynamically() && it.cannot_split());
        let unsupported = (self.policy.spec.unsupported().into_iter().map(String::from)).chain(
            unsplit.map(|nodes| format!("devicePlugin.dynamicSplit on the chips of {nodes}")),
        );
        let chipless = names(&|it| it.lacks_chips() && it.slots.iter().all(Slot::is_rolled_out));
        (self
            .deletion_blocker
            .iter()
            .map(|it| ("DeletionBlocked", it.clone())))
        .chain(
            self.errors
                .iter()
                .map(|error| ("ReconcileFailed", error.clone())),
        )
        .chain(of_components(&["ReconcileFailed"], "ReconcileFailed"))
        .chain(of_components(&["ComponentConflict"], "ComponentConflict"))
        .chain(some_of(failed).map(|it| ("UpgradeFailed", format!("upgrades are halted by {it}"))))
        .chain(unsupported.map(|it| ("NotSupported", format!("{it} is not supported"))))
        .chain(some_of(active).map(|it| ("Upgrading", format!("upgrading {it}"))))
        .chain(some_of(pending).map(|it| ("Upgrading", format!("still to upgrade: {it}"))))
        .chain(of_components(
            &["Reconciling", "PodNotRunning"],
            "ComponentNotReady",
        ))
        .chain(chipless.map(|it| {
            (
                "NoAllocatableChips",
                format!("no chip is allocatable on {it}"),
            )
        }))
        .collect()
    }

    /// Returns the reason and the message of a policy that is Ready.
    fn success(&self) -> (&'static str, Vec<String>) {
        let (reason, message) = if self.plan.nodes.iter().any(NodeStack::is_served) {
            ("Reconciled", "all components are rolled out")
        } else if self.has_nfd_labels {
            ("NoNPUNodes", "no node to serve has an Ascend NPU")
        } else {
            (
                "NoNFDLabels",
                "no node has labels from Node Feature Discovery, so no NPU can be found",
            )
        };
        (reason, vec![message.into()])
    }

    /// Returns what is worth knowing but doesn't keep the policy from being Ready.
    fn remarks(&self) -> impl Iterator<Item = String> {
        let skipped = (self.plan.nodes.iter())
            .filter_map(|node| Some(format!("{} ({})", node.facts.name, node.skipped.as_ref()?)));
        let wanted = self.policy.spec.driver.named_version();
        let kept = (self.plan.nodes.iter().zip(&self.plan.upgrades))
            .filter(|(node, step)| {
                node.has_other_driver_than(wanted) && !step.is_pending && step.record.is_none()
            })
            .filter_map(|(node, _)| {
                Some(format!("{} ({})", node.facts.name, node.driver_version()?))
            });
        let skipped = some_of(skipped).map(|nodes| format!("skipped {nodes}"));
        let kept = some_of(kept).map(|nodes| {
            format!("another driver stays on {nodes}, as upgrades are off or skipped")
        });
        let unhealthy =
            self.plan
                .nodes
                .iter()
                .zip(&self.plan.health)
                .filter_map(|(node, health)| {
                    let health = health
                        .as_ref()
                        .filter(|it| it.verdict == Verdict::Unhealthy)?;
                    Some(format!("{} ({})", node.facts.name, health.reason))
                });
        let unhealthy = some_of(unhealthy)
            .map(|nodes| format!("{} is False on {nodes}", keys::HEALTH_CONDITION));
        let stranded = self.plan.stranded.iter().filter_map(|(_, pod)| {
            Some(format!(
                "{}/{} ({})",
                pod.namespace,
                pod.name,
                pod.refusal.as_ref()?
            ))
        });
        let stranded =
            some_of(stranded).map(|pods| format!("cannot yet evict from failed chips: {pods}"));
        [skipped, kept, unhealthy, stranded]
            .into_iter()
            .flatten()
            .chain(self.cluster.choices.remarks(self.kubernetes_minor))
    }

    fn counts(&self) -> NodeCounts {
        let mut counts = NodeCounts::default();
        for (node, step) in self
            .plan
            .nodes
            .iter()
            .zip(&self.plan.upgrades)
            .filter(|(node, _)| node.facts.has_npu())
        {
            counts.total += 1;
            match node.facts.upgrade() {
                Some(record) if record.state == State::Failed => counts.upgrade_failed += 1,
                Some(_) => counts.upgrading += 1,
                None if node.skipped.is_some() => counts.skipped += 1,
                None if step.is_pending => counts.upgrade_pending += 1,
                None => {
                    counts.ready +=
                        i32::from(node.slots.iter().all(Slot::is_rolled_out) && !node.lacks_chips())
                }
            }
            counts.quarantined += i32::from(node.facts.is_quarantined());
        }
        let health = self.plan.health.iter().flatten();
        counts.unhealthy = health
            .map(|it| i32::from(it.verdict == Verdict::Unhealthy))
            .sum();
        counts
    }

    fn accelerator_types(&self) -> Vec<String> {
        let mut counts = BTreeMap::<&str, usize>::new();
        let has_910 = |node: &&NodeStack| {
            node.is_served() && node.facts.label(keys::ACCELERATOR) == Some(keys::ACCELERATOR_910)
        };
        for kind in self
            .plan
            .nodes
            .iter()
            .filter(has_910)
            .filter_map(NodeStack::accelerator_type)
        {
            *counts.entry(kind).or_default() += 1;
        }
        let mut kinds: Vec<_> = counts.into_iter().collect();
        kinds.sort_by_key(|(_, count)| Reverse(*count));
        kinds
            .into_iter()
            .take(MAX_ACCELERATOR_TYPES)
            .map(|(kind, _)| kind.into())
            .collect()
    }

    fn condition(
        &self,
        before: &PolicyStatus,
        kind: &str,
        holds: bool,
        reason: &str,
        message: &str,
    ) -> Condition {
        let status = if holds { "True" } else { "False" };
        let unchanged = before
            .conditions
            .iter()
            .find(|it| it.type_ == kind && it.status == status);
        Condition {
            type_: kind.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            observed_generation: self.policy.metadata.generation,
            last_transition_time: unchanged
                .map_or(Time(self.now.into()), |it| it.last_transition_time.clone()),
        }
    }
}
