//! Notices when a run's answers look wrong as a whole, and names the remedy.

use std::collections::{BTreeMap, HashMap};

use jet_core::scoring::first_mode;
use jet_engine::{Answer, Response, Stats};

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
    kind: Kind,
    rows: u64,
    counts: HashMap<String, u64>,
}

#[derive(Clone, Copy)]
enum Kind {
    Choice,
    /// Yes or no, or a level.
    Ordered,
}

impl Tally {
    pub fn add(&mut self, response: &Response) {
        for (id, answer) in &response.answers {
            let Some((kind, winner)) = winner(answer) else { continue };
            if self.0.len() == MOST_QUESTIONS && !self.0.contains_key(id) {
                continue;
            }
            let new = || Winners { kind, rows: 0, counts: HashMap::new() };
            let Winners { rows, counts, .. } = self.0.entry(id.clone()).or_insert_with(new);
            *rows += 1;
            if counts.len() < MOST_WINNERS || counts.contains_key(&winner) {
                *counts.entry(winner).or_default() += 1;
            }
        }
    }

    /// A sentence or two for each thing that looks wrong.
    pub fn notes(&self, is_debiased: bool, stats: Stats) -> Vec<String> {
        let lopsided = self.0.iter().filter_map(|(id, winners)| winners.note(id, is_debiased));
        let Stats { thoughts: all, thoughts_cut_short: cut_short, .. } = stats;
        let budget = (all >= 4 && 2 * cut_short > all).then(|| {
            format!("{cut_short} of {all} thoughts were cut short; raise --thinking-tokens")
        });
        lopsided.take(MOST_NOTES).chain(budget).collect()
    }
}

impl Winners {
    fn note(&self, id: &str, is_debiased: bool) -> Option<String> {
        let (winner, count) = self.counts.iter().max_by_key(|(_, count)| **count)?;
        let (share, remedy) = match self.kind {
            Kind::Choice if !is_debiased => (0.9, "add --debias"),
            Kind::Choice => (0.9, "reword the options"),
            // People often ask in order to find a few rare rows.
            Kind::Ordered => (0.98, "reword the question"),
        };
        let rows = self.rows;
        (rows >= FEWEST_ROWS && *count as f64 >= share * rows as f64).then(|| {
            format!(
                "{id:?} got {winner} in {count} of {rows} rows. If you did not expect that, \
                 {remedy}, or fit a profile on some labelled rows with `jet calibrate` or `jet learn`"
            )
        })
    }
}

/// `None` where there was nothing to choose.
fn winner(answer: &Answer) -> Option<(Kind, String)> {
    match answer {
        Answer::Noul { noul, .. } => {
            Some((Kind::Ordered, if *noul >= 0.5 { "yes" } else { "no" }.into()))
        }
        Answer::Choice { choice, probabilities, .. } if probabilities.len() > 1 => {
            Some((Kind::Choice, format!("{choice:?}")))
        }
        Answer::Score { probabilities, .. } if probabilities.len() > 1 => {
            Some((Kind::Ordered, format!("level {}", first_mode(&answer.weights()))))
        }
        _ => None,
    }
}
