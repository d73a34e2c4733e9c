//! How `jet judge-multimodal` reads and answers lines with images.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::fixtures::{Folder, Session, assert_close, noul, to_lines};
use crate::support::{JET, assert_contains, jet, jet_with_model, json_lines};

fn multimodal() -> assert_cmd::Command {
    let (model, projector) = jet_testkit::tiny_vision_pair();
    let mut command = jet_with_model("judge-multimodal", &model);
    command.arg("--mmproj-path").arg(projector);
    command
}

fn png(side: u32, colour: [u8; 3]) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    let image = image::RgbImage::from_pixel(side, side, image::Rgb(colour));
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn showing(images: Value) -> Value {
    json!({"request_id": "f", "images": images, "questions": {"q": noul()}})
}

fn path(path: &str) -> Value {
    json!({"source": {"type": "path", "path": path}})
}

#[test]
fn every_form_of_one_image_gets_one_answer_and_one_encoding() {
    let red = png(64, [255, 0, 0]);
    let data = BASE64_STANDARD.encode(&red);
    let forms = [
        path("red.png"),
        json!({"source": {"type": "base64", "media_type": "image/png", "data": data}}),
        json!(format!("data:image/png;base64,{data}")),
        json!(data),
    ];
    let folder = Folder::with(&[("inner/in", &to_lines(forms.map(|form| showing(json!([form])))))]);
    folder.write("inner/red.png", red);
    let lines = folder.run(multimodal(), "--input inner/in --stats stats", 0).lines();
    assert_eq!(lines.len(), 4);
    lines.iter().for_each(|line| assert_close(line, &lines[0]));
    assert_eq!(json_lines(&folder.read("stats"))[0]["x_images_encoded"], 1);
}

#[test]
fn frames_are_answered_one_by_one_with_their_token_counts() {
    let folder = Folder::with(&[]);
    let mut command = std::process::Command::new(JET);
    let mut jet =
        Session::start(command.args(multimodal().get_args()).current_dir(folder.path("")));
    let [red, blue] = [[255, 0, 0], [0, 0, 255]].map(|colour| {
        folder.write("frame.png", png(64, colour));
        jet.ask(showing(json!([path("frame.png")])))
    });
    assert_ne!(red["answers"], blue["answers"]);
    let tokens = |line: &Value| {
        ["input_tokens", "text_input_tokens", "image_input_tokens"]
            .map(|name| line["usage"][name].as_u64().unwrap())
    };
    let [all, text, image] = tokens(&red);
    assert!(all == text + image && image > 0, "{red}");
    assert_eq!(tokens(&jet.ask(showing(json!([]))))[2], 0);
    assert_eq!(jet.finish(), Some(0));
}

#[test]
fn a_bad_image_fails_its_line_with_the_cause() {
    let good = png(32, [0, 255, 0]);
    let as_jpeg =
        json!({"source": {"type": "path", "media_type": "image/jpeg", "path": "good.png"}});
    let cases = [
        (json!([path("gone.png")]), "invalid_image", "gone.png"),
        (json!([path(".")]), "invalid_image", "folder"),
        (json!([path("good.png"), path("cut.png")]), "invalid_image", "images[1]"),
        (json!([as_jpeg]), "invalid_image", "image/jpeg"),
        (json!(vec![path("good.png"); 3]), "limit_exceeded", "--max-images"),
        (json!([path("long.png")]), "limit_exceeded", "--max-image-bytes"),
        (json!([path("wide.png")]), "limit_exceeded", "--max-image-pixels"),
    ];
    let images = cases.iter().map(|case| case.0.clone()).chain([json!([path("good.png")])]);
    let folder =
        Folder::with(&[("in", &to_lines(images.map(showing))), ("long.png", &"x".repeat(5001))]);
    folder.write("cut.png", &good[..good.len() / 2]);
    folder.write("wide.png", png(33, [0; 3]));
    folder.write("good.png", good);
    let flags = "--input in --max-images 2 --max-image-bytes 5000 --max-image-pixels 1024";
    let lines = folder.run(multimodal(), flags, 1).lines();
    for (index, ((_, code, part), line)) in cases.iter().zip(&lines).enumerate() {
        assert_eq!([&line["request_id"], &line["error"]["code"]], ["f", *code], "{line}");
        let message = line["error"]["message"].as_str().unwrap();
        assert!(message.starts_with(&format!("line {}: ", index + 1)), "{message}");
        assert_contains(message, part);
    }
    assert!(lines[cases.len()]["answers"].is_object());
    assert_eq!(
        folder.run(jet(), &format!("validate --multimodal {flags}"), 1).lines()[..2],
        lines[..2]
    );
}

#[test]
fn a_model_with_no_projector_does_not_start() {
    let model = jet_testkit::tiny_model(jet_testkit::Tiny::Llama);
    let run = Folder::with(&[]).run(jet_with_model("judge-multimodal", &model), "", 2);
    assert_contains(&run.stderr, "--mmproj-path");
}
