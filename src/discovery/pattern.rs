//! Parses path patterns: shell wildcards, `{label}`, HotSpot's `%p`, `%t` and `%hn`, and OpenJ9's tokens.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};

use super::rotated_name::list_base_names;
use super::sequence_name::{SEQUENCE_PLACEHOLDER, infer_sequence_name};

/// The text that the JVM substitutes for `%t`.
const START_TIME_REGEX: &str = r"[0-9]{4}-[0-9]{2}-[0-9]{2}_[0-9]{2}-[0-9]{2}-[0-9]{2}";
/// The text that the JVM substitutes for `%p`. JDK 8 writes `pid1234`.
const PROCESS_ID_REGEX: &str = "(?:pid)?[0-9]+";
/// The text that OpenJ9 substitutes for `%seq` and `#`. It also matches a log's sequence name, and a literal `#`.
const SEQUENCE_REGEX: &str = "[0-9]{3,4}|%seq|#";
/// OpenJ9's tokens that distinguish runs, with their regular expressions. HotSpot leaves these tokens unchanged or
/// substitutes only their start, so each expression also matches the result of that.
const OPENJ9_RUN_TOKENS: [(&str, &str); 9] = [
    ("%pid", "[0-9]+|(?:pid)?[0-9]+id"),
    ("%tick", "[0-9]+|[0-9_-]{19}ick"),
    ("%Y", "[0-9]{4}|%Y"),
    ("%y", "[0-9]{2}|%y"),
    ("%m", "[0-9]{2}|%m"),
    ("%d", "[0-9]{2}|%d"),
    ("%H", "[0-9]{2}|%H"),
    ("%M", "[0-9]{2}|%M"),
    ("%S", "[0-9]{2}|%S"),
];
const UTF8_CHARACTER_REGEX: &str = r"[^\x80-\xbf][\x80-\xbf]*";
/// The maximum length of a pattern, which is that of a path on Linux.
const MAX_PATTERN_BYTES: usize = 4096;
/// The maximum number of wildcards in a pattern. Extracting captures takes time that is quadratic in their number.
const MAX_WILDCARDS: usize = 32;

/// Why a pattern is invalid.
#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    /// A brace is unmatched, or encloses no label name.
    #[error("braces must hold a label name of letters, digits and `_`, as in {{app}}")]
    InvalidBraces,
    /// The pattern is empty or ends with `..`.
    #[error("it must end with a file's name")]
    NoFileName,
    /// A label is used twice.
    #[error("{{{0}}} appears twice; use `*` for the second")]
    RepeatedLabel(String),
    /// The pattern is longer than [`MAX_PATTERN_BYTES`]. The field is its length.
    #[error("it has {0} bytes, and the limit is {MAX_PATTERN_BYTES} bytes; shorten it")]
    TooLong(usize),
    /// The pattern has more than [`MAX_WILDCARDS`] wildcards. The field is their number.
    #[error("it has {0} wildcards, and the limit is {MAX_WILDCARDS} wildcards; use fewer")]
    TooManyWildcards(usize),
    /// The pattern returns to a parent directory in several places after a wildcard, which multiplies the matches.
    #[error("`..` follows a wildcard in {0} places, and the limit is 1; name the directory without `..`")]
    RepeatedParent(usize),
    /// The regular expression exceeds the library's size limit.
    #[error("it is too complex: {0}")]
    Regex(#[from] regex::Error),
}

/// A wildcard within a file name.
#[derive(Clone, Debug)]
enum Wildcard {
    /// `*`, `?`, `%hn` or `%uid`.
    Anonymous,
    /// `{label}`.
    Label(String),
    /// `%p`, `%t` or another token that distinguishes the runs of one target.
    RunPlaceholder(&'static str),
    /// `%seq` or `#`, which distinguishes the files of one log.
    Sequence(&'static str),
}

/// A file name with wildcards.
#[derive(Clone, Debug)]
pub(super) struct Glob {
    /// Has one capture group for each of `wildcards`.
    regex: Regex,
    wildcards: Vec<Wildcard>,
    /// The text before the first wildcard.
    pub prefix: Vec<u8>,
}

/// One component of a pattern.
#[derive(Clone, Debug)]
pub(super) enum Segment {
    Literal(OsString),
    Glob(Glob),
    /// `**`, which matches any number of directories.
    Recursive,
}

/// A parsed pattern.
#[derive(Clone, Debug)]
pub struct Pattern {
    path: PathBuf,
    pub(super) segments: Vec<Segment>,
}

impl Pattern {
    /// Parses `text`. A relative `text` starts from `directory`, in whose name no character is a wildcard. A final `**`
    /// is treated as `**/*`.
    pub fn new(directory: &Path, text: &Path) -> Result<Pattern, PatternError> {
        text.file_name().ok_or(PatternError::NoFileName)?;
        check_complexity(text)?;
        let mut pattern = Pattern::from_literal(if text.is_absolute() { Path::new("") } else { directory });
        for component in text.components().filter(|component| *component != Component::CurDir) {
            pattern.path.push(component);
            pattern.segments.push(parse_segment(component.as_os_str())?);
        }
        if matches!(pattern.segments.last(), Some(Segment::Recursive)) {
            pattern.segments.push(parse_segment(OsStr::new("*"))?);
        }
        let names: Vec<&str> = pattern.list_label_names().collect();
        match names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
            Some((_, name)) => Err(PatternError::RepeatedLabel((*name).to_owned())),
            None => Ok(pattern),
        }
    }

    /// Returns the pattern that matches only `path`, whatever characters that has.
    pub fn from_literal(path: &Path) -> Pattern {
        let components = path.components().filter(|component| *component != Component::CurDir);
        let segments = components.clone().map(|component| Segment::Literal(component.as_os_str().to_owned()));
        Pattern { segments: segments.collect(), path: components.collect() }
    }

    /// Returns the pattern's text.
    pub fn as_path(&self) -> &Path {
        &self.path
    }

    /// Lists the names of the labels that the pattern captures.
    pub fn list_label_names(&self) -> impl Iterator<Item = &str> {
        self.list_wildcards().filter_map(|wildcard| match wildcard {
            Wildcard::Label(name) => Some(name.as_str()),
            Wildcard::Anonymous | Wildcard::RunPlaceholder(_) | Wildcard::Sequence(_) => None,
        })
    }

    /// Whether the pattern can match more than one target.
    pub fn can_match_many_targets(&self) -> bool {
        self.segments.iter().any(|segment| matches!(segment, Segment::Recursive))
            || self
                .list_wildcards()
                .any(|wildcard| matches!(wildcard, Wildcard::Anonymous | Wildcard::Label(_)))
    }

    /// Whether creating or removing `path` can change what the pattern matches. Makes no system call.
    pub fn is_affected_by(&self, path: &Path) -> bool {
        let mut names = path.iter().map(OsStr::as_bytes);
        for segment in &self.segments {
            let Some(name) = names.next() else { return true };
            let mut candidates = std::iter::once(name).chain(list_base_names(name).map(|base| base.name));
            let is_match = match segment {
                Segment::Literal(literal) => candidates.any(|candidate| literal.as_bytes() == candidate),
                Segment::Glob(glob) => candidates.any(|candidate| glob.is_match(candidate)),
                Segment::Recursive => return true,
            };
            if !is_match {
                return false;
            }
        }
        names.next().is_none()
    }

    /// Whether the pattern's own text can be the path of a file, because it has wildcards but none is `*`.
    pub(super) fn can_be_literal(&self) -> bool {
        self.list_wildcards().next().is_some() && !self.path.as_os_str().as_bytes().contains(&b'*')
    }

    fn list_wildcards(&self) -> impl Iterator<Item = &Wildcard> {
        self.segments.iter().flat_map(|segment| match segment {
            Segment::Glob(glob) => glob.wildcards.as_slice(),
            Segment::Literal(_) | Segment::Recursive => &[],
        })
    }
}

impl Glob {
    /// Whether `name` matches. As in a shell, a wildcard does not match a leading dot.
    pub fn is_match(&self, name: &[u8]) -> bool {
        (!name.starts_with(b".") || !self.prefix.is_empty()) && self.regex.is_match(name)
    }

    /// Whether all wildcards are `*`, `?` or `%hn`, and so say nothing about the text that they match.
    pub fn is_anonymous(&self) -> bool {
        self.wildcards.iter().all(|wildcard| matches!(wildcard, Wildcard::Anonymous))
    }

    /// Returns the sequence name of the log that the file `name` in `directory` belongs to, if the glob has `%seq` or
    /// `#`, or if an anonymous wildcard matches a number that OpenJ9's rotation gave.
    pub fn find_sequence_name(&self, name: &[u8], directory: &Path) -> Option<Vec<u8>> {
        if !self.wildcards.iter().any(|wildcard| matches!(wildcard, Wildcard::Sequence(_))) {
            return infer_sequence_name(name, directory).filter(|sequence_name| {
                let mut labels = Vec::new();
                self.capture_labels(sequence_name, &mut labels);
                let is_captured =
                    labels.iter().any(|(_, value)| value.as_bytes().contains_str(SEQUENCE_PLACEHOLDER));
                self.is_match(sequence_name) && !is_captured
            });
        }
        let captures = self.regex.captures(name)?;
        let mut sequence_name = name.to_vec();
        for (index, wildcard) in self.wildcards.iter().enumerate().rev() {
            let group = captures.get(index + 1)?;
            if matches!(wildcard, Wildcard::Sequence(_)) && group.as_bytes() != b"#" {
                sequence_name.splice(group.range(), SEQUENCE_PLACEHOLDER.iter().copied());
            }
        }
        Some(sequence_name)
    }

    /// Appends the name and value of each `{label}` in `name` to `labels`. Returns `name` with the text that `%p`, `%t`
    /// or one of OpenJ9's run or sequence tokens matched replaced by that placeholder.
    pub fn capture_labels(&self, name: &[u8], labels: &mut Vec<(String, String)>) -> OsString {
        let mut target_name = Vec::new();
        let mut copied_length = 0;
        let captures = self.regex.captures(name);
        let groups = captures.iter().flat_map(|captures| captures.iter().skip(1).flatten());
        for (wildcard, group) in self.wildcards.iter().zip(groups) {
            match wildcard {
                Wildcard::Anonymous => {}
                Wildcard::Label(label) => labels.push((label.clone(), escape_non_utf8(group.as_bytes()))),
                Wildcard::RunPlaceholder(placeholder) | Wildcard::Sequence(placeholder) => {
                    target_name.extend(&name[copied_length..group.start()]);
                    target_name.extend(placeholder.as_bytes());
                    copied_length = group.end();
                }
            }
        }
        target_name.extend(&name[copied_length..]);
        OsString::from_vec(target_name)
    }
}

/// Converts part of a path to a label value. A byte that is not UTF-8 becomes `\xNN`, so that paths stay distinct.
pub fn escape_non_utf8(bytes: &[u8]) -> String {
    bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// Rejects a pattern `text` that would be slow to compile or to search for.
fn check_complexity(text: &Path) -> Result<(), PatternError> {
    if text.as_os_str().len() > MAX_PATTERN_BYTES {
        return Err(PatternError::TooLong(text.as_os_str().len()));
    }
    let mut wildcard_count = 0;
    let mut ascent_count = 0;
    let mut previous_component = None;
    for component in text.components() {
        let begins_ascent = component == Component::ParentDir && previous_component != Some(component);
        if begins_ascent && wildcard_count > 0 {
            ascent_count += 1;
        }
        wildcard_count += count_wildcards(component.as_os_str())?;
        previous_component = Some(component);
    }
    if wildcard_count > MAX_WILDCARDS {
        return Err(PatternError::TooManyWildcards(wildcard_count));
    }
    if ascent_count > 1 {
        return Err(PatternError::RepeatedParent(ascent_count));
    }
    Ok(())
}

/// Returns the number of wildcards in the path component `name`.
fn count_wildcards(name: &OsStr) -> Result<usize, PatternError> {
    if name == "**" {
        return Ok(1);
    }
    let mut wildcard_count = 0;
    let mut remaining = name.as_bytes();
    while let [_, after_first_byte @ ..] = remaining {
        if let Some((_, _, after_wildcard)) = parse_wildcard(remaining)? {
            wildcard_count += 1;
            remaining = after_wildcard;
        } else {
            remaining = after_first_byte;
        }
    }
    Ok(wildcard_count)
}

/// Parses one path component of a pattern: `**`, a literal name, or a glob with one regex group for each wildcard.
fn parse_segment(name: &OsStr) -> Result<Segment, PatternError> {
    if name == "**" {
        return Ok(Segment::Recursive);
    }
    let mut expression = String::new();
    let mut wildcards = Vec::new();
    let mut prefix = Vec::new();
    let mut remaining = name.as_bytes();
    while let [first_byte, after_first_byte @ ..] = remaining {
        if let Some((wildcard, group, after_wildcard)) = parse_wildcard(remaining)? {
            expression += &format!("({group})");
            wildcards.push(wildcard);
            remaining = after_wildcard;
        } else {
            expression += &format!(r"\x{first_byte:02x}");
            if wildcards.is_empty() {
                prefix.push(*first_byte);
            }
            remaining = after_first_byte;
        }
    }
    if wildcards.is_empty() {
        return Ok(Segment::Literal(name.to_owned()));
    }
    let regex =
        RegexBuilder::new(&format!("^{expression}$")).unicode(false).dot_matches_new_line(true).build()?;
    Ok(Segment::Glob(Glob { regex, wildcards, prefix }))
}

/// A wildcard, its regular expression, and the text after it.
type ParsedWildcard<'a> = (Wildcard, &'static str, &'a [u8]);

/// Parses the wildcard that `text` begins with, if any.
fn parse_wildcard(text: &[u8]) -> Result<Option<ParsedWildcard<'_>>, PatternError> {
    for (token, regex) in OPENJ9_RUN_TOKENS {
        if let Some(rest) = text.strip_prefix(token.as_bytes()) {
            return Ok(Some((Wildcard::RunPlaceholder(token), regex, rest)));
        }
    }
    Ok(Some(match text {
        [b'%', b's', b'e', b'q', rest @ ..] => (Wildcard::Sequence("%seq"), SEQUENCE_REGEX, rest),
        [b'%', b'#', rest @ ..] => (Wildcard::Sequence("%#"), SEQUENCE_REGEX, rest),
        [b'#', rest @ ..] => (Wildcard::Sequence("#"), SEQUENCE_REGEX, rest),
        [b'*', rest @ ..] => (Wildcard::Anonymous, ".*", rest),
        [b'?', rest @ ..] => (Wildcard::Anonymous, UTF8_CHARACTER_REGEX, rest),
        [b'%', b'p', rest @ ..] => (Wildcard::RunPlaceholder("%p"), PROCESS_ID_REGEX, rest),
        [b'%', b't', rest @ ..] => (Wildcard::RunPlaceholder("%t"), START_TIME_REGEX, rest),
        [b'%', b'h', b'n', rest @ ..] | [b'%', b'u', b'i', b'd', rest @ ..] => {
            (Wildcard::Anonymous, ".+", rest)
        }
        [b'{', rest @ ..] => {
            let length =
                rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
            let ([_, ..], [b'}', after_brace @ ..]) = rest.split_at(length) else {
                return Err(PatternError::InvalidBraces);
            };
            (Wildcard::Label(escape_non_utf8(&rest[..length])), ".*", after_brace)
        }
        _ => return Ok(None),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pattern_is_affected_by_its_ancestors_matches_and_their_archives() {
        let pattern = Pattern::new(Path::new("/logs"), Path::new("{app}/gc-%p.log")).unwrap();
        for path in ["/logs", "/logs/shop", "/logs/shop/gc-7.log", "/logs/shop/gc-7.log.0.current"] {
            assert!(pattern.is_affected_by(Path::new(path)), "{path}");
        }
        for path in ["/other", "/logs/shop/app.log", "/logs/shop/gc-7.log/child"] {
            assert!(!pattern.is_affected_by(Path::new(path)), "{path}");
        }
    }
}
