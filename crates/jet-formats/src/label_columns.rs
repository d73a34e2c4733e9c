//! Gathers a row's labels from the columns that hold them.

use jet_core::{Phrase, QuestionKind, Setting, phrase};
use serde_json::{Map, Value, json};

use crate::columns::{ChosenColumns, Roles};
use crate::labels::{self, is_blank};
use crate::leaks::{MOST_WORDS_IN_A_LABEL, words};
use crate::names::list;
use crate::notices::{Notices, Topic};
use crate::options::{Questions, ReadOptions};

pub struct LabelColumns {
    questions: Questions,
    notices: Notices,
    /// The questions whose columns have held a label, and so are known to be for labels.
    labelled: Vec<String>,
}

impl LabelColumns {
    pub fn new(questions: &Questions, options: &ReadOptions) -> Self {
        Self {
            questions: questions.clone(),
            notices: Notices::new(options.notify),
            labelled: Vec::new(),
        }
    }

    /// A column is taken for labels if it has a question's id as its name, though it may be the
    /// very text that the question is about. Some of its `rows` tell which.
    pub fn check(
        &mut self,
        columns: &ChosenColumns,
        roles: &Roles,
        names: &[&str],
        rows: &[&[Value]],
    ) -> Result<(), Phrase> {
        for (id, answers) in &roles.corrected {
            let &[.., older, newest] = &answers[..] else { continue };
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
                if !roles.has_images() && words_in(column) > seen + margin {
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
        let are_tags = |id: &String| self.questions[id].kind() == QuestionKind::Tags;
        if roles.labels.iter().any(|(id, column)| are_tags(id) && values[*column] == "") {
            self.notices.warn_once(Topic::BlankTags, || {
                phrase!("line {line}: an empty cell of tags is no label; for a row with no tags, write none")
            });
        }
        let own = roles.labels.iter().filter(|(_, column)| !is_blank(&values[*column]));
        cells.extend(own.map(|(id, column)| (id.clone(), values[*column].clone())));
        let label = |(id, cell): (String, Value)| {
            let Some(question) = self.questions.get(&id) else { return Some((id, cell)) };
            if let Some(doubt) = labels::doubt(question, &cell) {
                self.notices.warn_once(Topic::NumberAsIndex, || phrase!("line {line}: ", doubt));
            }
            // Only the commands that use labels report a cell that is none.
            Some((id, labels::read(question, &cell)?.unwrap_or_else(|cell| cell)))
        };
        let mut labels: Map<_, _> = cells.into_iter().filter_map(label).collect();
        for (id, columns) in &roles.corrected {
            let (question, column) = (&self.questions[id], columns[columns.len() - 1]);
            let cell = &values[column];
            let level = roles.levels.iter().find(|(answers, _)| *answers == column);
            if let Some(label) =
                level.and_then(|&(_, it)| labels::read_level(question, cell, &values[it]))
            {
                labels.insert(id.clone(), label.unwrap_or_else(|cell| cell));
                continue;
            }
            if let Some(doubt) = labels::doubt_answer(question, cell) {
                self.notices.warn_once(Topic::NumberAsIndex, || phrase!("line {line}: ", doubt));
            }
            let mut label = labels::read_answer(question, cell);
            // To take away a row's last tag is to empty its cell.
            let is_answered = roles.error.is_none_or(|column| is_blank(&values[column]));
            if are_tags(id) && is_answered && is_blank(cell) {
                label = Some(Ok(json!([])));
                self.notices.warn_once(Topic::BlankTags, || {
                    phrase!("line {line}: an empty answer is read as no tags; in rows that you have not checked, write NA")
                });
            }
            labels.extend(label.map(|label| (id.clone(), label.unwrap_or_else(|cell| cell))));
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
