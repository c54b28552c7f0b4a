//! Lists the active file and the archives of one log.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::directory_cache::{DirectoryCache, DirectoryVersion, Freshness};
use super::rotated_name::FileRole;
use super::sequence_name::get_common_prefix;
use crate::confinement::get_display_path;
use crate::fs_util::{FileError, FileStat, get_parent_directory, is_not_found, read_metadata};

/// One file of a rotation set.
#[derive(Clone, Debug)]
pub struct ListedFile {
    /// Its path.
    pub path: Arc<Path>,
    /// The role that its name gives it.
    pub role: FileRole,
    /// Its metadata at the time of the listing.
    pub stat: FileStat,
}

/// The files of one log at one time. Each inode appears once.
#[derive(Debug, Default)]
pub struct RotationSet {
    /// In the order of their names, with those beside the target of a symbolic link last.
    pub files: Vec<ListedFile>,
    /// The directories that were listed.
    pub directories: Vec<(PathBuf, DirectoryVersion)>,
    /// The files that could not be examined.
    pub errors: Vec<FileError>,
}

/// Returns the target of the symbolic link at `path`.
///
/// The kubelet's `/var/log/containers` holds links, and the archives are beside the links' targets.
pub fn read_link_target(path: &Path) -> Option<PathBuf> {
    fs::read_link(path).ok().map(|target| get_parent_directory(path).join(target))
}

impl RotationSet {
    /// Lists the log at `log_path`. If `selected_names` is not empty, it lists only the files with those names. A
    /// missing directory has no files. Fails only if a directory cannot be listed and no file has been found; other
    /// errors are in the result's `errors`.
    pub fn from_log_path(
        log_path: &Path,
        selected_names: &[OsString],
        cache: &DirectoryCache,
        freshness: Freshness,
    ) -> Result<RotationSet, FileError> {
        let is_selected = |name: &OsStr| {
            selected_names.is_empty() || selected_names.iter().any(|selected| selected == name)
        };
        let mut set = RotationSet { directories: Vec::with_capacity(1), ..RotationSet::default() };
        // The base name is examined even if a cached listing lacks it.
        if is_selected(log_path.file_name().unwrap_or_default()) {
            set.add_file(log_path, FileRole::Base);
        }
        let link_target = read_link_target(log_path);
        for base_path in [Some(log_path), link_target.as_deref()].into_iter().flatten() {
            let directory = get_parent_directory(base_path);
            let base_name = base_path.file_name().unwrap_or_default().as_bytes();
            let listing = match cache.list_directory(directory, freshness) {
                Ok(listing) => listing,
                Err(error) => {
                    set.directories.push((directory.to_owned(), DirectoryVersion::default()));
                    if is_not_found(&error) {
                        continue;
                    }
                    // A directory that can be searched but not listed still gives access to the base name.
                    if set.files.is_empty() {
                        return Err(FileError::from_io(directory, error));
                    }
                    set.errors.push(FileError::from_io(directory, error));
                    continue;
                }
            };
            set.directories.push((directory.to_owned(), listing.version));
            for name in
                listing.get_names(get_common_prefix(base_name)).iter().filter(|name| is_selected(name))
            {
                match FileRole::from_name(name.as_bytes(), base_name) {
                    None | Some(FileRole::Base) => {}
                    Some(role) => set.add_file(&base_path.with_file_name(name), role),
                }
            }
        }
        let mut inodes = HashSet::new();
        set.files.retain(|file| inodes.insert(file.stat.inode));
        set.demote_renamed_files();
        Ok(set)
    }

    /// Changes the role of all numbered files to `Archive` if an active file is at least as new as each of them.
    /// HotSpot also pads its archives' numbers to three digits if it keeps more than 100.
    fn demote_renamed_files(&mut self) {
        let active_files = self.files.iter().filter(|file| file.role.is_active());
        let active_modified = active_files.map(|file| file.stat.modified).max();
        let numbered_files = self.files.iter().filter(|file| file.role == FileRole::Numbered);
        if active_modified >= numbered_files.map(|file| file.stat.modified).max() {
            for file in self.files.iter_mut().filter(|file| file.role == FileRole::Numbered) {
                file.role = FileRole::Archive;
            }
        }
    }

    /// Lists the one file at `path`, as an archive.
    pub fn from_file_path(path: &Path) -> RotationSet {
        let directory = get_parent_directory(path);
        let mut set = RotationSet::default();
        set.directories.push((directory.to_owned(), DirectoryVersion::from_path(directory)));
        set.add_file(path, FileRole::Archive);
        set
    }

    /// Whether `other` has the same inodes under the same paths.
    pub fn has_same_files(&self, other: &RotationSet) -> bool {
        let get_key = |file: &ListedFile| (Arc::clone(&file.path), file.stat.inode);
        self.files.iter().map(get_key).eq(other.files.iter().map(get_key))
    }

    /// Adds the regular file at `path`, following symbolic links. Ignores a missing file, and adds any other failure or
    /// file type to `errors`.
    fn add_file(&mut self, path: &Path, role: FileRole) {
        match read_metadata(path) {
            Ok(metadata) if metadata.is_file() => {
                self.files.push(ListedFile { path: path.into(), role, stat: FileStat::from(&metadata) });
            }
            Ok(_) => self.errors.push(FileError::NotRegular(get_display_path(path))),
            Err(error) if is_not_found(&error) => {}
            Err(error) => self.errors.push(FileError::from_io(path, error)),
        }
    }
}
