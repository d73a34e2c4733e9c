//! Input and output files: their forms, and that none is lost.

use serde_json::json;

use crate::fixtures::{Folder, assert_close, judge, numbered_requests, repository};
use crate::support::{Run, assert_contains, jet, jet_with_model, json_lines};

#[test]
fn every_saved_form_gives_the_bytes_of_a_clean_file() {
    let clean = numbered_requests(3);
    let requests = json_lines(&clean);
    let windows = format!("\u{FEFF}{}", clean.replace('\n', "\r\n\r\n"));
    let forms: [Vec<u8>; 5] = [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into(),
        clean.trim_end().into(),
        format!("{:#}", json!(requests)).into(),
        requests.iter().map(|request| format!("{request:#}\n")).collect::<String>().into(),
    ];
    let folder = Folder::with(&[("in", &clean)]);
    let wanted = folder.run(judge(), "--input in", 0).stdout;
    assert_eq!(wanted.lines().count(), 3);
    for form in forms {
        folder.write("in", form);
        assert_eq!(folder.run(judge(), "--input in", 0).stdout, wanted);
    }
}

#[test]
fn batching_changes_no_answer_and_a_rerun_no_byte() {
    let folder = Folder::with(&[("in", &numbered_requests(40))]);
    let first = folder.run(judge(), "--input in", 0);
    for flags in ["--input in", "--input in --no-preparation-pipeline"] {
        assert_eq!(folder.run(judge(), flags, 0).stdout, first.stdout, "{flags}");
    }
    let alone = folder.run(judge(), "--input in --batch-requests 1", 0);
    let piped = Run::expect(judge().write_stdin(folder.read("in")), 0);
    for other in [alone, piped] {
        assert_close(&other.lines().into(), &first.lines().into());
    }
}

#[test]
fn stats_count_the_run() {
    let folder = Folder::with(&[("in", &format!("{}nonsense\n", numbered_requests(3)))]);
    let run = folder.run(judge(), "--input in --output out --stats stats", 1);
    assert_eq!(run.stdout, "");
    assert_contains(&run.stderr, "1 of 4 rows failed");
    let stats = folder.json("stats");
    let count = |name: &str| stats[name].as_u64().unwrap();
    assert_eq!(["requests", "failed", "decisions", "x_images_encoded"].map(count), [4, 1, 3, 0]);
    assert!(count("tokens_evaluated") > 0 && count("tokens_reused") > 0, "{stats}");
    for name in ["load_seconds", "scoring_seconds", "x_model_seconds"] {
        assert!(stats[name].as_f64().unwrap() > 0.0, "{stats}");
    }
}

#[test]
fn no_file_that_the_run_uses_is_overwritten() {
    let questions =
        std::fs::read_to_string(repository().join("examples/table/questions.json")).unwrap();
    let profile = include_str!("../../../../tests/frozen/profile-v1.json");
    let files =
        [("in", "\"x\"\n"), ("q", &questions), ("t/a", "text"), ("p", profile), ("m", "GGUF")];
    let folder = Folder::with(&files);
    std::fs::hard_link(folder.path("in"), folder.path("link")).unwrap();
    let clashes = [
        "--output ./t/../in",
        "--output link",
        "--output q",
        "--stats in",
        "--output t/a --template t",
        "--output p --calibration p",
        "--output new --stats new",
    ];
    for clash in clashes {
        let run = folder.run(judge(), &format!("--input in --questions q --overwrite {clash}"), 2);
        assert_contains(&run.stderr, "the same file as");
    }
    assert_contains(&folder.run(judge(), "--input in --output m", 2).stderr, "it is a model");
    files.iter().for_each(|(name, content)| assert_eq!(&folder.read(name), content));
    assert!(!folder.path("new").exists());
}

#[test]
fn redirection_to_or_from_the_same_file_is_refused() {
    let folder = Folder::with(&[("in", &numbered_requests(1))]);
    let open = || std::fs::File::options().read(true).append(true).open(folder.path("in")).unwrap();
    let process = crate::fixtures::judge_process;
    let from = process().arg("--output").arg(folder.path("in")).stdin(open()).output();
    let to = process().arg("--input").arg(folder.path("in")).stdout(open()).output();
    for run in [from, to] {
        assert_contains(&Run::from(run.unwrap()).stderr, "the same file as");
    }
    assert_eq!(folder.read("in"), numbered_requests(1));
}

#[test]
fn a_failed_start_changes_no_output() {
    let folder =
        Folder::with(&[("in", &numbered_requests(1)), ("old", "answers"), ("model", "no")]);
    for flags in ["--output old --stats new", "--output new --stats old"] {
        let command = jet_with_model("judge", &folder.path("model"));
        folder.run(command, &format!("--input in --overwrite {flags}"), 2);
        assert_eq!(folder.read("old"), "answers");
        assert!(!folder.path("new").exists());
    }
}

#[test]
fn a_stream_that_is_not_text_changes_no_output() {
    let folder = Folder::with(&[("old", "answers")]);
    let mut validate = jet();
    validate.arg("validate");
    for mut command in [judge(), validate] {
        command.write_stdin(&b"\x1F\x8B\x08\x00 and so on"[..]);
        assert_contains(&folder.run(command, "--output old --overwrite", 2).stderr, "gzip");
        assert_eq!(folder.read("old"), "answers");
    }
}

#[test]
fn a_file_that_a_standard_stream_writes_to_is_added_to() {
    let folder = Folder::with(&[("in", &numbered_requests(2))]);
    for is_stdout in [true, false] {
        folder.write("log", "earlier\n");
        let log = std::fs::File::options().append(true).open(folder.path("log")).unwrap();
        let mut process = crate::fixtures::judge_process();
        process.arg("--input").arg(folder.path("in")).arg("--stats").arg(folder.path("log"));
        if is_stdout {
            process.stdout(log)
        } else {
            process.stderr(log)
        };
        assert!(process.output().unwrap().status.success());
        let log = folder.read("log");
        assert!(log.starts_with("earlier\n") && log.contains("tokens_evaluated"), "{log}");
        assert_eq!(log.matches("\"answers\"").count(), if is_stdout { 2 } else { 0 });
    }
}

#[test]
fn explanations_are_not_dropped_from_csv_output() {
    let questions = json!({"q": crate::fixtures::noul()}).to_string();
    let folder = Folder::with(&[("in", "\"x\"\n"), ("q", &questions)]);
    let run = folder.run(judge(), "--input in --questions q --explain --output out.csv", 2);
    assert_contains(&run.stderr, "--output-format jsonl");
    assert!(!folder.path("out.csv").exists());
}

#[test]
fn a_wrong_path_is_reported_before_the_model_is_looked_for() {
    let folder = Folder::with(&[
        ("in", &numbered_requests(1)),
        ("book.csv", "PK\x03\x04"),
        ("t.csv", "a\n"),
    ]);
    let cases = [
        ("--input gone", "cannot read gone"),
        ("--input .", "it is a folder"),
        ("--input book.csv --input-format jsonl", "workbook"),
        ("--input t.csv", "--questions FILE"),
        ("--input in --questions gone", "--questions gone"),
        ("--input in --output gone/out", "--output gone/out"),
        ("--input in --output .", "it is a folder"),
        ("--input in --stats gone/stats", "--stats gone/stats"),
        ("--input in --output out.csv", "--questions FILE"),
        ("--input in --resume", "--resume needs"),
        ("--output out --resume", "--resume needs"),
    ];
    for (flags, wanted) in cases {
        let run = folder.run(jet_with_model("judge", "no-model.gguf".as_ref()), flags, 2);
        assert_contains(&run.stderr, wanted);
    }
}

#[test]
fn an_empty_input_has_no_answers_and_is_no_failure() {
    assert_eq!(Run::expect(judge().write_stdin("\n"), 0).stdout, "");
    assert_contains(&Run::expect(jet().arg("validate"), 0).stderr, "0 valid, 0 invalid");
}
