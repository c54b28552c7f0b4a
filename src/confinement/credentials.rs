//! Decides whether a process's user may access a file, by the rules of acl(5).

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;

use crate::platform::{is_on_procfs, read_access_acl};

/// An ACL is a version number, followed by entries of a 16-bit tag, 16 permission bits and a 32-bit id.
const ACL_HEADER_BYTES: usize = 4;
const ACL_ENTRY_BYTES: usize = 8;
const ACL_NAMED_USER: u16 = 0x02;
const ACL_OWNING_GROUP: u16 = 0x04;
const ACL_NAMED_GROUP: u16 = 0x08;

/// A permission, with its bit in each class of a file's mode.
#[derive(Clone, Copy, Debug)]
pub(super) enum Access {
    Read = 0b100,
    Search = 0b001,
}

/// The identity with which a process accesses files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Credentials {
    /// Its real user id. The effective one of a set-user-ID program is not that of whoever chose its arguments.
    pub user_id: u32,
    /// Its real group id and its supplementary groups.
    pub group_ids: Vec<u32>,
    /// Whether it is root, and has a capability that overrides permissions.
    pub overrides_permissions: bool,
}

/// The owner, group and mode of a file.
#[derive(Clone, Copy)]
struct FilePermissions {
    user_id: u32,
    group_id: u32,
    mode: u32,
}

impl Credentials {
    /// Fails unless these credentials have `access` to the file of `handle`. Always fails for a symbolic link, and for
    /// a file of `/proc`, whose mode does not say who can read it.
    pub(super) fn check_access(&self, handle: &File, access: Access) -> io::Result<()> {
        let metadata = handle.metadata()?;
        if metadata.is_symlink() || is_on_procfs(handle)? {
            return Err(io::Error::other("a discovered JVM's file must not be a symbolic link or in /proc"));
        }
        let file =
            FilePermissions { user_id: metadata.uid(), group_id: metadata.gid(), mode: metadata.mode() };
        let acl = if file.user_id == self.user_id { Vec::new() } else { read_access_acl(handle)? };
        if self.overrides_permissions || self.is_permitted(file, &acl, access) {
            return Ok(());
        }
        let user_id = self.user_id;
        Err(io::Error::other(format!(
            "the JVM's user {user_id} has no permission to read it; give that user access, or list it under `sources`"
        )))
    }

    /// Whether the mode and the access ACL of `file` give `access`. `acl` is empty if the file has none.
    fn is_permitted(&self, file: FilePermissions, acl: &[u8], access: Access) -> bool {
        let has_access = |bits: u32| bits & access as u32 != 0;
        if file.user_id == self.user_id {
            return has_access(file.mode >> 6);
        }
        // With an ACL, the group's bits are a mask for all its user and group entries.
        let group_bits = file.mode >> 3;
        let mut group_result =
            (acl.is_empty() && self.group_ids.contains(&file.group_id)).then_some(has_access(group_bits));
        let (entries, _) = acl.get(ACL_HEADER_BYTES..).unwrap_or_default().as_chunks::<ACL_ENTRY_BYTES>();
        for &[tag_low, tag_high, bits, _, id_bytes @ ..] in entries {
            let id = u32::from_le_bytes(id_bytes);
            let is_granted = has_access(u32::from(bits) & group_bits);
            let group_id = match u16::from_le_bytes([tag_low, tag_high]) {
                ACL_NAMED_USER if id == self.user_id => return is_granted,
                ACL_OWNING_GROUP => file.group_id,
                ACL_NAMED_GROUP => id,
                _ => continue,
            };
            if self.group_ids.contains(&group_id) {
                group_result = group_result.max(Some(is_granted));
            }
        }
        group_result.unwrap_or(has_access(file.mode))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USER: u32 = 1000;
    const GROUP: u32 = 100;

    fn can_read(user_id: u32, group_id: u32, mode: u32, entries: &[(u16, u16, u32)]) -> bool {
        let mut acl = if entries.is_empty() { Vec::new() } else { vec![2, 0, 0, 0] };
        for (tag, bits, id) in entries {
            acl.extend([&tag.to_le_bytes()[..], &bits.to_le_bytes(), &id.to_le_bytes()].concat());
        }
        let credentials = Credentials { user_id: USER, group_ids: vec![GROUP], overrides_permissions: false };
        credentials.is_permitted(FilePermissions { user_id, group_id, mode }, &acl, Access::Read)
    }

    #[test]
    fn first_matching_class_of_the_mode_decides() {
        assert!(can_read(USER, 0, 0o400, &[]));
        assert!(!can_read(USER, GROUP, 0o244, &[]));
        assert!(can_read(0, GROUP, 0o640, &[]));
        assert!(!can_read(0, GROUP, 0o624, &[]));
        assert!(can_read(0, 0, 0o604, &[]));
        assert!(!can_read(0, 0, 0o662, &[]));
    }

    #[test]
    fn acl_entries_grant_and_deny_within_the_mask() {
        assert!(can_read(0, 0, 0o640, &[(ACL_NAMED_USER, 4, USER)]));
        assert!(!can_read(0, 0, 0o620, &[(ACL_NAMED_USER, 4, USER)]));
        assert!(!can_read(0, GROUP, 0o644, &[(ACL_NAMED_USER, 0, USER), (ACL_OWNING_GROUP, 4, 0)]));
        assert!(!can_read(0, GROUP, 0o640, &[(ACL_NAMED_USER, 4, 7), (ACL_OWNING_GROUP, 0, 0)]));
        assert!(can_read(0, GROUP, 0o640, &[(ACL_OWNING_GROUP, 0, 0), (ACL_NAMED_GROUP, 4, GROUP)]));
        assert!(!can_read(0, 0, 0o644, &[(ACL_OWNING_GROUP, 4, 0), (ACL_NAMED_GROUP, 0, GROUP)]));
        assert!(can_read(0, 0, 0o644, &[(ACL_NAMED_USER, 0, 7), (ACL_OWNING_GROUP, 0, 0)]));
    }
}
