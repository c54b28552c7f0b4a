//! Finds the host's JVMs and their GC logs through `/proc`.
//!
//! [`JvmScanner`] is the entry point. Each scan has three steps:
//!
//! 1. `process_table` finds the processes that have loaded a JVM.
//! 2. `jvm` inspects each of them: its name, and which of its open files is its GC log.
//! 3. `target_table` assigns the JVMs to targets, and grants access to their logs' directories.
//!
//! Invariants:
//! - A log is a file that the JVM has open for writing. Its options only select among those files.
//! - Every file that a JVM names is accessed through [`crate::confinement`].
//! - Of a command line and an environment, only the program's name and the GC outputs outlast `launch`.

mod gc_outputs;
mod jvm;
mod launch;
mod log_selection;
mod name_template;
mod option_text;
mod proc_files;
mod process_table;
mod scanner;
mod target_table;
mod unit_name;

pub use self::jvm::{DiscoveredJvm, LogState};
pub use self::log_selection::MissingLog;
pub use self::proc_files::JvmKind;
pub use self::scanner::{JvmScanner, ScanContext, ScanResult};
pub use self::target_table::NAME_CAPTURE;
