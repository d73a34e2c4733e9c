//! The priors that debiasing removes, estimated once for each distinct choice.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jet_core::debias;
use jet_core::judge::{Judge, Outcome, ShouldStop};
use jet_core::profile::Scope;
use jet_core::{Error, Question};
use jet_llama::LlamaRuntime;

use crate::prepare::{PreparedQuestion, Preparer};

/// Keeps the remembered priors to some tens of megabytes.
const MOST_OPTIONS_KEPT: usize = 1 << 18;

/// A question's fingerprint, and the number of images that its prompt speaks of.
type Key = (String, usize);

#[derive(Default)]
pub(crate) struct Priors {
    /// By option key, since rows may write the same options in any order. The oldest come first.
    estimated: IndexMap<Key, BTreeMap<String, f64>>,
}

impl Priors {
    /// For each question: its options' priors, if it is a choice between several.
    pub fn of(
        &mut self,
        questions: &[&PreparedQuestion],
        preparer: &Preparer,
        judge: &mut Judge<LlamaRuntime>,
        stop: ShouldStop,
    ) -> Result<Vec<Option<Vec<f64>>>, Error> {
        self.forget_oldest();
        let mut all = Vec::new();
        for prepared in questions {
            let question = &prepared.question;
            if !prepared.is_scored() || !debias::applies_to(question) {
                all.push(None);
                continue;
            }
            let key = (Scope::Question.fingerprint(question), prepared.images());
            if !self.estimated.contains_key(&key) {
                let probes = preparer.probes(prepared, judge.runtime().is_base())?;
                let outcomes = judge.score(&probes.iter().collect::<Vec<_>>(), stop)?;
                let scores: Vec<_> = outcomes.iter().map(Outcome::scores).collect();
                let priors = question.keys().into_iter().zip(debias::priors(&scores));
                self.estimated.insert(key.clone(), priors.collect());
            }
            all.push(Some(in_order(&self.estimated[&key], question)));
        }
        Ok(all)
    }

    fn forget_oldest(&mut self) {
        let mut kept = 0;
        let last_too_many = self.estimated.values().rposition(|priors| {
            kept += priors.len();
            kept > MOST_OPTIONS_KEPT
        });
        self.estimated.drain(..last_too_many.map_or(0, |index| index + 1));
    }
}

fn in_order(priors: &BTreeMap<String, f64>, question: &Question) -> Vec<f64> {
    question.keys().iter().map(|key| priors[key]).collect()
}
