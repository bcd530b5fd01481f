//! A real control plane and the built binary, for tests, benchmarks and the demo.

pub mod agent;
mod api;
mod control_plane;
pub mod fake_kubelet;
pub mod fuzz;
#[cfg(feature = "libfuzzer")]
mod fuzz_guided;
pub mod kubelet;
pub mod npu_reports;
pub mod objects;
mod operator;
mod process;
mod release;
mod servers;
pub mod simulation;
mod tunnel;
pub mod usage;
mod wait;

pub use api::{Api, crypto_provider, http_client};
pub use control_plane::{ControlPlane, tool};
pub use operator::{Metrics, Operator, binary, headroom, printed};
pub use process::{Process, Signal, free_port};
pub use release::Release;
pub use servers::{TlsServer, serve, serve_tls};
pub use wait::{eventually, eventually_equals, set_patience, within};

pub const NAMESPACE: &str = "openfuyao-colocation";

/// A path within the source tree.
pub fn source(path: &str) -> std::path::PathBuf {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2);
    root.unwrap().join(path)
}
