//! Gated pods under a quota, of which one ends during each fault.

use serde_json::{Value, json};

use support::{
    objects::{be_pod, merged},
    *,
};

const PODS: &str = "/api/v1/namespaces/queue/pods";
const QUOTA: usize = 2;

pub struct Queue {
    api: Api,
    /// Those that have not ended, oldest first.
    names: Vec<String>,
}

impl Queue {
    /// It comes before the webhook, which doesn't answer in this suite.
    pub async fn fill(api: &Api, turns: usize) -> Self {
        api.create_namespace("queue").await;
        let hard = json!({"requests.kubernetes.io/be-cpu": (100 * QUOTA).to_string()});
        let quota = json!({"metadata": {"name": "batch"}, "spec": {"hard": hard}});
        api.create("/api/v1/namespaces/queue/resourcequotas", &quota)
            .await;
        let gated =
            json!({"spec": {"schedulingGates": [{"name": "colocation.openfuyao.com/room"}]}});
        let names: Vec<_> = (0..turns + QUOTA)
            .map(|index| format!("job-{index:03}"))
            .collect();
        for name in &names {
            api.create(PODS, &merged(be_pod(name, "", 100, 1), gated.clone()))
                .await;
        }
        Self {
            api: api.clone(),
            names,
        }
    }

    /// Frees the room of one pod.
    pub async fn end_one(&mut self) {
        self.api
            .delete(&format!("{PODS}/{}", self.names.remove(0)))
            .await;
    }

    /// No gate comes back, so a quota that was ever exceeded still is.
    pub async fn assert_full_and_no_more(&self) {
        eventually_equals(
            "the oldest pods' release",
            self.names[..QUOTA].to_vec(),
            async || {
                let pods = self.api.list(PODS).await;
                let released = pods
                    .iter()
                    .filter(|pod| pod["spec"]["schedulingGates"].is_null());
                let name = |pod: &Value| pod["metadata"]["name"].as_str().unwrap().to_owned();
                let names: Vec<_> = released.map(name).collect();
                assert!(names.len() <= QUOTA, "{names:?} exceed the quota");
                names
            },
        )
        .await;
    }
}
