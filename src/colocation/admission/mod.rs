//! The admission webhook: one annotation gives a pod its QoS level, and all that follows from it.

mod amounts;
mod best_effort;
mod cache;
mod containers;
mod context;
mod decide;
mod downward;
mod gate;
mod limit_range;
mod missed;
mod online;
mod placement;
mod priority;
mod profiles;
mod quota;
mod refusal;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use cache::AdmissionCache;
pub use context::Settings;
pub use missed::report_missed_levels;

use crate::runtime::webhook::{Configuration, Webhooks};

/// The name of the MutatingWebhookConfiguration in `deploy/webhook`.
pub const MUTATING_CONFIGURATION: &str = "colocation-manager-webhook";
/// The name of the ValidatingWebhookConfiguration in `deploy/webhook`.
pub const VALIDATING_CONFIGURATION: &str = "colocation-manager-webhook";

const MUTATE_PATH: &str = "/mutate";
const VALIDATE_PATH: &str = "/validate";

/// Adds `/mutate` and `/validate`, and returns the configurations that call them.
pub fn serve(webhooks: &Webhooks, cache: &Arc<AdmissionCache>) -> [Configuration; 2] {
    let (mutating, validating) = (cache.clone(), cache.clone());
    webhooks.route(MUTATE_PATH, move |review| mutating.clone().mutate(review));
    webhooks.route(VALIDATE_PATH, move |review| {
        validating.clone().validate(review)
    });
    [
        Configuration::mutating(MUTATING_CONFIGURATION, MUTATE_PATH),
        Configuration::validating(VALIDATING_CONFIGURATION, VALIDATE_PATH),
    ]
}
