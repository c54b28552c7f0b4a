//! Prevents a call that both JFR and a profiler recorded from counting twice.
//!
//! Profiles are ignored from JFR's first call on. A profile can be read before that, for example if the recording is
//! dumped only at exit. Counters cannot decrease, so [`CallDeduplicator`] suppresses as many of JFR's calls as the
//! profiles have already counted.

use std::collections::BTreeMap;

use super::stack::CallerId;
use crate::event::{Caller, Nanos, Time};
use crate::sorting::CollectMap;
use crate::state::schema::callers::DeduplicatorRecord;

/// The maximum number of callers whose profiled calls are tracked.
const MAX_CALLERS: usize = 64;

/// The calls that were counted from profiles and can appear again in JFR.
#[derive(Debug, Default)]
pub struct CallDeduplicator {
    has_jfr_calls: bool,
    /// The number of profiled calls that JFR has not shown yet, by caller.
    profiled_calls: BTreeMap<CallerId, u64>,
    /// The modification time of the newest profile. No later call can be in `profiled_calls`.
    last_profile_timestamp: Nanos,
}

impl CallDeduplicator {
    /// Returns whether a call has been read from JFR, so that profiles must be ignored.
    pub fn has_jfr_calls(&self) -> bool {
        self.has_jfr_calls
    }

    /// Records that `call_count` calls by `caller` were counted from a profile that was written at `profile_timestamp`.
    ///
    /// Once `MAX_CALLERS` callers are tracked, a new `caller` only updates `last_profile_timestamp`.
    pub fn record_profiled_calls(&mut self, caller: Caller<'_>, call_count: u64, profile_timestamp: Nanos) {
        self.last_profile_timestamp = self.last_profile_timestamp.max(profile_timestamp);
        let caller_id = CallerId::from_caller(caller);
        if self.profiled_calls.len() < MAX_CALLERS || self.profiled_calls.contains_key(&caller_id) {
            let total = self.profiled_calls.entry(caller_id).or_default();
            *total = total.saturating_add(call_count);
        }
    }

    /// Records a JFR call by `caller`. Returns true if it must be counted, and false if a profile has counted it.
    ///
    /// Sets `has_jfr_calls`. A false result decrements the profiled calls of `caller`. A `start` after the newest
    /// profile first clears all profiled calls.
    pub fn admit_jfr_call(&mut self, caller: Caller<'_>, start: Time) -> bool {
        self.has_jfr_calls = true;
        if start.get_wall_time() > Some(self.last_profile_timestamp) {
            self.profiled_calls.clear();
        }
        match self.profiled_calls.get_mut(&CallerId::from_caller(caller)) {
            Some(remaining_count @ 1..) => {
                *remaining_count -= 1;
                false
            }
            _ => true,
        }
    }

    pub fn to_record(&self) -> DeduplicatorRecord {
        DeduplicatorRecord {
            has_jfr_calls: self.has_jfr_calls,
            profiled_calls: self.profiled_calls.iter().map(|(id, count)| (id.to_record(), *count)).collect(),
            last_profile_timestamp: self.last_profile_timestamp,
        }
    }

    pub fn from_record(record: DeduplicatorRecord) -> CallDeduplicator {
        let profiled_calls = record.profiled_calls.into_iter().take(MAX_CALLERS);
        CallDeduplicator {
            has_jfr_calls: record.has_jfr_calls,
            profiled_calls: profiled_calls
                .map(|(id, count)| (CallerId::from_record(id), count))
                .collect_map(),
            last_profile_timestamp: record.last_profile_timestamp,
        }
    }
}
