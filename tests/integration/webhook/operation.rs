//! Outages, registration and bad requests.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    LEVEL, ONLY_WEBHOOK, admit, at_level, ca_bundle, call, configuration, ordinary,
    profiles::{PROFILES, profile},
    review, start,
};
use support::{
    ControlPlane, NAMESPACE, Operator, Signal, eventually, http_client,
    objects::{PODS, be_pod, merged},
    source,
};

/// Every attempt must succeed. A slow one is repeated, as a busy machine can delay any request.
async fn goes_through_within_3s(plane: &ControlPlane, method: Method, path: &str, body: Value) {
    eventually("an answer within 3 s", async || {
        let (started, dry_run) = (Instant::now(), format!("{path}?dryRun=All"));
        plane
            .api
            .send(method.clone(), &dry_run, Some(&body))
            .await
            .unwrap();
        (started.elapsed() < Duration::from_secs(3)).then_some(())
    })
    .await;
}

async fn all_but_be_goes_through(plane: &ControlPlane) {
    let create = |path, pod| goes_through_within_3s(plane, Method::POST, path, pod);
    let existing = format!("{PODS}/existing");
    let update = |metadata| {
        goes_through_within_3s(
            plane,
            Method::PATCH,
            &existing,
            json!({"metadata": metadata}),
        )
    };
    let own = format!("/api/v1/namespaces/{NAMESPACE}/pods");
    tokio::join!(
        create(PODS, ordinary("matches-the-profile")),
        create(PODS, at_level("LS", ordinary("a"))),
        create(PODS, at_level("HLS", ordinary("a"))),
        create(
            "/api/v1/namespaces/kube-system/pods",
            at_level("BE", ordinary("a"))
        ),
        create(&own, at_level("BE", ordinary("a"))),
        update(json!({"labels": {"a": "b"}})),
        update(json!({"annotations": {LEVEL: "be"}})),
    );
}

#[tokio::test]
async fn with_the_operator_down_only_be_pods_are_refused() {
    let (plane, mut operator) = start(&[]).await;
    plane.api.create_namespace("kube-system").await;
    plane.api.create_namespace(NAMESPACE).await;
    let everything = profile("all", json!({"qosLevel": "BE", "namespaceSelector": {}}));
    plane.api.create(PROFILES, &everything).await;
    plane
        .api
        .create(PODS, &at_level("BE", ordinary("existing")))
        .await;

    // A frozen process takes connections and never answers, which is the slowest way to be down.
    operator.process.signal(Signal::STOP);
    all_but_be_goes_through(&plane).await;

    operator.process.signal(Signal::KILL);
    operator.process.exited().await;
    all_but_be_goes_through(&plane).await;
    let mut in_init = ordinary("a");
    in_init["spec"]["initContainers"] = be_pod("", "", 1, 1)["spec"]["containers"].clone();
    in_init["spec"]["initContainers"][0]["name"] = "init".into();
    for pod in [
        at_level("BE", ordinary("a")),
        at_level(" bE\t", ordinary("a")),
        be_pod("a", "", 1, 1),
        in_init,
    ] {
        let refusal = admit(&plane, &pod).await.unwrap_err();
        assert!(refusal.contains("failed calling webhook"), "{refusal}");
    }
}

/// The webhooks of both configurations.
async fn stored_webhooks(plane: &ControlPlane) -> Vec<Value> {
    let mut webhooks = Vec::new();
    for kind in ["mutating", "validating"] {
        let stored = plane.api.get(&configuration(kind)).await;
        webhooks.extend_from_slice(stored["webhooks"].as_array().unwrap());
    }
    webhooks
}

async fn registered_webhooks(plane: &ControlPlane) -> Vec<Value> {
    eventually("every webhook to have a caBundle", async || {
        let has_bundle = |webhook: &Value| webhook["clientConfig"]["caBundle"].is_string();
        Some(stored_webhooks(plane).await).filter(|webhooks| webhooks.iter().all(has_bundle))
    })
    .await
}

#[tokio::test]
async fn only_the_ca_bundle_differs_from_the_manifests() {
    let plane = ControlPlane::start().await;
    plane.install(&["webhook"]);
    let manifest = std::fs::read_to_string(source("deploy/webhook/configurations.yaml")).unwrap();
    let shipped: Vec<Value> = serde_saphyr::from_multiple(&manifest).unwrap();
    let shipped: Vec<_> = shipped
        .iter()
        .flat_map(|it| it["webhooks"].as_array().unwrap())
        .cloned()
        .collect();
    let operator = Operator::start(&plane, &[ONLY_WEBHOOK]).await;

    let registered = registered_webhooks(&plane).await;
    let without_bundle =
        |webhook: &Value| merged(webhook.clone(), json!({"clientConfig": {"caBundle": null}}));
    assert_eq!(
        registered.iter().map(without_bundle).collect::<Vec<_>>(),
        shipped
    );

    plane.install(&["webhook"]);
    assert_eq!(stored_webhooks(&plane).await, registered);
    for kind in ["mutating", "validating"] {
        plane.api.delete(&configuration(kind)).await;
    }
    plane.install(&["webhook"]);
    assert_eq!(registered_webhooks(&plane).await, registered);
    let writes = operator
        .metrics()
        .await
        .writes(Some("mutatingwebhookconfigurations"));
    assert!(
        writes <= 2.0,
        "one for each time that it was created, not {writes}"
    );
}

#[tokio::test]
async fn another_namespace_for_the_operator_is_exempt_too() {
    let plane = ControlPlane::start().await;
    plane.install(&["webhook"]);
    plane.api.create_namespace("elsewhere").await;
    let admin = format!("--kubeconfig={}", plane.admin_kubeconfig().display());
    let _operator = Operator::start(&plane, &[ONLY_WEBHOOK, "--namespace=elsewhere", &admin]).await;
    for webhook in registered_webhooks(&plane).await {
        assert_eq!(webhook["clientConfig"]["service"]["namespace"], "elsewhere");
        let added = &webhook["namespaceSelector"]["matchExpressions"][1];
        assert_eq!(
            *added,
            json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["elsewhere"]})
        );
    }
}

#[tokio::test]
async fn bad_requests_are_refused_and_no_pod_is_logged() {
    const SECRET: &str = "hunter2";
    let (plane, operator) = start(&["-v=9"]).await;
    let bundle = ca_bundle(&plane).await;
    let mut pod = at_level("BE", ordinary("a"));
    pod["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": SECRET}]);
    admit(&plane, &pod).await.unwrap();
    admit(&plane, &at_level("gold", pod.clone()))
        .await
        .unwrap_err();

    let creation = review("CREATE", "default", &pod);
    let other_kind = json!({"request": {"kind": {"kind": "Secret"}, "object": {"spec": SECRET}}});
    for none_of_ours in [
        review("UPDATE", "default", &pod),
        review("CREATE", "kube-system", &pod),
        review("CREATE", NAMESPACE, &pod),
        review("DELETE", "default", &Value::Null),
        merged(creation.clone(), other_kind),
    ] {
        let answer = call(&operator, &bundle, &none_of_ours).await.unwrap();
        assert_eq!(
            answer.json::<Value>().await.unwrap()["response"],
            json!({"uid": "1", "allowed": true})
        );
    }

    let url = format!("https://127.0.0.1:{}/validate", operator.webhook_port);
    let json = "application/json";
    for (content_type, length, body, status) in [
        ("text/plain", None, creation.to_string(), 415),
        (json, None, SECRET.to_owned(), 400),
        (
            json,
            None,
            review("CREATE", "default", &json!({"spec": SECRET})).to_string(),
            400,
        ),
        (json, Some(8 << 20), String::new(), 413),
    ] {
        let request = http_client(&bundle)
            .post(&url)
            .header("content-type", content_type);
        let request = request.header("content-length", length.unwrap_or(body.len()));
        let answer = request.body(body).send().await.unwrap();
        assert_eq!(answer.status(), status);
        assert!(!answer.text().await.unwrap().contains(SECRET));
    }

    let large = merged(
        pod,
        json!({"metadata": {"annotations": {"large": "x".repeat(200_000)}}}),
    );
    assert_eq!(
        admit(&plane, &large).await.unwrap()["status"]["qosClass"],
        "BestEffort"
    );
    let metrics = operator.metrics().await;
    assert_eq!(
        metrics.sum(
            "headroom_admission_reviews_total",
            &[("outcome", "invalid")]
        ),
        4.0
    );
    assert!(!operator.process.log().contains(SECRET));
}
