//! Reads and parses the files of one process in `/proc`. See proc(5).

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use rustix::fs::OFlags;

use crate::clock::{get_wall_time, to_nanos};
use crate::confinement::Credentials;
use crate::event::Nanos;
use crate::fs_util::{FileStat, Inode};
use crate::platform::read_time_since_boot;

/// The unit of the times in `stat`.
const CLOCK_TICK: Duration = Duration::from_millis(10);
/// The indices of `num_threads` and `starttime` among the fields of `stat` after the command's name.
const THREAD_COUNT_INDEX: usize = 17;
const START_TICKS_INDEX: usize = 19;
/// `CAP_DAC_OVERRIDE` and `CAP_DAC_READ_SEARCH`.
const PERMISSION_OVERRIDE_CAPABILITIES: u64 = 0b110;
/// The link of a descriptor that is open for writing has this bit in its mode.
const OWNER_WRITE_BIT: u32 = 0o200;
const OWNER_READ_BIT: u32 = 0o400;
/// The kernel appends this to the path of a file without a name.
const DELETED_SUFFIX: &[u8] = b" (deleted)";

/// The implementation of a JVM, which determines its logging options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JvmKind {
    /// HotSpot of JDK 9 or later.
    HotSpot,
    /// HotSpot of JDK 8 or earlier.
    LegacyHotSpot,
    /// Eclipse OpenJ9.
    OpenJ9,
}

/// The fields of `stat` that discovery uses.
#[derive(Clone, Copy, Debug)]
pub struct ProcessStat {
    pub thread_count: u64,
    /// The start in clock ticks since the boot. It distinguishes processes that reuse an id.
    pub start_ticks: u64,
}

/// A file that a process has open for writing.
#[derive(Clone, Debug)]
pub struct WrittenFile {
    pub descriptor: u32,
    /// Its absolute path below the process's root directory.
    pub path: PathBuf,
    pub is_write_only: bool,
}

/// The directory of one process.
pub struct ProcessDirectory(PathBuf);

impl ProcessDirectory {
    pub fn new(process_id: u32) -> ProcessDirectory {
        ProcessDirectory(format!("/proc/{process_id}").into())
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn read_file(&self, name: &str) -> io::Result<Vec<u8>> {
        fs::read(self.get_path(name))
    }

    /// Reads the NUL-separated strings of the file `name`, which is `cmdline` or `environ`.
    pub fn read_strings(&self, name: &str) -> io::Result<Vec<Vec<u8>>> {
        let bytes = self.read_file(name)?;
        Ok(bytes.trim_suffix(b"\0").split_str(b"\0").map(Vec::from).collect())
    }

    /// Reads the thread count and the start time from `stat`. Fails with `InvalidData` if either cannot be parsed.
    pub fn read_stat(&self) -> io::Result<ProcessStat> {
        let bytes = self.read_file("stat")?;
        let parse_field = |index| {
            // The command's name can contain spaces and parentheses.
            let (_, fields) = bytes.rsplit_once_str(b") ")?;
            fields.split_str(b" ").nth(index)?.to_str().ok()?.parse().ok()
        };
        Ok(ProcessStat {
            thread_count: parse_field(THREAD_COUNT_INDEX).ok_or(io::ErrorKind::InvalidData)?,
            start_ticks: parse_field(START_TICKS_INDEX).ok_or(io::ErrorKind::InvalidData)?,
        })
    }

    pub fn read_credentials(&self) -> io::Result<Credentials> {
        let status = self.read_file("status")?;
        parse_credentials(&String::from_utf8_lossy(&status)).ok_or(io::ErrorKind::InvalidData.into())
    }

    /// Returns the file name of the process's executable.
    pub fn read_executable_name(&self) -> io::Result<Vec<u8>> {
        let path = fs::read_link(self.get_path("exe"))?;
        Ok(path.file_name().unwrap_or_default().as_bytes().trim_suffix(DELETED_SUFFIX).to_vec())
    }

    /// Returns the process's own absolute path for `path`, which can be relative to its working directory.
    pub fn make_absolute_path(&self, path: &Path) -> io::Result<PathBuf> {
        if path.is_absolute() {
            return Ok(path.to_owned());
        }
        let root = fs::read_link(self.get_path("root"))?;
        let directory = rebase_path(&fs::read_link(self.get_path("cwd"))?, &root);
        Ok(directory.ok_or(io::ErrorKind::NotFound)?.join(path))
    }

    /// Returns the id that the process has in its own PID namespace.
    pub fn read_namespace_process_id(&self) -> Option<u32> {
        let status = self.read_file("status").ok()?;
        find_field(&String::from_utf8_lossy(&status), "NSpid:")?.split_whitespace().last()?.parse().ok()
    }

    /// Returns the start of the process's second thread, which the `java` launcher creates after it has read its
    /// arguments. The process itself is older if a script has executed `java`.
    pub fn read_launch_time(&self) -> io::Result<Nanos> {
        let thread = fs::read_dir(self.get_path("task"))?.nth(1).ok_or(io::ErrorKind::NotFound)??;
        Ok(ProcessDirectory(thread.path()).read_stat()?.compute_start_time())
    }

    /// Returns the JVM whose library the process has mapped, if any.
    pub fn read_jvm_kind(&self) -> io::Result<Option<JvmKind>> {
        let mut kind = None;
        for line in BufReader::new(File::open(self.get_path("maps"))?).split(b'\n') {
            match classify_mapping(&line?) {
                Some(JvmKind::OpenJ9) => return Ok(Some(JvmKind::OpenJ9)),
                mapped_kind => kind = kind.or(mapped_kind),
            }
        }
        Ok(kind)
    }

    /// Lists the files that the process has open for writing, in the order of their descriptors. It does not access
    /// their file systems.
    pub fn list_written_files(&self) -> io::Result<Vec<WrittenFile>> {
        let root = fs::read_link(self.get_path("root"))?;
        let examine_descriptor = |entry: fs::DirEntry| {
            let link_mode = entry.metadata().ok().filter(|link| link.mode() & OWNER_WRITE_BIT != 0)?.mode();
            let path = rebase_path(&fs::read_link(entry.path()).ok()?, &root)?;
            Some(WrittenFile {
                descriptor: entry.file_name().to_str()?.parse().ok()?,
                path,
                is_write_only: link_mode & OWNER_READ_BIT == 0,
            })
        };
        Ok(fs::read_dir(self.get_path("fd"))?.flatten().filter_map(examine_descriptor).collect())
    }

    /// Returns the inode of the file at `descriptor`, if that is a regular file that has not been deleted.
    pub fn read_file_inode(&self, descriptor: u32) -> Option<Inode> {
        let metadata = self.get_path(&format!("fd/{descriptor}")).metadata().ok()?;
        (metadata.is_file() && metadata.nlink() > 0).then(|| FileStat::from(&metadata).inode)
    }

    /// Whether `descriptor` is closed when the process executes another program.
    pub fn is_closed_on_exec(&self, descriptor: u32) -> bool {
        let info = fs::read_to_string(self.get_path(&format!("fdinfo/{descriptor}"))).unwrap_or_default();
        let flags = find_field(&info, "flags:").and_then(|flags| u32::from_str_radix(flags, 8).ok());
        flags.is_some_and(|flags| OFlags::from_bits_retain(flags).contains(OFlags::CLOEXEC))
    }
}

impl ProcessStat {
    /// Returns a lower bound on the process's start, since the Unix epoch.
    pub fn compute_start_time(&self) -> Nanos {
        let boot_time = get_wall_time().saturating_sub(to_nanos(read_time_since_boot()));
        // A file's modification time can lag by one tick.
        let earlier_ticks = self.start_ticks.saturating_sub(1);
        boot_time.saturating_add(to_nanos(CLOCK_TICK).saturating_mul(earlier_ticks))
    }
}

/// Converts a path as a link in `/proc/PID` shows it to one below `root`. Returns `None` for any other link, such as
/// `socket:[7]`.
fn rebase_path(path: &Path, root: &Path) -> Option<PathBuf> {
    Some(Path::new("/").join(path.strip_prefix(root).ok()?))
}

/// Returns the value of the line of `text` that begins with `key`.
fn find_field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(key)).map(str::trim)
}

/// Parses the real user id and the group ids from the text of `/proc/PID/status`. Capabilities count only for root.
fn parse_credentials(status: &str) -> Option<Credentials> {
    let parse_real_id = |key| find_field(status, key)?.split_whitespace().next()?.parse::<u32>().ok();
    let user_id = parse_real_id("Uid:")?;
    let mut group_ids = vec![parse_real_id("Gid:")?];
    for group_id in find_field(status, "Groups:")?.split_whitespace() {
        group_ids.push(group_id.parse().ok()?);
    }
    // The capabilities of another user can be those of a user namespace, which do not apply to the host's files.
    let capabilities = u64::from_str_radix(find_field(status, "CapEff:")?, 16).ok()?;
    let overrides_permissions = user_id == 0 && capabilities & PERMISSION_OVERRIDE_CAPABILITIES != 0;
    Some(Credentials { user_id, group_ids, overrides_permissions })
}

/// Returns the JVM whose library a line of `maps` names, if any.
fn classify_mapping(line: &[u8]) -> Option<JvmKind> {
    let path = Path::new(OsStr::from_bytes(line[line.find_byte(b'/')?..].trim_suffix(DELETED_SUFFIX)));
    let mut names = path.iter().rev().map(OsStr::as_bytes);
    match names.next()? {
        // The library is in `lib/server` since JDK 9, and was in `lib/amd64/server` before.
        b"libjvm.so" if names.nth(1) == Some(b"lib") => Some(JvmKind::HotSpot),
        b"libjvm.so" => Some(JvmKind::LegacyHotSpot),
        name if name.starts_with(b"libj9vm") => Some(JvmKind::OpenJ9),
        _ => None,
    }
}

/// Converts the bytes of an argument to a path.
pub fn to_path(bytes: &[u8]) -> PathBuf {
    OsString::from_vec(bytes.to_vec()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mapping_identifies_the_jvm_even_after_an_upgrade_has_deleted_its_library() {
        let classify =
            |path: &str| classify_mapping(format!("7f00-7f10 r-xp 0 fe:00 12   {path}").as_bytes());
        assert_eq!(classify("/opt/my jdk/lib/server/libjvm.so (deleted)"), Some(JvmKind::HotSpot));
        assert_eq!(classify("/usr/lib/jvm/jre/lib/amd64/server/libjvm.so"), Some(JvmKind::LegacyHotSpot));
        assert_eq!(classify("/opt/java/lib/default/libj9vm29.so"), Some(JvmKind::OpenJ9));
        assert_eq!(classify("/usr/lib/libjvm.so.txt"), None);
        assert_eq!(classify("[heap]"), None);
    }

    #[test]
    fn credentials_of_a_set_user_id_program_are_those_of_its_caller() {
        let status =
            "Name:\tsudo\nUid:\t1000\t0\t0\t0\nGid:\t100\t42\t42\t42\nGroups:\t4 27 \nCapEff:\t01ff\n";
        let expected =
            Credentials { user_id: 1000, group_ids: vec![100, 4, 27], overrides_permissions: false };
        assert_eq!(parse_credentials(status), Some(expected));
    }
}
