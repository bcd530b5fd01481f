//! Issues and rotates certificates.
//!
//! Each certificate has an authority of its own, whose key is dropped once it has signed, so the
//! Secret can't be used to sign anything else. Halfway through a certificate's life its successor
//! is staged, which adds the new authority to the bundle. Halfway through the rest, when every
//! client has long had that bundle, the successor is served.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    time::Duration,
};

use k8s_openapi::ByteString;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use time::OffsetDateTime;
use x509_parser::{extensions::GeneralName, pem::parse_x509_pem};

use super::{CertificateOptions, Identity, IdentityError};
use crate::{api::keys::CA_KEY, model::time::Moment};

/// Every report starts with a handshake, and rcgen's default of P-384 takes ten times as long to sign.
static ALGORITHM: &rcgen::SignatureAlgorithm = &rcgen::PKCS_ECDSA_P256_SHA256;
/// Certificates are backdated by this much, for clients whose clocks are behind.
const CLOCK_SKEW: Duration = Duration::from_secs(300);
const PEM_END: &str = "-----END CERTIFICATE-----\n";

/// What the Secret holds.
#[derive(Clone, PartialEq)]
pub struct Keyring {
    current: Leaf,
    staged: Option<Leaf>,
    authorities: Vec<Certificate>,
}

#[derive(Clone, PartialEq)]
struct Leaf {
    certificate: Certificate,
    key: String,
}

#[derive(Clone, PartialEq)]
struct Certificate {
    pem: String,
    issued: Moment,
    expires: Moment,
    names: BTreeSet<String>,
}

impl Keyring {
    /// `None` unless the data holds a usable certificate, key and authority.
    pub fn from_secret(data: &BTreeMap<String, ByteString>) -> Option<Self> {
        let text = |key: &str| std::str::from_utf8(&data.get(key)?.0).ok();
        let leaf = |prefix| {
            let certificate = Certificate::parse(text(&format!("{prefix}.crt"))?)?;
            let leaf = Leaf {
                certificate,
                key: text(&format!("{prefix}.key"))?.into(),
            };
            leaf.identity(String::new()).is_ok().then_some(leaf)
        };
        let authorities: Vec<_> = text(CA_KEY)?
            .split_inclusive(PEM_END)
            .filter_map(Certificate::parse)
            .collect();
        (!authorities.is_empty()).then_some(Self {
            current: leaf("tls")?,
            staged: leaf("next"),
            authorities,
        })
    }

    pub fn to_secret(&self) -> BTreeMap<String, ByteString> {
        let mut data = BTreeMap::from([(CA_KEY.to_owned(), ByteString(self.ca_bundle().into()))]);
        for (prefix, leaf) in [("tls", Some(&self.current)), ("next", self.staged.as_ref())] {
            if let Some(leaf) = leaf {
                data.insert(
                    format!("{prefix}.crt"),
                    ByteString(leaf.certificate.pem.clone().into()),
                );
                data.insert(format!("{prefix}.key"), ByteString(leaf.key.clone().into()));
            }
        }
        data
    }

    pub fn ca_bundle(&self) -> String {
        self.authorities
            .iter()
            .map(|authority| authority.pem.as_str())
            .collect()
    }

    pub fn identity(&self) -> Result<Identity, IdentityError> {
        self.current.identity(self.ca_bundle())
    }

    pub fn expires(&self) -> Moment {
        self.current.certificate.expires
    }

    /// The keyring as it should be at `now`.
    pub fn advance(
        previous: Option<Self>,
        options: &CertificateOptions,
        now: Moment,
    ) -> Result<Self, rcgen::Error> {
        let usable = |leaf: &Leaf| {
            now < leaf.certificate.expires
                && options
                    .names
                    .iter()
                    .all(|name| leaf.certificate.names.contains(name))
        };
        let (current, mut staged, mut authorities) = match previous {
            Some(keyring) => (
                Some(keyring.current).filter(usable),
                keyring.staged.filter(usable),
                keyring.authorities,
            ),
            None => (None, None, Vec::new()),
        };
        authorities.retain(|authority| now < authority.expires);
        let mut new_leaf = || {
            issue(options, now).map(|(leaf, authority)| {
                authorities.push(authority);
                leaf
            })
        };
        let mut current = match current.or_else(|| staged.take()) {
            Some(leaf) => leaf,
            None => new_leaf()?,
        };
        let expires = current.certificate.expires;
        let halfway_from =
            |leaf: &Leaf| leaf.certificate.issued + expires.since(leaf.certificate.issued) / 2;
        if let Some(successor) = staged.take_if(|successor| now >= halfway_from(successor)) {
            current = successor;
        } else if staged.is_none() && now >= halfway_from(&current) {
            staged = Some(new_leaf()?);
        }
        Ok(Self {
            current,
            staged,
            authorities,
        })
    }
}

impl Leaf {
    fn identity(&self, ca_bundle: String) -> Result<Identity, IdentityError> {
        Identity::from_pem(
            self.certificate.pem.as_bytes(),
            self.key.as_bytes(),
            ca_bundle,
        )
    }
}

impl Certificate {
    fn parse(pem: &str) -> Option<Self> {
        let (_, block) = parse_x509_pem(pem.as_bytes()).ok()?;
        let parsed = block.parse_x509().ok()?;
        let alternatives = parsed.subject_alternative_name().ok()?;
        let names = alternatives
            .iter()
            .flat_map(|extension| &extension.value.general_names)
            .filter_map(name_text);
        Some(Self {
            pem: pem.into(),
            issued: Moment::from_unix_seconds(parsed.validity().not_before.timestamp())
                + CLOCK_SKEW,
            expires: Moment::from_unix_seconds(parsed.validity().not_after.timestamp()),
            names: names.collect(),
        })
    }
}

fn name_text(name: &GeneralName<'_>) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.into()),
        GeneralName::IPAddress(bytes) => <[u8; 4]>::try_from(bytes)
            .map(IpAddr::from)
            .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
            .ok()
            .map(|address| address.to_string()),
        _ => None,
    }
}

/// A new leaf, and the authority that signed it.
fn issue(options: &CertificateOptions, now: Moment) -> Result<(Leaf, Certificate), rcgen::Error> {
    let date = |moment: Moment| {
        OffsetDateTime::from_unix_timestamp(moment.unix_millis() / 1000)
            .map_err(|_| rcgen::Error::Time)
    };
    let params = |names: &[String], common_name: String| {
        let mut params = CertificateParams::new(names)?;
        params
            .distinguished_name
            .push(DnType::CommonName, common_name);
        params.not_before = date(now - CLOCK_SKEW)?;
        params.not_after = date(now + options.lifetime)?;
        Ok::<_, rcgen::Error>(params)
    };
    let mut authority = params(&[], format!("headroom CA {now}"))?;
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate_for(ALGORITHM)?)?;

    let mut leaf = params(&options.names, "headroom".into())?;
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    leaf.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate_for(ALGORITHM)?;
    let parse =
        |pem: String| Certificate::parse(&pem).ok_or(rcgen::Error::CouldNotParseCertificate);
    let certificate = parse(leaf.signed_by(&key, &authority)?.pem())?;
    Ok((
        Leaf {
            certificate,
            key: key.serialize_pem(),
        },
        parse(authority.pem())?,
    ))
}

#[cfg(test)]
mod tests {
    use rustls::{
        RootCertStore,
        client::verify_server_cert_signed_by_trust_anchor,
        pki_types::{CertificateDer, UnixTime, pem::PemObject},
    };

    use super::*;
    use crate::model::time::DAY;

    const START: Moment = Moment::from_unix_seconds(1_800_000_000);

    fn options(names: &[&str]) -> CertificateOptions {
        CertificateOptions {
            names: names.iter().map(|name| name.to_string()).collect(),
            lifetime: 100 * DAY,
        }
    }

    fn trusted(served: &Keyring, bundle: &str, now: Moment) -> bool {
        let mut roots = RootCertStore::empty();
        roots
            .add_parsable_certificates(CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten());
        let leaf =
            CertificateDer::from_pem_slice(served.current.certificate.pem.as_bytes()).unwrap();
        let algorithms = crate::runtime::crypto_provider()
            .signature_verification_algorithms
            .all;
        let now = UnixTime::since_unix_epoch(now.since(Moment::default()));
        verify_server_cert_signed_by_trust_anchor(
            &(&leaf).try_into().unwrap(),
            &roots,
            &[],
            now,
            algorithms,
        )
        .is_ok()
    }

    #[test]
    fn replicas_and_clients_that_lag_by_weeks_still_agree() {
        let options = options(&["a.example", "127.0.0.1", "::1"]);
        let mut days: Vec<Keyring> = Vec::new();
        for day in 0..320 {
            let now = START + DAY * day;
            let stored = days
                .last()
                .and_then(|keyring| Keyring::from_secret(&keyring.to_secret()));
            days.push(Keyring::advance(stored, &options, now).unwrap());
            let (today, lagging) = (&days[day as usize], &days[day.saturating_sub(20) as usize]);
            assert!(trusted(today, &lagging.ca_bundle(), now), "day {day}");
            assert!(trusted(lagging, &today.ca_bundle(), now), "day {day}");
            assert!(today.authorities.len() <= 2);
        }
        days.dedup_by_key(|keyring| keyring.current.key.clone());
        assert_eq!(
            days.len(),
            6,
            "the first certificate, then one every 50 days from day 75"
        );
    }

    #[test]
    fn an_expired_or_misnamed_certificate_is_replaced_at_once() {
        let first = Keyring::advance(None, &options(&["a.example"]), START).unwrap();
        for (name, now) in [("b.example", START + DAY), ("a.example", START + 200 * DAY)] {
            let next = Keyring::advance(Some(first.clone()), &options(&[name]), now).unwrap();
            assert!(next.current.certificate.names.contains(name));
            assert!(trusted(&next, &next.ca_bundle(), now));
        }
    }
}
