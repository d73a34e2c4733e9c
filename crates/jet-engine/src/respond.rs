//! Joins a request's outcomes and the calibration profile into its response.

use jet_core::hidden::{Observation, ZeroShotAnswer};
use jet_core::judge::Outcome;
use jet_core::{Answer, AnsweredBy, Question, Response, scoring, tags, trained};

use crate::pipeline::Pipeline;
use crate::prepare::{Prepared, PreparedQuestion};
use crate::route::Route;

/// What became of a request.
pub(crate) struct Output {
    pub response: Response,
    /// If it was observed for learning, one for each question. The response then has only the
    /// zero-shot answers that were asked for.
    pub observations: Vec<Observation>,
}

impl Pipeline {
    /// Takes one outcome for each of the prepared questions.
    pub fn respond(&self, prepared: &Prepared, outcomes: Vec<Outcome>) -> Output {
        let mut response = Response::new(self.model_id.clone(), self.images.is_some());
        response.request_id = prepared.request_id.clone();
        response.explain = self.provenance.clone();
        response.truncated = prepared.is_truncated;
        if let Route::Cascade(..) = prepared.route {
            response.answered_by = AnsweredBy::Head;
        }
        let is_observed = matches!(prepared.route, Route::Observed(_));
        let (mut outcomes, mut observations) = (outcomes.into_iter(), Vec::new());
        for asked in prepared.questions.chunk_by(|a, b| a.id == b.id) {
            let mut outcomes: Vec<_> = outcomes.by_ref().take(asked.len()).collect();
            let last @ PreparedQuestion { id, question, .. } = &asked[asked.len() - 1];
            let scores = asked.iter().zip(&outcomes).map(|(it, of)| (it.tag, of.scores()));
            let scores = tags::collect_scores(question, scores);
            let mut vectors = std::mem::take(&mut outcomes[asked.len() - 1].hidden);
            if let Some(hidden) = last.hidden.as_ref().filter(|_| is_observed) {
                observations.push(Observation {
                    features: hidden.features.to_vec(),
                    vectors: std::mem::take(&mut vectors),
                    layers: self.layers(),
                    state_tokens: hidden.cells(hidden.state.clone()),
                    prompt_tokens: hidden.cells(hidden.state.start..usize::MAX),
                    zero_shot: zero_shot(asked, &outcomes, scores.clone()),
                    response: None,
                });
                if !asked[0].is_scored() {
                    continue;
                }
            }
            let mut answer = self.answer(question, &prepared.route, scores, &vectors);
            let is_counted = |(it, _): &(&PreparedQuestion, _)| it.is_scored() || !is_observed;
            for (it, outcome) in asked.iter().zip(outcomes).filter(is_counted) {
                let task = it.behind(&outcome);
                outcome.count(task, &mut response.usage);
                outcome.explain(task, (question, it.tag), &mut answer);
            }
            response.answers.insert(id.clone(), answer);
        }
        Output { response, observations }
    }

    /// Whether a question can be thought about, and has no direct answer of enough confidence. A tag's
    /// confidence is the model's own, since a profile takes all the tags at once.
    pub fn needs_thought(&self, asked: &PreparedQuestion, outcome: &Outcome) -> bool {
        let PreparedQuestion { question, tag, direct, reasoned, .. } = asked;
        if direct.is_none() || reasoned.is_none() {
            return reasoned.is_some();
        }
        let scores = outcome.scores();
        let answer = match tag {
            Some(_) => scoring::answer(&Question::noul(""), &scoring::softmax(&scores)),
            None => self.answer(question, &Route::Model, scores, &outcome.hidden),
        };
        let threshold = match self.setup.config.thinking_below {
            Some(given) => given,
            None if self.is_trained => trained::THINKS_BELOW,
            // Yes and No are one token each. A mean over an option's several tokens gives much
            // flatter probabilities, so the same uncertainty shows there as a lower confidence.
            None if question.kind().is_yes_or_no() => 0.95,
            None => 0.3,
        };
        scoring::confidence(&answer) < threshold
    }

    fn answer(
        &self,
        question: &Question,
        route: &Route,
        mut scores: Vec<f64>,
        hidden: &[Vec<f32>],
    ) -> Answer {
        match self.head(question, route) {
            Some(head) => scores = head.scores(question, hidden, &scores),
            None => self.profile().iter().for_each(|profile| profile.adjust(question, &mut scores)),
        }
        scoring::answer_from_scores(question, &scores)
    }
}

/// None if only hidden states were read.
fn zero_shot(
    asked: &[PreparedQuestion],
    outcomes: &[Outcome],
    scores: Vec<f64>,
) -> Option<ZeroShotAnswer> {
    let scored = || asked.iter().zip(outcomes).filter(|(asked, _)| asked.is_scored());
    let candidates = scored().next().map(|(asked, outcome)| &asked.behind(outcome).candidates)?;
    let candidate_tokens: usize = candidates.iter().map(|it| it.tokens.len()).sum();
    Some(ZeroShotAnswer {
        scores,
        tokens_per_candidate: candidate_tokens as f64 / candidates.len() as f64,
        tokens: scored().map(|(it, of)| of.tokens_needed.saturating_sub(it.shared_start)).sum(),
    })
}
