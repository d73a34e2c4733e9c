//! Asking: one question about one state.

use std::path::Path;

use jet_core::scoring::YES;
use jet_core::{Image, Question, QuestionKind, Request, Response, Setting, Wanted, failure};
use jet_engine::Batching;
use jet_formats::{Input, read_whole, unless_dash};
use serde_json::Value;

use crate::error::{Context, Result, ensure};
use crate::job::Job;
use crate::monitor::Amount;
use crate::search::QUESTION_ID;
use crate::wanted::{answer_names, check_threshold};

/// The answer to a question that was asked alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// `yes` or `no`, the likeliest option or level, or each tag that applies.
    pub words: Vec<String>,
    /// False for a no, and for tags of which none applies.
    pub is_yes: bool,
    /// It has the one answer, with the id `answer`.
    pub response: Response,
}

impl Job {
    /// Asks about a text. A yes or a tag needs a probability of `threshold`, by default 0.5.
    pub fn ask(&self, question: &Question, text: &str, threshold: Option<f64>) -> Result<Verdict> {
        let state = text.trim_end().replace("\r\n", "\n").into();
        self.asking(question)?.decide(question, threshold, |_| Ok((state, Vec::new())))
    }

    /// Asks about all of a text file, a document or an image. If the job says how to read rows, the file must
    /// have just one.
    pub fn ask_about_file(
        &self,
        question: &Question,
        path: impl AsRef<Path>,
        threshold: Option<f64>,
    ) -> Result<Verdict> {
        self.asking(question)?.decide(question, threshold, |job| job.read_state(path.as_ref()))
    }

    fn read_state(&self, path: &Path) -> Result<(Value, Vec<Image>)> {
        let (options, limits) = (self.unlabelled_options(path)?, self.engine.image_limits());
        if !self.describes_rows() {
            let name = unless_dash(path).unwrap_or(Path::new("standard input"));
            let read = read_whole(unless_dash(path), &options, limits);
            return read.context(|| format!("cannot read {}", name.display()));
        }
        let mut input = Input::open(unless_dash(path), options)?;
        let name = input.name.clone();
        let row = input.next().ok_or_else(|| failure!(InvalidConfig, "{name} has no row"))??;
        ensure!(
            input.next().is_none(),
            "{name} has several rows, and `jet ask` judges one; `jet filter` judges each"
        );
        let envelope = row.content.map_err(|rejected| rejected.error)?;
        Ok((envelope.request.state, self.image_loader(&input).load(&envelope.images)?))
    }

    fn decide(
        &self,
        question: &Question,
        threshold: Option<f64>,
        read: impl FnOnce(&Self) -> Result<(Value, Vec<Image>)>,
    ) -> Result<Verdict> {
        ensure!(
            threshold.is_none() || question.kind().is_yes_or_no(),
            Setting::Threshold,
            " is for yes or no and for tags; the whole response has every option's probability",
        );
        check_threshold(threshold)?;
        let (state, images) = read(self)?;
        let request = Request::new(state).question(QUESTION_ID, question.clone());
        let response = self.respond(request, images, threshold)?;
        if response.truncated {
            self.monitor.note("Only the start and the end of the state were judged");
        }
        let chosen = response.answers[0].chosen(threshold.unwrap_or(YES));
        let is_yes =
            if question.kind() == QuestionKind::Noul { chosen == [0] } else { !chosen.is_empty() };
        let names = answer_names(question);
        let words = chosen.into_iter().map(|position| names[position].clone()).collect();
        Ok(Verdict { words, is_yes, response })
    }

    /// Answers one request. Any `threshold` is what its first answer will be held against.
    #[doc(hidden)]
    pub fn respond(
        &self,
        request: Request,
        images: Vec<Image>,
        threshold: Option<f64>,
    ) -> Result<Response> {
        let files = (usize::from(images.is_empty()), images.len());
        let answerer = self.answerer(files)?;
        self.admits_images(&answerer, files)?;

        let end =
            Amount { bytes: request.state.as_str().map(|text| text.len() as u64), rows: None };
        let _pass = self.monitor.begin_pass(end, Amount::default());
        // Tags are each decided, where a filter checks only whether any applies.
        let (question, wanted) =
            (&request.questions[0], Wanted { positions: Vec::new(), threshold });
        let heads = self.saved_heads(threshold.map(|_| (question, &wanted)));
        let cascade =
            heads.cascade.filter(|it| it.wanted.is_none() || question.kind() == QuestionKind::Noul);
        let mut channel = answerer.channel(Batching::eager(), cascade, &self.monitor);
        channel.submitter.submit(Ok((request, images)));
        channel.responses.next().ok_or_else(|| failure!(Cancelled, "cancelled"))?
    }
}
