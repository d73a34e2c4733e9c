//! What has been released keeps working. Add to tests/frozen, and change nothing that is there.

use jet_testkit::{Tiny, real_model, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{Folder, assert_close, judge, repository};
use crate::reference::help;
use crate::support::{Run, assert_contains, jet, jet_with_model, json_lines};

fn frozen(name: &str) -> String {
    std::fs::read_to_string(repository().join("tests/frozen").join(name)).unwrap()
}

#[test]
fn every_released_command_and_flag_still_exists() {
    for line in frozen("cli-flags.txt").lines().filter(|line| !line.starts_with('#')) {
        let (command, flags) = line.split_once(':').unwrap();
        if command == "serve" && !cfg!(feature = "serve") {
            continue;
        }
        let help = help(&[command]);
        // A flag that some other flag's description mentions does not count.
        let entries =
            help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
        let names = entries
            .flat_map(|line| line.split_whitespace().take_while(|word| word.starts_with('-')));
        let names: Vec<_> = names.map(|name| name.trim_end_matches(',')).collect();
        for flag in flags.split_whitespace() {
            // The help shows one spelling of each flag. Another is known if it asks for its value.
            let asks_for_value = || {
                let run = Run::expect(jet().args([command, flag]), 2);
                run.stderr.contains("a value is required")
            };
            assert!(names.contains(&flag) || asks_for_value(), "`jet {command} {flag}` is gone");
        }
    }
}

const ROWS: &str = "--input in.csv --questions q.json --label-column late=gold";

/// `jet judge` with no model named. `real_model` fills the cache first.
fn judge_on_default() -> assert_cmd::Command {
    let mut command = jet();
    command.env_remove("JET_MODEL").args(["judge", "--threads", "1"]);
    command
}

/// Equal cell for cell, but for the rounding of another processor or batch.
#[track_caller]
fn assert_same_table(found: &str, expected: &str) {
    let cells = |text: &str| text.split([',', '\n']).map(str::to_owned).collect::<Vec<_>>();
    let is_same = |(a, b): (&String, String)| match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(a), Ok(b)) => (a - b).abs() < 0.1,
        _ => *a == b,
    };
    let (found_cells, expected_cells) = (cells(found), cells(expected));
    assert_eq!(found_cells.len(), expected_cells.len(), "{found}\n{expected}");
    assert!(found_cells.iter().zip(expected_cells).all(is_same), "{found}\n{expected}");
}

/// The released binary wrote the folder, and `whole.csv` and `calibrated.csv` are its answers.
fn assert_released_files_work_with_no_model_named(model: &str) {
    real_model(model);
    let folder = Folder::copy_of(&format!("tests/frozen/{model}"));
    let began = folder.read("out.csv");
    let run = folder.run(judge_on_default(), &format!("{ROWS} --output out.csv --resume"), 1);
    assert_contains(&run.stderr, "Continuing after 2 finished rows");
    assert!(folder.read("out.csv").starts_with(began.split_once("r3,").unwrap().0));
    assert_same_table(&folder.read("out.csv"), &folder.read("whole.csv"));

    for template in ["", "--template classic"] {
        let flags = format!("{ROWS} --calibration profile.json --output new.csv {template}");
        folder.run(judge_on_default(), &flags, 1);
        assert_same_table(&folder.read("new.csv"), &folder.read("calibrated.csv"));
    }
}

#[test]
fn a_released_output_and_profile_choose_their_model_and_prompt() {
    assert_released_files_work_with_no_model_named("smollm2-135m");
}

#[test]
#[ignore = "downloads 3 GB"]
fn so_do_those_of_the_released_default_model() {
    assert_released_files_work_with_no_model_named("smollm2-1.7b");
}

/// It was begun before the release, with the prompt in `resume-template`. That was never a released
/// default, so it has to be named.
#[test]
fn a_saved_half_finished_output_can_still_be_resumed() {
    let folder = Folder::copy_of("tests/frozen/resume");
    let flags = format!("{ROWS} --output out.csv --resume");
    assert_contains(&folder.run(judge(), &flags, 2).stderr, "wrote it in: template;");

    let mut command = judge();
    command.arg("--template").arg(repository().join("tests/frozen/resume-template"));
    let run = folder.run(command, &flags, 1);
    assert_contains(&run.stderr, "Continuing after 2 finished rows");
    let whole_rows = frozen("resume/out.csv").split_once("r3,").unwrap().0.to_owned();
    let output = folder.read("out.csv");
    let added: Vec<_> =
        output.strip_prefix(&whole_rows).unwrap().lines().map(|row| &row[..3]).collect();
    assert_eq!(added, ["r3,", "r4,"]);
}

/// The release wrote JSON lines whatever the name, and judged a row with no text.
#[test]
fn released_json_lines_are_continued_as_json_lines() {
    real_model("smollm2-135m");
    let folder = Folder::copy_of("tests/frozen/json-lines");
    let began = folder.read("out.tsv");
    let flags = "--input in.csv --questions q.json --output out.tsv --resume";
    folder.run(judge_on_default(), flags, 1);
    let output = folder.read("out.tsv");
    assert!(output.starts_with(&began) && output.len() > began.len());
    let ids: Value = json_lines(&output).iter().map(|line| line["request_id"].clone()).collect();
    assert_eq!(ids, (1..=12).map(|n| format!("r{n}")).collect::<Value>());
}

#[test]
fn released_templates_give_the_released_tokens() {
    let folder = Folder::copy_of("tests/frozen/prompts");
    let model = real_model("smollm2-135m").model;
    let tokens = |line: &Value| {
        let explained = line["answers"].as_object().unwrap().values().map(|it| &it["x_explain"]);
        let of_question = |explain: &Value| {
            let candidates = explain["candidates"].as_array().unwrap().iter();
            let candidates: Vec<_> = candidates.map(|candidate| &candidate["tokens"]).collect();
            json!([explain["prompt_tokens"], candidates])
        };
        json!([line["x_explain"]["templates"], explained.map(of_question).collect::<Vec<_>>()])
    };
    for (template, saved) in [
        ("classic", "default"),
        ("unlisted", "unlisted"),
        ("options-first", "options-first"),
        ("partial", "partial"),
    ] {
        let flags = format!("--input in.jsonl --explain --template {template}");
        let found = folder.run(jet_with_model("judge", &model), &flags, 0).lines();
        let expected = json_lines(&folder.read(&format!("{saved}.jsonl")));
        let [found, expected] =
            [found, expected].map(|it| it.iter().map(tokens).collect::<Vec<_>>());
        assert_eq!(found, expected, "{template}");
    }
}

const LABELLED: &str = "-i labelled.csv --questions q.json";

/// The release showed the model the column `label`, wrote `\n` for CRLF, and left `'=quoted` as it was.
#[test]
fn a_released_table_is_continued_as_it_was_begun_and_then_kept() {
    let folder = Folder::copy_of("tests/frozen/row-checksums");
    let (began, flags) = (folder.read("half.csv"), "-i in.csv --questions q.json -o half.csv");
    assert_contains(&folder.run(judge(), flags, 2).stderr, "--resume");
    let eval =
        "eval -i in.csv --questions q.json --label-column label --limit 3 --answers half.csv";
    assert_contains(&folder.run(jet(), eval, 2).stderr, "or the labels");
    folder.write("half.csv", began.trim_end());
    assert_contains(&folder.run(judge(), &format!("{flags} --resume"), 2).stderr, "its line end");
    folder.write("half.csv", &began);
    folder.run(judge(), &format!("{flags} --resume --limit 4"), 0);
    assert_contains(&folder.run(judge(), &format!("{flags} --resume"), 0).stderr, "\"label\";");
    assert!(folder.read("half.csv").starts_with(&began));
    assert_same_table(&folder.read("half.csv"), &folder.read("whole.csv"));
    // Nothing shows whether its first rows were corrected.
    assert_contains(&folder.run(judge(), flags, 2).stderr, "--overwrite");
}

#[test]
fn released_answers_serve_their_own_input_and_once_resumed_any_order_of_it() {
    let folder = Folder::copy_of("tests/frozen/row-checksums");
    let eval =
        |status| folder.run(jet(), &format!("eval {LABELLED} --answers saved.jsonl"), status);
    let (figures, rows) = (eval(0).stdout, folder.read("labelled.csv"));
    let reversed: Vec<_> = rows.lines().skip(1).collect::<Vec<_>>().into_iter().rev().collect();
    let reverse = || folder.write("labelled.csv", format!("text,late\n{}\n", reversed.join("\n")));
    reverse();
    assert_contains(&eval(2).stderr, "--resume");
    folder.write("labelled.csv", &rows);
    folder.run(judge(), &format!("{LABELLED} -o saved.jsonl --resume"), 0);
    reverse();
    assert_eq!(eval(0).stdout, figures);
}

#[test]
fn a_released_cache_profile_report_and_statistics_are_jets_own() {
    let folder = Folder::copy_of("tests/frozen/row-checksums");
    let flags = format!("{LABELLED} --profile learned.json --stats stats.json");
    let answers = folder.run(judge(), &flags, 0).lines();
    assert_close(&answers.into(), &json_lines(&folder.read("profiled.jsonl")).into());

    let sound = std::fs::read(folder.path("states")).unwrap();
    let learn = || {
        let flags =
            format!("{LABELLED} --cache states -o learned.json --report learned-report.json");
        folder.run(jet_with_model("learn", &tiny_model(Tiny::Llama)), &flags, 0).stderr
    };
    assert!(!learn().contains("Reading the"));
    // It has no checksums, but these cannot be hidden states or scores.
    let scores = sound.windows(10).position(|it| it == b"\"scores\":[").unwrap();
    let point = scores + sound[scores..].iter().position(|&it| it == b'.').unwrap();
    let end = sound.len();
    for (range, byte) in [
        (end - 100..end - 20, 0),
        (end - 2..end, 0xFF),
        (end - 2..end, 0x50),
        (point..point + 1, b','),
    ] {
        let mut damaged = sound.clone();
        damaged[range].fill(byte);
        folder.write("states", damaged);
        assert_contains(&learn(), "zero-shot answers of 1 rows");
    }
}

#[test]
fn stored_records_and_a_version_3_profile_keep_their_meaning() {
    let folder = Folder::copy_of("tests/frozen/row-records");
    folder.write("rows.csv", "note,text,late\nx,zzz zzzz 3,yes\nx,brrr brr 0,no\n");
    for flags in ["saved.jsonl --profile profile.json", "saved.csv --state-columns text"] {
        folder.run(jet(), &format!("eval -i rows.csv --questions q.json --answers {flags}"), 0);
    }
    for name in ["saved.jsonl", "saved.csv"] {
        folder.run(judge(), &format!("{LABELLED} -o {name} --resume"), 0);
        folder.run(judge(), &format!("{LABELLED} -o {name}"), 0);
    }
}

/// The release skipped a PDF, a GIF and a compressed file, and read a page and an e-mail as they stand.
#[test]
fn a_folder_is_read_as_the_release_read_it_to_continue_its_answers() {
    real_model("smollm2-135m");
    let folder = Folder::copy_of("tests/frozen/old-folder");
    let rows = |name| {
        let row = |line: &Value| json!([line["request_id"], line["usage"]]);
        json_lines(&folder.read(name)).iter().map(row).collect::<Vec<_>>()
    };
    let run =
        folder.run(judge_on_default(), "in --questions q.json --output out.jsonl --resume", 0);
    assert_contains(&run.stderr, "Continuing after 1 finished rows");
    assert_eq!(rows("out.jsonl"), rows("whole.jsonl"));
    folder.run(jet(), "judge in --questions q.json --answers whole.jsonl --output again.jsonl", 0);
    assert_eq!(rows("again.jsonl"), rows("whole.jsonl"));
}
