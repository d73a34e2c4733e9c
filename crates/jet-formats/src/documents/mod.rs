//! The text that a person reads in a document.

mod html;
pub mod mail;
mod pdf;
mod plain;
mod word;

use std::io;

use self::plain::tidy;
use crate::faults::refuse;
use crate::kind::Document;
use crate::opened::Opened;
use crate::options::ReadOptions;
use crate::panics::contain;
use crate::unpacking::read_all;

/// A document with nothing to read must not count as a no.
pub fn text(document: Document, file: Opened, options: &ReadOptions) -> io::Result<String> {
    let text = tidy(&contain("document", || match document {
        Document::Pdf => pdf::text(read_all(file.into_reader())?, options),
        Document::Word => word::text(&file.into_file()?),
        Document::Html => html::text(&read_all(file.into_reader())?, None, options),
        Document::Mail => mail::text(&read_all(file.into_reader())?, options),
    })?);
    // Among the lines of many files, a page that has none is no failure.
    if text.is_empty() && !(document == Document::Html && options.split.is_some()) {
        refuse!("it has no text to judge");
    }
    Ok(text)
}
