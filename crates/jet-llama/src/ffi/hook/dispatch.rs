//! Replaces a graph's nodes with a plan's steps, and runs those on ggml's threads.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::sync::Arc;

use jet_kernels::{Activations, Instructions, Workspace};
use llama_cpp_sys_2 as sys;

use super::counter::KernelCounter;
use super::custom::{CustomOps, step_of};
use super::packed_weights::PackedWeights;
use super::plan::{Assignment, Plan};
use super::shared_computation::SharedComputation;
use super::step::Step;
use super::tensor::Tensor;
use super::write_order::WriteOrder;

/// What the hooks of a model's contexts and of its image projector share.
pub(in crate::ffi) struct ModelKernels {
    /// None if the model runs on llama.cpp's kernels.
    instructions: Option<Instructions>,
    pub counter: KernelCounter,
    packed: PackedWeights,
}

impl ModelKernels {
    pub fn new(instructions: Option<Instructions>, model_bytes: u64) -> Self {
        let (counter, packed) = (KernelCounter::default(), PackedWeights::new(model_bytes));
        Self { instructions, counter, packed }
    }
}

/// Serves one scheduler, which runs one graph at a time.
pub(super) struct Dispatcher {
    instructions: Instructions,
    model: Arc<ModelKernels>,
    running: SharedComputation,
    state: UnsafeCell<State>,
}

// SAFETY: the state is used between computations by the scheduler's thread, and within one by the
// thread that makes it. Its tensors are never used after their graph has run.
unsafe impl Sync for Dispatcher {}
// SAFETY: as for `Sync`.
unsafe impl Send for Dispatcher {}

#[derive(Default)]
struct State {
    plan: Plan,
    /// Whether the plan is that of nodes that have run, and may be gone.
    has_run: bool,
    custom_ops: Option<CustomOps>,
    write_order: WriteOrder,
    activations: Activations,
    workspace: Workspace,
}

impl Dispatcher {
    /// None if the model runs on llama.cpp's kernels.
    pub fn new(model: &Arc<ModelKernels>) -> Option<Self> {
        let (running, state) = Default::default();
        Some(Self { instructions: model.instructions?, model: model.clone(), running, state })
    }

    /// Begins a new plan with the next node, even if the last graph failed before any step ran.
    ///
    /// # Safety
    /// No graph is running.
    #[cfg(feature = "vision")]
    pub unsafe fn forget_plan(&self) {
        // SAFETY: no computation has the state.
        unsafe { (*self.state.get()).has_run = true };
    }

    /// # Safety
    /// `node` is the next of a graph on the CPU, and no node is being computed. The nodes since the
    /// last computation will run in order, before `self` moves or goes.
    pub unsafe fn visit(&self, node: *mut sys::ggml_tensor) {
        // SAFETY: no computation has the state, and a plan ends with its graph.
        let (state, Some(node)) = (unsafe { (&mut *self.state.get(), Tensor::new(node)) }) else {
            return;
        };
        if std::mem::take(&mut state.has_run) {
            state.plan = Plan::default();
        }
        if state.custom_ops.is_none() {
            state.custom_ops = CustomOps::new(Some(run), std::ptr::from_ref(self).cast());
        }
        let Some(custom_ops) = &mut state.custom_ops else { return };
        // SAFETY: the caller has the graph alone.
        unsafe { custom_ops.restore(node) };
        if !node.is_computed() {
            return;
        }
        state.write_order.see(node);
        let multiplications = multiplications(node);
        let Assignment::Jet { instead_of } = state.plan.add(node, &state.write_order) else {
            return self.model.counter.add_left(multiplications);
        };
        let step = state.plan.steps.len() - 1;
        match &mut state.plan.steps[step].1 {
            Step::Product(product) => {
                product.packed = self.model.packed.get(product, self.instructions);
                self.model.counter.add_product(multiplications);
            }
            Step::Attention(_) => self.model.counter.add_attention(multiplications),
            Step::Fusion(_) | Step::Cast(_) => {}
        }
        // SAFETY: the caller has the graph alone, and the step does the work of both nodes.
        unsafe {
            custom_ops.replace(node, step);
            instead_of.inspect(|&earlier| custom_ops.skip(earlier));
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
    dispatcher: *mut c_void,
) {
    // SAFETY: `visit` gave the node this step. ggml calls this once on each thread, and has a
    // barrier between nodes. Only the one thread that makes the computation borrows the state.
    unsafe {
        let (dispatcher, Some(node)) = (&*dispatcher.cast::<Dispatcher>(), Tensor::new(node))
        else {
            return;
        };
        dispatcher.running.run(thread, threads, |threads| {
            let State { plan, has_run, activations, workspace, .. } = &mut *dispatcher.state.get();
            *has_run = true;
            let (step, wanted) = (&plan.steps[step_of(node)].1, plan.output_rows.wanted(node));
            step.computation(
                dispatcher.instructions,
                wanted,
                activations,
                workspace.for_threads(threads),
            )
        });
    }
}
