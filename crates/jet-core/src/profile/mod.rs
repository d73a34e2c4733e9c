//! Profiles: their file format, and what they do to scores. `jet-eval` fits them.

mod cascade;
mod checks;
mod columns;
mod fingerprint;
mod head;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU32;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hash::sha256_hex;
use crate::wire::question;
use crate::{Conditions, Error, Provenance, Question, QuestionKind, Scoring, Templates};
use crate::{ensure, failure};
pub use cascade::Cascade;
pub use columns::StateColumns;
pub use fingerprint::Scope;
pub use head::{Head, Stacking, normalise, stored_order};

const FORMAT: &str = "jet-profile";
/// Each adds optional fields to the one before: 2 the heads, and 3 a cascade and what it was
/// fitted on.
const VERSION: u64 = 3;

/// The smallest temperature that a profile may hold.
const MIN_TEMPERATURE: f64 = 1e-6;
/// The largest temperature, and the largest size of an offset.
const MAX_NUMBER: f64 = 1e6;

/// What calibrating or learning has fitted for one model, with the templates and the scoring rule that
/// it holds under.
#[derive(Debug, Clone, Serialize, derive_more::Deref)]
#[serde(transparent)]
pub struct Profile(#[deref] Stored, #[serde(skip)] Option<TextHash>);

/// The SHA-256 of the text that a profile was read from.
type TextHash = String;

impl PartialEq for Profile {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// Apart from `Profile` so that nothing can deserialise or change one without its checks.
#[doc(hidden)]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stored {
    format: String,
    version: u64,
    /// The id of the model that it was fitted on, for messages.
    pub model: String,
    pub model_sha256: String,
    pub scoring: Scoring,
    /// Whether it was fitted on scores whose priors had been removed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub debias: bool,
    /// None before version 3.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conditions: Option<Conditions>,
    /// None before version 3, and for rows that had no columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub columns: Option<StateColumns>,
    /// How many rows it was fitted on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rows: Option<u64>,
    /// What each of those rows was asked, as in a questions file. None if they were asked different things.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    asked: Option<Value>,
    temperatures: BTreeMap<QuestionKind, f64>,
    questions: IndexMap<String, Entry>,
    pools: IndexMap<String, Entry>,
    pub templates: Templates,
    /// For the prompts that heads read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hidden_templates: Option<Templates>,
    /// Version 2 has this in place of `conditions`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    image_max_tokens: Option<NonZeroU32>,
    /// By the fingerprint of a question or a pool.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    heads: IndexMap<String, Head>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cascade: Option<Arc<Cascade>>,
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
    /// Reads and checks a profile file.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let json = text.trim_start_matches('\u{feff}');
        // The version comes first: a later format need not have this one's fields.
        let header: Value = serde_json::from_str(json).map_err(not_a_profile)?;
        if header["format"] != FORMAT {
            return Err(not_a_profile(format!("its format is not {FORMAT:?}")));
        }
        let version = &header["version"];
        ensure!(
            (1..=VERSION).any(|known| *version == known),
            "the profile has version {version}, but this Jet reads versions 1 to {VERSION}; \
             update Jet, or make the profile again"
        );
        let stored: Stored = serde_json::from_str(json).map_err(not_a_profile)?;
        for (kind, &temperature) in &stored.temperatures {
            check_temperature(temperature).map_err(|e| e.at(format!("temperatures.{kind}")))?;
        }
        stored.questions.values().chain(stored.pools.values()).try_for_each(Entry::check)?;
        stored.asked.clone().map(question::read_all).transpose().map_err(not_a_profile)?;
        stored.heads.values().try_for_each(Head::check)?;
        stored.cascade.iter().try_for_each(|it| it.check())?;
        let profile = Self(stored, Some(sha256_hex(text)));
        if profile.has_heads() && profile.hidden_templates.is_none() {
            return Err(not_a_profile("it has heads, but no hidden_templates"));
        }
        Ok(profile)
    }

    /// The questions that it was fitted on, if all its rows were asked the same.
    pub fn asked(&self) -> Option<IndexMap<String, Question>> {
        question::read_all(self.0.asked.clone()?).ok()
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

/// How Jet's own crates build and apply profiles.
#[doc(hidden)]
impl Profile {
    /// What stands for it in a fingerprint: the hash of its file, be that written yet or not.
    pub fn sha256(&self) -> String {
        self.1.clone().unwrap_or_else(|| sha256_hex(self.to_json()))
    }

    /// A profile that changes no score yet.
    pub fn new(model: &str, provenance: &Provenance) -> Self {
        let stored = Stored {
            format: FORMAT.to_owned(),
            version: VERSION,
            model: model.to_owned(),
            model_sha256: provenance.model_sha256.clone(),
            scoring: provenance.scoring_setting(),
            debias: provenance.debias,
            conditions: provenance.conditions.clone(),
            templates: provenance.templates.clone(),
            ..Stored::default()
        };
        Self(stored, None)
    }

    /// The same profile, ready to hold heads.
    #[must_use]
    pub fn learned(self) -> Self {
        let current = || Some(self.0.templates.for_hidden_states());
        let hidden_templates = self.0.hidden_templates.clone().or_else(current);
        Self(Stored { hidden_templates, ..self.0 }, None)
    }

    /// The same profile, with heads that answer first.
    #[must_use]
    pub fn with_cascade(self, cascade: Arc<Cascade>) -> Self {
        Self(Stored { version: VERSION, cascade: Some(cascade), ..self.0 }, None).learned()
    }

    /// It still tells how rows are read and what its cascade was checked for, in a fraction of the bytes.
    pub fn without_heads(&self) -> Self {
        let mut stored = self.0.clone();
        stored.heads.clear();
        stored.cascade.iter_mut().for_each(|cascade| Arc::make_mut(cascade).heads.clear());
        Self(stored, None)
    }

    /// Whether any of its answers can come from hidden states.
    pub fn has_heads(&self) -> bool {
        !self.0.heads.is_empty() || self.0.cascade.is_some()
    }

    /// Whether the rows that its cascade passes on are answered as if there were no profile.
    pub fn is_only_cascade(&self) -> bool {
        let Stored { temperatures, questions, pools, heads, cascade, .. } = &self.0;
        temperatures.len() + questions.len() + pools.len() + heads.len() == 0 && cascade.is_some()
    }

    /// The head that is asked first: its cascade's, or else the one that answers.
    pub fn first_head(&self, question: &Question) -> Option<&Head> {
        self.0.cascade.as_ref().and_then(|it| it.head(question)).or_else(|| self.head(question))
    }

    /// Its cascade's too, each with the fingerprint that it is for.
    fn all_heads(&self) -> impl Iterator<Item = (&String, &Head)> {
        self.0.heads.iter().chain(self.0.cascade.iter().flat_map(|it| &it.heads))
    }

    /// Records how many rows it was fitted on, and what the model saw of them if they had columns.
    pub fn set_rows(&mut self, rows: u64, columns: Option<StateColumns>) {
        (self.0.rows, self.0.columns) = (Some(rows), columns);
    }

    /// Records the questions that every row was asked.
    pub fn set_asked(&mut self, questions: Option<&IndexMap<String, Question>>) {
        self.0.asked = questions.map(question::write_all);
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

    /// Has a head answer `question`, or its pool, in place of any entry.
    pub fn insert_head(
        &mut self,
        scope: Scope,
        question: &Question,
        head: Head,
    ) -> Result<(), Error> {
        head.check()?;
        let fingerprint = scope.fingerprint(question);
        self.0.questions.shift_remove(&fingerprint);
        self.0.pools.shift_remove(&fingerprint);
        self.0.heads.insert(fingerprint, head);
        Ok(())
    }

    /// The head that answers a question. Its own entry comes before its pool's head.
    pub fn head(&self, question: &Question) -> Option<&Head> {
        let Stored { heads, questions, .. } = &self.0;
        heads.first()?;
        let own = Scope::Question.fingerprint(question);
        let pooled = || heads.get(&Scope::Pool.fingerprint(question));
        heads.get(&own).or_else(|| pooled().filter(|_| !questions.contains_key(&own)))
    }

    fn entry(&self, question: &Question) -> Option<&Entry> {
        let own = self.0.questions.get(&Scope::Question.fingerprint(question));
        own.or_else(|| self.0.pools.get(&Scope::Pool.fingerprint(question)))
    }

    /// If the question has no entry or head: the name of one that has its id or most of its keys,
    /// and whose fingerprint is not in use.
    pub fn near_match(
        &self,
        id: &str,
        question: &Question,
        is_used: impl Fn(&str) -> bool,
    ) -> Option<&str> {
        if self.first_head(question).is_some() || self.entry(question).is_some() {
            return None;
        }
        let Stored { questions, pools, .. } = &self.0;
        let keys: HashSet<_> = question.keys().into_iter().collect();
        let entries = questions.iter().chain(pools).map(|(fingerprint, entry)| {
            let shared = entry.offsets.keys().filter(|key| keys.contains(*key)).count();
            (fingerprint, &entry.name, 2 * shared > keys.len().max(entry.offsets.len()))
        });
        let pool = Scope::Pool.fingerprint(question);
        let heads = self.all_heads().map(|(key, head)| (key, &head.name, head.pool == pool));
        let alike = entries.chain(heads).filter(|&(_, name, has_keys)| has_keys || name == id);
        let unused = alike.filter(|(fingerprint, ..)| !is_used(fingerprint));
        unused.min_by_key(|&(_, name, _)| name != id).map(|(_, name, _)| name.as_str())
    }

    /// The limit on an image's tokens that it was learned under.
    pub fn image_limit(&self) -> Option<usize> {
        let limit =
            self.conditions.as_ref().map_or(self.image_max_tokens, |it| it.image_max_tokens);
        limit.map(|limit| limit.get() as usize)
    }

    /// Whether it was made to hold heads.
    pub fn is_learned(&self) -> bool {
        self.0.hidden_templates.is_some()
    }

    /// Turns `scores`, in the order of `question.keys()`, into `(score + offset) / temperature`.
    /// Finite scores stay finite.
    pub fn adjust(&self, question: &Question, scores: &mut [f64]) {
        let entry = self.entry(question);
        let temperature = match entry {
            Some(entry) => entry.temperature,
            None => self.0.temperatures.get(&question.kind()).copied().unwrap_or(1.0),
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
        for (key, offset) in &self.offsets {
            ensure!(
                (0.0..=MAX_NUMBER).contains(&offset.abs()),
                "{place}: the offset of {key:?} is {offset:?}; its size is at most {MAX_NUMBER}"
            );
        }
        Ok(())
    }
}

fn check_temperature(temperature: f64) -> Result<(), Error> {
    ensure!(
        (MIN_TEMPERATURE..=MAX_NUMBER).contains(&temperature),
        "the temperature is {temperature:?}; expected {MIN_TEMPERATURE} to {MAX_NUMBER}"
    );
    Ok(())
}

fn not_a_profile(why: impl std::fmt::Display) -> Error {
    failure!(InvalidConfig, "not a calibration profile ({why}); `jet calibrate` writes one")
}
