//! The rows to learn from, or to test on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use jet_core::profile::{Scope, stored_order};
use jet_core::{Image, Question};
use serde_json::Value;

use crate::case::{Asked, Case, Row};
use crate::groups::{MIN_ROWS, members};
use crate::target::{Label, reordered};
use crate::{Example, Key, copies};

/// Rows and their labels.
#[derive(Clone, Default)]
pub struct Dataset {
    pub(super) rows: Vec<Arc<Row>>,
    pub(super) cases: Vec<Case>,
    /// Each question once, by id and fingerprint, with its options in the order that a profile stores.
    questions: HashMap<(String, String), Arc<Asked>>,
    /// A repeated row would be tested on itself.
    seen: HashSet<(Key, Option<Label>)>,
}

impl Dataset {
    /// Adds a row, with its entries of `images` and what they hold.
    pub fn add(&mut self, example: Example, entries: Vec<Value>, images: &[Image]) {
        let row = Row::new(self.rows.len(), &example, (entries, images));
        let Example { request, labels, .. } = example;
        for ((id, mut question), label) in request.questions.into_iter().zip(labels) {
            let order = stored_order(&question);
            let label = label.map(|it| reordered(&it, &order));
            if let Question::Choice { options, .. } | Question::Tags { options, .. } = &mut question
            {
                options.sort_unstable_keys();
            }
            let asked = self.questions.entry((id.clone(), Scope::Question.fingerprint(&question)));
            let asked = asked.or_insert_with(|| Asked::new(&id, question)).clone();
            let case = Case { row: row.clone(), asked, label, group: row.index };
            if self.seen.insert((case.key(), case.label.clone())) {
                self.cases.push(case);
            }
        }
        self.rows.push(row);
    }

    pub fn has_labels(&self) -> bool {
        self.labelled().next().is_some()
    }

    pub fn has_long_lists(&self) -> bool {
        self.questions.values().any(|asked| asked.question.is_long_list())
    }

    /// How many rows repeat an earlier one's state, questions and labels. They count once.
    pub fn repeated_rows(&self) -> usize {
        self.rows.len() - self.cases.iter().map(|case| case.row.index).dedup().count()
    }

    /// The key of each question of each row, and how many zero-shot scores its observation must have.
    pub fn keys(&self) -> impl Iterator<Item = (Key, usize)> {
        self.cases.iter().map(|case| (case.key(), case.asked.keys.len()))
    }

    /// Drops the labels of rows that the `training` set has labelled too, as copies or near copies, and
    /// returns how many those were. They would flatter a test.
    pub fn drop_labels_shared_with(&mut self, training: &Self) -> usize {
        let rows = training.rows.iter().chain(&self.rows).map(|row| row.content()).collect_vec();
        let groups = copies::groups(&rows);
        let keys: HashSet<_> = training.labelled().map(Case::key).collect();
        let texts: HashSet<_> =
            training.labelled().map(|it| (groups[it.row.index], &it.asked.fingerprint)).collect();
        // Among rows that are all alike, only the very same one is known to be a copy.
        let are_varied = texts.iter().unique_by(|it| it.0).count() >= MIN_ROWS;
        let is_shared = |case: &&mut Case| {
            let text = (groups[training.rows.len() + case.row.index], &case.asked.fingerprint);
            keys.contains(&case.key()) || (are_varied && texts.contains(&text))
        };
        self.cases.iter_mut().filter(is_shared).filter_map(|case| case.label.take()).count()
    }

    pub(super) fn labelled(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| case.label.is_some())
    }

    /// Gives each case its group. Which row stands for one does not depend on their order.
    pub(super) fn find_copies(&mut self) {
        let mut groups = copies::groups(&self.rows.iter().map(|row| row.content()).collect_vec());
        for rows in members(&groups) {
            let leader = rows.iter().copied().min_by_key(|&row| self.rows[row].hash);
            rows.iter().for_each(|&row| groups[row] = leader.unwrap_or(row));
        }
        self.cases.iter_mut().for_each(|case| case.group = groups[case.row.index]);
    }
}
