//! Says what to change for each finding.
//!
//! A recommendation is whole sentences. It ends with the options that [`OptionPlan`] has for the finding, so it never
//! contradicts the option set. Any other option that it names is valid for the log's collector and JDK.

use super::{Diagnosis, FindingId, FindingInputs};
use crate::analysis::jdk::LogDestination;
use crate::analysis::options::OptionPlan;
use crate::analysis::schema::SizingVerdict;
use crate::analysis::signals::Signal;
use crate::analysis::sizing::HeapPlan;
use crate::callers::find_origin;
use crate::event::Collector::{Cms, G1, Serial, Shenandoah, Zgc};
use crate::event::{ExplicitGcCause, Subphase};

/// The conclusions from which recommendations are written.
pub struct Advisor<'a> {
    pub inputs: &'a FindingInputs<'a>,
    pub diagnosis: &'a Diagnosis,
    pub heap: &'a HeapPlan,
    pub options: &'a OptionPlan,
}

impl Advisor<'_> {
    /// Returns the recommendation for the finding `id`, followed by the options that the plan adds for it.
    pub fn recommend_fix(&self, id: FindingId) -> String {
        let mut text = self.describe_fix(id);
        let Some(changes) = self.options.get_changes(id).filter(|changes| !changes.add.is_empty()) else {
            return text;
        };
        let lead_in = match id {
            FindingId::ExplicitGc => "Until then, use",
            FindingId::GrowingLiveSet => "For a dump at the failure, use",
            _ => "Use",
        };
        text += &format!(" {lead_in} {}.", changes.add.join(" "));
        if changes.add.iter().any(|option| option.ends_with("DisableExplicitGC")) {
            text += " Omit that if the application relies on collections to free direct buffers.";
        }
        text
    }

    /// Says what to change for the finding `id`, without the planned options.
    fn describe_fix(&self, id: FindingId) -> String {
        let inputs = self.inputs;
        let is_hotspot = inputs.jdk.is_hotspot();
        let text = match id {
            FindingId::HeapExhausted
            | FindingId::OutOfMemory
            | FindingId::ConcurrentModeFailure
            | FindingId::PromotionFailure
            | FindingId::EvacuationFailure
            | FindingId::DegeneratedGc
            | FindingId::AllocationStall
            | FindingId::FullGc
            | FindingId::HighOverhead => return self.recommend_for_lack_of_heap(id),
            FindingId::LongYoungPauses | FindingId::LongCyclePauses => {
                return self.recommend_for_long_pauses(id);
            }
            FindingId::ExplicitGc if is_hotspot => return recommend_for_explicit_gc(inputs),
            FindingId::ExplicitGc => "Find the code or tool that requests the collections, and stop it.",
            FindingId::CpuStarvation => return recommend_for_cpu_starvation(inputs),
            FindingId::SlowTimeToSafepoint if is_hotspot => {
                return recommend_for_slow_time_to_safepoint(inputs);
            }
            FindingId::SlowTimeToSafepoint => "Look for long native calls, page faults and CPU throttling.",
            FindingId::LongSafepoints => return recommend_for_long_safepoints(inputs),
            FindingId::PausesNotLogged => {
                let options = inputs.jdk.format_logging_options(LogDestination::PLACEHOLDER_FILE);
                return format!("Start the JVM with {options}.");
            }
            FindingId::GrowingLiveSet => {
                "Look for a leak or an unbounded cache: compare two class histograms or heap dumps taken some time \
                 apart. A larger heap only delays the failure."
            }
            FindingId::Swapping => {
                "Give the JVM more physical memory, or make its heap smaller. To confirm the cause, watch si and so in \
                 `vmstat 1` during a pause."
            }
            FindingId::HighSystemTime if is_hotspot => {
                "The kernel is finding pages for the heap. Set -Xms to -Xmx and add -XX:+AlwaysPreTouch, switch swap \
                 off, and set transparent huge pages to madvise or never."
            }
            FindingId::HighSystemTime => {
                "Switch swap off, and set transparent huge pages to madvise or never."
            }
            FindingId::MetaspaceGc
                if inputs.get_occurrences(Signal::MetaspaceExhausted).is_some()
                    && !inputs.has_permanent_generation() =>
            {
                "Remove or raise -XX:MaxMetaspaceSize. If the usage keeps growing, class loaders are leaking."
            }
            FindingId::MetaspaceGc => {
                "Raise the threshold at which class metadata starts a collection. If its usage keeps growing, class \
                 loaders are leaking."
            }
            FindingId::HumongousAllocation if self.options.get_changes(id).is_some() => {
                "Make regions more than twice as large as those objects, or allocate the large arrays in pieces."
            }
            FindingId::HumongousAllocation => "Allocate the large arrays in pieces, or reuse them.",
            FindingId::PrematurePromotion if inputs.jdk.collector == Some(G1) => {
                "Let G1 enlarge the young generation: remove -Xmn and -XX:MaxNewSize, and raise a low \
                 -XX:MaxGCPauseMillis."
            }
            FindingId::PrematurePromotion => {
                "Enlarge the young generation, so that objects die before they are promoted."
            }
            FindingId::EndedInPause if !is_hotspot => {
                "Find what ended the process: the kernel's OOM killer (dmesg, or OOMKilled in the pod's status), a \
                 liveness probe or heartbeat that timed out, or a crash."
            }
            FindingId::EndedInPause => {
                "Find what ended the process: the kernel's OOM killer (dmesg, or OOMKilled in the pod's status), a \
                 liveness probe or heartbeat that timed out, or a crash, which leaves an hs_err_pid file."
            }
            FindingId::OversizedHeap => "A smaller heap saves memory.",
            FindingId::SerialByDefault => {
                "Give the container two CPUs and 2 GB or more, or choose the collector yourself: -XX:+UseG1GC for \
                 short pauses. Serial suits a small heap whose pauses do no harm."
            }
        };
        text.to_owned()
    }

    /// Returns a sentence that names the finding that explains the finding `id`, if there is one.
    fn refer_to_cause(&self, id: FindingId) -> Option<String> {
        let title = self.diagnosis.find_cause_title(id)?;
        Some(format!("This follows from the finding \"{title}\", so fix that first."))
    }

    /// Returns the recommendation for a finding that shows a lack of heap: a larger heap if the plan has one, or else
    /// G1 for Full GCs, or else a reference to the cause, the leak or a burst of allocation.
    fn recommend_for_lack_of_heap(&self, id: FindingId) -> String {
        let has_options = self.options.get_changes(id).is_some();
        let text = match (self.heap.verdict, id) {
            (SizingVerdict::Grow, FindingId::HeapExhausted) => {
                "Give the JVM a larger heap. If that fills too, look for a leak in a heap dump."
            }
            (SizingVerdict::Grow, FindingId::OutOfMemory) => {
                "Give the JVM a larger heap, or make the allocation in the error's stack trace smaller."
            }
            (SizingVerdict::Grow, _) => "Give the JVM a larger heap.",
            (_, FindingId::FullGc) if has_options => {
                "The live set fits, and a larger heap would not shorten these pauses. G1 collects the old generation \
                 in small steps."
            }
            _ if let Some(reference) = self.refer_to_cause(id) => return reference,
            (SizingVerdict::Leak, _) => "Fix the growing live set first.",
            _ => {
                "The heap is large enough for the usual load. Find what the application allocated at these times."
            }
        };
        text.to_owned()
    }

    /// Returns the recommendation for long young or cycle pauses. It explains the planned options, or else refers to
    /// the finding that causes the pauses, or else depends on their longest subphase.
    fn recommend_for_long_pauses(&self, id: FindingId) -> String {
        let signal =
            if id == FindingId::LongYoungPauses { Signal::LongYoungPause } else { Signal::LongCyclePause };
        let subphases = self.inputs.get_occurrences(signal).map_or_default(|pauses| pauses.subphases);
        let main_subphase =
            subphases.iter().max_by_key(|&(_, duration)| duration).map(|(subphase, _)| subphase);
        let has_options = self.options.get_changes(id).is_some();
        let advice = match (id, main_subphase) {
            (FindingId::LongYoungPauses, _) if has_options => {
                "Let G1 size the young generation for a pause goal. Pauses become shorter and more frequent, and their \
                 total can rise."
            }
            _ if has_options && self.inputs.jdk.collector == Some(Cms) => {
                "These pauses scan the whole young generation, so run them when it has just been collected."
            }
            (_, Some(Subphase::References)) => "Create fewer weak, soft and finalizable objects.",
            (_, Some(Subphase::ClassUnloading)) => "Generate fewer classes, or reuse their class loaders.",
            (_, Some(Subphase::Roots)) => "Run fewer threads, or threads with shallower stacks.",
            (FindingId::LongYoungPauses, _) => {
                "A young pause copies what survives. Keep less data alive, or give the collector more CPUs."
            }
            _ => {
                "These pauses grow with the number of threads, references and unloaded classes. Reduce those."
            }
        };
        match self.refer_to_cause(id) {
            Some(reference) if !has_options => reference,
            _ => advice.to_owned(),
        }
    }
}

/// Returns the recommendation for the cause of explicit GC that has the most pause time.
fn recommend_for_explicit_gc(inputs: &FindingInputs<'_>) -> String {
    let costs_by_cause = ExplicitGcCause::ALL.into_iter().zip(inputs.totals.explicit_gcs);
    let costliest_cause =
        costs_by_cause.max_by_key(|(_, cost)| (cost.pause_time, cost.count)).map(|(cause, _)| cause);
    let recommendation = match costliest_cause {
        Some(ExplicitGcCause::SystemGc) | None => return recommend_for_system_gc(inputs),
        Some(ExplicitGcCause::DiagnosticCommand) => {
            "Find the script, probe or person that runs `jcmd PID GC.run`, and stop it."
        }
        Some(ExplicitGcCause::HeapInspection) => {
            "Take class histograms without a collection: `jcmd PID GC.class_histogram -all`, or \
             `jmap -histo` without :live."
        }
        Some(ExplicitGcCause::HeapDump) => {
            "Take heap dumps from an instance that serves no traffic, or with \
             `jcmd PID GC.heap_dump -all FILE`, which does not collect first."
        }
        Some(ExplicitGcCause::Jvmti) => {
            "A profiler or other agent forces collections: switch that off, or remove its -agentpath or \
             -agentlib option."
        }
    };
    recommendation.to_owned()
}

/// Returns the recommendation for the origin of the costliest caller of `System.gc()`. If no origin is known, says how
/// to find the caller.
fn recommend_for_system_gc(inputs: &FindingInputs<'_>) -> String {
    if let Some(origin) = inputs.find_costliest_caller().and_then(|caller| find_origin(&caller.origin)) {
        return format!("{} {}", origin.explanation, origin.recommendation);
    }

    // JFR has the event `jdk.SystemGC` from JDK 17 on.
    let instruction = if inputs.jdk.feature_release >= Some(17) {
        "record with -XX:StartFlightRecording and give the recording to --jfr"
    } else if inputs.jdk.is_legacy {
        "give async-profiler's output for the event java.lang.System.gc to --profile (this JDK logs \
         `jcmd PID GC.run` under the same cause)"
    } else {
        "give a JFR recording to --jfr (JDK 17 and later), or async-profiler's output for the event \
         java.lang.System.gc to --profile"
    };
    format!("Remove the call. To find it, {instruction}.")
}

/// Recommends a higher CPU limit and, for a HotSpot collector other than Serial, fewer GC threads.
fn recommend_for_cpu_starvation(inputs: &FindingInputs<'_>) -> String {
    // Serial has only one GC thread.
    let thread_clause = if inputs.jdk.collector == Some(Serial) || !inputs.jdk.is_hotspot() {
        ""
    } else {
        ", or lower -XX:ParallelGCThreads to it"
    };
    format!(
        "Raise the container's CPU limit (nr_throttled in its cpu.stat shows throttling){thread_clause}. \
         Otherwise look for busy neighbours, swapping, or a slow disk under the log."
    )
}

/// Says how to identify the slow thread, and recommends safepoints in counted loops unless they are the default.
fn recommend_for_slow_time_to_safepoint(inputs: &FindingInputs<'_>) -> String {
    // From JDK 10 on, `-XX:+UseCountedLoopSafepoints` is the default with the low-pause collectors.
    let has_counted_loop_safepoints =
        !inputs.jdk.is_legacy && matches!(inputs.jdk.collector, Some(G1 | Zgc | Shenandoah));
    let loop_advice = if has_counted_loop_safepoints {
        ""
    } else {
        " If it is in a long counted loop, add -XX:+UseCountedLoopSafepoints."
    };
    format!(
        "Name the late thread with -XX:+SafepointTimeout -XX:SafepointTimeoutDelay=100.{loop_advice} Large \
         array copies, page faults on mapped files and CPU throttling also hold threads up."
    )
}

/// Returns the recommendation for the VM operation of the longest non-GC safepoint, which it classifies by its name.
fn recommend_for_long_safepoints(inputs: &FindingInputs<'_>) -> String {
    const THREAD_DUMP_KEYWORDS: [&str; 4] = ["ThreadDump", "PrintThreads", "StackTraces", "FindDeadlocks"];
    let recommendation = match inputs.find_longest_non_gc_operation() {
        Some(name) if name.contains("Bias") => "Switch biased locking off with -XX:-UseBiasedLocking.",
        Some(name) if THREAD_DUMP_KEYWORDS.iter().any(|keyword| name.contains(keyword)) => {
            "Something takes thread dumps. Make the monitoring agent or profiler do so less often, or run \
             fewer threads."
        }
        Some(name) if name.contains("Heap") => {
            "Take heap dumps and histograms from an instance that serves no traffic."
        }
        Some(name) if name.contains("Redefine") => {
            "An agent instruments loaded classes. Load it at the start with -javaagent, and narrow what it \
             instruments."
        }
        None if inputs.jdk.is_legacy => {
            "Name the operations with -XX:+PrintSafepointStatistics -XX:PrintSafepointStatisticsCount=1. \
             The usual ones are thread dumps, and bias revocation, which -XX:-UseBiasedLocking ends."
        }
        _ => "Find what asks for these operations: it is usually a monitoring agent, a profiler or jcmd.",
    };
    recommendation.to_owned()
}

#[cfg(test)]
mod tests {
    /// An origin's recommendation is shown for every collector, but only some support this option.
    #[test]
    fn origin_recommendations_do_not_name_explicit_gc_invokes_concurrent() {
        for origin in crate::callers::ORIGINS {
            assert!(!origin.recommendation.contains("InvokesConcurrent"), "{}", origin.label);
        }
    }
}
