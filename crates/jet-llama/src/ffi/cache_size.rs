//! What a model's cache takes, by its file's description.

use super::header::Header;

/// The keys and values that the attention layers cache for each token, counted as numbers.
pub(super) fn numbers_per_token(
    header: &Header,
    architecture: &str,
    layers: usize,
    width: u64,
) -> u64 {
    let key = |name: &str| format!("{architecture}.{name}");
    let number = |name: &str| header.number(&key(name)).map(u64::from);
    let each = |name: &str| header.for_each_layer(&key(name), layers);
    let heads = each("attention.head_count").unwrap_or_else(|| vec![0; layers]);
    let cached_heads = each("attention.head_count_kv").unwrap_or_else(|| heads.clone());
    let usual_length = heads.first().and_then(|&it| width.checked_div(it.into())).unwrap_or(0);

    let (recurrent, interval) =
        (each("attention.recurrent_layers"), number("full_attention_interval"));
    let attends = |&layer: &usize| match &recurrent {
        Some(recurrent) => recurrent[layer] == 0,
        None => (layer as u64 + 1).is_multiple_of(interval.unwrap_or(1).max(1)),
    };
    // A single number is the pattern's period.
    let pattern = "attention.sliding_window_pattern";
    let (period, windowed) = (number(pattern), each(pattern));
    let has_window = |layer: usize| match period {
        Some(period) => !(layer as u64 + 1).is_multiple_of(period),
        None => windowed.as_ref().is_some_and(|windowed| windowed[layer] != 0),
    };
    let length = |part: &str, layer| {
        let in_window =
            number(&format!("attention.{part}_length_swa")).filter(|_| has_window(layer));
        in_window.or(number(&format!("attention.{part}_length"))).unwrap_or(usual_length)
    };
    // Latent attention takes its values from the keys' cache.
    let has_values = !header.has(&key("attention.key_length_mla"));
    let numbers = |layer: usize| {
        let values = if has_values { length("value", layer) } else { 0 };
        u64::from(cached_heads[layer]) * (length("key", layer) + values)
    };
    // The last layers may read earlier ones' caches.
    let sharing = number("attention.shared_kv_layers").unwrap_or(0) as usize;
    (0..layers.saturating_sub(sharing)).filter(attends).map(numbers).sum()
}
