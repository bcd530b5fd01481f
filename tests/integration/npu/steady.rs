//! A stack that is Ready, and what disturbs it.

use super::*;

#[tokio::test]
async fn a_ready_stack_stays_as_it_is() {
    let mut rig = Rig::ready(json!({}), &["a"]).await;
    restarts_and_heartbeats_write_nothing(&mut rig).await;
    an_open_gate_stays_open(&rig).await;
    ready_needs_an_allocatable_chip(&rig).await;
    a_node_with_chips_keeps_its_stack_without_nfd(&rig).await;
    drift_is_repaired(&rig).await;
}

async fn restarts_and_heartbeats_write_nothing(rig: &mut Rig) {
    // Lets the pass that wrote the last change finish.
    rig.stir("a").await;
    rig.crash().await;
    rig.stir("a").await;
    let metrics = rig.operator.metrics().await;
    // Each start applies the CRD.
    assert_eq!(
        metrics.writes(None),
        metrics.writes(Some("customresourcedefinitions"))
    );
    assert_eq!(metrics.writes(None), 1.0);

    let before = rig.reconciles().await;
    for second in 10..60 {
        let beat = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": format!("2030-01-01T00:00:{second}Z")});
        rig.api
            .patch(
                "/api/v1/nodes/a/status",
                &json!({"status": {"conditions": [beat]}}),
            )
            .await;
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    // The last stir may still have been under way.
    assert!(
        rig.reconciles().await <= before + 2.0,
        "heartbeats were reconciled"
    );
}

async fn an_open_gate_stays_open(rig: &Rig) {
    let before = rig.pod_uids("a").await;
    rig.kubelets.host("a").stuck.insert("npu-driver");
    rig.reports("ComponentNotReady", "driver: not rolled out on a")
        .await;
    rig.stir("a").await;
    assert_eq!(
        rig.node("a").await["metadata"]["labels"]["npu.openfuyao.com/gate.device-plugin"],
        "open"
    );
    rig.kubelets.host("a").stuck.clear();
    rig.ready_nodes(1).await;
    assert_eq!(rig.pod_uids("a").await, before);
}

async fn ready_needs_an_allocatable_chip(rig: &Rig) {
    rig.kubelets.set_chips("a", 8, 0).await;
    let status = rig
        .reports("NoAllocatableChips", "no chip is allocatable on a")
        .await;
    assert_eq!(
        (&status["phase"], &status["nodes"]["ready"]),
        (&json!("NotReady"), &json!(0))
    );
    rig.kubelets.set_chips("a", 8, 8).await;
    rig.ready_nodes(1).await;
}

async fn a_node_with_chips_keeps_its_stack_without_nfd(rig: &Rig) {
    let before = rig.pod_uids("a").await;
    rig.label("a", NFD_LABEL, None).await;
    rig.stir("a").await;
    rig.ready_nodes(1).await;
    assert_eq!(rig.pod_uids("a").await, before);
    assert_eq!(
        rig.node("a").await["metadata"]["labels"]["accelerator"],
        "huawei-Ascend910"
    );

    rig.kubelets.set_chips("a", 0, 0).await;
    rig.runs("a", &[]).await;
    rig.shows(POLICY, "/status/nodes/total", json!(0)).await;
    rig.kubelets.set_chips("a", 8, 8).await;
    rig.label("a", NFD_LABEL, Some("true")).await;
    rig.ready_nodes(1).await;
}

async fn drift_is_repaired(rig: &Rig) {
    let mindx = "/api/v1/namespaces/mindx-dl";
    let clusterd = "/apis/apps/v1/namespaces/mindx-dl/deployments/clusterd";
    let component = "/metadata/labels/npu.openfuyao.com~1component";
    for (path, pointer, value) in [
        (NODED.into(), "/spec/template/spec/containers/0/image", json!("other")),
        (NODED.into(), "/spec/template/spec/containers/0/env/9", json!({"name": "ADDED"})),
        (NODED.into(), "/metadata/ownerReferences", json!([])),
        (clusterd.into(), "/spec/replicas", json!(0)),
        (format!("{mindx}/services/clusterd-grpc-svc"), "/spec/ports/0/port", json!(1)),
        (format!("{mindx}/serviceaccounts/noded"), component, json!("other")),
        ("/api/v1/namespaces/volcano-system/configmaps/volcano-scheduler-configmap".into(), "/data", json!({})),
        (format!("{RBAC}/clusterroles/headroom-npu-noded"), "/rules/0/verbs", json!(["*"])),
        (format!("{RBAC}/clusterrolebindings/headroom-npu-noded"), "/subjects/0/name", json!("other")),
        ("/apis/node.k8s.io/v1/runtimeclasses/ascend".into(), "/metadata/labels", json!({})),
        ("/apis/networking.k8s.io/v1/namespaces/npu-exporter/networkpolicies/exporter-network-policy".into(), "/spec/ingress", json!([{}])),
        ("/api/v1/nodes/a".to_owned(), "/metadata/labels/npu.openfuyao.com~1driver-version", json!("1")),
    ] {
        let before = rig.api.get(&path).await.pointer(pointer).cloned();
        rig.api.patch(&path, &json!([{"op": "add", "path": pointer, "value": value}])).await;
        rig.shows(&path, pointer, before.unwrap_or_default()).await;
    }
    rig.api.delete(PLUGIN).await;
    rig.shows(PLUGIN, "/metadata/ownerReferences/0/name", json!("cluster"))
        .await;
    rig.ready_nodes(1).await;
}
