//! What the tools take. The comments on the fields are what an agent reads about them.

use std::collections::HashSet;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use jet_core::{ensure, wire};
use jet_formats::Confinement;
use jet_workflows::{Error, Job, Question, Split, is_open};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

#[derive(Deserialize, JsonSchema)]
pub struct Asked {
    /// One plain question. Without options or levels, it is answered with yes or no.
    question: String,
    /// The answers to choose one of: short natural names, or an object from name to description.
    options: Option<Options>,
    /// A scale to choose a level on, lowest first, such as ["low", "medium", "high"].
    levels: Option<Vec<String>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "options must be a list of names, or an object from name to description"
)]
#[schemars(inline)]
enum Options {
    Names(Vec<String>),
    Described(Map<String, Value>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    #[serde(flatten)]
    pub asked: Asked,
    /// The text to judge. Give this or path.
    pub text: Option<String>,
    /// A file to judge whole: text, PDF, Word, a web page, an e-mail or a table.
    pub path: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// The texts to judge, each as one row. Give these or paths.
    texts: Option<Vec<String>>,
    /// Files and folders. By default each file below a folder is a row, and so is a document; a table has its own rows, and any other file has lines. In a folder, hidden and ignored files and links to folders are skipped.
    paths: Option<Vec<PathBuf>>,
    /// What a row of the paths is, in place of that default.
    unit: Option<Unit>,
    /// The columns of a table that the model sees; by default all.
    state_columns: Option<Vec<String>>,
    /// The most rows to return; by default 50.
    pub limit: Option<NonZeroUsize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Unit {
    File,
    Paragraph,
    Line,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    #[serde(flatten)]
    pub asked: Asked,
    #[serde(flatten)]
    pub search: Search,
    /// With options or levels, the answers that keep a row.
    pub keep: Option<Vec<String>>,
    /// The least probability that keeps a row, from 0 to 1; by default 0.5, or that of the likeliest answer.
    pub threshold: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rank {
    #[serde(flatten)]
    pub asked: Asked,
    #[serde(flatten)]
    pub search: Search,
    /// With options, the answers whose probability is ranked by.
    pub by: Option<Vec<String>>,
}

/// The fields are checked as any request's are.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Judge {
    /// What is judged: a text, or any JSON value.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    state: Value,
    /// From any id to a question: {"type": "noul", "instructions": "Is it late?"} for yes or no; "choice" or "tags" with "criteria": {"name": "description or null"}; or "score" with "criteria": ["low", "high"].
    questions: Map<String, Value>,
    /// For a model that sees: data URLs, or {"source": {"type": "path", "path": "shot.png"}}.
    images: Option<Vec<Value>>,
    #[serde(flatten)]
    #[schemars(skip)]
    others: Map<String, Value>,
}

/// The files of a search.
pub struct Inputs {
    pub paths: Vec<PathBuf>,
    /// It has the texts as JSON lines, if those were given.
    pub texts: Option<NamedTempFile>,
}

impl Asked {
    pub fn question(&self) -> Result<Question, Error> {
        let (text, levels) = (self.question.as_str(), self.levels.clone().unwrap_or_default());
        let options: Vec<_> = match self.options.clone() {
            Some(Options::Names(names)) => names.into_iter().map(|it| (it, Value::Null)).collect(),
            Some(Options::Described(described)) => described.into_iter().collect(),
            None => Vec::new(),
        };
        ensure!(options.is_empty() || levels.is_empty(), "give `options` or `levels`, not both");
        let names: Vec<_> = options.iter().map(|(name, _)| name).chain(&levels).collect();
        ensure!(
            names.len() != 1 && HashSet::<_>::from_iter(&names).len() == names.len(),
            "give at least two options or levels, and each only once"
        );
        if !options.is_empty() {
            return Ok(Question::choice(text, options));
        }
        if !levels.is_empty() {
            return Ok(Question::score(text, levels));
        }
        ensure!(
            !is_open(text),
            "{text:?} does not ask for a yes or a no, and Jet writes no answer of its own. Give the \
             answers to choose from as `options` or `levels`, or reword it"
        );
        Ok(Question::noul(text))
    }
}

impl Search {
    /// Sets how the job reads them.
    pub fn inputs(&self, job: &mut Job, folders: &Confinement) -> Result<Inputs, Error> {
        let (texts, paths) =
            (self.texts.as_deref().unwrap_or_default(), self.paths.as_deref().unwrap_or_default());
        ensure!(texts.is_empty() != paths.is_empty(), "give either `texts` or `paths`");
        if !texts.is_empty() {
            ensure!(
                self.unit.is_none() && self.state_columns.as_ref().is_none_or(Vec::is_empty),
                "each text is one row; `unit` and `state_columns` are for `paths`"
            );
            let mut file = NamedTempFile::with_suffix(".jsonl")?;
            let lines = texts.iter().map(|text| format!("{}\n", Value::from(text.as_str())));
            file.write_all(lines.collect::<String>().as_bytes())?;
            // The one file that this job reads is ours.
            job.confinement = None;
            return Ok(Inputs { paths: vec![file.path().into()], texts: Some(file) });
        }
        match self.unit {
            Some(Unit::File) => job.whole_files = true,
            Some(Unit::Paragraph) => job.split = Some(Split::Paragraphs),
            Some(Unit::Line) => job.split = Some(Split::Lines),
            None => {}
        }
        job.state_columns = self.state_columns.clone().unwrap_or_default();
        let paths = paths.iter().map(|path| folders.find(path)).collect::<Result<_, _>>()?;
        Ok(Inputs { paths, texts: None })
    }
}

impl Judge {
    pub fn envelope(&self) -> Result<wire::Envelope, Error> {
        let has_images = self.images.as_ref().is_some_and(|images| !images.is_empty());
        let mode = if has_images { wire::Mode::Multimodal } else { wire::Mode::Text };
        wire::parse(serde_json::json!(self).to_string().as_bytes(), mode).map_err(|it| it.error)
    }
}
