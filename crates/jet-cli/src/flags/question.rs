//! One question on the command line.

use std::path::Path;

use anyhow::{bail, ensure};
use jet_formats::unless_dash;
use jet_workflows::{Question, is_open};
use serde_json::Value;

#[derive(clap::Args)]
pub struct QuestionFlags {
    /// The question, in quotes. It is answered with yes or no unless it has options, levels or tags
    #[arg(id = "question", value_name = "QUESTION")]
    pub text: String,

    #[command(flatten)]
    answers: AnswerFlags,
}

/// What a question is answered with, if not yes or no.
#[derive(clap::Args)]
#[group(requires = "question")]
pub struct AnswerFlags {
    /// Choose one of these
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', help_heading = "Question")]
    options: Vec<String>,

    /// An option with a description; repeat it for each
    #[arg(long, value_name = "KEY=TEXT", help_heading = "Question")]
    option: Vec<String>,

    /// Choose a level on this scale, lowest first
    #[arg(long, value_name = "LOW,…,HIGH", value_delimiter = ',', help_heading = "Question")]
    #[arg(allow_hyphen_values = true, conflicts_with_all = ["options", "option"])]
    levels: Vec<String>,

    /// Choose any number of these
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', help_heading = "Question")]
    #[arg(conflicts_with_all = ["options", "option", "levels"])]
    tags: Vec<String>,

    /// A tag with a description; repeat it for each
    #[arg(long, value_name = "KEY=TEXT", help_heading = "Question")]
    #[arg(conflicts_with_all = ["options", "option", "levels"])]
    tag: Vec<String>,
}

impl QuestionFlags {
    /// `command` is for the messages.
    pub fn question(&self, command: &str) -> anyhow::Result<Question> {
        let text = self.text.as_str();
        let form = format!("jet {command} \"Is this spam?\"");
        ensure!(!text.trim().is_empty(), "the question is empty; the form is: {form} FILE");
        ensure!(
            !text.contains(['.', '/', '\\']) || !Path::new(text).exists(),
            "{text} is a path, but the question comes first: {form} {text}"
        );
        self.answers.question(text)
    }

    /// Of a word that names no file, says what else it may have been meant as, and then the `remedy`.
    pub fn check_exists(&self, path: &Path, command: &str, remedy: &str) -> anyhow::Result<()> {
        let Some(Err(cause)) = unless_dash(path).map(Path::metadata) else { return Ok(()) };
        let AnswerFlags { levels, options, tags, .. } = &self.answers;
        let hint = if [levels, options, tags].iter().any(|list| !list.is_empty()) {
            "; a list has commas and no spaces, as in a,b,c".into()
        } else if !self.text.trim().contains(char::is_whitespace) {
            format!("; a question goes in quotes: jet {command} \"Is this spam?\" FILE")
        } else {
            String::new()
        };
        bail!("cannot read {}: {cause}{hint}{remedy}", path.display())
    }
}

impl AnswerFlags {
    pub fn question(&self, text: &str) -> anyhow::Result<Question> {
        let question = if !self.levels.is_empty() {
            let levels = described(&self.levels, &[], 1, "--levels low,medium,high")?;
            if let [(only, _)] = &levels[..] {
                tracing::warn!(
                    "{only:?} is the only level, so its probability is always 1; several have commas \
                     between them: --levels low,medium,high"
                );
            }
            Question::score(text, levels.into_iter().map(|(level, _)| level))
        } else if !self.tags.is_empty() || !self.tag.is_empty() {
            Question::tags(text, described(&self.tags, &self.tag, 1, "--tags fees,card,pin")?)
        } else if !self.options.is_empty() || !self.option.is_empty() {
            let form = "--options billing,tech,sales";
            Question::choice(text, described(&self.options, &self.option, 2, form)?)
        } else {
            ensure!(
                !is_open(text),
                "{text:?} does not ask for a yes or a no, and Jet writes no answer of its own. Give \
                 the answers to choose from with --options A,B,C, --levels LOW,…,HIGH or --tags \
                 A,B,C, or reword it"
            );
            Question::noul(text)
        };
        Ok(question)
    }
}

/// Bare keys and `KEY=TEXT` pairs, as a request's criteria have them.
fn described(
    keys: &[String],
    pairs: &[String],
    fewest: usize,
    form: &str,
) -> anyhow::Result<Vec<(String, Value)>> {
    let keys = keys.iter().filter(|key| !key.trim().is_empty()).map(|key| (key.as_str(), ""));
    let pairs = pairs.iter().map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let mut all: Vec<(String, Value)> = Vec::new();
    for (key, text) in keys.chain(pairs).map(|(key, text)| (key.trim(), text.trim())) {
        ensure!(!key.is_empty(), "{text:?} has no key; the form is KEY=TEXT");
        let is_new = all.iter().all(|(earlier, _)| earlier != key);
        ensure!(is_new, "{key:?} is given twice; the form is {form}");
        all.push((key.to_owned(), Some(text).filter(|text| !text.is_empty()).into()));
    }
    ensure!(all.len() >= fewest, "give at least {fewest}, with commas between them: {form}");
    Ok(all)
}
