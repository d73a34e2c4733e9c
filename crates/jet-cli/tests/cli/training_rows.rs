//! A task that even a tiny model's hidden states can tell, for the tests of learned profiles.

use std::path::Path;

use jet_testkit::{Tiny, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{Folder, to_lines};
use crate::support::{Run, jet, jet_with_model};

pub const KINDS: [&str; 3] = ["cold", "late", "bill"];

pub fn questions() -> Value {
    let kinds = json!({"cold": "Was cold", "late": "Was late", "bill": "Was overcharged"});
    json!({
        "kind": {"type": "choice", "instructions": "What is wrong?", "criteria": kinds},
        "late": {"type": "noul", "instructions": "Is it late?"},
        "anger": {"type": "score", "instructions": "How angry?", "criteria": ["calm", "cross", "mad"]},
    })
}

/// Each kind has letters of its own.
pub fn state(row: usize) -> String {
    format!("{} {row}", ["brrr brr", "zzz zzzz", "$$ $$$$$"][row % 3])
}

pub fn requests(rows: std::ops::Range<usize>) -> String {
    to_lines(rows.map(|row| {
        let expected = json!({"kind": KINDS[row % 3], "late": row % 3 == 1, "anger": row % 3});
        json!({"request_id": row, "state": state(row), "questions": questions(), "expected": expected})
    }))
}

/// A folder with `profile.json`, which was learned from `rows.jsonl`, and `new.jsonl` to try it on.
/// `report.json` measures it on those.
pub fn learned(model: &Path) -> (Folder, Run) {
    let folder =
        Folder::with(&[("rows.jsonl", &requests(0..36)), ("new.jsonl", &requests(40..52))]);
    let flags = "-i rows.jsonl -o profile.json --test new.jsonl --report report.json --backend cpu";
    let run = folder.run(jet_with_model("learn", model), flags, 0);
    (folder, run)
}

/// The same for the colours of pictures, with `new.csv` and a maker of commands on their model.
#[cfg(feature = "vision")]
pub fn learned_from_images() -> (Folder, impl Fn(&str) -> assert_cmd::Command) {
    let red = json!({"red": {"type": "noul", "instructions": "Is it red?"}});
    let folder = Folder::with(&[("q.json", &red.to_string())]);
    let row = |row: u8| {
        let (is_red, shade) = (row.is_multiple_of(2), 255 - 3 * row);
        let colour = image::Rgb(if is_red { [shade, row, 0] } else { [0, row, shade] });
        image::RgbImage::from_pixel(8, 8, colour).save(folder.path(&format!("{row}.png"))).unwrap();
        format!("{row}.png,{is_red}\n")
    };
    for (name, rows) in [("rows.csv", 0..24), ("new.csv", 24..30)] {
        folder.write(name, format!("images,red\n{}", rows.map(row).collect::<String>()));
    }
    let (model, projector) = jet_testkit::tiny_vision_pair();
    let command = move |subcommand: &str| {
        let mut command = jet_with_model(subcommand, &model);
        command.args(["--questions", "q.json", "--mmproj-path"]).arg(&projector);
        command
    };
    folder.run(command("learn"), "-i rows.csv --multimodal -o profile.json --backend cpu", 0);
    (folder, command)
}

/// `rows.csv` has so many labelled messages for the one question in `q.json`.
pub fn table(rows: usize) -> Folder {
    let row = |row| format!("{},{}\n", state(row), row % 3 == 1);
    let rows = format!("text,late\n{}", (0..rows).map(row).collect::<String>());
    Folder::with(&[
        ("q.json", &json!({"late": questions()["late"]}).to_string()),
        ("rows.csv", &rows),
    ])
}

/// Runs a command on a tiny model, or with `--answers` on none, with the questions in `q.json`.
#[track_caller]
pub fn on_table(folder: &Folder, words: &str, status: i32) -> Run {
    let (subcommand, flags) = words.split_once(' ').unwrap();
    let flags = format!("{flags} --questions q.json");
    match subcommand == "validate" || flags.contains("--answers") {
        true => folder.run(jet(), &format!("{subcommand} {flags}"), status),
        false => folder.run(jet_with_model(subcommand, &tiny_model(Tiny::Llama)), &flags, status),
    }
}
