//! Sorts llama.cpp's log: warnings for users, errors for Jet's own messages, and the rest for
//! debugging.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use llama_cpp_sys_2 as sys;

/// Parts of the warnings that tell a user of Jet nothing.
const NEEDLESS: &[&str] = &[
    // Jet's own settings and batches provoke these.
    "using full-size SWA cache",
    "does not match expectation",
    "non-consecutive token position",
    "tensor overrides to CPU",
    // Jet says these in its own words.
    "possible training context overflow",
    "failed to find a memory slot",
    "removing memory module entries",
    // These are about features that Jet does not use: grounding, audio and multi-token prediction.
    "on grounding tasks",
    "--image-min-tokens",
    "issues/16842",
    "audio input is in experimental stage",
    "model has unused tensor",
    // With these llama.cpp notes how it has adapted to a valid file or device.
    "control-looking token",
    "is not in special_eog_ids",
    "from EOG list",
    "attribute to USER_DEFINED",
    "to 'true' for Gemma4",
    "setting new yarn_attn_factor",
    "ffn up/down are swapped",
    "padding V cache",
    "lora for '",
    "the tensor API",
];

thread_local! {
    /// llama.cpp logs a line in several calls. The first gives its level.
    static PARTIAL_LINE: RefCell<Option<(sys::ggml_log_level, String)>> = const { RefCell::new(None) };
    /// Its functions fail with a null or a number, and give the reason only in the log.
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// The first error on this thread since the last call.
pub(super) fn take_first_error() -> Option<String> {
    FIRST_ERROR.take()
}

pub(super) fn write(level: sys::ggml_log_level, text: &str) {
    // `try_with`, since llama.cpp may log while its thread is being torn down.
    if level == sys::GGML_LOG_LEVEL_ERROR {
        let _ = FIRST_ERROR.try_with(|first| {
            first.borrow_mut().get_or_insert_with(|| text.trim().to_owned());
        });
    }
    let _ = PARTIAL_LINE.try_with(|partial| {
        let mut partial = partial.borrow_mut();
        // A few messages lack their newline.
        let unended =
            partial.take_if(|(first, _)| ![*first, sys::GGML_LOG_LEVEL_CONT].contains(&level));
        partial.get_or_insert((level, String::new())).1.push_str(text);
        let ended = partial.take_if(|(_, line)| line.ends_with('\n'));
        for (level, line) in unended.into_iter().chain(ended) {
            let line = line.trim_end();
            if level == sys::GGML_LOG_LEVEL_WARN && is_worth_showing(line) {
                tracing::warn!(target: "llama", "llama.cpp: {line}");
            } else {
                tracing::debug!(target: "llama", "{line}");
            }
        }
    });
}

/// A warning may come for each context, layer or token. It is shown once, whatever its numbers.
fn is_worth_showing(warning: &str) -> bool {
    static GIVEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    // After its function's name, a line may have nothing but stars.
    let message = warning.split_once(':').map_or(warning, |(_, message)| message);
    let words = || warning.replace(|it: char| it.is_ascii_digit(), "");
    message.contains(char::is_alphabetic)
        && !NEEDLESS.iter().any(|part| warning.contains(part))
        && GIVEN.lock().unwrap_or_else(PoisonError::into_inner).insert(words())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_is_news_once_whatever_its_numbers() {
        assert!(is_worth_showing("load: empty token at index 7"));
        assert!(!is_worth_showing("load: empty token at index 1234"));
        assert!(is_worth_showing("load: bad special token at index 7"));
    }
}
