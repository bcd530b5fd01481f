//! The cluster's objects, written straight into etcd. Through the API server, 150,000 pods and
//! their checkpoints would take most of an hour.

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use support::{
    ControlPlane, NAMESPACE, http_client,
    objects::{colocation_node, merged, pod},
    usage::minutes_ago,
};

pub const PODS_PER_NODE: usize = 30;
const REPLICAS: usize = 10;
const OPERATIONS_PER_TRANSACTION: usize = 100;
const TEMPLATE: &str = include_str!("pod.json");

/// A key with its new value, or `None` to delete it.
type Operation = (String, Option<String>);

pub fn node_name(node: usize) -> String {
    format!("node-{node:04}")
}

/// Pods are numbered. Consecutive ones are replicas of one Deployment, on consecutive nodes.
#[derive(Clone, Copy)]
pub struct Pod(pub usize);

impl Pod {
    fn app(self) -> usize {
        self.0 / REPLICAS
    }

    fn namespace(self) -> String {
        format!("ns{}", self.app() % 50)
    }

    fn name(self) -> String {
        format!("app-{}-7d9f8c6b5d-{:06}", self.app(), self.0)
    }

    pub fn key(self) -> String {
        format!("{}/{}", self.namespace(), self.name())
    }

    fn uid(self) -> String {
        format!("ddac7880-a2fd-4ebe-b11c-{:012x}", self.0)
    }

    fn stored(self, nodes: usize) -> Operation {
        let text = (TEMPLATE
            .replace("app-0-7d9f8c6b5d-000000", "NAME")
            .replace("app-0", &format!("app-{}", self.app())))
        .replace("NAME", &self.name())
        .replace("\"ns0\"", &format!("\"{}\"", self.namespace()))
        .replace("node-0000", &node_name(self.0 % nodes))
        .replace("ddac7880-a2fd-4ebe-b11c-cab59e68b968", &self.uid())
        .replace("\"resourceVersion\":\"1277\",", "");
        (format!("pods/{}", self.key()), Some(text))
    }

    /// Its CPU usage is spread over these, which end between 0.7 and 1 core.
    fn cpu_buckets(self) -> std::ops::Range<usize> {
        self.0 % 7..self.0 % 7 + 30
    }

    /// Another sample like those of its history.
    pub fn millicores(self) -> u32 {
        (200.0 * (1.05f64.powf(fastrand::usize(self.cpu_buckets()) as f64 + 0.5) - 1.0)) as u32
    }

    /// A day of samples.
    fn checkpoint(self) -> Operation {
        let mut random = fastrand::Rng::with_seed(self.0 as u64);
        let peak = random.usize(30..45);
        let mut histogram = |buckets: std::ops::Range<usize>, total| {
            let weights: serde_json::Map<_, _> = buckets
                .map(|bucket| (bucket.to_string(), random.u32(8000..=10_000).into()))
                .collect();
            json!({"referenceTimestamp": minutes_ago(1440), "bucketWeights": weights, "totalWeight": total})
        };
        let name = format!("{}--{}--app", self.namespace(), self.name());
        let checkpoint = json!({
            "apiVersion": "colocation.openfuyao.com/v1",
            "kind": "ContainerCheckpoint",
            "metadata": {"name": name, "namespace": NAMESPACE, "uid": self.uid().replace("ddac", "cccc"), "generation": 1},
            "spec": {"namespace": self.namespace(), "podName": self.name(), "containerName": "app"},
            "status": {
                "version": "v1",
                "podUID": self.uid(),
                "firstSampleStart": minutes_ago(1445),
                "lastSampleStart": minutes_ago(5),
                "totalSamplesCount": 1440,
                "cpuHistogram": histogram(self.cpu_buckets(), 207.0),
                "memoryHistogram": histogram(peak..peak + 2, 6.0),
            },
        });
        (
            format!("colocation.openfuyao.com/containercheckpoints/{NAMESPACE}/{name}"),
            Some(checkpoint.to_string()),
        )
    }
}

/// Each node, with the pod that its agent's token is bound to.
fn node(index: usize) -> [Operation; 2] {
    let (name, agent) = (node_name(index), format!("agent-{index}"));
    let uid = |prefix| format!("{prefix}-0000-4000-8000-{index:012x}");
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"uid": uid("aaaaaaaa")}});
    let account = json!({"metadata": {"namespace": NAMESPACE, "uid": uid("bbbbbbbb")}, "spec": {"serviceAccountName": "headroom-agent"}});
    [
        (
            format!("minions/{name}"),
            Some(merged(colocation_node(&name, "64", "256Gi"), node).to_string()),
        ),
        (
            format!("pods/{NAMESPACE}/{agent}"),
            Some(merged(pod(&agent, &name, Value::Null), account).to_string()),
        ),
    ]
}

pub async fn create(plane: &ControlPlane, nodes: usize) {
    let pods = (0..nodes * PODS_PER_NODE)
        .map(Pod)
        .flat_map(|pod| [pod.stored(nodes), pod.checkpoint()]);
    write(plane, (0..nodes).flat_map(node).chain(pods)).await;
}

/// Deletes these pods, and puts a pod of a new Deployment in the place of each.
pub async fn replace(plane: &ControlPlane, nodes: usize, pods: std::ops::Range<usize>) {
    let replaced = |index| {
        [
            (format!("pods/{}", Pod(index).key()), None),
            Pod(index + nodes * PODS_PER_NODE).stored(nodes),
        ]
    };
    write(plane, pods.flat_map(replaced)).await;
}

async fn write(plane: &ControlPlane, operations: impl Iterator<Item = Operation>) {
    let (http, url) = (http_client(""), format!("{}/v3/kv/txn", plane.etcd_url));
    let encoded = operations.map(|(key, value)| {
        let key = BASE64_STANDARD.encode(format!("/registry/{key}"));
        match value {
            Some(value) => {
                json!({"requestPut": {"key": key, "value": BASE64_STANDARD.encode(value)}})
            }
            None => json!({"requestDeleteRange": {"key": key}}),
        }
    });
    let commit = async |operations: Vec<Value>| {
        http.post(&url)
            .json(&json!({"success": operations}))
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
    };
    stream::iter(encoded)
        .chunks(OPERATIONS_PER_TRANSACTION)
        .for_each_concurrent(2, commit)
        .await;
}
