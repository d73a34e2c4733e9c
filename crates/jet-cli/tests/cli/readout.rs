//! The device readout's buffers are reserved with the context, where a lack of memory is an error.
//! Within a decode it would end the process.

use std::path::Path;

use jet_testkit::{CHATML_WITH_THINKING, Tiny, TinyModel, tiny_model};
use serde_json::{Map, Value, json};

use crate::equivalence::{assert_close, requests, weights};
use crate::fixtures::{Folder, request, to_lines};
use crate::support::jet_with_model;

/// How often llama.cpp reserved its buffers after making a context. The answers must be the host's.
fn late_reservations(model: &Path, input: &str, flags: &str) -> usize {
    let folder = Folder::with(&[("in", input)]);
    let [host, device] = ["host", "device"].map(|readout| {
        let mut command = jet_with_model("judge", model);
        command.env("JET_READOUT", readout);
        folder.run(command, &format!("--verbose --input in {flags}"), 0)
    });
    assert_close(&weights(&device.lines()), &weights(&host.lines()), flags);
    let count = |part| device.stderr.matches(part).count();
    assert!(count("constructing llama_context") > 0, "{}", device.stderr);
    count("reserving ...") - count("constructing llama_context")
}

#[test]
fn nothing_is_reserved_within_a_decode() {
    assert_eq!(late_reservations(&tiny_model(Tiny::Qwen35), &requests(), ""), 0);
    let thinker = TinyModel::new(Tiny::Qwen3).chat_template(Some(CHATML_WITH_THINKING)).build();
    for mode in ["required", "unsure"] {
        let flags = format!("--thinking {mode} --thinking-tokens 4 --batch-requests 1");
        assert_eq!(late_reservations(&thinker, &requests(), &flags), 0, "{mode}");
    }
}

#[test]
fn many_targets_are_gathered_in_pieces_and_only_too_many_in_one_row_end_the_readout() {
    let letter = |place: usize| char::from(b"bcfghjk"[place % 7]);
    let word =
        |n: usize| String::from_iter([char::from(b'A' + (n / 49) as u8), letter(n / 7), letter(n)]);
    let words = Vec::from_iter((0..1200).map(word));
    let model = TinyModel::new(Tiny::Llama).with_words(&words).build();
    let choice = |instructions: &str, options: &[String]| {
        let options: Map<_, _> = options.iter().map(|it| (it.clone(), Value::Null)).collect();
        json!({"type": "choice", "instructions": instructions, "criteria": options})
    };
    let reservations = |questions: Value| {
        let many = json!({"state": "a", "questions": questions});
        let input = to_lines([many.clone(), request(1, "b"), many, request(2, "c")]);
        late_reservations(
            &model,
            &input,
            "--template unlisted --scoring constrained --batch-requests 1",
        )
    };
    let (first, second) = words.split_at(600);
    assert_eq!(reservations(json!({"a": choice("A?", first), "b": choice("B?", second)})), 0);
    assert_eq!(reservations(json!({"a": choice("A?", &words)})), 1);
}
