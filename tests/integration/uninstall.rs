//! Arriving after openFuyao, and leaving.

use serde_json::{Value, json};

use crate::colocation::{QUICK, add_web_pod, cluster, operator};
use support::{
    objects::{NODES, PODS, be_pod, merged},
    usage::{CHECKPOINTS, GI, HEADROOMS, Reporter, half_hour},
    *,
};

/// Returns the path of its Deployment.
pub async fn start_upstream(plane: &ControlPlane) -> String {
    let deployments = format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments");
    let labels = json!({"app": "manager"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "manager", "image": "manager"}]}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    let deployment = json!({"metadata": {"name": "colocation-manager"}, "spec": spec});
    plane.api.create(&deployments, &deployment).await;
    format!("{deployments}/colocation-manager")
}

pub async fn uninstall(plane: &ControlPlane, flags: &'static [&str]) -> Result<String, String> {
    let kubeconfig = format!("--kubeconfig={}", plane.admin_kubeconfig().display());
    let run = move || headroom(&[&["uninstall", &kubeconfig], flags].concat());
    printed(tokio::task::spawn_blocking(run).await.unwrap())
}

#[tokio::test]
async fn nothing_is_written_while_upstream_runs() {
    let plane = cluster(&["a"]).await;
    let upstream = start_upstream(&plane).await;

    let mut refused = Operator::spawn(&plane, &QUICK).await;
    assert!(!refused.process.exited().await.success());
    assert!(refused.process.log().contains(
        "kubectl -n openfuyao-colocation scale deployment colocation-manager --replicas=0"
    ));
    assert_eq!(
        plane
            .kubectl(&["get", "crd,lease", "-n", NAMESPACE, "-o", "name"], "")
            .unwrap(),
        ""
    );

    let beside = operator(&plane, &["--dry-run"]).await;
    eventually_equals("an explanation", json!(true), async || {
        plane.api.headroom("a").await["dryRun"].clone()
    })
    .await;
    assert_eq!(plane.api.offer("a").await, None);
    drop(beside);

    plane
        .api
        .patch(&upstream, &json!({"spec": {"replicas": 0}}))
        .await;
    let _after = operator(&plane, &[]).await;
    plane.api.expect_offer("a", (0, 0), "NeverReported").await;
}

#[tokio::test]
async fn a_namesake_stops_nothing_and_the_npu_operator_pauses_only_its_feature() {
    let plane = cluster(&["a"]).await;
    plane.install(&["npu"]);
    let kubectl = |line: &str| plane.kubectl(&line.split(' ').collect::<Vec<_>>(), "");
    for name in ["npu-operator", "colocation-manager"] {
        kubectl(&format!(
            "create deployment {name} -n default --image=openfuyao/{name}"
        ))
        .unwrap();
    }
    plane.api.create_namespace("theirs").await;
    kubectl("create deployment npu-operator -n theirs --image=npu-operator").unwrap();
    let binding = "--clusterrole=cluster-admin --serviceaccount=theirs:default";
    kubectl(&format!("create clusterrolebinding theirs {binding}")).unwrap();

    let operator = operator(&plane, &["--controllers=colocation,npu"]).await;
    plane.api.expect_offer("a", (0, 0), "NeverReported").await;
    let log = operator.process.log();
    assert!(log.contains("kubectl -n theirs scale deployment npu-operator"));
    assert!(!log.contains("kubectl -n default") && !log.contains("is tested only"));
    let has_crd = || kubectl("get crd npuclusterpolicies.npu.openfuyao.com").is_ok();
    assert!(!has_crd());

    kubectl("scale deployment npu-operator -n theirs --replicas=0").unwrap();
    eventually_equals("the NPU operator's CRD", true, async || has_crd()).await;
}

#[tokio::test]
async fn uninstall_takes_back_everything_but_the_history() {
    let plane = cluster(&["a"]).await;
    let api = &plane.api;
    let uninstall = |flags| uninstall(&plane, flags);
    assert_eq!(
        uninstall(&[]).await.unwrap(),
        "Done. The manifests can now be deleted.\n"
    );

    let node = async || {
        let node = api.get(&format!("{NODES}/a")).await;
        (node["metadata"]["labels"].clone(), node["status"].clone())
    };
    let untouched = node().await;
    add_web_pod(&plane, "web", "a").await;
    api.create(PODS, &be_pod("batch", "a", 1000, GI)).await;
    plane.install(&["webhook"]);
    let flags = [
        &QUICK[..],
        &[
            "--controllers=colocation,webhook",
            "--save-checkpoint-period=200ms",
        ],
    ]
    .concat();
    let mut operator = Operator::start_with_webhook(&plane, &flags).await;
    let mut reports = half_hour("a", &[("web", (1000, GI))]);
    reports[30] = merged(reports[30].take(), json!({"agent": {"enforcing": true}}));
    Reporter::plain(&operator).send(&reports).await;
    eventually_equals("a checkpoint", 1, async || {
        api.list(CHECKPOINTS).await.len()
    })
    .await;
    eventually_equals("the agent's label", json!("true"), async || {
        node().await.0["colocation.openfuyao.com/agent"].clone()
    })
    .await;

    assert!(
        uninstall(&["--drain"])
            .await
            .unwrap_err()
            .contains("the operator is still running")
    );
    operator.process.signal(Signal::TERM);
    operator.process.exited().await;
    let installed = node().await;
    assert!(
        uninstall(&[])
            .await
            .unwrap_err()
            .contains("1 pods use be-* resources (default/batch)")
    );
    let planned = uninstall(&["--drain", "--dry-run"]).await.unwrap();
    assert_eq!(node().await, installed);

    let kubelet = async {
        let is_evicted = async || {
            api.get(&format!("{PODS}/batch")).await["metadata"]["deletionTimestamp"].is_string()
        };
        eventually_equals("an eviction", true, is_evicted).await;
        assert_eq!(
            api.offer("a").await,
            Some((0, 0)),
            "the resources stay until the pod has gone"
        );
        api.delete(&format!("{PODS}/batch")).await;
    };
    let (done, ()) = tokio::join!(uninstall(&["--drain"]), kubelet);
    let steps = |output: &str| {
        output
            .lines()
            .rev()
            .skip(1)
            .map(String::from)
            .collect::<Vec<_>>()
    };
    assert_eq!(steps(&done.unwrap()), steps(&planned));

    assert_eq!(node().await, untouched);
    assert_eq!(
        api.get(&format!("{PODS}/web")).await["metadata"]["deletionTimestamp"],
        Value::Null
    );
    let kinds =
        "mutatingwebhookconfigurations,validatingwebhookconfigurations,secrets,configmaps,leases";
    assert_eq!(
        plane
            .kubectl(&["get", kinds, "-n", NAMESPACE, "-o", "name"], "")
            .unwrap(),
        ""
    );
    assert_eq!(
        (
            api.list(HEADROOMS).await.len(),
            api.list(CHECKPOINTS).await.len()
        ),
        (0, 1)
    );
    assert!(
        uninstall(&["--delete-checkpoints"])
            .await
            .unwrap()
            .starts_with("delete every ContainerCheckpoint\n")
    );
    assert!(api.list(CHECKPOINTS).await.is_empty());
}
