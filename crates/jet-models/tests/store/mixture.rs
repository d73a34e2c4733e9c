//! The types in a `:q4_k_m` file. The expected ones are those of `llama-quantize`, given the F16
//! conversions of the same checkpoints.

use std::fs;

use jet_models::import::Quant;
use jet_testkit::Checkpoint;
use serde_json::json;

use crate::Setup;
use crate::importer::convert;

// ggml's numbers for its types.
const F32: u32 = 0;
const Q5_0: u32 = 6;
const Q5_1: u32 = 7;
const Q8_0: u32 = 8;
const Q4_K: u32 = 12;
const Q5_K: u32 = 13;
const Q6_K: u32 = 14;

/// The default checkpoint at another width, with its one layer repeated.
fn checkpoint(width: usize, layers: usize) -> Checkpoint {
    let mut checkpoint = Checkpoint::default();
    let former_width = checkpoint.config["hidden_size"].as_u64().unwrap() as usize;
    checkpoint.config["hidden_size"] = json!(width);
    checkpoint.config["num_hidden_layers"] = json!(layers);
    checkpoint.config["num_attention_heads"] = json!(width / 16);
    let widened = |&size: &usize| if size == former_width { width } else { size };
    let repeated = checkpoint.tensors.iter().flat_map(|(name, shape, values)| {
        let shape: Vec<_> = shape.iter().map(widened).collect();
        let values: Vec<_> = values.iter().copied().cycle().take(shape.iter().product()).collect();
        let copies = if name.contains(".0.") { layers } else { 1 };
        let name_in = move |layer| name.replace(".0.", &format!(".{layer}."));
        (0..copies).map(move |layer| (name_in(layer), shape.clone(), values.clone()))
    });
    checkpoint.tensors = repeated.collect();
    checkpoint
}

/// The 32-bit words that follow a key or a tensor's name in the header.
fn words_after(gguf: &[u8], name: &str) -> impl Iterator<Item = u32> {
    let text = [&(name.len() as u64).to_le_bytes(), name.as_bytes()].concat();
    let start = gguf.windows(text.len()).position(|bytes| bytes == text).expect(name);
    gguf[start + text.len()..].as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

fn type_of(gguf: &[u8], tensor: &str) -> u32 {
    let name = format!("{tensor}.weight");
    let mut words = words_after(gguf, &name);
    let axes = words.next().unwrap() as usize;
    words.nth(2 * axes).unwrap()
}

#[test]
fn values_and_down_projections_get_six_bits_in_about_half_of_the_layers() {
    let gguf = convert(&checkpoint(256, 12), Quant::Q4KM).unwrap();
    for layer in 0..12 {
        let mixed = if [0, 3, 6, 9, 10, 11].contains(&layer) { Q6_K } else { Q4_K };
        let plain = ["attn_q", "attn_k", "attn_output", "ffn_gate", "ffn_up"].map(|it| (it, Q4_K));
        let others = [("attn_v", mixed), ("ffn_down", mixed), ("attn_norm", F32)];
        for (part, expected) in plain.into_iter().chain(others) {
            assert_eq!(type_of(&gguf, &format!("blk.{layer}.{part}")), expected, "{layer} {part}");
        }
    }
    assert_eq!(words_after(&gguf, "general.file_type").nth(1), Some(15));
}

#[test]
fn the_matrix_that_gives_the_logits_gets_six_bits() {
    for (width, four, six) in [(256, Q4_K, Q6_K), (32, Q5_0, Q8_0)] {
        let mut model = checkpoint(width, 1);
        assert_eq!(type_of(&convert(&model, Quant::Q4KM).unwrap(), "token_embd"), six);

        model.config["tie_word_embeddings"] = json!(false);
        let (_, shape, values) = model.tensors[0].clone();
        model.tensors.push(("lm_head.weight".into(), shape, values));
        let gguf = convert(&model, Quant::Q4KM).unwrap();
        assert_eq!(["token_embd", "output"].map(|name| type_of(&gguf, name)), [four, six]);
    }
}

#[test]
fn the_other_values_of_a_model_like_llama_70b_get_five_bits() {
    for (width, family, expected) in
        [(256, "llama", Q5_K), (32, "llama", Q5_1), (32, "granite", Q5_0)]
    {
        let mut model = checkpoint(width, 80);
        model.config["model_type"] = json!(family);
        assert_eq!(type_of(&convert(&model, Quant::Q4KM).unwrap(), "blk.10.attn_v"), expected);
    }
}

#[test]
fn a_projector_keeps_eight_bits() {
    let mut files = Vec::from(Checkpoint::smolvlm().files());
    files.push(("preprocessor_config.json", b"{}".into()));
    let [mixed, plain] = ["o/r:q4_k_m", "o/r:q8_0"].map(|name| {
        let setup = Setup::new(files.clone());
        fs::read(setup.resolve(name).unwrap().projector.unwrap()).unwrap()
    });
    assert!(mixed == plain);
}
