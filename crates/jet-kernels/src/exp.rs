//! Exponentials in vector code.

use crate::simd::Simd;

/// Adding 1.5 × 2²³ rounds to a whole number, and leaves that number in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// e^x for x ≤ 0, within a few parts in a million. The library's `exp` is a call for each value.
#[inline(always)]
pub fn exp_of_negative(x: f32) -> f32 {
    let x = if x < -80.0 { -80.0 } else { x };
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let r = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let series =
        1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0)))));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

/// 2^x for x ≤ 0, as closely. Tiny results become zero, since denormal products are slow.
#[inline(always)]
pub(crate) fn exp2_of_negative<S: Simd>(simd: S, x: S::F) -> S::F {
    const LEAST: f32 = -60.0;
    /// ln(2)ⁿ / n!, from the highest power down.
    const SERIES: [f32; 6] = [
        1.540_353e-4,
        1.333_355_8e-3,
        9.618_129e-3,
        5.550_411e-2,
        0.240_226_5,
        std::f32::consts::LN_2,
    ];
    let shifted = simd.add(x, simd.splat(ROUNDER + 127.0));
    let rest = simd.sub(x, simd.sub(shifted, simd.splat(ROUNDER + 127.0)));
    let mut series = simd.splat(SERIES[0]);
    for &term in &SERIES[1..] {
        series = simd.mul_add(series, rest, simd.splat(term));
    }
    let series = simd.mul_add(series, rest, simd.splat(1.0));
    let power = simd.floats(simd.shift_left(simd.bits(shifted), 23));
    simd.zero_below(simd.mul(series, power), x, simd.splat(LEAST))
}
