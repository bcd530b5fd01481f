//! Start-up, CRDs, probes and leadership.

use serde_json::{Value, json};

use crate::colocation::{
    EMPTY, QUICK, add_web_pod, checkpoint_crd_to_settle, cluster, estimate, left_by, operator,
};
use support::{
    usage::{GI, Reporter, half_hour, minutes_ago, report},
    *,
};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const LEASE: &str =
    "/apis/coordination.k8s.io/v1/namespaces/openfuyao-colocation/leases/colocation-manager";

#[tokio::test]
async fn an_upstream_deployments_arguments_carry_over() {
    let plane = cluster(&[]).await;
    let profiler = format!("127.0.0.1:{}", free_port());
    let upstream = format!(
        "-namespace={NAMESPACE} -rest-config-qps=30 -rest-config-burst 50 --leader-elect=false -cache-sync-period=2m \
         -enable-pprof=true -pprof-addr={profiler} -total-usage-buf-capacity=2000 -refresh-nodes-interval=5m \
         -refresh-pods-interval=2m -aggregate-state-gc-interval=1h -recommend-toggle-enabled -estimate-cpu-percentile=0.95 \
         -estimate-memory-percentile=0.99 -be-recommend-min-cpu-millicores=100 -be-recommend-min-memory-mb=500 \
         -use-checkpoint=true -save-checkpoint-period=5m0s -parallel-save-node-count=10 -checkpoint-gc-interval=15m \
         -webhookPort=443 -webhookSvcNamespace={NAMESPACE} -webhookSvcName=colocation-manager -v=4 -logtostderr --log-format=json"
    );
    let operator = operator(&plane, &upstream.split_whitespace().collect::<Vec<_>>()).await;
    let lines: Vec<Value> = operator
        .process
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    for flag in [
        "--logtostderr has no effect",
        "--parallel-save-node-count has no effect",
    ] {
        assert!(
            lines.iter().any(|line| line["level"] == "WARN"
                && line["message"].as_str().unwrap().starts_with(flag)),
            "{flag}"
        );
    }
    let profile = http_client("")
        .get(format!("http://{profiler}/debug/pprof/profile?seconds=1"))
        .send()
        .await
        .unwrap();
    let profile = profile.error_for_status().unwrap().bytes().await.unwrap();
    assert!(String::from_utf8_lossy(&profile).contains("nanoseconds"));
}

#[tokio::test]
async fn crds_are_updated_without_loss_and_readiness_waits_for_the_caches() {
    let plane = cluster(&[]).await;
    let api = &plane.api;
    let mut unmanaged =
        Operator::spawn(&plane, &[&QUICK[..], &["--manage-crds=false"]].concat()).await;
    assert!(!unmanaged.process.exited().await.success());
    assert!(
        unmanaged
            .process
            .log()
            .contains("is missing and this run may not create it")
    );

    plane
        .kubectl(&["create", "-f", source("crds").to_str().unwrap()], "")
        .unwrap();
    let [older, newer] = ["containercheckpoints", "nodeheadrooms"]
        .map(|plural| format!("{CRDS}/{plural}.colocation.openfuyao.com"));
    let open_schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |name, storage| json!({"name": name, "served": true, "storage": storage, "schema": open_schema});
    let release = |release: Value, versions| json!({"metadata": {"annotations": {"colocation.openfuyao.com/release": release}}, "spec": {"versions": versions}});
    api.patch(
        &older,
        &release(
            Value::Null,
            json!([version("v1", true), version("v1beta1", false)]),
        ),
    )
    .await;
    let untouchable = api
        .patch(
            &newer,
            &release(json!("10.0.0"), json!([version("v1alpha1", true)])),
        )
        .await;

    // Without the right to list pods, that cache can't sync.
    let role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/headroom-colocation";
    let rules = api.get(role).await["rules"].take();
    let without_pods: Vec<_> = rules
        .as_array()
        .unwrap()
        .iter()
        .filter(|rule| rule["resources"] != json!(["pods"]))
        .collect();
    api.patch(role, &json!({"rules": without_pods})).await;
    let mut operator = Operator::spawn(&plane, &QUICK).await;
    let waiting = Some((503, "waiting for the first list of pods\n".to_owned()));
    eventually_equals("readiness to name the cache", waiting, async || {
        operator.probe("/readyz").await
    })
    .await;
    assert_eq!(operator.probe("/healthz").await.unwrap().0, 200);
    assert_eq!(Reporter::plain(&operator).try_send(&json!([])).await.0, 503);
    api.patch(role, &json!({"rules": rules})).await;
    operator.ready().await;

    let versions = api.get(&older).await["spec"]["versions"].take();
    assert!(versions[0]["schema"].to_string().contains("cpuHistogram"));
    assert_eq!(versions[1], version("v1beta1", false));
    assert_eq!(api.get(&newer).await["spec"], untouchable["spec"]);
}

#[tokio::test]
async fn a_list_large_enough_to_be_compressed_is_read() {
    let plane = cluster(&["a"]).await;
    // The API server compresses what is above 128 KiB.
    let padding = json!({"metadata": {"annotations": {"padding": "x".repeat(200_000)}}});
    let large = objects::pod("web", "a", json!({"cpu": "4", "memory": "40Gi"}));
    let large = objects::merged(large, padding);
    plane.api.create(objects::PODS, &large).await;
    let operator = operator(&plane, &[]).await;
    let usage = half_hour("a", &[("web", (1000, GI))]);
    Reporter::plain(&operator).send(&usage).await;
    let offer = left_by(&[estimate((1000, GI))]);
    plane.api.expect_offer("a", offer, "Measured").await;
}

#[tokio::test]
async fn sigterm_hands_over_at_once_with_the_history() {
    let plane = cluster(&["a"]).await;
    add_web_pod(&plane, "web", "a").await;
    // So long that only a release can end it.
    let flags = ["--leader-elect-lease-duration=1h"];
    let mut leader = operator(&plane, &flags).await;
    leader.leading().await;
    let standby = operator(&plane, &flags).await;
    Reporter::plain(&standby)
        .send(&half_hour("a", &[("web", (1000, GI))]))
        .await;
    let offer = left_by(&[estimate((1000, GI))]);
    plane.api.expect_offer("a", offer, "Measured").await;
    let metrics = standby.metrics().await;
    assert_eq!(
        metrics.writes(None),
        metrics.writes(Some("customresourcedefinitions")),
        "a standby only installs CRDs"
    );

    checkpoint_crd_to_settle(&plane).await;
    leader.process.signal(Signal::TERM);
    assert!(leader.process.exited().await.success());
    plane.api.expect_offer("a", offer, "Resuming").await;
    Reporter::plain(&standby)
        .send(&json!([report(
            "a",
            minutes_ago(0),
            &[("web", (1000, GI))]
        )]))
        .await;
    plane.api.expect_offer("a", offer, "Measured").await;
    assert_eq!(standby.metrics().await.writes(Some("nodes/status")), 0.0);
}

#[tokio::test]
async fn a_frozen_leader_is_replaced_and_never_overwrites_its_successor() {
    let plane = cluster(&["a"]).await;
    let flags = ["--leader-elect-lease-duration=5s"];
    let frozen = operator(&plane, &flags).await;
    Reporter::plain(&frozen).send(&half_hour("a", &[])).await;
    plane.api.expect_offer("a", EMPTY, "Measured").await;
    let successor = operator(&plane, &[&flags[..], &["--overhead=0.5"]].concat()).await;
    let writes = frozen.metrics().await.writes(Some("nodes/status"));

    frozen.process.signal(Signal::STOP);
    successor.leading().await;
    Reporter::plain(&successor)
        .send(&json!([report("a", minutes_ago(0), &[])]))
        .await;
    plane
        .api
        .expect_offer("a", (5000, 50 * GI), "Measured")
        .await;
    frozen.process.signal(Signal::CONT);
    assert!(!frozen.is_leader().await);
    Reporter::plain(&frozen)
        .send(&json!([report("a", minutes_ago(0), &[])]))
        .await;
    successor.passes(3).await;
    assert_eq!(frozen.metrics().await.writes(Some("nodes/status")), writes);
    assert_eq!(plane.api.offer("a").await, Some((5000, 50 * GI)));

    successor.process.signal(Signal::KILL);
    frozen.leading().await;
    plane
        .api
        .expect_offer("a", (5000, 50 * GI), "Resuming")
        .await;
}

#[tokio::test]
async fn a_leader_that_cannot_renew_stops_before_anyone_may_take_over() {
    let plane = cluster(&[]).await;
    let mut leader = operator(
        &plane,
        &["--leader-elect-lease-duration=6s", "--log-format=json"],
    )
    .await;
    leader.leading().await;
    plane
        .api
        .delete(&format!(
            "/apis/rbac.authorization.k8s.io/v1/namespaces/{NAMESPACE}/rolebindings/headroom"
        ))
        .await;
    let stopped = eventually("the leader to stop", async || {
        leader
            .process
            .log()
            .lines()
            .find(|line| line.contains("no longer leading"))
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
    })
    .await;
    let time = |value: &Value| value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let renewed = time(&plane.api.get(LEASE).await["spec"]["renewTime"]);
    assert!(
        time(&stopped["timestamp"])
            .duration_since(renewed)
            .as_secs()
            < 6
    );

    plane.install(&[]);
    leader.leading().await;
    leader.process.assert_running();
}
