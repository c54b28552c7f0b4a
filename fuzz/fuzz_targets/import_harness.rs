//! Runs the importer for the fuzz targets, which differ in their seeds and prefixes.

use std::io::{self, Cursor};
use std::path::Path;

use gc_exporter::import::{BundleBudget, ImportLimits, Importer};

const LIMITS: ImportLimits =
    ImportLimits { bundle_bytes: 1 << 20, bundle_entries: 100, bundle_depth: 2, decompressed_bytes: 1 << 20 };

/// Imports `bytes` as a stream, and reads each resulting log to its end.
pub fn import_bytes(bytes: Vec<u8>) {
    let importer = Importer::new(LIMITS);
    let stream = Box::new(Cursor::new(bytes));
    let Ok(content) = importer.import_stream(Path::new("-"), stream, &mut BundleBudget::default()) else {
        return;
    };
    for log in content.logs {
        io::copy(&mut log.text.create_reader(), &mut io::sink()).expect("stored text is readable");
    }
}
