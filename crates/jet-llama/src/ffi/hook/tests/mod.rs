//! Graphs with Jet's kernels against the same graphs in ggml alone.

mod graph;

use jet_kernels::Instructions;
use llama_cpp_sys_2 as sys;
use rand::Rng;
use sys::{GGML_TYPE_F16 as F16, GGML_TYPE_F32 as F32};

use self::graph::{Graph, Node, Outcome, run};
use crate::ffi::format::format_of;

const WIDTH: i64 = 64;
const TOKENS: i64 = 37;

/// `tolerance` is a share of the values' root mean square. Returns what Jet's last kernels did.
#[track_caller]
fn assert_agree(seed: u64, tolerance: f32, build: impl Fn(&mut Graph) -> Vec<Node>) -> Outcome {
    let stock = run(seed, None, &build).values;
    let size = (stock.iter().map(|value| value * value).sum::<f32>() / stock.len() as f32).sqrt();
    let outcomes = Instructions::available().into_iter().map(|set| {
        let own = run(seed, Some(set), &build);
        for (at, (own, stock)) in own.values.iter().zip(&stock).enumerate() {
            let is_close = (own - stock).abs() <= tolerance * size.max(stock.abs());
            assert!(is_close, "{}, seed {seed}, value {at}: {own} for {stock}", set.name());
        }
        own
    });
    outcomes.collect::<Vec<_>>().pop().expect("this processor has kernels")
}

#[test]
fn each_format_is_read_as_ggml_writes_it_alone_and_as_experts() {
    for kind in (0..sys::GGML_TYPE_COUNT).filter(|&kind| format_of(kind).is_some()) {
        // Both round activations to 8 bits, in blocks of different lengths.
        let outcome = assert_agree(kind.into(), 0.04, |graph| {
            let (dense, experts) =
                (graph.input(kind, &[512, 37]), graph.input(kind, &[512, 40, 5]));
            let [shared, apart] = [1, 3].map(|rows| graph.input(F32, &[512, rows, TOKENS]));
            let slots: Vec<u8> =
                (0..TOKENS as i32 * 3).flat_map(|at| (at * 2 % 5).to_ne_bytes()).collect();
            let chosen = graph.given(sys::GGML_TYPE_I32, &[3, TOKENS], slots);
            // SAFETY: the shapes fit.
            unsafe {
                let by_experts =
                    |input| sys::ggml_mul_mat_id(graph.context, experts, input, chosen);
                vec![
                    sys::ggml_mul_mat(graph.context, dense, apart),
                    by_experts(shared),
                    by_experts(apart),
                ]
            }
        });
        assert_eq!(outcome.kernel_share, 1.0, "type {kind}");
    }
}

/// One node of a kind that the hook takes, over `a` and perhaps `b`, which are `WIDTH` by `TOKENS`.
fn node(graph: &mut Graph, kind: usize, a: Node, b: Node) -> Node {
    let context = graph.context;
    // SAFETY: the shapes fit.
    unsafe {
        let heads = |rows| sys::ggml_reshape_3d(context, rows, WIDTH / 2, 2, TOKENS);
        match kind {
            0 => sys::ggml_add(context, a, b),
            1 => sys::ggml_mul(context, a, graph.input(F32, &[WIDTH])),
            2 => sys::ggml_scale_bias(context, a, 0.7, 0.1),
            3 => sys::ggml_rms_norm(context, a, 1e-2),
            4 => sys::ggml_norm(context, a, 1e-2),
            5 => sys::ggml_silu(context, a),
            6 => sys::ggml_swiglu_split(context, a, sys::ggml_rms_norm(context, b, 1e-2)),
            7 | 8 => {
                let (positions, divisors) = (graph.indexes(99, &[TOKENS]), graph.input(F32, &[12]));
                let (mode, divisors) =
                    if kind == 7 { (0, divisors) } else { (2, std::ptr::null_mut()) };
                sys::ggml_rope_ext(
                    context,
                    heads(a),
                    positions,
                    divisors,
                    24,
                    mode,
                    0,
                    1e3,
                    0.5,
                    0.0,
                    0.9,
                    32.0,
                    1.0,
                )
            }
            9 => {
                let queries = sys::ggml_permute(context, heads(a), 0, 2, 1, 3);
                let [keys, values] = [(); 2].map(|()| graph.input(F16, &[WIDTH / 2, 5, 1]));
                sys::ggml_flash_attn_ext(
                    context,
                    queries,
                    keys,
                    values,
                    std::ptr::null_mut(),
                    0.05,
                    0.0,
                    0.0,
                )
            }
            10 => sys::ggml_gelu(context, a),
            11 => sys::ggml_geglu_split(context, a, b),
            13 => sys::ggml_swiglu_oai(context, a, b, 1.702, 0.8),
            _ => sys::ggml_mul_mat(context, graph.input(F32, &[WIDTH, WIDTH]), a),
        }
    }
}

#[test]
fn each_operation_agrees_and_is_left_alone_with_any_parameter_that_is_not_understood() {
    // For each kind of node, the first of the parameters that mean nothing to the hook.
    for (kind, known) in [0, 0, 2, 1, 1, 1, 2, 11, 11, 4, 1, 2, 2, 4].into_iter().enumerate() {
        let with = |unknown: Option<usize>| {
            move |graph: &mut Graph| {
                let [a, b] = [(); 2].map(|()| graph.input(F32, &[WIDTH, TOKENS]));
                let node = node(graph, kind, a, b);
                // SAFETY: the node is live, and ggml's own kernels take 2 in any of these places.
                unknown.inspect(|&at| unsafe { (*node).op_params[at] = 2 });
                vec![node]
            }
        };
        // ggml's GELU is a table of 16-bit floats, and its attention adds up in them.
        let tolerance = if (9..12).contains(&kind) { 5e-3 } else { 1e-4 };
        assert_eq!(assert_agree(1, tolerance, with(None)).taken, [true], "kind {kind}");
        for unknown in known..16 {
            let outcome = run(1, Instructions::available().pop(), with(Some(unknown)));
            assert_eq!(outcome.taken, [false], "kind {kind}, parameter {unknown}");
        }
    }
}

#[test]
fn a_hint_and_a_soft_cap_are_left_to_ggml_and_counted_so() {
    let outcome = assert_agree(1, 1e-4, |graph| {
        let [a, b] = [(); 2].map(|()| graph.input(F32, &[WIDTH, TOKENS]));
        let [plain, hinted, capped] = [12, 12, 9].map(|kind| node(graph, kind, a, b));
        // SAFETY: the nodes are live.
        unsafe {
            sys::ggml_mul_mat_set_hint(hinted, sys::GGML_HINT_SRC0_IS_HADAMARD);
            (*capped).op_params[2] = 0.1f32.to_bits().cast_signed();
        }
        vec![plain, hinted, capped]
    });
    assert_eq!(outcome.taken, [true, false, false]);
    assert_eq!(outcome.kernel_share, 64.0 / (64.0 + 64.0 + 10.0));
}

/// If a node were taken for one token and left for several, that token's bits would differ.
#[test]
fn heads_within_a_wider_row_are_taken_for_any_number_of_tokens() {
    for (tokens, sequences) in [(1, 1), (1, 3), (5, 1), (5, 3)] {
        let outcome = assert_agree(1, 1e-4, |graph| {
            let (context, wide) = (graph.context, graph.input(F32, &[5 * WIDTH, 7, sequences]));
            // SAFETY: the view lies within its tensor, and the shapes fit.
            unsafe {
                let [float, token, sequence, _] = (*wide).nb;
                let head = WIDTH as usize * float;
                let heads = sys::ggml_view_4d(
                    context, wide, WIDTH, 3, tokens, sequences, head, token, sequence, head,
                );
                [3, 5, 12].map(|kind| node(graph, kind, heads, heads)).to_vec()
            }
        });
        assert_eq!(outcome.taken, [true; 3], "{tokens} tokens, {sequences} sequences");
    }
}

#[test]
fn sinks_and_the_parts_of_a_recurrent_layer_agree_for_any_number_of_tokens() {
    for (tokens, sequences) in [(1, 1), (1, 3), (5, 1), (5, 3)] {
        let outcome = assert_agree(1, 5e-3, |graph| {
            let context = graph.context;
            let [before, new, filter] = [
                [3, 6 * WIDTH + 5, sequences],
                [6 * WIDTH + 5, tokens, sequences],
                [4, 6 * WIDTH + 5, 1],
            ]
            .map(|sizes| graph.input(F32, &sizes));
            let [decays, betas] = [(); 2].map(|()| graph.input(F32, &[1, 4, tokens, sequences]));
            let states = graph.input(F32, &[WIDTH, WIDTH, 4, sequences]);
            let [rows, sinks] = [&[WIDTH, TOKENS][..], &[2]].map(|sizes| graph.input(F32, sizes));
            let attention = node(graph, 9, rows, rows);
            // SAFETY: the views lie within their tensor, and the shapes fit.
            unsafe {
                sys::ggml_flash_attn_ext_add_sinks(attention, sinks);
                let signals =
                    sys::ggml_concat(context, before, sys::ggml_transpose(context, new), 0);
                let convolved = sys::ggml_ssm_conv(context, signals, filter);
                let mixed = sys::ggml_scale(context, convolved, 0.2);
                let [float, token, sequence, _] = (*mixed).nb;
                let head = WIDTH as usize * float;
                let [queries, keys, values] = [(0, 2), (1, 2), (2, 4)].map(|(first, heads)| {
                    sys::ggml_view_4d(
                        context,
                        mixed,
                        WIDTH,
                        heads,
                        tokens,
                        sequences,
                        head,
                        token,
                        sequence,
                        first * head,
                    )
                });
                let net = sys::ggml_gated_delta_net(
                    context, queries, keys, values, decays, betas, states, 1,
                );
                vec![attention, signals, convolved, net]
            }
        });
        assert_eq!(outcome.taken, [true; 4], "{tokens} tokens, {sequences} sequences");
    }
}

#[test]
fn large_nodes_without_a_kernel_run_on_ggmls_threads_and_give_its_bits() {
    let outcome = assert_agree(1, 0.0, |graph| {
        let context = graph.context;
        let weights = graph.input(sys::GGML_TYPE_Q2_K, &[256, 512]);
        let [one, many, wide] = [1, TOKENS, 2048].map(|rows| graph.input(F32, &[256, rows]));
        // SAFETY: the shapes fit.
        let [few, many] = [one, many].map(|it| unsafe { sys::ggml_mul_mat(context, weights, it) });
        // SAFETY: any tensor of floats will do.
        vec![few, many, unsafe { sys::ggml_tanh(context, wide) }]
    });
    assert_eq!((outcome.taken, outcome.kernel_share), (vec![false, true, true], 0.0));
}

#[test]
fn experts_that_lead_only_to_picked_rows_skip_the_other_tokens() {
    let build = |graph: &mut Graph| {
        let (context, rows) = (graph.context, graph.input(F32, &[WIDTH, 1, TOKENS]));
        let [up, down] = [(); 2].map(|()| graph.input(F32, &[WIDTH, WIDTH, 2]));
        let slots = (0..TOKENS as i32 * 2).flat_map(|at| ((at + at / 2) % 2).to_ne_bytes());
        let chosen = graph.given(sys::GGML_TYPE_I32, &[2, TOKENS], slots.collect());
        let (bias, picked) = (graph.input(F32, &[WIDTH, 2]), graph.indexes(TOKENS as i32, &[1]));
        // SAFETY: the views lie within their tensor, and the shapes fit.
        unsafe {
            let up = sys::ggml_mul_mat_id(context, up, rows, chosen);
            let inner = sys::ggml_add_id(context, up, bias, chosen);
            let both = sys::ggml_mul_mat_id(context, down, inner, chosen);
            let [_, slot, token, _] = (*both).nb;
            let [a, b] =
                [0, slot].map(|at| sys::ggml_view_2d(context, both, WIDTH, TOKENS, token, at));
            [sys::ggml_get_rows(context, sys::ggml_add(context, a, b), picked), up]
        }
    };
    assert_agree(1, 1e-4, |graph| build(graph)[..1].to_vec());
    // No node reads an output of the graph, so this one shows what was skipped.
    let values = run(1, Instructions::available().pop(), |graph| build(graph).to_vec()).values;
    let computed = values.iter().filter(|&&value| value != 0.0).count();
    assert_eq!(computed, 3 * WIDTH as usize);
}

#[test]
fn a_cast_of_rows_in_any_order_gives_ggmls_bits() {
    assert_agree(1, 0.0, |graph| {
        let (context, heads) = (graph.context, graph.input(F32, &[72, 3, TOKENS]));
        // SAFETY: any tensor of floats can be permuted and cast.
        unsafe {
            let halves =
                sys::ggml_cast(context, sys::ggml_permute(context, heads, 0, 2, 1, 3), F16);
            vec![sys::ggml_cast(context, halves, F32)]
        }
    });
}

/// Fusions, shared inputs, stores that are left out and picked rows, over memory that ggml reuses.
#[test]
fn any_graph_gives_what_ggml_does() {
    for seed in 0..300 {
        assert_agree(seed, 1e-2, |graph| {
            let context = graph.context;
            let mut made = vec![graph.input(F32, &[WIDTH, TOKENS])];
            let earlier = |graph: &mut Graph, made: &[Node]| match graph.random.random_bool(0.7) {
                true => made[made.len() - 1],
                false => made[graph.random.random_range(0..made.len())],
            };
            // SAFETY: every node that is made has the same shape, and the views lie within theirs.
            unsafe {
                for _ in 0..graph.random.random_range(2..25) {
                    let (a, b) =
                        (earlier(graph, &made), made[graph.random.random_range(0..made.len())]);
                    let next = match graph.random.random_range(0..18) {
                        // Jet has no kernel for this, and the next shifts where rows lie in memory.
                        10 => sys::ggml_tanh(context, a),
                        11 => {
                            let wide =
                                sys::ggml_scale(context, sys::ggml_concat(context, a, b, 0), 0.9);
                            let half =
                                sys::ggml_view_2d(context, wide, WIDTH, TOKENS, (*wide).nb[1], 64);
                            sys::ggml_add(context, sys::ggml_rms_norm(context, half, 1e-2), b)
                        }
                        12.. => node(graph, 12, sys::ggml_rms_norm(context, a, 1e-2), b),
                        9 => node(graph, 9, sys::ggml_rms_norm(context, a, 1e-2), b),
                        kind => node(graph, kind, a, b),
                    };
                    made.push(sys::ggml_reshape_2d(context, next, WIDTH, TOKENS));
                }
                let picked = sys::ggml_get_rows(
                    context,
                    made[made.len() - 1],
                    graph.indexes(TOKENS as i32, &[4]),
                );
                let also = made[graph.random.random_range(0..made.len())];
                let later = graph.random.random_bool(0.5).then(|| node(graph, 12, also, also));
                [picked].into_iter().chain(later).collect()
            }
        });
    }
}
