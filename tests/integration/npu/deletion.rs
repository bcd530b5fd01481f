//! Deleting the policy, and `headroom uninstall`.

use reqwest::Method;
use support::npu_reports::{plugin_report, publish};

use super::*;
use crate::uninstall::uninstall;

const JOBS: &str = "/apis/batch.volcano.sh/v1alpha1/namespaces/default/jobs";
const WORKLOADS: [&str; 3] = [
    "/apis/apps/v1/daemonsets",
    "/apis/apps/v1/deployments",
    "/apis/node.k8s.io/v1/runtimeclasses",
];

#[tokio::test]
async fn a_deletion_removes_the_stack_once_nothing_needs_it() {
    let mut rig = Rig::start().await;
    rig.kubelets.add_control_plane_node("master").await;
    rig.kubelets
        .add_npu_node("a", json!({"metadata": {"labels": {"nodeDEnable": "off"}}}))
        .await;
    only_the_users_things_are_left(&rig).await;
    it_waits_for_npu_pods_however_it_cascades(&mut rig).await;
    a_foreground_deletion_lets_an_installer_finish(&rig).await;
    an_orphaned_stack_keeps_running(&rig).await;
    uninstall_leaves_a_policys_stack_alone(&mut rig).await;
}

async fn install(rig: &Rig, spec: Value) {
    rig.create_policy(spec).await;
    rig.ready_nodes(1).await;
}

/// Returns once the garbage collector has done its part.
async fn delete(rig: &Rig, cascade: &str) {
    rig.api
        .send(
            Method::DELETE,
            POLICY,
            Some(&json!({"propagationPolicy": cascade})),
        )
        .await
        .unwrap();
    eventually("the garbage collector", async || {
        let finalizers = rig.api.get(POLICY).await["metadata"]["finalizers"].take();
        (finalizers.is_null() || finalizers == json!(["npu.openfuyao.com/node-labels"]))
            .then_some(())
    })
    .await;
}

async fn assert_removed(rig: &Rig) {
    rig.shows(POLICY, "", Value::Null).await;
    for collection in WORKLOADS {
        rig.shows(collection, "/items", json!([])).await;
    }
    rig.shows(
        &format!("{RBAC}/clusterroles?labelSelector=npu.openfuyao.com/component"),
        "/items",
        json!([]),
    )
    .await;
    rig.runs("a", &[]).await;
}

/// The UIDs of the workloads that aren't being deleted, and of the node's pods.
async fn running(rig: &Rig) -> Vec<Value> {
    let mut all = rig.pods_on("a").await;
    for collection in WORKLOADS {
        all.extend(rig.api.list(collection).await);
    }
    all.retain(|it| it["metadata"]["deletionTimestamp"].is_null());
    all.iter().map(|it| it["metadata"]["uid"].clone()).collect()
}

async fn only_the_users_things_are_left(rig: &Rig) {
    install(rig, json!({})).await;
    publish(&rig.api, &plugin_report("a", &[])).await;
    rig.has_metric("headroom_npu_health_nodes", &[("state", "healthy")], 1.0)
        .await;
    let job = json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "train"}, "spec": {"minAvailable": 1}});
    rig.api.create(JOBS, &job).await;
    rig.api.delete(POLICY).await;
    assert_removed(rig).await;
    assert_eq!(
        rig.api.get(&format!("{JOBS}/train")).await["spec"],
        job["spec"]
    );
    assert_eq!(
        rig.api.get("/api/v1/namespaces/mindx-dl").await["status"]["phase"],
        "Active"
    );
    for (node, kept) in [("a", vec!["nodeDEnable"]), ("master", vec![])] {
        let node = rig.node(node).await;
        let labels = node["metadata"]["labels"].as_object().unwrap().keys();
        let labels: Vec<_> = labels
            .filter(|it| !it.contains("kubernetes.io/") || it.ends_with("worker"))
            .collect();
        assert_eq!(labels, kept);
        assert_eq!(node["metadata"]["annotations"], Value::Null);
        assert_eq!(node["status"]["conditions"].as_array().unwrap().len(), 1);
    }
    eventually_equals("the gauges to go", 0.0, async || {
        rig.operator
            .metrics()
            .await
            .sum("headroom_npu_component_state", &[])
    })
    .await;
}

async fn it_waits_for_npu_pods_however_it_cascades(rig: &mut Rig) {
    for (cascade, is_forced) in [("Foreground", false), ("Background", true)] {
        install(rig, only(&[ESSENTIAL, &["vcscheduler"]].concat())).await;
        rig.api
            .create(objects::PODS, &npu_pod("serving", "a"))
            .await;
        let before = running(rig).await;
        // The stack must hold with no operator there to help.
        rig.operator.process.signal(Signal::STOP);
        delete(rig, cascade).await;
        rig.crash().await;
        rig.reports("DeletionBlocked", "waits for the NPU pods default/serving")
            .await;
        rig.stir("a").await;
        assert_eq!(running(rig).await, before, "{cascade}");
        if is_forced {
            let force =
                json!({"metadata": {"annotations": {"npu.openfuyao.com/force-delete": "true"}}});
            rig.api.patch(POLICY, &force).await;
            assert_removed(rig).await;
        }
        rig.delete_pod("serving").await;
        assert_removed(rig).await;
    }
}

async fn a_foreground_deletion_lets_an_installer_finish(rig: &Rig) {
    rig.kubelets.host("a").is_installing = true;
    rig.create_policy(only(&["driver"])).await;
    rig.reports("ComponentNotReady", "a (not ready)").await;
    eventually("the installer to run", async || {
        rig.pods_on("a")
            .await
            .into_iter()
            .find(|it| it["status"]["initContainerStatuses"].is_array())
    })
    .await;
    rig.stir("a").await;
    let before = running(rig).await;
    delete(rig, "Foreground").await;
    rig.reports("DeletionBlocked", "the driver to be installed on a")
        .await;
    assert_eq!(running(rig).await, before);
    rig.kubelets.host("a").is_installing = false;
    assert_removed(rig).await;

    rig.kubelets.host("a").stuck.insert("npu-driver-upgrade");
    let upgrade = json!({"driver": {"version": "26.0.0", "upgradePolicy": {"autoUpgrade": true}}});
    rig.create_policy(objects::merged(only(&["driver"]), upgrade))
        .await;
    rig.runs("a", &["driver-upgrade"]).await;
    let installer = rig.pod_uids("a").await;
    delete(rig, "Foreground").await;
    rig.reports("DeletionBlocked", "the driver to be replaced on a")
        .await;
    // It is waited for even after its timeout.
    rig.change(json!({"driver": {"upgradePolicy": {"install": {"timeoutSeconds": 1}}}}))
        .await;
    rig.reports("DeletionBlocked", "the driver to be installed on a")
        .await;
    rig.stir("a").await;
    assert_eq!(rig.pod_uids("a").await, installer);
    rig.kubelets.host("a").stuck.clear();
    assert_removed(rig).await;
    assert_eq!(rig.kubelets.host("a").driver.as_deref(), Some("26.0.0"));
    assert_eq!(rig.node("a").await["spec"]["unschedulable"], Value::Null);
}

async fn an_orphaned_stack_keeps_running(rig: &Rig) {
    install(rig, only(ESSENTIAL)).await;
    let before = running(rig).await;
    delete(rig, "Orphan").await;
    rig.shows(POLICY, "", Value::Null).await;
    rig.shows(PLUGIN, "/metadata/ownerReferences", Value::Null)
        .await;
    install(rig, only(ESSENTIAL)).await;
    assert_eq!(running(rig).await, before);
    delete(rig, "Background").await;
    assert_removed(rig).await;
}

/// Leaves the operator stopped.
async fn uninstall_leaves_a_policys_stack_alone(rig: &mut Rig) {
    install(rig, only(ESSENTIAL)).await;
    rig.operator.process.signal(Signal::TERM);
    rig.operator.process.exited().await;
    let labels = async || rig.node("a").await["metadata"]["labels"].take();
    let before = (running(rig).await, labels().await);
    let said = uninstall(&rig.plane, &[]).await.unwrap();
    assert!(
        said.contains("The NPU stack is left alone")
            && said.contains("Done, but the NPU stack still runs"),
        "{said}"
    );
    rig.shows(PLUGIN, "/metadata/ownerReferences/1", Value::Null)
        .await;
    assert_eq!((running(rig).await, labels().await), before);

    delete(rig, "Background").await;
    let said = uninstall(&rig.plane, &[]).await.unwrap();
    assert!(said.contains("Node a: removed the NPU labels"), "{said}");
    assert_removed(rig).await;
}
