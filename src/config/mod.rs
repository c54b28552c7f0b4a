//! Converts the YAML file and the command-line flags to validated settings.
//!
//! [`Config::from_flags`] is the entry point. A flag overrides the file, and the file overrides the defaults. A
//! relative path in the file is resolved against the file's directory. The keys and flags are public names.

mod error;
mod file;
mod metrics_config;
mod otlp;
mod source;
mod thresholds;

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::error::Error;
use self::file::ConfigFile;
pub use self::metrics_config::{Detail, LimitFlags, Limits, MetricsConfig};
pub use self::otlp::{
    ClientTlsFiles, HistogramForm, OtlpConfig, OtlpEndpoint, OtlpFlags, OtlpSettings, PushMode,
    RequestCompression,
};
pub use self::source::{JvmLabel, LogArguments, RESERVED_LABELS, Source, SourceKind, get_jvm_label};
pub use self::thresholds::THRESHOLD_NAMES;

const DEFAULT_LISTEN_ADDRESS: &str = "127.0.0.1:10142";
const DEFAULT_LONG_PAUSE: Duration = Duration::from_millis(500);

/// The command-line flags that replace or override a configuration file. The comments of the fields are the help text.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Flags {
    /// The path of a GC log as in the JVM's options, or a quoted pattern such as '/srv/{app}/gc.log'. Rotated files
    /// are read too
    #[arg(value_name = "LOG")]
    pub logs: Vec<PathBuf>,
    /// A YAML file with the logs to read and other settings. Flags override it. It cannot be combined with LOG
    #[arg(long, value_name = "FILE", env = "GC_EXPORTER_CONFIG", conflicts_with_all = ["logs", "jfr", "profile"])]
    pub config: Option<PathBuf>,
    /// Find this host's JVMs and their GC logs through /proc, in addition to any other sources
    #[arg(long, env = "GC_EXPORTER_DISCOVER")]
    pub discover: bool,
    /// A JFR repository or recording, to identify the callers of System.gc(). Requires a single LOG
    #[arg(long, value_name = "PATH")]
    pub jfr: Option<PathBuf>,
    /// async-profiler output, to identify the callers of System.gc() on JDK 8 and 11. Requires a single LOG
    #[arg(long, value_name = "PATTERN")]
    pub profile: Option<PathBuf>,
    /// The address of the HTTP server. Use :10142 to listen on all addresses [default: 127.0.0.1:10142]
    #[arg(long = "web.listen-address", value_name = "HOST:PORT", env = "GC_EXPORTER_WEB_LISTEN_ADDRESS")]
    pub listen_address: Option<String>,
    /// A file with TLS and authentication settings, in the format of the Prometheus exporter-toolkit
    #[arg(long = "web.config.file", value_name = "FILE", env = "GC_EXPORTER_WEB_CONFIG_FILE")]
    pub web_config_file: Option<PathBuf>,
    /// The directory in which counters are saved across restarts [default: $STATE_DIRECTORY, else
    /// $XDG_STATE_HOME/gc-exporter, else ~/.local/state/gc-exporter]
    #[arg(long, value_name = "DIR", env = "GC_EXPORTER_STATE_DIR")]
    pub state_dir: Option<PathBuf>,
    /// The maximum time to wait for a final scrape after SIGTERM, such as 45s [default: 0s]
    #[arg(long, value_name = "DURATION", env = "GC_EXPORTER_LINGER", value_parser = humantime::parse_duration)]
    pub linger: Option<Duration>,
    /// The level of detail of the metrics, which limits the series of each JVM [default: full]
    #[arg(long, env = "GC_EXPORTER_DETAIL")]
    pub detail: Option<Detail>,
    /// The settings of the OTLP push.
    #[command(flatten)]
    pub otlp: OtlpFlags,
    /// The limits on reading one log.
    #[command(flatten)]
    pub limits: LimitFlags,
    /// The maximum number of JVMs that the daemon follows [default: 20000]
    #[arg(long = "limits.jvms", value_name = "COUNT", env = "GC_EXPORTER_LIMITS_JVMS")]
    pub max_targets: Option<usize>,
    /// Try again every 5 s instead of exiting if the configuration is invalid or the port is in use. This is for
    /// Kubernetes, where a sidecar that exits prevents its pod from starting
    #[arg(long, env = "GC_EXPORTER_RETRY_START")]
    pub retry_start: bool,
}

/// The validated settings of the daemon.
#[derive(Clone, Debug)]
pub struct Config {
    /// The address of the HTTP server.
    pub listen_address: String,
    /// The file with the TLS and authentication settings.
    pub web_config_file: Option<PathBuf>,
    /// The state directory. `None` if it is not configured and the user has no home directory.
    pub state_dir: Option<PathBuf>,
    /// The maximum time to keep serving after SIGTERM.
    pub linger: Duration,
    /// The minimum duration of a pause that is written to the exporter's own log.
    pub long_pause: Duration,
    /// The settings for counting events and exporting metrics.
    pub metrics_config: MetricsConfig,
    /// The settings of the OTLP push.
    pub otlp: OtlpSettings,
    /// The sources. There is at least one. With `discover`, the last one is of the kind `Processes`.
    pub sources: Vec<Source>,
}

impl Config {
    /// Builds the validated settings from `flags` and the file `flags.config`, if any. A flag overrides the file's key
    /// of the same name. Without a file, the sources come from the `LOG` arguments. With `discover`, the source that
    /// scans `/proc` is appended. Fails if there is no source.
    pub fn from_flags(flags: &Flags) -> Result<Config, Error> {
        let file = match &flags.config {
            Some(path) => ConfigFile::from_path(path)?,
            None => ConfigFile::default(),
        };
        let config_path =
            flags.config.as_deref().and_then(|path| std::path::absolute(path).ok()).unwrap_or_default();
        let directory = config_path.parent().unwrap_or(&config_path);
        let mut sources: Vec<Source> = match flags.config {
            Some(_) => {
                file.sources.into_iter().flatten().map(|entry| Source::new(entry, directory)).collect()
            }
            None => Source::from_arguments(
                &flags.logs,
                flags.jfr.as_deref(),
                flags.profile.as_deref(),
                LogArguments::Live,
            ),
        }?;
        source::validate_distinct_series(&sources)?;
        if flags.discover || file.discover == Some(true) {
            sources.push(Source::for_processes());
        }
        if sources.is_empty() {
            return Err(Error::NoSources);
        }

        let select_path = |flag_value: &Option<PathBuf>, file_value: Option<PathBuf>| {
            flag_value.clone().or_else(|| Some(resolve_path(directory, &file_value?)))
        };
        let listen_address = flags.listen_address.clone().or(file.listen_address);
        let detail = flags.detail.or(file.detail).unwrap_or_default();
        let mut limits = flags.limits.override_limits(file.limits.unwrap_or_default());
        limits.max_targets = flags.max_targets.unwrap_or(limits.max_targets);
        Ok(Config {
            listen_address: listen_address.unwrap_or_else(|| DEFAULT_LISTEN_ADDRESS.to_owned()),
            web_config_file: select_path(&flags.web_config_file, file.web_config_file),
            state_dir: select_path(&flags.state_dir, file.state_dir).or_else(get_default_state_directory),
            linger: flags.linger.or(file.linger).unwrap_or_default(),
            long_pause: file.long_pause.unwrap_or(DEFAULT_LONG_PAUSE),
            metrics_config: MetricsConfig::new(detail, file.pause_buckets.as_deref(), limits)?,
            otlp: OtlpSettings::from_flags_and_section(&flags.otlp, file.otlp.unwrap_or_default())?,
            sources,
        })
    }
}

/// Expands a leading `~` in `path` to the home directory, and otherwise resolves `path` relative to `directory`.
fn resolve_path(directory: &Path, path: &Path) -> PathBuf {
    match path.strip_prefix("~").ok().zip(env::home_dir()) {
        Some((relative_path, home_directory)) => home_directory.join(relative_path),
        None => directory.join(path),
    }
}

/// Returns systemd's `$STATE_DIRECTORY`, or else `gc-exporter` in the XDG state directory.
fn get_default_state_directory() -> Option<PathBuf> {
    if let Some(directory) = read_directory_variable("STATE_DIRECTORY") {
        return Some(directory);
    }
    let xdg_state_home = read_directory_variable("XDG_STATE_HOME")
        .or_else(|| Some(read_directory_variable("HOME")?.join(".local/state")))?;
    Some(xdg_state_home.join("gc-exporter"))
}

/// Returns the first path in the environment variable `name`, if it is absolute. systemd separates paths with colons.
fn read_directory_variable(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os(name)?).next().filter(|path| path.is_absolute())
}
