//! The agent on trees of plain files, with a real API server and operator.

mod evictions;
mod flags;
mod host;
mod limits;
mod neighbours;
mod previous_release;
mod reports;
mod tree;
mod whole_node;

use serde_json::{Value, json};

use self::{
    host::Host,
    tree::{Group, Layout, MIB, Tree},
};
use support::{
    ControlPlane, Operator,
    agent::{Agent, Site},
    eventually,
    objects::be_pod,
};

const OPERATOR_FLAGS: [&str; 4] = [
    "--controllers=colocation",
    "--warm-up=0s",
    "--be-resource-recommend-period=200ms",
    "--be-recommend-min-memory-mb=1",
];

struct Node<'a> {
    plane: &'a ControlPlane,
    site: Site,
    tree: Tree,
    host: Host,
}

async fn control_plane() -> ControlPlane {
    let plane = ControlPlane::start().await;
    plane.install(&["colocation", "agent"]);
    plane
}

impl<'a> Node<'a> {
    async fn create(plane: &'a ControlPlane, name: &str, layout: Layout) -> Self {
        Self {
            plane,
            site: Site::create(plane, name).await,
            tree: Tree::new(layout),
            host: Host::new(),
        }
    }

    /// The pod's cgroup, without any container's.
    async fn run(&self, class: &str, pod: &Value) -> Group {
        self.tree
            .pod(class, &self.site.run_pod(self.plane, pod).await)
    }

    /// A pod that has no limit, and holds this many MiB.
    async fn run_be(&self, name: &str, millicores: i64, holds: i64) -> Group {
        let group = self
            .run("besteffort", &be_pod(name, "", millicores, MIB))
            .await;
        group.hold(holds, 0);
        group
    }

    async fn spawn_agent(&self, report_port: u16, flags: &[&str]) -> Agent {
        let [procfs, sysfs] = self.host.flags();
        let flags = [&[procfs.as_str(), &sysfs], flags].concat();
        self.site
            .spawn_agent(self.plane, self.tree.path(), report_port, &flags)
            .await
    }

    async fn start_agent(&self, operator: &Operator, flags: &[&str]) -> Agent {
        self.site.mount_ca(self.plane).await;
        let mut agent = self.spawn_agent(operator.report_port, flags).await;
        agent.answers(200, "ok").await;
        agent
    }

    /// Waits until the status of the node's NodeHeadroom is as `wanted`.
    async fn headroom(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let path = format!(
            "/apis/colocation.openfuyao.com/v1alpha1/nodeheadrooms/{}",
            self.site.node
        );
        eventually(what, async || {
            Some(self.plane.api.get(&path).await["status"].take()).filter(&wanted)
        })
        .await
    }

    async fn steer(&self, agent: Value) {
        let policy = json!({
            "apiVersion": "colocation.openfuyao.com/v1alpha1",
            "kind": "ColocationPolicy",
            "metadata": {"name": self.site.node},
            "spec": {"nodeSelector": {"matchLabels": {"kubernetes.io/hostname": self.site.node}}, "agent": agent},
        });
        self.plane
            .api
            .create(
                "/apis/colocation.openfuyao.com/v1alpha1/colocationpolicies",
                &policy,
            )
            .await;
    }
}
