//! What is filled in for a pod that only asks for chips.

use super::*;

#[tokio::test]
async fn a_pod_that_only_asks_for_a_chip_gets_what_it_needs() {
    let mut rig = Rig::start().await;
    let port = free_port();
    let url = format!("--webhook-url=https://127.0.0.1:{port}");
    rig.operator = Operator::spawn_on(&rig.plane, port, &[FLAGS, &[&url]].concat()).await;
    rig.operator.ready().await;
    rig.kubelets.add_control_plane_node("master").await;
    rig.kubelets.add_npu_node("a", json!({})).await;
    rig.create_policy(only(&[ESSENTIAL, &["vcscheduler"]].concat()))
        .await;
    rig.ready_nodes(1).await;

    the_example_is_completed(&rig).await;
    a_pods_own_choices_stay(&rig).await;
    it_follows_the_policy(&rig).await;
    no_pod_is_refused_while_the_operator_is_down(&mut rig).await;
}

/// Waits until a pod is admitted with this scheduler, runtime class and node selector.
async fn admits(rig: &Rig, pod: &Value, expected: Value) {
    eventually_equals(
        &format!("the admission of {pod}"),
        Ok(expected),
        async || {
            let pod = rig
                .api
                .try_create(&format!("{}?dryRun=All", objects::PODS), pod)
                .await?;
            Ok::<_, String>(json!(
                ["schedulerName", "runtimeClassName", "nodeSelector"].map(|it| &pod["spec"][it])
            ))
        },
    )
    .await;
}

fn pod(spec: Value) -> Value {
    objects::merged(npu_pod("p", ""), json!({"spec": spec}))
}

fn asking(resource: &str, amount: u32) -> Value {
    json!([{"name": "own", "image": "registry.example/app", "resources": {"limits": {resource: amount}}}])
}

async fn the_example_is_completed(rig: &Rig) {
    let example = source("examples/npu-job.yaml");
    let job = rig.plane.kubectl(
        &[
            "create",
            "--dry-run=server",
            "-o=json",
            "-f",
            example.to_str().unwrap(),
        ],
        "",
    );
    let spec =
        serde_json::from_str::<Value>(&job.unwrap()).unwrap()["spec"]["template"]["spec"].take();
    admits(
        rig,
        &pod(spec),
        json!(["volcano", "ascend", {"accelerator-type": "module-910b-8"}]),
    )
    .await;
}

async fn a_pods_own_choices_stay(rig: &Rig) {
    let class = json!({"metadata": {"name": "own"}, "handler": "own"});
    rig.api
        .create("/apis/node.k8s.io/v1/runtimeclasses", &class)
        .await;
    let kind = json!({"accelerator-type": "module-910b-8"});
    let untouched = json!(["default-scheduler", null, null]);
    for (spec, expected) in [
        (
            json!({"schedulerName": "own"}),
            json!(["own", "ascend", null]),
        ),
        (
            json!({"schedulerName": "volcano"}),
            json!(["volcano", "ascend", kind]),
        ),
        (
            json!({"runtimeClassName": "own"}),
            json!(["volcano", "own", kind]),
        ),
        (
            json!({"nodeSelector": {"accelerator-type": "half"}}),
            json!(["volcano", "ascend", {"accelerator-type": "half"}]),
        ),
        (
            json!({"nodeSelector": {"pool": "x"}}),
            json!(["volcano", "ascend", {"pool": "x", "accelerator-type": "module-910b-8"}]),
        ),
        (
            json!({"nodeName": "a"}),
            json!(["default-scheduler", "ascend", null]),
        ),
        (
            json!({"containers": asking("huawei.com/Ascend310P-2c", 1)}),
            json!(["volcano", "ascend", null]),
        ),
        (
            json!({"containers": asking("huawei.com/npu-core", 2)}),
            json!(["volcano", "ascend", null]),
        ),
        (
            json!({"containers": objects::pod("", "", json!({}))["spec"]["containers"], "initContainers": asking("huawei.com/Ascend910", 1)}),
            json!(["volcano", "ascend", kind]),
        ),
        (
            json!({"containers": asking("huawei.com/Ascend910", 0)}),
            untouched.clone(),
        ),
        (
            json!({"containers": asking("huawei.com/ub_rdma", 1)}),
            untouched,
        ),
    ] {
        admits(rig, &pod(spec), expected).await;
    }
}

async fn it_follows_the_policy(rig: &Rig) {
    let plain = pod(json!({}));
    // Paused, so the class isn't created, and a pod that named it would be refused.
    rig.change(json!({"paused": true, "operator": {"runtimeClass": "npu"}, "vcscheduler": {"managed": false}})).await;
    admits(rig, &plain, json!(["default-scheduler", null, null])).await;
    rig.change(json!({"paused": false})).await;
    admits(rig, &plain, json!(["default-scheduler", "npu", null])).await;
    rig.change(json!({"operator": null, "volcano": {"flavor": "external"}, "ociRuntime": {"managed": false}})).await;
    admits(
        rig,
        &plain,
        json!(["volcano", null, {"accelerator-type": "module-910b-8"}]),
    )
    .await;
}

async fn no_pod_is_refused_while_the_operator_is_down(rig: &mut Rig) {
    rig.operator.process.signal(Signal::KILL);
    rig.operator.process.exited().await;
    let admitted = rig.api.create(objects::PODS, &pod(json!({}))).await;
    assert_eq!(admitted["spec"]["schedulerName"], "default-scheduler");
}
