//! Dashboards in Grafana.

use http::Method;
use kube::ResourceExt;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use super::{
    claim::{Claim, Revision, derived_uid, is_uid},
    client::Grafana,
    failure::{Failure, Reason},
    kind::{Kind, Place, Pushed},
    template,
};
use crate::api::grafana::{
    GrafanaRef, Progress,
    binding::Parameters,
    dashboard::{Dashboard, Saved, Templatize},
};

/// The part of a model that says which dashboard it is.
#[derive(Deserialize)]
struct Identity {
    uid: Option<String>,
    title: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SearchHit {
    uid: String,
    title: String,
    folder_uid: Option<String>,
}

impl Kind for Dashboard {
    const FINALIZER: &str = "grafanadashboard.openviz.dev/finalizer";
    const COLLECTION: &str = "dashboards";
    type Copy = Revision;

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
    ) -> Result<Place<Revision>, Failure> {
        let Identity { uid: named, title } = identity(self, &grafana.parameters)?;
        let saved = self
            .status
            .as_ref()
            .and_then(|status| status.dashboard.as_ref());
        let uid = (named.clone())
            .or_else(|| Some(claim?.uid.clone()))
            .or_else(|| saved?.uid.clone().filter(|uid| is_uid(uid)))
            .unwrap_or_else(|| derived_uid(self));
        let mut place = look_up(grafana, uid).await?;
        if place.copy.is_none()
            && named.is_none()
            && let Some(namesake) = find_by_title(grafana, &title).await?
        {
            place = look_up(grafana, namesake).await?;
        }

        let Some(copy) = place.copy else {
            return Ok(place);
        };
        // The status vouches for what grafana-tools pushed, or we did through another binding.
        let ours = claim.is_some_and(|claim| claim.is_on(&grafana.binding, &place.uid))
            || saved.is_some_and(|saved| {
                saved.id == Some(copy.id) && saved.uid.as_ref() == Some(&place.uid)
            });
        if ours || overwrites(self) {
            return Ok(place);
        }
        Err(Reason::AlreadyExists.because(format!(
            "Grafana already has this dashboard, with the UID {}: set spec.overwrite to take it over",
            place.uid
        )))
    }

    async fn push(&self, grafana: &Grafana, place: &Place<Revision>) -> Result<Pushed, Failure> {
        #[derive(Deserialize)]
        struct Organization {
            id: i64,
        }
        let request = save_request(self, grafana, place).await?;
        let mut saved: Saved = grafana
            .send(Method::POST, &["dashboards", "db"], &request)
            .await?;
        // Only for the status, and a narrow token may not ask.
        let organization = grafana.get::<Organization>(&["org"], &[]).await;
        saved.org_id = organization.ok().flatten().map(|found| found.id);
        Ok(Pushed {
            revision: Revision {
                id: saved.id.unwrap_or_default(),
                version: saved.version.unwrap_or_default(),
            },
            status: json!({"dashboard": saved}),
        })
    }

    fn revision_if_alike(&self, copy: &Revision) -> Option<Revision> {
        Some(*copy)
    }
}

async fn look_up(grafana: &Grafana, uid: String) -> Result<Place<Revision>, Failure> {
    #[derive(Deserialize)]
    struct Found {
        dashboard: Revision,
    }
    let found: Option<Found> = grafana.get(&["dashboards", "uid", &uid], &[]).await?;
    Ok(Place {
        uid,
        copy: found.map(|found| found.dashboard),
    })
}

/// The UID of the dashboard with this title in the binding's folder.
async fn find_by_title(grafana: &Grafana, title: &str) -> Result<Option<String>, Failure> {
    let query = [("type", "dash-db"), ("query", title)];
    let hits: Option<Vec<SearchHit>> = grafana.get(&["search"], &query).await?;
    let folder = folder_uid(grafana).await?;
    let in_folder = |hit: &SearchHit| hit.folder_uid.as_deref().unwrap_or_default() == folder;
    Ok((hits.into_iter().flatten())
        .find(|hit| hit.title == title && in_folder(hit) && is_uid(&hit.uid))
        .map(|hit| hit.uid))
}

/// The UID of the binding's folder, or nothing for the root. Grafana 13 ignores an id in a save.
async fn folder_uid(grafana: &Grafana) -> Result<String, Failure> {
    #[derive(Deserialize)]
    struct Folder {
        uid: String,
    }
    let id = match (&grafana.parameters.folder_uid, grafana.parameters.folder_id) {
        (Some(uid), _) => return Ok(uid.clone()),
        (None, None | Some(0)) => return Ok(String::new()),
        (None, Some(id)) => id.to_string(),
    };
    let folder: Option<Folder> = grafana.get(&["folders", "id", &id], &[]).await?;
    folder.map(|folder| folder.uid).ok_or_else(|| {
        Reason::InvalidBinding.because(format!(
            "Grafana finds no folder for parameters.folderID {id}: give parameters.folderUID"
        ))
    })
}

/// The datasources of a Grafana, or none for a token that may not list them.
async fn datasources(grafana: &Grafana) -> Result<Vec<template::Source>, Failure> {
    match grafana.get(&["datasources"], &[]).await {
        Err(failure) if failure.reason == Reason::Unauthorized => Ok(Vec::new()),
        listed => Ok(listed?.unwrap_or_default()),
    }
}

fn overwrites(dashboard: &Dashboard) -> bool {
    dashboard.spec.as_ref().and_then(|spec| spec.overwrite) == Some(true)
}

fn templatize(dashboard: &Dashboard) -> Templatize {
    (dashboard.spec.as_ref().and_then(|spec| spec.templatize)).unwrap_or_default()
}

fn model<T: DeserializeOwned>(dashboard: &Dashboard) -> Result<T, Failure> {
    let model = dashboard.spec.as_ref().and_then(|spec| spec.model.as_ref());
    model
        .ok_or_else(|| Reason::InvalidSpec.because("spec.model is missing"))?
        .parse()
        .map_err(|error| {
            Reason::InvalidSpec.because(format!("spec.model is no dashboard: {error}"))
        })
}

/// The datasource that the binding names for templates.
fn datasource(parameters: &Parameters) -> Result<&str, Failure> {
    let named = parameters.datasource.as_deref();
    named.filter(|name| !name.is_empty()).ok_or_else(|| {
        Reason::InvalidBinding
            .because("spec.templatize needs parameters.datasource in the AppBinding")
    })
}

fn identity(dashboard: &Dashboard, parameters: &Parameters) -> Result<Identity, Failure> {
    let Identity { uid, mut title } = model(dashboard)?;
    let uid = uid.filter(|uid| !uid.is_empty());
    if uid.as_ref().is_some_and(|uid| !is_uid(uid)) {
        return Err(Reason::InvalidSpec
            .because("spec.model.uid must be at most 40 letters, digits, dashes or underscores"));
    }
    let templatize = templatize(dashboard);
    if templatize.title == Some(true) {
        let (namespace, name) = (
            dashboard.namespace().unwrap_or_default(),
            dashboard.name_any(),
        );
        let mut values = vec![("namespace", namespace.as_str()), ("name", &name)];
        if title.contains("${datasource}") {
            values.push(("datasource", datasource(parameters)?));
        }
        title = template::fill(&title, &values);
    }
    Ok(Identity { uid, title })
}

async fn save_request(
    dashboard: &Dashboard,
    grafana: &Grafana,
    place: &Place<Revision>,
) -> Result<Value, Failure> {
    let parameters = &grafana.parameters;
    let mut model: Map<String, Value> = model(dashboard)?;
    if templatize(dashboard).datasource == Some(true) {
        let name = datasource(parameters)?;
        template::use_datasource(&mut model, name, &datasources(grafana).await?);
    }
    // An exported model carries the id and the version that it had in another Grafana.
    model.extend([
        (
            "title".into(),
            identity(dashboard, parameters)?.title.into(),
        ),
        ("uid".into(), place.uid.as_str().into()),
        ("id".into(), place.copy.map(|copy| copy.id).into()),
        (
            "version".into(),
            place.copy.unwrap_or_default().version.into(),
        ),
    ]);
    let mut request = json!({"overwrite": overwrites(dashboard), "message": "Set by headroom"});
    request["dashboard"] = model.into();
    request["folderUid"] = folder_uid(grafana).await?.into();
    Ok(request)
}
