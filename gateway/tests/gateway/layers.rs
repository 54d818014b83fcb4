//! The gateway's layers, checked on its source. docs/architecture.md describes them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

struct SourceFile {
    /// Under `src`.
    path: PathBuf,
    /// The top-level module that it belongs to.
    module: String,
    /// Without its comments and its unit tests.
    code: String,
}

fn source_files() -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut files, mut folders) = (Vec::new(), vec![root.clone()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
                continue;
            }
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
            let path = path.strip_prefix(&root).unwrap().to_owned();
            let module = path.with_extension("").iter().next().unwrap().to_string_lossy().into_owned();
            files.push(SourceFile { path, module, code });
        }
    }
    files.retain(|file| !["lib", "main"].contains(&&*file.module));
    files
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|character: char| !character.is_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

/// The first name of each path that starts with `crate::`, also inside a `use crate::{..}`.
fn imports(code: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for rest in code.split("crate::").skip(1) {
        names.extend(words(rest).next());
        let mut depth = 0;
        for (index, character) in rest.char_indices() {
            match character {
                '{' => depth += 1,
                '}' => depth -= 1,
                ',' if depth == 1 && !rest[index + 1..].trim_start().starts_with('}') => {
                    names.extend(words(&rest[index..]).next());
                }
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }
    names
}

/// What remains when modules that import none of the others are taken away, again and again: the cycles, and their users.
fn cyclic_part(mut graph: BTreeMap<String, BTreeSet<String>>) -> BTreeMap<String, BTreeSet<String>> {
    loop {
        let remaining: BTreeSet<_> = graph.keys().cloned().collect();
        graph.retain(|module, imports| {
            imports.retain(|import| import != module && remaining.contains(import));
            !imports.is_empty()
        });
        if graph.len() == remaining.len() {
            return graph;
        }
    }
}

#[test]
fn the_reader_finds_grouped_imports_and_cycles() {
    let code = "use crate::{\n a::{x, y},\n b,\n};\nuse crate::c::{z, w};\nfn f() { crate::d::g(1, e) }";
    assert_eq!(Vec::from_iter(imports(code)), ["a", "b", "c", "d"]);
    let graph = |edges: [(&str, &str); 3]| edges.map(|(from, to)| (from.into(), [to.into()].into())).into();
    assert_eq!(cyclic_part(graph([("a", "b"), ("b", "c"), ("c", "c")])).len(), 0);
    assert_eq!(cyclic_part(graph([("a", "b"), ("b", "c"), ("c", "a")])).len(), 3);
}

#[test]
fn the_top_level_modules_have_no_import_cycle() {
    let files = source_files();
    let mut graph = BTreeMap::<_, BTreeSet<_>>::new();
    for SourceFile { path, module, code } in &files {
        let way_to_the_root = "super::".repeat(path.iter().count());
        assert!(!code.contains(&way_to_the_root), "{path:?} must name other modules through `crate::`");
        // The root re-exports `App` from `app` and `Clock` from `clock`.
        graph.entry(module.clone()).or_default().extend(imports(code).into_iter().map(str::to_lowercase));
    }
    assert!(graph["api"].contains("sessions") && graph["sessions"].contains("db"), "{graph:#?}");
    assert_eq!(cyclic_part(graph), BTreeMap::new());
}

#[test]
fn only_db_knows_sql_and_only_api_knows_http() {
    let files = source_files();
    for (word, owner) in [("sqlx", "db"), ("axum", "api"), ("StatusCode", "api")] {
        let users = files.iter().filter(|file| words(&file.code).any(|found| found == word));
        let (own, others): (Vec<_>, Vec<_>) = users.partition(|file| file.module == owner);
        assert!(!own.is_empty(), "{owner} no longer names {word}");
        assert_eq!(others.iter().map(|file| file.path.to_str().unwrap()).collect::<Vec<_>>(), [""; 0], "{word}");
    }
}

#[test]
fn kube_terminal_and_recording_never_name_app() {
    let files = source_files();
    for module in ["kube", "terminal", "recording"] {
        let own: Vec<_> = files.iter().filter(|file| file.module == module).collect();
        assert!(!own.is_empty(), "there is no module {module}");
        for file in own {
            assert!(words(&file.code).all(|word| word != "App"), "{:?} names App", file.path);
        }
    }
}
