//! An API server, the operator and a Grafana, with a binding `main` that joins them.

use reqwest::Method;
use serde_json::{Value, json};

use super::{fake, front::Front};
use support::{Api, ControlPlane, Operator, eventually, eventually_equals, objects::merged, serve};

pub const BINDINGS: &str = "/apis/appcatalog.appscode.com/v1alpha1/namespaces/default/appbindings";
pub const SECRETS: &str = "/api/v1/namespaces/default/secrets";
pub const DASHBOARDS: &str = "/apis/openviz.dev/v1alpha1/namespaces/default/grafanadashboards";
pub const DATASOURCES: &str = "/apis/openviz.dev/v1alpha1/namespaces/default/grafanadatasources";

/// Resyncs and retries all the time.
pub const BUSY: [&str; 2] = ["--resync-period=300ms", "--requeue-after-duration=300ms"];
/// Acts only when something changes.
pub const IDLE: [&str; 2] = ["--resync-period=1h", "--requeue-after-duration=1h"];

pub struct Scene {
    pub operator: Operator,
    pub plane: ControlPlane,
    pub front: Front,
    /// Past the front, as a person in Grafana's own interface.
    pub grafana: Api,
    pub token: String,
    /// `username` and `password`.
    pub login: Value,
    run: u32,
}

impl Scene {
    pub async fn start(flags: &[&str]) -> Self {
        let plane = ControlPlane::start().await;
        plane.install(&["grafana"]);
        Self::on(plane, flags).await
    }

    pub async fn on(plane: ControlPlane, flags: &[&str]) -> Self {
        let [url, token, user, password] = if std::env::var_os("GRAFANA_URL").is_some() {
            [
                "GRAFANA_URL",
                "GRAFANA_TOKEN",
                "GRAFANA_USER",
                "GRAFANA_PASSWORD",
            ]
            .map(|name| std::env::var(name).expect(name))
        } else {
            let url = serve(fake::router()).await;
            [url.as_str(), fake::TOKEN, fake::USER, fake::PASSWORD].map(str::to_owned)
        };
        let scene = Self {
            operator: Operator::start(&plane, &[&["--controllers=grafana"], flags].concat()).await,
            plane,
            front: Front::plain(&url).await,
            grafana: Api::new(&url, "", &token),
            token,
            login: json!({"username": user, "password": password}),
            run: fastrand::u32(..),
        };
        scene.secret("main", json!({"token": scene.token})).await;
        scene.bind("main", &scene.front.url, json!({})).await;
        scene
    }

    /// A name that no other test or run has used in this Grafana.
    pub fn unique(&self, name: &str) -> String {
        format!("{name}-{:x}", self.run)
    }

    pub async fn secret(&self, name: &str, data: Value) {
        let secret = json!({"metadata": {"name": name}, "stringData": data});
        self.plane.api.create(SECRETS, &secret).await;
    }

    pub async fn bind(&self, name: &str, url: &str, patch: Value) {
        let binding = json!({
            "apiVersion": "appcatalog.appscode.com/v1alpha1",
            "kind": "AppBinding",
            "metadata": {"name": name},
            "spec": {"clientConfig": {"url": url}, "secret": {"name": "main"}},
        });
        self.plane
            .api
            .create(BINDINGS, &merged(binding, patch))
            .await;
    }

    async fn create(&self, collection: &str, kind: &str, name: &str, spec: Value) -> String {
        let object = json!({
            "apiVersion": "openviz.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec,
        });
        self.plane.api.create(collection, &object).await;
        format!("{collection}/{name}")
    }

    /// Its UID and title are `unique(name)`. Returns its path.
    pub async fn dashboard(&self, name: &str, patch: Value) -> String {
        self.dashboard_in("default", name, patch).await
    }

    pub async fn dashboard_in(&self, namespace: &str, name: &str, patch: Value) -> String {
        let model = json!({"uid": self.unique(name), "title": self.unique(name)});
        let spec = json!({"grafanaRef": {"name": "main", "namespace": "default"}, "model": model});
        let collection = DASHBOARDS.replace("default", namespace);
        self.create(&collection, "GrafanaDashboard", name, merged(spec, patch))
            .await
    }

    /// Its name in Grafana is `unique(name)`. Returns its path.
    pub async fn datasource(&self, name: &str, patch: Value) -> String {
        let spec = merged(
            self.datasource_settings(name),
            json!({"grafanaRef": {"name": "main"}, "orgId": 1}),
        );
        self.create(
            DATASOURCES,
            "GrafanaDatasource",
            &self.unique(name),
            merged(spec, patch),
        )
        .await
    }

    pub fn datasource_settings(&self, name: &str) -> Value {
        json!({"name": self.unique(name), "type": "prometheus", "access": "proxy", "url": "http://prometheus.example"})
    }

    pub async fn edit(&self, path: &str, spec: Value) {
        self.plane.api.patch(path, &json!({"spec": spec})).await;
    }

    /// Waits until the Ready condition of the newest generation has this reason. Returns the status.
    pub async fn reaches(&self, path: &str, reason: &str) -> Value {
        let mut status = Value::Null;
        eventually_equals(path, json!(reason), async || {
            let object = self.plane.api.get(path).await;
            status = object["status"].clone();
            let ready = &status["conditions"][0];
            let observed = ready["observedGeneration"] == object["metadata"]["generation"];
            if observed && ready["reason"] == reason {
                ready["reason"].clone()
            } else {
                status.clone()
            }
        })
        .await;
        status
    }

    /// Waits for a failure with this reason, which the phase and an Event must show too.
    pub async fn fails(&self, path: &str, reason: &str, words: &str) {
        eventually(&format!("{path} to say {words:?}"), async || {
            let status = self.reaches(path, reason).await;
            assert_eq!(status["phase"], "Failed");
            assert_eq!(status["conditions"][1]["status"], "True");
            status["reason"].as_str()?.contains(words).then_some(())
        })
        .await;
        self.event(path, reason).await;
    }

    pub async fn event(&self, path: &str, reason: &str) -> String {
        let name = path.rsplit('/').next().unwrap();
        eventually(&format!("an Event {reason} on {name}"), async || {
            self.plane.api.events(name, reason).await.pop()
        })
        .await
    }

    pub async fn gone(&self, path: &str) {
        eventually_equals(path, Value::Null, async || self.plane.api.get(path).await).await;
    }

    pub async fn remove(&self, path: &str) {
        self.plane.api.delete(path).await;
        self.gone(path).await;
    }

    /// The dashboard with the UID `unique(name)` and its `meta`, or `Null`.
    pub async fn stored(&self, name: &str) -> Value {
        self.grafana
            .get(&format!("/api/dashboards/uid/{}", self.unique(name)))
            .await
    }

    pub async fn stored_datasource(&self, name: &str) -> Value {
        self.grafana
            .get(&format!("/api/datasources/name/{}", self.unique(name)))
            .await
    }

    pub async fn save_by_hand(&self, model: Value) -> Value {
        let request = json!({"dashboard": model, "overwrite": true});
        self.grafana.create("/api/dashboards/db", &request).await
    }

    pub async fn delete_by_hand(&self, path: &str) {
        self.grafana.send(Method::DELETE, path, None).await.unwrap();
    }

    /// Asserts that several resyncs write nothing, to Grafana or to Kubernetes.
    pub async fn assert_settles(&self) {
        let writes_after_resyncs = async || {
            let reads = self.front.reads();
            eventually("resyncs", async || {
                (self.front.reads() > reads + 5).then_some(())
            })
            .await;
            let metrics = self.operator.metrics().await;
            (
                self.front.writes(),
                metrics.writes(None) - metrics.writes(Some("events")),
            )
        };
        assert_eq!(writes_after_resyncs().await, writes_after_resyncs().await);
    }
}
