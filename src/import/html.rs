//! Restores text that was copied from the source of an HTML page.
//!
//! A GC log is ASCII, so only the references to ASCII characters and to the no-break space are decoded.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::framing::byte_search::find_any;

/// The length of `&#x0003e;`.
const MAX_REFERENCE_BYTES: usize = 9;
/// How GC logs' `->`, `"` and `<` look once they are escaped.
const ESCAPED_MARKERS: [&str; 9] = [
    "-&gt;",
    "-&#62;",
    "-&#x3e;",
    "-&#x3E;",
    "-&amp;gt;",
    "Safepoint &",
    "&lt;gc-",
    "&nbsp;GC(",
    "&nbsp;[GC",
];
/// The tags with which pages lay out a log, and their replacements.
const TAG_REPLACEMENTS: [(&str, &str); 11] = [
    ("<br>", "\n"),
    ("<br/>", "\n"),
    ("<br />", "\n"),
    ("<pre>", "\n"),
    ("</pre>", "\n"),
    ("<code>", "\n"),
    ("</code>", "\n"),
    ("<p>", "\n"),
    ("</p>", "\n"),
    ("<div>", "\n"),
    ("</div>", "\n"),
];

/// Whether `text` has an escaped character of a GC log.
pub fn is_escaped(text: &[u8]) -> bool {
    text.find_byte(b'&').is_some() && ESCAPED_MARKERS.iter().any(|marker| text.contains_str(marker))
}

/// Replaces the tags that break lines with newlines, and decodes the character references.
pub fn convert_to_text(html: &[u8]) -> Cow<'_, [u8]> {
    if html.find_byte(b'<').is_none() {
        return decode_references(html);
    }
    let text = TAG_REPLACEMENTS
        .iter()
        .fold(html.to_vec(), |text, (tag, replacement)| text.replace(tag, replacement));
    decode_references(&text).into_owned().into()
}

/// Decodes the character references of `text`, including those that were escaped twice.
pub fn decode_references(text: &[u8]) -> Cow<'_, [u8]> {
    if find_any(text, 0, *b"&").is_none() {
        return text.into();
    }
    let mut parts = text.split_str("&");
    let mut decoded_text = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let part = part.trim_prefix(b"amp;");
        let (byte, rest) = parse_reference(part).unwrap_or((b'&', part));
        decoded_text.push(byte);
        decoded_text.extend_from_slice(rest);
    }
    decoded_text.into()
}

/// Parses the reference after an `&`. Returns its character and the text after it.
fn parse_reference(text: &[u8]) -> Option<(u8, &[u8])> {
    let length = text.iter().take(MAX_REFERENCE_BYTES).position(|&byte| byte == b';')?;
    let parse_code = |digits: &[u8], radix| u8::from_str_radix(digits.to_str().ok()?, radix).ok();
    let byte = match &text[..length] {
        b"gt" => b'>',
        b"lt" => b'<',
        b"quot" => b'"',
        b"apos" => b'\'',
        b"nbsp" | b"#160" | b"#xa0" | b"#xA0" => b' ',
        [b'#', b'x' | b'X', digits @ ..] => parse_code(digits, 16).filter(u8::is_ascii)?,
        [b'#', digits @ ..] => parse_code(digits, 10).filter(u8::is_ascii)?,
        _ => return None,
    };
    Some((byte, &text[length + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_decoded_and_other_ampersands_are_kept() {
        let html = b"9M-&gt;1M &#34;a&#x22; -&amp;gt; a&b &amp; &#999;<br>next";
        assert_eq!(convert_to_text(html).as_bstr(), "9M->1M \"a\" -> a&b & &#999;\nnext");
    }

    #[test]
    fn block_elements_end_a_line() {
        assert_eq!(convert_to_text(b"<p>a</p><div>b</div>").as_bstr(), "\na\n\nb\n");
    }
}
