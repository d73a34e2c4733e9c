//! Reads what a GGUF file says of a decision model.

use jet_core::Phrase;
use jet_core::decision::{DecisionModel, Kind};
use jet_core::plan::Token;

use crate::GgufValue;
use crate::ffi::header::Header;

/// None for any other model. The error says what the file is.
pub(crate) fn read(header: &Header, architecture: &str) -> Result<Option<DecisionModel>, Phrase> {
    let prefix = format!("{architecture}.decision.");
    if !header.has(&format!("{prefix}type")) {
        return Ok(None);
    }
    let kind = Kind::named(&header.text(&format!("{prefix}type")).unwrap_or_default())?;
    let template = header.text("tokenizer.chat_template.systemone");
    let template = template
        .ok_or_else(|| format!("a decision model of the kind {kind} with no systemone template"))?;
    let number = |key: String| {
        let number = match header.get(&key)? {
            GgufValue::F32(number) => number.into(),
            GgufValue::U32(number) => number.into(),
            _ => return None,
        };
        Some((key.strip_prefix(&prefix)?.to_owned(), number))
    };
    let keys = header.keys().into_iter().filter(|key| key.starts_with(&prefix));
    let token = |role| Some(header.number(&format!("tokenizer.ggml.{role}_token_id"))? as Token);
    Ok(Some(DecisionModel {
        kind,
        template,
        numbers: keys.filter_map(number).collect(),
        mask: token("mask"),
        // So the format spells it.
        separator: token("seperator"),
    }))
}
