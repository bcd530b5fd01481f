//! Scrapes usage from the kubelets of colocation nodes.

use std::{collections::HashMap, net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use futures::{StreamExt, stream};
use http_body_util::{BodyExt, Limited};
use hyper_util::rt::TokioExecutor;
use kube::{
    Client,
    client::{Body, ConfigExt},
};
use prometheus::IntCounterVec;
use tower::{BoxError, ServiceBuilder};
use tracing::{debug, warn};

use super::{ingest::Ingest, kubelet_metrics, rates::Rates};
use crate::{
    colocation::offers::Publisher,
    model::state::NodeName,
    runtime::{client::transport, cluster::Cluster, describe, now, tasks::every},
};

const CONCURRENT_SCRAPES: usize = 32;
const DEADLINE: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 4 << 20;

#[derive(Clone, Copy)]
pub struct ScrapeSettings {
    pub access: KubeletAccess,
    pub period: Duration,
}

#[derive(Clone, Copy)]
pub enum KubeletAccess {
    ApiServer,
    Direct { verify_certificate: bool },
}

struct Scraper {
    ingest: Ingest,
    publisher: Arc<Publisher>,
    scrapes: IntCounterVec,
    settings: ScrapeSettings,
    /// Outside the API rate limit: the period and the concurrency bound these requests.
    client: Client,
}

#[derive(Default)]
struct Target {
    rates: Rates,
    is_failing: bool,
}

pub fn start(
    cluster: &Cluster,
    settings: ScrapeSettings,
    ingest: Ingest,
    publisher: Arc<Publisher>,
) -> anyhow::Result<()> {
    let config = kube::Config::clone(&cluster.config);
    let client = match settings.access {
        KubeletAccess::ApiServer => transport(config)?,
        KubeletAccess::Direct { verify_certificate } => direct_client(config, verify_certificate)?,
    };
    let scraper = Arc::new(Scraper {
        ingest,
        publisher,
        scrapes: cluster.metrics.counters(
            "headroom_kubelet_scrapes_total",
            "Scrapes of kubelets.",
            &["result"],
        )?,
        settings,
        client,
    });
    cluster.spawn_while_leading("kubelet scraper", move || {
        scraper.clone().scrape_periodically()
    });
    Ok(())
}

/// Sends the cluster's credentials to whichever address a request names.
fn direct_client(mut config: kube::Config, verify_certificate: bool) -> kube::Result<Client> {
    config.accept_invalid_certs = !verify_certificate;
    config.tls_server_name = None;
    // An idle connection to each of thousands of nodes would cost more than the handshakes.
    let connections = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_max_idle_per_host(0)
        .build::<_, Body>(config.rustls_https_connector()?);
    let service = ServiceBuilder::new()
        .option_layer(config.auth_layer()?)
        .map_err(BoxError::from)
        .service(connections);
    Ok(Client::new(service, config.default_namespace))
}

impl Scraper {
    async fn scrape_periodically(self: Arc<Self>) {
        let mut targets = HashMap::<NodeName, Target>::new();
        let mut periods = every(self.settings.period);
        loop {
            periods.tick().await;
            let due: Vec<_> = (self.kubelets().into_iter())
                .map(|(name, address)| {
                    self.visit(targets.remove(&name).unwrap_or_default(), name, address)
                })
                .collect();
            targets = stream::iter(due)
                .buffer_unordered(CONCURRENT_SCRAPES)
                .collect()
                .await;
        }
    }

    fn kubelets(&self) -> Vec<(NodeName, Option<SocketAddr>)> {
        let state = self.ingest.state.read();
        let address = |name: &str| {
            Some(
                state
                    .node(name)?
                    .facts
                    .as_ref()
                    .filter(|facts| facts.colocation)?
                    .kubelet,
            )
        };
        state
            .node_names()
            .into_iter()
            .filter_map(|name| address(&name).map(|address| (name, address)))
            .collect()
    }

    async fn visit(
        &self,
        mut target: Target,
        name: NodeName,
        address: Option<SocketAddr>,
    ) -> (NodeName, Target) {
        let fetched = tokio::time::timeout(DEADLINE, self.fetch(&name, address))
            .await
            .context("the kubelet did not answer in time");
        let outcome = fetched
            .flatten()
            .and_then(|text| Ok(kubelet_metrics::parse(&text, now())?));
        let was_failing = std::mem::replace(&mut target.is_failing, outcome.is_err());
        self.scrapes
            .with_label_values(&[if target.is_failing { "failed" } else { "ok" }])
            .inc();
        match outcome {
            Ok(scrape) => {
                // Usage is timed by our clock, of which the kubelet's is only a witness.
                let clock = &self.ingest.clock;
                (scrape.node.cpu).inspect(|counter| _ = clock.shift_for(counter.at));
                if let Some(usage) = target.rates.advance(scrape, clock.now())
                    && self.publisher.is_acting()
                    && self
                        .ingest
                        .record(&mut self.ingest.state.write(), &name, &usage)
                        .is_ok()
                {
                    self.publisher.shrink_at_once(&name);
                }
            }
            Err(error) if was_failing => debug!(
                node = &*name,
                error = describe(&*error),
                "cannot scrape a kubelet"
            ),
            Err(error) => warn!(
                node = &*name,
                error = describe(&*error),
                "cannot scrape a kubelet"
            ),
        }
        (name, target)
    }

    async fn fetch(&self, name: &str, address: Option<SocketAddr>) -> anyhow::Result<String> {
        let url = match self.settings.access {
            KubeletAccess::ApiServer => format!("/api/v1/nodes/{name}/proxy/metrics/resource"),
            KubeletAccess::Direct { .. } => format!(
                "https://{}/metrics/resource",
                address.context("the node has no IP address")?
            ),
        };
        let response = self
            .client
            .send(http::Request::get(url).body(Body::empty())?)
            .await?;
        ensure!(
            response.status().is_success(),
            "the answer was {}",
            response.status()
        );
        let body = Limited::new(response.into_body(), MAX_REPLY_BYTES)
            .collect()
            .await
            .map_err(anyhow::Error::from_boxed)?;
        Ok(String::from_utf8(body.to_bytes().into())?)
    }
}
