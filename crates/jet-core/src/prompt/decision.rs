//! Turns a question into the task that a decision model answers.

use super::decision_template::{DecisionTemplate, Piece};
use super::render::trial_questions;
use super::shared_state::SharedState;
use super::writer::Writer;
use super::{Candidate, Readout, Scores, Task, Tokenizer};
use crate::decision::{DecisionModel, Kind, MOST_LEVELS, MOST_OPTIONS, RATINGS};
use crate::plan::Token;
use crate::{Error, Question, QuestionKind, failure};

/// The most tokens of one option, its marker apart, that a laya model was trained on.
const MOST_OPTION_TOKENS: usize = 48;

pub(super) struct DecisionLayout {
    pub model: DecisionModel,
    template: DecisionTemplate,
    /// For a model that predicts a token.
    labels: Vec<Candidate>,
    /// For one with a head: the token at which an option is read.
    marker: Option<Token>,
}

impl DecisionLayout {
    pub fn new(model: DecisionModel, tokenizer: &Tokenizer) -> Result<Self, Error> {
        let kind = model.kind;
        let template = DecisionTemplate::new(kind, &model.template, tokenizer).map_err(unusable)?;
        let all = kind.labels();
        let label = |text: &String| Candidate { tokens: tokenizer.plain(text), text: text.clone() };
        let labels = all.iter().map(label).filter(|label| label.tokens.len() == 1);
        let labels: Vec<_> = labels.take(MOST_OPTIONS).collect();
        let marker = match kind {
            Kind::Kev => tokenizer.special("<|box_end|>"),
            Kind::Laya => model.mask.filter(|_| model.separator.is_some()),
            _ => None,
        };
        let is_temperature = |key: &str| key.starts_with("temperature.");
        let lack = match kind {
            _ if model.numbers.iter().any(|(key, it)| is_temperature(key) && !it.is_normal()) => {
                "has a temperature of zero"
            }
            _ if model.numbers.values().any(|&it| it < 0.0) => "has a setting below zero",
            Kind::Kev | Kind::Laya if marker.is_none() => "lacks the tokens that mark its options",
            Kind::Laya if !model.numbers.contains_key("max_head_tokens") => "lacks max_head_tokens",
            // Its template prints the letters itself, so none can be passed over.
            Kind::OpenJev if labels.len() < all.len() => "lacks a token for some letter",
            Kind::Lev | Kind::Nimble if labels.len() < MOST_LEVELS => "lacks tokens for its labels",
            _ => return Self { model, template, labels, marker }.tried(tokenizer),
        };
        Err(kind.refusal(format!("{lack}; its file may be damaged")))
    }

    /// Refuses a template that fails, or that joins a control token from pieces, which would be text.
    fn tried(self, tokenizer: &Tokenizer) -> Result<Self, Error> {
        for question in trial_questions() {
            let shown = self.shown(self.model.kind.order(&question));
            let pieces = self.template.render((&"state".into(), 0), &question, &shown);
            let pieces = pieces.map_err(unusable)?;
            if pieces.iter().filter_map(Piece::text).any(|it| tokenizer.split_markup(it).len() > 1)
            {
                return Err(unusable("it joins a control token from pieces".into()));
            }
        }
        Ok(self)
    }

    fn shown(&self, order: impl IntoIterator<Item = usize>) -> Vec<(usize, Option<&str>)> {
        let label = |place: usize| self.labels.get(place).map(|label| label.text.as_str());
        order.into_iter().enumerate().map(|(place, index)| (index, label(place))).collect()
    }

    fn check_count(&self, question: &Question, count: usize) -> Result<(), Error> {
        let (most, noun) = match question {
            Question::Score { .. } => (MOST_LEVELS, "levels"),
            _ if self.labels.is_empty() => (MOST_OPTIONS, "options"),
            _ => (self.labels.len(), "options"),
        };
        let refusal =
            || self.model.kind.refusal(format!("takes at most {most} {noun}, not {count}"));
        if count > most { Err(refusal()) } else { Ok(()) }
    }

    /// The places of the options' markers.
    fn places(&self, tokens: &[Token], count: usize) -> Result<Vec<usize>, Error> {
        let places = (0..tokens.len()).filter(|&place| Some(tokens[place]) == self.marker);
        let places: Vec<_> = places.collect();
        let fault = || unusable("it does not mark each option once".into());
        if places.len() == count { Ok(places) } else { Err(fault()) }
    }

    /// A laya model was trained with its question and options cut to a budget. llama.cpp's server
    /// cuts them too, and Jet cuts nothing unasked.
    fn check_budget(&self, tokens: &[Token], places: &[usize]) -> Result<(), Error> {
        let last = places[places.len() - 1];
        let end = (last..tokens.len()).find(|&place| Some(tokens[place]) == self.model.separator);
        let end = end.ok_or_else(|| unusable("it does not end its options".into()))?;
        let budget = self.model.numbers["max_head_tokens"] as usize;
        // Before the options lie a first token, the question and a separator.
        let (question, options) = (places[0].saturating_sub(2), end - places[0]);
        let most_each = match options + 16 > budget {
            true => (budget.saturating_sub(16) / places.len()).clamp(4, MOST_OPTION_TOKENS + 1),
            false => MOST_OPTION_TOKENS + 1,
        };
        let ends = places[1..].iter().chain([&end]);
        let longest = ends.zip(places).map(|(end, start)| end - start).max().unwrap_or(0);
        let (what, most, found) = match budget.saturating_sub(options).max(8) {
            _ if longest > most_each => ("each of these options", most_each - 1, longest - 1),
            most if question > most => ("the instructions beside these options", most, question),
            _ => return Ok(()),
        };
        let reason = format!("reads at most {most} tokens of {what}, not {found}; use fewer words");
        Err(self.model.kind.refusal(reason))
    }
}

impl SharedState<'_> {
    pub(super) fn decision_task(
        &mut self,
        layout: &DecisionLayout,
        question: &Question,
    ) -> Result<Task, Error> {
        let (kind, keys) = (layout.model.kind, question.keys());
        layout.check_count(question, keys.len())?;
        let order = kind.order(question);
        let mut task = self.decision_prompt(layout, question, &order)?;
        // An order is its own inverse, so it also gives the place at which each key is shown.
        let label = |&place: &usize| layout.labels[place].clone();
        let scores = match (layout.marker, kind, question.kind()) {
            (None, Kind::Lev, QuestionKind::Noul) => {
                task.candidates = [RATINGS - 1, 0].iter().map(label).collect();
                Scores::Ratings(layout.labels[..RATINGS].iter().map(|it| it.tokens[0]).collect())
            }
            (None, Kind::Lev, QuestionKind::Choice) if keys.len() > 1 => {
                task.candidates = order.iter().map(label).collect();
                let reversed: Vec<_> = order.iter().rev().copied().collect();
                Scores::BothOrders(self.decision_prompt(layout, question, &reversed)?.prompt)
            }
            (None, ..) => {
                task.candidates = order.iter().map(label).collect();
                Scores::Labels
            }
            (Some(marker), _, question_kind) => {
                let candidate =
                    |key: &String| Candidate { text: key.clone(), tokens: vec![marker] };
                task.candidates = keys.iter().map(candidate).collect();
                let tokens = task.prompt.tail.to_vec();
                let shown = layout.places(&tokens, keys.len())?;
                let places = order.iter().map(|&place| shown[place]).collect();
                if kind == Kind::Kev {
                    Scores::Pointer(places)
                } else {
                    layout.check_budget(&tokens, &shown)?;
                    let outputs = [QuestionKind::Choice, QuestionKind::Score, QuestionKind::Noul];
                    let output = outputs.iter().take_while(|&&it| it != question_kind).count();
                    Scores::Marked { places, output }
                }
            }
        };
        let temperature = layout.model.temperature(question.kind(), keys.len());
        Ok(Task { readout: Some(Readout { scores, temperature }), ..task })
    }

    /// A task with no candidates, whose prompt lists these of the question's options.
    pub(super) fn decision_prompt(
        &mut self,
        layout: &DecisionLayout,
        question: &Question,
        order: &[usize],
    ) -> Result<Task, Error> {
        let (kind, mut images) = (layout.model.kind, self.images.iter());
        if self.image_count > 0 && !kind.takes_images() {
            return Err(kind.refusal("takes no images"));
        }
        let shown = layout.shown(order.iter().copied());
        let pieces = layout.template.render((self.state, self.image_count), question, &shown);
        let pieces = pieces.map_err(unusable)?;
        self.refuse_far_too_long(pieces.iter().filter_map(Piece::text))?;
        let mut writer = Writer::new(&mut self.cache);
        for piece in pieces {
            match piece {
                Piece::Markup(part) => writer.markup(&[part]),
                Piece::Image => images.next().into_iter().for_each(|image| {
                    // The model was trained with no names, and needs one only to tell images apart.
                    writer.image(image, image.id.filter(|_| self.images.len() > 1).map(Into::into));
                }),
            }
        }
        if images.next().is_some() {
            return Err(kind.refusal("has no place for these images in its prompt"));
        }
        writer.end_segment();
        let written = writer.finish();
        self.task_of(written)
    }
}

fn unusable(cause: String) -> Error {
    failure!(Unsupported, "the decision model's systemone template is unusable: {cause}")
}
