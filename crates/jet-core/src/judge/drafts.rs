//! Drafts for speculative decoding, by prompt lookup: reasoning often quotes the prompt or itself.

use crate::plan::Token;

/// A longer match is hardly better evidence.
const LONGEST_MATCH: usize = 4;

/// At most `most` tokens: those that followed the best earlier match of the reasoning's last
/// tokens.
pub(super) fn guess(
    prompt: impl IntoIterator<Item = Token>,
    reasoning: &[Token],
    most: usize,
) -> Vec<Token> {
    if most == 0 {
        return Vec::new();
    }
    let text: Vec<_> = prompt.into_iter().chain(reasoning.iter().copied()).collect();
    let matched = |end: usize| {
        let pairs = text[..end].iter().rev().zip(text.iter().rev());
        pairs.take(LONGEST_MATCH).take_while(|(a, b)| a == b).count()
    };
    let Some(end) = (1..text.len()).max_by_key(|&end| matched(end)) else { return Vec::new() };
    // Every drafted token costs a little, so a short match gets a short draft.
    let length = (2 * matched(end)).saturating_sub(1);
    text[end..].iter().copied().take(most.min(length)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_and_then_the_latest_match_is_continued() {
        let prompt = [1, 2, 3, 4, 5, 9, 2, 6, 7];
        assert_eq!(guess(prompt, &[1, 2], 7), [3, 4, 5]);
        assert_eq!(guess(prompt, &[1, 2], 2), [3, 4]);
        assert_eq!(guess(prompt, &[8, 2], 7), [6]);
        assert!(guess(prompt, &[8], 7).is_empty());
        assert!(guess([1], &[], 7).is_empty());
    }
}
