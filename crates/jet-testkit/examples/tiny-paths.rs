//! Prints the paths of tiny models for scripts, one a line: a text model with room for hundreds of
//! options, then a vision model and its projector.

use jet_testkit::{Tiny, TinyModel, tiny_vision_pair};

fn main() {
    let text = TinyModel::new(Tiny::Llama).metadata("llama.context_length", 32_768_u32).build();
    let (vision, projector) = tiny_vision_pair();
    for path in [text, vision, projector] {
        println!("{}", path.display());
    }
}
