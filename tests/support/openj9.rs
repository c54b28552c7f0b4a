//! Formats the XML of an OpenJ9 run, with consecutive element ids and a clock.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

/// The text that each thread name and one JVM option contain.
pub const SECRET: &str = "example-secret";
pub const PROLOG: &str = "<?xml version=\"1.0\" ?>\n\n\
    <verbosegc xmlns=\"http://www.ibm.com/j9/verbosegc\" version=\"1a2b3c4d5_CMPRSS\">\n\n";
pub const CLOSING_TAG: &str = "</verbosegc>\n\n";

/// One run. Its sections start 1 s apart, with a time to safepoint of 0.5 ms.
pub struct OpenJ9Run {
    next_id: u32,
    /// The local time of the latest section's start.
    pub local_time: DateTime,
}

impl OpenJ9Run {
    /// Creates a run that starts at `hour` o'clock on a fixed day.
    pub fn new(hour: i8) -> OpenJ9Run {
        OpenJ9Run { next_id: 1, local_time: date(2026, 3, 2).at(hour, 0, 0, 0) }
    }

    /// Formats an opening tag with the next id, `attributes` and the timestamp.
    pub fn format_tag(&mut self, name: &str, attributes: &str) -> String {
        self.next_id += 1;
        format!("<{name} id=\"{}\" {attributes} timestamp=\"{:.3}\">\n", self.next_id - 1, self.local_time)
    }

    /// Formats the header of a JVM with `policy`, a heap of 1,000 bytes and `option` on its command line.
    pub fn format_header(&mut self, policy: &str, option: &str) -> String {
        let tag = self.format_tag("initialized", "");
        format!(
            "{tag}  <attribute name=\"gcPolicy\" value=\"-Xgcpolicy:{policy}\" />\n  \
             <attribute name=\"maxHeapSize\" value=\"0x3e8\" />\n  <vmargs>\n    \
             <vmarg name=\"-Dpassword={SECRET}\" />\n    <vmarg name=\"{option}\" />\n  </vmargs>\n</initialized>\n\n"
        )
    }

    pub fn format_section_start(&mut self) -> String {
        self.local_time += SignedDuration::from_secs(1);
        let tag = self.format_tag("exclusive-start", "intervalms=\"1000.000\"");
        format!("{tag}  <response-info timems=\"0.500\" lastname=\"{SECRET}\" />\n</exclusive-start>\n")
    }

    pub fn format_section_end(&mut self, milliseconds: u32) -> String {
        self.format_tag("exclusive-end", &format!("durationms=\"{milliseconds}.000\"")) + "\n"
    }

    /// Formats a section of `milliseconds` with the elements that `format_body` returns.
    pub fn format_section(
        &mut self,
        milliseconds: u32,
        format_body: impl FnOnce(&mut Self) -> String,
    ) -> String {
        self.format_section_start() + &format_body(self) + &self.format_section_end(milliseconds)
    }

    /// Returns the id and the `<cycle-start>` of a cycle of `cycle_type`.
    pub fn format_cycle_start(&mut self, cycle_type: &str) -> (u32, String) {
        (self.next_id, self.format_tag("cycle-start", &format!("type=\"{cycle_type}\" contextid=\"0\"")))
    }

    pub fn format_cycle_end(&mut self, cycle_type: &str, cycle_id: u32) -> String {
        self.format_tag("cycle-end", &format!("type=\"{cycle_type}\" contextid=\"{cycle_id}\""))
    }

    /// Formats an increment around `body`. It allocates 500 bytes, and raises the free bytes from 200 to 700.
    pub fn format_increment(&mut self, cycle_type: &str, cycle_id: u32, body: &str) -> String {
        let context = format!("type=\"{cycle_type}\" contextid=\"{cycle_id}\"");
        let survivor = if cycle_type == "scavenge" {
            "    <mem type=\"survivor\" free=\"0\" total=\"100\" />\n"
        } else {
            ""
        };
        let format_memory =
            |free: u32| format!("  <mem-info free=\"{free}\" total=\"1000\">\n{survivor}  </mem-info>\n");
        let times = "durationms=\"1.000\" usertimems=\"3.000\" systemtimems=\"1.000\"";
        [
            self.format_tag("gc-start", &context),
            format_memory(200),
            "</gc-start>\n<allocation-stats totalBytes=\"500\" >\n".to_owned(),
            format!(
                "  <largest-consumer threadName=\"{SECRET}\" bytes=\"9\" />\n</allocation-stats>\n{body}"
            ),
            self.format_tag("gc-end", &format!("{context} {times}")),
            format_memory(700),
            "</gc-end>\n".to_owned(),
        ]
        .concat()
    }

    /// Formats a cycle that has one increment around `body`.
    pub fn format_collection(&mut self, cycle_type: &str, body: &str) -> String {
        let (cycle_id, start) = self.format_cycle_start(cycle_type);
        start
            + &self.format_increment(cycle_type, cycle_id, body)
            + &self.format_cycle_end(cycle_type, cycle_id)
    }

    /// Formats `count` sections of 10 ms, each with a scavenge that promotes 40 bytes.
    pub fn format_scavenges(&mut self, count: u32) -> String {
        let format_body = |run: &mut Self| {
            run.format_tag("af-start", "")
                + &run.format_collection("scavenge", "  <memory-copied type=\"tenure\" bytes=\"40\" />\n")
        };
        (0..count).map(|_| self.format_section(10, format_body)).collect()
    }
}
