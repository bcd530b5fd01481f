//! A release's binary and manifests.

use std::path::PathBuf;

use super::{binary, source};

pub struct Release {
    pub binary: PathBuf,
    pub deploy: PathBuf,
}

impl Release {
    pub fn this() -> Self {
        Self {
            binary: binary(),
            deploy: source("deploy"),
        }
    }

    /// 0.1.0, as `make test-upgrade` has built it.
    pub fn previous() -> Self {
        let tree = std::env::var_os("PREVIOUS_RELEASE").expect("run `make test-upgrade`");
        let tree = PathBuf::from(tree);
        Self {
            binary: tree.join("headroom"),
            deploy: tree.join("deploy"),
        }
    }
}
