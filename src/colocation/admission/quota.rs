//! The ResourceQuotas that would refuse a pod only because of its level.

use k8s_openapi::api::core::v1::ResourceQuota;
use kube::ResourceExt;

use crate::{api::quota_scopes::Scopes, model::quantity};

/// A quota that has scopes, and no room for another pod.
#[derive(PartialEq)]
pub struct FullQuota {
    pub name: String,
    pub scopes: Scopes,
}

impl FullQuota {
    pub fn of(quota: &ResourceQuota) -> Option<Self> {
        let spec = quota.spec.as_ref()?;
        let used = quota.status.as_ref().and_then(|it| it.used.as_ref());
        // The API server also refuses pods while the use is unknown.
        let is_full = |key: &&str| {
            let [hard, used] =
                [spec.hard.as_ref(), used].map(|list| quantity::parse(&list?.get(*key)?.0, 0).ok());
            hard.is_some_and(|hard| used.is_none_or(|used| used >= hard))
        };
        ["pods", "count/pods"].into_iter().find(is_full)?;
        let scopes = Scopes::of(spec);
        let name = quota.name_any();
        (!scopes.is_empty()).then_some(Self { name, scopes })
    }
}
