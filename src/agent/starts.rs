//! Tells which container each of a pod's cgroups belongs to.
//!
//! kubelet reports a container's id about a second after its start, by when a JVM has long sized
//! its heap. But it starts a pod's containers one at a time and in a known order, after the
//! sandbox, so a cgroup without a name is presumed to be that of the container that is due.

use std::{cmp::Reverse, collections::VecDeque};

use super::{cgroup::container_id, spec::ContainerSpec};
use crate::model::{pod::Role, units::Bytes};

/// How many ended cgroups are remembered while kubelet's reports don't arrive.
const MAX_ENDED: usize = 64;

/// The cgroups of one pod's containers and sandbox, oldest first.
#[derive(Default)]
pub struct Starts(Vec<Start>);

struct Start {
    cgroup: String,
    exists: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match<'a> {
    pub cgroup: &'a str,
    /// Whether kubelet has yet to confirm it.
    pub presumed: bool,
}

impl Starts {
    /// Takes the names of the pod's children, oldest first.
    pub fn observe(&mut self, children: Vec<String>) {
        for start in &mut self.0 {
            start.exists = children.contains(&start.cgroup);
        }
        for cgroup in children {
            if container_id(&cgroup).is_some() && !self.0.iter().any(|it| it.cgroup == cgroup) {
                self.0.push(Start {
                    cgroup,
                    exists: true,
                });
            }
        }
        let ended = self.0.iter().filter(|start| !start.exists).count();
        let mut excess = ended.saturating_sub(MAX_ENDED);
        self.0.retain(|start| {
            let forgotten = !start.exists && excess > 0;
            excess -= usize::from(forgotten);
            !forgotten
        });
    }

    /// The cgroup of each of `containers` that runs.
    pub fn matches(&self, containers: &[ContainerSpec]) -> Vec<Option<Match<'_>>> {
        let named = |container: &ContainerSpec| {
            let id = container.id.as_deref()?;
            (self.0.iter()).position(|start| container_id(&start.cgroup) == Some(id))
        };
        let mut matches: Vec<_> = (containers.iter())
            .map(|container| self.0[named(container)?].as_match(false))
            .collect();
        let sandbox = self.0.iter().position(|start| start.exists);
        let known = containers.iter().filter_map(named).max().max(sandbox);
        let mut due = due_in_order(containers, &matches);
        for start in &self.0[known.map_or(self.0.len(), |index| index + 1)..] {
            let Some(index) = due.pop_front() else { break };
            matches[index] = start.as_match(true);
            if !start.exists && containers[index].restarts {
                due.push_back(index);
            }
        }
        matches
    }
}

impl Start {
    fn as_match(&self, presumed: bool) -> Option<Match<'_>> {
        let cgroup = self.cgroup.as_str();
        self.exists.then_some(Match { cgroup, presumed })
    }
}

/// The indexes of the containers that kubelet will start, in the likeliest order.
fn due_in_order(containers: &[ContainerSpec], running: &[Option<Match>]) -> VecDeque<usize> {
    let mut due: Vec<_> = (0..containers.len())
        .filter(|index| running[*index].is_none())
        .filter(|index| {
            containers[*index].id.is_none()
                || containers[*index].restarts
                || containers[*index].backs_off
        })
        .collect();
    let is_initializing = (containers.iter()).all(|it| it.role != Role::Main || it.id.is_none());
    // Any of those that back off may be next. The largest limit goes first, since it kills nobody.
    due.sort_by_key(|index| {
        let container = &containers[*index];
        let holds_up_the_rest = is_initializing && container.role != Role::Main;
        let limit = container.amounts.memory_limit.unwrap_or(Bytes(i64::MAX));
        (container.backs_off && !holds_up_the_rest).then_some(Reverse(limit))
    });
    due.into()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{agent::spec::PodSpec, api::pod::SlimPod};

    /// `states` are those of `init`, `sidecar`, `small` and `large`. `steps` are the pod's children
    /// from moment to moment. Returns each container's cgroup, with a `?` if it is presumed.
    fn matched(policy: &str, states: [&str; 4], steps: &[&str]) -> [String; 4] {
        let names = ["init", "sidecar", "small", "large"];
        let [init, mut sidecar, small, large] = names.map(|name| {
            let memory = if name == "large" { "2Gi" } else { "1Gi" };
            json!({"name": name, "resources": {"limits": {"kubernetes.io/be-memory": memory}}})
        });
        sidecar["restartPolicy"] = "Always".into();
        let status = |(name, state): (&str, &str)| {
            let (id, state) = state.split_once(' ').unwrap_or((state, ""));
            let state = match state.parse::<i32>() {
                Ok(code) => json!({"terminated": {"exitCode": code}}),
                Err(_) if state.is_empty() => json!({}),
                Err(_) => json!({"waiting": {"reason": state}}),
            };
            let id = if id.is_empty() {
                String::new()
            } else {
                format!("cri://{id}")
            };
            json!({"name": name, "containerID": id, "state": state})
        };
        let statuses: Vec<Value> = names.into_iter().zip(states).map(status).collect();
        let pod = json!({
            "metadata": {},
            "spec": {"restartPolicy": policy, "initContainers": [init, sidecar], "containers": [small, large]},
            "status": {"initContainerStatuses": statuses[..2], "containerStatuses": statuses[2..]},
        });
        let spec = PodSpec::from(&serde_json::from_str::<SlimPod>(&pod.to_string()).unwrap());
        let mut starts = Starts::default();
        for step in steps {
            starts.observe(step.split(' ').map(Into::into).collect());
        }
        let show = |it: Match| format!("{}{}", it.cgroup, if it.presumed { "?" } else { "" });
        let matches = starts.matches(&spec.containers);
        std::array::from_fn(|index| matches[index].map(show).unwrap_or_default())
    }

    #[test]
    fn a_new_cgroup_is_that_of_the_container_that_is_due() {
        let running = ["i 0", "s", "a", "b"];
        let crashing = "CrashLoopBackOff";
        let [i, s, a, b] = ["i", "s", "a", "b"].map(|id| format!("{id} {crashing}"));
        #[rustfmt::skip]
        let cases: [(_, _, _, &[_], _); 15] = [
            ("only the sandbox", "Never", [""; 4], &["box"], [""; 4]),
            ("the first", "Never", [""; 4], &["box", "box i"], ["i?", "", "", ""]),
            ("no word from kubelet", "Never", [""; 4], &["box i", "box s a"], ["", "s?", "a?", ""]),
            ("beside a sidecar", "Never", ["i 0", "s", "", ""], &["box s a b"], ["", "s", "a?", "b?"]),
            ("all named", "Always", running, &["box s a b"], ["", "s", "a", "b"]),
            ("a restart", "Always", running, &["box s a b", "box s a x"], ["", "s", "a", "x?"]),
            ("two restarts", "Always", running, &["box s a b", "box s b x", "box s b y"], ["", "s", "y?", "b"]),
            ("a sidecar's restart", "Never", running, &["box s a b", "box b x"], ["", "x?", "", "b"]),
            ("one is done", "OnFailure", ["i 0", "s", "a 0", "b 1"], &["box s x"], ["", "s", "", "x?"]),
            ("a failed init", "OnFailure", [&i, "", "", ""], &["box x"], ["x?", "", "", ""]),
            ("a missing image", "Never", ["i 0", "s", " ErrImagePull", ""], &["box s x"], ["", "s", "", "x?"]),
            ("one backs off", "Always", ["i 0", &s, "a 1", "b"], &["box b x"], ["", "", "x?", "b"]),
            ("two back off", "Always", ["i 0", "s", &a, &b], &["box s x"], ["", "s", "", "x?"]),
            ("a debugger", "Always", running, &["box s a b x"], ["", "s", "a", "b"]),
            ("a new sandbox", "Always", running, &["box s a b", "new"], [""; 4]),
        ];
        for (case, policy, states, steps, expected) in cases {
            assert_eq!(matched(policy, states, steps), expected, "{case}");
        }
    }
}
