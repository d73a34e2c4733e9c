//! Between rows in memory and vectors that hold one row in each lane.

use super::vectors::{MOST_LANES, Simd};

/// Fills `words` so that a lane holds, word after word, the bytes that `row` gives for it. Zeros
/// follow a row that is too short.
#[inline(always)]
pub(crate) fn to_lanes<'a, S: Simd>(simd: S, row: impl Fn(usize) -> &'a [u8], words: &mut [S::I]) {
    let mut rows = [&[][..]; MOST_LANES];
    for (lane, place) in rows[..S::LANES].iter_mut().enumerate() {
        *place = row(lane);
    }
    let shortest = rows[..S::LANES].iter().map(|row| row.len()).min().unwrap_or(0);
    for (index, words) in words.chunks_mut(S::LANES).enumerate() {
        let start = index * size_of::<S::I>();
        let mut square = [simd.word(0); MOST_LANES];
        if start + size_of::<S::I>() <= shortest {
            for lane in 0..S::LANES {
                // SAFETY: even the shortest row has these bytes.
                let bytes = unsafe { rows[lane].get_unchecked(start..start + size_of::<S::I>()) };
                square[lane] = simd.load(bytes);
            }
        } else {
            let padded = padded(&rows[..S::LANES], start);
            for lane in 0..S::LANES {
                square[lane] = simd.load(&padded[lane]);
            }
        }
        simd.transpose(&mut square);
        for (at, &word) in square[..S::LANES].iter().enumerate() {
            if let Some(place) = words.get_mut(at) {
                *place = word;
            }
        }
    }
}

#[cold]
fn padded(rows: &[&[u8]], start: usize) -> [[u8; 4 * MOST_LANES]; MOST_LANES] {
    let mut padded = [[0; 4 * MOST_LANES]; MOST_LANES];
    for (to, row) in padded.iter_mut().zip(rows) {
        let rest = row.get(start..).unwrap_or_default();
        let length = rest.len().min(to.len());
        to[..length].copy_from_slice(&rest[..length]);
    }
    padded
}

/// The reverse: gives `take` each lane's index, the first of some of its columns, and their values.
#[inline(always)]
pub(crate) fn from_lanes<S: Simd>(
    simd: S,
    columns: &[S::F],
    mut take: impl FnMut(usize, usize, S::F),
) {
    for (index, columns) in columns.chunks(S::LANES).enumerate() {
        let mut square = [simd.word(0); MOST_LANES];
        for (at, place) in square[..S::LANES].iter_mut().enumerate() {
            if let Some(&column) = columns.get(at) {
                *place = simd.bits(column);
            }
        }
        simd.transpose(&mut square);
        for (lane, &values) in square[..S::LANES].iter().enumerate() {
            take(lane, index * S::LANES, simd.floats(values));
        }
    }
}
