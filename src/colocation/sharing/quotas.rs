//! ResourceQuotas on be-cpu and be-memory, which Kubernetes stores but doesn't enforce, and the
//! weights of namespaces.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::ResourceQuota;
use kube::{ResourceExt, api::ObjectMeta};
use parking_lot::RwLock;
use tokio::sync::Notify;

use crate::{
    api::{keys::WEIGHT, pod::Resource, quota_scopes::Scopes},
    model::{
        quantity,
        units::{Bytes, Millicores, Resources},
    },
    runtime::{cache::Index, watch::Listing},
};

const WEIGHTS: std::ops::RangeInclusive<f64> = 0.001..=1e6;

#[derive(Debug)]
pub struct BeQuota {
    pub namespace: String,
    pub name: String,
    pub hard: Resources,
    pub scopes: Scopes,
    /// Each of its keys that is ours, with the amount that its status shows as used.
    pub keys: Vec<(String, Resource, Option<i64>)>,
}

impl BeQuota {
    /// With what is wrong with it. An amount that can't be read allows nothing.
    pub fn of(quota: &ResourceQuota) -> Option<(Self, Option<String>)> {
        let spec = quota.spec.as_ref()?;
        let used = quota.status.as_ref().and_then(|it| it.used.as_ref());
        let (mut hard, mut keys, mut problem) = ([i64::MAX; 2], Vec::new(), None);
        for (key, amount) in spec.hard.iter().flatten() {
            let (list, name) = match key.strip_prefix("limits.") {
                Some(name) => ("limits", name),
                None => ("requests", key.strip_prefix("requests.").unwrap_or(key)),
            };
            let Some(index) = Resource::ALL.iter().position(|it| it.be_name() == name) else {
                continue;
            };
            let (text, units) = (&amount.0, quantity::parse(&amount.0, 0));
            if list == "limits" {
                problem = Some(format!(
                    "{key} is not enforced: put the quota on requests.{name}"
                ));
                continue;
            } else if let Err(error) = &units {
                problem = Some(format!("{key} allows nothing: {error}"));
            } else if text.ends_with(['m', 'u', 'n']) {
                let unit = ["millicores, so four cores are 4000", "bytes"][index];
                problem = Some(format!("{key} is {text}, but it counts whole {unit}"));
            }
            hard[index] = hard[index].min(units.unwrap_or(0));
            let shown = used.and_then(|used| quantity::parse(&used.get(key)?.0, 0).ok());
            keys.push((key.clone(), Resource::ALL[index], shown));
        }
        let parsed = Self {
            namespace: quota.namespace()?,
            name: quota.name_any(),
            hard: Resources::new(Millicores(hard[0]), Bytes(hard[1])),
            scopes: Scopes::of(spec),
            keys,
        };
        (!parsed.keys.is_empty() || problem.is_some()).then_some((parsed, problem))
    }
}

/// By `namespace/name`. Unlike a plain cache, it keeps a quota that it reports.
#[derive(Clone)]
pub struct Quotas {
    pub all: Arc<RwLock<BTreeMap<String, Arc<BeQuota>>>>,
    pub changed: Arc<Notify>,
}

impl Index<ResourceQuota> for Quotas {
    fn invalid_reason(&self) -> &'static str {
        "InvalidQuota"
    }

    fn apply(&self, key: &str, quota: &ResourceQuota) -> Result<(), String> {
        let Some((quota, problem)) = BeQuota::of(quota) else {
            self.remove(key);
            return Ok(());
        };
        self.all.write().insert(key.into(), Arc::new(quota));
        self.changed.notify_one();
        problem.map_or(Ok(()), Err)
    }

    fn remove(&self, key: &str) {
        self.all.write().remove(key);
    }

    fn retain(&self, listed: &Listing) {
        self.all.write().retain(|key, _| listed.contains(key));
    }
}

/// The weight that a namespace's annotation gives it, if any.
pub fn weight(namespace: &ObjectMeta) -> Result<Option<f64>, String> {
    let Some(text) = (namespace.annotations.as_ref()).and_then(|it| it.get(WEIGHT)) else {
        return Ok(None);
    };
    let weight = text.trim().parse().ok().filter(|it| WEIGHTS.contains(it));
    weight.map(Some).ok_or_else(|| {
        let (least, most) = (WEIGHTS.start(), WEIGHTS.end());
        format!("{WEIGHT} is {text:?}, not a number from {least} to {most}, so the weight is 1")
    })
}
