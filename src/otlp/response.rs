//! Interprets a receiver's response as the OTLP specification requires. It does no I/O.
//!
//! A receiver's message can repeat the request's credentials, so those are removed before it is logged.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime};

use hyper::StatusCode;
use hyper::header::{self, HeaderMap, HeaderName};
use opentelemetry_proto::tonic::collector::metrics::v1::{
    ExportMetricsPartialSuccess, ExportMetricsServiceResponse,
};
use percent_encoding::percent_decode_str;
use prost::Message;

use super::error::Error;
use crate::config::OtlpConfig;
use crate::sorting::CompactSort;

pub const PROTOBUF_CONTENT_TYPE: &str = "application/x-protobuf";
/// The longest `Retry-After` that is obeyed, so that one wrong header cannot end the pushes.
const MAX_RETRY_AFTER: Duration = Duration::from_mins(10);
/// A receiver's message is cut to this length.
const MAX_MESSAGE_BYTES: usize = 500;
/// The replacement of a secret. It is one byte long, so that no replacement makes a message longer.
const HIDDEN_TEXT: &str = "*";

/// Returns the receiver's warning about an accepted request, which is usually empty, or why it was not accepted.
pub fn interpret_response(
    status: StatusCode,
    headers: &HeaderMap,
    body: &[u8],
    config: &OtlpConfig,
) -> Result<String, Error> {
    let content_type = get_header_text(headers, header::CONTENT_TYPE).unwrap_or_default();
    if !status.is_success() {
        // Only a complaint about the data is quoted. Other messages tend to be about the credentials.
        let message = match status {
            StatusCode::BAD_REQUEST => redact_message(&decode_error_message(content_type, body), config),
            _ => String::new(),
        };
        return Err(Error::Status { status, retry_after: parse_retry_after(headers), message });
    }
    if content_type.starts_with("text/html") && !body.is_empty() {
        return Err(Error::InvalidResponse("is an HTML page"));
    }
    // Some receivers answer with JSON or plain text, which does not report a partial success.
    let response = ExportMetricsServiceResponse::decode(body).unwrap_or_default();
    let partial_success = response.partial_success.unwrap_or_default();
    let message = redact_message(&partial_success.error_message, config);
    match u64::try_from(partial_success.rejected_data_points) {
        Ok(point_count) if point_count > 0 => Err(Error::RejectedPoints { point_count, message }),
        _ => Ok(message),
    }
}

fn get_header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// Returns the delay in `Retry-After`, which is a number of seconds or a date. A date is compared with the response's
/// `Date` if it has one, because the two clocks can differ.
fn parse_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let parse_date = |name| httpdate::parse_http_date(get_header_text(headers, name)?).ok();
    let delay = match get_header_text(headers, header::RETRY_AFTER)?.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => {
            let response_time = parse_date(header::DATE).unwrap_or_else(SystemTime::now);
            parse_date(header::RETRY_AFTER)?.duration_since(response_time).ok()?
        }
    };
    Some(delay.min(MAX_RETRY_AFTER))
}

/// Returns the message in the body of an error response, which is a `google.rpc.Status` or plain text.
fn decode_error_message(content_type: &str, body: &[u8]) -> String {
    if content_type.starts_with(PROTOBUF_CONTENT_TYPE) {
        // The protobuf crate lacks `Status`. Its code and message have the numbers and wire types of these two fields.
        ExportMetricsPartialSuccess::decode(body).unwrap_or_default().error_message
    } else {
        String::from_utf8_lossy(body).into_owned()
    }
}

/// Returns the start of `message`, without any of the possible secrets of `config`.
fn redact_message(message: &str, config: &OtlpConfig) -> String {
    let mut message = message.trim().to_owned();
    if message.is_empty() {
        return message;
    }
    for secret in list_possible_secrets(config) {
        message = message.replace(&secret, HIDDEN_TEXT);
    }
    // Cutting before the replacement could leave the start of a secret.
    message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
    message
}

/// Lists the words of the headers' values, and the URL's credentials, path and query values, the longest first.
fn list_possible_secrets(config: &OtlpConfig) -> Vec<String> {
    let endpoint = &config.endpoint;
    let mut secrets = Vec::new();
    for value in config.headers.values() {
        secrets.extend(String::from_utf8_lossy(value.as_bytes()).split_whitespace().map(str::to_owned));
    }
    secrets.extend(endpoint.credentials.iter().flat_map(|text| text.splitn(2, ':')).map(str::to_owned));
    let (path, query) = endpoint.path_and_query.split_once('?').unwrap_or((&endpoint.path_and_query, ""));
    let query_values = query.split('&').map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
    for text in query_values.chain([path.trim_prefix('/')]) {
        secrets.push(text.to_owned());
        secrets.push(percent_decode_str(text).decode_utf8_lossy().into_owned());
    }
    secrets.retain(|secret| !secret.is_empty());
    secrets.sort_compactly_by_key(|secret| Reverse(secret.len()));
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_retry_after_accepts_seconds_and_dates_up_to_limit() {
        for (value, expected_seconds) in [
            ("7", Some(7)),
            ("18446744073709551615", Some(600)),
            ("Fri, 08 Jan 2027 08:00:30 GMT", Some(30)),
            ("Fri, 08 Jan 2027 07:59:00 GMT", None),
            ("-1", None),
            ("soon", None),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(header::DATE, "Fri, 08 Jan 2027 08:00:00 GMT".parse().unwrap());
            headers.insert(header::RETRY_AFTER, value.parse().unwrap());
            assert_eq!(parse_retry_after(&headers), expected_seconds.map(Duration::from_secs), "{value}");
        }
    }
}
