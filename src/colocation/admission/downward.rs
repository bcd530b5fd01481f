//! Keeps the downward API truthful. The kubelet reads a limit of 0 as the whole node, and a
//! `resourceFieldRef` can't name a be-* resource, so each is replaced by the value that it had.

use compact_str::CompactString;
use json_patch::jsonptr::PointerBuf;
use serde::Deserialize;
use serde_json::json;

use super::{
    amounts::{Amounts, ContainerAmounts},
    refusal::{Refusal, parse_field},
};
use crate::{
    api::pod::{AdmissionPod, Resource},
    runtime::webhook::{Patch, pointer},
};

/// A file can't hold a literal, so it is pointed at an annotation named after its value.
const AMOUNT_ANNOTATION: &str = "colocation.openfuyao.com/amount-";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Variable {
    value_from: Option<Source>,
}

/// Where a variable or a file gets its value.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    resource_field_ref: Option<Box<ResourceField>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceField {
    container_name: CompactString,
    resource: CompactString,
    divisor: CompactString,
}

/// A volume, or one source of a projected volume.
#[derive(Deserialize)]
struct Volume {
    #[serde(rename = "downwardAPI")]
    downward_api: Option<Files>,
    projected: Option<Projected>,
}

#[derive(Deserialize)]
struct Files {
    items: Option<Vec<Source>>,
}

#[derive(Deserialize)]
struct Projected {
    sources: Option<Vec<Volume>>,
}

/// Replaces each reference to a converted amount, in variables and in files.
pub fn pin(
    pod: &AdmissionPod,
    containers: &ContainerAmounts<'_>,
    patch: &mut Patch,
) -> Result<(), Refusal> {
    for (container, _) in containers {
        let variables: Vec<Variable> = parse_field("env", &container.spec.env)?;
        for (index, variable) in variables.iter().enumerate() {
            if let Some(source) = &variable.value_from
                && let Some(field) = &source.resource_field_ref
                && let Some(value) = field.value(containers, container.name())
            {
                let at = pointer!["spec", container.list(), container.index, "env", index];
                patch.remove(at.with_trailing_token("valueFrom"));
                patch.set(at.with_trailing_token("value"), value);
            }
        }
    }
    let mut pin_files = |volume: &Volume, at: &dyn Fn() -> PointerBuf| {
        let files = volume.downward_api.iter().flat_map(|files| &files.items);
        for (index, file) in files.flatten().enumerate() {
            if let Some(field) = &file.resource_field_ref
                && let Some(value) = field.value(containers, "")
            {
                let key = format!("{AMOUNT_ANNOTATION}{value}");
                let path = format!("metadata.annotations['{key}']");
                let at = at().concat(&pointer!["downwardAPI", "items", index]);
                patch.annotate(&pod.metadata, &key, &value);
                patch.remove(at.with_trailing_token("resourceFieldRef"));
                let reference = json!({"apiVersion": "v1", "fieldPath": path});
                patch.set(at.with_trailing_token("fieldRef"), reference);
            }
        }
    };
    let volumes: Vec<Volume> = parse_field("spec.volumes", &pod.spec.volumes)?;
    for (index, volume) in volumes.iter().enumerate() {
        pin_files(volume, &|| pointer!["spec", "volumes", index]);
        let sources = volume.projected.iter().flat_map(|volume| &volume.sources);
        for (inner, source) in sources.flatten().enumerate() {
            let at = || pointer!["spec", "volumes", index, "projected", "sources", inner];
            pin_files(source, &at);
        }
    }
    Ok(())
}

impl ResourceField {
    /// What the kubelet would have given. `None` where no amount was asked for, which leaves the
    /// reference its usual meaning.
    fn value(&self, containers: &ContainerAmounts<'_>, own_name: &str) -> Option<String> {
        let name = match self.container_name.as_str() {
            "" => own_name,
            named => named,
        };
        let (_, amounts): &(_, Amounts) = containers.iter().find(|(it, _)| it.name() == name)?;
        let (list, resource) = self.resource.split_once('.')?;
        let resource = Resource::ALL
            .into_iter()
            .find(|known| known.native_name() == resource)?;
        let amount = match list {
            "requests" => amounts[resource].request.as_ref(),
            "limits" => amounts[resource].limit.as_ref().filter(|it| it.units > 0),
            _ => None,
        }?;
        let divisor = match self.divisor.as_str() {
            "" | "0" => "1",
            divisor => divisor,
        };
        let divisor = resource.parse_native(divisor).ok().filter(|it| *it > 0)?;
        let value = amount.units.unsigned_abs().div_ceil(divisor.unsigned_abs());
        Some(value.to_string())
    }
}
