//! Validates, renders and tokenises requests: all the work that does not need the model's weights.
//!
//! It runs on the caller's thread. A state is tokenised once, and its questions share those tokens.

use std::borrow::Cow;
use std::sync::{Arc, PoisonError};

use jet_core::debias::NEUTRAL_STATES;
use jet_core::hidden::Feature;
use jet_core::judge::{Outcome, ShouldStop, check_stop};
use jet_core::profile::Head;
use jet_core::prompt::{Encoder, HiddenTask, PromptImage, StateEncoder, Task, tag_questions};
use jet_core::{
    Error, ErrorCode, Image, Question, QuestionKind, Request, Setting, Thinking, failure, phrase,
    trained, truncation, wire,
};
use serde_json::Value;

use crate::pipeline::Pipeline;
use crate::route::Route;
use crate::size::{self, Part};

/// A request that is known to fit the engine that prepared it.
pub(crate) struct Prepared {
    pub route: Route,
    /// Whether its state has been cut.
    pub is_truncated: bool,
    pub request_id: Option<Value>,
    pub questions: Vec<PreparedQuestion>,
    pub parts: Vec<Part>,
}

/// A question, and the ways in which it may be put. It has at least one.
///
/// Tags are several of these in a row: one for each tag that is scored, and then one for their
/// hidden states.
pub(crate) struct PreparedQuestion {
    pub id: String,
    pub question: Arc<Question>,
    /// The position of the one tag that it asks about.
    pub tag: Option<usize>,
    pub direct: Option<Task>,
    pub reasoned: Option<Task>,
    pub hidden: Option<HiddenTask>,
    /// For learning: how many tokens the direct prompt begins with whatever its state.
    pub shared_start: usize,
    /// What is taken from the direct log-odds of yes, where a yes is rarer than in training.
    pub prior_of_yes: Option<f64>,
}

/// What one [`PreparedQuestion`] is made from.
struct Subquestion<'a> {
    /// As it is put to the model.
    question: Cow<'a, Question>,
    tag: Option<usize>,
    /// The hidden states that are read.
    features: Option<Arc<[Feature]>>,
    is_scored: bool,
}

impl PreparedQuestion {
    /// The task that gave this outcome.
    pub fn behind(&self, outcome: &Outcome) -> &Task {
        self.reasoned.as_ref().filter(|_| outcome.thought.is_some()).unwrap_or_else(|| self.first())
    }

    pub fn images(&self) -> usize {
        self.first().prompt.pictures.len()
    }

    /// Whether its candidates go through the model.
    pub fn is_scored(&self) -> bool {
        self.direct.is_some() || self.reasoned.is_some()
    }

    fn first(&self) -> &Task {
        let hidden = self.hidden.as_ref().map(|hidden| &hidden.task);
        self.direct.as_ref().or(self.reasoned.as_ref()).or(hidden).expect("a question has a task")
    }
}

impl Pipeline {
    /// Fails with whatever can be known without running the model. `stop` is asked before each
    /// image and question.
    pub fn prepare(
        &self,
        request: &Request,
        images: &[Image],
        route: &Route,
        stop: ShouldStop,
    ) -> Result<Prepared, Error> {
        check_stop(stop)?;
        wire::validate(request)?;
        let shown = self.lay_out(images, stop)?;
        let about = |encoder| Encoder::about(encoder, &request.state, &shown);
        let (mut direct, mut reasoned, mut hidden) = (None, None, None);
        let config = &self.setup.config;
        let always_thinks = self.encoders.reasoned.is_some() && config.thinking != Thinking::Unsure;
        let mut questions = Vec::with_capacity(request.questions.len());
        for (id, whole) in &request.questions {
            let shared = Arc::new(whole.clone());
            for Subquestion { question, tag, features, is_scored } in self.split(whole, route) {
                check_stop(stop)?;
                let question = &*question;
                let scored = |encoder, begun: &mut Option<_>, budget| {
                    let begun: &mut StateEncoder = begun.get_or_insert_with(|| about(encoder));
                    let without_list = || encoder.cells_with_two_options(request, question, &shown);
                    self.fitting(begun.task(question), Task::cells, budget, id, without_list)
                };
                let reasoning = self.encoders.reasoned.as_ref().filter(|_| is_scored);
                let reasoned =
                    reasoning.map(|it| scored(it, &mut reasoned, config.thinking_tokens));
                let direct = (is_scored && !always_thinks)
                    .then(|| scored(&self.encoders.direct, &mut direct, 0));
                let hidden = features.map(|features| {
                    let begun = hidden.get_or_insert_with(|| about(&self.encoders.hidden));
                    let task = begun.hidden_task(question, features);
                    self.fitting(task, |hidden| hidden.task.cells(), 0, id, || None)
                });
                let mut prepared = PreparedQuestion {
                    id: id.clone(),
                    question: shared.clone(),
                    tag,
                    reasoned: reasoned.transpose()?,
                    direct: direct.transpose()?,
                    hidden: hidden.transpose()?,
                    shared_start: 0,
                    prior_of_yes: (self.is_trained && tag.is_some())
                        .then_some(trained::PRIOR_OF_TAG),
                };
                if matches!(route, Route::Observed(_)) && is_scored {
                    // A later tag shares the state, too, with the one before it.
                    let other = match questions.last().filter(|_| tag > Some(0)) {
                        Some(before) => PreparedQuestion::first(before).prompt.clone(),
                        None => self.encoders.direct.probe(question, "", images.len())?.prompt,
                    };
                    let pairs = other.symbols().zip(prepared.first().prompt.symbols());
                    prepared.shared_start = pairs.take_while(|(a, b)| a == b).count();
                }
                questions.push(prepared);
            }
        }
        if let Some(profile) = self.profile() {
            let mut reworded = self.reworded.lock().unwrap_or_else(PoisonError::into_inner);
            reworded.warnings(profile, request).iter().for_each(|it| tracing::warn!("{it}"));
        }
        let tasks: Vec<&Task> = questions.iter().map(PreparedQuestion::first).collect();
        let thinks = questions.iter().any(|question| question.reasoned.is_some());
        let parts =
            size::parts(&tasks, images.len(), if thinks { config.thinking_tokens } else { 0 });
        let (request_id, route) = (request.request_id.clone(), route.clone());
        Ok(Prepared { route, is_truncated: false, request_id, questions, parts })
    }

    /// The same request about the ends of its state, if that has more tokens than the engine is to read.
    pub fn truncate(&self, request: &Request) -> Result<Option<Request>, Error> {
        let Some(tokens) = self.setup.config.max_state_tokens else { return Ok(None) };
        // What is left of a text is checked like any request, so only a text may pass the limits.
        if !request.state.is_string() {
            wire::validate(request)?;
        }
        let fits = |piece: &str, most| !self.tokenizer.exceeds(piece, most);
        Ok(truncation::truncate(&request.state, tokens, fits).map(|it| request.about(it)))
    }

    /// The head that answers a question on this route.
    pub fn head<'a>(&'a self, question: &Question, route: &'a Route) -> Option<&'a Head> {
        match route {
            Route::Cascade(cascade) => cascade.head(question),
            _ => self.profile()?.head(question),
        }
    }

    /// A question stays whole, but each tag that is scored is asked apart.
    fn split<'a>(&self, whole: &'a Question, route: &Route) -> Vec<Subquestion<'a>> {
        let head = self.head(whole, route);
        let all_features = || Feature::candidates(self.layers()).into();
        let (features, is_scored) = match route {
            Route::Observed(it) => {
                (Some(it.features.clone().unwrap_or_else(all_features)), it.needs_zero_shot)
            }
            _ => (head.map(|it| it.features.clone()), head.is_none_or(Head::needs_zero_shot)),
        };
        let unsplit =
            Subquestion { question: Cow::Borrowed(whole), tag: None, features, is_scored };
        if whole.kind() != QuestionKind::Tags || !is_scored {
            return vec![unsplit];
        }
        let asked = head.map(|head| head.zero_shot_tags(whole));
        let tags = tag_questions(whole).into_iter().map(Cow::Owned).enumerate();
        let tags = tags.filter(|&(tag, _)| asked.as_ref().is_none_or(|asked| asked[tag]));
        let of_tag =
            |(tag, question)| Subquestion { question, tag: Some(tag), features: None, is_scored };
        let hidden =
            unsplit.features.is_some().then_some(Subquestion { is_scored: false, ..unsplit });
        tags.map(of_tag).chain(hidden).collect()
    }

    /// The question put directly about each neutral state, in place of a request's own.
    pub fn probes(&self, prepared: &PreparedQuestion, of_base: bool) -> Result<Vec<Task>, Error> {
        let encoder =
            self.encoders.base.as_ref().filter(|_| of_base).unwrap_or(&self.encoders.direct);
        let probe = |state| encoder.probe(&prepared.question, state, prepared.images());
        NEUTRAL_STATES
            .into_iter()
            .map(|it| self.fitting(probe(it), Task::cells, 0, &prepared.id, || None))
            .collect()
    }

    fn lay_out<'a>(
        &self,
        images: &'a [Image],
        stop: ShouldStop,
    ) -> Result<Vec<PromptImage<'a>>, Error> {
        let id_bytes: usize = images.iter().flat_map(|image| &image.id).map(String::len).sum();
        if id_bytes > wire::MAX_TEXT_BYTES {
            return Err(wire::too_much_text().in_field(&["images"]));
        }
        match &self.images {
            _ if images.is_empty() => Ok(Vec::new()),
            Some(preparer) => preparer.lay_out(images, stop),
            None => Err(failure!(
                Unsupported,
                "no image projector is loaded; use a vision model such as smolvlm-256m, or give \
                 the model's projector with ",
                Setting::MmprojPath,
            )
            .in_field(&["images"])),
        }
    }

    /// `without_list` is about what a choice would need if its options were not listed.
    fn fitting<T>(
        &self,
        task: Result<T, Error>,
        cells: impl Fn(&T) -> usize,
        budget: usize,
        id: &str,
        without_list: impl FnOnce() -> Option<usize>,
    ) -> Result<T, Error> {
        let context = self.rules.context_size;
        let (about, cells) = match task {
            Ok(task) if cells(&task) + budget <= context => return Ok(task),
            Ok(task) => ("", cells(&task)),
            Err(error) if error.code() == ErrorCode::ContextOverflow => ("far more than ", context),
            Err(error) => return Err(error.in_field(&["questions", id])),
        };
        let thinking =
            if budget > 0 { format!(" and {budget} more for thinking") } else { "".into() };
        let raise = phrase!("raise ", Setting::ContextSize);
        let fits_unlisted = without_list().is_some_and(|unlisted| unlisted + budget <= context);
        let remedy = if cells < context && budget > 0 {
            phrase!(raise, " or lower ", Setting::ThinkingTokens)
        } else if fits_unlisted {
            let unlisted = Setting::Template.set_to("unlisted");
            phrase!("leave the options out of the prompt with ", unlisted, ", or ", raise)
        } else if self.setup.config.windows.is_some() {
            phrase!(raise, " or lower ", Setting::Windows)
        } else {
            phrase!(raise, " or shorten the text, or judge it in parts with ", Setting::Windows)
        };
        let error = failure!(
            ContextOverflow,
            "the prompt and its longest answer need {about}{cells} tokens{thinking}, but the context \
             holds {context}; ",
            remedy,
        );
        Err(error.past_limit(context as u64).in_field(&["questions", id]))
    }
}
