//! Tests that drive the whole model through `ClusterState`.

mod estimates;
mod fail_closed;
mod limits;
mod sequences;
mod sharing;

use super::{
    decision::Decision,
    node::{Node, NodeFacts},
    offer::Published,
    pod::Pod,
    qos::Class,
    state::ClusterState,
    testing::{minute, pod, resources},
    time::Moment,
    tuning::Tuning,
    units::Resources,
    usage::{ContainerUsage, Usage},
};

/// A state with one colocation node, `node`, of 10 cores and 10,000 MiB.
struct Scene(ClusterState);

impl Scene {
    fn with(pods: impl IntoIterator<Item = Pod>) -> Self {
        let mut state = ClusterState::default();
        let size = resources(10_000, 10_000);
        state.put_node(
            "node",
            NodeFacts {
                colocation: true,
                capacity: size,
                allocatable: size,
                ..NodeFacts::default()
            },
        );
        pods.into_iter().for_each(|pod| state.put_pod("node", pod));
        Self(state)
    }

    fn node(&mut self) -> &mut Node {
        self.0.node_mut("node").unwrap()
    }

    fn facts(&mut self) -> &mut NodeFacts {
        self.node().facts.as_mut().unwrap()
    }

    fn publish(&mut self, offer: Resources) {
        self.node().offer.published = Published::exactly(Some(offer));
    }

    /// The millicores that each pod's `app` container uses.
    fn report(&mut self, at: u64, pods: &[(&str, i64)]) {
        let containers = pods.iter().map(|&(pod, cpu)| ContainerUsage {
            pod,
            container: "app",
            used: resources(cpu, 0),
        });
        self.0
            .record(
                "node",
                &Usage {
                    at: minute(at),
                    containers: containers.collect(),
                    ..Usage::default()
                },
            )
            .unwrap();
    }

    fn decide(&mut self, at: u64) -> Decision {
        self.decide_under(&Tuning::DEFAULT, minute(at)).unwrap()
    }

    fn decide_under(&self, tuning: &Tuning, at: Moment) -> Option<Decision> {
        self.0
            .node("node")
            .unwrap()
            .decide(&self.0.pool, tuning, at)
    }

    fn demand(&mut self) -> i64 {
        self.decide(0).breakdown.demand().cpu.0
    }
}

fn be_pod(key: &str, millicores: i64, mebibytes: i64) -> Pod {
    Pod {
        class: Class::BestEffort,
        be_requests: resources(millicores, mebibytes),
        ..pod(key, 0, 0)
    }
}
