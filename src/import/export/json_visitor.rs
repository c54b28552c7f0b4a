//! The serde visitors that pass the values of a JSON text to a [`JsonWalker`], by the rules of [`super::json`].

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::field_role::FieldRole;
use super::json::{JsonWalker, append_key};
use super::record::FieldKey;
use crate::import::Error;
use crate::import::gc_text::is_gc_text;

/// An array with more scalars than this is a list of lines, and not a record with numbered fields.
const MAX_POSITIONAL_FIELDS: usize = 64;

/// Where a value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueContext {
    /// It is a top-level value.
    Root,
    /// It is an element of an array.
    Element,
    /// It is the value of a key.
    Member,
}

/// What a visited value has left on the stack of fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VisitedValue {
    /// One field, for a string or a number.
    Scalar,
    /// Any number of fields.
    Other,
}

/// Visits one value.
pub struct ValueVisitor<'w, 'r, 'a> {
    pub walker: &'w mut JsonWalker<'r, 'a>,
    pub context: ValueContext,
}

impl<'de> DeserializeSeed<'de> for ValueVisitor<'_, '_, '_> {
    type Value = VisitedValue;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<VisitedValue, D::Error> {
        self.walker.renew_allowance();
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueVisitor<'_, '_, '_> {
    type Value = VisitedValue;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<VisitedValue, E> {
        let result = self.walker.push_named_field(value.as_bytes());
        self.walker.abort_on_error(result).map(|()| VisitedValue::Scalar)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<VisitedValue, E> {
        self.visit_str(value.format_into(&mut core::fmt::NumBuffer::new()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<VisitedValue, E> {
        self.visit_str(zmij::Buffer::new().format(value))
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<VisitedValue, E> {
        Ok(VisitedValue::Other)
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<VisitedValue, E> {
        Ok(VisitedValue::Other)
    }

    fn visit_unit<E: de::Error>(self) -> Result<VisitedValue, E> {
        Ok(VisitedValue::Other)
    }

    /// Pushes the object's members as fields. An element with just a name and a value becomes one field. Any other
    /// object is finished as a record, unless it is a member.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<VisitedValue, A::Error> {
        let walker = self.walker;
        let first_index = walker.record.count_fields();
        let path_length = walker.path.len();
        let mut member_count = 0_usize;
        let mut is_name_and_value = self.context == ValueContext::Element;
        while map.next_key_seed(KeyVisitor { path: &mut walker.path })?.is_some() {
            is_name_and_value = is_name_and_value
                && matches!(
                    (member_count, &walker.path[path_length..]),
                    (0, b".field" | b".key") | (1, b".value")
                );
            member_count += 1;
            map.next_value_seed(ValueVisitor { walker, context: ValueContext::Member })?;
            walker.path.truncate(path_length);
        }
        let result = if is_name_and_value && walker.record.count_fields() == first_index + 2 {
            walker.merge_name_and_value(first_index)
        } else if self.context == ValueContext::Member {
            Ok(())
        } else {
            walker.finish_record(first_index)
        };
        walker.abort_on_error(result).map(|()| VisitedValue::Other)
    }

    /// Visits the elements, passes each scalar to `ArrayState::handle_scalar`, and finishes the array as a record
    /// unless it is a member. The member `columns` only names fields.
    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<VisitedValue, A::Error> {
        let walker = self.walker;
        let key = walker.path.rsplit(|&byte| byte == b'.').next().unwrap_or_default();
        if self.context == ValueContext::Member && key.eq_ignore_ascii_case(b"columns") {
            return visit_columns(walker, sequence);
        }
        let mut array = ArrayState {
            first_index: walker.record.count_fields(),
            element_index: 0,
            scalar_count: 0,
            kind: if self.context == ValueContext::Element { ArrayKind::Record } else { ArrayKind::Values },
        };
        while let Some(value) =
            sequence.next_element_seed(ValueVisitor { walker, context: ValueContext::Element })?
        {
            if value == VisitedValue::Scalar {
                let result = array.handle_scalar(walker);
                walker.abort_on_error(result)?;
            }
            array.element_index += 1;
        }
        if self.context != ValueContext::Member {
            let result = walker.finish_record(array.first_index);
            walker.abort_on_error(result)?;
        }
        Ok(VisitedValue::Other)
    }
}

/// Replaces the walker's `column_roles` with those of the columns in `sequence`. A column is a name, or an object whose
/// first value is one.
fn visit_columns<'de, A: SeqAccess<'de>>(
    walker: &mut JsonWalker<'_, '_>,
    mut sequence: A,
) -> Result<VisitedValue, A::Error> {
    walker.column_roles.clear();
    let index = walker.record.count_fields();
    while sequence.next_element_seed(ValueVisitor { walker, context: ValueContext::Member })?.is_some() {
        if walker.column_roles.len() < MAX_POSITIONAL_FIELDS {
            let name =
                if index < walker.record.count_fields() { walker.record.get_value(index) } else { b"" };
            walker.column_roles.push(FieldRole::from_path(name));
        }
        walker.record.truncate_fields(index);
    }
    Ok(VisitedValue::Other)
}

/// What the scalars of an array are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ArrayKind {
    /// The numbered fields of a record, such as Loki's `[timestamp, line]`.
    Record,
    /// Values of one field, of which the first is kept.
    Values,
    /// One row each.
    Lines,
}

struct ArrayState {
    /// The index of the first field that the array has added.
    first_index: usize,
    /// The index of the current element. Unlike `scalar_count`, it counts a `null`.
    element_index: usize,
    scalar_count: usize,
    kind: ArrayKind,
}

impl ArrayState {
    /// Handles the scalar on top of the stack of fields. A `Record` keeps its first `MAX_POSITIONAL_FIELDS` as numbered
    /// fields, and any array keeps its first. A further scalar is removed, unless it or the first has GC text: the
    /// array then becomes `Lines`, and all of its fields are emitted as rows.
    fn handle_scalar(&mut self, walker: &mut JsonWalker<'_, '_>) -> Result<(), Error> {
        let record = &mut walker.record;
        let index = record.count_fields() - 1;
        self.scalar_count += 1;
        if self.kind == ArrayKind::Record && self.scalar_count <= MAX_POSITIONAL_FIELDS {
            let named_role =
                walker.column_roles.get(self.element_index).filter(|&&role| role != FieldRole::Other);
            let role = named_role.copied().unwrap_or(FieldRole::Unnamed);
            record.set_key(index, FieldKey { id: self.element_index as u32, role });
            return Ok(());
        }
        if self.scalar_count == 1 {
            return Ok(());
        }
        if self.kind != ArrayKind::Lines
            && ![self.first_index, index].iter().any(|&index| is_gc_text(record.get_value(index)))
        {
            record.truncate_fields(index);
            return Ok(());
        }
        self.kind = ArrayKind::Lines;
        for index in self.first_index..=index {
            record.emit_row(record.count_fields(), index)?;
        }
        record.truncate_fields(self.first_index);
        Ok(())
    }
}

/// Appends a key to `path`.
struct KeyVisitor<'p> {
    path: &'p mut Vec<u8>,
}

impl<'de> DeserializeSeed<'de> for KeyVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeyVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<(), E> {
        append_key(self.path, key.as_bytes());
        Ok(())
    }
}
