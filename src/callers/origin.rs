//! Classifies the callers of `System.gc()` by the reason for the call.
//!
//! Each [`Origin`] is one value of the `origin` label, with an explanation and a recommendation for reports.

/// A class of callers that have the same reason to call.
#[derive(Debug, PartialEq, Eq)]
pub struct Origin {
    /// The value of the `origin` label.
    pub label: &'static str,
    /// Why the call is made, as a sentence.
    pub explanation: &'static str,
    /// How to avoid the call, as a sentence.
    pub recommendation: &'static str,
    /// A caller has this origin if its frame starts with one of these prefixes.
    frame_prefixes: &'static [&'static str],
}

/// The caller's frame, and also its origin label, if no stack was recorded.
pub const UNKNOWN_FRAME: &str = "unknown";

/// The origin of every caller that has no other origin.
const APPLICATION: Origin = Origin {
    label: "application",
    explanation: "The application or one of its libraries asks for a collection.",
    recommendation: "Remove the call.",
    frame_prefixes: &[],
};

/// All origins.
pub static ORIGINS: &[Origin] = &[
    APPLICATION,
    Origin {
        label: "direct_memory",
        explanation: "Direct memory ran out, and the JDK collects to free unreachable direct buffers.",
        recommendation: "Raise -XX:MaxDirectMemorySize or reuse the buffers. Do not set -XX:+DisableExplicitGC: it \
               turns these calls into OutOfMemoryError.",
        frame_prefixes: &["java.nio.Bits.reserveMemory"],
    },
    Origin {
        label: "mapped_file",
        explanation: "Mapping a file failed, and the JDK collects to unmap unreachable buffers.",
        recommendation: "Raise vm.max_map_count or the address space limit, or keep fewer files mapped.",
        frame_prefixes: &["sun.nio.ch.FileChannelImpl.map"],
    },
    Origin {
        label: "rmi",
        explanation: "RMI's distributed GC, which remote JMX also starts, collects once an hour by default.",
        recommendation: "Raise -Dsun.rmi.dgc.server.gcInterval and -Dsun.rmi.dgc.client.gcInterval (milliseconds).",
        frame_prefixes: &["sun.misc.GC$Daemon.", "sun.rmi.transport.GC$Daemon."],
    },
    Origin {
        label: "jmx",
        explanation: "A JMX client, or code in the JVM, invokes gc on the Memory MXBean.",
        recommendation: "Stop the console or monitoring job that invokes it, or give it read-only JMX access.",
        frame_prefixes: &["sun.management.MemoryImpl.gc"],
    },
    Origin {
        label: "spark_cleaner",
        explanation: "Spark's driver collects every 30 minutes by default, to find unused shuffles and broadcasts.",
        recommendation: "Raise spark.cleaner.periodicGC.interval.",
        frame_prefixes: &["org.apache.spark.ContextCleaner"],
    },
    Origin {
        label: "unknown",
        explanation: "The call was recorded without a Java caller.",
        recommendation: "Record jdk.SystemGC with stackTrace=true, as gc-exporter.jfc does.",
        frame_prefixes: &[],
    },
];

/// Returns the origin whose label value is `label`.
pub fn find_origin(label: &str) -> Option<&'static Origin> {
    ORIGINS.iter().find(|origin| origin.label == label)
}

/// Returns the label value of the origin of the caller `frame`.
pub fn classify_frame(frame: &str) -> &'static str {
    if frame == UNKNOWN_FRAME {
        return UNKNOWN_FRAME;
    }
    let is_match = |origin: &&Origin| origin.frame_prefixes.iter().any(|prefix| frame.starts_with(prefix));
    ORIGINS.iter().find(is_match).map_or(APPLICATION.label, |origin| origin.label)
}
