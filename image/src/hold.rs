//! Stands in for the app's command in a held copy, so that its files, environment and mounts show under `/proc`.
//!
//! This runs in the app's image, which may have no libc, so the program must be linked statically.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::{Error, failed_to};

/// Copies this program to the file `path`, for any user to run.
pub fn install(path: &Path) -> Result<(), Error> {
    // An init container can run again, and a program that is running can be replaced but not written to.
    let partial = path.with_added_extension("partial");
    fs::copy("/proc/self/exe", &partial)
        .and_then(|_| fs::set_permissions(&partial, Permissions::from_mode(0o755)))
        .and_then(|()| fs::rename(&partial, path))
        .map_err(failed_to("install the program"))
}

/// Does nothing until it is told to terminate. It stays dumpable, which is what lets the shell look into it.
pub fn wait() -> Result<(), Error> {
    Signals::new([SIGTERM, SIGINT]).map_err(failed_to("handle SIGTERM"))?.forever().next();
    Ok(())
}
