//! A pod on a node, and what it is charged.

use std::{sync::Arc, time::Duration};

use compact_str::CompactString;

use super::{history::History, qos::Class, time::Moment, tuning::Tuning, units::Resources};

/// `namespace/name`
pub type PodKey = Arc<str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Init,
    Sidecar,
    Main,
}

/// The scheduler's rule, for containers in the order in which they start: the most that runs at
/// any one time. An init container runs beside the sidecars before it.
pub fn pod_total(containers: impl IntoIterator<Item = (Role, Resources)>) -> Resources {
    let (mut running, mut peak) = (Resources::ZERO, Resources::ZERO);
    for (role, amount) in containers {
        match role {
            Role::Init => peak = peak.max(running + amount),
            Role::Sidecar | Role::Main => running += amount,
        }
    }
    peak.max(running)
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub key: PodKey,
    pub uid: Box<str>,
    pub class: Class,
    /// The same for every pod of one top-level owner.
    pub workload: Option<Arc<str>>,
    /// As the scheduler counts them.
    pub requests: Resources,
    pub be_requests: Resources,
    /// We asked for its eviction, so the room that it holds must not pass to its replacement.
    pub leaving: bool,
    /// Regular containers and sidecars.
    pub containers: Box<[Container]>,
}

#[derive(Clone, Debug)]
pub struct Container {
    pub name: CompactString,
    pub request: Resources,
    /// `None` while its status doesn't say.
    pub is_running: Option<bool>,
    /// When a report last had it. A takeover sets this far back, as the last leader may have known
    /// of a surge.
    pub last_seen: Option<Moment>,
    /// Kept when a report leaves the container out, so that missing data frees nothing.
    pub latest: Resources,
    pub history: Option<Box<History>>,
    /// The last sample that its checkpoint holds.
    pub saved_through: Option<Moment>,
}

impl Container {
    pub fn new(name: &str, request: Resources) -> Self {
        Self {
            name: name.into(),
            request,
            is_running: None,
            last_seen: None,
            latest: Resources::ZERO,
            history: None,
            saved_through: None,
        }
    }

    pub fn last_sample(&self) -> Option<Moment> {
        self.history.as_ref()?.last_sample()
    }

    pub fn is_warm(&self, tuning: &Tuning) -> bool {
        self.history
            .as_ref()
            .is_some_and(|history| history.is_warm(tuning.warm_up))
    }

    /// The pooled history of `relatives`, if there are any. Those that asked for at least as much
    /// also shorten the warm-up: a larger request tells of a change.
    pub(super) fn inheritance<'a>(
        &self,
        relatives: impl Iterator<Item = &'a Self>,
        now: Moment,
    ) -> Option<History> {
        let (mut histories, mut head_start) = (Vec::new(), Duration::ZERO);
        for relative in relatives {
            let history = relative.history.as_deref()?;
            if !self.request.any_above(relative.request) {
                head_start = head_start.max(history.head_start_for_sibling(now));
            }
            histories.push(history);
        }
        (!histories.is_empty()).then(|| History {
            head_start,
            ..History::inherited(&histories)
        })
    }

    fn estimate(&self, tuning: &Tuning) -> Resources {
        self.history.as_ref().map_or(Resources::ZERO, |history| {
            history.estimate(tuning.percentiles)
        })
    }
}

impl Pod {
    pub fn container(&self, name: &str) -> Option<&Container> {
        self.containers
            .iter()
            .find(|container| container.name == name)
    }

    pub fn container_mut(&mut self, name: &str) -> Option<&mut Container> {
        self.containers
            .iter_mut()
            .find(|container| container.name == name)
    }

    pub fn is_warm(&self, tuning: &Tuning) -> bool {
        self.containers
            .iter()
            .all(|container| container.is_warm(tuning))
    }

    /// Whether each container's own samples span the warm-up.
    pub fn has_started_up(&self, tuning: &Tuning) -> bool {
        let mut histories = self.containers.iter().map(|it| it.history.as_ref());
        histories.all(|it| it.is_some_and(|it| it.span.is_some() && it.age() >= tuning.warm_up))
    }

    pub fn latest(&self) -> Resources {
        self.containers
            .iter()
            .map(|container| container.latest)
            .sum()
    }

    /// Whether a kubelet restart would fail it if the node had no be-* resources.
    pub fn borrows(&self) -> bool {
        self.class == Class::BestEffort || self.be_requests != Resources::ZERO
    }

    /// Its containers' estimates. One in warm-up is charged at least its request, and until the
    /// last is warm the pod is also charged what only the pod asks for: overhead, pod-level
    /// requests, or a larger init container.
    pub fn estimate(&self, tuning: &Tuning) -> Resources {
        let mut charged = Resources::ZERO;
        let mut floor = self.requests.saturating_sub(
            self.containers
                .iter()
                .map(|container| container.request)
                .sum(),
        );
        for container in &self.containers {
            let estimate = container.estimate(tuning);
            let least = if container.is_warm(tuning) {
                estimate
            } else {
                container.request
            };
            charged += estimate.max(least);
            floor += least;
        }
        if self.is_warm(tuning) {
            charged
        } else {
            charged.max(floor)
        }
    }

    /// Takes over what was measured under the same pod's earlier spec.
    pub(super) fn keep_measurements(&mut self, earlier: Self) {
        self.leaving = earlier.leaving;
        for old in earlier.containers {
            if let Some(container) = self.container_mut(&old.name) {
                *container = Container {
                    request: container.request,
                    is_running: container.is_running,
                    ..old
                };
            }
        }
    }
}
