//! Saved answers go to the rows that they were judged from, or to none.

use serde_json::{Value, json};

use crate::fixtures::{Folder, assert_close, to_lines};
use crate::support::{assert_contains, json_lines};
use crate::training_rows::{self, KINDS, on_table, state};

/// Each row is its id and the number of its text.
fn write_rows(folder: &Folder, rows: impl IntoIterator<Item = (&'static str, usize)>) {
    let row = |(id, text)| format!("{id},{},{}\n", state(text), text % 3 == 1);
    let rows: String = rows.into_iter().map(row).collect();
    folder.write("rows.csv", format!("request_id,text,late\n{rows}"));
}

const AGAIN: &str = "judge -i rows.csv --answers saved.jsonl";

#[test]
fn rows_are_known_by_their_text_whatever_their_ids_and_order() {
    for ids in [["a", "b", "c"], ["a", "a", "a"], ["", "", ""]] {
        let folder = training_rows::table(0);
        write_rows(&folder, ids.into_iter().zip(0..));
        on_table(&folder, "judge -i rows.csv -o saved.jsonl", 0);
        for texts in [&[2, 0, 1][..], &[1, 1], &[2]] {
            write_rows(&folder, ids.into_iter().zip(texts.iter().copied()));
            let live = on_table(&folder, "judge -i rows.csv", 0).lines();
            assert_close(&on_table(&folder, AGAIN, 0).lines().into(), &live.into());
        }
        // The answers may have been sorted and laid out anew too.
        let mut saved = json_lines(&folder.read("saved.jsonl"));
        let wanted = on_table(&folder, AGAIN, 0).stdout;
        saved.reverse();
        folder.write("saved.jsonl", format!("{:#}", json!(saved)));
        assert_eq!(on_table(&folder, AGAIN, 0).stdout, wanted);

        write_rows(&folder, ids.into_iter().zip([0, 4, 2]));
        let lines = on_table(&folder, AGAIN, 1).lines();
        assert_eq!(
            lines.iter().map(|it| it.get("error").is_some()).collect::<Vec<_>>(),
            [false, true, false]
        );
        assert_contains(
            &on_table(&folder, "eval -i rows.csv --answers saved.jsonl", 2).stderr,
            "another text",
        );
        write_rows(&folder, ids.into_iter().zip(3..));
        on_table(&folder, AGAIN, 2);
        on_table(&folder, "eval -i rows.csv --against saved.jsonl", 2);
    }
}

#[test]
fn answers_to_other_questions_or_columns_are_refused() {
    let folder = training_rows::table(0);
    write_rows(&folder, [("a", 0), ("b", 1)]);
    on_table(&folder, "judge -i rows.csv --state-columns text,late -o leaked.jsonl", 0);
    assert_contains(
        &on_table(&folder, "eval -i rows.csv --answers leaked.jsonl", 2).stderr,
        "--state-columns",
    );
    // Two choices of columns can still be compared, as the file is the same.
    on_table(&folder, "eval -i rows.csv --against leaked.jsonl", 0);
    folder.write("copy.csv", "request_id,text,seen,late\na,brrr brr,no,no\nb,zzz zzz,yes,yes\n");
    folder.write("piped.jsonl", on_table(&folder, "judge -i copy.csv", 0).stdout);
    assert_contains(
        &on_table(&folder, "eval -i copy.csv --answers piped.jsonl", 2).stderr,
        "or the labels",
    );
    on_table(&folder, "judge -i rows.csv -o saved.jsonl", 0);
    folder.write("q.json", folder.read("q.json").replace("late?", "early?"));
    assert_contains(&on_table(&folder, AGAIN, 2).stderr, "other questions");
}

#[test]
fn with_no_sidecar_it_takes_prompts_or_an_id_for_each() {
    for (ids, flags, status) in [
        (["a", "b", "c"], "", 0),
        (["a", "a", "b"], "", 2),
        (["", "", ""], "", 2),
        (["a", "a", "b"], "--explain", 0),
        (["", "", ""], "--explain", 0),
    ] {
        let folder = training_rows::table(0);
        write_rows(&folder, ids.into_iter().zip(0..));
        folder.write(
            "saved.jsonl",
            on_table(&folder, &format!("judge -i rows.csv {flags}"), 0).stdout,
        );
        on_table(&folder, AGAIN, status);
        if flags == "--explain" {
            write_rows(&folder, ids.into_iter().zip([1, 0, 2]));
            assert_contains(&on_table(&folder, AGAIN, 2).stderr, "does not fit line 2");
        }
    }
}

#[test]
fn another_files_answers_are_told_by_their_tokens_where_only_the_ids_agree() {
    let folder = training_rows::table(0);
    let write = |step: usize| {
        let row = |id: usize| json!({"request_id": id, "text": "word ".repeat(1 + id * step % 41)});
        folder.write("rows.jsonl", to_lines((0..40).map(row)));
    };
    write(7);
    folder.write("saved.jsonl", on_table(&folder, "judge -i rows.jsonl", 0).stdout);
    on_table(&folder, "judge -i rows.jsonl --answers saved.jsonl", 0);
    write(12);
    assert_contains(
        &on_table(&folder, "judge -i rows.jsonl --answers saved.jsonl", 2).stderr,
        "other texts",
    );
}

#[test]
fn a_table_of_answers_is_measured_as_far_as_it_holds_the_weights() {
    let row = |row: usize| {
        format!("={},{},{},{},cold\n", state(row), KINDS[row % 3], row % 3 == 1, row % 3)
    };
    let mut questions = training_rows::questions();
    questions["tags"] = json!({"type": "tags", "criteria": questions["kind"]["criteria"]});
    let rows = format!("text,kind,late,anger,tags\n{}", (0..12).map(row).collect::<String>());
    let folder = Folder::with(&[("q.json", &questions.to_string()), ("rows.csv", &rows)]);
    let figures = |flags: &str| {
        on_table(&folder, &format!("eval --json {flags}"), 0).lines()[0]["questions"].take()
    };
    let live = figures("-i rows.csv");
    on_table(&folder, "judge -i rows.csv --review -o out.csv", 0);
    let table = folder.read("out.csv");
    let mut lines: Vec<_> = table.lines().map(|row| row.replace(",true,", ",TRUE,")).collect();
    lines[1..].reverse();
    let as_excel_saves = format!("\u{feff}{}\r\n", lines.join("\r\n"));
    folder.write("moved.csv", &as_excel_saves);
    folder.write("out.csv", &as_excel_saves);
    for flags in [
        "-i rows.csv --answers out.csv",
        "-i out.csv --answers out.csv",
        "-i rows.csv --answers moved.csv",
    ] {
        let read = figures(&format!("{flags} --report page.html"));
        for (id, found) in read.as_object().unwrap() {
            assert_close(&found["accuracy"], &live[id]["accuracy"]);
            assert_eq!(found["log_loss"], Value::Null);
        }
        for (id, figure) in [("late", "brier"), ("kind", "calibration_error")] {
            assert_close(&read[id][figure], &live[id][figure]);
        }
        assert!(read["kind"]["brier"].is_null() && read["anger"]["calibration_error"].is_null());
    }
    let against = on_table(&folder, "eval -i rows.csv --against out.csv --json", 0).lines();
    assert_eq!(against[0]["against"]["kind"]["changed"], json!([]));

    // Corrections are not the model's answers.
    let mut cells: Vec<_> = lines[1].split(',').collect();
    cells[5] = if cells[5] == "cold" { "bill" } else { "cold" };
    folder.write("out.csv", as_excel_saves.replace(&lines[1], &cells.join(",")));
    assert_contains(
        &on_table(&folder, "eval -i rows.csv --answers out.csv", 2).stderr,
        "has been changed",
    );
    on_table(&folder, "eval -i moved.csv --corrected --answers moved.csv", 2);
    assert_contains(
        &on_table(&folder, "judge -i rows.csv --answers moved.csv", 2).stderr,
        "JSON lines",
    );
}
