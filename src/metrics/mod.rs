//! Declares the metrics, and encodes snapshots in Prometheus's exposition formats.
//!
//! Each metric is one [`Family`] in [`JVM_FAMILIES`] or [`EXPORTER_FAMILIES`]; the encoders and `docs/metrics.md` use
//! that declaration. A [`LabeledSnapshot`] is one target's labels and snapshot, and an [`Exposition`] encodes a list of
//! them in batches. The number of a target's series is bounded by its [`Detail`](crate::config::Detail).

mod cardinality;
mod exporter;
mod exposition;
mod family;
mod jvm;
mod native;
mod proto;

pub use self::cardinality::{get_label_limits, is_folding_changed, is_version_1_folding_changed};
pub use self::exporter::{EXPORTER_FAMILIES, ExporterHealth, PushHealth};
pub use self::exposition::{Encoding, Exposition};
pub use self::family::{Family, Value};
pub use self::jvm::{JVM_FAMILIES, LabeledSnapshot};

/// The values of all metrics at one time.
pub struct MetricsSnapshot {
    /// The targets that have series.
    pub targets: Vec<LabeledSnapshot>,
    /// The exporter's own values.
    pub health: ExporterHealth,
}
