//! Tells the three files of evidence apart under the names that browsers and people give them.
//!
//! A name only says which check a file goes to. It proves nothing.

use super::{BUNDLE_FILE, CAST_FILE, RECORD_FILE};

/// The file that `name` stands for, such as [`RECORD_FILE`] for `record (1).json` or `INC-204 Record.json.txt`.
pub fn original(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    let has = |word| name.split(|c: char| !c.is_alphabetic()).any(|own| own == word);
    if is_clutter(&name) {
        None
    } else if has("cast") {
        Some(CAST_FILE)
    } else if has("sigstore") || has("bundle") {
        Some(BUNDLE_FILE)
    } else {
        has("record").then_some(RECORD_FILE)
    }
}

/// Whether a file manager or an archiver adds a file of this name by itself.
pub fn is_clutter(name: &str) -> bool {
    name.starts_with("._") || [".DS_Store", "Thumbs.db", "desktop.ini"].iter().any(|own| own.eq_ignore_ascii_case(name))
}

/// Puts three files in the order record, bundle, cast. The cast is the one that is left, whatever its name.
pub fn in_order<T>(mut files: Vec<T>, name: impl Fn(&T) -> String) -> Option<[T; 3]> {
    let mut take = |wanted| {
        let at = files.iter().position(|file| original(&name(file)) == Some(wanted))?;
        Some(files.remove(at))
    };
    let (record, bundle) = (take(RECORD_FILE)?, take(BUNDLE_FILE)?);
    let [cast] = files.try_into().ok()?;
    (!is_document(&name(&cast))).then_some([record, bundle, cast])
}

/// Whether `name` stands for the record or its bundle.
pub fn is_document(name: &str) -> bool {
    original(name).is_some_and(|file| file != CAST_FILE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_by_the_names_that_it_gets_on_the_way() {
        let names = [
            (RECORD_FILE, ["record (1).json", "record-2.json", "RECORD.JSON", "INC-204_record - Copy.json.txt"]),
            (
                BUNDLE_FILE,
                ["record.sigstore (1).json", "record (1).sigstore.json", "record.sigstore(3).json", "bundle"],
            ),
            (CAST_FILE, ["session (1).cast", "tower-7f3a.cast", "record.cast", "Session copy.CAST.txt"]),
        ];
        for (file, names) in names {
            assert_eq!(original(file), Some(file));
            assert_eq!(names.map(original), [Some(file); 4]);
        }
        assert_eq!(["recording.json", "broadcast.txt", "._record.json", ""].map(original), [None; 4]);
    }

    #[test]
    fn three_files_are_put_in_order_and_no_other_number() {
        let ordered = |names: &[&'static str]| in_order(names.to_vec(), |name| (*name).to_owned());
        assert_eq!(ordered(&["demo", BUNDLE_FILE, "record (1).json"]), Some(["record (1).json", BUNDLE_FILE, "demo"]));
        assert_eq!(ordered(&[RECORD_FILE, BUNDLE_FILE]), None);
        assert_eq!(ordered(&[RECORD_FILE, BUNDLE_FILE, "record (1).json"]), None);
        assert_eq!(ordered(&[RECORD_FILE, BUNDLE_FILE, CAST_FILE, "session (1).cast"]), None);
    }
}
