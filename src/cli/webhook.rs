//! Webhook: its flags and wiring.

use std::{
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
};

use kube::CustomResourceExt;

use super::{serving::Serving, values::dns_label};
use crate::{
    api::{Crd, colocation_profile::ColocationProfile},
    colocation::admission::{self, AdmissionCache, Endpoint, Settings},
    model::{
        quantity::QuantityError,
        units::{Amount, Bytes, Millicores, Resources},
    },
    runtime::{
        certificates::CertificateFiles,
        cluster::Cluster,
        crds::{self, Ownership},
        server::Server,
    },
};

/// Where openFuyao's Deployment mounts its certificate.
const DEFAULT_CERTIFICATE: &str = "/etc/webhook/certs/server.pem";
const DEFAULT_KEY: &str = "/etc/webhook/certs/key.pem";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Webhook")]
pub struct WebhookFlags {
    /// The port that serves /mutate and /validate
    #[arg(long = "webhookPort", default_value_t = 9443, value_name = "PORT")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    webhook_port: u16,
    /// The address that serves them
    #[arg(long, default_value = "::", value_name = "IP")]
    webhook_bind_address: IpAddr,
    /// Serve this certificate, reloaded on change, in place of the operator's own
    /// [default: /etc/webhook/certs/server.pem, if it exists]
    #[arg(long = "webhookTlsCertFile", value_name = "FILE")]
    certificate_file: Option<PathBuf>,
    /// Its private key [default: /etc/webhook/certs/key.pem]
    #[arg(long = "webhookTlsKeyFile", value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The scheduler for pods that have a QoS level [default: unchanged]
    #[arg(long, value_parser = scheduler_name, value_name = "NAME")]
    scheduler_name: Option<String>,
    /// The cpu request of a BE pod that asks for nothing
    #[arg(long, default_value = "100m", value_parser = positive::<Millicores>, value_name = "QUANTITY")]
    be_default_cpu: Millicores,
    /// The memory request of a BE pod that asks for nothing
    #[arg(long, default_value = "128Mi", value_parser = positive::<Bytes>, value_name = "QUANTITY")]
    be_default_memory: Bytes,
}

pub fn crds() -> Vec<Crd> {
    vec![ColocationProfile::crd()]
}

impl WebhookFlags {
    pub async fn start(&self, cluster: &Cluster, serving: &mut Serving) -> anyhow::Result<()> {
        let address = SocketAddr::new(self.webhook_bind_address, self.webhook_port);
        let server = Server::bind("webhook", address).await?;
        let certificates = match self.certificate_files() {
            Some(files) => files.follow(&cluster.tasks).await?,
            None => serving.certificates(cluster)?,
        };
        crds::install(cluster, crds(), Ownership::Ours).await?;
        let settings = Settings {
            namespace: cluster.options.namespace.clone(),
            scheduler_name: self.scheduler_name.clone(),
            be_defaults: Resources::new(self.be_default_cpu, self.be_default_memory),
        };
        let cache = AdmissionCache::watch(cluster).await;
        let router = admission::router(settings, cache, &cluster.metrics)?;
        server
            .limits(admission::LIMITS)
            .wind_down_after(&cluster.tasks)
            .tls(certificates.server_config()?)
            .spawn(&serving.servers, router);

        let endpoint = match &serving.flags.webhook_url {
            Some(url) => Endpoint::BaseUrl(url.to_string()),
            None => Endpoint::Service {
                namespace: serving.service_namespace.clone(),
                name: serving.flags.service_name.clone(),
            },
        };
        admission::keep_registered(cluster, &endpoint, &certificates);
        Ok(())
    }

    fn certificate_files(&self) -> Option<CertificateFiles> {
        let (certificate, key) = (self.certificate_file.clone(), self.key_file.clone());
        let given = certificate.is_some() || key.is_some();
        (given || Path::new(DEFAULT_CERTIFICATE).exists()).then(|| CertificateFiles {
            certificate: certificate.unwrap_or_else(|| DEFAULT_CERTIFICATE.into()),
            key: key.unwrap_or_else(|| DEFAULT_KEY.into()),
        })
    }
}

fn scheduler_name(text: &str) -> Result<String, String> {
    text.split('.')
        .try_for_each(|label| dns_label(label).map(drop))?;
    Ok(text.into())
}

fn positive<A: Amount + std::str::FromStr<Err = QuantityError>>(text: &str) -> Result<A, String> {
    let amount: A = text.parse().map_err(|error| format!("{error}"))?;
    (amount.get() > 0)
        .then_some(amount)
        .ok_or_else(|| "expected an amount above 0".into())
}
