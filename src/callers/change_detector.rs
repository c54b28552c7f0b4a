//! Detects from `stat` whether a file or directory must be read again.
//!
//! A file system's clock is coarse, so two writes can have the same modification time. [`ChangeDetector`] therefore
//! reports a change until it has seen a modification time that is more than one clock tick old.

use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;

use crate::event::Nanos;
use crate::fs_util;

/// The fields of `stat` of which a write or a replacement changes at least one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct StatSignature {
    inode: u64,
    length: u64,
    modification_time: Nanos,
}

/// Tracks one file or directory. The default value reports a change.
#[derive(Debug, Default)]
pub struct ChangeDetector {
    /// The signature at the last poll. `None` if a further write could leave it unchanged.
    stable_signature: Option<StatSignature>,
}

impl ChangeDetector {
    /// Records `metadata`, and returns whether the file may have changed since the previous call.
    pub fn detect_change(&mut self, metadata: &Metadata) -> bool {
        let modification_time = fs_util::get_modification_time(metadata);
        let signature = StatSignature { inode: metadata.ino(), length: metadata.len(), modification_time };
        if self.stable_signature == Some(signature) {
            return false;
        }
        self.stable_signature = fs_util::has_clock_ticked_since(modification_time).then_some(signature);
        true
    }

    /// Returns whether the last poll was more than one tick of the file system's clock after the last write.
    pub fn is_stable(&self) -> bool {
        self.stable_signature.is_some()
    }
}

/// Returns whether `file` has the device and inode of `metadata`.
pub fn is_same_inode(file: &File, metadata: &Metadata) -> bool {
    file.metadata().is_ok_and(|own| own.dev() == metadata.dev() && own.ino() == metadata.ino())
}
