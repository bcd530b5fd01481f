//! The condition NPUHealthy, and quarantine.

use support::npu_reports::{chip_fault, node_report, plugin_report, publish};

use super::*;

const NODES: [&str; 3] = ["a", "b", "c"];
const TAINT: &str = "npu.openfuyao.com/unhealthy";

#[tokio::test]
async fn faults_show_on_their_nodes_and_can_quarantine_them() {
    let mut rig = Rig::ready(only(&[ESSENTIAL, &["nodeD"]].concat()), &NODES).await;
    for node in NODES {
        recover(&rig, node).await;
    }
    the_condition_follows_both_reports(&mut rig).await;
    a_bad_report_affects_only_its_node(&rig).await;
    quarantine_evicts_only_the_pods_on_failed_chips(&rig).await;
    the_breaker_stops_a_wave_of_faults(&rig).await;
}

async fn has_condition(rig: &Rig, node: &str, status: &str, words: &str) {
    eventually_equals(&format!("the condition of {node}"), None, async || {
        let conditions = rig.node(node).await["status"]["conditions"].take();
        let of = |kind: &str| {
            conditions
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["type"] == kind)
                .cloned()
        };
        assert_eq!(of("Ready").unwrap()["status"], "True");
        let holds = of("NPUHealthy").is_some_and(|it| {
            it["status"] == status && it["message"].as_str().unwrap().contains(words)
        });
        (!holds).then(|| format!("wanted {status} and {words:?} in {conditions}"))
    })
    .await;
}

async fn fail(rig: &Rig, node: &str) {
    publish(
        &rig.api,
        &plugin_report(node, &[chip_fault(3, "80E01801", "SeparateNPU")]),
    )
    .await;
    has_condition(rig, node, "False", "Ascend910-3: 80E01801").await;
}

async fn recover(rig: &Rig, node: &str) {
    publish(&rig.api, &plugin_report(node, &[])).await;
    has_condition(rig, node, "True", "no fault").await;
}

async fn has_taints(rig: &Rig, node: &str, keys: &[&str]) {
    eventually_equals(&format!("the taints of {node}"), json!(keys), async || {
        let taints = rig.node(node).await["spec"]["taints"].take();
        taints
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| it["key"].clone())
            .collect()
    })
    .await;
}

async fn the_condition_follows_both_reports(rig: &mut Rig) {
    fail(rig, "a").await;
    rig.has_event("a", "NPUFault", "Ascend910-3: 80E01801 (SeparateNPU)")
        .await;
    rig.has_metric(
        "headroom_npu_fault",
        &[
            ("node", "a"),
            ("device", "Ascend910-3"),
            ("code", "80E01801"),
            ("kind", "chip"),
        ],
        1.0,
    )
    .await;
    rig.has_metric("headroom_npu_health_nodes", &[("state", "unhealthy")], 1.0)
        .await;
    let status = rig
        .reports("Reconciled", "NPUHealthy is False on a (ChipFault)")
        .await;
    assert_eq!(status["nodes"]["unhealthy"], 1);
    has_taints(rig, "a", &[]).await;

    rig.crash().await;
    rig.stir("a").await;
    assert_eq!(
        rig.operator.metrics().await.writes(Some("nodes/status")),
        0.0
    );
    recover(rig, "a").await;
    rig.has_event("a", "NPURecovered", "").await;
    rig.has_metric("headroom_npu_fault", &[], 0.0).await;

    let report = publish(
        &rig.api,
        &node_report("b", "UnHealthy", "PSU", "0300000D", "SeparateFault"),
    )
    .await;
    has_condition(rig, "b", "False", "PSU-0: 0300000D").await;
    rig.api.delete(&report).await;
    has_condition(rig, "b", "True", "").await;

    rig.kubelets.host("c").stuck.insert("ascend-device-plugin");
    has_condition(rig, "c", "Unknown", "not running").await;
    rig.kubelets.host("c").stuck.clear();
    has_condition(rig, "c", "True", "").await;
}

async fn a_bad_report_affects_only_its_node(rig: &Rig) {
    for (text, words) in [
        ("{\"DeviceInfo\": [".into(), "is damaged"),
        (" ".repeat(900 << 10), "larger than"),
    ] {
        publish(
            &rig.api,
            &objects::merged(
                plugin_report("a", &[]),
                json!({"data": {"DeviceInfoCfg": text}}),
            ),
        )
        .await;
        has_condition(rig, "a", "Unknown", words).await;
        fail(rig, "b").await;
        recover(rig, "b").await;
    }
    rig.has_event("a", "NPUReportUnreadable", "mindx-dl-deviceinfo-a")
        .await;
    rig.ready_nodes(NODES.len()).await;
    recover(rig, "a").await;
}

async fn quarantine_evicts_only_the_pods_on_failed_chips(rig: &Rig) {
    let own = json!({"key": "own", "effect": "PreferNoSchedule"});
    rig.patch_node("a", json!({"spec": {"taints": [own]}}))
        .await;
    for (name, node, chips) in [
        ("hit", "a", "Ascend910-2,Ascend910-3"),
        ("spared", "a", "Ascend910-13"),
        ("elsewhere", "b", "Ascend910-3"),
    ] {
        let given = json!({"metadata": {"labels": {"app": name}, "annotations": {"huawei.com/AscendReal": chips}}});
        rig.api
            .create(objects::PODS, &objects::merged(npu_pod(name, node), given))
            .await;
    }
    rig.change(json!({"quarantine": {"enabled": true}})).await;
    rig.ready_nodes(NODES.len()).await;
    fail(rig, "a").await;
    has_taints(rig, "a", &["own", TAINT]).await;
    rig.has_event("a", "NPUQuarantined", "Ascend910-3").await;
    rig.has_metric("headroom_npu_quarantined_nodes", &[], 1.0)
        .await;

    // The plugin must be able to come back, or the node could never recover.
    let plugin = rig
        .pods_on("a")
        .await
        .into_iter()
        .find(|it| it["metadata"]["namespace"] == "kube-system")
        .unwrap();
    rig.api
        .delete(&format!(
            "/api/v1/namespaces/kube-system/pods/{}",
            plugin["metadata"]["name"].as_str().unwrap()
        ))
        .await;
    rig.runs("a", &["device-plugin", "driver", "noded", "oci-runtime"])
        .await;
    rig.ready_nodes(NODES.len()).await;
    assert!(rig.has_pod("hit").await);

    let budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    let budget = json!({"metadata": {"name": "hit"}, "spec": {"selector": {"matchLabels": {"app": "hit"}}, "minAvailable": 1}});
    rig.api.create(budgets, &budget).await;
    rig.shows(
        &format!("{budgets}/hit"),
        "/status/currentHealthy",
        json!(1),
    )
    .await;
    rig.change(json!({"quarantine": {"evict": true}})).await;
    rig.reports(
        "Reconciled",
        "cannot yet evict from failed chips: default/hit",
    )
    .await;
    rig.api.delete(&format!("{budgets}/hit")).await;
    rig.has_event("hit", "NPUFaultEviction", "on a").await;
    assert!(
        !rig.has_pod("hit").await && rig.has_pod("spared").await && rig.has_pod("elsewhere").await
    );

    recover(rig, "a").await;
    has_taints(rig, "a", &["own"]).await;
    rig.patch_node("a", json!({"spec": {"taints": null}})).await;
    rig.change(json!({"quarantine": null})).await;
    rig.delete_pod("spared").await;
    rig.delete_pod("elsewhere").await;
}

async fn the_breaker_stops_a_wave_of_faults(rig: &Rig) {
    let given = json!({"metadata": {"annotations": {"huawei.com/AscendReal": "Ascend910-3"}}});
    rig.api
        .create(
            objects::PODS,
            &objects::merged(npu_pod("second", "b"), given),
        )
        .await;
    rig.change(json!({"quarantine": {"enabled": true, "evict": true}}))
        .await;
    fail(rig, "a").await;
    has_taints(rig, "a", &[TAINT]).await;
    fail(rig, "b").await;
    rig.has_event(
        "cluster",
        "QuarantineHalted",
        "2 nodes are faulty and quarantine.maxNodes allows 1",
    )
    .await;
    rig.has_metric("headroom_npu_quarantine_halted", &[], 1.0)
        .await;
    rig.stir("a").await;
    has_taints(rig, "b", &[]).await;
    assert!(rig.has_pod("second").await);

    recover(rig, "a").await;
    has_taints(rig, "b", &[TAINT]).await;
    rig.has_event("second", "NPUFaultEviction", "").await;
    rig.change(json!({"quarantine": null})).await;
    has_taints(rig, "b", &[]).await;
    recover(rig, "b").await;
}
