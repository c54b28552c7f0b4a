//! Formats durations, sizes, timestamps and names for human readers.
//!
//! The sentences of findings and the text and HTML output all use these functions, so a value reads the
//! same everywhere. The results are not escaped for a terminal or for HTML.

use jiff::Timestamp;

use crate::event::{Collector, ExplicitGcCause, GcKind, MILLISECOND, Nanos, Pause, SECOND, Time, to_seconds};

/// The placeholder in a table for a value that the log does not provide.
pub const MISSING_VALUE: &str = "-";
/// The placeholder in a sentence for a collector that the log does not identify.
pub const UNKNOWN_COLLECTOR: &str = "unknown collector";
/// The length at which a name or cause from a log is truncated. No JVM logs a longer one.
const MAX_LOG_TEXT_BYTES: usize = 80;

/// Formats `duration` with three decimals, as a JVM logs it: `199.991 ms`, `1.250 s`.
pub fn format_exact_duration(duration: Nanos) -> String {
    if duration < SECOND {
        format!("{:.3} ms", to_seconds(duration) * 1e3)
    } else {
        format!("{:.3} s", to_seconds(duration))
    }
}

/// Formats `duration` with about three significant digits: `319 ms`, `2 h 5 min`.
pub fn format_rounded_duration(duration: Nanos) -> String {
    // From 999.5 ms on, the value rounds to `1 s`.
    if duration < SECOND - MILLISECOND / 2 {
        return format!("{} ms", format_three_digits(to_seconds(duration) * 1e3));
    }
    let whole_seconds = duration / SECOND;
    match whole_seconds {
        0..120 => format!("{} s", format_three_digits(to_seconds(duration))),
        120..3600 => format!("{} min {} s", whole_seconds / 60, whole_seconds % 60),
        3600..172_800 => format!("{} h {} min", whole_seconds / 3600, whole_seconds / 60 % 60),
        _ => format!("{} d {} h", whole_seconds / 86_400, whole_seconds / 3600 % 24),
    }
}

/// Formats `bytes` in a binary unit with about three significant digits: `1.5 KiB`.
pub fn format_size(bytes: u64) -> String {
    const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
    let unit_index = (bytes.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
    let unit_bytes = 1u64 << (10 * unit_index);
    format!("{} {}", format_three_digits(bytes as f64 / unit_bytes as f64), UNITS[unit_index])
}

/// Formats `ratio` as a percentage: 0.158 is `15.8%`.
pub fn format_percentage(ratio: f64) -> String {
    format!("{}%", format_three_digits(ratio * 100.0))
}

/// Formats `value` with three significant digits and at most three decimals, without trailing zeros.
pub fn format_three_digits(value: f64) -> String {
    let decimal_count = match value {
        ..1.0 => 3,
        1.0..10.0 => 2,
        10.0..100.0 => 1,
        _ => return format!("{value:.0}"),
    };
    format!("{value:.decimal_count$}").trim_end_matches('0').trim_suffix('.').to_owned()
}

/// Formats `count` with the singular or the plural of `noun`: `1 pause`, `2 pauses`.
pub fn format_count(count: u64, noun: &str) -> String {
    let suffix = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{suffix}")
}

/// Converts nanoseconds since the Unix epoch. Every `u64` is within the range of [`Timestamp`].
pub fn convert_to_timestamp(unix_nanos: Nanos) -> Timestamp {
    Timestamp::from_nanosecond(unix_nanos.into()).unwrap_or_default()
}

/// Formats `timestamp` as a date and time in UTC if it has the wall clock, and otherwise as an uptime.
pub fn format_timestamp(timestamp: Time) -> String {
    match (timestamp.get_wall_time(), timestamp.get_uptime()) {
        (Some(wall), _) => convert_to_timestamp(wall).strftime("%F %T%.3fZ").to_string(),
        (None, Some(uptime)) => format!("uptime {:.3} s", to_seconds(uptime)),
        (None, None) => MISSING_VALUE.to_owned(),
    }
}

/// Returns the name of `collector` as the JDK's documentation spells it.
pub fn get_collector_name(collector: Collector) -> &'static str {
    match collector {
        Collector::Serial => "Serial",
        Collector::Parallel => "Parallel",
        Collector::Cms => "CMS",
        Collector::G1 => "G1",
        Collector::Shenandoah => "Shenandoah",
        Collector::Zgc => "ZGC",
        Collector::Epsilon => "Epsilon",
        Collector::Gencon => "gencon",
        Collector::Balanced => "balanced",
        Collector::Optavgpause => "optavgpause",
        Collector::Optthruput => "optthruput",
        Collector::NativeSerial => "Native Image Serial",
    }
}

/// Returns the call or tool that requests a GC with `cause`, as a noun phrase.
pub fn describe_explicit_cause(cause: ExplicitGcCause) -> &'static str {
    match cause {
        ExplicitGcCause::SystemGc => "System.gc()",
        ExplicitGcCause::DiagnosticCommand => "jcmd GC.run",
        ExplicitGcCause::HeapInspection => "a class histogram",
        ExplicitGcCause::HeapDump => "a heap dump",
        ExplicitGcCause::Jvmti => "a JVMTI agent",
    }
}

/// Formats a `cause` from a log. `Diagnostic Command` does not name its tool, so it gets the suffix `(jcmd)`.
pub fn format_cause(cause: &str) -> String {
    if cause.is_empty() {
        MISSING_VALUE.to_owned()
    } else if ExplicitGcCause::from_cause(cause.as_bytes()) == Some(ExplicitGcCause::DiagnosticCommand) {
        format!("{cause} (jcmd)")
    } else {
        cause.to_owned()
    }
}

/// Returns the logged name of a cycle's pause, such as `Mark End (old)`, or the kind of any other pause,
/// such as `Young`.
pub fn format_pause_name(pause: &Pause<'_>) -> String {
    if pause.kind != GcKind::Cycle {
        return format!("{:?}", pause.kind);
    }
    let name = decode_log_text(pause.name);
    match pause.generation {
        Some(generation) => format!("{name} ({})", generation.as_label()),
        None => name,
    }
}

/// Decodes at most [`MAX_LOG_TEXT_BYTES`] of a name or cause from a log, replacing invalid UTF-8.
pub fn decode_log_text(text: &[u8]) -> String {
    let length = text.len().min(MAX_LOG_TEXT_BYTES);
    String::from_utf8_lossy(&text[..length]).into_owned()
}

/// Names a caller of `System.gc()`: `App.main`, or `App.load through java.nio.Bits.reserveMemory`.
pub fn format_caller(frame: &str, call_site: &str) -> String {
    if frame == call_site { frame.to_owned() } else { format!("{call_site} through {frame}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_rounded_duration_keeps_three_digits_and_selects_unit() {
        let durations = [0, 37_000, 319_000_000, 999_900_000, 100 * SECOND, 7500 * SECOND];
        let expected = ["0 ms", "0.037 ms", "319 ms", "1 s", "100 s", "2 h 5 min"];
        assert_eq!(durations.map(format_rounded_duration), expected);
    }

    #[test]
    fn format_size_selects_binary_unit() {
        assert_eq!([0, 1536, 96 << 20].map(format_size), ["0 B", "1.5 KiB", "96 MiB"]);
    }
}
