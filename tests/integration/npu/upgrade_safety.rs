//! What an upgrade must not cost.

use super::*;

#[tokio::test]
async fn an_upgrade_spares_what_runs() {
    let upgrades = json!({"driver": {"version": "1", "upgradePolicy": {"autoUpgrade": true}}});
    let rig = Rig::ready(objects::merged(only(ESSENTIAL), upgrades), &["a", "b", "c"]).await;
    a_node_without_a_package_is_never_cordoned(&rig).await;
    idle_nodes_go_first(&rig).await;
    a_pod_that_mounts_a_device_is_awaited(&rig).await;
    the_operator_outlasts_the_reboot_of_its_only_worker(&rig).await;
    skipped_nodes_keep_their_pods_when_upgrades_are_turned_off(&rig).await;
}

async fn upgrade_to(rig: &Rig, version: &str) {
    rig.change(json!({"driver": {"version": version}})).await;
}

async fn has_driver(rig: &Rig, node: &str, version: &str) {
    let label = "/metadata/labels/npu.openfuyao.com~1driver-version";
    rig.shows(&format!("{}/{node}", objects::NODES), label, json!(version))
        .await;
}

async fn a_node_without_a_package_is_never_cordoned(rig: &Rig) {
    rig.kubelets.host("a").package_error = Some("no package");
    rig.api
        .create(objects::PODS, &npu_pod("serving", "a"))
        .await;
    upgrade_to(rig, "2").await;
    rig.shows(POLICY, "/status/nodes/ready", json!(2)).await;
    rig.reports(
        "Upgrading",
        "still to upgrade: a (its package is unusable: no package)",
    )
    .await;
    has_driver(rig, "c", "2").await;
    assert!(rig.has_pod("serving").await);
    assert_eq!(rig.api.events("a", "NPUUpgradeStarted").await, [""; 0]);

    rig.delete_pod("serving").await;
    rig.kubelets.host("a").package_error = None;
    rig.ready_nodes(3).await;
}

async fn idle_nodes_go_first(rig: &Rig) {
    for (name, node) in [("long", "a"), ("short", "b")] {
        rig.api.create(objects::PODS, &npu_job(name, node)).await;
    }
    upgrade_to(rig, "3").await;
    rig.reports("Upgrading", "a (waiting-for-jobs: pod default/long")
        .await;
    has_driver(rig, "c", "3").await;
    // The node that waits gives way to one that has become idle.
    rig.delete_pod("short").await;
    has_driver(rig, "b", "3").await;
    assert!(rig.has_pod("long").await);
    rig.delete_pod("long").await;
    rig.ready_nodes(3).await;
}

async fn a_pod_that_mounts_a_device_is_awaited(rig: &Rig) {
    let mut pod = objects::merged(
        objects::pod("raw", "b", json!({})),
        json!({"spec": {"restartPolicy": "Never", "volumes": [{"name": "chip", "hostPath": {"path": "/dev/davinci0"}}]}}),
    );
    let container = json!({"securityContext": {"privileged": true}, "volumeMounts": [{"name": "chip", "mountPath": "/dev/davinci0"}]});
    json_patch::merge(&mut pod["spec"]["containers"][0], &container);
    rig.api.create(objects::PODS, &pod).await;
    upgrade_to(rig, "4").await;
    rig.reports("Upgrading", "b (waiting-for-jobs: pod default/raw")
        .await;
    assert_eq!(rig.kubelets.host("b").driver.as_deref(), Some("3"));
    rig.delete_pod("raw").await;
    rig.ready_nodes(3).await;
}

async fn the_operator_outlasts_the_reboot_of_its_only_worker(rig: &Rig) {
    let cordon = async |cordoned: bool| {
        for node in ["b", "c"] {
            rig.patch_node(node, json!({"spec": {"unschedulable": cordoned}}))
                .await;
        }
    };
    cordon(true).await;
    // Its pods stand for the process that runs here.
    rig.plane.install(&[]);
    let deployment = format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments/headroom");
    rig.shows(&deployment, "/status/readyReplicas", json!(2))
        .await;
    let replicas = async || {
        rig.api
            .list("/api/v1/pods?labelSelector=app.kubernetes.io/component=operator")
            .await
    };
    let before = replicas().await;

    let upgrades = json!({"maxUnavailable": 3, "install": {"reboot": true}});
    rig.change(json!({"driver": {"version": "5", "upgradePolicy": upgrades}}))
        .await;
    rig.ready_nodes(3).await;
    has_driver(rig, "a", "5").await;
    let after = replicas().await;
    assert_eq!(after.len(), 2);
    for (before, after) in before.iter().zip(after) {
        assert_eq!(
            (&after["metadata"]["uid"], &after["spec"]["nodeName"]),
            (&before["metadata"]["uid"], &json!("a"))
        );
        let tolerations = after["spec"]["tolerations"].as_array().unwrap().iter();
        assert_eq!(
            tolerations
                .filter_map(|it| it["tolerationSeconds"].as_u64())
                .collect::<Vec<_>>(),
            [1800; 2]
        );
    }
    rig.api.delete(&deployment).await;
    cordon(false).await;
    rig.change(json!({"driver": {"upgradePolicy": {"maxUnavailable": null, "install": null}}}))
        .await;
    eventually_equals("the replicas to go", 0, async || replicas().await.len()).await;
}

/// Leaves upgrades off.
async fn skipped_nodes_keep_their_pods_when_upgrades_are_turned_off(rig: &Rig) {
    rig.label("c", SKIP, Some("true")).await;
    let before = rig.pod_uids("c").await;
    rig.kubelets.host("a").keeps_deleted_pods = true;
    rig.change(json!({"devicePlugin": {"imageSpec": {"tag": "v7.3.1"}}}))
        .await;
    rig.reports("Upgrading", "a (stopping").await;
    rig.change(json!({"driver": {"upgradePolicy": {"autoUpgrade": false}}}))
        .await;
    rig.kubelets.host("a").keeps_deleted_pods = false;
    rig.reports(
        "ComponentNotReady",
        "device-plugin: not rolled out on c (outdated)",
    )
    .await;
    rig.stir("a").await;
    assert_eq!(rig.pod_uids("c").await, before);
    rig.label("c", SKIP, None).await;
    rig.ready_nodes(3).await;
}
