//! The kinds of file that Jet writes, and when one may take the place of what is there.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use jet_core::hash::sha256_hex_of_reader;
use jet_core::{Phrase, Setting, phrase};
use serde_json::Value;

use crate::faults::refuse;
use crate::resume::{Completion, Sidecar};

/// What a run writes to a file. It is displayed as what some other file is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum FileKind {
    Answers,
    /// Answers that are added to those in the file. Resuming has checks of its own.
    ResumedAnswers,
    #[strum(to_string = "Jet's record of a run")]
    Sidecar,
    #[strum(to_string = "a profile")]
    Profile,
    #[strum(to_string = "Jet's statistics")]
    Statistics,
    #[strum(to_string = "the figures of `jet eval`")]
    Figures,
    #[strum(to_string = "a report of `jet eval`")]
    EvalReport,
    #[strum(to_string = "a report of `jet learn`")]
    LearnReport,
    #[strum(to_string = "a cache of `jet learn`")]
    LearnCache,
    /// A file that also shows good rows could be anyone's data, so only error lines count.
    #[strum(to_string = "the errors of `jet validate`")]
    Errors,
}

/// What the user has said that bears on replacing files.
#[derive(Clone, Copy, Debug, Default)]
pub struct Replacing {
    pub overwrite: bool,
    /// The most rows that the run reads, and the setting that says so.
    pub limit: Option<(Setting, u64)>,
}

impl Replacing {
    /// Refuses to replace anything but an empty file, or Jet's own untouched output of this kind.
    pub(super) fn check(self, path: &Path, kind: FileKind) -> io::Result<()> {
        if self.overwrite || !holds_something(path) {
            return Ok(());
        }
        let objection = match kind {
            FileKind::ResumedAnswers => None,
            FileKind::Answers => self.objection_to_answers(path)?,
            _ if !kind.is_that_of(path)? => Some(phrase!("it exists, and is not {kind}")),
            // A profile of an earlier version does not tell its rows.
            FileKind::Profile => {
                self.objection_to_limit(json(path)["rows"].as_u64().unwrap_or(u64::MAX))
            }
            _ => None,
        };
        let Some(why) = objection else { return Ok(()) };
        refuse!(why, "; write to another file, or replace it with ", Setting::Overwrite)
    }

    fn objection_to_answers(self, path: &Path) -> io::Result<Option<Phrase>> {
        let Ok(sidecar) = Sidecar::read(path) else {
            return Ok(Some("it exists, and no .jet-resume file shows that Jet wrote it".into()));
        };
        let or_resume = match sidecar.is_resumable() {
            true => phrase!(" (", Setting::Resume, " continues it)"),
            false => Phrase::default(),
        };
        let Some(Completion { rows, sha256 }) = sidecar.finished else {
            return Ok(Some(phrase!("its run is not known to have finished", or_resume)));
        };
        let Some(sha256) = sha256 else {
            return Ok(Some("its run continued rows that may hold corrections".into()));
        };
        if sha256 != sha256_hex_of_reader(File::open(path)?)? {
            return Ok(Some("it has been changed since Jet wrote it".into()));
        }
        Ok(self.objection_to_limit(rows))
    }

    /// A trial on a few rows must not replace what came from more.
    fn objection_to_limit(self, rows: u64) -> Option<Phrase> {
        let (setting, limit) = self.limit.filter(|&(_, limit)| limit < rows)?;
        Some(phrase!("it comes from more rows than ", setting.set_to(limit), " reads"))
    }
}

impl FileKind {
    fn is_that_of(self, path: &Path) -> io::Result<bool> {
        let mut start = Vec::new();
        File::open(path)?.take(1024).read_to_end(&mut start)?;
        let start = String::from_utf8_lossy(&start);
        let has = |fields: &[&str]| {
            let value = json(path);
            fields.iter().all(|field| value.get(field).is_some())
        };
        Ok(match self {
            Self::Answers | Self::ResumedAnswers => false,
            Self::Sidecar => {
                start.starts_with("{\n  \"format_version") || has(&["files", "engine"])
            }
            Self::Profile => json(path)["format"] == "jet-profile",
            Self::Statistics => has(&["decisions", "tokens_evaluated", "scoring_seconds"]),
            Self::Figures => {
                let headline = start.lines().next().unwrap_or_default();
                (headline.contains(" labelled answer") && headline.ends_with("95% intervals."))
                    || has(&["version", "decisions", "error_rate", "questions", "types"])
            }
            Self::EvalReport => start.contains("<title>Jet evaluation</title>"),
            Self::LearnReport => {
                json(path)["questions"][0].get("doubtful_labels").is_some() && has(&["warnings"])
            }
            Self::LearnCache => start.starts_with("jet-hidden-states "),
            Self::Errors => BufReader::new(File::open(path)?).lines().all(|line| {
                let line: Value =
                    serde_json::from_str(&line.unwrap_or_default()).unwrap_or_default();
                line["error"]["code"].is_string() && line["error"]["message"].is_string()
            }),
        })
    }
}

pub(crate) fn holds_something(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0)
}

/// Null unless the file is one JSON value.
fn json(path: &Path) -> Value {
    let file = File::open(path).map(BufReader::new).ok();
    file.and_then(|file| serde_json::from_reader(file).ok()).unwrap_or_default()
}
