//! Names as people type them, and as messages show them.

use std::path::Path;

use crate::unpacking::Compression;

/// Added to an output's name.
pub const SIDECAR_EXTENSION: &str = "jet-resume";
pub const JOURNAL_EXTENSION: &str = "jet-rows";
pub const SAMPLE_EXTENSION: &str = "jet-sample";

/// Names match whatever their letter case, and whether words are joined by a space, `_` or `-`.
pub fn same_name(left: &str, right: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let unify = |c: char| if c.is_whitespace() || c == '-' { '_' } else { c };
        name.trim().chars().flat_map(char::to_lowercase).map(unify)
    }
    letters(left).eq(letters(right))
}

/// The exact name comes before one that is the same by [`same_name`].
pub fn position(names: &[&str], wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|&name| name == wanted);
    exact.or_else(|| names.iter().position(|name| same_name(name, wanted)))
}

/// In lower case, and empty if the file has none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// That of what a file unpacks to: `csv` for `rows.csv.gz`.
pub fn inner_extension(path: &Path) -> String {
    let own = extension(path);
    if Compression::EXTENSIONS.contains(&own.as_str()) {
        extension(&path.with_extension(""))
    } else {
        own
    }
}

/// An id or a level as a table's cell has it: a string without its quotes, and anything else as JSON.
pub fn as_text(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Names for a message, which a wide table must not flood.
pub fn list(names: &[&str]) -> String {
    const SHOWN: usize = 20;
    let quote = |name: &&str| format!("{:?}", &name[..name.floor_char_boundary(60)]);
    let shown: Vec<_> = names.iter().take(SHOWN).map(quote).collect();
    shown.join(", ") + if names.len() > SHOWN { ", …" } else { "" }
}
