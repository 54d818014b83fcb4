use std::io::Read;

use super::*;

fn evidence_file(cast: &[u8]) -> Vec<u8> {
    let Wrapping { before, after } = wrap(b"record", b"bundle", cast.len() as u64, 1);
    [&before, cast, &after].concat()
}

fn tar_of(entries: &[(&str, EntryType, usize)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, size) in entries {
        let mut header = header(name, size as u64, 1);
        header.set_entry_type(kind);
        header.set_cksum();
        builder.append(&header, &vec![b'x'; size][..]).unwrap();
    }
    builder.into_inner().unwrap()
}

fn unpack(file: &[u8], piece: usize) -> Result<(Unpacked, Vec<u8>), ArchiveError> {
    let (mut unpacker, mut cast) = (Unpacker::default(), Vec::new());
    for bytes in file.chunks(piece) {
        unpacker.push(bytes, |bytes| cast.extend(bytes))?;
    }
    Ok((unpacker.finish()?, cast))
}

#[test]
fn what_is_wrapped_unpacks_however_it_is_cut() {
    for size in [0, 1, 511, 512, 513, 5000] {
        let cast: Vec<u8> = (0..size).map(|n| n as u8).collect();
        let files = Unpacked { record: "record".into(), bundle: "bundle".into(), cast_sha256: Digest::of(&cast) };
        for piece in [1, 7, 512, 513, usize::MAX] {
            assert_eq!(unpack(&evidence_file(&cast), piece), Ok((files.clone(), cast.clone())));
        }
    }
}

#[test]
fn another_reader_finds_the_same_files() {
    let file = evidence_file(b"cast");
    let mut found = Vec::new();
    for entry in tar::Archive::new(&file[..]).entries().unwrap() {
        let mut entry = entry.unwrap();
        let mut text = format!("{}=", entry.path().unwrap().display());
        entry.read_to_string(&mut text).unwrap();
        found.push(text);
    }
    assert_eq!(found, ["record.json=record", "record.sigstore.json=bundle", "session.cast=cast"]);
}

#[test]
fn anything_but_the_three_files_is_refused() {
    let [record, bundle, cast] = FILES.map(|name| (name, EntryType::Regular, 3));
    let repacked = [("./", EntryType::Directory, 0), ("./session.cast", EntryType::Regular, 3), bundle, record];
    assert!(unpack(&tar_of(&repacked), 100).is_ok());

    let refused = |file: Vec<u8>| unpack(&file, 100).unwrap_err();
    let link = (CAST_FILE, EntryType::Symlink, 0);
    let huge = (RECORD_FILE, EntryType::Regular, MAX_DOCUMENT_BYTES + 1);
    assert_eq!(refused(tar_of(&[record, bundle])), ArchiveError::Missing(CAST_FILE));
    assert_eq!(refused(tar_of(&[record, bundle, cast, cast])), ArchiveError::Repeated(CAST_FILE));
    assert_eq!(refused(tar_of(&[record, bundle, link])), ArchiveError::Unexpected(CAST_FILE.into()));
    assert_eq!(refused(tar_of(&[("../x", EntryType::Regular, 1)])), ArchiveError::Unexpected("../x".into()));
    assert_eq!(refused(tar_of(&[huge])), ArchiveError::TooLarge(RECORD_FILE));
    assert_eq!(refused([evidence_file(b"a"), tar_of(&[cast])].concat()), ArchiveError::NotTar);
    assert_eq!(refused(evidence_file(&[1; 2000])[..3000].to_vec()), ArchiveError::CutShort);
    assert_eq!(refused(vec![b'{'; 2000]), ArchiveError::NotTar);
    assert_eq!(refused(Vec::new()), ArchiveError::NotTar);
}

/// An extended header with these records, as `tar` writes one on macOS and Python does anywhere.
fn pax(records: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_pax_extensions(records.iter().map(|&(key, value)| (key, value.as_bytes()))).unwrap();
    builder.get_ref().clone()
}

fn regular(names: &[&str]) -> Vec<u8> {
    tar_of(&names.iter().map(|&name| (name, EntryType::Regular, 3)).collect::<Vec<_>>())
}

#[test]
fn the_files_may_be_renamed_in_one_folder_among_what_archivers_add() {
    let folder = "INC-204/".repeat(20);
    let mut long_names = tar::Builder::new(Vec::new());
    for name in FILES {
        let mut header = Header::new_gnu();
        header.set_size(3);
        long_names.append_data(&mut header, format!("{folder}{name}"), &b"xxx"[..]).unwrap();
    }
    let in_folder = [
        ("./a/", EntryType::Directory, 0),
        ("./a/._record (1).json", EntryType::Regular, 700),
        ("./a/record (1).json", EntryType::Regular, 3),
        ("./a/.DS_Store", EntryType::Regular, 9),
        ("a/Record.sigstore (1).json", EntryType::Regular, 3),
        ("./a/tower-7f3a.cast", EntryType::Regular, 3),
    ];
    let extended = pax(&[("mtime", "1.5"), ("SCHILY.xattr.com.apple.quarantine", "q"), ("path", "é/record.json")]);
    for file in [
        tar_of(&in_folder),
        long_names.into_inner().unwrap(),
        [extended, regular(&["?", "é/record.sigstore.json", "é/session.cast"])].concat(),
    ] {
        let files = Unpacked { record: "xxx".into(), bundle: "xxx".into(), cast_sha256: Digest::of(b"xxx") };
        for piece in [1, 100, usize::MAX] {
            assert_eq!(unpack(&file, piece), Ok((files.clone(), b"xxx".to_vec())));
        }
    }
}

#[test]
fn nothing_passes_that_could_unpack_to_other_files_than_those_checked() {
    let refused = |file: Vec<u8>| unpack(&file, 100).unwrap_err();
    let unexpected = |what: &str| ArchiveError::Unexpected(what.into());
    assert_eq!(refused(regular(&["a/record.json", "b/session.cast"])), unexpected("b/session.cast"));
    assert_eq!(refused(regular(&["a/../record.json"])), unexpected("a/../record.json"));
    assert_eq!(refused(regular(&["/record.json"])), unexpected("/record.json"));
    assert_eq!(refused(regular(&["a/notes.txt"])), unexpected("a/notes.txt"));
    assert_eq!(refused(regular(&["record.json", "record (1).json"])), ArchiveError::Repeated(RECORD_FILE));
    assert_eq!(refused(tar_of(&[("._a", EntryType::Symlink, 0)])), unexpected("._a"));
    assert_eq!(refused([pax(&[("size", "1")]), regular(&FILES)].concat()), unexpected("size"));
    let hidden = [pax(&[("path", CAST_FILE)]), regular(&["._a", RECORD_FILE, BUNDLE_FILE, CAST_FILE])];
    assert_eq!(refused(hidden.concat()), ArchiveError::Repeated(CAST_FILE));
    let renamed_twice = [pax(&[("path", "a")]), pax(&[("path", RECORD_FILE)]), regular(&FILES)];
    assert_eq!(refused(renamed_twice.concat()), ArchiveError::NotTar);
    assert_eq!(refused([pax(&[("path", "a\0/record.json")]), regular(&FILES)].concat()), ArchiveError::NotTar);
}
