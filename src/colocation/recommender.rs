//! Decides every node's offer each period, and has what changed written.

use std::sync::{Arc, atomic::Ordering};

use futures::future::join_all;
use tracing::{debug, warn};

use super::{
    Colocation, metrics::Overview, node_writer::NodeWrite, policies::Policy, queue::Urgency,
    records::RecordWrite,
};
use crate::{
    model::{node::Node, offer::Decision, time::Moment, tuning::Tuning},
    runtime::{
        now,
        requests::{explain, has_code},
        tasks::every,
        watch::WatchStatus,
    },
};

const WRITERS: usize = 10;

/// A node with its decision, and what that was made under.
pub struct Verdict<'a> {
    pub name: &'a str,
    pub node: &'a Node,
    pub policy: Option<Arc<Policy>>,
    pub tuning: Tuning,
    pub decision: Decision,
    pub at: Moment,
}

enum Write {
    Node(NodeWrite),
    Record(Box<RecordWrite>),
}

pub fn start(colocation: &Arc<Colocation>, caches: Vec<WatchStatus>) {
    let shared = colocation.clone();
    colocation
        .cluster
        .spawn_while_leading("recommender", move || {
            let (colocation, caches) = (shared.clone(), caches.clone());
            async move {
                join_all(caches.iter().map(WatchStatus::listed)).await;
                let _term = Term::begin(&colocation);
                let writers = join_all((0..WRITERS).map(|_| colocation.write_queued()));
                tokio::join!(colocation.pass_periodically(), writers);
            }
        });
    let shared = colocation.clone();
    colocation.cluster.tasks.spawn("history GC", async move {
        let mut sweeps = every(shared.settings.history_gc_interval);
        loop {
            sweeps.tick().await;
            shared.state.write().forget_expired(now());
        }
    });
}

/// While it lives, reports are taken and offers are made.
struct Term<'a>(&'a Colocation);

impl<'a> Term<'a> {
    fn begin(colocation: &'a Colocation) -> Self {
        let mut state = colocation.state.write();
        for name in state.node_names() {
            if let Some(node) = state.node_mut(&name) {
                colocation.take_over(&name, node);
            }
        }
        colocation.queue.clear();
        colocation.in_term.store(true, Ordering::Release);
        Self(colocation)
    }
}

impl Drop for Term<'_> {
    fn drop(&mut self) {
        self.0.in_term.store(false, Ordering::Release);
        self.0.metrics.show(Overview::default());
    }
}

impl Colocation {
    /// Queues a node whose offer should fall, without waiting for the next pass.
    pub fn shrink_at_once(&self, name: &str) {
        if self.is_acting()
            && self.with_verdict(name, |verdict| self.urgency(name, verdict))
                == Some(Urgency::Shrink)
        {
            self.queue.push(name, Urgency::Shrink);
        }
    }

    /// Takes the lock for one node at a time, so that a pass never holds up a report for long.
    fn with_verdict<T>(&self, name: &str, then: impl FnOnce(Option<&Verdict<'_>>) -> T) -> T {
        let state = self.state.read();
        let verdict = state.node(name).and_then(|node| {
            let (policy, at) = (self.policies.of(node), now());
            let tuning = self.tuning_under(policy.as_deref());
            Some(Verdict {
                name,
                node,
                policy,
                tuning,
                decision: node.decide(&tuning, at)?,
                at,
            })
        });
        then(verdict.as_ref())
    }

    fn urgency(&self, name: &str, verdict: Option<&Verdict<'_>>) -> Option<Urgency> {
        let node_write = verdict.and_then(|verdict| self.node_write(verdict));
        node_write.map(|write| write.urgency).or_else(|| {
            self.record_is_behind(name, verdict)
                .then_some(Urgency::Explanation)
        })
    }

    async fn pass_periodically(&self) {
        let mut periods = every(self.settings.recommend_period);
        loop {
            periods.tick().await;
            let timer = self.metrics.pass_seconds.start_timer();
            let mut overview = Overview::default();
            let mut names = self.state.read().node_names();
            names.extend(self.orphaned_records());
            for name in names {
                let urgency = self.with_verdict(&name, |verdict| {
                    verdict.inspect(|verdict| overview.add(&name, verdict));
                    self.urgency(&name, verdict)
                });
                urgency.inspect(|urgency| self.queue.push(&name, *urgency));
                // Lets the writers start on the first nodes, and other tasks share this thread.
                tokio::task::coop::consume_budget().await;
            }
            self.metrics.show(overview);
            timer.observe_duration();
        }
    }

    async fn write_queued(&self) {
        loop {
            let name = self.queue.take().await;
            // Decided anew, as the node may have waited for long.
            let write = self.with_verdict(&name, |verdict| {
                match verdict.and_then(|verdict| self.node_write(verdict)) {
                    Some(write) => Some(Write::Node(write)),
                    None => self
                        .record_write(&name, verdict)
                        .map(|write| Write::Record(Box::new(write))),
                }
            });
            let outcome = match write {
                Some(Write::Node(write)) => self
                    .write_node(&name, write)
                    .await
                    .inspect(|()| self.queue.push(&name, Urgency::Explanation)),
                Some(Write::Record(write)) => self.write_record(&name, *write).await,
                None => Ok(()),
            };
            match outcome {
                Ok(()) => {}
                Err(error) if has_code(&error, 409) => {
                    debug!(node = &*name, "the node changed first")
                }
                Err(error) => warn!(
                    node = &*name,
                    error = explain(&error),
                    "a write failed; the next pass retries it"
                ),
            }
            self.queue.done(&name);
        }
    }
}
