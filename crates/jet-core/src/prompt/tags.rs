//! Each tag is put to the model as a yes-or-no question of its own.

use super::labels::labels;
use super::readable;
use crate::Question;

/// One question for each tag, in the order of the keys. None names another tag, so each probability
/// stands alone, and the tag comes last, so they share all that goes before it.
///
/// Profiles hold offsets for this wording and no copy of it: never change it.
pub fn tag_questions(question: &Question) -> Vec<Question> {
    let given = Some(question.instructions()).filter(|it| !it.is_null()).map(readable::block);
    let given = given.as_deref().map(str::trim).filter(|text| !text.is_empty());
    let instructions = given.unwrap_or("Which tags apply?");
    let ask = |quoted| format!("{instructions}\nIs {quoted} one of the right answers?");
    labels(question).into_iter().map(|tag| Question::noul(ask(tag.quoted))).collect()
}
