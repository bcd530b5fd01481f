//! Objects that were there before the policy's.

use super::*;

const VOLCANO: &str = "/apis/apps/v1/namespaces/volcano-system/deployments";

#[tokio::test]
async fn upstreams_objects_are_adopted_and_nobody_elses() {
    let rig = Rig::start().await;
    rig.kubelets.add_control_plane_node("master").await;
    rig.kubelets.add_npu_node("a", json!({})).await;
    let spec = only(&["driver", "devicePlugin", "vcscheduler"]);
    let spec = objects::merged(
        spec,
        json!({"paused": true, "driver": {"upgradePolicy": {"autoUpgrade": true}}}),
    );
    let policy = rig.create_policy(spec).await;
    let owner = json!([{
        "apiVersion": policy["apiVersion"], "kind": policy["kind"], "name": "cluster",
        "uid": policy["metadata"]["uid"], "controller": true,
    }]);
    let queues = format!("{CRDS}/queues.scheduling.volcano.sh");
    let owned = |name| json!({"name": name, "ownerReferences": owner});
    rig.api
        .create(
            "/api/v1/namespaces",
            &json!({"metadata": owned("volcano-system")}),
        )
        .await;
    rig.api
        .create(
            CRDS,
            &open_crd(
                owned("queues.scheduling.volcano.sh"),
                "Queue",
                "v1beta1",
                "Cluster",
            ),
        )
        .await;
    rig.api
        .create(VOLCANO, &workload(json!({"name": "volcano-scheduler"})))
        .await;
    rig.api
        .create(
            "/apis/apps/v1/namespaces/kube-system/daemonsets",
            &workload(owned("ascend-device-plugin")),
        )
        .await;
    let old_pod = eventually("upstream's pod", async || {
        rig.pods_on("a")
            .await
            .into_iter()
            .find(|it| it["metadata"]["namespace"] == "kube-system")
    })
    .await;

    // Neither the driver nor, therefore, the plugin's turn has come, and yet its pod must stay.
    rig.kubelets.host("a").stuck.insert("npu-driver");
    rig.label("a", SKIP, Some("true")).await;
    rig.change(json!({"paused": false})).await;
    rig.reports(
        "ComponentConflict",
        "device-plugin: not rolled out on a (outdated)",
    )
    .await;
    let adopted = rig.api.get(PLUGIN).await;
    let containers = adopted["spec"]["template"]["spec"]["containers"]
        .as_array()
        .unwrap();
    assert_eq!(
        containers.iter().map(|it| &it["name"]).collect::<Vec<_>>(),
        ["device-plugin-01"]
    );
    assert_eq!(
        adopted["spec"]["selector"],
        json!({"matchLabels": {"made-by": "another"}})
    );
    rig.runs("a", &["device-plugin", "driver"]).await;
    assert!(
        rig.pods_on("a")
            .await
            .iter()
            .any(|it| it["metadata"]["uid"] == old_pod["metadata"]["uid"])
    );
    for path in [&queues, "/api/v1/namespaces/volcano-system"] {
        assert_eq!(
            rig.api.get(path).await["metadata"]["ownerReferences"],
            Value::Null
        );
    }
    assert_eq!(rig.api.get(&queues).await["metadata"]["generation"], 1);

    rig.kubelets.host("a").stuck.clear();
    rig.label("a", SKIP, None).await;
    rig.shows(POLICY, "/status/nodes/ready", json!(1)).await;
    rig.reports(
        "ComponentConflict",
        "Deployment volcano-system/volcano-scheduler exists",
    )
    .await;
    assert_eq!(
        rig.api
            .list("/api/v1/namespaces/volcano-system/services")
            .await,
        [] as [Value; 0]
    );
    rig.change(json!({"volcano": {"flavor": "external"}})).await;
    rig.ready_nodes(1).await;
    let theirs = rig.api.get(&format!("{VOLCANO}/volcano-scheduler")).await;
    assert_eq!(
        (
            &theirs["metadata"]["generation"],
            &theirs["metadata"]["ownerReferences"]
        ),
        (&json!(1), &Value::Null)
    );

    rig.change(json!({"exporter": {"managed": true, "serviceMonitor": {"enabled": true}}}))
        .await;
    rig.reports("ReconcileFailed", "needs the Prometheus operator's CRD")
        .await;
    let name = json!({"name": "servicemonitors.monitoring.coreos.com"});
    rig.api
        .create(CRDS, &open_crd(name, "ServiceMonitor", "v1", "Namespaced"))
        .await;
    rig.reports("Reconciled", "").await;
    let monitor =
        "/apis/monitoring.coreos.com/v1/namespaces/npu-exporter/servicemonitors/npu-exporter";
    rig.shows(monitor, "/spec/endpoints/0/port", json!("http"))
        .await;
    rig.shows(monitor, "/spec/endpoints/0/honorLabels", json!(true))
        .await;
}

fn workload(metadata: Value) -> Value {
    let labels = json!({"made-by": "another"});
    let pod = json!({"containers": [{"name": "old", "image": "registry.example/old"}]});
    json!({"metadata": metadata, "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}})
}

fn open_crd(metadata: Value, kind: &str, version: &str, scope: &str) -> Value {
    let (plural, group) = metadata["name"].as_str().unwrap().split_once('.').unwrap();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({"metadata": metadata, "spec": {
        "group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
    }})
}
