//! Validates the request headers that a user configures. An error quotes neither the name nor the value, because a
//! misplaced separator can make a token a part of either.

use hyper::header::{self, HeaderName, HeaderValue};

/// The maximum number of headers from one origin. `HeaderMap` panics at some tens of thousands.
pub const MAX_HEADERS: usize = 100;
/// The headers that describe the body or the connection, which only the exporter can set correctly.
const MANAGED_HEADERS: [HeaderName; 5] = [
    header::CONNECTION,
    header::CONTENT_ENCODING,
    header::CONTENT_LENGTH,
    header::CONTENT_TYPE,
    header::TRANSFER_ENCODING,
];

/// The name of a header, and its value, which is marked as sensitive.
pub type Header = (HeaderName, HeaderValue);

/// Returns the header, or what is wrong with it as the predicate of a sentence.
pub fn parse_header(name: &str, value: &str) -> Result<Header, &'static str> {
    let name = HeaderName::try_from(name).map_err(|_| "has a name that is not valid in HTTP")?;
    if MANAGED_HEADERS.contains(&name) {
        return Err("is Connection, Transfer-Encoding or a Content- header, which the exporter sets itself");
    }
    let mut value =
        HeaderValue::try_from(value.trim()).map_err(|_| "has a control character in its value")?;
    value.set_sensitive(true);
    Ok((name, value))
}
