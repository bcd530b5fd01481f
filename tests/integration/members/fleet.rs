use serde_json::{Value, json};

use support::{
    ControlPlane, NAMESPACE, Operator, eventually, eventually_equals,
    fake_kubelet::FakeKubelet,
    objects::{NODES, PODS, colocation_node, pod},
};

pub const MEMBER_LABEL: &str = "colocation.openfuyao.com/member";
pub const LEASE: &str =
    "/apis/coordination.k8s.io/v1/namespaces/openfuyao-colocation/leases/colocation-manager";

pub async fn hub() -> ControlPlane {
    let plane = ControlPlane::start().await;
    plane.install(&["colocation", "npu", "members"]);
    plane
}

pub async fn operator(hub: &ControlPlane, flags: &[&str]) -> Operator {
    let common = [
        "--controllers=colocation,npu,members",
        "--usage-report-auth=none",
        "--metrics-scrape-period=1s",
        "--be-resource-recommend-period=200ms",
    ];
    Operator::start(hub, &[&common, flags].concat()).await
}

pub struct Member {
    pub plane: ControlPlane,
    kubelet: FakeKubelet,
}

impl Member {
    pub async fn start() -> Self {
        let plane = ControlPlane::start().await;
        plane.install(&["members/in-member"]);
        Self {
            plane,
            kubelet: FakeKubelet::start().await,
        }
    }

    /// With a pod that requests one core and uses less.
    pub async fn add_node(&self, name: &str, cores: u32) {
        let api = &self.plane.api;
        let node = colocation_node(name, &cores.to_string(), "16Gi");
        api.create(PODS, &pod(name, name, json!({"cpu": "1", "memory": "1Gi"})))
            .await;
        self.kubelet.run(name, 100, 1 << 20);
        api.create(NODES, &self.kubelet.behind(node)).await;
    }

    /// Nine tenths of the node, less the request of its pod, which is in warm-up.
    pub async fn is_offered(&self, name: &str, cores: u32) {
        eventually_equals(
            "an offer",
            json!((cores * 900 - 1000).to_string()),
            async || {
                let node = self.plane.api.get(&format!("{NODES}/{name}")).await;
                node["status"]["allocatable"]["kubernetes.io/be-cpu"].clone()
            },
        )
        .await;
    }

    /// Waits until the NPU controller has acted on a new policy.
    pub async fn takes_an_npu_policy(&self) {
        let policies = "/apis/npu.openfuyao.com/v1/npuclusterpolicies";
        let policy = json!({
            "apiVersion": "npu.openfuyao.com/v1", "kind": "NPUClusterPolicy", "metadata": {"name": "cluster"}, "spec": {},
        });
        self.plane.api.create(policies, &policy).await;
        eventually_equals("the NPU policy's status", json!(1), async || {
            self.plane.api.get(&format!("{policies}/cluster")).await["status"]["observedGeneration"]
                .take()
        })
        .await;
    }

    /// With a token that works until the Secret `anchor` in the member is deleted.
    pub async fn kubeconfig(&self, anchor: &str) -> String {
        let api = &self.plane.api;
        api.create(&secrets(NAMESPACE), &json!({"metadata": {"name": anchor}}))
            .await;
        let bound =
            json!({"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": anchor}});
        let token = api.token(NAMESPACE, "headroom", bound).await;
        std::fs::read_to_string(self.plane.write_kubeconfig(anchor, &api.url, &token)).unwrap()
    }

    pub async fn lease_holder(&self) -> Value {
        self.plane.api.get(LEASE).await["spec"]["holderIdentity"].take()
    }
}

pub fn secrets(namespace: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/secrets")
}

/// A member's Secret in the hub.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub hub: &'a ControlPlane,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Entry<'a> {
    pub fn new(hub: &'a ControlPlane, name: &'a str) -> Self {
        Self {
            hub,
            namespace: NAMESPACE,
            name,
        }
    }

    pub fn path(&self) -> String {
        format!("{}/{}", secrets(self.namespace), self.name)
    }

    pub fn label(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub async fn add(&self, kubeconfig: &str) {
        let secret = json!({
            "metadata": {"name": self.name, "labels": {MEMBER_LABEL: "true"}},
            "type": "cluster.x-k8s.io/secret",
            "stringData": {"value": kubeconfig},
        });
        self.hub.api.create(&secrets(self.namespace), &secret).await;
    }

    pub async fn replace(&self, kubeconfig: &str) {
        let patch = json!({"stringData": {"value": kubeconfig}});
        self.hub.api.patch(&self.path(), &patch).await;
    }

    pub async fn status(&self) -> Value {
        let Self {
            namespace, name, ..
        } = self;
        let path = format!(
            "/apis/colocation.openfuyao.com/v1alpha1/namespaces/{namespace}/memberclusters/{name}"
        );
        self.hub.api.get(&path).await["status"].take()
    }

    /// Waits for a phase whose message has these words.
    pub async fn reaches(&self, phase: &str, words: &str) -> Value {
        eventually(
            &format!("{} to be {phase}: {words}", self.name),
            async || {
                let status = self.status().await;
                (status["phase"] == phase && status["message"].as_str()?.contains(words))
                    .then_some(status)
            },
        )
        .await
    }

    /// Waits until its MemberCluster and every series with its label are gone.
    pub async fn is_forgotten(&self, operator: &Operator) {
        eventually("a member to be forgotten", async || {
            let unlisted = self.status().await.is_null();
            (unlisted && !operator.metrics().await.0.contains(&self.label())).then_some(())
        })
        .await;
    }
}
