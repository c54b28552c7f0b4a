//! Finds the processes that have loaded a JVM, at the cost of one system call for each process that has not changed.
//!
//! The link count of `/proc/PID/task` gives a process's number of threads. A process is examined only when it has
//! enough threads for a JVM, and again when it has gained threads or executed another program.

use std::collections::HashMap;
use std::fs::File;
use std::io;

use rustix::fs::{AtFlags, Dir, statat};

use super::proc_files::{JvmKind, ProcessDirectory};

/// Every JVM has more threads than this. By the time that it has them, HotSpot has opened its logs.
pub const MIN_JVM_THREADS: u64 = 5;
/// The links of a directory that are not from its subdirectories.
const OWN_LINK_COUNT: u64 = 2;
/// The names in `comm` by which a JVM is recognized if its `maps` cannot be read.
const LAUNCHER_NAMES: [&[u8]; 2] = [b"java\n", b"jsvc\n"];

/// What is known about a process with many threads.
struct ExaminedProcess {
    /// The inode of its `task` directory, which changes when its id is reused.
    inode_number: u64,
    /// The content of `comm`, which changes when it executes another program.
    command_name: Vec<u8>,
    thread_count: u64,
    /// The most threads with which it has been examined.
    examined_thread_count: u64,
    is_uninspectable_jvm: bool,
}

/// The processes with many threads that are not being monitored, by id.
#[derive(Default)]
pub struct ProcessTable(HashMap<u32, ExaminedProcess>);

impl ProcessTable {
    /// Lists the processes, and calls `add_jvm` for each JVM that has appeared. Skips those for which `is_monitored` is
    /// true. If `add_jvm` fails for another reason than permissions, the next scan calls it again. Replaces the table's
    /// entries, so those of exited processes are removed.
    pub fn scan_processes(
        &mut self,
        is_monitored: &dyn Fn(u32) -> bool,
        add_jvm: &mut dyn FnMut(u32, JvmKind) -> io::Result<()>,
    ) -> io::Result<()> {
        let proc_directory = File::open("/proc")?;
        let mut previous_processes = std::mem::take(&mut self.0);
        let mut task_path = String::new();
        for entry in Dir::read_from(&proc_directory)? {
            let entry = entry?;
            let name = entry.file_name().to_str().unwrap_or_default();
            let Ok(process_id) = name.parse() else { continue };
            task_path.clear();
            task_path.extend([name, "/task"]);
            let Ok(stat) = statat(&proc_directory, &task_path, AtFlags::empty()) else { continue };
            // The field's type depends on the architecture.
            let thread_count =
                u64::try_from(i128::from(stat.st_nlink)).unwrap_or(0).saturating_sub(OWN_LINK_COUNT);
            if thread_count < MIN_JVM_THREADS || is_monitored(process_id) {
                continue;
            }
            let previous =
                previous_processes.remove(&process_id).filter(|known| known.inode_number == stat.st_ino);
            let result = match previous {
                Some(known) if known.thread_count == thread_count => Ok(known),
                _ => examine_process(process_id, stat.st_ino, thread_count, previous, add_jvm),
            };
            if let Ok(process) = result {
                self.0.insert(process_id, process);
            }
        }
        Ok(())
    }

    /// Returns the number of processes that are named like a JVM, and that the exporter has no permission to inspect.
    pub fn count_uninspectable_jvms(&self) -> u64 {
        self.0.values().filter(|process| process.is_uninspectable_jvm).count() as u64
    }
}

/// Calls `add_jvm` if the process is a JVM, unless `previous` shows that it cannot have become one. Returns the
/// process's new entry. A permission error is no failure, and marks a process with one of [`LAUNCHER_NAMES`] as
/// uninspectable.
fn examine_process(
    process_id: u32,
    inode_number: u64,
    thread_count: u64,
    previous: Option<ExaminedProcess>,
    add_jvm: &mut dyn FnMut(u32, JvmKind) -> io::Result<()>,
) -> io::Result<ExaminedProcess> {
    let directory = ProcessDirectory::new(process_id);
    let command_name = directory.read_file("comm")?;
    if let Some(known) = previous
        && known.command_name == command_name
        && thread_count <= known.examined_thread_count
    {
        return Ok(ExaminedProcess { thread_count, ..known });
    }
    let result =
        directory.read_jvm_kind().and_then(|kind| kind.map_or(Ok(()), |kind| add_jvm(process_id, kind)));
    let is_uninspectable_jvm = match result {
        Ok(()) => false,
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            LAUNCHER_NAMES.contains(&&*command_name)
        }
        Err(error) => return Err(error),
    };
    Ok(ExaminedProcess {
        inode_number,
        command_name,
        thread_count,
        examined_thread_count: thread_count,
        is_uninspectable_jvm,
    })
}
