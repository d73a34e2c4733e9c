//! Holds every kernel that this processor can run to a plain loop.
#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

mod attention;
mod formats;
mod numbers;
mod pool;
mod product;
mod row;

use jet_kernels::{Instructions, Pool};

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
