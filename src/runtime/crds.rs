//! Installs CustomResourceDefinitions without taking anything from their users.

use std::time::Duration;

use kube::{Api, ResourceExt, api::Patch};
use tracing::{info, warn};

use super::{
    cluster::Cluster,
    requests::{apply_params, explain, has_code},
    tasks::every,
};
use crate::api::{Crd, packed_crd::PackedCrd};

const RELEASE_ANNOTATION: &str = "colocation.openfuyao.com/release";
const RELEASE: &str = env!("CARGO_PKG_VERSION");
const INSTALL_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_PERIOD: Duration = Duration::from_millis(100);
const PRESENCE_CHECK_PERIOD: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ownership {
    /// Created, and updated to this release's schema.
    Ours,
    /// Another project's: created if absent, and otherwise left as it is.
    Shared,
}

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("cannot install the CRD {0}: {1}")]
    Refused(String, String),
    #[error(
        "the CRD {0} is missing and this run may not create it: apply the output of `headroom crds`"
    )]
    Missing(String),
    #[error("the CRD {0} was not established within {INSTALL_TIMEOUT:?}")]
    TimedOut(String),
    #[error("cannot write a CRD as JSON")]
    Unwritable(#[from] serde_json::Error),
}

/// Marks `crd` as this release's, so that an older release leaves it alone.
pub fn stamped<C: ResourceExt>(mut crd: C) -> C {
    crd.annotations_mut()
        .insert(RELEASE_ANNOTATION.into(), RELEASE.into());
    crd
}

/// Returns once every one of `crds` is served, and puts back any that is deleted later.
pub async fn install(
    cluster: &Cluster,
    crds: Vec<Crd>,
    ownership: Ownership,
) -> Result<(), InstallError> {
    let crds: Vec<_> = crds
        .into_iter()
        .map(PackedCrd::try_from)
        .collect::<Result<_, _>>()?;
    let installer = Installer {
        api: Api::all(cluster.unfenced_client()),
        ownership,
        may_write: cluster.options.manage_crds,
    };
    futures::future::try_join_all(crds.iter().map(|crd| installer.establish(crd))).await?;
    if installer.may_write {
        let installer = Installer {
            api: Api::all(cluster.client.clone()),
            ..installer
        };
        cluster.spawn_while_leading("CRD upkeep", move || {
            installer.clone().keep_present(crds.clone())
        });
    }
    Ok(())
}

/// Whether the API server has the CRD of this name.
pub async fn exists(cluster: &Cluster, name: &str) -> kube::Result<bool> {
    Ok(Api::<Crd>::all(cluster.client.clone())
        .get_metadata_opt(name)
        .await?
        .is_some())
}

#[derive(Clone)]
struct Installer {
    api: Api<PackedCrd>,
    ownership: Ownership,
    may_write: bool,
}

impl Installer {
    async fn establish(&self, ours: &PackedCrd) -> Result<(), InstallError> {
        let name = ours.name_any();
        let refused = |error| InstallError::Refused(name.clone(), explain(&error));
        let attempts = async {
            let mut written = !self.may_write;
            loop {
                let existing = self.api.get_opt(&name).await.map_err(refused)?;
                if !written && let Some(wanted) = wanted(ours, existing.as_ref(), self.ownership) {
                    match self
                        .api
                        .patch(&name, &apply_params(), &Patch::Apply(wanted))
                        .await
                    {
                        Ok(_) => written = true,
                        Err(error) if has_code(&error, 409) => {}
                        Err(error) => return Err(refused(error)),
                    }
                } else if existing.is_none() {
                    return Err(InstallError::Missing(name.clone()));
                } else if existing.is_some_and(|crd| crd.is_established()) {
                    return Ok(());
                }
                tokio::time::sleep(RETRY_PERIOD).await;
            }
        };
        tokio::time::timeout(INSTALL_TIMEOUT, attempts)
            .await
            .map_err(|_| InstallError::TimedOut(name.clone()))?
    }

    async fn keep_present(self, crds: Vec<PackedCrd>) {
        let mut checks = every(PRESENCE_CHECK_PERIOD);
        loop {
            checks.tick().await;
            for crd in &crds {
                if let Ok(None) = self.api.get_metadata_opt(&crd.name_any()).await {
                    match self.establish(crd).await {
                        Ok(()) => info!(name = crd.name_any(), "put back a deleted CRD"),
                        Err(error) => warn!(%error, "cannot put back a deleted CRD"),
                    }
                }
            }
        }
    }
}

/// What to apply, if anything. Versions that we don't know stay served.
fn wanted(
    ours: &PackedCrd,
    existing: Option<&PackedCrd>,
    ownership: Ownership,
) -> Option<PackedCrd> {
    let Some(existing) = existing else {
        return Some(match ownership {
            Ownership::Ours => stamped(ours.clone()),
            Ownership::Shared => ours.clone(),
        });
    };
    let is_newer = |release: &String| release_order(release) > release_order(RELEASE);
    if ownership == Ownership::Shared
        || existing
            .annotations()
            .get(RELEASE_ANNOTATION)
            .is_some_and(is_newer)
    {
        return None;
    }
    let mut wanted = stamped(ours.clone());
    wanted.metadata.resource_version = existing.resource_version();
    for version in &existing.spec.versions {
        if !ours
            .spec
            .versions
            .iter()
            .any(|known| known.name == version.name)
        {
            // Moving the storage version could prune fields of objects stored in the other one.
            if version.storage {
                wanted
                    .spec
                    .versions
                    .iter_mut()
                    .for_each(|ours| ours.storage = false);
            }
            wanted.spec.versions.push(version.clone());
        }
    }
    Some(wanted)
}

fn release_order(release: &str) -> Vec<u64> {
    release
        .split(['.', '-', '+'])
        .take(3)
        .map(|number| number.parse().unwrap_or(0))
        .collect()
}
