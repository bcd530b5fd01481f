//! `/mutate` and `/validate`. Nothing here logs what a request holds.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::{Request as HttpRequest, State},
    response::{IntoResponse, Response as HttpResponse},
    routing::post,
};
use http::{HeaderValue, StatusCode, header::CONTENT_TYPE};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use prometheus::{Histogram, IntCounterVec};
use tokio::sync::Semaphore;

use super::{
    MUTATE_PATH, VALIDATE_PATH,
    cache::AdmissionCache,
    decide::{self, Admitted, Settings, Verdict},
    review::{Change, Malformed, Request, Response},
};
use crate::runtime::{metrics::Metrics, server::Limits};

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

#[derive(Clone, Copy)]
enum Phase {
    Mutate,
    Validate,
}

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

struct Webhook {
    settings: Settings,
    cache: AdmissionCache,
    large_bodies: Semaphore,
    reviews: IntCounterVec,
    duration: Histogram,
}

pub fn router(
    settings: Settings,
    cache: AdmissionCache,
    metrics: &Metrics,
) -> prometheus::Result<Router> {
    let webhook = Webhook {
        settings,
        cache,
        large_bodies: Semaphore::new(LARGE_BODIES_AT_ONCE),
        reviews: metrics.counters(
            "headroom_admission_reviews_total",
            "Requests to the admission webhook.",
            &["phase", "outcome"],
        )?,
        duration: metrics.seconds(
            "headroom_admission_duration_seconds",
            "Time from the head of a request to the admission webhook's answer.",
        )?,
    };
    let route = |phase| {
        post(
            move |State(webhook): State<Arc<Webhook>>, request| async move {
                webhook.serve(phase, request).await
            },
        )
    };
    Ok(Router::new()
        .route(MUTATE_PATH, route(Phase::Mutate))
        .route(VALIDATE_PATH, route(Phase::Validate))
        .with_state(Arc::new(webhook)))
}

impl Webhook {
    async fn serve(&self, phase: Phase, request: HttpRequest) -> HttpResponse {
        let started = Instant::now();
        let (outcome, answer) = match self.read(request).await {
            Ok(request) => {
                let verdict = self.decide(phase, &request).await;
                let response = Response::new(request.uid, verdict);
                let json = [(CONTENT_TYPE, HeaderValue::from_static(JSON))];
                let body = Body::from(response.to_json());
                (response.outcome(), (json, body).into_response())
            }
            Err(error) => ("invalid", error.into_response()),
        };
        let phase = match phase {
            Phase::Mutate => "mutate",
            Phase::Validate => "validate",
        };
        self.reviews.with_label_values(&[phase, outcome]).inc();
        self.duration.observe(started.elapsed().as_secs_f64());
        answer
    }

    async fn read(&self, request: HttpRequest) -> Result<Request, BadRequest> {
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
        match Limited::new(body, MAX_BODY_BYTES).collect().await {
            Ok(body) => parse(&body.to_bytes()),
            Err(error) if error.is::<LengthLimitError>() => Err(BadRequest::TooLarge),
            Err(_) => Err(BadRequest::Incomplete),
        }
    }

    async fn decide(&self, phase: Phase, request: &Request) -> Verdict {
        let (namespace, settings) = (&request.namespace, &self.settings);
        match (
            phase,
            request.change().filter(|_| !settings.exempts(namespace)),
        ) {
            (Phase::Mutate, Some(Change::Create(pod))) => {
                self.cache.mutate(pod, namespace, settings).await
            }
            (Phase::Validate, Some(Change::Create(pod))) => decide::validate_creation(pod),
            (Phase::Validate, Some(Change::Update { old, new })) => {
                decide::validate_update(old, new)
            }
            (Phase::Mutate, Some(Change::Update { .. })) | (_, None) => Ok(Admitted::default()),
        }
    }
}

fn parse(body: &[u8]) -> Result<Request, BadRequest> {
    if body.len() > MAX_OBJECTS && body.iter().filter(|byte| **byte == b'{').count() > MAX_OBJECTS {
        return Err(BadRequest::TooManyObjects);
    }
    Ok(Request::parse(body)?)
}

impl IntoResponse for BadRequest {
    fn into_response(self) -> HttpResponse {
        let status = match self {
            Self::NotJson => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::TooLarge | Self::TooManyObjects => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Incomplete | Self::Malformed(_) => StatusCode::BAD_REQUEST,
        };
        (status, format!("{self}\n")).into_response()
    }
}
