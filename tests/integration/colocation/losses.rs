//! Nothing that is missing, stale or damaged frees room. Nodes have 32 cores and 128 GiB.

use reqwest::{Method, StatusCode};
use support::{
    objects::{be_pod, merged},
    usage::{Reporter, half_hour, minutes_ago, report},
};

use super::{checkpoints::add_checkpoint, *};
use crate::faults::proxy::{Mode, Proxy};

const REFUSE: Mode = Mode::Fail(StatusCode::TOO_MANY_REQUESTS);

async fn large_nodes(names: &[&str]) -> ControlPlane {
    let plane = cluster(&[]).await;
    for name in names {
        plane
            .api
            .create(NODES, &colocation_node(name, "32", "128Gi"))
            .await;
    }
    plane
}

/// With the flag that sends an operator through it.
async fn proxy_to(plane: &ControlPlane) -> (Proxy, String) {
    let proxy = Proxy::start(plane, Default::default()).await;
    let token = plane.api.token(NAMESPACE, "headroom", json!({})).await;
    let kubeconfig = plane.write_kubeconfig("proxied", &proxy.url, &token);
    (proxy, format!("--kubeconfig={}", kubeconfig.display()))
}

async fn behind_proxy(plane: &ControlPlane, flags: &[&str]) -> (Proxy, Operator) {
    let (proxy, flag) = proxy_to(plane).await;
    (
        proxy,
        operator(plane, &[&[flag.as_str()], flags].concat()).await,
    )
}

async fn expect_cpu(api: &Api, node: &str, millicores: i64, reason: &str) {
    eventually_equals(
        node,
        (Some(millicores), json!(millicores), json!(reason)),
        async || {
            let mut status = api.headroom(node).await;
            let offer = api.offer(node).await.map(|offer| offer.0);
            (
                offer,
                status["offer"]["cpu"].take(),
                status["reason"].take(),
            )
        },
    )
    .await;
}

fn using(node: &str, pod: &str, millicores: i64) -> Value {
    json!([report(node, minutes_ago(0), &[(pod, (millicores, GI))])])
}

#[tokio::test]
async fn an_api_server_that_refuses_raises_no_offer_and_loses_no_shrink() {
    let plane = large_nodes(&["a"]).await;
    let api = &plane.api;
    api.create(PODS, &pod("web", "a", json!({}))).await;
    let (proxy, first) = behind_proxy(&plane, &["--leader-elect=false"]).await;
    let reporter = Reporter::plain(&first);
    reporter.send(&half_hour("a", &[("web", (1000, GI))])).await;
    reporter.send(&using("a", "web", 12_000)).await;
    expect_cpu(api, "a", 16_800, "Measured").await;

    proxy.narrow_to("/api/v1/pods");
    proxy.set(REFUSE);
    expect_cpu(api, "a", 16_800, "CacheBehind").await;
    let hls = json!({"metadata": {"annotations": {"openfuyao.com/qos-level": "HLS"}}});
    api.create(PODS, &merged(pod("db", "a", json!({"cpu": "20"})), hls))
        .await;
    reporter.send(&using("a", "web", 1000)).await;
    first.passes(2).await;
    expect_cpu(api, "a", 16_800, "CacheBehind").await;
    proxy.set(Mode::Pass);
    expect_cpu(api, "a", 28_800 - 20_000 - 1016, "Measured").await;

    // No pass follows the first, so only a retry can bring the shrink.
    drop(first);
    api.delete(&format!("{PODS}/db")).await;
    let hourly = [
        "--leader-elect=false",
        "--be-resource-recommend-period=1h",
        "--cache-sync-period=1h",
        "--refresh-nodes-interval=1h",
        "--refresh-pods-interval=1h",
    ];
    let (proxy, second) = behind_proxy(&plane, &hourly).await;
    expect_cpu(api, "a", 7784, "Resuming").await;
    let reporter = Reporter::plain(&second);
    proxy.narrow_to("/api/v1/nodes/a/status");
    proxy.set(REFUSE);
    reporter.send(&using("a", "web", 25_000)).await;
    eventually("a refusal", async || {
        (proxy.traffic(|it| it.faulted) > 0).then_some(())
    })
    .await;
    proxy.set(Mode::Pass);
    expect_cpu(api, "a", 28_800 - estimate((25_000, 0)).0, "Measured").await;
}

#[tokio::test]
async fn a_list_that_outlasts_its_continue_token_goes_on_and_misses_no_change() {
    let plane = ControlPlane::start_with(&["--etcd-compaction-interval=1s"]).await;
    let api = &plane.api;
    plane.install(&["colocation"]);
    api.create(NODES, &colocation_node("a", "32", "128Gi"))
        .await;
    let add = async |name: &str, node: &str, cpu: &str| {
        api.create(PODS, &pod(name, node, json!({"cpu": cpu})))
            .await;
    };
    // Pages have 500 pods, in the order of their names.
    add("first-gone", "a", "1").await;
    for index in 0..500 {
        add(&format!("other-{index}"), "b", "1").await;
    }
    add("second-gone", "a", "2").await;
    add("second-kept", "a", "4").await;

    let (proxy, flag) = proxy_to(&plane).await;
    proxy.narrow_to("continue=");
    proxy.set(Mode::Hang);
    let mut operator = Operator::spawn(&plane, &[&QUICK[..], &[&flag]].concat()).await;
    eventually("the second page to be asked for", async || {
        (proxy.traffic(|it| it.faulted) > 0).then_some(())
    })
    .await;
    let page = api.get("/api/v1/pods?limit=1").await;
    let token = page["metadata"]["continue"].as_str().unwrap();
    api.delete(&format!("{PODS}/first-gone")).await;
    api.delete(&format!("{PODS}/second-gone")).await;
    add("first-new", "a", "8").await;
    let next_page = format!("/api/v1/pods?limit=1&continue={token}");
    eventually("the token to expire", async || {
        let (status, _) = api.try_send(Method::GET, &next_page, None).await.ok()?;
        (status == StatusCode::GONE).then_some(())
    })
    .await;

    proxy.set(Mode::Pass);
    operator.ready().await;
    let pods = [("first-new", (8000, GI)), ("second-kept", (4000, GI))];
    let reports = json!([report("a", minutes_ago(0), &pods)]);
    Reporter::plain(&operator).send(&reports).await;
    let needed = estimate((8000, 0)).0 + estimate((4000, 0)).0;
    expect_cpu(api, "a", 28_800 - needed, "Measured").await;
    assert_eq!(
        proxy.traffic(|it| it.pod_lists),
        3,
        "the first page, the refused second, and the second again"
    );
}

#[tokio::test]
async fn what_a_crash_or_a_deletion_loses_frees_nothing() {
    let plane = large_nodes(&["surge", "old", "damaged", "deleted", "policy"]).await;
    let api = &plane.api;
    for (node, request) in [("surge", "1"), ("deleted", "1")] {
        api.create(PODS, &pod(node, node, json!({"cpu": request})))
            .await;
    }
    let first = operator(&plane, &["--leader-elect=false"]).await;
    let reporter = Reporter::plain(&first);
    reporter
        .send(&half_hour("surge", &[("surge", (1000, GI))]))
        .await;
    expect_cpu(api, "surge", 28_800 - 1016, "Measured").await;
    reporter.send(&using("surge", "surge", 30_000)).await;
    expect_cpu(api, "surge", 0, "Measured").await;

    reporter.send(&using("deleted", "deleted", 100)).await;
    api.delete(&format!("{PODS}/deleted")).await;
    expect_cpu(api, "deleted", 28_800, "Measured").await;
    reporter.send(&using("deleted", "deleted", 20_000)).await;
    expect_cpu(api, "deleted", 8800, "Measured").await;

    let selector = json!({"matchLabels": {"kubernetes.io/hostname": "policy"}});
    api.create(
        POLICIES,
        &policy("wary", json!({"overhead": 0.5, "nodeSelector": selector})),
    )
    .await;
    reporter.send(&half_hour("policy", &[])).await;
    expect_cpu(api, "policy", 16_000, "Measured").await;
    let expression = json!({"key": "pool", "operator": "in", "values": ["db"]});
    let edit = json!({"spec": {"nodeSelector": {"matchExpressions": [expression]}}}).to_string();
    let apply_edit = || {
        plane.kubectl(
            &[
                "patch",
                "colocationpolicy",
                "wary",
                "--type=merge",
                "-p",
                &edit,
            ],
            "",
        )
    };
    assert!(
        apply_edit()
            .unwrap_err()
            .contains(r#"Unsupported value: "in""#)
    );

    first.process.signal(Signal::KILL);
    // As under the schema of the first release.
    let crd = "crd/colocationpolicies.colocation.openfuyao.com";
    let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/nodeSelector";
    let unchecked = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let loosen = json!([{"op": "replace", "path": path, "value": unchecked}]).to_string();
    plane
        .kubectl(&["patch", crd, "--type=json", "-p", &loosen], "")
        .unwrap();
    eventually("the edit", async || apply_edit().ok()).await;

    let month = 30 * 1440;
    let then = json!({"referenceTimestamp": minutes_ago(month)});
    let old = json!({"firstSampleStart": minutes_ago(month + 30), "lastSampleStart": minutes_ago(month), "cpuHistogram": then, "memoryHistogram": then});
    let damaged =
        json!({"cpuHistogram": {"totalWeight": null}, "memoryHistogram": {"totalWeight": null}});
    for (name, change) in [("old", old), ("damaged", damaged)] {
        api.create(PODS, &pod(name, name, json!({"cpu": "24"})))
            .await;
        add_checkpoint(api, &format!("default--{name}--app"), name, change).await;
    }

    let second = operator(&plane, &["--leader-elect=false"]).await;
    let reporter = Reporter::plain(&second);
    for node in ["surge", "policy"] {
        reporter
            .send(&json!([report(node, minutes_ago(0), &[])]))
            .await;
    }
    expect_cpu(api, "surge", 0, "PartlyReported").await;
    expect_cpu(api, "policy", 16_000, "InvalidPolicy").await;
    for name in ["old", "damaged"] {
        reporter.send(&using(name, name, 100)).await;
        expect_cpu(api, name, 4800, "Measured").await;
    }
    for (object, reason) in [
        ("default--damaged--app", "UnreadableCheckpoint"),
        ("wary", "InvalidPolicy"),
    ] {
        eventually(reason, async || api.events(object, reason).await.pop()).await;
    }
    reporter.send(&using("surge", "surge", 100)).await;
    expect_cpu(api, "surge", 27_800, "Measured").await;
}

#[tokio::test]
async fn evictions_that_fail_or_hang_hold_up_no_others() {
    let plane = large_nodes(&["a", "b"]).await;
    let api = &plane.api;
    api.create_namespace("hanging").await;
    api.create(
        "/api/v1/namespaces/hanging/pods",
        &be_pod("stuck", "a", 1, 1),
    )
    .await;
    let labelled = json!({"metadata": {"labels": {"app": "twice"}}});
    api.create(PODS, &merged(be_pod("a-guarded", "b", 1, 1), labelled))
        .await;
    api.patch(
        &format!("{PODS}/a-guarded/status"),
        &json!({"status": {"phase": "Running"}}),
    )
    .await;
    api.create(PODS, &be_pod("free", "b", 1, 1)).await;
    for name in ["one", "two"] {
        let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": "twice"}}});
        let budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
        api.create(budgets, &json!({"metadata": {"name": name}, "spec": spec}))
            .await;
    }
    let (proxy, _operator) = behind_proxy(&plane, &[]).await;
    proxy.narrow_to("/api/v1/namespaces/hanging");
    proxy.set(Mode::Hang);
    let drain = json!({"metadata": {"annotations": {"colocation.openfuyao.com/stop": "drain"}}});
    api.patch(&format!("{NODES}/a"), &drain).await;
    eventually("an eviction to hang", async || {
        (proxy.traffic(|it| it.faulted) > 0).then_some(())
    })
    .await;

    api.patch(&format!("{NODES}/b"), &drain).await;
    eventually("an eviction", async || {
        api.events("free", "Drain").await.pop()
    })
    .await;
    assert!(
        api.events("stuck", "EvictionBlocked").await.is_empty(),
        "the first still hangs"
    );
    let note = eventually("an Event", async || {
        api.events("a-guarded", "EvictionBlocked").await.pop()
    })
    .await;
    assert!(note.contains("more than one PodDisruptionBudget"), "{note}");
}

#[tokio::test]
async fn a_shrink_overtakes_the_writes_of_another_feature() {
    const DASHBOARDS: usize = 100;
    let plane = large_nodes(&["a"]).await;
    let api = &plane.api;
    plane.install(&["grafana"]);
    api.create(PODS, &pod("web", "a", json!({}))).await;
    let flags = ["--controllers=colocation,grafana", "--qps=2", "--burst=40"];
    let operator = operator(&plane, &flags).await;
    let reporter = Reporter::plain(&operator);
    reporter.send(&half_hour("a", &[("web", (1000, GI))])).await;
    expect_cpu(api, "a", 28_800 - 1016, "Measured").await;

    // Each gets a status that says that it has no binding.
    for index in 0..DASHBOARDS {
        let dashboard = json!({
            "apiVersion": "openviz.dev/v1alpha1",
            "kind": "GrafanaDashboard",
            "metadata": {"name": format!("d{index}")},
            "spec": {"model": {"title": "unbound"}},
        });
        let collection = "/apis/openviz.dev/v1alpha1/namespaces/default/grafanadashboards";
        api.create(collection, &dashboard).await;
    }
    let statuses = async || (operator.metrics().await).writes(Some("grafanadashboards/status"));
    let before = eventually("a status", async || {
        Some(statuses().await).filter(|count| *count > 0.0)
    })
    .await;
    reporter.send(&using("a", "web", 12_000)).await;
    eventually("the shrink", async || {
        api.offer("a").await.filter(|offer| offer.0 == 16_800)
    })
    .await;
    let after = statuses().await;
    assert!(
        after - before < 20.0 && after < DASHBOARDS as f64 - 20.0,
        "{before} statuses before the report, and {after} at the shrink"
    );
}
