//! A folder as the input.

use jet_testkit::{Tiny, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{Folder, assert_close, judge, noul, request, to_lines};
use crate::shell::shell;
use crate::support::{Run, assert_contains, jet, jet_with_model, json_lines};
use crate::training_rows;

const ROWS: [&str; 4] = ["docs/B.md", "docs/a/z.csv", "docs/a.txt", "docs/utf16"];

fn documents() -> Folder {
    let folder = Folder::with(&[
        ("q.json", &json!({"q": noul()}).to_string()),
        ("docs/a.txt", "\u{feff}one\r\ntwo\r\n"),
        ("docs/a/z.csv", "x,y\n1,2\n"),
        ("docs/B.md", "# Title"),
        ("docs/.gitignore", "build/\n*.log\n"),
        ("docs/.git/config", "hidden"),
        ("docs/build/out.txt", "ignored"),
        ("docs/a/run.log", "ignored"),
        ("docs/blank.txt", "\n"),
    ]);
    folder.write(
        "docs/utf16",
        "\u{feff}né".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    folder.write("docs/program", b"\x7fELF\x02\0\0");
    folder
}

fn ids(lines: &[Value]) -> Vec<&str> {
    lines.iter().map(|line| line["request_id"].as_str().unwrap()).collect()
}

#[test]
fn each_text_file_is_a_row_in_path_order_and_the_others_are_counted() {
    let folder = documents();
    let run = folder.run(judge(), "-i docs --questions q.json --stats stats.json", 0);
    let requests = ROWS.iter().zip(["# Title", "x,y\n1,2", "one\ntwo", "né"]);
    let requests = to_lines(requests.map(|(path, text)| request(*path, text)));
    assert_close(
        &run.lines().into(),
        &Run::expect(judge().write_stdin(requests), 0).lines().into(),
    );
    assert_contains(&run.stderr, "Skipped in docs: 2 hidden, 2 ignored, 1 binary, 1 empty");
    assert_eq!(folder.json("stats.json")["x_skipped_files"], 6);

    let run = folder.run(shell("filter"), "docs --threshold 0", 0);
    assert_eq!((run.stdout.lines().collect::<Vec<_>>(), run.stderr.as_str()), (ROWS.into(), ""));
    folder.write("docs/all.rar", "Rar!\x1A\x07");
    assert_contains(&folder.run(shell("rank"), "docs", 0).stderr, "such as docs/all.rar");
    folder.write("packed/all.rar", "Rar!\x1A\x07");
    assert_contains(&folder.run(shell("filter"), "packed", 2).stderr, "no text, document or image");
    assert_contains(
        &folder.run(shell("filter"), "docs --input-format csv", 2).stderr,
        "are its files",
    );
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_never_counts_as_no_match() {
    // A document fails whatever the others get, and any other file is skipped.
    for (name, start, status_with_a_match) in [
        ("old.log.gz", &b"\x1F\x8B\x08"[..], 2),
        ("cut.docx", b"PK\x03\x04", 2),
        ("mail.msg", b"\xD0\xCF\x11\xE0", 2),
        ("error-page.xlsx", b"Not found", 2),
        ("all.7z", b"7z\xBC\xAF\x27\x1C", 0),
        ("memo.unheard-of", b"memo\0\0", 0),
    ] {
        let folder = documents();
        folder.run(shell("filter"), "docs --threshold 1", 1);
        folder.write(&format!("docs/{name}"), start);
        for (flags, status) in [
            ("--threshold 1", 2),
            ("--threshold 1 --count", 2),
            ("--threshold 0", status_with_a_match),
        ] {
            assert_contains(
                &folder.run(shell("filter"), &format!("docs {flags}"), status).stderr,
                name,
            );
        }
    }
}

#[test]
fn a_trial_is_resumed_unless_a_file_has_changed_and_no_row_is_overwritten() {
    let folder = documents();
    folder.write("docs/Big.txt", "long ".repeat(300));
    let run = |flags: &str, status| {
        folder.run(
            judge(),
            &format!("-i docs --questions q.json --context-size 512 {flags}"),
            status,
        )
    };
    run("-o out.jsonl --limit 3", 1);
    let trial = folder.read("out.jsonl");
    assert_contains(trial.lines().nth(1).unwrap(), "\"message\":\"docs/Big.txt: ");
    run("-o out.jsonl --resume --limit 2", 1);
    assert_eq!((folder.read("out.jsonl"), trial.lines().count()), (trial.clone(), 3));
    run("-o out.jsonl --resume", 1);
    assert!(folder.read("out.jsonl").starts_with(&trial));
    assert_eq!(ids(&json_lines(&folder.read("out.jsonl")))[2..], ROWS[1..]);
    folder.write("docs/a.txt", "changed");
    assert_contains(
        &run("-o out.jsonl --resume", 2).stderr,
        "differs from the one that wrote it in: input",
    );
    assert_contains(&run("-o docs/a/z.csv", 2).stderr, "which this run also uses");
    assert_eq!(folder.read("docs/a/z.csv"), "x,y\n1,2\n");
}

#[test]
fn rules_above_a_repository_or_outside_one_ignore_nothing() {
    for marker in ["project/.git/HEAD", "project/other"] {
        let folder = Folder::with(&[
            (".gitignore", "*.txt\n*.{log\n"),
            (marker, ""),
            ("project/docs/a.txt", "a"),
        ]);
        assert_eq!(folder.run(shell("rank"), "project/docs", 0).stdout, "project/docs/a.txt\n");
    }
    let rules = ("project/.gitignore", "*.md\n*.{log\n");
    let folder = Folder::with(&[
        ("project/.git/HEAD", ""),
        rules,
        ("project/docs/a.txt", "a"),
        ("project/docs/b.md", "b"),
    ]);
    assert_eq!(folder.run(shell("rank"), "project/docs", 0).stdout, "project/docs/a.txt\n");
}

#[test]
fn an_output_inside_the_folder_is_never_one_of_its_rows() {
    let folder = documents();
    for (flags, rows) in [("--limit 2", 2), ("--resume", 4), ("", 4)] {
        folder.run(judge(), &format!("-i docs --questions q.json -o docs/out.jsonl {flags}"), 0);
        assert_eq!(ids(&json_lines(&folder.read("docs/out.jsonl"))), ROWS[..rows]);
    }
}

#[test]
fn the_names_of_subfolders_are_labels() {
    let folder =
        Folder::with(&[("q.json", &training_rows::questions().to_string()), ("bare/a.txt", "a")]);
    for (set, rows) in [("train", 0..36), ("test", 40..46)] {
        for row in rows {
            let (kind, late) = (training_rows::KINDS[row % 3], row % 3 == 1);
            folder.write(&format!("{set}/{kind}/late={late}/{row}.txt"), training_rows::state(row));
        }
    }
    let on_model = |command| jet_with_model(command, &tiny_model(Tiny::Llama));
    folder.run(on_model("learn"), "-i train --questions q.json -o profile.json", 0);
    let run =
        folder.run(on_model("eval"), "-i test --questions q.json --profile profile.json --json", 0);
    let questions = run.lines()[0]["questions"].as_object().unwrap().clone();
    assert_eq!(questions.keys().collect::<Vec<_>>(), ["kind", "late"]);
    assert!(questions.values().all(|it| it["rows"] == 6 && it["accuracy"]["value"] == 1.0));
    assert_contains(
        &folder.run(jet(), "eval -i bare --questions q.json", 2).stderr,
        "named after their answers",
    );
}

#[cfg(feature = "vision")]
#[test]
fn images_are_rows_for_a_model_that_sees_and_are_skipped_aloud_for_another() {
    let folder =
        Folder::with(&[("q.json", &json!({"q": noul()}).to_string()), ("scans/note.txt", "text")]);
    for (name, colour) in [("scans/a.png", [255, 0, 0]), ("scans/b.jpg", [0, 0, 255])] {
        image::RgbImage::from_pixel(8, 8, image::Rgb(colour)).save(folder.path(name)).unwrap();
    }
    let (model, projector) = jet_testkit::tiny_vision_pair();
    let seeing = |subcommand| {
        let mut command = jet_with_model(subcommand, &model);
        command.arg("--mmproj-path").arg(&projector);
        command
    };
    let lines = folder.run(seeing("judge"), "-i scans --questions q.json", 0).lines();
    assert_eq!(ids(&lines), ["scans/a.png", "scans/b.jpg", "scans/note.txt"]);
    assert_ne!(lines[0]["answers"], lines[1]["answers"]);
    for flags in ["scans/a.png", "-"] {
        let mut ask = seeing("ask");
        ask.arg(crate::shell::QUESTION).pipe_stdin(folder.path("scans/a.png")).unwrap();
        let asked = folder.run(ask, &format!("{flags} --json --threshold 0"), 0).lines();
        assert_close(&asked[0]["answers"]["answer"], &lines[0]["answers"]["q"]);
    }
    let run = folder.run(seeing("filter"), "Red? scans/b.jpg scans --threshold 0 --limit 2", 0);
    assert_eq!(run.stdout, "scans/b.jpg\nscans/a.png\n");

    let run = folder.run(shell("filter"), "scans --threshold 0", 0);
    assert_eq!(run.stdout, "scans/note.txt\n");
    assert_contains(&run.stderr, "2 of the files are not judged");
    folder.run(shell("filter"), "scans/a.png scans/note.txt --threshold 1", 2);
    assert_contains(&folder.run(shell("ask"), "scans/a.png", 2).stderr, "--model smolvlm-500m");
    for _ in 0..2 {
        folder.run(judge(), "-i scans --questions q.json -o out.jsonl --resume", 0);
    }
    let again = folder.run(jet(), "judge -i scans --questions q.json --answers out.jsonl", 0);
    assert_eq!(ids(&again.lines()), ["scans/note.txt"]);
}
