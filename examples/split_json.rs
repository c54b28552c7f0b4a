//! The baseline of the `spark` benchmark: decompresses one file of an event log with the exporter's own decoder, splits
//! it into JSON values without keeping any, and prints their number.

use std::error::Error;
use std::fs::File;

use serde::de::IgnoredAny;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: split_json EVENT_LOG")?;
    let mut input = gc_exporter::spark::open_decoder(Box::new(File::open(path)?))?;
    let mut line = Vec::new();
    let mut value_count = 0_u64;
    while input.read_until(b'\n', &mut line)? > 0 {
        serde_json::from_slice::<IgnoredAny>(&line)?;
        value_count += 1;
        line.clear();
    }
    println!("{value_count}");
    Ok(())
}
