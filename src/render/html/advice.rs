//! [`AdviceText`], sentences that name JVM options. An option wraps only if it is longer than a line.

use std::borrow::Cow;

use askama::Template;

use crate::escape::escape_unprintable;

/// A recommendation or a note.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% for (option, rest) in self.split_words() -%}
        {% if !option.is_empty() %}<span class="option">{{ option }}</span>{% endif %}{{ rest }}
        {%- endfor %}"#
)]
pub struct AdviceText<'a> {
    text: Cow<'a, str>,
}

impl AdviceText<'_> {
    pub fn new(text: &str) -> AdviceText<'_> {
        AdviceText { text: escape_unprintable(text) }
    }

    /// Yields for each word the option that it begins with, which can be empty, and the text up to the next word.
    fn split_words(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split_inclusive(' ').map(|word| {
            let option = if word.starts_with('-') { word.trim_end_matches([' ', '.', ',', ';']) } else { "" };
            word.split_at(option.len())
        })
    }
}
