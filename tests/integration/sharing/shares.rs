//! Placement, fair shares, shrinks and the cluster's emergency stop.

use super::*;
use crate::colocation::{POLICIES, policy};

#[tokio::test]
async fn pods_spread_and_teams_share() {
    let scene = Scene::start(&[("x", 12), ("y", 25), ("z", 7)], &["--fair-share"]).await;
    pods_spread_in_proportion_to_the_offers(&scene).await;
    freed_room_goes_by_weight(&scene).await;
    a_shrink_fails_no_pod_and_leaves_no_room(&scene).await;
    any_policy_stops_every_node_that_it_selects(&scene).await;
}

async fn on_node(scene: &Scene, node: &str) -> Vec<Value> {
    let selected = format!("/api/v1/pods?fieldSelector=spec.nodeName={node}");
    scene.plane.api.list(&selected).await
}

fn key(pod: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|it| pod["metadata"][it].as_str().unwrap());
    format!("{namespace}/{name}")
}

async fn pods_spread_in_proportion_to_the_offers(scene: &Scene) {
    scene.submit("a/huge", 26).await;
    scene.burst("a/first", 21, &json!({})).await;
    scene.runs("a", 21).await;
    for (node, count) in [("x", 6), ("y", 12), ("z", 3)] {
        assert_eq!(on_node(scene, node).await.len(), count, "{node}");
    }
    scene.waits("a/huge", "TooLarge").await;

    let wish = json!({"weight": 1, "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["x"]}]}});
    let preferring =
        json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}});
    let selecting = json!({"nodeSelector": {"kubernetes.io/hostname": "x"}});
    for (key, spec) in [
        ("a/prefers", json!({"affinity": preferring})),
        ("a/selects", selecting),
    ] {
        scene
            .try_submit(key, 1, json!({"spec": spec}))
            .await
            .unwrap();
    }
    scene.runs("a", 23).await;
    assert_eq!(on_node(scene, "x").await.len(), 8);
}

async fn freed_room_goes_by_weight(scene: &Scene) {
    let api = &scene.plane.api;
    for (namespace, weight) in [("a", "heavy"), ("b", "0.1")] {
        let annotations = json!({"colocation.openfuyao.com/weight": weight});
        let path = format!("/api/v1/namespaces/{namespace}");
        api.patch(&path, &json!({"metadata": {"annotations": annotations}}))
            .await;
    }
    eventually("an Event", async || {
        api.events("a", "InvalidWeight").await.pop()
    })
    .await;
    scene.burst("a/second", 30, &json!({})).await;
    scene.runs("a", 44).await;
    scene.burst("b/late", 8, &json!({})).await;
    scene.waits("b/late-0", "NoRoom").await;
    scene.submit("a/last", 1).await;
    scene.waits("a/last", "FairShare").await;
    assert_eq!(
        scene.running("a").await.len(),
        44,
        "nobody is evicted for it"
    );

    // A tenth of the weight is 4 of the 44 cores. The older pods of a get the rest.
    for index in 0..7 {
        scene.finish(&format!("a/first-{index}")).await;
        let total = async || scene.running("a").await.len() + scene.running("b").await.len();
        eventually_equals("a successor", 44, total).await;
    }
    assert_eq!(scene.running("b").await.len(), 4);
}

async fn a_shrink_fails_no_pod_and_leaves_no_room(scene: &Scene) {
    scene.report("z", 2).await;
    scene.operator.passes(3).await;
    scene.offers("z", 7000).await;
    for left in [6, 5] {
        scene.finish(&key(&on_node(scene, "z").await[0])).await;
        scene.offers("z", 1000 * left).await;
        scene.operator.passes(3).await;
        assert_eq!(on_node(scene, "z").await.len() as i64, left);
    }
    scene.finish(&key(&on_node(scene, "z").await[0])).await;
    eventually_equals("a successor", 5, async || on_node(scene, "z").await.len()).await;
}

async fn any_policy_stops_every_node_that_it_selects(scene: &Scene) {
    let api = &scene.plane.api;
    api.create(
        POLICIES,
        &policy("wins", json!({"priority": 9, "cpuPercentile": 0.95})),
    )
    .await;
    let others = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["x", "y"]}]});
    api.create(
        POLICIES,
        &policy("stop", json!({"stop": "paused", "nodeSelector": others})),
    )
    .await;
    api.create(NODES, &colocation_node("later", "8", "100Gi"))
        .await;
    api.expect_offer("later", (0, 0), "NeverReported").await;
    scene.report("later", 0).await;
    for (node, reason) in [("x", "Measured"), ("z", "Paused"), ("later", "Paused")] {
        eventually_equals(node, json!([reason, "wins"]), async || {
            let status = api.headroom(node).await;
            json!([status["reason"], status["colocationPolicy"]])
        })
        .await;
    }
    assert_eq!(on_node(scene, "later").await, [Value::Null; 0]);

    api.patch(
        &format!("{POLICIES}/stop"),
        &json!({"spec": {"stop": "drain"}}),
    )
    .await;
    let leaving = async |node| {
        let pods = on_node(scene, node).await;
        pods.iter()
            .filter(|pod| pod["metadata"]["deletionTimestamp"].is_string())
            .count()
    };
    eventually_equals("evictions", 5, async || leaving("z").await).await;
    assert_eq!(leaving("x").await, 0);
    let evicted = key(&on_node(scene, "z").await[0]);
    api.delete(&path(&evicted)).await;
    let (admin, (namespace, name)) = (
        scene.plane.admin_kubeconfig(),
        evicted.split_once('/').unwrap(),
    );
    eventually("the answers", async || {
        api.events(name, "Drain").await.pop()?;
        let answer = scene.explain(&admin, &format!("pod/{name} -n {namespace}"));
        assert!(
            answer.contains("Gone") && answer.contains("has stop: drain"),
            "{answer}"
        );
        let accounts: Value =
            serde_json::from_str(&scene.explain(&admin, "namespaces -o json")).unwrap();
        let evictions = |namespace: &str| accounts[namespace]["evictions"].as_u64();
        (evictions("a")? + evictions("b")? == 5).then_some(())
    })
    .await;
}
