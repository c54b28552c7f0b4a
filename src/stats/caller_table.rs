//! The totals of the callers of `System.gc()`.
//!
//! A [`CallerTable`] has one row for each pair of frame and call site. As in a [`super::LabelMap`], the number of rows
//! is bounded, and rows are never removed or reordered.

use super::label_map::OTHER;
use super::totals::ExplicitGcCost;
use crate::event::{AttributedRequest, CallTime, Caller, RecordedCalls};
use crate::state::schema::stats::{CallerTableRecord, CallerTotalsRecord};

/// The totals of one pair of frame and call site.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallerTotals {
    /// The top frame outside `System` and `Runtime`, or [`OTHER`].
    pub frame: String,
    /// The first frame outside the JDK, or `frame` if there is none.
    pub call_site: String,
    /// The value of the `origin` label.
    pub origin: String,
    /// The number of calls, and their pause time.
    pub cost: ExplicitGcCost,
    /// The stack of the first call that had one.
    pub stack: Vec<String>,
}

/// The totals of each caller, in the order of their first calls.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallerTable {
    rows: Vec<CallerTotals>,
    /// The number of observations that were counted as [`OTHER`] because the table was full.
    overflow_count: u64,
    /// The number of requests that have been attributed to a call. `None` until JFR has shown a call.
    attributed_request_count: Option<u64>,
}

impl CallerTable {
    /// Adds `calls` to their caller's row. A table that has `max_rows` rows counts a new caller as [`OTHER`]. A call
    /// from JFR also initializes `attributed_request_count`.
    pub(super) fn record_calls(&mut self, calls: &RecordedCalls<'_>, max_rows: usize) {
        let cost = self.get_or_insert(calls.caller, max_rows);
        cost.count = cost.count.saturating_add(calls.count);
        if let CallTime::Exact(_) = calls.time {
            self.attributed_request_count.get_or_insert(0);
        }
    }

    /// Adds the pause time of `request` to its caller's row, and counts the request as attributed.
    pub(super) fn record_request(&mut self, request: &AttributedRequest<'_>, max_rows: usize) {
        let cost = self.get_or_insert(request.caller, max_rows);
        cost.pause_time = cost.pause_time.saturating_add(request.pause_time);
        self.attributed_request_count = Some(self.attributed_request_count.unwrap_or(0).saturating_add(1));
    }

    /// Returns `request_count` minus the number of attributed requests or, until JFR has shown a call, minus the number
    /// of calls. The calls of a profile are not matched to requests.
    pub fn count_requests_without_caller(&self, request_count: u64) -> u64 {
        let call_count = self.rows.iter().map(|row| row.cost.count).fold(0, u64::saturating_add);
        request_count.saturating_sub(self.attributed_request_count.unwrap_or(call_count))
    }

    /// Returns the counters of `caller`, and stores its stack if its row has none yet.
    ///
    /// If `caller` is new and the table has `max_rows` rows, increments `overflow_count` and returns the counters of
    /// its origin's [`OTHER`] row instead.
    fn get_or_insert(&mut self, mut caller: Caller<'_>, max_rows: usize) -> &mut ExplicitGcCost {
        if self.rows.len() >= max_rows && self.find_row(caller).is_none() {
            self.overflow_count = self.overflow_count.saturating_add(1);
            caller.frame = OTHER;
            caller.call_site = OTHER;
        }
        let index = self.find_row(caller).unwrap_or_else(|| self.append_row(caller));
        let row = &mut self.rows[index];
        if row.stack.is_empty() {
            row.stack = caller.stack.to_vec();
        }
        &mut row.cost
    }

    fn find_row(&self, caller: Caller<'_>) -> Option<usize> {
        self.rows.iter().position(|row| {
            row.frame == caller.frame && row.call_site == caller.call_site && row.origin == caller.origin
        })
    }

    /// Appends a row for `caller` with zero counters and no stack, and returns its index.
    fn append_row(&mut self, caller: Caller<'_>) -> usize {
        self.rows.reserve_exact(1);
        self.rows.push(CallerTotals {
            frame: caller.frame.to_owned(),
            call_site: caller.call_site.to_owned(),
            origin: caller.origin.to_owned(),
            cost: ExplicitGcCost::default(),
            stack: Vec::new(),
        });
        self.rows.len() - 1
    }

    /// Returns the rows in insertion order.
    pub fn get_rows(&self) -> &[CallerTotals] {
        &self.rows
    }

    /// Returns the number of observations that were counted as [`OTHER`] because the table was full.
    pub fn get_overflow_count(&self) -> u64 {
        self.overflow_count
    }

    /// Converts to the form in the state file, which is `None` for an empty table.
    pub(super) fn to_record(&self) -> Option<CallerTableRecord> {
        let rows = self.rows.iter().cloned().map(|row| CallerTotalsRecord {
            frame: row.frame,
            call_site: row.call_site,
            origin: row.origin,
            call_count: row.cost.count,
            pause_time: row.cost.pause_time,
            stack: row.stack,
        });
        (!self.rows.is_empty()).then(|| CallerTableRecord {
            rows: rows.collect(),
            overflow_count: self.overflow_count,
            attributed_request_count: self.attributed_request_count,
        })
    }

    /// Restores from the state file.
    pub(super) fn from_record(record: CallerTableRecord) -> CallerTable {
        let rows = record.rows.into_iter().map(|row| CallerTotals {
            frame: row.frame,
            call_site: row.call_site,
            origin: row.origin,
            cost: ExplicitGcCost { count: row.call_count, pause_time: row.pause_time },
            stack: row.stack,
        });
        CallerTable {
            rows: rows.collect(),
            overflow_count: record.overflow_count,
            attributed_request_count: record.attributed_request_count,
        }
    }
}
