//! Tables of awkward but valid text, written in every dialect and read back.

use std::io;

use csv::QuoteStyle;
use jet_formats::InputFormat::{Csv, Tsv};
use jet_formats::{Header, Quotes, ReadOptions, Row, Rows};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::*;

const NAMES: [&[&str]; 7] = [
    &["text"],
    &["What did you think"],
    &["id", "text"],
    &["Name:", "Comment"],
    &["Name, first", "Remark"],
    &["id", "text", ""],
    &["one", "two", "three", "four"],
];
const PHRASES: [&str; 14] = [
    "Fine",
    "Late, again",
    "Thanks ;)",
    "a|b",
    "5\" screen",
    "\"So\" he said",
    "\"",
    "Trace:\n\tat main",
    "two\n\nparagraphs",
    "C:\\temp\\",
    "# 1 fan",
    "café",
    "1,50",
    "",
];

#[derive(Clone, Debug)]
struct Table {
    names: &'static [&'static str],
    /// `None` is a blank line.
    records: Vec<Option<Vec<String>>>,
    delimiter: u8,
    style: QuoteStyle,
    quotes: Quotes,
}

fn tables() -> impl Strategy<Value = Table> {
    select(&NAMES[..]).prop_flat_map(|names| {
        let phrase = select(&PHRASES[..]).prop_map(str::to_owned);
        let cell = prop_oneof![phrase, r#"[a1",;|\t\n\\ é=#:]{0,6}"#];
        let record = prop::option::weighted(0.9, prop::collection::vec(cell, names.len()));
        let styles = vec![QuoteStyle::Necessary, QuoteStyle::Always, QuoteStyle::NonNumeric];
        let quotes = vec![Quotes::Doubled, Quotes::Doubled, Quotes::Backslash];
        (prop::collection::vec(record, 0..8), select(&b",;\t|"[..]), select(styles), select(quotes))
            .prop_map(move |(records, delimiter, style, quotes)| Table {
                names,
                records,
                delimiter,
                style,
                quotes,
            })
    })
}

impl Table {
    fn line(&self, cells: &[impl AsRef<str>]) -> String {
        let is_doubled = self.quotes == Quotes::Doubled;
        // The crate's writer escapes quotes, and leaves backslashes to its caller.
        let escaped = |cell: &str| if is_doubled { cell.into() } else { cell.replace('\\', r"\\") };
        let mut builder = csv::WriterBuilder::new();
        builder.delimiter(self.delimiter).quote_style(self.style).double_quote(is_doubled);
        let mut writer = builder.from_writer(vec![]);
        writer.write_record(cells.iter().map(|cell| escaped(cell.as_ref()))).unwrap();
        String::from_utf8(writer.into_inner().unwrap()).unwrap()
    }

    fn text(&self) -> String {
        let line =
            |record: &Option<Vec<_>>| record.as_ref().map_or("\n".into(), |it| self.line(it));
        self.line(self.names) + &self.records.iter().map(line).collect::<String>()
    }

    /// Each record that holds any text, with its line, and the number of the other records' lines.
    fn expected(&self) -> (Vec<(u64, Vec<String>)>, u64) {
        let (mut rows, mut skipped, mut line) = (Vec::new(), 0, 2);
        for cells in self.records.iter().map(|it| it.clone().unwrap_or_default()) {
            let lines = 1 + cells.concat().matches('\n').count() as u64;
            match cells.concat().trim() {
                "" => skipped += lines,
                _ => rows.push((line, cells)),
            }
            line += lines;
        }
        (rows, skipped)
    }

    fn unaided(&self) -> ReadOptions {
        as_states(if self.delimiter == b'\t' { Tsv } else { Csv })
    }

    fn with_every_flag(&self) -> ReadOptions {
        let delimiter = self.delimiter.try_into().ok();
        ReadOptions { delimiter, quotes: self.quotes, header: Header::OnLine(1), ..self.unaided() }
    }
}

fn read_all(source: impl io::Read, options: ReadOptions) -> io::Result<(Vec<Row>, u64)> {
    let mut rows = Rows::open(source, options)?;
    Ok((rows.by_ref().collect::<io::Result<_>>()?, rows.skipped().total()))
}

fn placed(rows: &[Row]) -> Vec<(u64, Vec<String>)> {
    rows.iter().map(|row| (row.line, plain_cells(row))).collect()
}

fn names_a_flag(message: &str) -> bool {
    ["`delimiter", "`header_line", "`quotes"].iter().any(|flag| message.contains(flag))
}

/// Why rows failed, apart from having no text to judge.
fn failures(rows: &[Row]) -> Vec<&str> {
    let failed = rows.iter().filter(|row| row.content.is_err()).map(message);
    failed.filter(|message| !message.contains("neither text nor")).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn with_its_flags_any_table_is_read_back_exactly(table in tables(), step in 1_usize..40) {
        let (wanted, wanted_skipped) = table.expected();
        // The last line is never blank, since some forms drop its line end.
        for bytes in saved_forms(&(table.text() + &table.line(&["end"]))) {
            let (mut rows, skipped) = read_all(Trickle(&bytes, step), table.with_every_flag()).unwrap();
            prop_assert_eq!(&rows.pop().unwrap().cells[0], "end");
            prop_assert_eq!((&placed(&rows), skipped), (&wanted, wanted_skipped));
            prop_assert_eq!(failures(&rows), [""; 0]);
        }
    }

    #[test]
    fn unaided_any_table_is_read_back_exactly_or_refused_by_name(table in tables()) {
        let text = table.text();
        // An escaped backslash is also plain CSV for two of them, and only a flag can tell.
        prop_assume!(table.quotes == Quotes::Doubled || !text.contains(r"\\"));
        match read_all(text.as_bytes(), table.unaided()) {
            Err(refusal) => prop_assert!(names_a_flag(&refusal.to_string()), "{}", refusal),
            Ok((rows, skipped)) => {
                prop_assert_eq!((placed(&rows), skipped), table.expected(), "{:?}", text);
                prop_assert!(failures(&rows).into_iter().all(names_a_flag), "{:?}", text);
            }
        }
    }
}
