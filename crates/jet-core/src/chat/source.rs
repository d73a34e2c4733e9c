//! Rewrites a template's tags before it is compiled.
//!
//! minijinja bounds steps but not memory, and forty steps that double a string exhaust it, so each
//! value that gets a name is checked for its size. It also lacks the `generation` block of `transformers`.

/// The filter that every named value passes through.
pub(super) const SIZE_FILTER: &str = "jet_within_size_limit";
const LONGEST_SOURCE: usize = 256 * 1024;
/// Characters in one tag, without strings and spaces. The compiler recurses once per operator.
const LONGEST_EXPRESSION: usize = 1000;
/// The parser recurses once per `elif`, and does not count that towards its own depth limit.
const MOST_BRANCHES: usize = 200;

/// The source to compile, and the bytes of its longest text between tags.
pub(super) fn prepare(source: &str) -> Result<(String, usize), String> {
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
    let (mut text_length, mut longest_text) = (0, 0);
    while let Some(brace) = rest.find('{') {
        prepared += &rest[..brace];
        rest = &rest[brace..];
        let mut length = match rest.as_bytes().get(1) {
            Some(b'#') => rest.find("#}").unwrap_or(rest.len()),
            Some(b'{') => tag_length(rest, b"}}")?,
            Some(b'%') => tag_length(rest, b"%}")?,
            _ => 1,
        };
        let code = statement(&rest[..length]);
        match code {
            Some("raw") => {
                length = rest.find("endraw").unwrap_or(rest.len());
                prepared += &rest[..length];
            }
            Some(code) => prepared += &rest[..length].replacen(code, &rewrite(code), 1),
            None => prepared += &rest[..length],
        }
        let is_text = length == 1 || code == Some("raw");
        text_length += brace + if is_text { length } else { 0 };
        longest_text = longest_text.max(text_length);
        text_length *= usize::from(is_text);
        rest = &rest[length..];
    }
    Ok((prepared + rest, longest_text))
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
    let (keyword, rest) = code.split_at(code.find(|c| !is_in_word(c)).unwrap_or(code.len()));
    match keyword {
        "generation" => "if true".into(),
        "endgeneration" => "endif".into(),
        "set" if top_level(rest, '=').is_none() => format!("{code} | {SIZE_FILTER}"),
        "set" => format!("set{}", checked_binding(rest)),
        "with" => format!("with{}", checked_bindings(rest)),
        "for" => checked_loop(code).unwrap_or_else(|| code.into()),
        "call" if !rest.trim_start().starts_with('(') => code.into(),
        "macro" | "call" => checked_parameters(code).unwrap_or_else(|| code.into()),
        _ => code.into(),
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// `a = 1`, or a name with no value.
fn checked_binding(binding: &str) -> String {
    match top_level(binding, '=') {
        Some(at) => format!("{}= ({}) | {SIZE_FILTER}", &binding[..at], &binding[at + 1..]),
        None => binding.into(),
    }
}

/// `a = 1, b = a`, where each can build on the others.
fn checked_bindings(bindings: &str) -> String {
    items(bindings).map(checked_binding).collect::<Vec<_>>().join(",")
}

fn checked_loop(code: &str) -> Option<String> {
    let is_word = |at: &usize| {
        !code[..*at].ends_with(is_in_word) && !code[at + "in".len()..].starts_with(is_in_word)
    };
    let end = code.match_indices("in").map(|(at, _)| at).find(is_word)?;
    Some(then_check(code, &format!("loop.nextitem, {}", &code["for".len()..end])))
}

fn checked_parameters(code: &str) -> Option<String> {
    let (head, rest) = code.split_once('(')?;
    let (parameters, tail) = rest.split_at(top_level(rest, ')')?);
    let names: Vec<_> = items(parameters).filter_map(|it| it.split('=').next()).collect();
    Some(then_check(&format!("{head}({}{tail}", checked_bindings(parameters)), &names.join(",")))
}

/// Opens a block with a check of its `names`. The tag's own end still controls the whitespace.
fn then_check(code: &str, names: &str) -> String {
    format!("{code} %}}{{% if [{names}] | {SIZE_FILTER} %}}{{% endif")
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(list);
    std::iter::from_fn(move || {
        let list = rest?;
        let comma = top_level(list, ',');
        rest = comma.map(|at| &list[at + 1..]);
        Some(&list[..comma.unwrap_or(list.len())])
    })
}

/// The first `wanted` that is in no string and no brackets.
fn top_level(code: &str, wanted: char) -> Option<usize> {
    let (mut chars, mut quote, mut depth) = (code.char_indices(), None, 0);
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (Some(_), '\\') => drop(chars.next()),
            (Some(open), _) => quote = Some(open).filter(|&open| open != c),
            _ if c == wanted && depth == 0 => return Some(at),
            (_, '\'' | '"') => quote = Some(c),
            (_, '(' | '[' | '{') => depth += 1,
            (_, ')' | ']' | '}') => depth -= 1,
            _ => {}
        }
    }
    None
}
