//! A driver upgrade of many nodes.

use std::{collections::BTreeMap, sync::Arc};

use futures::StreamExt;
use parking_lot::Mutex;

use super::*;

const NO_SCALE_DOWN: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
const BUDGETS: &str = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
const NODES: usize = 20;

/// The most nodes that were ever in an upgrade, and cordoned, at once.
type Peaks = Arc<Mutex<(usize, usize)>>;

#[tokio::test]
async fn twenty_nodes_are_upgraded_within_the_limits_through_crashes_and_failures() {
    let mut rig = Rig::start().await;
    let names: Vec<_> = (0..NODES).map(|number| format!("n{number:02}")).collect();
    for name in &names {
        rig.kubelets
            .add_npu_node(name, json!({"spec": {"unschedulable": name == "n19"}}))
            .await;
    }
    let policy = json!({"driver": {"version": "24.1.RC3", "upgradePolicy": {"autoUpgrade": true, "maxUnavailable": "25%"}}});
    rig.create_policy(objects::merged(only(ESSENTIAL), policy))
        .await;
    rig.ready_nodes(NODES).await;
    // The node with jobs would otherwise go last.
    for name in &names[1..] {
        rig.label(name, SKIP, Some("true")).await;
    }
    let peaks = watch_peaks(&rig).await;

    resumes_in_each_state(&mut rig).await;
    for name in names.iter().filter(|it| *it != "n18") {
        rig.label(name, SKIP, None).await;
    }
    halts_on_a_failure(&mut rig).await;
    assert_eq!(*peaks.lock(), (1, 2));

    // Of five unavailable nodes, one is the user's.
    rig.change(json!({"driver": {"upgradePolicy": {"maxParallelUpgrades": 5}}}))
        .await;
    rig.label("n01", STATE, None).await;
    rig.reports(
        "ComponentNotReady",
        "driver: not rolled out on n18 (outdated)",
    )
    .await;
    for name in &names {
        let node = rig.node(name).await;
        let version = if name == "n18" { "24.1.rc3" } else { "25.5.0" };
        assert_eq!(
            node["metadata"]["labels"]["npu.openfuyao.com/driver-version"], version,
            "{name}"
        );
        assert_eq!(
            node["spec"]["unschedulable"] == true,
            name == "n19",
            "{name}"
        );
        assert_eq!(node["metadata"]["annotations"][NO_SCALE_DOWN], Value::Null);
        let upgrades = rig.kubelets.host(name).upgrades.clone();
        let tries = match name.as_str() {
            "n18" => 0,
            "n01" => 3,
            _ => 1,
        };
        assert_eq!(upgrades.len(), tries, "{name}");
        assert!(
            upgrades.iter().flatten().all(|pod| pod == "bystander"),
            "{name}: {upgrades:?}"
        );
    }
    assert_eq!(*peaks.lock(), (5, 5));
    assert!(
        rig.api
            .get(&format!("{}/bystander", objects::PODS))
            .await
            .is_object()
    );

    rolls_the_plugin_without_touching_jobs(&rig, &peaks).await;
}

async fn watch_peaks(rig: &Rig) -> Peaks {
    let (peaks, mut nodes) = (Peaks::default(), BTreeMap::new());
    let seen = peaks.clone();
    tokio::spawn(
        kubelet::changes(&rig.plane, "Node")
            .await
            .for_each(move |(node, _)| {
                let flags = (
                    node["metadata"]["labels"][STATE].is_string(),
                    node["spec"]["unschedulable"] == true,
                );
                nodes.insert(node["metadata"]["name"].to_string(), flags);
                let mut peaks = seen.lock();
                peaks.0 = peaks.0.max(nodes.values().filter(|it| it.0).count());
                peaks.1 = peaks.1.max(nodes.values().filter(|it| it.1).count());
                std::future::ready(())
            }),
    );
    peaks
}

async fn crash_in(rig: &mut Rig, state: &str, blocker: &str) {
    rig.reports("Upgrading", &format!("n00 ({state}: {blocker}"))
        .await;
    rig.crash().await;
    rig.stir("n00").await;
    let node = rig.node("n00").await;
    assert_eq!(node["metadata"]["labels"][STATE], state);
    assert_eq!(node["metadata"]["annotations"][NO_SCALE_DOWN], "true");
    assert_eq!(node["spec"]["unschedulable"], true);
    assert_eq!(
        rig.operator
            .metrics()
            .await
            .sum("headroom_npu_upgrade_nodes", &[("state", state)]),
        1.0
    );
}

async fn resumes_in_each_state(rig: &mut Rig) {
    let training = npu_job("training", "n00");
    rig.api.create(objects::PODS, &training).await;
    rig.api
        .create(objects::PODS, &objects::pod("bystander", "n00", json!({})))
        .await;
    let (labels, mut serving) = (json!({"app": "serving"}), npu_pod("", "")["spec"].take());
    serving["nodeSelector"] = json!({"kubernetes.io/hostname": "n00"});
    let selector = json!({"matchLabels": labels});
    let set = json!({"metadata": {"name": "serving"}, "spec": {"selector": selector, "template": {"metadata": {"labels": labels}, "spec": serving}}});
    rig.api
        .create("/apis/apps/v1/namespaces/default/replicasets", &set)
        .await;
    rig.api.create(BUDGETS, &json!({"metadata": {"name": "serving"}, "spec": {"selector": selector, "minAvailable": 1}})).await;
    rig.shows(
        &format!("{BUDGETS}/serving"),
        "/status/currentHealthy",
        json!(1),
    )
    .await;

    rig.change(json!({"driver": {"version": "25.5.0"}})).await;
    crash_in(rig, "waiting-for-jobs", "pod default/training").await;
    rig.api
        .patch(
            &format!("{}/training/status", objects::PODS),
            &json!({"status": {"phase": "Succeeded"}}),
        )
        .await;
    rig.stir("n00").await;
    crash_in(rig, "evicting", "pod default/serving-").await;
    rig.reports("Upgrading", "disruption budget").await;

    rig.kubelets.host("n00").keeps_deleted_pods = true;
    rig.api.delete(&format!("{BUDGETS}/serving")).await;
    rig.stir("n00").await;
    rig.reports("Upgrading", "(terminating)").await;
    let pods = rig.pods_on("n00").await;
    let evicted = pods
        .iter()
        .find(|it| it["metadata"]["labels"] == labels)
        .unwrap();
    rig.api
        .delete(&format!(
            "{}/{}",
            objects::PODS,
            evicted["metadata"]["name"].as_str().unwrap()
        ))
        .await;
    rig.stir("n00").await;
    crash_in(rig, "stopping", "the pod of driver to end").await;

    rig.kubelets
        .host("n00")
        .stuck
        .extend(["npu-driver-upgrade", "ascend-device-plugin"]);
    rig.kubelets.host("n00").keeps_deleted_pods = false;
    crash_in(rig, "replacing-driver", "the pod of driver-upgrade").await;
    rig.kubelets.host("n00").stuck.remove("npu-driver-upgrade");
    crash_in(rig, "validating", "device-plugin (not ready)").await;
}

async fn halts_on_a_failure(rig: &mut Rig) {
    rig.kubelets.host("n01").upgrade_error = Some("no package");
    rig.kubelets.host("n00").stuck.clear();
    rig.reports("UpgradeFailed", "n01 (the installer failed: no package)")
        .await;
    rig.crash().await;
    rig.stir("n00").await;
    let nodes = rig.reports("UpgradeFailed", "n01").await["nodes"].take();
    assert_eq!(
        [
            &nodes["upgradeFailed"],
            &nodes["upgrading"],
            &nodes["upgradePending"]
        ],
        [1, 0, 17]
    );
    assert_eq!(rig.node("n01").await["spec"]["unschedulable"], true);

    rig.kubelets.host("n01").upgrade_error = None;
    rig.kubelets.host("n01").ignores_upgrades = true;
    rig.label("n01", STATE, None).await;
    rig.reports("UpgradeFailed", "n01 (the driver is 24.1.rc3, not 25.5.0)")
        .await;
    rig.kubelets.host("n01").ignores_upgrades = false;
}

async fn rolls_the_plugin_without_touching_jobs(rig: &Rig, peaks: &Peaks) {
    rig.api
        .create(objects::PODS, &npu_pod("inference", "n02"))
        .await;
    *peaks.lock() = (0, 0);
    let upgrades = json!({"maxParallelUpgrades": 8, "maxUnavailable": 20});
    rig.change(json!({"devicePlugin": {"imageSpec": {"tag": "v7.3.1"}}, "driver": {"upgradePolicy": upgrades}})).await;
    rig.reports(
        "ComponentNotReady",
        "device-plugin: not rolled out on n18 (outdated)",
    )
    .await;
    assert_eq!(*peaks.lock(), (8, 9));
    assert!(
        rig.api
            .get(&format!("{}/inference", objects::PODS))
            .await
            .is_object()
    );
    assert_eq!(rig.kubelets.host("n02").upgrades.len(), 1);

    rig.change(json!({"driver": {"upgradePolicy": {"autoUpgrade": false}}}))
        .await;
    rig.label("n18", SKIP, None).await;
    rig.ready_nodes(NODES).await;
    rig.reports("Reconciled", "another driver stays on n18 (24.1.rc3)")
        .await;
}
