//! Notices when a run's answers look wrong as a whole, and names the remedy.

use std::collections::{BTreeMap, HashMap};

use jet_core::scoring::YES;
use jet_core::{Phrase, Setting, phrase};
use jet_engine::{Answer, QuestionKind, Response, Stats};

/// With fewer rows, one answer often wins them all by rights.
const FEWEST_ROWS: u64 = 20;
/// Rows that each have questions of their own must not take memory without end.
const MOST_QUESTIONS: usize = 1024;
const MOST_WINNERS: usize = 64;
const MOST_NOTES: usize = 3;

/// The winners of each question id so far.
#[derive(Default)]
pub struct Tally(BTreeMap<String, Winners>);

struct Winners {
    kind: QuestionKind,
    rows: u64,
    counts: HashMap<String, u64>,
}

impl Tally {
    pub fn add(&mut self, response: &Response) {
        for (id, answer) in &response.answers {
            let Some(winner) = winner(answer) else { continue };
            if self.0.len() == MOST_QUESTIONS && !self.0.contains_key(id) {
                continue;
            }
            let new = || Winners { kind: answer.kind(), rows: 0, counts: HashMap::new() };
            let Winners { rows, counts, .. } = self.0.entry(id.clone()).or_insert_with(new);
            *rows += 1;
            if counts.len() < MOST_WINNERS || counts.contains_key(&winner) {
                *counts.entry(winner).or_default() += 1;
            }
        }
    }

    /// A sentence or two for each thing that looks wrong.
    pub fn notes(&self, is_debiased: bool, stats: Stats) -> Vec<Phrase> {
        let lopsided = self.0.iter().filter_map(|(id, winners)| winners.note(id, is_debiased));
        let Stats { thoughts: all, thoughts_cut_short: cut_short, .. } = stats;
        let budget = (all >= 4 && 2 * cut_short > all).then(|| {
            phrase!("{cut_short} of {all} thoughts were cut short; raise ", Setting::ThinkingTokens)
        });
        lopsided.take(MOST_NOTES).chain(budget).collect()
    }
}

impl Winners {
    fn note(&self, id: &str, is_debiased: bool) -> Option<Phrase> {
        let (winner, count) = self.counts.iter().max_by_key(|(_, count)| **count)?;
        let (share, remedy) = match self.kind {
            QuestionKind::Choice if !is_debiased => (0.9, phrase!("add ", Setting::Debias)),
            QuestionKind::Choice => (0.9, "reword the options".into()),
            // People often ask in order to find a few rare rows.
            _ => (0.98, "reword the question".into()),
        };
        let rows = self.rows;
        (rows >= FEWEST_ROWS && *count as f64 >= share * rows as f64).then(|| {
            phrase!(
                "{id:?} got {winner} in {count} of {rows} rows. If you did not expect that, ",
                remedy,
                ", or fit a profile on some labelled rows with `jet calibrate` or `jet learn`",
            )
        })
    }
}

/// `None` where there was nothing to choose.
fn winner(answer: &Answer) -> Option<String> {
    let position = *answer.chosen(YES).first().filter(|_| answer.weights().len() > 1)?;
    match answer {
        Answer::Noul { .. } => Some(["yes", "no"][position].into()),
        Answer::Choice { choice, .. } => Some(format!("{choice:?}")),
        Answer::Score { .. } => Some(format!("level {position}")),
        _ => None,
    }
}
