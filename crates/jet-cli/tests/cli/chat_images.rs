//! An image in a state of chat messages is refused, and data that only resembles one is judged.

use serde_json::{Value, json};

use crate::fixtures::{Folder, judge, noul, request, to_lines};
use crate::support::{Run, assert_contains, jet};

const BASE64: &str = "iVBORw0KGgoAAAANSUhEUg";
const DATA_URL: &str = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUg";
const LINK: &str = "https://shop.example/kettle.png";

fn saying(part: Value) -> Value {
    json!({"role": "user", "content": [{"type": "text", "text": "Look"}, part]})
}

/// A message in each API's form, and the path to its image.
fn messages_with_images() -> Vec<(Value, &'static str)> {
    let source = json!({"type": "base64", "media_type": "image/png", "data": BASE64});
    let parts = [
        json!({"type": "image_url", "image_url": {"url": DATA_URL}}),
        json!({"type": "image_url", "image_url": {"url": LINK, "detail": "low"}}),
        json!({"type": "input_image", "image_url": DATA_URL}),
        json!({"type": "input_image", "file_id": "file-1"}),
        json!({"type": "image", "source": source}),
        json!({"type": "file", "mediaType": "image/png", "url": LINK}),
        json!({"image": {"format": "png", "source": {"bytes": BASE64}}}),
    ];
    let result = json!({"type": "tool_result", "content": [{"type": "image", "source": source}]});
    let inline = json!({"inline_data": {"mime_type": "image/png", "data": BASE64}});
    let uploaded = json!({"fileData": {"mimeType": "image/png", "fileUri": "gs://b/a.png"}});
    let others = [
        (saying(result), "content.1.content.0"),
        (json!({"role": "user", "parts": [inline]}), "parts.0"),
        (json!({"parts": [uploaded]}), "parts.0"),
        (json!({"role": "user", "content": "Look", "images": [BASE64]}), "images.0"),
    ];
    parts.into_iter().map(|part| (saying(part), "content.1")).chain(others).collect()
}

/// Each of those in each kind of state.
pub fn states_with_images() -> Vec<(Value, String)> {
    let states = |(message, path): (Value, &str)| {
        let chat = json!([{"role": "system", "content": "Be brief"}, message]);
        [
            (json!({"topic": "kettles", "messages": chat}), format!("state.messages.1.{path}: ")),
            (json!({"input": chat}), format!("state.input.1.{path}: ")),
            (chat, format!("state.1.{path}: ")),
            (message, format!("state.{path}: ")),
        ]
    };
    messages_with_images().into_iter().flat_map(states).collect()
}

#[track_caller]
fn assert_refuses(command: &mut assert_cmd::Command, line: fn(Value) -> Value) {
    let (states, paths): (Vec<_>, Vec<_>) = states_with_images().into_iter().unzip();
    let lines = Run::expect(command.write_stdin(to_lines(states.into_iter().map(line))), 1).lines();
    assert_eq!(lines.len(), paths.len());
    for (line, path) in lines.iter().zip(paths) {
        assert_eq!(line["error"]["code"], "unsupported", "{path}{line}");
        let message = line["error"]["message"].as_str().unwrap();
        assert_contains(message, &path);
        assert_contains(message, "move it to the request's `images`");
    }
}

#[test]
fn an_image_in_a_chat_message_is_refused_with_its_place() {
    let as_request = |state| request("r", state);
    assert_refuses(&mut judge(), as_request);
    assert_refuses(judge().args(["--windows", "16"]), as_request);
    assert_refuses(jet().args(["validate", "-"]), as_request);
    let folder = Folder::with(&[("q.json", &json!({"q": noul()}).to_string())]);
    let as_row = |state| json!({"state": state});
    assert_refuses(judge().arg("--questions").arg(folder.path("q.json")), as_row);
}

#[cfg(feature = "vision")]
#[test]
fn a_model_that_sees_refuses_it_too() {
    let (model, projector) = jet_testkit::tiny_vision_pair();
    let mut command = crate::support::jet_with_model("judge-multimodal", &model);
    assert_refuses(command.arg("--mmproj-path").arg(projector), |state| request("r", state));
}

#[test]
fn an_output_in_which_one_was_answered_still_resumes() {
    let rows = [request(0, states_with_images().remove(0).0), request(1, "Hello")];
    let folder = Folder::with(&[("in", &to_lines(rows))]);
    folder.run(judge(), "-i in -o out", 1);
    // As the first release left them.
    let answered = Run::expect(judge().write_stdin(request(0, "Look").to_string()), 0).stdout;
    let mut sidecar = folder.json("out.jet-resume");
    sidecar.as_object_mut().unwrap().remove("row_records");
    folder.write("out", &answered);
    folder.write("out.jet-resume", sidecar.to_string());

    folder.run(judge(), "-i in -o out --resume", 0);
    assert_contains(folder.read("out").strip_prefix(&answered).unwrap(), r#""request_id":1"#);
}

#[test]
fn data_that_mentions_an_image_is_judged() {
    let states = [
        json!({"name": "Kettle", "image_url": LINK}),
        json!([{"name": "Kettle", "type": "image_url", "image_url": {"url": LINK}}]),
        json!({"title": "Kettles", "content": [{"type": "image", "url": LINK}]}),
        json!({"name": "Kettle", "parts": [{"type": "image", "url": LINK}]}),
        json!({"role": "user", "name": "Ann", "image_url": LINK, "images": [DATA_URL]}),
        json!({"role": "editor", "content": [{"type": "image", "url": LINK}]}),
        json!([{"role": "user", "content": format!("See {LINK}"), "images": [LINK]}]),
        json!([{"role": "tool", "content": [{"name": "Kettle", "image_url": LINK}]}]),
        json!([saying(json!({"type": "tool_use", "input": {"image_url": LINK}}))]),
        json!([saying(json!({"type": "image"}))]),
        json!([saying(json!({"type": "image_url", "image_url": {"url": "image 1"}}))]),
        json!(states_with_images()[0].0.to_string()),
    ];
    let input = to_lines(states.iter().map(|state| request("r", state.clone())));
    assert_eq!(Run::expect(judge().write_stdin(input), 0).lines().len(), states.len());
}
