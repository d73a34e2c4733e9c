//! Takes prepared questions through the model: direct answers and hidden states, then thinking.

use std::sync::Arc;

use jet_core::Error;
use jet_core::judge::{Judge, Outcome, ShouldStop};
use jet_llama::LlamaRuntime;

use crate::pipeline::Pipeline;
use crate::prepare::PreparedQuestion;
use crate::priors::DebiasingJudge;

/// An engine's scorers share its weights and threads, and each has its own caches.
pub(crate) struct Scorer {
    pipeline: Arc<Pipeline>,
    main: DebiasingJudge,
    /// The model under an adapter, if that is to think.
    base: Option<DebiasingJudge>,
    /// For a cascade's heads, whose short passes would otherwise empty the main cache at every turn.
    heads: Option<DebiasingJudge>,
}

impl Scorer {
    pub fn new(pipeline: Arc<Pipeline>) -> Result<Self, Error> {
        let runtime = runtime(&pipeline);
        let base = runtime.base().filter(|_| pipeline.thinker.is_some());
        let base = base.map(|runtime| DebiasingJudge::new(runtime, &pipeline)).transpose()?;
        Ok(Self { main: DebiasingJudge::new(runtime, &pipeline)?, base, heads: None, pipeline })
    }

    pub fn judges(&mut self) -> impl Iterator<Item = &mut Judge<LlamaRuntime>> {
        self.base.iter_mut().chain(&mut self.heads).chain([&mut self.main]).map(|it| &mut it.judge)
    }

    /// The hidden states of questions that go to a cascade's heads, in order.
    pub fn outcomes_for_heads(
        &mut self,
        questions: &[&PreparedQuestion],
        stop: ShouldStop,
    ) -> Result<Vec<Outcome>, Error> {
        let heads = match &mut self.heads {
            _ if questions.is_empty() => return Ok(Vec::new()),
            Some(heads) => heads,
            none => none.insert(DebiasingJudge::new(runtime(&self.pipeline), &self.pipeline)?),
        };
        let tasks: Vec<_> = questions.iter().filter_map(|it| it.hidden.as_ref()).collect();
        let (_, vectors) = heads.judge.score_and_tap(&[], &tasks, stop)?;
        Ok(vectors.into_iter().map(|hidden| Outcome { hidden, ..Outcome::default() }).collect())
    }

    /// One outcome for each question, in order.
    pub fn outcomes(
        &mut self,
        questions: &[&PreparedQuestion],
        stop: ShouldStop,
    ) -> Result<Vec<Outcome>, Error> {
        let Self { pipeline, main, base, .. } = self;
        let direct: Vec<_> = questions.iter().filter_map(|it| it.direct.as_ref()).collect();
        let hidden: Vec<_> = questions.iter().filter_map(|it| it.hidden.as_ref()).collect();
        let (outcomes, vectors) = main.judge.score_and_tap(&direct, &hidden, stop)?;
        let mut all: Vec<_> = questions.iter().map(|&it| (it, Outcome::default())).collect();
        let mut scored: Vec<_> = all.iter_mut().filter(|(it, _)| it.direct.is_some()).collect();
        for ((asked, outcome), new) in scored.iter_mut().zip(outcomes) {
            *outcome = Outcome { priors: asked.prior_of_yes.map(|it| vec![it, 0.0]), ..new };
        }
        main.debias(scored, pipeline, stop)?;
        let tapped = all.iter_mut().filter(|(it, _)| it.hidden.is_some());
        tapped.zip(vectors).for_each(|((_, outcome), vectors)| outcome.hidden = vectors);

        if let Some(thinker) = &pipeline.thinker {
            let mut unsure: Vec<_> = all
                .iter_mut()
                .filter(|(it, outcome)| pipeline.needs_thought(it, outcome))
                .collect();
            let tasks: Vec<_> = unsure.iter().filter_map(|(it, _)| it.reasoned.as_ref()).collect();
            let thinking = base.as_mut().unwrap_or(main);
            let outcomes = thinking.judge.think_and_score(&tasks, thinker, stop)?;
            for ((_, outcome), new) in unsure.iter_mut().zip(outcomes) {
                *outcome = Outcome { hidden: std::mem::take(&mut outcome.hidden), ..new };
            }
            thinking.debias(unsure, pipeline, stop)?;
        }
        Ok(all.into_iter().map(|(_, outcome)| outcome).collect())
    }
}

fn runtime(pipeline: &Pipeline) -> LlamaRuntime {
    LlamaRuntime::new(pipeline.loaded.model.clone(), pipeline.options.clone())
}
