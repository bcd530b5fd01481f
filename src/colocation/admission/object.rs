//! Reads a struct only from a JSON object. serde would also take an array of its fields, and a
//! patch that names those fields would then not apply.

use serde::{Deserializer, de::Visitor, forward_to_deserialize_any};

/// Implements `Deserialize` for structs that derive it with `#[serde(remote = "Self")]`.
macro_rules! only_from_objects {
    ($($name:ty),+) => {$(
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                Self::deserialize(super::object::AsObject(input))
            }
        }
    )+};
}
pub(super) use only_from_objects;

pub struct AsObject<D>(pub D);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for AsObject<D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
