//! The name and the namespace of a kubectl context. Nothing else of a kubeconfig is kept, and none of its plugins runs.

use std::{
    env,
    ffi::OsString,
    fs::File,
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use serde::Deserialize;

const MAX_BYTES: u64 = 32 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Context {
    pub name: String,
    pub namespace: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Kubeconfig {
    current_context: Option<String>,
    contexts: Option<Vec<NamedContext>>,
}

#[derive(Deserialize)]
struct NamedContext {
    name: String,
    context: Option<Settings>,
}

#[derive(Deserialize)]
struct Settings {
    namespace: Option<String>,
}

/// The context of this name, or else the current one, from the files that kubectl would read.
pub fn context(flag: Option<&Path>, name: Option<&str>) -> Result<Option<Context>> {
    if let Some(file) = flag {
        ensure!(file.exists(), "There is no file {}. Check --kubeconfig.", file.display());
    }
    find(&files(flag, env::var_os("KUBECONFIG"), env::home_dir()), name)
}

fn files(flag: Option<&Path>, variable: Option<OsString>, home: Option<PathBuf>) -> Vec<PathBuf> {
    match (flag, variable.filter(|list| !list.is_empty())) {
        (Some(file), _) => vec![file.to_owned()],
        (None, Some(list)) => env::split_paths(&list).collect(),
        (None, None) => Vec::from_iter(home.map(|home| home.join(".kube").join("config"))),
    }
}

/// As in kubectl, the first file that sets a value wins, and a missing file is skipped.
fn find(files: &[PathBuf], name: Option<&str>) -> Result<Option<Context>> {
    let configs = files.iter().map(|file| read(file)).collect::<Result<Vec<_>>>()?;
    let current = configs.iter().filter_map(|config| config.current_context.as_deref()).find(|name| !name.is_empty());
    let Some(wanted) = name.or(current) else { return Ok(None) };
    match configs.iter().flat_map(|config| config.contexts.iter().flatten()).find(|one| one.name == wanted) {
        Some(found) => {
            let namespace = found.context.as_ref().and_then(|settings| settings.namespace.clone());
            Ok(Some(Context { name: wanted.to_owned(), namespace: namespace.filter(|name| !name.is_empty()) }))
        }
        None if name.is_some() => bail!("There is no context \"{wanted}\". See `kubectl config get-contexts`."),
        None => Ok(None),
    }
}

fn read(path: &Path) -> Result<Kubeconfig> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Kubeconfig::default()),
        read => read.with_context(|| format!("Cannot read the kubeconfig {}", path.display()))?,
    };
    let instead = "Repair it, or give -n and --cluster.";
    ensure!(bytes.len() as u64 <= MAX_BYTES, "The kubeconfig {} is over 32 MiB. {instead}", path.display());
    // This follows a byte-order mark, also to the UTF-16 that PowerShell writes.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    // The parser's own message may quote a credential.
    serde_norway::from_str::<Option<Kubeconfig>>(&text).map(Option::unwrap_or_default).map_err(|error| {
        let line = error.location().map(|place| format!(" at line {}", place.line())).unwrap_or_default();
        anyhow!("{} is not a valid kubeconfig{line}. {instead}", path.display())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROD: &str = "current-context: prod\ncontexts:\n- name: prod\n  context: {namespace: shop-prod, user: me}\n\
        users:\n- name: me\n  user: {token: secret}\n";

    fn find_in(contents: &[&[u8]], name: Option<&str>) -> Result<Option<(String, Option<String>)>> {
        let folder = tempfile::tempdir()?;
        let mut files = vec![folder.path().join("missing"), PathBuf::new()];
        for (number, content) in contents.iter().enumerate() {
            let path = folder.path().join(number.to_string());
            std::fs::write(&path, content)?;
            files.push(path);
        }
        Ok(find(&files, name)?.map(|context| (context.name, context.namespace)))
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let windows = format!("\u{feff}{}", PROD.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let json =
            r#"{"current-context": "prod", "contexts": [{"name": "prod", "context": {"namespace": "shop-prod"}}]}"#;
        for content in [PROD.as_bytes(), windows.as_bytes(), &utf16, json.as_bytes()] {
            assert_eq!(find_in(&[content], None).unwrap(), Some(("prod".into(), Some("shop-prod".into()))));
        }
    }

    #[test]
    fn of_a_list_the_first_file_that_sets_a_value_wins() {
        let later = b"current-context: dev\ncontexts:\n- {name: prod, context: {namespace: other}}\n- {name: dev}";
        let list = [b"", &b"current-context: ''\ncontexts: null"[..], PROD.as_bytes(), later];
        assert_eq!(find_in(&list, None).unwrap(), Some(("prod".into(), Some("shop-prod".into()))));
        assert_eq!(find_in(&list, Some("dev")).unwrap(), Some(("dev".into(), None)));
        assert!(find_in(&list, Some("test")).unwrap_err().to_string().starts_with("There is no context \"test\"."));
        assert_eq!(find_in(&[], None).unwrap(), None);
    }

    #[test]
    fn the_flag_goes_before_the_variable_and_that_before_the_home_folder() {
        let (list, home) = (env::join_paths(["a", "b"]).ok(), || Some(PathBuf::from("home")));
        assert_eq!(files(Some(Path::new("flag")), list.clone(), home()), [Path::new("flag")]);
        assert_eq!(files(None, list, home()), ["a", "b"].map(Path::new));
        assert_eq!(files(None, Some("".into()), home()), [Path::new("home/.kube/config")]);
    }

    #[test]
    fn an_error_gives_the_line_and_quotes_nothing() {
        let message = find_in(&[b"kind: Config\ncontexts: secret"], None).unwrap_err().to_string();
        assert!(message.contains("is not a valid kubeconfig at line 2") && !message.contains("secret"), "{message}");
    }
}
