//! An input of any format as one iterator of rows.

use std::io::{self, Read};

use jet_core::wire::{self, Mode, Rejected};
use jet_core::{ErrorCode, Setting, phrase};

use crate::columns::{RequestMaker, Roles};
use crate::faults::{not_text, rejected, too_long, unusable};
use crate::framing::{Document, Framer, Lists};
use crate::legacy::LegacyText;
use crate::options::{Columns, Header, InputFormat, ReadOptions};
use crate::row::Row;
use crate::table::Table;
use crate::text::{Text, Wait};
use crate::values::Values;

/// The rows of an input. An `Err` means that the input itself failed, and is the last item.
///
/// A source that is a stream may return `WouldBlock` when its writer has been silent for a while.
/// The reader then stops waiting for lookahead that it could use but does not need, and otherwise
/// just asks again.
pub struct Rows<R> {
    text: Text<R>,
    reader: Reader,
    header: Vec<String>,
    max_bytes: usize,
    has_failed: bool,
}

enum Reader {
    Requests(Framer, Mode),
    Values(Framer, Values),
    Table(Table),
    Lines(RequestMaker, LegacyText),
}

impl<R: Read> Rows<R> {
    /// Reads a table's header, and nothing of any other input.
    pub fn open(source: R, options: ReadOptions) -> io::Result<Self> {
        let mut text = Text::new(source, options.encoding);
        let max_bytes = options.max_line_bytes;
        let reader = choose_reader(&mut text, options)?;
        let header = match &reader {
            Reader::Requests(..) => Vec::new(),
            Reader::Values(..) | Reader::Lines(..) => vec!["input".to_owned()],
            Reader::Table(table) => table.header().to_vec(),
        };
        Ok(Self { text, reader, header, max_bytes, has_failed: false })
    }

    /// Reads the first bytes now, to learn early of an input that is not text.
    pub fn check_start(&mut self) -> io::Result<()> {
        self.text.peek(0).map(drop)
    }

    /// The names of the rows' cells. Whole requests have none.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// About how many bytes of the source the rows so far took up.
    pub fn bytes_consumed(&self) -> u64 {
        self.text.bytes_consumed()
    }

    fn read(&mut self) -> io::Result<Option<Row>> {
        let (text, max_bytes) = (&mut self.text, self.max_bytes);
        Ok(match &mut self.reader {
            Reader::Requests(framer, mode) => framer.next(text)?.map(|(line, document)| {
                let content = match document {
                    Document::Bytes(bytes) => wire::parse(&bytes, *mode),
                    Document::TooLong(start) => {
                        let request_id =
                            wire::parse(&start, *mode).err().and_then(|r| r.request_id);
                        Err(Rejected { request_id, ..too_long(max_bytes) })
                    }
                    Document::UnclosedArray => Err(unclosed_array()),
                };
                Row { line, content, cells: Vec::new() }
            }),
            Reader::Values(framer, values) => framer.next(text)?.map(|(line, document)| {
                let (content, cell) = match document {
                    Document::Bytes(bytes) => values.read(&bytes),
                    Document::TooLong(_) => (Err(too_long(max_bytes)), String::new()),
                    Document::UnclosedArray => (Err(unclosed_array()), String::new()),
                };
                Row { line, content, cells: vec![cell] }
            }),
            Reader::Table(table) => table.next(text)?,
            Reader::Lines(maker, legacy) => read_line(text, maker, legacy, max_bytes)?,
        })
    }
}

impl<R: Read> Iterator for Rows<R> {
    type Item = io::Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        let row = self.read().transpose()?;
        self.has_failed = row.is_err();
        Some(row.map(|row| {
            let place =
                |r: Rejected| Rejected { error: r.error.at(format!("line {}", row.line)), ..r };
            Row { content: row.content.map_err(place), ..row }
        }))
    }
}

fn choose_reader(text: &mut Text<impl Read>, options: ReadOptions) -> io::Result<Reader> {
    use InputFormat::{Csv, Json, Jsonl, Lines, Tsv};
    let ReadOptions { mode, format, questions, columns, header, max_line_bytes, notify, .. } =
        options;
    if header != Header::Detect && !matches!(format, Csv | Tsv) {
        return Err(unusable(format!(
            "it is read as {format}, and only csv and tsv have a header"
        )));
    }
    if format == Lines && columns != Columns::default() {
        return Err(unusable(phrase!(
            "it is read as lines, which have no columns; see ",
            Setting::InputFormat
        )));
    }
    let framer =
        |lists| Framer::new(if format == Json { Lists::Always } else { lists }, max_line_bytes);
    let Some(questions) = questions else {
        return match format {
            Jsonl | Json => Ok(Reader::Requests(framer(Lists::OfObjects), mode)),
            _ => Err(unusable(phrase!(
                "it is read as {format}, whose rows hold no questions; give them with ",
                Setting::Questions.set_to("FILE"),
            ))),
        };
    };
    let maker = RequestMaker::new(questions, columns, mode).map_err(unusable)?;
    Ok(match format {
        Jsonl | Json => Reader::Values(framer(Lists::SpreadOverLines), Values::new(maker, notify)),
        Csv => Reader::Table(Table::open(text, maker, b',', header, max_line_bytes, notify)?),
        Tsv => Reader::Table(Table::open(text, maker, b'\t', header, max_line_bytes, notify)?),
        Lines => Reader::Lines(maker, LegacyText::new(notify)),
    })
}

fn read_line(
    text: &mut Text<impl Read>,
    maker: &RequestMaker,
    legacy: &mut LegacyText,
    max_bytes: usize,
) -> io::Result<Option<Row>> {
    while text.peek(0)?.is_some() {
        let line = text.line();
        let length = text.find(0, max_bytes + 1, Wait::Always, |byte| byte == b'\n')?;
        let bytes = (length <= max_bytes).then(|| text.ahead()[..length].to_vec());
        text.skip_line()?;
        let (content, cell) = match bytes.map(|b| legacy.decode(b, line, text.encoding_is_guess()))
        {
            Some(Ok(cell)) if cell.trim().is_empty() => continue,
            Some(Ok(cell)) => (maker.request(cell.trim().into(), &Roles::default(), &[]), cell),
            Some(Err(damaged)) => {
                let error = not_text(ErrorCode::InvalidRequest);
                (Err(Rejected { request_id: None, error }), damaged)
            }
            None => (Err(too_long(max_bytes)), String::new()),
        };
        return Ok(Some(Row { line, content, cells: vec![cell] }));
    }
    Ok(None)
}

fn unclosed_array() -> Rejected {
    rejected(ErrorCode::InvalidJson, "the input ends before its array's `]`, so it may be cut off")
}
