//! Generates the models of `benchmarks/gpu`.
//!
//! `gpu-models tiny` prints the tiny models' names and files as JSON. `gpu-models dense LAYERS` and
//! `gpu-models experts LAYERS` read words, one a line, and write a model to standard output.

use std::{env, io};

use jet_testkit::{CHATML_WITH_THINKING, LargeModel, Tiny, TinyModel, tiny_vision_pair};
use serde_json::json;

fn main() -> io::Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let count = |layers: &str| layers.parse().map_err(io::Error::other);
    let model = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["tiny"] => {
            print_tiny_models();
            return Ok(());
        }
        ["dense", layers] => LargeModel::dense(count(layers)?),
        ["experts", layers] => LargeModel::experts(count(layers)?),
        _ => {
            return Err(io::Error::other("usage: gpu-models tiny | dense LAYERS | experts LAYERS"));
        }
    };
    model.write(io::stdout().lock(), io::read_to_string(io::stdin())?.lines())
}

fn print_tiny_models() {
    let thinker = |kind| [TinyModel::new(kind).chat_template(Some(CHATML_WITH_THINKING)).build()];
    let files = json!({
        "tiny-dense": thinker(Tiny::Qwen3),
        "tiny-experts": thinker(Tiny::Qwen3Moe),
        "tiny-hybrid": thinker(Tiny::Qwen35),
        "tiny-window": thinker(Tiny::Gemma3),
        "tiny-vision": tiny_vision_pair(),
    });
    println!("{files}");
}
