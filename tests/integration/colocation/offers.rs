use std::{
    io::Write,
    process::{Command, Stdio},
};

use super::*;
use support::{
    objects::{be_pod, merged, node},
    usage::{Reporter, half_hour, minutes_ago, report},
};

fn with_level(level: &str, pod: Value) -> Value {
    merged(
        pod,
        json!({"metadata": {"annotations": {"openfuyao.com/qos-level": level, "volcano.sh/preemptable": "true"}}}),
    )
}

#[tokio::test]
async fn an_offer_follows_the_formula_and_explains_itself() {
    let plane = cluster(&[]).await;
    let api = &plane.api;
    // Kubelet reserves 1 core and 4 GiB.
    let capacity = json!({"status": {"capacity": {"cpu": "11", "memory": "104Gi"}}});
    let before = api
        .create(
            NODES,
            &merged(colocation_node("a", "10", "100Gi"), capacity),
        )
        .await;
    let unlabelled = api.create(NODES, &node("plain", "10", "100Gi")).await;
    let sidecar = json!({"name": "proxy", "image": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": "500m"}}});
    let hls = with_level("HLS", pod("hls", "a", json!({"cpu": "1", "memory": "8Gi"})));
    api.create(
        PODS,
        &merged(hls, json!({"spec": {"initContainers": [sidecar]}})),
    )
    .await;
    add_web_pod(&plane, "web", "a").await;
    api.create(
        PODS,
        &with_level("BE", pod("impostor", "a", json!({"cpu": "2"}))),
    )
    .await;
    api.create(
        PODS,
        &pod("cold", "a", json!({"cpu": "700m", "memory": "3Gi"})),
    )
    .await;
    api.create(PODS, &be_pod("batch", "a", 1000, GI)).await;
    add_web_pod(&plane, "finished", "a").await;
    api.patch(
        &format!("{PODS}/finished/status"),
        &json!({"status": {"phase": "Succeeded"}}),
    )
    .await;

    let operator = operator(&plane, &[]).await;
    let (web, impostor) = ((1000, 10 * GI), (300, GI));
    let used = [
        ("web", web),
        ("impostor", impostor),
        ("hls", (200, GI)),
        ("batch", (900, GI)),
    ];
    let mut reports = half_hour("a", &used);
    // The containers use 2400m and 13 GiB, so the system is 250m and 2 GiB beyond its reserve.
    reports[30]["node_usage"] = json!({"cpu": "3650m", "memory": "19Gi"});
    Reporter::plain(&operator).send(&reports).await;
    let expected = left_by(&[
        (1500, 8 * GI),
        estimate(web),
        estimate(impostor),
        (700, 3 * GI),
        (250, 2 * GI),
    ]);
    assert_eq!(expected.0, 5229);
    api.expect_offer("a", expected, "Measured").await;

    let mut after = api.get(&format!("{NODES}/a")).await;
    for bookkeeping in ["managedFields", "resourceVersion"] {
        after["metadata"][bookkeeping] = before["metadata"][bookkeeping].clone();
    }
    let ours = json!({"kubernetes.io/be-cpu": null, "kubernetes.io/be-memory": null});
    assert_eq!(
        merged(
            after,
            json!({"status": {"capacity": ours, "allocatable": ours}})
        ),
        before
    );
    assert_eq!(api.get(&format!("{NODES}/plain")).await, unlabelled);

    let columns = plane.kubectl(&["get", "nodeheadroom"], "").unwrap();
    assert!(
        columns.contains("10000m - 1000m overhead - 1500m HLS - 2021m demand - 250m system"),
        "{columns}"
    );
    let kubeconfig = plane.admin_kubeconfig();
    let explain = |arguments: &[&str]| {
        let output = headroom(
            &[
                &["explain", "--kubeconfig", kubeconfig.to_str().unwrap()],
                arguments,
            ]
            .concat(),
        );
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(explain(&[]).lines().any(|line| line.starts_with("a ")
        && line.contains("5229m")
        && line.contains("Unprotected")));
    assert!(
        explain(&["a"])
            .lines()
            .any(|line| line.starts_with("default/cold") && line.contains("WarmUp"))
    );
    assert!(explain(&["plain"]).contains("\"plain\" has no NodeHeadroom"));
    let explained: Value = serde_json::from_str(&explain(&["a", "-o", "json"])).unwrap();
    assert_eq!(
        explained["breakdown"]["systemExcess"],
        json!({"cpu": 250, "memory": 2 * GI})
    );
    assert_eq!(explained["contributors"][0]["pod"], "default/hls");

    operator.passes(1).await;
    let metrics = operator.metrics().await;
    assert_eq!(
        metrics.sum(
            "headroom_node_cpu_cores",
            &[("node", "a"), ("term", "offer")]
        ),
        5.229
    );
    assert_eq!(
        metrics.sum("headroom_nodes", &[("reason", "Measured")]),
        1.0
    );
    let promtool = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(Stdio::piped())
        .spawn();
    let mut promtool = promtool.expect("promtool, from the prometheus package, is needed");
    promtool
        .stdin
        .take()
        .unwrap()
        .write_all(metrics.0.as_bytes())
        .unwrap();
    assert!(promtool.wait().unwrap().success());
}

#[tokio::test]
async fn the_scheduler_fills_an_offer_that_is_steady_until_a_surge() {
    let mut plane = cluster(&["a"]).await;
    plane.start_scheduler();
    let api = &plane.api;
    add_web_pod(&plane, "web", "a").await;
    let operator = operator(&plane, &[]).await;
    let reporter = Reporter::plain(&operator);
    let usual = (1000, 10 * GI);
    reporter.send(&half_hour("a", &[("web", usual)])).await;
    let offer = left_by(&[estimate(usual)]);
    api.expect_offer("a", offer, "Measured").await;

    api.create(PODS, &be_pod("fits", "", offer.0, GI)).await;
    let get = async |name| api.get(&format!("{PODS}/{name}")).await;
    eventually_equals("a binding", json!("a"), async || {
        get("fits").await["spec"]["nodeName"].clone()
    })
    .await;
    api.create(PODS, &be_pod("waits", "", 1, GI)).await;
    let verdict = eventually("a verdict", async || {
        get("waits").await["status"]["conditions"][0]["message"]
            .as_str()
            .map(String::from)
    });
    assert!(verdict.await.contains("Insufficient kubernetes.io/be-cpu"));

    let writes = operator.metrics().await;
    for jitter in [-40, 60, 0, 90] {
        reporter
            .send(&json!([report(
                "a",
                minutes_ago(0),
                &[("web", (1000 + jitter, 10 * GI + jitter * 1_000_000))]
            )]))
            .await;
        operator.passes(1).await;
    }
    for resource in ["nodes/status", "nodeheadrooms"] {
        assert_eq!(
            operator.metrics().await.writes(Some(resource)),
            writes.writes(Some(resource)),
            "{resource}"
        );
    }

    reporter
        .send(&json!([report(
            "a",
            minutes_ago(0),
            &[("web", (7000, 10 * GI))]
        )]))
        .await;
    api.expect_offer("a", (2000, offer.1), "Measured").await;
    assert_eq!(get("waits").await["status"]["phase"], "Pending");

    // Each of these is too small to publish, had we made it.
    for tampering in [
        node_status(2001, offer.1),
        json!({"status": {"capacity": {"kubernetes.io/be-cpu": null}}}),
    ] {
        api.patch(&format!("{NODES}/a/status"), &tampering).await;
        api.expect_offer("a", (2000, offer.1), "Measured").await;
    }
    api.delete(&format!("{PODS}/web")).await;
    api.expect_offer("a", EMPTY, "Measured").await;
}

#[tokio::test]
async fn a_rollout_keeps_its_history_and_a_deleted_node_leaves_nothing() {
    let plane = cluster(&["a", "b"]).await;
    let api = &plane.api;
    let replica = |hash: &str, node| {
        let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("web-{hash}"), "uid": hash, "controller": true});
        let metadata = json!({"labels": {"pod-template-hash": hash}, "ownerReferences": [owner]});
        merged(
            pod(
                &format!("web-{hash}"),
                node,
                json!({"cpu": "100m", "memory": "50Gi"}),
            ),
            json!({"metadata": metadata}),
        )
    };
    api.create(PODS, &replica("old", "a")).await;
    let operator = operator(&plane, &[]).await;
    let reporter = Reporter::plain(&operator);
    let usual = (3000, 10 * GI);
    reporter.send(&half_hour("a", &[("web-old", usual)])).await;
    reporter.send(&half_hour("b", &[])).await;

    api.delete(&format!("{PODS}/web-old")).await;
    api.create(PODS, &replica("new", "b")).await;
    // The estimate is above the CPU request, and far below the memory request.
    api.expect_offer("b", left_by(&[estimate(usual)]), "Measured")
        .await;

    api.delete(&format!("{NODES}/a")).await;
    eventually_equals("the NodeHeadroom to go", Value::Null, async || {
        api.headroom("a").await
    })
    .await;
    api.delete(&format!("{NODES}/b")).await;
    api.create(NODES, &colocation_node("b", "10", "100Gi"))
        .await;
    api.expect_offer("b", (0, 0), "NeverReported").await;
}

#[tokio::test]
async fn a_dry_run_explains_and_writes_nothing_else() {
    let plane = cluster(&["a"]).await;
    let api = &plane.api;
    let node = api
        .patch(&format!("{NODES}/a/status"), &node_status(123, 456))
        .await;
    add_web_pod(&plane, "web", "a").await;
    let operator = operator(
        &plane,
        &[
            "--dry-run",
            "--controllers=colocation,webhook,npu",
            "--save-checkpoint-period=100ms",
        ],
    )
    .await;
    Reporter::plain(&operator)
        .send(&half_hour("a", &[("web", (1000, GI))]))
        .await;
    let expected = left_by(&[estimate((1000, GI))]);
    eventually_equals(
        "the offer",
        json!({"cpu": expected.0, "memory": expected.1}),
        async || api.headroom("a").await["offer"].clone(),
    )
    .await;
    operator.passes(3).await;

    assert_eq!(api.headroom("a").await["dryRun"], true);
    assert_eq!(api.get(&format!("{NODES}/a")).await, node);
    let metrics = operator.metrics().await;
    assert_eq!(
        metrics.writes(None),
        metrics.writes(Some("nodeheadrooms")) + metrics.writes(Some("customresourcedefinitions"))
    );
    assert!(
        !plane
            .kubectl(&["get", "crd"], "")
            .unwrap()
            .contains("containercheckpoints")
    );
    assert!(
        plane
            .kubectl(&["get", "lease", "-n", NAMESPACE, "colocation-manager"], "")
            .is_err()
    );
}

#[tokio::test]
async fn a_shrink_overtakes_a_backlog_of_other_writes() {
    let names: Vec<_> = (10..90).map(|index| format!("node-{index}")).collect();
    let plane = cluster(&names.iter().map(String::as_str).collect::<Vec<_>>()).await;
    let last = names.last().unwrap();
    plane
        .api
        .patch(
            &format!("{NODES}/{last}/status"),
            &node_status(5000, 50 * GI),
        )
        .await;
    // Each node is due a write, which takes sixteen seconds at this rate.
    let operator = operator(&plane, &["--qps=5", "--burst=30"]).await;
    eventually_equals("the shrink", Some((0, 0)), async || {
        plane.api.offer(last).await
    })
    .await;
    assert_eq!(plane.api.offer(&names[70]).await, None);
    drop(operator);
}
