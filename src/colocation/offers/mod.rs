//! Decides each node's offer, and publishes it on the Node and in its NodeHeadroom.

mod metrics;
mod node_headroom;
pub mod node_patch;
mod publisher;
mod queue;
mod recommendation;
mod stored;

pub use publisher::Publisher;
