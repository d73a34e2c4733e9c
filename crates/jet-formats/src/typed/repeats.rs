//! OpenDocument says how often a row or a cell is repeated, so a small file can hold a vast sheet.
//! Calamine lays all of that out in memory as it opens the file.

use std::io::BufRead;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

/// About how many bytes the sheets in a `content.xml` will take.
pub fn expanded_size(xml: impl BufRead) -> quick_xml::Result<u64> {
    let (mut reader, mut buffer) = (Reader::from_reader(xml), Vec::new());
    let repeats = |tag: &BytesStart, name| {
        let count = tag.try_get_attribute(name).ok().flatten().and_then(|it| it.value.parse().ok());
        count.map_or(1.0, |count: u64| count as f64)
    };
    // The rows and columns so far, the last of each that is filled, and the repeats of the current ones.
    let [mut rows, mut columns, mut height, mut width, mut down, mut across, mut bytes] = [0.0; 7];
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) | Event::Empty(tag) => match tag.local_name().as_ref() {
                "table-row" => {
                    down = repeats(&tag, "table:number-rows-repeated");
                    (rows, columns) = (rows + down, 0.0);
                }
                "table-cell" | "covered-table-cell" => {
                    across = repeats(&tag, "table:number-columns-repeated");
                    columns += across;
                    if tag.try_get_attribute("office:value-type")?.is_some() {
                        (height, width) = (rows, f64::max(width, columns));
                    }
                }
                _ => {}
            },
            Event::Text(text) => bytes += text.trim().len() as f64 * down * across,
            Event::End(tag) if tag.local_name().as_ref() == "table" => {
                bytes += height * width * size_of::<calamine::Data>() as f64;
                (rows, height, width) = (0.0, 0.0, 0.0);
            }
            Event::Eof => return Ok(bytes as u64),
            _ => {}
        }
    }
}
