//! The section of `check --discover`: each JVM with its log, or with the command and the options that give it one.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use super::log_assessment::assess_log;
use super::{CheckReport, KEYWORD_WIDTH, LOG_INDENT, SOURCE_INDENT};
use crate::analysis::jdk::{JdkInfo, LogDestination};
use crate::config::{Config, Source};
use crate::discovery::process::{DiscoveredJvm, JvmKind, JvmScanner, LogState, MissingLog};
use crate::discovery::{DirectoryCache, DiscoveredTarget};
use crate::engine::create_scan_context;
use crate::engine::target::PollContext;
use crate::escape::escape_unprintable;
use crate::render::terminal::{HEADING_STYLE, SUCCESS_STYLE, WARNING_STYLE};
use crate::report::{self, Input};

/// The path that the recommendations name. Nearly every JVM can write there, also in a container.
const RECOMMENDED_LOG_PATH: &str = "/tmp/gc-%p.log";

impl CheckReport {
    /// Scans the processes once, and appends the section of `source`, which is the one that discovers JVMs.
    pub(super) fn check_discovered_jvms(&mut self, source: &Source, config: &Config) {
        _ = writeln!(self.text, "{HEADING_STYLE}Discovered JVMs{HEADING_STYLE:#}");
        let now = Instant::now();
        let directories = DirectoryCache::default();
        // The logs are accessible for as long as the scanner exists.
        let mut scanner = JvmScanner::new(&[], None, now);
        let Some(scan) = scanner.update_jvms(&create_scan_context(config, &directories), now) else { return };
        for error in &scan.discovery.errors {
            self.append_problem(SOURCE_INDENT, &error.to_string());
        }
        let mut context = PollContext::for_finished_logs(&config.metrics_config);
        for jvm in &scan.jvms {
            let DiscoveredJvm { label, process_id, user_id, .. } = jvm;
            let heading = format!("{SOURCE_INDENT}{HEADING_STYLE}jvm={label:?}{HEADING_STYLE:#}");
            _ = writeln!(self.text, "{heading}: process {process_id} of user {user_id}");
            match &jvm.log_state {
                LogState::Discovered(path) => {
                    self.append_log_path(path);
                    let target = scan.discovery.targets.iter().find(|target| target.path.ends_with(label));
                    target.inspect(|target| self.check_discovered_log(target, source, &mut context));
                }
                LogState::Configured(path) => {
                    path.iter().for_each(|path| self.append_log_path(path));
                    let message = "a configured source reads its log, under that source's labels";
                    self.append_line(LOG_INDENT, SUCCESS_STYLE, "configured", message);
                }
                LogState::Missing(reason) => self.append_missing_log(jvm, reason),
            }
        }
        if scan.jvms.is_empty() {
            self.append_line(SOURCE_INDENT, WARNING_STYLE, "warning", "no JVM was found");
        }
        if let Some(message) = scan.describe_missing_privileges() {
            self.append_line(SOURCE_INDENT, WARNING_STYLE, "warning", &message);
        }
        self.text.push(b'\n');
    }

    fn append_log_path(&mut self, path: &Path) {
        _ = writeln!(
            self.text,
            "{LOG_INDENT}{:<KEYWORD_WIDTH$}{}",
            "log",
            escape_unprintable(&path.to_string_lossy())
        );
    }

    /// Reads the log of `target`, and appends its assessment and any read errors. A log without GC lines is only a
    /// warning.
    fn check_discovered_log(
        &mut self,
        target: &DiscoveredTarget,
        source: &Source,
        context: &mut PollContext,
    ) {
        let input = Input::new(source, target.clone());
        let errors = std::cell::RefCell::new(Vec::new());
        let result = assess_log(&input, source, &DirectoryCache::default(), context, &|update| {
            if let report::read::ReadUpdate::Damage(error) = update {
                errors.borrow_mut().push(error);
            }
        });
        for error in errors.take() {
            self.append_problem(LOG_INDENT, &error.to_string());
        }
        match result {
            Ok(assessment) => {
                self.append_line(LOG_INDENT, SUCCESS_STYLE, "content", &assessment.description);
                self.append_assessment(&assessment);
            }
            Err(report::Error::NoGcLog(..)) => {
                self.append_line(LOG_INDENT, WARNING_STYLE, "content", "no GC line has been written yet");
            }
            Err(error) => self.append_problem(LOG_INDENT, &error.to_string()),
        }
    }

    /// Appends why `jvm` has no log, and how to give it one: at once if it has `VM.log`, and from its next start.
    fn append_missing_log(&mut self, jvm: &DiscoveredJvm, reason: &MissingLog) {
        self.append_problem(LOG_INDENT, &reason.to_string());
        if jvm.kind == JvmKind::HotSpot {
            let prefix = format!("{LOG_INDENT}{:<KEYWORD_WIDTH$}", "run now");
            _ = writeln!(
                self.text,
                "{HEADING_STYLE}{prefix}{HEADING_STYLE:#}jcmd {} VM.log output={RECOMMENDED_LOG_PATH} \
                 'what=gc*,safepoint' decorators=time,uptime,level,tags",
                jvm.process_id
            );
        }
        self.append_options(&match jvm.kind {
            JvmKind::OpenJ9 => vec![format!("-Xverbosegclog:{}", RECOMMENDED_LOG_PATH.replace("%p", "%pid"))],
            kind => JdkInfo { is_legacy: kind == JvmKind::LegacyHotSpot, ..JdkInfo::default() }
                .list_logging_options(LogDestination::File(RECOMMENDED_LOG_PATH)),
        });
    }
}
