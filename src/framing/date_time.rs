//! Recognizes the ISO 8601 date and time with which both HotSpot and container runtimes begin a line.

/// Whether `text` begins like `2027-01-02T17:14:19`. Only the first digit and the separators are tested.
#[inline]
pub fn starts_with_date_time(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', _, _, b':', _, _, b':', ..])
}
