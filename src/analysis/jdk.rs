//! [`JdkInfo`]: the JDK release and the collector that wrote a log, and the logging options that they accept.

use crate::event::Collector;
use crate::parser::GcLogFormat;
use crate::stats::Gauges;

/// A JVM implementation. Each has its own options.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum VirtualMachine {
    /// HotSpot, and the G1 of Native Image, whose log looks the same.
    #[default]
    HotSpot,
    /// OpenJ9, Semeru and IBM J9.
    OpenJ9,
    /// GraalVM Native Image with its Serial GC.
    NativeImage,
}

/// The properties of a JVM that decide which options a recommendation may name.
#[derive(Clone, Copy, Debug, Default)]
pub struct JdkInfo {
    pub virtual_machine: VirtualMachine,
    /// `None` if the log has not identified the collector.
    pub collector: Option<Collector>,
    /// The feature release, such as 8 or 21. JDK 9 to 16 do not log it, nor does plain `-Xlog:gc`.
    pub feature_release: Option<u32>,
    /// Whether the JDK is release 8 or earlier, and so has no `-Xlog` option.
    pub is_legacy: bool,
}

/// Where a JVM writes its GC log.
#[derive(Clone, Copy, Debug)]
pub enum LogDestination<'a> {
    Stdout,
    /// The file at this path.
    File(&'a str),
}

impl LogDestination<'_> {
    /// A file whose path the reader of a recommendation fills in.
    pub const PLACEHOLDER_FILE: LogDestination<'static> = LogDestination::File("PATH");
}

impl JdkInfo {
    /// Describes the run that `gauges` belong to. `log_format` shows whether the JDK is release 8 or
    /// earlier if the log has no version.
    pub fn from_gauges(gauges: &Gauges, log_format: Option<GcLogFormat>) -> JdkInfo {
        let virtual_machine = match log_format {
            Some(GcLogFormat::OpenJ9) => VirtualMachine::OpenJ9,
            Some(GcLogFormat::NativeImage) => VirtualMachine::NativeImage,
            _ => VirtualMachine::HotSpot,
        };
        // OpenJ9's version is a build id, and Native Image logs none.
        if virtual_machine != VirtualMachine::HotSpot {
            return JdkInfo { virtual_machine, collector: gauges.collector, ..JdkInfo::default() };
        }
        // The version is `1.8.0_472` up to JDK 8, and `17.0.18` from JDK 9 on.
        let version = gauges.version.trim_prefix("1.");
        let feature_release = version.split(['.', '_']).next().and_then(|number| number.parse().ok());
        let is_legacy =
            feature_release.map_or(log_format == Some(GcLogFormat::Legacy), |release| release <= 8);
        JdkInfo { virtual_machine, collector: gauges.collector, feature_release, is_legacy }
    }

    /// Whether the JVM accepts HotSpot's `-XX:` options. An OpenJ9 log without its header may not show its collector.
    pub fn is_hotspot(&self) -> bool {
        self.virtual_machine == VirtualMachine::HotSpot
    }

    /// Whether a logging option of this JVM enables the capability with `label`.
    pub fn can_enable_capability(&self, label: &str) -> bool {
        self.is_hotspot() || label == "pause_starts"
    }

    /// Returns the JVM options that write a GC log with every capability to `destination`, separated by spaces.
    pub fn format_logging_options(&self, destination: LogDestination<'_>) -> String {
        self.list_logging_options(destination).join(" ")
    }

    /// Lists the JVM options that write a GC log with every capability to `destination`. Each is one argument of
    /// `java`.
    pub fn list_logging_options(&self, destination: LogDestination<'_>) -> Vec<String> {
        match (self.virtual_machine, destination) {
            (VirtualMachine::HotSpot, _) if self.is_legacy => self.list_legacy_options(destination),
            (VirtualMachine::HotSpot, _) => vec![self.format_xlog_option(destination)],
            (VirtualMachine::OpenJ9, LogDestination::Stdout) => vec!["-verbose:gc".to_owned()],
            (VirtualMachine::OpenJ9, LogDestination::File(path)) => {
                vec![format!("-Xverbosegclog:{path},10,1024")]
            }
            // Native Image logs only to its standard error.
            (VirtualMachine::NativeImage, _) => vec!["-XX:+PrintGC".to_owned(), "-XX:+VerboseGC".to_owned()],
        }
    }

    /// Returns a substitute for `path` if the JVM's logging option cannot name that file. The substitute is in the same
    /// directory if the option can name that, and otherwise in the JVM's working directory.
    ///
    /// U+FFFD in `path` stands for bytes that are not UTF-8.
    pub fn find_substitute_path(&self, path: &str) -> Option<String> {
        match self.virtual_machine {
            VirtualMachine::HotSpot => {}
            // A comma ends the path.
            VirtualMachine::OpenJ9 => return path.contains(',').then(|| "verbosegc.%seq.log".to_owned()),
            VirtualMachine::NativeImage => return None,
        }
        let (directory, file_name) = path.split_at(path.rfind('/').map_or(0, |index| index + 1));
        let is_valid_in_directory = |character: char| {
            character != char::REPLACEMENT_CHARACTER && (self.is_legacy || character != '"')
        };
        // JDK 8 reports "Invalid file name for use with -Xloggc" for any other character.
        let is_valid_in_file_name = |character: char| {
            if self.is_legacy {
                character.is_ascii_alphanumeric() || "-_.%".contains(character)
            } else {
                is_valid_in_directory(character)
            }
        };
        // `-Xlog` substitutes its placeholders in the whole path, and creates no directory.
        let has_placeholder = !self.is_legacy && (directory.contains("%p") || directory.contains("%t"));
        let is_valid_directory = directory.chars().all(is_valid_in_directory) && !has_placeholder;

        let mut substitute = if is_valid_directory { directory.to_owned() } else { String::new() };
        for (index, character) in file_name.char_indices() {
            // Nor does JDK 8 accept a `%` that begins no placeholder.
            let is_stray_percent =
                self.is_legacy && character == '%' && !file_name[index + 1..].starts_with(['p', 't']);
            substitute.push(if is_valid_in_file_name(character) && !is_stray_percent {
                character
            } else {
                '_'
            });
        }
        (substitute != path).then_some(substitute)
    }

    /// Returns the `-Xlog` option for JDK 9 and later that logs every capability to `destination`.
    fn format_xlog_option(&self, destination: LogDestination<'_>) -> String {
        let output = match destination {
            LogDestination::Stdout => "stdout".to_owned(),
            // Outside double quotes, a colon ends the path.
            LogDestination::File(path) if path.contains(':') => format!("file=\"{path}\""),
            LogDestination::File(path) => format!("file={path}"),
        };
        // ZGC logs the start of a pause only at debug level.
        let zgc_selector = if self.collector == Some(Collector::Zgc) { ",gc+phases+start=debug" } else { "" };
        format!("-Xlog:gc*,safepoint{zgc_selector}:{output}:time,uptime,level,tags")
    }

    /// Lists the logging options for JDK 8 and earlier.
    fn list_legacy_options(&self, destination: LogDestination<'_>) -> Vec<String> {
        // `-Xloggc` implies `-XX:+PrintGCTimeStamps`.
        let first_option = match destination {
            LogDestination::Stdout => "-XX:+PrintGCTimeStamps".to_owned(),
            LogDestination::File(path) => format!("-Xloggc:{path}"),
        };
        let mut options = vec![first_option];
        options.extend(
            ["-XX:+PrintGCDetails", "-XX:+PrintGCDateStamps", "-XX:+PrintGCApplicationStoppedTime"]
                .map(String::from),
        );
        // JDK 8 logs causes by default, and JDK 7 does not.
        if self.feature_release < Some(8) {
            options.push("-XX:+PrintGCCause".to_owned());
        }
        options
    }

    /// Returns the instruction that makes the JVM log both the wall clock and the uptime.
    pub fn get_clock_recommendation(&self) -> &'static str {
        match self.virtual_machine {
            VirtualMachine::HotSpot if self.is_legacy => "add -XX:+PrintGCDateStamps -XX:+PrintGCTimeStamps",
            VirtualMachine::HotSpot => "end the -Xlog option with the decorators :time,uptime,level,tags",
            VirtualMachine::OpenJ9 => {
                "use -verbose:gc and read the container's log, because OpenJ9's own timestamps have no time zone"
            }
            VirtualMachine::NativeImage => {
                "read the container's log for dates, and before JDK 21 add -XX:+PrintGCTimeStamps for the uptime"
            }
        }
    }
}

/// Whether Full GCs are a regular way in which `collector` frees the old generation.
pub fn needs_full_gcs(collector: Collector) -> bool {
    use Collector::{Balanced, Cms, G1, Shenandoah, Zgc};
    !matches!(collector, Cms | G1 | Shenandoah | Zgc | Balanced)
}
