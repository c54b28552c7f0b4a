//! Identifies the files that are mistaken for a GC log, so that an error can say what to pass instead.

use bstr::ByteSlice;

/// A file that starts with the magic bytes has the description.
const DESCRIPTIONS_BY_MAGIC: [(&[u8], &str); 7] = [
    (b"FLR\0", "it is a JFR recording; give it to --jfr, beside the JVM's GC log"),
    (b"JAVA PROFILE", "it is a heap dump; give the file that -Xlog:gc or -Xloggc names"),
    (b"PK\x03\x04", "it is a zip archive or a jar; name it as an argument of `gc-exporter report`"),
    (b"BZh", "it is compressed with bzip2; unpack it first, or pipe it to `report -`"),
    (b"\xca\xfe\xc0\xc0", "it is an hsperfdata file, which jstat reads; give the JVM's GC log"),
    (b"\x7fELF", "it is a program; give the file that -Xlog:gc or -Xloggc names"),
    (b"--- Execution profile", "it is async-profiler output; give it to --profile, beside the JVM's GC log"),
];

/// A file that contains any of the keywords has the description.
const DESCRIPTIONS_BY_KEYWORD: [(&[&str], &str); 7] = [
    (
        &["<verbosegc", "<gc-start "],
        "it is an OpenJ9 log without a header or a pause; give all of its files, or wait for a collection",
    ),
    (
        &["dalvikvm", "GC freed ", "AllocSpace objects"],
        "it is an Android log; only the logs of HotSpot, OpenJ9 and Native Image can be read",
    ),
    (&["java/lang/System.gc "], "it is async-profiler output; give it to --profile, beside the JVM's GC log"),
    (&["Full thread dump"], "it is a thread dump; give the file that -Xlog:gc or -Xloggc names"),
    (
        &["A fatal error has been detected by the Java"],
        "it is a JVM crash report; give the file that -Xlog:gc or -Xloggc names",
    ),
    (&["YGCT"], "it is jstat output; give the file that -Xlog:gc or -Xloggc names"),
    (&["\nsources:", "listen_address:"], "it is a configuration file; give it to --config"),
];

/// The offset of `ustar` in a tar archive.
const TAR_MAGIC_OFFSET: usize = 257;
/// A file is binary if more than this share of its bytes are control characters.
const MAX_CONTROL_BYTE_PERCENT: usize = 2;

/// Returns the apparent type of a file without GC lines, and a recommendation. `head` is the file's first bytes.
pub fn describe_file_type(head: &[u8]) -> &'static str {
    let contains_any = |keywords: &[&str]| keywords.iter().any(|keyword| head.contains_str(keyword));
    if let Some((_, description)) = DESCRIPTIONS_BY_MAGIC.iter().find(|(magic, _)| head.starts_with(magic)) {
        description
    } else if head.get(TAR_MAGIC_OFFSET..).is_some_and(|rest| rest.starts_with(b"ustar")) {
        "it is a tar archive, which only `gc-exporter report` reads"
    } else if let Some((_, description)) =
        DESCRIPTIONS_BY_KEYWORD.iter().find(|(keywords, _)| contains_any(keywords))
    {
        description
    } else if head.starts_with(b"sources:") {
        "it is a configuration file; give it to --config"
    } else if is_binary(head) {
        "it is binary data; give the file that -Xlog:gc or -Xloggc names"
    } else if head.is_empty() {
        "it is empty; start the JVM with -Xlog:gc*:file=PATH, or on JDK 8 with -Xloggc:PATH"
    } else {
        "it is text without HotSpot GC lines; start the JVM with -Xlog:gc*:file=PATH, or on JDK 8 with -Xloggc:PATH"
    }
}

/// Whether more than `MAX_CONTROL_BYTE_PERCENT` of `head` are control characters that logs do not contain.
fn is_binary(head: &[u8]) -> bool {
    // NUL, whitespace and the escape character all occur in real logs.
    let control_byte_count = head.iter().filter(|byte| matches!(byte, 1..=8 | 14..=26)).count();
    control_byte_count * 100 > head.len() * MAX_CONTROL_BYTE_PERCENT
}
