//! How other programs reach the operator: its Service, its certificate and its servers.

use std::{
    net::{IpAddr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use super::values::{dns_label, duration, period};
use crate::{
    api::keys::MANAGER,
    runtime::{
        certificates::{CertificateFiles, CertificateOptions, Certificates},
        cluster::Cluster,
        server::Server,
        tasks::Tasks,
        webhook::{self, Configuration, Endpoint, Webhooks},
    },
};

/// Where openFuyao's Deployment mounts its certificate.
const DEFAULT_CERTIFICATE: &str = "/etc/webhook/certs/server.pem";
const DEFAULT_KEY: &str = "/etc/webhook/certs/key.pem";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Serving")]
pub struct ServingFlags {
    /// The port that serves the admission webhooks
    #[arg(long = "webhookPort", default_value_t = 9443, value_name = "PORT")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    webhook_port: u16,
    /// The address that serves them; :: is every address
    #[arg(long, default_value = "::", value_name = "IP")]
    webhook_bind_address: IpAddr,
    /// Serve this PEM certificate chain, reloaded on change, in place of the operator's own
    /// [default: /etc/webhook/certs/server.pem, if it exists]
    #[arg(long = "webhookTlsCertFile", value_name = "FILE")]
    certificate_file: Option<PathBuf>,
    /// Its PEM private key [default: /etc/webhook/certs/key.pem]
    #[arg(long = "webhookTlsKeyFile", value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The Service in front of the operator
    #[arg(long = "webhookSvcName", default_value = MANAGER, value_parser = dns_label, value_name = "NAME")]
    service_name: String,
    /// That Service's namespace [default: --namespace]
    #[arg(long = "webhookSvcNamespace", value_parser = dns_label, value_name = "NAME")]
    service_namespace: Option<String>,
    /// Register the webhook at this base URL in place of the Service, to run outside the cluster
    #[arg(long, value_parser = https_url, value_name = "URL")]
    webhook_url: Option<reqwest::Url>,
    /// How long each serving certificate is valid. A new one takes over twice in that time
    #[arg(long, default_value = "8760h", value_parser = period, value_name = "DURATION")]
    certificate_lifetime: Duration,
    /// How long to keep serving after SIGTERM, while the Service stops sending requests. Each answer
    /// then closes its connection, which moves the API server to another replica
    #[arg(long, default_value = "0s", value_parser = duration, value_name = "DURATION")]
    pub shutdown_delay: Duration,
}

impl ServingFlags {
    fn certificate_files(&self) -> Option<CertificateFiles> {
        let (certificate, key) = (self.certificate_file.clone(), self.key_file.clone());
        let given = certificate.is_some() || key.is_some();
        (given || Path::new(DEFAULT_CERTIFICATE).exists()).then(|| CertificateFiles {
            certificate: certificate.unwrap_or_else(|| DEFAULT_CERTIFICATE.into()),
            key: key.unwrap_or_else(|| DEFAULT_KEY.into()),
        })
    }
}

fn https_url(text: &str) -> Result<reqwest::Url, &'static str> {
    let plain = |url: &reqwest::Url| {
        url.scheme() == "https" && url.query().is_none() && url.password().is_none()
    };
    text.parse()
        .ok()
        .filter(plain)
        .ok_or("expected a URL such as https://192.0.2.1:9443")
}

/// What the servers of one process share.
pub struct Serving {
    flags: ServingFlags,
    service_namespace: String,
    /// These outlive the cluster's tasks by `--shutdown-delay`.
    pub servers: Tasks,
    certificates: Option<Certificates>,
    webhook_server: Option<WebhookServer>,
}

/// The one server of all admission webhooks.
#[derive(Clone)]
pub struct WebhookServer {
    pub routes: Arc<Webhooks>,
    endpoint: Endpoint,
    certificates: Certificates,
}

impl WebhookServer {
    /// Keeps `configuration` pointing at this server, and trusting its certificate.
    pub fn keep_registered(&self, cluster: &Cluster, configuration: Configuration) {
        configuration.keep_registered(cluster, &self.endpoint, &self.certificates);
    }
}

impl Serving {
    pub fn new(flags: ServingFlags, namespace: &str, servers: Tasks) -> Self {
        let service_namespace = flags
            .service_namespace
            .as_deref()
            .unwrap_or(namespace)
            .to_owned();
        Self {
            flags,
            service_namespace,
            servers,
            certificates: None,
            webhook_server: None,
        }
    }

    pub fn service_host(&self) -> String {
        format!("{}.{}.svc", self.flags.service_name, self.service_namespace)
    }

    /// The webhook server, which listens from the first call on.
    pub async fn webhook_server(&mut self, cluster: &Cluster) -> anyhow::Result<WebhookServer> {
        if let Some(server) = &self.webhook_server {
            return Ok(server.clone());
        }
        let address = SocketAddr::new(self.flags.webhook_bind_address, self.flags.webhook_port);
        let listener = Server::bind("webhook", address).await?;
        let certificates = match self.flags.certificate_files() {
            Some(files) => files.follow(&cluster.tasks).await?,
            None => self.certificates(cluster)?,
        };
        let routes = Webhooks::new(&cluster.metrics)?;
        listener
            .limits(webhook::LIMITS)
            .wind_down_after(&cluster.tasks)
            .tls(certificates.server_config()?)
            .spawn(&self.servers, routes.router());
        let endpoint = match &self.flags.webhook_url {
            Some(url) => Endpoint::BaseUrl(url.to_string()),
            None => Endpoint::Service {
                namespace: self.service_namespace.clone(),
                name: self.flags.service_name.clone(),
            },
        };
        let server = WebhookServer {
            routes,
            endpoint,
            certificates,
        };
        Ok(self.webhook_server.insert(server).clone())
    }

    /// The certificate that the operator issues itself, from the first call on.
    pub fn certificates(&mut self, cluster: &Cluster) -> prometheus::Result<Certificates> {
        if let Some(certificates) = &self.certificates {
            return Ok(certificates.clone());
        }
        let service = self.service_host();
        let mut names = vec![
            format!("{service}.cluster.local"),
            service,
            "localhost".into(),
            "127.0.0.1".into(),
        ];
        let outside = self
            .flags
            .webhook_url
            .as_ref()
            .and_then(reqwest::Url::host_str);
        names.extend(outside.map(|host| host.trim_matches(['[', ']']).to_owned()));
        let options = CertificateOptions {
            names,
            lifetime: self.flags.certificate_lifetime,
        };
        Ok(self
            .certificates
            .insert(Certificates::managed(cluster, options)?)
            .clone())
    }
}
