//! The columns and cells of a table of answers.

use jet_core::wire::Rejected;
use jet_core::{Answer, QuestionKind, Response, scoring};

use super::review::{self, Review};
use crate::added_columns::{
    self, ANSWER, ANSWERED_BY, CHECK, CONFIDENCE, PROBABILITY, SPAN, TRUNCATED,
};
use crate::guard;
use crate::names::as_text;
use crate::options::Questions;
use crate::table::csv_line;
use crate::typed::cell::{ColumnType, number_text};

/// What a table has beside each question's answer and confidence.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExtraColumns {
    pub review: Option<Review>,
    /// The window that decided each answer.
    pub spans: bool,
    /// Whether a head or the model answered each row.
    pub answered_by: bool,
    /// Whether each row's state was cut.
    pub truncated: bool,
}

#[derive(Clone)]
pub struct Column {
    pub name: String,
    /// None for one of the input's, until its cells show it.
    pub kind: Option<ColumnType>,
    /// Of its name, or of its longest cell.
    pub width: usize,
    pub is_score: bool,
}

pub fn columns(input_header: &[String], questions: &Questions, extra: ExtraColumns) -> Vec<Column> {
    use ColumnType::{Boolean, Number, Text};
    let (mut added, mut kinds) = (Vec::new(), vec![(None, false); input_header.len()]);
    for (id, question) in questions {
        let of_review = extra.review.map_or(&[][..], |_| review::endings(question.kind()));
        for &ending in
            [ANSWER, CONFIDENCE].iter().chain(of_review).chain(extra.spans.then_some(&SPAN))
        {
            added.push(format!("{id}{ending}"));
            kinds.push(match (ending, question.kind()) {
                (ANSWER, QuestionKind::Noul) => (Some(Boolean), false),
                (ANSWER, QuestionKind::Score) => (Some(Number), true),
                (CONFIDENCE | PROBABILITY, _) => (Some(Number), false),
                _ => (Some(Text), false),
            });
        }
    }
    let of_row = [
        (extra.answered_by, ANSWERED_BY, Text),
        (extra.truncated, TRUNCATED, Boolean),
        (extra.review.is_some(), CHECK, Boolean),
    ];
    for (_, name, kind) in of_row.into_iter().filter(|(is_wanted, ..)| *is_wanted) {
        added.push(name.to_owned());
        kinds.push((Some(kind), false));
    }
    kinds.push((Some(Text), false));
    let names = [input_header, &added_columns::names(input_header, added)].concat();
    let column = |(name, (kind, is_score)): (String, _)| Column {
        width: name.chars().count(),
        name,
        kind,
        is_score,
    };
    names.into_iter().zip(kinds).map(column).collect()
}

impl Column {
    /// A cell as a typed table gives it back.
    pub fn typed(&self, cell: &str) -> Option<String> {
        let number: f64 = cell.parse().ok().filter(|_| self.kind == Some(ColumnType::Number))?;
        // Such a table cannot tell Jet's 2.0000 from the level 2 that a person types over it.
        let is_like_a_level = self.is_score && number.fract() == 0.0;
        Some(number_text(if is_like_a_level { (number - 1e-5).abs() } else { number }))
    }
}

pub fn row(
    cells: &[String],
    outcome: &Result<Response, Rejected>,
    extra: ExtraColumns,
    width: usize,
) -> Vec<String> {
    let answers = outcome.iter().flat_map(|response| response.answers.values());
    let check = extra.review.map(|review| {
        let is_marked = outcome.as_ref().map_or(true, |response| review.doubts(response));
        if is_marked { "true" } else { "" }.to_owned()
    });
    let mut row = cells.to_vec();
    row.extend(answers.flat_map(|answer| answer_cells(answer, extra)));
    if let Ok(response) = outcome {
        row.extend(extra.answered_by.then(|| response.answered_by.to_string()));
        row.extend(extra.truncated.then(|| response.truncated.to_string()));
    }
    row.resize(width - 1 - usize::from(check.is_some()), String::new());
    row.extend(check);
    row.push(outcome.as_ref().err().map_or_else(String::new, |Rejected { error, .. }| {
        format!("{}: {error}", as_text(&serde_json::json!(error.code())))
    }));
    row
}

fn answer_cells(answer: &Answer, extra: ExtraColumns) -> Vec<String> {
    let text = match answer {
        Answer::Noul { noul, .. } => (*noul >= scoring::YES).to_string(),
        Answer::Choice { choice, .. } => choice.clone(),
        Answer::Score { score, .. } => format!("{score:.4}"),
        Answer::Tags { tags, .. } => tags.join(";"),
        other => serde_json::to_string(other).unwrap_or_default(),
    };
    let mut cells = vec![text, format!("{:.4}", scoring::confidence(answer))];
    cells.extend(extra.review.iter().flat_map(|_| review::cells(answer)));
    // With a dash or a colon, a spreadsheet would take it for a date or a time.
    let span = || answer.span().map(|[start, end]| format!("{start}..{end}")).unwrap_or_default();
    cells.extend(extra.spans.then(span));
    cells
}

pub fn encode(cells: &[impl AsRef<str>], delimiter: u8) -> Vec<u8> {
    csv_line(cells.iter().map(|cell| guard::add(cell.as_ref()).into_owned()), delimiter)
}
