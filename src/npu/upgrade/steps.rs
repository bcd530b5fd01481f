//! The next step of one node's upgrade.

use std::{collections::BTreeMap, time::Duration};

use crate::npu::{
    component::Component,
    node_stack::{NodeStack, Slot},
    upgrade_record::{State, UpgradeRecord},
    user_pods::UserPod,
};
use crate::{
    api::npu::{keys, upgrade::UpgradePolicy},
    api::text::some_of,
    model::time::Moment,
};

/// How long a check of the package may take before other nodes go first.
const PACKAGE_CHECK_PATIENCE: Duration = Duration::from_secs(300);

pub const BEING_CHECKED: &str = "the check of its package";

pub struct Rollout<'a> {
    pub policy: &'a UpgradePolicy,
    /// The version that the policy names.
    pub driver: Option<&'a str>,
    /// Changes whenever the policy wants something else on a node.
    pub goal: String,
    /// Whether a pod made now would be from the policy's present templates.
    pub templates_are_current: bool,
    /// That of a pod which checks the package of `driver`.
    pub check_revision: &'a str,
    pub splits_dynamically: bool,
    /// Whether the policy is being deleted.
    pub is_deleted: bool,
    /// By node, for those whose record needs them.
    pub pods: &'a BTreeMap<String, Vec<UserPod>>,
    /// The same from a little earlier, for the nodes that have yet to start.
    pub surveyed_pods: &'a BTreeMap<String, Vec<UserPod>>,
    pub now: Moment,
}

/// What becomes of one node. Without a record, it is not in an upgrade.
#[derive(Debug, Default)]
pub struct Step<'a> {
    pub record: Option<UpgradeRecord>,
    pub evict: Vec<&'a UserPod>,
    /// What it waits for.
    pub blocker: Option<String>,
    /// It needs an upgrade that its Node does not record yet.
    pub is_pending: bool,
    /// Whether the pod that checks the package belongs on the node.
    pub checks_package: bool,
}

/// What is known of the driver's package on a node.
pub enum Package {
    Usable,
    BeingChecked,
    /// The check doesn't pass, and doesn't say why.
    InDoubt(String),
    Unusable(String),
}

/// Whether a node's essential pods stay as they are, however they are rolled.
pub fn keeps_its_pods(node: &NodeStack, splits_dynamically: bool) -> bool {
    node.facts.skips_upgrades() || splits_dynamically && node.cannot_split()
}

impl<'a> Rollout<'a> {
    pub fn includes(&self, node: &NodeStack) -> bool {
        self.policy.auto_upgrade
            && node.is_served()
            && !keeps_its_pods(node, self.splits_dynamically)
    }

    pub fn package(&self, node: &NodeStack) -> Package {
        let pod = node.pods.get(&Component::PackageCheck);
        let Some(pod) = pod.filter(|it| it.revision == self.check_revision && !it.is_terminating)
        else {
            return Package::BeingChecked;
        };
        let is_overdue = pod
            .started
            .is_some_and(|it| self.now.since(it) > PACKAGE_CHECK_PATIENCE);
        let in_doubt =
            |why| Package::InDoubt(format!("the pod of {} ({why})", Component::PackageCheck));
        match (&pod.failure, &pod.waiting_reason) {
            _ if pod.is_ready => Package::Usable,
            (Some(failure), _) => Package::Unusable(format!("its package is unusable: {failure}")),
            (None, Some(reason)) => in_doubt(reason.as_str()),
            (None, None) if is_overdue => in_doubt("not ready: is the package still there?"),
            (None, None) => Package::BeingChecked,
        }
    }

    pub fn is_due(&self, node: &NodeStack) -> bool {
        self.includes(node)
            && (node.has_other_driver_than(self.driver) || outdated(node).next().is_some())
    }

    /// Starts an upgrade from its first state, for the first time or again.
    pub fn begin(&self, node: &NodeStack, mut record: UpgradeRecord) -> Step<'a> {
        // After an interrupted installation, the last report says nothing.
        let is_doubtful = record.is_disturbed && record.driver.is_some();
        let replaces = node.has_other_driver_than(self.driver) || is_doubtful;
        record.driver = self.driver.filter(|_| replaces).map(str::to_owned);
        record.restart = outdated(node).map(|slot| slot.component).collect();
        record.goal = self.goal.clone();
        record.is_installing = false;
        record.message.clear();
        let first = if record.driver.is_some() {
            State::WaitingForJobs
        } else {
            State::Stopping
        };
        self.enter(first, record)
    }

    pub fn advance(&self, node: &NodeStack, record: UpgradeRecord, is_halted: bool) -> Step<'a> {
        let is_wanted = self.is_due(node) || self.includes(node) && record.is_disturbed;
        let has_new_goal = record.goal != self.goal;
        match record.state {
            // An installer that has timed out may still be writing firmware.
            State::Failed if self.is_deleted && node.is_installing_driver() => Step {
                record: Some(record),
                ..Step::default()
            },
            State::Failed if !self.includes(node) => Step::default(),
            // Removing the state label is how a user asks for another try.
            State::Failed if has_new_goal || node.facts.label(keys::UPGRADE_STATE).is_none() => {
                if is_wanted {
                    self.begin(node, record)
                } else {
                    Step::default()
                }
            }
            State::Failed => Step {
                record: Some(record),
                ..Step::default()
            },
            State::WaitingForJobs | State::Evicting if !is_wanted => Step::default(),
            State::WaitingForJobs | State::Evicting if is_halted && !record.is_disturbed => {
                Step::default()
            }
            State::WaitingForJobs | State::Evicting if has_new_goal => self.begin(node, record),
            State::WaitingForJobs => self.wait_for_jobs(node, record),
            State::Evicting => self.evict(node, record),
            State::Stopping => self.stop(node, record, is_halted),
            State::ReplacingDriver => self.replace(node, record),
            State::Validating => self.validate(node, record),
        }
    }

    fn wait_for_jobs(&self, node: &NodeStack, record: UpgradeRecord) -> Step<'a> {
        let timeout = self.policy.wait_for_completion.timeout_seconds.0;
        let jobs = self.blocking(node, |job| job.is_awaited);
        let is_done = jobs.is_none() || timeout > 0 && self.is_overdue(&record, timeout);
        // No pod is evicted for a package that isn't known to be there.
        let blocker = match self.package(node) {
            Package::Unusable(why) if record.is_disturbed => return self.fail(record, why),
            Package::Unusable(_) => return Step::default(),
            Package::Usable if is_done => {
                return Step {
                    blocker: jobs,
                    ..self.enter(State::Evicting, record)
                };
            }
            _ if !is_done => jobs,
            Package::InDoubt(why) => Some(why),
            _ => Some(BEING_CHECKED.into()),
        };
        Step {
            record: Some(record),
            blocker,
            ..Step::default()
        }
    }

    fn evict(&self, node: &NodeStack, record: UpgradeRecord) -> Step<'a> {
        let Some(blocker) = self.blocking(node, |job| job.must_leave) else {
            return self.enter(State::Stopping, record);
        };
        let mut step = self.wait(record, blocker, self.policy.pod_deletion.timeout_seconds.0);
        if step.blocker.is_some() {
            let jobs = self.pods.get(&node.facts.name).into_iter().flatten();
            step.evict = jobs
                .filter(|it| it.must_leave && !it.is_terminating && it.protection.is_none())
                .collect();
        }
        step
    }

    fn stop(&self, node: &NodeStack, mut record: UpgradeRecord, is_halted: bool) -> Step<'a> {
        let timeout = self.policy.install.timeout_seconds.0;
        let lingers = |it: &&Component| it.is_upgrade_helper() || record.keeps_stopped(**it);
        if let Some(component) = node.pods.keys().find(lingers) {
            return self.wait(record, format!("the pod of {component} to end"), timeout);
        }
        if !self.templates_are_current {
            return self.wait(record, "the DaemonSets to be updated".into(), timeout);
        }
        record.goal = self.goal.clone();
        let may_install =
            self.includes(node) && !is_halted && node.slot(Component::Driver).is_some();
        record.driver = record
            .driver
            .and(self.driver)
            .filter(|_| may_install)
            .map(str::to_owned);
        if record.driver.is_none() {
            return self.enter(State::Validating, record);
        }
        // A cordon doesn't keep out a pod that names its node.
        if self.blocking(node, |job| job.must_leave).is_some() {
            return self.enter(State::Evicting, record);
        }
        record.is_installing = true;
        self.enter(State::ReplacingDriver, record)
    }

    fn replace(&self, node: &NodeStack, mut record: UpgradeRecord) -> Step<'a> {
        let installer = node.pods.get(&Component::Installer);
        if installer.is_some_and(|pod| pod.is_ready) {
            record.is_installing = false;
            return self.enter(State::Validating, record);
        }
        if let Some(failure) = installer.and_then(|pod| pod.failure.as_ref()) {
            record.is_installing = false;
            return self.fail(record, format!("the installer failed: {failure}"));
        }
        let blocker = match installer.and_then(|pod| pod.waiting_reason.as_ref()) {
            Some(waiting_reason) => {
                format!("the pod of {} ({waiting_reason})", Component::Installer)
            }
            None => format!(
                "the pod of {}, or the reboot that it awaits",
                Component::Installer
            ),
        };
        self.wait(record, blocker, self.policy.install.timeout_seconds.0)
    }

    fn validate(&self, node: &NodeStack, record: UpgradeRecord) -> Step<'a> {
        let mut essential = node.slots.iter().filter(|it| it.component.is_essential());
        if let Some(slot) = essential.find(|slot| !slot.is_ready() || !node.facts.is_ready) {
            let blocker = format!("{} ({})", slot.component, node.obstacle(slot));
            return self.wait(record, blocker, self.policy.install.timeout_seconds.0);
        }
        if node.lacks_chips() {
            return self.wait(
                record,
                "an allocatable chip".into(),
                self.policy.install.timeout_seconds.0,
            );
        }
        let Some(wanted) = record
            .driver
            .as_ref()
            .filter(|_| node.slot(Component::Driver).is_some())
        else {
            return Step::default();
        };
        match node
            .driver_report()
            .and_then(|it| it.driver_version.as_deref())
        {
            Some(installed) if installed.eq_ignore_ascii_case(wanted) => Step::default(),
            installed => {
                let message = format!(
                    "the driver is {}, not {wanted}",
                    installed.unwrap_or("of an unknown version")
                );
                self.fail(record, message)
            }
        }
    }

    /// Names the node's pods that are in the way, if any is or may be.
    fn blocking(&self, node: &NodeStack, blocks: impl Fn(&UserPod) -> bool) -> Option<String> {
        let Some(jobs) = self.pods.get(&node.facts.name) else {
            return Some("a list of its pods".into());
        };
        some_of(jobs.iter().filter(|job| blocks(job)).map(UserPod::describe))
    }

    fn is_overdue(&self, record: &UpgradeRecord, seconds: u32) -> bool {
        self.now.since(record.since) >= Duration::from_secs(seconds.into())
    }

    /// Stays in the present state, or fails once that has lasted `seconds`.
    fn wait(&self, record: UpgradeRecord, blocker: String, seconds: u32) -> Step<'a> {
        if self.is_overdue(&record, seconds) {
            let message = format!(
                "{} timed out after {seconds}s waiting for {blocker}",
                record.state.name()
            );
            return self.fail(record, message);
        }
        Step {
            record: Some(record),
            blocker: Some(blocker),
            ..Step::default()
        }
    }

    fn fail(&self, mut record: UpgradeRecord, message: String) -> Step<'a> {
        record.message = message;
        self.enter(State::Failed, record)
    }

    fn enter(&self, state: State, mut record: UpgradeRecord) -> Step<'a> {
        (record.state, record.since) = (state, self.now);
        record.is_disturbed |= state == State::Stopping;
        Step {
            record: Some(record),
            ..Step::default()
        }
    }
}

fn outdated<'s>(node: &'s NodeStack) -> impl Iterator<Item = &'s Slot<'s>> {
    (node.slots.iter()).filter(|slot| slot.is_outdated && slot.component.is_essential())
}
