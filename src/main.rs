//! The command line: parses the arguments, sets up logging, and maps each command's result to an exit status.

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anstream::AutoStream;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use gc_exporter::check;
use gc_exporter::config::Flags;
use gc_exporter::daemon::{self, LogWriter};
use gc_exporter::engine::ErrorCounters;
use gc_exporter::escape::escape_unprintable;
use gc_exporter::logging::{StderrFormat, init_logging};
use gc_exporter::report::{self, ReportArguments, ReportFormat, ReportStatus};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

/// The exit status for a failure.
const FAILURE_STATUS: u8 = 1;
/// The exit status for wrong usage or an invalid configuration.
const USAGE_STATUS: u8 = 2;
/// The exit status if a condition of `report --fail-if` holds.
const CONDITION_STATUS: u8 = 3;
/// The number of wrong, missing, extra or swapped letters up to which a word resembles a subcommand.
const MAX_SUBCOMMAND_EDITS: usize = 2;
/// The length from which the start of a subcommand's name resembles it.
const MIN_SUBCOMMAND_PREFIX_LENGTH: usize = 3;

/// Follows the JVM's GC logs and serves Prometheus metrics
///
/// Without a command, gc-exporter runs as a daemon. It reads the logs that the LOG arguments, --config or --discover
/// select, and serves their metrics at /metrics and a status page at /. SIGHUP reloads the configuration file.
///
/// The exit status is 0 after SIGTERM, 1 after an error such as a port in use, and 2 for invalid arguments or an
/// invalid configuration.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: Flags,
    /// The least severe messages to log: error, warn, info, debug or off
    #[arg(
        long = "log.level",
        value_name = "LEVEL",
        env = "GC_EXPORTER_LOG_LEVEL",
        default_value = "info",
        global = true
    )]
    log_level: LevelFilter,
    /// The format of the exporter's own log, which goes to stderr
    #[arg(
        long = "log.format",
        value_name = "FORMAT",
        env = "GC_EXPORTER_LOG_FORMAT",
        default_value = "text",
        global = true
    )]
    log_format: StderrFormat,
}

#[derive(Subcommand)]
enum Command {
    /// Read finished logs, and say how long the application was paused, why, and what to change
    ///
    /// The exit status is 1 if a LOG matches no file, no log can be read, a file is damaged, or a condition of --fail-if
    /// cannot be evaluated. It is 2 if an argument is invalid or an input exceeds a limit, and 3 if a condition of
    /// --fail-if holds.
    Report(ReportArguments),
    /// Validate a configuration, and say what its logs can show and which JVM options they lack
    ///
    /// It takes the daemon's arguments, but does not listen on a port or access the state. Run it as the daemon's user.
    ///
    /// The exit status is 1 if a source matches no GC log, a file cannot be read, or a log omits its pauses. It is 2 if
    /// the configuration is invalid.
    Check(Flags),
    /// Write the manual pages into a directory
    #[command(hide = true)]
    Man { directory: PathBuf },
    /// Print a shell's completions
    #[command(hide = true)]
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    let cli = parse_arguments();
    let Some(command) = &cli.command else { return run_daemon(&cli) };
    init_logging(cli.log_level, cli.log_format, BoxMakeWriter::new(io::stderr));
    match command {
        Command::Report(arguments) => run_report(arguments),
        Command::Check(flags) => run_check(flags),
        Command::Man { directory } => match clap_mangen::generate_to(Cli::command(), directory) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => print_error(format_args!("cannot write to {directory:?}: {error}"), FAILURE_STATUS),
        },
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
            get_write_status(io::stdout().write_all(&script))
        }
    }
}

/// Parses the arguments of the process. Exits with a suggestion if a LOG argument resembles a subcommand, and with
/// clap's message after any other error.
fn parse_arguments() -> Cli {
    let result = Cli::try_parse();
    // Without a subcommand, any word is a LOG of the daemon. clap rejects the flags of a mistyped `report`, so the
    // first argument is also checked after an error.
    let log_arguments = match &result {
        Ok(cli) => cli.flags.logs.clone(),
        Err(_) => {
            env::args_os().nth(1).map(PathBuf::from).into_iter().filter(|path| !is_subcommand(path)).collect()
        }
    };
    if let Some(message) = log_arguments.iter().find_map(|path| explain_mistyped_subcommand(path)) {
        Cli::command().error(ErrorKind::InvalidSubcommand, message).exit();
    }
    result.unwrap_or_else(|error| {
        // clap quotes a rejected argument as it is, so the message is generated again from escaped arguments.
        let escaped_arguments =
            env::args_os().map(|argument| escape_unprintable(&argument.to_string_lossy()).into_owned());
        Cli::try_parse_from(escaped_arguments).err().unwrap_or(error).exit()
    })
}

fn is_subcommand(argument: &Path) -> bool {
    Cli::command().find_subcommand(argument).is_some()
}

/// Returns a usage message if the LOG argument `path` is a word that resembles a subcommand, and is no existing file.
fn explain_mistyped_subcommand(path: &Path) -> Option<String> {
    let word = path.to_str().filter(|word| word.starts_with(char::is_alphabetic))?;
    if !word.chars().all(char::is_alphanumeric)
        || path.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir())
    {
        return None;
    }
    let lowercase_word = word.to_lowercase();
    let is_similar = |name: &&str| {
        strsim::damerau_levenshtein(&lowercase_word, name) <= MAX_SUBCOMMAND_EDITS
            || (word.len() >= MIN_SUBCOMMAND_PREFIX_LENGTH && name.starts_with(&lowercase_word))
    };
    let cli_command = Cli::command();
    let subcommands = cli_command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
    let problem = match subcommands.map(clap::Command::get_name).find(is_similar) {
        Some(name) if name == word => format!("the subcommand `{name}` must be the first argument"),
        Some(name) => format!("`{word}` is neither a subcommand nor a file; did you mean `{name}`?"),
        None if matches!(word, "help" | "version") => {
            format!("`{word}` is neither a subcommand nor a file; did you mean `--{word}`?")
        }
        None => return None,
    };
    Some(format!("{problem}\n\nTo follow a log of that name that does not exist yet, write ./{word}"))
}

fn has_no_logs(flags: &Flags) -> bool {
    flags.config.is_none() && flags.logs.is_empty() && !flags.discover
}

/// Starts logging and runs the daemon until it stops. Returns `USAGE_STATUS` if no log is given or the configuration is
/// invalid, and `FAILURE_STATUS` after any other error.
fn run_daemon(cli: &Cli) -> ExitCode {
    if has_no_logs(&cli.flags) {
        let status = print_error("give a LOG or --config, or use --discover", USAGE_STATUS);
        _ = writeln!(io::stderr(), "\n{}", Cli::command().render_help());
        return status;
    }
    let counters = Arc::<ErrorCounters>::default();
    let log_writer = match LogWriter::start(Arc::clone(&counters)) {
        Ok(log_writer) => log_writer,
        Err(error) => return print_error(daemon::Error::Runtime(error), FAILURE_STATUS),
    };
    init_logging(cli.log_level, cli.log_format, BoxMakeWriter::new(Arc::clone(&log_writer)));
    let result = daemon::run_daemon(&cli.flags, counters);
    log_writer.wait_until_written();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(daemon::Error::Config(error)) => print_error(error, USAGE_STATUS),
        Err(daemon::Error::Server(error)) if error.is_configuration() => print_error(error, USAGE_STATUS),
        Err(error) => print_error(error, FAILURE_STATUS),
    }
}

/// Writes the report to stdout, and its conditions' messages to stderr. Returns `CONDITION_STATUS` if a condition
/// holds, `USAGE_STATUS` for wrong usage or an exceeded limit, and `FAILURE_STATUS` for an incomplete report or any
/// other error.
fn run_report(arguments: &ReportArguments) -> ExitCode {
    let result = match arguments.format {
        ReportFormat::Text => report::write_report(arguments, &mut AutoStream::auto(io::stdout().lock())),
        _ => report::write_report(arguments, &mut io::stdout().lock()),
    };
    match result {
        Ok(outcome) => {
            let status = match outcome.status {
                ReportStatus::Complete => 0,
                ReportStatus::Incomplete => FAILURE_STATUS,
                ReportStatus::ConditionHolds => CONDITION_STATUS,
            };
            for message in outcome.condition_messages {
                _ = print_error(message, status);
            }
            ExitCode::from(status)
        }
        Err(report::Error::Write(error)) => get_write_status(Err(error)),
        Err(error) if error.is_limit_exceeded() => print_error(error, USAGE_STATUS),
        Err(error @ (report::Error::Usage(_) | report::Error::ConflictingArguments(_))) => {
            print_error(error, USAGE_STATUS)
        }
        Err(error) => print_error(error, FAILURE_STATUS),
    }
}

/// Writes the result of `check` to stdout. Returns `FAILURE_STATUS` if it found a problem, and `USAGE_STATUS` if no log
/// is given or the check cannot run.
fn run_check(flags: &Flags) -> ExitCode {
    if has_no_logs(flags) {
        return print_error("give `check` a LOG or --config, or use --discover", USAGE_STATUS);
    }
    match check::run_check(flags) {
        Ok(report) => {
            let status = get_write_status(report.write_to(&mut AutoStream::auto(io::stdout().lock())));
            if report.problem_count > 0 { ExitCode::from(FAILURE_STATUS) } else { status }
        }
        Err(error) => print_error(error, USAGE_STATUS),
    }
}

/// Returns the exit status after writing to stdout. A reader that closes its pipe, such as `head`, is no error.
fn get_write_status(result: io::Result<()>) -> ExitCode {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            print_error(format_args!("cannot write to stdout: {error}"), FAILURE_STATUS)
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Prints `error` to stderr as one line with its unprintable characters escaped, and returns `status`.
fn print_error(error: impl Display, status: u8) -> ExitCode {
    _ = writeln!(io::stderr(), "gc-exporter: {}", escape_unprintable(&error.to_string()));
    ExitCode::from(status)
}
