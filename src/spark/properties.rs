//! [`SparkProperties`]: the few properties from which settings are recommended, as parsed values.

use serde::Deserialize;

use super::JavaOptions;

const MIB: u64 = 1 << 20;
const DEFAULT_EXECUTOR_MEMORY_BYTES: u64 = 1024 * MIB;
const DEFAULT_SHUFFLE_PARTITION_COUNT: u64 = 200;
const DEFAULT_OVERHEAD_FACTOR: f64 = 0.1;
const DEFAULT_MIN_OVERHEAD_BYTES: u64 = 384 * MIB;

/// The entries of `Spark Properties` that are parsed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct RawProperties {
    #[serde(rename = "spark.master")]
    master: String,
    #[serde(rename = "spark.executor.memory")]
    memory: Option<String>,
    #[serde(rename = "spark.executor.memoryOverhead")]
    memory_overhead: String,
    #[serde(rename = "spark.executor.minMemoryOverhead")]
    min_memory_overhead: String,
    #[serde(rename = "spark.executor.memoryOverheadFactor")]
    overhead_factor: String,
    /// `spark-submit` sets this to 0.4 for PySpark and SparkR on Kubernetes.
    #[serde(rename = "spark.kubernetes.memoryOverheadFactor")]
    kubernetes_overhead_factor: String,
    #[serde(rename = "spark.task.cpus")]
    task_cpus: String,
    #[serde(rename = "spark.sql.shuffle.partitions")]
    shuffle_partitions: Option<String>,
    #[serde(rename = "spark.executor.extraJavaOptions")]
    extra_java_options: String,
    #[serde(rename = "spark.executor.defaultJavaOptions")]
    default_java_options: String,
}

/// What starts the executors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterManager {
    /// Each executor is a pod with a memory limit.
    Kubernetes,
    /// Each executor is a container with a memory limit.
    Yarn,
    /// A standalone cluster, local mode or an unknown manager. Spark sets no memory limit.
    Other,
}

/// The application's settings, with Spark's defaults for those that are not set.
#[derive(Clone, Debug)]
pub struct SparkProperties {
    /// From `spark.master`.
    pub cluster_manager: ClusterManager,
    /// `spark.executor.memory`, which is `-Xmx`. `None` if the value is not a size.
    pub executor_memory_bytes: Option<u64>,
    /// `spark.executor.memoryOverhead`, if it is set.
    pub explicit_overhead_bytes: Option<u64>,
    overhead_factor: f64,
    min_overhead_bytes: u64,
    /// `spark.task.cpus`, which is at least 1.
    pub cores_per_task: u32,
    /// `spark.sql.shuffle.partitions`. `None` if the value is not a number, such as Databricks' `auto`.
    pub shuffle_partition_count: Option<u64>,
    /// `spark.executor.extraJavaOptions`.
    pub extra_java_options: JavaOptions,
    /// `spark.executor.defaultJavaOptions`, which Spark puts before the extra options.
    pub default_java_options: JavaOptions,
}

impl SparkProperties {
    /// Parses `raw`, with Spark's defaults for missing values. An invalid value gives `None` in an optional field, and
    /// otherwise the default.
    pub(super) fn from_raw(raw: &RawProperties) -> SparkProperties {
        let cluster_manager = match raw.master.as_str() {
            master if master.starts_with("k8s://") => ClusterManager::Kubernetes,
            "yarn" => ClusterManager::Yarn,
            _ => ClusterManager::Other,
        };
        let factors = [&raw.overhead_factor, &raw.kubernetes_overhead_factor];
        SparkProperties {
            cluster_manager,
            executor_memory_bytes: raw
                .memory
                .as_deref()
                .map_or(Some(DEFAULT_EXECUTOR_MEMORY_BYTES), parse_size),
            explicit_overhead_bytes: parse_size(&raw.memory_overhead),
            overhead_factor: factors
                .iter()
                .find_map(|text| text.parse().ok())
                .unwrap_or(DEFAULT_OVERHEAD_FACTOR),
            min_overhead_bytes: parse_size(&raw.min_memory_overhead).unwrap_or(DEFAULT_MIN_OVERHEAD_BYTES),
            cores_per_task: raw.task_cpus.parse().unwrap_or(1).max(1),
            shuffle_partition_count: raw
                .shuffle_partitions
                .as_ref()
                .map_or(Some(DEFAULT_SHUFFLE_PARTITION_COUNT), |text| text.parse().ok()),
            extra_java_options: JavaOptions::parse(&raw.extra_java_options),
            default_java_options: JavaOptions::parse(&raw.default_java_options),
        }
    }

    /// Returns the overhead that Spark gives a heap of `heap_bytes` if `spark.executor.memoryOverhead` is not set.
    pub fn compute_default_overhead(&self, heap_bytes: u64) -> u64 {
        ((heap_bytes as f64 * self.overhead_factor) as u64).max(self.min_overhead_bytes)
    }
}

/// Parses a size such as `480m` or `2GB` to bytes. Spark reads a number without a unit as MiB.
fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_lowercase();
    let digits = text.trim_end_matches(|character: char| character.is_ascii_alphabetic());
    let unit_bytes: u64 = match &text[digits.len()..] {
        "b" => 1,
        "k" | "kb" => 1 << 10,
        "" | "m" | "mb" => MIB,
        "g" | "gb" => 1 << 30,
        "t" | "tb" => 1 << 40,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(unit_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_size_accepts_spark_units_and_defaults_to_mebibytes() {
        let sizes = ["480m", "2GB", "1024", "", "1.5g", "99999999999t"].map(parse_size);
        assert_eq!(sizes, [Some(480 * MIB), Some(2048 * MIB), Some(1024 * MIB), None, None, None]);
    }
}
