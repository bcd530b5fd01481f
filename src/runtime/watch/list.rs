//! Lists page by page, then follows the changes, and lists again when they have a gap.
//!
//! kube's watcher starts a list over when its continue token expires, so a list that takes longer
//! than etcd's compaction interval never ends. This one goes on with the token that the API server
//! hands back. Its pages are then of different moments, so it watches from the first page on, and
//! ends the list with what has changed since.

use std::{
    collections::{HashMap, VecDeque},
    pin::pin,
};

use futures::{StreamExt, stream::BoxStream};
use kube::{
    api::{ListParams, ObjectList, VersionMatch},
    runtime::watcher::{Event, ListSemantic},
};

use super::{EXPIRED, Object, Source, changes::changes_since, key_of};
use crate::runtime::requests::explain;

pub struct ListThenWatch<K> {
    source: Source<K>,
    phase: Phase,
    ready: VecDeque<Event<K>>,
    changes: BoxStream<'static, Event<K>>,
    /// The last change to each object since the first page.
    during_list: HashMap<String, Event<K>>,
    failures: u32,
}

enum Phase {
    Start,
    FirstPage,
    /// Holds the continue token.
    LaterPage(String),
    Watching,
}

impl<K: Object> ListThenWatch<K> {
    pub(super) fn new(source: Source<K>) -> Self {
        Self {
            source,
            phase: Phase::Start,
            ready: VecDeque::new(),
            changes: futures::stream::empty().boxed(),
            during_list: HashMap::new(),
            failures: 0,
        }
    }

    pub async fn next(&mut self) -> Event<K> {
        loop {
            if let Some(event) = self.ready.pop_front() {
                if self.ready.is_empty() && matches!(self.phase, Phase::Watching) {
                    self.ready.shrink_to_fit();
                    self.source.status.end_list();
                }
                return event;
            }
            self.phase = match std::mem::replace(&mut self.phase, Phase::Start) {
                Phase::Start => self.start(),
                Phase::FirstPage => self.first_page().await,
                Phase::LaterPage(token) => self.later_page(token).await,
                Phase::Watching => match self.changes.next().await {
                    Some(event) => {
                        self.phase = Phase::Watching;
                        return event;
                    }
                    None => Phase::Start,
                },
            };
        }
    }

    fn start(&mut self) -> Phase {
        self.source.status.begin_list();
        self.during_list.clear();
        self.ready.push_back(Event::Init);
        Phase::FirstPage
    }

    async fn first_page(&mut self) -> Phase {
        let mut params = self.params();
        if self.source.config.list_semantic == ListSemantic::Any {
            params = params.at("0").matching(VersionMatch::NotOlderThan);
        }
        match self.source.api.list(&params).await {
            Ok(page) => {
                let version = page.metadata.resource_version.clone();
                self.changes = changes_since(self.source.clone(), version.unwrap_or_default());
                self.source.status.connect();
                self.take(page)
            }
            Err(error) => self.retry(&error, Phase::FirstPage).await,
        }
    }

    async fn later_page(&mut self, token: String) -> Phase {
        let (api, params) = (
            self.source.api.clone(),
            self.params().continue_token(&token),
        );
        let mut request = pin!(api.list(&params));
        let page = loop {
            tokio::select! {
                page = &mut request => break page,
                Some(event) = self.changes.next() => {
                    if let Event::Apply(object) | Event::Delete(object) = &event {
                        self.during_list.insert(key_of(object), event);
                    }
                }
            }
        };
        let error = match page {
            Ok(page) => return self.take(page),
            Err(error) => error,
        };
        let kube::Error::Api(status) = &error else {
            return self.retry(&error, Phase::LaterPage(token)).await;
        };
        let new_token = status.metadata.as_ref().and_then(|it| it.continue_.clone());
        match (status.code, new_token) {
            (EXPIRED, Some(token)) => Phase::LaterPage(token),
            (429 | 500.., _) => self.retry(&error, Phase::LaterPage(token)).await,
            _ => self.retry(&error, Phase::Start).await,
        }
    }

    fn take(&mut self, page: ObjectList<K>) -> Phase {
        self.failures = 0;
        (self.ready).extend(page.items.into_iter().map(Event::InitApply));
        if let Some(token) = page.metadata.continue_.filter(|it| !it.is_empty()) {
            return Phase::LaterPage(token);
        }
        self.ready.push_back(Event::InitDone);
        (self.ready).extend(std::mem::take(&mut self.during_list).into_values());
        Phase::Watching
    }

    async fn retry(&mut self, error: &kube::Error, next: Phase) -> Phase {
        (self.source.wait_out(&explain(error), &mut self.failures)).await;
        next
    }

    fn params(&self) -> ListParams {
        let config = &self.source.config;
        ListParams {
            label_selector: config.label_selector.clone(),
            field_selector: config.field_selector.clone(),
            limit: config.page_size,
            ..ListParams::default()
        }
    }
}
