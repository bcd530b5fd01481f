//! The reply to a range query.

use compact_str::CompactString;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Reply {
    pub data: Matrix,
    #[serde(default)]
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
pub struct Matrix {
    pub result: Vec<Series>,
}

#[derive(Deserialize)]
pub struct Series {
    pub metric: Labels,
    /// In order of time.
    values: Vec<(f64, Value)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Labels {
    pub namespace: CompactString,
    pub pod: CompactString,
    pub container: CompactString,
    pub node: CompactString,
    pub resource: CompactString,
    #[serde(rename = "annotation_openfuyao_com_qos_level")]
    pub level: CompactString,
    pub owner_kind: CompactString,
    pub owner_name: CompactString,
    exported_namespace: Option<CompactString>,
    exported_pod: Option<CompactString>,
    exported_container: Option<CompactString>,
    exported_node: Option<CompactString>,
}

impl Labels {
    /// Puts back the labels that a scrape replaced with those of its target.
    pub fn restore_exported(&mut self) {
        if self.exported_pod.is_some() {
            // The container is then the target's too, even where the series had none.
            self.exported_container.get_or_insert_default();
        }
        for (label, exported) in [
            (&mut self.namespace, &mut self.exported_namespace),
            (&mut self.pod, &mut self.exported_pod),
            (&mut self.container, &mut self.exported_container),
            (&mut self.node, &mut self.exported_node),
        ] {
            *label = exported.take().unwrap_or_else(|| std::mem::take(label));
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "CompactString")]
struct Value(f64);

impl TryFrom<CompactString> for Value {
    type Error = std::num::ParseFloatError;

    fn try_from(text: CompactString) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl Series {
    /// `None` also for a value that no usage or size can have.
    pub fn at(&self, second: u64) -> Option<f64> {
        let found = (self.values).binary_search_by(|(time, _)| time.total_cmp(&(second as f64)));
        let Value(value) = self.values[found.ok()?].1;
        (value.is_finite() && value >= 0.0).then_some(value)
    }
}
