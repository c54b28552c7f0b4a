//! [`ImportedText`], the bytes of one log that an import has produced.

use std::io::Read;

use parking_lot::Mutex;

use super::ByteStream;
use super::spool::StoredText;

/// A stored text, which can be followed by the part of a stream that was not stored.
pub struct ImportedText {
    stored_text: StoredText,
    /// `None` if the whole text is stored. The first reader takes the stream.
    remainder: Option<Mutex<Option<ByteStream>>>,
}

impl ImportedText {
    pub(super) fn new(stored_text: StoredText, remainder: Option<ByteStream>) -> ImportedText {
        ImportedText { stored_text, remainder: remainder.map(|stream| Mutex::new(Some(stream))) }
    }

    /// Whether a second reader gets all of the text too.
    pub fn can_be_read_again(&self) -> bool {
        self.remainder.is_none()
    }

    /// Returns a reader of the text from its first byte. Only the first reader gets the part that was not stored.
    pub fn create_reader(&self) -> ByteStream {
        let reader = self.stored_text.clone().into_reader();
        match self.remainder.as_ref().and_then(|stream| stream.lock().take()) {
            Some(stream) => Box::new(reader.chain(stream)),
            None => Box::new(reader),
        }
    }
}
