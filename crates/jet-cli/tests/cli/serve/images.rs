use jet_testkit::tiny_vision_pair;
use serde_json::{Value, json};

use super::Server;
use super::client::Reply;
use crate::fixtures::assert_close;
use crate::support::assert_contains;
use crate::vision::{BLUE, RED, about_colour, assert_differ, base64, png};

fn vision_server() -> Server {
    let (model, projector) = tiny_vision_pair();
    Server::spawn(
        Server::command(&model).args(["--max-images", "2", "--mmproj-path"]).arg(projector),
    )
}

fn with_assets(state: &str, assets: Value) -> Value {
    json!({"state": state, "questions": about_colour(&[])["questions"], "assets": assets})
}

fn multipart(request: &Value, file: &[u8]) -> Vec<u8> {
    let head = format!(
        "--cut\r\nContent-Disposition: form-data; name=\"request\"\r\n\r\n{request}\r\n\
         --cut\r\nContent-Disposition: form-data; filename=\"x\"; name=\"photo\"\r\n\r\n"
    );
    [head.as_bytes(), file, b"\r\n--cut--\r\n"].concat()
}

fn post_multipart(server: &Server, body: &[u8]) -> Reply {
    server.post_bytes(&[("content-type", "multipart/form-data; boundary=cut")], body)
}

#[test]
fn inline_images_work_and_paths_are_refused() {
    let server = vision_server();
    let red = png(RED, 96, 96);
    let post = |image: Value| server.post(&about_colour(&[image]));
    let bare = post(base64(&red).into());
    let url = post(format!("data:image/png;base64,{}", base64(&red)).into());
    assert_close(url.ok(), bare.ok());
    assert_differ(post(base64(&png(BLUE, 96, 96)).into()).ok(), bare.ok());
    assert_contains(post(base64(&red[..50]).into()).refusal(422), "cut off");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, red).unwrap();
    let by_path = post(json!({"source": {"type": "path", "path": file.path()}}));
    assert_contains(by_path.refusal(422), "paths are not accepted");
    assert_eq!(by_path.json["detail"][0]["loc"], json!(["body", "images"]));
}

#[test]
fn assets_are_images_and_their_random_placeholders_change_nothing() {
    let server = vision_server();
    let red = png(RED, 96, 96);
    let request = |digit: &str, asset: Value| {
        let placeholder = format!("<image:{}>", digit.repeat(32));
        with_assets(&format!("See {placeholder}"), json!({placeholder: asset}))
    };
    let inline = server.post(&request("a", json!({"format": "png", "data_base64": base64(&red)})));
    let by_part = request("7", json!({"type": "image", "part": "photo"}));
    assert_close(post_multipart(&server, &multipart(&by_part, &red)).ok(), inline.ok());
    let blue = post_multipart(&server, &multipart(&by_part, &png(BLUE, 96, 96)));
    assert_differ(blue.ok(), inline.ok());

    let body = multipart(&by_part, &red);
    for length in (0..body.len() - 2).step_by(7) {
        post_multipart(&server, &body[..length]).refusal(400);
    }
    for (assets, status, cause) in [
        (json!({"a": {"part": "photo"}}), 422, "no part"),
        (json!({"a": {}}), 422, "data_base64"),
        (json!({"a": {"data_base64": "!"}}), 422, "base64"),
        (json!([1]), 422, "assets"),
        (json!({"a": {}, "b": {}, "c": {}}), 413, "--max-images"),
    ] {
        assert_contains(server.post(&with_assets("", assets)).refusal(status), cause);
    }
}

#[test]
fn any_form_of_uuid_is_kept_from_the_model_and_comes_back_in_keys_and_levels() {
    let server = vision_server();
    let ask = |placeholder: &str| {
        let questions = json!({
            placeholder: {"type": "choice", "criteria": {placeholder: null, "neither": null}},
            "level": {"type": "score", "criteria": ["plain", format!("like {placeholder}")]},
        });
        let assets = json!({placeholder: {"data_base64": base64(&png(RED, 96, 96))}});
        let state = format!("See {placeholder}");
        let reply = server.post(&json!({"state": state, "questions": questions, "assets": assets}));
        let answers = &reply.ok()["answers"];
        assert_eq!(answers["level"]["legend"]["1"], format!("like {placeholder}"));
        json!([answers[placeholder]["probabilities"][placeholder], answers["level"]["score"]])
    };
    let expected = ask("image 1");
    for placeholder in [
        "3f2b8c1e-9a4d-4e7b-8c55-0d1e2f3a4b5c",
        "3F2B8C1E-9A4D-4E7B-8C55-0D1E2F3A4B5C",
        "3f2b8c1e9a4d4e7b8c550d1e2f3a4b5c",
        "<image:77777777-9a4d-4e7b-8c55-0d1e2f3a4b5c>",
        "urn:uuid:3f2b8c1e-9a4d-4e7b-8c55-0d1e2f3a4b5c",
    ] {
        assert_eq!(ask(placeholder), expected, "{placeholder}");
    }
    assert_ne!(ask("the photo"), expected);
}

#[test]
fn image_url_parts_are_images_that_follow_the_listed_ones() {
    let server = vision_server();
    let url = |bytes: &[u8]| format!("data:image/png;base64,{}", base64(bytes));
    let (red, blue) = (png(RED, 96, 96), png(BLUE, 96, 96));
    let post = |wraps: bool, parts: &[Value], images: &[Value]| {
        let content = [&[json!({"type": "text", "text": "Look"})], parts].concat();
        // llama.cpp's server needs no role.
        let messages = json!([{"role": wraps.then_some("user"), "content": content}]);
        let mut request = about_colour(images);
        request["state"] = if wraps { json!({"messages": messages}) } else { messages };
        server.post(&request)
    };
    let part = |image_url| json!({"type": "image_url", "image_url": image_url});
    // Its base64 is more than a request's text may be.
    let large = [&red[..], &vec![0; 4 << 20]].concat();
    for wraps in [false, true] {
        let expected = post(wraps, &[], &[url(&blue).into(), url(&red).into()]);
        for image_url in [json!({"url": url(&red)}), url(&red).into(), json!({"url": url(&large)})]
        {
            assert_close(post(wraps, &[part(image_url)], &[url(&blue).into()]).ok(), expected.ok());
        }
    }
    let broken = post(true, &[part("data:image/png;base64,!".into())], &[]);
    assert_contains(broken.refusal(422), "state.messages.0.content.1: not valid base64");
    let three = post(false, &vec![part(url(&red).into()); 3], &[]);
    assert_contains(three.refusal(413), "--max-images");
}

#[test]
fn a_text_model_refuses_images_instead_of_dropping_them() {
    let server = Server::start(&[]);
    let data = base64(&png(RED, 96, 96));
    let as_asset = with_assets("", json!({"a": {"data_base64": data}}));
    for request in [as_asset, about_colour(&[data.into()])] {
        let reply = server.post(&request);
        assert_contains(reply.refusal(422), "--mmproj-path");
        assert_eq!(reply.json["error"]["code"], "unsupported");
    }
}
