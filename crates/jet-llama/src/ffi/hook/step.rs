//! What Jet runs in the place of one or more nodes.

use jet_kernels::{Activations, Computation, Instructions, Workspace};

use super::attention::Attention;
use super::cast::Cast;
use super::fusion::Fusion;
use super::product::Product;

pub(super) enum Step {
    Fusion(Fusion),
    Product(Product),
    Attention(Attention),
    Cast(Cast),
}

impl Step {
    pub fn fusion_mut(&mut self) -> Option<&mut Fusion> {
        match self {
            Self::Fusion(fusion) => Some(fusion),
            Self::Product(product) => product.fusion.as_mut(),
            Self::Attention(_) | Self::Cast(_) => None,
        }
    }

    /// A product or attention gives zeros for tokens that are not `wanted`.
    ///
    /// # Safety
    /// The step's node is running, and this is its only computation. The earlier steps of its plan
    /// have run with the same `activations`.
    pub unsafe fn computation<'a>(
        &'a self,
        instructions: Instructions,
        wanted: Option<&'a [bool]>,
        activations: &'a mut Activations,
        workspace: &'a Workspace,
    ) -> Computation<'a> {
        // SAFETY: the caller vouches for the node, and the workspace gives each row to one thread.
        unsafe {
            match self {
                Self::Fusion(fusion) => {
                    let run = move |row, values: &mut [f32]| fusion.run(instructions, row, values);
                    workspace.for_each_row(fusion.source.count, fusion.source.width, run)
                }
                Self::Product(product) => {
                    product.computation(instructions, wanted, activations, workspace)
                }
                Self::Attention(attention) => {
                    attention.computation(instructions, wanted, workspace)
                }
                Self::Cast(cast) => cast.computation(workspace),
            }
        }
    }
}
