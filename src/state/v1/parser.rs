//! The version 1 form of the `parser` records.
//!
//! The root is [`ParserV1`]. Field and variant names are those of the released format. Version 1 did not track
//! exits, so a migrated run is running, and its maximum heap is unknown to the detection of an exhausted heap.

use serde::Deserialize;

use super::TimeV1;
use crate::event::{Collector, ExplicitGcCause, Failure, GcKind};
use crate::state::schema::gc_state::{
    AllocationRecord, G1Record, GcStateRecord, OpenCycleRecord, OpenRequestRecord, ShenandoahRecord,
    SizeChangeRecord, TriggerRecord, ZgcRecord,
};
use crate::state::schema::legacy::{LegacyRecord, OpenPauseRecord, PauseTypeRecord, SectionRecord};
use crate::state::schema::parser::{
    EncodingRecord, LogFormatRecord, LogStartRecord, ParserRecord, RunRecord, omit_default,
};
use crate::state::schema::time::TimeRecord;
use crate::state::schema::unified::{
    DecoratorGradeRecord, HeaderLineRecord, InnerPauseRecord, NestingRecord, UnifiedRecord,
};

/// The state of the parser of one log.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ParserV1 {
    lines: LinesV1,
    envelopes: EnvelopesV1,
    dialects: DialectsV1,
}

impl ParserV1 {
    /// Returns the total length of the partial line, the undecoded bytes and the pending container pieces.
    ///
    /// Version 1 did not keep the bytes of a line that exceeded the length limit, so such a line counts as 1.
    pub fn count_buffered_bytes(&self) -> u64 {
        let [stdout, stderr] = &self.envelopes.streams;
        let partial_lines = [&self.lines.partial, stdout, stderr];
        let lengths = partial_lines.map(|line| line.bytes.len().max(usize::from(line.overlong)));
        (lengths.iter().sum::<usize>() + self.lines.undecoded.len()) as u64
    }
}

impl From<ParserV1> for ParserRecord {
    fn from(parser: ParserV1) -> ParserRecord {
        let DialectsV1 { current, life, unified, legacy, width, margin } = parser.dialects;
        let latest_time = match current {
            Some(DialectV1::Legacy) => legacy.time.into(),
            _ => TimeRecord(life.latest, None),
        };
        ParserRecord {
            encoding: match parser.lines.coding {
                CodingV1::Undecided => None,
                CodingV1::Bytes => Some(EncodingRecord::AsciiCompatible),
                CodingV1::Utf16Le => Some(EncodingRecord::Utf16Le),
                CodingV1::Utf16Be => Some(EncodingRecord::Utf16Be),
            },
            is_container_log: parser.envelopes.seen,
            format: current.map(|dialect| match dialect {
                DialectV1::Unified => LogFormatRecord::Unified,
                DialectV1::Legacy => LogFormatRecord::Legacy,
            }),
            unindented_line_count: margin.flush_lines,
            log_start: life.beginning.map(|beginning| match beginning {
                BeginningV1::JvmStart => LogStartRecord::JvmStart,
                BeginningV1::MidLife => LogStartRecord::MidRun,
            }),
            run: RunRecord {
                // Version 1 did not record whether a JDK 8 run had a header.
                has_header: unified.headers != 0,
                latest_uptime: life.latest,
                latest_time,
                ..RunRecord::default()
            },
            gc: life.run.into(),
            unified: omit_default(UnifiedRecord {
                // Version 1 recorded only the width of the decorators. The next GC line gives their grade.
                decorator_grade: (width > 0).then_some(DecoratorGradeRecord::Unrecognized),
                ..unified.into()
            }),
            legacy: omit_default(legacy.into()),
            ..ParserRecord::default()
        }
    }
}

#[derive(Default, Deserialize)]
struct LinesV1 {
    partial: PartialLineV1,
    coding: CodingV1,
    undecoded: Vec<u8>,
}

#[derive(Default, Deserialize)]
struct PartialLineV1 {
    bytes: Vec<u8>,
    overlong: bool,
}

#[derive(Default, Deserialize)]
enum CodingV1 {
    #[default]
    Undecided,
    Bytes,
    Utf16Le,
    Utf16Be,
}

#[derive(Default, Deserialize)]
struct EnvelopesV1 {
    streams: [PartialLineV1; 2],
    seen: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DialectsV1 {
    current: Option<DialectV1>,
    life: LifeV1,
    unified: UnifiedV1,
    legacy: LegacyV1,
    width: usize,
    margin: MarginV1,
}

#[derive(Clone, Copy, Deserialize)]
enum DialectV1 {
    Unified,
    Legacy,
}

#[derive(Default, Deserialize)]
struct MarginV1 {
    flush_lines: u8,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LifeV1 {
    run: GcStateV1,
    beginning: Option<BeginningV1>,
    latest: Option<u64>,
}

#[derive(Deserialize)]
enum BeginningV1 {
    JvmStart,
    MidLife,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GcStateV1 {
    collector: Option<Collector>,
    trigger: Option<TriggerV1>,
    cycles: Vec<OpenCycleV1>,
    ledger: LedgerV1,
    failure: Option<Failure>,
    g1: G1V1,
    shenandoah: ShenandoahV1,
    zgc: ZgcV1,
}

impl From<GcStateV1> for GcStateRecord {
    fn from(state: GcStateV1) -> GcStateRecord {
        GcStateRecord {
            collector: state.collector,
            trigger: state.trigger.map(|trigger| TriggerRecord {
                cause: trigger.cause,
                time: trigger.at.into(),
                request: trigger.request.map(Into::into),
            }),
            cycles: state.cycles.into_iter().map(Into::into).collect(),
            allocation: omit_default(AllocationRecord {
                used_bytes: state.ledger.used,
                overcounted_bytes: state.ledger.overcounted,
                is_old_swept: state.ledger.old_is_swept,
            }),
            exhaustion: None,
            pending_failure: state.failure,
            evidence: None,
            g1: omit_default(G1Record { has_mark_subphases: state.g1.mark_has_parts }),
            shenandoah: omit_default(ShenandoahRecord {
                has_cycle_lines: false,
                is_upgraded_to_full: state.shenandoah.upgraded,
                has_final_reset: state.shenandoah.resets_last,
                last_ended_gc_id: state.shenandoah.ended,
            }),
            zgc: omit_default(ZgcRecord {
                used_bytes: state.zgc.used,
                is_in_heap_table: state.zgc.in_heap_table,
            }),
        }
    }
}

#[derive(Deserialize)]
struct TriggerV1 {
    cause: String,
    at: TimeV1,
    request: Option<OpenRequestV1>,
}

#[derive(Deserialize)]
struct OpenRequestV1 {
    cause: ExplicitGcCause,
    start: TimeV1,
    end: TimeV1,
    gc_ids: Option<(u32, u32)>,
    paused: u64,
}

impl From<OpenRequestV1> for OpenRequestRecord {
    fn from(request: OpenRequestV1) -> OpenRequestRecord {
        OpenRequestRecord {
            cause: request.cause,
            start: request.start.into(),
            end: request.end.into(),
            gc_ids: request.gc_ids,
            pause_duration: request.paused,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OpenCycleV1 {
    gc_id: Option<u32>,
    start: TimeV1,
    last: TimeV1,
    parts: u64,
    paused: u64,
    cause: String,
    request: Option<OpenRequestV1>,
    marked: bool,
    closing: bool,
    young: bool,
    cleaned: Option<u64>,
}

impl From<OpenCycleV1> for OpenCycleRecord {
    fn from(cycle: OpenCycleV1) -> OpenCycleRecord {
        OpenCycleRecord {
            gc_id: cycle.gc_id,
            start: cycle.start.into(),
            latest_end: cycle.last.into(),
            work_duration: cycle.parts,
            pause_duration: Some(cycle.paused),
            cause: cycle.cause,
            request: cycle.request.map(Into::into),
            has_init_mark: cycle.marked,
            is_finishing: cycle.closing,
            is_young_only: cycle.young,
            used_bytes_after_cleanup: cycle.cleaned,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LedgerV1 {
    used: Option<u64>,
    overcounted: u64,
    old_is_swept: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct G1V1 {
    mark_has_parts: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ShenandoahV1 {
    upgraded: bool,
    resets_last: bool,
    ended: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ZgcV1 {
    used: Option<u64>,
    in_heap_table: bool,
}

#[derive(Deserialize)]
struct TransitionV1 {
    before: u64,
    after: u64,
    capacity: Option<u64>,
}

impl From<TransitionV1> for SizeChangeRecord {
    fn from(sizes: TransitionV1) -> SizeChangeRecord {
        SizeChangeRecord(sizes.before, sizes.after, sizes.capacity)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UnifiedV1 {
    ids: GcIdsV1,
    nesting: NestingV1,
    details: DetailsV1,
    operation: String,
    /// A bit set; see [`HEADER_BITS`].
    headers: u8,
}

/// The header line that each bit of [`UnifiedV1::headers`] stands for.
const HEADER_BITS: [(u8, HeaderLineRecord); 4] = [
    (1, HeaderLineRecord::Collector),
    (2, HeaderLineRecord::Version),
    (4, HeaderLineRecord::Initializing),
    (8, HeaderLineRecord::RegionSize),
];

impl From<UnifiedV1> for UnifiedRecord {
    fn from(unified: UnifiedV1) -> UnifiedRecord {
        let logged_headers = HEADER_BITS.into_iter().filter(|(bit, _)| unified.headers & bit != 0);
        UnifiedRecord {
            decorator_grade: None,
            decorator_layout: None,
            unconfirmed_collector: None,
            duplicates: None,
            header_lines: logged_headers.map(|(_, line)| line).collect(),
            highest_gc_id: unified.ids.highest,
            pending_gc_ids: unified.ids.awaited,
            nesting: NestingRecord {
                open_gc_ids: unified.nesting.started,
                can_enclose: unified.nesting.can_enclose,
                inner_pause: unified.nesting.inner.map(Into::into),
                highest_ended_gc_id: unified.nesting.highest_ended,
            },
            region_bytes: unified.details.region_size,
            old_growth_bytes: unified.details.old_growth,
            cpu_times_gc_id: unified.details.timed,
            safepoint_operation: omit_default(unified.operation),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GcIdsV1 {
    highest: Option<u32>,
    awaited: Vec<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NestingV1 {
    started: Vec<u32>,
    inner: Option<InnerPauseV1>,
    can_enclose: bool,
    highest_ended: Option<u32>,
}

#[derive(Deserialize)]
struct InnerPauseV1 {
    outer: u32,
    gc_id: u32,
    kind: GcKind,
    end: TimeV1,
    duration: u64,
    cause: String,
    announced: bool,
    heap: Option<TransitionV1>,
}

impl From<InnerPauseV1> for InnerPauseRecord {
    fn from(pause: InnerPauseV1) -> InnerPauseRecord {
        InnerPauseRecord {
            outer_gc_id: pause.outer,
            gc_id: pause.gc_id,
            kind: pause.kind,
            end: pause.end.into(),
            duration: pause.duration,
            cause: pause.cause,
            has_start_line: pause.announced,
            heap: pause.heap.map(Into::into),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DetailsV1 {
    region_size: Option<u64>,
    old_growth: Option<u64>,
    timed: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LegacyV1 {
    record: Option<OpenPauseV1>,
    awaits_heap: Option<(TimeV1, GcKind)>,
    awaits_times: bool,
    pause_started: bool,
    rotated: bool,
    time: TimeV1,
}

impl From<LegacyV1> for LegacyRecord {
    fn from(legacy: LegacyV1) -> LegacyRecord {
        LegacyRecord {
            g1_table_pause_duration: None,
            open_pause: legacy.record.map(Into::into),
            pause_without_sizes: legacy.awaits_heap.map(|(end, kind)| (end.into(), kind)),
            expects_cpu_times: legacy.awaits_times,
            is_shenandoah_paused: legacy.pause_started,
            expects_repeated_header: legacy.rotated,
            latest_time: legacy.time.into(),
        }
    }
}

#[derive(Deserialize)]
struct OpenPauseV1 {
    start: TimeV1,
    shape: ShapeV1,
    cause: String,
    parts: Vec<PartV1>,
    nested: Option<GcKind>,
    starts_cycle: bool,
    failure: Option<Failure>,
    concurrent_mode_failure: bool,
    heap: Option<TransitionV1>,
    young: Option<TransitionV1>,
}

impl From<OpenPauseV1> for OpenPauseRecord {
    fn from(pause: OpenPauseV1) -> OpenPauseRecord {
        OpenPauseRecord {
            start: pause.start.into(),
            pause_type: pause.shape.into(),
            cause: pause.cause,
            sections: pause.parts.into_iter().map(Into::into).collect(),
            nested_kind: pause.nested,
            starts_cycle: pause.starts_cycle,
            failure: pause.failure,
            has_concurrent_mode_failure: pause.concurrent_mode_failure,
            heap: pause.heap.map(Into::into),
            young: pause.young.map(Into::into),
        }
    }
}

#[derive(Deserialize)]
enum ShapeV1 {
    Plain,
    Full,
    G1Young,
    G1Mixed,
    G1Remark,
    G1Cleanup,
    InitialMark,
    Remark,
}

impl From<ShapeV1> for PauseTypeRecord {
    fn from(shape: ShapeV1) -> PauseTypeRecord {
        match shape {
            ShapeV1::Plain => PauseTypeRecord::Unspecified,
            ShapeV1::Full => PauseTypeRecord::Full,
            ShapeV1::G1Young => PauseTypeRecord::G1Young,
            ShapeV1::G1Mixed => PauseTypeRecord::G1Mixed,
            ShapeV1::G1Remark => PauseTypeRecord::G1Remark,
            ShapeV1::G1Cleanup => PauseTypeRecord::G1Cleanup,
            ShapeV1::InitialMark => PauseTypeRecord::CmsInitialMark,
            ShapeV1::Remark => PauseTypeRecord::CmsRemark,
        }
    }
}

#[derive(Deserialize)]
enum PartV1 {
    Young,
    Old,
    Metaspace,
    Step,
    Stray,
}

impl From<PartV1> for SectionRecord {
    fn from(part: PartV1) -> SectionRecord {
        match part {
            PartV1::Young => SectionRecord::Young,
            PartV1::Old => SectionRecord::Old,
            PartV1::Metaspace => SectionRecord::Metaspace,
            PartV1::Step => SectionRecord::Subphase,
            PartV1::Stray => SectionRecord::Unknown,
        }
    }
}
