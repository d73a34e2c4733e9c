//! Tiny decision models, with the keys, tokens and heads that llama.cpp expects of each kind.

use jet_core::decision::Kind;

use crate::draft::Draft;
use crate::sizes::{HEADS, INNER, SLIDING_WINDOW, WIDTH};
use crate::vocabulary::Vocabulary;

/// Each use of a variable that the real ones make, in other words.
fn template(kind: Kind) -> String {
    let options = if kind == Kind::Nimble { "separators=[',', ':'], sort_keys=true" } else { "" };
    let show = format!(
        "{{% macro show(it) %}}{{{{ it if it is string else it | tojson({options}) }}}}{{% endmacro %}}"
    );
    let body = match kind {
        Kind::OpenJev => {
            "{% set names = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz' %}\
             <|im_start|>user\n{{ images | join }}{{ show(state) }}\n\n{{ type }}: \
             {{ show(instructions) }}{% for o in options %} ({{ names[loop.index0] }}) {{ o.key }}\
             {% if o.description %}={{ show(o.description) }}{% endif %}{% endfor %}\
             {{ '<|im_end|>\\n<|im_start|>assistant\\n<think>\\n\\n</think>\\n\\n' }}"
        }
        Kind::Lev => {
            "<|im_start|>user\n{{ show(state) }}\n\n{{ show(instructions or id) }}\
             {% for o in options %} {{ o.label }}) {{ o.key }} of {{ options | length }}\
             {% if o.description %}={{ show(o.description) }}{% endif %}{% endfor %}\
             <|im_end|>\n<|im_start|>assistant {{ type }}"
        }
        Kind::Nimble => {
            "<|im_start|>user\n{{ state | tojson | replace('<', '\\\\u003c') }}\
             {% for q in questions %} {{ q.id }} {{ q.type }} {{ show(q.instructions) }}\
             {% for o in q.options %} {{ o.label | tojson }}:{{ o.key }}\
             {% if o.description is not none %}={{ show(o.description) }}{% endif %}\
             {% endfor %}{% endfor %}<|im_end|>\n<|im_start|>{{ id }}"
        }
        Kind::Kev => {
            "<|im_start|>{{ state }}<|im_end|>{{ instructions }}{% for o in options %}\
             <|box_start|>{{ o.key }} {{ o.description or '' }}<|box_end|>{% endfor %}<|im_end|>"
        }
        Kind::Laya => {
            "[CLS]{{ show(instructions) }}[SEP]{% for o in options %}[MASK] {{ o.key }}\
             {% if o.description %}={{ show(o.description) }}{% endif %}{% endfor %}\
             [SEP]{{ show(state) }}[SEP]"
        }
    };
    show + body
}

pub(crate) fn add_tokens(kind: Kind, vocabulary: &mut Vocabulary) {
    match kind {
        Kind::OpenJev => {}
        // Some pairs of letters are passed over.
        Kind::Lev | Kind::Nimble => {
            ["AA", "AC", "AD", "BA", "ZZ"].iter().for_each(|label| vocabulary.add_word(label));
        }
        Kind::Kev => vocabulary.add_control(&["<|box_start|>", "<|box_end|>"]),
        Kind::Laya => vocabulary.add_control(&["[CLS]", "[SEP]", "[MASK]"]),
    }
}

/// Makes a decision model of Qwen3.5, or of the [`encoder`] for laya.
pub(crate) fn add_head(kind: Kind, draft: &mut Draft, vocabulary: &mut Vocabulary) {
    let prefix = if kind == Kind::Laya { "modern-bert.decision" } else { "qwen35.decision" };
    draft.set(&format!("{prefix}.type"), kind.to_string());
    draft.set("tokenizer.chat_template.systemone", template(kind));
    let ranges = if kind == Kind::Lev { ["small", "large"] } else { ["3_5", "11"] };
    let [few, many] = ranges.map(|range| format!("choice.{range}"));
    for (name, temperature) in [("noul", 0.6_f32), ("choice", 1.6), (&few, 0.7), (&many, 0.4)] {
        draft.set(&format!("{prefix}.temperature.{name}"), temperature);
    }
    if kind == Kind::Kev {
        draft.set_sizes("qwen35", &[("embedding_length_out", 64)]);
        add_linear(draft, "cls.output", [WIDTH, 64], 1.0);
    }
    if kind == Kind::Laya {
        draft.set_sizes(prefix, &[("block_count", 1), ("max_head_tokens", 256)]);
        let [mask, separator] = ["[MASK]", "[SEP]"].map(|it| vocabulary.find_or_add(it));
        let ids = [("mask_token_id", mask), ("seperator_token_id", separator)];
        draft.set_sizes("tokenizer.ggml", &ids);
        draft.set_sizes("tokenizer.ggml", &[("token_type_count", 3)]);
    }
}

/// ModernBERT: a global layer and two with a window, and then the one layer of its head.
pub(crate) fn encoder(vocabulary_size: usize) -> Draft {
    let mut draft = Draft::new("modern-bert");
    let sizes = [
        ("context_length", 2048),
        ("embedding_length", WIDTH),
        ("feed_forward_length", INNER),
        ("block_count", 4),
        ("attention.head_count", HEADS),
        ("attention.sliding_window", SLIDING_WINDOW),
    ];
    draft.set_sizes("modern-bert", &sizes);
    draft.set("modern-bert.attention.causal", false);
    draft.set("modern-bert.attention.layer_norm_epsilon", 1e-5_f32);
    draft.matrix("token_embd", &[WIDTH, vocabulary_size], 1.0);
    draft.matrix("token_types", &[WIDTH, 3], (WIDTH as f32).sqrt());
    ["token_embd_norm", "output_norm"].iter().for_each(|name| draft.norm(name, WIDTH, 1.0));
    for layer in 0..4 {
        let (name, is_head) = (|part: &str| format!("blk.{layer}.{part}"), layer == 3);
        for (part, shape, gain) in [
            ("attn_qkv", [WIDTH, 3 * WIDTH], 1.3),
            ("attn_output", [WIDTH, WIDTH], 1.5),
            ("ffn_up", [WIDTH, if is_head { INNER } else { 2 * INNER }], 1.0),
            ("ffn_down", [INNER, WIDTH], 1.0),
        ] {
            match is_head {
                true => add_linear(&mut draft, &name(part), shape, gain),
                false => draft.matrix(&name(part), &shape, gain),
            }
        }
        for norm in ["attn_norm", "ffn_norm"].map(name) {
            draft.norm(&norm, WIDTH, 1.0);
            is_head.then(|| draft.noise(&format!("{norm}.bias"), &[WIDTH], 0.0, 0.1));
        }
    }
    draft.norm("cls.norm", WIDTH, 1.0);
    draft.noise("cls.norm.bias", &[WIDTH], 0.0, 0.1);
    add_linear(&mut draft, "cls", [WIDTH, WIDTH], 1.0);
    add_linear(&mut draft, "cls.output", [WIDTH, 1], 3.0);
    draft
}

fn add_linear(draft: &mut Draft, name: &str, shape: [usize; 2], gain: f32) {
    draft.matrix(name, &shape, gain);
    draft.noise(&format!("{name}.bias"), &shape[1..], 0.0, 0.1);
}
