//! The controls that answer to what other pods suffer.

use std::{fs, time::Duration};

use serde_json::json;

use super::{Layout, MIB, Node, OPERATOR_FLAGS, control_plane};
use support::{
    ControlPlane, Operator, agent::Agent, eventually, eventually_equals, headroom, objects::pod,
    printed,
};

const FLAGS: [&str; 1] = ["--metrics-scrape-period=1s"];

#[tokio::test]
async fn be_pods_lose_just_what_their_neighbours_miss() {
    let plane = control_plane().await;
    let operator = Operator::start(&plane, &OPERATOR_FLAGS).await;
    tokio::join!(
        a_writer_is_throttled(&plane, &operator, "disk-v1", Layout::V1),
        a_writer_is_throttled(&plane, &operator, "disk-v2", Layout::V2),
        a_disk_that_refuses_is_reported(&plane, &operator),
        a_stream_keeps_to_free_memory(&plane, &operator, "cache-v1", Layout::V1),
        a_stream_keeps_to_free_memory(&plane, &operator, "cache-v2", Layout::V2),
        cpu_is_cut_while_a_neighbour_waits(&plane, &operator),
    );
}

async fn is_throttled(agent: &Agent, resource: &str, reason: &str, wanted: bool) {
    let labels = [("resource", resource), ("reason", reason)];
    (agent.shows("headroom_agent_throttled", &labels, |it| {
        it == f64::from(wanted)
    }))
    .await;
}

/// Waits until `headroom explain` says this about the node.
async fn explains(node: &Node<'_>, words: &str) {
    node.headroom(words, |status| {
        status["throttles"].to_string().contains(words)
    })
    .await;
    let kubeconfig = node.plane.admin_kubeconfig().display().to_string();
    let said = printed(headroom(&[
        "explain",
        &node.site.node,
        "--kubeconfig",
        &kubeconfig,
    ]))
    .unwrap();
    assert!(said.contains(words), "{said}");
}

async fn a_writer_is_throttled(
    plane: &ControlPlane,
    operator: &Operator,
    name: &str,
    layout: Layout,
) {
    let node = Node::create(plane, name, layout).await;
    let database = pod(&format!("{name}-database"), "", json!({"cpu": "1"}));
    let database = node.run("burstable", &database).await;
    let writer = node.run_be(&format!("{name}-writer"), 100, 0).await;
    let container = writer.container("app");
    // A limit on a pod's cgroup doesn't bind its containers on v1.
    let limited = writer.pick(&container, &writer);
    let writers = vec![node.tree.best_effort.clone(), limited.clone()];
    let load = node.host.load_disk(writers, node.tree.class("burstable"));
    let agent = node.start_agent(operator, &FLAGS).await;
    let floor = 9 * MIB;
    let limit_is =
        async |limit| eventually_equals(name, limit, async || limited.write_limit()).await;
    limit_is(Some(floor)).await;
    let gauge = "headroom_agent_be_disk_limit_bytes_per_second";
    (agent.shows(gauge, &[("device", "sda")], |it| it == floor as f64)).await;
    explains(&node, "BE pods may use 9.0Mi/s").await;
    for untouched in [&database, &node.tree.best_effort] {
        assert_eq!(untouched.write_limit(), None);
    }

    load.set_latency(0);
    limit_is(None).await;
    node.headroom("no throttle", |status| status["throttles"].is_null())
        .await;
    load.set_latency(300);
    is_throttled(&agent, "disk", "NeighboursWait", true).await;
    node.steer(json!({"diskControl": false})).await;
    is_throttled(&agent, "disk", "NeighboursWait", false).await;
    limit_is(None).await;
}

async fn a_disk_that_refuses_is_reported(plane: &ControlPlane, operator: &Operator) {
    let node = Node::create(plane, "refusing", Layout::V2).await;
    let writer = node.run_be("refused", 100, 0).await;
    fs::remove_file(writer.cpu_file("io.max")).unwrap();
    let _load = node.host.load_disk(vec![], node.tree.class("burstable"));
    let mut agent = node.start_agent(operator, &FLAGS).await;
    is_throttled(&agent, "disk", "Unsupported", true).await;
    explains(&node, "BE pods can't be throttled on it").await;
    agent.answers(200, "ok").await;
}

async fn a_stream_keeps_to_free_memory(
    plane: &ControlPlane,
    operator: &Operator,
    name: &str,
    layout: Layout,
) {
    let node = Node::create(plane, name, layout).await;
    let streamer = node.run_be(name, 100, 0).await;
    // Other pods hold 100 MiB, and 500 of inactive cache.
    streamer.hold(50, 300);
    node.tree.root.hold(150, 800);
    let agent = node.start_agent(operator, &FLAGS).await;
    let limits = async || (streamer.limits().1, streamer.soft_memory_limit());
    let expected = streamer.pick((Some(350), None), (Some(850), Some(350)));
    eventually_equals("the cache's limit", expected, limits).await;
    explains(&node, "The page cache of 1 BE pod").await;

    // What it allocates may take the place of their cache.
    streamer.hold(500, 50);
    node.tree.root.hold(600, 350);
    let expected = streamer.pick((Some(564), None), (Some(850), Some(564)));
    eventually_equals("room to allocate", expected, limits).await;
    node.steer(json!({"pageCacheControl": false})).await;
    eventually_equals("no limit on cache", (Some(850), None), limits).await;
    is_throttled(&agent, "pageCache", "NoFreeMemory", false).await;
}

async fn cpu_is_cut_while_a_neighbour_waits(plane: &ControlPlane, operator: &Operator) {
    let node = Node::create(plane, "waiting", Layout::V2).await;
    let server = node
        .run("burstable", &pod("server", "", json!({"cpu": "1"})))
        .await;
    let spinner = node.run_be("spinner", 100, 0).await;
    let _loads = [spinner.load(2000), node.tree.root.load(2000)];
    let agent = node.start_agent(operator, &FLAGS).await;
    let quota = async |wanted: fn(i64) -> bool| {
        eventually("the quota", async || {
            spinner.limits().0.filter(|it| wanted(*it))
        })
        .await
    };
    quota(|millicores| millicores > 4000).await;
    let waits = async {
        let start = std::time::Instant::now();
        loop {
            server.set_cpu_wait(start.elapsed() / 2);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let is_cut = async {
        quota(|millicores| millicores < 1500).await;
        is_throttled(&agent, "cpu", "NeighboursWait", true).await;
        node.steer(json!({"cpuWaitControl": false})).await;
        quota(|millicores| millicores > 4000).await;
    };
    tokio::select! {
        () = waits => {}
        () = is_cut => {}
    }
}
