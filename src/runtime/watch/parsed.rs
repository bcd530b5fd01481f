//! Keeps one object that can't be parsed from failing the list or the watch that it is in.

use std::borrow::Cow;

use kube::{Resource, api::ObjectMeta};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::value::RawValue;

/// Like kube's `DeserializeGuard`, which builds and copies a tree of every object first.
#[derive(Clone, Debug)]
pub struct Parsed<K>(pub Result<K, Box<Unreadable>>);

#[derive(Clone, Debug, Deserialize)]
pub struct Unreadable {
    pub metadata: ObjectMeta,
    #[serde(skip)]
    pub cause: String,
}

impl<'de, K: DeserializeOwned> Deserialize<'de> for Parsed<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let cause = match serde_json::from_str(text.get()) {
            Ok(object) => return Ok(Self(Ok(object))),
            Err(error) => error.to_string(),
        };
        let header = serde_json::from_str(text.get()).map_err(D::Error::custom)?;
        Ok(Self(Err(Box::new(Unreadable { cause, ..header }))))
    }
}

impl<K: Resource> Resource for Parsed<K> {
    type DynamicType = K::DynamicType;
    type Scope = K::Scope;

    fn kind(of: &K::DynamicType) -> Cow<'_, str> {
        K::kind(of)
    }

    fn group(of: &K::DynamicType) -> Cow<'_, str> {
        K::group(of)
    }

    fn version(of: &K::DynamicType) -> Cow<'_, str> {
        K::version(of)
    }

    fn plural(of: &K::DynamicType) -> Cow<'_, str> {
        K::plural(of)
    }

    fn metadata_api() -> bool {
        K::metadata_api()
    }

    fn meta(&self) -> &ObjectMeta {
        self.0.as_ref().map_or_else(|it| &it.metadata, K::meta)
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        (self.0.as_mut()).map_or_else(|it| &mut it.metadata, K::meta_mut)
    }
}
