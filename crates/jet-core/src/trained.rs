//! The settings that were chosen for the default model, whose probabilities are calibrated.

pub const NAME: &str = "jet-2b";

/// The confidence below which it thinks under `Thinking::Unsure`, for every type of question.
pub const THINKS_BELOW: f64 = 0.5;

/// The probability below which a review marks its yes or no.
pub const REVIEWED_BELOW: f64 = 0.75;

/// What is taken from its log-odds of a tag. It was trained on a few tags at a time, and finds too many
/// on longer lists. Halved odds help those, and a larger divisor would lose tags on short ones.
pub const PRIOR_OF_TAG: f64 = std::f64::consts::LN_2;

/// What is taken from its log-odds of yes in each window of `tokens`. Each is another chance of a
/// false yes, so the odds are divided by the number of windows that the text would fill.
pub fn prior_of_window(tokens: usize, text_fits: impl Fn(usize) -> bool) -> f64 {
    // One planted sentence in ten gets odds below 15, so a larger divisor would lose those.
    const LARGEST_DIVISOR: usize = 10;
    let filled = (1..LARGEST_DIVISOR).find(|count| text_fits(count * tokens));
    (filled.unwrap_or(LARGEST_DIVISOR) as f64).ln()
}
