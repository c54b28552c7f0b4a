//! Tests the resolution of a process's paths with another user's credentials. It needs no privileges, because the
//! credentials are only compared with the files' permissions.

#![allow(clippy::unwrap_used)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use gc_exporter::confinement::{Credentials, Grant, ProcessRoot, build_confined_path, resolve_path};
use tempfile::TempDir;

const OTHER_USER: Credentials =
    Credentials { user_id: 61001, group_ids: Vec::new(), overrides_permissions: false };

/// Creates a root directory, and opens it for [`OTHER_USER`]. Each file's content is its path.
fn create_root() -> (TempDir, ProcessRoot) {
    let directory = tempfile::tempdir().unwrap();
    let set_mode = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    for (name, mode) in [("", 0o755), ("logs", 0o755), ("private", 0o700)] {
        fs::create_dir_all(directory.path().join(name)).unwrap();
        set_mode(&directory.path().join(name), mode);
    }
    for (name, mode) in [("logs/open", 0o644), ("logs/closed", 0o640), ("private/open", 0o644)] {
        fs::write(directory.path().join(name), name).unwrap();
        set_mode(&directory.path().join(name), mode);
    }
    for (name, target) in [("absolute", "/logs/open"), ("private", "../private/open"), ("loop", "loop")] {
        symlink(target, directory.path().join("logs").join(name)).unwrap();
    }
    let root = ProcessRoot::open(directory.path(), OTHER_USER).unwrap();
    (directory, root)
}

#[test]
fn process_root_resolves_links_below_itself_with_the_users_permissions() {
    let (_directory, root) = create_root();
    let read_file = |path: &str| root.resolve_file(Path::new(path)).and_then(fs::read_to_string).ok();
    for path in ["/logs/open", "/logs/absolute", "/../../logs/./../logs/open"] {
        assert_eq!(read_file(path).as_deref(), Some("logs/open"), "{path}");
    }
    for path in ["/logs/closed", "/private/open", "/private/../logs/open", "/logs/private", "/logs/loop"] {
        assert_eq!(read_file(path), None, "{path}");
    }
}

#[test]
fn process_root_refuses_a_world_readable_file_of_proc() {
    let root = ProcessRoot::open(Path::new("/"), OTHER_USER).unwrap();
    assert!(root.resolve_file(Path::new("/proc/self/maps")).is_err());
}

#[test]
fn confined_path_gives_only_readable_entries_while_it_is_granted() {
    let (directory, root) = create_root();
    let path = build_confined_path("shop.jar", Path::new("/logs"));
    let read_file = |name: &str| resolve_path(&path.join(name)).and_then(fs::read_to_string).ok();
    let grant = Grant::new(path.clone(), &root.open_directory(Path::new("/logs")).unwrap()).unwrap();
    assert_eq!(read_file("open").as_deref(), Some("logs/open"));
    for name in ["closed", "absolute", "private", "../private/open", ".."] {
        assert_eq!(read_file(name), None, "{name}");
    }

    let open_path = path.join("open");
    let checked_path = resolve_path(&open_path).unwrap();
    fs::rename(directory.path().join("logs/closed"), directory.path().join("logs/open")).unwrap();
    assert_eq!(fs::read_to_string(checked_path).unwrap(), "logs/open");
    assert_eq!(read_file("open"), None);

    assert!(resolve_path(&path).is_ok());
    drop(grant);
    assert!(resolve_path(&path).is_err());
}
