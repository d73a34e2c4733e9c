//! The note at the end of a run whose answers look wrong as a whole.

use jet_testkit::TinyModel;
use serde_json::{Value, json};

use crate::fixtures::{assert_quiet, judge, noul, to_lines};
use crate::support::{Run, assert_contains, jet_with_model};

/// Rows of one state, so that each question gets one answer throughout.
fn run(questions: impl IntoIterator<Item = Value>, flags: &[&str]) -> Run {
    let rows = questions.into_iter().map(|it| json!({"state": "Late", "questions": {"q": it}}));
    Run::expect(judge().args(flags).write_stdin(to_lines(rows)), 0)
}

fn choice(first: &str, second: &str) -> Value {
    json!({"type": "choice", "instructions": "Which?", "criteria": {first: null, second: null}})
}

#[test]
fn an_answer_that_wins_nearly_every_row_gets_a_note_with_a_remedy_not_yet_taken() {
    let plain = run(vec![choice("tea", "milk"); 20], &[]);
    let winner = &plain.lines()[0]["answers"]["q"]["choice"];
    assert_contains(&plain.stderr, &format!("\"q\" got {winner} in 20 of 20 rows"));
    assert_contains(&plain.stderr, "--debias");
    for other in [run(vec![choice("tea", "milk"); 20], &["--debias"]), run(vec![noul(); 20], &[])] {
        assert_contains(&other.stderr, "jet calibrate");
        assert!(!other.stderr.contains("--debias"), "{}", other.stderr);
    }
}

#[test]
fn few_rows_mixed_answers_and_single_options_get_none() {
    assert_quiet(&run(vec![choice("tea", "milk"); 19], &[]));
    assert_quiet(&run([vec![choice("tea", "milk"); 17], vec![choice("a", "b"); 3]].concat(), &[]));
    assert_quiet(&run(vec![choice("tea", "tea"); 20], &[]));
}

#[test]
fn thoughts_that_mostly_run_out_of_tokens_get_a_note() {
    let model = TinyModel::successors(&[("\n", "x"), ("x", "y"), ("y", "</think>")]).build();
    let think = |budget| {
        let mut command = jet_with_model("judge", &model);
        command.args(["--thinking", "required", "--thinking-tokens", budget]);
        Run::expect(command.write_stdin(crate::fixtures::numbered_requests(4)), 0)
    };
    assert_contains(&think("1").stderr, "4 of 4 thoughts were cut short; raise --thinking-tokens");
    assert_quiet(&think("9"));
}
