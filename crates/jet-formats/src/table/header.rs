//! Tells a title above a table's header from a header that only looks like one.
//!
//! To take a row of data for the header loses it and all above it, so the first row keeps its place
//! unless a later one shows a sign of being the header.

use jet_core::{Phrase, Setting, phrase};

use super::parser::Kind;
use super::row::TableRow;
use crate::names::same_name;

const LONGEST_LIKELY_NAME: usize = 80;
const MOST_WORDS_IN_A_NAME: usize = 4;
const USUAL_NAMES: [&str; 16] = [
    "id",
    "request_id",
    "name",
    "text",
    "subject",
    "message",
    "comment",
    "review",
    "feedback",
    "sentence",
    "content",
    "body",
    "tweet",
    "utterance",
    "label",
    "expected",
];

/// Its position among the `rows`, and whether that is sure. If not, the first row may be the header.
pub fn find(rows: &[TableRow]) -> (usize, bool) {
    if rows.split_first().is_none_or(|(first, below)| first.is_beside_an_index(below)) {
        return (0, true);
    }
    let candidates = || {
        let candidate =
            |at| (at, Candidate { above: &rows[..at], row: &rows[at], below: &rows[at + 1..] });
        (1..rows.len()).map(candidate).filter(|(_, candidate)| candidate.is_below_titles())
    };
    let header = candidates().find(|(_, it)| it.shows_a_sign()).map(|(at, _)| at);
    let doubt = || candidates().find(|(_, it)| it.is_as_likely()).map(|(at, _)| (at, false));
    let below_comments = rows.iter().position(|row| !row.is_comment());
    let below_comments = below_comments.filter(|&at| at > 0 && rows[at].could_be_names());
    header.or(below_comments).map(|at| (at, true)).or_else(doubt).unwrap_or((0, true))
}

/// Whether a line that nothing says is a table's could be its header: a few short names, which a
/// program has joined.
pub fn could_head_a_table(row: &TableRow) -> bool {
    let is_short = |name: &String| {
        name.split_whitespace().count() <= MOST_WORDS_IN_A_NAME && !name.contains(['"', '{', '='])
    };
    row.extent() > 1
        && row.could_be_names()
        && row.cells.iter().all(is_short)
        && (!row.reads_as_prose()
            || row.usual_names() > 1
            || (row.usual_names() > 0 && row.filled() > 2))
}

/// Whether such a line can be nothing else.
pub fn is_plainly_names(row: &TableRow, below: &[TableRow]) -> bool {
    let is_above_codes = below.len() > 1 && Candidate { above: &[], row, below }.is_above_codes();
    !looks_like_data(row, below) && (row.usual_names() > 0 || is_above_codes)
}

/// Whether it is one name, as a program writes it above one column.
pub fn is_a_lone_name(row: &TableRow) -> bool {
    row.cells.len() == 1 && USUAL_NAMES.contains(&row.cells[0].as_str())
}

/// What to say of a header that may not be one.
pub fn warning(header: &TableRow, below: &[TableRow], has_title: bool) -> Option<Phrase> {
    let (line, name_it) = (header.line, Setting::HeaderLine);
    Some(if has_title {
        let seems = format!("the header seems to be on line {line}");
        phrase!(seems, ", so the lines above it are skipped; ", name_it, " names another")
    } else if !below.is_empty() && below.iter().all(|row| row.extent() > header.cells.len()) {
        phrase!(
            "the header on line {line} has fewer names than its rows have cells; add the names \
             that it lacks, or if it is a title, give the header's line with ",
            name_it,
        )
    } else if looks_like_data(header, below) {
        let taken = format!("line {line} is taken for the header, though it looks like a row; ");
        phrase!(taken, Setting::NoHeader, " has it judged too")
    } else if looks_like_a_title(header, below) {
        let taken = format!("line {line} is taken for the header");
        phrase!(taken, "; if it is a title, name the header's line with ", name_it)
    } else {
        return None;
    })
}

/// Whether a header looks like the rows below it, as in a table that has none.
fn looks_like_data(header: &TableRow, below: &[TableRow]) -> bool {
    !header.is_beside_an_index(below)
        && header.cells.iter().enumerate().any(|(column, name)| {
            let is_alike = |kind: Kind| kind.is_code() && kind == Kind::of(name);
            let is_sentence = name.trim().ends_with(['.', '!']) && name.split(' ').count() > 3;
            let recurs =
                |row: &TableRow| row.cells.get(column) == Some(name) && row.cells != header.cells;
            name.chars().count() > 2 * LONGEST_LIKELY_NAME
                || is_sentence
                || (!name.trim().is_empty() && below.iter().any(recurs))
                || all_in_column(below, column, is_alike)
        })
}

/// Whether the one name of a header could as well be a title.
fn looks_like_a_title(header: &TableRow, below: &[TableRow]) -> bool {
    let could_be_header = |row: &TableRow| {
        row.is_apart_from(header)
            || (row.could_be_names() && (row.filled() > 1 || row.usual_names() > 0))
    };
    header.filled() == 1
        && !header.is_beside_an_index(below)
        && header.usual_names() == 0
        && below.first().is_some_and(could_be_header)
}

fn all_in_column(rows: &[TableRow], column: usize, holds: impl Fn(Kind) -> bool) -> bool {
    let is_so = |row: &TableRow| row.cells.get(column).is_some_and(|cell| holds(Kind::of(cell)));
    !rows.is_empty() && rows.iter().all(is_so)
}

/// A later row as the header.
struct Candidate<'a> {
    above: &'a [TableRow],
    row: &'a TableRow,
    below: &'a [TableRow],
}

impl Candidate<'_> {
    fn titles(&self) -> impl Iterator<Item = &TableRow> {
        self.above.iter().filter(|row| !row.is_comment())
    }

    fn is_set_apart(&self) -> bool {
        self.above.last().is_some_and(|title| self.row.is_apart_from(title))
    }

    fn is_below_titles(&self) -> bool {
        let is_title = |title: &TableRow| {
            title.is_caption()
                || title.filled() < self.row.filled()
                || (title.filled() == 1 && self.is_set_apart())
        };
        !self.row.is_comment() && self.titles().all(is_title)
    }

    /// Most rows below are as wide as this one, and unlike the titles, which they outnumber.
    fn heads_a_table(&self) -> bool {
        let is_unlike = |row: &TableRow, title: &TableRow| {
            title.is_caption()
                || title.filled() < row.filled()
                || title.cells.len() < row.cells.len()
        };
        let belongs =
            |row: &&TableRow| row.fits(self.row) && self.titles().all(|t| is_unlike(row, t));
        let titles = self.titles().filter(|title| !title.is_caption()).count();
        self.below.iter().filter(belongs).count() * 2 > self.below.len()
            && (titles <= self.below.len() + 1 || self.is_set_apart())
    }

    fn shows_a_sign(&self) -> bool {
        let Self { above, row, .. } = self;
        if !row.could_be_names() {
            return false;
        }
        if above.iter().all(TableRow::is_comment) {
            return !row.is_caption();
        }
        if self.titles().all(|title| title.usual_names() < row.usual_names()) {
            return true;
        }
        let could_be_header = |title: &TableRow| {
            let has_rows = self.titles().count() > 2 && !title.is_caption();
            title.is_header_beside(row)
                || (title.usual_names() > 0 && (title.filled() > 1 || has_rows))
        };
        if !self.heads_a_table()
            || self.titles().any(|it| could_be_header(it) && !self.is_narrow_caption(it))
        {
            return false;
        }
        // One name and an unnamed column of notes look just like a title above two columns.
        let is_plain_title = |title: &TableRow| {
            self.is_narrow_caption(title)
                || (title.is_phrase() && title.cells.len() != 2)
                || (self.is_set_apart() && title.usual_names() == 0 && self.is_slight(title))
        };
        self.is_above_codes()
            || self.is_styled_as_names()
            || (!self.splits_prose() && self.titles().all(is_plain_title))
    }

    fn is_above_codes(&self) -> bool {
        self.row.cells.iter().enumerate().any(|(column, name)| {
            !Kind::of(name).has_digit && all_in_column(self.below, column, Kind::is_code)
        })
    }

    /// Capitalised, or a question, above cells that are not.
    fn is_styled_as_names(&self) -> bool {
        let styles: [fn(&str) -> bool; 2] =
            [|cell| cell.starts_with(char::is_uppercase), |cell| cell.ends_with('?')];
        let stands_out = |(column, name): (usize, &String)| {
            let below = || self.below.iter().filter_map(|row| row.cells.get(column));
            styles.iter().any(|has| has(name) && !below().any(|cell| has(cell)))
        };
        self.titles().all(|title| title.cells.len() == 1)
            && self.below.len() > 1
            && !self.splits_prose()
            && self.row.cells.iter().enumerate().any(stands_out)
    }

    fn is_as_likely(&self) -> bool {
        let first = &self.above[0];
        let is_contested = first.is_narrower_than(self.row) && self.is_above_codes();
        (is_contested || !first.is_header_beside(self.row))
            && ((first.filled() == 1 && self.row.could_be_names())
                || first.is_narrower_than(self.row))
            && self.row.cells.iter().any(|cell| Kind::of(cell).has_letter)
            && !self.splits_prose()
            && self.heads_a_table()
    }

    fn is_narrow_caption(&self, title: &TableRow) -> bool {
        title.is_caption() && title.filled() < self.row.filled()
    }

    fn is_slight(&self, title: &TableRow) -> bool {
        title.filled() == 1 || title.is_caption() || title.is_narrower_than(self.row)
    }

    /// As in a column of sentences with commas, whose header has none.
    fn splits_prose(&self) -> bool {
        self.row.reads_as_prose() && self.titles().any(|title| title.cells.len() == 1)
    }
}

impl TableRow {
    pub(super) fn fits(&self, header: &Self) -> bool {
        self.cells.len() == header.cells.len() || self.extent() == header.extent()
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    fn is_narrower_than(&self, other: &Self) -> bool {
        self.cells.len() < other.extent()
    }

    fn is_apart_from(&self, above: &Self) -> bool {
        self.line > above.last_line + 1
    }

    fn could_be_names(&self) -> bool {
        let is_number = |kind: Kind| kind.has_digit && !kind.has_letter;
        let is_name = |cell: &String| {
            cell.trim().chars().count() <= LONGEST_LIKELY_NAME && !is_number(Kind::of(cell))
        };
        self.cells.iter().all(is_name) && self.cells.iter().any(|cell| Kind::of(cell).has_letter)
    }

    fn usual_names(&self) -> usize {
        let is_usual = |cell: &&String| {
            let name = cell.trim().trim_end_matches(':');
            name.len() <= LONGEST_LIKELY_NAME && USUAL_NAMES.iter().any(|it| same_name(name, it))
        };
        self.cells.iter().filter(is_usual).count()
    }

    /// A title is capitalised, so `text` is a name even where `Feedback` may be either.
    fn is_header_beside(&self, candidate: &Self) -> bool {
        self.usual_names() > 0
            && (!self.is_narrower_than(candidate) || !self.cells[0].starts_with(char::is_uppercase))
    }

    /// A data frame leaves its row numbers unnamed.
    fn is_beside_an_index(&self, below: &[Self]) -> bool {
        self.cells.first().is_some_and(String::is_empty) && all_in_column(below, 0, Kind::is_code)
    }

    fn is_phrase(&self) -> bool {
        self.filled() == 1 && self.cells.iter().any(|cell| cell.trim().contains(' '))
    }

    /// As in `Exported:,2031-01-02`, but not `Name:,Comment:`.
    fn is_caption(&self) -> bool {
        let ends_with_colon = |at: usize| self.cells[at].trim().ends_with(':');
        self.extent() == 2 && ends_with_colon(0) && !ends_with_colon(1)
    }

    /// As in `# generated`, but not `# id,text`.
    fn is_comment(&self) -> bool {
        self.cells.first().is_some_and(|cell| cell.trim().starts_with("# "))
            && (self.extent() == 1 || self.reads_as_prose())
    }
}
