//! Cuts the middle out of a long state.

use serde_json::Value;

use crate::prompt::readable;
use crate::windows::longest_fitting;

/// Fewer would leave no room for both ends beside the gap.
pub const FEWEST_TOKENS: usize = 8;
/// Tells the model that something is left out.
const GAP: &str = " ... ";

/// The start and the end of the state as the model reads it, in so many `tokens`. None if all of it
/// fits. `fits(piece, n)` says that a piece has at most n tokens.
pub fn truncate(
    state: &Value,
    tokens: usize,
    fits: impl Fn(&str, usize) -> bool,
) -> Option<String> {
    let text = readable::block(state);
    if fits(&text, tokens) {
        return None;
    }
    let start = |length| &text[..text.floor_char_boundary(length)];
    let start = start(longest_fitting(tokens, text.len(), |it| fits(start(it), tokens / 2 - 1)));
    let rest = &text[start.len()..];
    let with_end =
        |length| [start, GAP, &rest[rest.ceil_char_boundary(rest.len() - length)..]].concat();
    Some(with_end(longest_fitting(tokens, rest.len(), |it| fits(&with_end(it), tokens))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::windows::tests::count;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn a_long_state_keeps_both_ends_and_fills_its_tokens(
            text in "([a-cé語😀]{1,7}[ \n]{1,2}|[a語]{40}){1,100}",
            is_json: bool,
            tokens in FEWEST_TOKENS..100,
        ) {
            let state = if is_json { json!({"id": 7, "text": text, "by": "me"}) } else { text.into() };
            let whole = readable::block(&state);
            let cut = truncate(&state, tokens, |piece, most| count(piece) <= most);
            prop_assert_eq!(cut.is_some(), count(&whole) > tokens);
            if let Some(cut) = cut {
                let (start, end) = cut.split_once(GAP).unwrap();
                prop_assert!(whole.starts_with(start) && whole.ends_with(end));
                prop_assert_eq!(count(&cut), tokens);
                prop_assert!(count(start).abs_diff(count(end)) <= 2);
            }
        }
    }
}
