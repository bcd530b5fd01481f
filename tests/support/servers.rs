//! Loopback servers: plain, or with a self-signed certificate.

use std::sync::Arc;

use axum::Router;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use rustls::pki_types::PrivateKeyDer;
use tokio::{net::TcpListener, task::JoinSet};

/// Serves until the test ends, and returns the URL.
pub async fn serve(router: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

/// Stops when dropped.
pub struct TlsServer {
    pub port: u16,
    pub certificate_pem: String,
    _task: JoinSet<()>,
}

pub async fn serve_tls(router: Router) -> TlsServer {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
    let config = rustls::ServerConfig::builder_with_provider(super::crypto_provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| {
            builder
                .with_no_client_auth()
                .with_single_cert(vec![issued.cert.der().clone()], key)
        });
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, service) = (
        listener.local_addr().unwrap().port(),
        TowerToHyperService::new(router),
    );
    let mut task = JoinSet::new();
    task.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            let (handshake, service) = (acceptor.accept(stream), service.clone());
            connections.spawn(async move {
                let stream = TokioIo::new(handshake.await.ok()?);
                hyper::server::conn::http1::Builder::new()
                    .serve_connection(stream, service)
                    .await
                    .ok()
            });
            while connections.try_join_next().is_some() {}
        }
    });
    TlsServer {
        port,
        certificate_pem: issued.cert.pem(),
        _task: task,
    }
}
