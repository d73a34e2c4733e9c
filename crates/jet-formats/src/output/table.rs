//! Answers as CSV or TSV.

use jet_core::wire::Rejected;
use jet_core::{Answer, Response, scoring};

use super::review::{self, Review};
use crate::added_columns::{self, ANSWER, CHECK, CONFIDENCE, SPAN};
use crate::guard;
use crate::names::as_text;
use crate::options::Questions;

/// What a table has beside each question's answer and confidence.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExtraColumns {
    pub review: Option<Review>,
    /// The window that decided each answer.
    pub spans: bool,
}

pub fn header(input_header: &[String], questions: &Questions, extra: ExtraColumns) -> Vec<String> {
    let mut added = Vec::new();
    for (id, question) in questions {
        let of_review = extra.review.map_or(&[][..], |_| review::endings(question.kind()));
        let endings =
            [ANSWER, CONFIDENCE].iter().chain(of_review).chain(extra.spans.then_some(&SPAN));
        added.extend(endings.map(|ending| format!("{id}{ending}")));
    }
    added.extend(extra.review.map(|_| CHECK.to_owned()));
    [input_header, &added_columns::names(input_header, added)].concat()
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

pub fn encode(cells: &[String], delimiter: u8) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    let cells = cells.iter().map(|cell| guard::add(cell).into_owned());
    writer.write_record(cells).expect("writing to memory does not fail");
    writer.into_inner().expect("writing to memory does not fail")
}
