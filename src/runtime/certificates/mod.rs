//! The certificate that every replica serves, and the authorities that clients must trust.

mod files;
mod keeper;
mod keyring;

use std::{sync::Arc, time::Duration};

use rustls::{
    NamedGroup, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio::sync::watch;

pub use self::files::CertificateFiles;
use super::{cluster::Cluster, crypto_provider};

#[derive(Clone, Debug)]
pub struct CertificateOptions {
    /// DNS names and IP addresses.
    pub names: Vec<String>,
    pub lifetime: Duration,
}

/// A certificate with its key, and the PEM bundle of authorities that goes with it.
#[derive(Debug)]
pub struct Identity {
    key: Arc<CertifiedKey>,
    pub ca_bundle: String,
}

#[derive(Debug, thiserror::Error)]
pub enum IdentityError {
    #[error("the {0} is not valid PEM")]
    Pem(&'static str),
    #[error("the certificate and key cannot be used")]
    Unusable(#[from] rustls::Error),
}

impl Identity {
    pub fn from_pem(chain: &[u8], key: &[u8], ca_bundle: String) -> Result<Self, IdentityError> {
        // The parser's errors may quote the key, so they are dropped.
        let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>();
        let chain = chain.map_err(|_| IdentityError::Pem("certificate"))?;
        let key =
            PrivateKeyDer::from_pem_slice(key).map_err(|_| IdentityError::Pem("private key"))?;
        let key = CertifiedKey::from_der(chain, key, &crypto_provider())?;
        Ok(Self {
            key: Arc::new(key),
            ca_bundle,
        })
    }
}

/// The identity in use. It can be swapped while servers run.
#[derive(Clone, Debug, Default)]
pub struct Certificates(watch::Sender<Option<Arc<Identity>>>);

impl Certificates {
    /// Keeps a certificate in a Secret that the replicas share, and its authorities in a ConfigMap.
    /// The process is unready until it has one.
    pub fn managed(cluster: &Cluster, options: CertificateOptions) -> prometheus::Result<Self> {
        let certificates = Self::default();
        keeper::start(cluster, options, certificates.clone())?;
        Ok(certificates)
    }

    pub fn replace(&self, identity: Identity) {
        self.0.send_replace(Some(Arc::new(identity)));
    }

    pub fn current(&self) -> Option<Arc<Identity>> {
        self.0.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Option<Arc<Identity>>> {
        self.0.subscribe()
    }

    pub fn server_config(&self) -> Result<Arc<ServerConfig>, rustls::Error> {
        // rustls takes P-384 whenever it can, which nearly doubles the cost of a report.
        let mut provider = Arc::unwrap_or_clone(crypto_provider());
        (provider.kx_groups).retain(|group| group.name() != NamedGroup::secp384r1);
        let builder = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?;
        Ok(Arc::new(
            builder
                .with_no_client_auth()
                .with_cert_resolver(Arc::new(self.clone())),
        ))
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.current().map(|identity| identity.key.clone())
    }
}
