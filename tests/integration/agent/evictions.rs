use serde_json::json;

use super::{Layout, MIB, Node, OPERATOR_FLAGS, control_plane};
use support::{
    ControlPlane, Operator, eventually, eventually_equals,
    objects::{PODS, be_pod, merged, pod},
};

const FLAGS: [&str; 2] = ["--metrics-scrape-period=1s", "--eviction-cooldown=1s"];

#[tokio::test]
async fn just_enough_be_pods_are_evicted() {
    let plane = control_plane().await;
    let operator = Operator::start(&plane, &OPERATOR_FLAGS).await;
    tokio::join!(
        above_the_watermark(&plane, &operator),
        when_a_neighbour_stalls(&plane, &operator),
        after_long_starvation(&plane, &operator),
        a_kill_is_told(&plane, &operator),
    );
    let pods = plane.api.list(PODS).await;
    let leaving = pods
        .iter()
        .filter(|pod| pod["metadata"]["deletionTimestamp"].is_string());
    let names: Vec<_> = leaving.map(|pod| &pod["metadata"]["name"]).collect();
    assert_eq!(names, ["cheap", "famished", "thrasher"]);
}

async fn note(plane: &ControlPlane, pod: &str, reason: &str) -> String {
    eventually(&format!("an Event about {pod}"), async || {
        plane.api.events(pod, reason).await.pop()
    })
    .await
}

async fn above_the_watermark(plane: &ControlPlane, operator: &Operator) {
    for (name, value) in [("high", -10), ("low", -1000)] {
        let class = json!({"metadata": {"name": name}, "value": value});
        plane
            .api
            .create("/apis/scheduling.k8s.io/v1/priorityclasses", &class)
            .await;
    }
    let budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";
    let guarded = json!({"guarded": "true"});
    let budget = json!({"metadata": {"name": "guard"}, "spec": {"minAvailable": 1, "selector": {"matchLabels": guarded}}});
    plane.api.create(budgets, &budget).await;
    let status = json!({"observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1});
    plane
        .api
        .patch(
            &format!("{budgets}/guard/status"),
            &json!({"status": status}),
        )
        .await;

    let node = Node::create(plane, "full", Layout::V2).await;
    let low = json!({"spec": {"priorityClassName": "low"}});
    let be = |name, patch| merged(merged(be_pod(name, "", 100, MIB), low.clone()), patch);
    let bystander = node
        .run("besteffort", &pod("bystander", "", json!({})))
        .await;
    let precious = node
        .run(
            "besteffort",
            &be("precious", json!({"spec": {"priorityClassName": "high"}})),
        )
        .await;
    let protected = node
        .run(
            "besteffort",
            &be("protected", json!({"metadata": {"labels": guarded}})),
        )
        .await;
    for (group, holds) in [(&bystander, 300), (&precious, 200), (&protected, 150)] {
        group.hold(holds, 0);
    }
    // The Eviction API answers 500 for a pod under two budgets.
    let twice = json!({"twice": "true"});
    for name in ["first", "second"] {
        let spec = json!({"minAvailable": 0, "selector": {"matchLabels": twice}});
        plane
            .api
            .create(budgets, &json!({"metadata": {"name": name}, "spec": spec}))
            .await;
    }
    let ambiguous = be("ambiguous", json!({"metadata": {"labels": twice}}));
    node.run("besteffort", &ambiguous).await.hold(160, 0);
    node.run("besteffort", &be("cheap", json!({})))
        .await
        .hold(100, 0);
    node.tree.root.hold(750, 200);
    let agent = node.start_agent(operator, &FLAGS).await;
    node.headroom("room", |status| status["reason"] == "Measured")
        .await;

    node.steer(json!({"memoryWatermark": 0.7})).await;
    let expected = "75% full (750.0Mi of 1000.0Mi), above the watermark of 70%";
    let said = note(plane, "cheap", "MemoryPressure").await;
    assert!(said.contains(expected), "{said}");
    node.headroom("no room", |status| status["reason"] == "Pressure")
        .await;
    agent
        .shows(
            "headroom_agent_eviction_requests_total",
            &[("result", "refused")],
            |count| count >= 2.0,
        )
        .await;
    agent
        .shows(
            "headroom_agent_pressure",
            &[("resource", "memory")],
            |pressed| pressed == 1.0,
        )
        .await;
}

/// The agent has heard from the operator once, and then no more.
#[tokio::test]
async fn past_the_ceiling_the_most_expendable_pod_loses_its_memory() {
    let plane = control_plane().await;
    let operator = Operator::start(&plane, &OPERATOR_FLAGS).await;
    let node = Node::create(&plane, "a", Layout::V2).await;
    let (large, small) = (
        node.run_be("large", 100, 300).await,
        node.run_be("small", 100, 100).await,
    );
    let agent = node.start_agent(&operator, &FLAGS).await;
    agent
        .shows(
            "headroom_agent_reports_total",
            &[("result", "sent")],
            |count| count >= 2.0,
        )
        .await;
    drop(operator);
    node.tree.root.hold(970, 0);
    eventually_equals("the limits", [Some(16), Some(364)], async || {
        [&large, &small].map(|pod| pod.limits().1)
    })
    .await;
    agent
        .shows(
            "headroom_agent_eviction_requests_total",
            &[("result", "failed")],
            |count| count >= 2.0,
        )
        .await;
}

/// One pod outgrows what is spare, and then the other pods need what a second one holds.
async fn a_kill_is_told(plane: &ControlPlane, operator: &Operator) {
    let node = Node::create(plane, "ceiling", Layout::V2).await;
    let burst = node.run_be("burst", 100, 0).await;
    burst.count_ooms(0);
    // The budget keeps it from being evicted instead.
    let labels = json!({"metadata": {"labels": {"guarded": "true"}}});
    let squeezed = merged(be_pod("squeezed", "", 100, MIB), labels);
    node.run("besteffort", &squeezed).await.hold(300, 0);
    let agent = node.start_agent(operator, &FLAGS).await;
    burst.count_ooms(1);
    burst.container("restarted");
    let said = note(plane, "burst", "MemoryCeiling").await;
    assert!(said.contains("that the node could spare"), "{said}");
    node.tree.root.hold(990, 0);
    let said = note(plane, "squeezed", "MemoryCeiling").await;
    assert!(said.contains("It held 300.0Mi"), "{said}");
    for name in ["burst", "squeezed"] {
        let conditions = &plane.api.get(&format!("{PODS}/{name}")).await["status"]["conditions"];
        let has = |kind: &str| {
            (conditions.as_array().unwrap().iter())
                .any(|it| it["type"] == kind && it["status"] == "True")
        };
        assert!(has("DisruptionTarget") && has("Ready"), "{conditions}");
    }
    (agent.shows("headroom_agent_memory_kills_total", &[], |count| {
        count == 2.0
    }))
    .await;
    assert!(agent.process.log().contains("killed a BE pod"));
}

async fn when_a_neighbour_stalls(plane: &ControlPlane, operator: &Operator) {
    let node = Node::create(plane, "stalled", Layout::V2).await;
    node.run("burstable", &pod("neighbour", "", json!({"cpu": "1"})))
        .await
        .stall_on_memory(25);
    node.run_be("thrasher", 100, 200).await;
    node.run_be("modest", 100, 50).await;
    node.tree.root.hold(850, 0);
    let _agent = node.start_agent(operator, &FLAGS).await;
    let said = note(plane, "thrasher", "MemoryPressure").await;
    assert!(said.contains("waits for memory 25% of the time"), "{said}");
}

async fn after_long_starvation(plane: &ControlPlane, operator: &Operator) {
    let node = Node::create(plane, "busy", Layout::V2).await;
    let pods = [
        node.run_be("famished", 6000, 0).await,
        node.run_be("frugal", 500, 0).await,
    ];
    let _loads = [
        pods[0].load(350),
        pods[1].load(50),
        node.tree.root.load(8000),
    ];
    node.steer(json!({"cpuStarvationSeconds": 2, "cpuTarget": 0.1}))
        .await;
    let _agent = node.start_agent(operator, &FLAGS).await;
    let said = note(plane, "famished", "CpuStarvation").await;
    assert!(said.contains("starved for 2s"), "{said}");
    node.headroom("no room", |status| status["reason"] == "Pressure")
        .await;
}
