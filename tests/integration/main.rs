//! The built binary against a real API server, under the RBAC in `deploy/`.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    reason = "a panic is how a test fails"
)]

mod agent;
mod colocation;
mod command_line;
mod design;
mod docs;
mod faults;
mod grafana;
mod limits;
mod members;
mod npu;
mod replay;
mod runtime;
mod sharing;
mod tools;
mod uninstall;
mod webhook;
