//! Follows an explicit GC request, such as `System.gc()`, through all the collections that it starts.
//!
//! A request emits [`Event::ExplicitGcRequested`] once, [`Event::ExplicitGcPause`] for each of its pauses, and finally
//! [`Event::ExplicitGcCompleted`]. Between two collections it is held by a [`Trigger`].

use super::GcState;
use crate::event::{Collector, Event, ExplicitGcCause, ExplicitGcRequest, GcKind, Pause, Sink, Time};
use crate::parser::inline_bytes::InlineBytes;
use crate::parser::parsed_pause::ParsedPause;
use crate::state::schema::gc_state::{OpenRequestRecord, TriggerRecord};

/// The cause of a collection that has not begun.
#[derive(Clone, Debug, Default)]
pub struct Trigger {
    pub cause: InlineBytes,
    pub time: Time,
    /// The explicit request, if the cause is one. It has been counted, and holds its pauses so far.
    pub request: Option<ExplicitGcRequest>,
}

/// If `cause` is an explicit request, emits [`Event::ExplicitGcRequested`] and returns the request.
#[inline]
pub fn open_request(cause: &[u8], start: Time, sink: &mut impl Sink) -> Option<ExplicitGcRequest> {
    let cause = ExplicitGcCause::from_cause(cause)?;
    sink.handle_event(Event::ExplicitGcRequested(start, cause));
    Some(ExplicitGcRequest { cause, start, end: start, gc_ids: None, pause_time: 0 })
}

/// Adds `pause` to `request`, and emits [`Event::ExplicitGcPause`].
pub fn attribute_pause(request: &mut ExplicitGcRequest, pause: &Pause<'_>, sink: &mut impl Sink) {
    extend_request(request, pause.gc_id, pause.end);
    request.pause_time = request.pause_time.saturating_add(pause.duration);
    sink.handle_event(Event::ExplicitGcPause(request.cause, pause.duration));
}

/// Records that the work of `request` continued until `end`, in the collection `gc_id`.
pub fn extend_request(request: &mut ExplicitGcRequest, gc_id: Option<u32>, end: Time) {
    request.end = end;
    let first_gc_id = request.gc_ids.map(|(first_gc_id, _)| first_gc_id);
    request.gc_ids = gc_id.map(|gc_id| (first_gc_id.unwrap_or(gc_id), gc_id));
}

impl GcState {
    /// Removes the pending trigger. If it has a request, emits [`Event::ExplicitGcCompleted`] with the pauses so far.
    pub(super) fn discard_trigger(&mut self, sink: &mut impl Sink) {
        if let Some(Trigger { request: Some(request), .. }) = self.trigger.take() {
            sink.handle_event(Event::ExplicitGcCompleted(request));
        }
    }

    /// Makes `trigger` the pending trigger. Discards the previous one, and emits the end of its request.
    pub(super) fn replace_trigger(&mut self, trigger: Trigger, sink: &mut impl Sink) {
        self.discard_trigger(sink);
        self.trigger = Some(trigger);
    }

    /// Removes and returns the pending trigger, so that [`Self::restore_trigger`] can move it to the next run.
    #[inline]
    pub fn take_trigger(&mut self) -> Option<Trigger> {
        self.trigger.take()
    }

    /// Makes a `trigger` from [`Self::take_trigger`] pending again. `now` is the time of the current line.
    ///
    /// If the trigger's uptime is after `now`, clears its time and moves its request to `now`.
    pub fn restore_trigger(&mut self, mut trigger: Trigger, now: Time) {
        // A JDK 8 trigger has no timestamp and uses the latest one, which after a restart is the previous JVM's.
        if trigger.time.get_uptime() > now.get_uptime() {
            trigger.time = Time::default();
            trigger.request =
                trigger.request.map(|request| ExplicitGcRequest { start: now, end: now, ..request });
        }
        self.trigger = Some(trigger);
    }

    /// Removes and returns the pending trigger if it caused the Full or degenerated GC in `record`.
    ///
    /// Returns `None` for any other kind of pause, and under G1. Under the other collectors, a trigger that does not
    /// match the Full GC is discarded, which emits the end of its request.
    #[inline]
    pub(super) fn take_matching_trigger(
        &mut self,
        record: &ParsedPause<'_>,
        sink: &mut impl Sink,
    ) -> Option<Trigger> {
        let trigger = self.trigger.as_ref()?;
        if record.get_most_severe_kind() < GcKind::Degenerated {
            return None;
        }
        // Up to JDK 21, Parallel serves one request with a young pause and a full pause, both with its cause.
        let is_same_request = trigger.request.is_some() && trigger.cause.as_bytes() == record.pause.cause;
        match self.collector {
            Some(Collector::Shenandoah) => self.trigger.take(),
            // The trigger stays pending, because G1 logs the start of its cycle even after a Full GC.
            Some(Collector::G1) => None,
            _ if is_same_request => self.trigger.take(),
            _ => {
                self.discard_trigger(sink);
                None
            }
        }
    }

    /// Attributes a stop-the-world collection to its request, and sets a trigger if it starts another collection.
    ///
    /// `trigger` is the result of [`Self::take_matching_trigger`]. If it has no request, an explicit cause opens one. A
    /// Full or degenerated GC ends the request. On JDK 8, a pause that starts a G1 cycle also opens that cycle.
    #[inline]
    pub(super) fn attribute_collection(
        &mut self,
        record: &ParsedPause<'_>,
        trigger: Option<Trigger>,
        sink: &mut impl Sink,
    ) {
        let pause = &record.pause;
        let mut request = match trigger {
            Some(Trigger { request: Some(request), .. }) => Some(request),
            _ => open_request(pause.cause, pause.end.saturating_sub(pause.duration), sink),
        };
        if let Some(request) = &mut request {
            attribute_pause(request, pause, sink);
        }
        match request {
            Some(request) if record.get_most_severe_kind() >= GcKind::Degenerated => {
                sink.handle_event(Event::ExplicitGcCompleted(request))
            }
            None if !record.starts_cycle => {}
            // A requested young pause leads to a Full GC under Parallel, and to a cycle under G1 and CMS.
            _ => self.replace_trigger(
                Trigger { cause: InlineBytes::new(pause.cause), time: pause.end, request },
                sink,
            ),
        }
        // JDK 8 has no line for the start of a G1 cycle.
        if record.starts_cycle && pause.gc_id.is_none() {
            self.begin_g1_cycle(None, pause.end, sink);
        }
    }
}

impl Trigger {
    pub fn to_record(&self) -> TriggerRecord {
        TriggerRecord {
            cause: self.cause.to_record(),
            time: self.time.into(),
            request: self.request.map(Into::into),
        }
    }

    pub fn from_record(record: TriggerRecord) -> Trigger {
        Trigger {
            cause: InlineBytes::from_record(&record.cause),
            time: record.time.into(),
            request: record.request.map(Into::into),
        }
    }
}

impl From<ExplicitGcRequest> for OpenRequestRecord {
    fn from(request: ExplicitGcRequest) -> OpenRequestRecord {
        OpenRequestRecord {
            cause: request.cause,
            start: request.start.into(),
            end: request.end.into(),
            gc_ids: request.gc_ids,
            pause_duration: request.pause_time,
        }
    }
}

impl From<OpenRequestRecord> for ExplicitGcRequest {
    fn from(record: OpenRequestRecord) -> ExplicitGcRequest {
        ExplicitGcRequest {
            cause: record.cause,
            start: record.start.into(),
            end: record.end.into(),
            gc_ids: record.gc_ids,
            pause_time: record.pause_duration,
        }
    }
}
