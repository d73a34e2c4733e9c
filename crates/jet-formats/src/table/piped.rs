//! Tells whether a pipe, which has no name to go by, holds a table.

use std::io::{self, Read};

use jet_core::{Setting, phrase};

use super::header;
use super::layout::{Layout, SAMPLE_BYTES, sample_length};
use crate::options::{Header, InputFormat, ReadOptions};
use crate::text::{Text, Wait};

/// If it only may be one, a warning says so. Unless its first line could be a header, or columns have
/// been named, a stream is not kept waiting.
pub fn is_plain_table(text: &mut Text<impl Read>, options: &ReadOptions) -> io::Result<bool> {
    let layout = |text: &Text<_>, length, header| {
        let layout =
            Layout::of_start(text, length, &ReadOptions { header, ..options.clone() }).ok();
        layout.filter(|it| !it.rows.is_empty())
    };
    let is_table = |it: &Layout| it.is_regular() && it.rows[0].cells.len() > 1;
    let end = text.find(0, SAMPLE_BYTES, Wait::Always, |byte| byte == b'\n')?;
    if text.ahead().starts_with(b"sep=") && end == "sep=;".len() {
        return Ok(true);
    }
    if !options.columns.names().is_empty() {
        let length = sample_length(text, 1)?;
        if layout(text, length, Header::Detect).is_some_and(|it| it.has_names) {
            return Ok(true);
        }
    }
    let Some(first) = layout(text, end, Header::OnLine(1)) else { return Ok(false) };
    let may_be = if header::could_head_a_table(&first.rows[0]) {
        let length = sample_length(text, 1)?;
        let table = layout(text, length, Header::OnLine(1)).filter(is_table);
        if table.as_ref().is_some_and(|it| header::is_plainly_names(&it.rows[0], &it.rows[1..])) {
            return Ok(true);
        }
        table.is_some()
    } else {
        // There may be a title above a header, as far as the text has come.
        let later = layout(text, text.ahead().len(), Header::Detect).filter(is_table);
        let is_header = |it: Layout| {
            header::could_head_a_table(&it.rows[0])
                && header::is_plainly_names(&it.rows[0], &it.rows[1..])
        };
        header::is_a_lone_name(&first.rows[0]) || later.is_some_and(is_header)
    };
    if may_be {
        let format = options.format;
        options.notify.warn(phrase!(
            "the input is read as {format}, though it may have a header; give ",
            Setting::InputFormat.set_to(InputFormat::Csv),
            " for a table, or ",
            Setting::InputFormat.set_to(format)
        ));
    }
    Ok(false)
}
