//! The priors that debiasing removes, estimated once for each distinct choice. The latest are kept.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use jet_core::judge::{Judge, Outcome, ShouldStop};
use jet_core::profile::Scope;
use jet_core::{Error, debias};
use jet_llama::LlamaRuntime;

use crate::pipeline::Pipeline;
use crate::prepare::PreparedQuestion;

/// Keeps the remembered priors to some tens of megabytes.
const MOST_OPTIONS_KEPT: usize = 1 << 18;

/// One cache on the model, and the priors that were found with it.
pub(crate) struct DebiasingJudge {
    pub judge: Judge<LlamaRuntime>,
    /// By a question's fingerprint and the number of images that its prompt speaks of, oldest first.
    /// Then by option key, since rows may write the same options in any order.
    priors: IndexMap<(String, usize), BTreeMap<String, f64>>,
}

impl DebiasingJudge {
    pub fn new(runtime: LlamaRuntime, pipeline: &Pipeline) -> Result<Self, Error> {
        Ok(Self { judge: Judge::new(runtime, pipeline.rules)?, priors: IndexMap::new() })
    }

    /// Gives the outcome of each choice its options' priors, if those are to be removed.
    pub fn debias(
        &mut self,
        scored: Vec<&mut (&PreparedQuestion, Outcome)>,
        pipeline: &Pipeline,
        stop: ShouldStop,
    ) -> Result<(), Error> {
        self.forget_oldest();
        for (prepared, outcome) in scored {
            let question = &prepared.question;
            if !pipeline.setup.config.debias || !debias::applies_to(question) {
                continue;
            }
            let key = (Scope::Question.fingerprint(question), prepared.images());
            if !self.priors.contains_key(&key) {
                let probes = pipeline.probes(prepared, self.judge.runtime().is_base())?;
                let outcomes = self.judge.score(&probes.iter().collect::<Vec<_>>(), stop)?;
                let scores: Vec<_> = outcomes.iter().map(Outcome::scores).collect();
                let priors = question.keys().into_iter().zip(debias::priors(&scores));
                self.priors.insert(key.clone(), priors.collect());
            }
            let priors = &self.priors[&key];
            outcome.priors = Some(question.keys().iter().map(|option| priors[option]).collect());
        }
        Ok(())
    }

    fn forget_oldest(&mut self) {
        let mut kept = 0;
        let last_too_many = self.priors.values().rposition(|priors| {
            kept += priors.len();
            kept > MOST_OPTIONS_KEPT
        });
        self.priors.drain(..last_too_many.map_or(0, |index| index + 1));
    }
}
