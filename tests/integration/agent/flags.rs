use super::{Layout, Node, control_plane};
use support::{eventually, free_port, headroom, http_client};

#[test]
fn a_bad_value_is_named() {
    for (flag, words) in [
        ("--node=a,status.phase=Running", "expected a node's name"),
        ("--cpu-target=80", "expected a number from 0 to 1"),
        ("--usage-report-addr=ftp://127.0.0.1", "expected host:port"),
        ("--usage-report-addr=127.0.0.1:1/path", "expected host:port"),
        ("--numa-affinity-enabled=junk", "expected true or false"),
        ("--reports-buf-cap=0", "--reports-buf-cap"),
    ] {
        let output = headroom(&["agent", "--node=a", "--kubeconfig=/dev/null", flag]);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && said.contains(words),
            "{flag}: {said}"
        );
    }
}

#[tokio::test]
async fn the_arguments_of_openfuyaos_agent_carry_over() {
    let plane = control_plane().await;
    let node = Node::create(&plane, "a", Layout::V2).await;
    node.run_be("job", 100, 0).await;
    let port = free_port();
    let flags = [
        &format!("-exporter-port={port}"),
        "-cgroup-driver=cgroupfs",
        "--numa-affinity-enabled",
        "-reports-upload-period=300s",
        "-logtostderr",
        "-v=4",
    ];
    let mut agent = node.spawn_agent(free_port(), &flags).await;
    agent.answers(200, "ok").await;
    let log = agent.process.log();
    assert!(
        log.contains("--cgroup-driver has no effect") && log.contains("systemd driver"),
        "{log}"
    );
    let scrape = async || {
        http_client("")
            .get(format!("http://127.0.0.1:{port}/metrics"))
            .send()
            .await
            .ok()
    };
    let metrics = eventually("the exporter", scrape)
        .await
        .text()
        .await
        .unwrap();
    assert!(metrics.contains("headroom_agent_be_pods 1"), "{metrics}");
}
