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
#[cfg_attr(not(feature = "vision"), ignore = "the guide judges images")]
fn the_commands_run_in_order() {
    real_model(MODEL);
    let folder = Folder::with(&[]);
    std::os::unix::fs::symlink(repository().join("examples"), folder.path("examples")).unwrap();
    let mut steps = blocks("sh");
    steps.push("cat profile.json\n".into());
    // The other tests have this smaller model already.
    let script =
        steps.join(&format!("echo {SEPARATOR}\n")).replace("smolvlm-500m", "smolvlm-256m:f16");
    // The small model may say no where the default one says yes.
    let script =
        format!("jet() {{ command jet \"$@\" || [[ $? == 1 && $1 =~ ask|filter ]]; }}\n{script}")
            .replace("  jet ask \"Does this shell", "  command jet ask \"Does this shell");
    let run = bash(&script, &folder, Path::new(JET).parent().unwrap());
    let printed: Vec<_> = run.stdout.split(SEPARATOR).map(str::trim).collect();
    let [
        _,
        verdicts,
        sorted,
        scans,
        found,
        tags,
        rows,
        table,
        compared,
        threshold,
        actions,
        _,
        learned,
        profile,
    ] = printed[..]
    else {
        panic!("the guide has other blocks than this test expects: {printed:#?}");
    };
    let shown = blocks("text");

    let inbox = std::fs::read_to_string(repository().join("examples/guide/inbox.csv")).unwrap();
    let (kept, ranked) = sorted.split_once("score,").unwrap();
    assert!(kept.lines().all(|row| inbox.contains(row)) && ranked.lines().count() == 3, "{sorted}");
    assert!(
        scans.lines().all(|path| ["scans/01.png", "scans/03.png"].contains(&path))
            && !scans.is_empty()
    );
    assert!(json_lines(found)[0]["answers"]["answer"]["x_span"].is_array());
    assert!(tags.lines().all(|tag| ["card", "PIN", "fees", "mortgage"].contains(&tag)), "{tags}");
    assert!(compared.lines().nth(2).unwrap().starts_with("refund    accuracy  50"), "{compared}");

    let rows = json_lines(rows);
    assert_eq!((rows.len(), table.lines().count()), (5, 6));
    assert_eq!(table.lines().next(), shown[5].lines().next());
    for (row, line) in rows.iter().zip(table.lines().skip(1)) {
        assert_contains(line, row["state"].as_str().unwrap());
        let cells: Vec<_> = line.rsplitn(10, ',').collect();
        let answered = matches!(
            cells[..],
            ["", "" | "true", _, _, "true" | "false", _, _, _, "billing" | "tech" | "sales", _]
        );
        assert!(answered, "{line}");
    }

    let answered = |line: &str| line.starts_with("allow: ") || line.starts_with("refuse: ");
    assert_eq!(verdicts.lines().map(answered).collect::<Vec<_>>(), [true, true, false, true]);
    assert_contains(&run.stderr, "missing.gguf");

    let profile: Value = serde_json::from_str(profile).unwrap();
    assert_eq!(profile["model"], MODEL);
    assert_eq!(profile["questions"].as_object().unwrap().len(), 1);
    assert_eq!(threshold.lines().next(), shown[7].lines().next());
    assert!(threshold.lines().last().unwrap().starts_with("refund "), "{threshold}");

    assert_eq!((actions.lines().next(), actions.lines().count()), (shown[8].lines().next(), 6));
    for row in actions.lines().skip(1) {
        let ["", check, weight, ..] = row.rsplit(',').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let yes: f64 = weight.parse().unwrap();
        assert_eq!(check == "true", yes.max(1.0 - yes) < 0.8046, "{row}");
    }

    assert_contains(&run.stderr, shown[9].lines().next().unwrap());
    assert_eq!((learned.lines().next(), learned.lines().count()), (shown[10].lines().next(), 6));
}

#[test]
fn the_guard_decides_only_on_an_answer() {
    let guard = blocks("sh").into_iter().find(|block| block.starts_with("guard()")).unwrap();
    for (jet, verdict) in [
        ("echo no; exit 1", "allow"),
        ("echo yes", "refuse"),
        ("echo no; exit 2", "no answer"),
        ("exit 127", "no answer"),
        ("kill -9 $$", "no answer"),
    ] {
        let folder = Folder::with(&[]);
        folder.write("jet", format!("#!/bin/sh\n{jet}\n"));
        let function = guard.split_inclusive("\n}\n").next().unwrap();
        let run = bash(&format!("chmod +x jet\n{function}guard ls"), &folder, &folder.path(""));
        assert_eq!(run.stdout, format!("{verdict}: ls\n"), "{jet}");
    }
}
