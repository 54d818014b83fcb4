//! Tools from conda-forge, each set in its own prefix under the cache folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::process::{cache, command, find, root, run, step};

const MICROMAMBA_RELEASES: &str = "https://github.com/mamba-org/micromamba-releases/releases/latest/download";

/// The prefix that holds the `wanted` packages of `environment.yml`.
pub fn environment(wanted: impl Fn(&str) -> bool) -> Result<PathBuf> {
    let file = fs::read_to_string(root().join("environment.yml")).context("cannot read environment.yml")?;
    let dependencies = file.lines().skip_while(|line| *line != "dependencies:");
    let specs = dependencies.filter_map(|line| line.trim().strip_prefix("- ")).filter(|spec| wanted(spec));
    prefix("env", &specs.collect::<Vec<_>>())
}

/// The prefix `name`, holding every package in `specs` (each `package=version`). Installs what it lacks.
pub fn prefix(name: &str, specs: &[&str]) -> Result<PathBuf> {
    let prefix = cache()?.join(name);
    let installed = installed(&prefix);
    if specs.iter().all(|spec| installed.iter().any(|package| satisfies(package, spec))) {
        return Ok(prefix);
    }
    step(&format!("Installing {} from conda-forge into {}", specs.join(", "), prefix.display()));
    let verb = if installed.is_empty() { "create" } else { "install" };
    let mut install = command(installer()?);
    install.args([verb, "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    run(install.arg(&prefix).args(specs))?;
    Ok(prefix)
}

/// The `package-version-build.json` names that a prefix records.
fn installed(prefix: &Path) -> Vec<String> {
    let entries = fs::read_dir(prefix.join("conda-meta")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| name.ends_with(".json")).collect()
}

fn satisfies(package: &str, spec: &str) -> bool {
    let wanted = spec.trim_end_matches(".*").replacen('=', "-", 1);
    package.strip_prefix(&wanted).is_some_and(|rest| rest.starts_with(['.', '-']))
}

fn installer() -> Result<PathBuf> {
    let downloaded = cache()?.join("micromamba");
    let present = ["micromamba", "mamba", "conda"].into_iter().find_map(find);
    if let Some(installer) = present.or_else(|| downloaded.is_file().then(|| downloaded.clone())) {
        return Ok(installer);
    }
    step("Downloading micromamba");
    let platform = match (std::env::consts::OS, std::env::consts::ARCH) {
        ("macos", "aarch64") => "osx-arm64",
        ("macos", _) => "osx-64",
        (_, "aarch64") => "linux-aarch64",
        _ => "linux-64",
    };
    let partial = downloaded.with_extension("partial");
    run(command("curl").arg("-fsSLo").arg(&partial).arg(format!("{MICROMAMBA_RELEASES}/micromamba-{platform}")))
        .context("micromamba, mamba or conda is missing: install one, see https://mamba.readthedocs.io")?;
    fs::set_permissions(&partial, fs::Permissions::from_mode(0o755))?;
    fs::rename(&partial, &downloaded)?;
    Ok(downloaded)
}

#[cfg(test)]
mod tests {
    use super::satisfies;

    #[test]
    fn a_spec_matches_whole_version_parts_of_its_own_package() {
        assert!(satisfies("rust-1.96.0-h1_0.json", "rust=1.96.*"));
        assert!(satisfies("postgresql-18.6-h1_3.json", "postgresql=18"));
        assert!(!satisfies("runc-1.40.1-h1_0.json", "runc=1.4"));
        assert!(!satisfies("rust-std-x86_64-1.96.0-h1_0.json", "rust=1.96"));
    }
}
