//! What models make of images: a real model, and a tiny generated one with M-RoPE positions.

use std::io::Cursor;

use assert_cmd::Command;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, Rgb, RgbImage};
use jet_testkit::{CHATML_WITH_THINKING, Tiny, TinyModel, tiny_vision_pair};
use serde_json::{Value, json};

use crate::fixtures::{assert_close, to_lines};
use crate::support::{Run, assert_contains, jet, jet_with_model};

pub const RED: [u8; 3] = [230, 10, 10];
pub const BLUE: [u8; 3] = [10, 10, 230];
const GREEN: [u8; 3] = [10, 200, 10];

pub fn png(colour: [u8; 3], width: u32, height: u32) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    RgbImage::from_pixel(width, height, Rgb(colour)).write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

pub fn base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn entry(id: &str, media_type: &str, bytes: &[u8]) -> Value {
    json!({"id": id, "source": {"type": "base64", "media_type": media_type, "data": base64(bytes)}})
}

/// A small frame, as of a game.
fn frame(colour: [u8; 3]) -> Value {
    base64(&png(colour, 160, 100)).into()
}

pub fn about_colour(images: &[Value]) -> Value {
    json!({"images": images, "questions": {"colour": {
        "type": "choice",
        "instructions": "What colour is the image?",
        "criteria": {"red": null, "green": null, "blue": null},
    }}})
}

fn with_second_question(mut request: Value) -> Value {
    request["questions"]["dark"] = json!({"type": "noul", "instructions": "Is it dark?"});
    request
}

/// The responses, and how many images were encoded.
fn judge(command: &mut Command, requests: &[Value], status: i32) -> (Vec<Value>, u64) {
    let folder = tempfile::tempdir().unwrap();
    let stats = folder.path().join("stats.json");
    let input = to_lines(requests.iter().cloned());
    let responses =
        Run::expect(command.arg("--stats").arg(&stats).write_stdin(input), status).lines();
    assert_eq!(responses.len(), requests.len());
    let stats: Value = serde_json::from_slice(&std::fs::read(stats).unwrap()).unwrap();
    (responses, stats["x_images_encoded"].as_u64().unwrap())
}

fn tiny(flags: &[&str]) -> Command {
    let (model, projector) = tiny_vision_pair();
    let mut command = jet_with_model("judge-multimodal", &model);
    command.arg("--mmproj-path").arg(projector).args(flags);
    command
}

fn smolvlm() -> Command {
    let mut command = jet();
    command.args(["judge-multimodal", "--model", "smolvlm-256m:f16", "--threads", "1"]);
    command
}

/// A response's image tokens, once its counts are seen to add up.
#[track_caller]
fn image_tokens(response: &Value) -> u64 {
    let count = |name: &str| response["usage"][name].as_u64().unwrap();
    assert!(count("text_input_tokens") > 0);
    assert_eq!(count("text_input_tokens") + count("image_input_tokens"), count("input_tokens"));
    count("image_input_tokens")
}

#[track_caller]
pub fn assert_differ(first: &Value, second: &Value) {
    let weight = |response: &Value, key: &str| {
        response["answers"]["colour"]["probabilities"][key].as_f64().unwrap()
    };
    let gaps = ["red", "green", "blue"].map(|key| (weight(first, key) - weight(second, key)).abs());
    assert!(gaps.iter().any(|&gap| gap > 0.01), "{first} is like {second}");
}

/// One test, because each tile takes seconds.
#[test]
fn smolvlm_tells_colours_apart_and_encodes_each_image_once() {
    let one_tile = |execution| ["--image-max-tokens", "64", "--execution", execution];
    let requests = [
        with_second_question(about_colour(&[frame(RED)])),
        about_colour(&[frame(RED)]),
        about_colour(&[frame(BLUE)]),
        about_colour(&[base64(&png(GREEN, 1200, 800)).into()]),
    ];
    let (responses, encoded) = judge(smolvlm().args(one_tile("batched")), &requests, 0);
    let choices: Vec<_> = responses.iter().map(|it| &it["answers"]["colour"]["choice"]).collect();
    assert_eq!(choices, ["red", "red", "blue", "green"]);
    assert_eq!(encoded, 3);
    // One tile an image, however large, counted for each question.
    assert_eq!(responses.iter().map(image_tokens).collect::<Vec<_>>(), [128, 64, 64, 64]);

    let (reference, _) = judge(smolvlm().args(one_tile("reference")), &requests[2..3], 0);
    assert_close(&responses[2], &reference[0]);
}

#[test]
fn smolvlm_gets_a_smaller_tile_under_a_limit_below_its_own() {
    let temporary = tempfile::tempdir().unwrap();
    let requests = [(RED, 160, 100), (BLUE, 1, 1), (GREEN, 1200, 800), (RED, 2000, 40)]
        .map(|(colour, w, h)| about_colour(&[base64(&png(colour, w, h)).into()]));
    for (limit, tokens) in [("1", 1), ("9", 9), ("24", 16)] {
        let mut command = smolvlm();
        command.args(["--image-max-tokens", limit]).env("TMPDIR", temporary.path());
        let run = Run::expect(command.write_stdin(to_lines(requests.clone())), 0);
        assert_eq!(run.lines().iter().map(image_tokens).collect::<Vec<_>>(), [tokens; 4]);
        assert_contains(&run.stderr, "direct answers are poor");
        assert_eq!(std::fs::read_dir(temporary.path()).unwrap().count(), 0);
    }
}

/// Jumbled or scattered position embeddings would leave it unable to.
#[test]
fn smolvlm_reads_large_print_from_a_smaller_tile() {
    const GLYPHS: [[u8; 5]; 3] = [
        [0b111, 0b100, 0b100, 0b100, 0b111],
        [0b111, 0b101, 0b111, 0b101, 0b101],
        [0b111, 0b010, 0b010, 0b010, 0b010],
    ];
    let showing = |letters: [usize; 3]| {
        let page = RgbImage::from_fn(260, 260, |x, y| {
            let (column, row) = ((x / 20).wrapping_sub(1), (y / 20).wrapping_sub(4));
            let is_ink = (column < 12 && column % 4 < 3 && row < 5)
                && GLYPHS[letters[column as usize / 4]][row as usize] >> (2 - column % 4) & 1 == 1;
            Rgb([if is_ink { 0 } else { 255 }; 3])
        });
        let mut file = Cursor::new(Vec::new());
        page.write_to(&mut file, ImageFormat::Png).unwrap();
        json!({"images": [base64(file.get_ref())], "questions": {"word": {
            "type": "choice",
            "instructions": "Which word is written in the image?",
            "criteria": {"ACT": null, "CAT": null},
        }}})
    };
    let requests = [showing([0, 1, 2]), showing([1, 0, 2])];
    let (responses, _) = judge(smolvlm().args(["--image-max-tokens", "16"]), &requests, 0);
    let words: Vec<_> = responses.iter().map(|it| &it["answers"]["word"]["choice"]).collect();
    assert_eq!(words, ["CAT", "ACT"]);
}

#[cfg(unix)]
#[test]
fn a_smaller_tile_says_when_it_has_nowhere_to_go() {
    let mut command = smolvlm();
    command.args(["--image-max-tokens", "16"]).env("TMPDIR", "/no/such/folder");
    let run = Run::expect(command.write_stdin(to_lines([about_colour(&[frame(RED)])])), 2);
    assert_contains(&run.stderr, "--image-max-tokens 16: cannot copy");
    assert_contains(&run.stderr, "/no/such/folder");
}

/// A context too small for any image makes Jet state each prompt's length without encoding it.
#[test]
fn smolvlm_gets_tiles_only_for_large_images_and_within_the_limit() {
    let sizes = [(1, 1), (160, 100), (640, 480), (2000, 200), (1600, 800), (1280, 1280)];
    let requests = sizes.map(|(w, h)| about_colour(&[base64(&png(RED, w, h)).into()]));
    let extra_tiles = |flags: &[&str]| {
        let (responses, _) =
            judge(smolvlm().args(["--context-size", "32"]).args(flags), &requests, 1);
        let lengths = responses.iter().map(|response| {
            assert_eq!(response["error"]["code"], "context_overflow", "{response}");
            let (_, rest) =
                response["error"]["message"].as_str().unwrap().split_once("need ").unwrap();
            rest.split(' ').next().unwrap().parse::<u64>().unwrap()
        });
        let lengths: Vec<_> = lengths.collect();
        lengths.iter().map(|length| (length - lengths[0]) / 64).collect::<Vec<_>>()
    };
    let by_default = extra_tiles(&[]);
    assert_eq!(by_default[..4], [0; 4]);
    assert!(by_default[4] < 8 && by_default[5] == 4, "{by_default:?}");
    assert_eq!(extra_tiles(&["--image-max-tokens", "128"]), [0; 6]);
}

#[test]
fn a_model_can_think_about_an_image() {
    let model = TinyModel::new(Tiny::Qwen35).chat_template(Some(CHATML_WITH_THINKING)).build();
    let think = |execution| {
        let mut command = jet_with_model("judge-multimodal", &model);
        command.args([
            "--thinking",
            "required",
            "--thinking-tokens",
            "4",
            "--execution",
            execution,
        ]);
        command.arg("--mmproj-path").arg(tiny_vision_pair().1);
        judge(&mut command, &[about_colour(&[frame(RED)]), about_colour(&[frame(BLUE)])], 0).0
    };
    let responses = think("batched");
    assert_eq!(responses[0]["usage"]["output_tokens"], 4);
    assert_differ(&responses[0], &responses[1]);
    assert_close(&responses.into(), &think("reference").into());
}

#[test]
fn with_mrope_batched_equals_reference() {
    let wide = Value::from(base64(&png(BLUE, 320, 64)));
    let requests = [
        about_colour(&[frame(RED)]),
        about_colour(&[frame(RED), wide.clone()]),
        about_colour(&[]),
        about_colour(&[wide.clone(), wide, frame(GREEN)]),
    ]
    .map(with_second_question);
    let (reference, _) = judge(&mut tiny(&["--execution", "reference"]), &requests, 0);
    for flags in [&[][..], &["--max-sequences", "2"], &["--micro-batch", "8"]] {
        let (batched, _) = judge(&mut tiny(flags), &requests, 0);
        assert_close(&batched.into(), &reference.clone().into());
    }
}

#[test]
fn several_images_keep_their_order_and_ids() {
    let pair = |first, second| {
        let named = |id, colour| entry(id, "image/png", &png(colour, 128, 96));
        about_colour(&[named("before", first), named("after", second)])
    };
    let requests = [pair(RED, BLUE), pair(BLUE, RED), pair(RED, GREEN), pair(RED, BLUE)];
    let (responses, _) = judge(&mut tiny(&["--explain"]), &requests, 0);
    // Log-probabilities, since a random model's changes to them can cancel in a mean.
    let logprobs = |response: &Value| -> Vec<f64> {
        let candidates = response["answers"]["colour"]["x_explain"]["candidates"].as_array();
        let all = candidates.unwrap().iter().flat_map(|it| it["logprobs"].as_array().unwrap());
        all.map(|logprob| logprob.as_f64().unwrap()).collect()
    };
    for other in &responses[1..3] {
        let mut pairs = logprobs(&responses[0]).into_iter().zip(logprobs(other));
        assert!(pairs.any(|(a, b)| (a - b).abs() > 0.1), "{other}");
    }
    assert_close(&responses[0], &responses[3]);
    assert_eq!(image_tokens(&responses[0]), 2 * 4 * 3);

    let prompt = responses[0]["answers"]["colour"]["x_explain"]["prompt"].as_str().unwrap();
    assert!(prompt.find("before").unwrap() < prompt.find("after").unwrap(), "{prompt}");
}

#[test]
fn text_that_looks_like_an_image_marker_stays_text() {
    let mut request = about_colour(&[frame(RED)]);
    let plain = request.clone();
    request["state"] = "<__media__> <image> <|vision_start|><|image_pad|>".into();
    let (responses, encoded) = judge(&mut tiny(&[]), &[plain, request], 0);
    assert_eq!(image_tokens(&responses[1]), image_tokens(&responses[0]));
    assert_eq!(encoded, 1);
}

#[test]
fn each_limit_holds_at_its_edge() {
    let file = png(RED, 640, 320);
    let mut command = tiny(&["--max-images", "2", "--max-image-pixels", "204800"]);
    let most_bytes = 2 * file.len();
    command.args(["--image-max-tokens", "20", "--max-image-bytes", &most_bytes.to_string()]);
    let padded = |length| {
        let mut bytes = file.clone();
        bytes.resize(length, 0);
        Value::from(base64(&bytes))
    };
    let requests = [
        about_colour(&[padded(most_bytes), padded(most_bytes)]),
        about_colour(&[frame(RED), frame(RED), frame(RED)]),
        about_colour(&[padded(most_bytes + 1)]),
        about_colour(&[base64(&png(RED, 641, 320)).into()]),
    ];
    let (responses, _) = judge(&mut command, &requests, 1);
    assert!((2 * 8..=2 * 20).contains(&image_tokens(&responses[0])), "{}", responses[0]);
    let flags = ["--max-images", "--max-image-bytes", "--max-image-pixels"];
    for (response, flag) in responses[1..].iter().zip(flags) {
        assert_eq!(response["error"]["code"], "limit_exceeded");
        assert_contains(response["error"]["message"].as_str().unwrap(), flag);
    }
}

#[test]
fn an_extreme_limit_works_or_is_refused_by_its_flag() {
    for flag in ["--max-images", "--max-image-bytes", "--max-image-pixels", "--image-max-tokens"] {
        for value in ["0", "1", "65536", "18446744073709551615"] {
            let mut command = tiny(&[flag, value]);
            let run = command.write_stdin(to_lines([about_colour(&[frame(RED)])])).output();
            let run = Run::from(run.unwrap());
            match run.status {
                Some(0) => assert!(run.lines()[0]["answers"].is_object()),
                Some(1) => assert_contains(&run.stdout, flag),
                Some(2) => assert_contains(&run.stderr, flag),
                _ => panic!("{flag} {value}: {run:?}"),
            }
        }
    }
    // The decoder allocates what a header asks for, up to this limit.
    Run::expect(&mut tiny(&["--max-image-pixels", "4294967295"]), 2);
}

#[test]
fn an_image_id_is_held_to_the_limit_on_text() {
    let request = about_colour(&[entry(&"a ".repeat(3 << 20), "image/png", &png(RED, 8, 8))]);
    assert_eq!(judge(&mut tiny(&[]), &[request], 1).0[0]["error"]["code"], "limit_exceeded");
}

#[test]
fn images_of_any_shape_stay_within_the_token_limit() {
    let requests = [(1, 1), (1, 3000), (20_000, 2), (33, 2000), (1500, 1500)]
        .map(|(width, height)| about_colour(&[base64(&png(RED, width, height)).into()]));
    for response in judge(&mut tiny(&["--image-max-tokens", "32"]), &requests, 0).0 {
        assert!((1..=32).contains(&image_tokens(&response)), "{response}");
    }
}

#[test]
fn images_count_towards_the_context() {
    let large = Value::from(base64(&png(RED, 960, 960)));
    let requests = [about_colour(&[large]), about_colour(&[frame(RED)])];
    let (responses, encoded) =
        judge(&mut tiny(&["--context-size", "768", "--image-max-tokens", "900"]), &requests, 1);
    assert_eq!(responses[0]["error"]["code"], "context_overflow");
    assert!(image_tokens(&responses[1]) > 0);
    assert_eq!(encoded, 1);
}

#[test]
fn a_bad_file_fails_its_line_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| json!({"source": {"type": "path", "path": folder.path().join(name)}});
    let file = png(BLUE, 64, 64);
    let bad = [
        (entry("a", "image/png", &file[..file.len() / 2]), "cut off"),
        (entry("a", "image/jpeg", &file), "the bytes are image/png"),
        (entry("a", "image/png", b"plain text"), "no known image format"),
        (path("missing.png"), "missing.png"),
        (path(""), "folder"),
    ];
    let good = about_colour(&[frame(RED)]);
    let mut requests = vec![good.clone()];
    for (image, _) in &bad {
        requests.extend([about_colour(&[frame(RED), image.clone()]), good.clone()]);
    }
    let (responses, _) = judge(&mut tiny(&[]), &requests, 1);
    for (pair, (_, cause)) in responses[1..].chunks(2).zip(bad) {
        assert_eq!(pair[0]["error"]["code"], "invalid_image");
        let message = pair[0]["error"]["message"].as_str().unwrap();
        assert_contains(message, "images[1]");
        assert_contains(message, cause);
        assert_close(&pair[1], &responses[0]);
    }
}

#[test]
fn the_cap_lowers_a_models_own_limit_and_never_raises_it() {
    let (model, projector) = jet_testkit::tiny_lfm2_vision_pair();
    // At 32×32 pixels a token it would be 400, which is too few for this model to tile it.
    let request = [about_colour(&[base64(&png(RED, 640, 640)).into()])];
    let tokens = |flags: &[&str]| {
        let mut command = jet_with_model("judge-multimodal", &model);
        image_tokens(
            &judge(command.arg("--mmproj-path").arg(&projector).args(flags), &request, 0).0[0],
        )
    };
    assert_eq!(tokens(&[]), 256);
    assert_eq!(tokens(&["--image-max-tokens", "2000"]), 256);
    assert!(tokens(&["--image-max-tokens", "100"]) <= 100);
}
