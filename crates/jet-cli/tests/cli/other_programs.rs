//! Other programs' models, and the settings of Hugging Face's libraries.

use std::fs;
use std::path::PathBuf;

use assert_cmd::Command;
use jet_testkit::{Fault, MockHub, OtherPrograms, Tiny, tiny_model};
use serde_json::json;

use crate::fixtures::{Folder, numbered_requests, request, to_lines};
use crate::support::{Run, assert_contains, jet};

const MAIN: (&str, &str) = ("main", MockHub::REVISION);
pub const MANIFEST: &str = "manifests/registry.ollama.ai/library/tiny/latest";
pub const JUDGE: &str = "judge --threads 1 --input in.jsonl";

pub struct Setup {
    pub hub: MockHub,
    pub others: OtherPrograms,
    pub folder: Folder,
}

impl Setup {
    pub fn new() -> Self {
        let hub = MockHub::serving([("m.gguf", b"from the hub".to_vec())]);
        let folder = Folder::with(&[("in.jsonl", &numbered_requests(2))]);
        Self { hub, others: OtherPrograms::default(), folder }
    }

    /// Each program holds another tiny model. Gives their names and files.
    fn with_models() -> (Self, [(&'static str, PathBuf); 3]) {
        let setup = Self::new();
        let [llama, qwen, other] = [Tiny::Llama, Tiny::Qwen3, Tiny::SentencePiece].map(bytes_of);
        let snapshot = setup.others.add_to_hub_cache("o/cached", MAIN, [("m-Q8_0.gguf", qwen)]);
        let models = [
            ("o/cached", snapshot.join("m-Q8_0.gguf")),
            ("o/studio", setup.others.add_to_lm_studio("o/studio/m-Q8_0.gguf", other)),
            ("ollama:tiny", setup.others.add_to_ollama(MANIFEST, &[("model", &llama)]).remove(0)),
        ];
        (setup, models)
    }

    fn jet(&self) -> Command {
        let mut command = jet();
        command.env("JET_HOME", self.folder.path("home")).env("HF_ENDPOINT", self.hub.url());
        command.env_remove("JET_MODEL").envs(self.others.environment());
        command
    }

    #[track_caller]
    pub fn run(&self, words: &str, status: i32) -> Run {
        self.folder.run(self.jet(), words, status)
    }

    #[track_caller]
    fn run_with(&self, variables: &[(&str, &str)], words: &str, status: i32) -> Run {
        let mut command = self.jet();
        command.envs(variables.iter().copied());
        self.folder.run(command, words, status)
    }

    /// The `Authorization` header of a fresh download.
    fn authorization(&self, variables: &[(&str, &str)]) -> Option<String> {
        self.run_with(variables, "pull o/r", 0);
        fs::remove_dir_all(self.folder.path("home")).unwrap();
        self.hub.take_downloads().remove(0).authorization
    }
}

fn bytes_of(kind: Tiny) -> Vec<u8> {
    fs::read(tiny_model(kind)).unwrap()
}

#[test]
fn a_held_model_answers_as_its_file_does_and_only_jets_cache_is_written() {
    let (setup, models) = Setup::with_models();
    let before = setup.others.state();
    let (table, listed) = (setup.run("models", 0).stdout, setup.run("models --json", 0).lines());
    let listed: Vec<_> = listed.iter().filter(|model| !model["held_by"].is_null()).collect();
    let programs: Vec<_> = listed.iter().map(|model| &model["held_by"]).collect();
    assert_eq!(programs, ["hugging_face", "lm_studio", "ollama"]);
    for note in ["in the Hugging Face cache", "in LM Studio", "in Ollama"] {
        assert_contains(&table, note);
    }
    for ((name, path), listed) in models.iter().zip(listed) {
        let by_name = setup.run(&format!("{JUDGE} --explain --model {name}"), 0).stdout;
        let mut by_path = setup.jet();
        by_path.args(JUDGE.split(' ')).arg("--model-path").arg(path);
        assert_eq!(
            by_name,
            setup.folder.run(by_path, &format!("--explain --model-id {name}"), 0).stdout
        );
        assert_eq!(setup.run(&format!("pull {name}"), 0).stdout.trim(), path.to_str().unwrap());
        assert_eq!(listed["cached"]["path"], json!(path));
        assert_contains(&setup.run(&format!("inspect {name}"), 0).stdout, "architecture");
    }
    assert_eq!(setup.others.state(), before);
    assert_eq!(fs::read_dir(setup.folder.path("home/v1/hashes")).unwrap().count(), models.len());
    assert!(setup.hub.take_requests().is_empty());
    assert_contains(&setup.run("inspect ollama:absent", 2).stderr, "`ollama pull absent:latest`");
}

#[test]
fn an_output_and_a_profile_find_their_model_again_after_its_name_has_moved_on() {
    let (setup, models) = Setup::with_models();
    let labelled = (0..12).map(|row| {
        let mut line = request(row, format!("Parcel {row}"));
        line["expected"] = json!({"q": row % 3 == 0});
        line
    });
    setup.folder.write("labelled.jsonl", to_lines(labelled));
    let resume = |index| format!("{JUDGE} --output {index}.jsonl --resume");
    for (index, (name, _)) in models.iter().enumerate() {
        setup.run(&format!("{} --model {name}", resume(index)), 0);
        setup.run(&format!("calibrate --threads 1 -i labelled.jsonl -o {index}.json -m {name}"), 0);
    }
    let find_all_again = || {
        for (index, (name, _)) in models.iter().enumerate() {
            let whole = setup.folder.read(&format!("{index}.jsonl"));
            setup
                .folder
                .write(&format!("{index}.jsonl"), whole.split_inclusive('\n').next().unwrap());
            setup.run(&resume(index), 0);
            assert_eq!(setup.folder.read(&format!("{index}.jsonl")).lines().count(), 2);
            let answers = setup.run(&format!("{JUDGE} --calibration {index}.json"), 0).lines();
            assert_eq!(answers[0]["model"], *name);
        }
    };
    find_all_again();

    let (old, new) = (bytes_of(Tiny::Llama), bytes_of(Tiny::Qwen35));
    setup.others.add_to_hub_cache("o/cached", MAIN, [("m-Q4_K_M.gguf", new.clone())]);
    setup.others.add_to_lm_studio("o/studio/m-Q4_K_M.gguf", &new);
    setup.others.add_to_ollama(MANIFEST, &[("model", &new)]);
    setup.others.add_to_ollama(&MANIFEST.replace("latest", "old"), &[("model", &old)]);
    find_all_again();
    assert!(setup.hub.take_requests().is_empty());
}

#[cfg(feature = "vision")]
#[test]
fn images_go_through_ollamas_projector_and_through_one_converted_from_the_hub_cache() {
    let setup = Setup::new();
    let (model, projector) = jet_testkit::tiny_vision_pair();
    let [model, projector] = [model, projector].map(|path| fs::read(path).unwrap());
    setup.others.add_to_ollama(MANIFEST, &[("model", &model), ("projector", &projector)]);
    let mut files = Vec::from(jet_testkit::Checkpoint::smolvlm().files());
    for (name, contents) in [
        ("tokenizer_config.json", json!({"chat_template": jet_testkit::CHATML})),
        ("processor_config.json", json!({"image_processor": {"size": {"longest_edge": 72}}})),
    ] {
        files.push((name, contents.to_string().into()));
    }
    setup.others.add_to_hub_cache("o/smolvlm", MAIN, files);

    let lines = ["colours.png", "greys.png"].map(|name| {
        let path = crate::fixtures::repository().join("crates/jet-engine/tests/images").join(name);
        let mut line = request(name, "A picture.");
        line["images"] = json!([{"source": {"type": "path", "path": path}}]);
        line
    });
    setup.folder.write("in.jsonl", to_lines(lines));
    for name in ["ollama:tiny", "o/smolvlm"] {
        let lines =
            setup.run(&format!("judge-multimodal --threads 1 -i in.jsonl -m {name}"), 0).lines();
        assert_ne!(lines[0]["answers"], lines[1]["answers"], "{name}");
    }
    assert!(setup.hub.take_requests().is_empty());
}

/// Windows does not take its home folder from the environment.
#[cfg(unix)]
#[test]
fn each_folder_is_found_where_its_program_would_look() {
    use OtherPrograms as Usual;
    let find =
        |name: &str, moved: (&str, &str), variables: &[(&str, &str)], notes: &[(&str, &str)]| {
            let (setup, _) = Setup::with_models();
            let [from, to] = [moved.0, moved.1].map(|inside| setup.others.path(inside));
            fs::create_dir_all(to.parent().unwrap()).unwrap();
            fs::rename(from, &to).unwrap();
            let home = setup.others.path("");
            for (path, text) in notes {
                setup.others.write(path, text.replace("HOME/", home.to_str().unwrap()));
            }
            let mut command = setup.jet();
            let ours = setup.others.environment().map(|(name, _)| name);
            for name in ours.into_iter().chain(["HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME"]) {
                command.env_remove(name);
            }
            command.env("HOME", &home).envs(variables.iter().copied());
            let printed = setup.folder.run(command, &format!("pull {name}"), 0).stdout;
            assert!(
                printed.starts_with(to.to_str().unwrap()),
                "{printed} with {variables:?} {notes:?}"
            );
        };
    find("ollama:tiny", (Usual::OLLAMA, Usual::OLLAMA), &[], &[]);
    let hub_variables = [
        ("HF_HUB_CACHE", "~/a"),
        ("HUGGINGFACE_HUB_CACHE", "~/b"),
        ("HF_HOME", "~/c"),
        ("XDG_CACHE_HOME", "~/d"),
    ];
    let hub_folders = ["a", "b", "c/hub", "d/huggingface/hub", Usual::HUB_CACHE];
    for (first, folder) in hub_folders.into_iter().enumerate() {
        find("o/cached", (Usual::HUB_CACHE, folder), &hub_variables[first..], &[]);
    }
    for (folder, notes) in [
        (Usual::LM_STUDIO, &[][..]),
        (".cache/lm-studio/models", &[]),
        ("moved/models", &[(".lmstudio-home-pointer", "HOME/moved\n")]),
        ("disk", &[(".lmstudio/settings.json", r#"{"downloadsFolder": "HOME/disk"}"#)]),
        (Usual::LM_STUDIO, &[(".lmstudio/settings.json", "{")]),
    ] {
        find("o/studio", (Usual::LM_STUDIO, folder), &[], notes);
    }
}

#[test]
fn the_saved_token_is_sent_unless_a_variable_gives_another() {
    let setup = Setup::new();
    assert_eq!(setup.authorization(&[]), None);
    for (saved, sent) in [
        (" \n", None),
        ("hf_saved", Some("Bearer hf_saved")),
        ("hf_saved\n", Some("Bearer hf_saved")),
        ("\u{feff}hf_saved \r\n", Some("Bearer hf_saved")),
    ] {
        setup.others.write(".cache/huggingface/token", saved);
        assert_eq!(setup.authorization(&[]).as_deref(), sent, "{saved:?}");
    }
    let elsewhere = setup.others.write("elsewhere", "hf_elsewhere\n");
    let by_path = ("HF_TOKEN_PATH", elsewhere.to_str().unwrap());
    assert_eq!(setup.authorization(&[by_path]).unwrap(), "Bearer hf_elsewhere");
    assert_eq!(setup.authorization(&[by_path, ("HF_TOKEN", "hf_set")]).unwrap(), "Bearer hf_set");
    assert_eq!(setup.authorization(&[("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")]), None);
    setup.others.write("elsewhere", b"\xff\xfeh\0f\0");
    assert_eq!(setup.authorization(&[by_path]), None);
}

#[test]
fn a_bad_saved_token_is_named_by_its_file_and_never_shown() {
    let setup = Setup::new();
    setup.hub.misbehave([Fault::Status(401)]);
    for saved in ["hf_secret", "hf_secret\nhf_second"] {
        let path = setup.others.write(".cache/huggingface/token", saved);
        let message = setup.run("pull o/r", 2).stderr;
        assert_contains(&message, &format!("the token in {}", path.display()));
        assert!(!message.contains("hf_secret"), "{message}");
    }
}

#[test]
fn offline_uses_what_is_here_and_names_the_variable_for_the_rest() {
    let (setup, models) = Setup::with_models();
    for value in ["1", "on", "Yes", "TRUE"] {
        for words in ["pull o/r", "pull smollm2-135m", JUDGE] {
            let run = setup.run_with(&[("HF_HUB_OFFLINE", value)], words, 2);
            assert_contains(&run.stderr, "HF_HUB_OFFLINE is set");
        }
    }
    assert!(setup.hub.take_requests().is_empty());
    for value in ["0", "false", "2"] {
        setup.run_with(&[("HF_HUB_OFFLINE", value)], &format!("pull o/{value}"), 0);
    }
    setup.hub.take_requests();
    for name in models.map(|(name, _)| name).into_iter().chain(["o/0"]) {
        setup.run_with(&[("HF_HUB_OFFLINE", "1")], &format!("pull {name}"), 0);
    }
    assert!(setup.hub.take_requests().is_empty());
}
