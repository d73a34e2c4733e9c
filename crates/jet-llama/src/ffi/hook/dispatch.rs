//! Replaces a graph's nodes with a plan's steps, and runs those as ggml comes to them.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::sync::Arc;

use jet_core::Error;
use jet_kernels::{Activations, Instructions};
use llama_cpp_sys_2 as sys;

use super::counter::KernelCounter;
use super::custom::{CustomOps, step_of};
use super::packed_weights::PackedWeights;
use super::plan::{Assignment, Plan};
use super::step::Step;
use super::tensor::Tensor;
use super::write_order::WriteOrder;
use crate::ffi::workers::Workers;

/// What the hooks of a model's contexts and of its image projector share.
pub(in crate::ffi) struct ModelKernels {
    /// None if the model runs on llama.cpp's kernels.
    instructions: Option<Instructions>,
    pub counter: KernelCounter,
    pub workers: Workers,
    packed: PackedWeights,
}

impl ModelKernels {
    pub fn new(
        instructions: Option<Instructions>,
        threads: usize,
        model_bytes: u64,
    ) -> Result<Self, Error> {
        let (counter, packed) = (KernelCounter::default(), PackedWeights::new(model_bytes));
        let workers = Workers::start(threads, instructions.is_some())?;
        Ok(Self { instructions, counter, workers, packed })
    }
}

/// Serves one scheduler, which runs one graph at a time.
pub(super) struct Dispatcher {
    instructions: Instructions,
    model: Arc<ModelKernels>,
    state: UnsafeCell<State>,
}

// SAFETY: the state is used by the scheduler's thread alone, which also runs
// the graph. Its tensors are never used after their graph has run.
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
}

impl Dispatcher {
    /// None if the model runs on llama.cpp's kernels.
    pub fn new(model: &Arc<ModelKernels>) -> Option<Self> {
        let state = UnsafeCell::default();
        Some(Self { instructions: model.instructions?, model: model.clone(), state })
    }

    /// Begins a new plan with the next node, even if the last graph failed before any step ran.
    ///
    /// # Safety
    /// No graph is running.
    #[cfg(feature = "vision")]
    pub unsafe fn forget_plan(&self) {
        // SAFETY: no step has the state.
        unsafe { (*self.state.get()).has_run = true };
    }

    /// # Safety
    /// `node` is the next of a graph on the CPU, and no node is being computed. The nodes since the
    /// last step ran will run in order, before `self` moves or goes.
    pub unsafe fn visit(&self, node: *mut sys::ggml_tensor) {
        // SAFETY: no step has the state, and a plan ends with its graph.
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
        let multiplications = node.multiplications();
        let Assignment::Jet { instead_of } = state.plan.add(node, &state.write_order) else {
            return self.model.counter.add_left(multiplications);
        };
        let step = state.plan.steps.len() - 1;
        match &mut state.plan.steps[step].1 {
            Step::Product(product) => {
                let pool = &mut self.model.workers.pool();
                product.packed = self.model.packed.get(product, self.instructions, pool);
                self.model.counter.add_product(multiplications);
            }
            Step::Attention(_) => self.model.counter.add_attention(multiplications),
            Step::Stock(_) => self.model.counter.add_left(multiplications),
            _ => {}
        }
        // SAFETY: the caller has the graph alone, and the step does the work of both nodes.
        unsafe {
            custom_ops.replace(node, step);
            instead_of.inspect(|&earlier| custom_ops.skip(earlier));
        }
    }
}

unsafe extern "C" fn run(node: *mut sys::ggml_tensor, thread: c_int, _: c_int, this: *mut c_void) {
    // SAFETY: `visit` gave the node this step, and only the scheduler's thread is ggml's first.
    unsafe {
        let (0, Some(node)) = (thread, Tensor::new(node)) else { return };
        let Dispatcher { instructions, model, state } = &*this.cast::<Dispatcher>();
        let State { plan, has_run, activations, .. } = &mut *state.get();
        *has_run = true;
        let (step, wanted) = (&plan.steps[step_of(node)].1, plan.output_rows.wanted(node));
        step.run(*instructions, wanted, activations, &model.workers);
    }
}
