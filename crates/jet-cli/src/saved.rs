//! The answers that `jet judge` saved.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use anyhow::Context;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

/// The file's responses. A last one that was cut short counts as missing.
pub fn responses(path: &Path) -> io::Result<impl Iterator<Item = anyhow::Result<Value>> + use<>> {
    // PowerShell's `>` writes UTF-16.
    let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?);
    let values = serde_json::Deserializer::from_reader(BufReader::new(text)).into_iter();
    let whole = values.take_while(|value| !value.as_ref().is_err_and(serde_json::Error::is_eof));
    Ok(whole.map(|value| value.context("expected the JSON lines that `jet judge` prints")))
}
