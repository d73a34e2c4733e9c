//! Questions with tags, through every command.

use jet_testkit::{Tiny, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{Folder, assert_close, judge, to_lines};
use crate::support::{Run, assert_contains, jet, jet_with_model};

const SIGNS: [(&str, &str); 3] = [("cold", "brrr brr"), ("late", "zzz zzzz"), ("bill", "$$ $$$$$")];

fn question(keys: &[&str]) -> Value {
    let criteria: serde_json::Map<_, _> =
        keys.iter().map(|&key| (key.into(), Value::Null)).collect();
    json!({"type": "tags", "instructions": "What is wrong?", "criteria": criteria})
}

/// Each tag has letters of its own, and the row's bits say which it has.
fn labelled(row: usize) -> (String, Vec<&'static str>) {
    let signs = SIGNS.iter().enumerate().filter(|(bit, _)| row >> bit & 1 == 1);
    let (tags, words): (Vec<_>, Vec<_>) = signs.map(|(_, sign)| *sign).unzip();
    (format!("{row} {}", words.join(" ")), tags)
}

fn desk(keys: &[&str]) -> Folder {
    let table = |rows: std::ops::Range<usize>| {
        let row = |(text, tags): (String, Vec<&str>)| {
            format!("{text},{}\n", if tags.is_empty() { "none".into() } else { tags.join("; ") })
        };
        format!("text,wrong\n{}", rows.map(labelled).map(row).collect::<String>())
    };
    let questions = json!({"wrong": question(keys)}).to_string();
    Folder::with(&[
        ("q.json", &questions),
        ("rows.csv", &table(0..120)),
        ("new.csv", &table(120..136)),
    ])
}

fn on_model(folder: &Folder, words: &str) -> Run {
    let (command, flags) = words.split_once(' ').unwrap();
    folder.run(
        jet_with_model(command, &tiny_model(Tiny::Llama)),
        &format!("--questions q.json {flags}"),
        0,
    )
}

#[test]
fn a_tag_weighs_as_its_own_question_does_whatever_the_other_tags() {
    // Profiles depend on this wording.
    let own = "What is wrong?\nIs \"too late\" one of the right answers?";
    let questions = json!({
        "all": question(&["cold", "too_late", "bill"]),
        "alone": question(&["too_late"]),
        "own": {"type": "noul", "instructions": own},
    });
    let request = to_lines([json!({"state": "zzz", "questions": questions})]);
    for flags in [&["--explain"][..], &["--explain", "--execution", "reference", "--debias"]] {
        let run = Run::expect(judge().args(flags).write_stdin(request.clone()), 0);
        let answers = &run.lines()[0]["answers"];
        for tags in [&answers["all"], &answers["alone"]] {
            assert_close(&tags["probabilities"]["too_late"], &answers["own"]["noul"]);
            assert_eq!(
                tags["x_explain"]["too_late"]["prompt"],
                answers["own"]["x_explain"]["prompt"]
            );
            let weights = tags["probabilities"].as_object().unwrap().iter();
            let chosen =
                weights.filter(|(_, it)| it.as_f64() >= Some(0.5)).map(|(key, _)| key.clone());
            assert_eq!(tags["tags"], chosen.collect::<Value>());
        }
    }
}

#[test]
fn tags_read_their_state_once_and_count_as_one_decision() {
    let cost = |keys: &[&str]| {
        let request = json!({"state": "long ".repeat(200), "questions": {"q": question(keys)}});
        let folder = Folder::with(&[("in", &request.to_string())]);
        folder.run(judge(), "-i in --stats stats.json", 0);
        assert_eq!(folder.json("stats.json")["decisions"], 1);
        folder.json("stats.json")["tokens_evaluated"].as_u64().unwrap()
    };
    assert!(cost(&["a", "b", "c", "d", "e"]) < 2 * cost(&["a"]));
}

#[test]
fn faulty_tags_and_labels_are_refused_by_name() {
    let many: Vec<_> = (0..3000).map(|key| key.to_string()).collect();
    let many = question(&many.iter().map(String::as_str).collect::<Vec<_>>());
    for (questions, expected, cause) in [
        (json!({"q": question(&[])}), json!({}), "at least 1 option"),
        (json!({"q": {"type": "tags", "criteria": ["a"]}}), json!({}), "an object from key"),
        (json!({"q": many, "r": many}), json!({}), "6000 tags, but the limit is 4096"),
        (
            json!({"q": question(&["a"])}),
            json!({"q": ["a", "z"]}),
            "found \\\"z\\\"; the labels are a",
        ),
    ] {
        let request = json!({"state": "s", "questions": questions, "expected": expected});
        let run = Run::expect(jet().arg("validate").write_stdin(to_lines([request])), 1);
        assert_contains(&run.stdout, cause);
    }
}

#[test]
fn a_calibrated_profile_gives_the_same_figures_live_and_on_saved_answers() {
    let folder = desk(&["cold", "late", "bill", "never"]);
    on_model(&folder, "calibrate -i rows.csv -o profile.json");
    on_model(&folder, "judge -i new.csv --explain -o explained.jsonl");
    on_model(&folder, "judge -i new.csv -o plain.jsonl");
    let figures = |run: Run| {
        let found = run.lines()[0]["questions"]["wrong"].take();
        json!([found["log_loss"], found["micro_f1"], found["tags"]["never"], found["rows"]])
    };
    let live = figures(on_model(&folder, "eval -i new.csv --profile profile.json --json"));
    let saved =
        |flags: &str| folder.run(jet(), &format!("eval -i new.csv --questions q.json {flags}"), 0);
    for file in ["explained", "plain"] {
        assert_close(
            &figures(saved(&format!("--answers {file}.jsonl --profile profile.json --json"))),
            &live,
        );
    }
    assert_eq!([&live[2]["answered"], &live[3]], [0, 16]);
    assert!(live[0].as_f64() < figures(saved("--answers plain.jsonl --json"))[0].as_f64());
    assert_contains(&saved("--answers plain.jsonl --report page.html").stdout, "all (micro)");
    assert_contains(&folder.read("page.html"), "Tags of wrong");
}

#[test]
fn learned_tags_are_right_in_any_order_and_only_those_with_no_example_are_asked() {
    for keys in [&["cold", "late", "bill"][..], &["never", "late", "bill", "cold"]] {
        let folder = desk(keys);
        let run = on_model(
            &folder,
            "learn -i rows.csv -o profile.json --test new.csv --report report.json",
        );
        assert_contains(&run.stderr, "Micro F1 is");
        let reversed: Vec<_> = keys.iter().rev().copied().collect();
        folder.write("q.json", json!({"wrong": question(&reversed)}).to_string());
        let live = on_model(&folder, "eval -i new.csv --profile profile.json --json").lines();
        let (live, tested) = (&live[0]["questions"]["wrong"], folder.json("report.json"));
        assert_eq!(live["micro_f1"], 1.0);
        assert_close(&live["log_loss"], &tested["test"]["questions"]["wrong"]["log_loss"]);
        let explained =
            on_model(&folder, "judge -i new.csv --profile profile.json --explain --limit 1")
                .lines();
        let asked =
            explained[0]["answers"]["wrong"]["x_explain"].as_object().cloned().unwrap_or_default();
        assert_eq!(asked.keys().collect::<Vec<_>>(), keys[..keys.len() - 3]);
    }
}

#[test]
fn a_judged_table_and_a_teachers_answers_are_labels() {
    let folder = desk(&["cold", "late", "bill"]);
    on_model(&folder, "learn -i rows.csv -o profile.json");
    folder.write("bare.txt", (200..320).map(|row| labelled(row).0 + "\n").collect::<String>());
    on_model(&folder, "judge -i bare.txt --profile profile.json --review -o judged.csv");
    on_model(&folder, "judge -i bare.txt --profile profile.json -o teacher.jsonl");
    assert_contains(&folder.read("judged.csv"), "brrr brr zzz zzzz,cold;late,");
    for flags in ["-i judged.csv --corrected", "-i bare.txt --teacher teacher.jsonl"] {
        on_model(&folder, &format!("learn {flags} -o again.json --report report.json"));
        assert_eq!(folder.json("report.json")["questions"][0]["labels"], 120);
        let run = on_model(&folder, "eval -i new.csv --profile again.json --json");
        assert_eq!(run.lines()[0]["questions"]["wrong"]["micro_f1"], 1.0);
    }
}
