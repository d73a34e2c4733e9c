//! `jet filter` with grep's flags, held to what grep itself prints.

use std::process::Stdio;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::fixtures::{Folder, Session};
use crate::shell::shell;
use crate::support::{JET, Run, assert_contains};

/// Two texts that the tiny model tells apart, and the flag that keeps only the first.
static TEXTS: LazyLock<(String, String, String)> = LazyLock::new(|| {
    let texts = "zzz zzzz\nParcel 7 left\n$$ $$$\nbrrr brr\nOK\n";
    let ranked = Run::expect(shell("rank").arg("--json").write_stdin(texts), 0).lines();
    let [best, worst] = [&ranked[0], &ranked[4]];
    let weight = |row: &Value| row["answer"]["noul"].as_f64().unwrap();
    let text = |row: &Value| row["text"].as_str().unwrap().to_owned();
    (text(best), text(worst), format!("--threshold {}", (weight(best) + weight(worst)) / 2.0))
});

/// `Y` stands for the text that is kept, and `N` for the other.
fn spelled(pattern: &str) -> String {
    pattern
        .chars()
        .map(|c| match c {
            'Y' => TEXTS.0.clone(),
            'N' => TEXTS.1.clone(),
            other => other.into(),
        })
        .collect()
}

fn folder() -> Folder {
    Folder::with(&[
        ("logs/a.log", &spelled("N\nY\n\nN\nN\nN\nY\nY\nN\n\nN\nY")),
        ("logs/b.log", &spelled("N\nN\n")),
        ("logs/c.log", &spelled("Y\nN\n")),
        ("nul", &spelled("Y\0N\0N\0Y\0")),
        ("rows.csv", &spelled("text\nN\nY\n")),
    ])
}

#[track_caller]
fn filter(folder: &Folder, flags: &str, status: i32) -> Run {
    folder.run(shell("filter"), &format!("{flags} {}", TEXTS.2), status)
}

#[cfg(target_os = "linux")]
#[test]
fn each_flag_prints_what_grep_prints() {
    let (folder, all) = (folder(), "logs/a.log logs/b.log logs/c.log");
    let grep = |flags: &str| {
        let mut grep = std::process::Command::new("grep");
        grep.current_dir(folder.path("")).args(["-hF", &TEXTS.0]).args(flags.split_whitespace());
        Run::from(grep.output().unwrap())
    };
    let flags = [
        "",
        "-n",
        "-H",
        "-nH",
        "-l",
        "-q",
        "-cH",
        "--max-count 2",
        "-A1",
        "-B 2 -n",
        "-C1 -nH",
        "-C0",
        "-C2 -A0",
        "--max-count 2 -A2 -n",
    ];
    let cases = flags.map(|flags| format!("{flags} {all}")).into_iter().chain(
        [
            "-q logs/b.log",
            "-l logs/b.log",
            "-vn logs/b.log logs/c.log",
            "-vl logs/c.log",
            "-zn nul",
            "-zv nul",
            "--max-count 0 logs/a.log",
        ]
        .map(String::from),
    );
    for flags in cases {
        let expected = grep(&flags);
        let run = filter(&folder, &flags, expected.status.unwrap());
        assert_eq!((run.stdout, run.stderr), (expected.stdout, expected.stderr), "{flags}");
    }
    for flags in ["", "-l", "-C1", "--max-count 1", "-cH"] {
        let run = filter(&folder, &format!("{flags} logs --lines"), 0);
        assert_eq!(run.stdout, grep(&format!("-nH {flags} {all}")).stdout, "{flags}");
    }
}

#[test]
fn only_the_long_flag_logs() {
    assert_contains(&filter(&folder(), "logs/c.log --verbose", 0).stderr, "llama");
    assert_contains(&folder().run(shell("rank"), "logs/c.log -v", 0).stderr, "llama");
}

#[test]
fn rows_of_tables_and_paragraphs_stay_apart() {
    let folder = folder();
    assert_eq!(filter(&folder, "rows.csv -n", 0).stdout, spelled("1:text\n3:Y\n"));
    let weighted = filter(&folder, "rows.csv --show-weights", 0).stdout;
    assert!(weighted.starts_with("weight,text\n0.") && weighted.ends_with(&spelled(",Y\n")));
    folder.write("prose", spelled("Y\n\n\nN\n\nY\n"));
    assert_eq!(filter(&folder, "prose --paragraphs", 0).stdout, spelled("Y\n\nY\n"));
    let piped =
        Run::expect(shell("filter").args(["--threshold", "0"]).write_stdin("id,text\n1,a\n"), 0);
    assert_eq!(piped.stdout, "id,text\n1,a\n");
    assert_eq!(
        Run::expect(shell("filter").args(["-c", "--threshold", "0"]).write_stdin(piped.stdout), 0)
            .stdout,
        "1\n"
    );
}

#[test]
fn json_has_each_rows_place_and_answer() {
    let folder = folder();
    folder.write("files/y.txt", &TEXTS.0);
    let found = filter(&folder, "logs/c.log files --json", 0).lines();
    let places: Vec<_> =
        found.iter().map(|it| json!([it["path"], it["line"], it["text"]])).collect();
    assert_eq!(places, [json!(["logs/c.log", 1, TEXTS.0]), json!(["files/y.txt", null, TEXTS.0])]);
    assert_eq!(found[0]["answer"]["type"], "noul");
}

#[test]
fn a_failure_gives_two_even_when_nothing_is_printed() {
    let folder = folder();
    folder.write("logs/0.pdf", "%PDF-1.4 cut off");
    for flags in ["-q", "-l", "-v", "-q --lines"] {
        let run = filter(&folder, &format!("logs {flags}"), 2);
        assert_contains(&run.stderr, "logs/0.pdf: it is a damaged PDF");
        assert!(!run.stdout.contains("pdf"));
    }
}

#[test]
fn judging_ends_once_the_result_is_known() {
    for flags in ["-q", "-l", "--max-count=1"] {
        let mut command = std::process::Command::new(JET);
        command
            .args(shell("filter").get_args())
            .args([flags, "--threshold=0"])
            .stderr(Stdio::null());
        let mut session = Session::start(&mut command);
        session.send("one line\n");
        // `finish` would close the input.
        let _open = session.child.stdin.take();
        assert_eq!(session.finish(), Some(0), "{flags}");
    }
    // A row that is not reached cannot fail.
    let folder = folder();
    folder.write("logs/c.log", [spelled("Y\né\n").as_bytes(), b"\xFF\n"].concat());
    filter(&folder, "logs --lines", 2);
    filter(&folder, "logs --lines -l", 0);
}
