//! Gauges read from live state at each scrape, so that no series outlives its subject.

use std::collections::HashMap;

use prometheus::{
    Result,
    core::{Collector, Desc},
    proto::{Gauge, LabelPair, Metric, MetricFamily, MetricType},
};

pub struct Snapshot<F> {
    description: Desc,
    fill: F,
}

/// One scrape's. A `GaugeVec` would take several times as long for the series of 5,000 nodes.
pub struct Series<'a> {
    labels: &'a [String],
    metrics: Vec<Metric>,
}

impl Series<'_> {
    /// Once for each set of `label_values`.
    pub fn add(&mut self, label_values: &[&str], value: f64) {
        let pairs = self.labels.iter().zip(label_values).map(|(name, value)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.clone());
            pair.set_value((*value).into());
            pair
        });
        let (mut metric, mut gauge) = (Metric::from_label(pairs.collect()), Gauge::default());
        gauge.set_value(value);
        metric.set_gauge(gauge);
        self.metrics.push(metric);
    }
}

impl<F: Fn(&mut Series<'_>) + Send + Sync> Snapshot<F> {
    pub fn gauges(name: &str, help: &str, labels: &[&str], fill: F) -> Result<Self> {
        let labels = labels.iter().map(|label| (*label).into()).collect();
        let description = Desc::new(name.into(), help.into(), labels, HashMap::new())?;
        Ok(Self { description, fill })
    }
}

impl<F: Fn(&mut Series<'_>) + Send + Sync> Collector for Snapshot<F> {
    fn desc(&self) -> Vec<&Desc> {
        vec![&self.description]
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut series = Series {
            labels: &self.description.variable_labels,
            metrics: Vec::new(),
        };
        (self.fill)(&mut series);
        let mut family = MetricFamily::default();
        family.set_name(self.description.fq_name.clone());
        family.set_help(self.description.help.clone());
        family.set_field_type(MetricType::GAUGE);
        family.set_metric(series.metrics);
        vec![family]
    }
}
