//! The admission webhook: one annotation gives a pod its QoS level, and all that follows from it.

mod amounts;
mod best_effort;
mod cache;
mod containers;
mod decide;
mod downward;
mod online;
mod placement;
mod profiles;
mod refusal;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use cache::AdmissionCache;
pub use decide::Settings;

use crate::{
    api::pod::AdmissionPod,
    runtime::webhook::{Admitted, Configuration, Review, Webhooks},
};

/// The name of the MutatingWebhookConfiguration in `deploy/webhook`.
pub const MUTATING_CONFIGURATION: &str = "colocation-manager-webhook";
/// The name of the ValidatingWebhookConfiguration in `deploy/webhook`.
pub const VALIDATING_CONFIGURATION: &str = "colocation-manager-webhook";

const MUTATE_PATH: &str = "/mutate";
const VALIDATE_PATH: &str = "/validate";

/// Adds `/mutate` and `/validate`, and returns the configurations that call them.
pub fn serve(webhooks: &Webhooks, settings: Settings, cache: AdmissionCache) -> [Configuration; 2] {
    let shared = Arc::new((settings, cache));
    let for_mutation = shared.clone();
    webhooks.route(MUTATE_PATH, move |review: Review<AdmissionPod>| {
        let shared = for_mutation.clone();
        async move {
            let (settings, cache) = &*shared;
            if review.old_pod.is_some() || settings.exempts(&review.namespace) {
                return Ok(Admitted::default());
            }
            cache.mutate(&review.pod, &review.namespace, settings).await
        }
    });
    webhooks.route(VALIDATE_PATH, move |review: Review<AdmissionPod>| {
        let (settings, _) = &*shared;
        std::future::ready(match &review.old_pod {
            _ if settings.exempts(&review.namespace) => Ok(Admitted::default()),
            None => decide::validate_creation(&review.pod),
            Some(old) => decide::validate_update(old, &review.pod),
        })
    });
    [
        Configuration::mutating(MUTATING_CONFIGURATION, MUTATE_PATH),
        Configuration::validating(VALIDATING_CONFIGURATION, VALIDATE_PATH),
    ]
}
