//! A stateful stand-in for Grafana, written from its HTTP API documentation.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::{Path, Query, Request, State},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::StatusCode;
use serde_json::{Value, json};

use support::objects::merged;

pub const TOKEN: &str = "glsa_the-right-token";
pub const USER: &str = "admin";
pub const PASSWORD: &str = "the-right-password";

/// Each by UID.
#[derive(Default)]
struct Database {
    last_id: i64,
    folders: BTreeMap<String, i64>,
    dashboards: BTreeMap<String, Value>,
    datasources: BTreeMap<String, Value>,
}

type Shared = State<Arc<Mutex<Database>>>;
type Reply = Result<Json<Value>, (StatusCode, Json<Value>)>;

pub fn router() -> Router {
    Router::new()
        .route(
            "/api/org",
            get(async || Json(json!({"id": 1, "name": "Main Org."}))),
        )
        .route("/api/folders", post(create_folder))
        .route("/api/folders/id/{id}", get(folder))
        .route("/api/search", get(search))
        .route("/api/dashboards/db", post(save_dashboard))
        .route(
            "/api/dashboards/uid/{uid}",
            get(dashboard).delete(delete_dashboard),
        )
        .route("/api/datasources", get(datasources).post(create_datasource))
        .route("/api/datasources/name/{name}", get(datasource_by_name))
        .route(
            "/api/datasources/uid/{uid}",
            get(datasource)
                .put(update_datasource)
                .delete(delete_datasource),
        )
        .layer(from_fn(authenticate))
        .with_state(Arc::default())
}

fn refuse(code: u16, message: &str) -> Reply {
    Err((
        StatusCode::from_u16(code).unwrap(),
        Json(json!({"message": message})),
    ))
}

fn found(thing: Option<&Value>, missing: &str) -> Reply {
    thing.map_or_else(|| refuse(404, missing), |thing| Ok(Json(thing.clone())))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Database {
    fn next_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    fn uid_or_new(&mut self, given: &Value) -> String {
        (given.as_str()).map_or_else(|| format!("generated-{}", self.next_id()), str::to_owned)
    }

    /// Secrets go in, and only their names come out.
    fn store_datasource(&mut self, mut body: Value, before: &Value) -> Reply {
        let uid = text(&before["uid"]);
        let taken = |other: &Value| other["name"] == body["name"] && other["uid"] != uid;
        if self.datasources.values().any(taken) {
            return refuse(409, "data source with the same name already exists");
        }
        let secrets = body.as_object_mut().unwrap().remove("secureJsonData");
        let mut stored = merged(body, before.clone());
        for field in secrets
            .iter()
            .filter_map(Value::as_object)
            .flat_map(|secrets| secrets.keys())
        {
            stored["secureJsonFields"][field] = true.into();
        }
        self.datasources.insert(uid.into(), stored.clone());
        Ok(Json(
            json!({"id": stored["id"], "name": stored["name"], "datasource": stored}),
        ))
    }
}

async fn authenticate(request: Request, next: Next) -> Response {
    let basic = BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}"));
    let accepted = [format!("Bearer {TOKEN}"), format!("Basic {basic}")];
    match request.headers().get("authorization") {
        Some(given) if accepted.iter().any(|accepted| given == accepted) => next.run(request).await,
        _ => refuse(401, "Invalid API key").into_response(),
    }
}

async fn create_folder(database: Shared, Json(body): Json<Value>) -> Reply {
    let mut database = database.lock().unwrap();
    let (id, uid) = (database.next_id(), database.uid_or_new(&body["uid"]));
    database.folders.insert(uid.clone(), id);
    Ok(Json(json!({"id": id, "uid": uid, "title": body["title"]})))
}

async fn folder(database: Shared, Path(id): Path<i64>) -> Reply {
    let database = database.lock().unwrap();
    let folder = database.folders.iter().find(|(_, known)| **known == id);
    let folder = folder.map(|(uid, id)| json!({"id": id, "uid": uid}));
    found(folder.as_ref(), "folder not found")
}

async fn datasources(database: Shared) -> Json<Value> {
    Json(
        database
            .lock()
            .unwrap()
            .datasources
            .values()
            .cloned()
            .collect(),
    )
}

async fn search(database: Shared, Query(query): Query<BTreeMap<String, String>>) -> Json<Value> {
    let wanted = query["query"].to_lowercase();
    let database = database.lock().unwrap();
    let hits = (database.dashboards.iter())
        .map(|(uid, stored)| {
            let hit = json!({"uid": uid, "title": stored["dashboard"]["title"], "type": "dash-db"});
            merged(hit, stored["meta"].clone())
        })
        .filter(|hit| text(&hit["title"]).to_lowercase().contains(&wanted));
    Json(hits.collect())
}

async fn save_dashboard(database: Shared, Json(body): Json<Value>) -> Reply {
    let mut database = database.lock().unwrap();
    let mut model = body["dashboard"].clone();
    if text(&model["title"]).trim().is_empty() {
        return refuse(400, "Dashboard title cannot be empty");
    }
    // As in Grafana 13, `folderId` is ignored.
    let meta = match text(&body["folderUid"]) {
        "" => json!({}),
        uid if database.folders.contains_key(uid) => json!({"folderUid": uid}),
        _ => return refuse(400, "Folder not found"),
    };
    let uid = database.uid_or_new(&model["uid"]);
    let before = database
        .dashboards
        .get(&uid)
        .map(|stored| stored["dashboard"].clone());
    let before = before.unwrap_or_default();
    if !model["id"].is_null() && model["id"] != before["id"] {
        return refuse(404, "Dashboard not found");
    }
    if !before.is_null() && body["overwrite"] != true && model["version"] != before["version"] {
        return refuse(412, "The dashboard has been changed by someone else");
    }
    let id = before["id"].as_i64().unwrap_or_else(|| database.next_id());
    let version = before["version"].as_i64().unwrap_or(0) + 1;
    let slug = text(&model["title"]).to_lowercase().replace(' ', "-");
    let saved = json!({"id": id, "uid": uid, "version": version});
    json_patch::merge(&mut model, &saved);
    // Like Grafana's min_refresh_interval: what is stored need not be what was sent.
    if model["refresh"] == "1s" {
        model["refresh"] = "5s".into();
    }
    let url = format!("/d/{uid}/{slug}");
    database
        .dashboards
        .insert(uid, json!({"dashboard": model, "meta": meta}));
    Ok(Json(merged(
        saved,
        json!({"status": "success", "slug": slug, "url": url}),
    )))
}

async fn dashboard(database: Shared, Path(uid): Path<String>) -> Reply {
    found(
        database.lock().unwrap().dashboards.get(&uid),
        "Dashboard not found",
    )
}

async fn delete_dashboard(database: Shared, Path(uid): Path<String>) -> Reply {
    let removed = database.lock().unwrap().dashboards.remove(&uid);
    let reply = removed.map(|_| json!({"message": "Dashboard deleted"}));
    found(reply.as_ref(), "Dashboard not found")
}

async fn create_datasource(database: Shared, Json(body): Json<Value>) -> Reply {
    let mut database = database.lock().unwrap();
    let uid = database.uid_or_new(&body["uid"]);
    if database.datasources.contains_key(&uid) {
        return refuse(409, "data source with the same uid already exists");
    }
    let assigned = json!({"id": database.next_id(), "uid": uid, "orgId": 1, "version": 1});
    database.store_datasource(body, &assigned)
}

async fn update_datasource(
    database: Shared,
    Path(uid): Path<String>,
    Json(body): Json<Value>,
) -> Reply {
    let mut database = database.lock().unwrap();
    let Json(before) = found(database.datasources.get(&uid), "Data source not found")?;
    if body
        .get("version")
        .is_some_and(|version| *version != before["version"])
    {
        return refuse(409, "Datasource has already been updated by someone else");
    }
    let kept = json!({
        "id": before["id"], "uid": uid, "orgId": 1, "secureJsonFields": before["secureJsonFields"],
        "version": before["version"].as_i64().unwrap() + 1,
    });
    database.store_datasource(body, &kept)
}

async fn datasource(database: Shared, Path(uid): Path<String>) -> Reply {
    found(
        database.lock().unwrap().datasources.get(&uid),
        "Data source not found",
    )
}

async fn datasource_by_name(database: Shared, Path(name): Path<String>) -> Reply {
    let database = database.lock().unwrap();
    let named = database
        .datasources
        .values()
        .find(|stored| stored["name"] == name);
    found(named, "Data source not found")
}

async fn delete_datasource(database: Shared, Path(uid): Path<String>) -> Reply {
    let removed = database.lock().unwrap().datasources.remove(&uid);
    let reply = removed.map(|_| json!({"message": "Data source deleted"}));
    found(reply.as_ref(), "Data source not found")
}
