//! The payloads of the events about callers of `System.gc()`, and the definition of a call site.
//!
//! A caller is identified by its frame and its call site. The two differ if the JDK calls `System.gc()` on behalf of
//! other code, as `java.nio.Bits.reserveMemory` does for every library that allocates direct buffers.

use super::{Nanos, Time};

/// The package prefixes of the JDK's classes. `com.sun` is listed by subpackage, because libraries such as JNA and
/// Jersey use it too.
const JDK_PACKAGES: [&str; 16] = [
    "java.",
    "javax.",
    "jdk.",
    "sun.",
    "com.sun.corba.",
    "com.sun.crypto.",
    "com.sun.imageio.",
    "com.sun.java.",
    "com.sun.jmx.",
    "com.sun.jndi.",
    "com.sun.management.",
    "com.sun.net.",
    "com.sun.org.",
    "com.sun.proxy.",
    "com.sun.tools.",
    "com.sun.xml.internal.",
];

/// The code that calls `System.gc()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caller<'a> {
    /// The top frame outside `System` and `Runtime`, such as `java.nio.Bits.reserveMemory`.
    pub frame: &'a str,
    /// The first frame outside the JDK, or `frame` if there is none.
    pub call_site: &'a str,
    /// `application`, or the label of a known origin.
    pub origin: &'a str,
    /// The frames from `frame` towards the thread's root. It is empty in an [`AttributedRequest`].
    pub stack: &'a [String],
}

/// When calls of `System.gc()` returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallTime {
    /// JFR recorded this timestamp, on its own clock.
    Exact(Time),
    /// A profile has no timestamps, so only an upper bound on the wall clock is known: its modification time.
    NotAfter(Nanos),
}

/// Calls of `System.gc()` that have the same stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordedCalls<'a> {
    /// The code that made the calls.
    pub caller: Caller<'a>,
    /// The number of calls. It is 1 for JFR.
    pub count: u64,
    /// When the calls returned.
    pub time: CallTime,
}

/// A `System.gc()` request of the log, and the call that caused it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttributedRequest<'a> {
    /// The code that made the call.
    pub caller: Caller<'a>,
    /// The start of the request's first collection, as in [`super::ExplicitGcRequest`].
    pub start: Time,
    /// The end of the request's last collection, as in [`super::ExplicitGcRequest`].
    pub end: Time,
    /// The GC id of the request's first collection.
    pub gc_id: Option<u32>,
    /// The total duration of the request's pauses.
    pub pause_time: Nanos,
    /// The timestamp in the [`RecordedCalls::time`] of the call.
    pub call_end: Time,
}

/// Returns the first of `frames` that is a Java method of the application or of a library.
pub fn find_call_site(frames: &[String]) -> Option<&str> {
    let is_in_jdk = |frame: &str| JDK_PACKAGES.iter().any(|package| frame.starts_with(package));
    frames.iter().map(String::as_str).find(|frame| is_java_method(frame) && !is_in_jdk(frame))
}

/// Returns false for the other frames that a profiler records: a native function such as `start_thread` or
/// `JavaCalls::call`, and a shared library.
fn is_java_method(frame: &str) -> bool {
    let is_shared_library = frame.ends_with(".so") || frame.starts_with('.');
    frame.contains('.') && !frame.contains("::") && !is_shared_library
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_call_site_returns_first_java_method_outside_jdk() {
        let cases: [(&[&str], Option<&str>); 5] = [
            (
                &["java.nio.Bits.reserveMemory", "sun.nio.ch.IOUtil.read", "javafx.A.load"],
                Some("javafx.A.load"),
            ),
            (&["com.sun.jna.Memory.purge", "App.main"], Some("com.sun.jna.Memory.purge")),
            (&["sun.management.MemoryImpl.gc", "com.sun.jmx.A.invoke", "App.main"], Some("App.main")),
            (&["sun.misc.GC$Daemon.run", "JavaCalls::call", "start_thread", "libc.so"], None),
            (&[], None),
        ];
        for (frames, expected) in cases {
            let frames: Vec<String> = frames.iter().map(|frame| frame.to_string()).collect();
            assert_eq!(find_call_site(&frames), expected, "{frames:?}");
        }
    }
}
