//! Files that are damaged, or that unpack to far more than their size.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use jet_formats::{InputFormat, Row};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::{as_states, by_name, fixtures, read_file, read_saved, seeded, state};

/// The cause, whether it fails the input or a row.
fn fault(rows: io::Result<Vec<Row>>) -> Option<String> {
    let of_row = |row: Row| row.content.err().map(|it| it.error.to_string());
    rows.map_or_else(|cause| Some(cause.to_string()), |rows| rows.into_iter().find_map(of_row))
}

fn packed(mut packer: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    packer.read_to_end(&mut bytes).unwrap();
    bytes
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn changed_bytes_cause_no_panic(file: Index, changes: Vec<(Index, u8)>) {
        let mut files = [fixtures("rows"), fixtures("documents")].concat();
        files.sort();
        let path = file.get(&files);
        let mut bytes = std::fs::read(path).unwrap();
        changes.iter().take(6).for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        let name = path.file_name().unwrap().to_str().unwrap();
        prop_assert!(fault(read_saved(name, bytes, by_name(path))).is_none_or(|it| !it.is_empty()));
    }
}

#[test]
fn a_file_that_is_cut_off_fails_or_has_lost_nothing() {
    for path in [fixtures("rows"), fixtures("documents")].concat() {
        let (name, bytes) =
            (path.file_name().unwrap().to_str().unwrap(), std::fs::read(&path).unwrap());
        if ![".csv", "html", ".htm", ".eml", "host"].iter().any(|text| name.ends_with(text)) {
            let states = |rows: &[Row]| rows.iter().map(state).collect::<Vec<_>>();
            let whole = states(&read_file(&path, by_name(&path)).unwrap());
            for share in [3, 7, 9] {
                let cut = read_saved(name, &bytes[..bytes.len() * share / 10], by_name(&path));
                let is_whole = cut.as_ref().is_ok_and(|rows| states(rows) == whole);
                assert!(is_whole || fault(cut).is_some(), "{name} at {share}");
            }
        }
    }
}

#[test]
fn what_unpacks_past_the_limit_is_refused() {
    let spaces = || io::repeat(b' ').take(257 << 20);
    let gzip = packed(GzEncoder::new(spaces().take(1 << 20), Compression::best())).repeat(300);
    let stream = packed(ZlibEncoder::new(spaces(), Compression::fast()));
    let pdf = [b"%PDF-1.4\n1 0 obj\n<< /Filter /FlateDecode >>\nstream\n", &stream[..]].concat();
    let archive = |part: &str| {
        let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
        zip.start_file(part, zip::write::SimpleFileOptions::default().compression_level(Some(1)))
            .unwrap();
        io::copy(&mut spaces(), &mut zip).unwrap();
        zip.flush().unwrap();
        zip.finish().unwrap().into_inner()
    };
    let repeated = |rows: &str| {
        let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
        let sheet = format!("<table:table>{rows}</table:table>");
        for (part, text) in [
            ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
            ("content.xml", &sheet),
        ] {
            zip.start_file(part, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap().into_inner()
    };
    let row = |down, across, text: &str| {
        format!(
            r#"<table:table-row table:number-rows-repeated="{down}"><table:table-cell office:value-type="string"
            table:number-columns-repeated="{across}">{text}</table:table-cell></table:table-row>"#
        )
    };
    let files = [
        ("wide.ods", repeated(&row(90_000, 1000, "x"))),
        ("long.ods", repeated(&row(90_000, 1, &"x".repeat(4000)))),
        ("a.log.gz", gzip.clone()),
        ("a.html.gz", gzip),
        ("a.pdf", pdf),
        ("a.docx", archive("word/document.xml")),
        ("a.xlsx", archive("xl/workbook.xml")),
    ];
    for (name, bytes) in files {
        let cause = fault(read_saved(name, bytes, as_states(InputFormat::Lines))).unwrap();
        assert!(cause.contains("more than the limit of 256 MiB"), "{name}: {cause}");
    }
}
