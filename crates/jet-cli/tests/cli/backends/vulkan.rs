//! The Vulkan build against the CPU, on whatever Vulkan device there is.

use std::path::Path;

use assert_cmd::Command;
use jet_testkit::{Tiny, tiny_model};
use serde_json::Value;

use crate::equivalence::{assert_close, requests, weights};
use crate::fixtures::Folder;
use crate::support::{Run, assert_contains, jet_with_model};
use crate::training_rows;

/// A weight near zero would hide a wrong score, so each token is compared as well.
const LOGPROB_TOLERANCE: f64 = 0.05;

fn judge(kind: Tiny) -> Command {
    explained("judge", &tiny_model(kind), requests())
}

fn explained(subcommand: &str, model: &Path, input: String) -> Command {
    let mut command = jet_with_model(subcommand, model);
    // Otherwise the pipe's timing would decide the batches, and with them the rounding.
    command.args(["--explain", "--verbose", "--batch-requests", "1"]).write_stdin(input);
    command
}

fn logprobs(responses: &[Value]) -> Vec<f64> {
    let answers = responses.iter().flat_map(|line| line["answers"].as_object().unwrap().values());
    let candidates = answers.flat_map(|one| one["x_explain"]["candidates"].as_array().unwrap());
    let tokens = candidates.flat_map(|candidate| candidate["logprobs"].as_array().unwrap());
    tokens.map(|logprob| logprob.as_f64().unwrap()).collect()
}

fn largest_gap(runs: [&Run; 2], numbers: fn(&[Value]) -> Vec<f64>) -> f64 {
    let [left, right] = runs.map(|run| numbers(&run.lines()));
    assert!(!left.is_empty() && left.len() == right.len(), "{left:?}\n{right:?}");
    left.iter().zip(right).map(|(left, right)| (left - right).abs()).fold(0.0, f64::max)
}

/// Runs the command on the CPU and then on Vulkan with each set of flags, and returns the logs.
/// Each set comes with how many of the three layers llama.cpp must say that it offloaded.
fn assert_agrees(command: impl Fn() -> Command, placements: &[(&str, u32)]) -> Vec<String> {
    let cpu = Run::expect(command().args(["--backend", "cpu"]), 0);
    let check = |&(flags, layers): &(&str, u32)| {
        let gpu =
            Run::expect(command().args(["--backend", "vulkan"]).args(flags.split_whitespace()), 0);
        assert_contains(&gpu.stderr, &format!("offloaded {layers}/3 layers to GPU"));
        assert_contains(&gpu.stderr, &format!("{layers} of 3 layers offloaded"));
        assert_eq!(gpu.stderr.contains("Vulkan0 model buffer size"), layers > 0, "{flags}");
        let [weight, logprob] = [weights, logprobs].map(|of| largest_gap([&cpu, &gpu], of));
        println!("[{flags}] largest gaps: weight {weight:.5}, log-probability {logprob:.5}");
        assert_close(&weights(&gpu.lines()), &weights(&cpu.lines()), flags);
        assert!(logprob <= LOGPROB_TOLERANCE, "{flags}");
        gpu.stderr
    };
    placements.iter().map(check).collect()
}

#[test]
fn a_dense_model_agrees_with_the_cpu() {
    let placements = [("", 3), ("--gpu-layers 2 --no-mmap", 2), ("--gpu-layers 0", 0)];
    assert_agrees(|| judge(Tiny::Qwen3), &placements);
}

#[test]
fn a_hybrid_model_agrees_with_the_cpu() {
    let placements = [("", 3), ("--gpu-layers 2", 2), ("--max-sequences 2", 3)];
    assert_agrees(|| judge(Tiny::Qwen35), &placements);
}

#[test]
fn each_kind_of_decision_model_agrees_with_the_cpu() {
    for kind in crate::decision_models::KINDS {
        let model = jet_testkit::TinyModel::deciding(kind).build();
        let [cpu, gpu] = ["cpu", "vulkan"].map(|backend| {
            Run::expect(explained("judge", &model, requests()).args(["--backend", backend]), 0)
        });
        assert_contains(&gpu.stderr, "Vulkan0 model buffer size");
        assert_eq!(gpu.stderr.contains("graph: callback set"), kind.head().is_some());
        assert_close(&weights(&gpu.lines()), &weights(&cpu.lines()), &kind.to_string());
    }
}

#[test]
fn a_mixture_of_experts_agrees_with_the_cpu() {
    let placements = [("", 3), ("--cpu-moe-layers 1", 3), ("--gpu-layers 2 --cpu-moe-layers 2", 2)];
    let logs = assert_agrees(|| judge(Tiny::Qwen3Moe), &placements);
    let is_moved = |line: &&str| line.contains("_exps") && line.contains("overridden");
    let moved: Vec<_> = logs.iter().map(|log| log.lines().filter(is_moved).count()).collect();
    assert_eq!(moved, [0, 3, 6], "a layer has three tensors of experts");
}

/// With layers on both devices, the graph has several parts, and the pass must end in any of them.
#[test]
fn a_learned_profile_agrees_with_the_cpu() {
    for (kind, placements) in [
        (Tiny::Qwen3, &["", "--gpu-layers 2"][..]),
        (Tiny::Qwen35, &["", "--gpu-layers 2"]),
        (Tiny::Qwen3Moe, &["", "--cpu-moe-layers 2", "--gpu-layers 2 --cpu-moe-layers 2"]),
    ] {
        let model = tiny_model(kind);
        let (folder, _) = training_rows::learned(&model);
        // An ordinary question between learned ones makes whole passes follow short ones.
        let learned = folder.read("new.jsonl");
        let ordinary = learned.replace("What is wrong?", "What else?");
        folder.write("mixed.jsonl", [learned.as_str(), &ordinary, &learned].concat());
        let flags = "-i mixed.jsonl --batch-requests 12";
        assert_learned_agrees(&folder, || jet_with_model("judge", &model), flags, placements);
        let on_device = "-i rows.jsonl --backend vulkan -o profile.json";
        folder.run(jet_with_model("learn", &model), on_device, 0);
        assert_learned_agrees(&folder, || jet_with_model("judge", &model), "-i new.jsonl", &[""]);
    }
}

#[cfg(feature = "vision")]
#[test]
fn a_profile_learned_from_images_agrees_with_the_cpu() {
    let (folder, command) = training_rows::learned_from_images();
    assert_learned_agrees(&folder, || command("judge-multimodal"), "-i new.csv", &[""]);
}

fn assert_learned_agrees(
    folder: &Folder,
    judge: impl Fn() -> Command,
    flags: &str,
    placements: &[&str],
) {
    let run = |place: &str| {
        let flags = format!("{flags} --profile profile.json --stats stats.json --backend {place}");
        let run = folder.run(judge(), &flags, 0);
        let stats = folder.json("stats.json");
        assert!(stats["x_layers_skipped"].as_f64().unwrap() > 0.0);
        run
    };
    let cpu = run("cpu");
    for placement in placements {
        let gpu = run(&format!("vulkan {placement}"));
        println!("[learned {placement}] largest gap: {:.5}", largest_gap([&cpu, &gpu], weights));
        assert_close(&weights(&gpu.lines()), &weights(&cpu.lines()), placement);
    }
}

#[test]
fn the_softmax_on_the_device_agrees_with_the_hosts() {
    let [device, host] = ["device", "host"].map(|readout| {
        Run::expect(judge(Tiny::Qwen3).args(["--backend", "vulkan"]).env("JET_READOUT", readout), 0)
    });
    assert!(largest_gap([&device, &host], logprobs) <= 1e-3);
}

// With CUDA built in, `auto` might rightly prefer it.
#[cfg(not(feature = "cuda"))]
#[test]
fn auto_takes_the_device_and_falls_back_without_a_driver() {
    assert_contains(&Run::expect(&mut judge(Tiny::Qwen3), 0).stderr, "on Vulkan0");
    let without_driver = || {
        let mut command = judge(Tiny::Qwen3);
        command.env("VK_DRIVER_FILES", "no-such-driver.json").env_remove("GGML_VK_VISIBLE_DEVICES");
        command
    };
    assert_contains(&Run::expect(&mut without_driver(), 0).stderr, "on CPU: 0 of");
    let refused = Run::expect(without_driver().args(["--backend", "vulkan"]), 2);
    assert_contains(&refused.stderr, "no vulkan device was found");
}

#[cfg(feature = "vision")]
#[test]
fn a_vision_pair_agrees_with_the_cpu() {
    let (model, projector) = jet_testkit::tiny_vision_pair();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../jet-engine/tests/images/colours.jpg");
    let request = serde_json::json!({
        "images": [{"source": {"type": "path", "media_type": "image/jpeg", "path": path}}],
        "questions": {"red": {"type": "noul", "instructions": "Is it red?"}},
    });
    let command = || {
        let mut command = explained("judge-multimodal", &model, request.to_string());
        command.arg("--mmproj-path").arg(&projector);
        command
    };
    assert_contains(&assert_agrees(command, &[("", 3)])[0], "CLIP using Vulkan0 backend");
}
