//! Which matrix products suit Jet's kernels, and their operands as slices.

use std::sync::Arc;

use jet_kernels::{
    Activations, Fill, Format, Input, Instructions, Pool, Route, SharedSlice, Weights,
};
use llama_cpp_sys_2 as sys;
use memmap2::MmapMut;

use super::float_rows::FloatRows;
use super::fusion::Fusion;
use super::tensor::{Tensor, unset};
use crate::ffi::format::format_of;

pub(super) struct Product {
    pub node: Tensor,
    pub weights: Tensor,
    pub format: Format,
    /// For each token, the experts that it uses.
    pub experts: Option<Tensor>,
    pub input: FloatRows,
    /// What gives the input's rows. None if the product before has left them quantised.
    pub fusion: Option<Fusion>,
    pub packed: Option<Arc<MmapMut>>,
}

impl Product {
    /// None for a hint, a demand on the input's precision, or anything else that is not known.
    pub fn of(node: Tensor) -> Option<Self> {
        // The first is the precision of sums, which are exact or floats here whatever it asks.
        let [_, rest @ ..] = node.parameters();
        let (weights, experts) = (node.source(0)?, node.source(2));
        let is_known = match (node.operation(), experts, weights.sizes()) {
            (sys::GGML_OP_MUL_MAT, None, [_, _, 1, 1]) => true,
            (sys::GGML_OP_MUL_MAT_ID, Some(experts), _) => experts.has_rows_of::<i32>(),
            _ => false,
        };
        let suits = is_known
            && unset(&rest)
            && (weights.is_plain() && weights.is_contiguous() && weights.count() > 0)
            && (node.kind() == sys::GGML_TYPE_F32 && node.is_contiguous());
        let format = format_of(weights.kind()).filter(|_| suits)?;
        let input = FloatRows::of(node.source(1)?)?;
        Some(Self {
            node,
            weights,
            format,
            experts,
            input,
            fusion: Some(Fusion::reading(input)),
            packed: None,
        })
    }

    /// # Safety
    /// The weights have been computed, and do not change while the result is in use.
    pub unsafe fn weights(&self) -> Weights<'_> {
        let [columns, rows, ..] = self.weights.sizes();
        let packed = self.packed.as_deref().map(|it| &it[..]);
        // SAFETY: the caller vouches for the bytes.
        let bytes = unsafe { self.weights.values() };
        Weights { format: self.format, bytes, rows, columns, packed }
    }

    /// # Safety
    /// The node is running.
    unsafe fn routes(&self) -> Vec<Option<Route>> {
        let Some(experts) = self.experts else {
            return (0..self.input.count).map(|input| Some(Route { matrix: 0, input })).collect();
        };
        // SAFETY: ggml makes sure of their type, and an earlier node has finished with them.
        let experts = unsafe { experts.rows::<i32>() };
        // A token has one row for all its experts, or one for each.
        let rows = self.input.count / experts.positions;
        let route = |token: usize, slot: usize| {
            let matrix =
                usize::try_from(experts.values[token * experts.position_stride + slot]).ok();
            let matrix = matrix.filter(|&matrix| matrix < self.weights.sizes()[2])?;
            Some(Route { matrix, input: token * rows + slot % rows })
        };
        let slots = |token| (0..experts.width).map(move |slot| route(token, slot));
        (0..experts.positions).flat_map(slots).collect()
    }

    /// # Safety
    /// The node is running. Without a fusion, `activations` were
    /// last used for the same input.
    pub unsafe fn run(
        &self,
        instructions: Instructions,
        wanted: Option<&[bool]>,
        activations: &mut Activations,
        pool: &mut Pool,
    ) {
        // SAFETY: `of` checked the types and the layout. The output shares no memory with the
        // weights. It may with the fusion's tensors, but the kernel gives each row of the fusion to
        // one thread, and ends them all before it writes.
        unsafe {
            let fill = self.fusion.as_ref().map(|fusion| -> Fill {
                Box::new(move |row, values| fusion.run(instructions, row, values))
            });
            let input = (Input { rows: self.input.count, fill }, activations);
            let output = SharedSlice::from_raw_parts(self.node.data().cast(), self.node.count());
            let mut routes = self.routes();
            if let Some(wanted) = wanted {
                let each = routes.len() / wanted.len();
                let unwanted = routes.chunks_mut(each).zip(wanted).filter(|(_, wanted)| !**wanted);
                unwanted.for_each(|(routes, _)| routes.fill(None));
            }
            instructions.product(self.weights(), input, &routes, output, pool);
        }
    }
}
