//! Calibration profiles: their file format, and what they do to scores. `jet-eval` fits them.

mod fingerprint;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, ErrorCode, Provenance, Question, QuestionKind, Scoring, Templates};
pub use fingerprint::Scope;

const FORMAT: &str = "jet-profile";
const FORMAT_VERSION: u64 = 1;

/// The smallest temperature that a profile may hold.
const MIN_TEMPERATURE: f64 = 1e-6;
/// The largest temperature, and the largest size of an offset.
const MAX_NUMBER: f64 = 1e6;

/// Adjustments to the scores of one model, under the templates and scoring rule that it carries.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Profile(Stored);

/// Apart from `Profile` so that nothing can deserialise one without its checks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: String,
    version: u64,
    model: String,
    model_sha256: String,
    scoring: Scoring,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    debias: bool,
    temperatures: BTreeMap<QuestionKind, f64>,
    questions: IndexMap<String, Entry>,
    pools: IndexMap<String, Entry>,
    templates: Templates,
}

/// The adjustment for one question, or one pool of questions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The question's id when it was fitted. It is there for people, and never matched.
    pub name: String,
    /// Divides each score, after its offset is added.
    pub temperature: f64,
    /// By candidate key. A key that is missing has no offset.
    pub offsets: IndexMap<String, f64>,
}

impl Profile {
    /// A profile that changes no score yet.
    pub fn new(model: &str, provenance: &Provenance) -> Self {
        Self(Stored {
            format: FORMAT.to_owned(),
            version: FORMAT_VERSION,
            model: model.to_owned(),
            model_sha256: provenance.model_sha256.clone(),
            scoring: provenance.scoring,
            debias: provenance.debias,
            temperatures: BTreeMap::new(),
            questions: IndexMap::new(),
            pools: IndexMap::new(),
            templates: provenance.templates.clone(),
        })
    }

    /// Reads and checks a profile file.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        let json = json.trim_start_matches('\u{feff}');
        let not_a_profile =
            |why| invalid(format!("not a calibration profile ({why}); `jet calibrate` writes one"));
        // The version comes first: a later format need not have this one's fields.
        let header: Value = serde_json::from_str(json).map_err(|e| not_a_profile(e.to_string()))?;
        if header["format"] != FORMAT {
            return Err(not_a_profile(format!("its format is not {FORMAT:?}")));
        }
        if header["version"] != FORMAT_VERSION {
            return Err(invalid(format!(
                "the profile has version {}, but this Jet reads version {FORMAT_VERSION}; \
                 update Jet, or run `jet calibrate` again",
                header["version"]
            )));
        }
        let stored: Stored =
            serde_json::from_str(json).map_err(|e| not_a_profile(e.to_string()))?;
        for (kind, &temperature) in &stored.temperatures {
            check_temperature(temperature).map_err(|e| e.at(format!("temperatures.{kind}")))?;
        }
        stored.questions.values().chain(stored.pools.values()).try_for_each(Entry::check)?;
        Ok(Self(stored))
    }

    /// Sets the temperature for questions of `kind` that have no entry.
    pub fn set_temperature(&mut self, kind: QuestionKind, temperature: f64) -> Result<(), Error> {
        check_temperature(temperature)?;
        self.0.temperatures.insert(kind, temperature);
        Ok(())
    }

    /// Sets the entry for `question`, or for its pool.
    pub fn insert(&mut self, scope: Scope, question: &Question, entry: Entry) -> Result<(), Error> {
        entry.check()?;
        let entries = match scope {
            Scope::Question => &mut self.0.questions,
            Scope::Pool => &mut self.0.pools,
        };
        entries.insert(scope.fingerprint(question), entry);
        Ok(())
    }

    /// The id of the model that the profile was fitted on, for messages.
    pub fn model(&self) -> &str {
        &self.0.model
    }

    /// The SHA-256 of that model's file.
    pub fn model_sha256(&self) -> &str {
        &self.0.model_sha256
    }

    /// The templates that the profile was fitted with.
    pub fn templates(&self) -> &Templates {
        &self.0.templates
    }

    /// The scoring rule that the profile was fitted with.
    pub fn scoring(&self) -> Scoring {
        self.0.scoring
    }

    /// Whether it was fitted on scores whose priors had been removed.
    pub fn debias(&self) -> bool {
        self.0.debias
    }

    /// Refuses any model file but the one that the profile was fitted on.
    pub fn check_model(&self, sha256: &str) -> Result<(), Error> {
        if sha256 == self.model_sha256() {
            return Ok(());
        }
        Err(invalid(format!(
            "the profile was fitted on a different model: {} with SHA-256 {}, not {sha256}; \
             use that model, or run `jet calibrate` with this one",
            self.model(),
            self.model_sha256()
        )))
    }

    /// Turns `scores`, in the order of `question.keys()`, into `(score + offset) / temperature`.
    /// Finite scores stay finite.
    pub fn adjust(&self, question: &Question, scores: &mut [f64]) {
        let Stored { questions, pools, temperatures, .. } = &self.0;
        let entry = questions
            .get(&Scope::Question.fingerprint(question))
            .or_else(|| pools.get(&Scope::Pool.fingerprint(question)));
        let temperature = match entry {
            Some(entry) => entry.temperature,
            None => temperatures.get(&question.kind()).copied().unwrap_or(1.0),
        };
        for (score, key) in scores.iter_mut().zip(question.keys()) {
            let offset = entry.and_then(|entry| entry.offsets.get(&key)).unwrap_or(&0.0);
            *score = ((*score + offset) / temperature).clamp(f64::MIN, f64::MAX);
        }
    }
}

impl Entry {
    fn check(&self) -> Result<(), Error> {
        let place = format!("the entry {:?}", self.name);
        check_temperature(self.temperature).map_err(|error| error.at(place.as_str()))?;
        match self.offsets.iter().find(|(_, size)| !(0.0..=MAX_NUMBER).contains(&size.abs())) {
            None => Ok(()),
            Some((key, offset)) => Err(invalid(format!(
                "{place}: the offset of {key:?} is {offset:?}; its size is at most {MAX_NUMBER}"
            ))),
        }
    }
}

fn check_temperature(temperature: f64) -> Result<(), Error> {
    if (MIN_TEMPERATURE..=MAX_NUMBER).contains(&temperature) {
        return Ok(());
    }
    Err(invalid(format!(
        "the temperature is {temperature:?}; expected {MIN_TEMPERATURE} to {MAX_NUMBER}"
    )))
}

fn invalid(message: String) -> Error {
    Error::new(ErrorCode::InvalidConfig, message)
}
