//! The layouts of a chunk's types, and the functions that read or skip a value by its layout.
//!
//! Type ids and the order of fields differ between JDKs, so a [`ChunkSchema`] identifies types and fields by name.

use std::collections::BTreeMap;

use super::DecodeError;
use super::decoder::ChunkDecoder;

/// The maximum nesting of types. The JDK needs two levels: a stack trace contains frames.
const MAX_NESTING_DEPTH: u8 = 8;

/// The types that are decoded. Each parses from its name in the metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
pub enum KnownType {
    #[strum(serialize = "jdk.SystemGC")]
    SystemGc,
    #[strum(serialize = "jdk.GarbageCollection")]
    GarbageCollection,
    #[strum(serialize = "jdk.types.StackTrace")]
    StackTrace,
    #[strum(serialize = "jdk.types.Method")]
    Method,
    #[strum(serialize = "java.lang.Class")]
    Class,
    #[strum(serialize = "jdk.types.Symbol")]
    Symbol,
}

/// The fields that are decoded. Each parses from its name in the metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
pub enum KnownField {
    StartTime,
    Duration,
    StackTrace,
    GcId,
    Frames,
    Method,
    Type,
    Name,
    String,
}

/// The binary encoding of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueEncoding {
    /// This number of bytes, which is at least one.
    Fixed(u8),
    /// An integer, or a key into a constant pool.
    Varint,
    String,
    /// The fields of the type with this id.
    Struct(u64),
}

/// The layout of one field of a type.
#[derive(Clone, Copy, Debug)]
pub struct FieldLayout {
    pub known_field: Option<KnownField>,
    /// The encoding of the value, or of each element of an array.
    pub encoding: ValueEncoding,
    pub is_array: bool,
}

/// The layout of a decoded event, or of a type that can occur in a constant pool.
#[derive(Debug)]
pub struct TypeLayout {
    pub known_type: Option<KnownType>,
    pub encoding: ValueEncoding,
    pub fields: Vec<FieldLayout>,
}

/// The types of one chunk.
#[derive(Debug)]
pub struct ChunkSchema {
    /// The layouts by type id.
    pub types: BTreeMap<u64, TypeLayout>,
}

impl ChunkSchema {
    /// Returns the id of `known_type`, or `None` if the chunk does not declare it.
    pub fn find_type_id(&self, known_type: KnownType) -> Option<u64> {
        self.types
            .iter()
            .find(|(_, layout)| layout.known_type == Some(known_type))
            .map(|(&type_id, _)| type_id)
    }

    /// Returns the layout of `type_id`. Fails with `Corrupt` if `types` does not have it.
    pub fn get_layout(&self, type_id: u64) -> Result<&TypeLayout, DecodeError> {
        self.types.get(&type_id).ok_or(DecodeError::Corrupt("a value has an undeclared type"))
    }

    /// Reads one value of `layout`, and returns the values of `selected_fields` in that order.
    ///
    /// A field that is missing, or is not a single varint, gives 0.
    pub fn read_integer_fields<const N: usize>(
        &self,
        decoder: &mut ChunkDecoder<'_>,
        layout: &TypeLayout,
        selected_fields: [KnownField; N],
    ) -> Result<[u64; N], DecodeError> {
        let mut values = [0; N];
        for field in &layout.fields {
            match selected_fields.iter().position(|&selected| Some(selected) == field.known_field) {
                Some(index) if field.encoding == ValueEncoding::Varint && !field.is_array => {
                    values[index] = decoder.read_varint()?;
                }
                _ => self.skip_field(decoder, field)?,
            }
        }
        Ok(values)
    }

    /// Skips one value of `layout`.
    pub fn skip_value(&self, decoder: &mut ChunkDecoder<'_>, layout: &TypeLayout) -> Result<(), DecodeError> {
        self.skip_values(decoder, layout.encoding, 1, MAX_NESTING_DEPTH)
    }

    /// Skips one field, which can be an array.
    pub fn skip_field(&self, decoder: &mut ChunkDecoder<'_>, field: &FieldLayout) -> Result<(), DecodeError> {
        self.skip_nested_field(decoder, field, MAX_NESTING_DEPTH)
    }

    /// Skips one field that can contain `remaining_depth` further levels of types.
    #[inline]
    fn skip_nested_field(
        &self,
        decoder: &mut ChunkDecoder<'_>,
        field: &FieldLayout,
        remaining_depth: u8,
    ) -> Result<(), DecodeError> {
        // Most fields are single varints.
        if !field.is_array && field.encoding == ValueEncoding::Varint {
            return decoder.read_varint().map(drop);
        }
        let count = if field.is_array { decoder.read_item_count()? } else { 1 };
        self.skip_values(decoder, field.encoding, count, remaining_depth)
    }

    /// Skips `count` consecutive values that have `encoding`.
    fn skip_values(
        &self,
        decoder: &mut ChunkDecoder<'_>,
        encoding: ValueEncoding,
        count: u64,
        remaining_depth: u8,
    ) -> Result<(), DecodeError> {
        match encoding {
            ValueEncoding::Fixed(width) => decoder.skip_bytes(count.saturating_mul(width.into())),
            ValueEncoding::Varint => (0..count).try_for_each(|_| decoder.read_varint().map(drop)),
            ValueEncoding::String => (0..count).try_for_each(|_| decoder.read_string(0).map(drop)),
            ValueEncoding::Struct(type_id) => {
                let fields = &self.get_layout(type_id)?.fields;
                // Nested arrays of a type without fields would take unbounded time without consuming input.
                if fields.is_empty() || remaining_depth == 0 {
                    return Err(DecodeError::Corrupt("a type has no fields or is recursive"));
                }
                for _ in 0..count {
                    for field in fields {
                        self.skip_nested_field(decoder, field, remaining_depth - 1)?;
                    }
                }
                Ok(())
            }
        }
    }
}
