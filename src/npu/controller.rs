//! When the policy is reconciled.

use std::{
    future::ready,
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use futures::{Stream, StreamExt, stream};
use governor::DefaultDirectRateLimiter;
use kube::{
    Api, Client,
    core::PartialObjectMeta,
    runtime::{Controller, controller::Action, reflector, watcher::Event},
};
use tracing::warn;

use super::{Operator, reconcile::Reconciler};
use crate::{
    api::npu::{POLICY_NAME, Policy},
    runtime::{backoff::Backoff, client::Rate, describe, watch::watch_one},
};

const RETRY: Backoff = Backoff {
    first: Duration::from_millis(50),
    slowest: Duration::from_secs(3),
};
const OVERALL_RATE: Rate = Rate {
    per_second: 100.0,
    burst: NonZeroU32::MIN.saturating_add(999),
};
/// How long a pass waits after a change, so that it deals with a whole burst.
const GATHER: Duration = Duration::from_millis(100);

type Header = PartialObjectMeta<Policy>;

struct Context {
    reconciler: Reconciler,
    limiter: DefaultDirectRateLimiter,
    failures: AtomicU32,
}

impl Drop for Context {
    fn drop(&mut self) {
        self.reconciler.operator.metrics.clear();
    }
}

/// Runs the controller for as long as a policy exists, until it is dropped.
pub async fn run(operator: Arc<Operator>) {
    let mut policies = watch_one::<Header>(&operator.cluster.client, Api::all, POLICY_NAME);
    let mut current = None;
    loop {
        let Some(uid) = current.take() else {
            current = policies
                .next()
                .await
                .flatten()
                .and_then(|it| it.metadata.uid);
            continue;
        };
        let mut others = (policies.as_mut())
            .map(|policy| policy.and_then(|it| it.metadata.uid))
            .filter(|seen| ready(seen.as_ref() != Some(&uid)));
        tokio::select! {
            next = others.next() => current = next.flatten(),
            () = control(&operator) => return,
        }
    }
}

async fn control(operator: &Arc<Operator>) {
    let context = Arc::new(Context {
        reconciler: Reconciler::new(operator.clone()),
        limiter: OVERALL_RATE.limiter(),
        failures: AtomicU32::new(0),
    });
    let cache = &context.reconciler.cache;
    let changes = stream::unfold(cache.changed.clone(), async |changed| {
        changed.notified().await;
        tokio::time::sleep(GATHER).await;
        Some(((), changed))
    });
    let (store, mut writer) = reflector::store();
    writer.apply_watcher_event(&Event::InitDone);
    let generations = generations(&operator.cluster.client).map(move |policy| {
        writer.apply_watcher_event(&Event::Apply(policy.clone()));
        Ok(policy)
    });
    let controller = Controller::for_stream(generations, store)
        .reconcile_all_on(changes)
        .run(
            |_, context| reconcile(context),
            |_, Retry(delay), _| Action::requeue(*delay),
            context.clone(),
        )
        .for_each(|_| ready(()));
    tokio::join!(cache.fill(&operator.cluster.client), controller);
}

/// Yields the policy whenever its spec changes or its deletion begins, but not for its status.
fn generations(client: &Client) -> impl Stream<Item = Header> + Send + use<> {
    let mut last = None;
    watch_one::<Header>(client, Api::all, POLICY_NAME).filter_map(move |policy| {
        ready(policy.filter(|it| {
            let seen = Some((it.metadata.generation, it.metadata.finalizers.clone()));
            std::mem::replace(&mut last, seen) != last
        }))
    })
}

#[derive(Debug, thiserror::Error)]
#[error("to be retried in {0:?}")]
struct Retry(Duration);

async fn reconcile(context: Arc<Context>) -> Result<Action, Retry> {
    context.reconciler.cache.listed().await;
    context.limiter.until_ready().await;
    let outcome = context.reconciler.reconcile().await;
    let result = if outcome.is_ok() { "success" } else { "error" };
    context
        .reconciler
        .operator
        .metrics
        .reconciles
        .with_label_values(&[result])
        .inc();
    match outcome {
        Ok(delay) => {
            context.failures.store(0, Ordering::Relaxed);
            Ok(Action::requeue(delay))
        }
        Err(error) => {
            warn!(
                error = describe(&*error),
                "cannot reconcile the NPUClusterPolicy"
            );
            Err(Retry(
                RETRY.after(context.failures.fetch_add(1, Ordering::Relaxed)),
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_back_off_from_50_ms_to_3_s() {
        let delays = [0, 1, 5, 6, u32::MAX].map(|failures| RETRY.after(failures).as_millis());
        assert_eq!(delays, [50, 100, 1600, 3000, 3000]);
    }
}
