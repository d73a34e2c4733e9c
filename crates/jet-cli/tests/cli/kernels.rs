//! Jet's kernels against llama.cpp's, with the hook's counts as proof of which ones ran.

use std::path::{Path, PathBuf};

use assert_cmd::Command;
use jet_testkit::{Tiny, real_model, tiny_model};

use crate::equivalence::{assert_close, requests, weights};
use crate::fixtures::{Folder, labelled_table};
use crate::support::{Run, jet};

/// The products and the attention nodes that a run with `--verbose` gave to Jet's kernels.
#[track_caller]
pub fn swapped(run: &Run) -> (u64, u64) {
    let line = run.stderr.lines().find_map(|line| line.strip_prefix("kernels: swapped "));
    let words = line.expect("the counts are logged").split(' ');
    let counts: Vec<u64> = words.filter_map(|word| word.parse().ok()).collect();
    let [products, attention] = counts[..] else { panic!("{counts:?} are not two counts") };
    (products, attention)
}

/// Two threads, so that they share each node's output.
fn on_cpu(subcommand: &str, model: &Path, kernels: &str) -> Command {
    let mut command = jet();
    command.args([subcommand, "--verbose", "--backend", "cpu", "--threads", "2", "--model-path"]);
    command.arg(model).env("JET_KERNELS", kernels);
    command
}

/// Every weight, and what was swapped.
fn judge(model: &Path, kernels: &str, flags: &[&str]) -> (Vec<f64>, (u64, u64)) {
    // From a file, since a pipe's timing would decide the batches, and with them llama.cpp's
    // rounding.
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, requests()).unwrap();
    let mut command = on_cpu("judge", model, kernels);
    let run = Run::expect(command.arg("--input").arg(input.path()).args(flags), 0);
    (weights(&run.lines()), swapped(&run))
}

fn q8_0_model() -> PathBuf {
    real_model("smollm2-135m:q8_0").model
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
fn jets_q8_0_kernels_agree_with_llama_cpps() {
    let (stock, counts) = judge(&q8_0_model(), "stock", &[]);
    assert_eq!(counts, (0, 0));
    // With no choice made, users get the fastest.
    for kernels in ["", "avx2"] {
        let (own, (products, attention)) = judge(&q8_0_model(), kernels, &[]);
        assert!(attention > 0 && products > attention, "{kernels:?}: {products}, {attention}");
        assert_eq!(own.len(), stock.len());
        // llama.cpp rounds activations to 8 bits, which alone moves a weight by a few hundredths.
        assert!(own.iter().zip(&stock).all(|(a, b)| (a - b).abs() < 0.04), "{own:?}\n{stock:?}");
    }
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
fn the_share_of_the_kernels_is_reported() {
    let share = |model: &Path, settings: &str| {
        let settings = format!("--backend cpu {settings}");
        crate::equivalence::judge(model, &requests(), &settings).1["x_kernel_share"]
            .as_f64()
            .unwrap()
    };
    assert_eq!(share(&q8_0_model(), ""), 1.0);
    assert_eq!(share(&q8_0_model(), "JET_KERNELS=stock"), 0.0);
    assert_eq!(share(&tiny_model(Tiny::Qwen3Moe), ""), 1.0);
    assert_eq!(share(&tiny_model(Tiny::GptOss), ""), 1.0);
    // llama.cpp rotates what goes into a quantised cache, by a transform of its own.
    assert!((0.9..1.0).contains(&share(&q8_0_model(), "--kv-cache-type q8_0")));
}

#[test]
#[cfg_attr(not(all(target_arch = "x86_64", target_os = "linux")), ignore = "weights stay mapped")]
fn weights_are_packed_for_good_only_if_passes_go_on_and_that_changes_no_answer() {
    let run = |flags: &[&str]| {
        let mut command = on_cpu("judge", &q8_0_model(), "");
        let run = Run::expect(command.args(flags).write_stdin(requests()), 0);
        let kept = run.stderr.lines().find_map(|line| line.strip_prefix("kernels: kept "));
        (weights(&run.lines()), kept.unwrap().to_owned())
    };
    let (few, many) = (run(&[]), run(&["--micro-batch", "3"]));
    assert_eq!(few.0, many.0);
    // The last three matrices are used only by the few passes that are read.
    assert_eq!([few.1, many.1], ["0 of 210 matrices packed", "207 of 210 matrices packed"]);
    assert_eq!(run(&["--micro-batch", "3", "--no-mmap"]), (few.0, "0 of 0 matrices packed".into()));
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
fn on_unquantised_weights_jets_kernels_agree_closely_with_llama_cpps() {
    let tiny = Tiny::ALL.map(tiny_model);
    for model in tiny.into_iter().chain([real_model("smollm2-135m:f16").model]) {
        let name = model.display().to_string();
        let (own, (_, attention)) = judge(&model, "jet", &[]);
        let (stock, counts) = judge(&model, "stock", &[]);
        assert!(attention > 0, "{name}");
        assert_eq!(counts, (0, 0), "{name}");
        assert_close(&own, &stock, &name);
    }
}

/// llama.cpp's own kernels stand in for a GPU, on which Jet's do not run either.
#[test]
fn without_jets_kernels_the_graph_gets_a_callback_only_once_it_is_tapped() {
    let folder = Folder::with(&[("in.csv", &labelled_table(24))]);
    let callbacks = |subcommand, flags: &str| {
        let command = on_cpu(subcommand, &tiny_model(Tiny::Llama), "stock");
        let flags = format!("in.csv --question Late? --label-column q {flags}");
        let log = folder.run(command, &flags, 0).stderr;
        let lines = log.lines().filter_map(|line| line.strip_prefix("graph: callback "));
        lines.map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(callbacks("eval", ""), ["not set"]);
    assert_eq!(callbacks("learn", "-o profile.json")[..2], ["not set", "set"]);
}

#[cfg(feature = "vision")]
#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "there are no kernels for this processor")]
fn the_image_projector_gets_jets_attention_too() {
    use crate::vision::{RED, about_colour, base64, png};

    let (model, projector) = jet_testkit::tiny_vision_pair();
    let judge = |kernels, images: &[serde_json::Value]| {
        let mut command = on_cpu("judge-multimodal", &model, kernels);
        command.arg("--mmproj-path").arg(&projector);
        let run = Run::expect(command.write_stdin(about_colour(images).to_string()), 0);
        (weights(&run.lines()), swapped(&run))
    };
    let image = [base64(&png(RED, 160, 100)).into()];
    let ((own, own_counts), (stock, stock_counts)) = (judge("jet", &image), judge("stock", &image));
    assert_eq!(stock_counts, (0, 0));
    // The text model has one layer of attention, and an image costs it two more passes. The third
    // node is the projector's.
    assert_eq!(own_counts.1, judge("jet", &[]).1.1 + 3);
    assert_close(&own, &stock, "an image");
}
