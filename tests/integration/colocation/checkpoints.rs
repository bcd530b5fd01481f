use std::time::Instant;

use super::*;
use support::usage::{CHECKPOINTS, Reporter, half_hour, minutes_ago, report};

const USUAL: Amounts = (1000, 10 * GI);

async fn samples(plane: &ControlPlane, name: &str) -> Value {
    plane.api.get(&format!("{CHECKPOINTS}/{name}")).await["status"]["totalSamplesCount"].clone()
}

#[tokio::test]
async fn an_offer_comes_back_from_checkpoints_after_a_crash() {
    let plane = cluster(&["a"]).await;
    let api = &plane.api;
    add_web_pod(&plane, "web", "a").await;
    let flags = [
        "--save-checkpoint-period=200ms",
        "--leader-elect-lease-duration=5s",
    ];
    let first = operator(&plane, &flags).await;
    // Three hours of varied usage, whose 90th percentile is far from both the request and the last sample.
    let varied = |age: u64| {
        report(
            "a",
            minutes_ago(age),
            &[(
                "web",
                (200 + age as i64 * 37 % 1800, GI + age as i64 % 9 * GI),
            )],
        )
    };
    let history: Value = (0..180).rev().map(varied).collect();
    Reporter::plain(&first).send(&history).await;
    eventually_equals("a checkpoint", json!(180), async || {
        samples(&plane, "default--web--app").await
    })
    .await;
    let offer = eventually("an offer", async || {
        api.offer("a").await.filter(|offer| offer.0 > 7000)
    })
    .await;
    api.expect_offer("a", offer, "Measured").await;
    let estimated = api.headroom("a").await["breakdown"]["estimated"].clone();

    first.process.signal(Signal::KILL);
    let second = operator(&plane, &flags).await;
    api.expect_offer("a", offer, "Resuming").await;
    let restored = api.headroom("a").await["breakdown"]["estimated"].clone();
    for resource in ["cpu", "memory"] {
        let ratio = restored[resource].as_f64().unwrap() / estimated[resource].as_f64().unwrap();
        assert!((0.95..=1.06).contains(&ratio), "{restored} was {estimated}");
    }

    // The agent resends what it isn't sure of.
    let reporter = Reporter::plain(&second);
    reporter.send(&history).await;
    reporter.send(&json!([varied(0)])).await;
    api.expect_offer("a", offer, "Measured").await;
    eventually_equals("one more sample", json!(181), async || {
        samples(&plane, "default--web--app").await
    })
    .await;
    assert_eq!(second.metrics().await.writes(Some("nodes/status")), 0.0);
}

/// Half an hour at 1000m and 10 GiB, without any field of ours.
pub async fn add_checkpoint(api: &Api, name: &str, pod: &str, change: Value) -> Value {
    let spec = json!({"namespace": "default", "podName": pod, "containerName": "app"});
    let head = json!({"apiVersion": "colocation.openfuyao.com/v1", "kind": "ContainerCheckpoint", "metadata": {"name": name}, "spec": spec});
    let histogram = |bucket: &str| json!({"referenceTimestamp": minutes_ago(0), "bucketWeights": {bucket: 10_000}, "totalWeight": 3.0});
    let status = json!({
        "version": "v1",
        "firstSampleStart": minutes_ago(35),
        "lastSampleStart": minutes_ago(5),
        "totalSamplesCount": 30,
        "cpuHistogram": histogram("36"),
        "memoryHistogram": histogram("82"),
    });
    api.create(CHECKPOINTS, &head).await;
    api.patch(
        &format!("{CHECKPOINTS}/{name}/status"),
        &json!({"status": objects::merged(status, change)}),
    )
    .await
}

#[tokio::test]
async fn others_checkpoints_are_loaded_or_left_alone() {
    let plane = cluster(&["a"]).await;
    let api = &plane.api;
    let operator = operator(
        &plane,
        &[
            "--save-checkpoint-period=200ms",
            "--checkpoint-gc-interval=300ms",
        ],
    )
    .await;
    let reporter = Reporter::plain(&operator);

    add_web_pod(&plane, "pod-first", "a").await;
    add_checkpoint(
        api,
        "default--pod-first--app",
        "pod-first",
        json!({"theirs": "kept"}),
    )
    .await;
    // Its pod waits to be scheduled, so we see the checkpoint first and must not collect it.
    add_web_pod(&plane, "pod-last", "").await;
    add_checkpoint(api, "default--pod-last--app", "pod-last", json!({})).await;
    let unreadable = add_checkpoint(
        api,
        "default--newer--app",
        "newer",
        json!({"version": "v9"}),
    )
    .await;
    add_checkpoint(api, "default--gone--app", "gone", json!({})).await;
    eventually_equals("an orphan to go", Value::Null, async || {
        samples(&plane, "default--gone--app").await
    })
    .await;
    let binding =
        json!({"metadata": {"name": "pod-last"}, "target": {"kind": "Node", "name": "a"}});
    api.create(&format!("{PODS}/pod-last/binding"), &binding)
        .await;

    reporter
        .send(&json!([report(
            "a",
            minutes_ago(1),
            &[("pod-first", (10, GI))]
        )]))
        .await;
    api.expect_offer("a", left_by(&[estimate(USUAL); 2]), "Measured")
        .await;
    eventually_equals("a save", json!(31), async || {
        samples(&plane, "default--pod-first--app").await
    })
    .await;
    assert_eq!(
        api.get(&format!("{CHECKPOINTS}/default--pod-first--app"))
            .await["status"]["theirs"],
        "kept"
    );

    let note = eventually("an Event", async || {
        api.events("default--newer--app", "UnreadableCheckpoint")
            .await
            .pop()
    })
    .await;
    assert!(note.contains("status.version is \"v9\""), "{note}");
    let long_name = "p".repeat(253);
    let awkward = ["newer", &long_name, "x--y"];
    for name in awkward {
        api.create(PODS, &pod(name, "a", json!({"cpu": "1"}))).await;
    }
    api.expect_offer(
        "a",
        left_by(&[estimate(USUAL), estimate(USUAL), (3000, 0)]),
        "Measured",
    )
    .await;
    reporter
        .send(&json!([report(
            "a",
            minutes_ago(0),
            &awkward.map(|name| (name, (1, 1)))
        )]))
        .await;
    eventually_equals("a checkpoint for each", 3, async || {
        api.list(CHECKPOINTS)
            .await
            .iter()
            .filter(|checkpoint| checkpoint["status"]["totalSamplesCount"] == 1)
            .count()
    })
    .await;

    api.patch(
        &format!("{PODS}/newer/status"),
        &json!({"status": {"phase": "Failed"}}),
    )
    .await;
    eventually_equals("a finished pod's checkpoint to go", 5, async || {
        api.list(CHECKPOINTS).await.len()
    })
    .await;
    assert_eq!(
        api.get(&format!("{CHECKPOINTS}/default--newer--app")).await,
        unreadable
    );
}

#[tokio::test]
async fn saves_keep_to_their_budget_oldest_first_and_finish_at_exit() {
    let plane = cluster(&["a"]).await;
    let names: Vec<_> = (0..10).map(|index| format!("web-{index}")).collect();
    for name in &names {
        add_web_pod(&plane, name, "a").await;
    }
    let mut operator = operator(
        &plane,
        &["--save-checkpoint-period=100ms", "--checkpoint-qps=2"],
    )
    .await;
    checkpoint_crd_to_settle(&plane).await;
    let started = Instant::now();
    let used: Vec<_> = names
        .iter()
        .map(|name| (name.as_str(), (100, GI)))
        .collect();
    let mut reports = half_hour("a", &used);
    reports
        .as_array_mut()
        .unwrap()
        .push(report("a", minutes_ago(60), &used[9..]));
    Reporter::plain(&operator).send(&reports).await;

    let created = eventually("checkpoints", async || {
        Some(plane.api.list(CHECKPOINTS).await).filter(|all| all.len() >= 3)
    })
    .await;
    assert!(
        created
            .iter()
            .any(|checkpoint| checkpoint["spec"]["podName"] == "web-9")
    );
    let metrics = operator.metrics().await;
    let writes = metrics.writes(Some("containercheckpoints"))
        + metrics.writes(Some("containercheckpoints/status"));
    assert!(
        writes <= 2.0 * started.elapsed().as_secs_f64() + 1.0,
        "{writes} writes"
    );

    operator.process.signal(Signal::TERM);
    assert!(operator.process.exited().await.success());
    let saved = plane
        .api
        .list(CHECKPOINTS)
        .await
        .iter()
        .filter(|checkpoint| checkpoint["status"]["version"] == "v1")
        .count();
    // One may have been under way, and so have changed behind the last round's back.
    assert!(saved >= names.len() - 1, "{saved} saved");
}
