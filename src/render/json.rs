//! Writes `report --format json`.
//!
//! The document has `jvms` and the lists of unread files. Each element of `jvms` is
//! a serialized [`JvmSummary`], plus the key `cycles`
//! with `--cycles`. The cycles are streamed from their spool, so they are never in memory together. The
//! field names of the types in this file are JSON keys, and therefore a public API.

use std::io::{self, BufWriter, Write};

use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};

use super::cycle_spool::CycleSpool;
use super::{ReportDocument, UnreadFile};
use crate::analysis::comparison::BaselineComparison;
use crate::analysis::cycles::CompletedCycle;
use crate::analysis::schema::{JvmSummary, Seconds, SummaryTimestamp};
use crate::analysis::spark::schema::SparkSummary;
use crate::escape::escape_unprintable_in_json;

const ASCII_DELETE: u8 = 0x7f;

#[derive(Serialize)]
struct JsonDocument<'a> {
    jvms: Vec<JsonJvm<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<&'a BaselineComparison>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spark: Option<&'a SparkSummary>,
    skipped_files: &'a [UnreadFile],
    damaged_files: &'a [UnreadFile],
}

#[derive(Serialize)]
struct JsonJvm<'a> {
    #[serde(flatten)]
    summary: &'a JvmSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    cycles: Option<JsonCycleList<'a>>,
}

/// Serializes the cycles of a spool as an array of [`JsonCycle`].
struct JsonCycleList<'a>(&'a CycleSpool);

impl Serialize for JsonCycleList<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut array = serializer.serialize_seq(None)?;
        for cycle in self.0.read_cycles() {
            let cycle = cycle.map_err(S::Error::custom)?;
            array.serialize_element(&JsonCycle::from(cycle))?;
        }
        array.end()
    }
}

/// A [`CompletedCycle`] with its durations in seconds.
#[derive(Serialize)]
struct JsonCycle {
    gc_id: Option<u32>,
    start: SummaryTimestamp,
    cause: String,
    seconds: Option<Seconds>,
    paused_seconds: Option<Seconds>,
    pauses: Vec<JsonCyclePause>,
}

#[derive(Serialize)]
struct JsonCyclePause {
    name: String,
    seconds: Seconds,
}

impl From<CompletedCycle> for JsonCycle {
    fn from(cycle: CompletedCycle) -> JsonCycle {
        let pauses = cycle.pauses.into_iter();
        JsonCycle {
            gc_id: cycle.gc_id,
            start: SummaryTimestamp(cycle.start),
            cause: cycle.cause,
            seconds: cycle.duration.map(Seconds),
            paused_seconds: cycle.pause_time.map(Seconds),
            pauses: pauses
                .map(|pause| JsonCyclePause { name: pause.name, seconds: Seconds(pause.duration) })
                .collect(),
        }
    }
}

/// Writes one indented JSON document for `document`, followed by a newline.
pub fn write_json(document: &ReportDocument<'_>, output: &mut dyn Write) -> io::Result<()> {
    let ReportDocument { reports, unread_files, baseline, spark, .. } = *document;
    let jvms = reports
        .iter()
        .map(|report| JsonJvm { summary: &report.summary, cycles: report.cycles.as_ref().map(JsonCycleList) })
        .collect();
    let mut writer = BufWriter::new(JsonEscapingWriter { output });
    let json_document = JsonDocument {
        jvms,
        baseline,
        spark: spark.map(|spark| &spark.summary),
        skipped_files: &unread_files.skipped,
        damaged_files: &unread_files.damaged,
    };
    serde_json::to_writer_pretty(&mut writer, &json_document)?;
    writeln!(writer)?;
    writer.flush()
}

/// Replaces the unprintable characters that JSON allows in a string, but that a terminal would interpret,
/// with `\uXXXX` escapes.
///
/// Each call of `write` must pass whole UTF-8 characters. `serde_json` does, also through a `BufWriter`.
struct JsonEscapingWriter<'a> {
    output: &'a mut dyn Write,
}

impl Write for JsonEscapingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_ascii() && !bytes.contains(&ASCII_DELETE) {
            self.output.write_all(bytes)?;
            return Ok(bytes.len());
        }
        self.output.write_all(escape_unprintable_in_json(&String::from_utf8_lossy(bytes)).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
