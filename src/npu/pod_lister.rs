//! Lists users' pods on the nodes where a decision depends on them. They are never watched.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, api::ListParams};
use parking_lot::Mutex;

use super::user_pods::UserPod;
use crate::{
    api::{npu::PolicySpec, pod::OCCUPYING},
    runtime::requests::explain,
};

const CONCURRENT_LISTS: usize = 16;
/// A survey is reused for this long for each of its nodes, which makes 20 lists a second at most.
const SURVEY_AGE_PER_NODE: Duration = Duration::from_millis(50);

/// The pods of some nodes.
#[derive(Default)]
pub struct Listing {
    /// Without the nodes whose list has failed.
    pub by_node: BTreeMap<String, Vec<UserPod>>,
    pub errors: Vec<String>,
}

impl Listing {
    /// The names of the pods that the policy's deletion waits for.
    pub fn stack_users(&self) -> impl Iterator<Item = String> {
        let pods = self.by_node.values().flatten().filter(|it| it.needs_stack);
        pods.map(|it| format!("{}/{}", it.namespace, it.name))
    }
}

pub struct PodLister {
    client: Client,
    operator_namespace: String,
    last_survey: Mutex<Option<(Instant, Arc<Listing>)>>,
}

impl PodLister {
    pub fn new(client: &Client, operator_namespace: &str) -> Self {
        Self {
            client: client.clone(),
            operator_namespace: operator_namespace.into(),
            last_survey: Mutex::default(),
        }
    }

    /// Lists the pods as they are now, for a decision that could cost one of them its work.
    pub async fn current(&self, nodes: &[&str], spec: &PolicySpec) -> Listing {
        self.list(nodes, spec, ListParams::default(), |_| true)
            .await
    }

    /// Lists the NPU pods and awaited pods of many nodes cheaply, as they were a little while ago.
    pub async fn survey(&self, nodes: &[&str], spec: &PolicySpec) -> Arc<Listing> {
        if nodes.is_empty() {
            return Arc::default();
        }
        let max_age =
            SURVEY_AGE_PER_NODE.saturating_mul(nodes.len().try_into().unwrap_or(u32::MAX));
        let last = self.last_survey.lock().clone();
        if let Some((at, survey)) = last
            && at.elapsed() < max_age
            && nodes.iter().all(|node| survey.by_node.contains_key(*node))
        {
            return survey;
        }
        let from_cache = ListParams::default().match_any();
        let survey = Arc::new(
            self.list(nodes, spec, from_cache, |it| it.uses_npu || it.is_awaited)
                .await,
        );
        *self.last_survey.lock() = Some((Instant::now(), survey.clone()));
        survey
    }

    async fn list(
        &self,
        nodes: &[&str],
        spec: &PolicySpec,
        params: ListParams,
        keep: fn(&UserPod) -> bool,
    ) -> Listing {
        let (api, mut lists) = (&Api::<Pod>::all(self.client.clone()), Vec::new());
        for node in nodes {
            let params = params
                .clone()
                .fields(&format!("{OCCUPYING},spec.nodeName={node}"));
            lists.push(async move { (node.to_string(), api.list(&params).await) });
        }
        let mut lists = stream::iter(lists).buffered(CONCURRENT_LISTS);
        let mut listing = Listing::default();
        while let Some((node, listed)) = lists.next().await {
            match listed {
                Ok(pods) => {
                    let pods = pods
                        .iter()
                        .filter_map(|pod| UserPod::classify(pod, spec, &self.operator_namespace));
                    listing.by_node.insert(node, pods.filter(keep).collect());
                }
                Err(error) => listing.errors.push(format!(
                    "cannot list the pods of {node}: {}",
                    explain(&error)
                )),
            }
        }
        listing
    }
}
