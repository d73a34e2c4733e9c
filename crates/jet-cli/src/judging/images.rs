//! What becomes of image files under a model that reads only text.

use anyhow::ensure;
use jet_engine::Engine;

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
