//! What the exporter may read and disclose.

use std::fs;

use crate::host::{
    AS_APPLICATION_USER, AS_OTHER_USER, AS_ROOT, AS_SERVICE, Host, list_labels, run_on_host, wait_for_pauses,
};
use crate::support::{Daemon, format_pauses, send_get_request};

/// Returns everything that the exporter has shown or written.
fn collect_output(host: &Host, daemon: &mut Daemon, label: &str) -> String {
    let detail_path = format!("/?jvm={label}");
    let pages =
        ["/metrics", "/", &detail_path].map(|path| send_get_request(&daemon.address, path).unwrap().1);
    assert!(daemon.terminate().success());
    [pages.concat(), daemon.read_stderr(), host.run_script("cat state/*"), host.run_check(AS_ROOT)].concat()
}

#[test]
fn command_line_and_environment_reach_no_output() {
    run_on_host(|host| {
        host.run_script(
            "echo -Dtoken=SECRET1 >kept.args; echo -jar shop.jar | tee deleted.args >emptied.args",
        );
        let java = host.format_java_command(21);
        let mut jvm = host.start_jvm_script(&format!(
            "KEY=SECRET2 JAVA_TOOL_OPTIONS='-Dkey=SECRET3 -Xlog:gc:gc.log' \
             exec {java} @kept.args -Dkey=SECRET4 -cp SECRET5:. OnDemand SECRET6 -jar SECRET7.jar"
        ));
        jvm.collect_garbage(1);
        let _other_jvm = host.start_jvm(AS_ROOT, 21, "@deleted.args SECRET8");
        let _third_jvm = host.start_jvm(AS_ROOT, 21, "@emptied.args SECRET9");
        host.run_script("rm deleted.args; sleep 0.1; echo >emptied.args");
        let mut daemon = host.start_daemon(AS_ROOT, "--discover --log.level debug");
        assert_eq!(list_labels(&wait_for_pauses(&daemon, "OnDemand", 1)), ["OnDemand", "java", "java#2"]);
        let output = collect_output(host, &mut daemon, "OnDemand");
        assert!(!output.contains("SECRET"), "{output}");
    });
}

#[test]
fn unprivileged_exporter_finds_its_own_jvms_and_counts_the_others() {
    run_on_host(|host| {
        let mut own_jvm = host.start_jvm(AS_APPLICATION_USER, 17, "-Xlog:gc:own.log -jar shop.jar");
        own_jvm.collect_garbage(2);
        let other_jvm = host.start_jvm(AS_OTHER_USER, 17, "-Xlog:gc:other.log -cp . OnDemand");
        let _root_jvm = host.start_jvm(AS_ROOT, 8, "-cp . OnDemand");
        let daemon = host.start_daemon(AS_APPLICATION_USER, "--discover");
        let metrics = wait_for_pauses(&daemon, "shop.jar", 2);
        assert_eq!(list_labels(&metrics), ["shop.jar"]);
        assert_eq!(metrics.get("gclog_exporter_uninspectable_jvms"), Some(2.0));
        daemon.wait_for_log_text("cannot inspect 2 JVMs");
        assert!(host.run_check(AS_APPLICATION_USER).contains("cannot inspect 2 JVMs"));
        drop(other_jvm);
        daemon.wait_until("gclog_exporter_uninspectable_jvms", 1.0);
    });
}

#[test]
fn exporter_as_root_ignores_files_that_the_owner_cannot_read() {
    run_on_host(|host| check_private_files(host, AS_ROOT));
}

#[test]
fn exporter_with_capabilities_ignores_files_that_the_owner_cannot_read() {
    run_on_host(|host| check_private_files(host, AS_SERVICE));
}

fn check_private_files(host: &Host, exporter_user: &str) {
    host.run_script("mkdir -m 777 logs; mkdir -m 700 private");
    for name in
        ["private/SECRET.log", "private/SECRET.log.1", "private/gc.log", "closed.log", "logs/write-only.log"]
    {
        fs::write(host.get_path(name), format_pauses(0..50)).unwrap();
    }
    host.run_script(
        "chmod 600 closed.log; chmod 622 logs/write-only.log; echo SECRET >private/args; echo SECRET >closed.args
         chmod 600 closed.args; cp shop.jar out.jar; echo -jar shop.jar | tee logs/1.args >logs/2.args",
    );
    let mut jvm = host.start_jvm(AS_APPLICATION_USER, 21, "-Xlog:gc:logs/gc.log -cp . OnDemand");
    jvm.collect_garbage(2);
    let _other_jvms = ["@logs/1.args", "@logs/2.args", "-Xlog:gc -jar out.jar >>logs/write-only.log"]
        .map(|arguments| host.start_jvm(AS_APPLICATION_USER, 21, arguments));
    host.run_script(
        "ln -sf ../private/args logs/1.args; ln -f closed.args logs/2.args
         ln -s ../private/SECRET.log logs/gc.log.0; ln closed.log logs/gc.log.1",
    );
    let mut daemon = host.start_daemon(exporter_user, "--discover");
    let metrics = wait_for_pauses(&daemon, "OnDemand", 2);
    assert_eq!(list_labels(&metrics), ["OnDemand", "java", "java#2", "out.jar"]);
    assert_eq!(metrics.get("gclog_log_shows{jvm=\"out.jar\",what=\"pauses\"}"), Some(0.0));
    daemon.wait_for_log_text("write-only.log\": the JVM's user 61001 has no permission to read it");
    daemon.wait_for_log_text("gc.log.1\": the JVM's user 61001 has no permission to read it");

    // Each script replaces the log, or its directory, while the exporter is tailing it.
    for (index, script) in [
        "mv logs/gc.log logs/gc.log.2; ln -s ../private/SECRET.log logs/gc.log",
        "ln -f closed.log logs/gc.log",
        "mv logs moved; ln -s private logs",
    ]
    .into_iter()
    .enumerate()
    {
        host.run_script(script);
        jvm.collect_garbage(1);
        let expected_count = 3 + index as u32;
        assert_eq!(
            wait_for_pauses(&daemon, "OnDemand", expected_count).get_pause_count(),
            Some(expected_count.into())
        );
    }
    let output = collect_output(host, &mut daemon, "OnDemand");
    assert!(!output.contains("SECRET") && !output.contains("50 pauses"), "{output}");
}
