//! Decides each node's offer, and publishes it on the Node and in its NodeHeadroom.

mod metrics;
mod node_headroom;
pub mod node_patch;
mod publisher;
mod queue;
mod recommendation;
mod stored;

#[cfg(test)]
pub use self::{
    node_headroom::node_headroom,
    node_patch::NodePatch,
    queue::Urgency,
    recommendation::Recommendation,
    stored::{StoredHeadroom, is_behind},
};
pub use publisher::Publisher;
