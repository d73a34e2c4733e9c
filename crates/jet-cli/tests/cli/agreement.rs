//! `--agreement` and its saved heads, on a real model.

use std::process::{Command, Stdio};
use std::time::Duration;

use jet_testkit::real_model;
use serde_json::{Value, json};

use crate::fixtures::{Folder, assert_close, judge, numbered_requests, request, to_lines};
use crate::support::{JET, Run, assert_contains, jet_with_model, json_lines};

const ROWS: usize = 700;
const ASKED: &str = "rows.csv --questions q.json";

fn text(row: usize) -> String {
    let (parcel, password) = ("Where is my parcel? The parcel is late.", "Wrong password again!");
    // Sorted, so the first rows tell nothing of the last.
    format!("{} ({row})", if row < 450 { parcel } else { password })
}

fn question() -> Value {
    let criteria = json!({"password": null, "parcel": null});
    json!({"type": "choice", "instructions": "What is this about?", "criteria": criteria})
}

fn folder() -> Folder {
    let rows: String = (0..ROWS).map(|row| text(row) + "\n").collect();
    let questions = json!({"q": question()}).to_string();
    Folder::with(&[("rows.csv", &format!("text\n{rows}")), ("q.json", &questions)])
}

fn small(subcommand: &str) -> assert_cmd::Command {
    jet_with_model(subcommand, &real_model("smollm2-135m").model)
}

fn is_by_head(response: &&Value) -> bool {
    response["x_answered_by"] == "head"
}

#[test]
fn a_head_answers_most_rows_as_the_model_does_and_a_saved_one_answers_the_same() {
    let folder = folder();
    let full = folder.run(small("judge"), &format!("{ASKED} --stats full"), 0).lines();
    let flags = format!("{ASKED} --agreement 0.95 --save-profile head.json --stats stats");
    let taught = folder.run(small("judge"), &flags, 0).lines();
    let choice = |it: &Value| it["answers"]["q"]["choice"].clone();
    let same = full.iter().zip(&taught).filter(|(a, b)| choice(a) == choice(b)).count();
    let by_head = taught.iter().filter(is_by_head).count();
    assert!(
        same * 100 >= 95 * ROWS && 2 * by_head > ROWS,
        "{same} the same, {by_head} by the head"
    );
    full.iter()
        .zip(&taught)
        .filter(|(_, it)| !is_by_head(it))
        .for_each(|(a, b)| assert_close(a, b));
    let stats = folder.json("stats");
    assert_eq!(stats["x_head_share"], by_head as f64 / ROWS as f64);
    assert_eq!(
        (&stats["decisions"], &folder.json("full")["x_head_share"]),
        (&json!(ROWS), &json!(0.0))
    );

    // As a stream of requests, with the options in another order, and beside a question that has no head.
    let mut reordered = question();
    reordered["criteria"] = json!({"parcel": null, "password": null});
    let rows = taught.iter().enumerate().filter(|(_, it)| is_by_head(it)).step_by(40);
    let requests =
        rows.clone().map(|(row, _)| json!({"state": text(row), "questions": {"q": reordered}}));
    let mut again = small("judge");
    again.write_stdin(to_lines(requests.chain([request(0, text(0))])));
    let mut again = folder.run(again, "--profile head.json", 0).lines();
    assert_eq!(again.pop().unwrap().get("x_answered_by"), None);
    for ((_, earlier), now) in rows.zip(&again) {
        let parcel = |it: &Value| it["answers"]["q"]["probabilities"]["parcel"].clone();
        assert!(is_by_head(&now));
        assert_close(&parcel(earlier), &parcel(now));
    }

    // Through a server too, it answers only what it was checked for.
    #[cfg(feature = "serve")]
    {
        let mut serve = crate::serve::client::Server::command(&real_model("smollm2-135m").model);
        let serve = serve.arg("--profile").arg(folder.path("head.json"));
        let server = crate::serve::client::Server::spawn(serve);
        for (flags, has_heads) in [("", true), ("--threshold 0.01", false)] {
            let mut filter = crate::support::jet();
            filter.args(["filter", "What is this about?", "--server", &server.address]);
            let asked = "rows.csv --options password,parcel --keep parcel --limit 9 --json";
            let kept = folder.run(filter, &format!("{asked} {flags}"), 0).lines();
            assert_eq!(kept.iter().any(|row| is_by_head(&row)), has_heads);
        }
    }

    // Under a margin that no row has, the model answers them all.
    let mut profile = folder.json("head.json");
    profile["cascade"]["least_margin"] = 99.into();
    folder.write("never.json", profile.to_string());
    let unsure = folder.run(small("judge"), "rows.csv --profile never.json --limit 5", 0).lines();
    assert_close(&unsure.into(), &full[..5].into());

    // The column that says who answered is Jet's own, and so is not judged when the table comes back.
    folder.run(small("judge"), "rows.csv --profile head.json --limit 3 -o out.csv", 0);
    assert!(folder.read("out.csv").starts_with("text,q_answer,q_confidence,answered_by,error\n"));
    let back =
        folder.run(crate::support::jet(), "validate out.csv --questions q.json --show-rows", 0);
    assert_eq!(back.lines()[0]["state"], text(0));
    folder.run(small("judge"), &format!("{ASKED} --limit 3 -o plain.jsonl"), 0);
    let saved = folder.run(
        crate::support::jet(),
        "judge rows.csv --limit 3 --answers plain.jsonl --profile head.json",
        2,
    );
    assert_contains(&saved.stderr, "hidden states");
    let twice = folder.run(small("judge"), "rows.csv --profile head.json --agreement 0.9", 2);
    assert_contains(&twice.stderr, "has heads already");
}

#[test]
fn a_run_that_is_killed_while_it_teaches_or_writes_resumes_to_the_same_table() {
    let (folder, flags) =
        (folder(), format!("{ASKED} --agreement 0.9 --batch-requests 2 --resume -o"));
    folder.run(small("judge"), &format!("{flags} whole.csv --stats whole"), 0);
    for (watched, bytes) in [("out.csv.jet-sample", 100_000), ("out.csv", 2000)] {
        let mut command = Command::new(JET);
        command.args(small("judge").get_args()).args(flags.split(' ')).arg("out.csv");
        let mut child = command.current_dir(folder.path("")).stderr(Stdio::null()).spawn().unwrap();
        while folder.path(watched).metadata().map_or(0, |it| it.len()) < bytes {
            assert_eq!(child.try_wait().unwrap(), None, "the run ended before it could be stopped");
            std::thread::sleep(Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
    }
    for (from, to) in
        [("0.9", "0.8"), ("--resume", "--resume --seed 1"), ("--resume", "--resume --limit 600")]
    {
        let other = folder.run(small("judge"), &format!("{} out.csv", flags.replace(from, to)), 2);
        assert_contains(&other.stderr, "this run differs");
    }
    let resumed = folder.run(small("judge"), &format!("{flags} out.csv"), 0);
    assert_contains(&resumed.stderr, "Continuing after");
    assert!(!resumed.stderr.contains("rows in full"), "{}", resumed.stderr);
    assert_eq!(folder.read("out.csv"), folder.read("whole.csv"));
    assert_contains(&folder.read("out.csv"), ",head,\n");
    assert!(!folder.path("out.csv.jet-sample").exists());
}

#[test]
fn a_filter_keeps_the_rows_of_a_full_run_across_its_inputs() {
    let lines = |rows: std::ops::Range<usize>| rows.map(|row| text(row) + "\n").collect::<String>();
    let folder = Folder::with(&[("a.txt", &lines(0..300)), ("logs/b.txt", &lines(300..ROWS))]);
    let kept = |flags: &str| {
        let mut filter = small("filter");
        filter.arg("What is this about?");
        let asked = "--options parcel,password --keep parcel --lines --json a.txt logs";
        folder.run(filter, &format!("{asked} {flags}"), 0).lines()
    };
    let (full, taught) = (kept(""), kept("--agreement 0.9 --save-profile p.json"));
    let lacks = |rows: &[Value], row: &Value| rows.iter().all(|it| it["text"] != row["text"]);
    let missed = full.iter().filter(|row| lacks(&taught, row)).count();
    let added = taught.iter().filter(|row| lacks(&full, row)).count();
    assert!(10 * (missed + added) <= full.len(), "{missed} and {added} of {}", full.len());
    assert!(taught.iter().filter(is_by_head).count() > 100);

    // Its head has been checked for that decision alone.
    let by_head = |rows: Vec<Value>| rows.iter().filter(is_by_head).count();
    assert!(by_head(kept("--profile p.json --limit 30")) > 0);
    assert_eq!(by_head(kept("--profile p.json --limit 30 --threshold 0.3")), 0);
    assert_eq!(
        by_head(folder.run(small("judge"), "a.txt --lines --profile p.json --limit 30", 0).lines()),
        0
    );
}

#[test]
fn where_no_promise_can_be_kept_the_model_answers_every_row_at_no_more_cost() {
    let same = to_lines((0..400).map(|id| request(id, "Late")));
    let mixed = numbered_requests(400)
        + &to_lines([json!({"state": "a", "questions": {"other": question()}})]);
    for (rows, reason) in [
        (numbered_requests(40) + "broken\n", "too few to check"),
        (same, "Nearly all of the sample got one answer"),
        (mixed, "different questions"),
    ] {
        let (folder, status) =
            (Folder::with(&[("in", &rows)]), i32::from(rows.ends_with("broken\n")));
        let plain = folder.run(judge(), "in --stats plain", status);
        let run =
            folder.run(judge(), "in --agreement 0.95 --stats stats --save-profile p.json", status);
        assert_contains(&run.stderr, reason);
        assert_close(&run.lines().into(), &json_lines(&plain.stdout).into());
        let tokens = |name| folder.json(name)["tokens_evaluated"].as_f64().unwrap();
        assert!(tokens("stats") <= 1.1 * tokens("plain") + 200.0, "{reason}");
        assert!(!folder.path("p.json").exists());
    }
}

#[test]
fn what_cannot_work_is_refused_before_any_model_loads() {
    let folder = Folder::with(&[("in", &numbered_requests(3)), ("mine", "notes")]);
    for (command, cause) in [
        ("judge --agreement 0.95", "needs a file or a folder"),
        ("judge in --agreement 95", "at most 1"),
        ("judge in --agreement NaN", "at most 1"),
        ("judge in --agreement 0.9 --windows 64", "--windows"),
        ("judge in --agreement 0.9 --save-profile mine", "--overwrite"),
        ("judge in --agreement 0.9 --save-profile in", "also uses"),
        ("judge in --save-profile p.json", "--agreement"),
        ("filter Late? in --agreement 0.9 -q", "cannot stop"),
        ("filter Late? in - --agreement 0.9", "needs a file or a folder"),
    ] {
        let run: Run =
            folder.run(crate::support::jet(), &format!("{command} --model-path none.gguf"), 2);
        assert_contains(&run.stderr, cause);
    }
    assert_eq!(folder.read("mine"), "notes");
}
