//! Rewrites a template's tags before it is compiled.
//!
//! minijinja bounds steps but not memory, and forty steps that double a string exhaust it, so each
//! assignment gets a size check. It also lacks the `generation` block of `transformers`.

/// The filter that every assigned value passes through.
pub(super) const SIZE_FILTER: &str = "jet_within_size_limit";
const LONGEST_SOURCE: usize = 256 * 1024;
/// Characters in one tag, without strings and spaces. The compiler recurses once per operator.
const LONGEST_EXPRESSION: usize = 1000;
/// The parser recurses once per `elif`, and does not count that towards its own depth limit.
const MOST_BRANCHES: usize = 200;

pub(super) fn prepare(source: &str) -> Result<String, String> {
    if source.len() > LONGEST_SOURCE {
        return Err(format!("it is longer than {LONGEST_SOURCE} bytes"));
    }
    if source.matches("elif").count() > MOST_BRANCHES {
        return Err(format!("it has more than {MOST_BRANCHES} branches"));
    }
    // Jinja reads every line ending as a line feed.
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let mut prepared = String::new();
    let mut rest = source.as_str();
    while let Some(brace) = rest.find('{') {
        prepared += &rest[..brace];
        rest = &rest[brace..];
        let mut length = match rest.as_bytes().get(1) {
            Some(b'#') => rest.find("#}").unwrap_or(rest.len()),
            Some(b'{') => tag_length(rest, b"}}")?,
            Some(b'%') => tag_length(rest, b"%}")?,
            _ => 1,
        };
        match statement(&rest[..length]) {
            Some("raw") => {
                length = rest.find("endraw").unwrap_or(rest.len());
                prepared += &rest[..length];
            }
            Some(code) => prepared += &rest[..length].replacen(code, &rewrite(code), 1),
            None => prepared += &rest[..length],
        }
        rest = &rest[length..];
    }
    Ok(prepared + rest)
}

/// The length of the tag that starts `text`. An unclosed one is left for the compiler to report.
fn tag_length(text: &str, close: &[u8]) -> Result<usize, String> {
    let bytes = text.as_bytes();
    let (mut at, mut code_length, mut open_braces) = (2, 0, 0_usize);
    let mut quote = None;
    while let Some(&byte) = bytes.get(at) {
        match quote {
            Some(_) if byte == b'\\' => at += 1,
            Some(open) if byte == open => quote = None,
            Some(_) => {}
            None if open_braces == 0 && bytes[at..].starts_with(close) => return Ok(at + 2),
            None => {
                match byte {
                    b'\'' | b'"' => quote = Some(byte),
                    b'{' => open_braces += 1,
                    b'}' => open_braces = open_braces.saturating_sub(1),
                    _ => {}
                }
                code_length += usize::from(!byte.is_ascii_whitespace());
            }
        }
        if code_length > LONGEST_EXPRESSION {
            return Err("one of its expressions is too long".into());
        }
        at += 1;
    }
    Ok(text.len())
}

/// The code in a `{% %}` tag, without the marks that control whitespace.
fn statement(tag: &str) -> Option<&str> {
    let code = tag.strip_prefix("{%")?.strip_suffix("%}")?;
    Some(code.trim_matches(['-', '+']).trim())
}

fn rewrite(code: &str) -> String {
    let is_assignment = |target: &str| target.starts_with("set") && !target.contains('|');
    match (code, code.split_once('=')) {
        ("generation", _) => "if true".into(),
        ("endgeneration", _) => "endif".into(),
        (_, Some((target, value))) if is_assignment(target) => {
            format!("{target}= ({value}) | {SIZE_FILTER}")
        }
        _ => code.into(),
    }
}
