//! Answers as a workbook or Parquet. `tests/tables` reads and corrects them with other programs.

use std::process::Stdio;
use std::time::Duration;

use crate::fixtures::{Folder, judge, judge_process, repository};
use crate::support::{Run, assert_contains, jet};
use crate::training_rows::{on_table, table};

const NAMES: [&str; 2] = ["out.xlsx", "out.parquet"];

/// Each row's text and answer.
fn cells(folder: &Folder, name: &str) -> String {
    let flags = format!(
        "validate {name} --question Late? --show-rows --state-columns text,late_answer,error"
    );
    folder.run(jet(), &flags, 0).stdout
}

#[test]
fn a_killed_or_limited_run_is_resumed_to_the_same_table() {
    let folder = table(120);
    on_table(&folder, "judge rows.csv -o whole.csv", 0);
    for name in NAMES {
        let journal = folder.path(&format!("{name}.jet-rows"));
        let length = || journal.metadata().map_or(0, |it| it.len());
        let flags = format!("rows.csv -o {name} --resume");
        on_table(&folder, &format!("judge {flags} --limit 3"), 0);
        for _ in 0..2 {
            let (mut command, before) = (judge_process(), length());
            command.current_dir(folder.path("")).args(flags.split(' '));
            let mut child = command
                .args(["--questions", "q.json", "--batch-requests", "1"])
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            while length() < before + 300 {
                assert_eq!(
                    child.try_wait().unwrap(),
                    None,
                    "the run ended before it could be stopped"
                );
                std::thread::sleep(Duration::from_millis(1));
            }
            child.kill().unwrap();
            child.wait().unwrap();
        }
        assert_eq!(cells(&folder, name).lines().count(), 3);
        // Without the journal, the rows that the file has are still kept.
        let rows = std::fs::read(&journal).unwrap();
        let sidecar = folder.read(&format!("{name}.jet-resume"));
        std::fs::remove_file(&journal).unwrap();
        assert_contains(
            &on_table(&folder, &format!("judge {flags} --limit 1"), 0).stderr,
            "after 3 finished",
        );
        assert_eq!(cells(&folder, name).lines().count(), 3);
        std::fs::write(&journal, rows).unwrap();
        folder.write(&format!("{name}.jet-resume"), sidecar);
        assert_contains(
            &on_table(&folder, &format!("judge rows.csv -o {name}"), 2).stderr,
            "--resume",
        );
        assert_contains(
            &on_table(&folder, &format!("judge {flags}"), 0).stderr,
            "Continuing after",
        );
        assert_eq!(cells(&folder, name), cells(&folder, "whole.csv"));
        assert!(!journal.exists());
        // It is Jet's own and finished, so a new run may replace it.
        on_table(&folder, &format!("judge rows.csv -o {name}"), 0);
    }
}

#[test]
fn a_pipe_that_fails_leaves_the_rows_so_far() {
    let folder = table(0);
    let packed =
        std::fs::read(repository().join("tests/fixtures/formats/rows/parts.csv.gz")).unwrap();
    for name in NAMES {
        let mut command = judge();
        command.write_stdin([&packed[..], b"no gzip"].concat());
        folder.run(command, &format!("--questions q.json --input-format lines -o {name}"), 2);
        assert_eq!(on_table(&folder, &format!("validate {name} --show-rows"), 0).lines().len(), 5);
    }
}

#[test]
fn a_file_that_is_not_the_runs_own_is_kept() {
    let folder = table(3);
    let theirs =
        std::fs::read(repository().join("tests/fixtures/formats/rows/openpyxl.xlsx")).unwrap();
    for name in NAMES {
        on_table(&folder, &format!("judge rows.csv -o {name} --limit 1"), 0);
        folder.write(name, &theirs);
        for flags in ["", "--resume"] {
            on_table(&folder, &format!("judge rows.csv -o {name} {flags}"), 2);
            assert_eq!(std::fs::read(folder.path(name)).unwrap(), theirs);
            assert!(!folder.path(&format!("{name}.jet-rows")).exists());
        }
    }
}

#[test]
fn awkward_text_comes_back_as_it_was_through_a_pipe_too() {
    let folder = table(0);
    let texts = [
        "=SUM(A1)",
        "'=x",
        "+44 20",
        "007",
        "12",
        "a_x000D_b",
        "\"two\r\nlines\"",
        "bell\u{7}",
        "-1",
        "😀",
    ];
    folder.write("rows.csv", format!("text\n{}\n", texts.join("\n")));
    let states = |name: &str| on_table(&folder, &format!("validate {name} --show-rows"), 0).stdout;
    for format in ["xlsx", "parquet"] {
        let mut judge = judge_process();
        judge.current_dir(folder.path("")).args([
            "rows.csv",
            "--questions",
            "q.json",
            "--output-format",
            format,
        ]);
        let written = judge.output().unwrap().stdout;
        let mut validate = jet();
        validate.write_stdin(written);
        let Run { stdout, .. } = folder.run(validate, "validate --questions q.json --show-rows", 0);
        assert_eq!(stdout, states("rows.csv"), "{format}");
    }
}

#[test]
fn a_cell_too_long_for_a_workbook_is_marked_and_can_be_resumed() {
    let folder = table(0);
    folder.write("rows.csv", format!("text,page\nhi,{}\nho,x\n", "😀".repeat(20_000)));
    let flags = "judge rows.csv --state-columns text -o out.xlsx --resume";
    assert_contains(&on_table(&folder, &format!("{flags} --limit 1"), 0).stderr, "32,767");
    on_table(&folder, flags, 0);
    let pages = on_table(&folder, "validate out.xlsx --state-columns page --show-rows", 0).lines();
    assert!(pages[0]["state"].as_str().unwrap().ends_with("😀 [cut]") && pages.len() == 2);
}
