//! Reads many [`Input`]s in parallel, for `report` and `check`.
//!
//! Each thread has its own [`PollContext`], and takes the next unread input until none is left. Results
//! are returned in the order of the inputs, so the output does not depend on scheduling.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use parking_lot::Mutex;

use super::progress::ReadProgress;
use super::read::ReadUpdate;
use super::unread_files::UnreadFileLog;
use super::{Error, Input};
use crate::config::MetricsConfig;
use crate::engine::target::{PollContext, ReadError};

/// Each thread keeps a few files open, and together they must stay below the usual limit of 1,024.
const MAX_THREADS: usize = 128;

/// The result of reading one input.
pub struct InputResult<T> {
    /// What was computed from the readable part of the input.
    pub result: Result<T, Error>,
    /// One error for each file that could not be read to its end.
    pub file_errors: Vec<Error>,
}

impl<T> InputResult<T> {
    /// Returns the first of `file_errors`, or `result` if there is none.
    pub fn into_strict_result(self) -> Result<T, Error> {
        self.file_errors.into_iter().next().map_or(self.result, Err)
    }
}

/// Calls `read_input` for each of `inputs` on all cores, and returns the results in the same order.
///
/// `read_input` receives the input, its thread's context, and the callback for [`Input::read_log`].
pub fn read_in_parallel<T: Send>(
    inputs: &[Input],
    metrics_config: &MetricsConfig,
    read_input: impl Fn(&Input, &mut PollContext, &dyn Fn(ReadUpdate)) -> Result<T, Error> + Sync,
) -> Vec<InputResult<T>> {
    let progress = ReadProgress::new(inputs);
    let create_context = || PollContext::for_finished_logs(metrics_config);
    map_in_parallel(inputs, create_context, |input, context| {
        let file_errors = RefCell::new(Vec::new());
        let result = read_input(input, context, &|update| match update {
            ReadUpdate::Bytes(byte_count) => progress.add_bytes(byte_count),
            ReadUpdate::Damage(error) => file_errors.borrow_mut().push(ReadError::Log(error).into()),
        });
        InputResult { result, file_errors: file_errors.into_inner() }
    })
}

/// Calls `map_input` for each of `inputs` on all cores, and returns the results in the same order. Each thread calls
/// `create_context` once.
pub fn map_in_parallel<C, T: Send>(
    inputs: &[Input],
    create_context: impl Fn() -> C + Sync,
    map_input: impl Fn(&Input, &mut C) -> T + Sync,
) -> Vec<T> {
    let next_index = AtomicUsize::new(0);
    let results = Mutex::new(inputs.iter().map(|_| None).collect::<Vec<_>>());
    run_on_threads(choose_thread_count(inputs.len()), &|| {
        let mut context = create_context();
        loop {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let Some(input) = inputs.get(index) else { break };
            let result = map_input(input, &mut context);
            results.lock()[index] = Some(result);
        }
    });
    results.into_inner().into_iter().flatten().collect()
}

/// Runs `run_worker` on up to `thread_count` threads, of which the calling thread is one.
fn run_on_threads(thread_count: usize, run_worker: &(dyn Fn() + Sync)) {
    thread::scope(|scope| {
        // If a spawn fails, the other workers read more inputs.
        for _ in 1..thread_count {
            _ = thread::Builder::new().spawn_scoped(scope, run_worker);
        }
        run_worker();
    });
}

fn choose_thread_count(input_count: usize) -> usize {
    // `available_parallelism` reads several cgroup files, which is measurable for one small log.
    if input_count <= 1 {
        return 1;
    }
    let core_count = thread::available_parallelism().map_or(1, usize::from);
    core_count.min(input_count).min(MAX_THREADS)
}

/// Calls `read_input` as [`read_in_parallel`] does, and returns the results for the inputs that are GC logs.
///
/// Adds each file that is damaged or is no GC log to `unread_files`. Fails with any other error, and if no input is a
/// GC log.
pub fn read_gc_logs<T: Send>(
    inputs: &[Input],
    metrics_config: &MetricsConfig,
    unread_files: &UnreadFileLog,
    read_input: impl Fn(&Input, &mut PollContext, &dyn Fn(ReadUpdate)) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let mut values = Vec::with_capacity(inputs.len());
    for (input, input_result) in inputs.iter().zip(read_in_parallel(inputs, metrics_config, read_input)) {
        let has_file_errors = !input_result.file_errors.is_empty();
        for error in input_result.file_errors {
            unread_files.record_error(input, error)?;
        }
        match input_result.result {
            Ok(value) => values.push(value),
            // The file's own error is the cause.
            Err(Error::NoGcLog(..)) if has_file_errors => {}
            Err(error) => unread_files.record_error(input, error)?,
        }
    }
    if values.is_empty()
        && let Some(error) = unread_files.take_main_error()
    {
        return Err(error);
    }
    Ok(values)
}
