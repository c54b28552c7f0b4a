//! Classifies the fields of an export by their names.

use bstr::ByteSlice;

/// The kinds of value that identify a JVM, in the order in which they are used for its name. Each has the names that
/// log stores give it, in the form that [`normalize_name`] returns.
const ORIGIN_NAMES: [&[&str]; ORIGIN_KIND_COUNT] = [
    &["pod", "podname", "podid", "k8spodname", "kubepodname"],
    &["logstream", "logstreamname", "stream"],
    &["host", "hostname", "computer", "instance", "instanceid", "node", "nodename", "server"],
    &["container", "containername", "kubecontainername", "k8scontainername"],
    &[
        "service",
        "servicename",
        "app",
        "application",
        "systemdunit",
        "unit",
        "syslogidentifier",
        "jvm",
        "executor",
    ],
    &["namespace", "namespacename", "podnamespace", "kubenamespace", "k8snamespacename"],
    &["containerid"],
    &["source", "filename", "filepath", "logfile"],
];
const TEXT_NAMES: [&str; 11] = [
    "message",
    "logmessage",
    "logentry",
    "msg",
    "raw",
    "log",
    "line",
    "textpayload",
    "content",
    "body",
    "text",
];
const TIMESTAMP_NAMES: [&str; 11] = [
    "timestamp",
    "time",
    "ts",
    "tsns",
    "date",
    "datetime",
    "eventtime",
    "realtimetimestamp",
    "timegenerated",
    "timeunixnano",
    "messagetime",
];

pub const ORIGIN_KIND_COUNT: usize = 8;
/// The kind whose value is a stream's name, which can also be just `stdout` or `stderr`.
pub const STREAM_KIND: usize = 1;
/// The kind whose value is the path of the log file, which changes when that is rotated.
pub const FILE_KIND: usize = 7;

/// What the name of a field says about its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldRole {
    /// It probably holds the log's text.
    Text,
    /// The time that the store has for the row.
    Timestamp,
    /// A value that identifies the JVM. The index is its kind.
    Origin(usize),
    /// It has no name, so it is a timestamp if it looks like one.
    Unnamed,
    Other,
}

impl FieldRole {
    /// Classifies a column, or a JSON key with its ancestors, such as `kubernetes.pod.name`, by its last one or two
    /// components.
    pub fn from_path(path: &[u8]) -> FieldRole {
        let mut components = path.rsplit_str(".").map(normalize_name);
        let last_name = components.next().unwrap_or_default();
        let qualified_name = components.next().unwrap_or_default() + &last_name;
        if TIMESTAMP_NAMES.contains(&last_name.as_str()) {
            return FieldRole::Timestamp;
        }
        if TEXT_NAMES.contains(&last_name.as_str()) {
            return FieldRole::Text;
        }
        let find_kind = |name: &str| ORIGIN_NAMES.iter().position(|names| names.contains(&name));
        find_kind(&qualified_name)
            .or_else(|| find_kind(&last_name))
            .map_or(FieldRole::Other, FieldRole::Origin)
    }
}

/// Returns the letters and digits of `name` in lower case, so that `@logStream` equals `log_stream`.
fn normalize_name(name: &[u8]) -> String {
    let characters = name.iter().filter(|byte| byte.is_ascii_alphanumeric());
    characters.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_field_have_one_role() {
        for path in ["pod", "Pod Name", "_source.kubernetes.pod.name", "resource.labels.pod_name"] {
            assert_eq!(FieldRole::from_path(path.as_bytes()), FieldRole::Origin(0), "{path}");
        }
        assert_eq!(FieldRole::from_path(b"@logStream"), FieldRole::Origin(STREAM_KIND));
        assert_eq!(FieldRole::from_path(b"log.file.path"), FieldRole::Origin(FILE_KIND));
        assert_eq!(FieldRole::from_path(b"__REALTIME_TIMESTAMP"), FieldRole::Timestamp);
        assert_eq!(FieldRole::from_path(b"thread.name"), FieldRole::Other);
    }
}
