//! An input of any format as one iterator of rows.

use std::io::{self, Read};

use jet_core::wire::{self, Mode, Rejected};
use jet_core::{ErrorCode, Setting, phrase};

use crate::added_columns::INPUT;
use crate::faults::{not_text, rejected, too_long, unusable};
use crate::framing::{Document, Framer, Lists};
use crate::names::list;
use crate::notices::{Notices, Topic};
use crate::options::{Columns, Header, InputFormat, Quotes, ReadOptions};
use crate::request_maker::RequestMaker;
use crate::row::Row;
use crate::table::{Heading, Skipped, Table};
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
    notices: Notices,
    has_ended: bool,
}

enum Reader {
    Requests(Framer, Mode),
    Values(Framer, Values),
    Table(Box<Table>),
    Lines(RequestMaker),
}

impl<R: Read> Rows<R> {
    /// Reads a table's header, and nothing of any other input.
    pub fn open(source: R, options: ReadOptions) -> io::Result<Self> {
        let mut text = Text::new(source, &options);
        let max_bytes = options.max_line_bytes;
        let reader = choose_reader(&mut text, &options)?;
        let header = match &reader {
            Reader::Requests(..) => Vec::new(),
            Reader::Values(..) | Reader::Lines(..) => vec![INPUT.to_owned()],
            Reader::Table(table) => table.header().to_vec(),
        };
        let notices = Notices::new(options.notify);
        Ok(Self { text, reader, header, max_bytes, notices, has_ended: false })
    }

    /// Reads the first bytes now, to learn early of an input that is not text.
    pub fn check_start(&mut self) -> io::Result<()> {
        self.text.peek(0).map(drop)
    }

    /// The names of the rows' cells. Whole requests have none.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// None but for a table that is read verbatim.
    pub fn heading(&self) -> Option<&Heading> {
        if let Reader::Table(table) = &self.reader { table.heading.as_ref() } else { None }
    }

    /// Whether a byte-order mark has been read.
    pub fn has_mark(&self) -> bool {
        self.text.has_mark()
    }

    /// The lines of a table so far that were neither its header nor rows.
    pub fn skipped(&self) -> Skipped {
        match &self.reader {
            Reader::Table(table) => table.skipped(),
            _ => Skipped::default(),
        }
    }

    /// About how many bytes of the source the rows so far took up.
    pub fn bytes_consumed(&self) -> u64 {
        self.text.bytes_consumed()
    }

    /// None for whole requests.
    pub(crate) fn maker(&self) -> Option<&RequestMaker> {
        match &self.reader {
            Reader::Requests(..) => None,
            Reader::Values(_, Values { maker, .. }) | Reader::Lines(maker) => Some(maker),
            Reader::Table(table) => Some(&table.maker),
        }
    }

    pub(crate) fn maker_mut(&mut self) -> Option<&mut RequestMaker> {
        match &mut self.reader {
            Reader::Requests(..) => None,
            Reader::Values(_, Values { maker, .. }) | Reader::Lines(maker) => Some(maker),
            Reader::Table(table) => Some(&mut table.maker),
        }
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
                Row::on_line(line, content, Vec::new())
            }),
            Reader::Values(framer, values) => {
                let Some((line, document)) = framer.next(text)? else {
                    if !framer.has_read_a_list() {
                        values.warn_of_a_lone_table();
                    }
                    return Ok(None);
                };
                let (content, cell) = match document {
                    Document::Bytes(bytes) => {
                        let verbatim = text.verbatim(line, &bytes);
                        let (content, cell) = values.read(line, bytes);
                        (content, verbatim.unwrap_or(cell))
                    }
                    Document::TooLong(start) => {
                        values.count(&start);
                        (Err(too_long(max_bytes)), String::new())
                    }
                    Document::UnclosedArray => (Err(unclosed_array()), String::new()),
                };
                Some(Row::on_line(line, content, vec![cell]))
            }
            Reader::Table(table) => table.next(text)?,
            Reader::Lines(maker) => read_line(text, maker, max_bytes)?,
        })
    }

    /// Names the row's line in what is said about it.
    fn place(&mut self, row: Row) -> Row {
        let line = row.line;
        if let Some(key) = row.content.as_ref().ok().and_then(|it| it.repeated_key.as_deref()) {
            self.notices.warn_once(Topic::RepeatedKey, || {
                let consequence = " is repeated, and only a repeated key's last value is read";
                phrase!("line {line}: the key ", list(&[key]), consequence)
            });
        }
        let place = |it: Rejected| Rejected { error: it.error.at(format!("line {line}")), ..it };
        Row { content: row.content.map_err(place), ..row }
    }
}

impl<R: Read> Iterator for Rows<R> {
    type Item = io::Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let row = self.read().transpose();
        self.has_ended = !matches!(row, Some(Ok(_)));
        Some(row?.map(|row| self.place(row)))
    }
}

fn choose_reader(text: &mut Text<impl Read>, options: &ReadOptions) -> io::Result<Reader> {
    use InputFormat::{Csv, Json, Jsonl, Lines, Tsv};
    let format = options.format;
    let table_traits = [
        (options.header != Header::Detect, "a header"),
        (options.delimiter.is_some(), "a delimiter"),
        (options.quotes != Quotes::Auto, "quoted cells"),
    ];
    let given = table_traits.into_iter().find_map(|(is_given, what)| is_given.then_some(what));
    if let Some(what) = given.filter(|_| !matches!(format, Csv | Tsv)) {
        return Err(unusable(format!("it is read as {format}, and only csv and tsv have {what}")));
    }
    if format == Lines && options.columns != Columns::default() {
        return Err(unusable(phrase!(
            "it is read as lines, which have no columns; see ",
            Setting::InputFormat
        )));
    }
    let framer = |lists| {
        Framer::new(if format == Json { Lists::Always } else { lists }, options.max_line_bytes)
    };
    let Some(questions) = &options.questions else {
        return match format {
            Jsonl | Json => Ok(Reader::Requests(framer(Lists::OfObjects), options.mode)),
            _ => Err(unusable(phrase!(
                "it is read as {format}, whose rows hold no questions; give them with ",
                Setting::Questions.set_to("FILE"),
            ))),
        };
    };
    let maker = RequestMaker::new(questions, options).map_err(unusable)?;
    Ok(match format {
        Jsonl | Json => {
            Reader::Values(framer(Lists::SpreadOverLines), Values::new(maker, options.notify))
        }
        Csv | Tsv => Reader::Table(Box::new(Table::open(text, maker, options)?)),
        Lines => Reader::Lines(maker),
    })
}

fn read_line(
    text: &mut Text<impl Read>,
    maker: &mut RequestMaker,
    max_bytes: usize,
) -> io::Result<Option<Row>> {
    while text.peek(0)?.is_some() {
        let line = text.line();
        let length = text.find(0, max_bytes + 1, Wait::Always, |byte| byte == b'\n')?;
        let bytes = (length <= max_bytes).then(|| text.ahead()[..length].to_vec());
        text.skip_line()?;
        let (content, cell) = match bytes.map(String::from_utf8) {
            Some(Ok(cell)) if cell.trim().is_empty() => continue,
            Some(Ok(cell)) => (maker.of_value(line, cell.trim().into()), cell),
            Some(Err(damaged)) => {
                let shown = String::from_utf8_lossy(damaged.as_bytes()).into_owned();
                (Err(not_text(ErrorCode::InvalidRequest)), shown)
            }
            None => (Err(too_long(max_bytes)), String::new()),
        };
        let cell = text.verbatim(line, cell.as_bytes()).unwrap_or(cell);
        return Ok(Some(Row::on_line(line, content, vec![cell])));
    }
    Ok(None)
}

fn unclosed_array() -> Rejected {
    rejected(ErrorCode::InvalidJson, "the input ends before its array's `]`, so it may be cut off")
}
