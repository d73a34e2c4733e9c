//! The examples in the docs print what the docs say that they print.
//!
//! In a `console` block, a line that starts with `$ ` is a command, and the lines below it are its
//! output. Every command must succeed, so an example shows any other status with `echo`.

use std::path::Path;

use assert_cmd::Command;
use jet_testkit::{Tiny, real_model, tiny_model};

use crate::fixtures::{Folder, repository};
use crate::support::{JET, PATIENCE, Run, assert_contains};

/// How far a decimal may be from the one shown, since processors round differently. Above 1 it is a
/// share of the number. Words and whole numbers, and so answers, must be the same.
const TOLERANCE: f64 = 0.05;

/// A page's code blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(repository().join(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced.filter_map(|it| Some(it.strip_prefix(language)?.strip_prefix('\n')?.into())).collect()
}

struct Example {
    command: String,
    shown: String,
}

fn examples(page: &str) -> Vec<Example> {
    let text = format!("\n{}", blocks(page, "console").concat()).replace("\\\n", "");
    let example = |text: &str| {
        let (command, shown) = text.split_once('\n').unwrap_or((text, ""));
        Example { command: command.into(), shown: shown.into() }
    };
    let examples: Vec<_> = text.split("\n$ ").skip(1).map(example).collect();
    assert!(!examples.is_empty(), "{page} has no examples");
    examples
}

/// The text's numbers, and the pieces between them without white space, which the docs may rewrap.
fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<_> = text.chars().collect();
    let is_numeric = |c: &char| c.is_ascii_digit() || *c == '.';
    let runs = characters.chunk_by(|a, b| is_numeric(a) == is_numeric(b));
    runs.map(|run| run.iter().filter(|c| !c.is_whitespace()).collect::<String>())
        .filter(|piece| !piece.is_empty())
        .collect()
}

fn agrees(shown: &str, printed: &str) -> bool {
    let decimal = |piece: &str| piece.parse::<f64>().ok().filter(|_| piece.contains('.'));
    let (shown, printed) = (pieces(shown), pieces(printed));
    shown.len() == printed.len()
        && shown.iter().zip(&printed).all(|(a, b)| match (decimal(a), decimal(b)) {
            (Some(a), Some(b)) => (a - b).abs() <= TOLERANCE * a.max(1.0),
            _ => a == b,
        })
}

/// An example shows all of standard output. Before it, it may show the end of standard error, whose
/// start has progress notes.
fn is_shown(run: &Run, shown: &str) -> bool {
    let notes: Vec<_> = run.stderr.split_inclusive('\n').collect();
    run.status == Some(0)
        && (0..=notes.len()).any(|start| agrees(shown, &(notes[start..].concat() + &run.stdout)))
}

/// Runs `script` in `folder`, with the `jet` in `programs` first on the path and no hub to reach.
fn bash(script: &str, folder: &Path, programs: &Path) -> Run {
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-uo", "pipefail", "-c", script]).current_dir(folder).timeout(PATIENCE);
    bash.env("PATH", path).env("HF_HUB_OFFLINE", "1").env_remove("JET_MODEL");
    bash.env("PYTHONPATH", repository().join("python/src")).env_remove("JET_SERVER");
    bash.output().unwrap().into()
}

fn built_programs() -> &'static Path {
    Path::new(JET).parent().unwrap()
}

/// Runs the examples in turn, and describes each one that does not print what it shows.
fn faults(examples: Vec<Example>, folder: &Path) -> String {
    real_model("granite-3.3-2b");
    let fault = |Example { command, shown }| {
        // `scripts/jet` would build again the program that is being tested.
        let script = command.replace("scripts/jet", "jet");
        let run = bash(&script, folder, built_programs());
        let Run { status, stdout, stderr } = &run;
        (!is_shown(&run, &shown)).then(|| {
            format!("$ {command}\n{shown}\nbut with {status:?} it printed\n{stderr}{stdout}\n")
        })
    };
    examples.into_iter().filter_map(fault).collect()
}

#[test]
#[cfg(feature = "vision")]
#[ignore = "downloads 6 GB"]
fn each_page_shows_what_its_commands_print() {
    real_model("smolvlm-500m");
    let mut found = faults(examples("README.md"), repository());
    for page in
        "install guide requests files evaluating learning large-jobs models scoring".split(' ')
    {
        let folder = Folder::copy_of("examples/guide");
        found += &faults(examples(&format!("docs/{page}.md")), &folder.path(""));
    }
    assert!(found.is_empty(), "{found}");
}

#[test]
#[cfg(feature = "serve")]
#[ignore = "downloads 5 GB"]
fn the_server_page_shows_what_the_server_answers() {
    real_model("granite-3.3-2b");
    let mut serve = std::process::Command::new(JET);
    serve.args(["serve", "--port", "0"]).env_remove("JET_MODEL").env_remove("JET_API_KEY");
    let server = crate::serve::client::Server::spawn(serve.stderr(std::process::Stdio::piped()));
    let mut examples = examples("docs/server.md");
    for Example { command, .. } in &mut examples {
        // The request must reach this server alone, and not the usual port or a proxy.
        assert_contains(command, "127.0.0.1:8080");
        *command = format!("no_proxy='*' {}", command.replace("127.0.0.1:8080", &server.address));
    }
    let found = faults(examples, repository());
    assert!(found.is_empty(), "{found}");
}

#[test]
fn the_guide_shows_the_recipes_that_are_run() {
    let read = |name| std::fs::read_to_string(repository().join("examples/guide").join(name));
    assert!(blocks("docs/guide.md", "sh").contains(&read("guard.sh").unwrap()));
    let functions = blocks("docs/guide.md", "python");
    assert_eq!(functions.len(), 2);
    functions.iter().for_each(|it| assert_contains(&read("checks.py").unwrap(), it));
}

#[test]
fn the_guard_lets_a_command_run_only_after_a_no() {
    let guarded = |jet: &str, call: &str| {
        let folder = Folder::copy_of("examples/guide");
        folder.write("jet", format!("#!/bin/sh\n{jet}\n"));
        folder.write("call", call);
        bash("chmod +x jet; sh guard.sh <call", &folder.path(""), &folder.path(""))
    };
    let call = r#"{"tool_input": {"command": "ls"}}"#;
    assert_eq!(guarded("echo no; exit 1", call).status, Some(0));
    assert_eq!(guarded("echo yes", call).status, Some(2));
    let real = |flags: &str| format!("exec '{JET}' \"$@\" {flags}");
    let working = real(&format!("--model '{}'", tiny_model(Tiny::Llama).display()));
    assert!(!guarded(&working, call).stderr.contains("no answer"));
    let failing = [&real("--model ./missing.gguf"), "echo no; exit 2", "exit 127", "kill -9 $$"];
    let unreadable =
        ["", "ls", "{}", r#"{"tool_input": {"command": ""}}"#, &call[..20], &call.repeat(2)];
    let cases = failing.map(|jet| (jet, call)).into_iter();
    for (jet, call) in cases.chain(unreadable.map(|call| (working.as_str(), call))) {
        let run = guarded(jet, call);
        assert_eq!(run.status, Some(2), "{jet} {call}");
        assert_contains(&run.stderr, "the guard gave no answer");
    }
}

#[test]
fn an_example_may_differ_from_its_output_only_by_rounding_and_wrapping() {
    let stdout = "201,true,0.9651\n".into();
    let mut run = Run { status: Some(0), stdout, stderr: "loading\n1 row\n".into() };
    for shown in ["201,true,0.9651", "201,true,\n 0.94", "1 row\n201,true,0.965"] {
        assert!(is_shown(&run, shown), "{shown}");
    }
    for shown in ["201,false,0.9651", "202,true,0.9651", "201,true,0.90", "201,true", "1 row", ""] {
        assert!(!is_shown(&run, shown), "{shown}");
    }
    run.status = Some(1);
    assert!(!is_shown(&run, "201,true,0.9651"));
}
