//! Which model gets a mix of text files and images, and what becomes of those that it cannot read.

use anyhow::ensure;
use jet_engine::{Engine, EngineConfig};

/// For so many files of each kind. The default model for images is too weak to be given texts unasked,
/// and the one for text would leave most of the files out.
pub fn load_engine(
    config: EngineConfig,
    (texts, images): (usize, usize),
) -> anyhow::Result<Engine> {
    ensure!(
        !config.leaves_model_open() || texts == 0 || images <= texts,
        "{images} of the files are images and {texts} text, and no default model judges both well. \
         --model {} judges them all, and --model {} only the text",
        config.model,
        EngineConfig::auto().model
    );
    Ok(Engine::load(config)?)
}

/// Whether the images among so many files are to be judged. With nothing else, they must be.
pub fn admit_images(engine: &Engine, (texts, images): (usize, usize)) -> anyhow::Result<bool> {
    if images == 0 || engine.takes_images() {
        return Ok(true);
    }
    let (model, remedy) = (engine.model_id(), "a model such as --model smolvlm-500m reads images");
    ensure!(texts > 0, "{model} reads only text; {remedy}");
    tracing::warn!("{model} reads only text, so {images} of the files are not judged; {remedy}");
    Ok(false)
}
