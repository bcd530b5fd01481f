//! From the previous release's operator to this one and back, each time during a driver upgrade.

use super::*;
use crate::docs::go_back;

#[tokio::test]
#[ignore = "needs the previous release built: `make test-upgrade`"]
async fn a_driver_upgrade_goes_on_across_an_upgrade_and_the_way_back() {
    let mut rig = Rig::start_on(Release::previous()).await;
    rig.kubelets.add_control_plane_node("master").await;
    for name in ["busy", "spared"] {
        rig.kubelets.add_npu_node(name, json!({})).await;
    }
    let spec = json!({"driver": {"version": "24.1.RC3", "upgradePolicy": {"autoUpgrade": true}}});
    rig.create_policy(spec).await;
    rig.ready_nodes(2).await;
    rig.label("spared", SKIP, Some("true")).await;
    let untouched = async |rig: &Rig| [rig.pod_uids("master").await, rig.pod_uids("spared").await];
    let before = untouched(&rig).await;

    begin_upgrade(&rig, "25.2.0").await;
    stop(&mut rig).await;
    install(&mut rig, Release::this()).await;
    finish_upgrade(&rig, "25.2.0").await;
    assert_eq!(untouched(&rig).await, before);

    begin_upgrade(&rig, "25.5.0").await;
    stop(&mut rig).await;
    go_back(&rig.plane);
    install(&mut rig, Release::previous()).await;
    finish_upgrade(&rig, "25.5.0").await;
    assert_eq!(untouched(&rig).await, before);
    let conditions = rig.node("busy").await["status"]["conditions"].to_string();
    assert!(!conditions.contains("NPUHealthy"), "{conditions}");

    rig.api.delete(POLICY).await;
    rig.runs("busy", &[]).await;
}

async fn stop(rig: &mut Rig) {
    rig.operator.process.signal(Signal::TERM);
    assert!(rig.operator.process.exited().await.success());
}

async fn install(rig: &mut Rig, release: Release) {
    rig.plane.release = release;
    rig.operator = Rig::install(&rig.plane).await;
}

/// Leaves the node cordoned, and waiting for a job.
async fn begin_upgrade(rig: &Rig, version: &str) {
    (rig.api.create(objects::PODS, &npu_job("training", "busy"))).await;
    rig.change(json!({"driver": {"version": version}})).await;
    rig.reports("Upgrading", "busy (waiting-for-jobs").await;
}

async fn finish_upgrade(rig: &Rig, version: &str) {
    rig.stir("busy").await;
    assert!(rig.has_pod("training").await);
    assert_eq!(rig.node("busy").await["spec"]["unschedulable"], true);
    let installs = rig.kubelets.host("busy").upgrades.len();

    rig.delete_pod("training").await;
    let node = "/api/v1/nodes/busy";
    let label = "/metadata/labels/npu.openfuyao.com~1driver-version";
    rig.shows(node, label, json!(version)).await;
    rig.shows(node, "/spec/unschedulable", Value::Null).await;
    rig.runs("busy", ALL).await;
    assert_eq!(rig.kubelets.host("busy").upgrades.len(), installs + 1);
}
