//! Drops the second copy of each message when one JVM sends two log outputs to the same stream.
//!
//! `-verbose:gc -Xlog:gc*:file=/dev/stdout` does that. The outputs can have different decorators and tags, but both
//! copies of a message have the same text and timestamps. [`DuplicateFilter`] costs almost nothing until a message
//! that a JVM logs only once is repeated. From then on it pairs every message with the recent ones.

use std::collections::VecDeque;

use crate::event::{MILLISECOND, Nanos, Time};
use crate::state::schema::time::TimeRecord;
use crate::state::schema::unified::DuplicateFilterRecord;

/// A container runtime reads stdout and stderr separately, so this many lines can lie between two copies.
const MAX_UNPAIRED_MESSAGES: usize = 64;

/// What identifies one copy of a message.
#[derive(Clone, Copy, Debug)]
pub struct MessageCopy {
    /// The CRC-32 of the message.
    checksum: u32,
    /// The length of its decorators, which usually differs between the outputs.
    decorator_width: usize,
    time: Time,
}

impl MessageCopy {
    pub fn new(decorator_text: &[u8], message: &[u8], time: Time) -> MessageCopy {
        MessageCopy { checksum: crc32fast::hash(message), decorator_width: decorator_text.len(), time }
    }
}

/// The recent messages of one JVM.
#[derive(Clone, Debug, Default)]
pub struct DuplicateFilter {
    /// The fingerprint and time of the latest message that the JVM logs only once.
    latest_unique_message: Option<(u64, Time)>,
    /// The latest messages without a second copy. `None` until a copy has been seen.
    unpaired_messages: Option<VecDeque<MessageCopy>>,
    /// Whether the two copies of the latest pair had decorators of the same length.
    are_widths_equal: bool,
}

impl DuplicateFilter {
    /// Whether the JVM is known to have two outputs, so that each message must be passed to
    /// [`Self::remove_first_copy`].
    #[inline]
    pub fn is_active(&self) -> bool {
        self.unpaired_messages.is_some()
    }

    /// Records a message that the JVM logs only once, and returns whether it repeats the previous such message.
    ///
    /// `fingerprint` must differ between successive messages. A repetition activates the filter.
    #[inline]
    pub fn record_unique_message(&mut self, fingerprint: u64, time: Time) -> bool {
        match self.latest_unique_message.replace((fingerprint, time)) {
            Some((previous_fingerprint, previous_time))
                if previous_fingerprint == fingerprint && is_same_instant(previous_time, time) =>
            {
                self.unpaired_messages.get_or_insert_default();
                true
            }
            _ => false,
        }
    }

    /// Records a message that is not unique, so that the next unique one is not taken for a repetition.
    #[inline]
    pub fn record_other_message(&mut self) {
        self.latest_unique_message = None;
    }

    /// Removes the latest unpaired message with the checksum and time of `copy` that can be from the other output.
    /// Returns whether there was one, and then updates `are_widths_equal`. Always clears `latest_unique_message`.
    pub fn remove_first_copy(&mut self, copy: MessageCopy) -> bool {
        self.latest_unique_message = None;
        let Some(messages) = &mut self.unpaired_messages else { return false };
        let first_copy = messages.iter().enumerate().rfind(|(index, other)| {
            // One output can repeat a message within a millisecond, as ZGC does with `Pause Mark End 0.004ms`.
            let can_be_other_output = other.decorator_width != copy.decorator_width
                || self.are_widths_equal
                || index + 1 == messages.len();
            other.checksum == copy.checksum && is_same_instant(other.time, copy.time) && can_be_other_output
        });
        let Some((index, other)) = first_copy else { return false };
        self.are_widths_equal = other.decorator_width == copy.decorator_width;
        messages.remove(index);
        true
    }

    /// Records the first `copy` of a message if the filter is active. Evicts the oldest at `MAX_UNPAIRED_MESSAGES`.
    pub fn add_first_copy(&mut self, copy: MessageCopy) {
        let Some(messages) = &mut self.unpaired_messages else { return };
        if messages.len() >= MAX_UNPAIRED_MESSAGES {
            messages.pop_front();
        }
        messages.push_back(copy);
    }

    pub fn to_record(&self) -> DuplicateFilterRecord {
        let to_entry = |copy: &MessageCopy| (copy.checksum, copy.decorator_width, copy.time.into());
        DuplicateFilterRecord {
            latest_unique_message: self
                .latest_unique_message
                .map(|(fingerprint, time)| (fingerprint, time.into())),
            unpaired_messages: self
                .unpaired_messages
                .as_ref()
                .map(|list| list.iter().map(to_entry).collect()),
            are_widths_equal: self.are_widths_equal,
        }
    }

    pub fn from_record(record: DuplicateFilterRecord) -> DuplicateFilter {
        let from_entry = |(checksum, decorator_width, time): (u32, usize, TimeRecord)| MessageCopy {
            checksum,
            decorator_width,
            time: time.into(),
        };
        let from_entries =
            |list: Vec<_>| list.into_iter().take(MAX_UNPAIRED_MESSAGES).map(from_entry).collect();
        DuplicateFilter {
            latest_unique_message: record
                .latest_unique_message
                .map(|(fingerprint, time)| (fingerprint, time.into())),
            unpaired_messages: record.unpaired_messages.map(from_entries),
            are_widths_equal: record.are_widths_equal,
        }
    }
}

/// Whether each clock that both timestamps have shows the same millisecond. Decorators round differently.
fn is_same_instant(first: Time, second: Time) -> bool {
    let is_equal = |clocks: Option<(Nanos, Nanos)>| clocks.is_none_or(|(a, b)| a.abs_diff(b) <= MILLISECOND);
    // Uptime is preferred, because the wall clock can be a container runtime's, which differs between the copies.
    match first.get_uptime().zip(second.get_uptime()) {
        Some(uptimes) => is_equal(Some(uptimes)),
        None => is_equal(first.get_wall_time().zip(second.get_wall_time())),
    }
}
