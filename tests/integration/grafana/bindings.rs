//! With resyncs and retries an hour away, so that only a watch can have caused what happens.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    fake,
    front::{Fault, Front},
    scene::{BINDINGS, IDLE, SECRETS, Scene},
};
use support::{eventually, eventually_equals, serve};

const DEFAULT: &str = "monitoring.appscode.com/is-default-grafana";
const ALLOWED: &str = "colocation.openfuyao.com/allowed-namespaces";

#[tokio::test]
async fn bindings_decide_where_objects_go() {
    let scene = Scene::start(&[IDLE[0], IDLE[1], "--grafana-timeout=1h"]).await;
    scene.plane.api.create_namespace("team").await;
    a_hanging_grafana_delays_no_other(&scene).await;
    other_namespaces_need_permission(&scene).await;
    there_must_be_one_default(&scene).await;
    a_changed_secret_or_binding_pushes_again(&scene).await;
    tls_needs_the_right_authority(&scene).await;
    an_object_moves_with_its_reference(&scene).await;
    a_failed_deletion_is_tried_again(&scene).await;
    what_is_gone_holds_no_finalizer(&scene).await;
    let log = scene.operator.process.log();
    assert!(!log.contains(&scene.token) && !log.contains("wrong-token"));
}

async fn annotate(scene: &Scene, binding: &str, key: &str, value: Option<&str>) {
    let patch = json!({"metadata": {"annotations": {key: value}}});
    scene
        .plane
        .api
        .patch(&format!("{BINDINGS}/{binding}"), &patch)
        .await;
}

/// It goes on hanging while the other cases run.
async fn a_hanging_grafana_delays_no_other(scene: &Scene) {
    let hanging = Front::plain(&scene.grafana.url).await;
    hanging.inject(Some(Fault::Hang));
    scene.bind("hanging", &hanging.url, json!({})).await;
    for number in 0..30 {
        let spec = json!({"grafanaRef": {"name": "hanging"}});
        scene.dashboard(&format!("stuck-{number}"), spec).await;
    }
    eventually_equals("requests in flight", 8, async || hanging.reads()).await;
    let path = scene.dashboard("prompt", json!({})).await;
    scene.reaches(&path, "Synced").await;
    scene.remove(&path).await;
    assert_eq!(hanging.reads(), 8);
}

async fn other_namespaces_need_permission(scene: &Scene) {
    let path = scene.dashboard_in("team", "guest", json!({})).await;
    for allowed in ["other, team", "*"] {
        annotate(scene, "main", ALLOWED, Some("teams")).await;
        scene
            .fails(&path, "BindingNotAllowed", "does not list team")
            .await;
        annotate(scene, "main", ALLOWED, Some(allowed)).await;
        scene.reaches(&path, "Synced").await;
    }
    scene.remove(&path).await;
    annotate(scene, "main", ALLOWED, None).await;
}

async fn there_must_be_one_default(scene: &Scene) {
    let path = scene
        .dashboard_in("team", "plain", json!({"grafanaRef": null}))
        .await;
    scene.fails(&path, "BindingNotFound", DEFAULT).await;
    annotate(scene, "main", DEFAULT, Some("true")).await;
    scene.reaches(&path, "Synced").await;
    let annotated = json!({"metadata": {"annotations": {DEFAULT: "true"}}});
    scene.bind("second", &scene.front.url, annotated).await;
    scene
        .fails(&path, "InvalidBinding", "default/main and default/second")
        .await;
    scene.remove(&format!("{BINDINGS}/second")).await;
    scene.reaches(&path, "Synced").await;
    scene.remove(&path).await;
}

async fn a_changed_secret_or_binding_pushes_again(scene: &Scene) {
    let front = Front::plain(&scene.grafana.url).await;
    scene
        .bind(
            "login",
            &front.url,
            json!({"spec": {"secret": {"name": "login"}}}),
        )
        .await;
    let reference = json!({"grafanaRef": {"name": "login"}});
    let paths = [
        scene.dashboard("login", reference.clone()).await,
        scene.datasource("login", reference).await,
    ];
    scene.fails(&paths[0], "SecretNotFound", "\"login\"").await;

    // A token wins over a password.
    let mut data = scene.login.clone();
    data["token"] = "wrong-token".into();
    scene.secret("login", data).await;
    for path in &paths {
        scene.fails(path, "Unauthorized", "401").await;
    }
    let secret = format!("{SECRETS}/login");
    for (changed, patch) in [
        (&secret, json!({"data": {"token": null}})),
        (
            &secret,
            json!({"stringData": {"token": format!("{}\n", scene.token)}}),
        ),
        (
            &format!("{BINDINGS}/login"),
            json!({"spec": {"parameters": {"datasource": "new"}}}),
        ),
    ] {
        let before = front.writes();
        scene.plane.api.patch(changed, &patch).await;
        eventually("two pushes", async || {
            (front.writes() >= before + 2).then_some(())
        })
        .await;
        for path in &paths {
            scene.reaches(path, "Synced").await;
        }
    }
    for path in &paths {
        scene.remove(path).await;
    }
}

async fn tls_needs_the_right_authority(scene: &Scene) {
    let (front, server) = Front::with_tls(&scene.grafana.url).await;
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let trusting = |pem: &str| json!({"clientConfig": {"caBundle": BASE64_STANDARD.encode(pem), "insecureSkipTLSVerify": true}});
    scene
        .bind(
            "tls",
            &front.url,
            json!({"spec": trusting(&stranger.cert.pem())}),
        )
        .await;
    let path = scene
        .dashboard("tls", json!({"grafanaRef": {"name": "tls"}}))
        .await;
    scene.fails(&path, "Unreachable", "certificate").await;
    assert_eq!(front.reads(), 0);
    scene
        .edit(
            &format!("{BINDINGS}/tls"),
            trusting(&server.certificate_pem),
        )
        .await;
    scene.reaches(&path, "Synced").await;
    scene.remove(&path).await;
}

async fn an_object_moves_with_its_reference(scene: &Scene) {
    scene.bind("alias", &scene.grafana.url, json!({})).await;
    scene.secret("away", json!({"token": fake::TOKEN})).await;
    let secret = json!({"spec": {"secret": {"name": "away"}}});
    scene
        .bind("away", &serve(fake::router()).await, secret)
        .await;
    let path = scene.dashboard("moving", json!({})).await;
    let id = scene.reaches(&path, "Synced").await["dashboard"]["id"].take();

    scene
        .edit(&path, json!({"grafanaRef": {"name": "alias"}}))
        .await;
    scene.reaches(&path, "Synced").await;
    assert_eq!(scene.stored("moving").await["dashboard"]["id"], id);

    scene
        .edit(&path, json!({"grafanaRef": {"name": "away"}}))
        .await;
    scene.reaches(&path, "Synced").await;
    eventually_equals("the old copy", Value::Null, async || {
        scene.stored("moving").await
    })
    .await;
}

async fn a_failed_deletion_is_tried_again(scene: &Scene) {
    let path = scene.dashboard("lingering", json!({})).await;
    scene.reaches(&path, "Synced").await;
    scene.front.inject(Some(Fault::RefuseWrites(500)));
    scene.plane.api.delete(&path).await;
    assert_eq!(
        scene.reaches(&path, "GrafanaError").await["phase"],
        "Terminating"
    );
    scene.front.inject(None);
    annotate(scene, "main", "touched", Some("now")).await;
    scene.gone(&path).await;
    assert_eq!(scene.stored("lingering").await, Value::Null);
}

async fn what_is_gone_holds_no_finalizer(scene: &Scene) {
    let path = scene.datasource("vanished", json!({})).await;
    scene.reaches(&path, "Synced").await;
    let uid = scene.stored_datasource("vanished").await["uid"].take();
    scene
        .delete_by_hand(&format!("/api/datasources/uid/{}", uid.as_str().unwrap()))
        .await;
    scene.remove(&path).await;

    let paths = [
        scene.dashboard("no-secret", json!({})).await,
        scene.dashboard("no-binding", json!({})).await,
    ];
    for path in &paths {
        scene.reaches(path, "Synced").await;
    }
    for (path, (collection, reason)) in paths
        .iter()
        .zip([(SECRETS, "SecretNotFound"), (BINDINGS, "BindingNotFound")])
    {
        scene.remove(&format!("{collection}/main")).await;
        scene.reaches(path, reason).await;
        scene.remove(path).await;
        assert!(
            scene
                .event(path, "LeftBehind")
                .await
                .contains("default/main")
        );
    }
}
