//! The CUDA build where there is no GPU.

use assert_cmd::Command;
use jet_testkit::{Tiny, tiny_model};

use crate::equivalence::requests;
use crate::support::{Run, assert_contains, jet_with_model};

/// Hides any GPU, so that the tests also hold on a machine that has a driver.
fn judge(backend: &str) -> Command {
    let mut command = jet_with_model("judge", &tiny_model(Tiny::Qwen3));
    command.env("CUDA_VISIBLE_DEVICES", "").env("GGML_VK_VISIBLE_DEVICES", "");
    // Otherwise the pipe's timing would decide the batches, and with them the rounding.
    command.args(["--backend", backend, "--batch-requests", "1"]).write_stdin(requests());
    command
}

#[test]
fn auto_tries_cuda_and_falls_back_to_the_cpu() {
    let auto = Run::expect(judge("auto").arg("--verbose"), 0);
    assert_contains(&auto.stderr, "failed to initialize CUDA");
    assert_contains(&auto.stderr, "on CPU: 0 of");
    assert_eq!(auto.lines().len(), 3);
    assert_eq!(auto.stdout, Run::expect(&mut judge("cpu"), 0).stdout);
}

#[test]
fn naming_cuda_fails_with_the_cause_and_the_fix() {
    let run = Run::expect(&mut judge("cuda"), 2);
    assert_contains(&run.stderr, "no cuda device was found");
    assert_contains(&run.stderr, "--backend auto");
    assert_eq!(run.stdout, "");
}
