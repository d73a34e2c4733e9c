//! `jet learn`, and judging with what it wrote.

use jet_testkit::{Tiny, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::{Folder, assert_close, judge, noul, to_lines};
use crate::support::{Run, assert_contains, jet, jet_with_model, json_lines};
use crate::training_rows::{KINDS, learned, questions, requests, state};

fn on_llama(folder: &Folder, words: &str, status: i32) -> Run {
    let (subcommand, flags) = words.split_once(' ').unwrap();
    folder.run(jet_with_model(subcommand, &tiny_model(Tiny::Llama)), flags, status)
}

fn figures(evaluation: &Value, figure: &str) -> Value {
    let questions = evaluation["questions"].as_object().unwrap();
    questions.values().map(|question| question.pointer(figure).unwrap().clone()).collect()
}

#[test]
fn every_architecture_learns_and_stops_early_with_the_answers_of_whole_passes() {
    for kind in Tiny::ALL {
        let model = tiny_model(kind);
        let (folder, _) = learned(&model);
        let run = |subcommand, flags: &str| {
            let flags = format!("-i new.jsonl --profile profile.json {flags}");
            folder.run(jet_with_model(subcommand, &model), &flags, 0).lines()
        };
        // Learning read those rows beside other features, and the engine reads them on its own.
        let (promised, evaluation) = (folder.json("report.json"), run("eval", "--json"));
        assert_eq!(figures(&evaluation[0], "/accuracy/value"), json!([1.0, 1.0, 1.0]), "{kind:?}");
        assert_close(
            &figures(&evaluation[0], "/log_loss"),
            &figures(&promised["test"], "/log_loss"),
        );

        let answers = json!(run("judge", "--stats stats.json"));
        assert_eq!(folder.json("stats.json")["x_layers_skipped"], 0.5, "{kind:?}");
        for flags in ["--execution reference", "--max-sequences 2 --micro-batch 7"] {
            assert_close(&json!(run("judge", flags)), &answers);
        }
    }
}

#[test]
fn learned_and_ordinary_questions_share_requests_and_take_turns() {
    for model in [Tiny::Llama, Tiny::Qwen35, Tiny::Qwen3Moe].map(tiny_model) {
        let (folder, _) = learned(&model);
        let plain = json!({"type": "choice", "criteria": {"soup": null, "salad": null}});
        let asked = |questions: &[Value]| {
            let rows = questions.iter().map(|it| json!({"state": state(1), "questions": it}));
            folder.write("asked.jsonl", to_lines(rows));
            let flags =
                "-i asked.jsonl --profile profile.json --batch-requests 1 --stats stats.json";
            let lines = folder.run(jet_with_model("judge", &model), flags, 0).lines();
            lines.into_iter().map(|mut line| line["answers"].take()).collect::<Vec<_>>()
        };
        let kind = &questions()["kind"];
        let alone =
            [json!({"kind": kind}), json!({"plain": plain})].map(|it| asked(&[it]).remove(0));
        assert_eq!(folder.json("stats.json")["x_layers_skipped"], 0.0);
        let both = json!({"kind": kind, "plain": plain});
        let turns = asked(&[json!({"kind": kind}), both, json!({"kind": kind})]);
        assert_close(&turns[1], &json!({"kind": alone[0]["kind"], "plain": alone[1]["plain"]}));
        assert_close(&turns[2], &alone[0]);
    }
}

#[test]
fn a_learned_profile_lists_no_options_holds_no_state_and_keeps_to_its_model() {
    let (folder, run) = learned(&tiny_model(Tiny::Llama));
    for part in ["without profile", "speed-up", "layer 1 of 2", "On the test rows"] {
        assert_contains(&run.stderr, part);
    }
    let profile = folder.read("profile.json");
    assert_eq!(folder.json("profile.json")["version"], 3);
    assert!(!profile.contains("brrr") && profile.contains("What is wrong"));
    on_llama(&folder, "judge -i new.jsonl --calibration profile.json --explain -o saved.jsonl", 0);
    let explained = &json_lines(&folder.read("saved.jsonl"))[0]["answers"]["kind"]["x_explain"];
    let prompt = explained["prompt"].as_str().unwrap();
    assert!(prompt.contains(&state(40)) && !prompt.contains("Was cold"), "{prompt}");

    let saved = "-i new.jsonl --answers saved.jsonl";
    assert_contains(&folder.run(jet(), &format!("eval {saved}"), 0).stdout, "1.000");
    let refusal = folder.run(jet(), &format!("eval {saved} --profile profile.json"), 2).stderr;
    assert_contains(&refusal, "hidden states");
    assert_contains(
        &folder.run(jet(), &format!("calibrate {saved}"), 2).stderr,
        "no learned profile",
    );
    let other = jet_with_model("judge", &tiny_model(Tiny::Qwen3));
    let refusal = folder.run(other, "-i new.jsonl --profile profile.json", 2).stderr;
    assert!(refusal.contains("different model") && refusal.contains("jet learn"), "{refusal}");
}

#[test]
fn a_reworded_question_is_named_once_under_either_kind_of_profile() {
    let (folder, _) = learned(&tiny_model(Tiny::Llama));
    on_llama(&folder, "calibrate -i rows.jsonl -o calibrated.json", 0);
    folder.write("reworded.jsonl", requests(0..3).replace("What is wrong?", "What went wrong?"));
    on_llama(&folder, "judge -i reworded.jsonl --explain -o saved.jsonl", 0);
    let warnings = |run: Run| run.stderr.matches("entry \"kind\" is a near match").count();
    for profile in ["profile.json", "calibrated.json"] {
        let judged = |rows| on_llama(&folder, &format!("judge -i {rows} --profile {profile}"), 0);
        assert_eq!(["reworded.jsonl", "new.jsonl"].map(judged).map(warnings), [1, 0]);
    }
    let saved = "eval -i reworded.jsonl --answers saved.jsonl --profile calibrated.json";
    assert_eq!(warnings(folder.run(jet(), saved, 0)), 1);
}

#[test]
fn too_few_labels_give_what_calibrating_does() {
    let unlabelled = json_lines(&requests(6..20)).into_iter().map(|mut row| {
        row["expected"] = Value::Null;
        row
    });
    let folder = Folder::with(&[("rows.jsonl", &(requests(0..6) + &to_lines(unlabelled)))]);
    let run = on_llama(&folder, "learn -i rows.jsonl -o learned.json", 0);
    assert_contains(&run.stderr, "what `jet calibrate` would fit");
    assert_contains(&run.stderr, "kind: rows to label next");
    on_llama(&folder, "calibrate -i rows.jsonl -o calibrated.json", 0);
    let judged =
        |profile| on_llama(&folder, &format!("judge -i rows.jsonl --profile {profile}"), 0);
    assert_eq!(judged("learned.json").stdout, judged("calibrated.json").stdout);
}

#[test]
fn corrections_in_a_spreadsheet_are_learned_unless_they_are_all_that_is_left() {
    let table = |rows: std::ops::Range<usize>| {
        format!("text\n{}", rows.map(|it| state(it) + "\n").collect::<String>())
    };
    let kind = json!({"kind": questions()["kind"]}).to_string();
    let folder =
        Folder::with(&[("q.json", &kind), ("in.csv", &table(0..45)), ("new.csv", &table(60..66))]);
    on_llama(&folder, "judge -i in.csv --questions q.json -o judged.csv", 0);
    let judged = folder.read("judged.csv");
    let (header, rows) = judged.split_once('\n').unwrap();
    let corrected = |keeps_right: bool| {
        let rows = rows.lines().enumerate().filter_map(|(row, line)| {
            let mut cells: Vec<_> = line.split(',').collect();
            let was_right = std::mem::replace(&mut cells[1], KINDS[row % 3]) == KINDS[row % 3];
            (keeps_right || !was_right).then(|| cells.join(",") + "\r\n")
        });
        folder.write("corrected.csv", format!("\u{feff}{header}\r\n{}", rows.collect::<String>()));
        on_llama(
            &folder,
            "learn -i corrected.csv --questions q.json --corrected -o profile.json",
            0,
        )
        .stderr
    };
    let again = |flags| {
        on_llama(&folder, &format!("judge -i new.csv --questions q.json{flags}"), 0).lines()
    };

    assert_contains(&corrected(false), "put back those that were right");
    assert_eq!(again(" --profile profile.json"), again(""));

    let said = corrected(true);
    assert!(said.contains("sees the columns \"text\";") && !said.contains("put back"), "{said}");
    let choices: Vec<_> = again(" --profile profile.json")
        .iter()
        .map(|it| it["answers"]["kind"]["choice"].clone())
        .collect();
    assert_eq!(choices, KINDS.repeat(2));
    let measured = on_llama(
        &folder,
        "eval -i corrected.csv --questions q.json --corrected --profile profile.json --json",
        0,
    );
    assert_eq!(figures(&measured.lines()[0], "/accuracy/value"), json!([1.0]));
    let forgotten = on_llama(&folder, "learn -i corrected.csv --questions q.json", 2);
    assert_contains(&forgotten.stderr, "add --corrected");
}

#[test]
fn one_model_teaches_another_by_id_or_by_what_it_judged() {
    let (folder, _) = learned(&tiny_model(Tiny::Llama));
    let taught = on_llama(&folder, "judge -i rows.jsonl --profile profile.json", 0).lines();
    let without = |rows: Vec<Value>, fields: &[&str]| {
        to_lines(rows.into_iter().map(|mut row| {
            row.as_object_mut().unwrap().retain(|field, _| !fields.contains(&field.as_str()));
            row
        }))
    };
    let learn = |rows: &str, answers: &str, status| {
        folder.write("bare.jsonl", rows);
        folder.write("teacher.jsonl", answers);
        let flags = "-i bare.jsonl --teacher teacher.jsonl --test new.jsonl --report report.json";
        folder.run(jet_with_model("learn", &tiny_model(Tiny::Qwen3)), flags, status)
    };
    let rows = |fields| without(json_lines(&requests(0..36)), fields);
    let (with_ids, bare) = (rows(&["expected"]), rows(&["expected", "request_id"]));
    let by_id = learn(&with_ids, &to_lines(taught.iter().rev().cloned()), 0);
    let accuracies = figures(&folder.json("report.json")["test"], "/accuracy/value");
    assert_eq!(accuracies, json!([1.0, 1.0, 1.0]));
    let in_order = learn(&bare, &without(taught.clone(), &["request_id"]), 2);
    assert_contains(&in_order.stderr, "nothing shows which answer");
    on_llama(&folder, "judge -i bare.jsonl --profile profile.json -o recorded.jsonl", 0);
    let flags = "-i bare.jsonl --teacher recorded.jsonl";
    assert_eq!(
        folder.run(jet_with_model("learn", &tiny_model(Tiny::Qwen3)), flags, 0).stdout,
        by_id.stdout
    );

    let answers = to_lines(taught.clone());
    for (rows, answers, cause) in [
        (&bare, &without(taught[1..].to_vec(), &["request_id"]), "it has 35 answers"),
        (&with_ids, &answers.replace("\"cold\"", "\"warm\""), "other options"),
        (
            &with_ids,
            &answers.replace("\"request_id\":", "\"request_id\":-1"),
            "answers no unlabelled",
        ),
        (&with_ids, &with_ids, "not a response"),
    ] {
        assert_contains(&learn(rows, answers, 2).stderr, cause);
    }
}

#[test]
fn a_cache_spares_the_rows_that_it_holds_and_no_file_is_lost_to_a_wrong_flag() {
    let folder = Folder::with(&[("rows.jsonl", &requests(0..30)), ("notes", "earlier")]);
    for (flags, cause) in [
        ("--cache rows.jsonl", "the same file"),
        ("--cache profile.json", "the same file"),
        ("--cache notes", "not a cache"),
        ("--report rows.jsonl", "--report"),
        ("--answers rows.jsonl", "--teacher"),
        ("--profile other.json", "leave out --profile"),
    ] {
        let run = on_llama(&folder, &format!("learn -i rows.jsonl -o profile.json {flags}"), 2);
        assert_contains(&run.stderr, cause);
    }
    assert_eq!(
        (folder.read("rows.jsonl"), folder.read("notes")),
        (requests(0..30), "earlier".into())
    );

    let learn = || on_llama(&folder, "learn -i rows.jsonl --cache states", 0);
    let (first, second) = (learn(), learn());
    assert!(first.stdout == second.stdout && !second.stderr.contains("Reading the"));
    folder.write("rows.jsonl", requests(0..34));
    assert_contains(&learn().stderr, "zero-shot answers of 4 rows");
    folder.write("twice.jsonl", requests(30..40).repeat(2));
    let said = on_llama(&folder, "learn -i rows.jsonl --cache states --test twice.jsonl", 0).stderr;
    assert!(
        said.contains("10 rows of twice.jsonl repeat") && said.contains("12 labels of --test"),
        "{said}"
    );
}

#[test]
fn bad_rows_are_left_out_and_a_list_too_long_to_ask_can_still_be_learned() {
    let long = |key: &str| format!("{key} {}", "and so on ".repeat(20));
    let criteria: serde_json::Map<_, _> =
        KINDS.iter().map(|&key| (key.into(), long(key).into())).collect();
    let question = json!({"type": "choice", "instructions": "Which?", "criteria": criteria});
    let row = |state: String, label| json!({"state": state, "questions": {"q": question}, "expected": {"q": label}});
    let good = (0..30).map(|it| row(state(it), KINDS[it % 3]));
    let bad = [row("long ".repeat(400), "cold"), row("hot".into(), "hot")];
    let folder = Folder::with(&[("rows.jsonl", &to_lines(good.chain(bad)))]);
    let run = on_llama(&folder, "learn -i rows.jsonl --context-size 512 -o profile.json", 1);
    for part in ["Left out line 31", "Left out line 32", "could not answer it zero-shot", "layer 1"]
    {
        assert_contains(&run.stderr, part);
    }
    let run = on_llama(&folder, "judge -i rows.jsonl --context-size 512 --profile profile.json", 1);
    assert_eq!(run.lines()[1]["answers"]["q"]["choice"], "late");
}

#[test]
fn questions_that_differ_on_every_row_are_learned_together_on_request() {
    let row = |it: usize| {
        let question = json!({"type": "noul", "instructions": format!("Is parcel {it} late?")});
        json!({"state": state(it), "questions": {"q": question}, "expected": {"q": it % 3 == 1}})
    };
    let folder = Folder::with(&[("rows.jsonl", &to_lines((0..36).map(row)))]);
    assert_contains(
        &on_llama(&folder, "learn -i rows.jsonl --pool -o profile.json", 0).stderr,
        "q (pooled)",
    );
    let unseen = [0, 1].map(|it| json!({"state": state(it), "questions": {"q": noul()}}));
    folder.write("new.jsonl", to_lines(unseen));
    let answers = folder.run(judge(), "-i new.jsonl --profile profile.json", 0).lines();
    let is_yes = |line: &Value| line["answers"]["q"]["noul"].as_f64().unwrap() > 0.5;
    assert_eq!(answers.iter().map(is_yes).collect::<Vec<_>>(), [false, true]);
}

#[cfg(feature = "vision")]
#[test]
fn a_profile_brings_the_limit_on_image_tokens_that_it_was_learned_under() {
    let (folder, command) = crate::training_rows::learned_from_images();
    folder.write("large.png", crate::vision::png(crate::vision::RED, 256, 256));
    folder.write("large.csv", "images\nlarge.png\n");
    let judge = |flags: &str| {
        let run = folder.run(command("judge-multimodal"), &format!("-i large.csv {flags}"), 0);
        let tokens = run.lines()[0]["usage"]["image_input_tokens"].as_u64().unwrap();
        (tokens, run.stderr.contains("learned from images of at most 16 tokens"))
    };
    folder.run(command("learn"), "-i rows.csv --multimodal --image-max-tokens 16 -o small.json", 0);
    let ((small, _), (large, _)) = (judge("--image-max-tokens 16"), judge(""));
    assert!(small < large, "{small} {large}");
    assert_eq!(judge("--profile small.json"), (small, false));
    assert_eq!(judge("--profile small.json --image-max-tokens 512"), (large, true));
}

#[cfg(feature = "vision")]
#[test]
fn images_are_learned_from() {
    let (folder, command) = crate::training_rows::learned_from_images();
    let run = |subcommand, flags| folder.run(command(subcommand), flags, 0).lines();
    let measured = run("eval", "-i new.csv --multimodal --profile profile.json --json");
    assert_eq!(figures(&measured[0], "/accuracy/value"), json!([1.0]));
    let answers = run("judge-multimodal", "-i new.csv --profile profile.json --stats stats.json");
    assert_eq!(folder.json("stats.json")["x_layers_skipped"], 0.5);
    let reference =
        run("judge-multimodal", "-i new.csv --profile profile.json --execution reference");
    assert_close(&json!(answers), &json!(reference));
}
