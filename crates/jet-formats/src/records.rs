//! Divides a file into records, as its format says.

use std::io::{self, Cursor, Read};

use encoding_rs::UTF_8;
use jet_core::{Setting, phrase};

use crate::faults::{refuse, unusable};
use crate::framing::{Framer, Lists};
use crate::kind::Kind;
use crate::opened::Opened;
use crate::options::InputFormat::{self, Csv, Json, Jsonl, Lines, Mbox, Parquet, Tsv, Xls, Xlsx};
use crate::options::{Columns, Header, Quotes, ReadOptions};
use crate::record::Record;
use crate::stream::Stream;
use crate::table::{Parser, Table, is_plain_table};
use crate::text::Text;
use crate::text_rows::TextRows;
use crate::typed::{Schema, TypedRows, TypedTable, parquet, workbook};
use crate::unpacking::Reader;
use crate::whole;

#[allow(clippy::large_enum_variant, reason = "there is one for each input")]
pub enum Records<R> {
    Json(Text<R>, Framer),
    Table(Text<R>, Table, Parser),
    Text(Text<R>, TextRows),
    Typed(Table, TypedRows, Schema),
}

impl Records<Reader> {
    /// What the file is counts for more than its name, so the `options` get the format that it has. With
    /// the records comes what [`consumed`](Self::consumed) will reach, if that is not the file's length.
    pub fn of_file(file: Opened, options: &mut ReadOptions) -> io::Result<(Self, Option<u64>)> {
        let is_split = options.split.is_some();
        match file.kind {
            Kind::Workbook(_) | Kind::Parquet if !is_split => return Self::of_typed(file, options),
            Kind::Mailbox if !is_split => *options = options.for_mailbox(),
            Kind::Workbook(_) | Kind::Parquet | Kind::Mailbox | Kind::Document(_) => {
                return Self::of_document(file, options);
            }
            _ if options.format == Mbox => *options = options.for_mailbox(),
            // Many programs export tab-separated text under that name.
            _ if options.format == Xls && !options.is_format_given => options.format = Csv,
            _ => {}
        }
        let mut source = file.into_text_reader()?;
        if options.is_stream {
            source = Box::new(Stream::new(|| Ok(source))?);
        }
        Ok((Self::of_text(source, options)?, None))
    }

    fn of_typed(file: Opened, options: &mut ReadOptions) -> io::Result<(Self, Option<u64>)> {
        options.format = if file.kind == Kind::Parquet { Parquet } else { Xlsx };
        check_format(options.format, options)?;
        let TypedTable { rows, last_row, schema } = match file.kind {
            Kind::Workbook(format) => {
                workbook::read(&file.into_file()?, format, options.sheet.as_deref())?
            }
            _ => parquet::read(file.into_file()?)?,
        };
        let header = if options.format == Parquet { Header::OnLine(1) } else { options.header };
        let (table, rows) = Table::of_cells(rows, &ReadOptions { header, ..options.clone() })?;
        Ok((Self::Typed(table, rows, schema), Some(last_row)))
    }

    /// Its readable text is divided as the user says, or is one row.
    fn of_document(file: Opened, options: &mut ReadOptions) -> io::Result<(Self, Option<u64>)> {
        let is_whole = options.split.is_none() && !options.is_format_given;
        options.format = if options.is_format_given { options.format } else { Lines };
        let own = ReadOptions {
            encoding: Some(UTF_8),
            sheet: None,
            may_be_table: false,
            ..options.clone()
        };
        check_format(own.format, &own)?;
        let text = whole::text_of(file, options, usize::MAX)?;
        let length = text.len() as u64;
        let source: Reader = Box::new(Cursor::new(text));
        let records = match is_whole {
            true => Self::Text(Text::new(source, &own), TextRows::whole(&own)),
            false => Self::of_text(source, &own)?,
        };
        Ok((records, Some(length)))
    }
}

impl<R: Read> Records<R> {
    /// Reads a table's header, and nothing of an input that is known to be no table.
    pub fn of_text(source: R, options: &ReadOptions) -> io::Result<Self> {
        let mut text = Text::new(source, options);
        let is_table = options.may_be_table && is_plain_table(&mut text, options)?;
        let format = if is_table { Csv } else { options.format };
        check_format(format, options)?;
        let framer = |lists| Framer::new(lists, options.max_line_bytes);
        Ok(match format {
            Json => Self::Json(text, framer(Lists::Always)),
            Jsonl if options.questions.is_none() => Self::Json(text, framer(Lists::OfObjects)),
            Jsonl => Self::Json(text, framer(Lists::SpreadOverLines)),
            Csv | Tsv => {
                let (table, parser) = Table::of_text(&mut text, options)?;
                Self::Table(text, table, parser)
            }
            Lines | Mbox => Self::Text(text, TextRows::new(options)),
            _ => refuse!(
                "it is no {format} file; for a table in text, give ",
                Setting::InputFormat.set_to(Csv)
            ),
        })
    }

    pub fn next(&mut self) -> io::Result<Option<Record>> {
        match self {
            Self::Json(text, framer) => framer.next(text),
            Self::Table(text, table, parser) => table.next(|| parser.read(text)),
            Self::Text(text, rows) => rows.next(text),
            Self::Typed(table, rows, _) => table.next(|| rows.next().transpose()),
        }
    }

    /// In bytes of text, or else in rows.
    pub fn consumed(&self) -> u64 {
        match self {
            Self::Json(text, _) | Self::Table(text, ..) | Self::Text(text, _) => {
                text.bytes_consumed()
            }
            Self::Typed(table, ..) => table.last_line,
        }
    }

    pub fn text(&self) -> Option<&Text<R>> {
        match self {
            Self::Json(text, _) | Self::Table(text, ..) | Self::Text(text, _) => Some(text),
            Self::Typed(..) => None,
        }
    }

    pub fn table(&self) -> Option<&Table> {
        if let Self::Table(_, table, _) | Self::Typed(table, ..) = self {
            Some(table)
        } else {
            None
        }
    }

    pub fn schema(&self) -> Option<&Schema> {
        if let Self::Typed(_, _, schema) = self { Some(schema) } else { None }
    }
}

/// Refuses settings that mean nothing in the input's format.
fn check_format(format: InputFormat, options: &ReadOptions) -> io::Result<()> {
    let (is_text_table, has_questions) = (matches!(format, Csv | Tsv), options.questions.is_some());
    let has_columns = options.columns != Columns::default();
    let give_questions =
        || phrase!(Setting::Question.set_to("TEXT"), " or ", Setting::Questions.set_to("FILE"));
    let why = match format {
        _ if options.header != Header::Detect && !is_text_table && !format.is_workbook() => {
            phrase!("and only csv, tsv and workbooks have a header")
        }
        _ if options.delimiter.is_some() && !is_text_table => {
            phrase!("and only csv and tsv have a delimiter")
        }
        _ if options.quotes != Quotes::Auto && !is_text_table => {
            phrase!("and only csv and tsv have quoted cells")
        }
        _ if options.sheet.is_some() && !format.is_workbook() => {
            phrase!("and only a workbook has sheets")
        }
        Lines | Mbox if has_columns => phrase!("which has no columns; see ", Setting::InputFormat),
        Json | Jsonl if has_columns && !has_questions => {
            phrase!(
                "whose rows are whole requests; to choose among their fields, give ",
                give_questions()
            )
        }
        Json | Jsonl => return Ok(()),
        _ if !has_questions => phrase!("whose rows hold no questions; give ", give_questions()),
        _ => return Ok(()),
    };
    Err(unusable(phrase!("it is read as {format}, ", why)))
}
