//! The container's memory limit, and how much of it is in use, on cgroup v1 and v2.

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = "/sys/fs/cgroup";
/// On v1, "no limit" is a number above this.
const UNLIMITED: u64 = 1 << 60;
/// The most kernel memory that a task is taken to hold on v1.
const KERNEL_BYTES_PER_TASK: u64 = 256 * 1024;

pub struct Cgroup {
    folder: PathBuf,
    is_v2: bool,
    pub limit: u64,
}

impl Cgroup {
    /// Its limit is the lower of its own and `at_most`. Absent where there is neither.
    pub fn own(at_most: Option<u64>) -> Option<Self> {
        Self::find(Path::new(ROOT), &fs::read_to_string("/proc/self/cgroup").ok()?, at_most)
    }

    fn find(root: &Path, memberships: &str, at_most: Option<u64>) -> Option<Self> {
        let is_v2 = root.join("cgroup.controllers").exists();
        let (mount, controller) = if is_v2 { (root.to_owned(), "") } else { (root.join("memory"), "memory") };
        let path = memberships.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|name| name == controller).then_some(path)
        })?;
        // A container usually has its own cgroup mounted as the root, whatever the path says.
        let folder = Some(mount.join(path.trim_start_matches('/'))).filter(|folder| folder.exists()).unwrap_or(mount);
        let mut cgroup = Self { folder, is_v2, limit: 0 };
        let limit = if is_v2 { cgroup.number("memory.max") } else { cgroup.stat(&["hierarchical_memory_limit"]) };
        cgroup.limit = limit.into_iter().chain(at_most).filter(|limit| (1..UNLIMITED).contains(limit)).min()?;
        Some(cgroup)
    }

    /// The memory that the kernel cannot reclaim. Caches fill any cgroup that reads a large file, and do no harm.
    pub fn used(&self) -> Option<u64> {
        if self.is_v2 {
            let caches = self.stat(&["active_file", "inactive_file", "slab_reclaimable"])?;
            return Some(self.number("memory.current")?.saturating_sub(caches));
        }
        // On v1 the figure for the kernel includes its caches of file names, so the number of tasks bounds it.
        let mut kernel = self.number("memory.kmem.usage_in_bytes").unwrap_or(0);
        if kernel > self.limit / 16 {
            kernel = self.lines("tasks").map_or(kernel, |tasks| kernel.min(tasks * KERNEL_BYTES_PER_TASK));
        }
        Some(self.stat(&["total_rss", "total_shmem"])? + kernel)
    }

    pub fn processes(&self) -> Option<u64> {
        self.lines("cgroup.procs")
    }

    fn lines(&self, file: &str) -> Option<u64> {
        Some(fs::read_to_string(self.folder.join(file)).ok()?.lines().count() as u64)
    }

    fn number(&self, file: &str) -> Option<u64> {
        fs::read_to_string(self.folder.join(file)).ok()?.trim().parse().ok()
    }

    /// The sum of these lines of `memory.stat`.
    fn stat(&self, keys: &[&str]) -> Option<u64> {
        let stat = fs::read_to_string(self.folder.join("memory.stat")).ok()?;
        let wanted = stat.lines().filter_map(|line| line.split_once(' ')).filter(|(key, _)| keys.contains(key));
        wanted.map(|(_, value)| value.parse::<u64>().ok()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    /// The limit and the use in MiB, with these files as a stand-in for the kernel's.
    fn read(memberships: &str, files: &[(&str, String)], at_most: Option<u64>) -> Option<(u64, u64)> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Cgroup::find(root.path(), memberships, at_most).map(|cgroup| (cgroup.limit / MIB, cgroup.used().unwrap() / MIB))
    }

    #[test]
    fn on_v2_caches_do_not_count_and_max_is_no_limit() {
        let stat =
            format!("anon 1\nactive_file {}\ninactive_file {}\nslab_reclaimable {}\n", 100 * MIB, 90 * MIB, 10 * MIB);
        let with_limit = |limit: &str, at_most| {
            let files = [
                ("cgroup.controllers", String::new()),
                ("memory.max", format!("{limit}\n")),
                ("memory.current", format!("{}\n", 250 * MIB)),
                ("memory.stat", stat.clone()),
            ];
            read("0::/\n", &files, at_most)
        };
        assert_eq!(with_limit("268435456", None), Some((256, 50)));
        assert_eq!(with_limit("max", None), None);
        assert_eq!(with_limit("max", Some(96 * MIB)), Some((96, 50)));
        assert_eq!(with_limit("268435456", Some(96 * MIB)), Some((96, 50)));
    }

    #[test]
    fn on_v1_kernel_memory_counts_as_far_as_tasks_explain_it() {
        let stat = format!(
            "total_cache 9\ntotal_rss {}\ntotal_shmem {MIB}\nhierarchical_memory_limit {}\n",
            9 * MIB,
            256 * MIB
        );
        let with_tasks = |tasks| {
            let files = [
                ("memory/memory.stat", stat.clone()),
                ("memory/memory.kmem.usage_in_bytes", format!("{}\n", 200 * MIB)),
                ("memory/tasks", "7\n".repeat(tasks)),
            ];
            read("5:cpu,cpuacct:/a\n4:memory:/kubepods/pod1/abc\n", &files, None)
        };
        assert_eq!((with_tasks(4), with_tasks(2500)), (Some((256, 11)), Some((256, 210))));
    }
}
