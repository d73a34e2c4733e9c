//! The softmax and the gather of target tokens, run on the backend that holds the output weights.
//!
//! llama.cpp lets a sampler append nodes to the graph for each output row. This one samples
//! nothing: it turns the row into the log-probabilities of a short list of tokens, so that a GPU
//! copies back those and not the vocabulary. `gather` cuts up a batch that wants a longer list.

use std::cell::{Cell, RefCell};
use std::ffi::c_char;
use std::ptr::null_mut;
use std::rc::Rc;

use jet_core::plan::Token;
use llama_cpp_sys_2 as sys;

/// What the samplers of all sequences share. Every row gathers the same tokens, which spares
/// mapping rows to samplers when llama.cpp splits a batch.
struct Shared {
    /// Always of the same length, so that a graph can be reused.
    tokens: RefCell<Vec<Token>>,
    /// Their input tensor in the graph that was built last, or null.
    input: Cell<*mut sys::ggml_tensor>,
}

pub(super) struct DeviceReadout {
    shared: Rc<Shared>,
    chains: Vec<*mut sys::llama_sampler>,
}

static INTERFACE: sys::llama_sampler_i = sys::llama_sampler_i {
    name: Some(name),
    accept: None,
    apply: Some(apply_on_host),
    reset: None,
    clone: None,
    free: None,
    backend_init: Some(can_run_on_backend),
    backend_accept: None,
    backend_apply: Some(build_nodes),
    backend_set_input: Some(upload_tokens),
    backend_reset: Some(forget_graph),
    copy_state: None,
};

impl DeviceReadout {
    pub fn new(sequences: usize, width: usize) -> Self {
        let shared =
            Rc::new(Shared { tokens: vec![0; width].into(), input: Cell::new(null_mut()) });
        // SAFETY: llama.cpp only reads the interface. Each chain owns its sampler, and `shared`
        // outlives the chains.
        let chain = |_| unsafe {
            let chain = sys::llama_sampler_chain_init(sys::llama_sampler_chain_default_params());
            let (interface, state) = ((&raw const INTERFACE).cast_mut(), Rc::as_ptr(&shared));
            sys::llama_sampler_chain_add(
                chain,
                sys::llama_sampler_init(interface, state.cast_mut().cast()),
            );
            chain
        };
        Self { chains: (0..sequences).map(chain).collect(), shared }
    }

    /// For the parameters of one context, which must not decode after this is dropped, unless
    /// `detach` came first.
    pub fn samplers(&self) -> Vec<sys::llama_sampler_seq_config> {
        let config = |(seq_id, &sampler)| sys::llama_sampler_seq_config { seq_id, sampler };
        (0..).zip(&self.chains).map(config).collect()
    }

    /// # Safety
    /// `context` is the live context that was made with this.
    pub unsafe fn detach(self, context: *mut sys::llama_context) {
        for sequence in 0..self.chains.len() as i32 {
            // SAFETY: the caller vouches for the context, and null removes a sampler.
            unsafe { sys::llama_set_sampler(context, sequence, null_mut()) };
        }
    }

    /// Sets the tokens that the next decode gathers. They must be in the vocabulary.
    pub fn set_tokens(&mut self, tokens: &[Token]) {
        self.shared.tokens.borrow_mut()[..tokens.len()].copy_from_slice(tokens);
    }
}

impl Drop for DeviceReadout {
    fn drop(&mut self) {
        for &chain in &self.chains {
            // SAFETY: the chains are ours, and by the terms of `samplers` no context uses them now.
            unsafe { sys::llama_sampler_free(chain) };
        }
    }
}

/// # Safety
/// `sampler` was made by `new`, and its readout is alive.
unsafe fn shared<'a>(sampler: *mut sys::llama_sampler) -> &'a Shared {
    // SAFETY: `new` stored a pointer to the readout's `Shared` there.
    unsafe { &*(*sampler).ctx.cast::<Shared>() }
}

extern "C" fn name(_: *const sys::llama_sampler) -> *const c_char {
    c"jet-readout".as_ptr()
}

/// Required by the interface, but Jet never samples through llama.cpp.
extern "C" fn apply_on_host(_: *mut sys::llama_sampler, _: *mut sys::llama_token_data_array) {}

/// The scheduler moves any one node that a backend lacks to the CPU.
extern "C" fn can_run_on_backend(
    _: *mut sys::llama_sampler,
    _: sys::ggml_backend_buffer_type_t,
    _: u32,
) -> bool {
    true
}

unsafe extern "C" fn forget_graph(sampler: *mut sys::llama_sampler) {
    // SAFETY: llama.cpp calls back only with samplers that `new` made.
    unsafe { shared(sampler) }.input.set(null_mut());
}

unsafe extern "C" fn build_nodes(
    sampler: *mut sys::llama_sampler,
    ctx: *mut sys::ggml_context,
    _: *mut sys::ggml_cgraph,
    data: *mut sys::llama_sampler_data,
) {
    // SAFETY: llama.cpp passes one of our samplers, the context of the graph under construction
    // and one row of logits. It calls `forget_graph` before each new graph, so a stored input
    // belongs to `ctx`.
    unsafe {
        let shared = shared(sampler);
        if shared.input.get().is_null() {
            let width = shared.tokens.borrow().len() as i64;
            shared.input.set(sys::ggml_new_tensor_1d(ctx, sys::GGML_TYPE_I32, width));
            sys::ggml_set_input(shared.input.get());
        }
        // The row is a view at an offset that some backends' kernels cannot start from.
        let logits = sys::ggml_cont(ctx, (*data).logits);
        let size = sys::ggml_nelements(logits);
        let pick = |row, at| sys::ggml_get_rows(ctx, sys::ggml_reshape_2d(ctx, row, 1, size), at);
        // The logarithm of a rare token's probability would underflow. The likeliest token's
        // cannot, and gives the normaliser that all the others share.
        let top = sys::ggml_argmax(ctx, logits);
        let top_logprob = sys::ggml_log(ctx, pick(sys::ggml_soft_max(ctx, logits), top));
        let normaliser = sys::ggml_sub(ctx, pick(logits, top), top_logprob);
        (*data).logits = sys::ggml_sub(ctx, pick(logits, shared.input.get()), normaliser);
    }
}

unsafe extern "C" fn upload_tokens(sampler: *mut sys::llama_sampler) {
    // SAFETY: llama.cpp calls this for one of our samplers once the graph that `build_nodes` last
    // added to is allocated, and the tensor has the list's size.
    unsafe {
        let shared = shared(sampler);
        let tokens = shared.tokens.borrow();
        if !shared.input.get().is_null() {
            let bytes = size_of_val(tokens.as_slice());
            sys::ggml_backend_tensor_set(shared.input.get(), tokens.as_ptr().cast(), 0, bytes);
        }
    }
}
