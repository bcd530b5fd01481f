use serde_json::{Value, json};

use super::scene::{BINDINGS, BUSY, DASHBOARDS, Scene};
use crate::uninstall::uninstall;
use support::{Signal, eventually_equals};

#[tokio::test]
async fn dashboards_follow_their_objects() {
    let scene = Scene::start(&BUSY).await;
    is_created_updated_repaired_and_deleted(&scene).await;
    is_adopted_only_with_overwrite(&scene).await;
    takes_over_from_grafana_tools(&scene).await;
    two_objects_do_not_fight(&scene).await;
    is_templatized_and_filed(&scene).await;
    uninstall_frees_the_objects_and_keeps_their_copies(scene).await;
}

async fn uninstall_frees_the_objects_and_keeps_their_copies(mut scene: Scene) {
    let dashboard = scene.dashboard("kept", json!({})).await;
    let datasource = scene.datasource("kept", json!({})).await;
    for path in [&dashboard, &datasource] {
        scene.reaches(path, "Synced").await;
    }
    scene.operator.process.signal(Signal::TERM);
    scene.operator.process.exited().await;

    let planned = uninstall(&scene.plane, &["--dry-run"]).await.unwrap();
    let step = "remove the finalizer of GrafanaDashboard default/kept";
    assert!(planned.contains(step), "{planned}");
    assert!(uninstall(&scene.plane, &[]).await.unwrap().contains(step));
    for path in [&dashboard, &datasource] {
        assert!(scene.plane.api.get(path).await.is_object());
        scene.remove(path).await;
    }
    assert!(scene.stored("kept").await.is_object());
    assert!(scene.stored_datasource("kept").await.is_object());
}

async fn is_created_updated_repaired_and_deleted(scene: &Scene) {
    let exported =
        json!({"model": {"id": 9999, "version": 70, "refresh": "1s", "description": "first"}});
    let path = scene.dashboard("life", exported).await;
    let status = scene.reaches(&path, "Synced").await;
    let stored = scene.stored("life").await;
    assert_eq!(status["phase"], "Current");
    assert_eq!(status["dashboard"]["orgID"], 1);
    for field in ["id", "uid", "version"] {
        assert_eq!(status["dashboard"][field], stored["dashboard"][field]);
    }
    scene.event(&path, "Created").await;
    scene.assert_settles().await;

    let description = async || scene.stored("life").await["dashboard"]["description"].clone();
    scene
        .edit(&path, json!({"model": {"description": "second"}}))
        .await;
    scene.reaches(&path, "Synced").await;
    assert_eq!(description().await, "second");

    let uid = scene.unique("life");
    scene
        .save_by_hand(json!({"uid": uid, "title": uid, "description": "by hand"}))
        .await;
    eventually_equals("an edit's repair", json!("second"), description).await;
    scene
        .delete_by_hand(&format!("/api/dashboards/uid/{uid}"))
        .await;
    eventually_equals("a deletion's repair", json!("second"), description).await;

    scene
        .edit(&path, json!({"model": {"uid": scene.unique("renamed")}}))
        .await;
    scene.reaches(&path, "Synced").await;
    assert_eq!(scene.stored("life").await, Value::Null);
    assert_ne!(scene.stored("renamed").await, Value::Null);

    scene.remove(&path).await;
    assert_eq!(scene.stored("renamed").await, Value::Null);
}

async fn is_adopted_only_with_overwrite(scene: &Scene) {
    for (name, spec) in [
        ("by-uid", json!({"model": {"description": "ours"}})),
        (
            "by-title",
            json!({"model": {"description": "ours", "uid": null}}),
        ),
    ] {
        let uid = scene.unique(name);
        let theirs = scene.save_by_hand(json!({"uid": uid, "title": uid})).await;
        let path = scene.dashboard(name, spec.clone()).await;
        scene.fails(&path, "AlreadyExists", "spec.overwrite").await;
        scene.remove(&path).await;
        assert_eq!(
            scene.stored(name).await["dashboard"]["version"],
            theirs["version"]
        );

        scene.dashboard(name, spec).await;
        scene.edit(&path, json!({"overwrite": true})).await;
        assert_eq!(
            scene.reaches(&path, "Synced").await["dashboard"]["id"],
            theirs["id"]
        );
        assert_eq!(scene.stored(name).await["dashboard"]["description"], "ours");
        scene.event(&path, "Adopted").await;
        scene.remove(&path).await;
        assert_eq!(scene.stored(name).await, Value::Null);
    }
}

async fn takes_over_from_grafana_tools(scene: &Scene) {
    let uid = scene.unique("migrated");
    let theirs = scene
        .save_by_hand(json!({"uid": uid, "title": "An older title"}))
        .await;
    let spec = json!({"grafanaRef": {"name": "later"}, "model": {"uid": null}});
    let path = scene.dashboard("migrated", spec).await;
    let status = json!({"status": {"dashboard": {"id": theirs["id"], "uid": uid}}});
    scene
        .plane
        .api
        .patch(&format!("{path}/status"), &status)
        .await;
    scene
        .edit(&path, json!({"grafanaRef": {"name": "main"}}))
        .await;
    scene.reaches(&path, "Synced").await;
    assert_eq!(scene.stored("migrated").await["dashboard"]["title"], uid);
    scene.remove(&path).await;
}

async fn two_objects_do_not_fight(scene: &Scene) {
    let first = scene.dashboard("first", json!({"overwrite": true})).await;
    scene.reaches(&first, "Synced").await;
    scene.assert_settles().await;
    // As `kubectl get -o yaml`, a new name and `kubectl create` make it: with the first one's claim.
    let mut copy = scene.plane.api.get(&first).await;
    copy["metadata"] = json!({"name": "copy", "annotations": copy["metadata"]["annotations"]});
    copy["spec"]["model"]["title"] = "Copy".into();
    scene.plane.api.create(DASHBOARDS, &copy).await;
    let copy = format!("{DASHBOARDS}/copy");
    scene.fails(&copy, "Conflict", "default/first").await;
    scene.assert_settles().await;
    scene.remove(&copy).await;
    assert_eq!(
        scene.stored("first").await["dashboard"]["title"],
        scene.unique("first")
    );
    scene.remove(&first).await;
}

async fn is_templatized_and_filed(scene: &Scene) {
    let model = json!({
        "uid": null,
        "title": scene.unique("${namespace} on ${datasource}"),
        "panels": [{"id": 1, "type": "timeseries", "datasource": "${source}"}],
        "templating": {"list": [{"name": "source", "type": "datasource"}]},
    });
    let spec = json!({"model": model, "templatize": {"title": true, "datasource": true}});
    let path = scene.dashboard("template", spec).await;
    scene
        .fails(&path, "InvalidBinding", "parameters.datasource")
        .await;

    let mut stored = Value::Null;
    for (parameter, field) in [("folderID", "id"), ("folderUID", "uid")] {
        let folder = json!({"title": scene.unique(parameter)});
        let folder = scene.grafana.create("/api/folders", &folder).await;
        let parameters =
            json!({"datasource": "Thanos", "folderID": null, parameter: folder[field]});
        scene
            .edit(
                &format!("{BINDINGS}/main"),
                json!({"parameters": parameters}),
            )
            .await;
        let status = scene.reaches(&path, "Synced").await;
        let url = format!(
            "/api/dashboards/uid/{}",
            status["dashboard"]["uid"].as_str().unwrap()
        );
        eventually_equals("the folder", folder["uid"].clone(), async || {
            stored = scene.grafana.get(&url).await;
            stored["meta"]["folderUid"].clone()
        })
        .await;
    }
    assert_eq!(
        stored["dashboard"]["title"],
        scene.unique("default on Thanos")
    );
    assert_eq!(stored["dashboard"]["panels"][0]["datasource"], "Thanos");
    assert_eq!(stored["dashboard"]["templating"]["list"], json!([]));
    scene.remove(&path).await;
}
