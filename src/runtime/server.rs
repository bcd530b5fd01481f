//! HTTP servers, plain or TLS, with bounded connections and time.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures::FutureExt;
use http::{HeaderValue, StatusCode, header::CONNECTION};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use tracing::{debug, info, warn};

use super::tasks::Tasks;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(3);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);
/// Bounds a request's head, and what a connection buffers.
const BUFFER_BYTES: usize = 64 << 10;

/// Bodies are bounded by each route, which can say what was too large.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Further connections wait in the kernel's backlog.
    pub connections: usize,
    /// How long a connection may go without sending the head of a request.
    pub idle: Duration,
    /// From the head of a request to its response, the upload included.
    pub request: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 64,
            idle: Duration::from_secs(10),
            request: Duration::from_secs(10),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address} for {name}")]
pub struct ListenError {
    name: &'static str,
    address: SocketAddr,
    source: io::Error,
}

pub struct Server {
    name: &'static str,
    listener: TcpListener,
    address: SocketAddr,
    limits: Limits,
    tls: Option<TlsAcceptor>,
    work: Option<Tasks>,
}

impl Server {
    /// `[::]` means every address, so on a host without IPv6 it falls back to `0.0.0.0`.
    pub async fn bind(name: &'static str, address: SocketAddr) -> Result<Self, ListenError> {
        let mut bound = TcpListener::bind(address).await;
        if address.ip().is_unspecified()
            && bound
                .as_ref()
                .is_err_and(|error| error.kind() != io::ErrorKind::AddrInUse)
        {
            bound = TcpListener::bind(SocketAddr::from(([0; 4], address.port()))).await;
        }
        let failed = |source| ListenError {
            name,
            address,
            source,
        };
        let listener = bound.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        Ok(Self {
            name,
            listener,
            address,
            limits: Limits::default(),
            tls: None,
            work: None,
        })
    }

    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    pub fn tls(self, config: Arc<rustls::ServerConfig>) -> Self {
        Self {
            tls: Some(config.into()),
            ..self
        }
    }

    /// Once `work` stops, each response ends its connection. Busy clients thus move to another
    /// replica before this one closes a connection under them.
    pub fn wind_down_after(self, work: &Tasks) -> Self {
        Self {
            work: Some(work.clone()),
            ..self
        }
    }

    /// Serves until `tasks` stops, then lets requests under way finish.
    pub fn spawn(self, tasks: &Tasks, router: Router) {
        info!(server = self.name, address = %self.address, tls = self.tls.is_some(), "listening");
        let (deadline, work) = (self.limits.request, Arc::new(self.work.clone()));
        let router = router.layer(axum::middleware::from_fn(move |request, next| {
            respond(request, next, deadline, work.clone())
        }));
        tasks.spawn_graceful(self.name, self.accept(router, tasks.clone()));
    }

    async fn accept(self, router: Router, tasks: Tasks) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if connections.len() < self.limits.connections => match accepted {
                    Ok((stream, _)) => {
                        let connection = Connection { router: router.clone(), idle: self.limits.idle, tasks: tasks.clone() };
                        connections.spawn(connection.open(stream, self.tls.clone()));
                    }
                    Err(error) => {
                        warn!(server = self.name, %error, "cannot accept a connection");
                        tokio::time::sleep(ACCEPT_RETRY).await;
                    }
                },
                Some(_) = connections.join_next() => {}
                () = tasks.stopping() => break,
            }
        }
        drop(self.listener);
        let _ = timeout(DRAIN_TIMEOUT, async {
            while connections.join_next().await.is_some() {}
        })
        .await;
    }
}

async fn respond(
    request: Request,
    next: Next,
    deadline: Duration,
    work: Arc<Option<Tasks>>,
) -> Response {
    // hyper's buffer is no exact bound: it takes what one read brings.
    let headers = request.headers().iter();
    let header_bytes: usize =
        (headers.map(|(name, value)| name.as_str().len() + value.len())).sum();
    if header_bytes + request.uri().to_string().len() > BUFFER_BYTES {
        let message = format!("the request's headers take more than {BUFFER_BYTES} bytes\n");
        return (StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, message).into_response();
    }
    let mut response = timeout(deadline, next.run(request))
        .await
        .unwrap_or_else(|_| {
            let message = format!("the request took more than {deadline:?}\n");
            (StatusCode::REQUEST_TIMEOUT, message).into_response()
        });
    if let Some(work) = &*work
        && work.stopping().now_or_never().is_some()
    {
        let close = HeaderValue::from_static("close");
        response.headers_mut().insert(CONNECTION, close);
    }
    response
}

struct Connection {
    router: Router,
    idle: Duration,
    tasks: Tasks,
}

impl Connection {
    async fn open(self, stream: TcpStream, tls: Option<TlsAcceptor>) {
        // Only latency suffers if this fails.
        let _ = stream.set_nodelay(true);
        let Some(tls) = tls else {
            return self.serve(stream).await;
        };
        match timeout(HANDSHAKE_TIMEOUT, tls.accept(stream)).await {
            Ok(Ok(stream)) => self.serve(stream).await,
            Ok(Err(error)) => debug!(%error, "a TLS handshake failed"),
            Err(_) => debug!("a TLS handshake timed out"),
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let connection = hyper::server::conn::http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.idle)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(self.router));
        tokio::pin!(connection);
        let ended = tokio::select! {
            ended = &mut connection => ended,
            () = self.tasks.stopping() => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = ended {
            debug!(%error, "a connection ended early");
        }
    }
}

#[cfg(test)]
mod tests {
    use axum::routing::post;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    const BRIEF: Duration = Duration::from_millis(200);
    const WHOLE_REQUEST: &str =
        "POST / HTTP/1.1\r\nconnection: close\r\ncontent-length: 2\r\n\r\nhi";

    async fn echo_server(limits: Limits) -> SocketAddr {
        let server = Server::bind("echo", ([127, 0, 0, 1], 0).into())
            .await
            .unwrap();
        let address = server.address;
        let router = Router::new().route("/", post(async |body: String| body));
        server.limits(limits).spawn(&Tasks::default(), router);
        address
    }

    async fn send(address: SocketAddr, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }

    async fn read_until_closed(stream: &mut TcpStream) -> String {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        answer
    }

    #[tokio::test]
    async fn a_stalled_upload_times_out() {
        let address = echo_server(Limits {
            request: BRIEF,
            ..Limits::default()
        })
        .await;
        let mut stalled = send(address, WHOLE_REQUEST.trim_end_matches('i')).await;
        assert!(
            read_until_closed(&mut stalled)
                .await
                .starts_with("HTTP/1.1 408")
        );
    }

    #[tokio::test]
    async fn headers_past_the_limit_are_refused() {
        let address = echo_server(Limits::default()).await;
        for (count, bytes, status) in [
            (1, 60_000, "200"),
            (1, 66_000, "431"),
            (1, 100_000, "431"),
            (50, 2000, "431"),
        ] {
            let padding = format!("\r\nx-padding: {}", "a".repeat(bytes)).repeat(count);
            let request = WHOLE_REQUEST.replacen("\r\n", &format!("{padding}\r\n"), 1);
            let mut line = [0; 12];
            let mut stream = send(address, &request).await;
            stream.read_exact(&mut line).await.unwrap();
            assert_eq!(&line[9..], status.as_bytes(), "{count} of {bytes}");
        }
    }

    #[tokio::test]
    async fn a_silent_connection_is_closed() {
        let address = echo_server(Limits {
            idle: BRIEF,
            ..Limits::default()
        })
        .await;
        assert_eq!(read_until_closed(&mut send(address, "").await).await, "");
    }

    #[tokio::test]
    async fn a_connection_past_the_limit_waits_for_its_turn() {
        let address = echo_server(Limits {
            connections: 1,
            ..Limits::default()
        })
        .await;
        let first = send(address, "").await;
        let mut second = send(address, WHOLE_REQUEST).await;
        assert!(timeout(BRIEF, second.read_u8()).await.is_err());
        drop(first);
        assert!(read_until_closed(&mut second).await.ends_with("hi"));
    }
}
