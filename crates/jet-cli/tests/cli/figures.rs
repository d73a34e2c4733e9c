//! What `learn`, `calibrate` and `eval` claim of labels that would flatter them, on a real model.

use jet_testkit::{real_model, shared_dir};
use serde_json::Value;

use crate::fixtures::Folder;
use crate::support::{Run, assert_contains, jet_with_model};
use crate::training_rows::{on_table, table};

const THINGS: [&str; 10] =
    ["vase", "drill", "sofa", "clock", "radio", "ladder", "pillow", "torch", "rug", "fan"];
const REMARKS: [&str; 3] = ["arrived today", "looks rather small", "was a gift"];

/// One of 30 texts, and a label that has nothing to do with it.
fn message(number: usize) -> (String, bool) {
    let is_yes = 0x2B6C_91E5_u32 >> number & 1 == 1;
    (format!("Our {} {}", THINGS[number % 10], REMARKS[number / 10]), is_yes)
}

fn on_real(folder: &Folder, command: &str, flags: &str, status: i32) -> Run {
    let command = jet_with_model(command, &real_model("smollm2-135m").model);
    folder.run(command, &format!("--questions q.json {flags}"), status)
}

/// What `learn` says, and its report on the one question.
fn learn(folder: &Folder, rows: &str) -> (String, Value) {
    let said =
        on_real(folder, "learn", &format!("-i {rows} -o p.json --report report.json"), 0).stderr;
    (said, folder.json("report.json")["questions"][0].take())
}

#[track_caller]
fn assert_no_more_than_chance(report: &Value) {
    let figure = |path| report.pointer(path).unwrap().as_f64().unwrap();
    assert!(figure("/accuracy_with/value") < figure("/majority_baseline") + 0.15, "{report}");
    assert!(figure("/accuracy_with/low") <= figure("/majority_baseline"), "{report}");
}

#[test]
fn copies_of_a_text_vouch_neither_for_each_other_nor_for_a_test() {
    let row = |row: usize| {
        let (text, is_yes) = message(row % 30);
        format!(
            "t{row},2026-01-{:02},{text}{},{is_yes}\n",
            1 + row % 28,
            ["", "!", ". Thanks"][row / 30]
        )
    };
    let folder = table(0);
    for (name, rows) in [("rows.csv", 0..90), ("half.csv", 0..20), ("test.csv", 30..60)] {
        folder.write(name, format!("id,sent,text,late\n{}", rows.map(row).collect::<String>()));
    }
    assert_no_more_than_chance(&learn(&folder, "rows.csv").1);
    on_table(&folder, "learn -i half.csv --test test.csv --report tested.json", 0);
    assert_eq!(folder.json("tested.json")["test"]["decisions"], 10);
}

#[test]
fn a_copy_of_the_label_is_not_learned_from() {
    let row = |(text, is_yes)| {
        format!("{text},{},{is_yes}\n", if is_yes { "escalated" } else { "closed" })
    };
    let folder = table(0);
    folder.write(
        "rows.csv",
        format!("text,outcome,late\n{}", (0..30).map(message).map(row).collect::<String>()),
    );
    let (said, report) = learn(&folder, "rows.csv");
    assert_contains(&said, "\"outcome\" repeats the labels");
    assert_no_more_than_chance(&report);
    assert_eq!(folder.json("p.json")["columns"], "text");
    for command in ["eval", "calibrate"] {
        assert_contains(
            &on_table(&folder, &format!("{command} -i rows.csv"), 0).stderr,
            "repeats the labels",
        );
    }
}

#[test]
fn a_rare_label_is_counted_beside_the_commonest() {
    let row = |row: usize| format!("{},{}\n", message(row).0, row < 3);
    let folder = table(0);
    folder.write("rows.csv", format!("text,late\n{}", (0..30).map(row).collect::<String>()));
    for command in ["learn", "calibrate", "eval"] {
        let run = on_table(&folder, &format!("{command} -i rows.csv"), 0);
        let said = if command == "eval" { run.stdout } else { run.stderr };
        assert!(said.contains("0.900") && said.contains(" of 3"), "{said}");
    }
}

#[test]
fn labels_of_one_class_are_refused_and_spoil_no_other_question() {
    let folder = table(12);
    let rows = folder.read("rows.csv");
    folder.write("noes.csv", rows.replace("true", "false"));
    folder.write("both.csv", rows.replace('\n', ",no\n").replacen(",no", ",lost", 1));
    for command in ["learn", "calibrate"] {
        let said = on_table(&folder, &format!("{command} -i noes.csv -o p.json"), 2).stderr;
        assert!(
            said.contains("a yes")
                && !said.contains("offloaded")
                && !folder.path("p.json").exists(),
            "{said}"
        );
    }
    let mut questions = folder.json("q.json");
    questions["lost"] = serde_json::json!({"type": "noul", "instructions": "Is it lost?"});
    folder.write("q.json", questions.to_string());
    let lost = |flags: &str| {
        on_table(&folder, &format!("judge -i both.csv {flags}"), 0).lines()[0]["answers"]["lost"]
            .take()
    };
    for command in ["learn", "calibrate"] {
        assert_contains(
            &on_table(&folder, &format!("{command} -i both.csv -o p.json"), 0).stderr,
            "\"lost\" are no",
        );
        assert_eq!(lost("--profile p.json"), lost(""));
    }
}

#[test]
fn rows_are_named_as_a_spreadsheet_shows_them() {
    let folder = table(24);
    let rows = folder
        .read("rows.csv")
        .lines()
        .skip(1)
        .zip(2..)
        .map(|(row, id)| format!("T{id},{row}\n"))
        .collect::<String>();
    folder.write("rows.csv", format!("ticket_id,text,late\n{rows}A,\"two\nlines\",\nB,last,\n"));
    let said =
        on_table(&folder, "learn -i rows.csv --state-columns text --report report.json", 0).stderr;
    assert_contains(&said, "line  row  id");
    assert_contains(&said, "28    27   B ");
    let listed = folder.json("report.json")["questions"][0]["label_next"].take();
    assert!(
        listed.as_array().unwrap().iter().any(|it| it["row"] == 27 && it["id"] == "B"),
        "{listed}"
    );
}

#[test]
#[ignore = "needs the folder ../shared"]
fn the_shared_cases_get_their_right_results() {
    let (folder, cases) = (table(0), shared_dir().join("cases/reports"));
    for name in ["copies", "leaked-label", "rare-class", "one-class", "formulas"] {
        folder.write(
            &format!("{name}.csv"),
            std::fs::read(cases.join(name).with_extension("csv")).unwrap(),
        );
    }
    folder.write("q.json", std::fs::read(cases.join("refund.json")).unwrap());
    assert_no_more_than_chance(&learn(&folder, "copies.csv").1);
    assert_no_more_than_chance(&learn(&folder, "leaked-label.csv").1);
    let (said, _) = learn(&folder, "rare-class.csv");
    assert!(said.contains("0.952") && said.contains(" of 3 are found"), "{said}");
    assert_contains(&on_real(&folder, "learn", "-i one-class.csv", 2).stderr, "a yes");
    on_table(&folder, "judge -i formulas.csv -o judged.csv", 0);
    let states = |name| on_table(&folder, &format!("validate {name} --show-rows"), 0).stdout;
    assert_eq!(states("judged.csv"), states("formulas.csv"));
}
