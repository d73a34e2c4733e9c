//! Inputs that are not UTF-8, or not text.

use jet_formats::InputFormat::{Csv, Lines};
use jet_formats::{Encoding, ReadOptions};
use serde_json::json;

use crate::support::*;

fn encoded(label: &str, rows: &[&str]) -> (&'static Encoding, Vec<u8>) {
    let encoding = Encoding::for_label(label.as_bytes()).unwrap();
    (encoding, encoding.encode(&format!("text\n{}\n", rows.join("\n"))).0.into_owned())
}

#[test]
fn a_legacy_encoding_is_read_as_written_with_a_warning() {
    let cases: [(&str, &[&str]); 6] = [
        ("windows-1252", &["NESTLÉ’s tin", "Größe", "½ off – 5 €", "Voilà… ça va"]),
        ("windows-1252", &["It cost £5"; 100]),
        ("windows-1252", &["“Fine”"]),
        ("windows-1251", &["Где мой заказ?", "да", "Посылка пришла вовремя"]),
        ("shift_jis", &["注文はどこですか", "ありがとうございました"]),
        ("gbk", &["我的订单在哪里", "谢谢你们的帮助，包裹已经收到了"]),
    ];
    for (label, rows) in cases {
        let (encoding, table) = encoded(label, rows);
        let said = said(|| assert_eq!(states(&table, as_states(Csv)), json!(rows), "{label}"));
        assert!(said.contains(encoding.name()) && said.contains("`input_encoding`"), "{said}");
    }
}

#[test]
fn too_little_to_tell_the_encoding_by_is_refused_until_it_is_named() {
    for (label, text) in [("windows-1251", "да"), ("koi8-r", "нет"), ("windows-1253", "ναι")]
    {
        let (encoding, table) = encoded(label, &[text, "ok"]);
        let rows = read(&table[..], as_states(Csv));
        assert!(message(&rows[0]).contains("`input_encoding`"), "{label}");
        let named = ReadOptions { encoding: Some(encoding), ..as_states(Csv) };
        assert_eq!(states(&table, named), json!([text, "ok"]));
    }
}

#[test]
fn an_encoding_that_lacks_some_of_the_bytes_is_not_guessed() {
    let dos = b"text\nIch m\x94chte mein Geld zur\x81ck\nGr\x81\xE1e aus M\x81nchen\n";
    assert_eq!(states(dos, as_states(Csv)), json!(["!", "!"]));
}

#[test]
fn the_encoding_is_found_however_late_it_shows() {
    let text = ["plain\n".repeat(100_000).as_bytes(), b"caf\xE9\n"].concat();
    assert_eq!(state(read(&text[..], as_states(Lines)).last().unwrap()), "café");
}

#[test]
fn damage_in_utf8_fails_its_row_alone() {
    assert_eq!(states(b"\xEF\xBB\xBFtext\ncaf\xE9\nok", as_states(Csv)), json!(["!", "ok"]));
    assert_eq!(states(b"text\ncaf\xC3\ncaf\xC3\xA9\n", as_states(Csv)), json!(["!", "café"]));
}

#[test]
fn damaged_utf16_gets_a_warning_and_spares_the_other_rows() {
    let text = format!("\u{FEFF}{}\n{}\n", request("X"), request("ok"));
    let units = text.encode_utf16().map(|unit| if unit == u16::from(b'X') { 0xD83D } else { unit });
    let bytes: Vec<u8> = units.flat_map(u16::to_le_bytes).collect();
    for bytes in [&bytes[..], &bytes[2..]] {
        let said = said(|| assert_eq!(states(bytes, as_requests()), json!(["\u{FFFD}", "ok"])));
        assert!(said.contains("damaged character"), "{said}");
    }
}

#[test]
fn a_file_that_is_not_text_is_named_for_what_it_is() {
    for (start, name) in [
        (&b"PK\x03\x04"[..], "workbook"),
        (b"\x1F\x8B\x08", "gzip"),
        (b"\xFD7zXZ\0\0\x04", "xz"),
        (b"BZh91AY&SY", "bzip2"),
        (b"ARROW1\0\0", "Arrow"),
        (b"\xFF\xFF\xFF\xFF\x78\0\0\0", "Arrow"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"\xFF\xFE\0\0", "UTF-32"),
    ] {
        for options in [as_requests(), as_states(Csv), as_states(Lines)] {
            let cause = read_saved("rows", start, options).unwrap_err().to_string();
            assert!(cause.to_lowercase().contains(&name.to_lowercase()), "{name}: {cause}");
        }
    }
}

#[test]
fn one_cut_character_fails_its_row_and_is_never_read_as_another_script() {
    for text in ["你好", "да нет", "ναι", "😀😀"] {
        let cut = &text.as_bytes()[..text.len() - 1];
        let table = [b"text\nhello\n", cut, b"\nok\n"].concat();
        let rows = read(&table[..], as_states(Csv));
        assert_eq!(
            Vec::from_iter(rows.iter().map(|it| it.content.is_ok())),
            [true, false, true],
            "{text}"
        );
    }
}
