//! Why a pod is refused, or left alone by a profile.
//! Each message names the container, the field and the fix.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::containers::ContainerRef;
use crate::{
    api::keys::{FALLBACK, QOS_LEVEL, RECORD},
    model::{
        pod::Role,
        qos::{QosLevel, UnknownLevel},
        quantity::QuantityError,
    },
};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("metadata.annotations[{QOS_LEVEL}]: {0}, or none for no level")]
    UnknownLevel(#[from] UnknownLevel),
    #[error(
        "spec.priorityClassName: {0:?} does not go with the QoS level {1}: remove it, or use {2}"
    )]
    NotLevelsClass(String, QosLevel, &'static str),
    #[error(
        "spec.priorityClassName: {0:?} does not go with the QoS level BE: remove it, or use \
         priority-be or another class with a negative value"
    )]
    PriorityNotNegative(String),
    #[error(
        "{subject} is beyond the LimitRange {range:?}, whose maximum {maximum}: ask for no more \
         than that"
    )]
    OverMaximum {
        subject: String,
        range: String,
        maximum: String,
    },
    #[error("the LimitRange {0:?} has a {1} for {2}, which a BE pod's native 0 can't meet")]
    ZeroOutOfRange(String, &'static str, &'static str),
    #[error("the PriorityClass {0} does not exist: apply deploy/webhook")]
    NoSuchClass(&'static str),
    #[error("the ResourceQuota {0:?} has no room for another pod of that level")]
    QuotaFull(String),
    #[error("the pod's nodeName, nodeSelector or node affinity fits no colocation node")]
    NoColocationNode,
    #[error("a pod {0} is BE only if it says so itself")]
    NotByDefault(&'static str),
    #[error("{0}: {1}: write a smaller or plainer amount")]
    Unreadable(Field, QuantityError),
    #[error("{0} is negative: write an amount of 0 or more")]
    Negative(Field),
    #[error("{0} counts whole millicores: write 500 for half a core, or ask for cpu instead")]
    FractionalMillicores(Field),
    #[error(
        "{0} is only for BE pods, and this one's level is {1}: ask for cpu and memory, or make it BE"
    )]
    BestEffortResource(Field, &'static str),
    #[error("{0} is missing, and an LS pod must ask for cpu or memory: set it, or make the pod BE")]
    AsksForNothing(Field),
    #[error(
        "{0}, and an HLS pod needs a container with whole cores and requests equal to limits: \
         correct that, or make the pod LS"
    )]
    NotExclusive(Shortfall),
    #[error(
        "{0} was set after this BE pod had been converted: have the webhook that sets it run \
         earlier, or ask for be-cpu and be-memory"
    )]
    Unconverted(Field),
    #[error(
        "metadata.annotations[{RECORD}] does not match the containers: have the webhook that \
         changes either run earlier"
    )]
    RecordMismatch,
    #[error("spec.containers: a BE pod may have at most {0} containers: split it")]
    TooManyContainers(usize),
    #[error("metadata.annotations[{0}] cannot change once a pod exists: create a new pod instead")]
    Immutable(&'static str),
    #[error(
        "the ResourceQuota {0:?} counts this pod, so it must wait behind a scheduling gate: in place \
         of spec.nodeName, give it a nodeSelector on kubernetes.io/hostname"
    )]
    PastTheGate(String),
    #[error("metadata.annotations[{FALLBACK}]: {0:?} is not known: use native, or remove it")]
    UnknownFallback(String),
    #[error("there is no room for it as a BE pod. {0}")]
    NoRoom(String),
    #[error("{0} is not as the Pod API defines it")]
    Malformed(&'static str),
}

/// Parses a field that the pod kept as JSON. A missing one is the default.
pub fn parse_field<T: Default + DeserializeOwned>(
    name: &'static str,
    json: &RawValue,
) -> Result<T, Refusal> {
    let parsed: Result<Option<T>, _> = serde_json::from_str(json.get());
    (parsed.map(Option::unwrap_or_default)).map_err(|_| Refusal::Malformed(name))
}

/// What keeps a container from having cores of its own.
#[derive(Debug, thiserror::Error)]
pub enum Shortfall {
    #[error("{0} is missing")]
    Missing(Field),
    #[error("{0} differs from the request")]
    Unequal(Field),
    #[error("{0} is not a whole number of cores")]
    Fractional(Field),
}

/// One entry in the resources of a container or, without one, of the pod.
#[derive(Debug)]
pub struct Field(String);

impl Field {
    pub fn new(container: Option<ContainerRef<'_>>, list: &str, resource: &str) -> Self {
        let owner = match container {
            None => "spec.".to_owned(),
            Some(container) if container.role == Role::Main => {
                format!("container {:?}: ", container.name())
            }
            Some(container) => format!("init container {:?}: ", container.name()),
        };
        Self(format!("{owner}resources.{list}[{resource}]"))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
