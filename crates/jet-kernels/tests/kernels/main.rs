//! Holds every kernel that this processor can run to a plain loop.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

mod attention;
mod formats;
mod numbers;
mod pool;
mod product;
mod recurrent;
mod row;

use jet_kernels::{Instructions, Pool, Rows};

fn instruction_sets() -> Vec<Instructions> {
    let sets = Instructions::available();
    assert!(!sets.is_empty(), "these tests need AVX2, or Arm's dot products");
    println!("testing {:?}", sets.iter().map(|set| set.name()).collect::<Vec<_>>());
    sets
}

fn pool(threads: usize) -> Pool {
    Pool::new(threads).unwrap()
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// Rows that lie position after position, with each position's heads side by side.
fn rows<T>(values: &[T], heads: usize, width: usize) -> Rows<'_, T> {
    let position_stride = heads * width;
    let positions = values.len() / position_stride;
    Rows { values, width, positions, heads, position_stride, head_stride: width }
}

#[track_caller]
fn assert_close(found: &[f32], exact: &[f64], tolerance: f64, case: &str) {
    assert_eq!(found.len(), exact.len());
    for (at, (&found, exact)) in found.iter().zip(exact).enumerate() {
        let close = (f64::from(found) - exact).abs() < tolerance;
        assert!(close, "{case}, output {at}: {found} for {exact}");
    }
}
