//! Stands between one replica and the API server. It injects faults and notes what was written.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, to_bytes},
    extract::{Request, State},
    response::{IntoResponse, Response},
};
use futures::stream;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch, task::JoinSet};

use support::{ControlPlane, http_client};

const SLOWNESS: Duration = Duration::from_millis(700);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Pass,
    /// Breaks every connection.
    Partition,
    /// Holds requests, and delivers them afterwards even if their sender has given up.
    Hang,
    Slow,
    Fail(StatusCode),
    /// Ends every watch as too old, which forces a relist.
    Expire,
}

/// An object as a successful write left it, and the term in which its replica sent the write.
pub struct Written {
    pub term: i64,
    pub object: Value,
}

pub type Ledger = Arc<Mutex<Vec<Written>>>;

#[derive(Default)]
pub struct Traffic {
    /// The Lease's count of transitions when this replica last wrote it.
    pub term: i64,
    pub writes_under_way: u32,
    pub faulted: u32,
    pub pod_lists: u32,
    /// The open watches' paths, by a serial number.
    pub watches: HashMap<u64, String>,
    requests: u64,
}

struct Shared {
    mode: watch::Sender<Mode>,
    /// Faults hit only the requests that have it in their path or query.
    scope: Mutex<&'static str>,
    traffic: Mutex<Traffic>,
    ledger: Ledger,
    upstream: (reqwest::Client, String),
}

pub struct Proxy {
    pub url: String,
    shared: Arc<Shared>,
    _server: JoinSet<()>,
}

impl Proxy {
    pub async fn start(plane: &ControlPlane, ledger: Ledger) -> Self {
        let upstream = (http_client(&plane.ca), plane.api.url.clone());
        let shared = Arc::new(Shared {
            mode: watch::Sender::new(Mode::Pass),
            scope: Mutex::default(),
            traffic: Mutex::default(),
            ledger,
            upstream,
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = Router::new().fallback(handle).with_state(shared.clone());
        let mut server = JoinSet::new();
        server.spawn(async move { axum::serve(listener, router).await.unwrap() });
        Self {
            url,
            shared,
            _server: server,
        }
    }

    pub fn set(&self, mode: Mode) {
        self.shared.mode.send_replace(mode);
    }

    /// Spares all other requests from the faults that are set from now on.
    pub fn narrow_to(&self, part_of_url: &'static str) {
        *self.shared.scope.lock().unwrap() = part_of_url;
    }

    pub fn traffic<T>(&self, read: impl FnOnce(&Traffic) -> T) -> T {
        read(&self.shared.traffic.lock().unwrap())
    }
}

async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    // Answers are read here, and passed on without their headers.
    head.headers.remove("accept-encoding");
    let Ok(body) = to_bytes(body, usize::MAX).await else {
        return broken();
    };
    let is_write = head.method != Method::GET;
    let is_watch = head
        .uri
        .query()
        .is_some_and(|query| query.contains("watch=true"));
    let mode = shared.fault_on(&head.uri.to_string(), *shared.mode.borrow());
    let (term, serial) = {
        let mut traffic = shared.traffic.lock().unwrap();
        traffic.requests += 1;
        traffic.faulted += u32::from(mode != Mode::Pass);
        traffic.pod_lists += u32::from(head.uri.path() == "/api/v1/pods" && !is_watch);
        traffic.writes_under_way += u32::from(is_write);
        (traffic.term, traffic.requests)
    };
    // A task of its own, so that it goes on when the sender hangs up.
    let exchange = tokio::spawn(async move {
        let (client, url) = &shared.upstream;
        let outgoing = client
            .request(head.method, format!("{url}{}", head.uri))
            .headers(head.headers)
            .body(body);
        let response = match (shared.delay(mode).await, is_watch) {
            (Some(fault), _) => fault,
            (None, true) => match outgoing.timeout(Duration::from_secs(600)).send().await {
                Ok(answer) => Watch::relay(shared.clone(), serial, answer),
                Err(_) => broken(),
            },
            (None, false) => shared
                .relay(outgoing, is_write.then_some(term))
                .await
                .unwrap_or_else(|_| broken()),
        };
        shared.traffic.lock().unwrap().writes_under_way -= u32::from(is_write);
        response
    });
    exchange.await.unwrap()
}

impl Shared {
    fn fault_on(&self, url: &str, mode: Mode) -> Mode {
        match url.contains(*self.scope.lock().unwrap()) {
            true => mode,
            false => Mode::Pass,
        }
    }

    /// The answer, if the fault gives one.
    async fn delay(&self, mode: Mode) -> Option<Response> {
        match mode {
            Mode::Pass | Mode::Expire => {}
            Mode::Slow => tokio::time::sleep(SLOWNESS).await,
            Mode::Hang => drop(
                self.mode
                    .subscribe()
                    .wait_for(|mode| *mode != Mode::Hang)
                    .await,
            ),
            Mode::Partition => return Some(broken()),
            Mode::Fail(code) => {
                return Some(
                    (code, [("retry-after", "1")], status(code).to_string()).into_response(),
                );
            }
        }
        None
    }

    async fn relay(
        &self,
        outgoing: reqwest::RequestBuilder,
        written_in: Option<i64>,
    ) -> reqwest::Result<Response> {
        let answer = outgoing.send().await?;
        let (code, body) = (answer.status(), answer.bytes().await?);
        if let Some(term) = written_in.filter(|_| code.is_success()) {
            let object: Value = serde_json::from_slice(&body).unwrap();
            if let Some(transitions) = object["spec"]["leaseTransitions"].as_i64() {
                self.traffic.lock().unwrap().term = transitions + 1;
            }
            self.ledger.lock().unwrap().push(Written { term, object });
        }
        Ok((code, body).into_response())
    }
}

struct Watch {
    shared: Arc<Shared>,
    serial: u64,
    answer: reqwest::Response,
}

impl Watch {
    fn relay(shared: Arc<Shared>, serial: u64, answer: reqwest::Response) -> Response {
        let code = answer.status();
        shared
            .traffic
            .lock()
            .unwrap()
            .watches
            .insert(serial, answer.url().path().into());
        let chunks = stream::unfold(
            Some(Self {
                shared,
                serial,
                answer,
            }),
            async |watch| {
                let mut watch = watch?;
                let mut modes = watch.shared.mode.subscribe();
                let (shared, path) = (watch.shared.clone(), watch.answer.url().path().to_owned());
                let cut = async {
                    *modes
                        .wait_for(|mode| {
                            !matches!(
                                shared.fault_on(&path, *mode),
                                Mode::Pass | Mode::Hang | Mode::Slow
                            )
                        })
                        .await
                        .unwrap()
                };
                let chunk = tokio::select! {
                    biased;
                    mode = cut => return Some((Self::last_words(mode), None)),
                    chunk = watch.answer.chunk() => chunk.ok()??,
                };
                let mode = shared.fault_on(&path, *shared.mode.borrow());
                watch.shared.delay(mode).await;
                Some((Ok(chunk.to_vec()), Some(watch)))
            },
        );
        (code, Body::from_stream(chunks)).into_response()
    }

    fn last_words(mode: Mode) -> io::Result<Vec<u8>> {
        let expired = json!({"type": "ERROR", "object": status(StatusCode::GONE)});
        (mode == Mode::Expire)
            .then(|| format!("\n{expired}\n").into())
            .ok_or(io::ErrorKind::ConnectionReset.into())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.shared
            .traffic
            .lock()
            .unwrap()
            .watches
            .remove(&self.serial);
    }
}

fn status(code: StatusCode) -> Value {
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code.as_u16(), "reason": "Injected", "message": "injected", "details": {"retryAfterSeconds": 1}})
}

fn broken() -> Response {
    Body::from_stream(stream::iter([Err::<Vec<u8>, _>(io::Error::from(
        io::ErrorKind::ConnectionReset,
    ))]))
    .into_response()
}
