//! A web page as a browser shows it, without its markup, scripts and styles.

use std::io;
use std::sync::LazyLock;

use ego_tree::iter::Edge;
use encoding_rs::Encoding;
use regex::Regex;
use scraper::node::Element;
use scraper::{Html, Node};

use super::plain::decoded;
use crate::options::ReadOptions;

/// A page's title is read by itself.
const UNSEEN: &str = "head script style template noscript del iframe datalist";
/// Each of these has a blank line on either side, or else a line of its own.
const PARAGRAPHS: &str = "p h1 h2 h3 h4 h5 h6 blockquote pre table ul ol dl hr section article aside \
                          header footer main nav form fieldset figure address details";
const LINES: &str = "div li dt dd tr caption figcaption summary legend center option textarea";

/// `declared` is the encoding that an e-mail gives for it.
pub fn text(
    bytes: &[u8],
    declared: Option<&'static Encoding>,
    options: &ReadOptions,
) -> io::Result<String> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r#"(?i)<meta[^>]*charset\s*=\s*["']?([\w-]+)"#,
            r"(?i)<(script|style|title|iframe)\b[^<>]*/>",
        ]
        .map(|pattern| Regex::new(pattern).expect("the patterns are constants"))
    });
    let [charset, self_closed] = &*PATTERNS;
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(64 << 10)]);
    // A page that can say so in ASCII is not in UTF-16.
    let own = charset
        .captures(&start)
        .and_then(|found| Encoding::for_label_no_replacement(found[1].as_bytes()));
    let source = decoded(bytes, declared.or(own.map(Encoding::output_encoding)), options)?;
    // XHTML has them, and to HTML's parser the rest of the page would be inside one.
    let page = Html::parse_document(&self_closed.replace_all(&source, ""));
    let body = body(&page);
    let title = page.root_element().descendent_elements().find(|it| it.value().name() == "title");
    // A title alone is that of a page which scripts fill.
    Ok(match title.filter(|it| !body.trim().is_empty() && it.ancestors().count() == 3) {
        Some(title) => title.text().collect::<String>() + "\n\n" + &body,
        None => body,
    })
}

/// A table has a line for each row, with `|` between its cells.
fn body(page: &Html) -> String {
    let (mut text, mut unseen, mut preformatted) = (String::new(), None, 0);
    // For each table row that is open, whether it holds data and does not just lay the page out.
    let mut rows = Vec::new();
    for edge in page.tree.root().traverse() {
        let (Edge::Open(node) | Edge::Close(node)) = edge;
        let opens = matches!(edge, Edge::Open(_));
        match node.value() {
            _ if unseen.is_some() => _ = unseen.take_if(|id| *id == node.id()),
            Node::Text(piece) if opens && preformatted > 0 => text += piece,
            Node::Text(piece) if opens => text += &piece.replace('\n', " "),
            Node::Element(element) if is_unseen(element) => unseen = Some(node.id()),
            Node::Element(element) => {
                let name = element.name();
                let is_called = |node: ego_tree::NodeRef<Node>, names| {
                    node.value().as_element().is_some_and(|it| is_among(names, it.name()))
                };
                let in_data = rows.last() == Some(&true);
                match (name, opens) {
                    ("pre" | "textarea", _) => preformatted += if opens { 1 } else { -1 },
                    ("tr", true) => rows.push(
                        node.children().filter(|&it| is_called(it, "td th")).count() > 1
                            && !node.descendants().any(|it| is_called(it, "table")),
                    ),
                    ("tr", false) => _ = rows.pop(),
                    ("td" | "th", true)
                        if in_data && node.prev_siblings().any(|it| is_called(it, "td th")) =>
                    {
                        text += " | "
                    }
                    ("br", true) => text += if in_data { " " } else { "\n" },
                    (_, true) => text.extend(stands_for(element).map(|it| format!(" {it} "))),
                    _ => {}
                }
                let line_ends = match name {
                    _ if is_among(PARAGRAPHS, name) => 2,
                    _ => {
                        usize::from(is_among(LINES, name) || (!in_data && is_among("td th", name)))
                    }
                };
                if line_ends > 0 && (name == "tr" || !in_data) {
                    text.truncate(text.trim_end_matches([' ', '\t']).len());
                    let present = text.chars().rev().take(2).take_while(|&c| c == '\n').count();
                    text += &"\n\n"[..line_ends.saturating_sub(present)];
                } else if line_ends > 0 || is_among("button label", name) {
                    text += " ";
                }
            }
            _ => {}
        }
    }
    text
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|it| it == name)
}

fn is_unseen(element: &Element) -> bool {
    let style = element.attr("style").unwrap_or_default().replace(' ', "").to_ascii_lowercase();
    is_among(UNSEEN, element.name())
        || element.attr("hidden").is_some()
        || style.contains("display:none")
}

/// For an element that shows something and has no text.
fn stands_for(element: &Element) -> Option<&str> {
    match (element.name(), element.attr("type")) {
        ("img", _) => element.attr("alt"),
        ("input", Some("checkbox" | "radio")) => {
            Some(if element.attr("checked").is_some() { "☒" } else { "☐" })
        }
        ("input", Some("hidden" | "password")) => None,
        ("input", _) => element.attr("value"),
        _ => None,
    }
}
