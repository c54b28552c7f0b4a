//! [`Removal`]: when and why the driver removed an executor.
//!
//! The reason is free text from the cluster manager. YARN's can include the container's command line and the end of its
//! stderr, so only its first line is kept, up to the first word that could hold a secret.

use crate::event::{MILLISECOND, Nanos};

const MAX_REASON_BYTES: usize = 300;
/// `SparkExitCode.OOM`.
const OUT_OF_MEMORY_EXIT_CODE: u64 = 52;
/// 128 + SIGKILL.
const SIGKILL_EXIT_CODE: u64 = 137;
/// The text before the exit code in the reasons of standalone, Kubernetes and YARN.
const EXIT_CODE_PREFIXES: [&str; 3] = ["exited with code ", "exited with exit code ", "Exit status: "];
const MEMORY_LIMIT_KEYWORDS: [&str; 3] =
    ["exceeding physical memory limits", "exceeding memory limits", "OOMKilled"];
const PLANNED_KEYWORDS: [&str; 4] = ["killed by driver", "ecommission", "preempted", "deleted by a user"];

/// A word with one of these can be a secret, or precede one.
const SECRET_MARKERS: [&str; 9] = ["=", "@", "{", "://", "secret", "passw", "pwd", "token", "key"];

/// The removal of one executor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Removal {
    /// When the driver first reported the executor or one of its tasks as lost.
    pub time: Nanos,
    /// When the driver last did so.
    pub last_report_time: Nanos,
    /// The classification of the whole reason.
    pub cause: RemovalCause,
    /// The printable start of the reason.
    pub reason: String,
}

/// Why an executor was removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RemovalCause {
    /// It exited after an `OutOfMemoryError`.
    OutOfMemoryError,
    /// The driver received no heartbeat for this duration.
    HeartbeatTimeout(Nanos),
    /// The cluster manager killed it for exceeding the memory limit of its container.
    MemoryLimit,
    /// It received SIGKILL, and the reason does not say from where.
    Killed,
    /// It was scaled down, decommissioned or preempted.
    Planned,
    /// Any other reason.
    Other,
}

impl Removal {
    /// Classifies and filters `reason`, which is a `Removed Reason` or a `Loss Reason`.
    pub(super) fn new(time: Nanos, reason: &str) -> Removal {
        Removal {
            time,
            last_report_time: time,
            cause: classify_reason(reason),
            reason: extract_printable_start(reason),
        }
    }
}

/// Classifies `reason` by the first of these that it has: a heartbeat timeout, exit code 52, a memory limit, a planned
/// removal, or exit code 137.
fn classify_reason(reason: &str) -> RemovalCause {
    let contains_any = |keywords: &[&str]| keywords.iter().any(|keyword| reason.contains(keyword));
    if let Some(millis) = parse_number_after(reason, "heartbeat timed out after ") {
        return RemovalCause::HeartbeatTimeout(millis.saturating_mul(MILLISECOND));
    }
    match EXIT_CODE_PREFIXES.iter().find_map(|prefix| parse_number_after(reason, prefix)) {
        Some(OUT_OF_MEMORY_EXIT_CODE) => RemovalCause::OutOfMemoryError,
        _ if contains_any(&MEMORY_LIMIT_KEYWORDS) => RemovalCause::MemoryLimit,
        _ if contains_any(&PLANNED_KEYWORDS) => RemovalCause::Planned,
        Some(SIGKILL_EXIT_CODE) => RemovalCause::Killed,
        _ => RemovalCause::Other,
    }
}

fn parse_number_after(text: &str, prefix: &str) -> Option<u64> {
    let (_, rest) = text.split_once(prefix)?;
    rest.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

/// Returns the first line of `reason`, up to the first word that has one of the [`SECRET_MARKERS`]. That word, or one
/// beyond [`MAX_REASON_BYTES`], and the rest are replaced by `...`.
fn extract_printable_start(reason: &str) -> String {
    let first_line = reason.trim_start().lines().next().unwrap_or_default();
    let mut printable = String::new();
    for word in first_line.split_inclusive(' ') {
        let lowercase_word = word.to_ascii_lowercase();
        let can_hold_secret = SECRET_MARKERS.iter().any(|marker| lowercase_word.contains(marker));
        if can_hold_secret || printable.len() + word.len() > MAX_REASON_BYTES {
            printable.push_str("...");
            break;
        }
        printable.push_str(word);
    }
    printable
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasons_of_each_cluster_manager_are_classified() {
        let cases = [
            ("Command exited with code 52", RemovalCause::OutOfMemoryError),
            ("Command exited with code 521", RemovalCause::Other),
            ("\nThe executor with id 3 exited with exit code 52(JVM OOM).\n", RemovalCause::OutOfMemoryError),
            (
                "Container from a bad node: c on host: h. Exit status: 52. Diagnostics: ",
                RemovalCause::OutOfMemoryError,
            ),
            (
                "Executor heartbeat timed out after 15832 ms",
                RemovalCause::HeartbeatTimeout(15_832 * MILLISECOND),
            ),
            (
                "Container killed by YARN for exceeding physical memory limits. 2 GB",
                RemovalCause::MemoryLimit,
            ),
            (
                "exited with exit code 137(SIGKILL).\n\t termination reason: OOMKilled",
                RemovalCause::MemoryLimit,
            ),
            ("exited with exit code 137(SIGKILL, possible container OOM).", RemovalCause::Killed),
            ("Executor killed by driver.", RemovalCause::Planned),
            ("Command exited with code 143", RemovalCause::Other),
        ];
        for (reason, expected) in cases {
            assert_eq!(classify_reason(reason), expected, "{reason}");
        }
    }

    #[test]
    fn printable_start_omits_later_lines_assignments_and_urls() {
        assert_eq!(extract_printable_start("\nExit status: 1.\njava -Dkey hunter2"), "Exit status: 1.");
        assert_eq!(extract_printable_start("Cannot run java -Dpwd=hunter2 Main"), "Cannot run java ...");
        assert_eq!(extract_printable_start("Cannot fetch https://host/hunter2"), "Cannot fetch ...");
        assert_eq!(extract_printable_start("Invalid Password: hunter2"), "Invalid ...");
    }
}
