//! [`LoggedOptions`], the GC options of a run whose log lists them.

/// The limit of the stored text. Options beyond it are ignored.
const MAX_TEXT_BYTES: usize = 768;

/// The distinct options of one run. It is empty unless the log has the command line, as that of JDK 8 does.
#[derive(Clone, Debug, Default)]
pub struct LoggedOptions {
    /// The options, each followed by a space.
    text: String,
}

impl LoggedOptions {
    /// Adds `option` unless it is already stored, is not UTF-8, or exceeds [`MAX_TEXT_BYTES`] with the others. JDK 8
    /// repeats its options in each rotated file.
    #[cold]
    pub fn record_option(&mut self, option: &[u8]) {
        if let Ok(option) = str::from_utf8(option)
            && !self.contains_option(option)
            && self.text.len() + option.len() < MAX_TEXT_BYTES
        {
            self.text.push_str(option);
            self.text.push(' ');
        }
    }

    pub fn contains_option(&self, option: &str) -> bool {
        self.text.split_whitespace().any(|known| known == option)
    }

    /// Returns the integer that follows `prefix` in the last option that begins with it.
    pub fn find_integer(&self, prefix: &str) -> Option<u64> {
        self.text.split_whitespace().rev().find_map(|option| option.strip_prefix(prefix))?.parse().ok()
    }
}
