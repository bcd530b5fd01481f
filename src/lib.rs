//! Offers unused CPU and memory to best-effort pods, and runs the Ascend NPU stack.
//!
//! This library exists for the binary, its tests and its benchmarks. It is no public API: any item may change
//! in any release. The product's interface is its flags, routes, CRDs and metrics.

mod agent;
mod api;
mod cli;
mod colocation;
mod grafana;
mod members;
mod model;
mod npu;
mod replay;
mod runtime;

pub use cli::main;

/// What benchmarks and the test of the docs need. The modules stay private, so that the compiler
/// still finds dead code in them.
#[doc(hidden)]
pub mod internals {
    pub use crate::{
        cli::command,
        colocation::{
            admission::{AdmissionCache, Settings, serve},
            sharing::Ledger,
        },
        model::{
            sharing::{Room, Round, Team, Waiting},
            units::Resources,
        },
        runtime::{
            certificates::{Certificates, Identity},
            crypto_provider,
            metrics::Metrics,
            server::Server,
            tasks::Tasks,
            webhook::{LIMITS, Webhooks},
        },
    };
}
