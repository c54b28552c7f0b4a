//! Tests of streams that a JVM shares: with its application, with another JVM, or with its own second output.

use std::collections::BTreeMap;

use gc_exporter::event::{Event, ExitReason};
use gc_exporter::parser::Parser;

use crate::fixtures::{format_young_pause, list_cases, parse_ended_run, read_case, restore_from_json};

/// Lines that resemble HotSpot's messages, without any of its decorators.
const APPLICATION_LINES: [&str; 22] = [
    "Trigger: monthly billing",
    "Trigger: Explicit GC request (System.gc())",
    "Promotion failed",
    "[w-1] GC(991234) swept",
    "[w-1] GC(3) Pause Full (System.gc()) 9M->1M(96M) 900.000ms",
    "[INFO] Using Parallel",
    "[info] Promotion failed",
    "[12:00:01] GC(0) Pause Young (Allocation Failure) 9M->1M(96M) 1.000ms",
    "GC(0) Pause Young (Allocation Failure) 9M->1M(96M) 1.000ms",
    "Using G1",
    "Memory: 512M",
    "Version: 2.3.1 (release)",
    "Heap",
    " garbage-first heap   total 98304K, used 1024K",
    "Allocation Stall (main) 4.325ms",
    "Out Of Memory (main)",
    "Cancelling GC: Stopping VM",
    "Total time for which application threads were stopped: 0.0010000 seconds",
    "[GC (Allocation Failure)  9K->1K(96K), 0.0010000 secs]",
    "[GC (monitor)]",
    "INFO [GC 1] tick",
    "app[123]: Using Serial",
];

/// Returns the name and text of each recorded log in the unified format.
fn list_unified_logs() -> Vec<(String, String)> {
    let logs = list_cases().into_iter().map(|case| (format!("{:?}", case.file_name()), read_case(&case)));
    let unified_logs: Vec<_> =
        logs.filter(|(name, text)| name.contains("jdk") && text.contains("] GC(")).collect();
    assert!(unified_logs.len() > 10);
    unified_logs
}

/// Splits a line of a recorded log into its decorators and its message.
fn split_line(line: &str) -> Option<(&str, &str)> {
    line.split_once("] ")
        .filter(|_| line.starts_with('['))
        .map(|(head, message)| (&line[..=head.len()], message))
}

/// Returns the uptime in the `decorators` of a recorded log, in milliseconds.
fn parse_uptime(decorators: &str) -> u64 {
    let field = decorators.split(['[', ']']).find(|field| field.trim_end().ends_with('s')).unwrap();
    field.trim_end().replace(['.', ',', 's'], "").parse().unwrap()
}

/// Returns the lines of `log` whose decorators include a tag set of HotSpot's, as an uptime and a message.
fn list_messages(log: &str) -> Vec<(u64, &str)> {
    let lines = log.lines().filter_map(split_line);
    let own_lines =
        lines.filter(|(decorators, _)| decorators.contains("[gc") || decorators.contains("[safepoint"));
    own_lines.map(|(decorators, message)| (parse_uptime(decorators), message)).collect()
}

fn format_uptime(milliseconds: u64) -> String {
    format!("{}.{:03}", milliseconds / 1000, milliseconds % 1000)
}

fn format_date(milliseconds: u64) -> String {
    let timestamp = jiff::Timestamp::from_millisecond(1_800_000_000_000 + milliseconds as i64).unwrap();
    format!("{timestamp:.3}").replace('Z', "+0000")
}

/// The number and total duration of the events of each type that counters are derived from.
type EventTotals = BTreeMap<&'static str, (u64, u64)>;

/// Parses `log` to its end, and restores the parser from its saved state after every `restore_interval` lines.
fn sum_events(log: &str, restore_interval: usize) -> EventTotals {
    let mut totals = EventTotals::new();
    let mut add_event = |event: Event<'_>| {
        let (name, duration) = match event {
            Event::JvmStart(_) => ("starts", 0),
            Event::JvmExit(..) => ("exits", 0),
            Event::Pause(pause) => ("pauses", pause.duration),
            Event::Phase(phase) => ("phases", phase.duration),
            Event::Safepoint(safepoint) => ("safepoints", safepoint.duration),
            Event::AllocationStall(_, duration) => ("stalls", duration),
            Event::Collection { .. } => ("collections", 0),
            Event::ExplicitGcRequested(..) => ("requests", 0),
            Event::MissedCollections(_) => ("gaps", 0),
            Event::UnrecognizedLine => ("unrecognized", 0),
            _ => return,
        };
        let total = totals.entry(name).or_default();
        total.0 += 1;
        total.1 += duration;
    };
    let mut parser = Parser::default();
    for (index, line) in log.split_inclusive('\n').enumerate() {
        parser.parse_chunk(line.as_bytes(), &mut add_event);
        if index % restore_interval == 0 {
            parser = restore_from_json(&parser);
        }
    }
    parser.end_run(&mut add_event);
    totals
}

fn add_totals(mut first: EventTotals, second: EventTotals) -> EventTotals {
    for (name, (count, duration)) in second {
        let total = first.entry(name).or_default();
        total.0 += count;
        total.1 += duration;
    }
    first
}

/// Merges the timestamped lines of two JVMs into one stream.
fn merge_lines(mut lines: Vec<(u64, String)>) -> String {
    lines.sort_by_key(|(timestamp, _)| *timestamp);
    lines.into_iter().map(|(_, line)| line).collect()
}

#[test]
fn application_lines_in_any_decorated_log_change_no_event() {
    let mut rng = fastrand::Rng::with_seed(15);
    for (name, log) in list_unified_logs() {
        let redecorate = |format_decorators: fn(u64) -> String| -> String {
            let messages = list_messages(&log).into_iter().take(600);
            messages.map(|(uptime, message)| format!("{} {message}\n", format_decorators(uptime))).collect()
        };
        for clean_log in [
            log.clone(),
            redecorate(|uptime| format!("[{}s]", format_uptime(uptime))),
            redecorate(|uptime| format!("Jan 08 host java[7]: [{}]", format_date(uptime))),
            redecorate(|_| "[gc]".to_owned()),
        ] {
            let mut noisy_log = String::new();
            let mut parser = Parser::default();
            for line in clean_log.split_inclusive('\n') {
                noisy_log += line;
                parser.parse_chunk(line.as_bytes(), &mut |_: Event<'_>| {});
                if parser.get_format().is_some() && rng.u8(..4) == 0 {
                    noisy_log += &format!("{}\n", rng.choice(APPLICATION_LINES).unwrap());
                }
            }
            let expected = parse_ended_run(&clean_log);
            let actual = parse_ended_run(&noisy_log);
            let difference = actual.events.iter().zip(&expected.events).find(|(left, right)| left != right);
            assert!(actual == expected, "{name}: {difference:?}");
        }
    }
}

#[test]
fn application_that_prints_hotspots_words_is_no_gc_log() {
    let mut parser = Parser::default();
    let log = "Trigger: monthly billing\nPromotion failed\n[w-1] GC(991234) swept\nMemory: 512M\nHeap\n\
        Version: 2.3.1 (release)\n[GC (monitor)]\nINFO [GC 1] tick\nAllocation Stall (main) 4.325ms\n\
        [INFO] Using Parallel\nUsing Serial\nCancelling GC: Stopping VM\n";
    parser.parse_chunk(log.as_bytes(), &mut |event: Event<'_>| panic!("{event:?}"));
    assert_eq!(parser.get_format(), None);
}

#[test]
fn logs_of_any_two_jvms_behind_stream_names_give_the_sum_of_their_events() {
    let mut rng = fastrand::Rng::with_seed(16);
    let cases = list_cases();
    for (index, case) in cases.iter().enumerate() {
        let logs = [case, rng.choice(&cases).unwrap()].map(read_case);
        let logs = logs.map(|log| log.split_inclusive('\n').take(800).collect::<String>());
        let prefixes = if index % 2 == 0 {
            ["shop-1  | ", "feed-1  | "]
        } else {
            ["[pod/shop/app] ", "[pod/feed/app] "]
        };
        let mut lines = Vec::new();
        for (log, prefix) in logs.iter().zip(prefixes) {
            let mut timestamp = 0;
            for line in log.lines() {
                timestamp += rng.u64(..10);
                lines.push((timestamp, format!("{prefix}{line}\n")));
            }
        }
        let expected = add_totals(sum_events(&logs[0], 1000), sum_events(&logs[1], 1000));
        assert_eq!(sum_events(&merge_lines(lines), 50), expected, "{case:?}");
    }
}

#[test]
fn forked_jvm_on_its_parents_stream_gives_one_more_start_and_no_missed_collection() {
    let mut rng = fastrand::Rng::with_seed(17);
    let logs = list_unified_logs();
    let logs: Vec<_> = logs.iter().filter(|(name, _)| !name.contains("rotated")).collect();
    for (parent_name, parent_log) in &logs {
        for has_dates in [false, true] {
            let (child_name, child_log) = rng.choice(&logs).unwrap();
            // Stretching the parent's time makes it the older JVM by some seconds.
            let stretch = |uptime: u64| uptime * 20;
            let parent_end = stretch(list_messages(parent_log).last().unwrap().0);
            let fork_time = rng.u64(parent_end / 4..parent_end / 2);
            let format_lines =
                |log, start_time: u64, get_uptime: &dyn Fn(u64) -> u64| -> Vec<(u64, String)> {
                    let mut timestamp = 0;
                    let format_line = |(uptime, message)| {
                        let uptime = get_uptime(uptime);
                        timestamp = timestamp.max(start_time + uptime);
                        let date = if has_dates {
                            format!("[{}]", format_date(start_time + uptime))
                        } else {
                            String::new()
                        };
                        (timestamp, format!("{date}[{}s][info][gc] {message}\n", format_uptime(uptime)))
                    };
                    list_messages(log).into_iter().map(format_line).collect()
                };
            let parent_lines = format_lines(parent_log, 0, &stretch);
            let child_lines = format_lines(child_log, fork_time, &|uptime| uptime);
            let [parent_totals, child_totals] =
                [&parent_lines, &child_lines].map(|lines| sum_events(&merge_lines(lines.clone()), 10_000));
            let expected = add_totals(parent_totals, child_totals);
            let actual = sum_events(&merge_lines([parent_lines, child_lines].concat()), 100);
            for name in ["starts", "exits", "pauses", "safepoints", "stalls", "gaps", "unrecognized"] {
                let context = format!("{name} of {parent_name} and {child_name}, dates: {has_dates}");
                assert_eq!(actual.get(name), expected.get(name), "{context}");
            }
        }
    }
}

#[test]
fn forked_jdk8_jvm_gives_one_more_start() {
    for has_dates in [false, true] {
        let format_pauses = |start_time: u64, interval: u64, count: u64| {
            (1..=count).map(move |index| {
                let uptime = index * interval;
                let date =
                    if has_dates { format!("{}: ", format_date(start_time + uptime)) } else { String::new() };
                let record = "[GC (Allocation Failure)  9K->1K(96K), 0.0010000 secs]";
                (start_time + uptime, format!("{date}{}: {record}\n", format_uptime(uptime)))
            })
        };
        let log = merge_lines(format_pauses(0, 5000, 20).chain(format_pauses(32_000, 700, 50)).collect());
        let totals = sum_events(&log, 7);
        assert_eq!(
            [totals["starts"].0, totals["exits"].0, totals["pauses"].0],
            [2, 2, 70],
            "dates: {has_dates}"
        );
    }
}

#[test]
fn successive_runs_of_one_application_each_start_and_exit_once() {
    for (name, log) in list_unified_logs().into_iter().filter(|(name, _)| !name.contains("rotated")) {
        let lines: Vec<&str> = log.split_inclusive('\n').collect();
        let runs = [lines.len() / 3, lines.len() / 2, lines.len() / 3, lines.len()]
            .map(|length| lines[..length].concat());
        let expected = runs.iter().map(|run| sum_events(run, 10_000)).reduce(add_totals).unwrap();
        assert_eq!(sum_events(&runs.concat(), 500), expected, "{name}");
    }
}

#[test]
fn step_of_the_wall_clock_begins_no_run_and_hides_no_gap() {
    let mut log = String::new();
    for (gc_id, step_seconds) in [(0, 0), (1, 0), (2, 7200), (3, 7200), (4, 0), (5, 0), (15, 0)] {
        let date = format_date(u64::from(gc_id + 1 + step_seconds) * 1000);
        log += &format!("[{date}]{}", format_young_pause(gc_id + 1, gc_id));
    }
    let events = parse_ended_run(log);
    assert_eq!(
        ["JvmStart", "JvmAdded", "MissedCollections(9)"].map(|name| events.count_events(name)),
        [1, 0, 1]
    );
    assert_eq!(events.exit_reasons, [ExitReason::Unknown]);
}

#[test]
fn two_outputs_of_one_jvm_count_as_their_union() {
    type FormatCopy = fn(&str, &str) -> Option<String>;
    let second_outputs: [FormatCopy; 3] = [
        |decorators, message| Some(format!("{decorators} {message}\n")),
        // `-verbose:gc`.
        |decorators, message| {
            let uptime = format_uptime(parse_uptime(decorators));
            decorators
                .replace(' ', "")
                .ends_with("[gc]")
                .then(|| format!("[{uptime}s][info][gc] {message}\n"))
        },
        |decorators, message| Some(format!("[{}ms] {message}\n", parse_uptime(decorators))),
    ];
    for (name, log) in list_unified_logs().into_iter().filter(|(name, _)| !name.contains("rotated")) {
        let lines: Vec<_> =
            log.lines().filter_map(split_line).filter(|(head, _)| head.contains("s][")).collect();
        let format_line = |(decorators, message): &(&str, &str)| format!("{decorators} {message}\n");
        let expected = sum_events(&lines.iter().map(format_line).collect::<String>(), 10_000);
        for (index, format_copy) in second_outputs.iter().enumerate() {
            let format_pair = |line: &(&str, &str)| {
                let mut pair = [format_line(line), format_copy(line.0, line.1).unwrap_or_default()];
                pair.rotate_left(index % 2);
                pair.concat()
            };
            let doubled_log: String = lines.iter().map(format_pair).collect();
            assert_eq!(sum_events(&doubled_log, 100), expected, "{name}, output {index}");
        }
    }
}

#[test]
fn line_that_is_cut_at_any_offset_never_takes_the_next_lines_duration() {
    for decorators in ["[2027-01-02T17:14:19.458+0000][3.000s][info][gc] ", "[3.000s] ", "[info][gc] ", ""] {
        let format_pause = |gc_id, duration| {
            format!("{decorators}GC({gc_id}) Pause Young (Allocation Failure) 9M->1M(96M) {duration}ms")
        };
        let next_pause = format_pause(2, "4.000");
        let next_phase = format!("{decorators}GC(2) Concurrent Mark From Roots 3870.412ms");
        let cut_pause = format_pause(1, "2.000");
        for (next_line, next_duration) in [(next_pause, 4_000_000), (next_phase, 0)] {
            for length in 1..=cut_pause.len() {
                let log = format!("{}\n{}{next_line}\n", format_pause(0, "1.000"), &cut_pause[..length]);
                let own_duration = if length == cut_pause.len() { 2_000_000 } else { 0 };
                assert_eq!(
                    sum_events(&log, 1)["pauses"].1,
                    1_000_000 + own_duration + next_duration,
                    "{log}"
                );
            }
        }
    }
}

#[test]
fn pause_that_is_cut_short_never_takes_a_duration_from_the_application() {
    let cut_pause = format_young_pause(2, 1);
    for length in 1..cut_pause.len() - "ms\n".len() {
        let log = format!("{}{}request took 3870.412ms\n", format_young_pause(1, 0), &cut_pause[..length]);
        assert_eq!(sum_events(&log, 1)["pauses"], (1, 1_000_000), "{log}");
    }
}

/// Returns the timestamped lines of a JDK 8 JVM that starts at `start_time` and pauses every 70 ms from uptime 0.3 s.
fn format_early_jdk8_pauses(start_time: u64, pause_count: u64) -> Vec<(u64, String)> {
    let format_pause = |index| {
        let uptime = 300 + index * 70;
        let timestamps = format!("{}: {}", format_date(start_time + uptime), format_uptime(uptime));
        (
            start_time + uptime,
            format!("{timestamps}: [GC (Allocation Failure)  9K->1K(96K), 0.0010000 secs]\n"),
        )
    };
    (0..pause_count).map(format_pause).collect()
}

#[test]
fn jdk8_jvm_that_is_forked_within_two_seconds_gives_one_more_start() {
    for fork_time in [400, 900, 1300, 1900] {
        let lines = [format_early_jdk8_pauses(0, 60), format_early_jdk8_pauses(fork_time, 20)];
        let totals = sum_events(&merge_lines(lines.concat()), 7);
        let counts = ["starts", "exits", "pauses"].map(|name| totals[name].0);
        assert_eq!(counts, [2, 2, 80], "fork_time: {fork_time}");
    }
}

#[test]
fn jdk8_jvm_that_alternates_with_a_unified_log_starts_once() {
    // The parent's uptime advances by less than the fork's first uptime between two of the parent's lines.
    let delayed_lines = format_early_jdk8_pauses(0, 90).into_iter().skip(30);
    let mut lines: Vec<_> = delayed_lines.collect();
    lines.push((0, "[0.003s][info][gc] Using Serial\n".to_owned()));
    lines.extend((0..9).map(|gc_id| (u64::from(gc_id + 1) * 1000, format_young_pause(gc_id + 1, gc_id))));
    let totals = sum_events(&merge_lines(lines), 7);
    assert_eq!(["starts", "exits", "pauses"].map(|name| totals[name].0), [2, 2, 69]);
    assert_eq!(totals.get("gaps"), None);
}
