//! Records which target has read each file, so that a file keeps its target when it is moved.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::digest::Digest;
use super::file_head::{FileHead, Identity, IdentityKind};
use super::log_file::LogFile;
use crate::confinement::is_confined;
use crate::discovery::ListedFile;
use crate::fs_util::{FileStat, Inode};

/// Identifies a target, in memory and in the state file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId(pub u64);

/// A target's claim on a file. The claim ends when its [`Arc`] is dropped.
#[derive(Debug, PartialEq)]
pub struct FileClaim {
    pub target_id: TargetId,
    pub inode: Inode,
    pub path: Arc<Path>,
    /// The log whose rotation set has the file. `None` if the file has been moved out of that set.
    pub log_path: Option<Arc<Path>>,
    pub identity: Identity,
}

/// The latest claim for each inode and for each unique identity.
#[derive(Default)]
struct ClaimIndex {
    by_inode: HashMap<Inode, Weak<FileClaim>>,
    by_identity: HashMap<Digest, Weak<FileClaim>>,
    /// The number of claims that can be inserted before the ended ones are removed.
    remaining_insertions: usize,
}

impl ClaimIndex {
    /// Indexes `claim` by its inode, and by its identity if that is unique. Periodically removes the ended claims.
    fn insert_claim(&mut self, claim: &Arc<FileClaim>) {
        if self.remaining_insertions == 0 {
            self.by_inode.retain(|_, claim| claim.strong_count() > 0);
            self.by_identity.retain(|_, claim| claim.strong_count() > 0);
            self.remaining_insertions = self.by_inode.len() + 1;
        }
        self.remaining_insertions -= 1;
        self.by_inode.insert(claim.inode, Arc::downgrade(claim));
        if claim.identity.kind == IdentityKind::Unique {
            self.by_identity.insert(claim.identity.digest, Arc::downgrade(claim));
        }
    }
}

/// The claims of all targets. No lock is held during a system call.
#[derive(Default)]
pub struct FileOwners(Mutex<ClaimIndex>);

impl FileOwners {
    /// Adds `claim`, which replaces earlier claims on its file. It lasts until the result is dropped.
    pub fn add_claim(&self, claim: FileClaim) -> Arc<FileClaim> {
        let claim = Arc::new(claim);
        self.0.lock().insert_claim(&claim);
        claim
    }

    /// Returns the other target from which `listed`, a file of `log_path` in `target_id`, has been moved. That target's
    /// claim must match by inode, or by identity after a compression or a move to another file system: equal content
    /// alone is two JVMs. Returns `None` if the claimed path is confined, or still has the file within its rotation
    /// set.
    pub fn find_previous_owner(
        &self,
        target_id: TargetId,
        log_path: &Path,
        listed: &ListedFile,
        head: &FileHead,
        file: &mut LogFile,
    ) -> Option<TargetId> {
        let (inode_claim, identity_claim) = {
            let index = self.0.lock();
            (
                index.by_inode.get(&listed.stat.inode).and_then(Weak::upgrade),
                index.by_identity.get(&head.identity.digest).and_then(Weak::upgrade),
            )
        };
        // Compression and a move to another file system create a new inode.
        let is_recreated = |claim: &Arc<FileClaim>| {
            file.is_compressed()
                || claim.inode.device != listed.stat.inode.device && listed.stat.has_preserved_time()
        };
        let claim = inode_claim.or(identity_claim.filter(is_recreated))?;
        if claim.target_id == target_id || claim.log_path.as_deref() == Some(log_path) {
            return None;
        }
        // A confined path also disappears when its grant ends, so it cannot show a move.
        if is_confined(&claim.path) {
            return None;
        }
        let is_moved = claim.log_path.is_none()
            || !FileStat::from_path(&claim.path).is_ok_and(|stat| stat.inode == claim.inode);
        (is_moved && claim.identity.is_in_file(file).unwrap_or(false)).then_some(claim.target_id)
    }
}
