//! Reads and parses the YAML configuration file.
//!
//! [`ConfigFile`] and [`SourceEntry`] mirror the file's keys and are not validated yet. Unknown and duplicate keys are
//! errors.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::otlp::OtlpSection;
use super::{Detail, Error, Limits};
use crate::text_encoding::decode_text_file;
use crate::yaml::{Disclosure, YamlFileKind, parse_yaml};

/// The maximum size of the file. Ten thousand sources take about one megabyte.
const MAX_FILE_BYTES: u64 = 16 << 20;
const FILE_KIND: YamlFileKind = YamlFileKind {
    example_keys: "`sources:` or `- log: /path/to/gc.log`",
    disclosure: Disclosure::Everything,
};
/// The kind of a file that can have a header's value or a URL with a password.
const FILE_KIND_WITH_SECRETS: YamlFileKind = YamlFileKind {
    disclosure: Disclosure::ValuesOf(&[
        "detail",
        "discover",
        "interval",
        "jfr",
        "linger",
        "log",
        "long_pause",
        "profile",
        "state_dir",
    ]),
    ..FILE_KIND
};
/// A file with one of these words can have secrets. Its structure cannot decide that, because it can be invalid.
const SECRET_INDICATORS: [&str; 3] = ["otlp:", "endpoint", "headers"];

/// The top-level keys of the file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub listen_address: Option<String>,
    pub web_config_file: Option<PathBuf>,
    pub state_dir: Option<PathBuf>,
    #[serde(deserialize_with = "deserialize_duration")]
    pub linger: Option<Duration>,
    pub detail: Option<Detail>,
    pub pause_buckets: Option<Vec<f64>>,
    #[serde(deserialize_with = "deserialize_duration")]
    pub long_pause: Option<Duration>,
    pub limits: Option<Limits>,
    pub discover: Option<bool>,
    pub otlp: Option<OtlpSection>,
    pub sources: Option<Vec<SourceEntry>>,
}

/// The keys of one item of `sources`.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceEntry {
    pub log: PathBuf,
    pub name: Option<String>,
    pub labels: Option<BTreeMap<String, Option<String>>>,
    pub thresholds: Option<BTreeMap<String, f64>>,
    pub jfr: Option<PathBuf>,
    pub profile: Option<PathBuf>,
    #[serde(default, deserialize_with = "deserialize_duration")]
    pub discard_overlapping_runs_shorter_than: Option<Duration>,
}

/// Deserializes a duration with a unit, such as `30s`.
pub fn deserialize_duration<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Duration>, D::Error> {
    let Some(text) = Option::<String>::deserialize(deserializer)? else { return Ok(None) };
    match humantime::parse_duration(&text) {
        Ok(duration) => Ok(Some(duration)),
        Err(_) => {
            Err(serde::de::Error::custom(format!("{text:?} is not a duration; write it like 30s or 500ms")))
        }
    }
}

impl ConfigFile {
    /// Reads the file at `path`, which is UTF-8, or UTF-16 with a byte order mark.
    pub fn from_path(path: &Path) -> Result<ConfigFile, Error> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|source| Error::Read { path: path.to_owned(), source })?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::TooLarge { path: path.to_owned(), max_bytes: MAX_FILE_BYTES });
        }
        let text = decode_text_file(&bytes);
        parse_yaml(&text, select_file_kind(&text))
            .map_err(|source| Error::Yaml { path: path.to_owned(), source })
    }
}

/// Returns the kind of the file with `text`, which decides how much of it an error can quote.
fn select_file_kind(text: &str) -> &'static YamlFileKind {
    let lowercase_text = text.to_ascii_lowercase();
    let can_have_secrets = SECRET_INDICATORS.iter().any(|word| lowercase_text.contains(word));
    if can_have_secrets { &FILE_KIND_WITH_SECRETS } else { &FILE_KIND }
}
