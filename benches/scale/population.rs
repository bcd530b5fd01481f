//! The cluster's objects, written straight into etcd. Through the API server, 150,000 pods and
//! their checkpoints would take most of an hour.

use base64::{Engine, prelude::BASE64_STANDARD};
use fastrand::Rng;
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

fn hex(random: &mut Rng, digits: usize) -> String {
    (0..digits).map(|_| random.digit(16)).collect()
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

    /// The same numbers for all replicas of a Deployment.
    fn random_of_app(self) -> Rng {
        Rng::with_seed(self.app() as u64)
    }

    fn template_hash(self) -> String {
        hex(&mut self.random_of_app(), 10)
    }

    fn name(self) -> String {
        format!("app-{}-{}-{:06}", self.app(), self.template_hash(), self.0)
    }

    pub fn key(self) -> String {
        format!("{}/{}", self.namespace(), self.name())
    }

    fn uid(self) -> String {
        format!("ddac7880-a2fd-4ebe-b11c-{:012x}", self.0)
    }

    /// The template, with what differs between Deployments and between their replicas changed.
    fn stored(self, nodes: usize) -> Operation {
        let (mut app, mut own) = (self.random_of_app(), Rng::with_seed(!(self.0 as u64)));
        let started = format!("T{:02}:{:02}:", own.u8(..24), own.u8(..60));
        let [_, network, subnet, host] = (self.0 as u32).to_be_bytes();
        let changes = [
            ("app-0-7d9f8c6b5d-000000", "NAME".into()),
            ("app-0", format!("app-{}", self.app())),
            ("7d9f8c6b5d", self.template_hash()),
            ("52f5c529c5caea81996009b9ff5aff73", hex(&mut app, 32)),
            ("7e379dfa1bc8ad779a0ee4b66a9b04ea", hex(&mut app, 32)),
            ("09b9ff5aff73", hex(&mut app, 12)),
            ("v1.2.3", format!("v{}.{}.0", app.u8(..5), app.u8(..40))),
            ("\"500m\"", format!("\"{}m\"", 50 * app.u32(1..=19))),
            ("\"1Gi\"", format!("\"{}Mi\"", 128 * app.u32(1..=15))),
            ("NAME", self.name()),
            ("\"ns0\"", format!("\"{}\"", self.namespace())),
            ("node-0000", node_name(self.0 % nodes)),
            ("ddac7880-a2fd-4ebe-b11c-cab59e68b968", self.uid()),
            ("access-7kstc", format!("access-{}", hex(&mut own, 5))),
            ("198.18.0.0", format!("10.{network}.{subnet}.{host}")),
            ("T10:00:", started.clone()),
            ("T11:54:", started),
            ("\"resourceVersion\":\"1277\",", String::new()),
        ];
        let replace = |text: String, (old, new): &(&str, String)| text.replace(old, new);
        let text = changes.iter().fold(TEMPLATE.to_owned(), replace);
        let mut pod: Value = serde_json::from_str(&text).unwrap();
        let id = format!("containerd://{}", hex(&mut own, 64));
        pod["status"]["containerStatuses"][0]["containerID"] = id.into();

        let count = app.usize(..=24);
        let names = Vec::from_iter((0..count).map(|_| format!("APP_{}", hex(&mut app, 10))));
        let variable = |name| json!({"name": name, "value": hex(&mut app, 32)});
        pod["spec"]["containers"][0]["env"] = names.iter().map(variable).collect();
        let managed = json!({".": {}, "f:name": {}, "f:value": {}});
        let owned = |name| (format!(r#"k:{{"name":"{name}"}}"#), managed.clone());
        let fields = &mut pod["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"];
        fields["f:containers"][r#"k:{"name":"app"}"#]["f:env"] = names.iter().map(owned).collect();
        (format!("pods/{}", self.key()), Some(pod.to_string()))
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
        let mut random = Rng::with_seed(self.0 as u64);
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
