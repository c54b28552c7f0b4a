//! Looks up, adds and advances the runs of a log. Each run has exactly one current checkpoint.

use std::sync::Arc;

use super::checkpoint::{Checkpoint, CheckpointId, Presence, ReadMode, RunId};
use super::context::{TailContext, TailResources};
use super::continuation::RunProgress;
use super::file_owners::{FileClaim, TargetId};
use super::log::{Log, LogKind};
use super::tailer::{RunCursor, Tailer};
use crate::discovery::ListedFile;

impl Tailer {
    /// Lists the runs of `log` with their current checkpoints, oldest first.
    pub(super) fn list_runs<'a>(
        &'a self,
        log: &'a Log,
    ) -> impl DoubleEndedIterator<Item = (RunId, &'a RunCursor, &'a Checkpoint)> {
        log.run_ids.iter().filter_map(|run_id| {
            let run = self.runs.get(run_id)?;
            Some((*run_id, &**run, self.checkpoints.get(run.checkpoint_id)?))
        })
    }

    pub(super) fn get_current_checkpoint(&self, run_id: RunId) -> Option<&Checkpoint> {
        self.checkpoints.get(self.runs.get(&run_id)?.checkpoint_id)
    }

    /// Adds a run to `log`, whose current checkpoint is `checkpoint_id`.
    pub(super) fn add_run(
        &mut self,
        log: &mut Log,
        checkpoint_id: CheckpointId,
        process_id: Option<u32>,
        progress: RunProgress,
    ) -> RunId {
        let run_id = RunId(self.next_run_id);
        self.next_run_id = self.next_run_id.wrapping_add(1);
        let log_path = Arc::clone(&log.path);
        let run = RunCursor { log_path, checkpoint_id, process_id, progress, reader: None, replay_length: 0 };
        self.runs.insert(run_id, Box::new(run));
        log.run_ids.push(run_id);
        run_id
    }

    /// Adds `checkpoint` as the current one of `run_id`, and returns its id. It is linked to the run's previous
    /// checkpoint only if it begins at its file's first byte. A circular `checkpoint` removes the previous one.
    pub(super) fn continue_run(&mut self, run_id: RunId, mut checkpoint: Checkpoint) -> CheckpointId {
        let is_from_first_byte = checkpoint.offset == checkpoint.identity.start_offset;
        let is_circular = matches!(checkpoint.mode, ReadMode::Circular(_));
        let previous_id = self.runs.get(&run_id).map(|run| run.checkpoint_id);
        checkpoint.run_id = run_id;
        checkpoint.previous_id = previous_id.filter(|_| is_from_first_byte);
        let id = self.checkpoints.add(checkpoint);
        if let Some(run) = self.runs.get_mut(&run_id) {
            run.checkpoint_id = id;
        }
        // A finished pass over a circular log cannot reappear in a copy.
        if let Some(previous_id) = previous_id.filter(|_| is_circular) {
            self.checkpoints.remove(previous_id);
        }
        id
    }

    /// Records that the content of checkpoint `id` is now at the path of `file`, a member of `log`. Marks the
    /// checkpoint as listed, and renews its claim if the logs are live.
    pub(super) fn move_checkpoint(
        &mut self,
        id: CheckpointId,
        log: &Log,
        file: &ListedFile,
        context: &TailContext,
    ) {
        let target_id = self.target_id;
        self.checkpoints.update(id, |checkpoint| {
            if checkpoint.file.path != file.path {
                checkpoint.file.path = Arc::clone(&file.path);
            }
            checkpoint.file.role = file.role;
            checkpoint.was_active |= file.role.is_active();
            checkpoint.log_path = Arc::clone(&log.path);
            checkpoint.presence = Presence::Listed;
            if context.settings.is_live {
                checkpoint.renew_claim(target_id, log.kind, &context.resources);
            }
        });
    }
}

impl Checkpoint {
    /// Tells other targets that this one has the file, which is in a log of `log_kind`.
    pub(super) fn renew_claim(&mut self, target_id: TargetId, log_kind: LogKind, resources: &TailResources) {
        let claim = FileClaim {
            target_id,
            inode: self.file.stat.inode,
            path: Arc::clone(&self.file.path),
            log_path: (log_kind == LogKind::RotationSet).then(|| Arc::clone(&self.log_path)),
            identity: self.identity,
        };
        if self.claim.as_deref() != Some(&claim) {
            self.claim = Some(resources.file_owners.add_claim(claim));
        }
    }
}
