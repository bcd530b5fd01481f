//! What a container's checkpoint is called.

use crate::api::text::short_hash;

const MAX_NAME_LENGTH: usize = 253;
const HASH_BYTES: usize = 10;

/// `namespace/pod/container`, in one allocation since there is one for every container.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContainerRef(Box<str>);

impl ContainerRef {
    pub fn new(pod_key: &str, container: &str) -> Self {
        Self(format!("{pod_key}/{container}").into())
    }

    /// `namespace/pod`, and the container.
    pub fn pod_and_container(&self) -> (&str, &str) {
        self.0.rsplit_once('/').unwrap_or_default()
    }

    pub fn namespace_and_pod(&self) -> (&str, &str) {
        self.pod_and_container()
            .0
            .split_once('/')
            .unwrap_or_default()
    }

    /// Upstream's name. It may be too long, or be another container's too.
    pub fn plain_name(&self) -> String {
        self.0.replace('/', "--")
    }

    pub fn has_sound_plain_name(&self) -> bool {
        !self.0.contains("--") && self.plain_name().len() <= MAX_NAME_LENGTH
    }

    /// Never a plain name, because that ends in a container's name, which holds no dot.
    pub fn hashed_name(&self) -> String {
        let hash = short_hash(&self.0, HASH_BYTES);
        let readable: String = self
            .plain_name()
            .chars()
            .take(MAX_NAME_LENGTH - hash.len() - 1)
            .collect();
        format!("{}.{hash}", readable.trim_end_matches(['-', '.']))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::seeded;

    fn name(named: &ContainerRef) -> String {
        if named.has_sound_plain_name() {
            named.plain_name()
        } else {
            named.hashed_name()
        }
    }

    #[test]
    fn names_are_upstreams_unless_those_would_collide() {
        assert_eq!(
            name(&ContainerRef::new("shop/web-0", "app")),
            "shop--web-0--app"
        );
        let (left, right) = (
            ContainerRef::new("a--b/c", "d"),
            ContainerRef::new("a/b--c", "d"),
        );
        assert_eq!(left.plain_name(), right.plain_name());
        assert_ne!(name(&left), name(&right));
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn every_name_is_a_dns_subdomain(
            namespace in "a([a-]{0,61}a)?",
            pod in r"a([a-]{0,60}a)?(\.a([a-]{0,60}a)?){0,3}",
            container in "a([a-]{0,61}a)?",
        ) {
            let named = ContainerRef::new(&format!("{namespace}/{pod}"), &container);
            for name in [name(&named), named.hashed_name()] {
                prop_assert!(name.len() <= 253);
                prop_assert!(name.split('.').all(|label| !label.is_empty() && label.trim_matches('-') == label), "{}", name);
            }
        }
    }
}
