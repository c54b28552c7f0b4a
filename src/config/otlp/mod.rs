//! Resolves the settings of the OTLP push from the flags, the key `otlp` and OpenTelemetry's environment variables.
//!
//! [`OtlpSettings::from_flags_and_section`] is the entry point. A flag overrides the file, and the file overrides the variables. An
//! invalid flag or key is an [`Error`]. An invalid `OTEL_*` variable is only a warning, because an operator can set it
//! for every container of a pod. No error or warning quotes a header or a URL.

mod endpoint;
mod environment;
mod headers;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use hyper::HeaderMap;
use serde::Deserialize;

pub use self::endpoint::OtlpEndpoint;
use self::environment::{OtelEnvironment, parse_pairs};
use self::headers::{Header, MAX_HEADERS, parse_header};
use super::Error;
use super::source::find_common_label_name_problem;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(60);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest interval and the longest timeout.
const MAX_DURATION: Duration = Duration::from_hours(24);

/// The flags that override the keys under `otlp`. The comments of the fields are the help text.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct OtlpFlags {
    /// Push the metrics over OTLP/HTTP to this URL, which usually ends in :4318/v1/metrics. The standard OTEL_* variables also apply
    #[arg(
        long = "otlp.endpoint",
        value_name = "URL",
        env = "GC_EXPORTER_OTLP_ENDPOINT",
        hide_env_values = true
    )]
    pub otlp_endpoint: Option<String>,
    /// The time between two pushes [default: 60s]
    #[arg(long = "otlp.interval", value_name = "DURATION", env = "GC_EXPORTER_OTLP_INTERVAL", value_parser = humantime::parse_duration)]
    pub otlp_interval: Option<Duration>,
    /// Labels to add to every pushed series, separated by commas
    #[arg(long = "otlp.labels", value_name = "NAME=VALUE", env = "GC_EXPORTER_OTLP_LABELS")]
    pub otlp_labels: Option<String>,
}

/// The keys under `otlp`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OtlpSection {
    endpoint: Option<String>,
    #[serde(deserialize_with = "super::file::deserialize_duration")]
    interval: Option<Duration>,
    headers: Option<BTreeMap<String, Option<String>>>,
    labels: Option<BTreeMap<String, Option<String>>>,
}

/// The encoding of a request's body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RequestCompression {
    /// The protobuf message as it is.
    None,
    /// gzip.
    Gzip,
}

/// The form in which histograms are pushed. An OTLP metric has only one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HistogramForm {
    /// The classic buckets.
    Explicit,
    /// The native buckets.
    Exponential,
}

/// The PEM files for an `https` endpoint.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClientTlsFiles {
    /// The certificate authorities to trust instead of the system's.
    pub trusted_certificates: Option<PathBuf>,
    /// The certificate chain that the exporter presents.
    pub client_certificate: Option<PathBuf>,
    /// The private key of `client_certificate`.
    pub client_key: Option<PathBuf>,
}

/// The validated settings of a push that is turned on.
#[derive(Clone, Debug, PartialEq)]
pub struct OtlpConfig {
    /// The receiver's address.
    pub endpoint: OtlpEndpoint,
    /// The time from the start of one push to the start of the next.
    pub interval: Duration,
    /// The timeout of one request, from the name lookup to the end of the response.
    pub timeout: Duration,
    /// The user's request headers. Their values are marked as sensitive.
    pub headers: HeaderMap,
    /// The labels that are added to each series that lacks them. No value is empty.
    pub labels: BTreeMap<String, String>,
    /// The user's attributes of the OTLP resource.
    pub resource_attributes: BTreeMap<String, String>,
    /// The encoding of requests.
    pub compression: RequestCompression,
    /// The form of histograms.
    pub histogram_form: HistogramForm,
    /// The certificates for HTTPS.
    pub tls_files: ClientTlsFiles,
}

/// Whether the exporter pushes.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum PushMode {
    /// No endpoint is set, or a variable turns the export of metrics off.
    #[default]
    Off,
    /// The variables request a push that the exporter cannot make. The text says why.
    Unusable(String),
    /// It pushes with these settings.
    On(Box<OtlpConfig>),
}

/// The outcome of resolving the settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OtlpSettings {
    /// Whether and how the exporter pushes.
    pub mode: PushMode,
    /// A message for each `OTEL_*` variable that is ignored.
    pub warnings: Vec<String>,
}

impl OtlpSettings {
    /// Combines `flags`, `section` and the environment. Fails only if a flag or key is invalid.
    pub(super) fn from_flags_and_section(
        flags: &OtlpFlags,
        section: OtlpSection,
    ) -> Result<OtlpSettings, Error> {
        let url = flags.otlp_endpoint.iter().chain(&section.endpoint).find(|url| !url.is_empty());
        let own_endpoint =
            url.map(|url| OtlpEndpoint::from_url(url)).transpose().map_err(Error::OtlpEndpoint)?;
        let own_interval = flags.otlp_interval.or(section.interval);
        if let Some(interval) = own_interval.filter(|interval| !is_valid_duration(*interval)) {
            return Err(Error::OtlpInterval(interval));
        }
        let own_headers = parse_file_headers(section.headers.unwrap_or_default())?;
        let labels = resolve_labels(flags.otlp_labels.as_deref(), section.labels.unwrap_or_default())?;

        let mut environment = OtelEnvironment::default();
        let endpoint = match own_endpoint {
            Some(endpoint) => endpoint,
            None => match OtelEnvironment::read_endpoint() {
                Ok(Some(endpoint)) => endpoint,
                Ok(None) => return Ok(OtlpSettings::default()),
                Err(problem) => {
                    return Ok(OtlpSettings { mode: PushMode::Unusable(problem), warnings: Vec::new() });
                }
            },
        };
        environment.check_fixed_choices();
        let mut headers = environment.read_headers();
        for (name, value) in endpoint.get_authorization_header().into_iter().chain(own_headers) {
            headers.insert(name, value);
        }
        let config = OtlpConfig {
            endpoint,
            interval: own_interval.or_else(|| environment.read_interval()).unwrap_or(DEFAULT_INTERVAL),
            timeout: environment.read_timeout().unwrap_or(DEFAULT_TIMEOUT),
            headers,
            labels,
            resource_attributes: environment.read_resource_attributes(),
            compression: environment.read_compression(),
            histogram_form: environment.read_histogram_form(),
            tls_files: OtelEnvironment::read_tls_files(),
        };
        Ok(OtlpSettings { mode: PushMode::On(Box::new(config)), warnings: environment.into_warnings() })
    }
}

fn is_valid_duration(duration: Duration) -> bool {
    !duration.is_zero() && duration <= MAX_DURATION
}

/// Validates the entries of `otlp.headers`. An entry without a value is usually a header that lacks its colon.
fn parse_file_headers(entries: BTreeMap<String, Option<String>>) -> Result<Vec<Header>, Error> {
    if entries.len() > MAX_HEADERS {
        return Err(Error::TooManyOtlpHeaders { max_count: MAX_HEADERS });
    }
    let mut headers = Vec::new();
    for (name, value) in entries {
        let value = value.ok_or(Error::OtlpHeader("has no value"))?;
        headers.push(parse_header(&name, &value).map_err(Error::OtlpHeader)?);
    }
    Ok(headers)
}

/// Returns `file_labels`, overridden by the pairs in `flag_text`, without the labels whose value is empty.
fn resolve_labels(
    flag_text: Option<&str>,
    file_labels: BTreeMap<String, Option<String>>,
) -> Result<BTreeMap<String, String>, Error> {
    let flag_labels = parse_pairs(flag_text.unwrap_or_default()).ok_or(Error::OtlpLabelSyntax)?;
    let file_labels = file_labels.into_iter().map(|(name, value)| (name, value.unwrap_or_default()));
    let mut labels = BTreeMap::new();
    for (name, value) in file_labels.chain(flag_labels) {
        if let Some(problem) = find_common_label_name_problem(&name) {
            return Err(Error::OtlpLabel { name, problem });
        }
        if value.is_empty() {
            labels.remove(&name);
        } else {
            labels.insert(name, value);
        }
    }
    Ok(labels)
}
