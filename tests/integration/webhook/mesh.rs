//! A stand-in for a service mesh's injector, which the API server calls after ours.

use axum::{Json, Router, routing::post};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{BE_CPU, BE_MEMORY, CONFIGURATIONS, RECORD, admit, at_level, ordinary, start};
use support::{ControlPlane, TlsServer, eventually, serve_tls};

async fn inject(Json(review): Json<Value>) -> Json<Value> {
    let resources = json!({"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "2", "memory": "1Gi"}});
    let proxy = json!({"name": "proxy", "image": "registry.example/proxy", "resources": resources});
    let patch = json!([{"op": "add", "path": "/spec/containers/0", "value": proxy}]);
    Json(
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {
            "uid": review["request"]["uid"],
            "allowed": true,
            "patchType": "JSONPatch",
            "patch": BASE64_STANDARD.encode(patch.to_string()),
        }}),
    )
}

async fn start_injector(plane: &ControlPlane) -> TlsServer {
    let server = serve_tls(Router::new().route("/", post(inject))).await;
    let url = format!("https://127.0.0.1:{}/", server.port);
    let configuration = json!({"metadata": {"name": "mesh-injector"}, "webhooks": [{
        "name": "inject.mesh.example",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(&server.certificate_pem)},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
    }]});
    let collection = format!("{CONFIGURATIONS}/mutatingwebhookconfigurations");
    plane.api.create(&collection, &configuration).await;
    eventually("the API server to call the injector", async || {
        let pod = admit(plane, &ordinary("probe")).await.ok()?;
        (pod["spec"]["containers"][0]["name"] == "proxy").then_some(())
    })
    .await;
    server
}

#[tokio::test]
async fn a_later_webhooks_sidecar_is_converted_and_gets_no_pod_refused() {
    let (plane, _operator) = start(&[]).await;
    let _injector = start_injector(&plane).await;

    let pod = admit(&plane, &at_level("BE", ordinary("batch")))
        .await
        .unwrap();
    assert_eq!(pod["status"]["qosClass"], "BestEffort");
    let record = pod["metadata"]["annotations"][RECORD].as_str().unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(record).unwrap()["containers"]["proxy"],
        json!({"requests": {BE_CPU: "100", BE_MEMORY: "64Mi"}, "limits": {BE_CPU: "2k", BE_MEMORY: "1Gi"}})
    );

    let mut exclusive = ordinary("web");
    exclusive["spec"]["containers"][0]["resources"] =
        json!({"limits": {"cpu": "2", "memory": "1Gi"}});
    for (level, priority) in [("HLS", 10_000), ("LS", 1000)] {
        let pod = admit(&plane, &at_level(level, exclusive.clone()))
            .await
            .unwrap();
        assert_eq!(pod["spec"]["containers"][0]["name"], "proxy");
        assert_eq!(pod["spec"]["priority"], priority);
    }
}
