//! The Linux implementations. Every descriptor is non-blocking and is closed on `exec`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use prometheus::core::Collector;
use prometheus::process_collector::ProcessCollector;
use prometheus::proto::MetricFamily;
use rustix::event::{EventfdFlags, epoll, eventfd};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{Mode, OFlags, SeekFrom};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use rustix::time::{
    ClockId, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, clock_gettime,
    timerfd_create, timerfd_settime,
};

use super::{FileEventKind, InotifyEvent, QueueOverflow, WatchKind};

/// A JVM's exit closes its log, and JDK 8 truncates that as soon as it starts again, so a close is not delayed.
const DIRECTORY_EVENTS: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::DELETE_SELF)
    .union(WatchFlags::MOVE_SELF)
    .union(WatchFlags::ONLYDIR);
const FILE_EVENTS: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::OPEN)
    .union(WatchFlags::CLOSE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::MOVE_SELF);
const EVENT_BUFFER_BYTES: usize = 8 << 10;
/// This bounds the time of one read while events arrive continuously. It is the default length of the kernel's queue.
const MAX_EVENTS_PER_READ: usize = 16 << 10;

/// The magic numbers that statfs(2) returns for common local file systems.
const LOCAL_FILE_SYSTEM_TYPES: [u32; 8] = [
    0x0000_ef53, // ext2, ext3 and ext4
    0x5846_5342, // XFS
    0x9123_683e, // Btrfs
    0x2fc1_2fc1, // ZFS
    0xf2f5_2010, // F2FS
    0xca45_1a4e, // bcachefs
    0x0102_1994, // tmpfs
    0x794c_7630, // overlayfs
];

/// The kernel generates a new random value here at each boot.
const BOOT_ID_PATH: &str = "/proc/sys/kernel/random/boot_id";
/// The length of a UUID.
const MAX_BOOT_ID_LENGTH: usize = 36;
/// The size of an ACL with 500 entries. Reading a longer one fails.
const MAX_ACL_BYTES: usize = 4 << 10;
/// Further exits leave the descriptor of an [`ExitWatcher`] readable.
const MAX_EXITS_PER_READ: usize = 64;

/// An inotify instance, whose watches all have one [`WatchKind`]. Its descriptor is readable while events are queued.
pub struct Inotify {
    descriptor: OwnedFd,
    flags: WatchFlags,
}

impl Inotify {
    /// Creates an instance without watches.
    pub fn new(kind: WatchKind) -> Result<Inotify, Errno> {
        let flags = match kind {
            WatchKind::Directory => DIRECTORY_EVENTS,
            WatchKind::File => FILE_EVENTS,
        };
        Ok(Inotify { descriptor: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?, flags })
    }

    /// Watches the inode at `path`, and returns the watch id. An inode that is already watched keeps its id.
    pub fn add_watch(&self, path: &Path) -> Result<i32, Errno> {
        inotify::add_watch(&self.descriptor, path, self.flags)
    }

    /// Removes the watch `watch_id`, if it still exists. The kernel removes the watch of a deleted file itself.
    pub fn remove_watch(&self, watch_id: i32) {
        _ = inotify::remove_watch(&self.descriptor, watch_id);
    }

    /// Calls `handle_event` for about `MAX_EVENTS_PER_READ` queued events at most, without blocking. It does so even if
    /// the result is `QueueOverflow`.
    pub fn read_events(&self, mut handle_event: impl FnMut(InotifyEvent<'_>)) -> Result<(), QueueOverflow> {
        let mut buffer = [MaybeUninit::uninit(); EVENT_BUFFER_BYTES];
        let mut reader = inotify::Reader::new(&self.descriptor, &mut buffer);
        let mut result = Ok(());
        let mut event_count = 0;
        while (event_count < MAX_EVENTS_PER_READ || !reader.is_buffer_empty())
            && let Ok(event) = reader.next()
        {
            event_count += 1;
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                result = Err(QueueOverflow);
            }
            handle_event(InotifyEvent {
                watch_id: event.wd(),
                kind: classify_file_event(event.events()),
                name: event.file_name().map(|name| OsStr::from_bytes(name.to_bytes())),
            });
        }
        result
    }
}

impl AsFd for Inotify {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}

fn classify_file_event(flags: ReadFlags) -> Option<FileEventKind> {
    let kinds = [
        (ReadFlags::MODIFY, FileEventKind::Written),
        (ReadFlags::OPEN, FileEventKind::Opened),
        (ReadFlags::CLOSE_NOWRITE, FileEventKind::ClosedByReader),
        (ReadFlags::CLOSE_WRITE, FileEventKind::ClosedByWriter),
        (ReadFlags::ATTRIB | ReadFlags::MOVE_SELF, FileEventKind::MetadataChanged),
    ];
    kinds.into_iter().find(|(kind_flags, _)| flags.intersects(*kind_flags)).map(|(_, kind)| kind)
}

/// Creates an eventfd. A write of a 64-bit count makes it readable, and a read of eight bytes resets it.
pub fn create_wake_signal() -> io::Result<OwnedFd> {
    Ok(eventfd(0, EventfdFlags::NONBLOCK | EventfdFlags::CLOEXEC)?)
}

/// Creates a stopped timerfd on the monotonic clock. After it expires, a read returns eight bytes.
pub fn create_interval_timer() -> io::Result<OwnedFd> {
    Ok(timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC)?)
}

/// Makes `timer` expire once per `interval`, or stops it if `interval` is zero.
pub fn set_timer_interval(timer: &OwnedFd, interval: Duration) {
    let interval = Timespec::try_from(interval).unwrap_or_default();
    let setting = Itimerspec { it_value: interval, it_interval: interval };
    // This fails only for an invalid descriptor or interval.
    _ = timerfd_settime(timer, TimerfdTimerFlags::empty(), &setting);
}

/// Returns the end of the hole that a sparse `file` begins with, rounded down to a block, or 0.
pub fn find_first_data_offset(file: &File) -> u64 {
    rustix::fs::seek(file, SeekFrom::Data(0)).unwrap_or(0)
}

/// Returns the id of the current boot, or an empty string if it cannot be read.
pub fn read_boot_id() -> String {
    let boot_id = fs::read_to_string(BOOT_ID_PATH).unwrap_or_default();
    boot_id.trim().chars().take(MAX_BOOT_ID_LENGTH).collect()
}

/// Reads the standard `process_*` metrics.
pub fn collect_process_metrics() -> Vec<MetricFamily> {
    let mut families = ProcessCollector::for_self().collect();
    // The library truncates CPU time to whole seconds, and this process takes hours to use one.
    let cpu_time = clock_gettime(ClockId::ProcessCPUTime);
    let cpu_families = families.iter_mut().filter(|family| family.name() == "process_cpu_seconds_total");
    for metric in cpu_families.flat_map(MetricFamily::mut_metric) {
        metric
            .counter
            .mut_or_insert_default()
            .set_value(cpu_time.tv_sec as f64 + cpu_time.tv_nsec as f64 / 1e9);
    }
    families
}

/// Returns the CPU time that the calling thread has used.
pub fn read_thread_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

/// Returns the time since the boot, including suspension. `/proc/PID/stat` has a process's start on this clock.
pub fn read_time_since_boot() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default()
}

/// Opens a *handle* of the directory at `path`, following symbolic links. A handle (`O_PATH`) refers to a file
/// without opening it for reading, so it has no side effect on a device or FIFO.
pub fn open_directory_handle(path: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?.into())
}

/// Opens a handle of the entry `name` of `directory`. For a symbolic link, it refers to the link itself.
pub fn open_entry_handle(directory: &File, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(directory, name, flags, Mode::empty())?.into())
}

/// Returns a path that leads to the file of `handle` while that is open, even if the file is renamed or replaced.
pub fn get_handle_path(handle: &File) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// Returns the POSIX access ACL of the file of `handle` in the kernel's format. It is empty if the file has none.
pub fn read_access_acl(handle: &File) -> io::Result<Vec<u8>> {
    let mut acl = vec![0; MAX_ACL_BYTES];
    match rustix::fs::getxattr(get_handle_path(handle), "system.posix_acl_access", &mut acl[..]) {
        Ok(length) => acl.truncate(length),
        Err(Errno::NODATA | Errno::OPNOTSUPP) => acl.clear(),
        Err(error) => return Err(error.into()),
    }
    Ok(acl)
}

/// Whether the file of `handle` belongs to a proc file system.
pub fn is_on_procfs(handle: &File) -> io::Result<bool> {
    Ok(rustix::fs::fstatfs(handle)?.f_type == rustix::fs::PROC_SUPER_MAGIC)
}

/// Whether the file at `path` is known to be on a local file system. inotify does not report what another host, or
/// the server of a FUSE file system, changes.
pub fn is_on_local_file_system(path: &Path) -> bool {
    // The width and the sign of `f_type` depend on the architecture, but each magic number has 32 bits.
    rustix::fs::statfs(path).is_ok_and(|status| LOCAL_FILE_SYSTEM_TYPES.contains(&(status.f_type as u32)))
}

/// An epoll instance of pidfds. Its descriptor is readable while an exit has not been taken.
pub struct ExitWatcher(OwnedFd);

impl ExitWatcher {
    /// Creates an instance that watches no process.
    pub fn new() -> io::Result<ExitWatcher> {
        Ok(ExitWatcher(epoll::create(epoll::CreateFlags::CLOEXEC)?))
    }

    /// Watches the process `process_id` until the returned pidfd is closed.
    pub fn watch_process(&self, process_id: u32) -> io::Result<OwnedFd> {
        let pid = i32::try_from(process_id).ok().and_then(Pid::from_raw).ok_or(Errno::SRCH)?;
        let pidfd = pidfd_open(pid, PidfdFlags::empty())?;
        let data = epoll::EventData::new_u64(process_id.into());
        epoll::add(&self.0, &pidfd, data, epoll::EventFlags::IN | epoll::EventFlags::ONESHOT)?;
        Ok(pidfd)
    }

    /// Returns whether a watched process has exited since the last call, without blocking.
    pub fn take_exit_events(&self) -> bool {
        let mut events = [MaybeUninit::uninit(); MAX_EXITS_PER_READ];
        epoll::wait(&self.0, &mut events, Some(&Timespec::default()))
            .is_ok_and(|(exits, _)| !exits.is_empty())
    }
}

impl AsFd for ExitWatcher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
