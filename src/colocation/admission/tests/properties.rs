use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::{Value, json};

use super::{admit, pod};
use crate::{
    api::{
        keys::{BE_CPU, BE_MEMORY},
        pod::SlimPod,
    },
    model::{
        pod::{Role, pod_total},
        qos::Class,
        testing::{resources, seeded},
        units::{Bytes, Millicores, Resources},
    },
};

/// One resource of one container, in millicores or bytes.
#[derive(Clone, Debug)]
struct Written {
    request: Option<i64>,
    limit: Option<i64>,
    by_be_name: bool,
}

#[derive(Clone, Debug)]
struct Container {
    role: Role,
    cpu: Written,
    memory: Written,
}

fn written(unit: i64) -> impl Strategy<Value = Written> {
    let amount = move || prop_oneof![1..5000i64, (1..8i64).prop_map(move |count| count * unit)];
    let parts = (
        option::of(amount()),
        option::of(amount()),
        prop::bool::weighted(0.2),
    );
    parts.prop_map(|(request, above, by_be_name)| Written {
        request,
        limit: above.map(|above| request.unwrap_or(0) + above),
        by_be_name,
    })
}

fn containers(roles: &'static [Role], least: usize) -> impl Strategy<Value = Vec<Container>> {
    let one = (select(roles), written(1000), written(1 << 30));
    vec(
        one.prop_map(|(role, cpu, memory)| Container { role, cpu, memory }),
        least..4,
    )
}

fn affinity() -> impl Strategy<Value = Value> {
    let zone = json!({"matchExpressions": [{"key": "zone", "operator": "Exists"}]});
    let required = |terms| json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}});
    select(vec![
        Value::Null,
        json!({"podAntiAffinity": {}}),
        json!({"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}}),
        required(json!([])),
        required(json!([zone, {}, {"matchFields": [{}]}])),
    ])
}

impl Container {
    fn requests(&self) -> Resources {
        let amount = |written: &Written| written.request.or(written.limit).unwrap_or(0);
        Resources::new(Millicores(amount(&self.cpu)), Bytes(amount(&self.memory)))
    }

    fn to_json(&self, index: usize) -> Value {
        let mut container = json!({"name": format!("c{index}"), "fromTheFuture": index});
        if self.role == Role::Sidecar {
            container["restartPolicy"] = "Always".into();
        }
        for (written, native, suffix, be) in [
            (&self.cpu, "cpu", "m", BE_CPU),
            (&self.memory, "memory", "", BE_MEMORY),
        ] {
            let (name, suffix) = if written.by_be_name {
                (be, "")
            } else {
                (native, suffix)
            };
            for (list, amount) in [("requests", written.request), ("limits", written.limit)] {
                if let Some(amount) = amount {
                    container["resources"][list][name] = format!("{amount}{suffix}").into();
                    container["resources"]["claims"] = json!([{"name": "kept"}]);
                }
            }
        }
        container
    }
}

/// `pod` without the fields that admission may write.
fn untouchable(mut pod: Value) -> Value {
    let resources = json!({"resources": {"requests": null, "limits": null}});
    for list in ["initContainers", "containers"] {
        for container in pod["spec"][list].as_array_mut().unwrap() {
            json_patch::merge(container, &resources);
        }
    }
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": null}});
    let spec = json!({"priorityClassName": null, "priority": null, "preemptionPolicy": null, "resources": null, "affinity": affinity});
    json_patch::merge(
        &mut pod,
        &json!({"metadata": {"annotations": null}, "spec": spec}),
    );
    pod
}

proptest! {
    #![proptest_config(seeded(512))]

    /// `admit` itself checks that the patch applies, and that a second pass changes nothing.
    #[test]
    fn conversion_is_final_and_preserves_what_was_asked_for(
        init in containers(&[Role::Init, Role::Sidecar], 0),
        main in containers(&[Role::Main], 1),
        pod_level in option::weighted(0.3, (1..3000i64, 1..3000i64, any::<bool>())),
        affinity in affinity(),
    ) {
        let all = || init.iter().chain(&main);
        let listed: Vec<_> = all().enumerate().map(|(index, it)| it.to_json(index)).collect();
        let (init_list, main_list) = listed.split_at(init.len());
        let mut spec = json!({"initContainers": init_list, "containers": main_list, "affinity": affinity, "fromTheFuture": true});
        let mut total = pod_total(all().map(|it| (it.role, it.requests())));
        if let Some((millicores, mebibytes, limited)) = pod_level {
            total += resources(millicores, mebibytes);
            let amounts = json!({"cpu": total.cpu.to_string(), "memory": total.memory.0.to_string()});
            spec["resources"] = json!({"requests": amounts, "limits": limited.then_some(&amounts)});
        }
        if total.cpu == Millicores::ZERO {
            total.cpu = Millicores(100);
        }
        if total.memory == Bytes::ZERO {
            total.memory = Bytes::mebibytes(128);
        }

        let before = pod("BE", spec);
        let after = admit(&before).unwrap();
        let slim: SlimPod = serde_json::from_value(after.clone()).unwrap();
        prop_assert_eq!(slim.class(), Class::BestEffort);
        prop_assert_eq!(slim.spec.priority, -1000);
        prop_assert_eq!(slim.be_requests(), total);
        for ((_, converted), written) in slim.containers().zip(all()) {
            let (requests, limits) = (&converted.resources.requests, &converted.resources.limits);
            prop_assert!(limits.be_cpu().is_none_or(|limit| Some(limit) >= requests.be_cpu()));
            prop_assert!(limits.be_memory().is_none_or(|limit| Some(limit) >= requests.be_memory()));
            if pod_level.is_none() {
                prop_assert_eq!(limits.be_cpu(), written.cpu.limit.map(Millicores));
                prop_assert_eq!(limits.be_memory(), written.memory.limit.map(Bytes));
            }
        }
        prop_assert_eq!(untouchable(after), untouchable(before));
    }
}
