//! `--sample`, `--max-state-tokens`, and the advice that a long run gets.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::mpsc;

use jet_testkit::{Tiny, real_model, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{Folder, assert_close, judge, noul, numbered_requests, to_lines};
use crate::support::{JET, PATIENCE, assert_contains, jet, jet_with_model, json_lines};

fn ids(responses: Vec<Value>) -> Vec<u64> {
    responses.iter().map(|it| it["request_id"].as_u64().unwrap()).collect()
}

fn tiny(subcommand: &str) -> assert_cmd::Command {
    jet_with_model(subcommand, &tiny_model(Tiny::Llama))
}

#[test]
fn a_sample_is_the_same_rows_in_order_for_every_command_and_replaces_nothing_larger() {
    let folder = Folder::with(&[("in", &numbered_requests(200))]);
    folder.run(judge(), "in --sample 20 -o out", 0);
    let (whole, drawn) = (folder.read("out"), ids(json_lines(&folder.read("out"))));
    assert!(
        drawn.len() == 20 && drawn.is_sorted() && drawn[0] < 50 && drawn[19] > 150,
        "{drawn:?}"
    );
    let shown = |flags: &str| {
        let mut validate = jet();
        validate.write_stdin(numbered_requests(200));
        ids(folder.run(validate, &format!("validate --show-rows {flags}"), 0).lines())
    };
    assert_eq!(shown("--sample 20"), drawn);
    assert_ne!(shown("--sample 20 --seed 1"), drawn);
    assert_eq!(shown("--sample 500").len(), 200);

    folder.write("out", &whole[..whole.len() / 2]);
    assert_contains(
        &folder.run(judge(), "in --sample 20 --seed 1 -o out --resume", 2).stderr,
        "sample",
    );
    folder.run(judge(), "in --sample 20 -o out --resume", 0);
    assert_close(&json_lines(&folder.read("out")).into(), &json_lines(&whole).into());
    assert_contains(
        &folder.run(judge(), "in --sample 5 -o out", 2).stderr,
        "more rows than --sample 5",
    );
    assert_contains(&folder.run(judge(), "in --sample 5 --limit 9", 2).stderr, "give one of them");
}

#[test]
fn a_sample_is_never_paired_with_saved_answers_by_their_order() {
    let rows: String =
        (0..40).map(|row| format!("Parcel {row},Shop {row},{}\n", row % 2 == 0)).collect();
    let folder = Folder::with(&[("in.csv", &format!("text,shop,late\n{rows}"))]);
    let flags = "in.csv --question Late? --label-column late --state-columns";
    folder.run(judge(), &format!("{flags} shop -o other.jsonl"), 0);
    folder.run(tiny("eval"), &format!("{flags} shop --against other.jsonl --sample 10"), 0);
    let run =
        folder.run(tiny("eval"), &format!("{flags} text --against other.jsonl --sample 10"), 2);
    assert_contains(&run.stderr, "answers none of the labelled rows");
}

#[test]
fn a_sample_of_several_inputs_takes_from_each_by_its_size() {
    let lines =
        |name: &str, count| (0..count).map(|row| format!("{name} {row}\n")).collect::<String>();
    let folder = Folder::with(&[("a.txt", &lines("a", 100)), ("more/b.txt", &lines("b", 900))]);
    let kept =
        folder.run(tiny("filter"), "Late? a.txt more --lines --threshold 0 --sample 100", 0).stdout;
    let of_first = kept.lines().filter(|line| line.starts_with("a ")).count();
    assert!(kept.lines().count() == 100 && (3..20).contains(&of_first), "{kept}");
    assert_contains(
        &folder.run(tiny("filter"), "Late? a.txt --sample 9 -C 1", 2).stderr,
        "no context",
    );
}

#[test]
fn a_sample_of_parquet_keeps_each_answer_beside_its_own_row() {
    let rows: String = (0..50).map(|row| format!("{row},Parcel {row}\n")).collect();
    let folder = Folder::with(&[("in.csv", &format!("request_id,text\n{rows}"))]);
    folder.run(judge(), "in.csv --question Late? -o all.parquet", 0);
    folder.run(judge(), "all.parquet --question Late? --sample 5 -o some.parquet", 0);
    let shown = |flags| {
        folder.run(jet(), &format!("validate --question Late? --show-rows {flags}"), 0).stdout
    };
    assert_eq!(shown("some.parquet"), shown("all.parquet --sample 5"));
}

#[test]
fn a_long_state_keeps_its_ends_and_is_marked_wherever_it_is_shown() {
    let long = format!("Dear shop, {}yours, Ann", "the parcel is late and ".repeat(300));
    let states = [json!("Fine"), json!(long), json!({"from": "Bo", "text": long, "by": "post"})];
    let requests = states.iter().map(|state| json!({"state": state, "questions": {"q": noul()}}));
    let folder = Folder::with(&[
        ("in", &to_lines(requests)),
        ("in.csv", &format!("text\nFine\n\"{long}\"\n")),
        ("big/book.txt", &long.repeat(700)),
    ]);
    let small = |subcommand| jet_with_model(subcommand, &real_model("smollm2-135m").model);
    let plain = folder.run(small("judge"), "in --explain --limit 1", 0).lines();
    let run = folder.run(small("judge"), "in --explain --max-state-tokens 32 -o out", 0);
    assert_contains(&run.stderr, "--max-state-tokens cut 2 of 3 rows");
    let cut = json_lines(&folder.read("out"));
    assert_close(&cut[0], &plain[0]);
    let tokens = |it: &Value| it["usage"]["input_tokens"].as_u64().unwrap();
    for (response, ends) in
        cut[1..].iter().zip([["Dear shop", "yours, Ann"], ["from: Bo", "by: post"]])
    {
        assert_eq!(response["x_truncated"], true);
        assert!((29..=32).contains(&(tokens(response) - tokens(&cut[0]))), "{response}");
        let prompt = response["answers"]["q"]["x_explain"]["prompt"].as_str().unwrap();
        ends.into_iter().for_each(|end| assert_contains(prompt, end));
    }
    let other = folder.run(small("judge"), "in --explain --max-state-tokens 64 -o out --resume", 2);
    assert_contains(&other.stderr, "max-state-tokens");

    let flags = "in.csv --question Late? --max-state-tokens 32 --output-format csv";
    let table = folder.run(judge(), flags, 0).stdout;
    let marks: Vec<_> = table.lines().map(|line| line.rsplit(',').nth(1).unwrap()).collect();
    assert_eq!(marks, ["truncated", "false", "true"]);
    // It is longer than any request may be.
    let book =
        folder.run(tiny("filter"), "Late? big --threshold 0 --max-state-tokens 32 --json", 0);
    assert_eq!(book.lines()[0]["x_truncated"], true);
    let both = folder.run(judge(), "in --max-state-tokens 32 --windows 32", 2);
    assert_contains(&both.stderr, "give one of them");
}

#[test]
fn a_run_of_hours_names_the_shortcuts_that_suit_it() {
    let row = |row| format!("Parcel {row}. {}\n", "It is late. ".repeat(300));
    let folder = Folder::with(&[("in.txt", &(0..5000).map(row).collect::<String>())]);
    let mut command = Command::new(JET);
    command.args(jet_with_model("judge", &real_model("smollm2-135m").model).get_args());
    command.args(["in.txt", "--question", "Is it late?", "-o", "out"]).current_dir(folder.path(""));
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let (stderr, (sender, lines)) = (BufReader::new(child.stderr.take().unwrap()), mpsc::channel());
    std::thread::spawn(move || stderr.lines().try_for_each(|line| sender.send(line.unwrap())));
    let lines = std::iter::from_fn(|| lines.recv_timeout(PATIENCE).ok()).take(8);
    let advice: Vec<_> =
        lines.skip_while(|line| !line.contains("would be quicker")).skip(1).take(4).collect();
    child.kill().unwrap();
    child.wait().unwrap();
    let names: Vec<_> =
        advice.iter().map(|line| line.split_once(": about ").unwrap().0.trim()).collect();
    assert_eq!(
        names,
        ["--agreement 0.95", "--max-state-tokens 256", "jet estimate", "--sample 200"]
    );
}
