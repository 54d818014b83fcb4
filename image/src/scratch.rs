//! The session's `$TMPDIR`, and what the session leaves in `/dev/shm`.
//!
//! A copy has a writable `/tmp`. In a live session the only writable place is `/dev/shm`, which belongs to the app and
//! outlives the session. The app may have the session's user, so a file's owner alone does not say whose it is.

use std::collections::HashMap;
use std::fs::{self, Metadata, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use tower_wire::Leftovers;
use walkdir::WalkDir;

const SHARED_MEMORY: &str = "/dev/shm";
/// The most entries that are looked at. Past it, nothing outside the scratch folder is removed.
const MAX_ENTRIES: usize = 20_000;

pub struct Scratch {
    shared: PathBuf,
    /// Absent when nothing is writable.
    folder: Option<PathBuf>,
    /// The folder was made for this session, in shared memory.
    is_own_folder: bool,
    /// The size of each entry of this user's that was there at the start, by inode.
    before: HashMap<u64, u64>,
    saw_everything: bool,
}

impl Scratch {
    pub fn prepare() -> Self {
        Self::within(std::env::temp_dir(), SHARED_MEMORY.into())
    }

    fn within(usual: PathBuf, shared: PathBuf) -> Self {
        let (entries, saw_everything) = own_entries(&shared);
        let before = entries.iter().map(|(_, metadata)| (metadata.ino(), metadata.len())).collect();
        let is_own_folder = !is_writable(&usual);
        let folder = if is_own_folder {
            let mut builder = tempfile::Builder::new();
            builder.prefix("tower-").permissions(Permissions::from_mode(0o700));
            builder.tempdir_in(&shared).ok().map(tempfile::TempDir::keep)
        } else {
            Some(usual)
        };
        Self { shared, folder, is_own_folder, before, saw_everything }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub fn is_in_shared_memory(&self) -> bool {
        self.is_own_folder
    }

    /// Removes the scratch folder, and names this user's other files that are new or have grown. If `user_is_ours`,
    /// the new ones are removed too. The session's processes must be dead.
    pub fn clean_up(self, user_is_ours: bool) -> Leftovers {
        if let Some(folder) = self.folder().filter(|_| self.is_own_folder) {
            remove_tree(folder);
        }
        let mut leftovers = Leftovers::default();
        let (entries, saw_everything) = own_entries(&self.shared);
        // A folder comes after its contents, and stays if any of them is not the session's.
        for (path, metadata) in entries.iter().rev() {
            let remove = || if metadata.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) };
            let is_left = match self.before.get(&metadata.ino()) {
                Some(&size) => metadata.is_file() && metadata.len() > size,
                None => !(user_is_ours && self.saw_everything && remove().is_ok()),
            };
            if is_left {
                leftovers.push(&path.to_string_lossy());
            }
        }
        if !saw_everything {
            leftovers.push(&format!("{} (too many files to check)", self.shared.display()));
        }
        leftovers
    }
}

pub fn is_writable(folder: &Path) -> bool {
    rustix::fs::access(folder, Access::WRITE_OK | Access::EXEC_OK).is_ok()
}

/// This user's entries below `folder`, each folder before its contents, and whether that is all. Follows no link.
fn own_entries(folder: &Path) -> (Vec<(PathBuf, Metadata)>, bool) {
    let user = rustix::process::geteuid().as_raw();
    let mut walk = WalkDir::new(folder).min_depth(1).same_file_system(true).into_iter().flatten();
    let entries =
        walk.by_ref().take(MAX_ENTRIES).filter_map(|entry| Some((entry.path().to_owned(), entry.metadata().ok()?)));
    (entries.filter(|(_, metadata)| metadata.uid() == user).collect(), walk.next().is_none())
}

/// Also where the session took away its own permissions, as unpacking an archive can. What stays is named later.
fn remove_tree(root: &Path) {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        if folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            let _ = fs::set_permissions(&folder, Permissions::from_mode(0o700));
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            folders.extend(
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()),
            );
        }
    }
    let _ = fs::remove_dir_all(root);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays a live session beside an app with the same user. Returns the names that stay, and those reported.
    fn after_session(user_is_ours: bool) -> (Vec<String>, Vec<String>) {
        let shared = tempfile::tempdir().unwrap();
        let at = |name: &str| shared.path().join(name);
        fs::create_dir(at("app")).unwrap();
        for name in ["app/kept", "grown", "moved"] {
            fs::write(at(name), "1").unwrap();
        }
        let scratch = Scratch::within("/no/such/folder".into(), shared.path().into());
        let folder = scratch.folder().unwrap();
        fs::create_dir_all(folder.join("locked/inner")).unwrap();
        fs::set_permissions(folder.join("locked"), Permissions::from_mode(0o000)).unwrap();
        std::os::unix::fs::symlink(at("app"), folder.join("link")).unwrap();
        fs::rename(at("moved"), at("renamed")).unwrap();
        for name in ["grown", "new", "app/new"] {
            fs::write(at(name), "12").unwrap();
        }

        let names = |paths: Vec<PathBuf>| {
            let mut names: Vec<_> =
                paths.iter().map(|path| path.strip_prefix(&shared).unwrap().display().to_string()).collect();
            names.sort();
            names
        };
        let reported = names(scratch.clean_up(user_is_ours).paths.iter().map(PathBuf::from).collect());
        (names(own_entries(shared.path()).0.into_iter().map(|(path, _)| path).collect()), reported)
    }

    #[test]
    fn files_that_may_be_the_apps_are_named_and_stay() {
        let (staying, reported) = after_session(false);
        assert_eq!(staying, ["app", "app/kept", "app/new", "grown", "new", "renamed"]);
        assert_eq!(reported, ["app/new", "grown", "new"]);
    }

    #[test]
    fn with_a_user_of_its_own_only_what_was_there_before_stays() {
        let (staying, reported) = after_session(true);
        assert_eq!(staying, ["app", "app/kept", "grown", "renamed"]);
        assert_eq!(reported, ["grown"]);
    }
}
