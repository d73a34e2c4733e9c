//! The flags that say which model runs, and how. `Engine::load` checks their ranges.

use std::path::PathBuf;

use jet_workflows::{Backend, EngineConfig, Execution, KvCacheType, Scoring, Thinking};

use super::one_of;
use crate::progress::download_bars;

/// The flags that saved answers cannot follow.
pub const MODEL_RUN_FLAGS: [&str; 9] = [
    "model",
    "model_path",
    "chat_template",
    "scoring",
    "template",
    "debias",
    "thinking",
    "windows",
    "max_state_tokens",
];

#[derive(clap::Args)]
pub struct EngineFlags {
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    scoring: ScoringFlags,
    #[command(flatten)]
    thinking: ThinkingFlags,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    batching: BatchingFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
struct ModelFlags {
    /// A name from `jet models`, a repository on Hugging Face, ollama:NAME[:TAG], or a GGUF file
    /// [default: that of the profile or of the resumed output, JET_MODEL, or jet-2b (smolvlm-256m for images)]
    #[arg(long, short, value_name = "NAME|OWNER/REPO[:QUANT]|PATH")]
    model: Option<String>,

    /// A GGUF file
    #[arg(long, value_name = "FILE", conflicts_with = "model")]
    model_path: Option<PathBuf>,

    /// What responses give as their `model` [default: the model's name]
    #[arg(long, value_name = "ID")]
    model_id: Option<String>,

    /// The GGUF file of the model's image projector
    #[arg(long, value_name = "FILE")]
    mmproj_path: Option<PathBuf>,

    /// A Jinja chat template, in place of the model's
    #[arg(long, value_name = "FILE")]
    chat_template: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Scoring")]
struct ScoringFlags {
    /// How a candidate's token log-probabilities become its score [default: the profile's, mean
    /// with --template, or auto]
    #[arg(long, value_name = "RULE", value_parser = one_of::<Scoring>())]
    scoring: Option<Scoring>,

    /// A built-in prompt template, or a folder with your own [default: the profile's, jet-2b's
    /// own, or default]
    #[arg(long, value_name = "NAME|DIR")]
    template: Option<String>,

    /// Remove each choice option's prior, which is estimated once for each distinct question
    #[arg(long)]
    debias: bool,

    /// A profile that `jet calibrate` or `jet learn` wrote
    #[arg(long, alias = "calibration", value_name = "FILE")]
    profile: Option<PathBuf>,

    /// Judge a state of more than N tokens in overlapping windows, and add the place of the one
    /// that decided each answer, as x_span
    #[arg(long, value_name = "N")]
    windows: Option<usize>,

    /// Judge only the start and the end of a longer state, N tokens in all, and mark it as x_truncated
    #[arg(long, value_name = "N")]
    max_state_tokens: Option<usize>,

    /// Add each answer's prompt and its candidates' token scores, as x_explain
    #[arg(long)]
    explain: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Thinking")]
struct ThinkingFlags {
    /// Whether the model reasons before it is scored; auto does so if the model can, and unsure only
    /// where the first answer is doubtful [default: the profile's, or disabled]
    #[arg(long, value_name = "MODE", value_parser = one_of::<Thinking>())]
    thinking: Option<Thinking>,

    /// The most reasoning tokens for each question
    #[arg(long, value_name = "N", default_value_t = EngineConfig::auto().thinking_tokens)]
    thinking_tokens: usize,

    /// Under --thinking unsure, think where the first answer's confidence is below this [default:
    /// 0.5 with jet-2b; with another model 0.95 for yes or no, otherwise 0.3]
    #[arg(long, value_name = "C")]
    thinking_below: Option<f64>,

    /// The seed that reasoning, and any sample of rows, is drawn from
    #[arg(long, value_name = "N", default_value_t = EngineConfig::auto().seed)]
    seed: u64,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Device")]
struct DeviceFlags {
    /// Where the model runs; auto takes the first usable of CUDA, Metal, Vulkan and the CPU
    #[arg(long, value_name = "NAME", value_parser = one_of::<Backend>())]
    #[arg(default_value_t)]
    backend: Backend,

    /// How many layers go to the GPU [default: all]
    #[arg(long, value_name = "N")]
    gpu_layers: Option<u32>,

    /// How many layers, from the first, keep their experts' weights on the CPU
    #[arg(long, value_name = "N", default_value_t = EngineConfig::auto().cpu_moe_layers)]
    cpu_moe_layers: u32,

    /// CPU threads [default: one for each core that Jet may use]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,

    /// Read the weights into memory instead of mapping their file
    #[arg(long)]
    no_mmap: bool,

    /// The number format of the attention cache; q8_0 takes about half the memory
    #[arg(long, value_name = "TYPE", value_parser = one_of::<KvCacheType>())]
    #[arg(default_value_t)]
    kv_cache_type: KvCacheType,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Batching")]
struct BatchingFlags {
    /// The most tokens that the cache grows to [default: the model's trained context]
    #[arg(long, value_name = "N")]
    context_size: Option<usize>,

    /// How many branches of the token tree are open at once, from 2 to 256
    #[arg(long, value_name = "N")]
    max_sequences: Option<usize>,

    /// The most tokens in one pass through the model
    #[arg(long, value_name = "N")]
    micro_batch: Option<usize>,

    /// The most scored tokens in one pass; each takes a row the size of the vocabulary
    #[arg(long, value_name = "N")]
    max_output_rows: Option<usize>,

    /// reference scores each candidate alone from an empty cache: slow, and the ground truth
    #[arg(long, value_name = "MODE", value_parser = one_of::<Execution>())]
    #[arg(default_value_t)]
    execution: Execution,
}

impl EngineFlags {
    /// The engine's settings, with a progress bar for any download.
    pub fn config(&self) -> EngineConfig {
        let Self { model, scoring, thinking, device, batching } = self;
        let mut config = EngineConfig::auto()
            .on_progress(download_bars())
            .explain(scoring.explain)
            .debias(scoring.debias)
            .thinking_tokens(thinking.thinking_tokens)
            .seed(thinking.seed)
            .backend(device.backend)
            .cpu_moe_layers(device.cpu_moe_layers)
            .use_mmap(!device.no_mmap)
            .kv_cache_type(device.kv_cache_type)
            .execution(batching.execution);
        if let Some(name) = &model.model {
            config = config.model(name);
        }
        if let Some(mode) = thinking.thinking {
            config = config.thinking(mode);
        }
        config.model_path = model.model_path.clone();
        config.model_id = model.model_id.clone();
        config.mmproj_path = model.mmproj_path.clone();
        config.chat_template = model.chat_template.clone();
        config.scoring = scoring.scoring;
        config.template = scoring.template.clone();
        // `calibration` is a profile's file, and `profile` one in memory.
        config.calibration = scoring.profile.clone();
        config.windows = scoring.windows;
        config.max_state_tokens = scoring.max_state_tokens;
        config.thinking_below = thinking.thinking_below;
        config.gpu_layers = device.gpu_layers;
        config.threads = device.threads;
        config.context_size = batching.context_size;
        config.max_sequences = batching.max_sequences;
        config.micro_batch = batching.micro_batch;
        config.max_output_rows = batching.max_output_rows;
        config
    }

    /// Whether the user chose a model, or left it to the default.
    pub fn names_model(&self) -> bool {
        self.model.model.is_some() || self.model.model_path.is_some()
    }
}
