//! Kubernetes Events, each also logged. Publishing never waits for the API server.

use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Client,
    runtime::events::{Event, EventType, Recorder, Reporter},
};
use tokio::sync::mpsc;
use tracing::{debug, info, warn};

use super::{requests::explain, tasks::Tasks};
use crate::api::keys::FIELD_MANAGER;

const QUEUE_CAPACITY: usize = 1024;
/// The API server's limit.
const MAX_NOTE_BYTES: usize = 1024;

#[derive(Clone)]
pub struct Events(mpsc::Sender<(Event, ObjectReference)>);

impl Events {
    pub(super) fn start(client: Client, identity: &str, dry_run: bool, tasks: &Tasks) -> Self {
        let reporter = Reporter {
            controller: FIELD_MANAGER.into(),
            instance: Some(identity.into()),
        };
        let recorder = Recorder::new(client, reporter);
        let (sender, mut queue) = mpsc::channel::<(Event, ObjectReference)>(QUEUE_CAPACITY);
        let keep_open = sender.clone();
        tasks.spawn("events", async move {
            let _open = keep_open;
            while let Some((event, subject)) = queue.recv().await {
                if !dry_run && let Err(error) = recorder.publish(&event, &subject).await {
                    debug!(
                        error = explain(&error),
                        reason = event.reason,
                        "cannot publish an Event"
                    );
                }
            }
        });
        Self(sender)
    }

    pub fn normal(&self, subject: ObjectReference, reason: &'static str, note: impl Into<String>) {
        let note = note.into();
        info!(
            kind = subject.kind,
            namespace = subject.namespace,
            name = subject.name,
            reason,
            note
        );
        self.publish(EventType::Normal, subject, reason, note);
    }

    pub fn warning(&self, subject: ObjectReference, reason: &'static str, note: impl Into<String>) {
        let note = note.into();
        warn!(
            kind = subject.kind,
            namespace = subject.namespace,
            name = subject.name,
            reason,
            note
        );
        self.publish(EventType::Warning, subject, reason, note);
    }

    fn publish(&self, type_: EventType, subject: ObjectReference, reason: &str, mut note: String) {
        note.truncate(note.floor_char_boundary(MAX_NOTE_BYTES));
        let event = Event {
            type_,
            reason: reason.into(),
            action: reason.into(),
            note: Some(note),
            secondary: None,
        };
        // When the queue is full, the log line has to do.
        let _ = self.0.try_send((event, subject));
    }
}
