//! Adds up what each namespace holds, uses and waits for, for metrics and `explain namespaces`.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, api::Patch};
use prometheus::{CounterVec, GaugeVec, IntCounterVec, Opts};
use serde_json::json;
use tracing::warn;

use super::{claim::Stage, ledger::Ledger};
use crate::{
    api::{
        accounts::{self, Account, Accounts},
        keys::ACCOUNTS_CONFIG_MAP,
    },
    colocation::offers::Publisher,
    model::{
        qos::Class,
        state::SharedState,
        units::{Bytes, Millicores, Resources},
    },
    runtime::{
        cluster::Cluster,
        requests::{apply_params, explain},
        tasks::every,
    },
};

/// How long a namespace without pods keeps its counts.
const MEMORY: Duration = Duration::from_hours(24);
/// Keeps the ConfigMap within its 1 MiB.
const MOST_STORED: usize = 3000;
/// A change of usage costs a write once it is above this, and above a tenth.
const LEAST_CHANGE: Resources = Resources::new(Millicores(500), Bytes::mebibytes(1024));

pub struct Accountant {
    config_maps: Api<ConfigMap>,
    state: SharedState,
    ledger: Arc<Ledger>,
    publisher: Arc<Publisher>,
    amounts: [GaugeVec; 2],
    waiting_pods: GaugeVec,
    core_hours: CounterVec,
    evictions: IntCounterVec,
}

/// Takes the gauges away when the term ends.
struct Term(Arc<Accountant>);

impl Drop for Term {
    fn drop(&mut self) {
        self.0.clear_gauges();
    }
}

impl Accountant {
    pub fn new(
        cluster: &Cluster,
        state: &SharedState,
        ledger: &Arc<Ledger>,
        publisher: &Arc<Publisher>,
    ) -> prometheus::Result<Self> {
        let (metrics, by_namespace) = (&cluster.metrics, &["namespace"]);
        let amounts = |name| {
            let help = "What a namespace's BE pods hold, use and wait for, and what its other pods leave unused.";
            metrics.gauges(name, help, &["namespace", "term"])
        };
        let name = "headroom_namespace_be_corehours_total";
        let core_hours = CounterVec::new(
            Opts::new(name, "The be-cpu that bound pods have held, in core-hours."),
            by_namespace,
        )?;
        metrics.register(core_hours.clone())?;
        Ok(Self {
            config_maps: Api::default_namespaced(cluster.client.clone()),
            state: state.clone(),
            ledger: ledger.clone(),
            publisher: publisher.clone(),
            amounts: [
                amounts("headroom_namespace_cpu_cores")?,
                amounts("headroom_namespace_memory_bytes")?,
            ],
            waiting_pods: metrics.gauges(
                "headroom_namespace_waiting_pods",
                "BE pods without a node.",
                by_namespace,
            )?,
            core_hours,
            evictions: metrics.counters(
                "headroom_namespace_evictions_total",
                "BE pods that were evicted.",
                by_namespace,
            )?,
        })
    }

    pub async fn run(self: Arc<Self>, period: Duration) {
        let (_term, mut periods) = (Term(self.clone()), every(period));
        let mut stored = loop {
            periods.tick().await;
            match self.config_maps.get_opt(ACCOUNTS_CONFIG_MAP).await {
                Ok(found) => break found.as_ref().and_then(accounts::parse).unwrap_or_default(),
                Err(error) => warn!(error = explain(&error), "cannot read the accounts"),
            }
        };
        // For each namespace, its evictions and when it last had pods.
        let lasting = stored
            .iter()
            .map(|(name, it)| (name.clone(), (it.evictions, Instant::now())));
        let (mut lasting, mut last): (HashMap<_, _>, _) = (lasting.collect(), Instant::now());
        loop {
            periods.tick().await;
            if !self.publisher.is_acting() {
                continue;
            }
            let mut accounts = self.add_up().await;
            self.carry_on(&mut accounts, &mut lasting);
            self.show(
                &accounts,
                std::mem::replace(&mut last, Instant::now()).elapsed(),
            );
            let mut largest: Vec<_> = accounts.into_iter().collect();
            largest.sort_by_key(|(_, it)| std::cmp::Reverse((it.held + it.waiting).cpu));
            let accounts: Accounts = largest.into_iter().take(MOST_STORED).collect();
            if !is_close(&stored, &accounts) {
                match self.store(&accounts).await {
                    Ok(()) => stored = accounts,
                    Err(error) => warn!(error = explain(&error), "cannot store the accounts"),
                }
            }
        }
    }

    async fn add_up(&self) -> Accounts {
        fn of<'a>(accounts: &'a mut Accounts, key: &str) -> &'a mut Account {
            let namespace = key.split_once('/').unwrap_or_default().0;
            accounts.entry(namespace.into()).or_default()
        }
        let mut accounts = Accounts::new();
        for claim in self.ledger.claims() {
            let account = of(&mut accounts, &claim.key);
            if let Stage::Bound(_) = claim.stage {
                account.held += claim.request;
            } else {
                account.waiting += claim.request;
                account.waiting_pods += 1;
            }
        }
        let names = self.state.read().node_names();
        for name in names {
            if let Some(node) = self
                .state
                .read()
                .node(&name)
                .filter(|it| it.last_report.is_some())
            {
                for pod in node.pods() {
                    if pod.class == Class::BestEffort {
                        of(&mut accounts, &pod.key).used += pod.latest();
                    } else if pod.containers.iter().all(|it| it.last_seen.is_some()) {
                        of(&mut accounts, &pod.key).unused_requests +=
                            pod.requests.saturating_sub(pod.latest());
                    }
                }
            }
            tokio::task::coop::consume_budget().await;
        }
        accounts
    }

    /// Adds the evictions, which outlast their pods, and forgets namespaces that are long idle.
    fn carry_on(&self, accounts: &mut Accounts, lasting: &mut HashMap<String, (u64, Instant)>) {
        let evicted = std::mem::take(&mut *self.ledger.evictions.lock());
        let active = accounts.keys().map(|namespace| (namespace.clone(), 0));
        for (namespace, count) in active.chain(evicted) {
            self.evictions
                .with_label_values(&[&namespace])
                .inc_by(count);
            let before = lasting.get(&namespace).map_or(0, |(total, _)| *total);
            lasting.insert(namespace, (before + count, Instant::now()));
        }
        lasting.retain(|namespace, (total, active)| {
            if active.elapsed() > MEMORY {
                let _ = self.evictions.remove_label_values(&[namespace]);
                let _ = self.core_hours.remove_label_values(&[namespace]);
            } else if *total > 0 {
                accounts.entry(namespace.clone()).or_default().evictions = *total;
            }
            active.elapsed() <= MEMORY
        });
    }

    fn show(&self, accounts: &Accounts, elapsed: Duration) {
        self.clear_gauges();
        for (namespace, it) in accounts {
            for (term, amounts) in [
                ("be_requests", it.held),
                ("be_measured", it.used),
                ("be_waiting", it.waiting),
                ("unused_requests", it.unused_requests),
            ] {
                let labels = [namespace.as_str(), term];
                self.amounts[0]
                    .with_label_values(&labels)
                    .set(amounts.cpu.cores());
                self.amounts[1]
                    .with_label_values(&labels)
                    .set(amounts.memory.0 as f64);
            }
            (self.waiting_pods.with_label_values(&[namespace])).set(it.waiting_pods as f64);
            let core_hours = it.held.cpu.cores() * elapsed.as_secs_f64() / 3600.0;
            self.core_hours
                .with_label_values(&[namespace])
                .inc_by(core_hours);
        }
    }

    fn clear_gauges(&self) {
        (self.amounts.iter().chain([&self.waiting_pods])).for_each(GaugeVec::reset);
    }

    async fn store(&self, accounts: &Accounts) -> kube::Result<()> {
        let object = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": ACCOUNTS_CONFIG_MAP},
            "data": {accounts::KEY: json!(accounts).to_string()},
        });
        let (params, patch) = (apply_params(), Patch::Apply(object));
        self.config_maps
            .patch(ACCOUNTS_CONFIG_MAP, &params, &patch)
            .await
            .map(drop)
    }
}

/// Whether they differ in no more than the jitter of usage.
fn is_close(stored: &Accounts, now: &Accounts) -> bool {
    let close = |old: Resources, new: Resources| {
        let tenth = Resources::new(Millicores(old.cpu.0 / 10), Bytes(old.memory.0 / 10));
        !(old.max(new).saturating_sub(old.min(new))).any_above(tenth.max(LEAST_CHANGE))
    };
    stored.keys().eq(now.keys())
        && stored.values().zip(now.values()).all(|(old, new)| {
            let (used, unused_requests) = (old.used, old.unused_requests);
            *old == Account {
                used,
                unused_requests,
                ..*new
            } && close(used, new.used)
                && close(unused_requests, new.unused_requests)
        })
}
