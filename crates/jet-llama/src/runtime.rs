//! Runs plans on llama.cpp.
//!
//! All sequences share llama.cpp's unified KV cache. There a fork only edits metadata and a token
//! can belong to many sequences, so one decode evaluates a whole tree.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jet_core::plan::{Limits, Picture, Reading, Runtime, Sequence, Step, Taps};
use jet_core::{Error, ErrorCode};

use crate::ffi::context::{Context, Shape, StatePart, require};
use crate::{Model, gather};

const MOST_SEQUENCE_IDS: usize = 256;
const DEFAULT_BATCH_TOKENS: usize = 512;
/// What the default number of output rows may take. llama.cpp holds them twice.
const DEFAULT_LOGITS_BYTES: usize = 48 << 20;
/// In a cache of more cells, attention takes most of the time. More output rows then gain little,
/// and would need memory just when the cache needs it too.
const MOST_CELLS_OF_SMALL_CACHE: usize = 4096;
const LOGITS_BYTES_WITH_LARGE_CACHE: usize = 32 << 20;
/// Each sequence of a hybrid model holds a whole recurrent state, often tens of megabytes.
const DEFAULT_RECURRENT_SEQUENCES: usize = 4;

/// How a runtime batches. What is left out gets a default that suits the model.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub sequences: Option<usize>,
    pub batch_tokens: Option<usize>,
    pub output_rows: Option<usize>,
    pub quantised_cache: bool,
    /// Whether to run the softmax in the graph; by default where the output weights are on a GPU.
    pub device_readout: Option<bool>,
    /// The most embeddings in one image part, which some models must see in one batch.
    pub image_tokens: usize,
    /// Whether to run the model whole, and without its adapter.
    pub is_base: bool,
}

/// The work that a runtime has done.
#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub passes: u64,
    /// Of one cell through one layer, with every pass run to its end.
    pub layer_passes: u64,
    pub layer_passes_skipped: u64,
    pub images_encoded: u64,
    /// The time spent inside llama.cpp while running plans.
    pub model_time: Duration,
}

/// A model with its context.
pub struct LlamaRuntime {
    context: Option<Context>,
    model: Arc<Model>,
    options: Options,
    /// How many of llama.cpp's sequence ids stand for one of the plan's. A sliding-window cache
    /// overwrites cells that have left the window of their only owner, and a later question that
    /// goes back to the state would miss them. Cells with two owners are safe.
    ids_per_sequence: usize,
    saved_states: Vec<Vec<u8>>,
    taps: Taps,
    /// A context gets its graph callback only when it is made, so the first tap needs a new one.
    has_tapped: bool,
    hidden_states: Vec<Vec<f32>>,
    counts: Counts,
}

impl LlamaRuntime {
    /// A runtime on the same weights and threads without the adapter, if the model has one.
    pub fn base(&self) -> Option<Self> {
        let options = Options { is_base: true, ..self.options.clone() };
        self.model.has_adapter().then(|| Self::new(self.model.clone(), options))
    }

    pub fn is_base(&self) -> bool {
        self.options.is_base
    }

    /// The context comes with the first `reset`.
    pub fn new(model: Arc<Model>, options: Options) -> Self {
        let facts = model.facts();
        Self {
            context: None,
            ids_per_sequence: if facts.sliding_window { 2 } else { 1 },
            model,
            options,
            saved_states: Vec::new(),
            taps: Taps::default(),
            has_tapped: false,
            hidden_states: Vec::new(),
            counts: Counts::default(),
        }
    }

    /// The work since the last call.
    pub fn take_counts(&mut self) -> Counts {
        std::mem::take(&mut self.counts)
    }

    fn suits_taps(&self, context: &Context) -> bool {
        context.has_callback() || !self.has_tapped
    }

    fn limits(&self, cells: usize) -> Limits {
        let facts = self.model.facts();
        if facts.is_encoder() {
            // It has no cache, so a prompt is one batch.
            let (batch_tokens, output_rows) = (cells, cells);
            return Limits { cells, sequences: 2, batch_tokens, output_rows, can_roll_back: true };
        }
        let logits_bytes = match cells <= MOST_CELLS_OF_SMALL_CACHE {
            true => DEFAULT_LOGITS_BYTES,
            false => LOGITS_BYTES_WITH_LARGE_CACHE,
        };
        let affordable_rows = (logits_bytes / (4 * facts.vocabulary_size)).clamp(32, 256);
        let default_sequences = match facts.recurrent {
            true => DEFAULT_RECURRENT_SEQUENCES,
            false => affordable_rows.min(128) / self.ids_per_sequence,
        };
        let sequences = self.options.sequences.unwrap_or(default_sequences);
        let batch_tokens = self.options.batch_tokens.unwrap_or(DEFAULT_BATCH_TOKENS).min(cells);
        Limits {
            cells,
            sequences: sequences
                .min((MOST_SEQUENCE_IDS - self.spare_ids()) / self.ids_per_sequence),
            batch_tokens,
            output_rows: self.options.output_rows.unwrap_or(affordable_rows).min(batch_tokens),
            can_roll_back: !facts.recurrent,
        }
    }

    fn ids(&self, sequence: Sequence) -> Range<i32> {
        (sequence * self.ids_per_sequence) as i32..((sequence + 1) * self.ids_per_sequence) as i32
    }

    /// The ids after the plan's, which `save` needs.
    fn spare_ids(&self) -> usize {
        usize::from(self.model.facts().recurrent && self.model.facts().sliding_window)
    }

    /// Gives a sequence's other ids all that its first has.
    fn copy_to_other_ids(&self, context: &mut Context, sequence: Sequence) -> Result<(), Error> {
        let first = self.ids(sequence).start;
        self.ids(sequence).skip(1).try_for_each(|other| {
            context.truncate(other, 0)?;
            context.fork(first, other, None)
        })
    }

    fn fork(&self, context: &mut Context, from: i32, to: i32, end: usize) -> Result<(), Error> {
        // DeepSeek V4 has a cache for each sequence. llama.cpp aborts on forking part of one, and
        // defers a whole fork until the next decode, when the plan may have changed either side.
        if self.model.facts().architecture == "deepseek4" {
            let state = context.save(from, StatePart::Whole)?;
            return context.restore(to, StatePart::Whole, &state);
        }
        context.fork(from, to, Some(end))
    }

    /// llama.cpp saves a sliding window's cells with the recurrent state, and restores them as new
    /// ones, which the plan has no room for and attention takes out of order. They are safe where
    /// they are, so the state is saved from a spare sequence that shares it and no cell.
    fn save(&self, context: &mut Context, sequence: Sequence) -> Result<Vec<u8>, Error> {
        let id = self.ids(sequence).start;
        if self.spare_ids() == 0 {
            return context.save(id, StatePart::Recurrent);
        }
        let spare = context.shape().sequences as i32 - 1;
        context.fork(id, spare, Some(0))?;
        let state = context.save(spare, StatePart::Recurrent)?;
        context.truncate(spare, 0).map(|()| state)
    }

    /// Collects the hidden states of a pass of so many cells, and counts it.
    fn end_pass(&mut self, context: &mut Context, cells: usize) -> Result<(), Error> {
        let states = context.end_tap()?;
        self.hidden_states.resize(states.len(), Vec::new());
        self.hidden_states.iter_mut().zip(states).for_each(|(all, new)| all.extend(new));
        let layers = self.model.facts().layers as usize;
        self.counts.passes += 1;
        self.counts.layer_passes += (cells * layers) as u64;
        self.counts.layer_passes_skipped +=
            (cells * self.taps.depth().map_or(0, |it| layers - it)) as u64;
        Ok(())
    }

    #[cfg_attr(not(feature = "vision"), expect(unused_variables))]
    fn run_on(
        &mut self,
        context: &mut Context,
        step: &Step,
        pictures: &[Arc<dyn Picture>],
    ) -> Result<Vec<Reading>, Error> {
        let started = Instant::now();
        let (mut readings, mut host_time) = (Vec::new(), Duration::ZERO);
        self.hidden_states.clear();
        match *step {
            Step::Decode(ref entries) => {
                // llama.cpp regroups a recurrent model's batch of several sequences, and the hidden
                // states or the head's outputs would come in its order.
                let facts = self.model.facts();
                let is_copied = !self.taps.layers.is_empty() || facts.head().is_some();
                let in_any_order = !facts.recurrent || !is_copied;
                let width = context.gather_width();
                let runs = entries.chunk_by(|a, b| in_any_order || a.sequences == b.sequences);
                for entries in runs.flat_map(|run| gather::batches(run, width)) {
                    context.begin_tap(&self.taps, entries.len());
                    let (read, time) = context.decode(entries, |sequence| self.ids(sequence))?;
                    self.end_pass(context, entries.len())?;
                    readings.extend(read);
                    host_time += time;
                }
            }
            #[cfg(feature = "vision")]
            Step::Image { sequence, position, part, .. } => {
                let first = self.ids(sequence).start;
                context.begin_tap(&self.taps, part.cells as usize);
                let is_new = crate::picture::decode(context, pictures, part, first, position)?;
                self.counts.images_encoded += u64::from(is_new);
                self.copy_to_other_ids(context, sequence)?;
                self.end_pass(context, part.cells as usize)?;
            }
            #[cfg(not(feature = "vision"))]
            Step::Image { .. } => require(false, "images")?,
            Step::Fork { from, to, end } => {
                self.ids(to)
                    .try_for_each(|to| self.fork(context, self.ids(from).start, to, end))?;
            }
            Step::Truncate { sequence, end } => {
                self.ids(sequence).try_for_each(|id| context.truncate(id, end))?;
            }
            Step::Save { sequence } => self.saved_states.push(self.save(context, sequence)?),
            Step::Restore { sequence, end } => {
                let id = self.ids(sequence).start;
                let state = self.saved_states.last().map_or(&[][..], Vec::as_slice);
                context.restore(id, StatePart::Recurrent, state)?;
                context.truncate(id, end)?;
                self.copy_to_other_ids(context, sequence)?;
            }
            Step::Discard => require(self.saved_states.pop().is_some(), "saved states")?,
        }
        self.counts.model_time += started.elapsed().saturating_sub(host_time);
        Ok(readings)
    }
}

impl Runtime for LlamaRuntime {
    fn reset(&mut self, cells: usize) -> Result<Limits, Error> {
        let (limits, model) = (self.limits(cells), self.model.clone());
        let _turn = model.workers().take_turn();
        let shape = Shape {
            cells,
            sequences: limits.sequences * self.ids_per_sequence + self.spare_ids(),
            batch_tokens: limits.batch_tokens.max(self.options.image_tokens.min(cells)),
            output_rows: limits.output_rows,
            quantised_cache: self.options.quantised_cache,
            device_readout: model.facts().head().is_none()
                && self.options.device_readout.unwrap_or(model.offloaded_layers() > 0),
            is_base: self.options.is_base,
        };
        self.saved_states.clear();
        // A context of another size is dropped first, so that the two never take memory together.
        self.context = self.context.take().filter(|it| it.shape() == shape && self.suits_taps(it));
        match &mut self.context {
            Some(context) => context.clear(),
            None => self.context = Some(Context::new(self.model.clone(), shape, self.has_tapped)?),
        }
        Ok(limits)
    }

    fn run(&mut self, step: &Step, pictures: &[Arc<dyn Picture>]) -> Result<Vec<Reading>, Error> {
        let no_context = || Error::new(ErrorCode::InferenceFailed, "the model has no context");
        let model = self.model.clone();
        let _turn = model.workers().take_turn();
        let mut context = self.context.take().ok_or_else(no_context)?;
        // After a failure the context is dropped, since a backend may be left in any state.
        let readings = self.run_on(&mut context, step, pictures)?;
        self.context = Some(context);
        Ok(readings)
    }

    fn set_taps(&mut self, taps: &Taps) -> bool {
        self.taps.clone_from(taps);
        self.has_tapped |= !taps.layers.is_empty();
        self.context.as_ref().is_some_and(|context| self.suits_taps(context))
    }

    fn take_hidden_states(&mut self) -> Vec<Vec<f32>> {
        std::mem::take(&mut self.hidden_states)
    }
}
