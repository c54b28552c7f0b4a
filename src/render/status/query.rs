//! Maps targets to the query strings of their pages, and back.
//!
//! A query has `jvm=NAME`. If several targets share that name, it also has the target's other labels. If they share
//! those too, as an ended target can with its successor, the query of one without series also has [`PATH_PARAMETER`].

use std::borrow::Cow;
use std::collections::HashMap;

use super::TargetStatus;
use crate::config::get_jvm_label;

/// Selects a target by the path of its logs. Prometheus reserves label names that begin with two underscores.
const PATH_PARAMETER: &str = "__path__";

/// The parameters of a request for one target's page.
pub struct TargetQuery {
    /// The value of `jvm`.
    pub name: String,
    /// All parameters, including `jvm`.
    parameters: Vec<(String, String)>,
}

impl TargetQuery {
    /// Parses the URL-encoded `query`. Returns `None` if it has no parameter `jvm`.
    pub fn from_query_string(query: &str) -> Option<TargetQuery> {
        let parameters: Vec<_> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let name = parameters.iter().find(|(key, _)| key == "jvm")?.1.clone();
        Some(TargetQuery { name, parameters })
    }

    /// Removes the targets that the query does not select. A parameter that is no label of a target with the query's
    /// name is ignored. Among several matches, a target whose labels the query gives in full is preferred, and among
    /// those the one with series.
    pub fn retain_matches(&self, targets: &mut Vec<TargetStatus>) {
        targets.retain(|target| get_jvm_label(&target.labels) == self.name);
        let mut parameters: Vec<_> = self.parameters.iter().collect();
        parameters.retain(|(key, _)| targets.iter().any(|target| get_parameter(target, key).is_some()));
        targets.retain(|target| {
            parameters
                .iter()
                .all(|(key, value)| get_parameter(target, key).is_some_and(|actual| actual == *value))
        });
        let is_given_in_full =
            |target: &TargetStatus| target.labels.iter().all(|label| parameters.contains(&label));
        if targets.iter().any(is_given_in_full) {
            targets.retain(is_given_in_full);
            if targets.iter().any(|target| target.is_exported) {
                targets.retain(|target| target.is_exported);
            }
        }
    }
}

/// Returns the value that the parameter `key` has for `target`.
fn get_parameter<'a>(target: &'a TargetStatus, key: &str) -> Option<Cow<'a, str>> {
    if key == PATH_PARAMETER {
        return Some(target.path.to_string_lossy());
    }
    target.labels.iter().find(|(name, _)| name == key).map(|(_, value)| value.into())
}

/// Formats the URLs of a set of targets.
pub struct TargetLinks<'a> {
    /// The number of targets with each name.
    name_counts: HashMap<&'a str, usize>,
}

impl<'a> TargetLinks<'a> {
    pub fn new(targets: &'a [TargetStatus]) -> TargetLinks<'a> {
        let mut name_counts = HashMap::new();
        for target in targets {
            *name_counts.entry(get_jvm_label(&target.labels)).or_default() += 1;
        }
        TargetLinks { name_counts }
    }

    /// Returns the relative URL of the page of `target`, which begins with `?`.
    pub fn format_url(&self, target: &TargetStatus) -> String {
        let name = get_jvm_label(&target.labels);
        let mut query = form_urlencoded::Serializer::for_suffix("?".to_owned(), 1);
        query.append_pair("jvm", name);
        if self.name_counts.get(name) > Some(&1) {
            query.extend_pairs(target.labels.iter().filter(|(key, _)| key != "jvm"));
            if !target.is_exported {
                query.append_pair(PATH_PARAMETER, &target.path.to_string_lossy());
            }
        }
        query.finish()
    }
}
