//! Detects the order of an export's rows, and converts it to the order in which they were logged.
//!
//! A *group* is a sequence of rows with one timestamp: that of the log store or, without that, the JVM's. In the latter
//! case, each JDK 8 record is a group, with the lines without a timestamp that follow it.
//!
//! A store that lists the newest group first can list the rows
//! within a group in either direction, so the two directions are detected separately, each by a vote of adjacent rows.

use std::cmp::Ordering;

use bstr::ByteSlice;

use super::gc_text::{get_line_rank, is_gc_text, is_leading_line, parse_position};
use crate::event::{LogPosition, Time};
use crate::parser::PositionParser;
use crate::sorting::CompactSort;

/// How many votes decide a direction.
const MAX_VOTES: usize = 512;
/// How many rows of a GC log are examined for votes. Most rows of a detailed log have the clocks of the previous one.
const MAX_EXAMINED_ROWS: usize = 4 * MAX_VOTES;
/// How many votes are enough for the head of a plain log, which has to be examined quickly.
const MAX_HEAD_VOTES: usize = 12;
/// Rows are in no order if each direction has more than one in this many votes of the store's timestamps.
const UNSORTED_VOTE_DIVISOR: usize = 10;
/// The JVM's clocks also go back at a restart, so their backward votes must outnumber the others by this factor.
const BACKWARD_MAJORITY_FACTOR: usize = 3;

/// One row of an export.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// The store's timestamp, in any format. It can be empty.
    pub timestamp: &'a [u8],
    /// One or more lines, of which the last is terminated or not.
    pub text: &'a [u8],
}

/// The order of the groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupOrder {
    OldestFirst,
    NewestFirst,
    /// The rows have to be sorted by the store's timestamp.
    Unsorted,
}

/// How many pairs of adjacent rows are in each direction.
#[derive(Clone, Copy, Debug, Default)]
struct DirectionVotes {
    forward: usize,
    backward: usize,
}

impl DirectionVotes {
    /// Counts the comparison of a row with the next one.
    fn add_vote(&mut self, ordering: Option<Ordering>) {
        self.forward += usize::from(ordering == Some(Ordering::Less));
        self.backward += usize::from(ordering == Some(Ordering::Greater));
    }

    fn count_votes(self) -> usize {
        self.forward + self.backward
    }

    /// Whether the backward votes exceed both 1 and `BACKWARD_MAJORITY_FACTOR` times the forward votes. A single step
    /// back is a restart.
    fn is_clearly_backward(self) -> bool {
        self.backward > (self.forward * BACKWARD_MAJORITY_FACTOR).max(1)
    }
}

/// The evidence for the order of one export.
#[derive(Debug, Default)]
pub struct OrderEvidence {
    /// The votes of the store's timestamps.
    store_votes: DirectionVotes,
    /// The votes of the JVM's clocks.
    clock_votes: DirectionVotes,
    /// The votes of the rows within groups.
    tie_votes: DirectionVotes,
    /// The number of examined rows that had a position.
    examined_row_count: usize,
}

/// Whether the JVM's clocks run backward in the lines of `head`.
pub fn is_newest_first(head: &[u8]) -> bool {
    let mut votes = DirectionVotes::default();
    let mut previous_position = LogPosition::default();
    let mut parser = PositionParser::default();
    for position in head.lines_with_terminator().filter_map(|line| parse_gc_position(line, &mut parser)) {
        votes.add_vote(compare_positions(previous_position, position));
        previous_position = position;
        if votes.count_votes() >= MAX_HEAD_VOTES {
            break;
        }
    }
    votes.is_clearly_backward()
}

impl OrderEvidence {
    /// Counts the votes of `rows`, which are adjacent rows of one origin: of the store's timestamps between groups, of
    /// the JVM's clocks, and of position or line rank within a group. Stops once the evidence is complete.
    pub fn record_rows<'a>(&mut self, rows: impl Iterator<Item = Row<'a>>) {
        let mut splitter = GroupSplitter::default();
        let mut parser = PositionParser::default();
        let mut previous_store_time = None;
        let mut previous_position = LogPosition::default();
        // The position and the rank of the latest rows of the current group that had one.
        let mut group_position = LogPosition::default();
        let mut group_rank = None;
        for row in rows {
            if self.is_complete() {
                return;
            }
            if splitter.begins_group(&row) {
                group_position = LogPosition::default();
                group_rank = None;
                if self.store_votes.count_votes() < MAX_VOTES {
                    let store_time = parse_store_timestamp(row.timestamp);
                    self.store_votes
                        .add_vote(previous_store_time.zip(store_time).map(|(a, b)| f64::total_cmp(&a, &b)));
                    previous_store_time = store_time.or(previous_store_time);
                }
            }
            let mut tie_ordering = None;
            if let Some(position) = parse_gc_position(row.text, &mut parser) {
                self.examined_row_count += 1;
                self.clock_votes.add_vote(compare_positions(previous_position, position));
                tie_ordering =
                    compare_positions(group_position, position).filter(|ordering| ordering.is_ne());
                previous_position = position;
                group_position = position;
            }
            let rank = get_line_rank(row.text);
            self.tie_votes.add_vote(tie_ordering.or(group_rank.zip(rank).map(|(a, b)| usize::cmp(&a, &b))));
            group_rank = rank.or(group_rank);
        }
    }

    /// Whether there are `MAX_VOTES`, or `MAX_EXAMINED_ROWS` have shown the order of the groups.
    fn is_complete(&self) -> bool {
        self.clock_votes.count_votes() + self.tie_votes.count_votes() >= MAX_VOTES
            || self.examined_row_count >= MAX_EXAMINED_ROWS && self.get_group_order().is_some()
    }

    /// Returns the order of the groups by the votes of the store's timestamps or, without any, of the JVM's clocks.
    /// Returns `None` if neither has a vote.
    pub fn get_group_order(&self) -> Option<GroupOrder> {
        let DirectionVotes { forward, backward } = self.store_votes;
        let is_newest_first = if self.store_votes.count_votes() > 0 {
            if forward.min(backward) * UNSORTED_VOTE_DIVISOR > self.store_votes.count_votes() {
                return Some(GroupOrder::Unsorted);
            }
            backward > forward
        } else if self.clock_votes.count_votes() > 0 {
            self.clock_votes.is_clearly_backward()
        } else {
            return None;
        };
        Some(if is_newest_first { GroupOrder::NewestFirst } else { GroupOrder::OldestFirst })
    }

    /// Puts `rows`, whose groups are in `group_order`, in the order in which they were logged.
    pub fn restore_order(&self, group_order: GroupOrder, rows: &mut [Row<'_>]) {
        // The rows of a group have the direction of the groups, unless the votes clearly say otherwise.
        let DirectionVotes { forward, backward } = self.tie_votes;
        match group_order {
            GroupOrder::OldestFirst => {
                if backward > 2 * forward && self.store_votes.count_votes() > 0 {
                    reverse_each_group(rows);
                }
            }
            GroupOrder::NewestFirst => {
                if forward > 2 * backward {
                    reverse_each_group(rows);
                }
                rows.reverse();
            }
            GroupOrder::Unsorted => sort_rows(rows),
        }
    }
}

/// Finds the boundaries of the groups in a sequence of rows.
#[derive(Default)]
pub struct GroupSplitter<'a> {
    store_timestamp: &'a [u8],
    /// The JVM's timestamp of the current group. `None` until one of its rows has had one.
    time: Option<Time>,
    parser: PositionParser,
}

impl<'a> GroupSplitter<'a> {
    /// Whether `row`, which follows the row of the previous call, begins another group. Stores its timestamp for the
    /// next call.
    pub fn begins_group(&mut self, row: &Row<'a>) -> bool {
        if !row.timestamp.is_empty() {
            return std::mem::replace(&mut self.store_timestamp, row.timestamp) != row.timestamp;
        }
        let time = parse_position(row.text, &mut self.parser).time;
        if time != Time::default() {
            let is_legacy_record = row.text.first().is_some_and(u8::is_ascii_digit);
            return self
                .time
                .replace(time)
                .is_some_and(|previous_time| previous_time != time || is_legacy_record);
        }
        is_leading_line(row.text) && self.time.take().is_some()
    }
}

fn reverse_each_group(rows: &mut [Row<'_>]) {
    let mut splitter = GroupSplitter::default();
    let mut group_start = 0;
    for index in 0..rows.len() {
        if splitter.begins_group(&rows[index]) {
            rows[group_start..index].reverse();
            group_start = index;
        }
    }
    rows[group_start..].reverse();
}

/// Sorts `rows` by the store's timestamp, and rows with equal timestamps by what their text shows.
fn sort_rows(rows: &mut [Row<'_>]) {
    let mut parser = PositionParser::default();
    rows.sort_compactly_by_key(|row| {
        let position = parse_position(row.text, &mut parser);
        // The bits of numbers that are not negative have the order of those numbers.
        let store_time = parse_store_timestamp(row.timestamp).map(f64::to_bits);
        (store_time, position.time.get_uptime(), position.gc_id, get_line_rank(row.text))
    });
}

/// Returns the position of a row of a GC log, or `None` if it is other text or shows none.
fn parse_gc_position(text: &[u8], parser: &mut PositionParser) -> Option<LogPosition> {
    is_gc_text(text)
        .then(|| parse_position(text, parser))
        .filter(|position| *position != LogPosition::default())
}

/// Compares two positions by their clocks or, without those, by their GC ids. Returns `None` if they have nothing in
/// common, or if the clocks disagree, as they do for two JVMs.
fn compare_positions(left: LogPosition, right: LogPosition) -> Option<Ordering> {
    let compare = |left: Option<u64>, right: Option<u64>| Some(left?.cmp(&right?));
    match (
        compare(left.time.get_wall_time(), right.time.get_wall_time()),
        compare(left.time.get_uptime(), right.time.get_uptime()),
    ) {
        (Some(by_wall), Some(by_uptime)) => (by_wall == by_uptime).then_some(by_wall),
        (by_wall, by_uptime) => {
            by_wall.or(by_uptime).or(compare(left.gc_id.map(u64::from), right.gc_id.map(u64::from)))
        }
    }
}

/// Parses an ISO 8601 timestamp or a number since the epoch, in any unit, to a value that rises with time.
pub fn parse_store_timestamp(text: &[u8]) -> Option<f64> {
    /// The epoch in seconds of a day in 2001. A smaller number is a counter or a duration.
    const MIN_EPOCH_VALUE: f64 = 1e9;
    let text = text.to_str().ok()?.trim();
    if let Ok(number) = text.parse::<f64>() {
        return (number >= MIN_EPOCH_VALUE).then_some(number);
    }
    let parse_local = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    let timestamp = text.parse::<jiff::Timestamp>().ok().or_else(parse_local)?;
    Some(timestamp.as_duration().as_secs_f64())
}
