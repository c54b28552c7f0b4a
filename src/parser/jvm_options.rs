//! Selects the GC-related options from a JVM's command line, and parses the settings that they give.
//!
//! A command line can hold secrets. An option is therefore emitted only if its name is related to the heap or the
//! collector, and its value is a number or one of a few known words.

use bstr::ByteSlice;

use super::digits::parse_integer;
use crate::event::{Event, GcSetting, MILLISECOND, Sink};

/// No GC-related option is longer than this, and no JVM needs more of them than this.
const MAX_OPTION_LENGTH: usize = 80;
const MAX_OPTION_COUNT: usize = 128;

/// An `-XX:` option is GC-related if its name contains one of these words and none of [`LOGGING_WORDS`].
const GC_WORDS: [&str; 32] = [
    "GC",
    "G1",
    "CMS",
    "Shenandoah",
    "Heap",
    "RAM",
    "NewSize",
    "NewRatio",
    "OldSize",
    "Survivor",
    "Tenur",
    "Pretenure",
    "Metaspace",
    "PermSize",
    "ClassSpace",
    "ClassUnloading",
    "DirectMemory",
    "AdaptiveSize",
    "Scavenge",
    "RefProc",
    "SoftRef",
    "TLAB",
    "PLAB",
    "PreTouch",
    "Pages",
    "NUMA",
    "Compressed",
    "StringDeduplication",
    "LoopSafepoints",
    "ActiveProcessorCount",
    "ContainerSupport",
    "UnlockExperimental",
];
/// The words in the names of the options that only control logs and dumps.
const LOGGING_WORDS: [&str; 4] = ["Print", "Log", "Trace", "Dump"];
/// The values of `-XX:ShenandoahGCMode` and `-XX:ShenandoahGCHeuristics`.
const WORD_VALUES: [&str; 8] =
    ["satb", "iu", "passive", "generational", "adaptive", "static", "compact", "aggressive"];

/// Emits each GC-related option among the space-separated `options`, followed by its setting if it has one.
#[cold]
pub fn emit_gc_options(options: &[u8], sink: &mut impl Sink) {
    let gc_options = options.split(|&byte| byte == b' ').filter(|option| is_gc_option(option));
    for option in gc_options.take(MAX_OPTION_COUNT) {
        sink.handle_event(Event::JvmOption(option));
        if let Some(setting) = parse_setting(option) {
            sink.handle_event(Event::Setting(setting));
        }
    }
}

/// Whether `option` configures the heap or the collector, and has no value that could be a secret.
fn is_gc_option(option: &[u8]) -> bool {
    if option.len() > MAX_OPTION_LENGTH {
        return false;
    }
    if let [b'-', b'X', b'm', b'x' | b's' | b'n', size @ ..] = option {
        return parse_option_size(size).is_some();
    }
    match option.strip_prefix(b"-XX:") {
        Some([b'+' | b'-', name @ ..]) => is_gc_option_name(name),
        Some(assignment) if let Some((name, value)) = assignment.split_once_str("=") => {
            is_gc_option_name(name) && is_number_or_known_word(value)
        }
        _ => false,
    }
}

/// Whether the `-XX:` option `name` configures the heap or the collector.
fn is_gc_option_name(name: &[u8]) -> bool {
    let is_zgc_option = matches!(name, [b'Z', b'A'..=b'Z', ..]);
    name.iter().all(u8::is_ascii_alphanumeric)
        && (is_zgc_option || GC_WORDS.iter().any(|word| name.contains_str(word)))
        && !LOGGING_WORDS.iter().any(|word| name.contains_str(word))
}

/// Whether `value` is a size, a decimal fraction or one of [`WORD_VALUES`].
fn is_number_or_known_word(value: &[u8]) -> bool {
    let is_fraction = matches!(parse_integer(value), Some((_, [b'.', decimals @ ..])) if decimals.iter().all(u8::is_ascii_digit));
    is_fraction
        || parse_option_size(value).is_some()
        || WORD_VALUES.iter().any(|word| word.as_bytes() == value)
}

/// Parses all of `text` as an integer with an optional binary unit, such as `512m`.
fn parse_option_size(text: &[u8]) -> Option<u64> {
    let (number, unit) = parse_integer(text)?;
    let exponent = match unit {
        [] => 0,
        [b'k' | b'K'] => 10,
        [b'm' | b'M'] => 20,
        [b'g' | b'G'] => 30,
        [b't' | b'T'] => 40,
        _ => return None,
    };
    number.checked_mul(1 << exponent)
}

/// Returns the setting that `option` gives. A value of 0 leaves sizes and thread counts to the JVM's ergonomics.
fn parse_setting(option: &[u8]) -> Option<GcSetting> {
    let (name, value) = match option.strip_prefix(b"-Xms") {
        Some(value) => (&b"InitialHeapSize"[..], value),
        None => option.strip_prefix(b"-XX:")?.split_once_str("=")?,
    };
    let value = parse_option_size(value)?;
    match name {
        b"MaxTenuringThreshold" => value.try_into().ok().map(GcSetting::MaxTenuringThreshold),
        _ if value == 0 => None,
        b"InitialHeapSize" => Some(GcSetting::InitialHeap(value)),
        b"G1HeapRegionSize" => Some(GcSetting::RegionSize(value)),
        b"ParallelGCThreads" => value.try_into().ok().map(GcSetting::ParallelWorkers),
        b"ConcGCThreads" => value.try_into().ok().map(GcSetting::ConcurrentWorkers),
        b"MaxGCPauseMillis" => value.checked_mul(MILLISECOND).map(GcSetting::PauseGoal),
        _ => None,
    }
}
