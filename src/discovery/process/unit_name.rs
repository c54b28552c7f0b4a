//! Finds the systemd service that names a JVM, from its control groups.

/// The services that run other people's programs, by the start of their names. Such a service says nothing about a
/// JVM, and `run-` and `app-` are followed by a random id or a process id.
const LAUNCHER_PREFIXES: [&str; 19] = [
    "anacron.",
    "app-",
    "atd.",
    "console-getty.",
    "container-getty@",
    "containerd.",
    "cron.",
    "crond.",
    "docker.",
    "getty@",
    "rc-local.",
    "run-",
    "serial-getty@",
    "ssh.",
    "ssh@",
    "sshd.",
    "sshd@",
    "supervisor",
    "user@",
];

/// Returns the service of the process whose `/proc/PID/cgroup` is `cgroups`. Returns `None` for a scope, such as a
/// login session or a container, and for a service that only launches programs.
pub fn find_service_name(cgroups: &str) -> Option<&str> {
    let find_path = |controller: &str| {
        cgroups.lines().find_map(|line| line.split_once(':')?.1.strip_prefix(controller)?.strip_prefix(':'))
    };
    let path = find_path("name=systemd").or_else(|| find_path(""))?;
    // A service can have control groups of its own, and `user@1000.service` has further units.
    let unit = path.rsplit('/').find(|name| name.ends_with(".service") || name.ends_with(".scope"))?;
    let is_launcher = LAUNCHER_PREFIXES.iter().any(|prefix| is_unit_of_launcher(unit, prefix, path));
    (unit.ends_with(".service") && !is_launcher).then_some(unit)
}

/// Whether `unit`, whose control group is `path`, is one of the launcher with `prefix`. Only a user's service manager
/// gives the prefix `app-` to desktop applications.
fn is_unit_of_launcher(unit: &str, prefix: &str, path: &str) -> bool {
    unit.starts_with(prefix) && (prefix != "app-" || path.contains("/user@"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn service_is_found_in_both_hierarchies() {
        for (cgroups, expected) in [
            ("0::/system.slice/kafka.service\n", "kafka.service"),
            ("0::/system.slice/app-server.service\n", "app-server.service"),
            ("0::/system.slice/system-shop.slice/shop@eu.service/payload\n", "shop@eu.service"),
            ("4:memory:/other.service\n1:name=systemd:/system.slice/solr.service\n0::/\n", "solr.service"),
            ("0::/user.slice/user-1000.slice/user@1000.service/app.slice/bot.service\n", "bot.service"),
        ] {
            assert_eq!(find_service_name(cgroups), Some(expected));
        }
    }

    #[test]
    fn sessions_containers_and_launchers_are_no_service() {
        for path in [
            "/",
            "/user.slice/user-1000.slice/session-3.scope",
            "/user.slice/user-1000.slice/user@1000.service/app.slice/vte-spawn-1f2e.scope",
            "/user.slice/user-1000.slice/user@1000.service/app.slice/app-idea@4f1c.service",
            "/system.slice/docker-4f1c.scope",
            "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:4f1c",
            "/kubepods/burstable/pod1/4f1c",
            "/system.slice/cron.service",
            "/system.slice/run-p412-i413.service",
        ] {
            assert_eq!(find_service_name(&format!("0::{path}\n")), None, "{path}");
        }
    }
}
