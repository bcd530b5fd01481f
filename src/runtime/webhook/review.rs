//! AdmissionReview v1 for pods. kube's own types parse the fields that no handler reads, and send a
//! patch as a list of numbers.

use base64::{Engine, prelude::BASE64_STANDARD};
use compact_str::CompactString;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::json;

use super::patch::Patch;

/// What a handler is asked about. `P` holds the parts of a pod that it reads.
pub struct Review<P> {
    pub namespace: CompactString,
    pub pod: P,
    /// The stored pod for an update, and `None` for a new one.
    pub old_pod: Option<P>,
    pub dry_run: bool,
}

/// A handler's consent.
#[derive(Default)]
pub struct Admitted {
    pub patch: Patch,
    pub warnings: Vec<String>,
}

/// Gives only a position, because the parser's own message could quote the pod.
#[derive(Debug, thiserror::Error)]
#[error("the body is not an AdmissionReview of a valid pod: see line {line}, column {column}")]
pub struct Malformed {
    line: usize,
    column: usize,
}

#[derive(Deserialize)]
struct Body<P> {
    request: Request<P>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request<P> {
    uid: String,
    kind: Kind,
    #[serde(default)]
    sub_resource: CompactString,
    #[serde(default)]
    namespace: CompactString,
    operation: CompactString,
    object: Option<P>,
    old_object: Option<P>,
    dry_run: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kind {
    group: CompactString,
    kind: CompactString,
}

impl Kind {
    fn is_pod(&self) -> bool {
        self.group.is_empty() && self.kind == "Pod"
    }
}

impl<P: DeserializeOwned> Review<P> {
    /// Returns the request's uid, and the review if it is of a pod's creation or update.
    pub fn parse(body: &[u8]) -> Result<(String, Option<Self>), Malformed> {
        // Text that is checked once as a whole parses faster.
        let parsed = match std::str::from_utf8(body) {
            Ok(text) => serde_json::from_str::<Body<P>>(text),
            Err(_) => serde_json::from_slice(body),
        };
        let request = match parsed {
            Ok(body) => body.request,
            Err(error) => {
                let other = serde_json::from_slice::<Body<IgnoredAny>>(body).ok();
                let other = other.filter(|body| !body.request.kind.is_pod());
                let (line, column) = (error.line(), error.column());
                let body = other.ok_or(Malformed { line, column })?;
                return Ok((body.request.uid, None));
            }
        };
        let is_wanted = match (request.operation.as_str(), &request.old_object) {
            ("CREATE", None) => request.sub_resource.is_empty(),
            ("UPDATE", Some(_)) => true,
            _ => false,
        };
        let pod = (request.object).filter(|_| is_wanted && request.kind.is_pod());
        let review = pod.map(|pod| Self {
            namespace: request.namespace,
            pod,
            old_pod: request.old_object,
            dry_run: request.dry_run == Some(true),
        });
        Ok((request.uid, review))
    }
}

/// The AdmissionReview that goes back.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reply {
    api_version: &'static str,
    kind: &'static str,
    response: Response,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    uid: String,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Reply {
    pub fn new(uid: String, verdict: Result<Admitted, String>) -> Self {
        let mut response = Response {
            uid,
            allowed: verdict.is_ok(),
            ..Response::default()
        };
        match verdict {
            Ok(Admitted { patch, warnings }) => {
                response.warnings = warnings;
                if !patch.operations.is_empty() {
                    // JSON values always serialize.
                    let json = serde_json::to_vec(&patch.operations).unwrap_or_default();
                    response.patch_type = Some("JSONPatch");
                    response.patch = Some(BASE64_STANDARD.encode(json));
                }
            }
            Err(message) => {
                response.status =
                    Some(json!({"status": "Failure", "code": 400, "message": message}));
            }
        }
        Self {
            api_version: "admission.k8s.io/v1",
            kind: "AdmissionReview",
            response,
        }
    }

    /// The value of the metric's `outcome` label.
    pub fn outcome(&self) -> &'static str {
        match (self.response.allowed, &self.response.patch) {
            (false, _) => "refused",
            (true, Some(_)) => "patched",
            (true, None) => "allowed",
        }
    }
}
