use super::*;
use support::{
    objects::{be_pod, merged},
    usage::{Reporter, minutes_ago, report},
};

const HELD: Amounts = (1000, GI);

#[tokio::test]
async fn doubt_closes_or_withdraws_an_offer() {
    let nodes = ["silent", "stale", "dead", "overbooked", "unlabelled"];
    let plane = cluster(&nodes).await;
    let api = &plane.api;
    for node in nodes {
        api.patch(
            &format!("{NODES}/{node}/status"),
            &node_status(5000, 50 * GI),
        )
        .await;
        api.create(PODS, &be_pod(node, node, HELD.0, HELD.1)).await;
    }
    let first = operator(&plane, &[]).await;
    let reporter = Reporter::plain(&first);
    api.expect_offer("silent", HELD, "NeverReported").await;

    for (node, age) in [
        ("stale", 11),
        ("dead", 31),
        ("overbooked", 0),
        ("unlabelled", 0),
    ] {
        reporter
            .send(&json!([report(node, minutes_ago(age), &[])]))
            .await;
    }
    api.expect_offer("stale", HELD, "Stale").await;
    api.expect_offer("dead", (0, 0), "Withdrawn").await;
    eventually("an Event", async || {
        api.events("stale", "OfferRestricted").await.pop()
    })
    .await;

    api.expect_offer("overbooked", EMPTY, "Measured").await;
    let hls = json!({"metadata": {"annotations": {"openfuyao.com/qos-level": "HLS"}}});
    api.create(
        PODS,
        &merged(
            pod(
                "huge",
                "overbooked",
                json!({"cpu": "11", "memory": "101Gi"}),
            ),
            hls,
        ),
    )
    .await;
    api.expect_offer("overbooked", (0, 0), "HlsExceedsAllocatable")
        .await;

    api.expect_offer("unlabelled", EMPTY, "Measured").await;
    let unlabelled = format!("{NODES}/unlabelled");
    api.patch(
        &unlabelled,
        &json!({"metadata": {"labels": {"node.openfuyao.com/colocation": "false"}}}),
    )
    .await;
    api.expect_offer("unlabelled", HELD, "Unlabelled").await;
    api.delete(&format!("{PODS}/unlabelled")).await;
    eventually_equals("the resources to go", false, async || {
        api.get(&unlabelled).await["status"]
            .to_string()
            .contains("be-")
    })
    .await;
    eventually_equals("the NodeHeadroom to go", Value::Null, async || {
        api.headroom("unlabelled").await
    })
    .await;

    // A restart gives no node the benefit of the doubt that it had already lost.
    drop(first);
    let second = operator(&plane, &["--leader-elect=false"]).await;
    second.passes(2).await;
    api.expect_offer("silent", HELD, "NeverReported").await;
    api.expect_offer("stale", HELD, "Stale").await;
    assert_eq!(second.metrics().await.writes(Some("nodes/status")), 0.0);

    drop(second);
    let _disabled = operator(
        &plane,
        &["--leader-elect=false", "-recommend-toggle-enabled=false"],
    )
    .await;
    api.expect_offer("silent", (0, 0), "Disabled").await;
    api.expect_offer("stale", (0, 0), "Disabled").await;
}

#[tokio::test]
async fn a_node_that_falls_silent_loses_its_room_and_then_its_offer() {
    let plane = cluster(&["a"]).await;
    let api = &plane.api;
    api.create(PODS, &be_pod("batch", "a", HELD.0, HELD.1))
        .await;
    let operator = operator(&plane, &["--stale-after=3s", "--withdraw-after=6s"]).await;
    let reporter = Reporter::plain(&operator);
    eventually_equals("an offer", Some(EMPTY), async || {
        reporter
            .try_send(&json!([report("a", minutes_ago(0), &[])]))
            .await;
        api.offer("a").await
    })
    .await;
    api.expect_offer("a", HELD, "Stale").await;
    api.expect_offer("a", (0, 0), "Withdrawn").await;
}
