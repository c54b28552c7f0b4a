//! Writes the daemon's own log to stderr from a thread of its own, so that a full pipe blocks nothing else.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::engine::{ErrorCounterKey, ErrorCounters};

/// Lines that would make the queue longer than this are dropped, and counted as hits of the limit `log_lines`.
const MAX_QUEUED_BYTES: usize = 1 << 20;
/// How long queued lines can delay the exit.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Default)]
struct LineQueue {
    bytes: Vec<u8>,
    /// Whether the thread is writing bytes that it has taken from the queue.
    is_writing: bool,
}

/// A writer that never blocks. Each call of `write` must pass whole lines.
pub struct LogWriter {
    queue: Mutex<LineQueue>,
    queue_changed: Condvar,
    counters: Arc<ErrorCounters>,
}

impl LogWriter {
    /// Starts the thread. `counters` receives the number of dropped lines.
    pub fn start(counters: Arc<ErrorCounters>) -> io::Result<Arc<LogWriter>> {
        let writer = Arc::new(LogWriter { queue: Mutex::default(), queue_changed: Condvar::new(), counters });
        let thread_writer = Arc::clone(&writer);
        std::thread::Builder::new()
            .name("log".to_owned())
            .spawn(move || thread_writer.copy_lines_to_stderr())?;
        Ok(writer)
    }

    /// Waits until the queued lines have been written, for at most [`FLUSH_TIMEOUT`].
    pub fn wait_until_written(&self) {
        let is_pending = |queue: &mut LineQueue| queue.is_writing || !queue.bytes.is_empty();
        self.queue_changed.wait_while_for(&mut self.queue.lock(), is_pending, FLUSH_TIMEOUT);
    }

    fn copy_lines_to_stderr(&self) {
        loop {
            let mut queue = self.queue.lock();
            queue.is_writing = false;
            self.queue_changed.notify_all();
            self.queue_changed.wait_while(&mut queue, |queue| queue.bytes.is_empty());
            let bytes = std::mem::take(&mut queue.bytes);
            queue.is_writing = true;
            drop(queue);
            // A closed stderr must not end the daemon.
            _ = io::stderr().write_all(&bytes);
        }
    }
}

impl Write for &LogWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut queue = self.queue.lock();
        if queue.bytes.len() + line.len() > MAX_QUEUED_BYTES {
            self.counters.add_count(ErrorCounterKey::LOG_LINES, 1);
        } else {
            queue.bytes.extend_from_slice(line);
            self.queue_changed.notify_all();
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
