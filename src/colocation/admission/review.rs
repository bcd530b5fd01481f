//! AdmissionReview v1, as far as we read and write it.

use base64::{Engine, prelude::BASE64_STANDARD};
use compact_str::CompactString;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::{decide::Verdict, pod::Pod};

#[derive(Deserialize)]
struct Review<T> {
    request: Request<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<T = Box<Pod>> {
    pub uid: String,
    kind: Kind,
    #[serde(default)]
    sub_resource: CompactString,
    #[serde(default)]
    pub namespace: CompactString,
    operation: CompactString,
    object: Option<T>,
    old_object: Option<T>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kind {
    group: CompactString,
    kind: CompactString,
}

pub enum Change<'a> {
    Create(&'a Pod),
    Update { old: &'a Pod, new: &'a Pod },
}

/// Only a position: the parser's own message could quote the pod.
#[derive(Debug, thiserror::Error)]
#[error("the body is not an AdmissionReview of a valid pod: see line {line}, column {column}")]
pub struct Malformed {
    line: usize,
    column: usize,
}

impl Request {
    pub fn parse(body: &[u8]) -> Result<Self, Malformed> {
        // Text that is checked once as a whole parses faster.
        let parsed = match std::str::from_utf8(body) {
            Ok(text) => serde_json::from_str::<Review<Box<Pod>>>(text),
            Err(_) => serde_json::from_slice(body),
        };
        let error = match parsed {
            Ok(review) => return Ok(review.request),
            Err(error) => error,
        };
        match serde_json::from_slice::<Review<IgnoredAny>>(body) {
            Ok(Review { request }) if !request.is_about_a_pod() => Ok(Self {
                uid: request.uid,
                kind: request.kind,
                sub_resource: request.sub_resource,
                namespace: request.namespace,
                operation: request.operation,
                object: None,
                old_object: None,
            }),
            _ => Err(Malformed {
                line: error.line(),
                column: error.column(),
            }),
        }
    }

    /// `None` for whatever is none of our business.
    pub fn change(&self) -> Option<Change<'_>> {
        let new = self.object.as_ref().filter(|_| self.is_about_a_pod())?;
        match (self.operation.as_str(), &self.old_object) {
            ("CREATE", _) if self.sub_resource.is_empty() => Some(Change::Create(new)),
            ("UPDATE", Some(old)) => Some(Change::Update { old, new }),
            _ => None,
        }
    }
}

impl<T> Request<T> {
    fn is_about_a_pod(&self) -> bool {
        self.kind.group.is_empty() && self.kind.kind == "Pod"
    }
}

#[derive(Default, Serialize)]
pub struct Response {
    uid: String,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip)]
    patch: Option<Vec<u8>>,
}

#[derive(Serialize)]
struct Status {
    status: &'static str,
    code: u16,
    message: String,
}

impl Response {
    pub fn new(uid: String, verdict: Verdict) -> Self {
        match verdict {
            Ok(admitted) => Self {
                uid,
                allowed: true,
                status: None,
                warnings: admitted.warnings,
                patch: admitted.patch.into_json(),
            },
            Err(refusal) => Self {
                uid,
                status: Some(Status {
                    status: "Failure",
                    code: http::StatusCode::BAD_REQUEST.as_u16(),
                    message: refusal.to_string(),
                }),
                ..Self::default()
            },
        }
    }

    /// A metric's label.
    pub fn outcome(&self) -> &'static str {
        match (self.allowed, &self.patch) {
            (false, _) => "refused",
            (true, Some(_)) => "patched",
            (true, None) => "allowed",
        }
    }

    /// The whole AdmissionReview. Base64 needs no escaping, so the patch is written straight in.
    pub fn to_json(&self) -> String {
        let fields = serde_json::to_string(self).unwrap_or_default();
        let patch_bytes = self.patch.as_ref().map_or(0, Vec::len);
        let mut json = String::with_capacity(128 + fields.len() + patch_bytes * 4 / 3);
        json += r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"#;
        if let Some(patch) = &self.patch {
            json += r#""patchType":"JSONPatch","patch":""#;
            BASE64_STANDARD.encode_string(patch, &mut json);
            json += r#"","#;
        }
        json + fields.trim_start_matches('{') + "}"
    }
}
