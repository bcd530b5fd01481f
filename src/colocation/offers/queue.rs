//! Nodes that wait for a write, most urgent first. Each is in it at most once, which bounds it.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use futures::{StreamExt, channel::mpsc::UnboundedReceiver};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::sleep};

use crate::{model::state::NodeName, runtime::backoff::Backoff};

const RETRY: Backoff = Backoff {
    first: Duration::from_millis(100),
    slowest: Duration::from_secs(5),
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// Until it is written, the scheduler may place pods on room that is gone.
    Shrink,
    Routine,
    /// Only the NodeHeadroom is behind.
    NodeHeadroom,
}

/// A shrink that could not be written.
pub struct Failure {
    pub node: NodeName,
    pub retry_after: Duration,
}

#[derive(Default)]
pub struct Queue {
    lines: Mutex<Lines>,
    arrival: Notify,
}

/// Among equals, first come, first served.
type Ticket = (Urgency, u64);

#[derive(Default)]
struct Lines {
    waiting: BTreeMap<Ticket, NodeName>,
    places: HashMap<NodeName, Place>,
    tickets_issued: u64,
    /// How often in a row each node's write has failed.
    failures: HashMap<NodeName, u32>,
}

#[derive(Clone, Copy)]
enum Place {
    Waiting(Ticket),
    Taken { again: Option<Urgency> },
}

impl Queue {
    pub fn push(&self, node: &str, urgency: Urgency) {
        let lines = &mut *self.lines.lock();
        match lines.places.get_mut(node) {
            Some(Place::Taken { again }) => {
                return *again = Some(again.map_or(urgency, |other| other.min(urgency)));
            }
            Some(Place::Waiting(ticket)) if ticket.0 <= urgency => return,
            Some(Place::Waiting(ticket)) => drop(lines.waiting.remove(ticket)),
            None => {}
        }
        lines.tickets_issued += 1;
        let (ticket, node) = ((urgency, lines.tickets_issued), NodeName::from(node));
        lines.waiting.insert(ticket, node.clone());
        lines.places.insert(node, Place::Waiting(ticket));
        self.arrival.notify_one();
    }

    /// No other worker gets the same node until [`Self::done`].
    pub async fn take(&self) -> NodeName {
        loop {
            let arrival = self.arrival.notified();
            if let Some(node) = self.try_take() {
                return node;
            }
            arrival.await;
        }
    }

    fn try_take(&self) -> Option<NodeName> {
        let mut lines = self.lines.lock();
        let (_, node) = lines.waiting.pop_first()?;
        lines
            .places
            .insert(node.clone(), Place::Taken { again: None });
        Some(node)
    }

    pub fn done(&self, node: &str) {
        self.lines.lock().failures.remove(node);
        self.release(node);
    }

    /// Queues each shrink that failed again, after a wait that grows with each
    /// failure. The node stays taken meanwhile, so it has one retry under way at most.
    pub async fn retry_each(&self, failures: UnboundedReceiver<Failure>) {
        failures
            .for_each_concurrent(None, |it| self.retry(it))
            .await;
    }

    async fn retry(&self, Failure { node, retry_after }: Failure) {
        let mut failures = self.lines.lock().failures.remove(&node).unwrap_or(0);
        tokio::join!(
            RETRY.wait(&mut failures),
            sleep(retry_after.min(RETRY.slowest))
        );
        self.lines.lock().failures.insert(node.clone(), failures);
        self.push(&node, Urgency::Shrink);
        self.release(&node);
    }

    fn release(&self, node: &str) {
        let place = self.lines.lock().places.remove(node);
        if let Some(Place::Taken {
            again: Some(urgency),
        }) = place
        {
            self.push(node, urgency);
        }
    }

    pub fn clear(&self) {
        *self.lines.lock() = Lines::default();
    }
}

#[cfg(test)]
mod tests {
    use super::{Urgency::*, *};

    fn drain(queue: &Queue) -> String {
        std::iter::from_fn(|| queue.try_take())
            .collect::<Vec<_>>()
            .concat()
    }

    #[test]
    fn shrinks_go_first_and_no_node_is_worked_on_twice_at_once() {
        let queue = Queue::default();
        for (node, urgency) in [
            ("e", NodeHeadroom),
            ("d", Routine),
            ("c", Routine),
            ("b", Shrink),
            ("c", Shrink),
            ("b", Routine),
        ] {
            queue.push(node, urgency);
        }
        assert_eq!(drain(&queue), "bcde");
        queue.push("b", Shrink);
        assert_eq!(drain(&queue), "");
        queue.done("b");
        queue.done("c");
        assert_eq!(drain(&queue), "b");
    }
}
