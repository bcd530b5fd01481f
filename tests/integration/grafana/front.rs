//! A proxy between the operator and Grafana. It counts requests and injects faults, so that the
//! same tests work whether the Grafana behind it is real or not.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    body::to_bytes,
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use reqwest::{Method, StatusCode};
use serde_json::json;

use support::{TlsServer, http_client, serve, serve_tls};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Every request but a GET gets this status.
    RefuseWrites(u16),
    Hang,
    /// Every request takes this long.
    Slow(Duration),
}

#[derive(Default)]
struct Traffic {
    fault: Option<Fault>,
    reads: usize,
    writes: usize,
    /// Slow requests under way: now, and at most.
    slowed: usize,
    most_slowed: usize,
}

#[derive(Clone)]
pub struct Front {
    pub url: String,
    backend: String,
    http: reqwest::Client,
    traffic: Arc<Mutex<Traffic>>,
}

impl Front {
    fn new(backend: &str) -> Self {
        Self {
            url: String::new(),
            backend: backend.into(),
            http: http_client(""),
            traffic: Arc::default(),
        }
    }

    fn router(&self) -> Router {
        Router::new().fallback(forward).with_state(self.clone())
    }

    pub async fn plain(backend: &str) -> Self {
        let front = Self::new(backend);
        let url = serve(front.router()).await;
        Self { url, ..front }
    }

    pub async fn with_tls(backend: &str) -> (Self, TlsServer) {
        let front = Self::new(backend);
        let server = serve_tls(front.router()).await;
        let url = format!("https://127.0.0.1:{}", server.port);
        (Self { url, ..front }, server)
    }

    pub fn inject(&self, fault: Option<Fault>) {
        self.traffic.lock().unwrap().fault = fault;
    }

    pub fn reads(&self) -> usize {
        self.traffic.lock().unwrap().reads
    }

    pub fn most_at_once(&self) -> usize {
        self.traffic.lock().unwrap().most_slowed
    }

    pub fn writes(&self) -> usize {
        self.traffic.lock().unwrap().writes
    }
}

async fn forward(State(front): State<Front>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let is_write = head.method != Method::GET;
    let fault = {
        let mut traffic = front.traffic.lock().unwrap();
        traffic.writes += usize::from(is_write);
        traffic.reads += usize::from(!is_write);
        traffic.fault
    };
    match fault {
        Some(Fault::Hang) => return std::future::pending().await,
        Some(Fault::Slow(delay)) => {
            {
                let mut traffic = front.traffic.lock().unwrap();
                traffic.slowed += 1;
                traffic.most_slowed = traffic.most_slowed.max(traffic.slowed);
            }
            tokio::time::sleep(delay).await;
            front.traffic.lock().unwrap().slowed -= 1;
        }
        Some(Fault::RefuseWrites(code)) if is_write => {
            let message = Json(json!({"message": format!("injected {code}")}));
            return (StatusCode::from_u16(code).unwrap(), message).into_response();
        }
        _ => {}
    }
    head.headers.remove("host");
    let response = (front.http)
        .request(head.method, format!("{}{}", front.backend, head.uri))
        .headers(head.headers)
        .body(to_bytes(body, usize::MAX).await.unwrap())
        .send()
        .await
        .unwrap();
    (response.status(), response.bytes().await.unwrap()).into_response()
}
