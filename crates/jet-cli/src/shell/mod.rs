//! What `jet ask`, `jet filter` and `jet rank` share.

mod rows;
mod wanted;

pub use rows::{Event, RowFlags};
pub use wanted::{Wanted, answer_names};

/// A table's header after `first_cell`. At the start of the output it keeps its byte-order mark,
/// without which Excel misreads UTF-8.
pub fn heading_text(heading: &jet_formats::Heading, first_cell: &str, is_start: bool) -> String {
    let mark = if heading.has_mark && is_start { "\u{feff}" } else { "" };
    if heading.line.is_empty() {
        String::new()
    } else {
        format!("{mark}{first_cell}{}", heading.line)
    }
}
