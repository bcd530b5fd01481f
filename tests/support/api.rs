//! The API server as paths and JSON, so that tests share no types with the code under test.

use std::time::Duration;

use reqwest::{Certificate, Method, StatusCode};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Api {
    http: reqwest::Client,
    pub url: String,
    token: String,
}

/// Also installs it as the default, which reqwest looks for.
pub fn crypto_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    #[expect(
        deprecated,
        reason = "ring is the provider that the operator is built with"
    )]
    let mut ring = rustls::crypto::ring::default_provider();
    // As the agent does, for which the scale benchmark stands in.
    (ring.kx_groups).sort_by_key(|group| group.name() != rustls::NamedGroup::X25519);
    let _ = ring.clone().install_default();
    ring.into()
}

/// Trusts only the authorities in `ca_bundle`, which may be empty for plain HTTP.
pub fn http_client(ca_bundle: &str) -> reqwest::Client {
    crypto_provider();
    let authorities = Certificate::from_pem_bundle(ca_bundle.as_bytes()).unwrap();
    reqwest::Client::builder()
        .tls_certs_only(authorities)
        .no_proxy()
        // A server may close an idle connection just as it is used again.
        .pool_idle_timeout(Duration::from_secs(2))
        .timeout(Duration::from_secs(60))
        .build()
        .unwrap()
}

impl Api {
    pub fn new(url: &str, ca_bundle: &str, token: &str) -> Self {
        Self {
            http: http_client(ca_bundle),
            url: url.into(),
            token: token.into(),
        }
    }

    /// A PATCH is a merge patch, or a JSON patch if the body is an array.
    pub async fn try_send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> reqwest::Result<(StatusCode, Value)> {
        let content_type = match body {
            Some(Value::Array(_)) if method == Method::PATCH => "application/json-patch+json",
            _ if method == Method::PATCH => "application/merge-patch+json",
            _ => "application/json",
        };
        let request = self
            .http
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token);
        let response = request
            .header("content-type", content_type)
            .body(body.map(Value::to_string).unwrap_or_default())
            .send()
            .await?;
        let (status, text) = (response.status(), response.text().await?);
        Ok((
            status,
            serde_json::from_str(&text).unwrap_or(Value::String(text)),
        ))
    }

    /// The object, or the server's message.
    pub async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, String> {
        match self.try_send(method, path, body).await.unwrap() {
            (status, object) if status.is_success() => Ok(object),
            (status, refusal) => Err(format!(
                "{path}: {status}: {}",
                refusal["message"].as_str().unwrap_or_default()
            )),
        }
    }

    /// `Null` if there is no such object, so that indexing into the answer never panics.
    pub async fn get(&self, path: &str) -> Value {
        match self.try_send(Method::GET, path, None).await.unwrap() {
            (StatusCode::OK, object) => object,
            (StatusCode::NOT_FOUND, _) => Value::Null,
            (status, refusal) => panic!("GET {path}: {status}: {refusal}"),
        }
    }

    pub async fn list(&self, collection: &str) -> Vec<Value> {
        self.get(collection).await["items"]
            .as_array()
            .cloned()
            .unwrap_or_default()
    }

    pub async fn try_create(&self, collection: &str, object: &Value) -> Result<Value, String> {
        self.send(Method::POST, collection, Some(object)).await
    }

    pub async fn create(&self, collection: &str, object: &Value) -> Value {
        self.try_create(collection, object).await.unwrap()
    }

    pub async fn patch(&self, path: &str, patch: &Value) -> Value {
        self.send(Method::PATCH, path, Some(patch)).await.unwrap()
    }

    /// Without a grace period, since there is no kubelet to end one.
    pub async fn delete(&self, path: &str) {
        self.send(
            Method::DELETE,
            path,
            Some(&json!({"gracePeriodSeconds": 0})),
        )
        .await
        .unwrap();
    }

    /// With the ServiceAccount that pods need, which only a controller-manager would add.
    pub async fn create_namespace(&self, name: &str) {
        let named = |name| json!({"metadata": {"name": name}});
        for (collection, object) in [
            ("/api/v1/namespaces".to_owned(), named(name)),
            (
                format!("/api/v1/namespaces/{name}/serviceaccounts"),
                named("default"),
            ),
        ] {
            let created = self.try_create(&collection, &object).await;
            assert!(
                created
                    .as_ref()
                    .err()
                    .is_none_or(|error| error.contains("409")),
                "{created:?}"
            );
        }
    }

    /// `spec` is that of a TokenRequest.
    pub async fn token(&self, namespace: &str, service_account: &str, spec: Value) -> String {
        let path =
            format!("/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token");
        self.create(&path, &json!({"spec": spec})).await["status"]["token"]
            .as_str()
            .unwrap()
            .into()
    }

    /// The notes of the Events with this reason about objects of this name.
    pub async fn events(&self, name: &str, reason: &str) -> Vec<String> {
        let events = self
            .list(&format!(
                "/api/v1/events?fieldSelector=involvedObject.name={name},reason={reason}"
            ))
            .await;
        events
            .iter()
            .map(|event| event["message"].as_str().unwrap_or_default().into())
            .collect()
    }
}
