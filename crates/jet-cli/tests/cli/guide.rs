//! The commands in docs/guide.md work. The small model's answers are poor, so these tests check that
//! each step follows from the one before, and not that it is right.

use std::path::Path;

use assert_cmd::Command;
use jet_testkit::real_model;
use serde_json::Value;

use crate::fixtures::{Folder, repository};
use crate::support::{JET, PATIENCE, Run, assert_contains, json_lines};

const MODEL: &str = "smollm2-135m";
const SEPARATOR: &str = "--next-block--";

/// The guide's code blocks in one language.
fn blocks(language: &str) -> Vec<String> {
    let guide = std::fs::read_to_string(repository().join("docs/guide.md")).unwrap();
    let fenced = guide.split("```").skip(1).step_by(2);
    fenced.filter_map(|it| Some(it.strip_prefix(language)?.strip_prefix('\n')?.into())).collect()
}

/// Runs `script` in `folder`, with the `jet` in `programs` first on the path.
fn bash(script: &str, folder: &Folder, programs: &Path) -> Run {
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", script]).current_dir(folder.path("")).timeout(PATIENCE);
    Run::expect(bash.env("PATH", path).env("JET_MODEL", MODEL).env("TMPDIR", folder.path("")), 0)
}

#[test]
fn the_commands_run_in_order() {
    real_model(MODEL);
    let folder = Folder::with(&[]);
    std::os::unix::fs::symlink(repository().join("examples"), folder.path("examples")).unwrap();
    let mut steps = blocks("sh");
    steps.extend(["cat profile.json\n".into(), "cat decided.jsonl\n".into()]);
    let script = steps.join(&format!("echo {SEPARATOR}\n"));
    let run = bash(&script, &folder, Path::new(JET).parent().unwrap());
    let printed: Vec<_> = run.stdout.split(SEPARATOR).map(str::trim).collect();
    let [_, rows, table, verdicts, threshold, actions, _, learned, profile, decided] = printed[..]
    else {
        panic!("the guide has other blocks than this test expects: {printed:#?}");
    };
    let shown = blocks("text");

    let rows = json_lines(rows);
    assert_eq!((rows.len(), table.lines().count()), (5, 6));
    assert_eq!(table.lines().next(), shown[0].lines().next());
    for (row, line) in rows.iter().zip(table.lines().skip(1)) {
        assert_contains(line, row["state"].as_str().unwrap());
        let cells: Vec<_> = line.rsplitn(6, ',').collect();
        let answered =
            matches!(cells[..], ["", _, "true" | "false", _, "billing" | "tech" | "sales", _]);
        assert!(answered, "{line}");
    }

    let answered = |line: &str| line.starts_with("allow: ") || line.starts_with("refuse: ");
    assert_eq!(verdicts.lines().map(answered).collect::<Vec<_>>(), [true, true, false, true]);
    assert_contains(&run.stderr, "missing.gguf");

    let profile: Value = serde_json::from_str(profile).unwrap();
    assert_eq!(profile["model"], MODEL);
    assert_eq!(profile["questions"].as_object().unwrap().len(), 1);
    assert_eq!(threshold.lines().next(), shown[2].lines().next());
    assert!(threshold.lines().last().unwrap().starts_with("refund "), "{threshold}");

    let expected = json_lines(decided).into_iter().zip(201..).map(|(row, ticket)| {
        match row["answers"]["refund"]["noul"].as_f64().unwrap() {
            0.8845.. => format!("{ticket} refund"),
            ..=0.1155 => format!("{ticket} no refund"),
            _ => format!("{ticket} review"),
        }
    });
    assert_eq!(actions.lines().collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    assert_eq!(actions.lines().count(), 5);

    assert_contains(&run.stderr, shown[4].lines().next().unwrap());
    assert_eq!((learned.lines().next(), learned.lines().count()), (shown[5].lines().next(), 6));
}

#[test]
fn the_guard_decides_only_on_an_answer() {
    let guard = blocks("sh").into_iter().find(|block| block.starts_with("guard()")).unwrap();
    let answer = |noul| format!(r#"echo '{{"answers": {{"risky": {{"noul": {noul}}}}}}}'"#);
    for (jet, verdict) in [
        (answer("0.01"), "allow"),
        (answer("0.5"), "refuse"),
        (answer("null"), "no answer"),
        (answer("0.01") + "; exit 2", "no answer"),
        (r#"echo '{"error": {"code": "context_overflow"}}'; exit 1"#.into(), "no answer"),
        ("exit 0".into(), "no answer"),
        ("exit 10".into(), "no answer"),
    ] {
        let folder = Folder::copy_of("examples/guide");
        folder.write("jet", format!("#!/bin/sh\n{jet}\n"));
        let function = guard.split_inclusive("\n}\n").next().unwrap();
        let run = bash(&format!("chmod +x jet\n{function}guard ls"), &folder, &folder.path(""));
        assert_eq!(run.stdout, format!("{verdict}: ls\n"), "{jet}");
    }
}
