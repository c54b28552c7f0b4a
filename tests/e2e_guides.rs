//! Runs the `console e2e` blocks of the guides. They need root, `unshare`, `ip`, `curl`, Prometheus and JDK 21.

#![cfg(feature = "e2e")]
#![allow(clippy::unwrap_used)]

// `find_pages` is used only by the other test binary.
#[allow(dead_code)]
#[path = "guides/pages.rs"]
mod pages;
mod support;

use std::path::Path;

use pages::{ROOT, create_reader_command, get_runner_path};
use support::{create_jdk_command, read_stdout};
use tempfile::tempdir;

/// Prepares the new namespaces, puts the directory `$1` on `PATH`, and runs the remaining arguments.
const SETUP_SCRIPT: &str = r#"
    ip link set lo up
    mount --mkdir -t tmpfs -o mode=755 none /tmp/hsperfdata_root
    PATH=$1:$PATH
    shift
    exec "$@""#;

/// Runs the guide `name` in its own namespaces. Its fixed ports are then free, it sees no other JVM, and its
/// background processes end with it.
fn assert_commands_pass(name: &str) {
    let directory = tempdir().unwrap();
    let java = create_jdk_command(21, "java");
    let mut command = create_reader_command("unshare", directory.path());
    command.args(["--net", "--pid", "--kill-child", "--mount-proc", "sh", "-ec", SETUP_SCRIPT, "sh"]);
    command.arg(Path::new(java.get_program()).parent().unwrap());
    command.arg(get_runner_path()).arg(Path::new(ROOT).join("docs/guides").join(name)).arg("e2e");
    print!("{}", read_stdout(&mut command));
}

#[test]
fn host_guide_commands_print_the_documented_output() {
    assert_commands_pass("host.md");
}

#[test]
fn grafana_guide_commands_print_the_documented_output() {
    assert_commands_pass("grafana.md");
}

#[test]
fn system_gc_guide_commands_print_the_documented_output() {
    assert_commands_pass("system-gc.md");
}
