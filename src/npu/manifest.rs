//! Reads a policy from a file, refusing what the CRD's schema would, short of patterns and CEL.

use std::sync::LazyLock;

use anyhow::{Context, bail, ensure};
use kube::Resource;
use serde_json::{Value, json};

use super::object::{items, text};
use crate::api::npu::{self, POLICY_NAME, Policy};

static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| json!(npu::crd())["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take());

/// Returns the one policy among these YAML documents, each of which may be a `kubectl` List.
pub fn parse(yaml: &str) -> anyhow::Result<Policy> {
    let kind = Policy::kind(&());
    // kubectl reads YAML 1.1, in which 0644 is octal.
    let options = serde_saphyr::options! { legacy_octal_numbers: true };
    let documents: Vec<Value> = serde_saphyr::from_multiple_with_options(yaml, options)?;
    let mut policies = (documents.iter())
        .flat_map(|document| items(&document["items"]).iter().chain([document]))
        .filter(|object| object["kind"] == *kind);
    let mut policy = policies
        .next()
        .with_context(|| format!("it holds no {kind}"))?
        .clone();
    ensure!(policies.next().is_none(), "it holds more than one {kind}");
    let version = Policy::api_version(&());
    ensure!(
        policy["apiVersion"] == *version,
        "apiVersion must be {version}"
    );
    ensure!(
        policy["metadata"]["name"] == POLICY_NAME,
        "metadata.name must be {POLICY_NAME:?}"
    );

    if let Some(unknown) = (policy.as_object().into_iter().flat_map(|it| it.keys()))
        .find(|key| !["apiVersion", "kind", "metadata", "spec", "status"].contains(&key.as_str()))
    {
        bail!("unknown field {unknown:?}");
    }
    if policy["spec"].is_null() {
        policy["spec"] = json!({});
    }
    check(&mut policy["spec"], &SCHEMA["properties"]["spec"], "spec")?;
    Ok(serde_json::from_value(json!({
        "metadata": {},
        "spec": policy["spec"],
        "status": policy["status"],
    }))?)
}

/// Checks `value` against `schema`. On the way it drops null fields, as the API server does, and
/// makes integers of whole numbers such as `1e3`, as kubectl does.
fn check(value: &mut Value, schema: &Value, path: &str) -> anyhow::Result<()> {
    if let Some(whole) = value
        .as_f64()
        .filter(|it| value.is_f64() && it.fract() == 0.0 && it.abs() < 1e15)
    {
        *value = json!(whole as i64);
    }
    let expected = text(&schema["type"]);
    let fits = match value {
        Value::Object(_) => expected == "object",
        Value::Array(_) => expected == "array",
        Value::Bool(_) => expected == "boolean",
        // Without a type it is an integer or a string.
        Value::String(_) => ["string", ""].contains(&expected),
        Value::Number(number) => number.is_i64() && ["integer", ""].contains(&expected),
        Value::Null => false,
    };
    let expected = if expected.is_empty() {
        "integer or string"
    } else {
        expected
    };
    ensure!(fits, "{path} must be of type {expected}");
    let allowed = &schema["enum"];
    ensure!(
        allowed.is_null() || items(allowed).contains(value),
        "{path} must be one of {allowed}"
    );
    if let (Some(number), Some(least), Some(most)) = (
        value.as_f64(),
        schema["minimum"].as_f64(),
        schema["maximum"].as_f64(),
    ) {
        ensure!(
            (least..=most).contains(&number),
            "{path} must be from {least} to {most}"
        );
    }
    match value {
        Value::Array(list) => (list.iter_mut().enumerate())
            .try_for_each(|(at, item)| check(item, &schema["items"], &format!("{path}[{at}]"))),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            for name in items(&schema["required"]).iter().map(text) {
                ensure!(fields.contains_key(name), "{path}.{name} is required");
            }
            fields.iter_mut().try_for_each(|(name, field)| {
                let path = format!("{path}.{name}");
                match (schema["properties"].get(name)).or(schema.get("additionalProperties")) {
                    Some(schema) => check(field, schema, &path),
                    None if schema["x-kubernetes-preserve-unknown-fields"] == true => Ok(()),
                    None => bail!("unknown field {path:?}"),
                }
            })
        }
        _ => Ok(()),
    }
}
