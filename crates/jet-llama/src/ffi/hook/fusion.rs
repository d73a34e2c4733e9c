//! Operator fusion: norms, sums, scales, activations and RoPE that follow each other run as one
//! step.
//!
//! A thread takes one row through all of them, and on into the next product's quantisation, with no
//! barrier between. Results that nothing else reads are not stored.

use std::sync::Arc;

use jet_kernels::{Instructions, Nonlinearity, RowOperation};
use llama_cpp_sys_2 as sys;

use super::float_rows::FloatRows;
use super::rope::RopeTables;
use super::tensor::{Tensor, float, unset};

/// Each operation works on the result of the one before.
pub(super) struct Fusion {
    pub source: FloatRows,
    pub ops: Vec<FusedOp>,
}

pub(super) struct FusedOp {
    operation: RowOperation,
    other: Other,
    pub output: FloatRows,
    /// False once it is known that no node reads the output from memory.
    pub is_stored: bool,
}

enum Other {
    None,
    Rows(FloatRows),
    /// The cosines and sines of each row.
    Angles(Arc<[f32]>),
}

impl FusedOp {
    fn other_rows(&self) -> Option<&FloatRows> {
        if let Other::Rows(rows) = &self.other { Some(rows) } else { None }
    }

    /// The tensor that it reads besides the fusion's row.
    pub fn other(&self) -> Option<Tensor> {
        self.other_rows().map(|rows| rows.tensor)
    }
}

impl Fusion {
    pub fn reading(source: FloatRows) -> Self {
        Self { source, ops: Vec::new() }
    }

    /// A fusion of one operation, if the node is a small operation with parameters that are all
    /// known.
    pub fn of(node: Tensor, rope_tables: &mut RopeTables) -> Option<Self> {
        let dimensions = if node.operation() == sys::GGML_OP_ROPE { 2 } else { 1 };
        let rows = |tensor| FloatRows::spanning(dimensions, tensor);
        let (operation, other) = match node.operation() {
            sys::GGML_OP_ROPE => {
                let (operation, angles) = rope_tables.of(node)?;
                (operation, Other::Angles(angles))
            }
            _ => match (operation_of(node)?, node.source(1)) {
                (operation, Some(other)) => (operation, Other::Rows(rows(other)?)),
                (
                    RowOperation::Activate { gates: true, .. } | RowOperation::ClampedSwiglu { .. },
                    None,
                ) => return None,
                (operation, None) => (operation, Other::None),
            },
        };
        let (source, output) = (rows(node.source(0)?)?, rows(node)?);
        let op = FusedOp { operation, other, output, is_stored: true };
        let fits = op.other_rows().is_none_or(|other| {
            other.width == output.width && [1, output.count].contains(&other.count)
        });
        let fusion = Self::reading(source);
        let suits = fits && node.owner() == node && fusion.can_take(&op);
        suits.then(|| Self { ops: vec![op], ..fusion })
    }

    /// Whether `rows` are the result of the last operation.
    pub fn ends_in(&self, rows: &FloatRows) -> bool {
        let is_it = |last: &FusedOp| {
            last.output.tensor == rows.tensor.owner() && last.output.coincides_with(rows)
        };
        self.ops.last().is_some_and(is_it)
    }

    /// Whether the operations of `next` can be added to this fusion.
    pub fn leads_to(&self, next: &Self) -> bool {
        self.ends_in(&next.source) && next.ops.iter().all(|op| self.can_take(op))
    }

    /// ggml gives a node memory that earlier ones are done with, but in a fusion different
    /// rows are at different operations at one time. So no row may touch memory that another row
    /// uses.
    fn can_take(&self, op: &FusedOp) -> bool {
        let outputs = || self.ops.iter().map(|it| &it.output);
        let others = self.ops.iter().chain([op]).filter_map(FusedOp::other_rows);
        (op.output.width, op.output.count) == (self.source.width, self.source.count)
            && !outputs().chain(others).chain([&self.source]).any(|it| it.crosses(&op.output))
            && !op.other_rows().is_some_and(|other| outputs().any(|it| it.crosses(other)))
    }

    /// Takes one row through the operations, and leaves its result in `values`.
    ///
    /// # Safety
    /// The fusion's node is running, and no other thread has this row.
    pub unsafe fn run(&self, instructions: Instructions, row: usize, values: &mut [f32]) {
        // SAFETY: no other row writes to memory that this one uses, as `can_take` has seen to, and
        // each borrow ends before the next write.
        unsafe {
            values.copy_from_slice(self.source.row(row));
            for op in &self.ops {
                let other = match &op.other {
                    Other::None => &[],
                    Other::Rows(rows) => rows.row(row),
                    Other::Angles(angles) => {
                        let width = angles.len() / self.source.count;
                        &angles[row * width..][..width]
                    }
                };
                instructions.apply(op.operation, values, other);
                if op.is_stored {
                    op.output.write(row, values);
                }
            }
        }
    }
}

fn operation_of(node: Tensor) -> Option<RowOperation> {
    let parameters = node.parameters();
    let [first, second, third, fourth, ..] = parameters;
    let activate = |function, gates| RowOperation::Activate { function, gates };
    let normalise = |centres| RowOperation::Normalise { centres, epsilon: float(first) };
    // With each goes the number of parameters that it understands.
    let (operation, known) = match (node.operation(), first as _) {
        (sys::GGML_OP_ADD, _) => (RowOperation::Add, 0),
        (sys::GGML_OP_MUL, _) => (RowOperation::Multiply, 0),
        (sys::GGML_OP_SCALE, _) => {
            (RowOperation::Scale { factor: float(first), bias: float(second) }, 2)
        }
        (sys::GGML_OP_RMS_NORM, _) => (normalise(false), 1),
        (sys::GGML_OP_NORM, _) => (normalise(true), 1),
        (sys::GGML_OP_UNARY, sys::GGML_UNARY_OP_SILU) => (activate(Nonlinearity::Silu, false), 1),
        (sys::GGML_OP_UNARY, sys::GGML_UNARY_OP_GELU) => (activate(Nonlinearity::Gelu, false), 1),
        (sys::GGML_OP_GLU, sys::GGML_GLU_OP_SWIGLU) => (activate(Nonlinearity::Silu, true), 1),
        (sys::GGML_OP_GLU, sys::GGML_GLU_OP_GEGLU) => (activate(Nonlinearity::Gelu, true), 1),
        (sys::GGML_OP_GLU, sys::GGML_GLU_OP_SWIGLU_OAI) if second == 0 => {
            (RowOperation::ClampedSwiglu { slope: float(third), limit: float(fourth) }, 4)
        }
        _ => return None,
    };
    unset(&parameters[known..]).then_some(operation)
}
