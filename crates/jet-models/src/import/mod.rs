//! Converts safetensors checkpoints to GGUF: Llama, Granite and SmolLM3 text models with a
//! byte-level BPE vocabulary, and SmolVLM (Idefics3) with its projector.
//!
//! The output depends on the input alone, because calibration profiles name its hash.

mod defaults;
mod documents;
mod family;
mod llama;
mod metadata;
mod mixture;
mod preprocessor;
mod quant;
mod siglip;
mod tensors;
mod validate;
mod vocabulary;
mod weights;

use std::io::{Cursor, Read, Seek, Write};

use serde_json::Value;

use crate::error::{ModelError, Result};
pub use documents::Documents;
use llama::Llama;
use metadata::{Metadata, owned};
pub use quant::Quant;
use siglip::Siglip;
pub use tensors::Output;
use validate::parse;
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
        let config: Value = parse("config.json", &documents.config)?;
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
        let tensors = match part {
            Part::Model => self.text.tensors(),
            Part::Projector => self.vision.iter().flat_map(Siglip::tensors).collect(),
        };
        tensors::size(&tensors, quant)
    }

    /// Writes one GGUF file. `progress` receives the source bytes read and their total.
    pub fn write(
        &self,
        part: Part,
        weights: &mut Weights<impl Read + Seek>,
        quant: Quant,
        out: Output<impl Write>,
        progress: &dyn Fn(u64, u64),
    ) -> Result<()> {
        let (tensors, settings) = match (part, &self.vision) {
            (Part::Model, _) => (self.text.tensors(), self.text.metadata()),
            (Part::Projector, Some(vision)) => (vision.tensors(), owned(vision.metadata())),
            (Part::Projector, None) => {
                return Err(ModelError::Unsupported("it has no projector".into()));
            }
        };
        // First, so that a made-up vocabulary size fails before it is padded to.
        tensors::check(&tensors, weights)?;
        let mut metadata = [owned(self.general(quant)), settings].concat();
        if part == Part::Model {
            metadata.extend(owned(self.vocabulary.metadata()));
        }
        tensors::write(metadata, &tensors, weights, quant, out, progress)
    }

    fn general(&self, quant: Quant) -> Metadata {
        vec![
            ("general.name", self.name.as_str().into()),
            ("general.file_type", quant.file_type().into()),
            ("general.quantization_version", 2u32.into()),
        ]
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

/// Converts a text model held in memory, from its `config.json`, `tokenizer.json` and weights.
///
/// Any bytes give a GGUF file or an error, never a panic.
pub fn from_bytes(
    config: &[u8],
    tokenizer: &[u8],
    safetensors: &[u8],
    quant: Quant,
) -> Result<Vec<u8>> {
    let documents =
        Documents { config: config.into(), tokenizer: tokenizer.into(), ..Documents::default() };
    let importer = Importer::new("model", &documents)?;
    let mut weights = Weights::open(vec![Cursor::new(safetensors)])?;
    let mut gguf = Vec::new();
    let out = Output { writer: &mut gguf, held: 0 };
    importer.write(Part::Model, &mut weights, quant, out, &|_, _| ())?;
    Ok(gguf)
}
