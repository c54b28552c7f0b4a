//! Records how far the logs of discovered JVMs have been read, so that no two targets read the same bytes.
//!
//! Programs of different names can append to one file in turn, as with `>> nohup.out`. Discovery gives each name its
//! own target. Before each read, a target therefore skips the longest [`ReadPrefix`] that its file contains. After the
//! read, it records its own prefix. A prefix is recognized by its bytes, so it also applies to a copy of its file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::digest::{Digest, TailDigest};
use super::file_head::{Identity, IdentityKind};
use super::log_file::LogFile;
use crate::confinement::get_display_path;
use crate::event::{Nanos, SECOND};
use crate::fs_util::{FileError, Inode};

/// How long after its last read a target with a backlog keeps other targets from reading its file.
pub const RESERVATION_DURATION: Nanos = SECOND;

/// The bytes of one file up to an offset.
#[derive(Debug)]
pub struct ReadPrefix {
    pub identity: Identity,
    pub end_offset: u64,
    pub tail: TailDigest,
    /// Until this time, other targets yield instead of reading the file, because the target that has read this prefix
    /// has a backlog. Two readers that alternate would each see gaps in the GC ids. It is 0 without a backlog.
    pub reserved_until: Nanos,
}

impl ReadPrefix {
    /// Whether `file`, which begins with `identity`, has the first and the last bytes of this prefix.
    fn is_in_file(&self, identity: &Identity, file: &mut LogFile) -> Result<bool, FileError> {
        let has_same_head = match identity.kind {
            // The file can have grown since `identity` was computed.
            IdentityKind::Partial => self.identity.is_in_file(file)?,
            IdentityKind::Generic | IdentityKind::Unique => identity.digest == self.identity.digest,
        };
        Ok(has_same_head && file.has_digest_before(self.end_offset, self.tail.digest)?)
    }
}

/// Selects the prefixes that a file can contain.
#[derive(PartialEq, Eq, Hash)]
pub enum PrefixKey {
    /// Those of the file itself, under any name.
    File(Inode),
    /// Those of its copies, which compression and `copytruncate` create. Equal bytes in another log are another JVM's.
    Copies { device: u64, log_path: PathBuf, head_digest: Digest },
}

impl PrefixKey {
    /// Returns the keys of the file `inode`, which begins with `identity` and belongs to the log at `log_path`.
    pub fn list_keys(inode: Inode, identity: &Identity, log_path: &Path) -> [PrefixKey; 2] {
        // Each target has its own confined path for one log.
        let log_path = get_display_path(log_path);
        [
            PrefixKey::File(inode),
            PrefixKey::Copies { device: inode.device, log_path, head_digest: identity.digest },
        ]
    }
}

/// The read prefixes of all discovered logs. No lock is held during a system call.
#[derive(Default)]
pub struct ReadPrefixes(Mutex<HashMap<PrefixKey, Vec<Weak<ReadPrefix>>>>);

impl ReadPrefixes {
    /// Returns the longest prefix under `keys` that ends after `offset` and is in `file`, which begins with `identity`.
    pub fn find_prefix_ending_after(
        &self,
        offset: u64,
        keys: [PrefixKey; 2],
        identity: &Identity,
        file: &mut LogFile,
    ) -> Result<Option<Arc<ReadPrefix>>, FileError> {
        let candidates: Vec<Arc<ReadPrefix>> = {
            let prefixes = self.0.lock();
            keys.iter().filter_map(|key| prefixes.get(key)).flatten().filter_map(Weak::upgrade).collect()
        };
        let mut longest_prefix = None;
        let mut end_offset = offset;
        for prefix in candidates {
            if prefix.end_offset > end_offset && prefix.is_in_file(identity, file)? {
                end_offset = prefix.end_offset;
                longest_prefix = Some(prefix);
            }
        }
        Ok(longest_prefix)
    }

    /// Records `prefix` under `keys` until the result is dropped.
    pub fn record_prefix(&self, keys: [PrefixKey; 2], prefix: ReadPrefix) -> Arc<ReadPrefix> {
        let is_alive = |entry: &Weak<ReadPrefix>| entry.strong_count() > 0;
        let prefix = Arc::new(prefix);
        let mut prefixes = self.0.lock();
        if prefixes.capacity() < prefixes.len() + keys.len() {
            prefixes.retain(|_, entries| entries.iter().any(is_alive));
            // The spare capacity amortizes the cost of that removal.
            let key_count = prefixes.len();
            prefixes.reserve(key_count + keys.len());
        }
        for key in keys {
            let entries = prefixes.entry(key).or_default();
            entries.retain(is_alive);
            entries.push(Arc::downgrade(&prefix));
        }
        prefix
    }
}
