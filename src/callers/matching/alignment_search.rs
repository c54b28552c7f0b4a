//! Searches for a pair of a call and its request while the offset between the clocks is unknown.
//!
//! The nearest request is not always the right one. Calls can be closer together than the skew of the clocks, and a
//! log with only uptimes can hold several runs that behaved alike. [`AlignmentSearch`] therefore runs a trial for each
//! plausible pair: it aligns the clocks by that pair and matches the following calls. The best [`TrialScore`] wins.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;

use arrayvec::ArrayVec;

use super::clock_alignment::{
    ClockAlignment, IntervalRelation, RequestLookup, TIMESTAMP_TOLERANCE, is_matched_by_order,
};
use super::intervals::{LogClock, Micros, PendingCall, PendingRequest};

/// The maximum number of calls in one trial.
pub const TRIAL_CALL_COUNT: usize = 64;
/// The number of oldest calls that are all tried as the first match.
const INITIAL_PROBE_COUNT: usize = 4;
/// The oldest calls may be missing from the log, so one in this many of the later calls is tried as well.
const PROBE_STRIDE: usize = 16;
/// The number of calls after the oldest that are considered as the owner of the request that the oldest encloses.
const MAX_COMPETING_CALLS: usize = 4;
/// A trial is aborted at this net match count. Most wrong alignments reach it within a few calls.
const ABORT_SCORE: isize = -8;
/// An alignment that reaches this net match count is accepted, even if a step of the clock invalidates it later.
const ACCEPT_SCORE: isize = 16;
/// The limit on one call's slack. A call with more slack waited for other threads, which says nothing about the offset.
const MAX_SLACK: Micros = 2 * TIMESTAMP_TOLERANCE;

/// The quality of an alignment. Scores compare by their fields in order, and the greater score is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct TrialScore {
    /// The number of calls that enclose a request, minus the number of those whose request is missing.
    net_match_count: isize,
    /// Whether the clocks can agree, as they usually do. It breaks ties: calls from many threads match at many offsets.
    allows_zero_skew: bool,
    /// The total time by which the calls' durations differ from those of their requests.
    slack: Reverse<Micros>,
}

impl TrialScore {
    /// Counts a match, and adds its `slack`, limited to `MAX_SLACK`.
    fn record_match(&mut self, slack: Micros) {
        self.net_match_count += 1;
        self.slack.0 += slack.min(MAX_SLACK);
    }
}

/// A match, as indices into the two queues.
#[derive(Clone, Copy)]
pub struct CallRequestPair {
    pub call_index: usize,
    pub request_index: usize,
}

/// A read-only view of the unmatched calls and requests.
#[derive(Clone, Copy)]
pub struct AlignmentSearch<'a> {
    pub calls: &'a VecDeque<PendingCall>,
    pub requests: &'a VecDeque<PendingRequest>,
}

impl AlignmentSearch<'_> {
    /// Finds an early call and its request, in the oldest recorded run that has a match.
    pub fn find_first_match(self) -> Option<CallRequestPair> {
        let get_run = |call_index: usize| self.calls[call_index].interval.run;
        let probe_indices = (0..self.calls.len()).filter(|&index| {
            index < INITIAL_PROBE_COUNT
                || index % PROBE_STRIDE == 0
                || index + 1 == self.calls.len()
                || get_run(index - 1) != get_run(index)
        });
        // A long call can enclose a short request by chance, so the search continues after a match with a low score.
        let mut best_match: Option<CallRequestPair> = None;
        let mut best_match_count = 0;
        for call_index in probe_indices {
            let is_later_run = best_match.is_some_and(|best| get_run(best.call_index) != get_run(call_index));
            if is_later_run || best_match_count >= ACCEPT_SCORE {
                break;
            }
            if let Some((score, request_index)) = self.find_best_request(call_index)
                && score.net_match_count > best_match_count
            {
                best_match = Some(CallRequestPair { call_index, request_index });
                best_match_count = score.net_match_count;
            }
        }
        best_match
    }

    /// Finds a match for the oldest call that aligns the later calls better than `current` does.
    ///
    /// This follows a step of the clock. It requires more than one matching call; otherwise a call whose request is
    /// missing from the log would take the request of the next call.
    pub fn find_better_match(self, current: &ClockAlignment) -> Option<CallRequestPair> {
        let (score, request_index) = self.find_best_request(0)?;
        let current_score = self.run_trial(current.clone(), 0..TRIAL_CALL_COUNT, None);
        let is_better = score.net_match_count > current_score.net_match_count.max(1);
        is_better.then_some(CallRequestPair { call_index: 0, request_index })
    }

    /// Returns whether the later calls match better on the assumption that the oldest call's request is missing.
    ///
    /// After a long time without calls, the drift can be so large that the oldest call encloses a later call's request.
    pub fn is_better_without_oldest_call(self, alignment: &ClockAlignment) -> bool {
        let Some(oldest) = self.calls.front().map(|call| call.interval) else { return false };
        let is_within_skew = |call: &&PendingCall| call.interval.start - oldest.end < oldest.get_max_skew();
        let competitor_count =
            self.calls.iter().skip(1).take(MAX_COMPETING_CALLS).take_while(is_within_skew).count();
        let score_with_skipped_calls = |skipped_count: usize| {
            let mut score = self.run_trial(alignment.clone(), skipped_count..TRIAL_CALL_COUNT, None);
            score.net_match_count -= skipped_count as isize;
            score
        };
        let best_score = (1..=competitor_count).map(score_with_skipped_calls).max();
        best_score.is_some_and(|score| score > score_with_skipped_calls(0))
    }

    /// Runs a trial for each plausible request of the call at `call_index`, and returns the best score and its
    /// request's index.
    fn find_best_request(self, call_index: usize) -> Option<(TrialScore, usize)> {
        let call = self.calls.get(call_index)?;
        let candidates =
            self.requests.iter().enumerate().filter(|(_, request)| is_plausible_match(call, request));
        let scores = candidates.map(|(request_index, request)| {
            let alignment = ClockAlignment::new(call, request);
            let allows_zero_skew = alignment.allows_zero_skew();
            let mut score =
                self.run_trial(alignment, call_index..call_index + TRIAL_CALL_COUNT, Some(request_index));
            score.allows_zero_skew = allows_zero_skew;
            // Between otherwise equal scores, the smaller skew wins.
            score.slack.0 +=
                request.interval.map_or(0, |interval| call.interval.get_skew(interval).abs() / 1_000);
            (score, request_index)
        });
        // Between equal scores the later request wins: a recording starts after its log, and spans fewer restarts.
        scores.max()
    }

    /// Scores `alignment` by matching the calls at `call_indices`, which are at most [`TRIAL_CALL_COUNT`].
    ///
    /// If `first_request_index` is given, the first call is matched to that request without a lookup.
    ///
    /// The trial stops at another run, at a call whose request is not logged yet, or at `ABORT_SCORE`. Returns the
    /// highest score that it had if that reached `ACCEPT_SCORE`, and otherwise the final score.
    fn run_trial(
        self,
        mut alignment: ClockAlignment,
        call_indices: Range<usize>,
        mut first_request_index: Option<usize>,
    ) -> TrialScore {
        // The requests before `start_index` and those in `matched_indices` are not available to later calls.
        let mut start_index = first_request_index.unwrap_or(0);
        let mut matched_indices = ArrayVec::<usize, TRIAL_CALL_COUNT>::new();
        let mut score = TrialScore::default();
        let mut max_score = TrialScore::default();
        let jfr_run = alignment.jfr_run;
        let calls = self.calls.iter().take(call_indices.end).skip(call_indices.start);
        for call in calls.take_while(|call| call.interval.run == jfr_run) {
            let lookup = match first_request_index.take() {
                Some(index) => RequestLookup::Found(index),
                None => {
                    let requests = (start_index..).zip(self.requests.range(start_index..));
                    alignment.find_request_among(
                        call,
                        requests.filter(|(index, _)| !matched_indices.contains(index)),
                    )
                }
            };
            match lookup {
                RequestLookup::Found(index) => {
                    let request = &self.requests[index];
                    alignment.record_match(call, request);
                    matched_indices.push(index);
                    score.record_match((call.interval.get_duration() - request.get_duration()).abs());
                }
                RequestLookup::Shared | RequestLookup::Pending
                    if alignment.is_last_request_shared_by(call) =>
                {
                    score.record_match(MAX_SLACK);
                }
                RequestLookup::Shared | RequestLookup::Missing => score.net_match_count -= 1,
                RequestLookup::Pending => break,
            }
            max_score = max_score.max(score);
            if score.net_match_count <= ABORT_SCORE {
                break;
            }
            while let Some(position) = matched_indices.iter().position(|&index| index == start_index) {
                matched_indices.swap_remove(position);
                start_index += 1;
            }
        }
        if max_score.net_match_count >= ACCEPT_SCORE { max_score } else { score }
    }
}

/// Returns whether `call` can have made `request`, at a skew that the clocks of one JVM can have.
fn is_plausible_match(call: &PendingCall, request: &PendingRequest) -> bool {
    let call_duration = call.interval.get_duration();
    let is_skew_plausible = request.interval.is_none_or(|interval| {
        // The `timenanos` decorator has an arbitrary epoch, so only the GC id and the duration can be compared.
        let is_comparable_without_skew = interval.clock == LogClock::Uptime
            && call.gc_ids.is_some()
            && request.gc_id.is_some()
            && (call_duration - request.get_duration()).abs() <= TIMESTAMP_TOLERANCE;
        // The request can end anywhere within the call.
        let max_skew = call.interval.get_max_skew();
        let skew = call.interval.get_skew(interval);
        is_comparable_without_skew || (-max_skew - call_duration..=max_skew).contains(&skew)
    });
    is_skew_plausible
        && ClockAlignment::new(call, request).classify_request(call, request) == IntervalRelation::Enclosed
        // Order is weak evidence, so a match by order gets no tolerance on the duration.
        && (!is_matched_by_order(call, request) || request.get_duration() <= call_duration)
}
