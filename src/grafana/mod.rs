//! Keeps GrafanaDashboards and GrafanaDatasources in the Grafanas that AppBindings name.

mod bindings;
mod claim;
mod client;
mod dashboard;
mod datasource;
mod failure;
mod kind;
mod object;
mod reconcile;
mod status;
mod template;
mod uninstall;

use std::{convert::Infallible, future::ready, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use kube::{
    Api,
    runtime::{Controller, WatchStreamExt, predicates, reflector::ObjectRef, watcher::Config},
};
pub use uninstall::uninstall;

use self::{
    bindings::Bindings,
    kind::Kind,
    reconcile::{Reconciler, Shared},
};
use crate::{
    api::grafana::{dashboard::Dashboard, datasource::Datasource},
    runtime::{
        cluster::Cluster,
        controller::{reflect, start_controller},
        watch::Watch,
    },
};

/// Dashboards are large.
const PAGE_SIZE: u32 = 50;

#[derive(Clone, Copy)]
pub struct Settings {
    /// Longest time between two looks at an object's copy in Grafana.
    pub resync: Duration,
    /// From a failure to the next attempt.
    pub retry: Duration,
    /// Of each request to Grafana.
    pub timeout: Duration,
}

pub fn start(cluster: &Cluster, settings: Settings) -> prometheus::Result<()> {
    let bindings = Bindings::new(cluster.client.clone(), settings.timeout);
    let watch = Watch::new(&cluster.client, Api::all, Config::default());
    let indexed = start_controller(cluster, watch, bindings.clone());
    let shared = Shared {
        cluster: cluster.clone(),
        settings,
        bindings,
        reconciles: cluster.metrics.counters(
            "headroom_grafana_reconciles_total",
            "Reconciles of dashboards and datasources, by what was done or what failed.",
            &["kind", "result"],
        )?,
    };
    cluster.spawn_while_leading("Grafana", move || {
        let (shared, indexed) = (shared.clone(), indexed.clone());
        async move {
            // A finalizer must not take a binding that isn't listed yet for one that is gone.
            indexed.listed().await;
            tokio::select! {
                () = control::<Dashboard>(shared.clone()) => {}
                () = control::<Datasource>(shared.clone()) => {}
                () = shared.bindings.follow_secrets() => {}
            }
        }
    });
    Ok(())
}

/// Reconciles are limited for each binding and not here, where one Grafana could take every slot.
async fn control<K: Kind>(shared: Shared) {
    let paged = Config::default().page_size(PAGE_SIZE);
    let (store, events) = reflect(Watch::<K>::new(&shared.cluster.client, Api::all, paged));
    // Our own writes raise no generation, so a failure waits for its retry. Deletion does.
    let changed = events
        .applied_objects()
        .predicate_filter(predicates::generation, Default::default());
    let cached = store.clone();
    let rebound = shared.bindings.changes().flat_map(move |change| {
        let objects =
            cached.state_filter(|object| change.concerns(object.wanted_binding().as_deref()));
        stream::iter(objects).map(|object| ObjectRef::from_obj(&*object))
    });
    Controller::for_stream(changed, store.clone())
        .reconcile_on(rebound)
        .run(
            |object, reconciler| async move { Ok::<_, Infallible>(reconciler.reconcile(object).await) },
            |_, never, _| match *never {},
            Arc::new(Reconciler { shared, store }),
        )
        // The only error left is an object that was deleted while its trigger waited.
        .for_each(|_| ready(()))
        .await;
}
