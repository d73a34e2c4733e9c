//! The workflows as a Rust program calls them, on a real model.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use jet_workflows::{
    CalibrateOptions, Engine, EngineConfig, ErrorCode, EvaluateOptions, FilterOptions, Found, Job,
    JudgeOptions, LearnOptions, Monitor, Notice, Question, RankOptions, Response,
};

fn guide(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../examples/guide", name].iter().collect()
}

fn config() -> EngineConfig {
    jet_testkit::real_model("smollm2-135m");
    EngineConfig::cpu().model("smollm2-135m").threads(1)
}

fn refund_job(config: EngineConfig) -> Job {
    Job::new(config).read_questions(guide("refund.json")).unwrap()
}

fn responses(job: &Job, name: &str) -> Vec<Response> {
    job.responses(guide(name)).unwrap().map(|row| row.unwrap().outcome.unwrap()).collect()
}

#[test]
fn filtering_and_ranking_agree_with_each_rows_own_answer() {
    let question = Question::noul("Is this about money?");
    let job = Job::new(Engine::load(config()).unwrap().config());
    let answers = responses(&job.clone().question("q", question.clone()), "inbox.csv");
    let text = std::fs::read_to_string(guide("inbox.csv")).unwrap();
    let (header, rows) = text.split_once('\n').unwrap();
    let yes = answers.iter().map(|response| response.answers["q"].weights()[0]);
    let mut expected: Vec<_> = rows.lines().map(String::from).zip(yes).collect();
    let collect = |all: &mut Vec<_>, found| {
        match found {
            Found::Heading(heading, _) => {
                assert_eq!((heading.line.trim_end(), all.len()), (header, 0))
            }
            Found::Row { row, value, .. } => all.push((row.text.trim_end().to_owned(), value)),
            Found::File(path) => assert!(path.unwrap().ends_with("inbox.csv")),
            other => panic!("{other:?}"),
        }
        Ok(())
    };
    let (inputs, mut kept, mut ranked) = ([guide("inbox.csv")], Vec::new(), Vec::new());

    let mut in_order = expected.clone();
    expected.sort_by(|a, b| b.1.total_cmp(&a.1));
    job.rank(&question, &inputs, &RankOptions::default(), |it| collect(&mut ranked, it)).unwrap();
    assert_eq!(ranked, expected);

    let mut options = FilterOptions::default();
    options.threshold = Some(expected[1].1);
    let summary = job.filter(&question, &inputs, &options, |it| collect(&mut kept, it)).unwrap();
    in_order.retain(|row| expected[..2].contains(row));
    assert_eq!((kept, summary.rows, summary.failed), (in_order, 2, 0));
}

#[test]
fn a_learned_profile_is_more_often_right_and_is_the_same_as_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, output) = (folder.path().join("profile.json"), folder.path().join("answers.jsonl"));
    let plain = refund_job(Engine::load(config()).unwrap().config());
    let mut options = LearnOptions::default();
    options.output = Some(path.clone());
    let learned = plain.learn(guide("fit.csv"), &options).unwrap();
    let of_value = refund_job(plain.engine.clone().profile(learned.profile));

    let accuracy = |job: &Job| {
        let evaluation = job.evaluate(guide("test.csv"), &EvaluateOptions::default()).unwrap();
        evaluation.accuracy("refund").unwrap()
    };
    let (before, after) = (accuracy(&plain), accuracy(&of_value));
    assert!(after >= before + 0.15, "{before} {after}");

    // A run that the value began is finished with the file, which needs equal fingerprints.
    let mut begun = of_value.clone();
    begun.limit = Some(2);
    begun.judge(guide("inbox.csv"), &output, &JudgeOptions::default()).unwrap();
    let mut options = JudgeOptions::default();
    options.resume = true;
    let of_file = refund_job(plain.engine.calibration(path));
    assert_eq!(of_file.judge(guide("inbox.csv"), &output, &options).unwrap().rows, 5);
    let lines = std::fs::read_to_string(output).unwrap();
    let written = lines.lines().map(|line| serde_json::from_str::<Response>(line).unwrap());
    assert_eq!(written.collect::<Vec<_>>(), responses(&of_value, "inbox.csv"));
}

#[test]
fn a_cancelled_job_writes_no_profile() {
    let folder = tempfile::tempdir().unwrap();
    let (job, path) = (refund_job(config()), folder.path().join("profile.json"));
    let (mut learning, mut calibrating) = (LearnOptions::default(), CalibrateOptions::default());
    (learning.output, calibrating.output) = (Some(path.clone()), Some(path.clone()));
    let during = std::thread::scope(|scope| {
        let running = scope.spawn(|| job.calibrate(guide("fit.csv"), &calibrating));
        while job.monitor.progress().is_none() && !running.is_finished() {
            std::thread::yield_now();
        }
        job.monitor.cancel();
        running.join().unwrap()
    });
    for result in [during, job.learn(guide("fit.csv"), &learning)] {
        assert_eq!(result.unwrap_err().code(), ErrorCode::Cancelled);
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn warnings_are_values_and_errors_name_fields() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.csv");
    std::fs::write(&path, "message,refund\nPay me back,yes\nHello,perhaps\nThanks,no\n").unwrap();
    let (mut job, heard) = (refund_job(config()), Arc::new(Mutex::new(Vec::new())));
    let theirs = heard.clone();
    job.monitor = Monitor::new(move |notice| {
        if let Notice::Warning(warning) = notice {
            theirs.lock().unwrap().push(warning.to_string());
        }
    });
    assert_eq!(job.evaluate(&path, &EvaluateOptions::default()).unwrap().failed, 1);
    let heard = heard.lock().unwrap().clone();
    assert!(heard.iter().any(|it| it.starts_with("Left out line 3")), "{heard:?}");

    let mut options = LearnOptions::default();
    options.output = Some(path.clone());
    let error = job.learn(&path, &options).unwrap_err();
    assert_eq!(error.setting(), Some("output"));
    assert!(error.message().contains("which this run also uses"), "{error}");
}

#[test]
fn settings_that_no_row_could_meet_are_refused_before_the_model_is_sought() {
    let job = Job::new(EngineConfig::cpu().model_path("no-such-model.gguf"));
    let question = Question::noul("Is it late?");
    for threshold in [f64::NAN, 80.0, -0.1] {
        let mut options = FilterOptions::default();
        options.threshold = Some(threshold);
        let filtered = job.filter(&question, &[guide("inbox.csv")], &options, |_| Ok(()));
        for error in [filtered.unwrap_err(), job.ask(&question, "x", Some(threshold)).unwrap_err()]
        {
            assert_eq!(error.setting(), Some("threshold"));
        }
    }
    let mut none = job.clone();
    (none.questions, none.corrected) = (Some(Default::default()), true);
    for job in [none, job.question("q", Question::score("How late?", [""; 0]))] {
        let error = job.evaluate(guide("fit.csv"), &EvaluateOptions::default()).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidRequest, "{error}");
    }
}

#[test]
#[cfg_attr(not(feature = "vision"), ignore = "the folder has an image")]
fn an_image_among_texts_does_not_load_a_shared_model_again() {
    let folder = tempfile::tempdir().unwrap();
    let (model, rows) = (folder.path().join("model.gguf"), folder.path().join("rows"));
    std::fs::copy(jet_testkit::tiny_model(jet_testkit::Tiny::Llama), &model).unwrap();
    std::fs::create_dir(&rows).unwrap();
    std::fs::copy(guide("scans/01.png"), rows.join("logo.png")).unwrap();
    std::fs::write(rows.join("a.txt"), "Pay me back").unwrap();
    let engine = Engine::load(EngineConfig::cpu().model_path(&model).use_mmap(false)).unwrap();
    std::fs::remove_file(model).unwrap();
    let judged = refund_job(engine.config()).responses(rows).unwrap();
    assert_eq!(Vec::from_iter(judged.map(|row| row.unwrap().outcome.is_ok())), [true]);
}
