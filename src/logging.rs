//! Sets up the exporter's own log.
//!
//! Every event passes through an [`EscapingWriter`], so it is one line without unprintable characters, whatever its
//! message and fields contain.

use std::io::{self, Write};

use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use crate::escape::{escape_unprintable, escape_unprintable_in_json};

/// The format of the exporter's own log.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum StderrFormat {
    /// One line of text for each event
    Text,
    /// One JSON object for each event
    Json,
}

/// Installs the logger of the process, which passes each event of at least `level` to `output` in one call of `write`.
pub fn init_logging(level: LevelFilter, format: StderrFormat, output: BoxMakeWriter) {
    let writer = EscapingWriter { output, format };
    let logger = tracing_subscriber::fmt().with_writer(writer).with_max_level(level).with_target(false);
    // Reporting a closed stderr on stderr would panic.
    let logger = logger.log_internal_errors(false);
    match format {
        StderrFormat::Text => logger.init(),
        StderrFormat::Json => logger.json().flatten_event(true).init(),
    }
}

/// Escapes the unprintable characters of events. Each call of `write` must pass one whole event.
struct EscapingWriter {
    output: BoxMakeWriter,
    format: StderrFormat,
}

impl<'a> MakeWriter<'a> for EscapingWriter {
    type Writer = &'a EscapingWriter;

    fn make_writer(&'a self) -> &'a EscapingWriter {
        self
    }
}

impl Write for &EscapingWriter {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event.trim_suffix(b"\n"));
        let line = match self.format {
            StderrFormat::Text => escape_unprintable(&text),
            StderrFormat::Json => escape_unprintable_in_json(&text),
        };
        self.output.make_writer().write_all(format!("{line}\n").as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
