//! Files and numbers of targets that exceed a limit.

use std::fs;
use std::os::unix::fs::symlink;

use tempfile::tempdir;

use crate::support::{SyncEngine, append_bytes, format_pauses};

#[test]
fn invalid_files_are_counted_as_errors_and_other_logs_stay_exact() {
    let root = tempdir().unwrap();
    let get_path = |name: &str| root.path().join(name);
    append_bytes(get_path("good.log"), format_pauses(0..3));
    append_bytes(get_path("long.log"), format_pauses(0..1) + &"x".repeat(5000) + "\n" + &format_pauses(1..2));
    append_bytes(
        get_path("random.log"),
        std::iter::repeat_with({
            let mut rng = fastrand::Rng::with_seed(1);
            move || rng.u8(1..)
        })
        .take(20_000)
        .collect::<Vec<_>>(),
    );
    append_bytes(get_path("app\"\n\\.log"), format_pauses(0..1));
    let mut encoder = flate2::write::GzEncoder::new(
        fs::File::create(get_path("oversized.log.1.gz")).unwrap(),
        flate2::Compression::fast(),
    );
    std::io::Write::write_all(&mut encoder, &vec![b'\n'; 1 << 20]).unwrap();
    encoder.finish().unwrap();
    rustix::fs::mknodat(rustix::fs::CWD, get_path("fifo.log"), rustix::fs::FileType::Fifo, 0o600.into(), 0)
        .unwrap();
    symlink("/dev/zero", get_path("device.log")).unwrap();
    let yaml =
        "limits: {line_bytes: 4096, decompressed_bytes: 100000, open_files: 1}\nsources: [{log: '*.log'}]";
    let metrics = SyncEngine::with_config(root.path(), yaml).scrape();
    assert_eq!((metrics.get_pause_count(), metrics.select("gclog_jvm_info").count()), (Some(6.0), 3));
    for limit in ["line_bytes", "decompressed_bytes", "open_files"] {
        assert!(
            metrics.sum(&format!("gclog_exporter_limit_hits_total{{limit={limit:?}}}")) >= 1.0,
            "{limit}"
        );
    }
    assert_eq!(metrics.sum(r#"gclog_exporter_errors_total{kind="not_a_file"}"#), 2.0);
    assert!(metrics.0.keys().any(|series| series.contains(r#"app\"\\n\\.log"#)));
}

#[test]
fn targets_above_the_limit_are_counted_and_not_tailed() {
    let root = tempdir().unwrap();
    for name in ["a.log", "b.log", "c.log"] {
        append_bytes(root.path().join(name), format_pauses(0..2));
    }
    let metrics =
        SyncEngine::with_config(root.path(), "{limits: {jvms: 2}, sources: [{log: '*.log'}]}").scrape();
    assert_eq!(metrics.sum("gclog_pause_seconds_count"), 4.0);
    assert_eq!(metrics.sum("gclog_exporter_limit_hits_total"), 1.0);
}
