//! What the tools return. It goes into an agent's context, so it is kept short.

use std::num::NonZeroUsize;

use jet_core::scoring::YES;
use jet_workflows::{Answer, Error, Excerpt, Found, Question, Summary, answer_names};
use serde_json::{Map, Value, json};

use crate::calls::{Reply, spelling};

const USUAL_LIMIT: usize = 50;
const MOST_FAILURES: usize = 10;
const EXCERPT_CHARACTERS: usize = 200;

/// The answer in a word, with every candidate's probability.
pub fn verdict(question: &Question, answer: &Answer) -> Value {
    let names = answer_names(question);
    let word = answer.chosen(YES).first().map(|&position| names[position].clone());
    let all: Map<_, _> = names.into_iter().zip(answer.weights().into_iter().map(rounded)).collect();
    let mut verdict = json!({"answer": word, "probabilities": all});
    if let Answer::Score { score, .. } = answer {
        verdict["score"] = rounded(*score);
    }
    if let Some(span) = answer.span() {
        verdict["span"] = json!(span);
    }
    verdict
}

fn rounded(number: f64) -> Value {
    ((number * 1e4).round() / 1e4).into()
}

/// The first rows that a search finds, and the first of its failures.
pub struct Findings<'a> {
    question: &'a Question,
    /// Whether the rows are the lines of a file of the call's own texts.
    are_texts: bool,
    pub limit: usize,
    rows: Vec<Value>,
    failures: Vec<String>,
}

impl<'a> Findings<'a> {
    pub fn new(question: &'a Question, are_texts: bool, limit: Option<NonZeroUsize>) -> Self {
        let limit = limit.map_or(USUAL_LIMIT, usize::from);
        Self { question, are_texts, limit, rows: Vec::new(), failures: Vec::new() }
    }

    pub fn add(&mut self, found: Found) -> Result<(), Error> {
        match found {
            Found::Row { row, answer, .. } if self.rows.len() < self.limit => {
                let mut verdict = verdict(self.question, &answer);
                self.place(row).into_iter().for_each(|(name, value)| verdict[name] = value);
                self.rows.push(verdict);
            }
            Found::Failure(error) if self.failures.len() < MOST_FAILURES => {
                self.failures.push(self.reworded(error.spelled(spelling).message()));
            }
            _ => {}
        }
        Ok(())
    }

    /// Of a whole file, only the path is given.
    fn place(&self, Excerpt { text, path, line, .. }: Excerpt) -> Vec<(&'static str, Value)> {
        let Some(line) = line else { return vec![("path", path.into())] };
        if self.are_texts {
            let text: String = serde_json::from_str(&text).unwrap_or_default();
            return vec![("index", (line - 1).into()), ("text", excerpt(&text))];
        }
        vec![("path", path.into()), ("line", line.into()), ("text", excerpt(&text))]
    }

    fn reworded(&self, message: &str) -> String {
        let of_text = || {
            let (line, rest) = message.strip_prefix("line ")?.split_once(':')?;
            Some(format!("texts[{}]:{rest}", line.parse::<u64>().ok()? - 1))
        };
        of_text().filter(|_| self.are_texts).unwrap_or_else(|| message.to_owned())
    }

    /// A row that could not be judged must not pass for one that does not match.
    pub fn reply(self, Summary { rows, judged, failed, unread_files, .. }: Summary) -> Reply {
        let mut content = json!({"judged": judged, "count": rows, "rows": self.rows});
        if failed > 0 {
            (content["failed"], content["failures"]) = (failed.into(), self.failures.into());
        }
        if unread_files > 0 {
            content["unread_files"] = unread_files.into();
        }
        Reply { content, is_complete: failed == 0 && (rows > 0 || unread_files == 0) }
    }
}

fn excerpt(text: &str) -> Value {
    let text = text.trim();
    let end = text.char_indices().nth(EXCERPT_CHARACTERS);
    end.map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}
