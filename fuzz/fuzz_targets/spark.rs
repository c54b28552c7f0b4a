//! Parses arbitrary bytes as a Spark event log in any codec, and checks the invariants of its tasks.

#![no_main]

use std::collections::HashSet;

libfuzzer_sys::fuzz_target!(|event_log: &[u8]| {
    let mut tasks = Vec::new();
    let Ok(application) = gc_exporter::spark::parse_event_log(event_log, &mut |task| tasks.push(*task))
    else {
        return;
    };
    let mut task_ids = HashSet::new();
    for task in tasks {
        assert!(task_ids.insert(task.id));
        assert!(task.launch_time <= task.finish_time);
        assert!(task.stage_index < application.stages.len());
        assert!(task.executor_index < application.executors.len());
    }
});
