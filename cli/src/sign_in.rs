//! The file that holds the sign-in: `~/.kube/tower/sign-in.json`.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use url::{Host, Url};

const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct SignIn {
    format: u32,
    pub url: Url,
    /// In PEM. Present when it takes the place of the system's authorities.
    pub certificate_authority: Option<String>,
    /// Empty before the login has begun.
    pub token: String,
}

pub fn path() -> Result<PathBuf> {
    let home = std::env::home_dir().context("There is no home folder to keep the sign-in in. Set HOME.")?;
    Ok(home.join(".kube").join("tower").join("sign-in.json"))
}

impl SignIn {
    pub fn new(url: Url, certificate_authority: Option<String>) -> Self {
        Self { format: FORMAT, url, certificate_authority, token: String::new() }
    }

    pub fn load(path: &Path) -> Result<Option<Self>> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("Cannot read {}", path.display()))?,
        };
        let stored = serde_json::from_slice::<Self>(&bytes).ok().filter(|stored| stored.format == FORMAT);
        let unreadable =
            || anyhow!("{} is damaged or of a newer version. Run `kubectl tower login URL`.", path.display());
        stored.map(Some).ok_or_else(unreadable)
    }

    /// The file is its owner's alone from its creation on, and takes the old one's place in one step.
    pub fn save(&self, path: &Path) -> Result<()> {
        let write = || -> Result<()> {
            let folder = path.parent().context("it has no folder")?;
            fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&serde_json::to_vec_pretty(self)?)?;
            Ok(file.persist(path).map(drop)?)
        };
        write().with_context(|| format!("Cannot save the sign-in in {}", path.display()))
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The gateway's address, from its host name or a link to any of its pages.
pub fn gateway_url(text: &str, allow_http: bool) -> Result<Url> {
    let text = text.trim();
    let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("https://{text}") }).ok();
    let Some(url) = url.filter(|url| matches!(url.scheme(), "http" | "https")) else {
        bail!("\"{text}\" is not Tower's address. Give one such as https://tower.example.com.");
    };
    if url.scheme() == "http" && !allow_http && !is_loopback(&url) {
        bail!("Over http, anyone on the way could take your sign-in. Use https, or add --allow-http.");
    }
    Ok(url.origin().ascii_serialization().parse()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_a_host_or_any_link_and_plain_http_stays_on_this_machine() {
        let read = |text| gateway_url(text, false).map(String::from).map_err(|error| error.to_string());
        for text in [" Tower.example.com ", "https://me:secret@tower.example.com/sessions/x?y#z"] {
            assert_eq!(read(text).unwrap(), "https://tower.example.com/");
        }
        assert_eq!(read("http://[::1]:8080").unwrap(), "http://[::1]:8080/");
        assert!(read("http://localhost.example.com").unwrap_err().contains("--allow-http"));
        assert!(gateway_url("http://tower.example.com", true).is_ok());
        assert!(["", "file:///etc", "a b"].into_iter().all(|text| read(text).unwrap_err().contains("not Tower's")));
    }

    #[test]
    fn the_file_is_for_its_owner_alone_even_where_the_old_one_was_not() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sign-in.json");
        assert!(SignIn::load(&path).unwrap().is_none());
        fs::write(&path, r#"{"format": 2, "url": "https://tower.example.com", "token": "secret"}"#).unwrap();
        assert!(SignIn::load(&path).err().unwrap().to_string().ends_with("Run `kubectl tower login URL`."));
        let url = "https://tower.example.com".parse().unwrap();
        SignIn { token: "new".into(), ..SignIn::new(url, None) }.save(&path).unwrap();
        assert_eq!(SignIn::load(&path).unwrap().unwrap().token, "new");
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    }
}
