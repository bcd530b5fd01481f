//! What earlier releases stored must load in this one. Never edit or delete a fixture; add one.

use super::*;
use support::usage::{CHECKPOINTS, HEADROOMS};

#[tokio::test]
async fn what_each_release_stored_still_loads() {
    let releases: Vec<_> = std::fs::read_dir(source("tests/fixtures/stored"))
        .unwrap()
        .collect();
    assert!(!releases.is_empty());
    for release in releases {
        let read = |name| {
            serde_json::from_slice::<Value>(
                &std::fs::read(release.as_ref().unwrap().path().join(name)).unwrap(),
            )
            .unwrap()
        };
        let (mut checkpoint, mut record) = (read("checkpoint.json"), read("nodeheadroom.json"));
        let plane = cluster(&["a"]).await;
        let api = &plane.api;
        plane
            .kubectl(&["create", "-f", source("crds").to_str().unwrap()], "")
            .unwrap();
        plane
            .kubectl(&["wait", "--for=condition=Established", "crd", "--all"], "")
            .unwrap();
        add_web_pod(&plane, "web", "a").await;
        let amounts = |pair: &Value| {
            (
                pair["cpu"].as_i64().unwrap(),
                pair["memory"].as_i64().unwrap(),
            )
        };
        let offer = amounts(&record["status"]["offer"]);
        let node = api
            .patch(&format!("{NODES}/a/status"), &node_status(offer.0, offer.1))
            .await;

        checkpoint["status"]["podUID"] =
            api.get(&format!("{PODS}/web")).await["metadata"]["uid"].take();
        record["metadata"]["ownerReferences"][0]["uid"] = node["metadata"]["uid"].clone();
        api.create(CHECKPOINTS, &checkpoint).await;
        let saved = api
            .patch(
                &format!("{CHECKPOINTS}/default--web--app/status"),
                &json!({"status": checkpoint["status"]}),
            )
            .await;
        assert_eq!(
            saved["status"], checkpoint["status"],
            "the schema keeps every field"
        );
        assert_eq!(
            api.create(HEADROOMS, &record).await["status"],
            record["status"],
            "the schema keeps every field"
        );

        let _operator = operator(&plane, &[]).await;
        api.expect_offer("a", offer, "Resuming").await;
        let resumed = api.headroom("a").await;
        for kept in [
            "/breakdown/estimated",
            "/learned/lessons",
            "/overruns",
            "/lastReportTime",
        ] {
            assert_eq!(
                resumed.pointer(kept).unwrap(),
                record["status"].pointer(kept).unwrap(),
                "{kept}"
            );
        }
    }
}
