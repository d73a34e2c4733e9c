//! Tags: each is a yes-or-no question of its own, and here their answers become one.
//!
//! `prompt::tag_questions` words those questions. Between it and this file, nothing knows of tags but
//! for the position that a question carries.

use crate::scoring::{chosen_tags, first_mode};
use crate::{Answer, Question};

/// A question's scores, from those of what was asked for it: itself, or each tag with its position.
/// A tag's score is its log-odds, and zero if it was not asked.
pub fn collect_scores(
    question: &Question,
    mut asked: impl Iterator<Item = (Option<usize>, Vec<f64>)>,
) -> Vec<f64> {
    let Question::Tags { options, .. } = question else {
        return asked.next().map(|(_, scores)| scores).unwrap_or_default();
    };
    let mut log_odds = vec![0.0; options.len()];
    for (tag, scores) in asked {
        if let (Some(tag), [yes, no]) = (tag, &scores[..]) {
            log_odds[tag] = yes - no;
        }
    }
    log_odds
}

/// Takes from a `new` window's answer each tag that is likelier there.
pub(crate) fn join_windows(kept: &mut Answer, new: Answer) {
    let (
        Answer::Tags { tags, probabilities, span, spans: Some(spans), explain },
        Answer::Tags { probabilities: theirs, span: Some(window), explain: explained, .. },
    ) = (kept, new)
    else {
        return;
    };
    let mut explained = explained.unwrap_or_default();
    for (key, probability) in theirs {
        if probability > probabilities[&key] {
            (probabilities[&key], spans[&key]) = (probability, window);
            explain.iter_mut().for_each(|all| all.extend(explained.swap_remove_entry(&key)));
        }
    }
    *tags = chosen_tags(probabilities);
    *span = Some(spans[first_mode(&probabilities.values().copied().collect::<Vec<_>>())]);
}
