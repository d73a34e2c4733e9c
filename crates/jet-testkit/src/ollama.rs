//! Tiny models in the layout that Ollama's converter writes, each with its twin in llama.cpp's.

use std::path::PathBuf;

use jet_llama::GgufValue;

use crate::architectures::Tiny;
use crate::draft::Draft;
use crate::tiny::TinyModel;

/// Ollama's file, which has no chat template, and llama.cpp's with the same weights and this one.
pub fn ollama_twins(kind: Tiny, chat_template: &str) -> [PathBuf; 2] {
    let mut model = TinyModel::new(kind);
    model.has_sentence_piece |= kind == Tiny::Gemma3;
    let usual: &[(_, GgufValue)] = match kind {
        Tiny::Gemma3 => &[
            ("gemma3.context_length", 131_072.into()),
            ("gemma3.rope.freq_base", 1e6.into()),
            ("gemma3.rope.scaling.type", "linear".into()),
            ("gemma3.rope.scaling.factor", 8.0.into()),
            ("tokenizer.ggml.add_space_prefix", false.into()),
        ],
        Tiny::GptOss => &[("tokenizer.ggml.pre", "gpt-4o".into())],
        _ => &[],
    };
    for (key, value) in usual {
        model = model.metadata(key, value.clone());
    }
    // Only the right way of splitting text finds this word.
    let model = model.with_words(&["it's".into()]);
    let mut draft = model.clone().chat_template(None).draft();
    match kind {
        Tiny::Gemma3 => gemma3(&mut draft),
        Tiny::Gemma4 => draft.set("tokenizer.ggml.model", "llama"),
        Tiny::Qwen35 => qwen35(&mut draft),
        Tiny::GptOss => gpt_oss(&mut draft),
        _ => {}
    }
    if kind != Tiny::GptOss {
        ["v.blk.0.attn_q.weight", "mm.0.weight"].iter().for_each(|name| draft.put_first(name));
    }
    [draft.save("tiny-ollama"), model.chat_template(Some(chat_template)).build()]
}

fn gemma3(draft: &mut Draft) {
    let missing = [".rope.", "epsilon", "add_space_prefix"];
    draft.metadata.retain(|(key, _)| !missing.iter().any(|it| key.contains(it)));
    for (key, value) in &mut draft.metadata {
        match (key.as_str(), value) {
            ("tokenizer.ggml.tokens", GgufValue::Texts(all)) => all.push("<image>".into()),
            ("tokenizer.ggml.token_type", GgufValue::I32s(all)) => all.push(3),
            ("tokenizer.ggml.scores", GgufValue::F32s(all)) => all.push(0.0),
            _ => {}
        }
    }
}

fn qwen35(draft: &mut Draft) {
    draft.set("qwen35.attention.head_count_kv", vec![0, 1]);
    draft.set("qwen35.rope.dimension_sections", vec![6, 5, 5]);
    draft.put_first("mtp.fc.weight");
    rename(draft, "ssm_dt.bias", "ssm_dt");
}

fn gpt_oss(draft: &mut Draft) {
    let missing = ["expert_feed_forward_length", "rope.scaling.type"];
    draft.metadata.retain(|(key, _)| !missing.iter().any(|it| key.ends_with(it)));
    draft.metadata.iter_mut().for_each(|(key, _)| *key = key.replace("gpt-oss", "gptoss"));
    draft.set("general.architecture", "gptoss");
    draft.set("tokenizer.ggml.pre", "default");
    rename(draft, "attn_output", "attn_out");
    rename(draft, "attn_sinks.weight", "attn_sinks");
    rename(draft, "post_attention_norm", "ffn_norm");
}

fn rename(draft: &mut Draft, from: &str, to: &str) {
    draft.tensors.iter_mut().for_each(|it| it.layout.name = it.layout.name.replace(from, to));
}
