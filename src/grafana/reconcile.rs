//! Brings one object's copy in Grafana in line with it.

use std::{sync::Arc, time::Duration};

use kube::{
    ResourceExt,
    runtime::{controller::Action, reflector::Store},
};
use prometheus::IntCounterVec;
use tracing::warn;

use super::{
    Settings,
    bindings::Bindings,
    claim::{Claim, Step, fingerprint},
    client::Grafana,
    failure::{Failure, Reason},
    kind::{Kind, Place},
    object::Object,
    status::Phase,
};
use crate::runtime::{cluster::Cluster, now, watch::key_of};

/// Time for the cache to catch up.
const STALE_RETRY: Duration = Duration::from_millis(250);
/// A finalizer waits this many times `--requeue-after-duration` for a Grafana that fails.
const DELETION_RETRIES: u32 = 5;

#[derive(Clone)]
pub struct Shared {
    pub cluster: Cluster,
    pub settings: Settings,
    pub bindings: Bindings,
    pub reconciles: IntCounterVec,
}

pub struct Reconciler<K: Kind> {
    pub shared: Shared,
    pub store: Store<K>,
}

/// What a reconcile did, as a metric's label.
type Outcome = Result<&'static str, Failure>;

impl<K: Kind> Reconciler<K> {
    pub async fn reconcile(&self, cached: Arc<K>) -> Action {
        let Shared {
            cluster,
            settings,
            reconciles,
            ..
        } = &self.shared;
        let mut object = Object::new(cluster.client.clone(), cached);
        let outcome = match object.latest.meta().deletion_timestamp {
            None => self.sync(&mut object).await,
            Some(_) if object.has_finalizer() => self.finalize(&mut object).await,
            Some(_) => return Action::await_change(),
        };
        let (result, next) = match outcome {
            // Spread out, so that objects created together don't reach Grafana together for ever.
            Ok(done) => (done, settings.resync.mul_f64(1.0 - fastrand::f64() / 5.0)),
            Err(failure) => match self.report(&mut object, &failure).await {
                Reason::Stale => return Action::requeue(STALE_RETRY),
                reason => (reason.name(), settings.retry),
            },
        };
        reconciles
            .with_label_values(&[&*K::kind(&()), result])
            .inc();
        Action::requeue(next)
    }

    /// Returns the failure's reason, or `Stale` if it was judged on an old version of the object.
    async fn report(&self, object: &mut Object<K>, failure: &Failure) -> Reason {
        let phase = match (failure.reason, &object.latest.meta().deletion_timestamp) {
            (Reason::Stale, _) => return Reason::Stale,
            (_, Some(_)) => Phase::Terminating(failure),
            (_, None) => Phase::Failed(failure),
        };
        match object.set_phase(phase, None).await.map_err(Failure::from) {
            Ok(true) => self.warn(&object.latest, failure.reason.name(), &failure.message),
            Ok(false) => {}
            Err(unwritten) if unwritten.reason == Reason::Stale => return Reason::Stale,
            Err(unwritten) => warn!(
                object = key_of(&*object.latest),
                failure = failure.message,
                error = unwritten.message,
                "cannot write a status"
            ),
        }
        failure.reason
    }

    async fn sync(&self, object: &mut Object<K>) -> Outcome {
        let wanted = object.latest.clone();
        let grafana = self
            .grafana(&wanted, wanted.wanted_binding().as_deref())
            .await?;
        let turn = grafana.turn().await;
        let before = Claim::of(&*wanted);
        let place = wanted.locate(&grafana, before.as_ref()).await?;
        if object.has_finalizer() && is_settled(&*wanted, before.as_ref(), &grafana, &place) {
            object.set_phase(Phase::Current, None).await?;
            return Ok("Unchanged");
        }

        let claim = Claim {
            owner: wanted.uid().unwrap_or_default(),
            binding: grafana.binding.clone(),
            uid: place.uid.clone(),
            pushed: None,
        };
        let step = claim.step_from(before, place.copy.is_some());
        let held = step == Step::Stay;
        if let Some(rival) = self.rival(&wanted, &claim, held) {
            return Err(Reason::Conflict.because(format!(
                "the {} {rival} already manages the UID {} in this Grafana",
                K::kind(&()),
                claim.uid
            )));
        }
        // Also shows that our copy of the object is fresh, and that we still lead.
        object.set_claim(Some(&claim)).await?;
        // First, because Grafana may refuse a second dashboard with the same title.
        if let Step::Rename(earlier) = &step
            && let Err(failure) = self.delete_in_turn(&wanted, earlier, &grafana).await
        {
            self.left_behind(&wanted, earlier, &failure.message);
        }
        let pushed = self.push(object, &grafana, &place, claim, held).await;
        drop(turn);
        match (&step, &pushed) {
            (Step::Move(earlier), Ok(_)) => self.give_up(&wanted, earlier).await,
            (Step::Move(earlier), Err(_)) => {
                self.left_behind(&wanted, earlier, "the push to its new Grafana failed");
            }
            _ => {}
        }
        pushed
    }

    async fn push(
        &self,
        object: &mut Object<K>,
        grafana: &Grafana,
        place: &Place<K::Copy>,
        mut claim: Claim,
        held: bool,
    ) -> Outcome {
        if object.latest.progress().is_none() {
            object.set_phase(Phase::Processing, None).await?;
        }
        let wanted = object.latest.clone();
        let pushed = wanted.push(grafana, place).await?;
        let done = match (&place.copy, held) {
            (None, _) => "Created",
            (Some(_), true) => "Updated",
            (Some(_), false) => "Adopted",
        };
        let note = format!("the UID {} in the Grafana of {}", claim.uid, claim.binding);
        (self.shared.cluster.events).normal(wanted.object_ref(&()), done, note);
        object
            .set_phase(Phase::Current, Some(pushed.status))
            .await?;
        claim.pushed = Some(fingerprint(&*wanted, &grafana.revision, pushed.revision));
        object.set_claim(Some(&claim)).await?;
        Ok(done)
    }

    async fn finalize(&self, object: &mut Object<K>) -> Outcome {
        let wanted = object.latest.clone();
        let mut done = "Deleted";
        if let Some(claim) = Claim::of(&*wanted)
            && let Err(failure) = self.delete(&wanted, &claim).await
        {
            let deleted = wanted.meta().deletion_timestamp.as_ref();
            let waited = deleted.map_or(Duration::ZERO, |time| now().since(time.0.into()));
            if may_pass(failure.reason) && self.shared.settings.retry * DELETION_RETRIES > waited {
                return Err(failure);
            }
            self.left_behind(&wanted, &claim, &failure.message);
            done = "LeftBehind";
        }
        object.set_claim(None).await?;
        Ok(done)
    }

    /// Deletes what the object had before its binding changed.
    async fn give_up(&self, object: &K, claim: &Claim) {
        if let Err(failure) = self.delete(object, claim).await {
            self.left_behind(object, claim, &failure.message);
        }
    }

    async fn delete(&self, object: &K, claim: &Claim) -> Result<(), Failure> {
        let grafana = self.grafana(object, Some(&claim.binding)).await?;
        let _turn = grafana.turn().await;
        self.delete_in_turn(object, claim, &grafana).await
    }

    async fn delete_in_turn(
        &self,
        object: &K,
        claim: &Claim,
        grafana: &Grafana,
    ) -> Result<(), Failure> {
        if self.rival(object, claim, false).is_some() {
            return Ok(());
        }
        grafana.delete(&[K::COLLECTION, "uid", &claim.uid]).await
    }

    /// Another object that claims the same thing. If both hold it, the older one keeps it.
    fn rival(&self, object: &K, claim: &Claim, held: bool) -> Option<String> {
        let age = |object: &K| (object.creation_timestamp(), key_of(object));
        let rival = self.store.find(|other| {
            other.meta().uid != object.meta().uid
                && other.meta().deletion_timestamp.is_none()
                && Claim::of(other).is_some_and(|theirs| theirs.is_on(&claim.binding, &claim.uid))
                && (!held || age(other) < age(object))
        });
        rival.map(|rival| key_of(&*rival))
    }

    async fn grafana(&self, object: &K, binding: Option<&str>) -> Result<Arc<Grafana>, Failure> {
        let namespace = object.namespace().unwrap_or_default();
        self.shared.bindings.grafana(binding, &namespace).await
    }

    fn left_behind(&self, object: &K, claim: &Claim, cause: &str) {
        let Claim { uid, binding, .. } = claim;
        let note = format!("the UID {uid} stays in the Grafana of {binding}, because {cause}");
        self.warn(object, "LeftBehind", &note);
    }

    fn warn(&self, object: &K, reason: &'static str, note: &str) {
        (self.shared.cluster.events).warning(object.object_ref(&()), reason, note);
    }
}

fn is_settled<K: Kind>(
    object: &K,
    claim: Option<&Claim>,
    grafana: &Grafana,
    place: &Place<K::Copy>,
) -> bool {
    let revision = place
        .copy
        .as_ref()
        .and_then(|copy| object.revision_if_alike(copy));
    claim.zip(revision).is_some_and(|(claim, revision)| {
        claim.is_on(&grafana.binding, &place.uid)
            && claim.pushed == Some(fingerprint(object, &grafana.revision, revision))
    })
}

/// Whether a deletion is worth retrying: not if the way to Grafana has itself been taken away.
fn may_pass(reason: Reason) -> bool {
    !matches!(
        reason,
        Reason::BindingNotFound | Reason::BindingNotAllowed | Reason::SecretNotFound
    )
}
