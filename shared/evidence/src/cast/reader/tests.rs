use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::cast::writer;

const V2: &str = "{\"version\":2,\"width\":80,\"height\":24}\n";
const V3: &str = "{\"version\":3,\"term\":{\"cols\":80,\"rows\":24}}\n";

impl Listener for Vec<String> {
    fn entry(&mut self, _: u64, millis: u32, entry: Entry<'_>) {
        self.push(format!("{millis} {entry:?}"));
    }

    fn fault(&mut self, line: u64, fault: Fault) {
        self.push(format!("line {line} {fault}"));
    }
}

/// Everything that the reader gives after the header.
fn read_in_pieces(file: &[u8], piece: usize) -> Result<Vec<String>, Unreadable> {
    let (mut reader, mut heard) = (Reader::default(), Vec::new());
    file.chunks(piece).try_for_each(|bytes| reader.push(bytes, &mut heard))?;
    reader.finish(&mut heard)?;
    Ok(heard.split_off(1))
}

fn read(file: &str) -> Vec<String> {
    read_in_pieces(file.as_bytes(), 4096).unwrap()
}

#[test]
fn v2_counts_from_the_start_and_v3_from_the_last_event() {
    let events = "[1,\"o\",\"a\"]\n[1.5,\"r\",\"100x30\"]\n";
    assert_eq!(read(&format!("{V2}{events}")), ["1000 Output(\"a\")", "1500 Size { cols: 100, rows: 30 }"]);
    assert_eq!(read(&format!("{V3}# note\n{events}")), ["1000 Output(\"a\")", "2500 Size { cols: 100, rows: 30 }"]);
}

#[test]
fn small_steps_add_up_and_time_never_goes_back() {
    assert_eq!(read(&(V3.to_owned() + &"[0.0004,\"x\",\"0\"]\n".repeat(10)))[9], "4 Other");
    assert_eq!(read(&format!("{V2}[2,\"i\",\"a\"]\n[1,\"m\",\"b\"]\n")), ["2000 Input(\"a\")", "2000 Marker(\"b\")"]);
}

#[test]
fn a_bom_crlf_blank_lines_unknown_codes_and_no_last_newline_are_no_damage() {
    let file = format!("\u{feff}{V2}\n [1,\"z\",{{\"any\":1}}] \n[2,\"o\",\"a\"]").replace('\n', "\r\n");
    assert_eq!(read(&file), ["1000 Other", "2000 Output(\"a\")"]);
}

#[test]
fn a_bad_line_is_named_and_the_rest_is_read() {
    let long = format!("[1,\"o\",\"{}\"]", "x".repeat(MAX_LINE_BYTES));
    for (line, fault) in [
        ("[1,\"o\"", Fault::NotAnEvent),
        ("[1,\"o\",7]", Fault::NotAnEvent),
        ("# only v3 has comments", Fault::NotAnEvent),
        ("[-1,\"o\",\"a\"]", Fault::BadTime),
        ("[1e300,\"o\",\"a\"]", Fault::BadTime),
        ("[1,\"r\",\"0x24\"]", Fault::BadSize),
        ("[1,\"r\",\"wide\"]", Fault::BadSize),
        (&long, Fault::TooLong),
    ] {
        let heard = read(&format!("{V2}{line}\n[2,\"o\",\"b\"]\n[3,\"o\",\"cu"));
        assert_eq!(heard, [&format!("line 2 {fault}"), "2000 Output(\"b\")", "line 4 is cut short"]);
    }
    assert_eq!(read(V2), ["line 1 is a header that no event follows"]);
}

#[test]
fn a_file_that_cannot_be_played_is_refused_by_name() {
    for (file, refusal) in [
        (&b" \n"[..], Unreadable::Empty),
        (b"{\n  \"version\": 1,\n", Unreadable::Version1),
        (b"{\"version\":1,\"width\":80,\"height\":24,\"stdout\":[]}", Unreadable::Version1),
        (b"{\"version\":4}\n", Unreadable::Version(4)),
        (b"\x1f\x8b\x08", Unreadable::Compressed),
        (b"\xff\xfe{\0", Unreadable::Utf16),
        (b"[2,80,24,null]\n", Unreadable::NoHeader(1)),
        (b"{\"version\":2,\"width\":-80,\"height\":24}\n", Unreadable::NoSize(1)),
        (b"\n{\"version\":3,\"width\":80,\"height\":24}\n", Unreadable::NoSize(2)),
        (&vec![b'{'; MAX_LINE_BYTES + 1], Unreadable::NoHeader(1)),
    ] {
        assert_eq!(read_in_pieces(file, 4096), Err(refusal));
    }
}

proptest! {
    #![proptest_config(tower_rules::fixtures::seeded())]

    #[test]
    fn what_the_writer_wrote_is_read_however_it_is_split(texts in vec(".{0,12}", 1..8), piece in 1..40usize) {
        let mut file = V2.as_bytes().to_vec();
        texts.iter().for_each(|text| writer::output(&mut file, 7000, text.as_bytes()));
        let expected: Vec<_> = texts.iter().map(|text| format!("7 Output({text:?})")).collect();
        prop_assert_eq!(read_in_pieces(&file, piece), Ok(expected));
    }

    #[test]
    fn damage_reads_alike_however_it_is_split(rest in "(\\[1,\"[or]\",\"|\"\\]|\n|2x3|.){0,30}", piece in 1..9usize) {
        let file = V3.to_owned() + &rest;
        prop_assert_eq!(read_in_pieces(file.as_bytes(), piece), Ok(read(&file)));
    }
}
