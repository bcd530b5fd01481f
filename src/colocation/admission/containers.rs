//! Where a container stands in its pod, as patches and messages name it.

use serde_json::value::RawValue;

use crate::{
    api::pod::{AdmissionPod, Container, Requirements},
    model::pod::Role,
};

#[derive(Clone, Copy)]
pub struct ContainerRef<'a> {
    pub role: Role,
    /// Its place in [`Self::list`].
    pub index: usize,
    pub spec: &'a Container<Box<RawValue>>,
}

impl<'a> ContainerRef<'a> {
    pub fn name(self) -> &'a str {
        &self.spec.name
    }

    /// The field of the pod's spec that lists it.
    pub fn list(self) -> &'static str {
        match self.role {
            Role::Init | Role::Sidecar => "initContainers",
            Role::Main => "containers",
        }
    }
}

/// Every container, in the order in which they start.
pub fn container_refs(pod: &AdmissionPod) -> impl Iterator<Item = ContainerRef<'_>> {
    let mut counts = [0, 0];
    pod.containers().map(move |(role, spec)| {
        let count = &mut counts[usize::from(role == Role::Main)];
        let index = std::mem::replace(count, *count + 1);
        ContainerRef { role, index, spec }
    })
}

/// Each container's resources, then the pod's own if it has any.
pub fn all_resources(
    pod: &AdmissionPod,
) -> impl Iterator<Item = (Option<ContainerRef<'_>>, &Requirements)> {
    let own = Some((None, &pod.spec.resources)).filter(|(_, own)| own.is_present);
    (container_refs(pod).map(|container| (Some(container), &container.spec.resources))).chain(own)
}
