use reqwest::Method;
use serde_json::{Value, json};

use super::scene::{BUSY, Scene};
use support::{eventually_equals, objects::merged};

#[tokio::test]
async fn datasources_follow_their_objects() {
    let scene = Scene::start(&BUSY).await;
    is_created_updated_repaired_and_deleted(&scene).await;
    is_adopted_without_losing_or_redirecting_anything(&scene).await;
    a_name_that_is_taken_is_a_conflict(&scene).await;
    a_database_is_named_for_old_and_new_grafanas(&scene).await;
    assert!(!scene.operator.process.log().contains("hush"));
}

async fn is_created_updated_repaired_and_deleted(scene: &Scene) {
    let login = json!({"basicAuth": true, "basicAuthUser": "reader", "basicAuthPassword": "hush", "database": "db"});
    let path = scene.datasource("life", login).await;
    let status = scene.reaches(&path, "Synced").await;
    let stored = scene.stored_datasource("life").await;
    assert_eq!(status["grafanadatasourceId"], stored["id"]);
    assert_eq!(stored["basicAuthUser"], "reader");
    assert_eq!(stored["database"], "db");
    assert_eq!(
        stored["secureJsonFields"],
        json!({"basicAuthPassword": true})
    );
    scene.assert_settles().await;

    let wanted = "http://thanos.example";
    scene
        .edit(
            &path,
            json!({"name": scene.unique("renamed"), "url": wanted}),
        )
        .await;
    scene.reaches(&path, "Synced").await;
    let renamed = scene.stored_datasource("renamed").await;
    assert_eq!(
        [&renamed["uid"], &renamed["url"]],
        [&stored["uid"], &json!(wanted)]
    );

    let url = async || scene.stored_datasource("renamed").await["url"].clone();
    let by_uid = format!("/api/datasources/uid/{}", stored["uid"].as_str().unwrap());
    let edited = merged(
        renamed,
        json!({"url": "http://by-hand.example", "version": null}),
    );
    scene
        .grafana
        .send(Method::PUT, &by_uid, Some(&edited))
        .await
        .unwrap();
    eventually_equals("an edit's repair", json!(wanted), url).await;
    scene.delete_by_hand(&by_uid).await;
    eventually_equals("a deletion's repair", json!(wanted), url).await;

    scene.remove(&path).await;
    assert_eq!(scene.grafana.get(&by_uid).await, Value::Null);
}

async fn is_adopted_without_losing_or_redirecting_anything(scene: &Scene) {
    let extras = json!({"jsonData": {"httpHeaderName1": "X-Key"}, "secureJsonData": {"httpHeaderValue1": "hush"}});
    let theirs = merged(scene.datasource_settings("theirs"), extras);
    let theirs = scene.grafana.create("/api/datasources", &theirs).await["datasource"].take();

    let path = scene
        .datasource(
            "theirs",
            json!({"url": "http://elsewhere.example", "user": "ours"}),
        )
        .await;
    scene.fails(&path, "Conflict", "httpHeaderValue1").await;
    scene.edit(&path, json!({"url": theirs["url"]})).await;
    scene.reaches(&path, "Synced").await;
    scene.event(&path, "Adopted").await;
    let stored = scene.stored_datasource("theirs").await;
    assert_eq!(stored["user"], "ours");
    for kept in ["uid", "jsonData", "secureJsonFields"] {
        assert_eq!(stored[kept], theirs[kept]);
    }
    scene.remove(&path).await;
    assert_eq!(scene.stored_datasource("theirs").await, Value::Null);
}

async fn a_name_that_is_taken_is_a_conflict(scene: &Scene) {
    let [one, other] = [
        scene.datasource("one", json!({})).await,
        scene.datasource("other", json!({})).await,
    ];
    scene.reaches(&one, "Synced").await;
    scene.reaches(&other, "Synced").await;
    let same_name = json!({"name": scene.unique("one")});
    scene.edit(&other, same_name.clone()).await;
    scene.fails(&other, "Conflict", "409").await;
    let third = scene.datasource("third", same_name).await;
    scene.fails(&third, "Conflict", "already manages").await;
    for path in [third, other] {
        scene.remove(&path).await;
    }
    assert_ne!(scene.stored_datasource("one").await, Value::Null);
    scene.remove(&one).await;
}

async fn a_database_is_named_for_old_and_new_grafanas(scene: &Scene) {
    let spec = json!({"type": "postgres", "url": "db.example:5432", "database": "first"});
    let path = scene.datasource("sql", spec).await;
    for name in ["first", "second"] {
        scene.edit(&path, json!({"database": name})).await;
        scene.reaches(&path, "Synced").await;
        let stored = scene.stored_datasource("sql").await;
        assert_eq!(
            [&stored["database"], &stored["jsonData"]["database"]],
            [name; 2]
        );
    }
    scene.remove(&path).await;
}
