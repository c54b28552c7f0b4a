//! Identifies the executor that a log's path or labels name.
//!
//! | Layout | Example |
//! |---|---|
//! | YARN | `application_17_0001/container_e03_17_0001_01_000002/stdout` |
//! | Standalone, Databricks, `{{APP_ID}}` and `{{EXECUTOR_ID}}` | `work/APP/3/gc.log`, `gc-APP-3.log` |
//! | Kubernetes | `pods/ns_PREFIX-exec-3_UID/spark-kubernetes-executor/0.log` |
//! | A name that the user chose | `executor-3.log` |
//!
//! A bare number, as in `logs/3/gc.log`, is no evidence. Such a log is matched by time.

use std::collections::BTreeMap;

use super::LoggedRun;
use crate::spark::Application;

const CONTAINER_PREFIX: &str = "container_";
/// The words that precede an executor's id, most specific first.
const EXECUTOR_PREFIXES: [&str; 7] =
    ["-exec-", "executor-", "executor_", "executor=", "executor_id=", "exec-", "exec_"];
/// The starts of the application ids of standalone and YARN, each with the number of digits that follow it.
const APPLICATION_ID_FORMS: [(&str, usize); 2] = [("app-", 14), ("application_", 13)];

/// What a path says about the JVM that wrote the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathIdentity {
    /// It is the executor with this index.
    Executor(usize),
    /// It is an executor or container that the event log does not have. YARN's first container is not an executor.
    UnknownExecutor,
    OtherApplication,
    Unspecified,
}

/// The identifiers of one application that can occur in a path.
pub struct PathResolver<'a> {
    application_id: Option<&'a str>,
    indices_by_executor_id: BTreeMap<&'a str, usize>,
    indices_by_container_id: BTreeMap<&'a str, usize>,
}

impl<'a> PathResolver<'a> {
    pub fn new(application: &'a Application) -> PathResolver<'a> {
        let mut resolver = PathResolver {
            application_id: application.id.as_deref().filter(|id| !id.is_empty()),
            indices_by_executor_id: BTreeMap::new(),
            indices_by_container_id: BTreeMap::new(),
        };
        for (index, executor) in application.executors.iter().enumerate() {
            resolver.indices_by_executor_id.insert(&executor.id, index);
            if let Some(container_id) = &executor.container_id {
                resolver.indices_by_container_id.insert(container_id, index);
            }
        }
        resolver
    }

    /// Returns what the path of `run`, followed by its labels as `/NAME=VALUE`, says about its JVM.
    pub fn identify_run(&self, run: &LoggedRun<'_>) -> PathIdentity {
        let mut text = run.absolute_path.to_owned();
        for (name, value) in &run.jvm.labels {
            text.extend(["/", name, "=", value]);
        }
        self.identify_path(&text)
    }

    /// Identifies the JVM by the first of these that `path` has: a known container id, another application's id, an
    /// unknown container id, an executor id after the application's id, or one after [`EXECUTOR_PREFIXES`].
    fn identify_path(&self, path: &str) -> PathIdentity {
        let container_id = find_container_id(path);
        if let Some(&index) = container_id.and_then(|id| self.indices_by_container_id.get(id)) {
            return PathIdentity::Executor(index);
        }
        let after_application_id = self.application_id.and_then(|id| Some(path.rsplit_once(id)?.1));
        if self.application_id.is_some() && after_application_id.is_none() && contains_application_id(path) {
            return PathIdentity::OtherApplication;
        }
        if container_id.is_some() && !self.indices_by_container_id.is_empty() {
            return PathIdentity::UnknownExecutor;
        }
        let id_after_application = after_application_id.and_then(parse_id_after_application);
        let find_id_after_prefix = |prefix: &&str| {
            path.rmatch_indices(prefix).find_map(|(index, _)| parse_id(&path[index + prefix.len()..]))
        };
        let Some(id) =
            id_after_application.or_else(|| EXECUTOR_PREFIXES.iter().find_map(find_id_after_prefix))
        else {
            return PathIdentity::Unspecified;
        };
        match self.indices_by_executor_id.get(id) {
            Some(&index) => PathIdentity::Executor(index),
            None if path.contains(&format!("/{id}/")) || path.contains("-exec-") => {
                PathIdentity::UnknownExecutor
            }
            // A number in a file name can also be a process id or a date.
            None => PathIdentity::Unspecified,
        }
    }
}

/// Returns the last id of the form `container_[eEPOCH_]TIMESTAMP_N_ATTEMPT_SEQUENCE` in `path`.
fn find_container_id(path: &str) -> Option<&str> {
    path.rmatch_indices(CONTAINER_PREFIX).find_map(|(index, _)| {
        let mut rest = &path[index + CONTAINER_PREFIX.len()..];
        if let Some(epoch) = rest.strip_prefix('e') {
            rest = skip_digits(epoch)?.strip_prefix('_')?;
        }
        for _ in 0..3 {
            rest = skip_digits(rest)?.strip_prefix('_')?;
        }
        Some(&path[index..path.len() - skip_digits(rest)?.len()])
    })
}

/// Whether `path` contains an id of one of the [`APPLICATION_ID_FORMS`].
fn contains_application_id(path: &str) -> bool {
    APPLICATION_ID_FORMS.iter().any(|(prefix, digit_count)| {
        path.split(prefix)
            .skip(1)
            .any(|rest| rest.bytes().take_while(u8::is_ascii_digit).count() == *digit_count)
    })
}

/// Parses the executor id at the start of `text`, which follows the application's id: `/3/`, or `-3` in a file name.
fn parse_id_after_application(text: &str) -> Option<&str> {
    match text.strip_prefix('/') {
        Some(rest) => parse_id(rest).filter(|id| rest[id.len()..].starts_with(['/', '.'])),
        None => parse_id(text.strip_prefix(['-', '_'])?),
    }
}

/// Returns the digits at the start of `text`, unless a letter follows them, as in a hash.
fn parse_id(text: &str) -> Option<&str> {
    let rest = skip_digits(text).filter(|rest| !rest.starts_with(char::is_alphabetic))?;
    Some(&text[..text.len() - rest.len()])
}

/// Returns `text` without its leading digits, or `None` if it has none.
fn skip_digits(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(|character: char| character.is_ascii_digit());
    (rest.len() < text.len()).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::PathIdentity::{Executor, OtherApplication, UnknownExecutor, Unspecified};
    use super::*;

    #[test]
    fn identify_path_recognizes_each_layout() {
        let resolver = PathResolver {
            application_id: Some("app-20270104101750-0000"),
            indices_by_executor_id: BTreeMap::from([("1", 0), ("12", 1)]),
            indices_by_container_id: BTreeMap::from([("container_e03_1799000000000_0001_01_000002", 1)]),
        };
        let cases = [
            ("/work/app-20270104101750-0000/12/stdout", Executor(1)),
            ("/work/app-20270104101750-0000/3/gc.log", UnknownExecutor),
            ("/work/app-20270104101750-0001/1/gc.log", OtherApplication),
            ("/logs/gc-app-20270104101750-0000-1.log", Executor(0)),
            ("/logs/gc-app-20270104101750-0000-48213.log", Unspecified),
            ("/logs/container_e03_1799000000000_0001_01_000002/stdout", Executor(1)),
            ("/all.txt/container_e03_1799000000000_0001_01_000002_host_8041", Executor(1)),
            ("/logs/container_e03_1799000000000_0001_01_000001/stdout", UnknownExecutor),
            ("/pods/ns_job-9f-exec-12_77/spark-kubernetes-executor/1.log", Executor(1)),
            ("/containers/job-exec-1_ns_spark-kubernetes-executor-12ab.log", Executor(0)),
            ("/pods/ns_job-exec-2_77/spark-kubernetes-executor/1.log", UnknownExecutor),
            ("/logs/executor-1.log", Executor(0)),
            ("/export.json/pod=job-exec-12", Executor(1)),
            ("/logs/1/gc.log", Unspecified),
        ];
        for (path, expected) in cases {
            assert_eq!(resolver.identify_path(path), expected, "{path}");
        }
    }
}
