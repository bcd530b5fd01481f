//! `headroom replay`, and the calibrated policy live.

mod answer;
mod live;
mod prometheus;
mod traces;

use std::{fs, path::PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use support::{headroom, usage::GI};

const HEADER: &str = "time,node,namespace,pod,container,cpu,memory,cpu_request,memory_request";
/// On the hour.
const START: i64 = 1_699_999_200;
const STEP: i64 = 300;
const SIZE: [&str; 2] = ["--node-cpu=16", "--node-memory=64Gi"];
/// Limits that let pods fill a node.
const WHOLE: [&str; 2] = ["--cpu-target=1", "--memory-watermark=1"];
const SIZES: [i64; 2] = [16_000, 64 * GI];

/// One container at one step. It requests 2 cores and 8 GiB.
#[derive(Clone, Copy)]
struct Sample {
    time: i64,
    node: &'static str,
    pod: &'static str,
    millicores: i64,
    mebibytes: i64,
}

/// Three pods on two nodes, with bursts. `cron` runs for two hours in six.
fn samples(steps: i64) -> Vec<Sample> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut samples = Vec::new();
    for step in 0..steps {
        for (node, pod) in [("a", "web"), ("a", "cron"), ("b", "db")] {
            let burst = if random.u32(..150) == 0 { 5 } else { 1 };
            let sample = Sample {
                time: START + step * STEP,
                node,
                pod,
                millicores: burst * random.i64(1000..1500),
                mebibytes: burst * random.i64(3000..4000),
            };
            samples.extend((pod != "cron" || step % 72 < 24).then_some(sample));
        }
    }
    samples
}

fn csv(samples: &[Sample]) -> String {
    let rows = samples.iter().map(|sample| {
        let Sample {
            time,
            node,
            pod,
            millicores,
            mebibytes,
        } = sample;
        format!("{time},{node},shop,{pod},app,{millicores}m,{mebibytes}Mi,2,8Gi\n")
    });
    format!("{HEADER}\n{}", rows.collect::<String>())
}

#[derive(Debug, PartialEq)]
struct Replayed {
    summary: Value,
    offers: String,
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> String {
        PathBuf::from_iter([self.0.path(), name.as_ref()])
            .display()
            .to_string()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    /// The error is the message.
    fn replay(&self, arguments: &[&str]) -> Result<Replayed, String> {
        let offers = self.path("offers.csv");
        let output =
            headroom(&[&["replay", "-o", "json", "--offers", &offers], arguments].concat());
        let message = String::from_utf8(output.stderr).unwrap();
        if !output.status.success() {
            return Err(message);
        }
        assert_eq!(message, "", "progress is only for a terminal");
        Ok(Replayed {
            summary: serde_json::from_slice(&output.stdout).unwrap(),
            offers: fs::read_to_string(offers).unwrap(),
        })
    }
}

fn replay(trace: impl AsRef<[u8]>, flags: &[&str]) -> Result<Replayed, String> {
    let folder = Folder::new();
    folder.replay(&[&[folder.write("trace", trace).as_str()], flags].concat())
}
