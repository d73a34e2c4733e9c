//! Request files, tables and plain files.

use std::io::{self, Read};

use jet_core::wire::{self, Mode, Rejected};
use jet_core::{Error, ErrorCode, ImageLimits, Question};
use jet_formats::{
    Columns, Header, ImageLoader, InputFormat, OutputFormat, Questions, ReadOptions, Row,
    RowEncoder, RowLog, Rows, Split, match_finished, read_questions,
};

/// Low enough for a short input to pass it.
const SMALL_LINE_LIMIT: usize = 200;

/// Reads the input as a file of requests, and as a questions file.
pub fn requests(data: &[u8]) -> bool {
    let whole = ReadOptions::requests(Mode::Text);
    let limited = ReadOptions {
        format: InputFormat::Json,
        max_line_bytes: SMALL_LINE_LIMIT,
        ..ReadOptions::requests(Mode::Multimodal)
    };
    let accepted = [whole, limited].map(|options| check_rows(data, &options));
    read_questions(data).is_ok() || accepted.contains(&true)
}

/// Reads the input as rows of states, in every format.
pub fn tables(data: &[u8]) -> bool {
    let questions = Questions::from([("spam".to_owned(), Question::noul("Is it spam?"))]);
    let states = |format| ReadOptions::states(format, questions.clone());
    let columns = Columns {
        labels: vec!["spam=label".parse().expect("any text is a label column")],
        id: Some("id".to_owned()),
        ..Columns::default()
    };
    [
        states(InputFormat::Csv),
        ReadOptions { columns: columns.clone(), ..states(InputFormat::Csv) },
        ReadOptions {
            header: Header::Absent,
            max_line_bytes: SMALL_LINE_LIMIT,
            ..states(InputFormat::Tsv)
        },
        ReadOptions { columns, ..states(InputFormat::Jsonl) },
        ReadOptions { split: Some(Split::Paragraphs), ..states(InputFormat::Lines) },
        ReadOptions { split: Some(Split::Null), ..states(InputFormat::Lines) },
        states(InputFormat::Mbox),
        ReadOptions { max_line_bytes: SMALL_LINE_LIMIT, ..states(InputFormat::Lines) },
    ]
    .map(|options| check_rows(data, &options))
    .contains(&true)
}

/// What a reader made of an input.
#[derive(Debug, Default, PartialEq)]
struct Reading {
    header: Vec<String>,
    rows: Vec<Row>,
    refusal: Option<String>,
}

impl Reading {
    fn of(source: impl Read, options: &ReadOptions) -> Self {
        let mut reading = Self::default();
        reading.refusal = reading.fill(source, options).err().map(|error| error.to_string());
        reading
    }

    fn fill(&mut self, source: impl Read, options: &ReadOptions) -> io::Result<()> {
        let mut rows = Rows::open(source, options.clone())?;
        self.header = rows.header().to_vec();
        rows.try_for_each(|row| row.map(|row| self.rows.push(row)))
    }
}

/// A pipe that delivers three bytes at a time, and so splits characters and line ends.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(3).read(buffer)
    }
}

fn check_rows(data: &[u8], options: &ReadOptions) -> bool {
    let reading = Reading::of(data, options);
    assert_eq!(reading, Reading::of(Trickle(data), options), "a file and a pipe read differently");
    assert!(reading.rows.is_sorted_by_key(|row| row.line), "line numbers go back");
    for row in &reading.rows {
        assert_eq!(row.cells.len(), reading.header.len(), "cells and header differ in {row:?}");
        match &row.content {
            Ok(envelope) => wire::validate(&envelope.request).expect("accepted requests are valid"),
            Err(Rejected { error, .. }) => {
                assert!(error.message().starts_with(&format!("line {}: ", row.line)), "{error}");
            }
        }
    }
    check_resuming(&reading, &RowEncoder::json_lines());
    if let Some(questions) = &options.questions {
        let format =
            if data.len().is_multiple_of(2) { OutputFormat::Csv } else { OutputFormat::Tsv };
        check_resuming(
            &reading,
            &RowEncoder::new(format, &reading.header, questions, Default::default()),
        );
    }
    reading.rows.iter().any(|row| row.content.is_ok())
}

/// Whatever the cells and messages hold, `--resume` must know the rows that were written.
fn check_resuming(reading: &Reading, encoder: &RowEncoder) {
    let mut output = encoder.header();
    for row in &reading.rows {
        let rejected = row.content.clone().err().unwrap_or_else(|| Rejected {
            request_id: None,
            error: Error::new(ErrorCode::InferenceFailed, "no model")
                .at(format!("line {}", row.line)),
        });
        output.extend(encoder.row(&row.cells, &Err(rejected)));
    }
    let loader = ImageLoader::inline_only(ImageLimits { max_images: 1, max_bytes: 1 << 10 });
    let input = reading.rows.iter().cloned().map(Ok);
    let finished =
        match_finished(output.as_slice(), encoder, input, &loader, &mut RowLog::default())
            .expect("Jet reads its own output");
    assert_eq!((finished.rows, finished.bytes), (reading.rows.len() as u64, output.len() as u64));
}
