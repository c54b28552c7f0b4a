//! Decodes the metadata event into a [`ChunkSchema`].
//!
//! The event holds a table of strings, and then a tree of elements whose names and attributes are indices into that
//! table. The tree is `root > metadata > class > field`. Its annotations and settings are ignored.

use std::collections::BTreeMap;

use super::DecodeError;
use super::decoder::ChunkDecoder;
use super::schema::{ChunkSchema, FieldLayout, TypeLayout, ValueEncoding};
use crate::sorting::CollectMap;

const METADATA_TYPE_ID: u64 = 0;

// Limits on the metadata. JDK 25 writes 110 kB, with 2,300 strings and a tree of five levels.
const MAX_METADATA_BYTES: u64 = 4 << 20;
const MAX_STRINGS: u64 = 1 << 16;
const MAX_TREE_DEPTH: u8 = 16;
/// The maximum number of classes and fields together.
const MAX_DECLARATIONS: usize = 1 << 16;
/// Strings are truncated to this length, which exceeds that of every name and number that is compared.
const MAX_STRING_LENGTH: u64 = 32;

const TOO_LARGE_ERROR: DecodeError = DecodeError::Corrupt("the metadata exceeds a size limit");

/// The attributes of a `class` or `field` element that determine a layout.
#[derive(Default)]
struct ElementAttributes<'a> {
    name: &'a str,
    /// The id of a class, or of a field's class.
    type_id: Option<u64>,
    is_event: bool,
    /// Whether a field holds a key into a constant pool instead of the value.
    is_pool_key: bool,
    is_array: bool,
}

/// A `class` element and its `field` elements.
struct ClassDeclaration<'a> {
    attributes: ElementAttributes<'a>,
    fields: Vec<ElementAttributes<'a>>,
}

/// Collects the class declarations of the element tree.
struct MetadataParser<'a> {
    strings: &'a [String],
    classes: Vec<ClassDeclaration<'a>>,
    /// The number of classes and fields so far.
    declaration_count: usize,
}

/// Decodes the metadata event at `offset`.
pub fn read_schema(decoder: &mut ChunkDecoder<'_>, offset: u64) -> Result<ChunkSchema, DecodeError> {
    let event = decoder.enter_event(offset)?;
    if event.type_id != METADATA_TYPE_ID {
        return Err(DecodeError::Corrupt("the event at the header's metadata offset is not metadata"));
    }
    let _start_ticks = decoder.read_varint()?;
    let _duration = decoder.read_varint()?;
    let _generation = decoder.read_varint()?;
    let string_count = decoder.read_item_count()?;
    if event.end - offset > MAX_METADATA_BYTES || string_count > MAX_STRINGS {
        return Err(TOO_LARGE_ERROR);
    }
    let strings = (0..string_count).map(|_| decoder.read_string(MAX_STRING_LENGTH));
    let strings = strings.collect::<Result<Vec<_>, _>>()?;
    let mut parser = MetadataParser { strings: &strings, classes: Vec::new(), declaration_count: 0 };
    parser.read_element(decoder, MAX_TREE_DEPTH)?;
    Ok(parser.build_schema())
}

impl<'a> MetadataParser<'a> {
    /// Reads an index into the string table, and returns its string.
    fn read_string_reference(&self, decoder: &mut ChunkDecoder<'_>) -> Result<&'a str, DecodeError> {
        let string = usize::try_from(decoder.read_varint()?).ok().and_then(|index| self.strings.get(index));
        string
            .map(String::as_str)
            .ok_or(DecodeError::Corrupt("a string index in the metadata is out of range"))
    }

    /// Reads the key-value pairs of one metadata element. Unknown keys are ignored.
    fn read_attributes(&self, decoder: &mut ChunkDecoder<'_>) -> Result<ElementAttributes<'a>, DecodeError> {
        let mut attributes = ElementAttributes::default();
        for _ in 0..decoder.read_item_count()? {
            let key = self.read_string_reference(decoder)?;
            let value = self.read_string_reference(decoder)?;
            match key {
                "name" => attributes.name = value,
                "id" | "class" => attributes.type_id = value.parse().ok(),
                "superType" => attributes.is_event = value == "jdk.jfr.Event",
                "constantPool" => attributes.is_pool_key = value == "true",
                "dimension" => attributes.is_array = value != "0",
                _ => {}
            }
        }
        Ok(attributes)
    }

    /// Reads one element and its descendants, which together can have `remaining_depth` levels.
    ///
    /// Adds a `class` element to `classes`, and a `field` element to the last class. Fails if the tree is deeper, or
    /// exceeds `MAX_DECLARATIONS`.
    fn read_element(
        &mut self,
        decoder: &mut ChunkDecoder<'_>,
        remaining_depth: u8,
    ) -> Result<(), DecodeError> {
        let tag = self.read_string_reference(decoder)?;
        let attributes = self.read_attributes(decoder)?;
        if matches!(tag, "class" | "field") {
            self.declaration_count += 1;
        }
        if remaining_depth == 0 || self.declaration_count > MAX_DECLARATIONS {
            return Err(TOO_LARGE_ERROR);
        }
        match (tag, self.classes.last_mut()) {
            ("class", _) => self.classes.push(ClassDeclaration { attributes, fields: Vec::new() }),
            ("field", Some(class)) => class.fields.push(attributes),
            _ => {}
        }
        for _ in 0..decoder.read_item_count()? {
            self.read_element(decoder, remaining_depth - 1)?;
        }
        Ok(())
    }

    /// Returns the layouts of all types, except those of events that are not decoded.
    fn build_schema(&self) -> ChunkSchema {
        let primitive_encodings: BTreeMap<u64, ValueEncoding> = self
            .classes
            .iter()
            .filter_map(|class| class.attributes.type_id.zip(get_primitive_encoding(class.attributes.name)))
            .collect_map();
        let get_encoding =
            |type_id| primitive_encodings.get(&type_id).copied().unwrap_or(ValueEncoding::Struct(type_id));
        let build_field_layout = |field: &ElementAttributes<'_>| FieldLayout {
            known_field: field.name.parse().ok(),
            encoding: if field.is_pool_key {
                ValueEncoding::Varint
            } else {
                get_encoding(field.type_id.unwrap_or(u64::MAX))
            },
            is_array: field.is_array,
        };
        let mut types = BTreeMap::new();
        for class in &self.classes {
            let known_type = class.attributes.name.parse().ok();
            // Other events are skipped by their length, so their layouts are not needed.
            if let Some(type_id) = class.attributes.type_id
                && (known_type.is_some() || !class.attributes.is_event)
            {
                let fields = class.fields.iter().map(build_field_layout).collect();
                types.insert(type_id, TypeLayout { known_type, encoding: get_encoding(type_id), fields });
            }
        }
        ChunkSchema { types }
    }
}

/// Returns the encoding of the class `class_name`, or `None` if it consists of fields.
fn get_primitive_encoding(class_name: &str) -> Option<ValueEncoding> {
    match class_name {
        "boolean" | "byte" => Some(ValueEncoding::Fixed(1)),
        "float" => Some(ValueEncoding::Fixed(4)),
        "double" => Some(ValueEncoding::Fixed(8)),
        "char" | "short" | "int" | "long" => Some(ValueEncoding::Varint),
        "java.lang.String" => Some(ValueEncoding::String),
        _ => None,
    }
}
