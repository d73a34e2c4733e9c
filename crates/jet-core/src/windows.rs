//! Cuts a long text into overlapping windows, and joins the answers about them.

use std::ops::Range;

use crate::bisection::largest;
use crate::{Answer, Response, tags};

/// In a smaller window, the overlap would not hold a few words.
pub const FEWEST_TOKENS: usize = 16;

/// Neighbours share at least this part of a window.
const OVERLAP: usize = 4;
/// A cut moves by at most this part of a window's bytes, to fall between sentences or words.
const SLACK: usize = 4;

/// One window of a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    pub bytes: Range<usize>,
    /// The same in characters.
    pub span: [usize; 2],
    is_opening: bool,
}

/// Makes a text's windows one at a time. `fits(piece, n)` says that a piece has at most n tokens.
pub struct Cutter<F> {
    pub tokens: usize,
    pub fits: F,
}

impl<F: Fn(&str, usize) -> bool> Cutter<F> {
    /// Models often overlook how a window begins. Every other window's beginning also ends the one
    /// before it, so the text's own gets a short window to itself.
    pub fn first(&self, text: &str) -> Window {
        Window { is_opening: true, ..self.window(text, 0, 0, self.tokens / OVERLAP) }
    }

    pub fn after(&self, text: &str, last: &Window) -> Option<Window> {
        if last.bytes.end == text.len() {
            return None;
        }
        if last.is_opening {
            return Some(self.window(text, 0, 0, self.tokens));
        }
        let piece = &text[last.bytes.clone()];
        let ending = |length: usize| &piece[piece.ceil_char_boundary(piece.len() - length)..];
        // One token may be most of a window's bytes, and the next window must still move on.
        let most = piece.len() - piece.ceil_char_boundary(piece.len().div_ceil(OVERLAP));
        let shared = ending(largest(most, |it| (self.fits)(ending(it), self.tokens / OVERLAP)));
        let unshared = &piece[..piece.len() - shared.len()];
        // Models overlook a window's middle, so that is where the next begins.
        let middle = piece.ceil_char_boundary(piece.len().div_ceil(2));
        let start = start_near(unshared, middle.min(unshared.len()));
        let characters = last.span[0] + piece[..start].chars().count();
        Some(self.window(text, last.bytes.start + start, characters, self.tokens))
    }

    fn window(&self, text: &str, start: usize, characters: usize, tokens: usize) -> Window {
        let rest = &text[start..];
        let beginning = |length: usize| &rest[..rest.floor_char_boundary(length)];
        let fits = |length| (self.fits)(beginning(length), tokens);
        let length = longest_fitting(tokens, rest.len(), fits).max(rest.ceil_char_boundary(1));
        let piece = match beginning(length) {
            all if all.len() == rest.len() => all,
            piece => &piece[..start_near(piece, piece.len())],
        };
        let span = [characters, characters + piece.chars().count()];
        Window { bytes: start..start + piece.len(), span, is_opening: false }
    }
}

/// The greatest length that `fits` so many `tokens`, of a text of so many `bytes`. Only a few times
/// that much is ever tokenised, however long the text is.
pub(crate) fn longest_fitting(tokens: usize, bytes: usize, fits: impl Fn(usize) -> bool) -> usize {
    let mut most = tokens;
    while most < bytes && fits(most) {
        most *= 2;
    }
    largest(most.min(bytes), fits)
}

/// The start of a sentence or line near `target`, or else of the word there, or else `target`.
fn start_near(piece: &str, target: usize) -> usize {
    let starts = |end: &'static str| piece.match_indices(end).map(move |(at, _)| at + end.len());
    let sentences = ["\n", ". ", "? ", "! ", "。"].into_iter().flat_map(starts);
    let sentence = sentences.min_by_key(|start| start.abs_diff(target));
    let word = piece[..target].trim_end_matches(|c: char| !c.is_whitespace()).len();
    let is_near = |start: &usize| start.abs_diff(target) <= piece.len() / SLACK;
    sentence.into_iter().chain([word]).find(is_near).unwrap_or(target)
}

/// Takes the response about one more window into that about the windows before it. Each answer, or
/// each tag, stays that of the first window in which it is strongest.
pub fn join(so_far: Option<Response>, mut next: Response, span: [usize; 2]) -> Response {
    next.answers.values_mut().for_each(|answer| answer.set_span(span));
    let Some(mut all) = so_far else { return next };
    all.usage.add(next.usage);
    for (kept, new) in all.answers.values_mut().zip(next.answers.into_values()) {
        match strength(kept).zip(strength(&new)) {
            Some((old, strength)) if strength > old => *kept = new,
            Some(_) => {}
            None => tags::join_windows(kept, new),
        }
    }
    all
}

/// Tags have none as a whole.
fn strength(answer: &Answer) -> Option<f64> {
    match answer {
        Answer::Noul { noul, .. } => Some(*noul),
        Answer::Choice { confidence, .. } => Some(*confidence),
        Answer::Score { score, .. } => Some(*score),
        Answer::Tags { .. } => None,
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{Question, scoring};

    /// A token is a word, or three characters of a longer one.
    pub fn count(text: &str) -> usize {
        text.split_whitespace().map(|word| word.chars().count().div_ceil(3)).sum()
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn windows_fit_overlap_and_cover_the_text(
            text in "([a-cé語😀]{1,7}[ \n]{1,2}|[a語]{40}){1,300}",
            tokens in FEWEST_TOKENS..100,
        ) {
            let cutter = Cutter { tokens, fits: |piece: &str, most| count(piece) <= most };
            let next = |last: &Window| cutter.after(&text, last);
            let windows: Vec<_> = std::iter::successors(Some(cutter.first(&text)), next).collect();
            prop_assert_eq!(windows[0].bytes.start, 0);
            prop_assert_eq!(windows[windows.len() - 1].bytes.end, text.len());
            prop_assert!(windows.len() <= 2 + 4 * count(&text) / tokens);
            for Window { bytes, span: [start, end], .. } in &windows {
                let by_characters: String = text.chars().take(*end).skip(*start).collect();
                prop_assert_eq!(&by_characters, &text[bytes.clone()]);
                prop_assert!(count(&by_characters) <= tokens);
            }
            prop_assert!(count(&text[windows[0].bytes.clone()]) <= tokens / OVERLAP);
            prop_assert!(windows.get(1).is_none_or(|second| second.bytes.start == 0));
            for pair in windows[1..].windows(2) {
                prop_assert!(count(&text[pair[1].bytes.start..pair[0].bytes.end]) >= tokens / OVERLAP);
            }
        }
    }

    #[test]
    fn short_sentences_are_never_cut() {
        let text: String =
            (0..200).map(|it| "ab ".repeat(it % 5) + ["cd. ", "e?\n"][it % 2]).collect();
        let cutter = Cutter { tokens: 64, fits: |piece: &str, most| count(piece) <= most };
        let next = |last: &Window| cutter.after(&text, last);
        for Window { bytes, .. } in std::iter::successors(Some(cutter.first(&text)), next).skip(1) {
            for before in [&text[..bytes.start], &text[..bytes.end]] {
                assert!(before.is_empty() || before.trim_end().ends_with(['.', '?']), "{bytes:?}");
            }
        }
    }

    #[test]
    fn every_line_is_near_an_end_of_some_window() {
        let text = "ab cd ef\n".repeat(100);
        let cutter = Cutter { tokens: 36, fits: |piece: &str, most| count(piece) <= most };
        let next = |last: &Window| cutter.after(&text, last);
        let windows: Vec<_> = std::iter::successors(Some(cutter.first(&text)), next).collect();
        // The first and the last window have a neighbour on one side only.
        for line in (6..94).map(|line| line * 9 + 4) {
            let is_near = |Window { bytes, .. }: &Window| {
                bytes.contains(&line)
                    && (line - bytes.start).min(bytes.end - line) <= bytes.len() / 4
            };
            assert!(windows.iter().any(is_near), "{line}");
        }
    }

    #[test]
    fn a_text_whose_every_character_is_too_long_still_ends() {
        let cutter = Cutter { tokens: FEWEST_TOKENS, fits: |piece: &str, _| piece.is_empty() };
        let next = |last: &Window| cutter.after("語 a", last);
        let spans = std::iter::successors(Some(cutter.first("語 a")), next).map(|it| it.span);
        assert_eq!(spans.collect::<Vec<_>>(), [[0, 1], [0, 1], [1, 2], [2, 3]]);
    }

    #[test]
    fn each_answer_and_each_tag_is_that_of_its_strongest_window() {
        let options = [("a", "A"), ("b", "B")];
        let windows = [[0.25, 0.75], [0.125, 0.875], [0.625, 0.375], [0.625, 0.375]];
        let joined = |question: Question| {
            let response =
                windows.iter().enumerate().fold(None, |so_far, (index, probabilities)| {
                    let answers = json!({"q": scoring::answer(&question, probabilities)});
                    let usage = json!({"input_tokens": 10, "output_tokens": 1});
                    let next = json!({"model": "m", "answers": answers, "usage": usage});
                    Some(join(so_far, serde_json::from_value(next).unwrap(), [index, index + 2]))
                });
            let mut response = json!(response);
            assert_eq!(response["usage"], json!({"input_tokens": 40, "output_tokens": 4}));
            response["answers"]["q"].take()
        };
        let yes = json!({"type": "noul", "noul": 0.625, "x_span": [2, 4]});
        assert_eq!(joined(Question::noul("?")), yes);
        assert_eq!(joined(Question::choice("?", options))["x_span"], json!([1, 3]));
        assert_eq!(joined(Question::score("?", ["low", "high"]))["score"], 0.875);
        let tags = json!({
            "type": "tags",
            "tags": ["a", "b"],
            "probabilities": {"a": 0.625, "b": 0.875},
            "x_span": [1, 3],
            "x_spans": {"a": [2, 4], "b": [1, 3]},
        });
        assert_eq!(joined(Question::tags("?", options)), tags);
    }
}
