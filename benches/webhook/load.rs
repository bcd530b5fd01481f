//! A closed-loop HTTP client that does as little as it can, so that it hides none of the server's
//! cost.

use std::{
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use rustls::{ClientConfig, RootCertStore, pki_types::CertificateDer};
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::{TlsConnector, client::TlsStream};

pub struct Client(Vec<TlsStream<TcpStream>>);

pub struct Sample {
    pub per_second: f64,
    pub p99: Duration,
}

pub fn request(path: &str, body: &Value) -> String {
    let body = body.to_string();
    let length = body.len();
    format!(
        "POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n\
         content-length: {length}\r\n\r\n{body}"
    )
}

impl Client {
    pub async fn connect(
        address: SocketAddr,
        trusted: &CertificateDer<'_>,
        connections: usize,
    ) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add(trusted.clone()).unwrap();
        let config = ClientConfig::builder_with_provider(headroom::internals::crypto_provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let tls = TlsConnector::from(Arc::new(config));
        let mut streams = Vec::new();
        for _ in 0..connections {
            let stream = TcpStream::connect(address).await.unwrap();
            stream.set_nodelay(true).unwrap();
            streams.push(tls.connect(address.ip().into(), stream).await.unwrap());
        }
        Self(streams)
    }

    /// Every answer must be a 200 whose body holds `expected`.
    pub async fn run(&mut self, request: &str, expected: &str, time: Duration) -> Sample {
        let started = Instant::now();
        let connections = self.0.iter_mut().map(async |stream| {
            let (mut latencies, mut answer) = (Vec::new(), Vec::with_capacity(16 << 10));
            while started.elapsed() < time {
                let sent = Instant::now();
                let body = exchange(stream, request, &mut answer).await;
                latencies.push(sent.elapsed());
                assert!(body.contains(expected), "{body}");
            }
            latencies
        });
        let mut latencies = futures::future::join_all(connections).await.concat();
        let per_second = latencies.len() as f64 / started.elapsed().as_secs_f64();
        latencies.sort();
        Sample {
            per_second,
            p99: latencies[latencies.len() * 99 / 100],
        }
    }
}

async fn exchange<'a>(
    stream: &mut TlsStream<TcpStream>,
    request: &str,
    answer: &'a mut Vec<u8>,
) -> &'a str {
    stream.write_all(request.as_bytes()).await.unwrap();
    stream.flush().await.unwrap();
    answer.clear();
    while complete_body(answer).is_none() {
        assert!(
            stream.read_buf(answer).await.unwrap() > 0,
            "the server hung up"
        );
    }
    assert!(answer.starts_with(b"HTTP/1.1 200"));
    complete_body(answer).unwrap()
}

fn complete_body(answer: &[u8]) -> Option<&str> {
    let (head, body) = std::str::from_utf8(answer).ok()?.split_once("\r\n\r\n")?;
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "))?;
    (length.parse() == Ok(body.len())).then_some(body)
}

impl Sample {
    pub fn median(samples: &[Self]) -> Self {
        let median = |field: fn(&Self) -> f64| {
            let mut values: Vec<_> = samples.iter().map(field).collect();
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        };
        Self {
            per_second: median(|sample| sample.per_second),
            p99: Duration::from_secs_f64(median(|sample| sample.p99.as_secs_f64())),
        }
    }
}
