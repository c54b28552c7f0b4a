//! Finds the XML tag in one line of an OpenJ9 log, and looks up its attributes by name.
//!
//! OpenJ9 writes one tag to a line, and ends each line in the same write. Text before a [`Tag`] is therefore a prefix,
//! unterminated output of the application, or a tag that a full disk cut short.

use crate::event::Nanos;
use crate::framing::byte_search::{find_all, find_any};
use crate::framing::normalize::trim_end;
use crate::parser::digits::parse_integer;
use crate::parser::duration::MILLISECONDS;
use crate::parser::timestamp::{HOTSPOT_DATE_LENGTH, TimestampParser, split_hotspot_date};

/// The zone in which a timestamp without one is parsed. The result only orders the lines of one machine.
const ASSUMED_ZONE: &[u8] = b"+0000";

/// An opening, closing or empty tag.
#[derive(Clone, Copy)]
pub struct Tag<'a> {
    /// The element's name. That of a closing tag begins with `/`.
    pub name: &'a [u8],
    attributes: &'a [u8],
}

impl<'a> Tag<'a> {
    /// Returns the tag with which `line` ends. Text in a thread name or a JVM option is never taken for a tag.
    #[inline]
    pub fn from_line(line: &'a [u8]) -> Option<Tag<'a>> {
        let line = trim_end(line).strip_suffix(b">")?;
        let first = Tag::from_text(&line[find_any(line, 0, *b"<")? + 1..]);
        if matches!(first.name, b"response-info" | b"largest-consumer" | b"vmarg") {
            return Some(first);
        }
        let last_index = memchr::memrchr(b'<', first.attributes);
        Some(last_index.map_or(first, |index| Tag::from_text(&first.attributes[index + 1..])))
    }

    /// Splits `text`, which follows a `<`, after the element's name.
    #[inline]
    fn from_text(text: &'a [u8]) -> Tag<'a> {
        let (name, attributes) = text.split_at(find_any(text, 0, *b" ><").unwrap_or(text.len()));
        Tag { name, attributes }
    }

    /// Returns the value of the attribute `name`, with its XML entities unchanged.
    pub fn get_text(&self, name: &str) -> Option<&'a [u8]> {
        let attributes = self.attributes;
        // No value contains a quote, so an equals sign before one ends a name, or else a value that ends with it.
        let is_name_end =
            |&index: &usize| match attributes[..index].split_at_checked(index.wrapping_sub(name.len())) {
                Some(([.., b' '], found_name)) => {
                    found_name == name.as_bytes() && attributes.get(index + 1) == Some(&b'"')
                }
                _ => false,
            };
        let value_start = find_all(attributes, *b"=").find(is_name_end)? + r#"=""#.len();
        Some(&attributes[value_start..find_any(attributes, value_start, *b"\"")?])
    }

    /// Parses the attribute `name` as a decimal integer.
    pub fn parse_integer(&self, name: &str) -> Option<u64> {
        let (number, rest) = parse_integer(self.get_text(name)?)?;
        rest.is_empty().then_some(number)
    }

    /// Parses the attribute `name` as an element id. Ids wrap around at `u32::MAX`.
    pub fn parse_id(&self, name: &str) -> Option<u32> {
        self.parse_integer(name).map(|id| id as u32)
    }

    /// Parses the attribute `name` as a duration in milliseconds.
    pub fn parse_duration(&self, name: &str) -> Option<Nanos> {
        let (duration, rest) = MILLISECONDS.parse_prefix(self.get_text(name)?)?;
        rest.is_empty().then_some(duration)
    }

    /// Parses the attribute `timestamp`, such as `2027-01-02T17:14:19.458`, which is local time in an unknown zone.
    pub fn parse_local_time(&self, timestamps: &mut TimestampParser) -> Option<Nanos> {
        let mut date = [0; HOTSPOT_DATE_LENGTH];
        let (local_time, zone) = date.split_at_mut(HOTSPOT_DATE_LENGTH - ASSUMED_ZONE.len());
        local_time.copy_from_slice(self.get_text("timestamp")?.get(..local_time.len())?);
        zone.copy_from_slice(ASSUMED_ZONE);
        timestamps.parse_hotspot_date(split_hotspot_date(&date)?.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attribute_is_found_by_its_whole_name() {
        let tag = Tag::from_line(br#"<gc-end contextid="4" note="id=" id="8">"#).unwrap();
        assert_eq!(tag.parse_id("id"), Some(8));
        assert_eq!(tag.get_text("type"), None);
    }

    #[test]
    fn cut_tag_does_not_take_the_attributes_of_the_next() {
        let tag = Tag::from_line(br#"<exclusive-end id="5" time<gc-end id="9" durationms="3.0">"#).unwrap();
        assert_eq!(tag.name, b"gc-end");
    }

    #[test]
    fn markup_in_a_thread_name_is_not_a_tag() {
        let tag = Tag::from_line(br#"  <response-info timems="0.1" lastname="<exclusive-end >" />"#).unwrap();
        assert_eq!(tag.name, b"response-info");
    }
}
