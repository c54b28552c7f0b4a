//! Which log is selected if a JVM has several files that resemble one, or gains and loses logs while it runs.

use crate::host::{AS_APPLICATION_USER, AS_ROOT, list_labels, run_on_host, wait_for_pauses};
use crate::support::wait_until;

#[test]
fn log_is_selected_among_similar_names_and_behind_a_symbolic_link() {
    run_on_host(|host| {
        host.run_script("for name in a b c; do cp shop.jar $name.jar; done; ln -s actual.txt link.log");
        let mut jvms = [
            (21, "-Xlog:gc:app-%p.log -jar a.jar >app-stdout.log"),
            (17, "-Xlog:safepoint:gc-%p-safepoint.log -Xlog:gc:gc-%p.log -jar b.jar"),
            (8, "-Xloggc:link.log -jar c.jar"),
        ]
        .map(|(version, arguments)| host.start_jvm(AS_ROOT, version, arguments));
        jvms.iter_mut().for_each(|jvm| jvm.collect_garbage(3));
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        for label in ["a.jar", "b.jar", "c.jar"] {
            wait_for_pauses(&daemon, label, 3);
        }
    });
}

#[test]
fn shared_standard_output_is_the_log_of_the_jvm_that_writes_gc_lines_to_it() {
    run_on_host(|host| {
        let parent_jvm = host.start_jvm(AS_ROOT, 17, "-cp . OnDemand >>nohup.out");
        let mut child_jvm = host.start_jvm(AS_ROOT, 17, "-Xlog:gc -jar shop.jar >>nohup.out");
        child_jvm.collect_garbage(3);
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        let metrics = wait_for_pauses(&daemon, "shop.jar", 3);
        assert_eq!(metrics.get("gclog_log_shows{jvm=\"OnDemand\",what=\"pauses\"}"), Some(0.0));

        drop(parent_jvm);
        daemon.wait_until("gclog_jvm_running{jvm=\"OnDemand\"}", 0.0);
        let mut jvm = host.start_jvm(AS_ROOT, 17, "-cp . OnDemand >own.out");
        daemon.wait_until("gclog_jvm_running{jvm=\"OnDemand\"}", 1.0);
        host.run_log_command(&jvm, "what=gc");
        jvm.collect_garbage(2);
        wait_for_pauses(&daemon, "OnDemand", 2);
    });
}

#[test]
fn log_from_jcmd_is_found_beside_an_unreadable_log_and_before_its_first_collection() {
    run_on_host(|host| {
        host.run_script("touch closed.out; chmod 622 closed.out");
        let mut jvm = host.start_jvm(AS_APPLICATION_USER, 21, "-Xlog:gc -jar shop.jar >>closed.out");
        host.run_log_command(&jvm, "output=gc.log 'what=gc*,safepoint'");
        host.run_script(&format!(
            "jdks/21/bin/jcmd {} Thread.print; grep -q safepoint gc.log",
            jvm.process.0.id()
        ));
        let output = host.run_check(AS_ROOT);
        assert!(output.contains(&format!("log {}", host.get_path("gc.log").display())), "{output}");
        jvm.collect_garbage(2);
        wait_for_pauses(&host.start_daemon(AS_ROOT, "--discover"), "shop.jar", 2);
    });
}

#[test]
fn configured_source_takes_over_a_jvm_whose_log_it_matches_later() {
    run_on_host(|host| {
        host.run_script("mkdir logs");
        let mut first_jvm = host.start_jvm(AS_ROOT, 21, "-Xlog:gc:first.log -jar shop.jar");
        let mut second_jvm = host.start_jvm(AS_ROOT, 21, "-Xlog:gc:second.log -cp . OnDemand");
        let daemon = host.start_daemon(AS_ROOT, "--discover 'logs/*.log'");
        assert_eq!(list_labels(&daemon.scrape()), ["OnDemand", "shop.jar"]);

        host.run_log_command(&first_jvm, "output=logs/added.log what=gc");
        host.run_script("ln -s ../second.log logs/link.log");
        first_jvm.collect_garbage(2);
        second_jvm.collect_garbage(3);
        wait_until("one label for each JVM", || {
            let metrics = daemon.scrape();
            (list_labels(&metrics) == ["logs/added.log", "logs/link.log"]
                && metrics.get_pause_count() == Some(5.0))
            .then_some(())
        });
    });
}

#[test]
fn second_log_of_a_jvm_is_not_counted_after_a_restart_of_the_exporter() {
    run_on_host(|host| {
        let mut jvm = host.start_jvm(AS_ROOT, 21, "-jar shop.jar");
        host.run_log_command(&jvm, "output=first.log what=gc");
        jvm.collect_garbage(3);
        let mut daemon = host.start_daemon(AS_ROOT, "--discover");
        host.run_log_command(&jvm, "output=second.log 'what=gc*'");
        jvm.collect_garbage(2);
        wait_for_pauses(&daemon, "shop.jar", 5);
        assert!(daemon.terminate().success());
        jvm.collect_garbage(1);
        wait_for_pauses(&host.start_daemon(AS_ROOT, "--discover"), "shop.jar", 6);
        assert!(!host.run_script("cat state/*").contains("second.log"));
    });
}

#[test]
fn log_that_replaces_a_deleted_one_does_not_repeat_its_pauses() {
    run_on_host(|host| {
        let mut jvm = host.start_jvm(AS_ROOT, 21, "'-Xlog:gc*:first.log' -Xlog:gc:second.log -jar shop.jar");
        jvm.collect_garbage(3);
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        wait_for_pauses(&daemon, "shop.jar", 3);
        host.run_script("rm first.log");
        wait_until("the second log", || host.run_script("cat state/*").contains("second.log").then_some(()));
        host.run_script("sleep 2");
        jvm.collect_garbage(1);
        assert_eq!(wait_for_pauses(&daemon, "shop.jar", 4).sum("gclog_jvm_exits_total"), 0.0);
        drop(jvm);
        assert_eq!(daemon.wait_until("gclog_jvm_running", 0.0).sum("gclog_jvm_exits_total"), 1.0);
    });
}

#[test]
fn exit_is_counted_when_the_jvm_exits_and_not_when_its_log_is_turned_off() {
    run_on_host(|host| {
        let mut jvm = host.start_jvm(AS_ROOT, 21, "-Xlog:gc:gc.log -jar shop.jar");
        jvm.collect_garbage(1);
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        wait_for_pauses(&daemon, "shop.jar", 1);
        host.run_log_command(&jvm, "disable");
        let metrics = daemon.wait_until("gclog_log_shows{what=\"pauses\"}", 0.0);
        assert_eq!(metrics.sum("gclog_jvm_exits_total"), 0.0);
        drop(jvm);
        assert_eq!(daemon.wait_until("gclog_jvm_running", 0.0).sum("gclog_jvm_exits_total"), 1.0);
    });
}
