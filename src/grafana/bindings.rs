//! The index of AppBindings: which Grafana an object means, and whether it may use it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use futures::{Stream, stream};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, ResourceExt, core::PartialObjectMeta, runtime::watcher::Config};
use parking_lot::Mutex;
use tokio::sync::{OnceCell, broadcast};

use super::{
    client::Grafana,
    failure::{Failure, Reason},
};
use crate::api::text::is_name;
use crate::{
    api::grafana::binding::{ALLOWED_NAMESPACES_ANNOTATION, Binding, DEFAULT_ANNOTATION},
    runtime::{
        cache::{Index, follow},
        watch::{Listing, Watch, key_of},
    },
};

const QUEUED_CHANGES: usize = 256;

#[derive(Clone)]
pub struct Bindings {
    known: Arc<Mutex<Known>>,
    changes: broadcast::Sender<Change>,
    client: Client,
    timeout: Duration,
}

#[derive(Clone)]
pub enum Change {
    /// `default` is whether it is the default now or was before.
    One {
        key: String,
        default: bool,
    },
    Any,
}

impl Change {
    /// `wanted` is a binding's key, or `None` for the default.
    pub fn concerns(&self, wanted: Option<&str>) -> bool {
        match self {
            Self::One { key, default } => wanted.map_or(*default, |wanted| wanted == key),
            Self::Any => true,
        }
    }
}

#[derive(Default)]
struct Known {
    entries: HashMap<String, Arc<Entry>>,
    defaults: BTreeSet<String>,
}

/// Replaced whenever the binding or its Secret changes. Most AppBindings are not a Grafana's, so
/// the Secret is read only when an object asks.
struct Entry {
    binding: Binding,
    grafana: OnceCell<Arc<Grafana>>,
}

impl Entry {
    fn new(binding: Binding) -> Arc<Self> {
        Arc::new(Self {
            binding,
            grafana: OnceCell::new(),
        })
    }

    fn secret_name(&self) -> Option<&str> {
        Some(&self.binding.spec.as_ref()?.secret.as_ref()?.name)
    }

    fn allows(&self, namespace: &str) -> bool {
        let allowed = self
            .binding
            .annotations()
            .get(ALLOWED_NAMESPACES_ANNOTATION);
        self.binding.metadata.namespace.as_deref() == Some(namespace)
            || is_default(&self.binding)
            || allowed.is_some_and(|list| {
                list.split(',')
                    .any(|name| name.trim() == namespace || name.trim() == "*")
            })
    }
}

fn is_default(binding: &Binding) -> bool {
    (binding.annotations().get(DEFAULT_ANNOTATION)).is_some_and(|value| value == "true")
}

impl Known {
    fn choose(&self, wanted: Option<&str>, namespace: &str) -> Result<Arc<Entry>, Failure> {
        let key = wanted.map_or_else(|| self.only_default(), Ok)?;
        let entry = self.entries.get(key).ok_or_else(|| {
            Reason::BindingNotFound.because(format!("there is no AppBinding {key}"))
        })?;
        if !entry.allows(namespace) {
            return Err(Reason::BindingNotAllowed.because(format!(
                "the AppBinding {key} is not the default, and its annotation \
                 {ALLOWED_NAMESPACES_ANNOTATION} does not list {namespace}"
            )));
        }
        Ok(entry.clone())
    }

    fn only_default(&self) -> Result<&str, Failure> {
        let mut defaults = self.defaults.iter();
        match (defaults.next(), defaults.next()) {
            (Some(only), None) => Ok(only),
            (Some(one), Some(another)) => Err(Reason::InvalidBinding.because(format!(
                "both {one} and {another} are annotated {DEFAULT_ANNOTATION}=true"
            ))),
            (None, _) => Err(Reason::BindingNotFound.because(format!(
                "there is no grafanaRef, and no AppBinding is annotated {DEFAULT_ANNOTATION}=true"
            ))),
        }
    }
}

impl Bindings {
    /// `timeout` is that of each request to a Grafana.
    pub fn new(client: Client, timeout: Duration) -> Self {
        Self {
            known: Arc::default(),
            changes: broadcast::Sender::new(QUEUED_CHANGES),
            client,
            timeout,
        }
    }

    /// The Grafana of the binding with this key, or of the default, for an object in `namespace`.
    pub async fn grafana(
        &self,
        wanted: Option<&str>,
        namespace: &str,
    ) -> Result<Arc<Grafana>, Failure> {
        let entry = self.known.lock().choose(wanted, namespace)?;
        let connect = async || {
            let secret = self.secret_of(&entry).await?;
            Grafana::new(&entry.binding, secret.as_ref(), self.timeout).map(Arc::new)
        };
        entry.grafana.get_or_try_init(connect).await.cloned()
    }

    async fn secret_of(&self, entry: &Entry) -> Result<Option<Secret>, Failure> {
        let Some(name) = entry.secret_name() else {
            return Ok(None);
        };
        let missing = || {
            Reason::SecretNotFound.because(format!(
                "the AppBinding {} names the Secret {name:?}, which does not exist",
                key_of(&entry.binding)
            ))
        };
        // The name becomes part of a path.
        if !is_name(name) {
            return Err(missing());
        }
        let namespace = entry.binding.namespace().unwrap_or_default();
        let secrets = Api::namespaced(self.client.clone(), &namespace);
        secrets.get_opt(name).await?.map(Some).ok_or_else(missing)
    }

    pub fn changes(&self) -> impl Stream<Item = Change> + use<> {
        stream::unfold(
            self.changes.subscribe(),
            async |mut changes| match changes.recv().await {
                Ok(change) => Some((change, changes)),
                Err(broadcast::error::RecvError::Lagged(_)) => Some((Change::Any, changes)),
                Err(broadcast::error::RecvError::Closed) => None,
            },
        )
    }

    /// Watches the metadata of Secrets, and keeps none of it.
    pub async fn follow_secrets(&self) {
        let secrets = Watch::new(&self.client, Api::all, Config::default());
        follow(secrets, Secrets(self)).await;
    }

    fn reconnect(&self, affected: impl Fn(&Entry) -> bool) {
        for (key, entry) in &mut self.known.lock().entries {
            if affected(entry) {
                *entry = Entry::new(entry.binding.clone());
                self.announce(key, is_default(&entry.binding));
            }
        }
    }

    fn announce(&self, key: &str, default: bool) {
        // Nobody listens on a standby.
        let _ = self.changes.send(Change::One {
            key: key.into(),
            default,
        });
    }
}

/// Reconnects the bindings whose Secrets change.
struct Secrets<'a>(&'a Bindings);

impl Index<PartialObjectMeta<Secret>> for Secrets<'_> {
    fn apply(&self, key: &str, _: &PartialObjectMeta<Secret>) -> Result<(), String> {
        self.remove(key);
        Ok(())
    }

    fn remove(&self, key: &str) {
        let (namespace, name) = key.split_once('/').unzip();
        self.0.reconnect(|entry| {
            entry.binding.metadata.namespace.as_deref() == namespace && entry.secret_name() == name
        });
    }

    /// Any Secret may have been deleted while we weren't watching.
    fn retain(&self, _: &Listing) {
        self.0.reconnect(|_| true);
    }
}

impl Index<Binding> for Bindings {
    fn apply(&self, key: &str, binding: &Binding) -> Result<(), String> {
        let mut known = self.known.lock();
        let was_default = known.defaults.remove(key);
        if is_default(binding) {
            known.defaults.insert(key.into());
        }
        known
            .entries
            .insert(key.into(), Entry::new(binding.clone()));
        self.announce(key, was_default || is_default(binding));
        Ok(())
    }

    fn remove(&self, key: &str) {
        let mut known = self.known.lock();
        known.entries.remove(key);
        self.announce(key, known.defaults.remove(key));
    }

    fn retain(&self, listed: &Listing) {
        let keys: Vec<_> = self.known.lock().entries.keys().cloned().collect();
        for gone in keys.iter().filter(|key| !listed.contains(key)) {
            self.remove(gone);
        }
    }
}
