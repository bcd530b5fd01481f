//! What any admission webhook for pods needs: one HTTP handler to which features add routes, and
//! the registration of their configurations. Nothing here logs what a request holds.

mod patch;
mod registration;
mod review;

use std::{
    collections::HashMap,
    fmt::Display,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    body::HttpBody,
    extract::{Request, State},
    response::{IntoResponse, Response},
    routing::post,
};
use futures::future::BoxFuture;
use http::{StatusCode, header::CONTENT_TYPE};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use parking_lot::RwLock;
use prometheus::{Histogram, IntCounterVec};
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

pub(crate) use self::patch::pointer;
use self::review::{Malformed, Reply};
pub use self::{
    patch::Patch,
    registration::{Configuration, Endpoint},
    review::{Admitted, Review},
};
use super::{metrics::Metrics, server::Limits};

pub const LIMITS: Limits = Limits {
    connections: 512,
    // Longer than the API server's 90 s, so that we never close a connection as it is being reused.
    idle: Duration::from_secs(120),
    request: Duration::from_secs(10),
};
/// The API server takes objects of up to 3 MiB, and an update carries two.
const MAX_BODY_BYTES: usize = 7 << 20;
/// Parsed, an empty object takes forty times its size.
const MAX_OBJECTS: usize = 100_000;
/// Larger bodies take turns, which bounds the memory of all connections together.
const LARGE_BODY_BYTES: u64 = 128 << 10;
const LARGE_BODIES_AT_ONCE: usize = 4;
const JSON: &str = "application/json";

#[derive(Debug, thiserror::Error)]
enum BadRequest {
    #[error("the Content-Type must be {JSON}")]
    NotJson,
    #[error("the body is larger than {MAX_BODY_BYTES} bytes")]
    TooLarge,
    #[error("the body holds more than {MAX_OBJECTS} JSON objects")]
    TooManyObjects,
    #[error("the body ended early")]
    Incomplete,
    #[error(transparent)]
    Malformed(#[from] Malformed),
}

/// Parses a body, and starts to decide on it.
type Handler = dyn Fn(&[u8]) -> Result<BoxFuture<'static, Reply>, Malformed> + Send + Sync;

/// The routes of a webhook server. More can be added while it serves.
pub struct Webhooks {
    handlers: RwLock<HashMap<&'static str, Arc<Handler>>>,
    large_bodies: Semaphore,
    reviews: IntCounterVec,
    duration: Histogram,
}

impl Webhooks {
    pub fn new(metrics: &Metrics) -> prometheus::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            handlers: RwLock::default(),
            large_bodies: Semaphore::new(LARGE_BODIES_AT_ONCE),
            reviews: metrics.counters(
                "headroom_admission_reviews_total",
                "Requests to the admission webhooks, of which the API server sends several for one \
                 pod. phase is the route, such as mutate or validate; outcome is allowed, patched, \
                 refused or invalid.",
                &["phase", "outcome"],
            )?,
            duration: metrics.seconds(
                "headroom_admission_duration_seconds",
                "Time from the head of a request to the admission webhook's answer.",
            )?,
        }))
    }

    pub fn router(self: &Arc<Self>) -> Router {
        let serve = async |State(this): State<Arc<Self>>, request| this.serve(request).await;
        Router::new().fallback(post(serve)).with_state(self.clone())
    }

    /// Has `decide` answer at `path` for pods that are created or updated. Its error is the message
    /// of a refusal. Any other request is allowed.
    pub fn route<P, E, F>(
        &self,
        path: &'static str,
        decide: impl Fn(Review<P>) -> F + Send + Sync + 'static,
    ) where
        P: DeserializeOwned,
        E: Display,
        F: Future<Output = Result<Admitted, E>> + Send + 'static,
    {
        let handler: Arc<Handler> = Arc::new(move |body| {
            let (uid, review) = Review::parse(body)?;
            let decision = review.map(&decide);
            Ok(Box::pin(async move {
                let verdict = match decision {
                    Some(decision) => decision.await.map_err(|error| error.to_string()),
                    None => Ok(Admitted::default()),
                };
                Reply::new(uid, verdict)
            }))
        });
        self.handlers.write().insert(path, handler);
    }

    async fn serve(&self, request: Request) -> Response {
        let started = Instant::now();
        let found = (self.handlers.read().get_key_value(request.uri().path()))
            .map(|(path, handler)| (*path, handler.clone()));
        let Some((path, handler)) = found else {
            return StatusCode::NOT_FOUND.into_response();
        };
        let (outcome, response) = match self.read(request, &*handler).await {
            Ok(reply) => {
                let reply = reply.await;
                (reply.outcome(), Json(reply).into_response())
            }
            Err(error) => ("invalid", error.into_response()),
        };
        let phase = path.trim_start_matches('/');
        self.reviews.with_label_values(&[phase, outcome]).inc();
        self.duration.observe(started.elapsed().as_secs_f64());
        response
    }

    /// Reads a body within the bounds, and gives it to `handler`.
    async fn read(
        &self,
        request: Request,
        handler: &Handler,
    ) -> Result<BoxFuture<'static, Reply>, BadRequest> {
        let content_type = request.headers().get(CONTENT_TYPE);
        let media_type = content_type.and_then(|value| value.to_str().ok()?.split(';').next());
        if !media_type.is_some_and(|given| given.trim().eq_ignore_ascii_case(JSON)) {
            return Err(BadRequest::NotJson);
        }
        let body = request.into_body();
        let _turn = match body.size_hint().exact() {
            Some(..=LARGE_BODY_BYTES) => None,
            Some(bytes) if bytes > MAX_BODY_BYTES as u64 => return Err(BadRequest::TooLarge),
            _ => self.large_bodies.acquire().await.ok(),
        };
        let body = match Limited::new(body, MAX_BODY_BYTES).collect().await {
            Ok(body) => body.to_bytes(),
            Err(error) if error.is::<LengthLimitError>() => return Err(BadRequest::TooLarge),
            Err(_) => return Err(BadRequest::Incomplete),
        };
        if body.len() > MAX_OBJECTS && count_objects(&body) > MAX_OBJECTS {
            return Err(BadRequest::TooManyObjects);
        }
        Ok(handler(&body)?)
    }
}

/// Counts the opening braces outside strings.
fn count_objects(json: &[u8]) -> usize {
    let (mut bytes, mut in_string, mut count) = (json.iter(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

impl IntoResponse for BadRequest {
    fn into_response(self) -> Response {
        let status = match self {
            Self::NotJson => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::TooLarge | Self::TooManyObjects => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Incomplete | Self::Malformed(_) => StatusCode::BAD_REQUEST,
        };
        (status, format!("{self}\n")).into_response()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn braces_in_strings_are_not_objects() {
        for (json, objects) in [
            (r#"[{}, {"a": {}}]"#, 3),
            (r#"{"{": "{{"}"#, 1),
            (r#"{"a": "[{\"b\": {}}]"}"#, 1),
            (r#"{"a": "\\", "b": {}}"#, 2),
        ] {
            assert_eq!(super::count_objects(json.as_bytes()), objects, "{json}");
        }
    }
}
