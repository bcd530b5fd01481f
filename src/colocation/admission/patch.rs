//! A JSON patch, written as it is decided.
//!
//! Paths hold only our own names and numbers, never a user's text, so they need no escaping.

use std::{collections::BTreeMap, fmt::Display, io::Write};

use serde::Serialize;

use super::pod::Pod;

/// The patch of a typical BE pod fits without growing.
const TYPICAL_BYTES: usize = 4096;

/// Writing strings and maps of strings to memory can't fail, so those results are dropped.
#[derive(Default)]
pub struct Patch {
    /// A JSON array, without its closing bracket.
    operations: Vec<u8>,
    /// Whether an earlier operation gave the pod its `annotations` field.
    made_annotations: bool,
}

impl Patch {
    /// Replaces a field that is there. Its parent must exist.
    pub fn set(&mut self, path: impl Display, value: impl Serialize) {
        self.begin_add(path);
        let _ = serde_json::to_writer(&mut self.operations, &value);
        self.push("}");
    }

    /// Like [`Self::set`], with a value that is JSON already.
    pub fn set_json(&mut self, path: impl Display, json: &str) {
        self.begin_add(path);
        self.push(json);
        self.push("}");
    }

    pub fn remove(&mut self, path: impl Display) {
        self.begin(r#"{"op":"remove","path":""#, path);
        self.push(r#""}"#);
    }

    /// Does nothing if the pod has this value already.
    pub fn annotate(&mut self, pod: &Pod, key: &str, value: &str) {
        if pod.annotation(key) == Some(value) {
            return;
        }
        if pod.metadata.annotations.is_none() && !self.made_annotations {
            self.made_annotations = true;
            self.set("/metadata/annotations", BTreeMap::from([(key, value)]));
        } else {
            self.set(
                format_args!("/metadata/annotations/{}", segment(key)),
                value,
            );
        }
    }

    /// `None` if nothing changes.
    pub fn into_json(mut self) -> Option<Vec<u8>> {
        (!self.operations.is_empty()).then(|| {
            self.push("]");
            self.operations
        })
    }

    fn begin_add(&mut self, path: impl Display) {
        self.begin(r#"{"op":"add","path":""#, path);
        self.push(r#"","value":"#);
    }

    fn begin(&mut self, opening: &str, path: impl Display) {
        if self.operations.is_empty() {
            self.operations.reserve(TYPICAL_BYTES);
            self.push("[");
        } else {
            self.push(",");
        }
        self.push(opening);
        let _ = write!(self.operations, "{path}");
    }

    fn push(&mut self, json: &str) {
        self.operations.extend_from_slice(json.as_bytes());
    }
}

/// A Kubernetes key, which has one slash at most, as one step of a path.
pub fn segment(key: &str) -> impl Display {
    std::fmt::from_fn(move |f| match key.split_once('/') {
        Some((prefix, name)) => write!(f, "{prefix}~1{name}"),
        None => f.write_str(key),
    })
}
