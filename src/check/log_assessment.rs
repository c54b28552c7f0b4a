//! Reads one JVM's log to its end, and describes its capabilities as a [`LogAssessment`].

use std::path::PathBuf;

use crate::analysis::capabilities::{Capability, list_capabilities};
use crate::analysis::formatting::{UNKNOWN_COLLECTOR, format_count, get_collector_name};
use crate::analysis::jdk::{JdkInfo, LogDestination, VirtualMachine};
use crate::analysis::notes::{describe_data_loss, describe_unknown_callers};
use crate::callers::KEEP_RECORDING_ADVICE;
use crate::callers::jfr::has_no_recording;
use crate::config::Source;
use crate::confinement::get_display_path;
use crate::discovery::DirectoryCache;
use crate::engine::target::PollContext;
use crate::event::Event;
use crate::import::describe_importable_file;
use crate::report::read::ReadUpdate;
use crate::report::{Error, Input};
use crate::stats::Snapshot;

/// What `check` reports about one JVM's log. The collector, the JDK and the capabilities are those of the
/// newest run.
pub struct LogAssessment {
    /// Such as `G1, JDK 17.0.18, 57 pauses`.
    pub description: String,
    /// The active and rotated files of the log.
    pub files: Vec<PathBuf>,
    pub capabilities: Vec<Capability>,
    /// Sentences about data that is missing from the log or could not be parsed, and about `recommended_options`.
    pub warnings: Vec<String>,
    /// Whether the JVM's options are known to omit pauses from the log.
    pub omits_pauses: bool,
    /// The JVM options that enable every capability. `None` if the log is known to show pauses and no
    /// capability is known to be disabled.
    pub recommended_options: Option<Vec<String>>,
}

/// Reads `input`, which `source` has matched, and assesses it. `on_progress` receives the size of each part that is
/// read, and the errors of log files. Fails with `NeedsImport` if the first file is one that only `report` reads.
/// The logs of one directory must share `cache`, or each lists that directory again.
pub fn assess_log(
    input: &Input,
    source: &Source,
    cache: &DirectoryCache,
    context: &mut PollContext,
    on_progress: &dyn Fn(ReadUpdate),
) -> Result<LogAssessment, Error> {
    let first_file = input.list_files(cache).into_iter().next();
    if let Some(description) = first_file.and_then(|file| describe_importable_file(&file.path)) {
        return Err(Error::NeedsImport { name: input.get_name().to_owned(), description });
    }
    let mut has_wall_clock = None;
    let mut call_count = 0u64;
    let mut on_event = |event: &Event<'_>| match *event {
        Event::JvmStart(_) => has_wall_clock = None,
        Event::Collection { end, .. } => has_wall_clock = Some(end.get_wall_time().is_some()),
        Event::ExplicitGcCalls(calls) => call_count = call_count.saturating_add(calls.count),
        _ => {}
    };
    let log = input.read_log(context, Some(&mut on_event), on_progress)?;
    let gauges = &log.snapshot.gauges;
    let jdk = JdkInfo::from_gauges(gauges, log.log_format);

    let mut description = describe_log(&log.snapshot, jdk);
    let mut warnings = describe_data_loss(&log.snapshot.totals);
    let has_recording = !has_no_recording(&input.target.jfr_paths);
    if has_recording || !input.target.profile_paths.is_empty() {
        description += &format!(", {} of System.gc()", format_count(call_count, "call"));
        warnings.extend(describe_unknown_callers(&log.snapshot));
    }
    if source.patterns.jfr.is_some() && !has_recording {
        description += ", no JFR recording";
        warnings.push(format!(
            "No recording was found at the path of `jfr`, so it shows no callers. Start the JVM with \
             -XX:FlightRecorderOptions=repository=REPOSITORY, and {KEEP_RECORDING_ADVICE}."
        ));
    }

    let mut capabilities = list_capabilities(gauges);
    capabilities.push(Capability { label: "dates", display_name: "dates", is_enabled: has_wall_clock });
    let has_disabled_capability = capabilities.iter().any(|capability| {
        capability.is_enabled == Some(false) && jdk.can_enable_capability(capability.label)
    });
    let needs_options = has_disabled_capability || gauges.capabilities.pauses.is_none();
    warnings.extend(describe_format_limits(jdk).map(String::from));
    let recommended_options = if !needs_options {
        None
    } else if log.is_container_log {
        // A container runtime writes its log from the JVM's standard output.
        Some(jdk.list_logging_options(LogDestination::Stdout))
    } else {
        // A discovered target's path is its name.
        let discovered_path = input.target.process.and(input.target.log_paths.first());
        let log_path = get_display_path(discovered_path.unwrap_or(&input.target.path));
        let log_path = log_path.to_string_lossy();
        let substitute_path = jdk.find_substitute_path(&log_path);
        if let Some(path) = &substitute_path {
            warnings.push(format!(
                "The JVM's logging option cannot name this log's path, so the one below has {path:?}."
            ));
        }
        Some(jdk.list_logging_options(LogDestination::File(substitute_path.as_deref().unwrap_or(&log_path))))
    };

    Ok(LogAssessment {
        description,
        files: log.files,
        capabilities,
        warnings,
        omits_pauses: gauges.capabilities.pauses == Some(false),
        recommended_options,
    })
}

/// Returns a sentence on what the JVM's log lacks with any options, unless the JVM is HotSpot.
fn describe_format_limits(jdk: JdkInfo) -> Option<&'static str> {
    match jdk.virtual_machine {
        VirtualMachine::HotSpot => None,
        VirtualMachine::OpenJ9 => Some(
            "OpenJ9 logs only the collector's own safepoints, and its dates have no time zone. A pause in progress \
             shows unless -Xgc:bufferedLogging is set.",
        ),
        VirtualMachine::NativeImage => Some(
            "Native Image logs to standard error, without safepoints, dates or exit lines. A pause in progress shows \
             only from JDK 21 on.",
        ),
    }
}

/// Names the collector, the JDK version and the number of pauses. If the log has no version, its format
/// gives a range of releases.
fn describe_log(snapshot: &Snapshot, jdk: JdkInfo) -> String {
    let collector = jdk.collector.map_or(UNKNOWN_COLLECTOR, get_collector_name);
    let runtime = match (jdk.virtual_machine, snapshot.gauges.version.as_str()) {
        (VirtualMachine::HotSpot, "") if jdk.is_legacy => "JDK 8 or earlier".to_owned(),
        (VirtualMachine::HotSpot, "") => "JDK 9 or later".to_owned(),
        (VirtualMachine::HotSpot, version) => format!("JDK {version}"),
        (VirtualMachine::OpenJ9, "") => "OpenJ9".to_owned(),
        (VirtualMachine::OpenJ9, build_id) => format!("OpenJ9 {build_id}"),
        (VirtualMachine::NativeImage, _) => "GraalVM".to_owned(),
    };
    format!("{collector}, {runtime}, {}", format_count(snapshot.totals.pauses.summary.count, "pause"))
}
