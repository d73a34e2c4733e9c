//! Small ggml graphs, run by a scheduler as llama.cpp's are.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use jet_kernels::Instructions;
use llama_cpp_sys_2 as sys;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::super::dispatch::{Dispatcher, ModelKernels};

pub type Node = *mut sys::ggml_tensor;

const MOST_NODES: usize = 512;

pub struct Graph {
    pub context: *mut sys::ggml_context,
    /// The same for every graph of one seed.
    pub random: ChaCha8Rng,
    inputs: Vec<(Node, Vec<u8>)>,
}

pub struct Outcome {
    pub values: Vec<f32>,
    /// Whether Jet ran each of the outputs.
    pub taken: Vec<bool>,
    pub kernel_share: f64,
}

impl Graph {
    /// Random weights or activations, which are about one in size.
    pub fn input(&mut self, kind: sys::ggml_type, sizes: &[i64]) -> Node {
        let count = sizes.iter().product::<i64>();
        let values: Vec<f32> = (0..count).map(|_| self.random.random_range(-1.0..1.0)).collect();
        // SAFETY: the bytes have the size that ggml gives for these values in this type.
        let bytes = unsafe {
            let mut bytes = vec![0u8; sys::ggml_row_size(kind, count)];
            let (from, to) = (values.as_ptr(), bytes.as_mut_ptr().cast());
            sys::ggml_quantize_chunk(kind, from, to, 0, count / sizes[0], sizes[0], null());
            bytes
        };
        self.given(kind, sizes, bytes)
    }

    /// Random numbers below `limit`.
    pub fn indexes(&mut self, limit: i32, sizes: &[i64]) -> Node {
        let count = sizes.iter().product::<i64>();
        let bytes = (0..count).flat_map(|_| self.random.random_range(0..limit).to_ne_bytes());
        let bytes = bytes.collect();
        self.given(sys::GGML_TYPE_I32, sizes, bytes)
    }

    pub fn given(&mut self, kind: sys::ggml_type, sizes: &[i64], bytes: Vec<u8>) -> Node {
        // SAFETY: the context is live, and the sizes come with their count.
        let tensor = unsafe {
            let tensor =
                sys::ggml_new_tensor(self.context, kind, sizes.len() as i32, sizes.as_ptr());
            sys::ggml_set_input(tensor);
            tensor
        };
        self.inputs.push((tensor, bytes));
        tensor
    }
}

/// Runs the graph whose outputs `build` gives, twice over, on Jet's kernels or on ggml's.
pub fn run(
    seed: u64,
    kernels: Option<Instructions>,
    build: impl FnOnce(&mut Graph) -> Vec<Node>,
) -> Outcome {
    crate::ffi::library::start().unwrap();
    let model = Arc::new(ModelKernels::new(kernels, 2, 0).unwrap());
    let dispatcher = Dispatcher::new(&model);
    // SAFETY: everything is made, used and freed here, and each copy has its tensor's size.
    unsafe {
        let mem_size = MOST_NODES * sys::ggml_tensor_overhead() + sys::ggml_graph_overhead();
        let context = sys::ggml_init(sys::ggml_init_params {
            mem_size,
            mem_buffer: null_mut(),
            no_alloc: true,
        });
        let mut graph =
            Graph { context, random: ChaCha8Rng::seed_from_u64(seed), inputs: Vec::new() };
        let (outputs, nodes) = (build(&mut graph), sys::ggml_new_graph(context));
        for &output in &outputs {
            sys::ggml_set_output(output);
            sys::ggml_build_forward_expand(nodes, output);
        }
        let mut backend = sys::ggml_backend_cpu_init();
        sys::ggml_backend_cpu_set_n_threads(backend, 1);
        let scheduler =
            sys::ggml_backend_sched_new(&mut backend, null_mut(), 1, MOST_NODES, false, false);
        if let Some(dispatcher) = &dispatcher {
            let dispatcher = std::ptr::from_ref(dispatcher).cast_mut().cast();
            sys::ggml_backend_sched_set_eval_callback(scheduler, Some(visit), dispatcher);
        }
        assert!(sys::ggml_backend_sched_alloc_graph(scheduler, nodes));
        for _ in 0..2 {
            for (tensor, bytes) in graph.inputs.iter().filter(|(it, _)| !(**it).data.is_null()) {
                sys::ggml_backend_tensor_set(*tensor, bytes.as_ptr().cast(), 0, bytes.len());
            }
            assert_eq!(
                sys::ggml_backend_sched_graph_compute(scheduler, nodes),
                sys::GGML_STATUS_SUCCESS
            );
        }
        let floats = |&it: &Node| {
            std::slice::from_raw_parts((*it).data.cast::<f32>(), sys::ggml_nelements(it) as usize)
        };
        let values = outputs.iter().flat_map(floats).copied().collect();
        let taken = outputs.iter().map(|&it| (*it).op == sys::GGML_OP_CUSTOM).collect();
        sys::ggml_backend_sched_free(scheduler);
        sys::ggml_backend_free(backend);
        sys::ggml_free(context);
        Outcome { values, taken, kernel_share: model.counter.share() }
    }
}

unsafe extern "C" fn visit(node: Node, _: bool, dispatcher: *mut c_void) -> bool {
    // SAFETY: the scheduler shows the nodes in order, and the dispatcher outlives it.
    unsafe { (*dispatcher.cast::<Dispatcher>()).visit(node) };
    false
}
