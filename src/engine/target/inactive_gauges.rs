//! [`InactiveGauges`]: the gauges of the JVMs that share a run's log with the one that wrote last.

use crate::event::JvmId;
use crate::state::schema::stats::GaugesRecord;
use crate::stats::Gauges;

/// Retains each JVM's gauges while another JVM's events update those of the run. It is empty for most logs.
#[derive(Debug, Default)]
pub struct InactiveGauges {
    /// The JVM that the run's gauges describe.
    active_jvm: JvmId,
    gauges: Vec<(JvmId, Gauges)>,
}

impl InactiveGauges {
    /// Retains `active_gauges`, and replaces them with those of the JVM `jvm_id`.
    #[cold]
    pub fn switch_jvm(&mut self, jvm_id: JvmId, active_gauges: &mut Gauges) {
        if jvm_id == self.active_jvm {
            return;
        }
        let index = self.gauges.iter().position(|(id, _)| *id == jvm_id);
        let next_gauges = index.map_or_default(|index| self.gauges.swap_remove(index).1);
        self.gauges.push((self.active_jvm, std::mem::replace(active_gauges, next_gauges)));
        self.active_jvm = jvm_id;
    }

    /// Removes the gauges of each JVM for which `is_known` is false.
    pub fn retain_jvms(&mut self, is_known: impl Fn(JvmId) -> bool) {
        self.gauges.retain(|(id, _)| is_known(*id));
    }

    pub fn to_record(&self) -> Vec<(u32, GaugesRecord)> {
        self.gauges.iter().map(|(id, gauges)| (id.0, gauges.to_record())).collect()
    }

    pub fn from_record(active_jvm: JvmId, record: Vec<(u32, GaugesRecord)>) -> InactiveGauges {
        let gauges =
            record.into_iter().map(|(id, gauges)| (JvmId(id), Gauges::from_record(gauges))).collect();
        InactiveGauges { active_jvm, gauges }
    }
}
