//! Examples with their answers from one model and set of flags.

use std::sync::Arc;

use itertools::izip;
use jet_core::profile::Profile;
use jet_core::{Error, Provenance, Scoring, Setting, failure};

use crate::answers::{Checked, RawScores};
use crate::case::{Asked, Case, Row};
use crate::text::invalid;
use crate::{Answers, Example};

/// What is evaluated or calibrated.
#[derive(Debug, Default)]
pub struct Run {
    pub(crate) rows: Vec<Arc<Row>>,
    pub(crate) decisions: Vec<Decision>,
    pub(crate) model: Option<String>,
    pub(crate) provenance: Option<Provenance>,
    /// How many rows got no answer. Reports show it beside the figures.
    pub failed: usize,
}

#[derive(Debug)]
pub(crate) struct Decision {
    pub case: Case,
    pub answer: Checked,
    /// The answer in another run.
    pub baseline: Option<Checked>,
}

/// What calibrating needs of a decision.
pub(crate) type Scored = (Case, RawScores);

impl Run {
    /// An error means that the answers are not this example's, or come from another run than the
    /// earlier ones.
    pub fn add(&mut self, example: &Example, answers: &Answers) -> Result<(), Error> {
        let Answers { model, provenance, .. } = answers;
        if self.decisions.is_empty() {
            (self.model, self.provenance) = (model.clone(), provenance.clone());
        } else if *model != self.model || !is_same_run(provenance, &self.provenance) {
            return Err(invalid("its model or flags differ from those of the earlier answers"));
        }
        let questions = &example.request.questions;
        if let Some(extra) = answers.answers.keys().find(|id| !questions.contains_key(*id)) {
            return Err(invalid(format!("it answers {extra:?}, which the request does not ask")));
        }
        let row = Row::new(self.rows.len(), example, (Vec::new(), &[]));
        let answers = answers.check_all(example)?;
        for ((id, question), label, answer) in izip!(questions, &example.labels, answers) {
            let asked = Asked::new(id, question.clone());
            let case = Case { row: row.clone(), asked, label: label.clone(), group: row.index };
            self.decisions.push(Decision { case, answer, baseline: None });
        }
        self.rows.push(row);
        Ok(())
    }

    /// Gives the example that was added last its answers in another run, which may have worded the
    /// questions otherwise, or have asked more of them.
    pub fn add_baseline(&mut self, example: &Example, answers: &Answers) -> Result<(), Error> {
        let baselines = answers.check_all(example)?.into_iter().rev();
        let own = self.decisions.iter_mut().rev();
        own.zip(baselines).for_each(|(own, baseline)| own.baseline = Some(baseline));
        Ok(())
    }

    /// Takes unexplained answers to be those of this run, which had no profile. Their probabilities
    /// then give back their scores, but for a constant that changes nothing.
    pub fn assume_provenance(&mut self, run: &Provenance) {
        // Pruning leaves unlikely candidates with probabilities that a profile must not raise.
        let was_pruned = self.rules(run.scoring_setting()).any(|it| it == Scoring::Constrained);
        if self.provenance.is_some() || was_pruned {
            return;
        }
        self.provenance = Some(run.clone());
        for Decision { case, answer, .. } in &mut self.decisions {
            let scores = case.asked.target.scores(&answer.probabilities);
            answer.raw = Some(RawScores { scores, tokens_per_candidate: 1.0 });
        }
    }

    /// The rule that each decision gets under this setting.
    fn rules(&self, setting: Scoring) -> impl Iterator<Item = Scoring> {
        self.decisions.iter().map(move |it| setting.rule(it.case.asked.question.is_long_list()))
    }

    /// Replaces the probabilities with those that a run with `profile` would have given.
    pub fn apply(&mut self, profile: &Profile) -> Result<(), Error> {
        let mut asked = self.decisions.iter().map(|decision| &*decision.case.asked);
        if let Some(Asked { id, .. }) = asked.find(|it| profile.first_head(&it.question).is_some())
        {
            return Err(failure!(
                InvalidRequest,
                "it answers {id:?} from the model's hidden states, which saved answers do not \
                 hold; run the model, or leave out ",
                Setting::Calibration,
                " if they were judged with it",
            ));
        }
        let run = self.provenance()?;
        profile.check_model(&run.model_sha256)?;
        run.conditions.iter().try_for_each(|it| profile.check_conditions(it))?;
        let has_same_rules = self.rules(profile.scoring).eq(self.rules(run.scoring_setting()));
        if !has_same_rules || (profile.debias, &profile.templates) != (run.debias, &run.templates) {
            return Err(failure!(
                InvalidRequest,
                "the answers were scored with another template or scoring rule than the profile \
                 was fitted with, or differ from it in ",
                Setting::Debias,
                "; judge again with ",
                Setting::Calibration,
                " and ",
                Setting::Explain,
            ));
        }
        for Decision { case, answer, .. } in &mut self.decisions {
            let mut scores = answer.raw.clone().ok_or_else(unexplained)?.scores;
            profile.adjust(&case.asked.question, &mut scores);
            answer.probabilities = case.asked.target.probabilities(&scores);
        }
        Ok(())
    }

    pub(crate) fn provenance(&self) -> Result<&Provenance, Error> {
        if self.decisions.is_empty() {
            return Err(invalid("no row was answered"));
        }
        self.provenance.as_ref().ok_or_else(unexplained)
    }
}

/// A run that was resumed may have begun before responses gave their conditions.
fn is_same_run(one: &Option<Provenance>, other: &Option<Provenance>) -> bool {
    let completed = |run: &Option<Provenance>, from: &Option<Provenance>| {
        let mut run = run.clone()?;
        run.conditions = run.conditions.or_else(|| from.as_ref()?.conditions.clone());
        Some(run)
    };
    one == other || completed(one, other) == completed(other, one)
}

pub(crate) fn unexplained() -> Error {
    failure!(
        InvalidRequest,
        "a profile needs the scores behind the answers; judge with ",
        Setting::Explain,
        ", and with no learned profile",
    )
}
