//! The inotify watches. Events say when to poll and when a writer has closed a log; a poll finds what has changed.
//!
//! There are two inotify instances. One watches directories for files that appear and disappear. The other watches
//! the files that can grow. It is read at a limited rate, and the kernel merges the writes in between.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::io::Errno;

use crate::confinement::resolve_path;
use crate::fs_util::Inode;
use crate::platform::{
    FileEventKind, Inotify, InotifyEvent, QueueOverflow, WatchKind, is_on_local_file_system,
};
use crate::tail::TargetId;

/// Who is told about the events of a directory.
#[derive(Clone, Debug, PartialEq)]
pub struct DirectorySubscriber {
    pub source_index: usize,
    /// The directory as that source's pattern spells it.
    pub path: Arc<Path>,
}

/// Who is told about the events of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct FileSubscriber {
    pub target_id: TargetId,
    pub log_path: Arc<Path>,
    pub inode: Inode,
}

/// One inotify instance. The kernel has one watch for each inode, which several subscribers can share.
pub struct WatchSet<S> {
    inotify: Inotify,
    subscribers: Mutex<HashMap<i32, Vec<S>>>,
}

/// Ends a subscription when it is dropped. That does not access the watched file system.
pub struct Subscription<S: PartialEq> {
    set: Arc<WatchSet<S>>,
    watch_id: i32,
    is_local: bool,
    subscriber: S,
}

impl<S: PartialEq> Subscription<S> {
    pub fn get_subscriber(&self) -> &S {
        &self.subscriber
    }

    /// Identifies the watched inode for as long as the watch exists.
    pub fn get_watch_id(&self) -> i32 {
        self.watch_id
    }

    /// Whether the inode is on a file system that only this kernel changes, so that each change has an event.
    pub fn is_local(&self) -> bool {
        self.is_local
    }
}

impl<S: PartialEq> Drop for Subscription<S> {
    fn drop(&mut self) {
        let mut watches = self.set.subscribers.lock();
        let Some(subscribers) = watches.get_mut(&self.watch_id) else { return };
        if let Some(index) = subscribers.iter().position(|subscriber| *subscriber == self.subscriber) {
            subscribers.swap_remove(index);
        }
        if subscribers.is_empty() {
            watches.remove(&self.watch_id);
            self.set.inotify.remove_watch(self.watch_id);
        }
    }
}

/// One event for one subscriber.
pub struct WatchEvent<'a, S> {
    pub subscriber: &'a S,
    pub kind: Option<FileEventKind>,
    /// The entry of a watched directory that the event is about.
    pub name: Option<&'a OsStr>,
}

impl<S: Clone + PartialEq> WatchSet<S> {
    fn new(kind: WatchKind) -> Result<Arc<WatchSet<S>>, Errno> {
        Ok(Arc::new(WatchSet { inotify: Inotify::new(kind)?, subscribers: Mutex::default() }))
    }

    fn add_subscriber(self: &Arc<Self>, path: &Path, subscriber: S) -> Result<Subscription<S>, Errno> {
        let resolved_path = resolve_path(path).or(Err(Errno::NOENT))?;
        let watch_id = self.inotify.add_watch(resolved_path.as_ref())?;
        self.subscribers
            .lock()
            .entry(watch_id)
            .or_insert_with(|| Vec::with_capacity(1))
            .push(subscriber.clone());
        let is_local = is_on_local_file_system(resolved_path.as_ref());
        Ok(Subscription { set: Arc::clone(self), watch_id, is_local, subscriber })
    }

    /// Calls `handle_event` for the events that are queued, without blocking. It must not drop a subscription.
    pub fn read_events(&self, mut handle_event: impl FnMut(WatchEvent<'_, S>)) -> Result<(), QueueOverflow> {
        let watches = self.subscribers.lock();
        self.inotify.read_events(|InotifyEvent { watch_id, kind, name }| {
            for subscriber in watches.get(&watch_id).into_iter().flatten() {
                handle_event(WatchEvent { subscriber, kind, name });
            }
        })
    }
}

impl<S> AsFd for WatchSet<S> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inotify.as_fd()
    }
}

/// Both inotify instances. The default has neither, which leaves all polls to timers.
#[derive(Default)]
pub struct Watcher {
    pub(super) directories: Option<Arc<WatchSet<DirectorySubscriber>>>,
    pub(super) files: Option<Arc<WatchSet<FileSubscriber>>>,
    /// The first error that has left something unwatched.
    failure: Mutex<Option<Errno>>,
}

impl Watcher {
    /// Creates the inotify instances. If that fails, the watcher reports the failure and watches nothing.
    pub fn start() -> Watcher {
        match WatchSet::new(WatchKind::Directory)
            .and_then(|directories| Ok((directories, WatchSet::new(WatchKind::File)?)))
        {
            Ok((directories, files)) => {
                Watcher { directories: Some(directories), files: Some(files), ..Watcher::default() }
            }
            Err(error) => Watcher { failure: Mutex::new(Some(error)), ..Watcher::default() },
        }
    }

    pub(super) fn watch_directory(
        &self,
        subscriber: DirectorySubscriber,
    ) -> Option<Subscription<DirectorySubscriber>> {
        let path = Arc::clone(&subscriber.path);
        self.record_failure(self.directories.as_ref()?.add_subscriber(&path, subscriber))
    }

    pub(super) fn watch_file(
        &self,
        path: &Path,
        subscriber: FileSubscriber,
    ) -> Option<Subscription<FileSubscriber>> {
        self.record_failure(self.files.as_ref()?.add_subscriber(path, subscriber))
    }

    /// Whether inotify is in use, and no watch has ever failed for lack of kernel resources.
    pub(super) fn is_complete(&self) -> bool {
        self.files.is_some() && self.get_failure().is_none()
    }

    pub(super) fn get_failure(&self) -> Option<Errno> {
        *self.failure.lock()
    }

    /// Returns the value of `result`. Keeps the first `ENOSPC` or `ENOMEM` as the failure, which is never cleared.
    fn record_failure<T>(&self, result: Result<T, Errno>) -> Option<T> {
        // An error of one path is reported when that path is read.
        if let Err(error @ (Errno::NOSPC | Errno::NOMEM)) = result {
            self.failure.lock().get_or_insert(error);
        }
        result.ok()
    }
}
