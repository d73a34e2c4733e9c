//! The templates of published models. They are their makers' work, so they are read from
//! `../shared/chat-templates` beside the repository, and the tests run only when asked for.

use std::path::{Path, PathBuf};

use super::jinja2::{assert_render_as_in_jinja2, read};
use super::{direct, reasoned, template};

const CHATML: &str = "<|im_end|>\n<|im_start|>assistant\n";
const OWN_LINES: Option<&str> = Some("<think>\n…</think>¦\n\n");

/// Each file; the markup from the user's text into the reply; then what follows that for a direct
/// answer, and for reasoning.
const EXPECTED: [(&str, &str, &str, Option<&str>); 16] = [
    ("GLM-4.7-Flash", "<|assistant|>", "</think>", Some("<think>…</think>¦")),
    ("HuggingFaceTB-SmolLM3-3B", CHATML, "<think>\n\n</think>\n", Some("<think>\n…</think>¦\n")),
    ("LFM2.5-Instruct", CHATML, "", None),
    ("Qwen-QwQ-32B", CHATML, "<think>\n</think>\n\n", OWN_LINES),
    ("Qwen-Qwen2.5-7B-Instruct", CHATML, "", None),
    ("Qwen-Qwen3-0.6B", CHATML, "<think>\n\n</think>\n\n", OWN_LINES),
    ("Qwen3.5-4B", CHATML, "<think>\n\n</think>\n\n", OWN_LINES),
    (
        "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B",
        "<｜Assistant｜>",
        "<think>\n</think>\n\n",
        OWN_LINES,
    ),
    ("google-gemma-2-2b-it", "<end_of_turn>\n<start_of_turn>model\n", "", None),
    (
        "google-gemma-4-31B-it",
        "<turn|>\n<|turn>model\n",
        "<|channel>thought\n<channel|>",
        Some("<|channel>thought\n…<channel|>¦"),
    ),
    (
        "ibm-granite-granite-3.3-2B-Instruct",
        "<|end_of_text|>\n<|start_of_role|>assistant<|end_of_role|>",
        "",
        Some("<think>…</think>¦<response>"),
    ),
    (
        "meta-llama-Llama-3.2-3B-Instruct",
        "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
        "",
        None,
    ),
    ("microsoft-Phi-3.5-mini-instruct", "<|end|>\n<|assistant|>\n", "", None),
    (MINISTRAL, "[/INST]", "", Some("[THINK]…[/THINK]¦")),
    ("mistralai-Mistral-Nemo-Instruct-2407", "[/INST]", "", None),
    (
        "openai-gpt-oss-120b",
        "<|end|><|start|>assistant",
        "<|channel|>final<|message|>",
        Some(
            "<|channel|>analysis<|message|>…<|end|>¦<|start|>assistant<|channel|>final<|message|>",
        ),
    ),
];
/// Its default system text asks for reasoning, whatever the switch says.
const MINISTRAL: &str = "mistralai-Ministral-3-14B-Reasoning-2512";

fn folder() -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/chat-templates");
    assert!(folder.is_dir(), "this test needs the folder {}", folder.display());
    folder
}

#[test]
#[ignore = "needs the folder ../shared"]
fn each_opens_the_answer_and_the_reasoning_in_the_right_place() {
    let folder = folder();
    for (name, turn, answer, reasoning) in EXPECTED {
        let source = read(&folder, name);
        let template = template(&source);
        for with_system in [true, false] {
            let after_user = |prompt: String| {
                assert_eq!(
                    prompt.matches("SYS").count() - prompt.matches("SYSTEM").count(),
                    usize::from(with_system),
                    "{name}"
                );
                let bos = usize::from(source.contains("bos_token"));
                assert_eq!(prompt.matches("<s>").count(), bos, "{name}");
                assert_eq!(prompt.starts_with("<s>"), bos == 1, "{name}");
                prompt.split_once("USR").unwrap().1.to_owned()
            };
            let answer = if name == MINISTRAL && !with_system { "[THINK][/THINK]" } else { answer };
            assert_eq!(
                after_user(direct(&template, with_system)),
                [turn, answer].concat(),
                "{name}"
            );
            assert_eq!(
                reasoned(&template, with_system).map(after_user),
                reasoning.map(|reasoning| [turn, reasoning].concat()),
                "{name}"
            );
        }
    }
}

#[test]
#[ignore = "needs the folder ../shared"]
fn jets_own_for_ollamas_files_give_their_makers_prompts() {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../templates/chat");
    for (ours, theirs) in [
        ("gemma3", "google-gemma-2-2b-it"),
        ("gemma4", "google-gemma-4-31B-it"),
        ("gpt-oss", "openai-gpt-oss-120b"),
        ("qwen35", "Qwen3.5-4B"),
    ] {
        let ours = template(&format!("{{% set is_large = true %}}{}", read(&own, ours)));
        let theirs = template(&read(&folder(), theirs));
        for with_system in [true, false] {
            assert_eq!(direct(&ours, with_system), direct(&theirs, with_system));
            assert_eq!(reasoned(&ours, with_system), reasoned(&theirs, with_system));
        }
    }
}

#[test]
#[ignore = "needs the folder ../shared, and JINJA2_PYTHON, the path of a Python that has jinja2"]
fn each_renders_as_in_jinja2() {
    assert_render_as_in_jinja2(&folder(), &EXPECTED.map(|(name, ..)| name));
}
