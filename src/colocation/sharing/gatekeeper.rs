//! The leader's loop that lifts gates, tells waiting pods why they wait, and shows quotas' use.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use kube::ResourceExt;
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};
use tracing::warn;

use super::{
    claim::Claim,
    ledger::Ledger,
    requests,
    round::{self, RoundBuilder},
};
use crate::{
    colocation::offers::Publisher,
    model::{
        pod::PodKey,
        sharing::Wait,
        state::{NodeName, SharedState},
        units::Resources,
    },
    runtime::{
        cluster::Cluster,
        requests::{explain, has_code},
    },
};

/// Few enough that each is written soon after it was decided.
const CONCURRENT_LIFTS: usize = 64;
/// The longest time between two rounds, which is how soon a risen offer is used.
const PERIOD: Duration = Duration::from_secs(1);
const LEAST_PAUSE: Duration = Duration::from_millis(20);
/// A pause also lasts this many times as long as its round, which bounds the loop's CPU.
const PAUSE_PER_ROUND: u32 = 9;
/// After a failed lift, the watch has this long to show whether it was made after all.
const RETRY: Duration = Duration::from_secs(10);
/// Most pods that pass quickly are spared a note.
const NOTE_AFTER: Duration = Duration::from_secs(2);
const NOTES_PER_PERIOD: usize = 20;
/// Which of two namespaces is further below its share changes all the time.
const SHARE_NOTE_PERIOD: Duration = Duration::from_mins(1);

/// It lasts for one term.
pub struct Gatekeeper {
    cluster: Cluster,
    state: SharedState,
    ledger: Arc<Ledger>,
    publisher: Arc<Publisher>,
    /// Gates that may be gone although the watch still shows them.
    lifts: HashMap<PodKey, Lift>,
    /// Each returns its pod if it has failed.
    lifting: JoinSet<Option<PodKey>>,
    /// When each pod was last told why it waits.
    noted: HashMap<PodKey, Instant>,
    other_writes: JoinSet<()>,
    last_other_writes: Instant,
}

struct Lift {
    /// The pod as it was. Once the watch has a later version, that tells the truth.
    based_on: Arc<Claim>,
    node: Option<NodeName>,
    failed_at: Option<Instant>,
}

impl Gatekeeper {
    pub fn new(
        cluster: Cluster,
        state: SharedState,
        ledger: Arc<Ledger>,
        publisher: Arc<Publisher>,
    ) -> Self {
        Self {
            cluster,
            state,
            ledger,
            publisher,
            lifts: HashMap::new(),
            lifting: JoinSet::new(),
            noted: HashMap::new(),
            other_writes: JoinSet::new(),
            last_other_writes: Instant::now(),
        }
    }

    pub async fn run(mut self) {
        // The watch gets a period to bring what the last leader did.
        loop {
            sleep(PERIOD).await;
            if self.is_informed() && self.find_earlier_lifts().await {
                break;
            }
        }
        loop {
            let started = Instant::now();
            if self.is_informed() {
                self.round();
            }
            sleep(LEAST_PAUSE.max(started.elapsed() * PAUSE_PER_ROUND)).await;
            let _ = timeout(PERIOD, self.ledger.changed.notified()).await;
        }
    }

    fn is_informed(&self) -> bool {
        self.publisher.is_acting() && self.publisher.is_current() && self.ledger.is_current()
    }

    /// Asks the API server which of the pods that look gated no longer are. Returns whether it could.
    async fn find_earlier_lifts(&mut self) -> bool {
        let mut waiting = self.ledger.claims();
        waiting.retain(|claim| claim.wish().is_some());
        if waiting.is_empty() {
            return true;
        }
        let gated = requests::gated(&self.cluster.client).await;
        let Ok(gated) =
            gated.inspect_err(|error| warn!(error = explain(error), "cannot list the gated pods"))
        else {
            return false;
        };
        let gated: HashSet<_> = gated.iter().filter_map(ResourceExt::uid).collect();
        for based_on in waiting.into_iter().filter(|it| !gated.contains(&*it.uid)) {
            let (key, node, failed_at) = (based_on.key.clone(), None, None);
            self.lifts.insert(
                key,
                Lift {
                    based_on,
                    node,
                    failed_at,
                },
            );
        }
        true
    }

    fn round(&mut self) {
        let (ledger, claims) = (self.ledger.clone(), self.ledger.claims());
        self.forget_settled(&claims);
        let any_waits = claims.iter().any(|claim| claim.wish().is_some());
        if !any_waits && ledger.quotas.all.read().is_empty() {
            return;
        }
        let mut builder = RoundBuilder::new(&ledger, ledger.rules.fair_share);
        if any_waits {
            builder.add_nodes(&self.state, |name| self.publisher.room(name));
        }
        let mut waiting = Vec::new();
        for claim in &claims {
            if let Some(Lift { node, .. }) = self.lifts.get(&claim.key) {
                builder.add_holder(
                    claim.namespace(),
                    claim.scoped(),
                    claim.request,
                    node.as_deref(),
                );
            } else if builder.add(claim) {
                waiting.push(claim);
            }
        }
        let most = CONCURRENT_LIFTS - self.lifting.len();
        if !ledger.rules.gates {
            return (waiting.into_iter().take(most)).for_each(|claim| self.lift(claim, None));
        }

        let mut notes = 0;
        if self.other_writes.is_empty() && self.last_other_writes.elapsed() >= PERIOD {
            (notes, self.last_other_writes) = (NOTES_PER_PERIOD, Instant::now());
            self.show_used(&builder);
        }
        for (index, verdict) in builder.round.decide(most) {
            let claim = waiting[index];
            match verdict {
                Ok(room) => self.lift(claim, Some(builder.nodes[room].name.clone())),
                Err(wait) if notes > 0 && claim.since.elapsed() >= NOTE_AFTER => {
                    let explained = round::explain(wait, &builder.quotas);
                    notes -= usize::from(self.note(claim, wait, explained));
                }
                Err(_) => {}
            }
        }
    }

    /// Takes in finished requests, and drops what the watch has overtaken.
    fn forget_settled(&mut self, claims: &[Arc<Claim>]) {
        while self.other_writes.try_join_next().is_some() {}
        while let Some(outcome) = self.lifting.try_join_next() {
            if let Some(lift) = outcome
                .ok()
                .flatten()
                .and_then(|key| self.lifts.get_mut(&key))
            {
                // A pod that can't be released must not keep others from the room.
                (lift.node, lift.failed_at) = (None, Some(Instant::now()));
            }
        }
        let waiting = claims.iter().filter(|claim| claim.wish().is_some());
        let versions: HashMap<_, _> = waiting.map(|it| (&it.key, &it.resource_version)).collect();
        self.lifts.retain(|key, lift| {
            versions.get(key) == Some(&&lift.based_on.resource_version)
                && lift.failed_at.is_none_or(|at| at.elapsed() < RETRY)
        });
        self.noted.retain(|key, _| versions.contains_key(key));
    }

    fn lift(&mut self, claim: &Arc<Claim>, node: Option<NodeName>) {
        let lift = Lift {
            based_on: claim.clone(),
            node: node.clone(),
            failed_at: None,
        };
        self.lifts.insert(claim.key.clone(), lift);
        let (claim, client, events) = (
            claim.clone(),
            self.cluster.client.clone(),
            self.cluster.events.clone(),
        );
        self.lifting.spawn(async move {
            let error = requests::release(&client, &claim, node.as_deref())
                .await
                .err()?;
            if !has_code(&error, 409) && !has_code(&error, 404) {
                let note = format!("Its scheduling gate can't be lifted: {}", explain(&error));
                events.warning(claim.reference(), "GateNotLifted", note);
            }
            Some(claim.key.clone())
        });
    }

    /// Tells a pod why it waits, unless it knows. Returns whether that takes a write.
    fn note(
        &mut self,
        claim: &Arc<Claim>,
        wait: Wait,
        (reason, words): (&'static str, String),
    ) -> bool {
        let (note, told) = (
            format!("{reason}: {words}"),
            claim.wish().and_then(|it| it.note.as_ref()),
        );
        let same_cause = matches!(wait, Wait::NoRoom | Wait::FairShare)
            && told.is_some_and(|it| it.starts_with("NoRoom") || it.starts_with("FairShare"));
        let rest = if same_cause {
            SHARE_NOTE_PERIOD
        } else {
            NOTE_AFTER
        };
        if told == Some(&note)
            || self
                .noted
                .get(&claim.key)
                .is_some_and(|at| at.elapsed() < rest)
        {
            return false;
        }
        self.noted.insert(claim.key.clone(), Instant::now());
        let (claim, client, events) = (
            claim.clone(),
            self.cluster.client.clone(),
            self.cluster.events.clone(),
        );
        self.other_writes.spawn(async move {
            if requests::note_wait(&client, &claim, &note).await.is_ok() && !same_cause {
                events.normal(claim.reference(), reason, words);
            }
        });
        true
    }

    fn show_used(&mut self, builder: &RoundBuilder<'_>) {
        let counted = builder.quotas.iter().zip(&builder.round.quotas);
        let used: HashMap<_, _> = counted
            .map(|(it, count)| ((&it.namespace, &it.name), count.used))
            .collect();
        for quota in self.ledger.quotas.all.read().values() {
            let used = used
                .get(&(&quota.namespace, &quota.name))
                .copied()
                .unwrap_or(Resources::ZERO);
            if (quota.keys.iter()).any(|(_, resource, shown)| *shown != Some(resource.of(used))) {
                let (client, quota) = (self.cluster.client.clone(), quota.clone());
                self.other_writes.spawn(async move {
                    if let Err(error) = requests::show_used(&client, &quota, used).await {
                        warn!(
                            quota.namespace,
                            quota.name,
                            error = explain(&error),
                            "cannot write a quota's status"
                        );
                    }
                });
            }
        }
    }
}
