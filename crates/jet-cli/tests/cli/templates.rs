//! `--template`: the built-in names, and a user's folder.

use serde_json::{Map, json};

use crate::fixtures::{Folder, judge, repository, request, to_lines};
use crate::support::{Run, assert_contains};

#[test]
fn a_version_1_folder_renders_every_variable_as_released() {
    let question =
        json!({"type": "noul", "instructions": "Is it?", "criteria": {"true": "T", "false": "F"}});
    let mut command = judge();
    command.args(["--explain", "--template"]).arg(repository().join("tests/frozen/template-v1"));
    command.write_stdin(json!({"state": {"a": 1}, "questions": {"q": question}}).to_string());
    let explain = &Run::expect(&mut command, 0).lines()[0]["answers"]["q"]["x_explain"];
    let prompt = "<|im_start|>system\nImages: 0. Type: noul.<|im_end|>\n\
                  <|im_start|>user\na: 1 / {\"a\":1}\nIs it? [T|F]\n\
                  true=Yes=\"Yes\";false=No=\"No\";<|im_end|>\n\
                  <|im_start|>assistant\nReply:";
    assert_eq!(explain["prompt"], prompt);
    assert_eq!(explain["candidates"][1]["text"], " false/No/\"No\"");
}

#[test]
fn each_named_template_puts_the_options_in_its_own_place() {
    let question = json!({"type": "choice", "instructions": "Which?", "criteria": {"tea": null, "milk": null}});
    let input = json!({"state": "thirsty", "questions": {"q": question}}).to_string();
    for (name, before_state) in
        [("default", Some(false)), ("options-first", Some(true)), ("unlisted", None)]
    {
        let run = Run::expect(
            judge().args(["--explain", "--template", name]).write_stdin(input.as_str()),
            0,
        );
        let prompt = run.lines()[0]["answers"]["q"]["x_explain"]["prompt"].to_string();
        assert_eq!(
            prompt.find("milk").map(|options| Some(options) < prompt.find("thirsty")),
            before_state
        );
    }
}

#[test]
fn an_unknown_template_is_refused_with_the_known_ones() {
    let mut command = judge();
    command.args(["--template", "no-such"]).write_stdin(request(1, "x").to_string());
    assert_contains(&Run::expect(&mut command, 2).stderr, "default, unlisted, options-first");
}

fn prompts(folder: &Folder, flags: &str) -> Vec<String> {
    let lines = folder.run(judge(), &format!("--input in.jsonl --explain {flags}"), 0).lines();
    lines.iter().map(|line| line["answers"]["q"]["x_explain"]["prompt"].to_string()).collect()
}

fn rows_with_options(counts: &[usize]) -> String {
    to_lines(counts.iter().map(|&count| {
        let criteria: Map<_, _> = (0..count).map(|n| (format!("drink{n}"), json!(null))).collect();
        let question = json!({"type": "choice", "instructions": "Which?", "criteria": criteria});
        json!({"state": "thirsty", "questions": {"q": question}})
    }))
}

#[test]
fn long_list_moves_only_a_long_list_ahead_of_the_state() {
    let rows = rows_with_options(&[13, 12]) + &to_lines([request(1, "thirsty")]);
    let folder = Folder::with(&[("in.jsonl", &rows)]);
    let (moved, default) = (prompts(&folder, "--template long-list"), prompts(&folder, ""));
    assert!(moved[0].rfind("drink").unwrap() < moved[0].find("thirsty").unwrap());
    assert_eq!(moved[1..], default[1..]);
}

#[test]
fn a_folders_version_says_where_its_missing_parts_come_from() {
    let rows = rows_with_options(&[2]);
    let folder =
        Folder::with(&[("in.jsonl", &rows), ("mine/candidate.tera", "{{ candidate.key }}")]);
    let (classic, default) = (prompts(&folder, "--template classic"), prompts(&folder, ""));
    assert_ne!(classic, default);
    assert_eq!(prompts(&folder, "--template mine"), classic);
    for (version, expected) in [("1", classic), ("\u{feff}2\r\n", default)] {
        folder.write("mine/VERSION", version);
        assert_eq!(prompts(&folder, "--template mine"), expected);
    }
}

#[test]
fn a_built_in_name_means_the_same_in_every_folder() {
    for name in ["default", "classic", "long-list"] {
        let user = format!("{name}/user.tera");
        let folder = Folder::with(&[("in.jsonl", &rows_with_options(&[2])), (&user, "My own")]);
        assert!(!prompts(&folder, &format!("--template {name}"))[0].contains("My own"));
        assert_contains(&prompts(&folder, &format!("--template ./{name}"))[0], "My own");
    }
}
