//! Tiny generated models and other support for Jet's tests.
//!
//! The tiny models have seeded random weights in real architectures, so they run llama.cpp's real
//! graphs and caches. Their answers mean nothing, but depend on every earlier token.

mod architectures;
mod checkpoint;
mod decision;
mod deepseek4;
mod draft;
mod large_models;
mod mock_hub;
mod ollama;
mod other_programs;
mod projector;
mod sizes;
mod steering;
mod tiny;
mod vocabulary;

use std::path::{Path, PathBuf};

use jet_models::{ModelFiles, ModelSpec, Store};
use proptest::test_runner::{Config, RngSeed};

pub use architectures::Tiny;
pub use checkpoint::Checkpoint;
pub use jet_core::decision::Kind as DecisionKind;
pub use large_models::LargeModel;
pub use mock_hub::{Fault, MockHub, Seen};
pub use ollama::ollama_twins;
pub use other_programs::OtherPrograms;
pub use tiny::{CHATML, CHATML_WITH_THINKING, TinyModel};

/// The path of a tiny model with the [`CHATML`] template.
pub fn tiny_model(kind: Tiny) -> PathBuf {
    TinyModel::new(kind).build()
}

/// A tiny Qwen3.5 model and its M-RoPE projector. An image makes one token per 32×32 pixels, and
/// at least eight.
pub fn tiny_vision_pair() -> (PathBuf, PathBuf) {
    (tiny_model(Tiny::Qwen35), projector::qwen3_vl().save("tiny-mmproj"))
}

/// A tiny LFM2 model and its projector, which makes one token per 32×32 pixels, and from 64 to 256
/// of an image that it does not tile.
pub fn tiny_lfm2_vision_pair() -> (PathBuf, PathBuf) {
    (tiny_model(Tiny::Lfm2), projector::lfm2().save("tiny-lfm2-mmproj"))
}

/// A real model and any projector, from the user's cache. The first use downloads it.
pub fn real_model(name: &str) -> ModelFiles {
    let fetch = || Store::from_env()?.resolve(&ModelSpec::parse(name)?, true, &drop);
    fetch().unwrap_or_else(|error| panic!("this test needs the model {name}: {error}"))
}

/// Property tests run the same cases every time.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The `shared` folder of reference material beside the checkout. A test that needs it is marked
/// `#[ignore]`, and fails if it is run without.
pub fn shared_dir() -> PathBuf {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    assert!(folder.is_dir(), "this test needs the folder {}", folder.display());
    folder
}
