//! Lists which kinds of information a JVM's logging options enable, for summaries and for `check`.

use crate::event::Collector;
use crate::stats::Gauges;

/// One kind of information that a log contains only with the right JVM options.
#[derive(Clone, Copy, Debug)]
pub struct Capability {
    /// The value of the `what` label of `gclog_log_shows`, which is also the key in JSON.
    pub label: &'static str,
    /// The name in a sentence.
    pub display_name: &'static str,
    /// Whether the log contains the information. `None` until the log has enough events to decide.
    pub is_enabled: Option<bool>,
}

/// Returns the capabilities of the run that `gauges` belong to. A collector that has no concurrent phases
/// does not have that capability listed.
pub fn list_capabilities(gauges: &Gauges) -> Vec<Capability> {
    let is_stop_the_world_collector = matches!(
        gauges.collector,
        Some(
            Collector::Serial
                | Collector::Parallel
                | Collector::Epsilon
                | Collector::Optthruput
                | Collector::NativeSerial
        )
    );
    let mut capabilities = Vec::new();
    for (label, is_enabled) in gauges.capabilities.list_labeled_capabilities() {
        let display_name = match label {
            "concurrent_phases" if is_stop_the_world_collector => continue,
            "concurrent_phases" => "concurrent phases",
            "pause_starts" => "pauses in progress",
            _ => label,
        };
        capabilities.push(Capability { label, display_name, is_enabled });
    }
    capabilities
}
