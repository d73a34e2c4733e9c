//! Random weights in each format, and their values by the format's definition.

use jet_kernels::Format;
use rand::Rng;

use crate::numbers::{f16_value, random_f16};

const IQ4: [f64; 16] =
    [-127., -104., -83., -65., -49., -35., -22., -10., 1., 13., 25., 38., 53., 69., 89., 113.];

pub fn random_weights(format: Format, count: usize, random: &mut impl Rng) -> Vec<u8> {
    let mut bytes = vec![0; format.bytes(count)];
    random.fill(&mut bytes[..]);
    for group in bytes.chunks_mut(format.group().1) {
        let float = random.random_range(-2.0f32..2.0).to_le_bytes();
        let halves: &[usize] = match format {
            Format::F32 | Format::BF16 => {
                let length = group.len();
                group.copy_from_slice(&float[4 - length..]);
                &[]
            }
            Format::F16
            | Format::Q8_0
            | Format::Q5_0
            | Format::Q4_0
            | Format::IQ4NL
            | Format::IQ4XS => &[0],
            Format::Q5_1 | Format::Q4_1 | Format::Q5K | Format::Q4K => &[0, 2],
            Format::Q6K => &[208],
            Format::Q3K => &[108],
            Format::MXFP4 => {
                group[0] = random.random_range(123..129);
                &[]
            }
        };
        for &at in halves {
            group[at..at + 2].copy_from_slice(&random_f16(random).to_le_bytes());
        }
    }
    bytes
}

pub fn values(format: Format, bytes: &[u8]) -> Vec<f64> {
    let (columns, size) = format.group();
    let each = |group| (0..columns).map(move |column| value(format, group, column));
    bytes.chunks(size).flat_map(each).collect()
}

fn value(format: Format, group: &[u8], column: usize) -> f64 {
    let half = |at: usize| f16_value(u16::from_le_bytes([group[at], group[at + 1]]));
    let field =
        |at: usize, from: usize, bits: u32| f64::from(group[at] >> from & ((1 << bits) - 1));
    let nibble = |start: usize| field(start + column % 16, column / 16 * 4, 4);
    let fifth = |start: usize| 16.0 * field(start + column / 8, column % 8, 1);
    let (block, within) = (column / 32, column % 32);
    let six_bits = |kind: usize| match block {
        0..4 => field(4 + 4 * kind + block, 0, 6),
        _ => field(8 + block, 4 * kind, 4) + 16.0 * field(4 * kind + block, 6, 2),
    };
    let k_nibble = |start: usize| field(start + block / 2 * 32 + within, block % 2 * 4, 4);
    let k_value = |integer: f64| half(0) * six_bits(0) * integer - half(2) * six_bits(1);
    match format {
        Format::F32 => f32::from_le_bytes(group.try_into().unwrap()).into(),
        Format::BF16 => f32::from_le_bytes([0, 0, group[0], group[1]]).into(),
        Format::F16 => half(0),
        Format::Q8_0 => half(0) * f64::from(group[2 + column].cast_signed()),
        Format::Q5_0 => half(0) * (nibble(6) + fifth(2) - 16.0),
        Format::Q5_1 => half(0) * (nibble(8) + fifth(4)) + half(2),
        Format::Q4_0 => half(0) * (nibble(2) - 8.0),
        Format::Q4_1 => half(0) * nibble(4) + half(2),
        Format::Q5K => k_value(k_nibble(48) + 16.0 * field(16 + within, block, 1)),
        Format::Q4K => k_value(k_nibble(16)),
        Format::IQ4NL => half(0) * IQ4[nibble(2) as usize],
        Format::IQ4XS => {
            let high = field(2 + block / 4, block % 4 * 2, 2);
            let scale = field(4 + block / 2, block % 2 * 4, 4) + 16.0 * high - 32.0;
            half(0) * scale * IQ4[field(8 + 16 * block + within % 16, within / 16 * 4, 4) as usize]
        }
        Format::MXFP4 => {
            let code = nibble(1) as usize;
            let size = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0][code % 8];
            2f64.powi(i32::from(group[0]) - 127) * if code < 8 { size } else { -size }
        }
        Format::Q3K => {
            let at = column / 16;
            let scale =
                field(96 + at % 8, at / 8 * 4, 4) + 16.0 * field(104 + at % 4, at / 4 * 2, 2);
            let low = field(32 + block / 4 * 32 + within, block % 4 * 2, 2);
            half(108) * (scale - 32.0) * (low + 4.0 * field(within, block, 1) - 4.0)
        }
        Format::Q6K => {
            let low = field(block / 4 * 64 + block % 2 * 32 + within, block % 4 / 2 * 4, 4);
            let high = field(128 + block / 4 * 32 + within, block % 4 * 2, 2);
            let scale = f64::from(group[192 + column / 16].cast_signed());
            half(208) * scale * (low + 16.0 * high - 32.0)
        }
    }
}
