//! A cluster as 0.1.0 left it, in the middle of an upgrade.

use super::*;

/// What 0.1.0 rendered for the policy below.
const WORKLOADS: &str = "tests/fixtures/npu/workloads-0.1.0.jsonl";
/// Its digest of that policy, in the record of an upgrade.
const GOAL: &str = "4595ed1d2a3df8bd";

#[tokio::test]
async fn a_new_release_replaces_no_pod_and_carries_on_with_an_upgrade() {
    let rig = Rig::start().await;
    rig.kubelets.add_control_plane_node("master").await;
    rig.label("master", "masterselector", Some("dls-master-node"))
        .await;
    let spec = json!({"driver": {"version": "25.5.0", "upgradePolicy": {"autoUpgrade": true}}});
    rig.operator.process.signal(Signal::STOP);
    let policy = rig.create_policy(spec).await;
    let ran = |name| json!({"name": format!("/var/lib/npu-operator/components/{name}"), "state": {"type": "running", "reason": "Reconciled"}});
    let components = [
        "volcano/volcano-controller",
        "volcano/volcano-scheduler",
        "resilience-controller",
    ]
    .map(ran);
    rig.api
        .patch(
            &format!("{POLICY}/status"),
            &json!({"status": {"namespace": NAMESPACE, "componentStatuses": components}}),
        )
        .await;
    create_workloads(&rig, &policy).await;

    let written =
        json!({"version": 1, "labels": {"accelerator": "huawei-Ascend910"}, "annotations": {}});
    let mut labels: Value = ALL
        .iter()
        .map(|it| (format!("npu.openfuyao.com/gate.{it}"), "open"))
        .collect();
    labels["accelerator"] = json!("huawei-Ascend910");
    let annotations = json!({"npu.openfuyao.com/written": written.to_string()});
    rig.kubelets
        .add_npu_node(
            "done",
            json!({"metadata": {"labels": labels, "annotations": annotations}}),
        )
        .await;
    // Its installer has timed out and still runs. A retry would kill it.
    let record = json!({
        "version": 1, "state": "failed", "since": "2026-01-01T00:00:00Z", "wasCordoned": false, "goal": GOAL, "driver": "25.5.0",
        "restart": ["driver"], "isDisturbed": true, "isInstalling": true, "message": "replacing-driver timed out",
    });
    rig.kubelets.host("slow").stuck.insert("npu-driver-upgrade");
    rig.kubelets
        .add_npu_node(
            "slow",
            json!({"spec": {"unschedulable": true}, "metadata": {
                "labels": {"npu.openfuyao.com/gate.driver-upgrade": "open", STATE: "failed"},
                "annotations": {"npu.openfuyao.com/upgrade": record.to_string()},
            }}),
        )
        .await;
    rig.runs("done", ALL).await;
    rig.runs("slow", &["driver-upgrade"]).await;
    eventually_equals("the Deployments' pods", 5, async || {
        rig.pods_on("master").await.len()
    })
    .await;
    let pods = async || {
        [
            rig.pod_uids("master").await,
            rig.pod_uids("done").await,
            rig.pod_uids("slow").await,
        ]
    };
    let before = pods().await;

    rig.operator.process.signal(Signal::CONT);
    rig.reports("UpgradeFailed", "slow (replacing-driver timed out)")
        .await;
    rig.shows(POLICY, "/status/nodes/ready", json!(1)).await;
    rig.shows(
        PLUGIN,
        "/metadata/ownerReferences/1/name",
        json!("headroom-npu-anchor"),
    )
    .await;
    rig.stir("done").await;
    assert_eq!(pods().await, before);
    assert_eq!(rig.api.events("done", "NPUUpgradeStarted").await, [""; 0]);

    rig.kubelets.host("slow").stuck.clear();
    rig.label("slow", STATE, None).await;
    rig.ready_nodes(2).await;
    assert_eq!(rig.node("slow").await["spec"]["unschedulable"], Value::Null);
    rig.reports(
        "Reconciled",
        "resilience-controller has reached its end of life",
    )
    .await;
    assert_eq!(pods().await[..2], before[..2]);

    rig.change(json!({"volcano": {"version": "v1.12.0"}, "rscontroller": {"managed": false}}))
        .await;
    rig.shows(
        "/apis/apps/v1/namespaces/mindx-dl/deployments/resilience-controller",
        "",
        Value::Null,
    )
    .await;
    rig.ready_nodes(2).await;
    assert!(
        rig.api.get(SCHEDULER).await["spec"]
            .to_string()
            .contains("vc-scheduler:v1.12.0")
    );
    rig.label("done", "npu.openfuyao.com/deploy", Some("false"))
        .await;
    rig.shows(
        "/api/v1/nodes/done",
        "/metadata/labels/accelerator",
        Value::Null,
    )
    .await;
}

async fn create_workloads(rig: &Rig, policy: &Value) {
    let owner = json!({"apiVersion": policy["apiVersion"], "kind": policy["kind"], "name": "cluster", "uid": policy["metadata"]["uid"], "controller": true});
    let applied =
        json!({"ownerReferences": [owner], "annotations": {"npu.openfuyao.com/revision": "0"}});
    let class = json!({"metadata": objects::merged(applied.clone(), json!({"name": "ascend"})), "handler": "ascend"});
    rig.api
        .create("/apis/node.k8s.io/v1/runtimeclasses", &class)
        .await;
    for line in std::fs::read_to_string(source(WORKLOADS)).unwrap().lines() {
        let workload = objects::merged(
            serde_json::from_str(line).unwrap(),
            json!({"metadata": applied}),
        );
        let [kind, namespace] =
            [&workload["kind"], &workload["metadata"]["namespace"]].map(|it| it.as_str().unwrap());
        rig.api.create_namespace(namespace).await;
        let account = objects::merged(
            applied.clone(),
            json!({"name": workload["metadata"]["name"]}),
        );
        rig.api
            .create(
                &format!("/api/v1/namespaces/{namespace}/serviceaccounts"),
                &json!({"metadata": account}),
            )
            .await;
        rig.api
            .create(
                &format!(
                    "/apis/apps/v1/namespaces/{namespace}/{}s",
                    kind.to_lowercase()
                ),
                &workload,
            )
            .await;
    }
}
