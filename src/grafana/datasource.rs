//! Datasources in Grafana.

use std::collections::BTreeMap;

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    claim::{Claim, Revision, derived_uid},
    client::{Grafana, is_segment},
    failure::{Failure, Reason},
    kind::{Kind, Place, Pushed},
};
use crate::api::grafana::{
    GrafanaRef, Progress,
    datasource::{Datasource, GrafanaDatasourceSpec},
};

/// The fields that a spec sets and Grafana shows.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    name: String,
    r#type: String,
    access: String,
    url: String,
    user: String,
    database: String,
    basic_auth: bool,
    basic_auth_user: String,
    is_default: bool,
}

impl From<&GrafanaDatasourceSpec> for Settings {
    fn from(spec: &GrafanaDatasourceSpec) -> Self {
        Self {
            name: spec.name.clone(),
            r#type: spec.r#type.clone(),
            access: spec.access.clone(),
            url: spec.url.clone(),
            user: spec.user.clone().unwrap_or_default(),
            database: spec.database.clone().unwrap_or_default(),
            basic_auth: spec.basic_auth.unwrap_or_default(),
            basic_auth_user: spec.basic_auth_user.clone().unwrap_or_default(),
            is_default: spec.is_default.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stored {
    uid: String,
    #[serde(flatten)]
    revision: Revision,
    #[serde(flatten)]
    settings: Settings,
    #[serde(default)]
    read_only: bool,
    secure_json_fields: Option<BTreeMap<String, bool>>,
    /// An update without these two would erase them.
    json_data: Option<Map<String, Value>>,
    #[serde(default)]
    with_credentials: bool,
}

impl Kind for Datasource {
    const FINALIZER: &str = "grafanadatasource.openviz.dev/finalizer";
    const COLLECTION: &str = "datasources";
    type Copy = Stored;

    fn grafana_ref(&self) -> Option<&GrafanaRef> {
        self.spec.as_ref()?.grafana_ref.as_ref()
    }

    fn progress(&self) -> Option<&Progress> {
        Some(&self.status.as_ref()?.progress)
    }

    async fn locate(
        &self,
        grafana: &Grafana,
        claim: Option<&Claim>,
    ) -> Result<Place<Stored>, Failure> {
        let spec = spec(self)?;
        let uid = claim.map_or_else(|| derived_uid(self), |claim| claim.uid.clone());
        let mut copy: Option<Stored> = grafana.get(&["datasources", "uid", &uid], &[]).await?;
        if copy.is_none() {
            copy = grafana
                .get(&["datasources", "name", &spec.name], &[])
                .await?;
        }
        let Some(copy) = copy else {
            return Ok(Place { uid, copy: None });
        };
        check_replaceable(&copy, spec)?;
        Ok(Place {
            uid: copy.uid.clone(),
            copy: Some(copy),
        })
    }

    async fn push(&self, grafana: &Grafana, place: &Place<Stored>) -> Result<Pushed, Failure> {
        #[derive(Deserialize)]
        struct Reply {
            datasource: Revision,
        }
        let spec = spec(self)?;
        let mut body = json!(Settings::from(spec));
        body["uid"] = place.uid.as_str().into();
        body["secureJsonData"] = json!(passwords(spec));
        let kept = place.copy.as_ref().and_then(|copy| copy.json_data.clone());
        body["jsonData"] = kept.unwrap_or_default().into();
        if let Some(database) = sql_database(spec) {
            body["jsonData"]["database"] = database.into();
        }
        let reply: Reply = if let Some(copy) = &place.copy {
            body["version"] = copy.revision.version.into();
            body["withCredentials"] = copy.with_credentials.into();
            let path = ["datasources", "uid", &place.uid];
            grafana.send(Method::PUT, &path, &body).await?
        } else {
            grafana.send(Method::POST, &["datasources"], &body).await?
        };
        Ok(Pushed {
            revision: reply.datasource,
            status: json!({"grafanadatasourceId": reply.datasource.id}),
        })
    }

    /// Losing the default to another datasource raises no version.
    fn revision_if_alike(&self, copy: &Stored) -> Option<Revision> {
        let spec = self.spec.as_ref()?;
        let stored = || copy.json_data.as_ref()?.get("database")?.as_str();
        let same_database = sql_database(spec).is_none_or(|name| Some(name) == stored());
        (Settings::from(spec) == copy.settings && same_database).then_some(copy.revision)
    }
}

/// The database of an SQL datasource, which Grafana 12.2 and later need in `jsonData`.
fn sql_database(spec: &GrafanaDatasourceSpec) -> Option<&str> {
    let types = [
        "postgres",
        "grafana-postgresql-datasource",
        "mysql",
        "mssql",
    ];
    (spec.database.as_deref()).filter(|_| types.contains(&spec.r#type.as_str()))
}

fn spec(datasource: &Datasource) -> Result<&GrafanaDatasourceSpec, Failure> {
    (datasource.spec.as_ref())
        .filter(|spec| is_segment(&spec.name))
        .ok_or_else(|| Reason::InvalidSpec.because("spec needs a name, a type, access and a url"))
}

fn passwords(spec: &GrafanaDatasourceSpec) -> BTreeMap<&'static str, &str> {
    [
        ("password", &spec.password),
        ("basicAuthPassword", &spec.basic_auth_password),
    ]
    .into_iter()
    .filter_map(|(field, password)| Some((field, password.as_ref()?.0.as_str())))
    .collect()
}

fn check_replaceable(copy: &Stored, spec: &GrafanaDatasourceSpec) -> Result<(), Failure> {
    let name = &copy.settings.name;
    if copy.read_only {
        return Err(Reason::AlreadyExists.because(format!(
            "the datasource {name:?} is provisioned from a file in Grafana, and so read-only"
        )));
    }
    // Grafana keeps the secrets that an update leaves out, and would send them to the new address.
    let given = passwords(spec);
    let kept = (copy.secure_json_fields.iter().flatten())
        .find(|(field, set)| **set && !given.contains_key(field.as_str()));
    match kept {
        Some((field, _)) if copy.settings.url != spec.url => Err(Reason::Conflict.because(format!(
            "the datasource {name:?} has another url, and a secret {field} that this object does \
             not give: change the url in Grafana, or remove the secret there"
        ))),
        _ => Ok(()),
    }
}
