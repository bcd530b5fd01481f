//! ColocationProfile.

use serde_json::{Value, json};

use super::{LEVEL, ONLY_WEBHOOK, at_level, ordinary, start};
use support::{
    ControlPlane, Operator, Signal, eventually, eventually_equals,
    objects::{NODES, PODS, colocation_node, merged, node},
    source,
};

pub const PROFILES: &str = "/apis/colocation.openfuyao.com/v1alpha1/colocationprofiles";

pub fn profile(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "colocation.openfuyao.com/v1alpha1", "kind": "ColocationProfile", "metadata": {"name": name}, "spec": spec})
}

/// The level, the profile that gave it, and Kubernetes' own class; or the refusal.
async fn outcome(plane: &ControlPlane, namespace: &str, pod: &Value) -> Value {
    let dry_run = format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
    let pod = match plane.api.try_create(&dry_run, pod).await {
        Ok(pod) => pod,
        Err(refusal) => return refusal.into(),
    };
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
        json!({"qosLevel": "BE", "namespaceSelector": {}, "priority": 9_999_999_999_i64}),
        json!({"qosLevel": "BE", "namespaceSelector": {}, "priority": -9_999_999_999_i64}),
        json!({"qosLevel": "gold", "namespaceSelector": {}}),
    ] {
        let refusal = plane.api.try_create(PROFILES, &profile("bad", spec)).await;
        assert!(refusal.unwrap_err().contains("422"));
    }
    for node in [
        colocation_node("shared", "8", "8Gi"),
        node("plain", "8", "8Gi"),
    ] {
        plane.api.create(NODES, &node).await;
    }
    for namespace in ["jobs", "ratio", "quota", "kube-system"] {
        plane.api.create_namespace(namespace).await;
        let labels = json!({"metadata": {"labels": tier}});
        plane
            .api
            .patch(&format!("/api/v1/namespaces/{namespace}"), &labels)
            .await;
    }

    let ratio =
        json!({"type": "Container", "maxLimitRequestRatio": {"cpu": "4"}, "default": {"cpu": "1"}});
    let range = json!({"metadata": {"name": "ratio"}, "spec": {"limits": [ratio]}});
    plane
        .api
        .create("/api/v1/namespaces/ratio/limitranges", &range)
        .await;
    let quota = json!({"metadata": {"name": "none"}, "spec": {"hard": {"pods": "0"}, "scopes": ["BestEffort"]}});
    plane
        .api
        .create("/api/v1/namespaces/quota/resourcequotas", &quota)
        .await;

    let on = |node| merged(ordinary("a"), json!({"spec": {"nodeName": node}}));
    let (plain, untouched) = (ordinary("a"), json!([null, null, "Burstable"]));
    let with = |metadata| merged(ordinary("a"), json!({"metadata": metadata}));
    let owned_by = |kind| {
        with(
            json!({"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": "a", "uid": "1"}]}),
        )
    };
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
        ("jobs", owned_by("DaemonSet"), untouched.clone()),
        ("jobs", owned_by("StatefulSet"), untouched.clone()),
        ("jobs", on("shared"), json!(["BE", "batch", "BestEffort"])),
        ("jobs", on("plain"), untouched.clone()),
        (
            "jobs",
            at_level("none", plain.clone()),
            json!(["none", null, "Burstable"]),
        ),
        ("ratio", plain.clone(), untouched.clone()),
        ("quota", plain.clone(), untouched.clone()),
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

#[tokio::test]
async fn a_restart_reports_an_unreadable_profile_and_the_pods_that_missed_their_level() {
    let plane = ControlPlane::start().await;
    plane.install(&["colocation", "webhook"]);
    let crd = std::fs::read_to_string(source(
        "crds/colocationprofiles.colocation.openfuyao.com.yaml",
    ))
    .unwrap();
    let unbounded = crd
        .replace("2147483647", "99999999999")
        .replace("format: int32", "format: int64");
    plane
        .kubectl(&["apply", "--server-side", "-f-"], &unbounded)
        .unwrap();
    let huge = json!({"qosLevel": "LS", "namespaceSelector": {}, "priority": 9_999_999_999_i64});
    eventually("the CRD", async || {
        plane
            .api
            .try_create(PROFILES, &profile("huge", huge.clone()))
            .await
            .ok()
    })
    .await;
    let batch = json!({"qosLevel": "BE", "namespaceSelector": {}});
    plane.api.create(PROFILES, &profile("batch", batch)).await;
    plane.api.create(NODES, &node("plain", "8", "8Gi")).await;

    let mut operator =
        Operator::start_with_webhook(&plane, &[ONLY_WEBHOOK, "--leader-elect=false"]).await;
    let expected = json!(["BE", "batch", "BestEffort"]);
    eventually_equals("the other profile", expected, async || {
        outcome(&plane, "default", &ordinary("a")).await
    })
    .await;
    eventually("an Event about the unreadable profile", async || {
        plane.api.events("huge", "InvalidProfile").await.pop()
    })
    .await;

    let bound = |name| merged(ordinary(name), json!({"spec": {"nodeName": "plain"}}));
    plane.api.create(PODS, &bound("left-alone")).await;
    operator.process.signal(Signal::KILL);
    operator.process.exited().await;
    plane.api.create(PODS, &bound("missed")).await;
    plane
        .api
        .create(PODS, &at_level("none", bound("opted-out")))
        .await;

    let operator = Operator::start(&plane, &["--controllers=colocation,webhook"]).await;
    let note = eventually("an Event about the pod", async || {
        plane.api.events("missed", "MissedLevel").await.pop()
    })
    .await;
    assert!(
        note.contains("level BE that the ColocationProfile batch gives"),
        "{note}"
    );
    let count = async || {
        operator
            .metrics()
            .await
            .sum("headroom_pods_missing_level", &[("level", "BE")])
    };
    eventually_equals("the pod to be counted", 1.0, count).await;
    plane.api.delete(&format!("{PODS}/missed")).await;
    eventually_equals("the pod to be forgotten", 0.0, count).await;
    for name in ["left-alone", "opted-out"] {
        assert_eq!(plane.api.events(name, "MissedLevel").await, [""; 0]);
    }
}
