//! Reads the files of one target, and assigns each byte to the run that wrote it, once.
//!
//! The [`Tailer`] keeps a *checkpoint* for each file that it has read, and a *high-water mark* for each run: the
//! position of the run's last event and a digest of its last bytes. A file without a checkpoint is *placed*. It is
//! then a copy of bytes that have been read, the continuation of a run, or the start of a new run. Nothing at or
//! before a run's high-water mark is delivered again.
//!
//! Invariants:
//! - Before a file is placed, the runs of its log are read to their end.
//! - A run has one current file. Any other file that grows belongs to another run.
//! - Correctness does not depend on notifications: a poll finds every change by itself.
//!
//! `log_file` makes the system calls on content. `continuation` and `order` are pure functions. The caller supplies
//! all knowledge of log syntax as a [`LogSyntax`].

mod candidate;
mod checkpoint;
mod context;
mod continuation;
mod copies;
mod delivered_range;
mod digest;
mod file_head;
mod file_owners;
mod lifecycle;
mod log;
mod log_file;
mod order;
mod placement;
mod position;
mod read_prefix;
mod reader;
mod reconcile;
mod record;
mod runs;
mod scan;
mod tailer;

pub use self::checkpoint::RunId;
pub use self::context::{CHUNK_BYTES, LogSyntax, TailContext, TailResources, TailSettings};
pub use self::continuation::RunProgress;
pub use self::delivered_range::DeliveredRange;
pub use self::file_owners::TargetId;
pub use self::lifecycle::{RunFileStatus, WatchedFile};
pub use self::log::PollDepth;
pub use self::tailer::{PollReport, RunOrigin, TailEvent, Tailer};
