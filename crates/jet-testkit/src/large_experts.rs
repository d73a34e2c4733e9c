//! A few layers of the size of Qwen3-30B-A3B's in Q4_K, for timing mixture-of-experts products.

use std::io::{self, Write};

use jet_llama::{GgufValue, GgufWriter, TensorLayout, TensorType};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::draft::Draft;
use crate::tiny::CHATML;
use crate::vocabulary::Vocabulary;

const ARCHITECTURE: &str = "qwen3moe";
/// The last layer's experts see only the rows that are read, so fewer would time little but
/// attention.
const LAYERS: usize = 4;
const WIDTH: usize = 2048;
const HEAD: usize = 128;
const HEADS: usize = 32;
const KEY_HEADS: usize = 4;
const EXPERTS: usize = 128;
const EXPERTS_USED: usize = 8;
const EXPERT_WIDTH: usize = 768;

/// A text has few distinct bytes, and each alone would always pick the same experts. Sharp
/// attention that outweighs the embeddings sends each occurrence somewhere else.
const QUERY_GAIN: f32 = 4.0;
const MIXER_GAIN: f32 = 2.0;

/// A tensor, and the factor by which it scales inputs of unit variance.
struct Planned {
    layout: TensorLayout,
    gain: f32,
}

/// Writes the model, about 1.4 GB, while holding one matrix at a time.
pub fn write_large_experts(out: impl Write) -> io::Result<()> {
    let mut vocabulary = Vocabulary::byte_level();
    // With answers of one token, a yes-or-no question takes a single pass.
    for answer in ["Yes", "No"] {
        vocabulary.add_word(answer);
    }
    let tensors = plan(vocabulary.size());
    let layouts = tensors.iter().map(|tensor| tensor.layout.clone());
    let mut writer = GgufWriter::new(out, &metadata(&vocabulary), layouts)?;
    let mut random = ChaCha8Rng::seed_from_u64(7);
    for Planned { layout, gain } in &tensors {
        let [columns, rows, ref experts @ ..] = layout.shape[..] else {
            writer.write_rows(&vec![*gain; layout.shape[0]])?;
            continue;
        };
        let reach = gain * (3.0 / columns as f32).sqrt();
        let values: Vec<_> =
            (0..columns * rows).map(|_| random.random_range(-reach..reach)).collect();
        // Copies of one expert take as long to multiply as different ones, and spare minutes here.
        writer.repeat_rows(&values, experts.iter().product())?;
    }
    writer.finish().map(drop)
}

fn metadata(vocabulary: &Vocabulary) -> Vec<(String, GgufValue)> {
    let mut draft = Draft::new(ARCHITECTURE);
    let sizes = [
        ("block_count", LAYERS),
        ("context_length", 32_768),
        ("embedding_length", WIDTH),
        ("attention.head_count", HEADS),
        ("attention.head_count_kv", KEY_HEADS),
        ("attention.key_length", HEAD),
        ("attention.value_length", HEAD),
        ("expert_count", EXPERTS),
        ("expert_used_count", EXPERTS_USED),
        ("expert_feed_forward_length", EXPERT_WIDTH),
        ("feed_forward_length", EXPERTS_USED * EXPERT_WIDTH),
    ];
    draft.set_sizes(ARCHITECTURE, &sizes);
    draft.set(&format!("{ARCHITECTURE}.attention.layer_norm_rms_epsilon"), 1e-6f32);
    draft.set("tokenizer.chat_template", CHATML);
    vocabulary.write_to(&mut draft);
    draft.into_metadata()
}

fn plan(vocabulary_size: usize) -> Vec<Planned> {
    let tensor = |name: &str, shape: &[usize], gain| {
        // As llama.cpp's quantiser leaves them.
        let is_exact = shape.len() == 1 || name.ends_with("ffn_gate_inp");
        let kind = if is_exact { TensorType::F32 } else { TensorType::Q4K };
        let layout = TensorLayout { name: format!("{name}.weight"), shape: shape.into(), kind };
        Planned { layout, gain }
    };
    let layer_parts: [(_, &[usize], _); 12] = [
        ("attn_norm", &[WIDTH], 1.0),
        ("attn_q", &[WIDTH, HEADS * HEAD], 1.0),
        ("attn_k", &[WIDTH, KEY_HEADS * HEAD], 1.0),
        ("attn_v", &[WIDTH, KEY_HEADS * HEAD], 1.0),
        ("attn_q_norm", &[HEAD], QUERY_GAIN),
        ("attn_k_norm", &[HEAD], 1.0),
        ("attn_output", &[HEADS * HEAD, WIDTH], MIXER_GAIN),
        ("ffn_norm", &[WIDTH], 1.0),
        ("ffn_gate_inp", &[WIDTH, EXPERTS], 1.0),
        ("ffn_gate_exps", &[WIDTH, EXPERT_WIDTH, EXPERTS], 1.0),
        ("ffn_up_exps", &[WIDTH, EXPERT_WIDTH, EXPERTS], 1.0),
        ("ffn_down_exps", &[EXPERT_WIDTH, WIDTH, EXPERTS], 1.0),
    ];
    let mut tensors = vec![tensor("token_embd", &[WIDTH, vocabulary_size], (WIDTH as f32).sqrt())];
    for layer in 0..LAYERS {
        let in_layer = |(part, shape, gain)| tensor(&format!("blk.{layer}.{part}"), shape, gain);
        tensors.extend(layer_parts.map(in_layer));
    }
    tensors.push(tensor("output_norm", &[WIDTH], 1.0));
    tensors.push(tensor("output", &[WIDTH, vocabulary_size], 1.0));
    tensors
}
