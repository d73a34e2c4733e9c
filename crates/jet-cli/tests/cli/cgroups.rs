//! The limits of a container. Each test shows Jet made-up cgroup files, in a mount namespace of its
//! own, and changes no real limit.

use std::fs;

use assert_cmd::Command;
use jet_testkit::{Tiny, tiny_model};

use crate::support::{JET, PATIENCE, Run, assert_contains};

const MOUNTS: &str = "30 20 0:30 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu
31 20 0:31 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory
32 20 0:32 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw
";
const ENTER: &str = "mount --bind tree /sys/fs/cgroup && mount --bind cgroup /proc/$$/cgroup \
                     && mount --bind mountinfo /proc/$$/mountinfo && exec \"$@\"";

/// The log of many short passes in the group `outer/inner`, of which one may be limited to one
/// core and 1 GiB.
fn log(version: u8, limited: Option<&str>, launcher: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write("mountinfo", MOUNTS);
    let v1 = "2:memory:/outer/inner\n1:cpu:/outer/inner\n";
    write("cgroup", if version == 1 { v1 } else { "0::/outer/inner\n" });
    for group in [".", "outer", "outer/inner"] {
        let (cpu_v1, cpu_v2, memory_v1, memory_v2) = match limited == Some(group) {
            true => ("100000", "100000 100000", "1073741824", "1073741824"),
            false => ("-1", "max 100000", "9223372036854771712", "max"),
        };
        for (controller, file, text) in [
            ("cpu", "cpu.cfs_quota_us", cpu_v1),
            ("cpu", "cpu.cfs_period_us", "100000"),
            ("memory", "memory.limit_in_bytes", memory_v1),
            ("memory", "memory.usage_in_bytes", "4096"),
            ("memory", "memory.stat", "total_rss 4096\n"),
            (".", "cgroup.controllers", "cpu memory"),
            (".", "cpu.max", cpu_v2),
            (".", "memory.max", memory_v2),
            (".", "memory.current", "4096"),
            (".", "memory.stat", "anon 4096\n"),
        ] {
            if (controller == ".") == (version == 2) {
                write(&format!("tree/{controller}/{group}/{file}"), text);
            }
        }
    }
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", ENTER, "sh"]).args(launcher);
    command.args([JET, "ask", "Which?", "--options", "a,b", "--text", "a", "--micro-batch", "1"]);
    command.args(["--verbose", "--backend", "cpu", "--model-path"]).arg(tiny_model(Tiny::Llama));
    Run::expect(command.current_dir(&folder).timeout(PATIENCE), 0).stderr
}

#[test]
#[ignore = "needs user namespaces, two cores and 3 GB of free memory"]
fn threads_and_packing_obey_the_limits_of_a_cgroup_and_of_those_above_it() {
    for version in [1, 2] {
        let free = log(version, None, &[]);
        assert!(!free.contains("threads: 1\n") && !free.contains("kept 0 of"), "{free}");
        for group in ["outer", "outer/inner"] {
            let log = log(version, Some(group), &[]);
            assert_contains(&log, "threads: 1\n");
            assert_contains(&log, "kept 0 of");
        }
    }
    assert_contains(&log(2, None, &["taskset", "--cpu-list", "0"]), "threads: 1\n");
}
