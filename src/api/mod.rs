//! The objects and messages that headroom reads and writes.

pub mod accounts;
pub mod agent_settings;
pub mod checkpoint;
pub mod colocation_policy;
pub mod colocation_profile;
pub mod constraints;
pub mod grafana;
pub mod keys;
pub mod member;
pub mod node;
pub mod node_headroom;
pub mod npu;
pub mod packed_crd;
pub mod pod;
#[cfg(test)]
mod pod_tests;
pub mod quota_scopes;
pub mod report;
pub mod schema;
mod slim;
pub mod text;

pub use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition as Crd;
