//! `spec.templatize`: fits a dashboard's JSON to the Grafana that it goes to.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Value};

/// What Grafana answers by itself, by name or by UID.
const BUILT_IN: [&str; 6] = [
    "-- Mixed --",
    "-- Grafana --",
    "-- Dashboard --",
    "grafana",
    "__expr__",
    "-100",
];

/// Replaces each `${key}`. A value that looks like a placeholder stays as it is.
pub fn fill(title: &str, values: &[(&str, &str)]) -> String {
    let mut parts = title.split("${");
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let known = part.split_once('}').and_then(|(name, rest)| {
            let (_, value) = values.iter().find(|(key, _)| *key == name)?;
            Some([*value, rest])
        });
        filled.extend(known.unwrap_or(["${", part]));
    }
    filled
}

/// A datasource, as Grafana lists it.
#[derive(Deserialize)]
pub struct Source {
    name: String,
    uid: String,
    r#type: String,
}

/// Points the queries that are meant for a datasource like `name` at it, and removes the variables
/// that chose one. A name that is not `known` is taken for a Prometheus.
pub fn use_datasource(model: &mut Map<String, Value>, name: &str, known: &[Source]) {
    let target = Target::new(model, name, known);
    target.point_panels(model);
    if let Some(Value::Array(variables)) = list(model, "templating") {
        variables.retain(|variable| {
            variable["type"] != "datasource" || !target.has_type(variable["query"].as_str())
        });
    }
    objects(list(model, "templating"))
        .filter(|variable| {
            let kind = variable.get("type").and_then(Value::as_str);
            matches!(kind, Some("query" | "adhoc" | "groupby"))
        })
        .for_each(|variable| target.point(variable));
    objects(list(model, "annotations"))
        .filter(|annotation| !annotation.contains_key("builtIn"))
        .for_each(|annotation| target.point(annotation));
}

/// The binding's datasource.
struct Target<'a> {
    name: &'a str,
    r#type: String,
    /// The type of whatever a model may name: a datasource, its UID, or `$variable`.
    types: HashMap<String, String>,
}

impl<'a> Target<'a> {
    fn new(model: &Map<String, Value>, name: &'a str, known: &[Source]) -> Self {
        let mut types: HashMap<_, _> = (known.iter())
            .flat_map(|it| [&it.name, &it.uid].map(|key| (key.clone(), it.r#type.clone())))
            .collect();
        let variables = model.get("templating").and_then(|it| it.get("list"));
        // An export for sharing has `__inputs` in place of variables.
        for (choosers, field) in [(variables, "query"), (model.get("__inputs"), "pluginId")] {
            let choosers = choosers.and_then(Value::as_array).into_iter().flatten();
            let choosers = choosers.filter(|it| it["type"] == "datasource");
            types.extend(choosers.filter_map(|it| {
                Some((
                    format!("${}", it["name"].as_str()?),
                    it[field].as_str()?.into(),
                ))
            }));
        }
        let r#type = types.get(name).map_or("prometheus", String::as_str).into();
        Self {
            name,
            r#type,
            types,
        }
    }

    /// What names no type is meant for the target.
    fn has_type(&self, r#type: Option<&str>) -> bool {
        r#type.is_none_or(|it| it.is_empty() || it == self.r#type)
    }

    fn is_meant_by(&self, object: &Map<String, Value>) -> bool {
        let reference = object.get("datasource").unwrap_or(&Value::Null);
        let name = (reference.get("uid").unwrap_or(reference).as_str()).unwrap_or_default();
        let key = name.replace("[[", "$").replace(['{', '}', ']'], "");
        let named_type = self.types.get(name).or(self.types.get(&key));
        !BUILT_IN.contains(&name)
            && self.has_type(
                reference["type"]
                    .as_str()
                    .or(named_type.map(String::as_str)),
            )
    }

    fn point(&self, object: &mut Map<String, Value>) {
        if self.is_meant_by(object) {
            object.insert("datasource".into(), self.name.into());
        }
    }

    fn point_panels(&self, parent: &mut Map<String, Value>) {
        objects(parent.get_mut("rows")).for_each(|row| self.point_panels(row));
        for panel in objects(parent.get_mut("panels")) {
            let has_own =
                |it: &Map<String, Value>| it.get("datasource").is_some_and(|it| !it.is_null());
            let mut has_queries = false;
            for query in objects(panel.get_mut("targets")) {
                has_queries |= self.is_meant_by(query);
                if has_own(query) {
                    self.point(query);
                }
            }
            if has_queries || has_own(panel) {
                self.point(panel);
            }
            self.point_panels(panel);
        }
    }
}

fn list<'a>(model: &'a mut Map<String, Value>, section: &str) -> Option<&'a mut Value> {
    model.get_mut(section)?.get_mut("list")
}

fn objects(array: Option<&mut Value>) -> impl Iterator<Item = &mut Map<String, Value>> {
    (array.and_then(Value::as_array_mut).into_iter().flatten()).filter_map(Value::as_object_mut)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn titles_are_filled_once() {
        let values = [("name", "${namespace}"), ("namespace", "shop")];
        for (title, filled) in [
            ("Plain", "Plain"),
            ("${namespace} / ${namespace}", "shop / shop"),
            ("${name}!", "${namespace}!"),
            ("${other} ${ $${namespace}", "${other} ${ $shop"),
        ] {
            assert_eq!(fill(title, &values), filled);
        }
    }

    #[test]
    fn a_fuzzed_dashboard_is_repointed_once_and_for_all() {
        let source = json!({"type": "prometheus", "uid": "old"});
        let sample = json!({
            "title": "${name} in ${namespace}",
            "panels": [{"datasource": source, "targets": [{"datasource": "${ds}"}], "panels": [{"datasource": "Loki"}]}],
            "rows": [{"panels": [{"datasource": {"type": "loki", "uid": "logs"}}]}],
            "annotations": {"list": [{"builtIn": 1}, {"datasource": source}]},
            "templating": {"list": [{"name": "ds", "type": "datasource", "query": "prometheus"}, {"type": "query", "datasource": source}]},
        });
        let known = json!([{"name": "Main", "uid": "main", "type": "prometheus"}, {"name": "Loki", "uid": "logs", "type": "loki"}]);
        let known: Vec<Source> = serde_json::from_value(known).unwrap();
        support::fuzz::fuzz(&sample.to_string(), 2000, move |input| {
            fill(&String::from_utf8_lossy(input), &[("name", "web")]);
            let Ok(mut model) = serde_json::from_slice(input) else {
                return false;
            };
            use_datasource(&mut model, "Main", &known);
            let mut again = model.clone();
            use_datasource(&mut again, "Main", &known);
            assert_eq!(again, model);
            true
        });
    }

    #[test]
    fn everything_but_grafanas_own_sources_is_repointed() {
        let model = |source: Value, variables: Value| {
            json!({
                "panels": [
                    {"datasource": source, "targets": [{"datasource": source}, {"datasource": {"uid": "__expr__"}}, {}]},
                    {"datasource": source, "collapsed": true, "panels": [{"datasource": source}]},
                    {"datasource": "-- Dashboard --"},
                    "not a panel",
                ],
                "rows": [{"panels": [{"datasource": source}]}],
                "annotations": {"list": [{"builtIn": 1}, {"datasource": source}]},
                "templating": {"list": variables},
            })
        };
        let mut given = model(
            json!({"type": "prometheus", "uid": "${source}"}),
            json!([{"type": "datasource"}, {"type": "query"}]),
        );
        use_datasource(given.as_object_mut().unwrap(), "main", &[]);
        let variables = json!([{"type": "query", "datasource": "main"}]);
        assert_eq!(given, model(json!("main"), variables));
    }

    #[test]
    fn what_is_meant_for_another_kind_of_datasource_stays() {
        let known = json!([
            {"name": "main", "uid": "m", "type": "prometheus"},
            {"name": "Logs", "uid": "l", "type": "loki"},
        ]);
        let known: Vec<Source> = serde_json::from_value(known).unwrap();
        for logs in [
            json!({"type": "loki", "uid": "elsewhere"}),
            json!({"uid": "l"}),
            json!({"uid": "${logs}"}),
            json!("Logs"),
            json!("$logs"),
            json!("[[logs]]"),
            json!("${DS_LOGS}"),
        ] {
            let model = |metrics: Value| {
                json!({
                    "__inputs": [{"name": "DS_LOGS", "type": "datasource", "pluginId": "loki"}],
                    "panels": [
                        {"datasource": logs, "targets": [{}, {"datasource": null}, {"datasource": logs}]},
                        {"datasource": "-- Mixed --", "targets": [{"datasource": logs}, {"datasource": metrics}]},
                        {"targets": [{"datasource": logs}]},
                        {"type": "text"},
                    ],
                    "annotations": {"list": [{"datasource": logs}]},
                    "templating": {"list": [
                        {"name": "logs", "type": "datasource", "query": "loki"},
                        {"type": "query", "datasource": logs},
                        {"type": "interval"},
                    ]},
                })
            };
            let mut given = model(json!({"type": "prometheus", "uid": "old"}));
            use_datasource(given.as_object_mut().unwrap(), "main", &known);
            assert_eq!(given, model(json!("main")), "{logs}");
        }
        let mut given =
            json!({"panels": [{"datasource": {"type": "loki"}}, {"datasource": "main"}]});
        use_datasource(given.as_object_mut().unwrap(), "Logs", &known);
        assert_eq!(
            given["panels"],
            json!([{"datasource": "Logs"}, {"datasource": "main"}])
        );
    }
}
