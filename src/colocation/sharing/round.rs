//! Puts the ledger's pods and the nodes' rooms into the numbers that the model decides on.

use std::{collections::HashMap, ops::Range, sync::Arc, time::Duration};

use super::{
    claim::{Claim, Stage, Wish},
    ledger::Ledger,
    quotas::BeQuota,
};
use crate::{
    api::{constraints::Labels, node::labels_of, quota_scopes::Scoped},
    model::{
        sharing::{Quota, Room, Round, Team, Wait, Waiting},
        state::{NodeName, SharedState},
        units::Resources,
    },
};

/// How long room is kept for a released pod of which the scheduler says nothing.
const ON_ITS_WAY: Duration = Duration::from_mins(2);

pub struct RoundBuilder<'a> {
    ledger: &'a Ledger,
    pub round: Round,
    /// In the order of the round's rooms, which is that of their names.
    pub nodes: Vec<Candidate>,
    /// In the order of the round's quotas.
    pub quotas: Vec<Arc<BeQuota>>,
    /// Each namespace's team, and its quotas.
    teams: HashMap<&'a str, (usize, Range<usize>)>,
    node_sets: HashMap<u64, usize>,
}

pub struct Candidate {
    pub name: NodeName,
    labels: Labels,
    taints: Box<[[Box<str>; 3]]>,
}

impl<'a> RoundBuilder<'a> {
    pub fn new(ledger: &'a Ledger, fair_share: bool) -> Self {
        Self {
            ledger,
            round: Round {
                fair_share,
                ..Round::default()
            },
            nodes: Vec::new(),
            quotas: Vec::new(),
            teams: HashMap::new(),
            node_sets: HashMap::new(),
        }
    }

    /// Adds each node that has a `room`. It comes before any pod.
    pub fn add_nodes(&mut self, state: &SharedState, room: impl Fn(&str) -> Option<Room>) {
        let names = state.read().node_names();
        for name in names {
            let Some(room) = room(&name) else { continue };
            if let Some(facts) = state.read().node(&name).and_then(|it| it.facts.as_ref()) {
                let (labels, taints) = (labels_of(facts), facts.taints.clone());
                self.nodes.push(Candidate {
                    name,
                    labels,
                    taints,
                });
                self.round.rooms.push(room);
            }
        }
    }

    /// Returns whether it waits.
    pub fn add(&mut self, claim: &'a Claim) -> bool {
        let (namespace, scoped, request) = (claim.namespace(), claim.scoped(), claim.request);
        match &claim.stage {
            Stage::Held => {}
            Stage::Waiting(wish) => self.add_waiting(namespace, scoped, request, wish),
            Stage::Released(node) => {
                let node = node
                    .as_deref()
                    .filter(|_| claim.since.elapsed() < ON_ITS_WAY);
                self.add_holder(namespace, scoped, request, node);
            }
            Stage::Bound(node) => self.add_holder(namespace, scoped, request, Some(node)),
        }
        claim.wish().is_some()
    }

    /// Adds a pod that is past the gate. Without a `node` it counts only towards its quotas.
    pub fn add_holder(
        &mut self,
        namespace: &'a str,
        pod: Scoped<'_>,
        request: Resources,
        node: Option<&str>,
    ) {
        let (team, quotas) = self.team(namespace, pod);
        quotas
            .into_iter()
            .for_each(|quota| self.round.quotas[quota].used += request);
        let Some(node) = node else { return };
        self.round.teams[team].held += request;
        if let Ok(room) = self.nodes.binary_search_by(|it| (*it.name).cmp(node)) {
            self.round.rooms[room].held += request;
        }
    }

    pub fn add_waiting(
        &mut self,
        namespace: &'a str,
        pod: Scoped<'_>,
        request: Resources,
        wish: &Wish,
    ) {
        let (team, quotas) = self.team(namespace, pod);
        let node_set = *self.node_sets.entry(wish.kind).or_insert_with(|| {
            let is_allowed = |index: &usize| {
                let Candidate {
                    name,
                    labels,
                    taints,
                } = &self.nodes[*index];
                wish.constraints.selects(name, labels)
                    && taints.iter().all(|taint| wish.constraints.tolerates(taint))
            };
            let allowed = (0..self.nodes.len()).filter(is_allowed).collect();
            self.round.node_sets.push(allowed);
            self.round.node_sets.len() - 1
        });
        self.round.waiting.push(Waiting {
            request,
            team,
            quotas,
            node_set,
        });
    }

    /// The namespace's team, and those of its quotas that count `pod`.
    fn team(&mut self, namespace: &'a str, pod: Scoped<'_>) -> (usize, Vec<usize>) {
        let (team, quotas) = self.teams.entry(namespace).or_insert_with(|| {
            let (first, held) = (self.quotas.len(), Resources::ZERO);
            for quota in self.ledger.quotas_in(namespace) {
                self.round.quotas.push(Quota {
                    hard: quota.hard,
                    used: held,
                });
                self.quotas.push(quota);
            }
            let weight = self.ledger.weight(namespace);
            self.round.teams.push(Team { weight, held });
            (self.round.teams.len() - 1, first..self.quotas.len())
        });
        let counts = |quota: &usize| self.quotas[*quota].scopes.include(pod);
        (*team, quotas.clone().filter(counts).collect())
    }
}

/// An Event's reason and note. The note holds no figure that changes while the pod waits.
pub fn explain(wait: Wait, quotas: &[Arc<BeQuota>]) -> (&'static str, String) {
    let allowance = |quota: usize| {
        let BeQuota { name, hard, .. } = &*quotas[quota];
        let cpu = (hard.cpu.0 < i64::MAX).then(|| format!("{} of be-cpu", hard.cpu));
        let memory = (hard.memory.0 < i64::MAX).then(|| format!("{} of be-memory", hard.memory));
        let amounts = Vec::from_iter(cpu.into_iter().chain(memory)).join(" and ");
        format!("ResourceQuota {name}, which allows {amounts}")
    };
    let (reason, note) = match wait {
        Wait::QuotaFull(quota) => {
            return (
                "QuotaFull",
                format!("It waits for its turn in the {}.", allowance(quota)),
            );
        }
        Wait::LargerThanQuota(quota) => {
            return (
                "LargerThanQuota",
                format!("It is larger than the whole {}.", allowance(quota)),
            );
        }
        Wait::Closed(reason) => {
            let note = format!(
                "The nodes that might take it are closed ({reason:?}). {}",
                reason.message()
            );
            return ("NodesClosed", note);
        }
        Wait::NoRoom => ("NoRoom", "Other BE pods hold the offers that it would fit."),
        Wait::FairShare => (
            "FairShare",
            "The offers are taken, and a namespace that is further below its share goes first.",
        ),
        Wait::NoNode => (
            "NoNode",
            "Its selectors and tolerations allow no colocation node.",
        ),
        Wait::WarmUp => (
            "WarmUp",
            "It may fit an offer once the pods on that node have warmed up.",
        ),
        Wait::TooLarge => (
            "TooLarge",
            "It is larger than the offer of any node that it may run on.",
        ),
    };
    (reason, note.into())
}
