//! The release archive: the gateway and the client, their completions, a commented config, the charts and the bucket's set-up.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::build::{self, Profile};
use crate::conda;
use crate::process::{command, find, output, root, run, step};

const COMPLETIONS: [(&str, &str); 3] = [("bash", "NAME.bash"), ("zsh", "_NAME"), ("fish", "NAME.fish")];
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn build(profile: Profile) -> Result<()> {
    let helm = build::with_tools(helm, profile, &["--locked"])?;

    let name = format!("tower-{VERSION}-{ARCH}-{OS}{}", if profile == Profile::Dev { "-dev" } else { "" });
    step(&format!("Packing {name}"));
    let dist = root().join("target/dist");
    let folder = dist.join(&name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(folder.join("completions"))?;
    run(command("cp").args(["-R", "LICENSE", "deploy", "docs"]).arg(&folder))?;
    for program in ["tower", "kubectl-tower"] {
        let binary = profile.folder().join(program);
        fs::copy(&binary, folder.join(program)).with_context(|| format!("cannot copy {}", binary.display()))?;
        for (shell, file) in COMPLETIONS {
            let script = output(command(&binary).args(["completions", shell]))?;
            fs::write(folder.join("completions").join(file.replace("NAME", program)), script + "\n")?;
        }
    }
    let versions = ["--version", VERSION, "--app-version", VERSION];
    let mut package = command(helm);
    package.args(["package", "policies", "deploy/chart"]).args(versions);
    output(package.arg("--destination").arg(folder.join("charts")))?;

    let archive = format!("{name}.tar.gz");
    run(command("tar").current_dir(&dist).args(["-czf", &archive, &name]))?;
    fs::remove_dir_all(&folder)?;
    let digest = hex::encode(Sha256::digest(fs::read(dist.join(&archive))?));
    fs::write(dist.join(format!("{archive}.sha256")), format!("{digest}  {archive}\n"))?;
    println!("{}", dist.join(archive).display());
    Ok(())
}

fn helm() -> Result<PathBuf> {
    match find("helm") {
        Some(helm) => Ok(helm),
        None => Ok(conda::environment(|spec| spec.starts_with("kubernetes-helm="))?.join("bin/helm")),
    }
}
