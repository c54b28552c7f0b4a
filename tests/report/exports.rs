//! Exports of log stores, and the output of `yarn logs`.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{assert_contains_all, generate_g1_run};
use crate::import_harness::{
    RECORDED_LOGS, assert_same_jvm, get_jvms, get_jvms_of_content, list_pause_counts, read_fixture,
    run_json_report_on_stdin,
};
use crate::support::format_pauses;

#[derive(Clone)]
struct StoredRow {
    /// The seconds since the start of the export.
    second: usize,
    pod: &'static str,
    text: String,
}

impl StoredRow {
    fn format_time(&self) -> String {
        format!("2027-01-04T{:02}:{:02}:{:02}Z", self.second / 3600, self.second / 60 % 60, self.second % 60)
    }

    fn get_epoch_millis(&self) -> usize {
        1_799_000_000_000 + self.second * 1000
    }
}

/// Returns one row for each line of `log`. Each `rows_per_second` rows share a timestamp.
fn create_rows(log: &str, pod: &'static str, rows_per_second: usize) -> Vec<StoredRow> {
    let create_row = |(index, line): (usize, &str)| StoredRow {
        second: index / rows_per_second,
        pod,
        text: line.to_owned(),
    };
    log.lines().enumerate().map(create_row).collect()
}

fn map_rows(rows: &[StoredRow], to_value: fn(&StoredRow) -> Value) -> Vec<Value> {
    rows.iter().map(to_value).collect()
}

fn format_json_lines(rows: &[StoredRow], to_value: fn(&StoredRow) -> Value) -> String {
    rows.iter().map(|row| format!("{}\n", to_value(row))).collect()
}

fn format_delimited(header: &[&str], delimiter: u8, rows: impl Iterator<Item = [String; 3]>) -> String {
    let mut builder = csv::WriterBuilder::new();
    let mut writer = builder.delimiter(delimiter).terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    if !header.is_empty() {
        writer.write_record(header).unwrap();
    }
    rows.for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn format_splunk_csv(rows: &[StoredRow]) -> String {
    let rows = rows.iter().map(|row| [row.format_time(), row.text.clone(), row.pod.to_owned()]);
    format_delimited(&["_time", "_raw", "host"], b',', rows)
}

/// Returns `rows` as each log store exports them, with the store's name.
fn format_exports(rows: &[StoredRow]) -> Vec<(&'static str, Vec<u8>)> {
    let elasticsearch = json!({"took": 3, "hits": {"total": {"value": rows.len()}, "hits": map_rows(rows, |row| json!({
        "_id": row.second, "sort": [row.get_epoch_millis()],
        "_source": {"@timestamp": row.format_time(), "message": row.text, "event": {"original": row.text},
                    "tags": ["a", "b"], "kubernetes": {"pod": {"name": row.pod}}},
    }))}});
    let cloudwatch = json!({"nextToken": "f/1", "events": map_rows(rows, |row| json!({
        "timestamp": row.get_epoch_millis(), "logStreamName": row.pod,
        "message": json!({"log": row.text, "stream": "stdout"}).to_string(),
    }))});
    let insights = json!({"status": "Complete", "results": map_rows(rows, |row| json!([
        {"field": "@timestamp", "value": row.format_time()}, {"field": "@message", "value": row.text},
        {"field": "@logStream", "value": row.pod},
    ]))});
    let loki = json!({"data": {"resultType": "streams", "result": rows.chunk_by(|a, b| a.pod == b.pod).map(|rows| json!({
        "stream": {"pod": rows[0].pod},
        "values": map_rows(rows, |row| json!([format!("{}000000", row.get_epoch_millis()), row.text])),
    })).collect::<Vec<_>>()}});
    let gcp = Value::from(map_rows(
        rows,
        |row| json!({"textPayload": row.text, "timestamp": row.format_time(), "resource": {"labels": {"pod_name": row.pod}}}),
    ));
    let columns = ["TimeGenerated", "Level", "PodName", "LogMessage"]
        .map(|name| json!({"name": name, "type": "string"}));
    let azure = json!({"tables": [{"name": "PrimaryResult", "columns": columns, "rows": map_rows(rows, |row| json!([
        row.format_time(), row.second.is_multiple_of(2).then_some("info"), row.pod, row.text,
    ]))}]});
    let journald = format_json_lines(
        rows,
        |row| json!({"MESSAGE": row.text, "_HOSTNAME": row.pod, "__REALTIME_TIMESTAMP": row.get_epoch_millis().to_string()}),
    );
    let shipper = format_json_lines(
        rows,
        |row| json!({"log": row.text, "stream": "stdout", "time": row.format_time(), "kubernetes": {"pod_name": row.pod}}),
    );
    let text_last = || rows.iter().map(|row| [row.format_time(), row.pod.to_owned(), row.text.clone()]);
    let spreadsheet =
        format!("\u{feff}GC export\r\n{}", format_delimited(&["Date", "Host", "Content"], b';', text_last()));
    let utf16 = format!("\u{feff}{}", format_delimited(&["time", "pod", "line"], b'\t', text_last()));
    vec![
        ("Elasticsearch", elasticsearch.to_string().into()),
        ("CloudWatch", format!("{cloudwatch:#}").into()),
        ("Logs Insights", insights.to_string().into()),
        ("Loki", loki.to_string().into()),
        ("GCP", format!("{gcp:#}").into()),
        ("Azure Monitor", azure.to_string().into()),
        ("journald after a title", format!("-- Journal begins --\n\n{journald}").into()),
        ("journald", journald.into()),
        ("shipper", shipper.into()),
        ("Splunk", format_splunk_csv(rows).into()),
        ("spreadsheet", spreadsheet.into()),
        ("UTF-16", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("CSV without a header", format_delimited(&[], b',', text_last()).into()),
    ]
}

#[test]
fn export_of_each_store_equals_its_log_in_either_order() {
    for name in ["jdk21-g1-pressure", "jdk8-cms-pressure"] {
        let log: String = read_fixture(name).split_inclusive('\n').take(400).collect();
        let expected = get_jvms_of_content(&log);
        let mut rows = create_rows(&log, "shop-0", 5);
        for _ in 0..2 {
            for (store, export) in format_exports(&rows) {
                assert_same_jvm(&get_jvms_of_content(export), &expected, &format!("{name} from {store}"));
            }
            rows.reverse();
        }
    }
}

#[test]
fn rows_with_one_timestamp_are_restored_from_either_direction() {
    for name in RECORDED_LOGS {
        let log = read_fixture(name);
        let expected = get_jvms_of_content(&log);
        let rows = create_rows(&log, "shop-0", 7);
        let mut newest_group_first = rows.clone();
        newest_group_first.sort_by_key(|row| std::cmp::Reverse(row.second));
        let reversed_groups: Vec<_> = newest_group_first.iter().rev().cloned().collect();
        let reversed_rows: Vec<_> = rows.into_iter().rev().collect();
        for (index, rows) in [newest_group_first, reversed_groups, reversed_rows].iter().enumerate() {
            assert_same_jvm(
                &get_jvms_of_content(format_splunk_csv(rows)),
                &expected,
                &format!("{name}, order {index}"),
            );
        }
    }
}

#[test]
fn newest_first_records_of_several_lines_keep_their_own_order() {
    let log = read_fixture("jdk8-g1-pressure");
    let mut rows: Vec<StoredRow> = Vec::new();
    for row in create_rows(&log, "shop-0", 1) {
        match rows.last_mut() {
            Some(record) if !row.text.starts_with(char::is_numeric) => {
                record.text += &format!("\n{}", row.text)
            }
            _ => rows.push(row),
        }
    }
    rows.reverse();
    let expected = get_jvms_of_content(&log);
    assert_same_jvm(&get_jvms_of_content(format_splunk_csv(&rows)), &expected, "CSV");
    let text: String = rows.iter().map(|row| format!("{}\n", row.text)).collect();
    assert_same_jvm(&get_jvms_of_content(text), &expected, "text");
}

#[test]
fn export_of_several_batches_equals_its_log_when_reversed_or_shuffled() {
    let log = format_pauses(0..15_000);
    let expected = get_jvms_of_content(&log);
    let mut rows = create_rows(&log, "shop-0", 3);
    rows.sort_by_key(|row| std::cmp::Reverse(row.second));
    assert_same_jvm(&get_jvms_of_content(format_splunk_csv(&rows)), &expected, "reversed");
    fastrand::Rng::with_seed(1).shuffle(&mut rows);
    assert_same_jvm(&get_jvms_of_content(format_splunk_csv(&rows)), &expected, "shuffled");
}

#[test]
fn pod_column_separates_jvms() {
    let mut rows = create_rows(&format_pauses(500..520), "shop-0", 1);
    rows.extend(create_rows(&format_pauses(10..40), "shop-1", 1));
    rows.sort_by_key(|row| std::cmp::Reverse(row.second));
    for (store, export) in format_exports(&rows) {
        let jvms = get_jvms_of_content(export);
        assert_eq!(list_pause_counts(&jvms), [("input/shop-0", 20), ("input/shop-1", 30)], "{store}");
        assert!(jvms.iter().all(|jvm| jvm["jvm_starts"] == 0), "{store}");
    }
}

#[test]
fn lists_of_lines_and_unquoted_columns_equal_their_log() {
    let log: String = read_fixture("jdk21-g1-pressure").split_inclusive('\n').take(200).collect();
    let lines: Vec<&str> = log.lines().collect();
    let expected = get_jvms_of_content(&log);
    for (description, export) in [
        ("array", json!(lines).to_string()),
        ("member", json!({"lines": lines}).to_string()),
        ("one column", lines.iter().map(|line| format!("\"{}\"\n", line.replace('"', "\"\""))).collect()),
        ("no quotes", lines.iter().fold("message,host\n".to_owned(), |text, line| text + line + ",n1\n")),
    ] {
        assert_same_jvm(&get_jvms_of_content(export), &expected, description);
    }
}

#[test]
fn json_lines_with_changing_keys_escapes_and_numbers_equal_their_log() {
    let log: String = read_fixture("jdk21-g1-pressure").split_inclusive('\n').take(600).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut lines = Vec::new();
    for row in create_rows(&log, "shop-0", 5) {
        // Each spelling has the same value, so the rows of one second must remain one group.
        let time = format!("{}{}", 1_799_000_000 + row.second, random.choice([".5", ".50", "5e-1"]).unwrap());
        let text = json!(row.text).to_string().replace('>', random.choice([">", r"\u003e"]).unwrap());
        let pod = random.choice(["a/b", r"a\/b", r"\u0061/b"]).unwrap();
        let note = random.choice([r#""\"""#, r#""é""#, r#""""#, "7", "-7", "null", r#"["a", "b"]"#]).unwrap();
        lines.push(format!(
            r#"{{"date": {time}, "note": {note}, "k8s": {{"pod": "{pod}"}}, "text": {text}}}"#
        ));
    }
    let expected = get_jvms_of_content(&log);
    assert_same_jvm(&get_jvms_of_content(lines.join("\n")), &expected, "oldest first");
    lines.reverse();
    assert_same_jvm(&get_jvms_of_content(lines.join("\r\n")), &expected, "newest first");
}

#[test]
fn malformed_json_line_with_the_keys_of_earlier_lines_is_reported() {
    let rows = create_rows(&format_pauses(0..20), "shop-0", 1);
    let export = format_json_lines(&rows, |row| json!({"id": row.second, "message": row.text}));
    for (valid_text, malformed_text) in
        [(":7,", ":07,"), (":7,", ":,"), ("GC(7) ", "GC(7)\t"), ("GC(7) ", r"GC(7)\x")]
    {
        let damaged_export = export.replace(valid_text, malformed_text);
        let (status, document, stderr) =
            run_json_report_on_stdin(damaged_export.as_bytes(), TempDir::new().unwrap().path());
        assert_eq!(
            (status, list_pause_counts(get_jvms(&document))),
            (1, vec![("-", 19)]),
            "{malformed_text}"
        );
        assert_contains_all(&stderr, &["line 8 is not valid JSON"]);
    }
}

#[test]
fn truncated_json_gives_its_complete_rows_and_status_1() {
    let rows = create_rows(&format_pauses(0..20), "shop-0", 1);
    let to_value = |row: &StoredRow| json!({"message": row.text});
    for export in [format_json_lines(&rows, to_value), Value::from(map_rows(&rows, to_value)).to_string()] {
        let truncated_export = &export.as_bytes()[..export.len() - 10];
        let (status, document, stderr) =
            run_json_report_on_stdin(truncated_export, TempDir::new().unwrap().path());
        assert_eq!((status, list_pause_counts(get_jvms(&document))), (1, vec![("-", 19)]));
        assert_contains_all(&stderr, &["JSON"]);
    }
}

#[test]
fn yarn_output_has_one_jvm_for_each_container() {
    let format_file = |name: &str, content: &str| {
        let length = content.len();
        format!(
            "LogType:{name}\nLogLength:{length}\nLogContents:\n{content}\nEnd of LogType:{name}\n*****\n\n"
        )
    };
    let output = [
        "27/01/04 10:15:42 INFO client.RMProxy: Connecting to ResourceManager\n",
        "Container: container_1_0007_01_000003 on n1_8041\nLogAggregationType: AGGREGATED\n=====\n",
        &format_file("stderr", "27/01/04 10:15:42 INFO Executor: Finished task\n"),
        &format_file("stdout", &generate_g1_run(0, [5; 4])),
        "Container: container_1_0007_01_000002 on n0_8041\n=====\n",
        &format_file("gc.log", &format_pauses(20..30)),
        &format_file("gc.log.0", &format_pauses(10..20)),
    ];
    let jvms = get_jvms_of_content(output.concat());
    assert_eq!(
        list_pause_counts(&jvms),
        [("input/container_1_0007_01_000002", 20), ("input/container_1_0007_01_000003", 4)]
    );
    assert_eq!(jvms.iter().map(|jvm| jvm["jvm_starts"].as_u64().unwrap()).sum::<u64>(), 1);
}
