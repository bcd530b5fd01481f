//! What sharing knows of one BE pod.

use std::{
    cmp::Reverse,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Instant,
};

use compact_str::CompactString;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::ResourceExt;

use crate::{
    api::{
        constraints::Constraints,
        keys::{PROMISE, RELEASED_FOR, WAITING},
        pod::Pod,
        quota_scopes::Scoped,
    },
    model::{pod::PodKey, time::Moment, units::Resources},
};

/// The order of pods: by priority, then age. Creation times have whole seconds, so the first
/// resourceVersion that we saw decides within one. If that is the version of a note of ours, as
/// after a restart, the name does.
pub type Rank = (Reverse<i32>, Option<Moment>, Option<u64>, PodKey);

#[derive(Debug)]
pub struct Claim {
    pub key: PodKey,
    pub uid: Box<str>,
    pub resource_version: CompactString,
    pub request: Resources,
    pub class: CompactString,
    pub has_deadline: bool,
    /// The promise of room on which it was admitted.
    pub promise: Option<CompactString>,
    pub stage: Stage,
    /// When we first saw it in this stage.
    pub since: Instant,
}

#[derive(Debug)]
pub enum Stage {
    /// Behind our gate and another, whose owner has the first word; or it is being deleted.
    Held,
    Waiting(Box<Wish>),
    /// The scheduler may bind it at any time. It has a node until the scheduler has found none.
    Released(Option<CompactString>),
    Bound(CompactString),
}

/// Where a waiting pod may go.
#[derive(Debug)]
pub struct Wish {
    pub constraints: Constraints,
    /// The same for pods with the same constraints.
    pub kind: u64,
    pub has_preferences: bool,
    /// The reason for its wait that it has been told.
    pub note: Option<String>,
}

impl Wish {
    pub fn of<Raw>(pod: &Pod<Raw>) -> Self {
        let (spec, mut kind) = (&pod.spec, DefaultHasher::new());
        [&spec.affinity, &spec.node_selector, &spec.tolerations]
            .map(|json| json.get())
            .hash(&mut kind);
        Self {
            constraints: Constraints::of(pod),
            kind: kind.finish(),
            has_preferences: pod.has_preferences(),
            note: pod.annotation(WAITING).map(Into::into),
        }
    }
}

impl Claim {
    /// `None` for a pod that neither asks for be-* nor has our gate.
    pub fn of<Raw>(key: &str, pod: &Pod<Raw>) -> Option<(Rank, Self)> {
        let (spec, request) = (&pod.spec, pod.be_requests());
        let stage = match pod.gate() {
            None if request == Resources::ZERO => return None,
            None if !spec.node_name.is_empty() => Stage::Bound(spec.node_name.clone()),
            None => {
                let node = pod.annotation(RELEASED_FOR).map(Into::into);
                Stage::Released(node.filter(|_| pod.unschedulable().is_none()))
            }
            Some(_) if spec.scheduling_gates.len() > 1 => Stage::Held,
            Some(_) if pod.metadata.deletion_timestamp.is_some() => Stage::Held,
            Some(_) => Stage::Waiting(Wish::of(pod).into()),
        };
        let (key, version) = (Arc::from(key), pod.resource_version().unwrap_or_default());
        let created = pod.creation_timestamp().map(|time| time.0.into());
        let is_noted = pod.annotation(WAITING).is_some();
        let sequence = version.parse().ok().filter(|_| !is_noted);
        let rank = (Reverse(spec.priority), created, sequence, Arc::clone(&key));
        let claim = Self {
            key,
            uid: pod.uid().unwrap_or_default().into(),
            resource_version: version.into(),
            request,
            class: spec.priority_class_name.clone(),
            has_deadline: spec.active_deadline_seconds.is_some(),
            promise: pod.annotation(PROMISE).map(Into::into),
            stage,
            since: Instant::now(),
        };
        Some((rank, claim))
    }

    pub fn namespace(&self) -> &str {
        self.names().0
    }

    /// Its namespace and its name.
    pub fn names(&self) -> (&str, &str) {
        self.key.split_once('/').unwrap_or_default()
    }

    pub fn wish(&self) -> Option<&Wish> {
        match &self.stage {
            Stage::Waiting(wish) => Some(wish),
            _ => None,
        }
    }

    pub fn scoped(&self) -> Scoped<'_> {
        Scoped {
            class: &self.class,
            is_best_effort: true,
            has_deadline: self.has_deadline,
        }
    }

    pub fn reference(&self) -> ObjectReference {
        let (namespace, name) = self.names();
        ObjectReference {
            api_version: Some("v1".into()),
            kind: Some("Pod".into()),
            namespace: Some(namespace.into()),
            name: Some(name.into()),
            uid: Some(self.uid.to_string()),
            ..ObjectReference::default()
        }
    }
}
