//! Parses async-profiler's `collapsed` and `traces` formats.
//!
//! A record is a stack and its number of calls: one line in `collapsed`, and a title line followed by one line for
//! each frame in `traces`. Parsing can resume at [`ProfileParseResult::consumed_bytes`] after the text has grown.

use crate::callers::stack::CallStack;
use crate::event::find_call_site;

/// Whether more bytes can follow the text of a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProfileEnd {
    /// The text can grow, so a last line without a newline is not parsed yet.
    Open,
    /// The text is complete, so its last record counts even without a terminator.
    Final,
}

/// The result of [`parse_profile`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProfileParseResult {
    /// The length of the prefix that must not be parsed again. The rest is a record that may be incomplete.
    pub consumed_bytes: usize,
    /// The number of stacks whose leaf is `System.gc`.
    pub gc_stack_count: usize,
    /// The number of other stacks, and of lines in neither format.
    pub unrelated_count: usize,
}

/// A stack and its number of calls.
#[derive(Default)]
struct StackSample {
    stack: CallStack,
    call_count: u64,
}

impl ProfileParseResult {
    /// Passes `sample` to `on_stack` and increments `gc_stack_count` if it has calls of `System.gc()`.
    ///
    /// A sample of another method increments `unrelated_count`. One with zero calls of `System.gc()` is ignored.
    fn emit_sample(&mut self, sample: StackSample, on_stack: &mut impl FnMut(&CallStack, u64)) {
        if !sample.stack.is_gc_call() {
            self.unrelated_count += 1;
        } else if sample.call_count > 0 {
            self.gc_stack_count += 1;
            on_stack(&sample.stack, sample.call_count);
        }
    }
}

/// Calls `on_stack` with each stack in `text` that calls `System.gc()`, and its number of calls.
///
/// If `end` is `Open`, an incomplete last record is left unconsumed, except for a trace that already has its call
/// site.
pub fn parse_profile(
    text: &[u8],
    end: ProfileEnd,
    on_stack: &mut impl FnMut(&CallStack, u64),
) -> ProfileParseResult {
    let is_final = end == ProfileEnd::Final;
    let mut result = ProfileParseResult::default();
    let mut open_trace: Option<StackSample> = None;
    let mut is_traces_format = false;
    let mut line_end = 0;
    let raw_lines = text.split_inclusive(|&byte| byte == b'\n');
    for raw_line in raw_lines.filter(|raw_line| is_final || raw_line.ends_with(b"\n")) {
        let line_start = line_end;
        line_end += raw_line.len();
        let line = String::from_utf8_lossy(raw_line);
        let line = line.trim();
        if let Some(trace) = &mut open_trace
            && let Some(frame) = parse_trace_frame(line)
        {
            push_profiler_frame(&mut trace.stack, frame);
            continue;
        }
        if let Some(trace) = open_trace.take() {
            result.emit_sample(trace, on_stack);
        }
        if let Some(title) = line.strip_prefix("--- ") {
            is_traces_format = true;
            open_trace = parse_trace_title(title);
        } else if !is_traces_format && !line.is_empty() {
            result.emit_sample(parse_collapsed_line(line).unwrap_or_default(), on_stack);
        }
        result.consumed_bytes = if open_trace.is_some() { line_start } else { line_end };
    }
    // An excerpt has no blank line after its last trace. Frames are listed leaf first, so after the call site
    // no further line can change what is counted.
    if let Some(trace) = open_trace
        && (is_final || find_call_site(trace.stack.get_caller().stack).is_some())
    {
        result.emit_sample(trace, on_stack);
        result.consumed_bytes = line_end;
    }
    result
}

/// Parses a line such as `com/example/App.main;java/lang/System.gc 5`.
fn parse_collapsed_line(line: &str) -> Option<StackSample> {
    let (frames, call_count) = line.rsplit_once(' ')?;
    let call_count = call_count.parse::<u32>().ok()?;
    let mut stack = CallStack::default();
    for frame in frames.rsplit(';') {
        push_profiler_frame(&mut stack, frame);
    }
    Some(StackSample { stack, call_count: call_count.into() })
}

/// Parses a title such as `5 calls (45.45%), 5 samples`, and returns a sample without frames.
///
/// The first number is used, because it includes the calls that `interval=` left unsampled.
fn parse_trace_title(title: &str) -> Option<StackSample> {
    let (call_count, _) = title.split_once(' ')?;
    let call_count = call_count.parse::<u32>().ok()?;
    Some(StackSample { stack: CallStack::default(), call_count: call_count.into() })
}

/// Returns the frame of a line such as `[ 1] com.example.App$CacheJanitor.evict`.
fn parse_trace_frame(line: &str) -> Option<&str> {
    let (index, frame) = line.strip_prefix('[')?.split_once("] ")?;
    index.trim_start().parse::<u32>().is_ok().then_some(frame)
}

/// Appends `frame` to `stack` without what the profiler's options add: a thread such as `[main tid=590]`, a suffix
/// such as `_[j]`, or a method signature.
fn push_profiler_frame(stack: &mut CallStack, frame: &str) {
    if frame.starts_with('[') {
        return;
    }
    let frame = frame.split_once("_[").map_or(frame, |(name, _)| name);
    let frame = frame.split_once('(').map_or(frame, |(name, _)| name);
    stack.push_frame(frame);
}
