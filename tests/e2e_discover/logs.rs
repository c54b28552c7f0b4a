//! Which file is a JVM's log.

use std::io::Write;

use crate::host::{AS_APPLICATION_USER, AS_ROOT, AS_SERVICE, list_labels, run_on_host, wait_for_pauses};

#[test]
fn log_is_found_for_every_origin_of_options_and_counted_once() {
    run_on_host(|host| {
        host.run_script(
            "for name in a b c d e f g; do cp shop.jar $name.jar; done; mkdir -m 777 'my logs'; ln -s 'my logs' link
             printf '%s\\n' '# comment' '\"-Xlog:gc*:file=my logs/b.log\"' '-jar b.jar' >b.args
             touch e.out; chmod 644 e.out",
        );
        let daemon = host.start_daemon(AS_SERVICE, "--discover");
        let launches = [
            (25, "", "-Xlog:gc:a-brief.log '-Xlog:gc*:link/a-%p-%t.log' -Xlog:safepoint:s.log -jar a.jar"),
            (21, "", "@b.args"),
            (11, "JAVA_TOOL_OPTIONS=-Xlog:gc:c.log", "-jar c.jar"),
            (
                8,
                "",
                "-Xloggc:d.log -XX:+PrintGCDetails -XX:+UseGCLogFileRotation -XX:NumberOfGCLogFiles=9 \
                 -XX:GCLogFileSize=8k -jar d.jar",
            ),
            (8, "", "-verbose:gc -jar e.jar >>e.out"),
            (17, "JDK_JAVA_OPTIONS='-Xlog:gc*:f.log::filecount=20,filesize=8k'", "-jar f.jar"),
            (17, "", "-Xlog:gc:g.log -jar g.jar"),
        ];
        let mut jvms = launches.map(|(version, variable, arguments)| {
            let java = host.format_java_command(version);
            let mut jvm = host
                .start_jvm_script(&format!("exec env {variable} {AS_APPLICATION_USER} {java} {arguments}"));
            jvm.collect_garbage(30);
            jvm
        });
        let labels = ["a.jar", "b.jar", "c.jar", "d.jar", "e.jar", "f.jar", "g.jar"];
        labels.iter().for_each(|label| _ = wait_for_pauses(&daemon, label, 30));
        jvms.iter_mut().for_each(|jvm| jvm.collect_garbage(40));
        labels.iter().for_each(|label| _ = wait_for_pauses(&daemon, label, 70));
        assert!(host.get_path("d.log.0").exists() && host.get_path("f.log.01").exists());
        let metrics = daemon.scrape();
        assert_eq!(list_labels(&metrics), labels);
        assert_eq!(metrics.sum("gclog_exporter_errors_total"), 0.0, "{}", daemon.read_stderr());

        let output = host.run_check(AS_SERVICE);
        for name in ["my logs/a-", "my logs/b.log\n", "c.log\n", "d.log\n", "e.out\n", "f.log\n"] {
            assert!(output.contains(&format!("log {}", host.get_path(name).display())), "{name}: {output}");
        }
    });
}

#[test]
fn jvm_without_a_log_is_a_target_until_the_recommended_command_gives_it_one() {
    run_on_host(|host| {
        let mut jvm = host.start_jvm(AS_ROOT, 21, "-cp . OnDemand");
        let _legacy_jvm = host.start_jvm(AS_ROOT, 8, "-verbose:gc -jar shop.jar");
        // An application can copy another JVM's GC log to a file of its own.
        std::fs::write(host.get_path("copied-gc.log"), crate::support::format_pauses(0..5)).unwrap();
        jvm.send_line("copied-gc.log");
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        let metrics = daemon.scrape();
        for label in ["OnDemand", "shop.jar"] {
            assert_eq!(
                metrics.get(&format!("gclog_log_shows{{jvm=\"{label}\",what=\"pauses\"}}")),
                Some(0.0)
            );
            assert_eq!(metrics.get(&format!("gclog_jvm_running{{jvm=\"{label}\"}}")), Some(1.0));
        }

        let (_, page) = crate::support::send_get_request(&daemon.address, "/?jvm=OnDemand").unwrap();
        assert!(page.contains("it writes no GC log") && !page.contains("/proc/jvm"), "{page}");

        let output = host.run_check(AS_ROOT);
        assert!(output.contains("log with -Xloggc:/tmp/gc-%p.log"), "{output}");
        assert!(output.contains("which is not a file"), "{output}");
        let commands: Vec<&str> = output.lines().filter_map(|line| line.strip_prefix(" run now ")).collect();
        assert_eq!(commands.len(), 1, "{output}");
        let command = commands[0].replace("/tmp/", &host.get_path("").to_string_lossy());
        host.run_script(&format!("jdks/21/bin/{command}"));
        let log_path = host.get_path(&format!("gc-{}.log", jvm.process.0.id()));
        assert!(host.run_check(AS_ROOT).contains(log_path.to_str().unwrap()));
        jvm.collect_garbage(3);
        let metrics = wait_for_pauses(&daemon, "OnDemand", 3);
        assert_eq!(metrics.get("gclog_log_shows{jvm=\"OnDemand\",what=\"pauses\"}"), Some(1.0));
        assert_eq!(list_labels(&metrics), ["OnDemand", "shop.jar"]);
    });
}

#[test]
fn containers_with_the_same_log_path_are_separate_targets() {
    run_on_host(|host| {
        host.run_script("mkdir logs");
        let start_container = || {
            let java = host.format_java_command(17);
            host.start_jvm_script(&format!(
                "exec unshare --pid --kill-child --mount-proc sh -ec 'mount -t tmpfs none logs
                 exec {AS_APPLICATION_USER} {java} -Xlog:gc:logs/gc-%p.log -jar shop.jar'"
            ))
        };
        let mut first_jvm = start_container();
        let mut second_jvm = start_container();
        first_jvm.collect_garbage(2);
        second_jvm.collect_garbage(5);
        let daemon = host.start_daemon(AS_SERVICE, "--discover");
        wait_for_pauses(&daemon, "shop.jar", 2);
        wait_for_pauses(&daemon, "shop.jar#2", 5);

        // The container's file system disappears with its JVM.
        writeln!(first_jvm.process.0.stdin.take().unwrap(), "4").unwrap();
        assert!(first_jvm.process.0.wait().unwrap().success());
        daemon.wait_until("gclog_jvm_running{jvm=\"shop.jar\"}", 0.0);
        wait_for_pauses(&daemon, "shop.jar", 6);
    });
}

#[test]
fn shell_that_executes_java_later_and_a_renamed_launcher_are_found() {
    run_on_host(|host| {
        let daemon = host.start_daemon(AS_ROOT, "--discover");
        let java = host.format_java_command(25);
        let mut jvm = host.start_jvm_script(&format!(
            "sleep 7; ln -s {} server; exec ./server -XX:+UseSerialGC -Xlog:gc:gc.log -jar shop.jar",
            java.split(' ').next().unwrap()
        ));
        jvm.collect_garbage(2);
        wait_for_pauses(&daemon, "shop.jar", 2);
    });
}
