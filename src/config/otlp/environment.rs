//! [`OtelEnvironment`]: reads OpenTelemetry's standard environment variables.
//!
//! As the specification requires, an empty variable is unset, the names of choices ignore case, a variable with
//! `METRICS_` in its name overrides the general one, and an invalid value is ignored with a warning.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use hyper::HeaderMap;
use percent_encoding::percent_decode_str;

use super::endpoint::OtlpEndpoint;
use super::headers::{MAX_HEADERS, parse_header};
use super::{ClientTlsFiles, HistogramForm, MAX_DURATION, RequestCompression, is_valid_duration};
use crate::escape::abbreviate_text;

const BASE_ENDPOINT_VARIABLE: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

/// A variable that is set.
struct Variable {
    name: String,
    value: String,
}

/// The reader of the variables, with its warnings about those that it has read.
#[derive(Default)]
pub struct OtelEnvironment {
    warnings: Vec<String>,
}

impl OtelEnvironment {
    pub fn into_warnings(self) -> Vec<String> {
        self.warnings
    }

    /// Returns the endpoint, or `None` if none is set or the export of metrics is turned off. The error says why an
    /// endpoint that is set cannot be used.
    pub fn read_endpoint() -> Result<Option<OtlpEndpoint>, String> {
        let Some(variable) = find_exporter_variable("ENDPOINT") else { return Ok(None) };
        if is_export_disabled() {
            return Ok(None);
        }
        if let Some(protocol) = find_exporter_variable("PROTOCOL")
            && protocol.value.eq_ignore_ascii_case("grpc")
        {
            return Err(format!(
                "{} is grpc, but the exporter supports only http/protobuf; give --otlp.endpoint the receiver's HTTP \
                 address, which usually ends in :4318/v1/metrics",
                protocol.name
            ));
        }
        let mut endpoint = OtlpEndpoint::from_url(&variable.value)
            .map_err(|problem| format!("{} {problem}; correct it, or set --otlp.endpoint", variable.name))?;
        if variable.name == BASE_ENDPOINT_VARIABLE {
            endpoint.append_metrics_path();
        }
        Ok(Some(endpoint))
    }

    /// Warns about a protocol or a temporality other than the one that the exporter has.
    pub fn check_fixed_choices(&mut self) {
        self.read_choice(find_exporter_variable("PROTOCOL"), &["http/protobuf"]);
        let temporality = find_variable("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE");
        self.read_choice(temporality, &["cumulative"]);
    }

    /// Returns the valid headers.
    pub fn read_headers(&mut self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        let Some(variable) = find_exporter_variable("HEADERS") else { return headers };
        for (index, (name, value)) in self.read_pairs(&variable).into_iter().enumerate() {
            if index == MAX_HEADERS {
                self.warnings.push(format!("ignoring all but {MAX_HEADERS} entries of {}", variable.name));
                break;
            }
            match parse_header(&name, &value) {
                Ok((name, value)) => _ = headers.insert(name, value),
                Err(problem) => {
                    self.warnings.push(format!(
                        "ignoring entry {} of {}, which {problem}",
                        index + 1,
                        variable.name
                    ));
                }
            }
        }
        headers
    }

    pub fn read_interval(&mut self) -> Option<Duration> {
        self.read_milliseconds(find_variable("OTEL_METRIC_EXPORT_INTERVAL")?)
    }

    pub fn read_timeout(&mut self) -> Option<Duration> {
        self.read_milliseconds(find_exporter_variable("TIMEOUT")?)
    }

    /// Returns `OTEL_RESOURCE_ATTRIBUTES`, with `OTEL_SERVICE_NAME` as `service.name`.
    pub fn read_resource_attributes(&mut self) -> BTreeMap<String, String> {
        let pairs =
            find_variable("OTEL_RESOURCE_ATTRIBUTES").map_or_default(|variable| self.read_pairs(&variable));
        let service_name =
            find_variable("OTEL_SERVICE_NAME").map(|variable| ("service.name".to_owned(), variable.value));
        let mut attributes = BTreeMap::new();
        for (name, value) in pairs.into_iter().chain(service_name).filter(|(_, value)| !value.is_empty()) {
            attributes.insert(name, value);
        }
        attributes
    }

    pub fn read_compression(&mut self) -> RequestCompression {
        match self.read_choice(find_exporter_variable("COMPRESSION"), &["none", "gzip"]) {
            Some("gzip") => RequestCompression::Gzip,
            _ => RequestCompression::None,
        }
    }

    pub fn read_histogram_form(&mut self) -> HistogramForm {
        const EXPONENTIAL: &str = "base2_exponential_bucket_histogram";
        let variable = find_variable("OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION");
        match self.read_choice(variable, &["explicit_bucket_histogram", EXPONENTIAL]) {
            Some(EXPONENTIAL) => HistogramForm::Exponential,
            _ => HistogramForm::Explicit,
        }
    }

    pub fn read_tls_files() -> ClientTlsFiles {
        let read_path = |suffix| find_exporter_variable(suffix).map(|variable| PathBuf::from(variable.value));
        ClientTlsFiles {
            trusted_certificates: read_path("CERTIFICATE"),
            client_certificate: read_path("CLIENT_CERTIFICATE"),
            client_key: read_path("CLIENT_KEY"),
        }
    }

    /// Returns the one of `choices` that `variable` names. Warns if it names none.
    fn read_choice(&mut self, variable: Option<Variable>, choices: &[&'static str]) -> Option<&'static str> {
        let variable = variable?;
        let choice = choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(&variable.value));
        if choice.is_none() {
            self.warn_about_value(&variable, &choices.join(" or "));
        }
        choice
    }

    fn read_milliseconds(&mut self, variable: Variable) -> Option<Duration> {
        let duration = variable.value.parse().ok().map(Duration::from_millis);
        let duration = duration.filter(|duration| is_valid_duration(*duration));
        if duration.is_none() {
            self.warn_about_value(&variable, &format!("1 to {} milliseconds", MAX_DURATION.as_millis()));
        }
        duration
    }

    /// Returns the pairs of `variable`. If its syntax is invalid, warns without quoting it and returns none.
    fn read_pairs(&mut self, variable: &Variable) -> Vec<(String, String)> {
        parse_pairs(&variable.value).unwrap_or_else(|| {
            self.warnings.push(format!(
                "ignoring {}; expected NAME=VALUE,NAME=VALUE, with %2C for a comma in a value",
                variable.name
            ));
            Vec::new()
        })
    }

    fn warn_about_value(&mut self, variable: &Variable, expected: &str) {
        let value = abbreviate_text(&variable.value);
        self.warnings.push(format!("ignoring {}, which is {value:?}; expected {expected}", variable.name));
    }
}

/// Whether `OTEL_SDK_DISABLED` is true, or `OTEL_METRICS_EXPORTER` is a list without `otlp`.
fn is_export_disabled() -> bool {
    let is_true = |variable: Variable| variable.value.eq_ignore_ascii_case("true");
    let lacks_otlp =
        |variable: Variable| !variable.value.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp"));
    find_variable("OTEL_SDK_DISABLED").is_some_and(is_true)
        || find_variable("OTEL_METRICS_EXPORTER").is_some_and(lacks_otlp)
}

fn find_variable(name: &str) -> Option<Variable> {
    let value = env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then(|| Variable { name: name.to_owned(), value })
}

/// Returns `OTEL_EXPORTER_OTLP_METRICS_{suffix}`, or else `OTEL_EXPORTER_OTLP_{suffix}`.
fn find_exporter_variable(suffix: &str) -> Option<Variable> {
    find_variable(&format!("OTEL_EXPORTER_OTLP_METRICS_{suffix}"))
        .or_else(|| find_variable(&format!("OTEL_EXPORTER_OTLP_{suffix}")))
}

/// Parses `NAME=VALUE,NAME=VALUE` with percent-encoded values. Returns `None` if an entry has no name or no `=`.
pub fn parse_pairs(text: &str) -> Option<Vec<(String, String)>> {
    let decode_part = |part: &str| percent_decode_str(part.trim()).decode_utf8_lossy().into_owned();
    let mut pairs = Vec::new();
    for entry in text.split(',').filter(|entry| !entry.trim().is_empty()) {
        let (name, value) = entry.split_once('=').filter(|(name, _)| !name.trim().is_empty())?;
        pairs.push((decode_part(name), decode_part(value)));
    }
    Some(pairs)
}
