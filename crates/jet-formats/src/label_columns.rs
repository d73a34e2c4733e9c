//! Gathers a row's labels from the columns that hold them.

use jet_core::{Phrase, Setting, phrase};
use serde_json::{Map, Value};

use crate::added_columns;
use crate::columns::{ChosenColumns, Roles};
use crate::labels::{self, is_blank};
use crate::leaks::{MOST_WORDS_IN_A_LABEL, words};
use crate::names::list;
use crate::notices::{Notices, Topic};
use crate::options::{Questions, ReadOptions};

pub struct LabelColumns {
    pub questions: Questions,
    notices: Notices,
    /// The questions whose columns have held a label, and so are known to be for labels.
    labelled: Vec<String>,
}

impl LabelColumns {
    pub fn new(options: &ReadOptions) -> Self {
        let questions = options.questions.clone().unwrap_or_default();
        Self { questions, notices: Notices::new(&options.notify), labelled: Vec::new() }
    }

    /// A column is taken for labels if it has a question's id as its name, though it may be the
    /// very text that the question is about. Some of its `rows` tell which.
    pub fn check(
        &mut self,
        columns: &ChosenColumns,
        roles: &Roles,
        names: &[&str],
        rows: &[Vec<Value>],
    ) -> Result<(), Phrase> {
        for (id, _) in roles.corrected.iter().filter(|(id, _)| !columns.names_labels_of(id)) {
            let [.., older, newest] = added_columns::answers(names, id)[..] else { continue };
            self.notices.warn_once(Topic::JudgedTwice, || {
                phrase!(
                    "the table was judged more than once, so the labels are its newest answers, in ",
                    list(&[names[newest]]),
                    "; for earlier corrections, give ",
                    Setting::LabelColumn.set_to(format!("{id}={}", names[older])),
                    ", and the same for any other question",
                )
            });
        }
        let cells = |column: usize| rows.iter().map(move |row| &row[column]);
        for (id, column) in &roles.labels {
            if columns.chosen_for_state() > 0
                || columns.names_labels_of(id)
                || self.labelled.contains(id)
            {
                continue;
            }
            let question = &self.questions[id];
            let found: Vec<_> =
                cells(*column).filter_map(|it| labels::read(question, it)).collect();
            if found.iter().any(Result::is_ok) {
                self.labelled.push(id.clone());
            } else if !found.is_empty() {
                let values =
                    if rows.len() == 1 { "its value cannot" } else { "none of its values can" };
                let doubt = phrase!(
                    list(&[names[*column]]),
                    format!(" is taken for labels, as it has a question's id, but {values} be one"),
                    "; show it to the model with ",
                    Setting::StateColumns,
                    ", or keep it hidden with ",
                    Setting::LabelColumn,
                );
                let words_in = |column: &usize| cells(*column).map(words).sum::<usize>();
                let seen: usize = roles.state.iter().map(words_in).sum();
                let margin = if seen == 0 { 0 } else { MOST_WORDS_IN_A_LABEL };
                if roles.images.is_empty() && words_in(column) > seen + margin {
                    return Err(doubt);
                }
                self.notices.warn_once(Topic::NoLabels, || doubt);
            }
        }
        Ok(())
    }

    pub fn read(&mut self, line: u64, roles: &Roles, values: &[Value]) -> Map<String, Value> {
        let is_unclaimed = |column: &usize| roles.labels.iter().all(|(_, taken)| taken != column);
        let expected = roles.expected.filter(is_unclaimed).map(|column| &values[column]);
        let mut cells = match expected.filter(|cell| !is_blank(cell)) {
            None => Map::new(),
            Some(cell) => labels::by_question(cell).unwrap_or_else(|| self.only_label(cell)),
        };
        for (id, column) in &roles.labels {
            if !is_blank(&values[*column]) || !cells.contains_key(id) {
                cells.insert(id.clone(), values[*column].clone());
            }
        }
        let mut warn = |doubt: Option<(Topic, Phrase)>| {
            if let Some((topic, doubt)) = doubt {
                self.notices.warn_once(topic, || phrase!("line {line}: ", doubt));
            }
        };
        // Only the commands that use labels report a cell that is none.
        let or_cell = |label: Result<Value, Value>| label.unwrap_or_else(|cell| cell);
        let label = |(id, cell): (String, Value)| {
            let Some(question) = self.questions.get(&id) else { return Some((id, cell)) };
            warn(labels::doubt(question, &cell));
            Some((id, or_cell(labels::read(question, &cell)?)))
        };
        let mut labels: Map<_, _> = cells.into_iter().filter_map(label).collect();
        let has_failed = roles.error.is_some_and(|column| !is_blank(&values[column]));
        for (id, column) in &roles.corrected {
            let (question, cell) = (&self.questions[id], &values[column.answer]);
            if !(has_failed && is_blank(cell)) {
                warn(labels::doubt_answer(question, cell));
                let label = labels::read_answer(question, cell, column.level.map(|it| &values[it]));
                labels.extend(label.map(|label| (id.clone(), or_cell(label))));
            }
        }
        labels
    }

    fn only_label(&mut self, cell: &Value) -> Map<String, Value> {
        if self.questions.len() == 1 {
            return self.questions.keys().map(|id| (id.clone(), cell.clone())).collect();
        }
        self.notices.warn_once(Topic::SharedExpected, || {
            phrase!(
                "the labels in \"expected\" are not used, as there are several questions; name \
                 theirs with ",
                Setting::LabelColumn.set_to("QUESTION=expected"),
            )
        });
        Map::new()
    }
}
