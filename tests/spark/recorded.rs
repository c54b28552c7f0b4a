//! Applications that ran on real clusters. Their GC logs have names that identify no executor.

use std::fs;

use serde_json::{Value, json};

use crate::simulation::{collect_field, read_spark_json};
use crate::support::{create_exporter_command, get_data_path};

/// `short.json` has one event of each type from a real run, and `snappy-java` wrote `short.snappy` from it.
#[test]
fn stream_of_snappy_java_is_decoded() {
    let file = fs::File::open(get_data_path("spark/short.snappy")).unwrap();
    let text = std::io::read_to_string(gc_exporter::spark::open_decoder(Box::new(file)).unwrap()).unwrap();
    assert_eq!(text, fs::read_to_string(get_data_path("spark/short.json")).unwrap());
}

#[test]
fn recorded_applications_are_matched_by_time_and_have_expected_stages() {
    for name in ["gc-bound-stage", "healthy-in-progress"] {
        let directory = get_data_path("spark").join(name);
        let expected: Value =
            serde_json::from_slice(&fs::read(directory.join("expected.json")).unwrap()).unwrap();
        let mut command = create_exporter_command();
        command.current_dir(directory).args(["report", "a.log.gz", "b.log.gz", "--spark-events"]);
        let report = read_spark_json(command.arg(expected["events"].as_str().unwrap()));

        assert_eq!(collect_field(&report["executors"], "jvm"), json!(["b.log", "a.log"]), "{name}");
        assert_eq!(collect_field(&report["findings"], "id"), expected["findings"], "{name}");
        let mut stages = report["stages"].as_array().unwrap().clone();
        stages.sort_by_key(|stage| stage["stage_id"].as_u64());
        assert_eq!(stages.len(), expected["stages"].as_array().unwrap().len(), "{name}");
        for (stage, expected_stage) in stages.iter().zip(expected["stages"].as_array().unwrap()) {
            for (key, expected_value) in expected_stage.as_object().unwrap() {
                let difference = stage[key].as_f64().unwrap() - expected_value.as_f64().unwrap();
                assert!(difference.abs() < 0.01, "{name}: {key} of {stage}, expected {expected_value}");
            }
        }
    }
}
