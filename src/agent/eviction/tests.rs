use super::*;
use crate::agent::{borrower::Claim, node::Pool};

const SETTINGS: Settings = Settings {
    limits: crate::model::limits::Limits {
        cpu_target: Share::clamped(0.8),
        memory_watermark: Share::clamped(0.9),
    },
    cpu_starvation: Duration::from_secs(30),
    eviction_cooldown: Duration::from_secs(10),
    disk_control: true,
    page_cache_control: true,
    cpu_wait_control: true,
    allocatable_memory: None,
    confirmed: true,
};

/// A node with 1000 bytes, and four BE pods that each request a core.
struct Node {
    evictor: Evictor,
    settings: Settings,
    at: Instant,
    pods: Vec<Borrower<'static>>,
    used: i64,
    stall: Option<Share>,
    budget: i64,
}

impl Node {
    fn new() -> Self {
        let pod = |(uid, priority, used)| Borrower {
            uid,
            priority,
            hungry: true,
            cpu: Claim {
                request: Millicores(1000),
                ..Claim::default()
            },
            memory: Claim {
                used: Bytes(used),
                ..Claim::default()
            },
            ..Borrower::default()
        };
        let pods = [
            ("high", 9, 300),
            ("small", 0, 20),
            ("large", 0, 50),
            ("middle", 5, 100),
        ];
        Self {
            evictor: Evictor::default(),
            settings: SETTINGS,
            at: Instant::now(),
            pods: pods.map(pod).into(),
            used: 500,
            stall: None,
            budget: 4000,
        }
    }

    fn run(&mut self, seconds: u32) -> Vec<String> {
        let pool = Pool {
            capacity: Bytes(1000),
            used: Bytes(self.used),
            inactive: Bytes::ZERO,
        };
        let second = |_| {
            self.at += TICK;
            let now = Situation {
                at: self.at,
                pods: &self.pods,
                memory: Pools([pool; 2]),
                memory_stall: self.stall,
                cpu_budget: Millicores(self.budget),
            };
            self.evictor.decide(&now, &self.settings)
        };
        (0..seconds)
            .flat_map(second)
            .map(|victim| victim.uid)
            .collect()
    }
}

#[test]
fn just_enough_pods_go_and_the_lowest_priority_first() {
    for (used, victims) in [
        (900, &[][..]),
        (901, &["large"]),
        (950, &["large", "small"]),
        (951, &["large", "small", "middle"]),
    ] {
        let mut node = Node {
            used,
            ..Node::new()
        };
        assert_eq!(node.run(30), victims, "at {used}");
        assert_eq!(node.evictor.memory_pressure(node.at), !victims.is_empty());
    }
}

#[test]
fn a_pod_that_is_leaving_anyway_counts() {
    let mut node = Node {
        used: 990,
        ..Node::new()
    };
    node.pods[0].terminating = true;
    assert_eq!(node.run(30), [""; 0]);
}

#[test]
fn a_request_that_did_not_arrive_is_repeated_after_the_cooldown() {
    let mut node = Node {
        used: 901,
        ..Node::new()
    };
    assert_eq!(node.run(1), ["large"]);
    node.evictor
        .answered("large".into(), Answer::Failed, node.at);
    assert_eq!(node.run(9), [""; 0]);
    assert_eq!(node.run(1), ["large"]);
}

#[test]
fn each_refusal_passes_at_once_to_the_next_pod_however_long_it_took() {
    let mut node = Node::new();
    (node.used, node.pods[1].memory.used) = (901, Bytes(21));
    for victim in ["large", "small", "middle", "high"] {
        assert_eq!(node.run(1), [victim]);
        assert_eq!(node.run(40), [""; 0]);
        node.evictor
            .answered(victim.into(), Answer::Refused, node.at);
    }
    assert_eq!(node.run(2), ["large"]);
}

#[test]
fn negative_priorities_order_evictions_whatever_the_pods_hold() {
    let mut node = Node::new();
    for (pod, priority) in node.pods.iter_mut().zip([-1, -2000, -10, -1000]) {
        pod.priority = priority;
    }
    node.used = 1001;
    assert_eq!(node.run(1), ["small", "middle", "large"]);
}

#[test]
fn a_stall_costs_one_pod_at_a_time() {
    let mut node = Node {
        used: 850,
        stall: Some(Share::clamped(0.3)),
        ..Node::new()
    };
    assert_eq!(node.run(30), ["large"]);
}

#[test]
fn only_long_starvation_evicts_and_only_pods_that_want_more() {
    let mut node = Node {
        budget: 1000,
        ..Node::new()
    };
    node.pods[1].hungry = false;
    assert_eq!(node.run(29), [""; 0]);
    node.budget = 1500;
    assert_eq!(node.run(2), [""; 0]);
    assert!(!node.evictor.cpu_pressure(node.at));
    node.budget = 1000;
    assert_eq!(node.run(2), [""; 0]);
    assert_eq!(node.run(1), ["large"]);
    assert!(node.evictor.cpu_pressure(node.at));
}

#[test]
fn starvation_can_be_allowed_for_ever() {
    let mut node = Node {
        budget: 10,
        ..Node::new()
    };
    node.settings.cpu_starvation = Duration::ZERO;
    assert_eq!(node.run(600), [""; 0]);
}
