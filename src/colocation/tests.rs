//! Ingest, policies and publishing together, without a control plane.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    offers::{NodePatch, Recommendation, StoredHeadroom, Urgency, is_behind, node_headroom},
    policies::Policies,
    usage::Ingest,
};
use crate::{
    api::{colocation_policy::RawPolicy, node_headroom::SlimNodeHeadroom},
    model::{
        node::NodeFacts,
        offer::Published,
        reason::Reason,
        state::SharedState,
        testing::{pod, resources},
        tuning::Tuning,
    },
    runtime::{cache::Index, clock::Clock, metrics::Metrics, now},
};

/// One node, `n`, of 32 cores, labelled `pool=db`, whose pod `default/web` requests nothing.
struct Parts {
    state: SharedState,
    policies: Policies,
    ingest: Ingest,
}

impl Parts {
    fn offering(millicores: i64) -> Self {
        let (state, policies) = (SharedState::default(), Policies::new(Tuning::DEFAULT));
        let size = resources(32_000, 0);
        let facts = NodeFacts {
            colocation: true,
            labels: "pool=db,".into(),
            capacity: size,
            allocatable: size,
            ..NodeFacts::default()
        };
        let published = Published::exactly(Some(resources(millicores, 0)));
        state.write().put_node("n", facts).observe(published);
        state.write().put_pod("n", pod("default/web", 0, 0));
        let ingest =
            Ingest::new(&Metrics::default(), &Clock::default(), &state, &policies).unwrap();
        let parts = Self {
            state,
            policies,
            ingest,
        };
        assert!(parts.report(0, json!({})));
        parts
    }

    /// Whether a report with these fields, stamped `minutes` from now, is taken without a refusal.
    fn report(&self, minutes: i64, mut report: Value) -> bool {
        let by = Duration::from_mins(minutes.unsigned_abs());
        let at = if minutes < 0 { now() - by } else { now() + by };
        (report["node"], report["timestamp"]) = (json!("n"), json!(at));
        let reports = vec![serde_json::from_value(report).unwrap()];
        self.ingest.accept("n", reports).1.is_ok()
    }

    fn apply_policy(&self, name: &str, spec: &Value) -> Result<(), String> {
        let policy = RawPolicy {
            metadata: Default::default(),
            spec: spec.clone(),
        };
        self.policies.apply(name, &policy)
    }

    fn recommend<T>(&self, then: impl FnOnce(&Recommendation<'_>) -> T) -> T {
        let state = self.state.read();
        then(&Recommendation::new("n", &state, &self.policies, true, now()).unwrap())
    }

    fn outcome(&self) -> (Reason, i64) {
        self.recommend(|it| (it.decision.reason, it.decision.offer.unwrap().cpu.0))
    }
}

#[test]
fn bad_news_closes_a_node_whatever_its_clock_says() {
    for (minutes, is_taken) in [(-6, true), (-120, true), (-20_000, false), (6, false)] {
        for (agent, reason) in [
            (
                json!({"enforcing": true, "pressure": true}),
                Reason::Pressure,
            ),
            (json!({"enforcing": false}), Reason::NotEnforcing),
        ] {
            let parts = Parts::offering(28_800);
            assert_eq!(parts.report(minutes, json!({"agent": agent})), is_taken);
            assert_eq!(parts.outcome(), (reason, 0), "{minutes}");
        }
    }
}

#[test]
fn no_offer_rises_past_an_invalid_policy_that_may_select_the_node() {
    let selecting = |pool: &str, operator: &str, values: Value| {
        let expression = json!({"key": "zone", "operator": operator, "values": values});
        json!({"overhead": 0.5, "nodeSelector": {"matchLabels": {"pool": pool}, "matchExpressions": [expression]}})
    };
    let (held, free) = (Reason::InvalidPolicy, (Reason::Measured, 28_800));
    for (spec, published, outcome) in [
        (selecting("db", "in", json!(["a"])), 1000, (held, 16_000)),
        (selecting("db", "in", json!(["a"])), 20_000, (held, 20_000)),
        (selecting("db", "In", json!([])), 1000, (held, 16_000)),
        (selecting("web", "in", json!(["a"])), 1000, free),
        (json!({"overhead": 50}), 1000, (held, 1000)),
        (json!({"priority": 9_999_999_999_i64}), 1000, (held, 1000)),
    ] {
        let parts = Parts::offering(published);
        parts.apply_policy("bad", &spec).unwrap_err();
        assert_eq!(parts.outcome(), outcome, "{spec}");
        parts.policies.remove("bad");
        assert_eq!(parts.outcome(), free);
    }

    let parts = Parts::offering(1000);
    parts
        .apply_policy("bad", &json!({"overhead": 50}))
        .unwrap_err();
    parts
        .apply_policy("winner", &json!({"priority": 1}))
        .unwrap();
    assert_eq!(parts.outcome(), free);
}

#[test]
fn a_settled_node_gets_no_write_and_a_shrink_is_urgent() {
    for (published, urgency) in [
        (28_800, None),
        (1000, Some(Urgency::Routine)),
        (30_000, Some(Urgency::Shrink)),
    ] {
        let patch = Parts::offering(published).recommend(|it| NodePatch::new(it, false));
        assert_eq!(patch.map(|patch| patch.urgency), urgency);
    }

    let parts = Parts::offering(28_800);
    let written = json!(parts.recommend(|it| node_headroom(it, false))).to_string();
    let stored = StoredHeadroom::from(&serde_json::from_str::<SlimNodeHeadroom>(&written).unwrap());
    let needs_write = || parts.recommend(|it| is_behind(Some(&stored), Some(it), false));
    assert!(!needs_write());
    assert!(is_behind(Some(&stored), None, false), "its node is gone");
    parts
        .apply_policy("limits", &json!({"agent": {"memoryWatermark": 0.95}}))
        .unwrap();
    assert!(needs_write());
}
