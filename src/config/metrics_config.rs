//! The settings that determine what is counted and exported.
//!
//! [`MetricsConfig`] combines the keys `detail`, `pause_buckets` and `limits`, after validation.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::Error;
use crate::event::{Nanos, SECOND};
use crate::framing::DEFAULT_MAX_LINE_BYTES;
use crate::stats::buckets;

/// The minimum number of values of each label that are counted separately. `report` shows all of them, and a scrape
/// folds some into `other`.
const MIN_LABEL_ROWS: usize = 64;
const MAX_PAUSE_BUCKETS: usize = 100;

/// The level of detail of the metrics, which bounds the number of series of a target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    /// At most 400 series for each JVM
    #[default]
    Full,
    /// At most 170 series: fewer label values, classic buckets only for pauses, and no safepoint operations
    Compact,
}

/// The keys under `limits`, which bound the resources that any input can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The maximum length of a log line. Longer lines are dropped.
    #[serde(rename = "line_bytes")]
    pub max_line_bytes: usize,
    /// The number of values of each unbounded label that get their own series. `None` means the limits of `detail`.
    pub label_values: Option<usize>,
    /// The maximum number of targets. Further targets are ignored.
    #[serde(rename = "jvms")]
    pub max_targets: usize,
    /// The number of logs that stay open between reads. `None` means as many as the descriptor limit allows.
    pub open_files: Option<usize>,
    /// The maximum number of bytes that are decompressed from one archive.
    pub decompressed_bytes: u64,
    /// The maximum number of HTTP connections. `None` means the server's default.
    pub http_connections: Option<usize>,
    /// The maximum size of a request's header. `None` means the server's default.
    pub http_header_bytes: Option<usize>,
    /// The timeout for a client to send a request or to read more of a response. `None` means the server's default.
    #[serde(deserialize_with = "super::file::deserialize_duration")]
    pub http_client_timeout: Option<Duration>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            max_line_bytes: DEFAULT_MAX_LINE_BYTES,
            label_values: None,
            max_targets: 20_000,
            open_files: None,
            decompressed_bytes: 16 << 30,
            http_connections: None,
            http_header_bytes: None,
            http_client_timeout: None,
        }
    }
}

/// The flags that override the limits on reading one log. The comments of the fields are the help text.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct LimitFlags {
    /// The maximum length of a log line. Longer lines are dropped [default: 131072]
    #[arg(long = "limits.line-bytes", value_name = "BYTES", env = "GC_EXPORTER_LIMITS_LINE_BYTES")]
    pub line_bytes: Option<usize>,
    /// The maximum number of bytes that are decompressed from one archive [default: 17179869184]
    #[arg(
        long = "limits.decompressed-bytes",
        value_name = "BYTES",
        env = "GC_EXPORTER_LIMITS_DECOMPRESSED_BYTES"
    )]
    pub decompressed_bytes: Option<u64>,
}

impl LimitFlags {
    /// Returns `limits` with the values of the flags that are set.
    pub fn override_limits(&self, limits: Limits) -> Limits {
        Limits {
            max_line_bytes: self.line_bytes.unwrap_or(limits.max_line_bytes),
            decompressed_bytes: self.decompressed_bytes.unwrap_or(limits.decompressed_bytes),
            ..limits
        }
    }
}

/// The validated settings for counting events and exporting metrics.
#[derive(Clone, Debug, PartialEq)]
pub struct MetricsConfig {
    /// The level of detail of the metrics.
    pub detail: Detail,
    /// The upper bounds of the classic buckets of `gclog_pause_seconds`, in ascending order.
    pub pause_bounds: Arc<[Nanos]>,
    /// The resource limits.
    pub limits: Limits,
}

impl Default for MetricsConfig {
    fn default() -> MetricsConfig {
        MetricsConfig {
            detail: Detail::default(),
            pause_bounds: buckets::PAUSE.into(),
            limits: Limits::default(),
        }
    }
}

impl Limits {
    /// Returns an error for the first limit that is below its minimum.
    fn check_minimums(&self) -> Result<(), Error> {
        for (key, value, minimum) in [
            ("line_bytes", Some(self.max_line_bytes), 256),
            ("label_values", self.label_values, 1),
            ("jvms", Some(self.max_targets), 1),
            ("http_connections", self.http_connections, 1),
            ("http_header_bytes", self.http_header_bytes, 8192),
        ] {
            if let Some(value) = value
                && value < minimum
            {
                return Err(Error::LimitTooLow { key, value, minimum });
            }
        }
        if self.http_client_timeout == Some(Duration::ZERO) {
            return Err(Error::ZeroClientTimeout);
        }
        Ok(())
    }
}

impl MetricsConfig {
    /// Validates the keys `pause_buckets`, which is in seconds, and `limits`.
    pub fn new(
        detail: Detail,
        pause_buckets: Option<&[f64]>,
        limits: Limits,
    ) -> Result<MetricsConfig, Error> {
        limits.check_minimums()?;
        let pause_bounds = match pause_buckets {
            Some(pause_buckets) => convert_pause_buckets(pause_buckets)?,
            None => buckets::PAUSE.into(),
        };
        Ok(MetricsConfig { detail, pause_bounds, limits })
    }

    /// Returns the number of values of each label that are counted separately.
    pub fn get_max_label_rows(&self) -> usize {
        self.limits.label_values.map_or(MIN_LABEL_ROWS, |limit| limit.max(MIN_LABEL_ROWS))
    }
}

/// Converts the bucket bounds `pause_buckets` from seconds to nanoseconds, and drops a final `.inf`. Fails unless there
/// are 1 to `MAX_PAUSE_BUCKETS` positive, strictly ascending bounds.
fn convert_pause_buckets(pause_buckets: &[f64]) -> Result<Arc<[Nanos]>, Error> {
    // Every histogram ends with a `+Inf` bucket, so a last bound of `.inf` is redundant.
    let finite_buckets = pause_buckets.strip_suffix(&[f64::INFINITY]).unwrap_or(pause_buckets);
    let bounds: Arc<[Nanos]> =
        finite_buckets.iter().map(|seconds| (seconds * SECOND as f64).round() as Nanos).collect();
    let is_valid = (1..=MAX_PAUSE_BUCKETS).contains(&bounds.len())
        && bounds[0] > 0
        && bounds.is_sorted_by(|lower, upper| lower < upper);
    if !is_valid {
        return Err(Error::InvalidPauseBuckets {
            actual: pause_buckets.to_vec(),
            max_count: MAX_PAUSE_BUCKETS,
        });
    }
    Ok(bounds)
}
