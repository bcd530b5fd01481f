//! A JSON patch of a pod. It names only what changes, so fields that we don't know can't be lost.

use json_patch::{AddOperation, PatchOperation, RemoveOperation, jsonptr::PointerBuf};
use kube::api::ObjectMeta;
use serde_json::{Value, json};

/// Builds a JSON pointer from keys and indexes, which it escapes.
macro_rules! pointer {
    ($($token:expr),+) => {
        json_patch::jsonptr::PointerBuf::from_tokens([$(json_patch::jsonptr::Token::from($token)),+])
    };
}
pub(crate) use pointer;

#[derive(Default)]
pub struct Patch {
    pub operations: Vec<PatchOperation>,
    /// Whether an earlier operation gave the pod its `annotations` field.
    made_annotations: bool,
}

impl Patch {
    /// Adds or replaces a field, whose parent must exist.
    pub fn set(&mut self, path: PointerBuf, value: impl Into<Value>) {
        let value = value.into();
        (self.operations).push(PatchOperation::Add(AddOperation { path, value }));
    }

    /// Removes a field, which must exist.
    pub fn remove(&mut self, path: PointerBuf) {
        (self.operations).push(PatchOperation::Remove(RemoveOperation { path }));
    }

    /// Removes a field that may not exist. Its parent must.
    pub fn clear(&mut self, path: PointerBuf) {
        self.set(path.clone(), Value::Null);
        self.remove(path);
    }

    /// Sets an annotation, unless the pod has that value already.
    pub fn annotate(&mut self, metadata: &ObjectMeta, key: &str, value: &str) {
        match &metadata.annotations {
            Some(present) if present.get(key).is_some_and(|old| old == value) => {}
            None if !self.made_annotations => {
                self.made_annotations = true;
                self.set(pointer!["metadata", "annotations"], json!({key: value}));
            }
            _ => self.set(pointer!["metadata", "annotations", key], value),
        }
    }
}
