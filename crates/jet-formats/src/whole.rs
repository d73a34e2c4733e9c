//! All of a file or a stream as one state, or as the questions that every row is asked.

use std::io::{self, Read};
use std::path::Path;

use jet_core::wire::{self, MAX_LINE_BYTES, MAX_TEXT_BYTES, Mode};
use jet_core::{Image, ImageLimits, Setting, failure};
use serde_json::Value;

use crate::documents;
use crate::faults::{refuse, unusable};
use crate::kind::Kind;
use crate::opened::Opened;
use crate::options::{Questions, ReadOptions};
use crate::record::Content;
use crate::text::{Text, decode};
use crate::text_rows::{TextRows, without_nuls};
use crate::typed::{TypedRows, parquet, workbook};
use crate::unpacking::check_size;

/// A state and its images: a text with none, or one image with no text. With no path, it is that of
/// standard input.
pub fn read_whole(
    path: Option<&Path>,
    options: &ReadOptions,
    limits: ImageLimits,
) -> io::Result<(Value, Vec<Image>)> {
    let file = Opened::new(path, options)?;
    if file.kind != Kind::Image {
        return Ok((state_of(file, options)?.into(), Vec::new()));
    }
    let mut bytes = Vec::new();
    file.into_reader().take(limits.max_bytes.saturating_add(1)).read_to_end(&mut bytes)?;
    Ok((Value::Null, vec![Image::new(bytes)]))
}

/// With `\n` line ends. Only its end is trimmed, so that a window's characters count as a reader's do.
pub(crate) fn state_of(file: Opened, options: &ReadOptions) -> io::Result<String> {
    let max_bytes = if options.takes_any_length { usize::MAX } else { MAX_TEXT_BYTES };
    let mut text = without_nuls(text_of(file, options, max_bytes)?);
    text.truncate(text.trim_end().len());
    if text.is_empty() {
        refuse!("there is no text to judge");
    }
    Ok(text)
}

/// What a person reads in a file of any kind. A workbook or Parquet reads as CSV.
pub(crate) fn text_of(file: Opened, options: &ReadOptions, max_bytes: usize) -> io::Result<String> {
    let mut text = String::new();
    let mut add = |piece: &str| {
        text += piece;
        if text.len() > max_bytes { Err(too_much_text()) } else { check_size(text.len() as u64) }
    };
    match file.kind {
        Kind::Binary(what) | Kind::Unreadable(what) => refuse!("it is {what}"),
        Kind::Document(document) => add(&documents::text(document, file, options)?)?,
        Kind::Workbook(format) => {
            let sheets = workbook::sheets(&file.into_file()?, format, options.sheet.as_deref())?;
            let has_several = sheets.len() > 1;
            for (about, sheet) in sheets {
                add(&if has_several { format!("# {}\n", about.name) } else { String::new() })?;
                add_rows(sheet.rows, &mut add)?;
            }
        }
        Kind::Parquet => add_rows(parquet::read(file.into_file()?)?.rows, &mut add)?,
        Kind::Mailbox => {
            let options = options.for_mailbox();
            let (mut source, mut messages) =
                (Text::new(file.into_reader(), &options), TextRows::new(&options));
            while let Some(message) = messages.next(&mut source)? {
                match (message.fault, message.content) {
                    (Some(fault), _) => refuse!(fault.at(format!("line {}", message.line))),
                    (None, Content::Text(text)) => add(&(text + "\n\n"))?,
                    _ => {}
                }
            }
        }
        _ => return decode(file.into_reader(), options, max_bytes)?.ok_or_else(too_much_text),
    }
    Ok(text)
}

fn add_rows(mut rows: TypedRows, mut add: impl FnMut(&str) -> io::Result<()>) -> io::Result<()> {
    rows.try_for_each(|row| add(&row?.to_csv()))
}

fn too_much_text() -> io::Error {
    let error = failure!(
        LimitExceeded,
        wire::too_much_text(),
        ", or judge it in parts with ",
        Setting::Windows
    );
    io::Error::other(error.past_limit(MAX_TEXT_BYTES as u64))
}

/// Reads a questions file, in any encoding that a file of requests may have.
pub fn read_questions(source: impl Read) -> io::Result<Questions> {
    let bytes = Text::new(source, &ReadOptions::requests(Mode::Text)).into_rest(MAX_LINE_BYTES)?;
    let too_large = || unusable(format!("it is larger than {} MiB", MAX_LINE_BYTES >> 20));
    wire::parse_questions(&bytes.ok_or_else(too_large)?).map_err(unusable)
}
