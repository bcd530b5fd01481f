//! The rate at which checkpoints are written.

use governor::DefaultDirectRateLimiter;
use kube::Api;

use crate::api::checkpoint::RawCheckpoint;

/// Writes under way at once. It is the same for saves and deletions, which so share the budget evenly: under any churn,
/// checkpoints can be deleted as fast as they are created.
pub const CONCURRENT_WRITES: usize = 8;

/// Checkpoints have a budget of their own, so that they never delay an offer.
pub struct Budget {
    pub api: Api<RawCheckpoint>,
    pub limiter: Option<DefaultDirectRateLimiter>,
}

impl Budget {
    /// Waits for the turn of one write.
    pub async fn api(&self) -> &Api<RawCheckpoint> {
        if let Some(limiter) = &self.limiter {
            limiter.until_ready().await;
        }
        &self.api
    }
}
