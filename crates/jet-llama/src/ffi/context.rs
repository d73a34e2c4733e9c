//! A llama.cpp context: the cache, and decoding into it.

use std::ops::Range;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jet_core::plan::{Entry, Read, Reading, Sequence, Taps, Token};
use jet_core::{Error, ErrorCode, failure};
use llama_cpp_sys_2 as sys;

use super::hook::Hook;
use super::library::explained;
use super::model::{CELL_PADDING, Model};
use super::readout::DeviceReadout;
use crate::{gather, logits};

/// How much of a sequence's state is copied. The values are llama.h's `LLAMA_STATE_SEQ_FLAGS`.
#[derive(Clone, Copy)]
pub(crate) enum StatePart {
    Whole = 0,
    /// The part that cannot be rolled back.
    Recurrent = 1,
}

/// A context's sizes. llama.cpp aborts on a batch that passes one, so every call checks them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    pub cells: usize,
    pub sequences: usize,
    pub batch_tokens: usize,
    pub output_rows: usize,
    pub quantised_cache: bool,
    pub device_readout: bool,
    /// Whether the model's adapter is left out.
    pub is_base: bool,
}

pub(crate) struct Context {
    raw: NonNull<sys::llama_context>,
    shape: Shape,
    readout: Option<DeviceReadout>,
    model: Arc<Model>,
    hook: Hook,
    has_callback: bool,
}

// SAFETY: a context is tied to no thread, and every use of it here takes `&mut`.
unsafe impl Send for Context {}

impl Context {
    pub fn new(model: Arc<Model>, shape: Shape, may_tap: bool) -> Result<Self, Error> {
        // SAFETY: no preconditions.
        let mut params = unsafe { sys::llama_context_default_params() };
        // llama.cpp reserves a token and an output row for each sequence, and clamps the batch to
        // the context before it pads that.
        params.n_batch = shape.batch_tokens.max(shape.sequences) as u32;
        params.n_ubatch = params.n_batch;
        params.n_ctx =
            (shape.cells as u32).max(params.n_batch).next_multiple_of(CELL_PADDING as u32);
        params.n_seq_max = shape.sequences as u32;
        params.n_outputs_max = shape.output_rows.max(shape.sequences) as u32;
        params.n_outputs_max_per_seq = 0;
        let workers = model.workers();
        (params.n_threads, params.n_threads_batch) = (workers.graph_threads, workers.graph_threads);
        params.kv_unified = true;
        params.swa_full = true;
        params.no_perf = true;
        let placement = model.placement();
        // Otherwise llama.cpp may copy the weights that were left on the CPU to the GPU for a
        // batch.
        params.op_offload = placement.gpu_layers.is_none() && placement.cpu_moe_layers == 0;
        let adapter = model.adapter.as_ref().filter(|_| !shape.is_base);
        let hook = Hook::new(&model.kernels, adapter.map_or(0..0, |it| it.skipped_blocks.clone()))
            .with_head(model.facts().head());
        (params.cb_eval, params.cb_eval_user_data) = hook.callback(may_tap);
        if shape.quantised_cache {
            (params.type_k, params.type_v) = (sys::GGML_TYPE_Q8_0, sys::GGML_TYPE_Q8_0);
        }
        let readout =
            shape.device_readout.then(|| DeviceReadout::new(shape.sequences, gather_width(&model)));
        let mut samplers = readout.as_ref().map_or_else(Vec::new, DeviceReadout::samplers);
        (params.samplers, params.n_samplers) = (samplers.as_mut_ptr(), samplers.len());
        let what = format_args!("cannot make a cache of {} tokens for this model", shape.cells);
        // SAFETY: the model with its adapter and pool, the hook and the readout are kept alive
        // beside the context, and the lists of samplers and adapters are read only during their
        // calls.
        let raw = explained(ErrorCode::InferenceFailed, what, || unsafe {
            let raw = NonNull::new(sys::llama_init_from_model(model.raw(), params))?;
            // On one thread a graph needs no pool, and would wake all of this one's for nothing.
            if workers.graph_threads > 1 {
                sys::llama_attach_threadpool(raw.as_ptr(), workers.raw(), workers.raw());
            }
            if let Some(adapter) = adapter {
                sys::llama_set_adapters_lora(raw.as_ptr(), &mut adapter.raw.as_ptr(), 1, &mut 1.0);
            }
            Some(raw)
        })?;
        Ok(Self { raw, shape, readout, model, hook, has_callback: params.cb_eval.is_some() })
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Without one it cannot tap.
    pub fn has_callback(&self) -> bool {
        self.has_callback
    }

    /// Starts to collect the hidden states of the next so many cells.
    pub fn begin_tap(&mut self, taps: &Taps, cells: usize) {
        let facts = self.model.facts();
        self.hook.begin_tap(taps, cells * facts.width, facts.is_encoder());
    }

    /// Those hidden states, for each tapped layer.
    pub fn end_tap(&mut self) -> Result<Vec<Vec<f32>>, Error> {
        self.hook.end_tap().ok_or_else(|| {
            let architecture = &self.model.facts().architecture;
            failure!(Unsupported, "llama.cpp does not show the hidden states of {architecture}")
        })
    }

    /// Evaluates a batch. `ids` gives llama.cpp's sequences for one of the plan's. Returns the
    /// readings, and the time that the host's softmax took.
    pub fn decode(
        &mut self,
        entries: &[Entry],
        ids: impl Fn(Sequence) -> Range<i32>,
    ) -> Result<(Vec<Reading>, Duration), Error> {
        let outputs = entries.iter().filter(|entry| entry.read.is_some()).count();
        let all_ids = |entry: &Entry| entry.sequences.iter().flat_map(|&it| ids(it)).collect();
        let mut lists: Vec<Vec<i32>> = entries.iter().map(all_ids).collect();
        require((1..=self.shape.batch_tokens).contains(&entries.len()), "tokens in a batch")?;
        require(outputs <= self.shape.output_rows, "output rows")?;
        require(lists.iter().all(|list| !list.is_empty()), "sequences of a token")?;
        lists.iter().flatten().try_for_each(|&sequence| self.check(sequence))?;
        let gather = self.gather_width().and_then(|width| gather::tokens(entries, width));
        if outputs > 0 {
            self.choose_readout(gather.as_deref())?;
        }
        let mut tokens: Vec<_> = entries.iter().map(|entry| entry.token).collect();
        let mut positions: Vec<_> = entries.iter().map(|entry| entry.position as i32).collect();
        let mut flags: Vec<_> = entries.iter().map(|it| i8::from(self.is_output(it))).collect();
        let mut counts: Vec<_> = lists.iter().map(|list| list.len() as i32).collect();
        let mut sequences: Vec<_> = lists.iter_mut().map(Vec::as_mut_ptr).collect();
        let batch = sys::llama_batch {
            n_tokens: tokens.len() as i32,
            token: tokens.as_mut_ptr(),
            embd: null_mut(),
            pos: positions.as_mut_ptr(),
            n_seq_id: counts.as_mut_ptr(),
            seq_id: sequences.as_mut_ptr(),
            logits: flags.as_mut_ptr(),
        };
        explained(ErrorCode::InferenceFailed, "llama.cpp could not evaluate a batch", || {
            // SAFETY: every array has `n_tokens` entries and outlives the call; the sizes that
            // llama.cpp asserts were checked above, and it checks token ids itself.
            (unsafe { sys::llama_decode(self.raw(), batch) } == 0).then_some(())
        })?;
        if self.model.facts().head().is_some() {
            return Ok((self.head_readings(entries)?, Duration::ZERO));
        }
        let (mut readings, mut host_time) = (Vec::new(), Duration::ZERO);
        for (index, entry) in (0..).zip(entries) {
            let Some(wanted) = &entry.read else { continue };
            let values = self.output(index)?;
            let started = Instant::now();
            readings.push(match (wanted, &gather) {
                (Read::Tokens(tokens), Some(gathered)) => {
                    let value = |token| values[gathered.partition_point(|&other| other < token)];
                    tokens.iter().map(|&token| (token, value(token))).collect()
                }
                (Read::Tokens(tokens), None) => logits::of_tokens(values, tokens),
                (Read::Likeliest(count), _) => logits::likeliest(values, *count),
                (Read::Head, _) => return require(false, "heads").map(|()| Default::default()),
            });
            host_time += started.elapsed();
        }
        Ok((readings, host_time))
    }

    fn is_output(&self, entry: &Entry) -> bool {
        entry.read.is_some() || self.model.facts().is_encoder()
    }

    /// What the head gave for the entries of the last decode that are read.
    fn head_readings(&mut self, entries: &[Entry]) -> Result<Vec<Reading>, Error> {
        let (facts, outputs) = (self.model.facts(), self.hook.take_head_outputs());
        if entries.iter().all(|entry| entry.read.is_none()) {
            return Ok(Vec::new());
        }
        let rows = entries.iter().filter(|entry| self.is_output(entry));
        if outputs.len() != rows.clone().count() * facts.output_width {
            return Err(failure!(
                Unsupported,
                "the decision model's file has no head that Jet can read"
            ));
        }
        let read = rows.zip(outputs.chunks(facts.output_width)).filter(|(it, _)| it.read.is_some());
        Ok(read.map(|(_, row)| (0..).zip(row.iter().copied()).collect()).collect())
    }

    /// The row of an output token of the last decode: the gathered log-probabilities if there is a
    /// device readout, and otherwise the logits of the whole vocabulary.
    fn output(&mut self, index: i32) -> Result<&[f32], Error> {
        let raw = self.raw();
        // SAFETY: the token at `index` was an output of the last decode. Its row holds `count`
        // floats, and cannot change while the context is borrowed.
        unsafe {
            let (values, count) = match self.gather_width() {
                Some(width) => {
                    let count = sys::llama_get_sampled_logits_count_ith(raw, index);
                    require(count as usize == width, "gathered tokens")?;
                    (sys::llama_get_sampled_logits_ith(raw, index), width)
                }
                None => (sys::llama_get_logits_ith(raw, index), self.model.facts().vocabulary_size),
            };
            require(!values.is_null(), "outputs")?;
            Ok(std::slice::from_raw_parts(values, count))
        }
    }

    /// The most tokens that one decode can gather. None without a device readout.
    pub fn gather_width(&self) -> Option<usize> {
        self.readout.as_ref().map(|_| gather_width(&self.model))
    }

    /// Points the device readout at these tokens, or with none removes it for good.
    ///
    /// When its samplers change, llama.cpp reserves its buffers again in the next decode, where a
    /// lack of memory ends the process. So a readout is only ever added with a new context.
    /// Removing it is safe, since the buffers then shrink.
    fn choose_readout(&mut self, gather: Option<&[Token]>) -> Result<(), Error> {
        let Some(tokens) = gather else {
            if let Some(readout) = self.readout.take() {
                // SAFETY: this live context was made with it.
                unsafe { readout.detach(self.raw()) };
            }
            return Ok(());
        };
        let in_range = tokens.iter().all(|&token| self.model.has_token(token));
        let fits = self.gather_width().is_some_and(|width| tokens.len() <= width);
        require(in_range && fits, "gathered tokens")?;
        self.readout.iter_mut().for_each(|readout| readout.set_tokens(tokens));
        Ok(())
    }

    /// Lets `to` share the positions of `from` before `end`, or all.
    pub fn fork(&mut self, from: i32, to: i32, end: Option<usize>) -> Result<(), Error> {
        self.check(from).and(self.check(to))?;
        // SAFETY: both sequences are in range.
        unsafe {
            sys::llama_memory_seq_cp(self.memory(), from, to, 0, end.map_or(-1, |it| it as i32))
        };
        Ok(())
    }

    /// Drops a sequence's positions from `end` on.
    pub fn truncate(&mut self, sequence: i32, end: usize) -> Result<(), Error> {
        self.check(sequence)?;
        // SAFETY: the sequence is in range.
        let done = unsafe { sys::llama_memory_seq_rm(self.memory(), sequence, end as i32, -1) };
        require(done, "rolling a sequence back")
    }

    /// Forgets every sequence, and zeroes the buffers. llama.cpp hides an old cell or state by
    /// multiplying it by zero, which does not hide a NaN.
    pub fn clear(&mut self) {
        // SAFETY: the memory is this context's.
        unsafe { sys::llama_memory_clear(self.memory(), true) }
    }

    /// Copies a sequence's state to host memory.
    pub fn save(&mut self, sequence: i32, part: StatePart) -> Result<Vec<u8>, Error> {
        self.check(sequence)?;
        let (raw, flags) = (self.raw(), part as _);
        // SAFETY: the sequence is in range, and the buffer comes with its length.
        explained(ErrorCode::InferenceFailed, "cannot save the recurrent state", || unsafe {
            let size = sys::llama_state_seq_get_size_ext(raw, sequence, flags);
            let mut state = vec![0; size];
            let to = state.as_mut_ptr();
            (sys::llama_state_seq_get_data_ext(raw, to, size, sequence, flags) > 0).then_some(state)
        })
    }

    /// Gives a sequence what `save` copied.
    pub fn restore(&mut self, sequence: i32, part: StatePart, state: &[u8]) -> Result<(), Error> {
        self.check(sequence)?;
        let (raw, from, size) = (self.raw(), state.as_ptr(), state.len());
        // SAFETY: the sequence is in range, and the buffer comes with its length.
        explained(ErrorCode::InferenceFailed, "cannot restore the recurrent state", || unsafe {
            (sys::llama_state_seq_set_data_ext(raw, from, size, sequence, part as _) > 0)
                .then_some(())
        })
    }

    pub(super) fn check(&self, sequence: i32) -> Result<(), Error> {
        require((0..self.shape.sequences as i32).contains(&sequence), "sequence ids")
    }

    pub(super) fn raw(&mut self) -> *mut sys::llama_context {
        self.raw.as_ptr()
    }

    fn memory(&mut self) -> sys::llama_memory_t {
        // SAFETY: the context is live.
        unsafe { sys::llama_get_memory(self.raw()) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this is the context's only owner. What it borrows is dropped after this.
        unsafe { sys::llama_free(self.raw()) }
    }
}

fn gather_width(model: &Model) -> usize {
    model.facts().vocabulary_size.min(1024)
}

pub(crate) fn require(holds: bool, what: &str) -> Result<(), Error> {
    if holds {
        return Ok(());
    }
    Err(failure!(
        InferenceFailed,
        "a plan broke llama.cpp's limit on {what}; this is a fault in Jet"
    ))
}
