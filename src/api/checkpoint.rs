//! ContainerCheckpoint: one container's usage history.
//!
//! The JSON names follow the Vertical Pod Autoscaler's, which openFuyao is presumed to have kept.
//! In case it didn't, the schema requires nothing and preserves fields that it doesn't know.

use std::{collections::BTreeMap, time::Duration};

use kube::{CustomResource, Resource, api::ObjectMeta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::slim;
use crate::model::{
    histogram::{BadHistogram, Bucketed, Histogram, StoredHistogram, bucket_of},
    history::{History, Peak, Span},
    state::Saved,
    time::{DAY, Moment},
    units::{Bytes, Resources},
    volatility::Volatility,
};

const FORMAT: &str = "v1";
/// The last bucket of a stored histogram, which holds all amounts from 1021 cores or 951 GiB up.
const LAST_BUCKET: usize = 175;
/// How far the clock of the replica that wrote a checkpoint may be ahead of ours.
const CLOCK_SKEW: Duration = Duration::from_mins(5);

type Buckets = BTreeMap<usize, u32>;

/// The container whose history this is.
#[derive(Clone, Debug, Default, PartialEq, CustomResource, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "colocation.openfuyao.com",
    version = "v1",
    kind = "ContainerCheckpoint",
    plural = "containercheckpoints",
    namespaced,
    status = "CheckpointStatus",
    doc = "One container's usage history.",
    printcolumn = r#"{"name":"Samples","type":"integer","jsonPath":".status.totalSamplesCount"}"#,
    printcolumn = r#"{"name":"Saved","type":"date","jsonPath":".status.lastUpdateTime"}"#
)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
#[serde(rename_all = "camelCase")]
pub struct CheckpointSpec {
    pub namespace: Option<String>,
    pub pod_name: Option<String>,
    pub container_name: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
#[serde(rename_all = "camelCase")]
pub struct CheckpointStatus {
    /// The format: `v1`.
    version: Option<String>,
    last_update_time: Option<Moment>,
    first_sample_start: Option<Moment>,
    last_sample_start: Option<Moment>,
    total_samples_count: Option<i64>,
    /// CPU samples.
    cpu_histogram: Option<HistogramCheckpoint>,
    /// Daily memory peaks.
    memory_histogram: Option<HistogramCheckpoint>,
    /// The part of `cpuHistogram` that is not inherited, for a container's first three days.
    #[serde(rename = "ownCPUHistogram")]
    own_cpu_histogram: Option<HistogramCheckpoint>,
    /// How the last bucket of `cpuHistogram` divides among further buckets.
    #[schemars(with = "Option<BTreeMap<String, i64>>")]
    cpu_overflow: Option<Buckets>,
    /// The same for `memoryHistogram`.
    #[schemars(with = "Option<BTreeMap<String, i64>>")]
    memory_overflow: Option<Buckets>,
    /// The newest peak in `memoryHistogram`, which a higher sample may still replace.
    open_memory_peak: Option<OpenPeak>,
    /// How far usage rises within an hour.
    hourly_rise: Option<HourlyRise>,
    /// For how long its workload had been watched before it, which counts towards its warm-up.
    #[schemars(range(max = 4_294_967_295_u32))]
    head_start_seconds: Option<u32>,
    /// Tells the pod from a later one of the same name.
    #[serde(rename = "podUID")]
    pod_uid: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
// Atomic, or managedFields would list every bucket.
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true, "x-kubernetes-map-type" = "atomic"))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(!deny_unknown_fields)]
struct HistogramCheckpoint {
    reference_timestamp: Option<Moment>,
    /// By bucket index, scaled so that the heaviest is 10000.
    #[schemars(with = "Option<BTreeMap<String, i64>>")]
    bucket_weights: Option<Buckets>,
    total_weight: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenPeak {
    bytes: Bytes,
    window_end: Moment,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HourlyRise {
    root_mean_square: Resources,
    /// Decayed.
    hours: f32,
}

impl CheckpointStatus {
    pub fn new(history: &History, pod_uid: &str, now: Moment) -> Self {
        let ((cpu, cpu_overflow), (memory, memory_overflow)) =
            (store(&history.cpu), store(&history.memory));
        Self {
            version: Some(FORMAT.into()),
            last_update_time: Some(now),
            first_sample_start: history.span.map(|span| span.first),
            last_sample_start: history.last_sample(),
            total_samples_count: history
                .span
                .map(|span| span.samples.try_into().unwrap_or(i64::MAX)),
            cpu_histogram: Some(cpu),
            memory_histogram: Some(memory),
            own_cpu_histogram: history.own_cpu.as_deref().map(|own| store(own).0),
            cpu_overflow,
            memory_overflow,
            open_memory_peak: history
                .open_peak
                .map(|Peak { bytes, window_end }| OpenPeak { bytes, window_end }),
            hourly_rise: history
                .volatility
                .store()
                .map(|(root_mean_square, hours)| HourlyRise {
                    root_mean_square,
                    hours,
                }),
            head_start_seconds: history.head_start.as_secs().try_into().ok(),
            pod_uid: Some(pod_uid.into()),
        }
    }

    fn into_saved(self, container: &str, now: Moment) -> Result<Saved, Unreadable> {
        if self.version.as_deref() != Some(FORMAT) {
            return Err(Unreadable::Version(self.version.unwrap_or_default()));
        }
        let samples = u64::try_from(self.total_samples_count.unwrap_or(0))
            .map_err(|_| Unreadable::Samples)?;
        let span = self
            .first_sample_start
            .zip(self.last_sample_start)
            .map(|(first, last)| Span {
                first,
                last,
                samples,
            });
        let open_peak = self
            .open_memory_peak
            .map(|OpenPeak { bytes, window_end }| Peak { bytes, window_end });
        // A time from the future would shut out every real sample until then.
        let latest = now + CLOCK_SKEW;
        if span.is_some_and(|span| span.first > span.last || span.last > latest)
            || open_peak.is_some_and(|peak| peak.window_end > latest + DAY)
        {
            return Err(Unreadable::Times);
        }
        // Without an overflow, the open peak tells best what the last bucket holds.
        let peak_bucket = open_peak.map(|peak| bucket_of(peak.bytes).max(LAST_BUCKET));
        let memory_overflow =
            (self.memory_overflow).or(peak_bucket.map(|bucket| [(bucket, 1)].into()));
        let own_cpu =
            (self.own_cpu_histogram).map(|own| load(Some(own), None, "ownCPUHistogram", latest));
        let history = History {
            cpu: load(
                self.cpu_histogram,
                self.cpu_overflow,
                "cpuHistogram",
                latest,
            )?,
            own_cpu: own_cpu.transpose()?.map(Box::new),
            memory: load(
                self.memory_histogram,
                memory_overflow,
                "memoryHistogram",
                latest,
            )?,
            open_peak,
            span,
            volatility: self
                .hourly_rise
                .map(|it| Volatility::new(it.root_mean_square, it.hours))
                .unwrap_or_default(),
            head_start: Duration::from_secs(
                self.head_start_seconds
                    .filter(|_| span.is_some())
                    .unwrap_or(0)
                    .into(),
            ),
        };
        let history = history.checked().ok_or(Unreadable::Empty)?;
        Ok(Saved {
            container: container.into(),
            pod_uid: self.pod_uid.map(Into::into),
            history,
        })
    }
}

/// The histogram within the format's buckets, and the division of its last one.
fn store<A: Bucketed>(histogram: &Histogram<A>) -> (HistogramCheckpoint, Option<Buckets>) {
    let mut stored = histogram.store();
    let overflow = Some(stored.bucket_weights.split_off(&LAST_BUCKET)).filter(|it| !it.is_empty());
    (stored.bucket_weights).extend(
        overflow
            .iter()
            .map(|it| (LAST_BUCKET, it.values().sum::<u32>())),
    );
    let histogram = HistogramCheckpoint {
        reference_timestamp: stored.reference,
        bucket_weights: Some(stored.bucket_weights),
        total_weight: Some(stored.total_weight),
    };
    (histogram, overflow)
}

fn load<A: Bucketed>(
    stored: Option<HistogramCheckpoint>,
    overflow: Option<Buckets>,
    field: &'static str,
    now: Moment,
) -> Result<Histogram<A>, Unreadable> {
    let stored = stored.ok_or(Unreadable::Missing(field))?;
    // A peak is stamped up to a day ahead, and upstream rounds the reference to whole days.
    if stored.reference_timestamp > Some(now + 2 * DAY) {
        return Err(Unreadable::Times);
    }
    let mut bucket_weights = stored.bucket_weights.unwrap_or_default();
    if let Some(bucket) = bucket_weights.keys().find(|bucket| **bucket > LAST_BUCKET) {
        return Err(Unreadable::Bucket(field, *bucket));
    }
    let parts = overflow.unwrap_or_default().split_off(&LAST_BUCKET);
    let sum: u64 = parts.values().copied().map(u64::from).sum();
    if sum > 0
        && let Some(last) = bucket_weights.remove(&LAST_BUCKET)
    {
        let share = |part| (u64::from(last) * u64::from(part)).div_ceil(sum) as u32;
        bucket_weights.extend(
            parts
                .into_iter()
                .map(|(bucket, part)| (bucket, share(part))),
        );
    }
    let is_weighed = stored.total_weight.is_some() && stored.reference_timestamp.is_some();
    if !is_weighed && !bucket_weights.is_empty() {
        return Err(Unreadable::Unweighed(field));
    }
    Histogram::load(&StoredHistogram {
        reference: stored.reference_timestamp,
        bucket_weights,
        total_weight: stored.total_weight.unwrap_or_default(),
    })
    .map_err(|cause| Unreadable::Histogram(field, cause))
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("spec lacks namespace, podName or containerName")]
    Spec,
    #[error("status does not have the expected form: {0}")]
    Form(#[from] serde_json::Error),
    #[error("status.version is {0:?}, and this release reads {FORMAT:?}")]
    Version(String),
    #[error("status.{0} is missing")]
    Missing(&'static str),
    #[error("status.{0}: {1}")]
    Histogram(&'static str, BadHistogram),
    #[error("status.{0}: bucket {1} is out of range: the last is {LAST_BUCKET}")]
    Bucket(&'static str, usize),
    #[error("status.{0} lacks totalWeight or referenceTimestamp")]
    Unweighed(&'static str),
    #[error("it has samples, but a histogram weighs less than the last of them")]
    Empty,
    #[error("status.totalSamplesCount is negative")]
    Samples,
    #[error("its times are out of order or in the future")]
    Times,
}

/// A checkpoint that is parsed only on demand, so that a bad one can't fail a list.
#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = ContainerCheckpoint)]
pub struct RawCheckpoint {
    #[serde(deserialize_with = "slim::metadata")]
    pub metadata: ObjectMeta,
    #[serde(default, deserialize_with = "slim::or_none")]
    spec: Option<CheckpointSpec>,
    status: Option<Box<RawValue>>,
}

pub struct Contents<'a> {
    /// `namespace/name`
    pub pod: String,
    pub container: &'a str,
    /// `None` between a checkpoint's creation and its first save.
    pub saved: Option<Saved>,
}

impl RawCheckpoint {
    pub fn read(&self, now: Moment) -> Result<Contents<'_>, Unreadable> {
        let Some(CheckpointSpec {
            namespace: Some(namespace),
            pod_name: Some(pod),
            container_name: Some(container),
        }) = &self.spec
        else {
            return Err(Unreadable::Spec);
        };
        let saved = match self.status.as_deref().map(RawValue::get) {
            None | Some("{}") => None,
            Some(status) => {
                Some(serde_json::from_str::<CheckpointStatus>(status)?.into_saved(container, now)?)
            }
        };
        Ok(Contents {
            pod: format!("{namespace}/{pod}"),
            container,
            saved,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::model::{
        testing::{minute, resources, seeded},
        tuning::Tuning,
    };

    fn read(status: &Value) -> Result<Option<History>, String> {
        let spec = json!({"namespace": "shop", "podName": "web", "containerName": "app"});
        let text = json!({"metadata": {}, "spec": spec, "status": status}).to_string();
        let checkpoint: RawCheckpoint = serde_json::from_str(&text).unwrap();
        let contents = checkpoint
            .read(minute(100_000))
            .map_err(|cause| cause.to_string())?;
        Ok(contents.saved.map(|saved| saved.history))
    }

    fn stored(history: &History) -> Value {
        json!(CheckpointStatus::new(history, "uid", minute(0)))
    }

    #[test]
    fn a_checkpoint_that_we_cannot_trust_says_why() {
        let mut history = History::default();
        history.record(minute(0), resources(1, 1));
        for (change, cause) in [
            (json!({"version": "v2"}), "status.version is \"v2\""),
            (
                json!({"memoryHistogram": null}),
                "status.memoryHistogram is missing",
            ),
            (
                json!({"cpuHistogram": {"buckets": []}}),
                "unknown field `buckets`",
            ),
            (
                json!({"cpuHistogram": {"bucketWeights": {"176": 1}}}),
                "bucket 176 is out of range",
            ),
            (
                json!({"cpuHistogram": {"bucketWeights": {"1": -1}}}),
                "invalid value",
            ),
            (json!({"cpuHistogram": {"totalWeight": -1}}), "negative"),
            (
                json!({"cpuHistogram": {"totalWeight": null}}),
                "lacks totalWeight",
            ),
            (
                json!({"memoryHistogram": {"referenceTimestamp": null}}),
                "lacks totalWeight or referenceTimestamp",
            ),
            (json!({"cpuHistogram": {"totalWeight": 0}}), "weighs less"),
            (
                json!({"cpuHistogram": {"totalWeight": 1e-9}}),
                "weighs less",
            ),
            (
                json!({"memoryHistogram": {"bucketWeights": null}}),
                "weighs less",
            ),
            (
                json!({"memoryHistogram": {"bucketWeights": {"0": 0}}}),
                "weighs less",
            ),
            (
                json!({"cpuHistogram": {"referenceTimestamp": "0001-01-01T00:00:00Z"}}),
                "weighs less",
            ),
            (json!({"totalSamplesCount": -1}), "negative"),
            (
                json!({"lastSampleStart": "2099-01-01T00:00:00Z"}),
                "in the future",
            ),
        ] {
            let mut status = stored(&history);
            json_patch::merge(&mut status, &change);
            let error = read(&status).unwrap_err();
            assert!(error.contains(cause), "{change}: {error}");
        }
        assert_eq!(read(&json!({})), Ok(None));
        assert_eq!(read(&Value::Null), Ok(None));
    }

    #[test]
    fn a_huge_peak_is_stored_within_the_formats_buckets_and_comes_back() {
        let mut history = History::default();
        history.record(minute(0), resources(2_000_000, 12 << 20));
        history.record(minute(1440), resources(1, 2 << 20));
        let (status, percentiles) = (stored(&history), Tuning::DEFAULT.percentiles);
        assert_eq!(
            status["memoryHistogram"]["bucketWeights"],
            json!({"175": 15_000})
        );
        let estimate = |status: &Value| read(status).unwrap().unwrap().estimate(percentiles);
        assert_eq!(estimate(&status), history.estimate(percentiles));
        assert!(estimate(&status).memory > Bytes(12 << 40));

        let mut without_overflow = status;
        without_overflow["memoryOverflow"].take();
        assert!(
            estimate(&without_overflow).memory > Bytes(2 << 40),
            "the open peak"
        );
    }

    #[test]
    fn a_stored_peak_that_inherited_ones_outweigh_is_charged() {
        let mut history = History::default();
        history.record(minute(0), resources(1, 100 << 10));
        history.memory.add(Bytes(1 << 30), 24.0, minute(1440));
        let loaded = read(&stored(&history)).unwrap().unwrap();
        assert!(loaded.estimate(Tuning::DEFAULT.percentiles).memory > Bytes(100 << 30));
    }

    proptest! {
        #![proptest_config(seeded(150))]

        /// Also after more samples, which shows that the day's open peak isn't counted twice.
        #[test]
        fn a_history_comes_back_within_one_bucket(
            samples in prop::collection::vec((1..600u64, 0..64_000i64, 0..500_000i64), 2..100),
            saved_share in 0.0..1.0,
        ) {
            let (mut original, mut restored, mut at) = (History::default(), History::default(), 0);
            let saved_after = (samples.len() as f64 * saved_share) as usize;
            for (index, (gap, cpu, memory)) in samples.into_iter().enumerate() {
                at += gap;
                original.record(minute(at), resources(cpu, memory));
                restored.record(minute(at), resources(cpu, memory));
                if index == saved_after {
                    restored = read(&stored(&original)).unwrap().unwrap();
                }
            }
            prop_assert_eq!((restored.span, restored.open_peak), (original.span, original.open_peak));
            let percentiles = Tuning::DEFAULT.percentiles;
            let (before, after) = (original.estimate(percentiles), restored.estimate(percentiles));
            prop_assert!((before.cpu.0 - after.cpu.0).abs() <= before.cpu.0 / 20 + 10);
            prop_assert!((before.memory.0 - after.memory.0).abs() <= before.memory.0 / 20 + 10_000_000);
            let weights = (original.memory.store().total_weight, restored.memory.store().total_weight);
            prop_assert!((weights.0 / weights.1 - 1.0).abs() < 0.001, "{:?}", weights);
        }
    }

    #[test]
    fn a_fuzzed_checkpoint_that_loads_can_be_used_and_saved_again() {
        let mut history = History::default();
        (0..5).for_each(|step| {
            history.record(minute(step * 600), resources(900 * step as i64, 1000))
        });
        support::fuzz::fuzz(&stored(&history).to_string(), 3000, move |input| {
            let Some(Ok(Some(saved))) = serde_json::from_slice(input).ok().as_ref().map(read)
            else {
                return false;
            };
            let mut live = History::inherited(&[&saved, &history]);
            live.restore(saved);
            live.record(minute(100_000), resources(1, 1));
            assert!(!Resources::ZERO.any_above(live.estimate(Tuning::DEFAULT.percentiles)));
            read(&stored(&live)).unwrap().is_some()
        });
    }
}
