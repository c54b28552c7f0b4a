//! Which target a JVM belongs to, across its exits, the exporter's restarts and reloads.

use std::fs::{self, File};
use std::time::SystemTime;

use rustix::process::Signal;

use crate::host::{AS_ROOT, Host, list_labels, run_on_host, wait_for_pauses};
use crate::support::wait_until;

/// Sets the modification time of `log` to now, which is within the uncertainty of the next JVM's start time.
fn update_modification_time(host: &Host, log: &str) {
    File::open(host.get_path(log)).unwrap().set_modified(SystemTime::now()).unwrap();
}

#[test]
fn exit_is_shown_at_once_and_a_restart_continues_the_counters() {
    run_on_host(|host| {
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        let mut expected_count = 0;
        for (index, log) in ["gc.log", "gc.log", "gc-%p.log", "gc.log"].into_iter().enumerate() {
            let mut jvm = host.start_jvm(AS_ROOT, 21, &format!("-Xlog:gc:{log} -jar shop.jar"));
            jvm.collect_garbage(2);
            let metrics = wait_for_pauses(&daemon, "shop.jar", expected_count + 2);
            assert_eq!(metrics.get("gclog_jvm_running"), Some(1.0));
            jvm.collect_garbage(1);
            expected_count += 3;
            drop(jvm);
            let metrics = daemon.wait_until("gclog_jvm_running", 0.0);
            assert_eq!(metrics.get_pause_count(), Some(expected_count.into()));
            assert_eq!(metrics.sum("gclog_jvm_exits_total"), index as f64 + 1.0);
            assert_eq!(list_labels(&metrics), ["shop.jar"]);
            // An open descriptor would keep the log's file system from being unmounted.
            let script = format!("readlink /proc/{}/fd/* || true", daemon.process.0.id());
            let is_directory = |path: &str| std::path::Path::new(path) == host.get_path("");
            wait_until("the grant to end", || {
                (!host.run_script(&script).lines().any(is_directory)).then_some(())
            });
        }

        let jvm = host.start_jvm(AS_ROOT, 21, "-jar shop.jar");
        daemon.wait_until("gclog_log_shows{what=\"pauses\"}", 0.0);
        drop(jvm);
        assert_eq!(daemon.scrape().get("gclog_jvm_running"), Some(0.0));
    });
}

#[test]
fn jvms_of_one_name_keep_their_targets_across_restarts_of_both_sides() {
    run_on_host(|host| {
        let start_jvm = |log: &str| host.start_jvm(AS_ROOT, 17, &format!("-Xlog:gc:{log} -jar shop.jar"));
        let mut first_jvm = start_jvm("first.log");
        let mut second_jvm = start_jvm("second.log");
        first_jvm.collect_garbage(1);
        second_jvm.collect_garbage(10);
        let mut daemon = host.start_daemon(AS_ROOT, "--discover");
        wait_for_pauses(&daemon, "shop.jar", 1);
        wait_for_pauses(&daemon, "shop.jar#2", 10);

        assert!(daemon.terminate().success());
        second_jvm.collect_garbage(10);
        first_jvm.collect_garbage(1);
        drop(first_jvm);
        drop(second_jvm);
        update_modification_time(host, "second.log");
        let mut second_jvm = start_jvm("second.log");
        let mut first_jvm = start_jvm("first.log");
        first_jvm.collect_garbage(1);
        second_jvm.collect_garbage(10);
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        wait_for_pauses(&daemon, "shop.jar", 3);
        let metrics = wait_for_pauses(&daemon, "shop.jar#2", 30);
        assert_eq!(metrics.sum("gclog_jvm_exits_total"), 2.0);

        drop(daemon);
        first_jvm.collect_garbage(1);
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        let metrics = wait_for_pauses(&daemon, "shop.jar", 4);
        assert_eq!(metrics.get_pause_count(), Some(34.0));
        assert_eq!(metrics.sum("gclog_jvm_running"), 2.0);
    });
}

#[test]
fn log_path_that_several_programs_use_is_counted_once() {
    run_on_host(|host| {
        host.run_script("cp shop.jar shop-2.jar");
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        let mut old_jvm = host.start_jvm(AS_ROOT, 25, "-Xlog:gc:gc.log -jar shop.jar");
        old_jvm.collect_garbage(3);
        wait_for_pauses(&daemon, "shop.jar", 3);
        drop(old_jvm);
        let mut new_jvm = host.start_jvm(AS_ROOT, 25, "-Xlog:gc:gc.log -jar shop-2.jar");
        new_jvm.collect_garbage(4);
        assert_eq!(wait_for_pauses(&daemon, "shop-2.jar", 4).get_pause_count(), Some(7.0));

        // A child process that inherits the options moves its parent's log to an archive.
        let mut child_jvm = host.start_jvm(AS_ROOT, 25, "-Xlog:gc:gc.log -cp . OnDemand");
        child_jvm.collect_garbage(1);
        new_jvm.collect_garbage(1);
        let _returning_jvm = host.start_jvm(AS_ROOT, 25, "-Xlog:gc:other.log -jar shop.jar");
        daemon.wait_until("gclog_jvm_running{jvm=\"shop.jar\"}", 1.0);
        let metrics = wait_for_pauses(&daemon, "shop-2.jar", 6);
        assert_eq!(list_labels(&metrics), ["shop-2.jar", "shop.jar"]);
        assert_eq!(metrics.get_pause_count(), Some(9.0));
    });
}

#[test]
fn archive_of_a_replaced_program_is_not_counted_again_after_a_restart_of_the_exporter() {
    run_on_host(|host| {
        let mut old_jvm = host.start_jvm(AS_ROOT, 21, "-Xlog:gc:gc.log -cp . OnDemand");
        old_jvm.collect_garbage(3);
        let mut daemon = host.start_daemon(AS_ROOT, "--discover");
        wait_for_pauses(&daemon, "OnDemand", 3);
        assert!(daemon.terminate().success());
        drop(old_jvm);
        update_modification_time(host, "gc.log");
        let mut new_jvm = host.start_jvm(AS_ROOT, 21, "-Xlog:gc:gc.log -jar shop.jar");
        new_jvm.collect_garbage(2);
        wait_for_pauses(&host.start_daemon(AS_ROOT, "--discover"), "shop.jar", 2);
    });
}

#[test]
fn programs_that_append_to_one_file_in_turn_count_only_their_own_pauses() {
    run_on_host(|host| {
        host.run_script("cp shop.jar shop-2.jar");
        let start_jvm = |jar: &str, pause_count: u32| {
            let mut jvm = host.start_jvm(AS_ROOT, 21, &format!("-Xlog:gc -jar {jar} >>nohup.out"));
            jvm.collect_garbage(pause_count);
            jvm
        };
        let jvm = start_jvm("shop.jar", 3);
        let mut daemon = host.start_daemon(AS_ROOT, "--discover");
        wait_for_pauses(&daemon, "shop.jar", 3);
        drop(jvm);
        daemon.wait_until("gclog_jvm_running", 0.0);
        let jvm = start_jvm("shop-2.jar", 20);
        let metrics = wait_for_pauses(&daemon, "shop-2.jar", 20);
        assert_eq!(metrics.get_pause_count(), Some(23.0));

        assert!(daemon.terminate().success());
        drop(jvm);
        let _jvm = start_jvm("shop.jar", 1);
        let metrics = wait_for_pauses(&host.start_daemon(AS_ROOT, "--discover"), "shop.jar", 4);
        assert_eq!(metrics.get("gclog_jvm_running{jvm=\"shop.jar\"}"), Some(1.0));
        assert_eq!(metrics.sum("gclog_jvm_exits_total{jvm=\"shop.jar\"}"), 1.0);
    });
}

/// Runs `jar`, which appends `pause_count` pauses to `log`, and an exporter that must then show `expected_count` pauses
/// for it. The JVM is killed after that exporter has stopped.
fn check_appending_run(host: &Host, jar: &str, log: &str, pause_count: u32, expected_count: u32) {
    let mut jvm = host.start_jvm(AS_ROOT, 21, &format!("-Xlog:gc -jar {jar} >>{log}"));
    jvm.collect_garbage(pause_count);
    let mut daemon = host.start_daemon(AS_ROOT, "--discover");
    wait_for_pauses(&daemon, jar, expected_count);
    assert!(daemon.terminate().success());
}

#[test]
fn appended_file_is_counted_once_after_its_first_program_has_changed_logs_and_after_compression() {
    run_on_host(|host| {
        host.run_script("mkdir other; cp shop.jar shop-2.jar");
        check_appending_run(host, "shop.jar", "nohup.out", 3, 3);
        check_appending_run(host, "shop.jar", "other/nohup.out", 2, 5);
        check_appending_run(host, "shop-2.jar", "nohup.out", 20, 20);
        host.run_script("mv nohup.out nohup.out.1; gzip nohup.out.1");
        check_appending_run(host, "shop.jar", "nohup.out", 1, 6);
    });
}

#[test]
fn appended_file_is_counted_once_after_long_output_before_its_first_collection() {
    run_on_host(|host| {
        host.run_script("cp shop.jar shop-2.jar; seq -f 'INFO application line %.0f' 2000 >nohup.out");
        check_appending_run(host, "shop.jar", "nohup.out", 3, 3);
        check_appending_run(host, "shop-2.jar", "nohup.out", 5, 5);
        host.run_script("cp nohup.out nohup.out.1; : >nohup.out");
        check_appending_run(host, "shop.jar", "nohup.out", 7, 10);
    });
}

#[test]
fn appended_file_is_counted_once_after_an_editor_has_replaced_it() {
    run_on_host(|host| {
        host.run_script("cp shop.jar shop-2.jar");
        check_appending_run(host, "shop.jar", "nohup.out", 3, 3);
        host.run_script("cp nohup.out edited; mv edited nohup.out");
        check_appending_run(host, "shop-2.jar", "nohup.out", 5, 5);
        host.run_script("cp nohup.out edited; mv edited nohup.out");
        check_appending_run(host, "shop.jar", "nohup.out", 7, 10);
    });
}

#[test]
fn appended_file_is_counted_once_after_copytruncate_and_delayed_compression() {
    run_on_host(|host| {
        host.run_script("cp shop.jar shop-2.jar");
        check_appending_run(host, "shop.jar", "nohup.out", 3, 3);
        check_appending_run(host, "shop-2.jar", "nohup.out", 5, 5);
        check_appending_run(host, "shop.jar", "nohup.out", 7, 10);
        host.run_script("cp nohup.out nohup.out.1; : >nohup.out");
        check_appending_run(host, "shop.jar", "nohup.out", 2, 12);
        host.run_script("gzip nohup.out.1");
        check_appending_run(host, "shop.jar", "nohup.out", 1, 13);
        check_appending_run(host, "shop-2.jar", "nohup.out", 1, 6);
    });
}

#[test]
fn backlog_of_an_exited_program_is_counted_once_and_without_gaps_beside_its_successor() {
    run_on_host(|host| {
        host.run_script("cp shop.jar shop-2.jar");
        let mut old_jvm = host.start_jvm(AS_ROOT, 21, "-Xlog:gc -jar shop.jar >>nohup.out");
        old_jvm.collect_garbage(1);
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        wait_for_pauses(&daemon, "shop.jar", 1);
        daemon.process.send_signal(Signal::STOP);
        host.run_script(
            "seq -f '[5.000s][info][gc] GC(%.0f) Pause Young (Allocation Failure) 30M->1M(123M) 1.000ms' 100000 \
             >>nohup.out",
        );
        drop(old_jvm);
        let mut new_jvm = host.start_jvm(AS_ROOT, 21, "-Xlog:gc -jar shop-2.jar >>nohup.out");
        new_jvm.collect_garbage(4);
        // A scan is then due, so both targets get their polls at once.
        std::thread::sleep(std::time::Duration::from_secs(3));
        daemon.process.send_signal(Signal::CONT);
        daemon.wait_until("gclog_jvm_running{jvm=\"shop-2.jar\"}", 1.0);
        let metrics = daemon.wait_until("gclog_pause_seconds_count", 100_005.0);
        assert_eq!(metrics.sum("gclog_missed_collections_total"), 0.0);
    });
}

#[test]
fn log_that_jdk8_overwrites_for_another_program_is_read_from_its_start() {
    run_on_host(|host| {
        let mut old_jvm = host.start_jvm(AS_ROOT, 8, "-Xloggc:gc.log -cp . OnDemand");
        old_jvm.collect_garbage(2);
        let mut daemon = host.start_daemon(AS_ROOT, "--discover");
        wait_for_pauses(&daemon, "OnDemand", 2);
        assert!(daemon.terminate().success());
        drop(old_jvm);
        let mut new_jvm = host.start_jvm(AS_ROOT, 8, "-Xloggc:gc.log -jar shop.jar");
        new_jvm.collect_garbage(5);
        wait_for_pauses(&host.start_daemon(AS_ROOT, "--discover"), "shop.jar", 5);
    });
}

#[test]
fn configured_source_takes_precedence_and_reloads_change_discovery() {
    run_on_host(|host| {
        host.run_script("mkdir logs; ln -s logs alias");
        let mut configured_jvm =
            host.start_jvm(AS_ROOT, 21, "'-Xlog:gc*:logs/detailed.log' -Xlog:gc:logs/a.log -jar shop.jar");
        let mut other_jvm = host.start_jvm(AS_ROOT, 21, "-Xlog:gc:logs/b.log -cp . OnDemand");
        configured_jvm.collect_garbage(2);
        other_jvm.collect_garbage(3);
        let first_source = "sources:\n- {log: alias/a.log, name: a}\n";
        fs::write(host.get_path("exporter.yaml"), first_source).unwrap();
        let daemon = host.start_daemon(AS_ROOT, "--config exporter.yaml");
        assert_eq!(daemon.scrape().get("gclog_exporter_uninspectable_jvms"), None);

        let both_sources = format!("discover: true\n{first_source}- {{log: logs/b.log, name: b}}\n");
        for (config, expected_labels, expected_count) in [
            (format!("discover: true\n{first_source}"), &["OnDemand", "a"][..], 5.0),
            (format!("discover: true\nlong_pause: 1s\n{first_source}"), &["OnDemand", "a"], 5.0),
            (both_sources, &["a", "b"], 5.0),
            (first_source.to_owned(), &["a"], 2.0),
            ("discover: true".to_owned(), &["OnDemand", "shop.jar"], 5.0),
        ] {
            fs::write(host.get_path("exporter.yaml"), &config).unwrap();
            daemon.process.send_signal(Signal::HUP);
            wait_until(&config, || {
                let metrics = daemon.scrape();
                (list_labels(&metrics) == expected_labels
                    && metrics.get_pause_count() == Some(expected_count))
                .then_some(())
            });
        }
    });
}
