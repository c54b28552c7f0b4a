//! Parses the title of a pause or phase: a name, notes in parentheses, and optional heap sizes.
//!
//! In `Young (Normal) (G1 Evacuation Pause) 12M->1M(96M)`, the name is `Young` and there are two notes.

use super::size::SizeChange;
use crate::framing::byte_search::{find_all, limit_length};

/// The search for the `)` that ends a note stops after this many bytes.
const MAX_NOTE_LENGTH: usize = 256;

/// Whether each byte can be part of a name: letters, the space and the hyphen.
const IS_NAME_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphabetic() || matches!(byte, b' ' | b'-');
        byte += 1;
    }
    table
};

/// A title whose name has been parsed. Take its notes, and then parse its heap sizes.
pub struct Title<'a> {
    /// The leading words.
    pub name: &'a [u8],
    /// The text after the name and after the notes that have been taken.
    pub rest: &'a [u8],
}

impl<'a> Title<'a> {
    /// Splits `text` into its name, which is its leading letters, spaces and hyphens, and the rest.
    #[inline]
    pub fn parse(text: &'a [u8]) -> Title<'a> {
        let name_length =
            text.iter().position(|&byte| !IS_NAME_BYTE[usize::from(byte)]).unwrap_or(text.len());
        let (name, rest) = text.split_at(name_length);
        Title { name: name.trim_ascii_end(), rest }
    }

    /// Removes the next note from `rest`, and returns it without its parentheses. Returns `None` if `rest` does not
    /// start with a complete note.
    #[inline(always)] // Saves 2% of the instructions on the jdk21-shenandoah-minimal benchmark.
    pub fn take_note(&mut self) -> Option<&'a [u8]> {
        let (note, rest) = split_note(self.rest)?;
        self.rest = rest.trim_prefix(b" ");
        Some(note)
    }

    /// Parses the heap sizes in `rest`.
    #[inline]
    pub fn parse_heap_sizes(&self) -> Option<SizeChange> {
        if self.rest.is_empty() { None } else { SizeChange::find_first(self.rest) }
    }
}

/// Splits `(System.gc()) rest` into `System.gc()` and ` rest`. Parentheses can be nested.
///
/// Returns `None` unless `text` starts with a `(` that is closed within `MAX_NOTE_LENGTH` bytes.
#[inline(always)] // Saves the image 2% of the instructions on the jdk21-shenandoah-minimal benchmark.
pub fn split_note(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let content = text.strip_prefix(b"(")?;
    let mut depth = 0usize;
    for index in find_all(limit_length(content, MAX_NOTE_LENGTH), *b"()") {
        match content.split_at(index) {
            (note, [b')', rest @ ..]) if depth == 0 => return Some((note, rest)),
            (_, [b')', ..]) => depth -= 1,
            _ => depth += 1,
        }
    }
    None
}
