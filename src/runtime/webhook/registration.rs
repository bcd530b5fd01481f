//! Keeps the webhook configurations pointing at us and trusting our certificate.
//!
//! The configurations belong to whoever applied `deploy/`. We never create one, and with
//! default flags change only `caBundle`, so that a GitOps tool has nothing else to put back.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::StreamExt;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ValidatingWebhookConfiguration,
};
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DynamicObject, Patch},
};
use serde_json::{Value, json};
use tracing::{info, warn};

use crate::runtime::{
    certificates::Certificates,
    cluster::Cluster,
    requests::{explain, has_code, patch_params},
    tasks::every,
    watch::watch_one,
};

/// A check with nothing to do makes no request.
const RETRY_PERIOD: Duration = Duration::from_secs(2);
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Where the API server reaches the webhook.
#[derive(Clone)]
pub enum Endpoint {
    Service { namespace: String, name: String },
    BaseUrl(String),
}

/// A webhook configuration in `deploy/`, and the route that its webhooks call.
pub struct Configuration {
    resource: ApiResource,
    name: &'static str,
    path: &'static str,
}

impl Configuration {
    pub fn mutating(name: &'static str, path: &'static str) -> Self {
        let resource = ApiResource::erase::<MutatingWebhookConfiguration>(&());
        Self {
            resource,
            name,
            path,
        }
    }

    pub fn validating(name: &'static str, path: &'static str) -> Self {
        let resource = ApiResource::erase::<ValidatingWebhookConfiguration>(&());
        Self {
            resource,
            name,
            path,
        }
    }

    /// Has the leader keep its endpoint and `caBundle` current, and our own namespace exempt.
    pub fn keep_registered(
        self,
        cluster: &Cluster,
        endpoint: &Endpoint,
        certificates: &Certificates,
    ) {
        let registrar = Registrar {
            api: Api::all_with(cluster.client.clone(), &self.resource),
            resource: self.resource,
            name: self.name,
            certificates: certificates.clone(),
            wanted: Wanted {
                endpoint: endpoint.clone(),
                path: self.path,
                own_namespace: cluster.options.namespace.clone(),
            },
        };
        cluster.spawn_while_leading("webhook registration", move || registrar.clone().run());
    }
}

#[derive(Clone)]
struct Registrar {
    api: Api<DynamicObject>,
    resource: ApiResource,
    name: &'static str,
    certificates: Certificates,
    wanted: Wanted,
}

impl Registrar {
    async fn run(self) {
        let (kind, name) = (&self.resource.kind, self.name);
        let client = self.api.clone().into_client();
        let mut configurations = watch_one(
            &client,
            |client| Api::all_with(client, &self.resource),
            name,
        );
        let mut identities = self.certificates.subscribe();
        let mut retries = every(RETRY_PERIOD);
        let mut configuration = None;
        loop {
            tokio::select! {
                Some(seen) = configurations.next() => {
                    if seen.is_none() {
                        warn!(kind, name, "the webhook is not registered: apply its manifests");
                    }
                    configuration = seen;
                }
                Ok(()) = identities.changed() => {}
                _ = retries.tick() => {}
            }
            if let Some(configuration) = &mut configuration
                && let Err(error) = self.correct(configuration).await
                && !has_code(&error, 409)
            {
                warn!(
                    kind,
                    name,
                    error = explain(&error),
                    "cannot register the webhook"
                );
            }
        }
    }

    async fn correct(&self, configuration: &mut DynamicObject) -> kube::Result<()> {
        let Some(identity) = self.certificates.current() else {
            return Ok(());
        };
        let mut webhooks = configuration.data["webhooks"].clone();
        for webhook in webhooks.as_array_mut().into_iter().flatten() {
            self.wanted.apply_to(webhook, &identity.ca_bundle);
        }
        if webhooks != configuration.data["webhooks"] {
            let metadata = json!({"resourceVersion": configuration.resource_version()});
            let patch = Patch::Merge(json!({"metadata": metadata, "webhooks": webhooks}));
            *configuration = self.api.patch(self.name, &patch_params(), &patch).await?;
            info!(
                kind = self.resource.kind,
                name = self.name,
                "registered the webhook"
            );
        }
        Ok(())
    }
}

#[derive(Clone)]
struct Wanted {
    endpoint: Endpoint,
    path: &'static str,
    own_namespace: String,
}

impl Wanted {
    /// An empty `ca_bundle` leaves that field to someone else.
    fn apply_to(&self, webhook: &mut Value, ca_bundle: &str) {
        let path = self.path;
        let mut client = match &self.endpoint {
            Endpoint::BaseUrl(base) => {
                json!({"service": null, "url": format!("{}{path}", base.trim_end_matches('/'))})
            }
            Endpoint::Service { namespace, name } => {
                json!({"url": null, "service": {"namespace": namespace, "name": name, "path": path}})
            }
        };
        if !ca_bundle.is_empty() {
            client["caBundle"] = BASE64_STANDARD.encode(ca_bundle).into();
        }
        json_patch::merge(&mut webhook["clientConfig"], &client);

        // Our own pods must be able to start while we are down.
        let own = json!(self.own_namespace);
        let selector = &mut webhook["namespaceSelector"]["matchExpressions"];
        let mut expressions = selector.as_array().cloned().unwrap_or_default();
        if !expressions.iter().any(|expression| {
            expression["key"] == NAME_LABEL
                && expression["operator"] == "NotIn"
                && (expression["values"].as_array()).is_some_and(|names| names.contains(&own))
        }) {
            expressions.push(json!({"key": NAME_LABEL, "operator": "NotIn", "values": [own]}));
            *selector = expressions.into();
        }
    }
}
