//! `--template`: the built-in names, and a user's folder.

use serde_json::json;

use crate::fixtures::{judge, repository, request};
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
