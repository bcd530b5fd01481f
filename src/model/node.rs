//! One node: its pods, its latest usage, and the sums that an offer is made of.

use std::{collections::VecDeque, net::SocketAddr};

use super::{
    breakdown::Breakdown,
    calibration::Calibration,
    charges::ChargedPods,
    limits::{Enforcer, Limits, system_excess},
    offer::{Offer, Published},
    pod::{Container, Pod, PodKey},
    qos::Class,
    reason::{Protection, Reason},
    throttle::Throttle,
    time::Moment,
    tuning::{Stop, Tuning},
    units::Resources,
    usage::{AgentHealth, Usage},
};

const MAX_DEPARTED: usize = 32;

/// What the Node object says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeFacts {
    pub uid: Box<str>,
    pub resource_version: Box<str>,
    /// Packed into one string, since they are only needed to choose a policy.
    pub labels: Box<str>,
    pub colocation: bool,
    pub keeps_agent: bool,
    pub stop: Option<Stop>,
    /// Those that keep new pods off, as key, value and effect.
    pub taints: Box<[[Box<str>; 3]]>,
    pub capacity: Resources,
    pub allocatable: Resources,
    pub kubelet: Option<SocketAddr>,
}

/// What the last leader recorded about a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Handover {
    pub offer: Resources,
    pub reason: Reason,
    pub protection: Protection,
    pub last_report: Option<Moment>,
    pub limits: Option<Limits>,
    pub system_excess: Resources,
}

/// Stands in for usage from a takeover until the node next reports.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resumed {
    pub since: Moment,
    pub ceiling: Resources,
    /// The report behind the last leader's offer. An older one doesn't overrule it.
    pub last_report: Option<Moment>,
}

#[derive(Default)]
pub struct Node {
    /// `None` while we know of its pods but not of the node.
    pub facts: Option<NodeFacts>,
    pub(super) offer: Offer,
    pub last_report: Option<Moment>,
    pub protection: Protection,
    /// When there was last pressure or an eviction.
    pub(super) pressure_at: Option<Moment>,
    /// The last that its agent reported.
    pub agent_limits: Option<Limits>,
    /// What its agent last said that it holds back.
    pub throttles: Box<[Throttle]>,
    pub(super) resumed: Option<Resumed>,
    /// Sorted by key.
    pods: ChargedPods,
    /// BE pods that left since the last report. The next may have been taken a moment earlier.
    departed: VecDeque<PodKey>,
    /// Usage of pods we don't know, and of init and ephemeral containers.
    untracked: Resources,
    /// The earliest `last_seen` of the running containers whose pods left since the last report.
    departed_unseen: Option<Moment>,
    /// Usage outside pods. It is kept when a report leaves it out.
    system: Resources,
}

impl Node {
    pub fn offer(&self) -> &Offer {
        &self.offer
    }

    /// Takes in the be-* resources that the Node shows, whoever wrote them.
    pub fn observe(&mut self, published: Published) {
        self.offer.published = published;
    }

    /// Takes in our write of `offer` over the Node's version `based_on`, with the facts of the
    /// answer. A dry run has none.
    pub fn confirm(&mut self, offer: Option<Resources>, based_on: &str, facts: Option<NodeFacts>) {
        let known = self.facts.as_ref().map(|known| &*known.resource_version);
        if facts.is_some() && known != Some(based_on) {
            // The watch was quicker, and has brought this version or a later one.
            self.offer.written = offer;
            return;
        }
        self.offer.publish(offer);
        self.facts = facts.or(self.facts.take());
    }

    /// Marks a BE pod as leaving, and closes the node's room if there is `pressure`. Returns false,
    /// and changes nothing, for any other pod.
    pub fn begin_eviction(&mut self, key: &str, uid: &str, pressure: Option<Moment>) -> bool {
        let is_it = |pod: &&mut Pod| pod.class == Class::BestEffort && *pod.uid == *uid;
        let Some(pod) = self.pod_mut(key).filter(is_it) else {
            return false;
        };
        pod.leaving = true;
        self.pressure_at = self.pressure_at.max(pressure);
        true
    }

    /// Takes over what the last leader had learned, unless an earlier term has taught us more.
    pub fn restore(&mut self, saved: Calibration) {
        if saved.scored_forecasts() > self.offer.scored_forecasts() {
            self.offer.calibration = Some(Box::new(saved));
        }
    }

    pub fn pods(&self) -> &[Pod] {
        self.pods.get()
    }

    pub fn pod(&self, key: &str) -> Option<&Pod> {
        self.position(key).ok().map(|index| &self.pods()[index])
    }

    pub fn pod_mut(&mut self, key: &str) -> Option<&mut Pod> {
        self.position(key)
            .ok()
            .map(|index| &mut self.pods.get_mut()[index])
    }

    /// In this term or, while resuming, in an earlier one.
    pub fn newest_report(&self) -> Option<Moment> {
        self.last_report
            .max(self.resumed.and_then(|resumed| resumed.last_report))
    }

    pub fn is_colocation(&self) -> bool {
        self.facts.as_ref().is_some_and(|facts| facts.colocation)
    }

    /// The stricter of its own emergency stop and that of the policies.
    pub fn stop(&self, by_policy: Option<Stop>) -> Option<Stop> {
        by_policy.max(self.facts.as_ref().and_then(|facts| facts.stop))
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.pods().binary_search_by(|pod| (*pod.key).cmp(key))
    }

    pub(super) fn insert_pod(&mut self, pod: Pod) {
        let (Ok(index) | Err(index)) = self.position(&pod.key);
        self.pods.get_mut().insert(index, pod);
    }

    pub(super) fn remove_pod(&mut self, key: &str) -> Option<Pod> {
        let index = self.position(key).ok()?;
        let pod = self.pods.get_mut().remove(index);
        if pod.class == Class::BestEffort && self.last_report.is_some() {
            self.departed.truncate(MAX_DEPARTED - 1);
            self.departed.push_front(pod.key.clone());
        } else {
            // A pod that was deleted by force runs on, until a report says otherwise.
            let running = pod
                .containers
                .iter()
                .filter(|it| it.is_running == Some(true));
            self.untracked += running.clone().map(|container| container.latest).sum();
            self.departed_unseen = running
                .filter_map(|it| it.last_seen)
                .chain(self.departed_unseen)
                .min();
        }
        Some(pod)
    }

    /// Forgets the machine but keeps its pods, which come and go by their own events.
    pub(super) fn reset(&mut self) {
        *self = Self {
            pods: std::mem::take(&mut self.pods),
            ..Self::default()
        };
    }

    pub(super) fn record(&mut self, usage: &Usage<'_>) {
        (self.untracked, self.departed_unseen) = (Resources::ZERO, None);
        let mut next = 0;
        for sample in &usage.containers {
            // Most reports list the pods in our order, which spares the search.
            let found = match self.pods().get(next) {
                Some(pod) if *pod.key == *sample.pod => Ok(next),
                _ => self.position(sample.pod),
            };
            let Ok(index) = found else {
                if !self.departed.iter().any(|key| **key == *sample.pod) {
                    self.untracked += sample.used;
                }
                continue;
            };
            next = index + 1;
            let pod = &mut self.pods.get_mut()[index];
            let class = pod.class;
            match pod.container_mut(sample.container) {
                Some(container) => {
                    (container.latest, container.last_seen) = (sample.used, Some(usage.at));
                    if class == Class::Sampled {
                        container
                            .history
                            .get_or_insert_default()
                            .record(usage.at, sample.used);
                    }
                }
                None if class == Class::Sampled => self.untracked += sample.used,
                None => {}
            }
        }
        self.last_report = Some(usage.at);
        self.departed.clear();
        for container in self.containers_mut() {
            (container.history.iter_mut()).for_each(|history| history.cool_if_silent(usage.at));
        }
        self.system = usage.system.unwrap_or(self.system);
        self.protection = usage
            .agent
            .map_or(Protection::Unprotected, |_| Protection::Enforcing);
        if let Some(agent) = usage.agent {
            self.agent_limits = agent.limits.or(self.agent_limits);
            self.heed(agent, usage.at);
        }
    }

    /// Takes in the bad news of an agent's report, which counts even if the rest of it can't.
    pub fn heed(&mut self, agent: AgentHealth, at: Moment) {
        if agent.pressure {
            self.pressure_at = self.pressure_at.max(Some(at));
        }
        if !agent.enforcing && self.last_report <= Some(at) {
            self.protection = Protection::NotEnforcing;
        }
    }

    fn containers_mut(&mut self) -> impl Iterator<Item = &mut Container> {
        let pods = self.pods.get_mut().iter_mut();
        (pods.filter(|pod| pod.class != Class::BestEffort)).flat_map(|pod| &mut pod.containers)
    }

    /// Starts a term as leader. Reports from before it are no basis for an offer, as another
    /// leader may have seen newer ones; but a node that was reporting keeps its offer for now.
    pub fn begin_term(&mut self, handover: Option<Handover>, now: Moment) {
        (self.offer.written, self.last_report, self.resumed) = (None, None, None);
        let published = self.offer.published.amounts();
        let has_history = self.containers_mut().any(|it| it.last_sample().is_some());
        let was_reporting = handover.map_or(has_history, |it| it.reason != Reason::NeverReported);
        let last_seen = (was_reporting && published.is_some()).then(Moment::default);
        self.containers_mut()
            .for_each(|it| it.last_seen = last_seen);
        let Some(handover) = handover else {
            self.resumed = published.filter(|_| has_history).map(|ceiling| Resumed {
                since: now,
                ceiling,
                last_report: None,
            });
            return;
        };
        (self.protection, self.agent_limits) = (handover.protection, handover.limits);
        if handover.system_excess != Resources::ZERO {
            let (capacity, allocatable) = self.size();
            self.system = capacity.saturating_sub(allocatable) + handover.system_excess;
        }
        match handover.reason {
            Reason::NeverReported | Reason::Unlabelled | Reason::Disabled => {}
            Reason::Stale | Reason::Withdrawn => self.last_report = handover.last_report,
            _ => {
                self.resumed = Some(Resumed {
                    since: now,
                    ceiling: handover.offer,
                    last_report: handover.last_report,
                })
            }
        }
        if handover.reason == Reason::Pressure {
            self.pressure_at = Some(now);
        }
    }

    pub(super) fn forget_expired(&mut self, now: Moment) {
        for container in self.containers_mut() {
            container.history.take_if(|history| history.is_expired(now));
        }
    }

    /// Capacity and allocatable.
    fn size(&self) -> (Resources, Resources) {
        (self.facts.as_ref()).map_or_else(Default::default, |it| (it.capacity, it.allocatable))
    }

    /// Who enforces which limits here. An agent's own word counts over `tuning`.
    pub fn enforcer(&self, tuning: &Tuning) -> Enforcer {
        let limits = self.agent_limits.unwrap_or(tuning.limits);
        match self.protection {
            Protection::Unprotected => Enforcer::Absent(limits),
            _ => Enforcer::Agent(limits),
        }
    }

    /// Whether the usage of a container is stale, or from before a takeover, although the node reports.
    pub(super) fn is_partly_reported(&self, tuning: &Tuning) -> bool {
        let unseen = [
            self.pods.charges(tuning).longest_unseen,
            self.departed_unseen,
        ];
        let times = self.last_report.zip(unseen.into_iter().flatten().min());
        times.is_some_and(|(report, seen)| report.since(seen) >= tuning.stale_after)
    }

    /// The breakdown without what was learned.
    pub fn sums(&self, tuning: &Tuning) -> Breakdown {
        let ((capacity, allocatable), system) = (self.size(), self.system);
        let [ceiling, lowered] = [Resources::ZERO, system]
            .map(|system| self.enforcer(tuning).ceiling(capacity, allocatable, system));
        let charges = self.pods.charges(tuning);
        Breakdown {
            policy: tuning.policy,
            allocatable,
            overhead: Resources::new(
                tuning.overhead.of(allocatable.cpu),
                tuning.overhead.of(allocatable.memory),
            ),
            hls_requests: charges.hls_requests,
            hls_used: charges.hls_used,
            estimated: charges.estimated,
            measured: charges.measured + self.untracked,
            warming: charges.warming,
            outlook: charges.outlook,
            system_excess: system_excess(capacity, allocatable, system),
            ceiling,
            system_cost: ceiling.saturating_sub(lowered),
            be_requests: charges.be_requests,
            ..Breakdown::default()
        }
    }
}
