//! `--chat-template`: a Jinja file in place of the model's own.

use jet_testkit::{CHATML, CHATML_WITH_THINKING, Tiny, TinyModel};

use crate::fixtures::{Folder, judge, labelled_table, numbered_requests};
use crate::support::{assert_contains, jet_with_model};

#[test]
fn a_model_answers_as_if_the_template_were_its_own_however_the_file_was_saved() {
    let with = |template| TinyModel::new(Tiny::Llama).chat_template(template).build();
    let folder = Folder::with(&[("in", &numbered_requests(2))]);
    let flags = "in --thinking required --thinking-tokens 3";
    let own = folder.run(jet_with_model("judge", &with(Some(CHATML_WITH_THINKING))), flags, 0);
    let windows = format!("\u{feff}{}\r\n", CHATML_WITH_THINKING.replace('\n', "\r\n"));
    let utf_16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let padded = format!("{CHATML_WITH_THINKING}  \n\n \n");
    for saved in [CHATML_WITH_THINKING.into(), padded.into_bytes(), windows.into_bytes(), utf_16] {
        folder.write("t.jinja", saved);
        for model in [with(None), with(Some(CHATML)), with(Some("{% broken"))] {
            let flags = format!("{flags} --chat-template t.jinja");
            let run = folder.run(jet_with_model("judge", &model), &flags, 0);
            assert_eq!(run.stdout, own.stdout);
            assert!(!run.stderr.contains("warning"), "{}", run.stderr);
        }
    }
}

#[test]
fn a_file_that_is_no_template_is_refused_by_its_name() {
    let config = serde_json::json!({"chat_template": CHATML}).to_string();
    for (text, cause) in [
        (" \n", "empty"),
        (&config, "JSON"),
        ("{{ .Prompt }}", "syntax error"),
        ("Hello", "does not print the user's message"),
    ] {
        let folder = Folder::with(&[("in", &numbered_requests(1)), ("t.jinja", text)]);
        let refusal = folder.run(judge(), "in --chat-template t.jinja", 2).stderr;
        assert_contains(&refusal, "t.jinja");
        assert_contains(&refusal, cause);
    }
    assert_contains(
        &Folder::with(&[]).run(judge(), "--chat-template no", 2).stderr,
        "--chat-template no",
    );
}

#[test]
fn outputs_and_profiles_hold_only_under_their_template_and_never_replace_it() {
    let other = format!("Be fair.{CHATML}");
    let files = [("a", CHATML_WITH_THINKING), ("b", &other), ("in.csv", &labelled_table(24))];
    let folder = Folder::with(&files);
    let run = |command: &str, flags: &str, status| {
        let command = jet_with_model(command, &jet_testkit::tiny_model(Tiny::Llama));
        folder.run(command, &format!("in.csv --question Late? --label-column q {flags}"), status)
    };
    run("judge", "--chat-template a -o out.jsonl --limit 2", 0);
    run("calibrate", "--chat-template a -o a.json", 0);
    run("calibrate", "-o own.json", 0);
    for flags in ["", "--chat-template b"] {
        assert_contains(
            &run("judge", &format!("{flags} -o out.jsonl --resume"), 2).stderr,
            "chat-template",
        );
        assert_contains(
            &run("judge", &format!("{flags} --profile a.json"), 2).stderr,
            "--chat-template",
        );
    }
    assert_contains(
        &run("judge", "--chat-template a --profile own.json", 2).stderr,
        "no --chat-template",
    );
    folder.write("a", CHATML_WITH_THINKING.replace('\n', "\r\n") + "\r\n");
    run("judge", "--chat-template a -o out.jsonl --resume", 0);
    run("judge", "--chat-template a --profile a.json", 0);
    run("judge", "--chat-template b -o b --overwrite", 2);
    assert_eq!(folder.read("b"), other);
}
