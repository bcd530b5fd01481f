//! A new policy.

use super::*;

#[tokio::test]
async fn a_new_policy_rolls_out_in_order_on_each_node_and_labels_it() {
    let rig = Rig::start().await;
    rig.create_policy(json!({})).await;
    let status = rig
        .reports("ComponentNotReady", "trainer: no pod is available")
        .await;
    assert_eq!(status["phase"], "NotReady");
    rig.kubelets.add_control_plane_node("master").await;
    rig.reports("NoNFDLabels", "").await;

    rig.kubelets.host("broken").stuck.insert("npu-driver");
    rig.kubelets.add_npu_node("broken", json!({})).await;
    rig.kubelets
        .add_npu_node("a", json!({"metadata": {"labels": {"nodeDEnable": "off"}}}))
        .await;
    let runtime = |version| json!({"status": {"nodeInfo": {"containerRuntimeVersion": version}}});
    rig.kubelets
        .add_npu_node("k3s", runtime("containerd://2.0.4-k3s2"))
        .await;
    rig.kubelets
        .add_npu_node("crio", runtime("cri-o://1.30.0"))
        .await;
    let a5 = json!({NFD_LABEL: null, NFD_LABEL.replace("d802", "d806"): "true"});
    rig.kubelets
        .add_npu_node("next", json!({"metadata": {"labels": a5}}))
        .await;
    rig.kubelets.add_node("cpu", json!({})).await;
    rig.runs("a", ALL).await;
    rig.runs("broken", &["driver"]).await;
    rig.reports("ComponentNotReady", "driver: not rolled out on broken (not ready); oci-runtime: not rolled out on broken (waits for driver)").await;

    rig.kubelets.host("broken").stuck.clear();
    let status = rig.ready_nodes(3).await;
    rig.reports("Reconciled", "skipped crio (unsupported runtime cri-o), next (device plugin v7.3.0 cannot serve A5 chips)")
        .await;
    assert_eq!(
        (&status["phase"], &status["namespace"]),
        (&json!("Ready"), &json!(NAMESPACE))
    );
    assert_eq!(
        (&status["nodes"]["total"], &status["nodes"]["skipped"]),
        (&json!(5), &json!(2))
    );
    let components = status["componentStatuses"].as_array().unwrap();
    assert_eq!(
        components
            .iter()
            .filter(|it| it["state"]["type"] == "running")
            .count(),
        11
    );
    assert_eq!(
        components[5]["name"],
        "/var/lib/npu-operator/components/volcano/volcano-controller"
    );
    assert_eq!(
        components[8]["state"]["type"], "unmanaged",
        "resilience-controller"
    );
    assert_eq!(components[0]["prevState"]["type"], "deploying");
    let metrics = rig.operator.metrics().await;
    assert_eq!(
        metrics.sum("headroom_npu_component_state", &[("state", "running")]),
        11.0
    );
    assert_eq!(
        metrics.sum("headroom_npu_nodes", &[("state", "ready")]),
        3.0
    );
    assert_eq!(metrics.sum("headroom_npu_policy_ready", &[]), 1.0);
    assert_volcano_suits_kubernetes(&rig).await;
    assert_labels_and_sockets(&rig).await;
}

async fn assert_volcano_suits_kubernetes(rig: &Rig) {
    let minor = rig.api.get("/version").await["minor"]
        .as_str()
        .unwrap()
        .parse::<u32>()
        .unwrap();
    let tag = if minor <= 29 {
        ":v1.9.0-v7.3.0"
    } else {
        ":v1.12.0-v26.1.0"
    };
    for workload in [SCHEDULER, &SCHEDULER.replace("scheduler", "controllers")] {
        let image =
            rig.api.get(workload).await["spec"]["template"]["spec"]["containers"][0]["image"]
                .take();
        assert!(image.as_str().unwrap().ends_with(tag), "{image}");
    }
    let hypernodes = rig
        .api
        .get(&format!("{CRDS}/hypernodes.topology.volcano.sh"))
        .await;
    assert_eq!(hypernodes.is_object(), minor > 29);
}

async fn assert_labels_and_sockets(rig: &Rig) {
    for (node, label, value) in [
        ("a", "openfuyao.com/npu.present", json!("")),
        ("a", "accelerator", json!("huawei-Ascend910")),
        ("a", "accelerator-type", json!("module-910b-8")),
        ("a", "host-arch", json!("huawei-arm")),
        ("a", "npu.openfuyao.com/driver-version", json!("25.5.0")),
        ("a", "nodeDEnable", json!("off")),
        ("k3s", "nodeDEnable", json!("on")),
        ("master", "masterselector", json!("dls-master-node")),
        ("crio", "openfuyao.com/npu.present", Value::Null),
        ("next", "openfuyao.com/npu.present", Value::Null),
        ("cpu", "workerselector", Value::Null),
    ] {
        assert_eq!(
            rig.node(node).await["metadata"]["labels"][label],
            value,
            "{node} {label}"
        );
    }
    let sockets = "/api/v1/namespaces/npu-exporter/configmaps/npu-exporter-sockets";
    let k3s = "k3s /run/k3s/containerd/containerd.sock\n";
    rig.shows(sockets, "/data/sockets", json!(k3s)).await;
    let own = json!({"openfuyao.com/container.runtime.endpoint": "/run/own.sock"});
    rig.patch_node("broken", json!({"metadata": {"annotations": own}}))
        .await;
    rig.shows(
        sockets,
        "/data/sockets",
        json!(format!("broken /run/own.sock\n{k3s}")),
    )
    .await;
}
