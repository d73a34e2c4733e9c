//! Warns of questions that have lost their place in a profile by being reworded.

use std::cell::LazyCell;
use std::collections::HashSet;

use crate::Request;
use crate::profile::{Profile, Scope};

/// A file in which every row has ids of its own must not flood the log.
const MOST_WARNINGS: usize = 20;

/// The question ids that have been warned of.
#[derive(Debug, Default)]
pub struct Reworded(HashSet<String>);

impl Reworded {
    /// The warnings about those of a request's questions that have had none.
    pub fn warnings(&mut self, profile: &Profile, request: &Request) -> Vec<String> {
        let fingerprints = |question| Scope::ALL.map(|scope| scope.fingerprint(question));
        let used = LazyCell::new(|| -> HashSet<_> {
            request.questions.values().flat_map(fingerprints).collect()
        });
        let mut warnings = Vec::new();
        for (id, question) in &request.questions {
            if self.0.len() < MOST_WARNINGS
                && !self.0.contains(id)
                && let Some(name) = profile.near_match(id, question, |it| used.contains(it))
            {
                self.0.insert(id.clone());
                warnings.push(format!(
                    "the profile has no entry for the question {id:?}. Its entry {name:?} is a \
                     near match, with other instructions or criteria; if this is that question \
                     reworded, restore the wording or make the profile again"
                ));
            }
        }
        warnings
    }
}
