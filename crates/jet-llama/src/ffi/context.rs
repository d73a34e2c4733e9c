//! A llama.cpp context: the cache, and decoding into it.

use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use jet_core::plan::{Taps, Token};
use jet_core::{Error, ErrorCode};
use llama_cpp_sys_2 as sys;

use super::hook::Hook;
use super::library::explained;
use super::model::{CELL_PADDING, Model};
use super::readout::DeviceReadout;
use super::workers::Workers;

/// `LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY` of llama.h, which the bindings leave out.
const PARTIAL_STATE_ONLY: sys::llama_state_seq_flags = 1;
const WHOLE_STATE: sys::llama_state_seq_flags = 0;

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

/// One token of a batch.
pub(crate) struct BatchToken {
    pub token: Token,
    pub position: usize,
    pub sequences: Vec<i32>,
    pub is_output: bool,
}

pub(crate) struct Context {
    raw: NonNull<sys::llama_context>,
    shape: Shape,
    readout: Option<DeviceReadout>,
    model: Arc<Model>,
    _workers: Arc<Workers>,
    hook: Hook,
}

// SAFETY: a context is tied to no thread, and every use of it here takes `&mut`.
unsafe impl Send for Context {}

impl Context {
    pub fn new(model: Arc<Model>, workers: Arc<Workers>, shape: Shape) -> Result<Self, Error> {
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
        (params.n_threads, params.n_threads_batch) = (workers.count, workers.count);
        params.kv_unified = true;
        params.swa_full = true;
        params.no_perf = true;
        let placement = model.placement();
        params.op_offload = placement.gpu_layers.is_none() && placement.cpu_moe_layers == 0;
        let adapter = model.adapter().filter(|_| !shape.is_base);
        let hook = Hook::new(&model, if shape.is_base { 0..0 } else { model.skipped_blocks() });
        (params.cb_eval, params.cb_eval_user_data) = hook.callback();
        if shape.quantised_cache {
            (params.type_k, params.type_v) = (sys::GGML_TYPE_Q8_0, sys::GGML_TYPE_Q8_0);
        }
        let readout =
            shape.device_readout.then(|| DeviceReadout::new(shape.sequences, gather_width(&model)));
        let mut samplers = readout.as_ref().map_or_else(Vec::new, DeviceReadout::samplers);
        (params.samplers, params.n_samplers) = (samplers.as_mut_ptr(), samplers.len());
        let what = format_args!("cannot make a cache of {} tokens for this model", shape.cells);
        // SAFETY: the model with its adapter, the pool, the hook and the readout are kept alive beside
        // the context, and the lists of samplers and adapters are read only during their calls.
        let raw = explained(ErrorCode::InferenceFailed, what, || unsafe {
            let raw = NonNull::new(sys::llama_init_from_model(model.raw(), params))?;
            sys::llama_attach_threadpool(raw.as_ptr(), workers.raw(), workers.raw());
            if let Some(adapter) = adapter {
                sys::llama_set_adapters_lora(raw.as_ptr(), &mut adapter.as_ptr(), 1, &mut 1.0);
            }
            Some(raw)
        })?;
        Ok(Self { raw, shape, readout, model, _workers: workers, hook })
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Has `step` evaluate so many cells, and gives their hidden states for each tapped layer.
    pub fn tapped<T>(
        &mut self,
        taps: &Taps,
        cells: usize,
        step: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<(T, Vec<Vec<f32>>), Error> {
        self.hook.begin_tap(taps, cells * self.model.facts().width);
        let done = step(self);
        let states = self.hook.end_tap().ok_or_else(|| {
            let architecture = &self.model.facts().architecture;
            let message = format!("llama.cpp does not show the hidden states of {architecture}");
            Error::new(ErrorCode::Unsupported, message)
        });
        Ok((done?, states?))
    }

    /// Evaluates a batch, and calls `read` with each output's index and values. With `gather`,
    /// those are the given tokens' log-probabilities, computed beside the output weights.
    /// Otherwise they are the logits of the whole vocabulary.
    pub fn decode(
        &mut self,
        tokens: &mut [BatchToken],
        gather: Option<&[Token]>,
        mut read: impl FnMut(usize, &[f32]),
    ) -> Result<(), Error> {
        let outputs: Vec<usize> = (0..tokens.len()).filter(|&i| tokens[i].is_output).collect();
        require((1..=self.shape.batch_tokens).contains(&tokens.len()), "tokens in a batch")?;
        require(outputs.len() <= self.shape.output_rows, "output rows")?;
        for token in tokens.iter() {
            require(!token.sequences.is_empty(), "sequences of a token")?;
            token.sequences.iter().try_for_each(|&sequence| self.check(sequence))?;
        }
        if !outputs.is_empty() {
            self.choose_readout(gather)?;
        }
        let mut ids: Vec<_> = tokens.iter().map(|token| token.token).collect();
        let mut positions: Vec<_> = tokens.iter().map(|token| token.position as i32).collect();
        let mut counts: Vec<_> = tokens.iter().map(|token| token.sequences.len() as i32).collect();
        let mut flags: Vec<_> = tokens.iter().map(|token| i8::from(token.is_output)).collect();
        let mut sequences: Vec<_> = tokens.iter_mut().map(|t| t.sequences.as_mut_ptr()).collect();
        let batch = sys::llama_batch {
            n_tokens: ids.len() as i32,
            token: ids.as_mut_ptr(),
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
        for index in outputs {
            // SAFETY: the token at `index` was an output of the decode just made.
            let (values, count) = unsafe {
                match gather {
                    Some(wanted) => {
                        let values = sys::llama_get_sampled_logits_ith(self.raw(), index as i32);
                        let count =
                            sys::llama_get_sampled_logits_count_ith(self.raw(), index as i32);
                        require(Some(count as usize) == self.gather_width(), "gathered tokens")?;
                        (values, wanted.len())
                    }
                    None => {
                        let values = sys::llama_get_logits_ith(self.raw(), index as i32);
                        (values, self.model.facts().vocabulary_size)
                    }
                }
            };
            require(!values.is_null(), "outputs")?;
            // SAFETY: the row holds at least `count` floats, and nothing changes it during `read`.
            read(index, unsafe { std::slice::from_raw_parts(values, count) });
        }
        Ok(())
    }

    /// The most tokens that one decode can gather. None without a device readout.
    pub fn gather_width(&self) -> Option<usize> {
        self.readout.as_ref().map(|_| gather_width(&self.model))
    }

    /// llama.cpp meets a change of samplers by reserving its buffers again in the next decode, where
    /// a lack of memory is an exception that ends the process. So the readout comes with the context,
    /// and can only go, which makes the buffers smaller.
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
        self.readout.iter_mut().for_each(|readout| readout.aim(tokens));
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

    /// A copy of the part of a sequence's state that cannot be rolled back.
    pub fn save(&mut self, sequence: i32) -> Result<Vec<u8>, Error> {
        self.state(sequence, PARTIAL_STATE_ONLY)
    }

    /// Puts back what `save` copied.
    pub fn restore(&mut self, sequence: i32, state: &[u8]) -> Result<(), Error> {
        self.set_state(sequence, state, PARTIAL_STATE_ONLY)
    }

    /// Gives `to` a copy of all that `from` holds, by way of host memory.
    pub fn copy(&mut self, from: i32, to: i32) -> Result<(), Error> {
        let state = self.state(from, WHOLE_STATE)?;
        self.set_state(to, &state, WHOLE_STATE)
    }

    fn state(
        &mut self,
        sequence: i32,
        flags: sys::llama_state_seq_flags,
    ) -> Result<Vec<u8>, Error> {
        self.check(sequence)?;
        let raw = self.raw();
        // SAFETY: the sequence is in range, and the buffer comes with its length.
        explained(ErrorCode::InferenceFailed, "cannot save the recurrent state", || unsafe {
            let mut state = vec![0; sys::llama_state_seq_get_size_ext(raw, sequence, flags)];
            let written = sys::llama_state_seq_get_data_ext(
                raw,
                state.as_mut_ptr(),
                state.len(),
                sequence,
                flags,
            );
            (written > 0).then_some(state)
        })
    }

    fn set_state(
        &mut self,
        sequence: i32,
        state: &[u8],
        flags: sys::llama_state_seq_flags,
    ) -> Result<(), Error> {
        self.check(sequence)?;
        let raw = self.raw();
        // SAFETY: the sequence is in range, and the buffer comes with its length.
        explained(ErrorCode::InferenceFailed, "cannot restore the recurrent state", || unsafe {
            let read = sys::llama_state_seq_set_data_ext(
                raw,
                state.as_ptr(),
                state.len(),
                sequence,
                flags,
            );
            (read > 0).then_some(())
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
    let message = format!("a plan broke llama.cpp's limit on {what}; this is a fault in Jet");
    Err(Error::new(ErrorCode::InferenceFailed, message))
}
