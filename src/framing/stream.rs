//! Splits off the prefix that names a line's stream, in output that merges several containers.
//!
//! Only prefixes with a known syntax name a stream, because any other can have a part that changes with each line.

use super::byte_search::{find_any, limit_length};
use super::normalize;

/// The search for the end of a prefix stops after this many bytes.
const MAX_PREFIX_LENGTH: usize = 384;

/// Returns the name of the stream that `line` belongs to, and the line without its prefix.
///
/// The name is empty unless the line begins like `shop-1  | `, as in Docker Compose's output, or like
/// `[pod/shop-5d4/app] `, as in that of `kubectl logs --prefix`.
pub fn split_stream_prefix(line: &[u8]) -> (&[u8], &[u8]) {
    split_kubectl_prefix(line).or_else(|| split_compose_prefix(line)).unwrap_or((&[], line))
}

/// Splits `[pod/shop-5d4/app] text` into `shop-5d4/app` and `text`.
fn split_kubectl_prefix(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = line.strip_prefix(b"[pod/")?;
    let (name, rest) = rest.split_at(find_any(limit_length(rest, MAX_PREFIX_LENGTH), 0, *b"]")?);
    Some((name, rest["]".len()..].trim_prefix(b" ")))
}

/// Splits `shop-1  | text` into `shop-1` and `text`. Colour codes can surround the prefix.
fn split_compose_prefix(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = normalize::trim_leading_colours(line);
    if !line.first()?.is_ascii_alphabetic() {
        return None;
    }
    let is_name_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'@');
    let (name, rest) = line.split_at(line.iter().take_while(is_name_byte).count());
    let rest = rest.strip_prefix(b" ")?.trim_ascii_start().strip_prefix(b"|")?;
    let text = normalize::trim_leading_colours(rest).trim_prefix(b" ");
    Some((name, normalize::trim_leading_colours(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_prefixes_of_compose_and_kubectl_name_a_stream() {
        for (line, expected_name, expected_text) in [
            ("shop-1  |    [Eden: 1M]", "shop-1", "   [Eden: 1M]"),
            ("\x1b[36mshop_1 |\x1b[0m GC(1)", "shop_1", "GC(1)"),
            ("\x1b[36mshop-1 | \x1b[0mGC(1)", "shop-1", "GC(1)"),
            ("[pod/shop-5d4/app] [1.0s] GC(1)", "shop-5d4/app", "[1.0s] GC(1)"),
            ("1234 | GC(1)", "", "1234 | GC(1)"),
            ("Jan 08 12:00:01 | GC(1)", "", "Jan 08 12:00:01 | GC(1)"),
        ] {
            let expected = (expected_name.as_bytes(), expected_text.as_bytes());
            assert_eq!(split_stream_prefix(line.as_bytes()), expected, "{line}");
        }
    }
}
