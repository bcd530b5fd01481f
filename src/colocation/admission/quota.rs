//! The ResourceQuotas that would refuse a pod only because of its level.

use k8s_openapi::api::core::v1::{ResourceQuota, ScopedResourceSelectorRequirement};
use kube::ResourceExt;

use crate::model::quantity;

/// A quota that has scopes, and no room for another pod.
#[derive(PartialEq)]
pub struct FullQuota {
    pub name: String,
    scopes: Vec<ScopedResourceSelectorRequirement>,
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
        let plain = spec.scopes.iter().flatten();
        let plain = plain.map(|scope| ScopedResourceSelectorRequirement {
            scope_name: scope.clone(),
            operator: "Exists".into(),
            values: None,
        });
        let selected = spec
            .scope_selector
            .iter()
            .flat_map(|it| &it.match_expressions);
        let scopes: Vec<_> = plain.chain(selected.flatten().cloned()).collect();
        let name = quota.name_any();
        (!scopes.is_empty()).then_some(Self { name, scopes })
    }

    /// Whether it may count a pod of this PriorityClass. A scope that no level affects is taken to
    /// match.
    pub fn counts(&self, class: &str, is_best_effort: bool) -> bool {
        self.scopes.iter().all(|scope| {
            let is_listed = scope.values.iter().flatten().any(|name| name == class);
            match (scope.scope_name.as_str(), scope.operator.as_str()) {
                ("BestEffort", _) => is_best_effort,
                ("NotBestEffort", _) => !is_best_effort,
                ("PriorityClass", "In") => is_listed,
                ("PriorityClass", "NotIn") => !is_listed,
                ("PriorityClass", "Exists") => !class.is_empty(),
                ("PriorityClass", _) => class.is_empty(),
                _ => true,
            }
        })
    }
}
