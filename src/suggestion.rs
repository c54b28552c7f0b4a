//! Suggests a valid name for a misspelled key or value, for a "did you mean" hint.

/// A name with a lower similarity is another word and not a misspelling. 1 means equal, and 0 nothing in common.
const MIN_SIMILARITY: f64 = 0.4;
/// A longer name is similar to no valid one, and is not compared.
const MAX_NAME_BYTES: usize = 256;

/// Returns the one of `valid_names` that is most similar to `unknown_name`, ignoring case. Returns `None` if none is
/// similar enough, because a wrong hint is worse than no hint.
pub fn find_similar_name<'a>(unknown_name: &str, valid_names: &[&'a str]) -> Option<&'a str> {
    if unknown_name.len() > MAX_NAME_BYTES {
        return None;
    }
    let lowercase_name = unknown_name.to_lowercase();
    // Unlike Jaro's similarity, this does not favour a long name that merely contains the same letters.
    let compute_similarity =
        |name: &str| strsim::normalized_damerau_levenshtein(&lowercase_name, &name.to_lowercase());
    let candidates = valid_names.iter().map(|&name| (compute_similarity(name), name));
    let (similarity, name) = candidates.max_by(|left, right| left.0.total_cmp(&right.0))?;
    (similarity >= MIN_SIMILARITY).then_some(name)
}

/// Returns a space and a question in parentheses that suggests the result of [`find_similar_name`], or an empty string.
pub fn format_suggestion(unknown_name: &str, valid_names: &[&str]) -> String {
    find_similar_name(unknown_name, valid_names).map_or_default(|name| format!(" (did you mean `{name}`?)"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_misspelling_gets_a_suggestion() {
        let valid_names = ["log", "name", "labels", "pause_p99_seconds"];
        for (unknown_name, expected) in [
            ("lgo", Some("log")),
            ("LABLES", Some("labels")),
            ("pause_p99", Some("pause_p99_seconds")),
            ("path", None),
            ("file", None),
            ("", None),
        ] {
            assert_eq!(find_similar_name(unknown_name, &valid_names), expected, "{unknown_name}");
        }
    }
}
