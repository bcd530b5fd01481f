//! Finds out which agent pod a bearer token is bound to.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use http::{HeaderMap, header::AUTHORIZATION};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, TokenReviewStatus};
use kube::Api;
use parking_lot::Mutex;
use ring::digest::{SHA256, digest};

use super::refusal::{Kind, Refusal};
use crate::{
    api::{keys::AGENT_SERVICE_ACCOUNT, report::TOKEN_AUDIENCE},
    runtime::{
        cluster::Cluster,
        requests::{explain, post_params},
    },
};

/// A deleted pod's token stops working sooner, as its pod is looked up for every request.
const CACHE_LIFETIME: Duration = Duration::from_mins(2);
const CACHE_CAPACITY: usize = 20_000;

type TokenDigest = Box<[u8]>;

#[derive(Clone)]
pub struct AgentPod {
    /// `namespace/name`
    pub key: Box<str>,
    pub uid: Box<str>,
}

pub struct Authenticator {
    reviews: Api<TokenReview>,
    namespace: String,
    cache: Mutex<HashMap<TokenDigest, (AgentPod, Instant)>>,
}

impl Authenticator {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            reviews: Api::all(cluster.unfenced_client()),
            namespace: cluster.options.namespace.clone(),
            cache: Mutex::default(),
        }
    }

    pub async fn identify(&self, headers: &HeaderMap) -> Result<AgentPod, Refusal> {
        let token = headers
            .get(AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let token = token
            .ok_or_else(|| Kind::Unauthenticated.because("the request has no bearer token"))?;
        let key: TokenDigest = digest(&SHA256, token.as_bytes()).as_ref().into();
        if let Some((pod, _)) = self
            .cache
            .lock()
            .get(&key)
            .filter(|(_, reviewed)| reviewed.elapsed() < CACHE_LIFETIME)
        {
            return Ok(pod.clone());
        }
        let mut status = self
            .review(token, Some(vec![TOKEN_AUDIENCE.into()]))
            .await?;
        if status.authenticated != Some(true) {
            // The token that every pod is given, whose audience is the API server.
            status = self.review(token, None).await?;
        }
        let pod = self.agent_pod(status)?;

        let mut cache = self.cache.lock();
        if cache.len() == cache.capacity() {
            cache.retain(|_, (_, reviewed)| reviewed.elapsed() < CACHE_LIFETIME);
        }
        if cache.len() < CACHE_CAPACITY {
            cache.insert(key, (pod.clone(), Instant::now()));
        }
        Ok(pod)
    }

    async fn review(
        &self,
        token: &str,
        audiences: Option<Vec<String>>,
    ) -> Result<TokenReviewStatus, Refusal> {
        let review = TokenReview {
            spec: TokenReviewSpec {
                token: Some(token.into()),
                audiences,
            },
            ..TokenReview::default()
        };
        match self.reviews.create(&post_params(), &review).await {
            Ok(reviewed) => Ok(reviewed.status.unwrap_or_default()),
            Err(error) => {
                Err(Kind::Unavailable
                    .because(format!("cannot check the token: {}", explain(&error))))
            }
        }
    }

    fn agent_pod(&self, status: TokenReviewStatus) -> Result<AgentPod, Refusal> {
        let user = status.user.filter(|_| status.authenticated == Some(true));
        let user = user.ok_or_else(|| {
            Kind::Unauthenticated.because("the API server does not accept the token")
        })?;
        let agent = format!(
            "system:serviceaccount:{}:{AGENT_SERVICE_ACCOUNT}",
            self.namespace
        );
        if user.username.as_ref() != Some(&agent) {
            return Err(Kind::Forbidden.because(format!("only {agent} may report")));
        }
        let claim = |name| {
            user.extra
                .as_ref()?
                .get(&format!("authentication.kubernetes.io/{name}"))?
                .first()
        };
        let (name, uid) = claim("pod-name")
            .zip(claim("pod-uid"))
            .ok_or_else(|| Kind::Forbidden.because("the token is not bound to a pod"))?;
        Ok(AgentPod {
            key: format!("{}/{name}", self.namespace).into(),
            uid: uid.as_str().into(),
        })
    }
}
