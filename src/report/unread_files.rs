//! [`UnreadFileLog`], which collects the files that a report skips or reads only in part.
//!
//! A *skipped* file was matched by a wildcard, a directory or a bundle, and is no GC log. A *damaged* file could not
//! be read to its end, or was named by an argument and is no GC log. Only a damaged file makes a report incomplete.

use parking_lot::Mutex;

use super::{Error, Input};
use crate::analysis::formatting::format_count;
use crate::render::{UnreadFile, UnreadFiles};

/// The errors of the skipped and the damaged files, each with the name of its input.
#[derive(Default)]
pub struct UnreadFileLog {
    skipped: Mutex<Vec<(String, Error)>>,
    damaged: Mutex<Vec<(String, Error)>>,
}

impl UnreadFileLog {
    /// Records `error` as that of a skipped or damaged file, if it affects only one file of `input`. Returns any other
    /// error, including an exceeded limit.
    pub fn record_error(&self, input: &Input, error: Error) -> Result<(), Error> {
        if !error.affects_one_file() {
            return Err(error);
        }
        let errors = if input.is_skipped_by(&error) { &self.skipped } else { &self.damaged };
        errors.lock().push((input.get_name().to_owned(), error));
        Ok(())
    }

    /// Returns the error that best explains why no GC log was read: that of the first damaged file, or else that of the
    /// first skipped one. Empties the list that it takes the error from.
    pub fn take_main_error(&self) -> Option<Error> {
        let take_first = |errors: &Mutex<Vec<(String, Error)>>| errors.lock().drain(..).next();
        take_first(&self.damaged).or_else(|| take_first(&self.skipped)).map(|(_, error)| error)
    }

    /// Returns the files for the output.
    pub fn list_files(&self) -> UnreadFiles {
        let describe_errors = |errors: &Mutex<Vec<(String, Error)>>| {
            let describe_error = |(name, error): &(String, Error)| UnreadFile {
                name: name.clone(),
                reason: error.to_string(),
            };
            errors.lock().iter().map(describe_error).collect()
        };
        UnreadFiles { skipped: describe_errors(&self.skipped), damaged: describe_errors(&self.damaged) }
    }

    /// Logs one message for all skipped files, and one for each damaged file.
    pub fn log_files(&self) {
        if let skipped @ [(_, first_error), ..] = self.skipped.lock().as_slice() {
            tracing::info!(
                "skipped {}; first error: {first_error}",
                format_count(skipped.len() as u64, "file")
            );
        }
        for (_, error) in self.damaged.lock().iter() {
            tracing::error!("the report is incomplete: {error}");
        }
    }

    pub fn has_damaged_files(&self) -> bool {
        !self.damaged.lock().is_empty()
    }
}
