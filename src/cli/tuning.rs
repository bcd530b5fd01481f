//! The flags that shape an offer.

use std::time::Duration;

use anyhow::ensure;
use clap::builder::PossibleValue;

use super::values::{Switch, duration, period};
use crate::model::{
    limits::Limits,
    tuning::{OfferPolicy, Percentiles, Risks, Tuning},
    units::{Bytes, Millicores, Resources, Risk, Share},
};

impl clap::ValueEnum for OfferPolicy {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(self.as_str().into())
    }
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Offers")]
pub struct TuningFlags {
    /// false offers 0 on every node
    #[arg(long, switch = true)]
    recommend_toggle_enabled: bool,
    /// percentile holds back --overhead; calibrated learns a margin that meets the risks
    #[arg(long, value_enum, default_value = "percentile")]
    policy: OfferPolicy,
    /// Chance of a CPU overrun within the next hour that the calibrated policy aims at, from 0.000001 to 0.5
    #[arg(long, default_value = "0.01", value_name = "CHANCE")]
    risk_cpu: Risk,
    /// Chance of a memory overrun within the next hour that the calibrated policy aims at
    #[arg(long, default_value = "0.001", value_name = "CHANCE")]
    risk_memory: Risk,
    /// Share of allocatable that the percentile policy never offers
    #[arg(long, default_value = "0.1", value_name = "SHARE")]
    overhead: Share,
    /// Share of a node's CPU at which BE pods are throttled, unless its agent reports another. No
    /// offer reaches past it
    #[arg(long, default_value = "0.9", value_name = "SHARE")]
    cpu_target: Share,
    /// Share of a node's memory at which BE pods are evicted, unless its agent reports another. No
    /// offer reaches past it
    #[arg(long, default_value = "0.9", value_name = "SHARE")]
    memory_watermark: Share,
    /// Percentile of its CPU samples that a container is charged, from 0 to 1
    #[arg(long, default_value = "0.9", value_name = "SHARE")]
    estimate_cpu_percentile: Share,
    /// Percentile of its daily memory peaks that a container is charged, from 0 to 1
    #[arg(long, default_value = "0.9", value_name = "SHARE")]
    estimate_memory_percentile: Share,
    /// A container whose workload has been watched for less than this is charged at least its request
    #[arg(long, default_value = "15m", value_parser = duration, value_name = "DURATION")]
    warm_up: Duration,
    /// A node without usage for this long gets no new room
    #[arg(long, default_value = "10m", value_parser = period, value_name = "DURATION")]
    stale_after: Duration,
    /// A node without usage for this long offers 0
    #[arg(long, default_value = "30m", value_parser = period, value_name = "DURATION")]
    withdraw_after: Duration,
    /// A node gets no new room for this long after pressure or an eviction
    #[arg(long, default_value = "5m", value_parser = duration, value_name = "DURATION")]
    pressure_hold: Duration,
    /// Smallest change of be-cpu that is published
    #[arg(long, default_value_t = 100, value_name = "MILLICORES")]
    be_recommend_min_cpu_millicores: u32,
    /// Smallest change of be-memory that is published
    #[arg(long, default_value_t = 500, value_name = "MIB")]
    be_recommend_min_memory_mb: u32,
}

impl TuningFlags {
    pub fn tuning(&self) -> anyhow::Result<Tuning> {
        ensure!(
            self.stale_after <= self.withdraw_after,
            "--withdraw-after must be at least --stale-after"
        );
        Ok(Tuning {
            enabled: self.recommend_toggle_enabled,
            policy: self.policy,
            risks: Risks {
                cpu: self.risk_cpu,
                memory: self.risk_memory,
            },
            overhead: self.overhead,
            limits: Limits {
                cpu_target: self.cpu_target,
                memory_watermark: self.memory_watermark,
            },
            percentiles: Percentiles {
                cpu: self.estimate_cpu_percentile,
                memory: self.estimate_memory_percentile,
            },
            warm_up: self.warm_up,
            stale_after: self.stale_after,
            withdraw_after: self.withdraw_after,
            pressure_hold: self.pressure_hold,
            stop: None,
            min_change: Resources::new(
                Millicores(self.be_recommend_min_cpu_millicores.into()),
                Bytes::mebibytes(self.be_recommend_min_memory_mb.into()),
            ),
        })
    }
}
