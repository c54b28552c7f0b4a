//! The upper bounds of the classic histograms' buckets, in nanoseconds and in ascending order.

use crate::event::{Nanos, SECOND};

/// Converts each of `seconds` to the nearest nanosecond.
const fn convert_to_nanos<const N: usize>(seconds: [f64; N]) -> [Nanos; N] {
    let mut nanos = [0; N];
    let mut index = 0;
    while index < N {
        nanos[index] = (seconds[index] * SECOND as f64 + 0.5) as Nanos;
        index += 1;
    }
    nanos
}

/// The default bounds for pauses. From 50 ms to 5 s, where p99 alerts have their thresholds, each bound is at most
/// 1.5 times the previous one.
pub const PAUSE: [Nanos; 24] = convert_to_nanos([
    0.0001, 0.001, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 0.75, 1.0, 1.5, 2.0,
    2.5, 3.0, 4.0, 5.0, 10.0, 30.0, 60.0,
]);
/// The bounds for concurrent phases. There are few, because each adds a series for each of up to 19 phases.
pub const PHASE: [Nanos; 3] = convert_to_nanos([0.1, 1.0, 10.0]);
/// The bounds for concurrent cycles.
pub const CYCLE: [Nanos; 9] = convert_to_nanos([0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, 60.0, 300.0]);
/// The bounds for a cycle's total pause time, safepoints, the time to safepoint, and allocation stalls.
pub const STOPPED_TIME: [Nanos; 9] = convert_to_nanos([0.0001, 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0]);
