//! Puts a plan's steps into the graph, and runs them on ggml's threads.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::sync::Arc;

use jet_kernels::{Activations, Instructions, Workspace};
use llama_cpp_sys_2 as sys;

use super::cell_ages::CellAges;
use super::custom::{Replacer, step_of};
use super::kept_weights::KeptWeights;
use super::plan::{Plan, Verdict};
use super::shared_computation::SharedComputation;
use super::step::Step;
use super::tensor::Tensor;
use crate::kernel_counts::KernelCounter;

/// The swaps of one scheduler, which runs one graph at a time.
pub(super) struct Swaps {
    instructions: Instructions,
    counter: Arc<KernelCounter>,
    kept: Arc<KeptWeights>,
    running: SharedComputation,
    state: UnsafeCell<State>,
}

// SAFETY: the state is used between computations by the scheduler's thread, and within one by the
// thread that makes it. Its tensors are never used after their graph has run.
unsafe impl Sync for Swaps {}
// SAFETY: as for `Sync`.
unsafe impl Send for Swaps {}

#[derive(Default)]
struct State {
    plan: Plan,
    /// Whether the plan is that of nodes that have run, and may be gone.
    is_spent: bool,
    replacer: Option<Replacer>,
    ages: CellAges,
    activations: Activations,
    workspace: Workspace,
}

impl Swaps {
    pub fn new(
        instructions: Instructions,
        counter: Arc<KernelCounter>,
        kept: Arc<KeptWeights>,
    ) -> Self {
        Self {
            instructions,
            counter,
            kept,
            running: SharedComputation::default(),
            state: UnsafeCell::default(),
        }
    }

    /// Begins a new plan with the next node, even if the last graph failed before any step ran.
    ///
    /// # Safety
    /// No graph is running.
    #[cfg(feature = "vision")]
    pub unsafe fn forget_plan(&self) {
        // SAFETY: no computation has the state.
        unsafe { (*self.state.get()).is_spent = true };
    }

    /// # Safety
    /// `node` is the next of a graph on the CPU, and no node is being computed. The nodes since the
    /// last computation will run in order, before `self` moves or goes.
    pub unsafe fn visit(&self, node: *mut sys::ggml_tensor) {
        // SAFETY: no computation has the state, and a plan ends with its graph.
        let (state, Some(node)) = (unsafe { (&mut *self.state.get(), Tensor::new(node)) }) else {
            return;
        };
        if std::mem::take(&mut state.is_spent) {
            state.plan = Plan::default();
        }
        if state.replacer.is_none() {
            state.replacer = Replacer::new(Some(run), std::ptr::from_ref(self).cast());
        }
        let Some(replacer) = &mut state.replacer else { return };
        // SAFETY: the caller has the graph alone.
        unsafe { replacer.restore(node) };
        if !node.has_flag(sys::GGML_TENSOR_FLAG_COMPUTE) {
            return;
        }
        state.ages.see(node);
        let multiplications = multiplications(node);
        let Verdict::Taken { instead_of } = state.plan.add(node, &state.ages) else {
            return self.counter.add_left(multiplications);
        };
        let step = state.plan.steps.len() - 1;
        match &mut state.plan.steps[step].1 {
            Step::Product(product) => {
                product.packed = self.kept.packed(product, self.instructions);
                self.counter.add_product(multiplications);
            }
            Step::Attention(_) => self.counter.add_attention(multiplications),
            Step::Chain(_) | Step::Cast(_) => {}
        }
        // SAFETY: the caller has the graph alone, and the step does the work of both nodes.
        unsafe {
            replacer.replace(node, step);
            instead_of.inspect(|&earlier| replacer.skip(earlier));
        }
    }
}

/// The matrix work that a node stands for. Attention counts every cell, seen or not.
fn multiplications(node: Tensor) -> u64 {
    let sizes = |source| node.source(source).map_or([0; 4], Tensor::sizes);
    let count = match node.operation() {
        sys::GGML_OP_MUL_MAT | sys::GGML_OP_MUL_MAT_ID => node.count() * sizes(0)[0],
        sys::GGML_OP_FLASH_ATTN_EXT => {
            (node.source(0).map_or(0, Tensor::count) + node.count()) * sizes(1)[1]
        }
        _ => 0,
    };
    count as u64
}

unsafe extern "C" fn run(
    node: *mut sys::ggml_tensor,
    thread: c_int,
    threads: c_int,
    swaps: *mut c_void,
) {
    // SAFETY: `visit` gave the node this step. ggml calls this once on each thread, and has a
    // barrier between nodes. Only the one thread that makes the computation borrows the state.
    unsafe {
        let (swaps, Some(node)) = (&*swaps.cast::<Swaps>(), Tensor::new(node)) else { return };
        swaps.running.run(thread, threads, |threads| {
            let State { plan, is_spent, activations, workspace, .. } = &mut *swaps.state.get();
            *is_spent = true;
            let (step, wanted) = (&plan.steps[step_of(node)].1, plan.unread_rows.wanted(node));
            step.computation(
                swaps.instructions,
                wanted,
                activations,
                workspace.for_threads(threads),
            )
        });
    }
}
