//! The admission webhook: one annotation gives a pod its QoS level, and all that follows from it.

mod amounts;
mod best_effort;
mod cache;
mod decide;
mod downward;
mod object;
mod online;
mod patch;
mod placement;
mod pod;
mod profiles;
mod record;
mod refusal;
mod registration;
mod resource_list;
mod review;
mod routes;
#[cfg(test)]
mod tests;

pub use cache::AdmissionCache;
pub use decide::Settings;
pub use registration::{Endpoint, keep_registered};
pub use routes::{LIMITS, router};

/// The name of the MutatingWebhookConfiguration in `deploy/webhook`.
pub const MUTATING_CONFIGURATION: &str = "colocation-manager-webhook";
/// The name of the ValidatingWebhookConfiguration in `deploy/webhook`.
pub const VALIDATING_CONFIGURATION: &str = "colocation-manager-webhook";

const MUTATE_PATH: &str = "/mutate";
const VALIDATE_PATH: &str = "/validate";
