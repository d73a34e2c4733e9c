//! Which files a run may replace.

use std::fs;

use crate::fixtures::{Folder, judge};
use crate::support::{Run, assert_contains};
use crate::training_rows::{on_table, table};

/// Each writes the file that is named next.
const WRITERS: [&str; 9] = [
    "judge -i rows.csv -o",
    "judge -i rows.csv --stats",
    "eval -i rows.csv -o",
    "eval -i rows.csv --json -o",
    "eval -i rows.csv --report",
    "calibrate -i rows.csv -o",
    "learn -i rows.csv -o",
    "learn -i rows.csv --report",
    "learn -i rows.csv --cache",
];

/// Checks that the command stops before any work, and leaves the file as it was.
#[track_caller]
fn assert_kept(folder: &Folder, words: &str, name: &str) -> String {
    let before = fs::read(folder.path(name)).unwrap();
    let said = on_table(folder, words, 2).stderr;
    assert!(said.contains("--overwrite") && !said.contains("layers offloaded"), "{words}: {said}");
    assert_eq!(fs::read(folder.path(name)).unwrap(), before, "{words}");
    said
}

#[test]
fn each_kind_replaces_only_its_own_kind_or_an_empty_file() {
    let folder = table(12);
    let kinds = [0, 1, 2, 2, 3, 4, 4, 5, 6];
    for (own, writer) in WRITERS.iter().enumerate() {
        folder.write(&own.to_string(), "");
        (0..2).for_each(|_| drop(on_table(&folder, &format!("{writer} {own}"), 0)));
    }
    for (own, writer) in WRITERS.iter().chain(&["validate rows.csv -o"]).enumerate() {
        for other in (0..kinds.len()).filter(|&other| Some(&kinds[other]) != kinds.get(own)) {
            assert_kept(&folder, &format!("{writer} {other}"), &other.to_string());
        }
        for notes in ["PK\x03\x04 a workbook", "{\"format\": \"mine\"}\n", "{\"state\": \"x\"}\n"] {
            folder.write("notes", notes);
            assert_kept(&folder, &format!("{writer} notes"), "notes");
        }
        on_table(&folder, &format!("{writer} notes --overwrite"), 0);
        assert_ne!(fs::read(folder.path("notes")).unwrap(), b"{\"state\": \"x\"}\n");
    }
    folder.write("new.jet-resume", "mine");
    assert_kept(&folder, "judge -i rows.csv -o new", "new.jet-resume");
}

#[test]
fn corrections_outlive_another_run_and_a_resumed_one() {
    let folder = table(6);
    let judging = "judge -i rows.csv -o out.csv";
    on_table(&folder, &format!("{judging} --limit 3"), 0);
    let trial = folder.read("out.csv");
    let mut rows: Vec<Vec<_>> = trial.lines().map(|row| row.split(',').collect()).collect();
    rows[3][2] = "yes";
    let corrected = rows.iter().map(|row| row.join(",") + "\n").collect::<String>();

    for unfinished in [corrected.trim_end().to_owned(), trial.replacen(",0.", ",\"0.", 1)] {
        folder.write("out.csv", unfinished);
        assert_kept(&folder, &format!("{judging} --resume"), "out.csv");
    }
    folder.write("out.csv", &corrected);
    assert_contains(&assert_kept(&folder, judging, "out.csv"), "has been changed");
    for _ in 0..2 {
        on_table(&folder, &format!("{judging} --resume"), 0);
        assert!(folder.read("out.csv").starts_with(&corrected));
        assert_kept(&folder, judging, "out.csv");
    }
    on_table(&folder, &format!("{judging} --overwrite"), 0);
    assert!(folder.read("out.csv").starts_with(&trial));
}

#[test]
fn neither_a_trial_nor_an_empty_input_replaces_more_rows() {
    let folder = table(24);
    for (writer, name) in [("judge", "out.csv"), ("calibrate", "profile.json")] {
        let words = |limit| format!("{writer} -i rows.csv -o {name} --limit {limit}");
        for limit in [12, 12, 24] {
            on_table(&folder, &words(limit), 0);
        }
        assert_kept(&folder, &words(12), name);
    }
    on_table(&folder, "judge -i rows.csv --stats stats.json", 0);
    let before = [folder.read("out.csv"), folder.read("stats.json")];
    folder.write("header.csv", "text,late\n");
    for words in [
        "judge -o out.csv",
        "judge -i header.csv -o out.csv --overwrite",
        "validate -o out.csv --overwrite",
    ] {
        assert_contains(&on_table(&folder, words, 2).stderr, "has no rows");
    }
    on_table(&folder, "judge --stats stats.json", 0);
    assert_eq!([folder.read("out.csv"), folder.read("stats.json")], before);
}

#[test]
fn answers_from_a_pipe_or_from_saved_ones_are_jets_own_too() {
    let folder = table(3);
    for _ in 0..2 {
        let mut piped = judge();
        piped.write_stdin(folder.read("rows.csv"));
        folder.run(piped, "--questions q.json --input-format csv -o saved.jsonl", 0);
        on_table(&folder, "judge -i rows.csv --answers saved.jsonl -o out.csv", 0);
        assert_eq!(folder.read("out.csv").lines().count(), 4);
    }
}

#[test]
fn a_run_with_failed_rows_keeps_the_earlier_profile_and_its_own() {
    for command in ["learn", "calibrate"] {
        let folder = table(24);
        let words = format!("{command} -i rows.csv -o profile.json");
        on_table(&folder, &words, 0);
        let good = folder.read("profile.json");
        folder.write("rows.csv", folder.read("rows.csv").replacen("true", "perhaps", 1));
        let said = on_table(&folder, &words, 1).stderr;
        assert_contains(&said, "(row 3)");
        assert_eq!(folder.read("profile.json"), good);
        let beside = said.split("this run's is in ").nth(1).unwrap().split(';').next().unwrap();
        on_table(&folder, &format!("{words} --overwrite"), 1);
        assert_eq!(folder.read("profile.json"), folder.read(beside));
        assert_ne!(folder.read("profile.json"), good);
    }
}

/// A limit on file size fails a write halfway, as a full disk does.
#[cfg(unix)]
#[test]
fn a_file_is_replaced_whole_or_not_at_all_and_keeps_its_link_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = table(12);
    symlink("real.json", folder.path("link.json")).unwrap();
    on_table(&folder, "calibrate -i rows.csv -o link.json", 0);
    fs::set_permissions(folder.path("real.json"), fs::Permissions::from_mode(0o640)).unwrap();
    on_table(&folder, "calibrate -i rows.csv -o link.json", 0);
    assert!(folder.path("link.json").is_symlink());
    assert_eq!(folder.path("real.json").metadata().unwrap().permissions().mode() & 0o777, 0o640);

    let (good, jet) = (folder.read("real.json"), crate::fixtures::judge_process());
    for flags in ["calibrate -o link.json", "calibrate -o new.json", "eval --report new.html"] {
        let mut limited = std::process::Command::new("sh");
        limited.args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh"]).arg(jet.get_program());
        limited.args(flags.split(' ')).args(jet.get_args().skip(1)).current_dir(folder.path(""));
        let run =
            Run::from(limited.args(["-i", "rows.csv", "--questions", "q.json"]).output().unwrap());
        assert_contains(&run.stderr, "cannot write to");
        assert_eq!((run.status, folder.read("real.json")), (Some(2), good.clone()));
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 4);
    }
}
