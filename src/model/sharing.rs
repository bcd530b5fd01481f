//! Which waiting BE pods may go to the scheduler, and to which node.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, VecDeque},
};

use super::{reason::Reason, units::Resources};

/// One node's offer, and what BE pods have of it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Room {
    pub offer: Resources,
    /// By the pods that are bound there, or on their way.
    pub held: Resources,
    /// What the offer lacks because pods are in warm-up.
    pub warming: Resources,
    /// Why it takes no new pods.
    pub closed: Option<Reason>,
}

#[derive(Clone, Copy, Debug)]
pub struct Quota {
    pub hard: Resources,
    pub used: Resources,
}

/// One namespace.
#[derive(Clone, Copy, Debug)]
pub struct Team {
    pub weight: f64,
    pub held: Resources,
}

/// A gated pod. Its numbers index the lists of its [`Round`].
#[derive(Clone, Debug)]
pub struct Waiting {
    pub request: Resources,
    pub team: usize,
    pub quotas: Vec<usize>,
    pub node_set: usize,
}

/// Why a pod waits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait {
    QuotaFull(usize),
    LargerThanQuota(usize),
    /// It would fit an offer, but other pods hold those.
    NoRoom,
    /// The same, and another namespace that waits is further below its share.
    FairShare,
    /// It may run on no colocation node.
    NoNode,
    Closed(Reason),
    WarmUp,
    TooLarge,
}

/// The room that a pod is released for.
pub type Verdict = Result<usize, Wait>;

/// All that one decision depends on.
#[derive(Default)]
pub struct Round {
    pub rooms: Vec<Room>,
    pub quotas: Vec<Quota>,
    pub teams: Vec<Team>,
    /// For each kind of pod, the rooms that its constraints allow.
    pub node_sets: Vec<Vec<usize>>,
    /// By priority, then age.
    pub waiting: Vec<Waiting>,
    pub fair_share: bool,
}

/// What a decision has found so far.
struct Findings {
    /// For each quota, whether an earlier pod waits for it.
    blocked: Vec<bool>,
    /// For each room, the team for whose large pod it is being kept free.
    kept_for: Vec<Option<usize>>,
    /// For each team, whether one of its pods has found no room.
    short: Vec<bool>,
    first_short: Option<usize>,
    /// For a node set and a request: why it fits no offer, and whether it finds no room just now.
    shapes: HashMap<(usize, Resources), (Option<Wait>, bool)>,
}

impl Round {
    /// Judges pods until `most` are released. Returns each one's index and verdict.
    pub fn decide(mut self, mut most: usize) -> Vec<(usize, Verdict)> {
        let waiting = std::mem::take(&mut self.waiting);
        let total: Resources = self.rooms.iter().map(|room| room.offer).sum();
        let mut queues = vec![VecDeque::new(); self.teams.len()];
        for (index, pod) in waiting.iter().enumerate() {
            queues[pod.team].push_back(index);
        }
        let fair_share = self.fair_share;
        // The bits of a positive float are in its order.
        let turn = |team: &Team, queue: &VecDeque<usize>| {
            let share = dominant_share(team.held, total) / team.weight;
            let share = if fair_share { share.to_bits() } else { 0 };
            Some(Reverse((share, *queue.front()?)))
        };
        let teams = self.teams.iter().zip(&queues);
        let mut turns: BinaryHeap<_> = teams.filter_map(|(team, it)| turn(team, it)).collect();
        let mut found = Findings {
            blocked: vec![false; self.quotas.len()],
            kept_for: vec![None; self.rooms.len()],
            short: vec![false; self.teams.len()],
            first_short: None,
            shapes: HashMap::new(),
        };
        let mut verdicts = Vec::with_capacity(waiting.len());
        while most > 0
            && let Some(Reverse((_, index))) = turns.pop()
        {
            let pod = &waiting[index];
            let verdict = self.judge(pod, &mut found);
            if let Ok(room) = verdict {
                most -= 1;
                self.rooms[room].held += pod.request;
                self.teams[pod.team].held += pod.request;
                (pod.quotas.iter()).for_each(|quota| self.quotas[*quota].used += pod.request);
            }
            verdicts.push((index, verdict));
            queues[pod.team].pop_front();
            turns.extend(turn(&self.teams[pod.team], &queues[pod.team]));
        }
        verdicts
    }

    fn judge(&self, pod: &Waiting, found: &mut Findings) -> Verdict {
        // A pod that can never go holds up no other, so these come first.
        let exceeded = |quota: &&usize| pod.request.any_above(self.quotas[**quota].hard);
        if let Some(quota) = pod.quotas.iter().find(exceeded) {
            return Err(Wait::LargerThanQuota(*quota));
        }
        let (misfit, is_full) = (found.shapes.entry((pod.node_set, pod.request)))
            .or_insert_with(|| (self.misfit(pod), false));
        misfit.map_or(Ok(()), Err)?;

        for &index in &pod.quotas {
            let Quota { hard, used } = self.quotas[index];
            found.blocked[index] |= pod.request.any_above(hard.saturating_sub(used));
            if found.blocked[index] {
                return Err(Wait::QuotaFull(index));
            }
        }

        let is_ours = |room: &usize| found.kept_for[*room].is_none_or(|team| team == pod.team);
        let has_room = |room: &usize| {
            let Room { offer, held, .. } = self.rooms[*room];
            !pod.request.any_above(offer.saturating_sub(held))
        };
        if !*is_full {
            let free = || self.large_enough(pod).filter(has_room);
            if let Some(room) = self.emptiest(free().filter(is_ours), pod) {
                return Ok(room);
            }
            *is_full = free().next().is_none();
        }
        if !self.fair_share {
            return Err(Wait::NoRoom);
        }
        // Otherwise each bit that comes free would go to a team with smaller pods.
        if !std::mem::replace(&mut found.short[pod.team], true)
            && let Some(room) = self.emptiest(self.large_enough(pod).filter(is_ours), pod)
        {
            found.kept_for[room] = Some(pod.team);
        }
        Err(
            match *found.first_short.get_or_insert(pod.team) == pod.team {
                true => Wait::NoRoom,
                false => Wait::FairShare,
            },
        )
    }

    /// The open rooms whose whole offer would hold the pod.
    fn large_enough<'a>(&'a self, pod: &'a Waiting) -> impl Iterator<Item = usize> + 'a {
        self.node_sets[pod.node_set].iter().copied().filter(|room| {
            let room = &self.rooms[*room];
            room.closed.is_none() && !pod.request.any_above(room.offer)
        })
    }

    /// The room that would be least full with the pod, which fills rooms in proportion to their offers.
    fn emptiest(&self, rooms: impl Iterator<Item = usize>, pod: &Waiting) -> Option<usize> {
        rooms.min_by_key(|room| {
            let Room { offer, held, .. } = self.rooms[*room];
            dominant_share(held + pod.request, offer).to_bits()
        })
    }

    /// Why the pod would find no room even without other BE pods.
    fn misfit(&self, pod: &Waiting) -> Option<Wait> {
        if self.large_enough(pod).next().is_some() {
            return None;
        }
        let rooms = || (self.node_sets[pod.node_set].iter()).map(|room| &self.rooms[*room]);
        let fits = |room: &Room| !pod.request.any_above(room.offer + room.warming);
        let mut open = rooms().filter(|room| room.closed.is_none());
        Some(match rooms().find_map(|room| room.closed) {
            _ if open.any(fits) => Wait::WarmUp,
            Some(reason) => Wait::Closed(reason),
            None if rooms().next().is_none() => Wait::NoNode,
            None => Wait::TooLarge,
        })
    }
}

/// The larger of the two parts that `amounts` are of `whole`.
fn dominant_share(amounts: Resources, whole: Resources) -> f64 {
    let part = |amount: i64, whole: i64| amount.max(0) as f64 / whole.max(1) as f64;
    part(amounts.cpu.0, whole.cpu.0).max(part(amounts.memory.0, whole.memory.0))
}
