//! Converts safetensors checkpoints to GGUF: Llama, Granite and SmolLM3 text models with a
//! byte-level BPE vocabulary, and SmolVLM (Idefics3) with its projector.
//!
//! The output depends on the input alone, because calibration profiles name its hash.

mod family;
mod llama;
mod quant;
mod siglip;
mod tensors;
mod vocabulary;
mod weights;

use std::io::{Cursor, Read, Seek, Write};

use jet_llama::GgufValue;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{ModelError, Result};
use llama::Llama;
pub use quant::Quant;
use siglip::Siglip;
pub use vocabulary::TokenType;
use vocabulary::Vocabulary;
pub use weights::Weights;

type Metadata = Vec<(&'static str, GgufValue)>;

/// The contents of the small files beside the weights.
#[derive(Clone, Debug, Default)]
pub struct Documents {
    pub config: Vec<u8>,
    pub tokenizer: Vec<u8>,
    pub tokenizer_config: Option<Vec<u8>>,
    pub chat_template: Option<Vec<u8>>,
    pub preprocessor_config: Option<Vec<u8>>,
}

impl Documents {
    pub(crate) const PREPROCESSOR_CONFIG: &str = "preprocessor_config.json";

    /// `read` gives a file's contents by name, or `None` if the checkpoint has no such file.
    pub(crate) fn gather(read: impl Fn(&str) -> Result<Option<Vec<u8>>>) -> Result<Self> {
        let require =
            |name| read(name)?.ok_or_else(|| ModelError::Unsupported(format!("it has no {name}")));
        Ok(Self {
            config: require("config.json")?,
            tokenizer: require("tokenizer.json")?,
            tokenizer_config: read("tokenizer_config.json")?,
            chat_template: read("chat_template.jinja")?,
            preprocessor_config: read(Self::PREPROCESSOR_CONFIG)?,
        })
    }
}

/// The GGUF files that a checkpoint becomes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Model,
    /// The image encoder and what joins it to the text model.
    Projector,
}

/// Where a GGUF file goes.
pub struct Output<W> {
    pub writer: W,
    /// How many of the file's first bytes an earlier run wrote. The writer gets the rest.
    pub held: u64,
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
        let (text, vision) = match config["model_type"].as_str() {
            Some("idefics3" | "smolvlm") if config["text_config"]["model_type"] == "llama" => {
                let text = Llama::new(&config["text_config"], "model.text_model")?;
                let preprocessor = documents.preprocessor_config.as_deref();
                let vision = Siglip::new(&config, preprocessor, text.width())?;
                (text, Some(vision))
            }
            _ => (Llama::new(&config, "model")?, None),
        };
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

fn owned(metadata: Metadata) -> Vec<(String, GgufValue)> {
    metadata.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

fn parse<T: DeserializeOwned>(file: &str, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| invalid(file, error))
}

fn from_config<'a, T: Deserialize<'a>>(section: &'a Value) -> Result<T> {
    T::deserialize(section).map_err(|error| invalid("config.json", error))
}

fn invalid(file: &str, problem: impl std::fmt::Display) -> ModelError {
    ModelError::Corrupt(format!("the model's {file} is invalid: {problem}"))
}

/// Takes each setting with its limit. The limits keep products of two or three from overflowing.
fn check_sizes(sizes: &[(&str, u32, u32)]) -> Result<()> {
    match sizes.iter().find(|(_, size, limit)| !(1..=*limit).contains(size)) {
        Some((name, size, limit)) => {
            Err(invalid("config.json", format!("{name} is {size}, outside 1 to {limit}")))
        }
        None => Ok(()),
    }
}

fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(invalid("config.json", rule)) }
}

fn is_positive(value: f32) -> bool {
    value.is_finite() && value > 0.0
}
