//! Stand-ins for the webhooks that the API server calls after ours: a service mesh's injector, a
//! sizing policy, and Spark's operator.

use axum::{Json, Router, routing::post};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    BE_CPU, BE_MEMORY, CONFIGURATIONS, LEVEL, RECORD, admit, at_level, ordinary,
    pods::CLASSES,
    profiles::{PROFILES, profile},
    start,
};
use support::{ControlPlane, TlsServer, eventually, objects::merged, serve_tls};

/// The annotation in which a test pod carries the patch that the later webhook is to make.
const PATCH: &str = "example.com/patch";

async fn answer(Json(review): Json<Value>) -> Json<Value> {
    let patch = &review["request"]["object"]["metadata"]["annotations"][PATCH];
    Json(
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {
            "uid": review["request"]["uid"],
            "allowed": true,
            "patchType": "JSONPatch",
            "patch": BASE64_STANDARD.encode(patch.as_str().unwrap_or("[]")),
        }}),
    )
}

fn patched_later(pod: Value, patch: Value) -> Value {
    merged(
        pod,
        json!({"metadata": {"annotations": {PATCH: patch.to_string()}}}),
    )
}

fn with_sidecar(pod: Value) -> Value {
    let resources = json!({"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "2", "memory": "1Gi"}});
    let proxy = json!({"name": "proxy", "image": "registry.example/proxy", "resources": resources});
    patched_later(
        pod,
        json!([{"op": "add", "path": "/spec/containers/0", "value": proxy}]),
    )
}

async fn start_later_webhook(plane: &ControlPlane) -> TlsServer {
    let server = serve_tls(Router::new().route("/", post(answer))).await;
    let url = format!("https://127.0.0.1:{}/", server.port);
    let configuration = json!({"metadata": {"name": "later"}, "webhooks": [{
        "name": "later.webhook.example",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(&server.certificate_pem)},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
    }]});
    let collection = format!("{CONFIGURATIONS}/mutatingwebhookconfigurations");
    plane.api.create(&collection, &configuration).await;
    eventually("the API server to call the later webhook", async || {
        let pod = admit(plane, &with_sidecar(ordinary("probe"))).await.ok()?;
        (pod["spec"]["containers"][0]["name"] == "proxy").then_some(())
    })
    .await;
    server
}

#[tokio::test]
async fn later_webhooks_have_their_way_and_get_no_pod_refused() {
    let (plane, _operator) = start(&["--level-priorities"]).await;
    for (name, value) in [("urgent", 9), ("spare", -5)] {
        let class = json!({"metadata": {"name": name}, "value": value});
        plane.api.create(CLASSES, &class).await;
    }
    let _later = start_later_webhook(&plane).await;
    a_sidecar_is_converted(&plane).await;
    a_raised_limit_wins(&plane).await;
    a_level_brings_its_priority(&plane).await;
    a_profile_goes_by_the_finished_pod(&plane).await;
}

async fn a_sidecar_is_converted(plane: &ControlPlane) {
    let pod = admit(plane, &with_sidecar(at_level("BE", ordinary("batch"))))
        .await
        .unwrap();
    assert_eq!(pod["status"]["qosClass"], "BestEffort");
    let record = pod["metadata"]["annotations"][RECORD].as_str().unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(record).unwrap()["containers"]["proxy"],
        json!({"requests": {BE_CPU: "100", BE_MEMORY: "64Mi"}, "limits": {BE_CPU: "2k", BE_MEMORY: "1Gi"}})
    );

    let mut exclusive = with_sidecar(ordinary("web"));
    exclusive["spec"]["containers"][0]["resources"] =
        json!({"limits": {"cpu": "2", "memory": "1Gi"}});
    for (level, priority) in [("HLS", 10_000), ("LS", 1000)] {
        let pod = admit(plane, &at_level(level, exclusive.clone()))
            .await
            .unwrap();
        assert_eq!(pod["spec"]["containers"][0]["name"], "proxy");
        assert_eq!(pod["spec"]["priority"], priority);
    }
}

async fn a_raised_limit_wins(plane: &ControlPlane) {
    let mut pod = at_level("BE", ordinary("batch"));
    let app = &mut pod["spec"]["containers"][0];
    app["resources"]["limits"] = json!({"memory": "2Gi"});
    app["env"] = json!([{"name": "MEMORY", "valueFrom": {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Gi"}}}]);
    let raise = json!([{"op": "replace", "path": "/spec/containers/0/resources/limits/memory", "value": "10Gi"}]);
    let pod = admit(plane, &patched_later(pod, raise)).await.unwrap();
    let app = &pod["spec"]["containers"][0];
    assert_eq!(
        app["resources"]["limits"],
        json!({"cpu": "0", "memory": "0", BE_MEMORY: "10Gi"})
    );
    assert_eq!(app["resources"]["requests"][BE_MEMORY], "256Mi");
    assert_eq!(app["env"], json!([{"name": "MEMORY", "value": "10"}]));
}

async fn a_level_brings_its_priority(plane: &ControlPlane) {
    let annotate = json!([{"op": "add", "path": "/metadata/annotations/openfuyao.com~1qos-level", "value": "BE"}]);
    let pod = admit(plane, &patched_later(ordinary("batch"), annotate))
        .await
        .unwrap();
    assert_eq!(pod["spec"]["priority"], -1000);
}

async fn a_profile_goes_by_the_finished_pod(plane: &ControlPlane) {
    let spec = json!({"qosLevel": "BE", "namespaceSelector": {}, "podSelector": {"matchLabels": {"role": "executor"}}});
    plane
        .api
        .create(PROFILES, &profile("executors", spec))
        .await;
    let label = json!({"role": "executor"});
    let executor = merged(ordinary("executor"), json!({"metadata": {"labels": label}}));
    eventually("the profile", async || {
        let pod = admit(plane, &executor).await.unwrap();
        (pod["metadata"]["annotations"][LEVEL] == "BE").then_some(())
    })
    .await;

    let add = |path: &str, value| json!([{"op": "add", "path": path, "value": value}]);
    let class = |name| {
        json!([
            {"op": "add", "path": "/spec/priorityClassName", "value": name},
            {"op": "remove", "path": "/spec/priority"},
        ])
    };
    let gpu = add(
        "/spec/containers/0/resources/limits",
        json!({"nvidia.com/gpu": "1"}),
    );
    for (pod, patch, expected) in [
        (&executor, class("urgent"), json!([null, 9, "Burstable"])),
        (&executor, class("spare"), json!(["BE", -5, "BestEffort"])),
        (&executor, gpu, json!([null, 0, "Burstable"])),
        (
            &ordinary("a"),
            add("/metadata/labels", label),
            json!(["BE", -1000, "BestEffort"]),
        ),
    ] {
        let pod = admit(plane, &patched_later(pod.clone(), patch.clone()))
            .await
            .unwrap();
        let level = &pod["metadata"]["annotations"][LEVEL];
        assert_eq!(
            json!([level, pod["spec"]["priority"], pod["status"]["qosClass"]]),
            expected,
            "{patch}"
        );
        assert_eq!(pod["spec"]["preemptionPolicy"], "PreemptLowerPriority");
    }
    let unselected = admit(plane, &ordinary("a")).await.unwrap();
    assert_eq!(unselected["metadata"]["annotations"], Value::Null);
}
