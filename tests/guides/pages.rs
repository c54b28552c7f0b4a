//! Finds the repository's Markdown files, and creates the command that runs a page's `console` blocks.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::read_stdout;

/// The root directory of the repository.
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Returns the Markdown files below `directory`, except those in build output and installed packages.
pub fn find_pages(directory: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(directory).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || name == "target" || name == "node_modules" {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            pages.extend(find_pages(&entry.path()));
        } else if name.ends_with(".md") {
            pages.push(entry.path());
        }
    }
    pages
}

/// Creates a command that runs `program` in `directory`, with a copy of the files that the guides use. Its environment
/// has only `HOME`, and a `PATH` with the binary under test.
pub fn create_reader_command(program: impl AsRef<Path>, directory: &Path) -> Command {
    read_stdout(
        Command::new("cp").args(["-R", "config", "deploy", "examples"]).arg(directory).current_dir(ROOT),
    );
    let binary_directory = Path::new(env!("CARGO_BIN_EXE_gc-exporter")).parent().unwrap();
    let search_path = format!("{}:{}", binary_directory.display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(program.as_ref());
    command.current_dir(directory).env_clear().env("HOME", directory).env("PATH", search_path);
    command
}

/// Returns the path of the script that runs the commands of a page.
pub fn get_runner_path() -> PathBuf {
    Path::new(ROOT).join("tests/guides/run-commands")
}
