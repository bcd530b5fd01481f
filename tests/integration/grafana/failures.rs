use std::time::Duration;

use serde_json::{Value, json};

use super::{
    front::Fault,
    scene::{BINDINGS, BUSY, DASHBOARDS, Scene},
};
use support::{ControlPlane, free_port, source};

const CRD: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/grafanadashboards.openviz.dev";

#[tokio::test]
async fn failures_are_reported_and_retried() {
    let plane = ControlPlane::start().await;
    plane.install(&["grafana"]);
    let file = source("crds/grafanadashboards.openviz.dev.yaml");
    plane
        .kubectl(&["create", "-f", file.to_str().unwrap()], "")
        .unwrap();
    let theirs = plane
        .api
        .patch(CRD, &json!({"spec": {"names": {"shortNames": ["theirs"]}}}))
        .await;
    let scene = Scene::on(
        plane,
        &["--resync-period=1h", BUSY[1], "--grafana-timeout=3s"],
    )
    .await;
    assert_eq!(scene.plane.api.get(CRD).await["spec"], theirs["spec"]);

    a_crowd_waits_its_turn(&scene).await;
    broken_objects_stop_no_other(&scene).await;
    each_fault_is_named_and_passes(&scene).await;
    a_grafana_that_is_gone_holds_no_finalizer(&scene).await;
    let metrics = scene.operator.metrics().await;
    let labels = [("kind", "GrafanaDatasource"), ("result", "Timeout")];
    assert!(metrics.sum("headroom_grafana_reconciles_total", &labels) >= 1.0);
}

async fn a_crowd_waits_its_turn(scene: &Scene) {
    scene
        .front
        .inject(Some(Fault::Slow(Duration::from_millis(200))));
    let mut paths = Vec::new();
    for number in 0..100 {
        paths.push(scene.dashboard(&format!("crowd-{number}"), json!({})).await);
    }
    for path in &paths {
        scene.reaches(path, "Synced").await;
    }
    scene.plane.api.delete(DASHBOARDS).await;
    for path in &paths {
        scene.gone(path).await;
    }
    scene.front.inject(None);
    assert_eq!(scene.front.most_at_once(), 8);
    let metrics = scene.operator.metrics().await;
    let count = |result| metrics.sum("headroom_grafana_reconciles_total", &[("result", result)]);
    assert_eq!((count("Timeout"), count("LeftBehind")), (0.0, 0.0));
}

/// They stay while the other cases run.
async fn broken_objects_stop_no_other(scene: &Scene) {
    let deep = (0..200).fold(json!({}), |inner, _| json!({"deeper": inner}));
    scene
        .dashboard("deep", json!({"model": {"title": "Deep", "deeper": deep}}))
        .await;
    scene
        .event(&format!("{DASHBOARDS}/deep"), "InvalidSpec")
        .await;
    for (name, spec, reason, words) in [
        (
            "empty",
            json!({"model": null}),
            "InvalidSpec",
            "spec.model is missing",
        ),
        (
            "untitled",
            json!({"model": {"title": null}}),
            "InvalidSpec",
            "title",
        ),
        (
            "bad-uid",
            json!({"model": {"uid": "../org"}}),
            "InvalidSpec",
            "spec.model.uid",
        ),
        ("blank", json!({"model": {"title": " "}}), "Rejected", "400"),
        (
            "unbound",
            json!({"grafanaRef": {"name": "nobody"}}),
            "BindingNotFound",
            "default/nobody",
        ),
    ] {
        scene
            .fails(&scene.dashboard(name, spec).await, reason, words)
            .await;
    }
}

async fn each_fault_is_named_and_passes(scene: &Scene) {
    scene.front.inject(Some(Fault::RefuseWrites(503)));
    let paths = [
        scene.dashboard("faulty", json!({})).await,
        scene.datasource("faulty", json!({})).await,
    ];
    for (fault, reason, words) in [
        (
            Fault::RefuseWrites(401),
            "Unauthorized",
            "401 Unauthorized: injected",
        ),
        (
            Fault::RefuseWrites(404),
            "Rejected",
            "404 Not Found: injected",
        ),
        (
            Fault::RefuseWrites(409),
            "Conflict",
            "409 Conflict: injected",
        ),
        (
            Fault::RefuseWrites(412),
            "Conflict",
            "412 Precondition Failed: injected",
        ),
        (
            Fault::RefuseWrites(500),
            "GrafanaError",
            "500 Internal Server Error: injected",
        ),
        (Fault::Hang, "Timeout", "within 3s"),
    ] {
        scene.front.inject(Some(fault));
        for path in &paths {
            scene.fails(path, reason, words).await;
        }
    }
    scene.front.inject(None);
    for path in &paths {
        let status = scene.reaches(path, "Synced").await;
        assert_eq!(status["conditions"][1]["status"], "False");
    }
    assert_ne!(scene.stored("faulty").await, Value::Null);
    assert_ne!(scene.stored_datasource("faulty").await, Value::Null);
    for path in &paths {
        scene.remove(path).await;
    }
}

async fn a_grafana_that_is_gone_holds_no_finalizer(scene: &Scene) {
    let path = scene.dashboard("stranded", json!({})).await;
    scene.reaches(&path, "Synced").await;
    let closed = format!("http://127.0.0.1:{}", free_port());
    scene
        .edit(
            &format!("{BINDINGS}/main"),
            json!({"clientConfig": {"url": closed}}),
        )
        .await;
    scene.fails(&path, "Unreachable", "refused").await;
    scene.remove(&path).await;
    assert!(
        scene
            .event(&path, "LeftBehind")
            .await
            .contains("cannot be reached")
    );
}
