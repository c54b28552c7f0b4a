//! [`PauseSpool`], which buffers the pauses of one log until they are joined with Spark's tasks.

use std::io;

use super::spool::{Spool, SpoolStream};
use crate::analysis::spark::{GcRun, PauseInterval};
use crate::event::{Event, Time};

/// The runs of one log. Record its events, call [`PauseSpool::finish_writing`], and then read the runs.
#[derive(Debug)]
pub struct PauseSpool {
    spool: Spool,
    earlier_runs: Vec<SpooledRun>,
    current_run: SpooledRun,
    /// The first error in storing the pauses of an earlier run.
    result: io::Result<()>,
}

/// One run and its pauses.
#[derive(Debug)]
pub struct SpooledRun {
    pub run: GcRun,
    pauses: SpoolStream,
}

impl SpooledRun {
    fn new(spool: &Spool) -> SpooledRun {
        SpooledRun { run: GcRun::default(), pauses: spool.create_stream() }
    }

    /// Returns the pauses that have a wall-clock timestamp, in the order of the log.
    pub fn load_pauses(&self) -> io::Result<Vec<PauseInterval>> {
        let mut pauses = Vec::new();
        self.pauses.visit_integers(|[start, duration, is_cycle_pause]| {
            pauses.push(PauseInterval { start, duration, is_cycle_pause: is_cycle_pause != 0 });
        })?;
        Ok(pauses)
    }
}

impl PauseSpool {
    /// Creates an empty list of runs whose pauses are stored in `spool`.
    pub fn new(spool: &Spool) -> PauseSpool {
        PauseSpool {
            spool: spool.clone(),
            earlier_runs: Vec::new(),
            current_run: SpooledRun::new(spool),
            result: Ok(()),
        }
    }

    /// Records the next event of the log, and spools it if it is a pause on the wall clock. An event that begins a run
    /// ends the current one, unless that is empty. An I/O error is deferred until [`PauseSpool::finish_writing`].
    pub fn record_event(&mut self, event: &Event<'_>) {
        if event.begins_run() && !self.current_run.run.is_empty() {
            let mut ended_run = std::mem::replace(&mut self.current_run, SpooledRun::new(&self.spool));
            if self.result.is_ok() {
                self.result = ended_run.pauses.finish_writing();
            }
            self.earlier_runs.push(ended_run);
        }
        if let Some(pause) = self.current_run.run.record_event(event) {
            self.current_run.pauses.append_integers(&[
                pause.start,
                pause.duration,
                pause.is_cycle_pause.into(),
            ]);
        }
    }

    /// Returns all runs, or the first error that storing their pauses caused. `unfinished_pause_start` is set if the
    /// log ends inside a pause.
    pub fn finish_writing(mut self, unfinished_pause_start: Option<Time>) -> io::Result<Vec<SpooledRun>> {
        self.result?;
        self.current_run.run.unfinished_pause_start = unfinished_pause_start;
        self.current_run.pauses.finish_writing()?;
        self.earlier_runs.push(self.current_run);
        Ok(self.earlier_runs)
    }
}
