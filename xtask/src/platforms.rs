//! The slow runs on other platforms than the lab's own. Each installs what only it needs.

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::conda;
use crate::process::{command, run, step};

#[derive(Clone, Copy, ValueEnum)]
pub enum Platform {
    /// Traefik with TLS as the Ingress of two replicas
    Traefik,
    /// The policies, the doctor and Flight sessions on the oldest Kubernetes that the charts accept
    #[value(name = "kubernetes-1.30")]
    OldestKubernetes,
    /// What a greedy or busy live shell does to the app
    PodLimits,
    /// A node on Debian's kernel under QEMU, with systemd and cgroup v2
    CgroupV2,
    /// A session and the player in Firefox
    Firefox,
    /// The supervisor as its Dockerfile builds it
    Musl,
}

impl Platform {
    /// What `tests/platforms/run` calls it.
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// Gets what comes from conda-forge and rustup. `tests/platforms/run` fetches Debian's packages.
    pub fn prepare(self) -> Result<()> {
        match self {
            Self::Traefik => conda::prefix("traefik", &["traefik=3.7"]).map(drop),
            Self::OldestKubernetes => {
                conda::prefix("kubernetes-1.30", &["kubernetes-server=1.30", "kubernetes-node=1.30"]).map(drop)
            }
            Self::Musl => build_for_musl(),
            Self::PodLimits | Self::CgroupV2 | Self::Firefox => Ok(()),
        }
    }
}

fn build_for_musl() -> Result<()> {
    let target = format!("{}-unknown-linux-musl", std::env::consts::ARCH);
    step(&format!("Building tower-shell for {target}"));
    run(command("rustup").args(["target", "add", &target])).context("Rust's musl target is missing")?;
    run(command("cargo").args(["build", "--release", "--locked", "--package", "tower-shell", "--target", &target]))
}
