//! What Jet runs in the place of one or more nodes.

use jet_kernels::{Activations, Instructions};

use super::attention::Attention;
use super::cast::Cast;
use super::concat::Concat;
use super::fusion::Fusion;
use super::product::Product;
use super::recurrent::Recurrent;
use super::stock::Stock;
use crate::ffi::workers::Workers;

pub(super) enum Step {
    Fusion(Fusion),
    Product(Product),
    Attention(Attention),
    Recurrent(Recurrent),
    Concat(Concat),
    Cast(Cast),
    Stock(Box<Stock>),
}

impl Step {
    pub fn fusion_mut(&mut self) -> Option<&mut Fusion> {
        match self {
            Self::Fusion(fusion) => Some(fusion),
            Self::Product(product) => product.fusion.as_mut(),
            _ => None,
        }
    }

    /// A product or attention gives zeros for tokens that are not `wanted`.
    ///
    /// # Safety
    /// The step's node is running. The earlier steps of its plan have run with the same
    /// `activations`.
    pub unsafe fn run(
        &self,
        instructions: Instructions,
        wanted: Option<&[bool]>,
        activations: &mut Activations,
        workers: &Workers,
    ) {
        let pool = &mut *workers.pool();
        // SAFETY: the caller vouches for the node, and the pool gives each row to one thread.
        // Whoever holds the pool is the only one to run a step.
        unsafe {
            match self {
                Self::Fusion(fusion) => {
                    let run = |row, values: &mut [f32]| fusion.run(instructions, row, values);
                    pool.for_each_row(fusion.source.count, fusion.source.width, run);
                }
                Self::Product(product) => product.run(instructions, wanted, activations, pool),
                Self::Attention(attention) => attention.run(instructions, wanted, pool),
                Self::Recurrent(recurrent) => recurrent.run(instructions, pool),
                Self::Concat(concat) => concat.run(pool),
                Self::Cast(cast) => cast.run(pool),
                Self::Stock(stock) => stock.run(workers),
            }
        }
    }
}
