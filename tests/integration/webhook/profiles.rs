//! ColocationProfile.

use serde_json::{Value, json};

use super::{LEVEL, at_level, ordinary, start};
use support::{ControlPlane, eventually, eventually_equals, objects::merged};

pub const PROFILES: &str = "/apis/colocation.openfuyao.com/v1alpha1/colocationprofiles";

pub fn profile(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "colocation.openfuyao.com/v1alpha1", "kind": "ColocationProfile", "metadata": {"name": name}, "spec": spec})
}

/// The level, the profile that gave it, and Kubernetes' own class.
async fn outcome(plane: &ControlPlane, namespace: &str, pod: &Value) -> Value {
    let dry_run = format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
    let pod = plane.api.create(&dry_run, pod).await;
    let annotations = &pod["metadata"]["annotations"];
    json!([
        annotations[LEVEL],
        annotations["colocation.openfuyao.com/profile"],
        pod["status"]["qosClass"]
    ])
}

#[tokio::test]
async fn a_profile_gives_a_level_to_the_pods_that_it_selects() {
    let (plane, _operator) = start(&[]).await;
    let (tier, driver) = (json!({"tier": "batch"}), json!({"role": "driver"}));
    let broken = json!({"matchExpressions": [{"key": "tier", "operator": "Like"}]});
    for (name, spec) in [
        (
            "broken",
            json!({"qosLevel": "LS", "priority": 9, "namespaceSelector": broken}),
        ),
        (
            "drivers",
            json!({"qosLevel": "LS", "priority": 1, "namespaceSelector": {}, "podSelector": {"matchLabels": driver}}),
        ),
        (
            "batch",
            json!({"qosLevel": "BE", "namespaceSelector": {"matchLabels": tier}}),
        ),
    ] {
        plane.api.create(PROFILES, &profile(name, spec)).await;
    }
    for spec in [
        json!({"qosLevel": "BE"}),
        json!({"qosLevel": "gold", "namespaceSelector": {}}),
    ] {
        let refusal = plane.api.try_create(PROFILES, &profile("bad", spec)).await;
        assert!(refusal.unwrap_err().contains("422"));
    }
    for namespace in ["jobs", "kube-system"] {
        plane.api.create_namespace(namespace).await;
        let labels = json!({"metadata": {"labels": tier}});
        plane
            .api
            .patch(&format!("/api/v1/namespaces/{namespace}"), &labels)
            .await;
    }

    let (plain, untouched) = (ordinary("a"), json!([null, null, "Burstable"]));
    let with = |metadata| merged(ordinary("a"), json!({"metadata": metadata}));
    let daemon_set =
        json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "logs", "uid": "1"});
    for (namespace, pod, expected) in [
        ("jobs", plain.clone(), json!(["BE", "batch", "BestEffort"])),
        (
            "jobs",
            with(json!({"labels": driver})),
            json!(["LS", "drivers", "Burstable"]),
        ),
        (
            "jobs",
            at_level("LS", plain.clone()),
            json!(["LS", null, "Burstable"]),
        ),
        (
            "jobs",
            with(json!({"ownerReferences": [daemon_set]})),
            untouched.clone(),
        ),
        ("default", plain.clone(), untouched.clone()),
        ("kube-system", plain.clone(), untouched.clone()),
    ] {
        eventually_equals("a pod's level", expected, async || {
            outcome(&plane, namespace, &pod).await
        })
        .await;
    }
    let note = eventually("an Event about the broken profile", async || {
        plane.api.events("broken", "InvalidProfile").await.pop()
    })
    .await;
    assert!(note.contains("spec.namespaceSelector"), "{note}");

    plane.api.delete(&format!("{PROFILES}/batch")).await;
    eventually_equals("the profile to be forgotten", untouched, async || {
        outcome(&plane, "jobs", &plain).await
    })
    .await;
}
