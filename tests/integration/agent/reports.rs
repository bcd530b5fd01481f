use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use super::{Layout, MIB, Node, OPERATOR_FLAGS, control_plane};
use support::{
    Operator, free_port,
    objects::{merged, pod},
};

fn server(name: &str) -> Value {
    let level = json!({"metadata": {"annotations": {"openfuyao.com/qos-level": "LS"}}});
    merged(pod(name, "", json!({"cpu": "4", "memory": "800Mi"})), level)
}

#[tokio::test]
async fn reports_wait_for_the_operator_and_become_an_offer_and_gauges() {
    let plane = control_plane().await;
    let node = Node::create(&plane, "a", Layout::V2).await;
    let pod = node.run("burstable", &server("server")).await;
    let app = pod.container("app");
    let _loads = [&pod, &app].map(|group| group.load(2000));
    for group in [&app, &pod, &node.tree.kubepods] {
        group.hold(200, 500);
    }
    node.tree.root.hold(250, 500);
    node.run_be("job", 250, 0).await;
    let token = node.site.volume.join("token");
    let valid = fs::read(&token).unwrap();
    fs::write(&token, "expired").unwrap();

    let port = free_port();
    let agent = node
        .spawn_agent(port, &["--metrics-scrape-period=1s"])
        .await;
    agent
        .shows("headroom_agent_reports_buffered", &[], |count| count >= 3.0)
        .await;
    let address = format!("--usage-report-addr=127.0.0.1:{port}");
    let operator = Operator::start(&plane, &[&OPERATOR_FLAGS[..], &[&address]].concat()).await;
    node.site.mount_ca(&plane).await;
    let buffered = agent
        .metrics()
        .await
        .sum("headroom_agent_reports_buffered", &[]);
    fs::write(&token, valid).unwrap();
    agent
        .shows(
            "headroom_agent_reports_total",
            &[("result", "sent")],
            |count| count >= buffered,
        )
        .await;
    assert!(
        operator
            .metrics()
            .await
            .sum("headroom_usage_reports_total", &[("result", "accepted")])
            >= buffered
    );

    let status = node
        .headroom("the server's usage", |status| {
            let cpu = status["breakdown"]["measured"]["cpu"].as_i64();
            status["reason"] == "Measured" && cpu.is_some_and(|cpu| cpu > 0)
        })
        .await;
    assert_eq!(status["breakdown"]["measured"]["memory"], 200 * MIB);
    assert_eq!(status["breakdown"]["systemExcess"]["memory"], 50 * MIB);
    assert_eq!(status["protection"], "Enforcing");

    let (ls, be) = (
        [("pod_name", "server"), ("type", "LS")],
        [("pod_name", "job"), ("node", "a")],
    );
    let mib = MIB as f64;
    for (name, labels, range) in [
        (
            "node_overquota_cpu_allocatable",
            &[("node_name", "a")][..],
            1.0..=7200.0,
        ),
        (
            "node_overquota_memory_allocatable",
            &[("node_name", "a")],
            500.0 * mib..=700.0 * mib,
        ),
        ("pod_overquota_cpu_request", &be, 250.0..=250.0),
        ("pod_overquota_memory_request", &be, mib..=mib),
        ("pod_cpu_usage_by_colocation", &ls, 1.8..=2.2),
        (
            "pod_memory_usage_by_colocation",
            &ls,
            700.0 * mib..=700.0 * mib,
        ),
    ] {
        agent
            .shows(name, labels, |value| range.contains(&value))
            .await;
    }
    assert_promtool_accepts(&agent.metrics().await.0);
}

fn assert_promtool_accepts(metrics: &str) {
    let mut promtool = Command::new("promtool")
        .args(["check", "metrics"])
        .stdin(Stdio::piped())
        .spawn()
        .expect("promtool is needed");
    promtool
        .stdin
        .take()
        .unwrap()
        .write_all(metrics.as_bytes())
        .unwrap();
    assert!(promtool.wait().unwrap().success());
}

#[tokio::test]
async fn pressure_is_reported_at_once_with_the_peak_since_the_last_report() {
    let plane = control_plane().await;
    let operator = Operator::start(&plane, &OPERATOR_FLAGS).await;
    let node = Node::create(&plane, "a", Layout::V1).await;
    let app = node
        .run("burstable", &server("server"))
        .await
        .container("app");
    let agent = node
        .start_agent(&operator, &["--metrics-scrape-period=1h"])
        .await;
    node.headroom("the first report", |status| status["reason"] == "Measured")
        .await;

    // The second change of the gauge shows that a whole round of sampling saw the peak.
    for (container, machine) in [(400, 100), (400, 200), (50, 300)] {
        app.hold(container, 0);
        node.tree.root.hold(machine, 0);
        agent
            .shows("headroom_agent_memory_utilization_ratio", &[], |ratio| {
                ratio == machine as f64 / 1000.0
            })
            .await;
    }
    node.tree.root.hold(920, 0);
    let status = node
        .headroom("pressure", |status| status["reason"] == "Pressure")
        .await;
    assert_eq!(status["breakdown"]["measured"]["memory"], 400 * MIB);
    assert_eq!(status["offer"], json!({"cpu": 0, "memory": 0}));
}

#[tokio::test]
async fn an_agent_that_cannot_watch_pods_says_so_until_it_can() {
    let mut plane = control_plane().await;
    let node = Node::create(&plane, "a", Layout::V2).await;
    node.run_be("job", 100, 0).await;
    let mut agent = node.spawn_agent(free_port(), &[]).await;
    agent.answers(200, "ok").await;
    let Node {
        tree: _tree,
        host: _host,
        ..
    } = node;

    plane.kill_api_server();
    agent.answers(503, "cannot watch this node's pods").await;
    agent
        .shows("headroom_agent_enforcing", &[], |it| it == 0.0)
        .await;
    plane.start_api_server().await;
    agent.answers(200, "ok").await;
}
