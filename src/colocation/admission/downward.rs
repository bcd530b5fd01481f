//! Keeps the downward API truthful. The kubelet reads a limit of 0 as the whole node, and a
//! `resourceFieldRef` can't name a be-* resource, so each is replaced by the value that it had.

use std::fmt::Display;

use serde_json::json;

use super::{
    amounts::{Asks, Resource},
    patch::Patch,
    pod::{Member, Pod, ResourceField, Volume},
};

/// A file can't hold a literal, so it is pointed at an annotation named after its value.
const AMOUNT_ANNOTATION: &str = "colocation.openfuyao.com/amount-";

pub fn pin(pod: &Pod, members: &[(Member<'_>, Asks)], patch: &mut Patch) {
    let mut pinner = Pinner {
        pod,
        members,
        patch,
    };
    for (member, _) in members {
        pinner.pin_variables(*member);
    }
    for (index, volume) in pod.spec.volumes.iter().enumerate() {
        let at = format_args!("/spec/volumes/{index}");
        pinner.pin_files(volume, at);
        let sources = volume.projected.iter().flat_map(|volume| &volume.sources);
        for (index, source) in sources.enumerate() {
            pinner.pin_files(source, format_args!("{at}/projected/sources/{index}"));
        }
    }
}

struct Pinner<'a> {
    pod: &'a Pod,
    members: &'a [(Member<'a>, Asks)],
    patch: &'a mut Patch,
}

impl Pinner<'_> {
    fn pin_variables(&mut self, member: Member<'_>) {
        for (index, variable) in member.container.env.iter().enumerate() {
            if let Some(source) = &variable.value_from
                && let Some(field) = &source.resource_field_ref
                && let Some(value) = self.value_of(field, member.name())
            {
                let at = format_args!("/spec/{}/{}/env/{index}", member.list(), member.index);
                self.patch.remove(format_args!("{at}/valueFrom"));
                self.patch.set(format_args!("{at}/value"), value);
            }
        }
    }

    fn pin_files(&mut self, volume: &Volume, at: impl Display) {
        let files = volume.downward_api.iter().flat_map(|files| &files.items);
        for (index, file) in files.enumerate() {
            if let Some(field) = &file.resource_field_ref
                && let Some(value) = self.value_of(field, "")
            {
                let key = format!("{AMOUNT_ANNOTATION}{value}");
                let path = format!("metadata.annotations['{key}']");
                let at = format_args!("{at}/downwardAPI/items/{index}");
                self.patch.annotate(self.pod, &key, &value);
                self.patch.remove(format_args!("{at}/resourceFieldRef"));
                let reference = json!({"apiVersion": "v1", "fieldPath": path});
                self.patch.set(format_args!("{at}/fieldRef"), reference);
            }
        }
    }

    /// `None` where no amount was asked for, which leaves the reference its usual meaning.
    fn value_of(&self, field: &ResourceField, own_name: &str) -> Option<String> {
        let name = match field.container_name.as_str() {
            "" => own_name,
            named => named,
        };
        let (_, asks) = self.members.iter().find(|(it, _)| it.name() == name)?;
        let (list, resource) = field.resource.split_once('.')?;
        let resource = Resource::ALL
            .into_iter()
            .find(|known| known.native_name() == resource)?;
        let amount = match list {
            "requests" => asks[resource].request.as_ref(),
            "limits" => asks[resource].limit.as_ref().filter(|it| it.units > 0),
            _ => None,
        }?;
        let divisor = match field.divisor.as_str() {
            "" | "0" => "1",
            divisor => divisor,
        };
        let divisor = resource.parse_native(divisor).ok().filter(|it| *it > 0)?;
        let value = amount.units.unsigned_abs().div_ceil(divisor.unsigned_abs());
        Some(value.to_string())
    }
}
