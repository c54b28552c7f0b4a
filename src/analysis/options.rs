//! Chooses one consistent set of JVM options for all findings.
//!
//! [`plan_options`] visits the findings in their order. The sizes of the generations are decided once: by a new heap
//! size, or else by the first finding that needs others. The remaining options do not depend on each other. Every
//! change is valid for the log's JDK and collector, and `tests/e2e_diagnosis.rs` shows on a real JVM that it helps.

use super::findings::{Diagnosis, FindingId, FindingInputs};
use super::jdk::needs_full_gcs;
use super::schema::{OptionChanges, SizingVerdict};
use super::signals::Signal;
use super::sizing::{HeapPlan, MEBIBYTE, PRESSURE_FINDINGS, compute_region_bytes};
use crate::event::Collector::{Cms, G1, Parallel, Serial, Shenandoah, Zgc};
use crate::event::{Collector, ExplicitGcCause, GcKind, MILLISECOND};

/// The options that fix the size of the young generation.
const YOUNG_SIZE_PREFIXES: [&str; 3] = ["-Xmn", "-XX:NewSize=", "-XX:MaxNewSize="];
/// The origins of `System.gc()` that rely on the collection to free native resources.
const NATIVE_RESOURCE_ORIGINS: [&str; 2] = ["direct_memory", "mapped_file"];

/// The changes for each finding that has any.
#[derive(Default)]
pub struct OptionPlan {
    entries: Vec<(FindingId, OptionChanges)>,
    /// The usage of metaspace that is expected with these options.
    pub metaspace_bytes: u64,
}

impl OptionPlan {
    /// Returns the changes that address the finding `id`.
    pub fn get_changes(&self, id: FindingId) -> Option<&OptionChanges> {
        self.entries.iter().find(|entry| entry.0 == id).map(|entry| &entry.1)
    }

    /// Returns the union of all changes.
    pub fn merge_changes(&self) -> OptionChanges {
        let mut merged = OptionChanges::default();
        let append_new = |merged_options: &mut Vec<String>, options: &[String]| {
            for option in options {
                if !merged_options.contains(option) {
                    merged_options.push(option.clone());
                }
            }
        };
        for (_, changes) in &self.entries {
            append_new(&mut merged.add, &changes.add);
            append_new(&mut merged.remove, &changes.remove);
        }
        merged
    }
}

impl OptionChanges {
    fn add_option(&mut self, option: &str) {
        self.add.push(option.to_owned());
    }

    fn remove_prefixes(&mut self, prefixes: &[&str]) {
        self.remove.extend(prefixes.iter().map(|&prefix| prefix.to_owned()));
    }

    /// Replaces the options that begin with `prefix` by one that continues with `value`.
    fn set_option(&mut self, prefix: &str, value: &str) {
        self.remove_prefixes(&[prefix]);
        self.add.push(format!("{prefix}{value}"));
    }

    /// Replaces the options that begin with `prefix` by one for `bytes`, in whole gibibytes or mebibytes.
    fn set_size(&mut self, prefix: &str, bytes: u64) {
        self.set_option(prefix, &format_option_size(bytes));
    }
}

/// Formats `bytes`, rounded up to whole mebibytes, as JVM options and Spark properties expect: `1280m` or `2g`.
pub fn format_option_size(bytes: u64) -> String {
    let mebibytes = bytes.div_ceil(MEBIBYTE);
    if mebibytes.is_multiple_of(1024) { format!("{}g", mebibytes / 1024) } else { format!("{mebibytes}m") }
}

/// Chooses the options for the findings of `diagnosis`, given the recommended `heap`.
pub fn plan_options(inputs: &FindingInputs<'_>, diagnosis: &Diagnosis, heap: &HeapPlan) -> OptionPlan {
    let mut plan =
        OptionPlan { metaspace_bytes: inputs.get_stats().heap.peak_metaspace_bytes, ..OptionPlan::default() };
    let mut planner = Planner { inputs, diagnosis, heap, collector: inputs.jdk.collector };
    let ids: Vec<FindingId> = diagnosis.list_ids().collect();
    // The generations come first, because deciding them can change the collector.
    for &id in &ids {
        let changes = match heap.verdict {
            SizingVerdict::Grow | SizingVerdict::Shrink if is_about_heap_size(id) => planner.resize_heap(),
            SizingVerdict::Keep if plan.entries.is_empty() && diagnosis.has_warning(id) => {
                planner.tune_generations(id)
            }
            _ => continue,
        };
        if changes != OptionChanges::default() {
            plan.entries.push((id, changes));
        }
    }
    if inputs.jdk.is_hotspot() {
        for id in ids {
            let changes = planner.choose_own_options(id);
            if changes != OptionChanges::default() {
                plan.entries.push((id, changes));
            }
        }
        if plan.get_changes(FindingId::MetaspaceGc).is_some() {
            plan.metaspace_bytes = planner.compute_metaspace_threshold();
        }
    }
    plan
}

/// Whether a change of the heap's size addresses the finding `id`.
fn is_about_heap_size(id: FindingId) -> bool {
    use FindingId::{HeapExhausted, HighOverhead, OutOfMemory, OversizedHeap};
    PRESSURE_FINDINGS.contains(&id)
        || matches!(id, HeapExhausted | OutOfMemory | HighOverhead | OversizedHeap)
}

/// Builds the changes for single findings.
struct Planner<'a> {
    inputs: &'a FindingInputs<'a>,
    diagnosis: &'a Diagnosis,
    heap: &'a HeapPlan,
    /// The collector that the JVM will have after the changes so far.
    collector: Option<Collector>,
}

impl Planner<'_> {
    /// Sets the heap's sizes, and removes the sizes that were chosen for the old heap.
    fn resize_heap(&self) -> OptionChanges {
        let mut changes = OptionChanges::default();
        let (Some(initial_bytes), Some(max_bytes)) = (self.heap.initial_bytes, self.heap.max_bytes) else {
            return changes;
        };
        changes.set_size("-Xms", initial_bytes);
        changes.set_size("-Xmx", max_bytes);
        match self.collector {
            Some(Zgc | Shenandoah) => changes.remove_prefixes(&["-Xmn", "-XX:SoftMaxHeapSize="]),
            _ if !self.inputs.jdk.is_hotspot() => changes.remove_prefixes(&["-Xmn"]),
            _ => changes.remove_prefixes(&YOUNG_SIZE_PREFIXES),
        }
        changes
    }

    /// Returns the changes to the young generation or the collector that address `id` in a heap of the same size. A
    /// switch to G1 also updates `self.collector`.
    fn tune_generations(&mut self, id: FindingId) -> OptionChanges {
        let mut changes = OptionChanges::default();
        let Some(collector @ (Serial | Parallel | Cms | G1)) = self.collector else { return changes };
        // G1 is not mature before JDK 8.
        let can_use_g1 = collector == G1 || !self.inputs.has_permanent_generation();
        match id {
            FindingId::PrematurePromotion => self.enlarge_young_generation(collector, &mut changes),
            FindingId::LongYoungPauses if can_use_g1 && self.are_young_pauses_usually_busy() => {
                self.switch_to_g1(collector, &mut changes);
                self.set_pause_goal(&mut changes);
            }
            FindingId::FullGc if needs_full_gcs(collector) && can_use_g1 => {
                self.switch_to_g1(collector, &mut changes)
            }
            _ => {}
        }
        changes
    }

    /// Whether at least a tenth of the young pauses, and two, are long because of their work.
    fn are_young_pauses_usually_busy(&self) -> bool {
        let stats = self.inputs.get_stats();
        stats.signals.get_durations(Signal::LongYoungPause).count >= (stats.young_pause_count / 10).max(2)
            && !self.inputs.are_long_young_pauses_idle()
    }

    /// Removes the options that size the young generation, and gives it half of the heap, or less if the old generation
    /// would not hold the live set 1.5 times. For G1, sets no size and also removes the pause goal.
    fn enlarge_young_generation(&self, collector: Collector, changes: &mut OptionChanges) {
        changes.remove_prefixes(&YOUNG_SIZE_PREFIXES);
        changes.remove_prefixes(&["-XX:NewRatio=", "-XX:SurvivorRatio=", "-XX:MaxTenuringThreshold="]);
        let heap_bytes = self.inputs.get_heap_bytes().unwrap_or(0);
        let live_bytes = self.inputs.get_stats().heap.get_settled_live_bytes().unwrap_or(0);
        if collector == G1 {
            return changes.remove_prefixes(&["-XX:MaxGCPauseMillis=", "-XX:G1MaxNewSizePercent="]);
        }
        changes.set_size("-Xmn", (heap_bytes / 2).min(heap_bytes.saturating_sub(live_bytes / 2 * 3)));
        // Parallel sizes its survivor spaces itself.
        if collector != Parallel {
            changes.add_option("-XX:SurvivorRatio=4");
        }
    }

    /// Replaces `collector` by G1, and lets G1 choose the size of the young generation.
    fn switch_to_g1(&mut self, collector: Collector, changes: &mut OptionChanges) {
        changes.remove_prefixes(&YOUNG_SIZE_PREFIXES);
        changes.remove_prefixes(&["-XX:NewRatio=", "-XX:SurvivorRatio="]);
        changes.remove_prefixes(match collector {
            Serial => &["-XX:+UseSerialGC"],
            Parallel => &["-XX:+UseParallelGC", "-XX:+UseParallelOldGC"],
            Cms => &["-XX:+UseConcMarkSweepGC", "-XX:+UseParNewGC"],
            _ => return,
        });
        changes.add_option("-XX:+UseG1GC");
        self.collector = Some(G1);
    }

    /// Sets G1's pause goal well below the long pauses, unless a logged one is lower, and lets the young generation
    /// shrink enough to meet it.
    fn set_pause_goal(&self, changes: &mut OptionChanges) {
        let long_pauses = self.inputs.get_stats().signals.get_durations(Signal::LongYoungPause);
        let is_very_long = long_pauses.sum / long_pauses.count.max(1) >= 500 * MILLISECOND;
        let goal_millis = if is_very_long { 100 } else { 50 };
        let logged_millis = self.inputs.get_stats().options.find_integer("-XX:MaxGCPauseMillis=");
        changes.set_option(
            "-XX:MaxGCPauseMillis=",
            &logged_millis.unwrap_or(goal_millis).clamp(1, goal_millis).to_string(),
        );
        changes.add_option("-XX:+UnlockExperimentalVMOptions");
        changes.set_option("-XX:G1NewSizePercent=", "1");
    }

    /// Returns the HotSpot options that only the finding `id` decides.
    fn choose_own_options(&self, id: FindingId) -> OptionChanges {
        let mut changes = OptionChanges::default();
        let logged_options = &self.inputs.get_stats().options;
        match (id, self.collector) {
            (FindingId::ExplicitGc, Some(collector)) => self.mitigate_system_gc(collector, &mut changes),
            (FindingId::MetaspaceGc, _) if self.inputs.has_permanent_generation() => {
                changes.set_size("-XX:PermSize=", self.compute_metaspace_threshold());
                changes.set_size("-XX:MaxPermSize=", self.compute_metaspace_threshold());
            }
            (FindingId::MetaspaceGc, _) => {
                changes.set_size("-XX:MetaspaceSize=", self.compute_metaspace_threshold());
                changes.remove_prefixes(&["-XX:MaxMetaspaceSize="]);
            }
            (FindingId::HumongousAllocation, Some(G1)) => {
                let heap_bytes = self.heap.max_bytes.or(self.inputs.get_heap_bytes()).unwrap_or(0);
                if let Some(region_bytes) = compute_region_bytes(self.inputs, heap_bytes) {
                    changes = self.resize_heap();
                    changes.set_size("-XX:G1HeapRegionSize=", region_bytes);
                }
            }
            (FindingId::LongCyclePauses, Some(Cms))
                if !logged_options.contains_option("-XX:+CMSScavengeBeforeRemark") =>
            {
                changes.add_option("-XX:+CMSScavengeBeforeRemark");
                // Initial Mark also scans the young generation, so let it wait for the next young collection.
                changes.set_option("-XX:CMSWaitDuration=", "10000");
                changes.remove_prefixes(&["-XX:-CMSParallelRemarkEnabled"]);
            }
            (FindingId::GrowingLiveSet, _) => changes.add_option("-XX:+HeapDumpOnOutOfMemoryError"),
            _ => {}
        }
        changes
    }

    /// If `System.gc()` has caused a Full GC, adds the option that makes it concurrent. Under a collector that needs
    /// Full GCs, disables it instead, provided that the finding is at least a warning and no known caller relies on it.
    fn mitigate_system_gc(&self, collector: Collector, changes: &mut OptionChanges) {
        let totals = self.inputs.totals;
        let is_system_full_gc =
            |kind: GcKind, label: &str| kind == GcKind::Full && label == ExplicitGcCause::SystemGc.as_label();
        if !totals.collections.get_rows().iter().any(|row| is_system_full_gc(row.group, &row.label)) {
            return;
        }
        if !needs_full_gcs(collector) {
            changes.add_option("-XX:+ExplicitGCInvokesConcurrent");
            changes.remove_prefixes(&["-XX:-ExplicitGCInvokesConcurrent"]);
        } else if self.diagnosis.has_warning(FindingId::ExplicitGc)
            && !totals
                .callers
                .get_rows()
                .iter()
                .any(|row| NATIVE_RESOURCE_ORIGINS.contains(&row.origin.as_str()))
        {
            changes.add_option("-XX:+DisableExplicitGC");
        }
    }

    /// Returns twice the peak usage of metaspace, rounded up to a power of two, and at least 256 MiB.
    fn compute_metaspace_threshold(&self) -> u64 {
        let peak_mebibytes = self.inputs.get_stats().heap.peak_metaspace_bytes / MEBIBYTE;
        (peak_mebibytes * 2).next_power_of_two().max(256).saturating_mul(MEBIBYTE)
    }
}
