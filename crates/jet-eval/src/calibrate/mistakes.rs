//! Notices labels that cover only the model's mistakes, as when a person keeps just the rows that
//! they corrected. A fit on those learns to contradict the model.

use itertools::Itertools;
use jet_core::QuestionKind;
use jet_core::scoring::{first_mode, mean_level, softmax};

use super::selection::Group;
use crate::prediction::mean;
use crate::run::Scored;

/// The answer that a person who corrects a table has seen. For a score it is the mean level.
fn shown(scores: &[f64], kind: QuestionKind) -> usize {
    match kind {
        QuestionKind::Score => mean_level(&softmax(scores)).round() as usize,
        _ => first_mode(scores),
    }
}

impl Group {
    /// Whether the model is never right, or far less often than if its answers were dealt at random. A
    /// model that merely favours a rare answer is neither.
    pub fn has_only_mistakes(&self, corrected: bool) -> bool {
        let answer = |scores| if corrected { shown(scores, self.kind) } else { first_mode(scores) };
        let rows = self.rows.iter().filter_map(|row| Some((&row.scores, row.label.as_ref()?[0])));
        let right = rows.clone().filter(|(scores, label)| answer(scores) == *label).count() as f64;
        let answers = rows.clone().map(|(scores, _)| answer(scores)).counts();
        let at_random =
            mean(rows.clone().map(|(_, label)| *answers.get(&label).unwrap_or(&0) as f64));
        // Among very many options, a weak model may well get none of a few rows right.
        let by_guess: f64 = rows.map(|(scores, _)| (scores.len() as f64).recip()).sum();
        (right == 0.0 && (corrected || by_guess >= 4.0))
            || (right < at_random / 2.0 && right < at_random - 2.0 * at_random.sqrt())
    }
}

/// Whether nearly every row has a mistake. With several questions a row, each question is still right
/// in some of the rows that were kept.
pub(super) fn is_in_every_row(all: &[Scored]) -> bool {
    let is_right = |(case, raw): &Scored| {
        let problems = case.asked.target.split(&raw.scores, case.label.as_ref(), |_| 0.0);
        problems.iter().all(|it| it.class == Some(shown(&it.values, case.asked.kind)))
    };
    let labelled = all.iter().filter(|(case, _)| case.label.is_some());
    let rows = labelled.clone().into_group_map_by(|(case, _)| case.row.quote.line);
    let all_right = rows.values().filter(|row| row.iter().copied().all(is_right)).count();
    rows.len() >= 10 && labelled.count() >= 2 * rows.len() && 10 * all_right < rows.len()
}

/// About the question with this id, or else about all together.
pub(super) fn warning(id: Option<&str>) -> String {
    let finding = id.map_or("the model has a wrong answer in nearly every row".into(), |id| {
        format!("the model's answer to {id:?} is wrong in nearly every labelled row")
    });
    format!(
        "{finding}. If you kept only the rows that you corrected, put back those that were right: \
         without them, a profile learns to contradict the model"
    )
}
