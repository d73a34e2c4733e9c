//! `--questions` with tables and plain files, and CSV output.

use serde_json::{Value, json};

use crate::fixtures::{Folder, judge, noul, repository, request, to_lines};
use crate::support::{Run, assert_contains, jet, json_lines};

fn example() -> Folder {
    let read = |name| std::fs::read_to_string(repository().join("examples/table").join(name));
    Folder::with(&[
        ("in.csv", &read("tickets.csv").unwrap()),
        ("q", &read("questions.json").unwrap()),
    ])
}

#[test]
fn a_row_gets_the_answer_of_the_request_that_it_stands_for() {
    let states = ["It came, at last", "Café closed"];
    let folder = Folder::with(&[
        ("q", &json!({"q": noul()}).to_string()),
        ("requests", &to_lines(states.map(|state| request(Value::Null, state)))),
        ("in.txt", "It came, at last\n\nCafé closed"),
        ("in.jsonl", &to_lines(states.map(Value::from))),
        ("in.json", &json!(states).to_string()),
        ("in.TSV", "q\ttext\nyes\tIt came, at last\nno\tCafé closed\n"),
    ]);
    folder.write(
        "in.csv",
        b"Parcels;\r\n;\r\nn;text\r\n1;It came, at last\r\n;\r\n2;Caf\xE9 closed\r\n",
    );
    let wanted = folder.run(judge(), "--input requests", 0).stdout;
    for input in ["in.txt", "in.jsonl", "in.json", "in.TSV", "in.csv --state-columns text"] {
        assert_eq!(
            folder.run(judge(), &format!("--questions q --input {input}"), 0).stdout,
            wanted
        );
    }
}

#[test]
fn a_label_never_reaches_the_prompt() {
    let folder = Folder::with(&[
        ("q", &json!({"q": noul(), "r": noul()}).to_string()),
        ("in.csv", "text,gold,r\nvisible,secret,secret\n"),
    ]);
    let run =
        folder.run(judge(), "--questions q --input in.csv --label-column q=gold --explain", 0);
    assert_contains(
        run.lines()[0]["answers"]["q"]["x_explain"]["prompt"].as_str().unwrap(),
        "visible",
    );
    assert!(!run.stdout.contains("secret"));
}

#[test]
fn csv_output_adds_columns_to_the_input() {
    let folder = example();
    folder.write("in.csv", folder.read("in.csv") + "T-106,=HYPERLINK(1),x,sales\nT-107,a,b,c,d\n");
    let answers = folder.run(judge(), "--questions q --input in.csv", 1).lines();
    folder.run(judge(), "--questions q --input in.csv --output out.csv", 1);
    let output = folder.read("out.csv");
    let lines: Vec<_> = output.lines().collect();
    let added = "team_answer,team_confidence,refund_answer,refund_confidence,error";
    assert_eq!(lines[0], format!("request_id,subject,message,team,{added}"));
    let (team, refund) = (&answers[0]["answers"]["team"], &answers[0]["answers"]["refund"]);
    let first = format!(
        "{},{},{:.4},{},",
        folder.read("in.csv").lines().nth(1).unwrap(),
        team["choice"].as_str().unwrap(),
        team["confidence"].as_f64().unwrap(),
        refund["noul"].as_f64().unwrap() >= 0.5,
    );
    assert!(lines[1].starts_with(&first), "{} is not {first}", lines[1]);
    assert_contains(&output, "\nT-106,'=HYPERLINK(1),x,sales,");
    assert_contains(&output, "\nT-107,a,b,\"c,d\",,,,,\"invalid_request: line 9: 5 cells");
}

#[test]
fn validate_shows_how_a_table_is_read() {
    let run = example().run(
        jet(),
        "validate in.csv --questions q --state-columns subject --show-rows",
        0,
    );
    let first =
        json!({"request_id": "T-101", "state": "Charged twice", "expected": {"team": "billing"}});
    assert_eq!(run.lines()[0], first);
    assert_contains(&run.stderr, "5 valid, 0 invalid");
}

#[test]
fn a_table_on_standard_input_needs_its_format_unless_it_is_plainly_one() {
    let folder = example();
    let mut command = jet();
    command
        .args(["validate", "--questions"])
        .arg(folder.path("q"))
        .write_stdin(folder.read("in.csv"));
    assert_contains(&Run::expect(&mut command, 0).stderr, "5 valid");
    command.write_stdin("what,where\nlate,home\n");
    assert_contains(&Run::expect(&mut command, 1).stdout, "--input-format");
    Run::expect(command.args(["--input-format", "csv"]), 0);
}

#[test]
fn validate_checks_labels() {
    let folder = example();
    folder.write("in.csv", "message,team\nHello,billing\nHello,legal\n");
    let run = folder.run(jet(), "validate in.csv --questions q", 1);
    assert_contains(&run.stdout, "line 3: expected.team");
    assert_contains(&run.stderr, "1 valid, 1 invalid");
}

#[test]
fn a_delimiter_makes_a_table_of_any_text_and_skipped_lines_are_counted() {
    let questions = json!({"q": noul()}).to_string();
    let folder = Folder::with(&[("in.txt", "a^b\nx,y^z\n\n^\nv^w\n"), ("q", &questions)]);
    folder.run(judge(), "--input in.txt --questions q --delimiter ^ -o out.tsv --stats stats", 0);
    let output = folder.read("out.tsv");
    assert!(output.starts_with("a\tb\tq_answer\tq_confidence\terror\nx,y\tz\t"), "{output}");
    let stats = &json_lines(&folder.read("stats"))[0];
    assert_eq!([&stats["requests"], &stats["x_skipped_lines"]], [2, 2]);
}

#[test]
fn a_byte_order_mark_is_kept_in_a_file_and_written_on_request() {
    let questions = json!({"q": noul()}).to_string();
    let folder = Folder::with(&[("in.csv", "\u{FEFF}text\nCafé\n"), ("q", &questions)]);
    let flags = "--input in.csv --questions q";
    let plain = folder.run(judge(), &format!("{flags} --output-format csv"), 0).stdout;
    for more in ["", "--resume", "--output-bom"] {
        folder.run(judge(), &format!("{flags} -o out.csv {more}"), 0);
        assert_eq!(folder.read("out.csv"), format!("\u{FEFF}{plain}"));
    }
    let asked = folder.run(judge(), &format!("{flags} --output-format csv --output-bom"), 0);
    assert_eq!(asked.stdout, folder.read("out.csv"));
    let run = folder.run(judge(), "--input in.csv --questions q --output-bom", 2);
    assert_contains(&run.stderr, "--output-format csv");
}

#[test]
fn a_name_that_promises_another_format_needs_the_format_given() {
    let folder = Folder::with(&[("in", &to_lines([request(1, "a")]))]);
    for name in ["out.xlsx", "out.Parquet", "out.csv.gz", "out.tsv"] {
        let flags = format!("--input in -o {name}");
        assert_contains(&folder.run(judge(), &flags, 2).stderr, "--output-format");
        assert!(!folder.path(name).exists());
        folder.run(judge(), &format!("{flags} --output-format jsonl"), 0);
        assert_eq!(json_lines(&folder.read(name)).len(), 1);
    }
}

#[test]
fn a_fault_in_a_questions_file_names_the_file_and_the_field() {
    let folder = Folder::with(&[("in.txt", "Hello\n")]);
    for (questions, field) in [
        (r#"{"team": {"type": "choice"}}"#, "team.criteria"),
        (r#"{"team": {"type": "pick", "criteria": ["a"]}}"#, "team.type"),
        (r#"{"mood": {"type": "score", "criteria": ["sad" "glad"]}}"#, "mood.criteria"),
        (r#"{"type": "noul", "instructions": "Is it?"}"#, "type"),
    ] {
        folder.write("asked.json", questions);
        let run = folder.run(jet(), "validate in.txt --questions asked.json", 2);
        assert_contains(&run.stderr, "asked.json");
        assert_contains(&run.stderr, field);
    }
}

#[test]
fn the_most_options_are_answered_by_the_recipe_that_their_error_names() {
    let options: Value = (0..4096).map(|n| (format!("item {n}"), Value::Null)).collect();
    let questions = json!({"q": {"type": "choice", "criteria": options}}).to_string();
    let folder = Folder::with(&[("in.txt", "Item 7, please\n"), ("q", &questions)]);
    let flags = "--input in.txt --questions q --context-size 8192";
    assert_contains(&folder.run(judge(), flags, 1).stdout, "--template unlisted");
    let answer = folder.run(judge(), &format!("{flags} --template unlisted"), 0).lines().remove(0);
    assert_eq!(answer["answers"]["q"]["probabilities"].as_object().unwrap().len(), 4096);

    folder.write("in.txt", "so long ".repeat(9000));
    assert_contains(&folder.run(judge(), flags, 1).stdout, "shorten the text");
}
