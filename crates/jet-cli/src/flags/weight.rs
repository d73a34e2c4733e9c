//! Flags that take a weight.

pub fn weight(text: &str) -> Result<f64, &'static str> {
    let weight = text.parse().ok().filter(|weight| (0.0..=1.0).contains(weight));
    weight.ok_or("expected a weight from 0 to 1, such as 0.8")
}
