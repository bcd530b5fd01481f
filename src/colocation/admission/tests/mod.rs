//! The decisions, from a pod's JSON to the patched JSON.

mod conversion;
mod levels;
mod properties;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    decide::{self, Context, Settings},
    profiles::Profile,
};
use crate::{
    api::{
        keys::{QOS_LEVEL, RECORD},
        pod::AdmissionPod,
    },
    model::testing::resources,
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
    admit_with(pod, None).map(|(pod, _)| pod)
}

/// The patched pod and the warnings. Also checks that the result is valid and final.
fn admit_with(pod: &Value, profile: Option<&Profile>) -> Result<(Value, Vec<String>), String> {
    let context = Context {
        settings: &Settings {
            namespace: "operator".into(),
            scheduler_name: None,
            be_defaults: resources(100, 128),
        },
        default_classes: &BTreeSet::from([DEFAULT_CLASS.into()]),
        profile,
    };
    let first = decide::mutate(&parsed(pod), &context).map_err(|refusal| refusal.to_string())?;
    let mut patched = pod.clone();
    json_patch::patch(&mut patched, &first.patch.operations).unwrap();
    let second = decide::mutate(&parsed(&patched), &context).unwrap();
    assert_eq!(second.patch.operations, []);
    decide::validate_creation(&parsed(&patched)).unwrap();
    Ok((patched, first.warnings))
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
