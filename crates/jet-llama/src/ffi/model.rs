//! A model's weights, and where they are placed.

use std::ffi::CString;
use std::path::Path;
use std::ptr::{NonNull, null, null_mut};
use std::sync::Arc;

use jet_core::decision::DecisionModel;
use jet_core::{Error, ErrorCode, Phrase, Setting, failure, phrase};
use jet_kernels::Instructions;
use llama_cpp_sys_2 as sys;

use super::adapter::{self, Adapter};
use super::cache_size;
use super::device::Gpu;
use super::format::format_of;
use super::header::Header;
use super::hook::ModelKernels;
use super::library::{c_path, explained};
use super::workers::Workers;
use crate::decision;

/// llama.cpp rounds the size of a cache up to a multiple of this.
pub(super) const CELL_PADDING: usize = 256;

/// What computes a model that is on the CPU alone.
#[derive(Debug, Clone, Copy, Default)]
pub enum Kernels {
    /// The fastest of Jet's that the processor can run.
    #[default]
    Jet,
    /// Jet's for the instructions of this name, if the processor has them, even beside faster ones.
    Named(&'static str),
    /// llama.cpp's own.
    Stock,
}

/// Where a model's weights go. Layers are spread over all of `gpus`.
#[derive(Debug, Clone, Default)]
pub struct Placement {
    /// Empty for the CPU alone.
    pub gpus: Vec<Gpu>,
    /// The last so many layers go to the GPUs, counting the output layer. None for all.
    pub gpu_layers: Option<u32>,
    /// The experts of the first so many layers stay on the CPU.
    pub cpu_moe_layers: u32,
    pub no_mmap: bool,
    pub kernels: Kernels,
    /// For what runs on the CPU.
    pub threads: usize,
    /// Read the file's description and vocabulary, but no weights.
    pub describe_only: bool,
}

impl Placement {
    /// None where llama.cpp's own kernels are the better ones, or the only ones that can run.
    fn instructions(&self) -> Option<Instructions> {
        if !self.gpus.is_empty() || self.describe_only {
            return None;
        }
        let available = Instructions::available();
        let instructions = *match self.kernels {
            Kernels::Jet => available.first()?,
            Kernels::Named(name) => {
                available.iter().find(|it| it.name() == name).or(available.first())?
            }
            Kernels::Stock => return None,
        };
        // Unoptimised intrinsics are far slower than llama.cpp, which is always built optimised.
        if !jet_kernels::IS_OPTIMISED {
            tracing::debug!(target: "kernels", "unused, since jet-kernels was built unoptimised");
            return None;
        }
        tracing::debug!(target: "kernels", "in {}", instructions.name());
        Some(instructions)
    }
}

/// A model's architecture and sizes.
#[derive(Debug, Clone)]
pub struct Facts {
    pub architecture: String,
    pub chat_template: Option<String>,
    pub decision: Option<DecisionModel>,
    pub parameters: u64,
    pub weight_bytes: u64,
    pub layers: u32,
    /// The numbers in a hidden state.
    pub width: usize,
    /// The numbers that its head gives for a token.
    pub output_width: usize,
    pub trained_context: usize,
    /// For LongRoPE: the largest cache for which llama.cpp takes the short position factors.
    pub short_context: Option<usize>,
    pub vocabulary_size: usize,
    pub experts: u32,
    pub sliding_window: bool,
    /// Some or all layers keep a recurrent state.
    pub recurrent: bool,
    /// The keys and values that the attention layers cache for each token, counted as numbers.
    pub cached_numbers_per_token: u64,
}

impl Facts {
    /// Whether its tokens see those after them.
    pub fn is_encoder(&self) -> bool {
        self.decision.as_ref().is_some_and(|it| it.kind.is_bidirectional())
    }

    /// The layers before any that belong to its head.
    pub fn layers_of_body(&self) -> usize {
        let of_head = self.decision.as_ref().and_then(|it| it.numbers.get("block_count"));
        (self.layers as usize).saturating_sub(of_head.map_or(0, |&count| count as usize))
    }

    pub(crate) fn head(&self) -> Option<&'static str> {
        self.decision.as_ref()?.kind.head()
    }
}

/// Loaded weights, their vocabulary, and the threads that run them.
pub struct Model {
    raw: NonNull<sys::llama_model>,
    facts: Facts,
    placement: Placement,
    pub(super) adapter: Option<Adapter>,
    pub(super) kernels: Arc<ModelKernels>,
}

// SAFETY: llama.cpp does not change a model after loading it, and lets several threads share one.
unsafe impl Send for Model {}
// SAFETY: as for `Send`.
unsafe impl Sync for Model {}

impl Model {
    pub fn load(path: &Path, placement: Placement) -> Result<Self, Error> {
        let header = Header::read(path)?;
        let architecture = header.text("general.architecture").unwrap_or_default();
        let unsupported = |what: Phrase| {
            let path = path.display();
            failure!(
                Unsupported,
                "{path} is ",
                what,
                "; Jet needs a chat model or a decision model"
            )
        };
        let decision = decision::read(&header, &architecture)
            .map_err(|what| failure!(Unsupported, format!("{} is ", path.display()), what))?;
        if architecture == "clip" {
            let what = phrase!("an image projector, which belongs with ", Setting::MmprojPath);
            return Err(unsupported(what));
        }
        let layers = header.number(&format!("{architecture}.block_count")).unwrap_or(0);
        let instructions = placement.instructions();
        // llama.cpp can repack some formats for its own kernels, which hides them from Jet's.
        let repacks = instructions.is_none() || !is_mostly_for_jets_kernels(&header);
        let raw = load_weights(path, &placement, layers, repacks)?;
        let facts = Facts { decision, ..facts(raw, &header, architecture) };
        let kernels = ModelKernels::new(instructions, placement.threads, facts.weight_bytes)
            // SAFETY: nothing else has the model.
            .inspect_err(|_| unsafe { sys::llama_model_free(raw.as_ptr()) })?
            .into();
        let model = Self { raw, facts, placement, adapter: None, kernels };
        // SAFETY: the model is live, and owns its vocabulary.
        let predicts_text = unsafe {
            !sys::llama_model_has_encoder(model.raw())
                && !sys::llama_model_is_diffusion(model.raw())
                && sys::llama_vocab_type(model.vocab()) != sys::LLAMA_VOCAB_TYPE_NONE
        };
        let pools = header.has(&format!("{}.pooling_type", model.facts.architecture));
        let has_template = model.facts.chat_template.is_some() || model.facts.decision.is_some();
        if !predicts_text || (pools && !has_template) {
            return Err(unsupported("not a model that predicts the next token".into()));
        }
        Ok(model)
    }

    /// Adds the adapter in a GGUF file, for all but the runtimes that ask for the base model.
    pub fn adapted(mut self, file: &[u8]) -> Result<Self, Error> {
        if !self.placement.describe_only {
            // SAFETY: the model has its weights, and is not shared yet.
            self.adapter = Some(unsafe { adapter::load(self.raw(), file) }?);
        }
        Ok(self)
    }

    pub fn has_adapter(&self) -> bool {
        self.adapter.is_some()
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// The layers on a GPU. The output layer counts as one more, and is the first to go there.
    pub fn offloaded_layers(&self) -> u32 {
        let Placement { gpus, gpu_layers, .. } = &self.placement;
        if gpus.is_empty() { 0 } else { gpu_layers.unwrap_or(u32::MAX).min(self.facts.layers + 1) }
    }

    /// The share of its matrix work so far that Jet's kernels did.
    pub fn kernel_share(&self) -> f64 {
        self.kernels.counter.share()
    }

    pub(crate) fn workers(&self) -> &Workers {
        &self.kernels.workers
    }

    pub(super) fn raw(&self) -> *mut sys::llama_model {
        self.raw.as_ptr()
    }

    pub(super) fn vocab(&self) -> *const sys::llama_vocab {
        // SAFETY: the model is live.
        unsafe { sys::llama_model_get_vocab(self.raw()) }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: contexts and projectors hold an `Arc` of the model, so none is left.
        unsafe { sys::llama_model_free(self.raw()) }
    }
}

fn is_mostly_for_jets_kernels(header: &Header) -> bool {
    let (known, other): (Vec<_>, _) = header.tensors().partition(|it| format_of(it.kind).is_some());
    let [known, other] = [known, other].map(|all| all.iter().map(|it| it.bytes).sum::<u64>());
    known >= other.max(1)
}

fn load_weights(
    path: &Path,
    placement: &Placement,
    layers: u32,
    repacks: bool,
) -> Result<NonNull<sys::llama_model>, Error> {
    let name = c_path(path)?;
    let mut devices: Vec<_> = placement.gpus.iter().map(Gpu::raw).chain([null_mut()]).collect();
    let expert_layers = if placement.gpus.is_empty() { 0 } else { placement.cpu_moe_layers };
    let experts: Vec<CString> = (0..expert_layers.min(layers))
        .map(|layer| format!(r"blk\.{layer}\.ffn_(up|down|gate|gate_up)_(ch|)exps"))
        .filter_map(|pattern| CString::new(pattern).ok())
        .collect();
    // SAFETY: neither call has preconditions.
    let (mut params, cpu) =
        unsafe { (sys::llama_model_default_params(), sys::ggml_backend_cpu_buffer_type()) };
    let overrides: Vec<_> = experts
        .iter()
        .map(|pattern| (pattern.as_ptr(), cpu))
        .chain([(null(), null_mut())])
        .map(|(pattern, buft)| sys::llama_model_tensor_buft_override { pattern, buft })
        .collect();
    params.devices = devices.as_mut_ptr();
    if !experts.is_empty() {
        params.tensor_buft_overrides = overrides.as_ptr();
    }
    params.n_gpu_layers = match placement.gpu_layers {
        _ if placement.gpus.is_empty() => 0,
        Some(count) => count.min(1 << 16) as i32,
        None => -1,
    };
    params.use_extra_bufts = repacks;
    params.no_alloc = placement.describe_only;
    if placement.no_mmap || placement.describe_only {
        params.load_mode = sys::LLAMA_LOAD_MODE_NONE;
    }
    explained(ErrorCode::ModelUnavailable, format_args!("cannot load {}", path.display()), || {
        // SAFETY: both lists end in a null, and they and the name outlive the call. Afterwards
        // llama.cpp still reads the first override, to see whether there are any, so they are
        // leaked.
        NonNull::new(unsafe { sys::llama_model_load_from_file(name.as_ptr(), params) })
    })
    .map_err(super::library::with_download_advice)
    .inspect(|_| {
        if !experts.is_empty() {
            overrides.leak();
        }
    })
}

fn facts(model: NonNull<sys::llama_model>, header: &Header, architecture: String) -> Facts {
    let model = model.as_ptr();
    let number = |key| header.number(&format!("{architecture}.{key}")).map(u64::from);
    let count = |value: i32| u64::try_from(value).unwrap_or(0);
    // SAFETY: the model is live, and these calls only read it.
    unsafe {
        let layers = count(sys::llama_model_n_layer(model));
        let width = count(sys::llama_model_n_embd(model));
        let trained_context = count(sys::llama_model_n_ctx_train(model)).max(1) as usize;
        Facts {
            chat_template: header.text("tokenizer.chat_template"),
            decision: None,
            parameters: sys::llama_model_n_params(model),
            weight_bytes: sys::llama_model_size(model),
            layers: layers as u32,
            width: width as usize,
            output_width: count(sys::llama_model_n_embd_out(model)) as usize,
            trained_context,
            short_context: short_context(header, &architecture, trained_context),
            vocabulary_size: count(sys::llama_vocab_n_tokens(sys::llama_model_get_vocab(model)))
                as usize,
            experts: number("expert_count").unwrap_or(0) as u32,
            sliding_window: sys::llama_model_n_swa(model) > 0,
            recurrent: sys::llama_model_is_recurrent(model) || sys::llama_model_is_hybrid(model),
            cached_numbers_per_token: cache_size::numbers_per_token(
                header,
                &architecture,
                layers as usize,
                width,
            ),
            architecture,
        }
    }
}

fn short_context(header: &Header, architecture: &str, trained_context: usize) -> Option<usize> {
    let scaling = |name| format!("{architecture}.rope.scaling.{name}");
    // The factors may be in another part of a split file.
    let may_be_elsewhere =
        header.has("split.count") && header.text(&scaling("type")).as_deref() != Some("yarn");
    let has_factors = header.has_tensor(c"rope_factors_long.weight") || may_be_elsewhere;
    let original = header.number(&scaling("original_context_length"));
    let original = original.map_or(trained_context, |it| it as usize);
    Some(original - original % CELL_PADDING).filter(|&cells| has_factors && cells > 0)
}
