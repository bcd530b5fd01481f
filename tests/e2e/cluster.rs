//! A control plane with one real node.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    process::Command,
    time::Duration,
};

use serde_json::{Value, json};

use crate::services;
use support::{ControlPlane, NAMESPACE, Process, binary, objects::PODS, source, within};

pub const NODE: &str = "/api/v1/nodes/node";
const NODE_SHELL: &str = "198.19.0.2:23";
/// An emulated node is slow, and only a failing test waits this long.
const PATIENCE: Duration = Duration::from_mins(3);
const CONTROLLERS: &str = "deployment,replicaset,daemonset,job,endpointslice,disruption,serviceaccount,root-ca-cert-publisher,garbagecollector";

pub struct Cluster {
    _node: Process,
    pub plane: ControlPlane,
}

pub async fn until<T>(what: &str, probe: impl AsyncFnMut() -> Option<T>) -> T {
    (within(PATIENCE, probe).await).unwrap_or_else(|| panic!("gave up waiting for {what}"))
}

/// `namespaces` or `qemu`: the name of its script in `node/`, and of its directory in `overlays/`.
pub fn node_kind() -> String {
    std::env::var("E2E_NODE").expect("run this test with `make e2e`")
}

impl Cluster {
    pub async fn start() -> Self {
        let kind = node_kind();
        let mut plane = ControlPlane::start().await;
        plane.start_scheduler();
        plane.start_controllers(CONTROLLERS);
        services::start(&plane).await;

        let directory = plane.directory().join("node");
        fs::create_dir(&directory).unwrap();
        let admin = fs::read_to_string(plane.admin_kubeconfig()).unwrap();
        let kubeconfig =
            admin.replace(&plane.api.url, &format!("https://{}", services::KUBERNETES));
        fs::write(directory.join("kubeconfig"), kubeconfig).unwrap();
        let script = |name: &str| {
            let mut command = Command::new(source(&format!("tests/e2e/node/{name}.sh")));
            command.arg(&directory);
            command
        };
        assert!(
            script("prepare")
                .arg(binary())
                .arg("headroom:e2e")
                .status()
                .unwrap()
                .success()
        );
        let mut node = plane.spawn("node", &mut script(&kind));
        until("the node to be ready", async || {
            node.assert_running();
            is_ready(&plane.api.get(NODE).await).then_some(())
        })
        .await;
        Self { _node: node, plane }
    }

    /// What a shell script prints on the node.
    pub fn on_node(&self, script: &str) -> std::io::Result<String> {
        let mut shell = TcpStream::connect(NODE_SHELL)?;
        shell.set_read_timeout(Some(PATIENCE))?;
        writeln!(shell, "({script}) 2>&1 </dev/null; exit")?;
        let mut output = String::new();
        shell.read_to_string(&mut output)?;
        Ok(output.trim().into())
    }

    pub async fn patch_node(&self, metadata: Value) {
        self.plane
            .api
            .patch(NODE, &json!({"metadata": metadata}))
            .await;
    }

    /// The pod that `workloads` made under this name, or `Null`.
    pub async fn pod(&self, name: &str) -> Value {
        let selected = format!("{PODS}?labelSelector=name={name}");
        self.plane
            .api
            .list(&selected)
            .await
            .pop()
            .unwrap_or_default()
    }

    pub async fn running(&self, name: &str) -> Value {
        until(&format!("{name} to run"), async || {
            Some(self.pod(name).await).filter(is_ready)
        })
        .await
    }

    pub async fn gone(&self, name: &str) {
        until(&format!("{name} to go"), async || {
            self.pod(name).await.is_null().then_some(())
        })
        .await;
    }

    /// headroom's own pods of one component.
    pub async fn own_pods(&self, component: &str) -> Vec<Value> {
        let selected = format!(
            "/api/v1/namespaces/{NAMESPACE}/pods?labelSelector=app.kubernetes.io/component={component}"
        );
        self.plane.api.list(&selected).await
    }

    /// Waits until the NodeHeadroom gives this reason, and returns its status.
    pub async fn headroom(&self, reason: &str) -> Value {
        let path = "/apis/colocation.openfuyao.com/v1alpha1/nodeheadrooms/node";
        until(&format!("the reason {reason}"), async || {
            Some(self.plane.api.get(path).await["status"].take())
                .filter(|status| status["reason"] == reason)
        })
        .await
    }
}

pub fn is_ready(object: &Value) -> bool {
    has_condition(object, "Ready")
}

pub fn has_condition(object: &Value, kind: &str) -> bool {
    let mut conditions = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    conditions.any(|condition| condition["type"] == kind && condition["status"] == "True")
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for what in [
                "pods -o wide",
                "nodeheadrooms -o wide",
                "events --field-selector=reason!=MissingClusterDNS,type=Warning",
            ] {
                let arguments: Vec<_> = ["get", "-A"].into_iter().chain(what.split(' ')).collect();
                let (Ok(text) | Err(text)) = self.plane.kubectl(&arguments, "");
                eprintln!("{text}");
            }
            let logs = self
                .on_node("tail -n 5 /var/log/containerd.log; tail -n 25 /var/log/pods/*/*/*.log");
            eprintln!("{}", logs.unwrap_or_default());
        }
    }
}
