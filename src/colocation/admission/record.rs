//! The resource record: a BE pod's be-* amounts as an annotation, for programs on the node that see
//! a pod's annotations but not its spec.

use serde::Deserialize;

use super::{
    amounts::{Asks, named},
    pod::{Member, Pod, Requirements},
    resource_list::write_list,
};
pub use crate::api::keys::RECORD;

const TYPICAL_BYTES: usize = 768;

/// Empty parts are left out. openFuyao's record has no `pod`, which is what `spec.resources` held.
pub fn write(members: &[(Member<'_>, Asks)], pod_level: &Asks) -> String {
    let mut json = String::with_capacity(TYPICAL_BYTES);
    json.push('{');
    for list in ["initContainers", "containers"] {
        let listed = members
            .iter()
            .filter(|(member, asks)| member.list() == list && !asks.is_empty());
        let mut listed: Vec<_> = listed.collect();
        if listed.is_empty() {
            continue;
        }
        listed.sort_unstable_by_key(|(member, _)| member.name());
        open(&mut json, list);
        for (member, asks) in listed {
            write_asks(&mut json, member.name(), asks);
        }
        json.push('}');
    }
    if !pod_level.is_empty() {
        write_asks(&mut json, "pod", pod_level);
    }
    json + "}"
}

fn write_asks(json: &mut String, name: &str, asks: &Asks) {
    open(json, name);
    json.push_str(r#""requests":"#);
    write_list(json, named(asks.requests()));
    if asks.limits() != [None, None] {
        json.push_str(r#","limits":"#);
        write_list(json, named(asks.limits()));
    }
    json.push('}');
}

/// Starts an object as the next field of the one being written.
fn open(json: &mut String, name: &str) {
    if !json.ends_with('{') {
        json.push(',');
    }
    json.push_str(&serde_json::to_string(name).unwrap_or_default());
    json.push_str(":{");
}

/// The pod-level amounts that an earlier pass moved into the record.
pub fn pod_level(pod: &Pod) -> Asks {
    #[derive(Deserialize)]
    struct Stored {
        pod: Option<Requirements>,
    }
    pod.annotation(RECORD)
        .and_then(|text| serde_json::from_str::<Stored>(text).ok()?.pod)
        .and_then(|resources| Asks::read(&resources, None).ok())
        .unwrap_or_default()
}

/// Whether two records say the same, however they are laid out.
pub fn same(one: Option<&str>, other: Option<&str>) -> bool {
    let parse = |text: Option<&str>| serde_json::from_str::<serde_json::Value>(text?).ok();
    one == other || parse(one).is_some_and(|one| Some(one) == parse(other))
}
