//! How many mistakes heads may make, and how sure they must be to make no more.
//!
//! A mistake is a row that they decide otherwise than the model. Put a job's mistakes in order, surest
//! first, and let the heads answer down to just above the one after the `k`th in a random sample. They
//! then make more than `budget` only if the sample holds at most `k` of the first `budget + k + 1`.
//! That chance is hypergeometric, whatever the heads are and however the rows are sorted.

use std::collections::HashMap;

use itertools::Itertools;
use jet_core::bisection::largest;
use jet_core::profile::Cascade;
use jet_core::scoring::YES;
use jet_core::{Answer, QuestionKind, Wanted};

use super::hypergeometric::Draw;
use crate::target::Label;

/// For each of the two bounds that the promise rests on: the mistakes, and the minority's size.
const RISK: f64 = 0.025;
/// Mistakes may number one in so many of the minority's rows, so that no agreement lets it vanish.
const MINORITY_ROWS_PER_MISTAKE: usize = 3;

/// What holds for a job with 95% confidence.
#[derive(Debug, Clone)]
pub struct Promise {
    /// The least share of the rows whose answers are all those of the model.
    pub agreement: f64,
    /// For a filter, the answer that it looks for. The rows that are missed or added then number at
    /// most `1 - agreement` of those that the model keeps.
    pub wanted: Option<Wanted>,
    /// Whether the filter keeps the other rows.
    pub invert: bool,
}

/// The rows that a filter keeps, or else those without the usual answer to the most lopsided question.
pub(super) struct Minority {
    question: usize,
    usual: Label,
}

impl Minority {
    pub fn has(&self, decisions: &[Label]) -> bool {
        decisions[self.question] != self.usual
    }
}

/// A row that the heads and the model have both answered.
pub(super) struct Checked {
    pub margin: f64,
    pub own: Vec<Label>,
    pub truth: Vec<Label>,
}

impl Checked {
    pub fn new(promise: &Promise, own: &[Answer], truth: &[Answer]) -> Self {
        Self {
            margin: promise.margin(own),
            own: promise.decisions(own),
            truth: promise.decisions(truth),
        }
    }
}

impl Promise {
    /// What a row's answers amount to. For a filter, it is `[1]` if the row is kept and else `[0]`.
    pub fn decisions(&self, answers: &[Answer]) -> Vec<Vec<usize>> {
        let decision = |answer: &Answer| match &self.wanted {
            Some(wanted) => vec![usize::from(wanted.is_met(answer) != self.invert)],
            None => answer.chosen(YES),
        };
        answers.iter().map(decision).collect()
    }

    pub(super) fn margin(&self, answers: &[Answer]) -> f64 {
        Cascade::margin(answers, self.wanted.as_ref())
    }

    /// With how many of the `sample`'s rows are in it.
    pub(super) fn minority(&self, sample: impl Iterator<Item = Vec<Answer>>) -> (Minority, usize) {
        let sample = sample.collect_vec();
        let decisions = sample.iter().map(|row| self.decisions(row)).collect_vec();
        let has_choice = |it: &Answer| it.kind() == QuestionKind::Tags || it.weights().len() > 1;
        let of_question = |question: usize| {
            let counts = decisions.iter().map(|row| row[question].clone()).counts();
            let commonest = counts.into_iter().map(|(label, count)| (count, label)).max();
            let usual = commonest.filter(|_| self.wanted.is_none()).map_or(vec![0], |it| it.1);
            let minority = Minority { question, usual };
            let size = decisions.iter().filter(|row| minority.has(row)).count();
            (minority, size)
        };
        let all = sample.first().into_iter().flatten().positions(has_choice).map(of_question);
        all.min_by_key(|it| it.1).unwrap_or((Minority { question: 0, usual: Vec::new() }, 0))
    }

    /// Whether a sample of this size could do at best.
    pub(super) fn can_be_checked(&self, rows: usize, sample: usize) -> bool {
        sample > 0 && self.allowed_mistakes(rows, sample, rows, 0).is_some()
    }

    /// The most mistakes that heads may make in a random sample. None if even none would be too little
    /// evidence. So many rows of the minority were `known` before, and the sample has `found` others.
    pub(super) fn allowed_mistakes(
        &self,
        rows: usize,
        sample: usize,
        known: usize,
        found: usize,
    ) -> Option<usize> {
        let draw = Draw { rows, sample };
        let minority = known + draw.lower_bound(found, RISK);
        let part_of = |rows: usize| ((1.0 - self.agreement) * rows as f64) as usize;
        let budget = match self.wanted {
            Some(_) => part_of(minority),
            None => part_of(rows).min(minority / MINORITY_ROWS_PER_MISTAKE),
        };
        // The sample's own mistakes are put right, since its rows keep the model's answers.
        let is_allowed = |made| draw.at_most(made, budget + made + 1) <= RISK;
        largest(sample, |too_many| is_allowed(too_many - 1)).checked_sub(1)
    }
}

/// The least margin above which the `sample` has only the `allowed` mistakes. None if no row is left.
///
/// Among many answers, the minority is most rows. So it also stops short of losing two rows, and over a
/// third, of any one.
pub(super) fn least_margin(sample: &mut [Checked], allowed: usize) -> Option<f64> {
    fn answers(labels: &[Label]) -> impl Iterator<Item = (usize, usize)> {
        labels.iter().enumerate().flat_map(|(at, keys)| keys.iter().map(move |&key| (at, key)))
    }
    sample.sort_by(|a, b| b.margin.total_cmp(&a.margin));
    let (counts, mut lost) =
        (sample.iter().flat_map(|row| answers(&row.truth)).counts(), HashMap::new());
    let mut loses_too_much = |row: &Checked| {
        answers(&row.truth).filter(|&(at, key)| !row.own[at].contains(&key)).any(|answer| {
            let lost = lost.entry(answer).and_modify(|it| *it += 1).or_insert(1);
            *lost > 1 && MINORITY_ROWS_PER_MISTAKE * *lost > counts[&answer]
        })
    };
    let mut mistakes = sample.iter().filter(|row| row.own != row.truth).enumerate();
    let Some((_, refused)) = mistakes.find(|&(made, row)| made == allowed || loses_too_much(row))
    else {
        return Some(0.0);
    };
    // Halfway to the next row, so that rounding cannot let a copy of the refused one through.
    let next = sample.iter().rfind(|row| row.margin > refused.margin)?;
    Some(next.margin.midpoint(refused.margin))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distil::sample;

    #[test]
    fn heads_of_any_kind_seldom_make_more_mistakes_than_the_budget() {
        let promise = Promise { agreement: 0.95, wanted: None, invert: false };
        // Rows are in order of their margins: mistakes are spread evenly, the surest, or the least sure.
        let kinds: [fn(usize) -> bool; 3] = [|it| it % 9 == 0, |it| it >= 1890, |it| it < 300];
        for (is_wrong, size) in kinds.into_iter().cartesian_product([80, 400]) {
            let allowed = promise.allowed_mistakes(2000, size, 2000, 0).unwrap();
            let mistakes = |seed| {
                let drawn = sample(2000, size, seed, 1);
                let row = |&it: &usize| {
                    let own = vec![vec![usize::from(is_wrong(it))]];
                    Checked { margin: it as f64, own, truth: vec![vec![0]] }
                };
                let least = least_margin(&mut drawn.iter().map(row).collect_vec(), allowed);
                let sure = (least.unwrap_or(2000.0).ceil() as usize)..2000;
                sure.filter(|&it| is_wrong(it) && !drawn.contains(&it)).count()
            };
            let made = (0..1000).map(mistakes).collect_vec();
            assert!(made.iter().filter(|&&it| it > 100).count() <= 35, "{size}");
            assert!(made.iter().any(|&it| it > 50), "{size}: the test is needlessly strict");
        }
    }

    #[test]
    fn an_answer_is_not_lost_among_many_others() {
        let row = |it: usize| {
            let truth = if it.is_multiple_of(50) { 9 } else { it % 9 };
            Checked { margin: it as f64, own: vec![vec![it % 9]], truth: vec![vec![truth]] }
        };
        // The heads never give the six rows of the last answer, and may lose two of them.
        assert_eq!(least_margin(&mut (0..300).map(row).collect_vec(), 10), Some(150.5));
    }
}
