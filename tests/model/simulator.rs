//! Simulates a JVM and the programs around it, which write, rotate and copy a real log.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;

/// How many archives each scheme keeps.
pub const ARCHIVE_COUNT: usize = 5;
/// The simulated wall clock at the start, in milliseconds since the Unix epoch.
const START_MILLISECONDS: u64 = 1_700_000_000_000;

/// Which program rotates the log, and how.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RotationScheme {
    Unified,
    Jdk8,
    /// A new log for each run: `%p`.
    PerRun,
    CopyTruncate,
    /// JDK 8 keeps its write offset, which leaves a hole.
    CopyTruncateJdk8,
    CopyTruncateCompress,
    DateExt,
    Kubelet,
    Docker,
}

/// What has been logged in whole lines.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ExpectedTotals {
    pub pause_count: u64,
    pub pause_microseconds: u64,
    pub start_count: u64,
}

/// Called wherever the exporter could run between two steps of another program.
pub type Interleave<'a> = &'a mut dyn FnMut();

/// One simulated JVM process.
struct SimulatedJvm {
    file: File,
    write_offset: u64,
    /// The rest of a half-written line, and the duration of its pause.
    unwritten_line: Option<(Vec<u8>, u64)>,
    next_gc_id: u64,
    uptime_milliseconds: u64,
}

pub struct LogSimulator {
    pub expected: ExpectedTotals,
    scheme: RotationScheme,
    directory: PathBuf,
    jvm: SimulatedJvm,
    has_dates: bool,
    /// It also sets the modification times, because the real ones would all be equal.
    clock_milliseconds: u64,
    rng: Rng,
    rotation_count: usize,
    archive_number: usize,
}

impl SimulatedJvm {
    fn new(file: File) -> SimulatedJvm {
        SimulatedJvm { file, write_offset: 0, unwritten_line: None, next_gc_id: 0, uptime_milliseconds: 0 }
    }
}

impl LogSimulator {
    pub fn new(scheme: RotationScheme, directory: &Path, mut rng: Rng) -> LogSimulator {
        let mut simulator = LogSimulator {
            expected: ExpectedTotals::default(),
            scheme,
            directory: directory.to_owned(),
            jvm: SimulatedJvm::new(tempfile::tempfile().unwrap()),
            has_dates: rng.bool(),
            clock_milliseconds: START_MILLISECONDS,
            rng,
            rotation_count: 0,
            archive_number: 0,
        };
        simulator.restart_jvm();
        simulator
    }

    pub fn get_pattern(&self) -> PathBuf {
        self.directory.join(if self.scheme == RotationScheme::PerRun { "gc-%p.log" } else { "gc.log" })
    }

    fn get_path(&self, suffix: impl std::fmt::Display) -> PathBuf {
        self.directory.join(format!("gc.log{suffix}"))
    }

    fn get_active_path(&self) -> PathBuf {
        match self.scheme {
            RotationScheme::PerRun => {
                self.directory.join(format!("gc-{}.log", 1000 - self.expected.start_count))
            }
            RotationScheme::Jdk8 => self.get_path(format!(".{}.current", self.archive_number)),
            _ => self.get_path(""),
        }
    }

    fn is_jdk8(&self) -> bool {
        matches!(self.scheme, RotationScheme::Jdk8 | RotationScheme::CopyTruncateJdk8)
    }

    fn is_container(&self) -> bool {
        matches!(self.scheme, RotationScheme::Kubelet | RotationScheme::Docker)
    }

    fn open_active_file(&mut self) {
        self.jvm.file = File::create(self.get_active_path()).unwrap();
        self.jvm.write_offset = 0;
    }

    fn write_bytes(&mut self, bytes: &[u8]) {
        self.jvm.file.write_all_at(bytes, self.jvm.write_offset).unwrap();
        self.jvm.write_offset += bytes.len() as u64;
        self.set_modification_time(&self.jvm.file);
    }

    fn set_modification_time(&self, file: &File) {
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_millis(self.clock_milliseconds)).unwrap();
    }

    /// Advances the clocks, and returns `message` with its timestamps, its newline and any container's format.
    fn format_line(&mut self, message: &str) -> Vec<u8> {
        let elapsed = self.rng.u64(3..300);
        self.jvm.uptime_milliseconds += elapsed;
        self.clock_milliseconds += elapsed;
        let date =
            format!("{:.3}", jiff::Timestamp::from_millisecond(self.clock_milliseconds as i64).unwrap());
        let local_date = date.replace('Z', "+0000");
        let uptime =
            format!("{}.{:03}", self.jvm.uptime_milliseconds / 1000, self.jvm.uptime_milliseconds % 1000);
        let text = match (self.is_jdk8(), self.has_dates) {
            (true, true) => format!("{local_date}: {uptime}: {message}"),
            (true, false) => format!("{uptime}: {message}"),
            (false, true) => format!("[{local_date}][{uptime}s][info][gc] {message}"),
            (false, false) => format!("[{uptime}s][info][gc] {message}"),
        };
        let (first_piece, last_piece) = text.split_at(20);
        let format_docker_entry = |text: &str| {
            format!("{{\"log\":{},\"stream\":\"stdout\",\"time\":\"{date}\"}}\n", serde_json::json!(text))
        };
        let line = match self.scheme {
            RotationScheme::Kubelet => {
                format!(
                    "{date} stdout P {first_piece}\n{date} stderr F error\n{date} stdout F {last_piece}\n"
                )
            }
            RotationScheme::Docker => {
                format_docker_entry(first_piece) + &format_docker_entry(&format!("{last_piece}\n"))
            }
            _ => text + "\n",
        };
        line.into_bytes()
    }

    fn write_header(&mut self) {
        if self.is_jdk8() {
            let free_memory = self.rng.u32(10_000_000..20_000_000);
            self.write_bytes(b"OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (1.8.0_472-b08), built on Oct  4 2025\n");
            self.write_bytes(
                format!("Memory: 4k page, physical 24681184k({free_memory}k free)\n").as_bytes(),
            );
        } else {
            let line = self.format_line("Using G1");
            self.write_bytes(&line);
        }
    }

    /// Starts a JVM in place of the previous one, which can have been killed in the middle of a line.
    pub fn restart_jvm(&mut self) {
        // Only a new file shows that a line will never be finished.
        if !matches!(self.scheme, RotationScheme::Unified | RotationScheme::Jdk8 | RotationScheme::PerRun) {
            self.finish_line();
        }
        self.jvm.unwritten_line = None;
        self.jvm.next_gc_id = 0;
        self.jvm.uptime_milliseconds = 0;
        self.clock_milliseconds += 5000;
        let is_first_start = self.expected.start_count == 0;
        self.expected.start_count += 1;
        match self.scheme {
            RotationScheme::Unified if !is_first_start => self.rotate_log(&mut || {}),
            // The container runtime goes on with its file.
            RotationScheme::Kubelet | RotationScheme::Docker if !is_first_start => {}
            _ => {
                self.archive_number = 0;
                self.open_active_file();
            }
        }
        self.write_header();
    }

    /// Runs a second JVM with the same options, while the first goes on writing to its own file.
    pub fn run_second_jvm(&mut self, interleave: Interleave<'_>) {
        assert_eq!(self.scheme, RotationScheme::Unified);
        self.finish_line();
        let mut other_jvm =
            std::mem::replace(&mut self.jvm, SimulatedJvm::new(tempfile::tempfile().unwrap()));
        self.expected.start_count += 1;
        self.rotate_log(interleave);
        self.write_header();
        let mut switch_jvm = |simulator: &mut LogSimulator| {
            let start = simulator.clock_milliseconds;
            simulator.log_pause(1.0);
            // The other JVM's uptime advances too.
            other_jvm.uptime_milliseconds += simulator.clock_milliseconds - start;
            std::mem::swap(&mut simulator.jvm, &mut other_jvm);
        };
        for _ in 0..2 * self.rng.u8(1..3) + 1 {
            switch_jvm(self);
            interleave();
        }
        self.rotate_log(interleave);
    }

    /// Logs a pause, of whose line only the fraction `written_fraction` is written for now.
    pub fn log_pause(&mut self, written_fraction: f64) {
        self.finish_line();
        let microseconds = self.rng.u64(1..900_000);
        let gc_id = self.jvm.next_gc_id;
        self.jvm.next_gc_id += 1;
        let mut line = if self.is_jdk8() {
            let line = self.format_line(&format!(
                "[GC (Allocation Failure)  9000K->{}K(96704K), 0.{microseconds:06}0 secs]",
                1000 + gc_id
            ));
            // JDK 8's timestamp is that of the start of the pause.
            self.jvm.uptime_milliseconds += microseconds / 1000;
            self.clock_milliseconds += microseconds / 1000;
            line
        } else {
            let duration = format!("{}.{:03}ms", microseconds / 1000, microseconds % 1000);
            self.format_line(&format!(
                "GC({gc_id}) Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(96M) {duration}"
            ))
        };
        // A line that lacks only its last few bytes is rightly counted once its JVM has ended.
        let mut written_length = ((line.len() - 10) as f64 * written_fraction.min(1.0)) as usize;
        // Docker writes each entry at once, so only the pieces of a line can be apart.
        if self.scheme == RotationScheme::Docker {
            written_length =
                line[..written_length].iter().rposition(|&byte| byte == b'\n').map_or(0, |index| index + 1);
        }
        let unwritten_bytes = line.split_off(written_length);
        self.write_bytes(&line);
        self.jvm.unwritten_line = Some((unwritten_bytes, microseconds));
        if written_fraction >= 1.0 {
            self.finish_line();
        }
    }

    pub fn finish_line(&mut self) {
        if let Some((bytes, microseconds)) = self.jvm.unwritten_line.take() {
            self.write_bytes(&bytes);
            self.expected.pause_count += 1;
            self.expected.pause_microseconds += microseconds;
        }
    }

    /// Does what `cp -p` of the active file to a name in its rotation set does. The next such copy overwrites it.
    pub fn back_up_active_file(&mut self, interleave: Interleave<'_>) {
        let path = self.get_active_path();
        let mut backup_path =
            if self.scheme == RotationScheme::PerRun { path.clone() } else { self.get_path("") };
        backup_path.add_extension("99");
        self.write_copy(&fs::read(path).unwrap(), &backup_path, interleave);
    }

    /// Does what `cp` of an identical file over the active file does.
    pub fn overwrite_active_file(&mut self, interleave: Interleave<'_>) {
        let path = self.get_active_path();
        self.write_copy(&fs::read(&path).unwrap(), &path, interleave);
    }

    /// Does what `tail gc.log > t && cat t > gc.log` does.
    pub fn keep_last_lines(&mut self, interleave: Interleave<'_>) {
        self.finish_line();
        let path = self.get_active_path();
        let bytes = fs::read(&path).unwrap();
        let lines: Vec<&[u8]> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
        let line_count = if self.is_container() { 6 } else { 3 };
        let last_lines = lines[lines.len().saturating_sub(line_count)..].concat();
        self.write_copy(&last_lines, &path, interleave);
        self.jvm.write_offset = last_lines.len() as u64;
    }

    pub fn rotate_log(&mut self, interleave: Interleave<'_>) {
        // HotSpot and the container runtimes rotate between lines, but logrotate does so anywhere.
        if self.is_container() || matches!(self.scheme, RotationScheme::Unified | RotationScheme::Jdk8) {
            self.finish_line();
        }
        self.rotation_count += 1;
        self.clock_milliseconds += 1;
        self.jvm.uptime_milliseconds += 1;
        match self.scheme {
            RotationScheme::PerRun => {}
            RotationScheme::Unified => self.rotate_unified(interleave),
            RotationScheme::Jdk8 => self.rotate_jdk8(interleave),
            RotationScheme::CopyTruncate
            | RotationScheme::CopyTruncateJdk8
            | RotationScheme::CopyTruncateCompress => {
                self.copy_and_truncate(interleave);
            }
            RotationScheme::DateExt | RotationScheme::Kubelet => self.rotate_to_dated_name(interleave),
            RotationScheme::Docker => {
                self.shift_archives(interleave);
                fs::rename(self.get_path(""), self.get_path(".1")).unwrap();
                interleave();
                self.open_active_file();
                self.compress_file(&self.get_path(".1"), interleave);
            }
        }
    }

    fn rotate_unified(&mut self, interleave: Interleave<'_>) {
        let archive_path = self.get_path(format!(".{}", self.archive_number));
        self.archive_number = (self.archive_number + 1) % ARCHIVE_COUNT;
        _ = fs::remove_file(&archive_path);
        interleave();
        fs::rename(self.get_path(""), archive_path).unwrap();
        interleave();
        self.open_active_file();
    }

    fn rotate_jdk8(&mut self, interleave: Interleave<'_>) {
        let old_number = self.archive_number;
        let new_number = (old_number + 1) % ARCHIVE_COUNT;
        self.write_bytes(
            format!(
                "2027-01-02 17:14:19 GC log file has reached the maximum size. Saved as gc.log.{old_number}\n"
            )
            .as_bytes(),
        );
        fs::rename(self.get_active_path(), self.get_path(format!(".{old_number}"))).unwrap();
        interleave();
        self.archive_number = new_number;
        self.open_active_file();
        _ = fs::remove_file(self.get_path(format!(".{new_number}")));
        interleave();
        self.write_bytes(format!("2027-01-02 17:14:19 GC log file created gc.log.{new_number}\n").as_bytes());
        self.write_header();
    }

    fn copy_and_truncate(&mut self, interleave: Interleave<'_>) {
        self.shift_archives(interleave);
        self.write_copy(&fs::read(self.get_path("")).unwrap(), &self.get_path(".1"), interleave);
        self.jvm.file.set_len(0).unwrap();
        if !self.is_jdk8() {
            self.jvm.write_offset = 0;
        }
        interleave();
        if self.scheme == RotationScheme::CopyTruncateCompress {
            self.compress_file(&self.get_path(".1"), interleave);
        }
    }

    fn rotate_to_dated_name(&mut self, interleave: Interleave<'_>) {
        let scheme = self.scheme;
        let get_suffix = |rotation_number: usize| match scheme {
            RotationScheme::DateExt => format!("-2027{:04}", 100 + rotation_number),
            _ => format!(".20270104-{rotation_number:06}"),
        };
        if let Some(expired_number) = self.rotation_count.checked_sub(ARCHIVE_COUNT) {
            _ = fs::remove_file(self.get_path(get_suffix(expired_number) + ".gz"));
        }
        if self.rotation_count > 1 {
            self.compress_file(&self.get_path(get_suffix(self.rotation_count - 1)), interleave);
        }
        fs::rename(self.get_path(""), self.get_path(get_suffix(self.rotation_count))).unwrap();
        interleave();
        // The writer goes on with the renamed file until it is told to reopen.
        self.log_pause(1.0);
        interleave();
        self.open_active_file();
    }

    /// Frees the name `.1`, which is the newest archive in the schemes that call this.
    fn shift_archives(&self, interleave: Interleave<'_>) {
        for (number, suffix) in (1..ARCHIVE_COUNT).rev().flat_map(|number| [(number, ""), (number, ".gz")]) {
            if fs::rename(
                self.get_path(format!(".{number}{suffix}")),
                self.get_path(format!(".{}{suffix}", number + 1)),
            )
            .is_ok()
            {
                interleave();
            }
        }
    }

    /// Truncates or creates `path`, and writes `bytes` to it in two halves.
    fn write_copy(&self, bytes: &[u8], path: &Path, interleave: Interleave<'_>) {
        let mut copy = File::create(path).unwrap();
        interleave();
        for half in bytes.chunks(bytes.len() / 2 + 1) {
            copy.write_all(half).unwrap();
            self.set_modification_time(&copy);
            interleave();
        }
    }

    fn compress_file(&self, path: &Path, interleave: Interleave<'_>) {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&fs::read(path).unwrap()).unwrap();
        let gzip_path = path.with_added_extension("gz");
        self.write_copy(&encoder.finish().unwrap(), &gzip_path, interleave);
        // gzip preserves the original's modification time.
        File::open(gzip_path).unwrap().set_modified(path.metadata().unwrap().modified().unwrap()).unwrap();
        fs::remove_file(path).unwrap();
    }
}
