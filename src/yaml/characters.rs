//! Finds the characters that word processors, chats and web pages add to YAML.
//!
//! They look like YAML's syntax or like nothing, but the parser takes them as part of a key or value. That gives a
//! misleading error or a wrong value. Comments and text in plain quotes can contain them.

/// Where a character is certain to be a mistake.
#[derive(Clone, Copy, PartialEq)]
enum Misplacement {
    /// Anywhere in an unquoted key or value.
    Anywhere,
    /// At the start or end of an unquoted key or value.
    Edge,
    /// At the start of an unquoted key or value.
    Start,
}

/// A character that can be mistaken for another one, or for none.
struct Lookalike {
    character: char,
    name: &'static str,
    fix: &'static str,
    misplacement: Misplacement,
}

impl Lookalike {
    /// Returns the name and the fix of `character`, or `None` if it cannot be mistaken for YAML's syntax or for
    /// nothing.
    fn from_character(character: char) -> Option<Lookalike> {
        use Misplacement::{Anywhere, Edge, Start};
        let (name, fix, misplacement) = match character {
            '\t' | ' '..='~' => return None,
            '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", "use plain spaces", Edge),
            '\u{200b}' | '\u{2060}' => ("a zero-width space", "delete it", Anywhere),
            '\u{feff}' => ("a byte order mark", "delete it", Anywhere),
            '\u{ad}' => ("a soft hyphen", "delete it", Anywhere),
            '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                ("an invisible formatting character", "delete it", Edge)
            }
            '‘' | '’' | '“' | '”' | '„' => ("a typographic quote", "use plain quotes", Start),
            '\u{2010}'..='\u{2015}' | '\u{2212}' => ("a typographic dash", "use a plain `-`", Start),
            _ if character.is_control() => ("a control character", "delete it", Anywhere),
            _ if character.is_whitespace() => ("a typographic space", "use plain spaces", Edge),
            _ => return None,
        };
        Some(Lookalike { character, name, fix, misplacement })
    }

    fn describe_character(&self) -> String {
        format!("the line has {} (U+{:04X}); {}", self.name, u32::from(self.character), self.fix)
    }
}

/// Returns the problem and its fix if `line` has a character that is a mistake even if the parser accepts it. Also
/// reports a Markdown code fence and invalid UTF-8.
pub fn find_character_problem(line: &str) -> Option<String> {
    if line.starts_with("```") {
        return Some("the line is a Markdown code fence; delete it".to_owned());
    }
    let mut open_quote = None;
    let mut is_at_start = true;
    let mut previous_character = ' ';
    for (index, character) in line.char_indices() {
        let is_comment = open_quote.is_none() && character == '#' && matches!(previous_character, ' ' | '\t');
        if is_comment {
            break;
        }
        if character == char::REPLACEMENT_CHARACTER {
            return Some("the line is not UTF-8; save the file as UTF-8".to_owned());
        }
        if open_quote.is_some() {
            open_quote = open_quote.filter(|quote| *quote != character);
        } else if is_at_start && matches!(character, '"' | '\'') {
            open_quote = Some(character);
        } else if let Some(lookalike) = Lookalike::from_character(character) {
            let rest = &line[index + character.len_utf8()..];
            let is_at_end = rest.chars().next().is_none_or(|next| " \t:,]}".contains(next));
            let is_misplaced = match lookalike.misplacement {
                Misplacement::Anywhere => true,
                Misplacement::Edge => is_at_start || is_at_end,
                Misplacement::Start => is_at_start,
            };
            if is_misplaced {
                return Some(lookalike.describe_character());
            }
        }
        if !matches!(character, ' ' | '\t') {
            is_at_start = matches!(character, ':' | ',' | '[' | '{') || (is_at_start && character == '-');
        }
        previous_character = character;
    }
    None
}

/// Whether `line` has a tab before its first key or value.
pub fn is_indented_with_tab(line: &str) -> bool {
    line.trim_start_matches([' ', '-']).starts_with('\t')
}

/// Returns a character of `line` that can be the cause of an error in that line, and its fix.
pub fn find_character_hint(line: &str) -> Option<String> {
    if is_indented_with_tab(line) {
        return Some(
            "the line is indented with a tab, and YAML allows no tabs there; indent with spaces".to_owned(),
        );
    }
    let content = line.split_once(" #").map_or(line, |(content, _comment)| content);
    content.chars().find_map(Lookalike::from_character).map(|lookalike| lookalike.describe_character())
}
