//! The text of a .docx file, with its tracked changes accepted.

use std::fs::File;
use std::io::{self, BufRead, BufReader};

use quick_xml::Reader;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};

use crate::faults::{damaged, refuse};
use crate::unpacking::checked_archive;

const WHAT: &str = "Word document";
/// How the names of the parts with text begin, in the order of a page.
const PARTS: [&str; 5] =
    ["word/header", "word/document", "word/footnotes", "word/endnotes", "word/footer"];

pub fn text(file: &File) -> io::Result<String> {
    let mut archive = checked_archive(file, WHAT)?;
    let mut names: Vec<_> = archive.file_names().flatten().map(String::from).collect();
    names.sort();
    let mut texts = Vec::new();
    for start in PARTS {
        for name in names.iter().filter(|name| name.starts_with(start) && name.ends_with(".xml")) {
            let part = BufReader::new(archive.by_name(name).map_err(damaged(WHAT))?);
            let text = of_part(part).map_err(damaged(WHAT))?;
            if start == "word/document" && text.trim().is_empty() {
                refuse!("it is a Word document with no text on its pages, as a scan is");
            }
            // The first, odd and even pages each have a header, which is mostly the same.
            if !texts.contains(&text) {
                texts.push(text);
            }
        }
    }
    Ok(texts.concat())
}

/// A blank line ends a paragraph. A table has a line for each row.
fn of_part(xml: impl BufRead) -> quick_xml::Result<String> {
    let (mut reader, mut buffer) = (Reader::from_reader(xml), Vec::new());
    let (mut text, mut is_text, mut is_hidden, mut tables) = (String::new(), false, false, 0);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) => match tag.local_name().as_ref() {
                "r" => is_hidden = false,
                "t" => is_text = !is_hidden,
                "checkBox" => text += "☐",
                "tbl" => tables += 1,
                // Both repeat what stands elsewhere.
                "Fallback" | "moveFrom" => {
                    _ = reader.read_to_end_into(tag.name(), &mut Vec::new())?
                }
                _ => text += character(&tag),
            },
            Event::Empty(tag) => match tag.name().as_ref() {
                "w:vanish" => is_hidden = is_on(&tag),
                "w:checked" | "w:default" if text.ends_with(['☐', '☒']) => {
                    text.pop();
                    text += if is_on(&tag) { "☒" } else { "☐" };
                }
                _ => text += character(&tag),
            },
            Event::End(tag) => match tag.local_name().as_ref() {
                "t" => is_text = false,
                "p" => text += if tables > 0 { " " } else { "\n\n" },
                "tc" => text += "| ",
                "tr" => text.replace_range(text.trim_end_matches("| ").len().., "\n"),
                "tbl" => (tables, text) = (tables - 1, text + "\n"),
                _ => {}
            },
            Event::Text(piece) if is_text => text += &piece.xml10_content(),
            Event::CData(piece) if is_text => text += &piece.xml10_content(),
            Event::GeneralRef(name) if is_text => {
                text.extend(name.resolve_char_ref()?);
                text.extend(resolve_predefined_entity(&name));
            }
            Event::Eof => return Ok(text),
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    Some(tag.try_get_attribute(name).ok()??.value.into())
}

fn is_on(tag: &BytesStart) -> bool {
    attribute(tag, "w:val").is_none_or(|it| ["1", "true", "on"].contains(&it.as_str()))
}

/// What an element stands for.
fn character(tag: &BytesStart) -> &'static str {
    match tag.local_name().as_ref() {
        // Wingdings' boxes and ticks.
        "sym" => match attribute(tag, "w:char").as_deref() {
            Some("F0FC" | "F0FD" | "F0FE" | "F078" | "F052") => "☒",
            Some("F0A8" | "F06F" | "F0A3") => "☐",
            _ => "",
        },
        "tab" | "ptab" => " ",
        "br" | "cr" => "\n",
        "noBreakHyphen" => "-",
        _ => "",
    }
}
