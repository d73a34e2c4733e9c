//! Several engines on one loaded model, and profiles as values.

use std::path::{Path, PathBuf};
use std::thread;

use jet_engine::{Engine, EngineConfig, Profile, Question, Request};
use jet_testkit::{Tiny, tiny_model};

fn requests() -> Vec<Request> {
    let options = [("a", "Late"), ("b", "Lost")];
    let request =
        |n| Request::new(format!("Parcel {n}")).question("q", Question::choice("?", options));
    (0..40).map(request).collect()
}

#[test]
fn engines_that_share_a_model_need_no_file_and_answer_as_they_do_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.gguf");
    std::fs::copy(tiny_model(Tiny::Llama), &path).unwrap();
    let config = EngineConfig::cpu().model_path(&path).threads(2).use_mmap(false);
    let templates = ["default", "classic", "unlisted"];
    let answers = |config| Engine::load(config).unwrap().decide_batch(&requests());
    let alone = templates.map(|name| answers(config.clone().template(name)));
    assert!(alone[0] != alone[1] && alone[1] != alone[2]);

    let shared = Engine::load(config).unwrap().config();
    std::fs::remove_file(&path).unwrap();
    let together = thread::scope(|scope| {
        let start = |name| {
            scope.spawn({
                let config = shared.clone().template(name);
                move || answers(config)
            })
        };
        templates.map(start).map(|thread| thread.join().unwrap())
    });
    assert_eq!(together, alone);

    assert!(Engine::load(shared.clone().threads(1)).is_err(), "other threads need the file");
    let other = Engine::load(shared.model_path(tiny_model(Tiny::Qwen3))).unwrap();
    assert_eq!(other.model_id(), "tiny-qwen3");
}

#[test]
fn a_profile_as_a_value_is_the_same_as_its_file() {
    jet_testkit::real_model("smollm2-135m");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/frozen/learned");
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    let request = Request::from_json(read("in.jsonl").lines().next().unwrap()).unwrap();
    let mut plain = Engine::load(EngineConfig::cpu().model("smollm2-135m").threads(1)).unwrap();
    let profile = Profile::from_json(&read("profile.json")).unwrap();
    let path: PathBuf = folder.join("profile.json");
    let [of_value, of_file] =
        [plain.config().profile(profile.clone()), plain.config().calibration(path)].map(|config| {
            let mut engine = Engine::load(config).unwrap();
            (engine.decide(&request).unwrap(), engine.fingerprint().unwrap())
        });
    assert_eq!(of_value, of_file);
    assert_ne!(of_value.0, plain.decide(&request).unwrap());

    for config in [
        plain.config().profile(profile.clone()),
        plain.config().calibration(folder.join("profile.json")),
    ] {
        assert_eq!(Engine::load(config.debias(true)).unwrap_err().setting(), Some("debias"));
    }
    let other = EngineConfig::cpu().model_path(tiny_model(Tiny::Llama)).profile(profile);
    assert!(Engine::load(other).unwrap_err().message().contains("a different model"));
}
