//! Converts safetensors checkpoints to GGUF: Llama, Granite and SmolLM3 text models with a
//! byte-level BPE vocabulary, and SmolVLM (Idefics3) with its projector.
//!
//! The output depends on the input alone, because calibration profiles name its hash.

mod defaults;
pub mod documents;
mod family;
mod llama;
mod mixture;
mod preprocessor;
mod quant;
mod siglip;
mod tensors;
mod validate;
mod vocabulary;
mod weights;

use std::io::{Read, Seek, Write};

use jet_llama::GgufWriter;
use serde_json::Value;

use crate::error::{ModelError, Result};
pub use documents::Documents;
use llama::Llama;
pub use quant::Quant;
use siglip::Siglip;
use tensors::{Metadata, Tensor};
pub use vocabulary::TokenType;
use vocabulary::Vocabulary;
pub use weights::Weights;

/// The GGUF files that a checkpoint becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Model,
    /// The image encoder and what joins it to the text model.
    Projector,
}

/// A checkpoint whose small files have been read and found convertible.
pub struct Importer {
    name: String,
    text: Llama,
    vision: Option<Siglip>,
    vocabulary: Vocabulary,
}

impl Importer {
    pub fn new(name: &str, documents: &Documents) -> Result<Self> {
        let config: Value = documents::parse_required(documents, documents::CONFIG)?;
        let text = text_model(&config)?;
        let vision = is_smolvlm(&config).then(|| Siglip::new(&config, documents, text.width()));
        let vision = vision.transpose()?;
        let vocabulary = Vocabulary::new(documents, &config, text.vocabulary_size())?;
        Ok(Self { name: name.into(), text, vision, vocabulary })
    }

    pub fn has_projector(&self) -> bool {
        self.vision.is_some()
    }

    /// The bytes of one GGUF file, less the few megabytes of its header.
    pub fn size(&self, part: Part, quant: Quant) -> u64 {
        let (tensors, quant) = self.tensors(part, quant);
        tensors.iter().map(|tensor| tensor.layout(quant).bytes()).sum()
    }

    /// Writes one GGUF file, but for its first `held` bytes, which an earlier run wrote. `progress`
    /// receives the source bytes read and their total.
    pub fn write(
        &self,
        part: Part,
        weights: &mut Weights<impl Read + Seek>,
        quant: Quant,
        held: u64,
        out: impl Write,
        progress: &dyn Fn(u64, u64),
    ) -> Result<()> {
        let (tensors, quant) = self.tensors(part, quant);
        // First, so that a made-up vocabulary size fails before it is padded to.
        tensors::check(&tensors, weights)?;
        let layouts = tensors.iter().map(|tensor| tensor.layout(quant));
        let writer = GgufWriter::after(held, out, &self.metadata(part, quant)?, layouts);
        tensors::write(&tensors, weights, writer.map_err(tensors::write_failed)?, progress)
    }

    /// With the precision that this part has in a model of `quant`.
    fn tensors(&self, part: Part, quant: Quant) -> (Vec<Tensor>, Quant) {
        let of_projector = self.vision.iter().flat_map(Siglip::tensors);
        match part {
            Part::Model => (self.text.tensors(), quant),
            Part::Projector => (of_projector.collect(), quant.at_least_8_bits()),
        }
    }

    fn metadata(&self, part: Part, quant: Quant) -> Result<Metadata<String>> {
        let owned = |metadata: Metadata| metadata.into_iter().map(|(key, it)| (key.into(), it));
        let general = owned(vec![
            ("general.name", self.name.as_str().into()),
            ("general.file_type", (quant as u32).into()),
            ("general.quantization_version", 2u32.into()),
        ]);
        let (settings, rest) = match (part, &self.vision) {
            (Part::Model, _) => (self.text.metadata(), self.vocabulary.metadata()),
            (_, Some(vision)) => (Vec::new(), vision.metadata()),
            (_, None) => return Err(ModelError::Unsupported("it has no projector".into())),
        };
        Ok(general.chain(settings).chain(owned(rest)).collect())
    }
}

/// Whether a model with this `config.json` is of a kind that converts.
pub(crate) fn knows_architecture(config: &Value) -> bool {
    text_model(config).is_ok()
}

fn is_smolvlm(config: &Value) -> bool {
    matches!(config["model_type"].as_str(), Some("idefics3" | "smolvlm"))
}

fn text_model(config: &Value) -> Result<Llama> {
    let inner = defaults::text_of_smolvlm(config);
    match is_smolvlm(config) && inner["model_type"] == "llama" {
        true => Llama::new(&inner, "model.text_model"),
        false => Llama::new(config, "model"),
    }
}
