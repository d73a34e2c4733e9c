//! On Jet's kernels, an answer is the same to the last bit whatever else the run holds or does.
#![cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_os = "linux")))]

use std::path::Path;

use jet_testkit::{CHATML_WITH_THINKING, Tiny, TinyModel, real_model, seeded, tiny_model};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, TestRunner};
use serde_json::{Value, json};

use crate::fixtures::{Folder, noul, to_lines};
use crate::support::{jet, jet_with_model, json_lines};
use crate::training_rows;

/// States share beginnings, so that requests branch from each other and from what is cached.
fn state(most_sentences: usize) -> impl Strategy<Value = String> {
    let sentences = ["The parcel came late. ", "It was crushed. ", "Nobody answered the phone. "];
    vec(select(sentences.to_vec()), 1..=most_sentences).prop_map(|sentences| sentences.concat())
}

fn request(most_sentences: usize) -> impl Strategy<Value = Value> {
    let options = json!({"refund": null, "refund_in_part": null, "send_again": null});
    let questions = vec![
        ("late", noul()),
        ("next", json!({"type": "choice", "instructions": "What now?", "criteria": options})),
        (
            "mood",
            json!({"type": "score", "instructions": "How happy?", "criteria": ["sad", "glad"]}),
        ),
    ];
    (state(most_sentences), proptest::sample::subsequence(questions, 1..=3)).prop_map(
        |(state, questions)| json!({"state": state, "questions": Value::from_iter(questions)}),
    )
}

/// All that changes which tokens share a pass, and which cells they get.
fn settings() -> impl Strategy<Value = String> {
    let flag = |name: &'static str, values: &[usize]| {
        select(values.to_vec()).prop_map(move |value| format!("--{name} {value} "))
    };
    let flags = vec![
        flag("max-sequences", &[2, 5, 64]),
        flag("max-output-rows", &[2, 64]),
        flag("batch-requests", &[1, 3, 64]),
        flag("context-size", &[700, 4096]),
    ];
    // Threads spin while they wait, so many small passes on several would crawl beside other tests.
    let passes = select(vec![(1, 1), (1, 7), (1, 50), (1, 512), (2, 512)]);
    (flags, passes).prop_map(|(flags, (threads, tokens))| {
        format!("{}--threads {threads} --micro-batch {tokens}", flags.concat())
    })
}

/// Compares each request, evaluated alone from an empty cache, with itself in any company.
fn assert_independent(
    model: &Path,
    flags: &str,
    request: impl Strategy<Value = Value>,
    cases: u32,
) {
    let (flags, kernels) = flags.split_once("JET_KERNELS=").unwrap_or((flags, ""));
    let answers = |requests: Vec<Value>, settings: &str| {
        let folder = Folder::with(&[("in", &to_lines(requests))]);
        let mut command = jet();
        let subcommand = if flags.contains("--mmproj-path") { "judge-multimodal" } else { "judge" };
        command.args([subcommand, "--model-path"]).arg(model).env("JET_KERNELS", kernels);
        let flags = format!("--backend cpu --input in --stats stats --explain {flags} {settings}");
        let (responses, stats) = (folder.run(command, &flags, 0).lines(), folder.json("stats"));
        assert!(stats["x_kernel_share"].as_f64().unwrap() > 0.5, "Jet's kernels ran: {stats}");
        Vec::from_iter(responses.iter().map(|response| response["answers"].to_string()))
    };
    let runs = (vec(request, 3..6), vec(any::<Index>(), 4..12), settings());
    let mut runner = TestRunner::new(Config { cases, max_shrink_iters: 0, ..seeded() });
    let outcome = runner.run(&runs, |(requests, picks, settings)| {
        let alone = answers(requests.clone(), "--execution reference --threads 1");
        let together =
            answers(picks.iter().map(|pick| pick.get(&requests).clone()).collect(), &settings);
        prop_assert_eq!(
            together,
            Vec::from_iter(picks.iter().map(|pick| pick.get(&alone).clone()))
        );
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{}, {flags}: {failure}", model.display()));
}

#[test]
fn on_every_architecture_and_cache() {
    for kind in Tiny::ALL {
        for cache in ["f16", "q8_0"] {
            assert_independent(
                &tiny_model(kind),
                &format!("--kv-cache-type {cache}"),
                request(12),
                4,
            );
        }
    }
}

#[test]
fn on_a_hybrid_with_a_sliding_window() {
    for window in [16u32, 200] {
        let model = TinyModel::new(Tiny::Lfm2).metadata("lfm2.attention.sliding_window", window);
        assert_independent(&model.build(), "", request(12), 10);
    }
}

#[test]
fn on_a_real_model() {
    let model = real_model("smollm2-135m:q8_0").model;
    assert_independent(&model, "--template classic", request(4), 3);
}

#[test]
fn under_other_rules_and_kernels() {
    let avx2 = cfg!(target_arch = "x86_64").then_some("JET_KERNELS=avx2");
    for flags in ["--template classic --scoring constrained --debias", "--windows 64"]
        .into_iter()
        .chain(avx2)
    {
        assert_independent(&tiny_model(Tiny::Qwen3), flags, request(12), 4);
    }
}

#[test]
fn with_thoughts() {
    for kind in [Tiny::Qwen3, Tiny::Qwen35] {
        let model = TinyModel::new(kind).chat_template(Some(CHATML_WITH_THINKING)).build();
        assert_independent(&model, "--thinking required --thinking-tokens 12", request(3), 4);
    }
}

#[test]
fn with_a_learned_profile() {
    let model = tiny_model(Tiny::Llama);
    let (folder, _) = training_rows::learned(&model);
    let request = (state(12), any::<bool>()).prop_map(|(state, is_learned)| {
        let other = json!({"other": {"type": "noul", "instructions": "Is it whole?"}});
        json!({"state": state, "questions": if is_learned { training_rows::questions() } else { other }})
    });
    let flags = format!("--profile {}", folder.path("profile.json").display());
    assert_independent(&model, &flags, request, 4);
}

#[cfg(feature = "vision")]
#[test]
fn with_images() {
    use crate::vision::{about_colour, base64, png};

    let (model, projector) = jet_testkit::tiny_vision_pair();
    let image = (0..3u8, 2..5u32)
        .prop_map(|(shade, side)| Value::from(base64(&png([200, 80 * shade, 30], 64 * side, 100))));
    let request = vec(image, 1..3).prop_map(|images| about_colour(&images));
    assert_independent(&model, &format!("--mmproj-path {}", projector.display()), request, 4);
}

#[test]
fn a_resumed_run_writes_the_bytes_of_an_unbroken_one() {
    let folder = Folder::with(&[("in", &crate::fixtures::numbered_requests(30))]);
    let model = real_model("smollm2-135m:q8_0").model;
    let run = |flags: &str| {
        let flags = format!("--backend cpu --input in --output out {flags}");
        folder.run(jet_with_model("judge", &model), &flags, 0);
        folder.read("out")
    };
    let unbroken = run("--resume");
    assert_eq!(json_lines(&unbroken).len(), 30);
    folder.write("out", &unbroken[..unbroken.len() / 3]);
    assert_eq!(run("--resume"), unbroken);
}
