//! Small operations that follow each other, run a row at a time without waiting between them.

use std::sync::Arc;

use jet_kernels::{Instructions, Nonlinearity, RowOperation};
use llama_cpp_sys_2 as sys;

use super::float_rows::FloatRows;
use super::rotations::Rotations;
use super::tensor::{Tensor, float, unset};

/// Each link works on the result of the one before.
pub(super) struct Chain {
    pub source: FloatRows,
    pub links: Vec<Link>,
}

pub(super) struct Link {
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
    Turns(Arc<[f32]>),
}

impl Link {
    fn other_rows(&self) -> Option<&FloatRows> {
        if let Other::Rows(rows) = &self.other { Some(rows) } else { None }
    }

    /// The tensor that it reads besides the chain's row.
    pub fn other(&self) -> Option<Tensor> {
        self.other_rows().map(|rows| rows.tensor)
    }
}

impl Chain {
    pub fn reading(source: FloatRows) -> Self {
        Self { source, links: Vec::new() }
    }

    /// A chain of one link, if the node is a small operation with parameters that are all known.
    pub fn of(node: Tensor, rotations: &mut Rotations) -> Option<Self> {
        let dimensions = if node.operation() == sys::GGML_OP_ROPE { 2 } else { 1 };
        let rows = |tensor| FloatRows::spanning(dimensions, tensor);
        let (operation, other) = match node.operation() {
            sys::GGML_OP_ROPE => {
                let (operation, turns) = rotations.of(node)?;
                (operation, Other::Turns(turns))
            }
            _ => match (operation_of(node)?, node.source(1)) {
                (operation, Some(other)) => (operation, Other::Rows(rows(other)?)),
                (RowOperation::Activate { gates: true, .. }, None) => return None,
                (operation, None) => (operation, Other::None),
            },
        };
        let (source, output) = (rows(node.source(0)?)?, rows(node)?);
        let link = Link { operation, other, output, is_stored: true };
        let fits = link.other_rows().is_none_or(|other| {
            other.width == output.width && [1, output.count].contains(&other.count)
        });
        let chain = Self::reading(source);
        let suits = fits && node.owner() == node && chain.can_take(&link);
        suits.then(|| Self { links: vec![link], ..chain })
    }

    /// Whether `rows` are the result of the last link.
    pub fn ends_in(&self, rows: &FloatRows) -> bool {
        let is_it = |last: &Link| {
            last.output.tensor == rows.tensor.owner() && last.output.coincides_with(rows)
        };
        self.links.last().is_some_and(is_it)
    }

    /// Whether the links of `next` can be added to this chain.
    pub fn leads_to(&self, next: &Self) -> bool {
        self.ends_in(&next.source) && next.links.iter().all(|link| self.can_take(link))
    }

    /// ggml gives a node memory that earlier ones are done with, but a chain's rows are at
    /// different links at one time. So no row may touch memory that another row uses.
    fn can_take(&self, link: &Link) -> bool {
        let outputs = || self.links.iter().map(|it| &it.output);
        let others = self.links.iter().chain([link]).filter_map(Link::other_rows);
        (link.output.width, link.output.count) == (self.source.width, self.source.count)
            && !outputs().chain(others).chain([&self.source]).any(|it| it.crosses(&link.output))
            && !link.other_rows().is_some_and(|other| outputs().any(|it| it.crosses(other)))
    }

    /// Takes one row through the links, and leaves its result in `values`.
    ///
    /// # Safety
    /// The chain's node is running, and no other thread has this row.
    pub unsafe fn run(&self, instructions: Instructions, row: usize, values: &mut [f32]) {
        // SAFETY: no other row writes to memory that this one uses, as `can_take` has seen to, and
        // each borrow ends before the next write.
        unsafe {
            values.copy_from_slice(self.source.row(row));
            for link in &self.links {
                let other = match &link.other {
                    Other::None => &[],
                    Other::Rows(rows) => rows.row(row),
                    Other::Turns(turns) => {
                        let width = turns.len() / self.source.count;
                        &turns[row * width..][..width]
                    }
                };
                instructions.apply(link.operation, values, other);
                if link.is_stored {
                    link.output.write(row, values);
                }
            }
        }
    }
}

fn operation_of(node: Tensor) -> Option<RowOperation> {
    let parameters = node.parameters();
    let [first, second, ..] = parameters;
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
        _ => return None,
    };
    unset(&parameters[known..]).then_some(operation)
}
