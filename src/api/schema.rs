//! OpenAPI schemas for the model's types, which know nothing of Kubernetes.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::model::{
    calibration::{Learned, Overruns},
    limits::Limits,
    reason::{Protection, Reason},
    throttle::Throttle,
    time::Moment,
    tuning::{OfferPolicy, Risks},
    units::{Bytes, Millicores, Resources, Risk, Share},
};

macro_rules! schema {
    ($type:ty, $schema:tt) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

schema!(Moment, {"type": "string", "format": "date-time"});
schema!(Share, {"type": "number", "minimum": 0, "maximum": 1});
schema!(Millicores, {"type": "integer", "format": "int64"});
schema!(Bytes, {"type": "integer", "format": "int64"});
schema!(Throttle, {
    "type": "object",
    "required": ["resource", "reason", "message"],
    "properties": {
        "resource": {"type": "string", "description": "`cpu`, `pageCache` or `disk`."},
        "device": {"type": "string", "description": "The disk, such as `sda`."},
        "reason": {"type": "string", "description": "`NeighboursWait`, `NoFreeMemory`, `Paced` or `Unsupported`."},
        "message": {"type": "string"},
    },
});
schema!(Resources, {
    "type": "object",
    "required": ["cpu", "memory"],
    "properties": {
        "cpu": {"type": "integer", "format": "int64", "description": "Millicores."},
        "memory": {"type": "integer", "format": "int64", "description": "Bytes."},
    },
});
// The API server rounds a bound down when it checks a whole number, so 0 would pass `Risk::LEAST`.
schema!(Risk, {"type": "number", "minimum": 0, "exclusiveMinimum": true, "maximum": Risk::MOST});
schema!(Risks, {
    "type": "object",
    "required": ["cpu", "memory"],
    "properties": {"cpu": {"type": "number"}, "memory": {"type": "number"}},
});
schema!(Limits, {
    "type": "object",
    "required": ["cpuTarget", "memoryWatermark"],
    "properties": {"cpuTarget": {"type": "number"}, "memoryWatermark": {"type": "number"}},
});
schema!(OfferPolicy, {"type": "string", "enum": OfferPolicy::ALL});
schema!(Overruns, {
    "type": "object",
    "required": ["checked", "cpu", "memory"],
    "properties": {
        "checked": {"type": "integer", "description": "Offers checked, one every five minutes."},
        "cpu": {"type": "integer", "description": "How many of them were overrun on CPU."},
        "memory": {"type": "integer", "description": "How many of them were overrun on memory."},
    },
});
schema!(Learned, {
    "type": "object",
    "required": ["version"],
    "properties": {
        "version": {"type": "integer"},
        "lessons": {"type": "integer", "format": "int64", "description": "One every five minutes."},
        "state": {"type": "string", "description": "Opaque."},
        "cluster": {"type": "string", "description": "What the whole cluster has learned. Opaque."},
    },
});
// Plain strings, so that a later release can add values.
schema!(Reason, {"type": "string"});
schema!(Protection, {"type": "string"});

/// A label selector that the API server checks as it does those of its own kinds.
pub fn label_selector(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "nullable": true,
        "properties": {
            "matchLabels": {"type": "object", "additionalProperties": {"type": "string"}},
            "matchExpressions": {"type": "array", "maxItems": 256, "items": {
                "type": "object",
                "required": ["key", "operator"],
                "properties": {
                    "key": {"type": "string"},
                    "operator": {"type": "string", "enum": ["In", "NotIn", "Exists", "DoesNotExist"]},
                    "values": {"type": "array", "items": {"type": "string"}},
                },
                "x-kubernetes-validations": [{
                    "rule": "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
                    "message": "In and NotIn need values, and the other operators take none",
                }],
            }},
        },
    })
}
