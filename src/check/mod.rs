//! The `check` command: validates the daemon's configuration, lists the files that each source matches,
//! and reports the capabilities of each log.
//!
//! [`run_check`] returns a [`CheckReport`]. It reads the logs as `report` does. It neither opens the state
//! nor binds the listen address, so it can run beside a daemon with the same configuration.

mod discovered_jvms;
mod log_assessment;
mod unmatched_pattern;

use std::io::{self, Write};
use std::path::PathBuf;

use anstyle::Style;

use self::log_assessment::{LogAssessment, assess_log};
use self::unmatched_pattern::explain_unmatched_pattern;
use crate::analysis::capabilities::Capability;
use crate::analysis::formatting::format_count;
use crate::config::{self, Config, Flags, OtlpSettings, PushMode, Source, SourceKind};
use crate::discovery::DirectoryCache;
use crate::escape::{escape_unprintable, quote_shell_word};
use crate::otlp::check_tls_files;
use crate::render::terminal::{ERROR_STYLE, HEADING_STYLE, SUCCESS_STYLE, WARNING_STYLE, write_paragraph};
use crate::report::Input;
use crate::report::batch::read_in_parallel;
use crate::report::input::{SourceInputs, discover_inputs};
use crate::server;

/// The indentation of the lines about a source.
const SOURCE_INDENT: &str = "  ";
/// The indentation of the lines about one of its logs.
const LOG_INDENT: &str = "    ";
/// The width of the keyword that starts a line, such as `file` or `problem`.
const KEYWORD_WIDTH: usize = 15;

/// A configuration error that would keep the daemon from starting.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A flag or the configuration file is invalid.
    #[error(transparent)]
    Config(#[from] config::Error),
    /// The listen address or the web configuration is invalid.
    #[error(transparent)]
    Serve(#[from] server::Error),
}

/// The result of checking a valid configuration.
pub struct CheckReport {
    /// The output about all sources, with ANSI styles. Writing to it cannot fail, so those results are ignored.
    text: Vec<u8>,
    /// The number of problems that would keep the daemon from counting pauses or callers, or from pushing.
    pub problem_count: u64,
}

/// Loads the configuration from `flags` as the daemon does, and checks it and the logs of its sources. Only an invalid
/// configuration is an error. Problems with logs are counted in the report.
pub fn run_check(flags: &Flags) -> Result<CheckReport, Error> {
    let config = Config::from_flags(flags)?;
    server::check_address(&config.listen_address)?;
    if let Some(web_config_file) = &config.web_config_file {
        server::check_web_config(web_config_file)?;
    }
    let mut report = CheckReport { text: Vec::new(), problem_count: 0 };
    for (source, source_inputs) in config.sources.iter().zip(discover_inputs(&config.sources)) {
        match source.kind {
            SourceKind::Patterns => report.check_source(source, &source_inputs, &config),
            SourceKind::Processes => report.check_discovered_jvms(source, &config),
        }
    }
    report.check_otlp_settings(&config.otlp);
    Ok(report)
}

impl CheckReport {
    /// Writes the report and a closing line with the number of problems. The output has ANSI styles.
    pub fn write_to(&self, output: &mut impl Write) -> io::Result<()> {
        output.write_all(&self.text)?;
        if self.problem_count == 0 {
            let message = "The configuration is valid, and no problem was found.";
            writeln!(output, "{SUCCESS_STYLE}{message}{SUCCESS_STYLE:#}")
        } else {
            let problems = format_count(self.problem_count, "problem");
            writeln!(output, "The configuration is valid. {ERROR_STYLE}{problems} found.{ERROR_STYLE:#}")
        }
    }

    /// Appends the section about the OTLP push, unless that is off. It does not connect to the receiver.
    fn check_otlp_settings(&mut self, settings: &OtlpSettings) {
        let result = match &settings.mode {
            PushMode::Off => return,
            PushMode::Unusable(problem) => Err(problem.clone()),
            PushMode::On(config) => {
                check_tls_files(config).map(|()| config).map_err(|error| error.to_string())
            }
        };
        _ = writeln!(self.text, "{HEADING_STYLE}OTLP push{HEADING_STYLE:#}");
        match result {
            Ok(config) => {
                let message =
                    format!("{}, every {}", config.endpoint, humantime::format_duration(config.interval));
                self.append_line(SOURCE_INDENT, Style::new(), "receiver", &message);
            }
            Err(problem) => self.append_problem(SOURCE_INDENT, &problem),
        }
        for warning in &settings.warnings {
            self.append_line(SOURCE_INDENT, WARNING_STYLE, "warning", warning);
        }
    }

    /// Reads the inputs of `source`, and appends its section. A wildcard's match that is no GC log is only a warning,
    /// unless every match is one.
    fn check_source(&mut self, source: &Source, source_inputs: &SourceInputs, config: &Config) {
        let pattern = source.format_label_path(source.patterns.log.as_path());
        _ = writeln!(self.text, "{HEADING_STYLE}Source {}{HEADING_STYLE:#}", escape_unprintable(&pattern));
        self.append_discovery_problems(source, source_inputs);

        let inputs = &source_inputs.inputs;
        let cache = DirectoryCache::default();
        let results = read_in_parallel(inputs, &config.metrics_config, |input, context, on_progress| {
            assess_log(input, source, &cache, context, on_progress)
        });
        let mut ignored_count = 0;
        for (input, result) in inputs.iter().zip(results) {
            match result.into_strict_result() {
                Ok(assessment) => self.append_log(input, source, &assessment),
                // A wildcard can match files that are not GC logs.
                Err(error) if input.is_skipped_by(&error) => {
                    ignored_count += 1;
                    self.append_line(SOURCE_INDENT, WARNING_STYLE, "ignored", &error.to_string());
                }
                Err(error) => self.append_problem(SOURCE_INDENT, &error.to_string()),
            }
        }
        if ignored_count > 0 && ignored_count == inputs.len() {
            self.append_problem(SOURCE_INDENT, "none of the files that match is a GC log");
        }
        self.text.push(b'\n');
    }

    /// Appends the problems with matching the patterns of `source`.
    fn append_discovery_problems(&mut self, source: &Source, source_inputs: &SourceInputs) {
        for error in &source_inputs.errors {
            self.append_problem(SOURCE_INDENT, &error.to_string());
        }
        if source_inputs.inputs.is_empty() && source_inputs.errors.is_empty() {
            let explanation = explain_unmatched_pattern(source.patterns.log.as_path());
            self.append_problem(SOURCE_INDENT, &format!("no file matches: {explanation}"));
        }
        if source_inputs.has_ambiguous_callers {
            let message =
                "several JVMs match, so `jfr` and `profile` are not read; put a {label} in all the patterns";
            self.append_problem(SOURCE_INDENT, message);
        }
    }

    /// Appends the labels, files, capabilities and problems of one JVM.
    fn append_log(&mut self, input: &Input, source: &Source, assessment: &LogAssessment) {
        let labels: Vec<String> =
            input.labels.iter().map(|(name, value)| format!("{name}={value:?}")).collect();
        _ = writeln!(
            self.text,
            "{SOURCE_INDENT}{HEADING_STYLE}{}{HEADING_STYLE:#}: {}",
            escape_unprintable(&labels.join(" ")),
            escape_unprintable(&assessment.description)
        );
        self.append_paths("file", &assessment.files, source);
        self.append_caller_files(input, source);
        self.append_assessment(assessment);
    }

    /// Appends the capabilities, warnings and problems of a log, and the options that would improve it.
    fn append_assessment(&mut self, assessment: &LogAssessment) {
        self.append_capabilities(&assessment.capabilities);
        for warning in &assessment.warnings {
            self.append_line(LOG_INDENT, WARNING_STYLE, "warning", warning);
        }
        if assessment.omits_pauses {
            let message = "this log cannot show pauses, so the JVM would look as if it never stopped";
            self.append_problem(LOG_INDENT, message);
        }
        if let Some(options) = &assessment.recommended_options {
            self.append_options(options);
        }
    }

    /// Appends the JFR and profiler files of `input`, or a warning for a pattern that matches none.
    fn append_caller_files(&mut self, input: &Input, source: &Source) {
        let caller_sources = [
            ("jfr", &source.patterns.jfr, &input.target.jfr_paths),
            ("profile", &source.patterns.profile, &input.target.profile_paths),
        ];
        for (keyword, pattern, paths) in caller_sources {
            self.append_paths(keyword, paths, source);
            // No match is only a warning: a JVM deletes its JFR repository when it exits, and a profiler
            // writes its output at intervals.
            if paths.is_empty()
                && let Some(pattern) = pattern
            {
                let message =
                    format!("nothing matches yet: {}", explain_unmatched_pattern(pattern.as_path()));
                self.append_line(LOG_INDENT, WARNING_STYLE, keyword, &message);
            }
        }
    }

    /// Appends one line each for the enabled, the disabled and the undetermined capabilities, if there are any.
    fn append_capabilities(&mut self, capabilities: &[Capability]) {
        let groups = [
            ("shows", SUCCESS_STYLE, Some(true)),
            ("cannot show", WARNING_STYLE, Some(false)),
            ("not known yet", WARNING_STYLE, None),
        ];
        for (keyword, style, is_enabled) in groups {
            let members = capabilities.iter().filter(|capability| capability.is_enabled == is_enabled);
            let names: Vec<&str> = members.map(|capability| capability.display_name).collect();
            if !names.is_empty() {
                self.append_line(LOG_INDENT, style, keyword, &names.join(", "));
            }
        }
    }

    /// Appends one unwrapped line for each of `paths`, formatted as `source` formats paths in labels.
    fn append_paths(&mut self, keyword: &str, paths: &[PathBuf], source: &Source) {
        for path in paths {
            let path = source.format_label_path(path);
            _ = writeln!(self.text, "{LOG_INDENT}{keyword:<KEYWORD_WIDTH$}{}", escape_unprintable(&path));
        }
    }

    /// Appends `options` as shell words on one unwrapped line, so that they can be pasted into a command.
    fn append_options(&mut self, options: &[String]) {
        let words: Vec<String> = options.iter().map(|option| quote_shell_word(option)).collect();
        let prefix = format!("{LOG_INDENT}{:<KEYWORD_WIDTH$}", "log with");
        _ = writeln!(self.text, "{HEADING_STYLE}{prefix}{HEADING_STYLE:#}{}", words.join(" "));
    }

    /// Appends `message` as a problem, and counts it.
    fn append_problem(&mut self, indent: &str, message: &str) {
        self.problem_count += 1;
        self.append_line(indent, ERROR_STYLE, "problem", message);
    }

    /// Appends `keyword` in `keyword_style`, followed by the wrapped `message`.
    fn append_line(&mut self, indent: &str, keyword_style: Style, keyword: &str, message: &str) {
        let prefix = format!("{indent}{keyword:<KEYWORD_WIDTH$}");
        _ = write_paragraph(keyword_style, &prefix, message, &mut self.text);
    }
}
