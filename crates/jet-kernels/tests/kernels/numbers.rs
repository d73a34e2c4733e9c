//! Repeatable numbers for the tests.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub fn seeded() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(7)
}

/// Between -1 and 1.
pub fn noise(seed: usize) -> f32 {
    (seed as f32 * 12.9898).sin()
}

/// The bits of a 16-bit float of either sign, between 1/16 and 2 in size.
pub fn random_f16(random: &mut impl Rng) -> u16 {
    random.random_range(0x2C00..0x4000) | u16::from(random.random::<bool>()) << 15
}

/// The value of a 16-bit float that is not NaN.
pub fn f16_value(bits: u16) -> f64 {
    let fraction = f64::from(bits & 0x3FF) / 1024.0;
    let size = match i32::from(bits >> 10 & 0x1F) {
        0 => fraction * 2f64.powi(-14),
        31 => f64::INFINITY,
        exponent => (1.0 + fraction) * 2f64.powi(exponent - 15),
    };
    if bits >> 15 == 1 { -size } else { size }
}
