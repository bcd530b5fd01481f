//! The decisions, from a pod's JSON to the patched JSON.

mod amounts;
mod conversion;
mod levels;
mod profiles;
mod properties;

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    context::{Context, Settings},
    decide,
    limit_range::LimitRange,
    priority::{Priorities, PriorityClass},
    profiles::Profile,
    quota::FullQuota,
};
use crate::{
    api::{
        keys::{QOS_LEVEL, RECORD},
        pod::AdmissionPod,
    },
    colocation::sharing::Ledger,
    model::{state::SharedState, testing::resources},
    runtime::webhook::Review,
};

const DEFAULT_CLASS: &str = "house-default";

/// `level` is left out if it is empty.
fn pod(level: &str, spec: Value) -> Value {
    match level {
        "" => json!({"metadata": {}, "spec": spec}),
        _ => json!({"metadata": {"annotations": {QOS_LEVEL: level}}, "spec": spec}),
    }
}

fn container(name: &str, requests: Value, limits: Value) -> Value {
    json!({"name": name, "resources": {"requests": requests, "limits": limits}})
}

fn parsed(pod: &Value) -> AdmissionPod {
    serde_json::from_str(&pod.to_string()).unwrap()
}

fn record_of(pod: &Value) -> Value {
    serde_json::from_str(pod["metadata"]["annotations"][RECORD].as_str().unwrap()).unwrap()
}

fn admit(pod: &Value) -> Result<Value, String> {
    Cluster::default().admit(pod).map(|(pod, _)| pod)
}

/// What a [`Context`] borrows.
struct Cluster {
    settings: Settings,
    state: SharedState,
    ledger: Ledger,
    classes: Vec<Arc<PriorityClass>>,
    profiles: Vec<Arc<Profile>>,
    limit_ranges: Vec<Arc<LimitRange>>,
    full_quotas: Vec<Arc<FullQuota>>,
}

impl Default for Cluster {
    fn default() -> Self {
        let classes = [
            ("priority-be", -1000),
            ("spare", -5),
            (DEFAULT_CLASS, -1),
            ("free", 0),
            ("urgent", 9),
        ];
        let class = |(name, value): (&str, _)| PriorityClass {
            name: name.into(),
            value,
            preemption_policy: "Never".into(),
            is_default: name == DEFAULT_CLASS,
        };
        Self {
            settings: Settings {
                namespace: "operator".into(),
                scheduler_name: None,
                level_priorities: false,
                be_defaults: resources(100, 128),
            },
            state: SharedState::default(),
            ledger: Ledger::new(Default::default()),
            classes: classes.map(class).map(Arc::new).into(),
            profiles: Vec::new(),
            limit_ranges: Vec::new(),
            full_quotas: Vec::new(),
        }
    }
}

impl Cluster {
    fn with_limit_range(mut self, item: Value) -> Self {
        let range = serde_json::from_value(json!({"spec": {"limits": [item]}})).unwrap();
        self.limit_ranges.push(Arc::new(LimitRange::from(&range)));
        self
    }

    fn context(&self) -> Context<'_> {
        Context {
            settings: &self.settings,
            state: &self.state,
            ledger: &self.ledger,
            namespace: "default",
            promise: None,
            priorities: Priorities {
                classes: self.classes.clone(),
                for_every_level: self.settings.level_priorities,
            },
            profiles: self.profiles.clone(),
            limit_ranges: self.limit_ranges.clone(),
            full_quotas: self.full_quotas.clone(),
        }
    }

    /// The pod after one call, and the warnings.
    fn mutate(&self, pod: &Value) -> Result<(Value, Vec<String>), String> {
        let verdict = decide::mutate(&parsed(pod), &self.context());
        let admitted = verdict.map_err(|refusal| refusal.to_string())?;
        let mut patched = pod.clone();
        json_patch::patch(&mut patched, &admitted.patch.operations).unwrap();
        Ok((patched, admitted.warnings))
    }

    /// Mutates and validates. Checks that the result is final, and that only a LimitRange faults it.
    fn admit(&self, pod: &Value) -> Result<(Value, Vec<String>), String> {
        let (patched, warnings) = self.mutate(pod)?;
        let second = decide::mutate(&parsed(&patched), &self.context()).unwrap();
        assert_eq!(second.patch.operations, []);
        match decide::validate_creation(&parsed(&patched), &self.context()) {
            Ok(admitted) => assert_eq!(admitted.warnings, [""; 0]),
            Err(refusal) if self.limit_ranges.is_empty() => panic!("{refusal}"),
            Err(refusal) => return Err(refusal.to_string()),
        }
        Ok((patched, warnings))
    }
}

#[test]
fn an_array_is_not_taken_for_an_object() {
    for spec in [
        json!([]),
        json!({"containers": [["app"]]}),
        json!({"containers": [{"name": "app", "resources": []}]}),
    ] {
        let error = serde_json::from_str::<AdmissionPod>(&pod("BE", spec).to_string()).err();
        assert!(
            error
                .unwrap()
                .to_string()
                .contains("invalid type: sequence")
        );
    }
    let refusal = admit(&pod("BE", json!({"affinity": [{}]}))).unwrap_err();
    assert!(refusal.starts_with("spec.affinity is not"), "{refusal}");
}

/// `admit` checks that the patch applies, and that its result is valid and final.
#[test]
fn a_fuzzed_pod_is_refused_or_gets_a_sound_patch() {
    let mut app = container(
        "app",
        json!({"cpu": "250m", "memory": "64Mi"}),
        json!({"cpu": "2", "memory": "1Gi"}),
    );
    app["env"] = json!([{"name": "N", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu", "divisor": "1m"}}}]);
    let init = container("init", json!({"kubernetes.io/be-cpu": "100"}), json!({}));
    let term = json!({"matchExpressions": [{"key": "zone", "operator": "In", "values": ["1"]}]});
    let affinity = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
    let spec = json!({"containers": [app], "initContainers": [init], "resources": {"limits": {"cpu": "3"}}, "affinity": affinity, "priority": 0});
    let request = json!({"uid": "1", "kind": {"kind": "Pod"}, "namespace": "a", "operation": "CREATE", "object": pod("BE", spec)});
    support::fuzz::fuzz(&json!({"request": request}).to_string(), 2000, |input| {
        let is_about_a_pod =
            Review::<AdmissionPod>::parse(input).is_ok_and(|(_, review)| review.is_some());
        let review = serde_json::from_slice::<Value>(input)
            .ok()
            .filter(|_| is_about_a_pod);
        let pod = &review.unwrap_or_default()["request"]["object"];
        // The API server always sends a spec.
        pod["spec"].is_object() && admit(pod).is_ok()
    });
}
