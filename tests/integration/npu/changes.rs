//! Changes to a policy that is Ready, and to its nodes.

use super::*;

#[tokio::test]
async fn the_stack_follows_the_policy_and_the_nodes() {
    let rig = Rig::ready(json!({}), &["a"]).await;
    a_node_opts_out_and_leaves(&rig).await;
    a_paused_policy_changes_nothing(&rig).await;
    an_unmanaged_component_is_removed(&rig).await;
    the_scheduler_restarts_without_clusterd(&rig).await;
    one_field_splits_chips_in_the_plugin_and_the_scheduler(&rig).await;
}

async fn a_node_opts_out_and_leaves(rig: &Rig) {
    rig.kubelets.add_npu_node("b", json!({})).await;
    rig.runs("b", ALL).await;
    rig.label("b", "npu.openfuyao.com/deploy.npu-exporter", Some("false"))
        .await;
    let rest: Vec<_> = ALL
        .iter()
        .copied()
        .filter(|it| *it != "npu-exporter")
        .collect();
    rig.runs("b", &rest).await;
    rig.label("b", "npu.openfuyao.com/deploy", Some("false"))
        .await;
    rig.runs("b", &[]).await;
    rig.reports("Reconciled", "b (opted out)").await;
    assert_eq!(
        rig.node("b").await["metadata"]["labels"]["accelerator"],
        Value::Null
    );
    rig.api.delete("/api/v1/nodes/b").await;
    rig.shows(POLICY, "/status/nodes/total", json!(1)).await;
}

async fn a_paused_policy_changes_nothing(rig: &Rig) {
    rig.change(
        json!({"paused": true, "nodeD": {"pollInterval": 90}, "clusterd": {"managed": false}}),
    )
    .await;
    rig.reports(
        "ComponentNotReady",
        "noded differs, and the policy is paused",
    )
    .await;
    let changes = async || {
        let metrics = rig.operator.metrics().await;
        metrics.writes(None)
            - metrics.writes(Some("npuclusterpolicies/status"))
            - metrics.writes(Some("events"))
    };
    let before = changes().await;
    rig.kubelets.add_npu_node("late", json!({})).await;
    rig.stir("a").await;
    assert_eq!(changes().await, before);
    assert!(
        rig.api
            .get("/apis/apps/v1/namespaces/mindx-dl/deployments/clusterd")
            .await
            .is_object()
    );
    rig.change(json!({"paused": false})).await;
    rig.ready_nodes(2).await;
    rig.api.delete("/api/v1/nodes/late").await;
    rig.change(json!({"nodeD": null, "clusterd": null})).await;
    rig.ready_nodes(1).await;
}

async fn an_unmanaged_component_is_removed(rig: &Rig) {
    let maps = "/api/v1/namespaces/mindx-dl/configmaps";
    let lookalike =
        json!({"metadata": {"name": "mine", "labels": {"npu.openfuyao.com/component": "noded"}}});
    rig.api.create(maps, &lookalike).await;
    rig.change(json!({"nodeD": {"managed": false}, "dra": {"managed": true}}))
        .await;
    let status = rig.reports("NotSupported", "dra is not supported").await;
    assert_eq!(status["componentStatuses"][4]["state"]["type"], "unmanaged");
    for path in [NODED, &format!("{RBAC}/clusterroles/headroom-npu-noded")] {
        rig.shows(path, "", Value::Null).await;
    }
    rig.shows(
        "/api/v1/nodes/a",
        "/metadata/labels/nodeDEnable",
        Value::Null,
    )
    .await;
    assert!(rig.api.get(&format!("{maps}/mine")).await.is_object());
    rig.change(json!({"nodeD": null, "dra": null})).await;
    rig.ready_nodes(1).await;
}

async fn scheduler_parameter(rig: &Rig, name: &str) -> Value {
    let map = rig
        .api
        .get("/api/v1/namespaces/volcano-system/configmaps/volcano-scheduler-configmap")
        .await;
    let configuration: Value =
        serde_saphyr::from_str(map["data"]["volcano-scheduler.conf"].as_str().unwrap()).unwrap();
    configuration["configurations"][0]["arguments"][name].clone()
}

async fn the_scheduler_restarts_without_clusterd(rig: &Rig) {
    let template = async || rig.api.get(SCHEDULER).await["spec"]["template"].take();
    let before = template().await;
    assert_eq!(
        scheduler_parameter(rig, "useClusterInfoManager").await,
        "true"
    );
    rig.change(json!({"clusterd": {"managed": false}})).await;
    rig.ready_nodes(1).await;
    assert_eq!(
        scheduler_parameter(rig, "useClusterInfoManager").await,
        "false"
    );
    assert_ne!(template().await, before);
    rig.change(json!({"clusterd": null})).await;
    rig.ready_nodes(1).await;
}

async fn one_field_splits_chips_in_the_plugin_and_the_scheduler(rig: &Rig) {
    let a3 = json!({NFD_LABEL: null, NFD_LABEL.replace("d802", "d803"): "true"});
    rig.kubelets
        .add_npu_node("a3", json!({"metadata": {"labels": a3}}))
        .await;
    rig.ready_nodes(2).await;
    let splits = async |node| {
        json!(rig.pods_on(node).await)
            .to_string()
            .contains("-presetVirtualDevice=false")
    };
    assert_eq!(
        scheduler_parameter(rig, "presetVirtualDevice").await,
        "true"
    );

    rig.change(json!({"devicePlugin": {"dynamicSplit": true}}))
        .await;
    eventually_equals("the plugin to split", true, async || splits("a").await).await;
    rig.reports(
        "NotSupported",
        "dynamicSplit on the chips of a3 is not supported",
    )
    .await;
    assert_eq!(
        scheduler_parameter(rig, "presetVirtualDevice").await,
        "false"
    );
    rig.stir("a").await;
    assert!(!splits("a3").await, "its plugin would exit");

    rig.api.delete("/api/v1/nodes/a3").await;
    rig.change(json!({"devicePlugin": null})).await;
    rig.ready_nodes(1).await;
}
