//! The safetensors importer.

use std::io::Cursor;

use jet_models::import::documents::{
    CONFIG, PREPROCESSOR_CONFIG, PROCESSOR_CONFIG, TOKENIZER, TOKENIZER_CONFIG,
};
use jet_models::import::{Documents, Importer, Part, Quant, Weights};
use serde_json::Value;

const QUANTS: [Quant; 5] = [Quant::F16, Quant::Q8_0, Quant::Q4_0, Quant::Q4K, Quant::Q4KM];
const FORM_FEED: u8 = 0x0c;
const MAX_TENSOR_BYTES: u64 = 1 << 17;

/// Converts a checkpoint. Form feeds divide the input into `config.json`, `tokenizer.json`,
/// `tokenizer_config.json`, the image processor's settings and the weights.
pub fn importer(data: &[u8]) -> bool {
    let mut parts = data.splitn(5, |&byte| byte == FORM_FEED);
    let mut next = || parts.next().filter(|part| !part.is_empty()).map(<[u8]>::to_vec);
    let names = [CONFIG, TOKENIZER, TOKENIZER_CONFIG, PREPROCESSOR_CONFIG].into_iter();
    let mut documents: Documents = names.filter_map(|name| Some((name, next()?))).collect();
    // The settings are read from inside this one if it has them, and from the other if not.
    documents.extend(documents.get(PREPROCESSOR_CONFIG).map(|it| (PROCESSOR_CONFIG, it.clone())));
    let weights = next().unwrap_or_default();
    let file = expand(&weights).unwrap_or(weights);
    let (Ok(importer), Ok(mut weights)) =
        (Importer::new("model", &documents), Weights::open(vec![Cursor::new(file)]))
    else {
        return false;
    };
    let quant = QUANTS[data.len() % QUANTS.len()];
    let written = [Part::Model, Part::Projector].map(|part| {
        let mut gguf = Vec::new();
        (importer.write(part, &mut weights, quant, 0, &mut gguf, &check_progress), gguf)
    });
    for (outcome, gguf) in &written {
        assert!(outcome.is_err() || gguf.starts_with(b"GGUF"));
    }
    written[0].0.is_ok()
}

fn check_progress(done: u64, total: u64) {
    assert!(done <= total, "{done} of {total} bytes");
}

/// Makes a safetensors file from a header, a form feed, and bytes to repeat as its data. Without
/// this, nearly every mutation would stop at the check of the file's length.
fn expand(weights: &[u8]) -> Option<Vec<u8>> {
    let (header, rest) = weights.split_at(weights.iter().position(|&byte| byte == FORM_FEED)?);
    let tensors: Value = serde_json::from_slice(header).ok()?;
    let ends = tensors.as_object()?.values().filter_map(|entry| entry["data_offsets"][1].as_u64());
    let size = ends.max()?.min(MAX_TENSOR_BYTES) as usize;
    let mut file = [&(header.len() as u64).to_le_bytes(), header].concat();
    file.extend(rest[1..].iter().cycle().take(size));
    Some(file)
}
