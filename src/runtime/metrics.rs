//! Prometheus metrics, in one registry for each cluster.

use std::{
    collections::{BTreeMap, HashMap, btree_map::Entry},
    sync::{Arc, Weak},
};

use axum::{Router, response::IntoResponse, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};
use parking_lot::Mutex;
use prometheus::{
    GaugeVec, Histogram, HistogramOpts, IntCounterVec, Opts, Registry, Result, TextEncoder,
    core::Collector, proto::MetricFamily,
};

#[derive(Clone, Default)]
pub struct Metrics(Arc<Scope>);

#[derive(Default)]
struct Scope {
    registry: Registry,
    members: Mutex<Vec<Weak<Scope>>>,
}

impl Metrics {
    /// The process's own metrics, with its version and its use of CPU and memory.
    pub fn for_process() -> Result<Self> {
        let metrics = Self::default();
        #[cfg(target_os = "linux")]
        metrics.register(prometheus::process_collector::ProcessCollector::for_self())?;
        metrics
            .gauges(
                "headroom_build_info",
                "Always 1; the label holds the release.",
                &["version"],
            )?
            .with_label_values(&[env!("CARGO_PKG_VERSION")])
            .set(1.0);
        Ok(metrics)
    }

    /// Metrics that carry a `cluster` label, served with ours until their last clone is dropped.
    pub fn member(&self, cluster: &str) -> Result<Self> {
        let labels = HashMap::from([("cluster".to_owned(), cluster.to_owned())]);
        let registry = Registry::new_custom(None, Some(labels))?;
        let member = Arc::new(Scope {
            registry,
            members: Mutex::default(),
        });
        let mut members = self.0.members.lock();
        members.retain(|member| member.strong_count() > 0);
        members.push(Arc::downgrade(&member));
        Ok(Self(member))
    }

    /// The registry keeps `collector`, so one that holds these `Metrics` would never be freed.
    pub fn register(&self, collector: impl Collector + 'static) -> Result<()> {
        self.0.registry.register(Box::new(collector))
    }

    fn registered<C: Collector + Clone + 'static>(&self, collector: C) -> Result<C> {
        self.register(collector.clone())?;
        Ok(collector)
    }

    pub fn counters(&self, name: &str, help: &str, labels: &[&str]) -> Result<IntCounterVec> {
        self.registered(IntCounterVec::new(Opts::new(name, help), labels)?)
    }

    pub fn gauges(&self, name: &str, help: &str, labels: &[&str]) -> Result<GaugeVec> {
        self.registered(GaugeVec::new(Opts::new(name, help), labels)?)
    }

    /// A histogram of durations from 100 µs to 26 s.
    pub fn seconds(&self, name: &str, help: &str) -> Result<Histogram> {
        let buckets = prometheus::exponential_buckets(1e-4, 4.0, 10)?;
        self.registered(Histogram::with_opts(
            HistogramOpts::new(name, help).buckets(buckets),
        )?)
    }

    /// Serves `/metrics`.
    pub fn router(&self) -> Router {
        let metrics = self.clone();
        let scrape = move || async move {
            // With thousands of nodes this is too long a job for the threads that serve requests.
            match tokio::task::spawn_blocking(move || metrics.render()).await {
                Ok(Ok(text)) => ([(CONTENT_TYPE, prometheus::TEXT_FORMAT)], text).into_response(),
                Ok(Err(error)) => {
                    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response()
                }
                Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
            }
        };
        Router::new().route("/metrics", get(scrape))
    }

    fn render(&self) -> Result<String> {
        let members: Vec<_> = self
            .0
            .members
            .lock()
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        let mut families = BTreeMap::<String, MetricFamily>::new();
        for mut family in [&self.0]
            .into_iter()
            .chain(&members)
            .flat_map(|scope| scope.registry.gather())
        {
            match families.entry(family.name().to_owned()) {
                Entry::Occupied(mut known) => {
                    known.get_mut().mut_metric().extend(family.take_metric())
                }
                Entry::Vacant(new) => drop(new.insert(family)),
            }
        }
        TextEncoder::new().encode_to_string(&families.into_values().collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_shares_our_families_until_it_is_dropped() {
        let hub = Metrics::default();
        let member = hub.member("east").unwrap();
        for metrics in [&hub, &member] {
            metrics
                .counters("x_total", "X.", &["kind"])
                .unwrap()
                .with_label_values(&["a"])
                .inc();
        }
        let own = "# HELP x_total X.\n# TYPE x_total counter\nx_total{kind=\"a\"} 1\n";
        assert_eq!(
            hub.render().unwrap(),
            format!("{own}x_total{{kind=\"a\",cluster=\"east\"}} 1\n")
        );
        drop(member);
        assert_eq!(hub.render().unwrap(), own);
    }
}
