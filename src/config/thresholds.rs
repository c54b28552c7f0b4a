//! Validates a source's `thresholds`, which override the global alert thresholds for its targets.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::Error;

/// The `NAME` of each rule `gclog:threshold:NAME` in `deploy/prometheus/rules.yaml` that applies to single JVMs.
pub const THRESHOLD_NAMES: [&str; 13] = [
    "pause_p99_seconds",
    "long_pause_seconds",
    "paused_ratio",
    "frozen_seconds",
    "vanished_in_pause_seconds",
    "silent_seconds",
    "full_collections",
    "explicit_gcs",
    "allocation_stall_seconds",
    "time_to_safepoint_seconds",
    "heap_live_ratio",
    "outlier_factor",
    "outlier_paused_ratio",
];

/// Returns the `thresholds` of the source whose pattern is `log`, sorted by name. Fails if a name is unknown, or a
/// value is negative or not finite.
pub(super) fn validate_thresholds(
    log: &Path,
    thresholds: BTreeMap<String, f64>,
) -> Result<Arc<[(String, f64)]>, Error> {
    for (name, &value) in &thresholds {
        if !THRESHOLD_NAMES.contains(&name.as_str()) {
            return Err(Error::UnknownThreshold {
                log: log.to_owned(),
                name: name.clone(),
                valid_names: &THRESHOLD_NAMES,
            });
        }
        if !value.is_finite() || value < 0.0 {
            return Err(Error::InvalidThreshold { log: log.to_owned(), name: name.clone(), value });
        }
    }
    Ok(thresholds.into_iter().collect())
}
