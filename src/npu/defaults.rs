//! What the fields that a policy leaves out mean for one installation. Pure.

use super::component::Component;
use crate::api::npu::{
    Policy, PolicySpec,
    sections::{Flavor, VolcanoVersion},
    status::Defaults,
};

/// The choices that follow from a policy, its status and the version of Kubernetes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Choices {
    /// `None` while no part of Volcano is managed.
    pub volcano: Option<VolcanoVersion>,
    /// Whether resilience-controller stays although the spec doesn't ask for it.
    pub keeps_resilience_controller: bool,
}

impl Choices {
    pub fn of(policy: &Policy, kubernetes_minor: u32) -> Self {
        let (spec, recorded) = (&policy.spec, recorded(policy));
        let versions = [VolcanoVersion::V1_9, VolcanoVersion::V1_12];
        let running = (versions.into_iter()).find(|it| it.name() == recorded.volcano_version);
        let supported = (versions.into_iter())
            .find(|it| kubernetes_minor <= it.last_kubernetes_minor())
            .unwrap_or(VolcanoVersion::V1_12);
        let volcano = spec.volcano.version.or(tagged_volcano(spec)).or(running);
        let is_managed = spec.volcano.flavor == Flavor::Mindcluster
            && (spec.vcscheduler.workload.basics.managed.0
                || spec.vccontroller.workload.basics.managed.0);
        Self {
            volcano: is_managed.then(|| volcano.unwrap_or(supported)),
            keeps_resilience_controller: recorded.resilience_controller
                && spec.rscontroller.is_none(),
        }
    }

    /// The form in which the status records them.
    pub fn to_status(self) -> Defaults {
        Defaults {
            volcano_version: self.volcano.map_or("", VolcanoVersion::name).into(),
            resilience_controller: self.keeps_resilience_controller,
        }
    }

    /// Advice on each choice that Huawei doesn't support.
    pub fn remarks(self, kubernetes_minor: u32) -> impl Iterator<Item = String> {
        let too_old = self
            .volcano
            .filter(|it| it.last_kubernetes_minor() < kubernetes_minor);
        let volcano = too_old.map(|it| {
            let (name, last) = (it.name(), it.last_kubernetes_minor());
            format!("Huawei supports Volcano {name} up to Kubernetes 1.{last}: see volcano.version")
        });
        let resilience = self.keeps_resilience_controller.then(|| {
            "resilience-controller has reached its end of life: rscontroller.managed: false removes it".into()
        });
        volcano.into_iter().chain(resilience)
    }
}

/// Returns the defaults in the status. A status without any tells what its writer had installed.
fn recorded(policy: &Policy) -> Defaults {
    let Some(status) = &policy.status else {
        return Defaults::default();
    };
    let runs = |component: Component| {
        (status.component_statuses.iter())
            .any(|it| it.name == component.path() && it.state.r#type != "unmanaged")
    };
    status.defaults.clone().unwrap_or_else(|| {
        let has_volcano = runs(Component::VolcanoScheduler) || runs(Component::VolcanoController);
        Choices {
            volcano: has_volcano.then_some(VolcanoVersion::V1_9),
            keeps_resilience_controller: runs(Component::Resilience),
        }
        .to_status()
    })
}

/// Returns the version that a tag such as `v1.9.0-v7.3.0` in the policy calls for.
fn tagged_volcano(spec: &PolicySpec) -> Option<VolcanoVersion> {
    [&spec.vcscheduler.workload, &spec.vccontroller.workload]
        .into_iter()
        .find_map(|workload| {
            let minor = workload
                .basics
                .image_spec
                .named_tag()?
                .strip_prefix("v1.")?
                .split('.')
                .next()?;
            Some(match minor.parse::<u32>().ok()? {
                12.. => VolcanoVersion::V1_12,
                _ => VolcanoVersion::V1_9,
            })
        })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn choices(spec: &Value, status: &Value, minor: u32) -> Choices {
        let policy = json!({"metadata": {}, "spec": spec, "status": status});
        Choices::of(&serde_json::from_value(policy).unwrap(), minor)
    }

    fn ran(component: Component, state: &str) -> Value {
        json!({"componentStatuses": [{"name": component.path(), "state": {"type": state}}]})
    }

    #[test]
    fn volcano_follows_the_spec_then_what_runs_then_kubernetes() {
        let (empty, fresh) = (json!({}), Value::Null);
        let recorded = json!({"defaults": {"volcanoVersion": "v1.9.0"}});
        let image = |image| json!({"vcscheduler": {"imageSpec": image}});
        for (spec, status, minor, expected) in [
            (&empty, &fresh, 29, "v1.9.0"),
            (&empty, &fresh, 30, "v1.12.0"),
            (&empty, &fresh, 36, "v1.12.0"),
            (&empty, &recorded, 34, "v1.9.0"),
            (
                &empty,
                &ran(Component::VolcanoScheduler, "running"),
                34,
                "v1.9.0",
            ),
            (
                &empty,
                &ran(Component::VolcanoScheduler, "unmanaged"),
                34,
                "v1.12.0",
            ),
            (
                &json!({"volcano": {"version": "v1.12.0"}}),
                &recorded,
                29,
                "v1.12.0",
            ),
            (
                &image(json!({"tag": "v1.7.0-v6.0.0"})),
                &fresh,
                34,
                "v1.9.0",
            ),
            (
                &image(json!({"repository": "r:5000/vc:v1.15.0-v26.2.0"})),
                &recorded,
                34,
                "v1.12.0",
            ),
            (
                &json!({"volcano": {"flavor": "external"}}),
                &recorded,
                34,
                "",
            ),
        ] {
            let chosen = choices(spec, status, minor).to_status();
            assert_eq!(chosen.volcano_version, expected, "{spec} {status} {minor}");
        }
    }

    #[test]
    fn resilience_controller_stays_only_where_it_was_the_default() {
        let running = ran(Component::Resilience, "running");
        let mut asked_for_earlier = running.clone();
        asked_for_earlier["defaults"] = json!({});
        for (spec, status, expected) in [
            (json!({}), &Value::Null, false),
            (json!({}), &running, true),
            (json!({}), &asked_for_earlier, false),
            (json!({"rscontroller": {"managed": false}}), &running, false),
        ] {
            assert_eq!(
                choices(&spec, status, 34).keeps_resilience_controller,
                expected,
                "{spec} {status}"
            );
        }
    }
}
