//! Workloads through the real controllers and scheduler.

use serde_json::{Value, json};

use super::{BE_CPU, BE_MEMORY, LEVEL, admit, at_level, ordinary, start};
use support::{
    ControlPlane, eventually,
    objects::{NODES, PODS, colocation_node, merged, node},
};

const ZONE: &str = "topology.kubernetes.io/zone";

/// Every node has an offer, so only the affinity keeps BE pods off the last two.
async fn add_nodes(plane: &ControlPlane) {
    let switched_off = json!({"metadata": {"labels": {"node.openfuyao.com/colocation": "false"}}});
    for (zone, node) in [
        ("a", colocation_node("colocation-a", "8", "32Gi")),
        ("b", colocation_node("colocation-b", "8", "32Gi")),
        ("b", node("plain-b", "64", "256Gi")),
        ("c", merged(node("off-c", "64", "256Gi"), switched_off)),
    ] {
        let offer = json!({BE_CPU: "20k", BE_MEMORY: "20Gi"});
        let extra = json!({
            "metadata": {"labels": {ZONE: zone}},
            "status": {"capacity": offer, "allocatable": offer},
        });
        plane.api.create(NODES, &merged(node, extra)).await;
    }
}

async fn add_limit_range_and_quota(plane: &ControlPlane, namespace: &str) {
    let at = |kind| format!("/api/v1/namespaces/{namespace}/{kind}");
    let defaults = json!({"type": "Container", "default": {"cpu": "2", "memory": "2Gi"}});
    let range = json!({"metadata": {"name": "defaults"}, "spec": {"limits": [defaults]}});
    plane.api.create(&at("limitranges"), &range).await;
    let hard =
        json!({"cpu": "100m", "memory": "64Mi", "limits.cpu": "100m", "limits.memory": "64Mi"});
    let quota = json!({"metadata": {"name": "tight"}, "spec": {"hard": hard}});
    plane.api.create(&at("resourcequotas"), &quota).await;
    eventually("the quota to be enforced", async || {
        let dry_run = at("pods?dryRun=All");
        let refusal = plane
            .api
            .try_create(&dry_run, &ordinary("native"))
            .await
            .err()?;
        refusal.contains("exceeded quota").then_some(())
    })
    .await;
}

/// A Deployment of three pods and a Job of two, all annotated BE.
async fn add_workloads(plane: &ControlPlane, namespace: &str, name: &str, spec: &Value) {
    let template = json!({
        "metadata": {"labels": {"app": name}, "annotations": {LEVEL: "BE"}},
        "spec": merged(ordinary("")["spec"].clone(), spec.clone()),
    });
    let selector = json!({"matchLabels": {"app": name}});
    let deployment = json!({"replicas": 3, "selector": selector, "template": template});
    let never = json!({"spec": {"restartPolicy": "Never"}});
    let job = json!({"parallelism": 2, "template": merged(template, never)});
    for (group, kind, spec) in [("apps", "deployments", deployment), ("batch", "jobs", job)] {
        let collection = format!("/apis/{group}/v1/namespaces/{namespace}/{kind}");
        let workload = json!({"metadata": {"name": name}, "spec": spec});
        plane.api.create(&collection, &workload).await;
    }
}

async fn bound_pods(plane: &ControlPlane, namespace: &str, name: &str) -> Vec<Value> {
    let bound = format!(
        "/api/v1/namespaces/{namespace}/pods?labelSelector=app={name}&fieldSelector=spec.nodeName!="
    );
    eventually("five pods to be bound", async || {
        Some(plane.api.list(&bound).await).filter(|pods| pods.len() == 5)
    })
    .await
}

#[tokio::test]
async fn annotated_deployments_and_jobs_are_bound_to_colocation_nodes_as_best_effort() {
    let (mut plane, _operator) = start(&[]).await;
    plane.start_scheduler();
    plane.start_controllers("deployment,replicaset,job,resourcequota");
    add_nodes(&plane).await;
    plane.api.create_namespace("governed").await;
    add_limit_range_and_quota(&plane, "governed").await;

    let in_zone =
        |zone| json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]});
    let zonal = json!({"affinity": {"nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [in_zone("b"), in_zone("c")]},
    }}});
    let with_init =
        json!({"initContainers": [{"name": "fetch", "image": "registry.example/fetch"}]});
    let anywhere = &["colocation-a", "colocation-b"][..];
    let cases = [
        ("default", "plain", json!({}), anywhere),
        ("governed", "limited", with_init, anywhere),
        ("default", "zonal", zonal, &["colocation-b"][..]),
    ];
    for (namespace, name, spec, _) in &cases {
        add_workloads(&plane, namespace, name, spec).await;
    }
    for (namespace, name, _, nodes) in cases {
        for pod in bound_pods(&plane, namespace, name).await {
            let spec = &pod["spec"];
            assert!(
                nodes.contains(&spec["nodeName"].as_str().unwrap()),
                "{spec}"
            );
            assert_eq!(pod["status"]["qosClass"], "BestEffort");
            assert_eq!(spec["priority"], -1000);
            assert_eq!(
                spec["containers"][0]["resources"]["requests"],
                json!({"cpu": "0", "memory": "0", BE_CPU: "500", BE_MEMORY: "256Mi"})
            );
        }
    }

    let online = admit(&plane, &at_level("LS", ordinary("web")))
        .await
        .unwrap();
    assert_eq!(online["spec"]["priority"], 0);
    assert_eq!(online["spec"]["affinity"], Value::Null);
    assert_eq!(online["spec"]["schedulerName"], "default-scheduler");

    let example = support::source("examples/best-effort-pod.yaml");
    let apply = || {
        plane
            .kubectl(&["apply", "-f", example.to_str().unwrap()], "")
            .unwrap()
    };
    apply();
    let pod = eventually("the example's pod to be bound", async || {
        let bound = format!("{PODS}?labelSelector=job-name=batch&fieldSelector=spec.nodeName!=");
        plane.api.list(&bound).await.pop()
    })
    .await;
    assert_eq!(pod["status"]["qosClass"], "BestEffort");
    assert_eq!(apply().trim(), "job.batch/batch unchanged");
}
