//! Parses arbitrary bytes as a path pattern, as the name of a rotated file, and as a configuration file.

#![no_main]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

use gc_exporter::config::{Config, Flags};
use gc_exporter::discovery::{Pattern, find_log_path};
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = Path::new(OsStr::from_bytes(bytes));
    _ = Pattern::new(Path::new("/"), path);
    find_log_path(path);
    std::fs::write(FILE.path(), bytes).unwrap();
    _ = Config::from_flags(&Flags { config: Some(FILE.path().into()), ..Flags::default() });
});
