//! Whose an object is, and whether it is as we want it.

use serde_json::{Value, json};

use super::anchor::ANCHOR;
use crate::{
    api::{keys::FIELD_MANAGER, npu::keys},
    model::units::Millicores,
    npu::object::{digest, items, text},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ownership {
    Ours,
    /// Upstream's operator made it for this very policy.
    Upstream,
    Foreign,
}

/// Tells whose `live` is. `owner` is the reference to the policy.
pub fn ownership(live: &Value, owner: &Value) -> Ownership {
    let metadata = &live["metadata"];
    let owners = items(&metadata["ownerReferences"]);
    let was_applied = metadata["annotations"][keys::REVISION].is_string();
    match owners.iter().any(|it| it["uid"] == owner["uid"]) {
        true if was_applied => Ownership::Ours,
        true => Ownership::Upstream,
        // Its reference was removed, or is to an earlier policy.
        false
            if was_applied
                && owners
                    .iter()
                    .all(|it| it["kind"] == owner["kind"] || it["name"] == ANCHOR) =>
        {
            Ownership::Ours
        }
        false => Ownership::Foreign,
    }
}

/// Returns `rendered` as it is applied over `live`. Without `owners`, it names none.
pub fn completed(rendered: &Value, live: Option<&Value>, owners: &[Value]) -> Value {
    let mut wanted = rendered.clone();
    // A workload's selector can't be changed, so its pods must go on matching it.
    if let Some(spec) = live
        .map(|live| &live["spec"])
        .filter(|spec| spec["template"].is_object())
    {
        let selector = &spec["selector"];
        let exact = selector["matchLabels"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys());
        let expressed = items(&selector["matchExpressions"])
            .iter()
            .map(|it| text(&it["key"]));
        for key in exact.map(String::as_str).chain(expressed) {
            let label = json!({key: spec["template"]["metadata"]["labels"][key]});
            json_patch::merge(
                &mut wanted["spec"]["template"]["metadata"]["labels"],
                &label,
            );
        }
        wanted["spec"]["selector"] = selector.clone();
    }
    // Covers what was removed from the policy, which no comparison of fields would notice.
    wanted["metadata"]["annotations"][keys::REVISION] = json!(digest(rendered));
    if !owners.is_empty() {
        wanted["metadata"]["ownerReferences"] = json!(owners);
    }
    wanted
}

/// Whether `live` has all of `wanted`, allowing for what the API server adds and respells.
pub fn satisfies(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(_) | Value::Null, Value::Object(fields)) => {
            fields.iter().all(|(name, field)| match name.as_str() {
                "nodeSelector" | "selector" => live[name] == *field,
                "limits" | "requests" => has_amounts(&live[name], field),
                _ => satisfies(&live[name], field),
            })
        }
        (Value::Array(live), Value::Array(wanted)) => {
            live.len() == wanted.len()
                && live
                    .iter()
                    .zip(wanted)
                    .all(|(live, wanted)| satisfies(live, wanted))
        }
        (Value::Null, wanted) => *wanted == false || *wanted == "",
        _ => live == wanted,
    }
}

fn has_amounts(live: &Value, wanted: &Value) -> bool {
    let amount = |quantity: &Value| text(quantity).parse::<Millicores>().ok();
    (wanted.as_object().into_iter().flatten()).all(|(name, it)| amount(&live[name]) == amount(it))
}

/// Returns a digest that changes with anything that we might have to repair.
pub fn fingerprint(live: &Value) -> String {
    let mut live = live.clone();
    let metadata = &live["metadata"];
    live["metadata"] = json!([
        metadata["labels"],
        metadata["annotations"],
        metadata["ownerReferences"]
    ]);
    live["status"] = Value::Null;
    digest(&live)
}

/// Returns `managedFields` with the whole spec as ours, if anyone else has a part. An apply then
/// removes what we don't ask for, such as upstream's containers, instead of merging with it.
pub fn with_spec_as_ours(live: &Value) -> Option<Value> {
    let mut entries = items(&live["metadata"]["managedFields"]).to_vec();
    let is_ours =
        |entry: &Value| entry["manager"] == FIELD_MANAGER && entry["operation"] == "Apply";
    let mut taken = json!({});
    for entry in entries
        .iter_mut()
        .filter(|it| !is_ours(it) && it["subresource"] != "status")
    {
        if let Some(spec) = entry["fieldsV1"]
            .as_object_mut()
            .and_then(|it| it.remove("f:spec"))
        {
            json_patch::merge(&mut taken, &json!({"f:spec": spec}));
        }
    }
    taken.get("f:spec")?;
    match entries.iter_mut().find(|entry| is_ours(entry)) {
        Some(ours) => json_patch::merge(&mut ours["fieldsV1"], &taken),
        None => entries.push(json!({
            "manager": FIELD_MANAGER,
            "operation": "Apply",
            "apiVersion": live["apiVersion"],
            "fieldsType": "FieldsV1",
            "fieldsV1": taken,
        })),
    }
    Some(entries.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_and_spellings_are_no_drift_but_changes_are() {
        let wanted = json!({"env": [{"name": "A", "value": ""}], "limits": {"cpu": "1000m"}, "nodeSelector": {"a": "b"}, "readOnly": false});
        let stored = json!({"env": [{"name": "A"}], "limits": {"cpu": "1"}, "nodeSelector": {"a": "b"}, "dnsPolicy": "Default"});
        assert!(satisfies(&stored, &wanted));
        for change in [
            json!({"env": [{"name": "A"}, {"name": "B"}]}),
            json!({"env": [{"name": "A", "value": "1"}]}),
            json!({"env": null}),
            json!({"limits": {"cpu": "2"}}),
            json!({"nodeSelector": {"c": "d"}}),
            json!({"readOnly": true}),
        ] {
            let mut live = stored.clone();
            json_patch::merge(&mut live, &change);
            assert!(!satisfies(&live, &wanted), "{change}");
        }
    }
}
