//! The sizes of generated models. The constants are those that all tiny ones share.

pub(crate) const WIDTH: usize = 128;
pub(crate) const HEAD: usize = 64;
pub(crate) const HEADS: usize = WIDTH / HEAD;
pub(crate) const INNER: usize = 128;
pub(crate) const SLIDING_WINDOW: usize = 16;
pub(crate) const EXPERTS: usize = 4;

/// A model's shape, and the factors by which its parts scale inputs of unit variance.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    pub layers: usize,
    /// Where there are two kinds of layer, one in so many has plain attention.
    pub period: usize,
    pub context: usize,
    pub window: usize,
    pub width: usize,
    /// Of the feed-forward block, or of each expert.
    pub inner: usize,
    pub head: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub experts: usize,
    pub experts_used: usize,
    /// As for attention, in a gated delta net.
    pub state_head: usize,
    pub state_heads: usize,
    pub state_key_heads: usize,
    pub query_gain: f32,
    pub mixer_gain: f32,
    pub router_gain: f32,
    pub feed_forward_gain: f32,
}

pub(crate) const TINY: Sizes = Sizes {
    layers: 2,
    period: 2,
    context: 8192,
    window: SLIDING_WINDOW,
    width: WIDTH,
    inner: INNER,
    head: HEAD,
    heads: HEADS,
    key_heads: 1,
    experts: EXPERTS,
    experts_used: EXPERTS - 1,
    state_head: HEAD,
    state_heads: HEADS,
    state_key_heads: 1,
    // Attention sharp enough that single tokens count, and not so sharp that rounding does.
    query_gain: 1.5,
    // Makes the history weigh as much as the current token.
    mixer_gain: 3.0,
    // Rounding can swap the last chosen expert with the next. A decisive router gives it next to no
    // weight, so that the swap does not look like a fault.
    router_gain: 4.0,
    feed_forward_gain: 1.0,
};
