//! Grafana's HTTP API, as one AppBinding reaches it.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{
    HeaderMap, HeaderValue, Method, StatusCode,
    header::{ACCEPT, AUTHORIZATION},
};
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use reqwest::{Certificate, RequestBuilder, Url};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::failure::{Failure, Reason};
use crate::{
    api::grafana::binding::{Binding, ClientConfig, Parameters},
    runtime::{
        describe,
        http_client::{self, BodyError},
        watch::key_of,
    },
};

/// For each binding, so that a slow Grafana holds up only its own objects.
const CONCURRENT_OBJECTS: usize = 8;
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_QUOTED_CHARS: usize = 300;

pub struct Grafana {
    /// `namespace/name`
    pub binding: String,
    /// Changes with the binding and with its Secret.
    pub revision: String,
    pub parameters: Parameters,
    base: Url,
    http: reqwest::Client,
    timeout: Duration,
    turns: Semaphore,
}

impl Grafana {
    pub fn new(
        binding: &Binding,
        secret: Option<&Secret>,
        timeout: Duration,
    ) -> Result<Self, Failure> {
        let key = key_of(binding);
        let invalid =
            |cause: &str| Reason::InvalidBinding.because(format!("the AppBinding {key} {cause}"));
        let spec = (binding.spec.as_ref()).ok_or_else(|| invalid("has no readable spec"))?;
        let parameters = (spec.parameters.as_ref())
            .map_or(Ok(Parameters::default()), |parameters| parameters.parse())
            .map_err(|_| {
                invalid(
                    "needs text in parameters.datasource and folderUID, and a number in folderID",
                )
            })?;
        let namespace = binding.namespace().unwrap_or_default();
        let base = address(&spec.client_config, &namespace).map_err(invalid)?;

        let mut headers =
            HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
        if let Some(secret) = secret {
            headers.insert(AUTHORIZATION, authorization(secret).map_err(invalid)?);
        }
        let mut builder = http_client::builder(timeout).default_headers(headers);
        if let Some(authorities) = authorities(&spec.client_config, &base).map_err(invalid)? {
            builder = builder.tls_certs_only(authorities);
        }
        let http = (builder.build())
            .map_err(|error| invalid(&format!("gives no client: {}", describe(&error))))?;
        Ok(Self {
            revision: format!(
                "{}/{}/{}",
                binding.uid().unwrap_or_default(),
                binding.metadata.generation.unwrap_or_default(),
                secret
                    .and_then(Secret::resource_version)
                    .unwrap_or_default(),
            ),
            binding: key,
            parameters,
            base,
            http,
            timeout,
            turns: Semaphore::new(CONCURRENT_OBJECTS),
        })
    }

    /// Waits until fewer than eight objects are being served. Hold it for all the requests about one.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.turns.acquire().await.ok()
    }

    /// `None` for a 404. `path` is below `/api`.
    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Option<T>, Failure> {
        let (status, body) = self
            .exchange(self.request(Method::GET, path).query(query))
            .await?;
        (status != StatusCode::NOT_FOUND)
            .then(|| self.parse(status, &body))
            .transpose()
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: &Value,
    ) -> Result<T, Failure> {
        let (status, body) = self.exchange(self.request(method, path).json(body)).await?;
        self.parse(status, &body)
    }

    /// What is already gone counts as deleted.
    pub async fn delete(&self, path: &[&str]) -> Result<(), Failure> {
        match self.exchange(self.request(Method::DELETE, path)).await? {
            (status, _) if status.is_success() || status == StatusCode::NOT_FOUND => Ok(()),
            (status, body) => Err(self.refusal(status, &body)),
        }
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("api").extend(path);
        }
        self.http.request(method, url)
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<(StatusCode, Vec<u8>), Failure> {
        let reply = async {
            let response = request.send().await?;
            let status = response.status();
            Ok((
                status,
                http_client::read_body(response, MAX_REPLY_BYTES).await?,
            ))
        };
        reply.await.map_err(|error| match error {
            BodyError::Transfer(error) if error.is_timeout() => {
                let cause = format!("did not answer within {:?}", self.timeout);
                self.failure(Reason::Timeout, &cause)
            }
            // The URL's query may hold a credential.
            BodyError::Transfer(error) => {
                let cause = format!("cannot be reached: {}", describe(&error.without_url()));
                self.failure(Reason::Unreachable, &cause)
            }
            large => self.failure(Reason::GrafanaError, &format!("answered, but {large}")),
        })
    }

    fn parse<T: DeserializeOwned>(&self, status: StatusCode, body: &[u8]) -> Result<T, Failure> {
        if !status.is_success() {
            return Err(self.refusal(status, body));
        }
        serde_json::from_slice(body).map_err(|_| {
            self.failure(
                Reason::GrafanaError,
                "answered, but not as Grafana's API does",
            )
        })
    }

    /// Quotes only Grafana's own kind of message, as the address may be that of anything.
    fn refusal(&self, status: StatusCode, body: &[u8]) -> Failure {
        #[derive(Deserialize)]
        struct Refusal {
            message: String,
        }
        let reason = match status.as_u16() {
            401 | 403 => Reason::Unauthorized,
            409 | 412 => Reason::Conflict,
            400..500 => Reason::Rejected,
            _ => Reason::GrafanaError,
        };
        let mut cause = format!("answered {status}");
        if let Ok(Refusal { message }) = serde_json::from_slice(body) {
            cause.push_str(": ");
            cause.extend(message.chars().take(MAX_QUOTED_CHARS));
        }
        self.failure(reason, &cause)
    }

    fn failure(&self, reason: Reason, cause: &str) -> Failure {
        reason.because(format!("the Grafana of {} {cause}", self.binding))
    }
}

/// A URL can spell any text as one segment of its path, except none or only dots.
pub fn is_segment(text: &str) -> bool {
    !text.trim_matches('.').is_empty()
}

fn address(config: &ClientConfig, namespace: &str) -> Result<Url, &'static str> {
    let url = match (&config.url, &config.service) {
        (Some(url), _) => Url::parse(url),
        (None, Some(service)) => {
            let named = service.namespace.as_deref().filter(|name| !name.is_empty());
            let host = format!("{}.{}.svc", service.name, named.unwrap_or(namespace));
            Url::parse(&format!("{}://{host}:{}", service.scheme, service.port)).map(|mut url| {
                url.set_path(service.path.as_deref().unwrap_or_default());
                url.set_query(service.query.as_deref());
                url
            })
        }
        (None, None) => return Err("has neither clientConfig.url nor clientConfig.service"),
    };
    url.ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("has an address that is not an http or https URL")
}

/// `None` for the system's, which plain HTTP must be able to do without.
fn authorities(
    config: &ClientConfig,
    base: &Url,
) -> Result<Option<Vec<Certificate>>, &'static str> {
    let Some(bundle) = config.ca_bundle.as_ref().filter(|text| !text.is_empty()) else {
        return Ok((base.scheme() == "http").then(Vec::new));
    };
    (BASE64_STANDARD.decode(bundle).ok())
        .and_then(|pem| Certificate::from_pem_bundle(&pem).ok())
        .filter(|found| !found.is_empty())
        .map(Some)
        .ok_or("has a caBundle that is not PEM certificates in base64")
}

fn authorization(secret: &Secret) -> Result<HeaderValue, &'static str> {
    let field = |key| Some(secret.data.as_ref()?.get(key)?.0.as_slice());
    let value = match (field("token"), field("username"), field("password")) {
        // `--from-file` keeps a file's last newline.
        (Some(token), ..) => [b"Bearer ", token.trim_ascii()].concat(),
        (None, Some(user), Some(password)) => {
            let pair = BASE64_STANDARD.encode([user, b":", password].concat());
            format!("Basic {pair}").into_bytes()
        }
        _ => return Err("names a Secret with neither a token nor a username and a password"),
    };
    let mut header = HeaderValue::from_bytes(&value)
        .map_err(|_| "names a Secret whose token has control characters")?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn connect(client_config: Value) -> Result<Grafana, Failure> {
        let binding = json!({
            "metadata": {"namespace": "home", "name": "main"},
            "spec": {"clientConfig": client_config},
        });
        let binding = serde_json::from_str(&binding.to_string()).unwrap();
        Grafana::new(&binding, None, Duration::from_secs(1))
    }

    #[test]
    fn a_name_stays_one_segment_below_the_bindings_address() {
        let service = json!({"scheme": "http", "name": "grafana", "port": 3000});
        let mut elsewhere = service.clone();
        json_patch::merge(
            &mut elsewhere,
            &json!({"namespace": "obs", "path": "ui/", "query": "a=b"}),
        );
        for (config, url) in [
            (
                json!({"service": service}),
                "http://grafana.home.svc:3000/api/a%2F..%3Fb",
            ),
            (
                json!({"service": elsewhere}),
                "http://grafana.obs.svc:3000/ui/api/a%2F..%3Fb?a=b",
            ),
            (
                json!({"service": service, "url": "http://g.example/x"}),
                "http://g.example/x/api/a%2F..%3Fb",
            ),
        ] {
            let request = connect(config).unwrap().request(Method::GET, &["a/..?b"]);
            assert_eq!(request.build().unwrap().url().as_str(), url);
        }
    }

    #[test]
    fn a_bad_binding_is_refused_with_its_cause() {
        for (config, cause) in [
            (json!({}), "neither clientConfig.url nor"),
            (
                json!({"url": "ftp://g.example"}),
                "not an http or https URL",
            ),
            (
                json!({"url": "https://g.example", "caBundle": "aGk="}),
                "not PEM",
            ),
            (json!({"url": 5}), "no readable spec"),
        ] {
            let failure = connect(config).err().unwrap();
            assert_eq!(failure.reason, Reason::InvalidBinding);
            assert!(failure.message.contains(cause), "{failure:?}");
        }
    }
}
