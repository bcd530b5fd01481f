//! The operator's own certificate, and one given as files.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
};

use rustls::{
    ClientConfig, NamedGroup, RootCertStore,
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::TlsConnector;

use super::{ONLY_WEBHOOK, admit, at_level, ca_bundle, call, ordinary, review};
use support::{ControlPlane, NAMESPACE, Operator, Signal, crypto_provider, eventually};

/// Does a Service's job: each new connection goes to the port in `target`.
async fn start_service(target: Arc<AtomicU16>) -> (String, JoinSet<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let flag = format!("--webhook-url=https://{}", listener.local_addr().unwrap());
    let mut server = JoinSet::new();
    server.spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let port = target.load(Ordering::Relaxed);
            tokio::spawn(async move {
                let mut replica = TcpStream::connect(("127.0.0.1", port)).await?;
                tokio::io::copy_bidirectional(&mut client, &mut replica).await
            });
        }
    });
    (flag, server)
}

/// A BE pod fails closed, so any failed call to the webhook shows.
async fn burst_of_be_pods(plane: &ControlPlane) {
    let pod = at_level("BE", ordinary("a"));
    for admitted in futures::future::join_all((0..3).map(|_| admit(plane, &pod))).await {
        assert_eq!(admitted.unwrap()["status"]["qosClass"], "BestEffort");
    }
}

async fn expiry(operator: &Operator) -> f64 {
    let metrics = operator.metrics().await;
    metrics.sum("headroom_certificate_expiry_timestamp_seconds", &[])
}

#[tokio::test]
async fn no_request_fails_while_the_certificate_is_renewed_and_a_replica_leaves() {
    let plane = ControlPlane::start().await;
    plane.install(&["webhook"]);
    let target = Arc::new(AtomicU16::new(0));
    let (url, _service) = start_service(target.clone()).await;
    let flags = [
        ONLY_WEBHOOK,
        &url,
        "--certificate-lifetime=28s",
        "--shutdown-delay=3s",
    ];
    let mut leader = Operator::start(&plane, &flags).await;
    target.store(leader.webhook_port, Ordering::Relaxed);
    let first_expiry = expiry(&leader).await;
    let standby = Operator::start(&plane, &flags).await;
    let pod = at_level("BE", ordinary("a"));
    eventually("the API server to call the webhook", async || {
        let admitted = admit(&plane, &pod).await.ok()?;
        (admitted["status"]["qosClass"] == "BestEffort").then_some(())
    })
    .await;

    let (first_bundle, creation) = (ca_bundle(&plane).await, review("CREATE", "default", &pod));
    eventually("both replicas to serve a new certificate", async || {
        burst_of_be_pods(&plane).await;
        let mut renewed = true;
        for replica in [&leader, &standby] {
            renewed &= expiry(replica).await > first_expiry;
            // The API server keeps its connections, so it alone would try few handshakes.
            call(replica, &ca_bundle(&plane).await, &creation)
                .await
                .unwrap();
        }
        renewed.then_some(())
    })
    .await;
    let bundle = ca_bundle(&plane).await;
    assert_ne!(bundle, first_bundle);

    target.store(standby.webhook_port, Ordering::Relaxed);
    leader.process.signal(Signal::TERM);
    let mut sent_clients_away = false;
    while leader.process.exit_status().is_none() {
        burst_of_be_pods(&plane).await;
        let answer = call(&leader, &bundle, &creation).await;
        sent_clients_away |= answer.is_ok_and(|answer| answer.headers().contains_key("connection"));
    }
    burst_of_be_pods(&plane).await;
    assert!(sent_clients_away);
}

#[tokio::test]
async fn a_client_that_prefers_p384_gets_a_cheaper_key_exchange() {
    let plane = ControlPlane::start().await;
    plane.install(&["webhook"]);
    let operator = Operator::start(&plane, &[ONLY_WEBHOOK]).await;
    let bundle = ca_bundle(&plane).await;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten());
    let mut provider = Arc::unwrap_or_clone(crypto_provider());
    (provider.kx_groups).sort_by_key(|group| group.name() != NamedGroup::secp384r1);
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();

    let socket = TcpStream::connect(("127.0.0.1", operator.webhook_port)).await;
    let connected = TlsConnector::from(Arc::new(config))
        .connect("127.0.0.1".try_into().unwrap(), socket.unwrap())
        .await
        .unwrap();
    let group = connected.get_ref().1.negotiated_key_exchange_group();
    assert_eq!(group.unwrap().name(), NamedGroup::X25519);
}

#[tokio::test]
async fn a_replica_is_unready_until_it_has_a_certificate() {
    let plane = ControlPlane::start().await;
    plane.install(&["webhook"]);
    let binding =
        format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{NAMESPACE}/rolebindings/headroom");
    plane.api.delete(&binding).await;
    let mut operator = Operator::spawn(&plane, &[ONLY_WEBHOOK]).await;
    let waiting = (503, "waiting for the serving certificate\n".to_owned());
    eventually("only the certificate to be missing", async || {
        operator
            .probe("/readyz")
            .await
            .filter(|answer| *answer == waiting)
    })
    .await;
    plane.install(&[]);
    operator.ready().await;
}

#[tokio::test]
async fn certificate_files_are_served_and_reloaded() {
    let plane = ControlPlane::start().await;
    plane.install(&["webhook"]);
    let file = |name| plane.directory().join(format!("given/{name}"));
    fs::create_dir(file("")).unwrap();
    let issue = || {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        fs::write(file("tls.key"), issued.signing_key.serialize_pem()).unwrap();
        fs::write(file("tls.crt"), issued.cert.pem()).unwrap();
        fs::write(file("ca.crt"), issued.cert.pem()).unwrap();
        issued.cert.pem()
    };
    let flags = [
        ONLY_WEBHOOK,
        "--webhookTlsCertFile=given/tls.crt",
        "-webhookTlsKeyFile=given/tls.key",
    ];

    let mut without_files =
        Operator::spawn(&plane, &[&flags[..], &["--leader-elect=false"]].concat()).await;
    assert!(!without_files.process.exited().await.success());
    assert!(
        without_files
            .process
            .log()
            .contains("cannot read given/tls.crt")
    );

    let first = issue();
    let operator = Operator::start_with_webhook(&plane, &flags).await;
    let creation = review("CREATE", "default", &ordinary("a"));
    fs::write(file("tls.key"), "torn").unwrap();
    eventually("the broken key to be noticed", async || {
        operator
            .process
            .log()
            .contains("keeping the previous certificate")
            .then_some(())
    })
    .await;
    call(&operator, &first, &creation).await.unwrap();

    let second = issue();
    eventually("the new certificate to be served and trusted", async || {
        call(&operator, &second, &creation).await.ok()?;
        (ca_bundle(&plane).await == second).then_some(())
    })
    .await;
    let secret = format!("/api/v1/namespaces/{NAMESPACE}/secrets/headroom-tls");
    assert!(plane.api.get(&secret).await.is_null());
}
