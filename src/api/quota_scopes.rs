//! Which pods a ResourceQuota counts.

use k8s_openapi::api::core::v1::{ResourceQuotaSpec, ScopedResourceSelectorRequirement};

#[derive(Debug, PartialEq)]
pub struct Scopes(Vec<ScopedResourceSelectorRequirement>);

/// What scopes look at in a pod.
#[derive(Clone, Copy)]
pub struct Scoped<'a> {
    pub class: &'a str,
    pub is_best_effort: bool,
    pub has_deadline: bool,
}

impl Scopes {
    pub fn of(spec: &ResourceQuotaSpec) -> Self {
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
        Self(plain.chain(selected.flatten().cloned()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A scope that we don't know is taken to match.
    pub fn include(&self, pod: Scoped<'_>) -> bool {
        self.0.iter().all(|scope| {
            let is_listed = scope.values.iter().flatten().any(|name| name == pod.class);
            match (scope.scope_name.as_str(), scope.operator.as_str()) {
                ("BestEffort", _) => pod.is_best_effort,
                ("NotBestEffort", _) => !pod.is_best_effort,
                ("Terminating", _) => pod.has_deadline,
                ("NotTerminating", _) => !pod.has_deadline,
                ("PriorityClass", "In") => is_listed,
                ("PriorityClass", "NotIn") => !is_listed,
                ("PriorityClass", "Exists") => !pod.class.is_empty(),
                ("PriorityClass", _) => pod.class.is_empty(),
                _ => true,
            }
        })
    }
}
