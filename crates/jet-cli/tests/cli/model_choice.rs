//! Which model answers where no flag names one. The hub here is a mock that holds none of them.

use std::fs;

use assert_cmd::Command;
use jet_testkit::{MockHub, OtherPrograms, Tiny, tiny_model};

use crate::fixtures::{Folder, numbered_requests};
use crate::support::{Run, assert_contains, jet};

struct Setup {
    hub: MockHub,
    folder: Folder,
    no_others: OtherPrograms,
}

impl Setup {
    fn new() -> Self {
        let hub = MockHub::serving([("README.md", Vec::new())]);
        Self {
            hub,
            folder: Folder::with(&[("in.jsonl", &numbered_requests(2))]),
            no_others: OtherPrograms::default(),
        }
    }

    fn jet(&self) -> Command {
        let mut command = jet();
        command.env("JET_HOME", self.folder.path("home")).env("HF_ENDPOINT", self.hub.url());
        command.env_remove("JET_MODEL").envs(self.no_others.environment());
        command
    }

    fn judge(&self, jet_model: &str, flags: &str, status: i32) -> Run {
        let mut command = self.jet();
        command.env("JET_MODEL", jet_model).args(["judge", "--threads", "1"]);
        self.folder.run(command, flags, status)
    }

    /// Checks that the run failed for want of this repository, and asked for no other.
    #[track_caller]
    fn assert_wants(&self, repository: &str, jet_model: &str, flags: &str) {
        self.judge(jet_model, flags, 2);
        let paths: Vec<_> = self.hub.take_requests().into_iter().map(|seen| seen.path).collect();
        assert!(!paths.is_empty() && paths.iter().all(|it| it.contains(repository)), "{paths:?}");
    }
}

#[test]
fn the_flag_comes_before_the_environment_and_that_before_the_default() {
    let setup = Setup::new();
    setup.assert_wants("granite-3.3-2b", "", "--input in.jsonl");
    setup.assert_wants("SmolLM3", "smollm3-3b", "--input in.jsonl");
    setup.assert_wants("granite-3.3-2b", "smollm3-3b", "--input in.jsonl --model granite-3.3-2b");
    let run = setup.judge(tiny_model(Tiny::Llama).to_str().unwrap(), "--input in.jsonl", 0);
    assert_eq!(run.lines()[0]["model"], "tiny-llama");
}

#[test]
fn files_from_the_former_default_ask_for_it_whatever_the_environment_says() {
    let setup = Setup { folder: Folder::copy_of("tests/frozen/smollm2-1.7b"), ..Setup::new() };
    for jet_model in ["", "smollm3-3b"] {
        for flags in ["--calibration profile.json", "--output out.csv --resume"] {
            let flags =
                format!("--input in.csv --questions q.json --label-column late=gold {flags}");
            setup.assert_wants("SmolLM2-1.7B", jet_model, &flags);
        }
    }
}

#[test]
fn an_output_from_a_local_file_needs_that_file_named_and_starts_no_download() {
    let setup = Setup::new();
    let model = tiny_model(Tiny::Llama);
    let (model, flags) = (model.to_str().unwrap(), "--input in.jsonl --output out.jsonl --resume");
    setup.judge(model, flags, 0);
    assert_contains(&setup.judge("", flags, 2).stderr, "\"tiny-llama\"");
    assert!(setup.hub.take_requests().is_empty());
    setup.judge(model, flags, 0);
}

#[test]
fn no_cached_model_stands_in_for_one_that_cannot_be_fetched() {
    let setup = Setup::new();
    // A tiny model is filed as the large one, in the layout that the released Jet wrote.
    let cached = "home/v1/models/HuggingFaceTB/SmolLM2-1.7B-Instruct/\
                  31b70e2e869a7173562077fd711b654946d38674/SmolLM2-1.7B-Instruct-q8_0.gguf";
    setup.folder.write(cached, fs::read(tiny_model(Tiny::Llama)).unwrap());
    setup.assert_wants("granite-3.3-2b", "", "--input in.jsonl");
}

#[cfg(feature = "vision")]
#[test]
fn the_model_for_images_is_given_no_text_file_unasked() {
    let setup = Setup::new();
    setup.folder.write("q.json", serde_json::json!({"q": crate::fixtures::noul()}).to_string());
    for name in ["scans/yes/a.png", "scans/no/b.png"] {
        setup.folder.write(name, crate::vision::png(crate::vision::RED, 8, 8));
    }
    setup.assert_wants("SmolVLM-256M", "", "-i scans --questions q.json");
    setup.folder.write("scans/no/note.txt", "text");
    for words in [
        "judge -i scans --questions q.json",
        "eval -i scans --questions q.json",
        "filter Red? scans",
    ] {
        assert_contains(&setup.folder.run(setup.jet(), words, 2).stderr, "--model smolvlm-256m");
    }
    assert!(setup.hub.take_requests().is_empty());
    setup.assert_wants("SmolVLM-500M", "smolvlm-500m", "-i scans --questions q.json");
}
