//! Rewrites a template's statements before it is compiled.
//!
//! minijinja bounds steps but not memory, and forty steps that double a string exhaust it, so each
//! value that gets a name is checked for its size. It also lacks the `generation` block of
//! `transformers`.

use minijinja::machinery::{Token, tokenize};

/// The filter that every named value passes through.
pub(super) const SIZE_FILTER: &str = "jet_within_size_limit";
const LONGEST_SOURCE: usize = 256 * 1024;
/// Bytes in one tag, without strings and spaces. The compiler recurses once per operator.
const LONGEST_EXPRESSION: usize = 1000;
/// The parser recurses once per `elif`, and does not count that towards its own depth limit.
const MOST_BRANCHES: usize = 200;

/// A token inside a tag, with the white space before it.
struct Word<'a> {
    text: &'a str,
    /// How many brackets are open after it.
    depth: isize,
}

impl Word<'_> {
    fn is(&self, text: &str, depth: isize) -> bool {
        self.depth == depth && self.text.trim() == text
    }
}

/// The source to compile, and the bytes of its longest text between tags.
pub(super) fn add_size_checks(source: &str) -> Result<(String, usize), String> {
    if source.len() > LONGEST_SOURCE {
        return Err(format!("it is longer than {LONGEST_SOURCE} bytes"));
    }
    if source.matches("elif").count() > MOST_BRANCHES {
        return Err(format!("it has more than {MOST_BRANCHES} branches"));
    }
    // Jinja reads every line ending as a line feed.
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let (mut checked, mut words) = (String::new(), Vec::<Word>::new());
    let (mut start, mut code_length, mut longest_text) = (0, 0, 0);
    // The compiler meets the same error as the lexer, and reports it.
    let tokens = tokenize(&source, false, Default::default(), Default::default());
    for (token, span) in tokens.map_while(Result::ok) {
        let text = &source[start..span.end_offset as usize];
        start += text.len();
        let (opens, length) = match token {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => (1, 1),
            Token::ParenClose | Token::BracketClose | Token::BraceClose => (-1, 1),
            Token::Str(_) | Token::String(_) => (0, 1),
            Token::TemplateData(data) => {
                longest_text = longest_text.max(data.len());
                checked += text;
                continue;
            }
            Token::BlockStart | Token::BlockEnd | Token::VariableStart | Token::VariableEnd => {
                let rewritten = matches!(token, Token::BlockEnd).then(|| rewrite(&words)).flatten();
                checked += &(rewritten.unwrap_or_else(|| join(&words)) + text);
                (words, code_length) = (Vec::new(), 0);
                continue;
            }
            _ => (0, text.trim().len()),
        };
        words.push(Word { text, depth: words.last().map_or(0, |word| word.depth) + opens });
        code_length += length;
        if code_length > LONGEST_EXPRESSION {
            return Err("one of its expressions is too long".into());
        }
    }
    Ok((checked + &join(&words) + &source[start..], longest_text))
}

/// None for a statement that stays as it is.
fn rewrite(statement: &[Word]) -> Option<String> {
    let (code, (keyword, rest)) = (join(statement), statement.split_first()?);
    let find = |text, depth| rest.iter().position(|word| word.is(text, depth));
    Some(match keyword.text.trim() {
        "generation" => " if true".into(),
        "endgeneration" => " endif".into(),
        "set" if find("=", 0).is_none() => format!("{code} | {SIZE_FILTER}"),
        "set" => format!(" set{}", checked_binding(rest, 0)),
        "with" => format!(" with{}", checked_bindings(rest, 0)),
        "for" => then_check(&code, &format!("loop.nextitem, {}", join(&rest[..find("in", 0)?]))),
        "call" if find("(", 1) != Some(0) => return None,
        "macro" | "call" => {
            let (open, close) = (find("(", 1)?, find(")", 0)?);
            let parameters = rest.get(open + 1..close)?;
            let names = parameters.split(|word| word.is(",", 1)).filter_map(|it| it.first());
            let (head, tail) = (join(&statement[..open + 2]), join(&rest[close..]));
            let code = head + &checked_bindings(parameters, 1) + &tail;
            then_check(&code, &names.map(|name| name.text).collect::<Vec<_>>().join(","))
        }
        _ => return None,
    })
}

/// `a = 1`, or a name with no value.
fn checked_binding(binding: &[Word], depth: isize) -> String {
    let Some(at) = binding.iter().position(|word| word.is("=", depth)) else {
        return join(binding);
    };
    format!("{} = ({}) | {SIZE_FILTER}", join(&binding[..at]), join(&binding[at + 1..]))
}

/// `a = 1, b = a`, where each can build on the others.
fn checked_bindings(bindings: &[Word], depth: isize) -> String {
    let bindings = bindings.split(|word| word.is(",", depth));
    bindings.map(|binding| checked_binding(binding, depth)).collect::<Vec<_>>().join(",")
}

/// Opens a block with a check of its `names`. The tag's own end still controls the whitespace.
fn then_check(code: &str, names: &str) -> String {
    format!("{code} %}}{{% if [{names}] | {SIZE_FILTER} %}}{{% endif")
}

fn join(words: &[Word]) -> String {
    words.iter().map(|word| word.text).collect()
}
