//! The apostrophe that keeps a spreadsheet from running a cell as a formula.

use std::borrow::Cow;

/// A cell as Jet writes it.
pub fn add(cell: &str) -> Cow<'_, str> {
    if is_needed(cell) { format!("'{cell}").into() } else { cell.into() }
}

/// The cell that Jet wrote so. Some editors pad cells with spaces.
pub fn remove(cell: &str) -> &str {
    cell.trim_start_matches(' ').strip_prefix('\'').filter(|rest| is_needed(rest)).unwrap_or(cell)
}

/// A cell that only looks guarded gets one too, or its own apostrophe would be taken for Jet's.
fn is_needed(cell: &str) -> bool {
    let (start, number) = (cell.trim_start_matches(['\'', ' ']), cell.trim_start_matches('\''));
    let starts_formula = start.starts_with(['\t', '\r', '\n'])
        || start.trim_start().starts_with(['=', '+', '-', '@']);
    let is_negative_number = number.starts_with('-') && number.parse().is_ok_and(f64::is_finite);
    starts_formula && !is_negative_number
}
