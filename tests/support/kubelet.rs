//! Kubelets of NPU nodes that run nothing: they report each pod as its containers would have ended up.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use futures::{Stream, StreamExt};
use kube::{
    api::{ApiResource, DynamicObject, GroupVersionKind},
    config::Kubeconfig,
    runtime::{WatchStreamExt, watcher},
};
use parking_lot::{Mutex, MutexGuard};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Api, ControlPlane, objects};

/// What a test can see and change on one node.
#[derive(Debug, Default)]
pub struct Host {
    pub driver: Option<String>,
    /// Pods whose names start with one of these aren't ready.
    pub stuck: BTreeSet<&'static str>,
    /// Deleted pods stay Terminating.
    pub keeps_deleted_pods: bool,
    /// The driver's pod is still installing the first driver.
    pub is_installing: bool,
    /// The check of the driver's package fails with these words.
    pub package_error: Option<&'static str>,
    /// Replacing the driver fails with these words.
    pub upgrade_error: Option<&'static str>,
    /// Replacing the driver claims success but changes nothing.
    pub ignores_upgrades: bool,
    /// For each replacement of the driver, the other pods that were on the node.
    pub upgrades: Vec<Vec<String>>,
}

#[derive(Clone)]
pub struct Kubelets {
    api: Api,
    hosts: Arc<Mutex<BTreeMap<String, Host>>>,
}

impl Kubelets {
    /// They serve the nodes added here, until the runtime ends.
    pub async fn start(plane: &ControlPlane) -> Self {
        let kubelets = Self {
            api: plane.api.clone(),
            hosts: Arc::default(),
        };
        tokio::spawn(kubelets.clone().run(changes(plane, "Pod").await));
        kubelets
    }

    /// An Atlas 800 A2 with containerd, labelled by Node Feature Discovery, after a merge patch.
    pub async fn add_npu_node(&self, name: &str, patch: Value) {
        let npus = json!({"huawei.com/Ascend910": "8"});
        let npu = json!({
            "metadata": {"labels": {"feature.node.kubernetes.io/pci-1200_19e5_d802.present": "true"}},
            "status": {"capacity": npus, "allocatable": npus},
        });
        self.add_node(name, objects::merged(npu, patch)).await;
    }

    /// Sets how many chips a node has, and how many of them are healthy.
    pub async fn set_chips(&self, name: &str, capacity: u32, allocatable: u32) {
        let chips = |count: u32| json!({"huawei.com/Ascend910": count.to_string()});
        let status =
            json!({"status": {"capacity": chips(capacity), "allocatable": chips(allocatable)}});
        self.api
            .patch(&format!("{}/{name}/status", objects::NODES), &status)
            .await;
    }

    pub async fn add_control_plane_node(&self, name: &str) {
        let role = "node-role.kubernetes.io/control-plane";
        let patch = json!({"metadata": {"labels": {role: ""}}, "spec": {"taints": [{"key": role, "effect": "NoSchedule"}]}});
        self.add_node(name, patch).await;
    }

    pub async fn add_node(&self, name: &str, patch: Value) {
        self.hosts.lock().entry(name.into()).or_default();
        let node = objects::merged(
            objects::node(name, "64", "256Gi"),
            json!({
                "metadata": {"labels": {"kubernetes.io/arch": "arm64"}},
                "status": {"nodeInfo": {"containerRuntimeVersion": "containerd://1.7.27"}},
            }),
        );
        self.api
            .create(objects::NODES, &objects::merged(node, patch))
            .await;
    }

    /// Also before the node is added.
    pub fn host(&self, name: &str) -> parking_lot::MappedMutexGuard<'_, Host> {
        MutexGuard::map(self.hosts.lock(), |hosts| {
            hosts.entry(name.into()).or_default()
        })
    }

    async fn run(self, mut changes: impl Stream<Item = (Value, bool)> + Unpin) {
        // By UID: each pod, and what was last sent for it.
        let mut pods = BTreeMap::<String, Value>::new();
        let mut sent = BTreeMap::<String, Option<bool>>::new();
        let mut ticks = tokio::time::interval(Duration::from_millis(50));
        loop {
            tokio::select! {
                biased;
                Some((pod, exists)) = changes.next() => {
                    let uid = text(&pod["metadata"]["uid"]).to_owned();
                    if exists { pods.insert(uid, pod) } else { pods.remove(&uid) };
                }
                _ = ticks.tick() => {
                    let requests = pods.iter().filter_map(|(uid, pod)| {
                        let (state, request) = self.next_request(pod, &pods, sent.get(uid).copied())?;
                        sent.insert(uid.clone(), state);
                        Some(request)
                    });
                    let api = &self.api;
                    // A pod may have gone meanwhile.
                    futures::future::join_all(requests.map(|(method, path, body)| async move {
                        api.try_send(method, &path, Some(&body)).await
                    }))
                    .await;
                }
            }
        }
    }

    /// With the state that it brings about: ready or not, or `None` for deleted.
    fn next_request(
        &self,
        pod: &Value,
        pods: &BTreeMap<String, Value>,
        sent: Option<Option<bool>>,
    ) -> Option<(Option<bool>, (Method, String, Value))> {
        let (metadata, node) = (&pod["metadata"], &pod["spec"]["nodeName"]);
        let name = text(&metadata["name"]);
        let path = format!(
            "/api/v1/namespaces/{}/pods/{name}",
            text(&metadata["namespace"])
        );
        let mut hosts = self.hosts.lock();
        let host = hosts.get_mut(text(node))?;
        if !metadata["deletionTimestamp"].is_null() {
            let request = (Method::DELETE, path, json!({"gracePeriodSeconds": 0}));
            return (!host.keeps_deleted_pods && sent != Some(None)).then_some((None, request));
        }
        let app = text(&metadata["labels"]["app"]);
        let held_up = match (app, host.package_error) {
            ("npu-driver-check", Some(error)) => Some(ended("check", 3, error)),
            ("npu-driver-upgrade", _) if host.stuck.contains(app) => {
                Some(container("replace", json!({"running": {}})))
            }
            ("npu-driver", _) if host.is_installing => {
                Some(container("install", json!({"running": {}})))
            }
            _ => (host.stuck.iter().any(|prefix| name.starts_with(prefix))).then_some(Value::Null),
        };
        let runs = held_up.is_none();
        if sent == Some(Some(runs)) {
            return None;
        }
        let status = match app {
            _ if !runs => status(false, held_up.unwrap_or_default()),
            "npu-driver" => host.install(pod),
            "npu-driver-upgrade" => {
                let others = pods
                    .values()
                    .filter(|it| it["spec"]["nodeName"] == *node && *it != pod);
                let others = others.filter(|it| it["status"]["phase"] != "Succeeded");
                host.upgrade(
                    pod,
                    others
                        .map(|it| text(&it["metadata"]["name"]).into())
                        .collect(),
                )
            }
            _ => status(true, Value::Null),
        };
        Some((Some(runs), (Method::PATCH, path + "/status", status)))
    }
}

impl Host {
    /// Like openFuyao's installer, which leaves any working driver as it is.
    fn install(&mut self, pod: &Value) -> Value {
        let version = self.driver.get_or_insert_with(|| wanted_driver(pod));
        status(
            true,
            ended(
                "inspect",
                0,
                &format!("version={version}\nchips=8\nboard=0x30\n"),
            ),
        )
    }

    fn upgrade(&mut self, pod: &Value, other_pods: Vec<String>) -> Value {
        self.upgrades.push(other_pods);
        if let Some(error) = self.upgrade_error {
            return status(false, ended("replace", 3, error));
        }
        if !self.ignores_upgrades {
            self.driver = Some(wanted_driver(pod));
        }
        status(true, ended("replace", 0, ""))
    }
}

fn wanted_driver(pod: &Value) -> String {
    let mut env = pod["spec"]["containers"][0]["env"]
        .as_array()
        .into_iter()
        .flatten();
    env.find(|it| it["name"] == "DRIVER_VERSION")
        .map_or("", |it| text(&it["value"]))
        .to_lowercase()
}

fn status(ready: bool, init_containers: Value) -> Value {
    let condition = json!({"type": "Ready", "status": if ready { "True" } else { "False" }});
    json!({"status": {"phase": "Running", "conditions": [condition], "initContainerStatuses": init_containers}})
}

fn ended(name: &str, code: i32, message: &str) -> Value {
    container(
        name,
        json!({"terminated": {"exitCode": code, "message": message}}),
    )
}

fn container(name: &str, state: Value) -> Value {
    let ready = state["terminated"]["exitCode"] == 0;
    json!([{"name": name, "image": "", "imageID": "", "ready": ready, "restartCount": 0, "state": state}])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Every version of every object of a core kind, in order, and whether it still exists.
pub async fn changes(
    plane: &ControlPlane,
    kind: &str,
) -> futures::stream::BoxStream<'static, (Value, bool)> {
    let kubeconfig = Kubeconfig::read_from(plane.admin_kubeconfig()).unwrap();
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &Default::default())
        .await
        .unwrap();
    config.proxy_url = None;
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", kind));
    let api = kube::Api::<DynamicObject>::all_with(config.try_into().unwrap(), &resource);
    let events = watcher(api, watcher::Config::default()).default_backoff();
    let plain = |mut object: DynamicObject| {
        object.metadata.managed_fields = None;
        json!(object)
    };
    events
        .filter_map(move |event| {
            std::future::ready(match event {
                Ok(watcher::Event::Apply(object) | watcher::Event::InitApply(object)) => {
                    Some((plain(object), true))
                }
                Ok(watcher::Event::Delete(object)) => Some((plain(object), false)),
                _ => None,
            })
        })
        .boxed()
}
