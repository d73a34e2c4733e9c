//! llama.cpp's warnings reach the user, but for those that Jet itself provokes.

use jet_testkit::{Tiny, TinyModel, tiny_model};

use crate::equivalence::requests;
use crate::fixtures::assert_quiet;
use crate::support::{Run, jet_with_model};

#[test]
fn a_file_that_will_give_poor_answers_is_warned_of_without_decoration() {
    let model = TinyModel::new(Tiny::Llama).metadata("tokenizer.ggml.pre", "").build();
    let run = Run::expect(jet_with_model("judge", &model).write_stdin(requests()), 0);
    let warnings = run.stderr.lines().filter_map(|line| line.strip_prefix("warning: llama.cpp: "));
    let warnings = Vec::from_iter(warnings);
    assert_eq!(warnings.len(), 3, "{}", run.stderr);
    assert!(warnings[0].contains("missing pre-tokenizer type"), "{}", run.stderr);
}

#[test]
fn an_ordinary_run_of_any_architecture_is_quiet() {
    for kind in Tiny::ALL.into_iter().chain([Tiny::Lfm2, Tiny::DeepSeek4]) {
        for readout in ["host", "device"] {
            let mut command = jet_with_model("judge", &tiny_model(kind));
            assert_quiet(&Run::expect(
                command.env("JET_READOUT", readout).write_stdin(requests()),
                0,
            ));
        }
    }
}

#[cfg(feature = "vision")]
#[test]
fn so_is_one_with_images() {
    use crate::vision::{RED, about_colour, base64, png};

    let request = about_colour(&[base64(&png(RED, 160, 100)).into()]).to_string();
    for (model, projector) in
        [jet_testkit::tiny_vision_pair(), jet_testkit::tiny_lfm2_vision_pair()]
    {
        let mut command = jet_with_model("judge-multimodal", &model);
        command.arg("--mmproj-path").arg(projector).write_stdin(request.clone());
        assert_quiet(&Run::expect(&mut command, 0));
    }
}
