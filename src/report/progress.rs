//! [`ReadProgress`], the status line on stderr for reading a set of inputs.
//!
//! The line appears only if stderr is a terminal and reading takes longer than [`UPDATE_INTERVAL`]. It is cleared when
//! the value is dropped. It does not use `indicatif`, which calls `pow`: loading the C math library adds 4% to the
//! daemon's resident memory.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use console::Term;
use parking_lot::Mutex;

use super::Input;
use crate::analysis::formatting::{format_percentage, format_size};

const UPDATE_INTERVAL: Duration = Duration::from_millis(500);

/// Counts the bytes that all threads have read, and displays them.
pub struct ReadProgress<'a> {
    inputs: &'a [Input],
    /// `None` if stderr is not a terminal.
    terminal: Option<Term>,
    /// The size of the inputs. It is set when the line first appears, because that needs a `stat` of every input.
    stored_bytes: OnceLock<u64>,
    state: Mutex<ProgressState>,
}

struct ProgressState {
    read_bytes: u64,
    update_time: Instant,
}

impl ReadProgress<'_> {
    pub fn new(inputs: &[Input]) -> ReadProgress<'_> {
        ReadProgress {
            inputs,
            terminal: Some(Term::stderr()).filter(Term::is_term),
            stored_bytes: OnceLock::new(),
            state: Mutex::new(ProgressState { read_bytes: 0, update_time: Instant::now() }),
        }
    }

    /// Records that another `byte_count` bytes have been read, and updates the line if that is due.
    pub fn add_bytes(&self, byte_count: usize) {
        let Some(terminal) = &self.terminal else { return };
        let mut state = self.state.lock();
        state.read_bytes = state.read_bytes.saturating_add(byte_count as u64);
        if state.update_time.elapsed() < UPDATE_INTERVAL {
            return;
        }
        state.update_time = Instant::now();
        let sum_stored_sizes =
            || self.inputs.iter().map(Input::read_stored_size).fold(0, u64::saturating_add);
        let text = format_progress(state.read_bytes, *self.stored_bytes.get_or_init(sum_stored_sizes));
        _ = terminal.clear_line().and_then(|()| terminal.write_str(&text));
    }
}

impl Drop for ReadProgress<'_> {
    fn drop(&mut self) {
        let has_appeared = self.stored_bytes.get().is_some();
        if let Some(terminal) = self.terminal.as_ref().filter(|_| has_appeared) {
            _ = terminal.clear_line();
        }
    }
}

/// Formats the line. `stored_bytes` omits rotated files, pipes and decompression, so it is left out once it is reached.
fn format_progress(read_bytes: u64, stored_bytes: u64) -> String {
    if read_bytes >= stored_bytes {
        return format!("Read {}", format_size(read_bytes));
    }
    let percentage = format_percentage(read_bytes as f64 / stored_bytes as f64);
    format!("Read {} of {} ({percentage})", format_size(read_bytes), format_size(stored_bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn total_is_shown_until_it_is_reached() {
        assert_eq!(format_progress(1 << 29, 2 << 30), "Read 512 MiB of 2 GiB (25%)");
        assert_eq!(format_progress(3 << 30, 2 << 30), "Read 3 GiB");
        assert_eq!(format_progress(0, 0), "Read 0 B");
    }
}
