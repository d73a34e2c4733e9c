//! Joins a request's outcomes and the calibration profile into its response.

use jet_core::hidden::{Observation, ZeroShotAnswer};
use jet_core::judge::{Outcome, ResponseBuilder};
use jet_core::prompt::HiddenTask;
use jet_core::{Provenance, Question, Response, scoring, tags};

use crate::prepare::{Prepared, PreparedQuestion};
use crate::scoring_setup::ScoringSetup;

/// What became of a request.
pub(crate) struct Output {
    pub response: Response,
    /// If it was observed for learning, one for each question. The response then has no answers.
    pub observations: Vec<Observation>,
}

pub(crate) struct Responder {
    pub model_id: String,
    pub setup: ScoringSetup,
    /// Known where explanations are on.
    pub provenance: Option<Provenance>,
    pub counts_images: bool,
    /// The model's.
    pub layers: usize,
}

impl Responder {
    /// Takes one outcome for each of the prepared questions.
    pub fn respond(&self, prepared: &Prepared, outcomes: Vec<Outcome>) -> Output {
        let request_id = prepared.request_id.clone();
        let mut response =
            ResponseBuilder::new(request_id, self.model_id.clone(), self.counts_images);
        let (mut outcomes, mut observations) = (outcomes.into_iter(), Vec::new());
        for asked in prepared.questions.chunk_by(|a, b| a.id == b.id) {
            let mut outcomes: Vec<_> = outcomes.by_ref().take(asked.len()).collect();
            let last @ PreparedQuestion { id, question, .. } = &asked[asked.len() - 1];
            let scores = asked.iter().zip(&outcomes).map(|(it, of)| (it.tag, of.scores()));
            let scores = tags::collect_scores(question, scores);
            let vectors = std::mem::take(&mut outcomes[asked.len() - 1].hidden);
            if let Some(hidden) = last.hidden.as_ref().filter(|_| prepared.is_observed) {
                let zero_shot = zero_shot(asked, &outcomes, scores);
                observations.push(self.observation(hidden, vectors, zero_shot));
                continue;
            }
            let probabilities = self.probabilities(question, scores, &vectors);
            let read = asked.iter().zip(outcomes).map(|(it, of)| (it.tag, it.behind(&of), of));
            response.answer((id, question), read, &probabilities);
        }
        Output { response: response.finish(self.provenance.clone()), observations }
    }

    /// The confidence that the answer from this outcome would have. A tag's is the model's own,
    /// since a profile takes all the tags at once.
    pub fn confidence(&self, asked: &PreparedQuestion, outcome: &Outcome) -> f64 {
        let scores = outcome.scores();
        let answer = match asked.tag {
            Some(_) => scoring::answer(&Question::noul(""), &scoring::softmax(&scores), None),
            None => {
                let probabilities = self.probabilities(&asked.question, scores, &outcome.hidden);
                scoring::answer(&asked.question, &probabilities, None)
            }
        };
        scoring::confidence(&answer)
    }

    fn probabilities(
        &self,
        question: &Question,
        mut scores: Vec<f64>,
        hidden: &[Vec<f32>],
    ) -> Vec<f64> {
        if let Some(profile) = &self.setup.profile {
            match profile.head(question) {
                Some(head) => scores = head.scores(question, hidden, &scores),
                None => profile.adjust(question, &mut scores),
            }
        }
        scoring::probabilities(question, &scores)
    }

    fn observation(
        &self,
        hidden: &HiddenTask,
        vectors: Vec<Vec<f32>>,
        zero_shot: Option<ZeroShotAnswer>,
    ) -> Observation {
        Observation {
            features: hidden.features.to_vec(),
            vectors,
            layers: self.layers,
            state_tokens: hidden.cells(hidden.state.clone()),
            prompt_tokens: hidden.cells(hidden.state.start..usize::MAX),
            zero_shot,
        }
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
