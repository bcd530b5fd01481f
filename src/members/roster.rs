//! One task for each member, which runs the versions of its Secret strictly one after another.

use std::{collections::HashMap, sync::Arc};

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::{Instrument, info, info_span};

use super::{
    Hub, kubeconfig_in,
    member::{self, Member},
    report::{self, Report},
};
use crate::runtime::watch::{Listing, key_of};

#[derive(Clone)]
enum Wanted {
    Running(Arc<Secret>),
    /// It is no member any more.
    Removed,
    /// It is for the next leader to run.
    Released,
}

pub struct Roster {
    pub hub: Hub,
    /// By the Secret's key. A slot stays until its task has ended.
    slots: Mutex<HashMap<String, watch::Sender<Wanted>>>,
    tasks: TaskTracker,
}

impl Roster {
    pub fn new(hub: Hub) -> Arc<Self> {
        Arc::new(Self {
            hub,
            slots: Mutex::default(),
            tasks: TaskTracker::new(),
        })
    }

    /// Starts the Secret's member, or restarts it if the kubeconfig has changed.
    pub fn run(self: &Arc<Self>, secret: Secret) {
        let (key, secret) = (key_of(&secret), Arc::new(secret));
        let mut slots = self.slots.lock();
        if let Some(slot) = slots.get(&key) {
            let same = matches!(&*slot.borrow(), Wanted::Running(running)
                if running.uid() == secret.uid() && kubeconfig_in(running) == kubeconfig_in(&secret));
            if !same {
                slot.send_replace(Wanted::Running(secret));
            }
        } else if !self.tasks.is_closed() {
            let (slot, wanted) = watch::channel(Wanted::Running(secret.clone()));
            let span = info_span!("member", cluster = key);
            slots.insert(key, slot);
            self.tasks
                .spawn(self.clone().serve(secret, wanted).instrument(span));
        }
    }

    pub fn remove(&self, key: &str) {
        if let Some(slot) = self.slots.lock().get(key) {
            slot.send_replace(Wanted::Removed);
        }
    }

    /// Removes the members in `namespace` whose Secrets aren't `listed`.
    pub fn retain(&self, namespace: &str, listed: &Listing) {
        for (key, slot) in &*self.slots.lock() {
            if key
                .split_once('/')
                .is_some_and(|(home, _)| home == namespace && !listed.contains(key))
            {
                slot.send_replace(Wanted::Removed);
            }
        }
    }

    pub fn release_all(&self) {
        for slot in self.slots.lock().values() {
            slot.send_replace(Wanted::Released);
        }
    }

    /// Stops every member for good, and waits until each has handed its Lease back.
    pub async fn close(&self) {
        self.tasks.close();
        self.release_all();
        self.tasks.wait().await;
    }

    async fn serve(self: Arc<Self>, first: Arc<Secret>, mut wanted: watch::Receiver<Wanted>) {
        let hub = &self.hub.cluster;
        let report = match member::metrics(hub, &first).and_then(Report::new) {
            Ok(report) => report,
            Err(error) => return hub.tasks.fail("members", error.to_string()),
        };
        loop {
            let now_wanted = wanted.borrow_and_update().clone();
            match now_wanted {
                Wanted::Running(secret) if !self.tasks.is_closed() => {
                    let stop = CancellationToken::new();
                    let member = Member {
                        hub: &self.hub,
                        secret,
                        report: &report,
                        stop: stop.clone(),
                    };
                    let superseded = async {
                        let _ = wanted.changed().await;
                        stop.cancel();
                    };
                    tokio::join!(member.run(), superseded);
                    continue;
                }
                Wanted::Removed => {
                    let namespace = first.namespace().unwrap_or_default();
                    report::withdraw(hub, &namespace, &first.name_any()).await;
                }
                Wanted::Running(_) | Wanted::Released => {}
            }
            // Under the lock, so that a Secret which comes back finds either this task or no slot.
            let mut slots = self.slots.lock();
            if !wanted.has_changed().unwrap_or(false) {
                slots.remove(&key_of(&*first));
                return info!("stopped a member");
            }
        }
    }
}
