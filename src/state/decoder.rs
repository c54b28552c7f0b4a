//! Converts one line of JSON to a record.
//!
//! The state has about a hundred record types, and `serde_json`'s own deserializers repeat their parsing and their error
//! messages for each. [`decode_record`] parses the line once, and then fills the record from the parsed value. A struct
//! is read only from an object, and an error has no message. That needs a fraction of the machine code.

use std::fmt::Display;

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::Value;

/// Returns the record in `line`, or `None` if that is not JSON with the shape of a `T`.
pub fn decode_record<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let value: Value = serde_json::from_slice(line).ok()?;
    T::deserialize(ValueDeserializer(&value)).ok()
}

/// A value does not have the shape of its record.
#[derive(Debug, thiserror::Error)]
#[error("the value does not match the record")]
struct ShapeMismatchError;

impl de::Error for ShapeMismatchError {
    fn custom<T: Display>(_message: T) -> ShapeMismatchError {
        ShapeMismatchError
    }
}

#[derive(Clone, Copy)]
struct ValueDeserializer<'a>(&'a Value);

type DecodeResult<T> = Result<T, ShapeMismatchError>;

impl<'de> Deserializer<'de> for ValueDeserializer<'de> {
    type Error = ShapeMismatchError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> DecodeResult<V::Value> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Number(number) if let Some(value) = number.as_u64() => visitor.visit_u64(value),
            Value::Number(number) if let Some(value) = number.as_i64() => visitor.visit_i64(value),
            Value::Number(number) => visitor.visit_f64(number.as_f64().ok_or(ShapeMismatchError)?),
            Value::String(text) => visitor.visit_str(text),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> DecodeResult<V::Value> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _name: &str, visitor: V) -> DecodeResult<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> DecodeResult<V::Value> {
        let elements = self.0.as_array().ok_or(ShapeMismatchError)?;
        SeqDeserializer::new(elements.iter().map(ValueDeserializer)).deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _length: usize, visitor: V) -> DecodeResult<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        _length: usize,
        visitor: V,
    ) -> DecodeResult<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> DecodeResult<V::Value> {
        let entries = self.0.as_object().ok_or(ShapeMismatchError)?;
        visitor.visit_map(MapDeserializer::new(entries.iter().map(convert_entry)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        _fields: &[&str],
        visitor: V,
    ) -> DecodeResult<V::Value> {
        self.deserialize_map(visitor)
    }

    /// A unit variant is its name. Any other is an object whose only key is its name.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> DecodeResult<V::Value> {
        let variant = match self.0 {
            Value::String(name) => Some((name, &Value::Null)),
            Value::Object(entries) if entries.len() == 1 => entries.iter().next(),
            _ => None,
        };
        let entries = MapDeserializer::new(variant.map(convert_entry).into_iter());
        visitor.visit_enum(MapAccessDeserializer::new(entries))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> DecodeResult<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct identifier
    }
}

impl<'de> IntoDeserializer<'de, ShapeMismatchError> for ValueDeserializer<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn convert_entry<'a>((key, value): (&'a String, &'a Value)) -> (&'a str, ValueDeserializer<'a>) {
    (key, ValueDeserializer(value))
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Deserialize)]
    enum Shape {
        Unit,
        Newtype(Option<i16>),
        Tuple(u64, String),
        Struct { is_set: bool },
    }

    #[test]
    fn decode_record_agrees_with_serde_json() {
        for line in [
            r#""Unit""#,
            r#"{"Newtype":null}"#,
            r#"{"Newtype":-3}"#,
            r#"{"Newtype":40000}"#,
            r#"{"Newtype":1.5}"#,
            r#"{"Tuple":[18446744073709551615,"\u00e9"]}"#,
            r#"{"Tuple":[1]}"#,
            r#"{"Tuple":[1,"a",2]}"#,
            r#"{"Struct":{"is_set":true,"ignored":[{}]}}"#,
            r#"{"Struct":{}}"#,
            r#"{"Newtype":1,"Unit":null}"#,
            r#""Unknown""#,
            "[",
        ] {
            let expected: Option<Shape> = serde_json::from_str(line).ok();
            assert_eq!(decode_record(line.as_bytes()), expected, "{line}");
        }
    }
}
