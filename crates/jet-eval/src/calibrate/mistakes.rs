//! Notices labels that cover only the model's mistakes, as when a person keeps just the rows that
//! they corrected. A fit on those learns to contradict the model.

use std::collections::HashMap;

use jet_core::QuestionKind;
use jet_core::scoring::{first_mode, mean_level, softmax};

use super::group::{Group, labels};
use super::logistic::Row;

/// The answer that a person who corrects a table has seen. For a score it is the mean level.
fn shown(scores: &[f64], kind: QuestionKind) -> usize {
    match kind {
        QuestionKind::Score => mean_level(&softmax(scores)).round() as usize,
        _ => first_mode(scores),
    }
}

/// Whether the model is never right, or far less often than if its answers were dealt at random. A
/// model that merely favours a rare answer is neither.
pub(super) fn are_only_mistakes(rows: &[Row], kind: QuestionKind, are_corrections: bool) -> bool {
    let (mut labelled, mut answers) = (HashMap::<_, f64>::new(), HashMap::<_, f64>::new());
    let (mut count, mut right, mut by_guess) = (0.0, 0.0, 0.0);
    for (row, label) in rows.iter().filter_map(|row| Some((row, row.label?))) {
        let answer =
            if are_corrections { shown(&row.scores, kind) } else { first_mode(&row.scores) };
        *labelled.entry(label).or_default() += 1.0;
        *answers.entry(answer).or_default() += 1.0;
        count += 1.0;
        right += f64::from(answer == label);
        by_guess += (row.scores.len() as f64).recip();
    }
    let both = labelled.iter().filter_map(|(key, rows)| Some(rows * answers.get(key)?));
    let at_random = both.sum::<f64>() / count;
    // Among very many options, a weak model may well get none of a few rows right.
    (right == 0.0 && (are_corrections || by_guess >= 4.0))
        || (right < at_random / 2.0 && right < at_random - 2.0 * at_random.sqrt())
}

/// With several questions a row, each is right in some of the rows that were kept.
pub(super) fn is_in_every_row(all: &Group) -> bool {
    let mut rows = HashMap::<u64, bool>::new();
    for (decision, raw) in all {
        let Some(label) = decision.label else { continue };
        *rows.entry(decision.name.line).or_default() |=
            shown(&raw.scores, decision.question.kind()) != label;
    }
    let has_several = rows.len() >= 10 && labels(all) >= 2 * rows.len();
    has_several && 10 * rows.values().filter(|has_mistake| !**has_mistake).count() < rows.len()
}

pub(super) fn warning(finding: &str) -> String {
    format!(
        "{finding}. If you kept only the rows that you corrected, put back those that were right: \
         without them, a profile learns to contradict the model"
    )
}
