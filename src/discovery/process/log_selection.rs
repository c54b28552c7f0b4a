//! Selects a JVM's GC log among the files that it has open for writing.
//!
//! A JVM can write its collections to several outputs. Only one is selected, so that no pause counts twice.

use std::cmp::Reverse;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::gc_outputs::{Destination, STDERR_DESCRIPTOR, STDOUT_DESCRIPTOR};
use super::launch::Launch;
use super::name_template::find_log_name;
use super::proc_files::{ProcessDirectory, WrittenFile, to_path};
use crate::confinement::{ConfinedDirectory, Grant, ProcessRoot, build_confined_path, get_display_path};
use crate::discovery::find_log_path;
use crate::fs_util::{FileError, FileStat, Inode, get_parent_directory, open_regular_file, read_at_offset};
use crate::sorting::CompactSort;

/// How much of each end of a file is searched for GC lines.
const SAMPLE_BYTES: usize = 16 << 10;
/// The scope of the confined paths that a selection uses. No target has this name, because it has a control character.
const SELECTION_SCOPE: &str = "\n";
/// The text by which a line's tags show a GC log that has had no collection yet.
const GC_LOG_TAGS: [&str; 2] = ["[gc", "[safepoint"];

/// The GC log of a JVM.
#[derive(Debug)]
pub struct SelectedLog {
    /// The JVM's own path of the log, without a suffix of rotation.
    pub path: PathBuf,
    pub directory: ConfinedDirectory,
    pub directory_inode: Inode,
    pub evidence: CandidateEvidence,
}

/// Why a file is taken for a GC log. The stronger reason comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CandidateEvidence {
    /// An option names it, or it has had GC events.
    Conclusive,
    /// It has `gc` in its name, and can be a GC log that has had no collection yet.
    NameOnly,
}

/// Why a JVM has no log that can be tailed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MissingLog {
    /// It has no GC logging.
    #[error("it writes no GC log")]
    NotConfigured,
    /// Its standard output or standard error is a pipe, a socket or a terminal.
    #[error("it writes its GC log to standard output or standard error, which is not a file")]
    NotAFile,
    /// Its options name a file that it does not have open.
    #[error("the GC log that its options name has been deleted or closed, or is not a regular file")]
    NotOpen,
    /// Its log cannot or must not be read. The field is the error message.
    #[error("{0}")]
    Unreadable(String),
}

/// What can have turned on a log that the known options do not name.
#[derive(Clone, Copy, PartialEq)]
enum LogOrigin {
    /// Only `jcmd PID VM.log`, or its equivalent in JMX.
    Command,
    CommandOrUnknownOption,
}

/// The inputs of one selection.
pub struct LogSelector<'a> {
    pub process: &'a ProcessDirectory,
    pub root: &'a ProcessRoot,
    pub launch: &'a Launch,
    pub files: &'a [WrittenFile],
    /// Whether some bytes have an event of a GC log.
    pub has_gc_events: fn(&[u8]) -> bool,
}

/// A regular file that is taken for a GC log.
pub struct LogCandidate {
    file: WrittenFile,
    pub inode: Inode,
    /// The name of its log, if an option shows that. It can end like an archive's.
    log_name: Option<PathBuf>,
    evidence: CandidateEvidence,
}

impl LogCandidate {
    /// Returns the JVM's own path of the file, without a suffix of rotation if an option shows the log's name.
    pub fn get_path(&self) -> PathBuf {
        let path = &self.file.path;
        self.log_name.as_ref().map_or_else(|| path.clone(), |name| path.with_file_name(name))
    }
}

impl LogSelector<'_> {
    /// Lists the JVM's GC logs, the best first: the log at `preferred_path` while it is open, those that the options
    /// name, and the others by their [`CandidateEvidence`].
    pub fn list_candidates(&self, preferred_path: Option<&Path>) -> Vec<LogCandidate> {
        let destinations = self.launch.gc_destinations.iter();
        let mut candidates: Vec<LogCandidate> =
            destinations.filter_map(|destination| self.find_destination(destination)).collect();
        let origin = if self.launch.has_all_options || !candidates.is_empty() {
            LogOrigin::Command
        } else {
            LogOrigin::CommandOrUnknownOption
        };
        if let Some(path) = preferred_path {
            let mut siblings = self.files.iter().filter(|file| file.path.parent() == path.parent());
            candidates.splice(..0, self.find_named_file(&mut siblings, path));
        }
        // A file of its own is better than standard output.
        for file in self.files.iter().rev() {
            if !candidates.iter().any(|candidate| candidate.file.descriptor == file.descriptor) {
                candidates.extend(self.find_unannounced_log(file, origin));
            }
        }
        candidates.sort_compactly_by_key(|candidate| candidate.evidence);
        candidates
    }

    /// Opens the directory of the first of `candidates` that the JVM's owner can read. If there is none, returns the
    /// first error, or else the reason that the JVM's options imply.
    pub fn select_log(&self, candidates: &[LogCandidate]) -> Result<SelectedLog, MissingLog> {
        let mut first_error = None;
        for candidate in candidates {
            match self.open_log(candidate) {
                Ok(log) => return Ok(log),
                Err(error) => first_error.get_or_insert(FileError::from_io(&candidate.file.path, error)),
            };
        }
        Err(match (first_error, self.launch.gc_destinations.first()) {
            (Some(error), _) => MissingLog::Unreadable(error.to_string()),
            (None, Some(Destination::File(_))) => MissingLog::NotOpen,
            (None, Some(Destination::Descriptor(_))) => MissingLog::NotAFile,
            (None, None) => MissingLog::NotConfigured,
        })
    }

    /// Opens the directory of `candidate` with the JVM's permissions, and derives its log's path. Fails if the JVM's
    /// owner cannot read the file, or if its path now leads to another inode.
    fn open_log(&self, candidate: &LogCandidate) -> io::Result<SelectedLog> {
        let file_path = &candidate.file.path;
        let directory = self.root.open_directory(get_parent_directory(file_path))?;
        let confined_path = build_confined_path(SELECTION_SCOPE, file_path);
        let _grant = Grant::new(get_parent_directory(&confined_path).to_owned(), &directory)?;
        if FileStat::from_path(&confined_path)?.inode != candidate.inode {
            return Err(io::Error::other("another file has replaced the one that the JVM writes"));
        }
        let log_path = match &candidate.log_name {
            Some(name) => confined_path.with_file_name(name),
            None => find_log_path(&confined_path),
        };
        let directory_inode = FileStat::from(&directory.read_metadata()?).inode;
        Ok(SelectedLog {
            path: get_display_path(&log_path),
            directory,
            directory_inode,
            evidence: candidate.evidence,
        })
    }

    /// Returns the candidate for `file` if that is a regular file with a name. This is the first access to its file
    /// system, so an application's file on a hung mount does not block an inspection.
    fn create_candidate(&self, file: &WrittenFile, log_name: Option<PathBuf>) -> Option<LogCandidate> {
        let inode = self.process.read_file_inode(file.descriptor)?;
        Some(LogCandidate { file: file.clone(), inode, log_name, evidence: CandidateEvidence::Conclusive })
    }

    /// Returns the open file to which an option's `destination` leads.
    fn find_destination(&self, destination: &Destination) -> Option<LogCandidate> {
        match destination {
            Destination::File(template) => self
                .find_named_file(&mut self.files.iter(), template)
                .or_else(|| self.find_linked_file(template)),
            Destination::Descriptor(descriptor) => {
                self.create_candidate(self.files.iter().find(|file| file.descriptor == *descriptor)?, None)
            }
        }
    }

    /// Returns the one of `files` that the JVM has opened for the path `template`.
    ///
    /// Only the file name has to match, because the template's directory can be relative or a symbolic link. Among
    /// several matches, the most trailing directories in common decide, and then the lowest descriptor.
    fn find_named_file(
        &self,
        files: &mut dyn Iterator<Item = &WrittenFile>,
        template: &Path,
    ) -> Option<LogCandidate> {
        let template_name = template.file_name()?.as_bytes();
        let matches = files.filter_map(|file| {
            let log_name = find_log_name(file.path.file_name()?.as_bytes(), template_name)?;
            self.create_candidate(file, Some(to_path(&log_name)))
        });
        let count_common_directories = |path: &Path| {
            let pairs = path.iter().rev().zip(template.iter().rev()).skip(1);
            pairs.take_while(|(name, template_name)| name == template_name).count()
        };
        // The JVM opens its logs before the application opens any file.
        matches.max_by_key(|LogCandidate { file, .. }| {
            (count_common_directories(&file.path), Reverse(file.descriptor))
        })
    }

    /// Returns the write-only file to which `path` leads under another name, as a symbolic link does.
    fn find_linked_file(&self, path: &Path) -> Option<LogCandidate> {
        let resolved_path = self.root.resolve_file(&self.process.make_absolute_path(path).ok()?).ok()?;
        let inode = FileStat::from_path(resolved_path.as_ref()).ok()?.inode;
        let files = self.files.iter().filter(|file| file.is_write_only);
        files.filter_map(|file| self.create_candidate(file, None)).find(|candidate| candidate.inode == inode)
    }

    /// Returns the candidate for `file` if that is a GC log that the known options do not name.
    fn find_unannounced_log(&self, file: &WrittenFile, origin: LogOrigin) -> Option<LogCandidate> {
        let has_unknown_options = origin == LogOrigin::CommandOrUnknownOption;
        let can_have_new_output = || has_unknown_options || self.has_attach_socket();
        let is_standard_stream = matches!(file.descriptor, STDOUT_DESCRIPTOR | STDERR_DESCRIPTOR);
        let can_be_log = if is_standard_stream {
            // The GC lines in such a file can also be those of an earlier JVM, or of a child process.
            can_have_new_output()
        } else {
            // HotSpot sets this flag on its logs, and the class library does not. That excludes a file to which the
            // application copies another JVM's output, as Spark's worker does.
            file.is_write_only && (has_unknown_options || self.process.is_closed_on_exec(file.descriptor))
        };
        if !can_be_log {
            return None;
        }
        let candidate = self.create_candidate(file, None)?;
        let samples = self.read_samples(file).ok()?;
        if samples.iter().any(|sample| (self.has_gc_events)(sample)) {
            return Some(candidate);
        }
        let has_gc_name = file.path.file_name()?.as_bytes().to_ascii_lowercase().contains_str("gc");
        let is_before_first_collection = samples
            .iter()
            .all(|sample| sample.is_empty() || GC_LOG_TAGS.iter().any(|tag| sample.contains_str(tag)));
        (!is_standard_stream && has_gc_name && is_before_first_collection && can_have_new_output())
            .then_some(LogCandidate { evidence: CandidateEvidence::NameOnly, ..candidate })
    }

    /// Whether a tool such as `jcmd` has attached to the JVM. HotSpot creates this socket for the first of them.
    fn has_attach_socket(&self) -> bool {
        let process_id = self.process.read_namespace_process_id();
        process_id.is_some_and(|id| self.root.resolve_file(Path::new(&format!("/tmp/.java_pid{id}"))).is_ok())
    }

    /// Reads the first [`SAMPLE_BYTES`] of `file` and, if it is longer, the last.
    fn read_samples(&self, file: &WrittenFile) -> io::Result<Vec<Vec<u8>>> {
        let (file, metadata) = open_regular_file(self.root.resolve_file(&file.path)?.as_ref())?;
        let read_sample = |offset| {
            let mut sample = vec![0; SAMPLE_BYTES];
            let length = read_at_offset(&file, &mut sample, offset)?;
            sample.truncate(length);
            Ok(sample)
        };
        let end_offset = metadata.len().checked_sub(SAMPLE_BYTES as u64);
        [Some(0), end_offset].into_iter().flatten().map(read_sample).collect()
    }
}
