//! Throughput and latency of the webhook, as ratios to an empty handler on the same TLS server.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod load;
mod reviews;

use std::{
    net::{SocketAddr, TcpListener},
    time::Duration,
};

use axum::{body::Bytes, routing::post};
use headroom::internals::{
    AdmissionCache, Certificates, Identity, LIMITS, Ledger, Metrics, Resources, Server, Settings,
    Tasks, Webhooks, serve as serve_admission,
};
use load::{Client, Sample};

const CONNECTIONS: usize = 8;
const ROUNDS: usize = 25;
const ROUND: Duration = Duration::from_millis(200);

fn main() {
    println!("5 KB pods, {CONNECTIONS} connections, the median of {ROUNDS} rounds of {ROUND:?}");
    println!("\nTwo server threads, the fewest that the operator runs with:");
    measure(2);
    println!("\nOne server thread, which is then the only bottleneck:");
    measure(1);
}

fn measure(server_threads: usize) {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (chain, key) = (issued.cert.pem(), issued.signing_key.serialize_pem());
    let identity = Identity::from_pem(chain.as_bytes(), key.as_bytes(), String::new()).unwrap();
    let server = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(server_threads)
        .enable_all()
        .build()
        .unwrap();
    let address = server.block_on(serve(identity));
    let sender = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    sender.block_on(async {
        compare(Client::connect(address, issued.cert.der(), CONNECTIONS).await).await
    })
}

async fn serve(identity: Identity) -> SocketAddr {
    let certificates = Certificates::default();
    certificates.replace(identity);
    let settings = Settings {
        namespace: support::NAMESPACE.into(),
        scheduler_name: None,
        level_priorities: false,
        be_defaults: Resources::new("100m".parse().unwrap(), "128Mi".parse().unwrap()),
    };
    let webhooks = Webhooks::new(&Metrics::default()).unwrap();
    let mut ledger = Ledger::new(Default::default());
    ledger.rules.gates = true;
    let cache = AdmissionCache::new(settings, Default::default(), ledger.into());
    serve_admission(&webhooks, &cache.into());
    let router = webhooks
        .router()
        .route("/empty", post(async |_: Bytes| "{}"));
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let tasks = Tasks::default();
    Server::bind("webhook", address)
        .await
        .unwrap()
        .limits(LIMITS)
        .wind_down_after(&tasks)
        .tls(certificates.server_config().unwrap())
        .spawn(&tasks, router);
    address
}

async fn compare(mut client: Client) {
    let (be, plain) = (
        |count| reviews::creation(Some("BE"), count),
        reviews::creation(None, 1),
    );
    let cases = [
        ("empty handler", load::request("/empty", &be(1)), "{}"),
        ("no level", load::request("/mutate", &plain), r#"{"uid""#),
        (
            "BE, 1 container",
            load::request("/mutate", &be(1)),
            "JSONPatch",
        ),
        (
            "BE, 3 containers",
            load::request("/mutate", &be(3)),
            "JSONPatch",
        ),
    ];
    let mut samples = cases.each_ref().map(|_| Vec::new());
    // Short rounds in turn, so that whatever else the machine does hits every case alike.
    for _ in 0..ROUNDS {
        for ((_, request, expected), samples) in cases.iter().zip(&mut samples) {
            samples.push(client.run(request, expected, ROUND).await);
        }
    }

    println!(
        "{:20} {:>10} {:>7} {:>8} {:>7}",
        "", "requests/s", "ratio", "p99", "ratio"
    );
    let medians = samples.map(|samples| Sample::median(&samples));
    for ((name, ..), sample) in cases.iter().zip(&medians) {
        let slower = medians[0].per_second / sample.per_second;
        let later = sample.p99.div_duration_f64(medians[0].p99);
        let (rate, p99) = (sample.per_second, sample.p99.as_micros());
        println!("{name:20} {rate:10.0} {slower:6.2}x {p99:5} µs {later:6.2}x");
    }
}
