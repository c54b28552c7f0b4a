//! One running JVM: its name, and the state of its GC log.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

use super::launch::{Launch, LaunchInput, MAX_OPTION_FILE_BYTES, parse_launch};
use super::log_selection::{CandidateEvidence, LogCandidate, LogSelector, MissingLog, SelectedLog};
use super::proc_files::{JvmKind, ProcessDirectory, to_path};
use super::process_table::MIN_JVM_THREADS;
use super::unit_name::find_service_name;
use crate::confinement::{Credentials, ProcessRoot};
use crate::discovery::escape_non_utf8;
use crate::event::{MILLISECOND, Nanos};
use crate::fs_util::{FileStat, Inode, open_regular_file};
use crate::platform::{ExitWatcher, read_thread_cpu_time};

/// The JDK's tools, which are JVMs but no applications.
const TOOL_NAMES: [&str; 13] = [
    "jar",
    "jarsigner",
    "javac",
    "javadoc",
    "jcmd",
    "jfr",
    "jhsdb",
    "jinfo",
    "jmap",
    "jps",
    "jstack",
    "jstat",
    "keytool",
];
/// How much later than the launch an option file can be dated, because of the resolutions of both times.
const LAUNCH_TIME_TOLERANCE: Nanos = 30 * MILLISECOND;
/// The time until a JVM's next inspection is this multiple of the CPU time of its last one.
const INSPECTION_INTERVAL_FACTOR: u32 = 20_000;
/// Together with the longest interval between scans, this stays below a minute.
const MAX_INSPECTION_INTERVAL: Duration = Duration::from_secs(30);

/// What happens to a JVM's log.
#[derive(Clone, Debug, PartialEq)]
pub enum LogState {
    /// Discovery provides it. The field is the JVM's own path of the log.
    Discovered(PathBuf),
    /// A configured source matches it. The field is that path, unless the JVM's owner cannot read the log.
    Configured(Option<PathBuf>),
    /// There is none to read.
    Missing(MissingLog),
}

/// What a scan shows of one JVM.
#[derive(Clone, Debug)]
pub struct DiscoveredJvm {
    /// Its process id.
    pub process_id: u32,
    /// Its user's id.
    pub user_id: u32,
    /// Its implementation.
    pub kind: JvmKind,
    /// The `jvm` label of its target or, if it has none, its name.
    pub label: String,
    /// The state of its log.
    pub log_state: LogState,
}

/// A running JVM.
pub struct Jvm {
    pub process_id: u32,
    pub start_ticks: u64,
    pub start_time: Nanos,
    /// Its service, jar, main class or executable. It is one component of a path.
    pub name: String,
    /// The label of the target to which it has been assigned.
    pub label: Option<String>,
    pub log: Result<SelectedLog, MissingLog>,
    /// The path of `log` if its evidence is conclusive. Inspections keep that log while it is open, because another
    /// one has the same pauses. Before the first, it is the log that an earlier scanner has selected.
    pub preferred_log_path: Option<PathBuf>,
    /// Whether `log` replaces another log, beside which it has been written.
    pub has_overlapping_log: bool,
    /// The files of all its GC logs, if they have not been compared with the configured sources yet.
    pub unchecked_inodes: Vec<Inode>,
    /// Whether a configured source matches one of its GC logs.
    pub has_configured_source: bool,
    kind: JvmKind,
    user_id: u32,
    launch: Launch,
    /// Becomes readable when it exits. `None` if the kernel has no pidfd.
    pidfd: Option<OwnedFd>,
    /// The paths of all its GC logs.
    candidate_paths: Vec<PathBuf>,
    /// Whether the next inspection sets `unchecked_inodes` even if its logs have not changed.
    needs_source_check: bool,
    /// Whether the last inspection did not find one of its logs open. That also happens during a rotation.
    is_log_unconfirmed: bool,
    next_inspection_time: Option<Instant>,
}

impl Jvm {
    /// Reads how the JVM `process_id` was started. Returns `None` for a tool of the JDK. Adds the
    /// process to `exit_watcher`, if the kernel has pidfds.
    pub fn from_process(
        process_id: u32,
        kind: JvmKind,
        exit_watcher: Option<&ExitWatcher>,
    ) -> io::Result<Option<Jvm>> {
        let process = ProcessDirectory::new(process_id);
        let stat = process.read_stat()?;
        let credentials = process.read_credentials()?;
        let executable_name = process.read_executable_name()?;
        if TOOL_NAMES.iter().any(|name| name.as_bytes() == executable_name) {
            return Ok(None);
        }
        let pidfd = exit_watcher.and_then(|watcher| watcher.watch_process(process_id).ok());
        let root = ProcessRoot::open(&process.get_path("root"), credentials.clone())?;
        let launch = parse_launch(&LaunchInput {
            kind,
            executable_name: &executable_name,
            arguments: process.read_strings("cmdline")?.into_iter().skip(1).collect(),
            environment: &process.read_strings("environ")?,
            read_file: &|path| read_option_file(&to_path(path), &process, &root).ok(),
        });
        let jvm = Jvm {
            process_id,
            start_ticks: stat.start_ticks,
            start_time: stat.compute_start_time(),
            name: choose_name(&process, &launch, &executable_name),
            label: None,
            log: Err(MissingLog::NotConfigured),
            preferred_log_path: None,
            has_overlapping_log: false,
            unchecked_inodes: Vec::new(),
            has_configured_source: false,
            kind,
            user_id: credentials.user_id,
            launch,
            pidfd,
            candidate_paths: Vec::new(),
            needs_source_check: false,
            is_log_unconfirmed: false,
            next_inspection_time: None,
        };
        jvm.verify_identity(&credentials)?;
        Ok(Some(jvm))
    }

    /// Whether its pidfd shows that it has exited.
    pub fn has_exit_event(&self) -> bool {
        self.pidfd.as_ref().is_some_and(|pidfd| {
            let mut descriptors = [PollFd::new(pidfd, PollFlags::IN)];
            rustix::event::poll(&mut descriptors, Some(&Timespec::default())) == Ok(1)
        })
    }

    /// Whether its process id still belongs to it, and it has neither exited nor executed another program. An error
    /// other than `NotFound` counts as running.
    pub fn is_running(&self) -> bool {
        match ProcessDirectory::new(self.process_id).read_stat() {
            Ok(stat) => stat.start_ticks == self.start_ticks && stat.thread_count >= MIN_JVM_THREADS,
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }

    /// Whether its log is unconfirmed, or its next inspection is scheduled at or before `now`.
    pub fn is_inspection_due(&self, now: Instant) -> bool {
        self.is_log_unconfirmed || self.next_inspection_time.is_none_or(|time| time <= now)
    }

    /// Makes the next scan inspect it and compare its logs with the configured sources, unless one already has it.
    pub fn request_source_check(&mut self) {
        if !self.has_configured_source {
            self.needs_source_check = true;
            self.next_inspection_time = None;
        }
    }

    /// Selects its log among its open files, and schedules the next inspection. After an error, the log is unchanged.
    pub fn inspect_files(&mut self, has_gc_events: fn(&[u8]) -> bool) -> io::Result<()> {
        let start_cpu_time = read_thread_cpu_time();
        let process = ProcessDirectory::new(self.process_id);
        let credentials = process.read_credentials()?;
        let root = ProcessRoot::open(&process.get_path("root"), credentials.clone())?;
        let files = process.list_written_files()?;
        self.verify_identity(&credentials)?;
        self.user_id = credentials.user_id;

        let selector = LogSelector {
            process: &process,
            root: &root,
            launch: &self.launch,
            files: &files,
            has_gc_events,
        };
        let candidates = selector.list_candidates(self.preferred_log_path.as_deref());
        let log = selector.select_log(&candidates);
        self.update_log(log, &candidates);
        let cpu_time = read_thread_cpu_time().saturating_sub(start_cpu_time);
        let interval = cpu_time.saturating_mul(INSPECTION_INTERVAL_FACTOR).min(MAX_INSPECTION_INTERVAL);
        self.next_inspection_time = Some(Instant::now() + interval);
        Ok(())
    }

    /// Applies the result of an inspection. The loss of a log takes effect only if two consecutive inspections show
    /// it, because a rotation closes a log briefly. It clears `has_configured_source`. Both a lost and a new log set
    /// `unchecked_inodes`.
    fn update_log(&mut self, log: Result<SelectedLog, MissingLog>, candidates: &[LogCandidate]) {
        let candidate_paths: Vec<PathBuf> = candidates.iter().map(LogCandidate::get_path).collect();
        let is_deselected =
            self.get_log_path().is_some_and(|path| !log.as_ref().is_ok_and(|log| log.path == path));
        let has_lost_log =
            is_deselected || self.candidate_paths.iter().any(|path| !candidate_paths.contains(path));
        self.is_log_unconfirmed = has_lost_log && !self.is_log_unconfirmed;
        if self.is_log_unconfirmed {
            return;
        }
        if is_deselected {
            let is_known = |log: &SelectedLog| self.candidate_paths.contains(&log.path);
            self.has_overlapping_log = self.preferred_log_path.is_some() && log.as_ref().is_ok_and(is_known);
        }
        if has_lost_log {
            self.has_configured_source = false;
        }
        let has_new_log = candidate_paths.iter().any(|path| !self.candidate_paths.contains(path));
        if std::mem::take(&mut self.needs_source_check) || has_lost_log || has_new_log {
            self.unchecked_inodes = candidates.iter().map(|candidate| candidate.inode).collect();
        }
        self.candidate_paths = candidate_paths;
        let conclusive_log = log.as_ref().ok().filter(|log| log.evidence == CandidateEvidence::Conclusive);
        self.preferred_log_path = conclusive_log.map(|log| log.path.clone());
        self.log = log;
    }

    /// Returns the JVM's own path of its log.
    pub fn get_log_path(&self) -> Option<&Path> {
        self.log.as_ref().ok().map(|log| log.path.as_path())
    }

    pub fn to_discovered_jvm(&self) -> DiscoveredJvm {
        let log_state = match &self.log {
            _ if self.has_configured_source => LogState::Configured(self.get_log_path().map(PathBuf::from)),
            Ok(log) => LogState::Discovered(log.path.clone()),
            Err(reason) => LogState::Missing(reason.clone()),
        };
        let label = self.label.as_ref().unwrap_or(&self.name).clone();
        DiscoveredJvm {
            process_id: self.process_id,
            user_id: self.user_id,
            kind: self.kind,
            label,
            log_state,
        }
    }

    /// Fails with `Interrupted` if the process no longer has `credentials` or its start time, because the data read
    /// since then can belong to another process or user.
    fn verify_identity(&self, credentials: &Credentials) -> io::Result<()> {
        let process = ProcessDirectory::new(self.process_id);
        if process.read_credentials()? == *credentials && process.read_stat()?.start_ticks == self.start_ticks
        {
            Ok(())
        } else {
            Err(io::ErrorKind::Interrupted.into())
        }
    }
}

/// Reads the option file at `path`, relative to the working directory of `process`. Fails if the process's owner cannot
/// read it, if it exceeds [`MAX_OPTION_FILE_BYTES`], or if it has changed since the launch. With other content, an
/// argument of the application could be taken for the main class.
fn read_option_file(path: &Path, process: &ProcessDirectory, root: &ProcessRoot) -> io::Result<Vec<u8>> {
    let (file, metadata) =
        open_regular_file(root.resolve_file(&process.make_absolute_path(path)?)?.as_ref())?;
    if metadata.len() > MAX_OPTION_FILE_BYTES as u64 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let stat = FileStat::from(&metadata);
    let change_time = stat.modified.max(stat.inode.created.unwrap_or(0));
    if change_time > process.read_launch_time()?.saturating_add(LAUNCH_TIME_TOLERANCE) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut text = Vec::new();
    file.take(metadata.len()).read_to_end(&mut text)?;
    Ok(text)
}

/// Returns the escaped name of the JVM's service, else its program, else its executable. Ignores the exporter's own
/// service.
fn choose_name(process: &ProcessDirectory, launch: &Launch, executable_name: &[u8]) -> String {
    let read_service = |process: &ProcessDirectory| {
        let cgroups = process.read_file("cgroup").ok()?;
        find_service_name(&String::from_utf8_lossy(&cgroups)).map(Vec::from)
    };
    // A service that has also started the exporter, such as a CI runner, is a launcher.
    let own_service = read_service(&ProcessDirectory::new(std::process::id()));
    let service = read_service(process).filter(|service| Some(service) != own_service.as_ref());
    let mut names = [service.as_deref(), launch.program.as_deref()].into_iter().flatten();
    let name = names.find(|name| !matches!(*name, b"." | b"..")).unwrap_or(executable_name);
    crate::escape::escape_unprintable(&escape_non_utf8(name)).into_owned()
}
