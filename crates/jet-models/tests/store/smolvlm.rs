//! SmolVLM folders, in the forms that different releases of transformers save.

use std::fs;

use jet_models::ModelError;
use jet_testkit::Checkpoint;
use serde_json::{Value, json};

use crate::{Setup, assert_fails};

const OLD: &str = "preprocessor_config.json";
const NEW: &str = "processor_config.json";

/// The model and the projector that a folder becomes.
fn convert(checkpoint: &Checkpoint, others: &[(&str, Value)]) -> Result<[Vec<u8>; 2], ModelError> {
    let others = others.iter().map(|(name, json)| (*name, json.to_string().into_bytes()));
    let mut files = Vec::from(checkpoint.files());
    files.extend(others);
    let setup = Setup::new(files);
    let files = setup.resolve("o/r")?;
    Ok([files.model, files.projector.unwrap()].map(|path| fs::read(path).unwrap()))
}

fn with_files(files: &[(&str, Value)]) -> Result<[Vec<u8>; 2], ModelError> {
    convert(&Checkpoint::smolvlm(), files)
}

fn with_settings(settings: Value) -> [Vec<u8>; 2] {
    with_files(&[(OLD, settings)]).unwrap()
}

#[test]
fn a_setting_that_is_left_out_has_its_default() {
    for (section, key, default) in [
        ("/text_config", "model_type", json!("llama")),
        ("/text_config", "max_position_embeddings", json!(2048)),
        ("/text_config", "rms_norm_eps", json!(1e-6)),
        ("/text_config", "rope_theta", json!(10000)),
        ("/vision_config", "num_attention_heads", json!(16)),
        ("/vision_config", "layer_norm_eps", json!(1e-6)),
        ("/vision_config", "hidden_act", json!("gelu_pytorch_tanh")),
        ("", "scale_factor", json!(2)),
    ] {
        let mut checkpoint = Checkpoint::smolvlm();
        checkpoint.config.pointer_mut(section).unwrap()[key] = default;
        let stated = convert(&checkpoint, &[(OLD, json!({}))]).unwrap();
        checkpoint.config.pointer_mut(section).unwrap().as_object_mut().unwrap().remove(key);
        assert!(convert(&checkpoint, &[(OLD, json!({}))]).unwrap() == stated, "{key}");
    }
}

#[test]
fn the_text_model_is_tied_as_the_whole_is_unless_it_says() {
    let mut checkpoint = Checkpoint::smolvlm();
    checkpoint.config["text_config"].as_object_mut().unwrap().remove("tie_word_embeddings");
    assert_fails(convert(&checkpoint, &[(OLD, json!({}))]), "no tensor lm_head");
    checkpoint.config["tie_word_embeddings"] = json!(true);
    assert!(convert(&checkpoint, &[(OLD, json!({}))]).unwrap() == with_settings(json!({})));
}

#[test]
fn image_settings_are_read_from_either_file_and_the_newer_one_wins() {
    let settings = json!({"image_mean": [0.4, 0.5, 0.6], "size": {"longest_edge": 72}});
    let wanted = with_settings(settings.clone());
    assert!(wanted != with_settings(json!({})));
    let nested = (NEW, json!({"image_processor": settings, "image_seq_len": 4}));
    let plain = (NEW, json!({"processor_class": "Idefics3Processor", "image_seq_len": 4}));
    for files in
        [vec![nested.clone()], vec![nested, (OLD, json!({}))], vec![plain.clone(), (OLD, settings)]]
    {
        assert!(with_files(&files).unwrap() == wanted, "{files:?}");
    }
    assert_fails(with_files(&[plain]), "preprocessor_config.json is invalid: it is missing");
}

#[test]
fn image_settings_that_mean_the_same_give_the_same_files() {
    let halves = [0.5; 3];
    for (left, right) in [
        (json!({}), json!({"image_mean": halves, "image_std": halves})),
        (json!({}), json!({"size": {"longest_edge": 1456}, "rescale_factor": 0.003922})),
        (json!({}), json!({"max_image_size": {"longest_edge": 36}, "video_sampling": {"fps": 1}})),
        (json!({"image_std": 0.25}), json!({"image_std": [0.25, 0.25, 0.25]})),
        (json!({"do_normalize": false}), json!({"image_mean": 0, "image_std": 1})),
    ] {
        assert!(with_settings(left) == with_settings(right.clone()), "{right}");
    }
}

#[test]
fn image_settings_that_are_wrong_or_that_llama_cpp_would_ignore_are_refused() {
    for (settings, expected) in [
        (json!({"do_rescale": false}), "by 255"),
        (json!({"rescale_factor": 0.5}), "by 255"),
        (json!({"max_image_size": {"longest_edge": 64}}), "max_image_size"),
        (json!({"image_std": 0}), "not positive"),
        (json!({"image_mean": [0.5]}), "one number or three"),
        (json!({"size": {"longest_edge": 0}}), "longest_edge is 0"),
        (json!("text"), "processor_config.json is invalid"),
    ] {
        assert_fails(with_files(&[(NEW, json!({"image_processor": settings}))]), expected);
    }
}

#[test]
fn patches_that_cannot_be_merged_are_refused() {
    for (factor, expected) in [(1, "scale_factor is 1"), (3, "does not divide the patches")] {
        let mut checkpoint = Checkpoint::smolvlm();
        checkpoint.config["scale_factor"] = json!(factor);
        assert_fails(convert(&checkpoint, &[(OLD, json!({}))]), expected);
    }
}
