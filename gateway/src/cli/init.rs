//! `tower init`: a config, a signing key and both charts' values, all from the same flags, so that they agree.

mod cluster;
mod flags;
mod folder;
mod texts;

use std::{path::Path, process::ExitCode};

use anyhow::{Context, anyhow, ensure};
pub use flags::Args;
use folder::File;
use p256::{
    ecdsa::SigningKey,
    elliptic_curve::Generate,
    pkcs8::{DecodePrivateKey, EncodePrivateKey, LineEnding},
};
use tower_shared::evidence::SignerKey;

use crate::config::read_text;

const CONFIG: &str = "tower.toml";
const GATEWAY_VALUES: &str = "gateway.yaml";
const SIGNING_KEY: &str = "signing.key";
const CLIENT_SECRET: &str = "oidc-client-secret";
const STORE_SECRET: &str = "store-secret-key";

/// Writes nothing until every input has been read and checked.
pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    cluster::check_all(&args.clusters)?;
    let (signing_key, public_key) = signing_key(&args.dir.join(SIGNING_KEY))?;
    let mut files = vec![
        File::plain(CONFIG, texts::config(&args)),
        File::plain(GATEWAY_VALUES, texts::gateway_values(&args)),
        File::plain("signing.pub", public_key),
        File::secret(SIGNING_KEY, signing_key),
        File::secret(CLIENT_SECRET, secret(&args.client_secret_file).context("--client-secret-file")?),
    ];
    if let Some(path) = &args.store_secret_file {
        files.push(File::secret(STORE_SECRET, secret(path).context("--store-secret-file")?));
    }
    for cluster in &args.clusters {
        let access = cluster.read_access().await.with_context(|| format!("--cluster {}", cluster.name))?;
        let user = access.as_ref().map(|access| access.user.as_str());
        files.push(File::plain(cluster.values_file(), texts::policies_values(&args, cluster, user)));
        files.extend(access.map(|access| File::secret(cluster.kubeconfig_file(), access.kubeconfig)));
    }
    let secrets: Vec<String> = files.iter().filter(|file| file.secret).map(|file| file.name.clone()).collect();
    // By pattern, so that a further cluster does not change it.
    let ignored = [SIGNING_KEY, CLIENT_SECRET, STORE_SECRET, "*.kubeconfig", "tower.db*", ""].join("\n");
    files.push(File::plain(".gitignore", ignored));

    for (name, outcome) in folder::write(&args.dir, &files, args.force)? {
        println!("{outcome:<9} {}", args.dir.join(name).display());
    }
    print!("\n{}", texts::next_steps(&args, &secrets));
    Ok(ExitCode::SUCCESS)
}

/// The key and its public half, as PEM. One that is there already is kept: it may have signed evidence.
fn signing_key(path: &Path) -> anyhow::Result<(String, String)> {
    let pem = if path.symlink_metadata().is_ok() {
        read_text(path)?
    } else {
        let key = SigningKey::try_generate_from_rng(&mut rand::rngs::SysRng).context("could not make a key")?;
        key.to_pkcs8_pem(LineEnding::LF)?.as_str().to_owned()
    };
    let key = SigningKey::from_pkcs8_pem(pem.trim())
        .map_err(|_| anyhow!("{}: is not a P-256 key in PKCS#8 PEM; move it away to get a new one", path.display()))?;
    Ok((pem, SignerKey::from(*key.verifying_key()).to_pem()))
}

fn secret(path: &Path) -> anyhow::Result<String> {
    let text = read_text(path)?;
    ensure!(!text.trim().is_empty(), "{} is empty", path.display());
    Ok(text)
}
