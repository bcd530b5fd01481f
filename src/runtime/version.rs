//! The version of Kubernetes.

use std::ops::RangeInclusive;

use kube::Client;
use tracing::warn;

const TESTED_MINORS: RangeInclusive<u32> = 29..=34;

/// Returns the 34 of a version such as `1.34` or `v1.34.3-eks-1`.
pub fn kubernetes_minor(version: &str) -> Option<u32> {
    let rest = version.trim_start_matches('v').strip_prefix("1.")?;
    rest.split(['.', '-', '+']).next()?.parse().ok()
}

/// Logs one warning on a version that headroom is not tested with.
pub async fn warn_if_untested(client: &Client) {
    // A server that can't be reached is reported by whatever needs it.
    if let Ok(version) = client.apiserver_version().await
        && !is_tested(&version.git_version)
    {
        let (first, last) = (TESTED_MINORS.start(), TESTED_MINORS.end());
        warn!(
            version = version.git_version,
            "headroom is tested only with Kubernetes 1.{first} to 1.{last}"
        );
    }
}

fn is_tested(version: &str) -> bool {
    kubernetes_minor(version).is_some_and(|minor| TESTED_MINORS.contains(&minor))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendors_suffixes_hide_no_version() {
        for (version, tested) in [
            ("v1.28.15", false),
            ("v1.29.0", true),
            ("v1.31.4-eks-2d5f260", true),
            ("v1.34.1+k3s1", true),
            ("v1.35.0-gke.1", false),
            ("v2.30.0", false),
            ("", false),
        ] {
            assert_eq!(is_tested(version), tested, "{version}");
        }
    }
}
