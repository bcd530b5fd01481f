//! Keeps the keyring in its Secret and the authorities in their ConfigMap. Every replica reads;
//! the leader writes.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{
    Api, ResourceExt,
    api::{ObjectMeta, Patch},
};
use prometheus::GaugeVec;
use serde_json::json;
use tracing::{info, warn};

use super::{CertificateOptions, Certificates, keyring::Keyring};
use crate::{
    api::keys::{CA_CONFIG_MAP, CA_KEY, TLS_SECRET},
    runtime::{
        cluster::Cluster,
        now,
        probes::Hold,
        requests::{apply_params, explain},
        tasks::every,
        watch::watch_one,
    },
};

/// A check with nothing to do makes no request.
const CHECK_PERIOD: Duration = Duration::from_millis(500);

pub fn start(
    cluster: &Cluster,
    options: CertificateOptions,
    certificates: Certificates,
) -> prometheus::Result<()> {
    let keeper = Keeper {
        secrets: Api::default_namespaced(cluster.client.clone()),
        config_maps: Api::default_namespaced(cluster.client.clone()),
        options,
        certificates,
        expiry: cluster.metrics.gauges(
            "headroom_certificate_expiry_timestamp_seconds",
            "When the certificate from the operator's Secret expires.",
            &[],
        )?,
        unready: Some(
            cluster
                .readiness
                .hold("waiting for the serving certificate"),
        ),
        keyring: None,
    };
    cluster
        .tasks
        .spawn("certificates", keeper.run(cluster.clone()));
    Ok(())
}

struct Keeper {
    secrets: Api<Secret>,
    config_maps: Api<ConfigMap>,
    options: CertificateOptions,
    certificates: Certificates,
    expiry: GaugeVec,
    unready: Option<Hold>,
    /// Outlives a deleted Secret, which then comes back with the same keys.
    keyring: Option<Keyring>,
}

impl Keeper {
    async fn run(mut self, cluster: Cluster) {
        let mut secrets = watch_one(&cluster.client, Api::default_namespaced, TLS_SECRET);
        let mut config_maps = watch_one(&cluster.client, Api::default_namespaced, CA_CONFIG_MAP);
        let mut checks = every(CHECK_PERIOD);
        // Each is `None` until its first list is in.
        let (mut secret, mut config_map) = (None, None);
        loop {
            tokio::select! {
                Some(seen) = secrets.next() => {
                    self.adopt(seen.as_ref());
                    secret = Some(seen);
                }
                Some(seen) = config_maps.next() => config_map = Some(seen),
                _ = checks.tick() => {}
            }
            if let (Some(secret), Some(config_map)) = (&mut secret, &mut config_map)
                && cluster.leadership.is_leader()
                && let Err(error) = self.write(secret, config_map).await
            {
                warn!(error, "cannot store the serving certificate");
            }
        }
    }

    fn adopt(&mut self, secret: Option<&Secret>) {
        if let Some(keyring) = secret.and_then(|secret| Keyring::from_secret(secret.data.as_ref()?))
            && let Ok(identity) = keyring.identity()
        {
            self.certificates.replace(identity);
            self.expiry
                .with_label_values::<&str>(&[])
                .set(keyring.expires().unix_millis() as f64 / 1000.0);
            self.keyring = Some(keyring);
            self.unready = None;
        }
    }

    async fn write(
        &mut self,
        secret: &mut Option<Secret>,
        config_map: &mut Option<ConfigMap>,
    ) -> Result<(), String> {
        let keyring = Keyring::advance(self.keyring.clone(), &self.options, now())
            .map_err(|error| error.to_string())?;
        let data = Some(keyring.to_secret());
        if secret.as_ref().is_none_or(|secret| secret.data != data) {
            // Applied, not created, because only then can RBAC narrow creation to one name.
            let resource_version = secret.as_ref().and_then(ResourceExt::resource_version);
            let metadata = ObjectMeta {
                name: Some(TLS_SECRET.into()),
                resource_version,
                ..ObjectMeta::default()
            };
            let patch = Patch::Apply(Secret {
                metadata,
                data,
                ..Secret::default()
            });
            let written = self
                .secrets
                .patch(TLS_SECRET, &apply_params(), &patch)
                .await;
            *secret = Some(written.map_err(|error| explain(&error))?);
            self.adopt(secret.as_ref());
            info!(expires = %keyring.expires(), "stored the serving certificate");
        }

        let bundle = keyring.ca_bundle();
        if config_map
            .as_ref()
            .and_then(|map| map.data.as_ref()?.get(CA_KEY))
            != Some(&bundle)
        {
            let patch = Patch::Apply(json!({
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": CA_CONFIG_MAP},
                "data": {CA_KEY: bundle},
            }));
            let written = self
                .config_maps
                .patch(CA_CONFIG_MAP, &apply_params(), &patch)
                .await;
            *config_map = Some(written.map_err(|error| explain(&error))?);
        }
        Ok(())
    }
}
