//! Finds where a JVM's options send its GC log.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::proc_files::{JvmKind, to_path};
use crate::sorting::CompactSort;

pub const STDOUT_DESCRIPTOR: u32 = 1;
pub const STDERR_DESCRIPTOR: u32 = 2;
/// The file of `-Xverbosegclog` without an argument.
const OPENJ9_DEFAULT_FILE: &[u8] = b"verbosegc.%Y%m%d.%H%M%S.%pid.txt";
/// The tag sets that decide how much an `-Xlog` output shows, the most important first.
const RANKED_TAG_SETS: [&[&str]; 4] = [&["gc"], &["gc", "phases"], &["gc", "start"], &["safepoint"]];
/// Further outputs are ignored, which bounds the cost of an inspection.
const MAX_OUTPUT_COUNT: usize = 64;

/// Where a log is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    /// Standard output or standard error.
    Descriptor(u32),
    /// A path, which can be relative and have tokens such as `%p`.
    File(PathBuf),
}

impl Destination {
    /// Returns the destination that an option gives as `path`.
    fn from_path(path: &[u8]) -> Destination {
        match path {
            b"/dev/stdout" | b"/dev/fd/1" | b"/proc/self/fd/1" => Destination::Descriptor(STDOUT_DESCRIPTOR),
            b"/dev/stderr" | b"/dev/fd/2" | b"/proc/self/fd/2" => Destination::Descriptor(STDERR_DESCRIPTOR),
            _ => Destination::File(to_path(path)),
        }
    }
}

/// An output, and whether it has each of [`RANKED_TAG_SETS`].
struct Output {
    destination: Destination,
    tag_sets: [bool; RANKED_TAG_SETS.len()],
}

/// Returns the destinations of the GC log that `options` configure, the most detailed first. Among equally detailed
/// ones, a file comes first. `options` are in the order in which the JVM applies them.
pub fn list_gc_destinations(options: &[Vec<u8>], kind: JvmKind) -> Vec<Destination> {
    let default_descriptor = if kind == JvmKind::OpenJ9 { STDERR_DESCRIPTOR } else { STDOUT_DESCRIPTOR };
    let default_destination = Destination::Descriptor(default_descriptor);
    let mut outputs = Vec::new();
    // These are the options other than `-Xlog`, which together configure one output.
    let mut classic_file = None;
    let mut classic_selectors: Option<&[u8]> = None;
    for option in options {
        let (name, value) = option.split_once_str(b":").unwrap_or((option, b""));
        match (name, value) {
            (b"-Xlog", b"disable") => outputs.clear(),
            (b"-Xlog", _) => apply_xlog_option(value, &default_destination, &mut outputs),
            (b"-Xloggc", _) => classic_file = Some(value),
            (b"-Xverbosegclog", _) => {
                let path = value.split_once_str(b",").map_or(value, |(path, _)| path);
                classic_file = Some(if path.is_empty() { OPENJ9_DEFAULT_FILE } else { path });
            }
            (b"-XX", b"+PrintGCDetails") => classic_selectors = Some(b"gc*"),
            (b"-XX", b"+PrintGC") | (b"-verbose", b"gc") | (b"-verbosegc", _) => {
                classic_selectors.get_or_insert(b"gc");
            }
            _ => {}
        }
    }
    if classic_file.is_some() || classic_selectors.is_some() {
        let destination = classic_file.map_or(default_destination, Destination::from_path);
        apply_selectors(classic_selectors.unwrap_or(b"gc"), destination, &mut outputs);
    }
    outputs.retain(|output| output.tag_sets[0]);
    outputs.sort_compactly_by_key(|output| {
        (output.tag_sets, matches!(output.destination, Destination::File(_)))
    });
    outputs.into_iter().rev().map(|output| output.destination).collect()
}

/// Applies the `value` of `-Xlog:SELECTORS:OUTPUT:DECORATORS:OPTIONS` to `outputs`.
fn apply_xlog_option(value: &[u8], default_destination: &Destination, outputs: &mut Vec<Output>) {
    let (selectors, rest) = value.split_once_str(b":").unwrap_or((value, b""));
    let rest = rest.trim_prefix(b"file=");
    let (rest, terminator) = rest.strip_prefix(b"\"").map_or((rest, b":"), |quoted| (quoted, b"\""));
    let destination = match rest.split_once_str(terminator).map_or(rest, |(output, _)| output) {
        b"" => default_destination.clone(),
        b"stdout" | b"#0" => Destination::Descriptor(STDOUT_DESCRIPTOR),
        b"stderr" | b"#1" => Destination::Descriptor(STDERR_DESCRIPTOR),
        path => Destination::from_path(path),
    };
    apply_selectors(if selectors.is_empty() { b"all" } else { selectors }, destination, outputs);
}

/// Applies `selectors`, such as `gc*=info,gc+heap=off`, to the output for `destination`, which is added if it is new.
fn apply_selectors(selectors: &[u8], destination: Destination, outputs: &mut Vec<Output>) {
    let old_output = outputs.extract_if(.., |output| output.destination == destination).next();
    let mut tag_sets = old_output.map_or_default(|output| output.tag_sets);
    for selector in String::from_utf8_lossy(selectors).to_ascii_lowercase().split(',') {
        let (tags, level) = selector.split_once('=').unwrap_or((selector, "info"));
        for (tag_set, is_enabled) in RANKED_TAG_SETS.iter().zip(&mut tag_sets) {
            if is_tag_set_selected(tag_set, tags) {
                *is_enabled = matches!(level, "info" | "debug" | "trace");
            }
        }
    }
    if outputs.len() < MAX_OUTPUT_COUNT {
        outputs.push(Output { destination, tag_sets });
    }
}

/// Whether `tags`, such as `gc+phases` or `gc*`, selects `tag_set`.
fn is_tag_set_selected(tag_set: &[&str], tags: &str) -> bool {
    let names = tags.trim_suffix('*').split('+');
    let has_matching_length = tags.ends_with('*') || names.clone().count() == tag_set.len();
    tags == "all" || has_matching_length && names.into_iter().all(|name| tag_set.contains(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_destinations(options: &str, kind: JvmKind) -> Vec<String> {
        let options: Vec<Vec<u8>> = options.split(' ').map(Vec::from).collect();
        let format_destination = |destination| match destination {
            Destination::Descriptor(descriptor) => format!("&{descriptor}"),
            Destination::File(path) => path.display().to_string(),
        };
        list_gc_destinations(&options, kind).into_iter().map(format_destination).collect()
    }

    #[test]
    fn xlog_outputs_with_gc_lines_are_listed_most_detailed_first() {
        for (options, expected) in [
            ("-Xlog:gc", &["&1"][..]),
            ("-Xlog", &["&1"]),
            ("-Xlog:GC*::time", &["&1"]),
            ("-Xlog:gc:stderr -Xlog:async", &["&2"]),
            ("-Xlog:gc*:file=\"a:b.log\":time:filecount=3", &["a:b.log"]),
            ("-Xlog:gc*:b-%p.log -Xlog:gc:a.log -Xlog:gc", &["b-%p.log", "a.log", "&1"]),
            ("-Xlog:gc*:a.log -Xlog:safepoint:file=a.log -Xlog:gc*:b.log", &["a.log", "b.log"]),
            ("-Xlog:gc:a.log -Xlog:disable -Xlog:all=debug:b.log", &["b.log"]),
            ("-Xlog:safepoint:a.log -Xlog:gc+heap*:b.log -Xlog:all=warning -Xlog:gc*,gc=off:c.log", &[]),
        ] {
            assert_eq!(list_destinations(options, JvmKind::HotSpot), expected, "{options}");
        }
    }

    #[test]
    fn outputs_beyond_the_limit_are_ignored() {
        let options: Vec<String> = (0..1000).map(|index| format!("-Xlog:gc:{index}.log")).collect();
        assert_eq!(list_destinations(&options.join(" "), JvmKind::HotSpot).len(), MAX_OUTPUT_COUNT);
    }

    #[test]
    fn classic_options_configure_one_output() {
        for (options, kind, expected) in [
            ("-verbose:gc", JvmKind::LegacyHotSpot, "&1"),
            ("-Xloggc:a.log -XX:+PrintGCDetails -Xloggc:/b:c.log", JvmKind::LegacyHotSpot, "/b:c.log"),
            ("-Xloggc:/dev/stderr", JvmKind::LegacyHotSpot, "&2"),
            ("-verbose:gc", JvmKind::OpenJ9, "&2"),
            ("-Xverbosegclog:logs/gc.%seq.log,10,1024", JvmKind::OpenJ9, "logs/gc.%seq.log"),
            ("-Xverbosegclog", JvmKind::OpenJ9, "verbosegc.%Y%m%d.%H%M%S.%pid.txt"),
        ] {
            assert_eq!(list_destinations(options, kind), [expected], "{options}");
        }
    }
}
