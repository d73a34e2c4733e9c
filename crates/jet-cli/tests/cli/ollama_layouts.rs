//! The files that Ollama converts itself, which llama.cpp cannot load as they are.

use std::fs;
use std::path::Path;

use jet_testkit::{OtherPrograms, Tiny, TinyModel, ollama_twins};

use crate::equivalence::{assert_close, weights};
use crate::fixtures::{Folder, labelled_table, repository, request};
use crate::other_programs::{JUDGE, MANIFEST, Setup};
use crate::support::{assert_contains, json_lines};

fn twins(kind: Tiny, template: &str) -> [std::path::PathBuf; 2] {
    let template = repository().join(format!("templates/chat/{template}.jinja"));
    ollama_twins(kind, &fs::read_to_string(template).unwrap())
}

/// Ollama holds the file as `ollama:tiny`. Also gives its blob.
fn holding(file: &Path) -> (Setup, String) {
    let setup = Setup::new();
    let blobs = setup.others.add_to_ollama(MANIFEST, &[("model", &fs::read(file).unwrap())]);
    (setup, blobs[0].display().to_string())
}

fn listed(setup: &Setup) -> String {
    let list = setup.run("models", 0).stdout;
    list.lines().find(|line| line.starts_with("ollama:tiny")).unwrap().into()
}

#[test]
fn each_answers_as_llama_cpps_own_file_does_and_ollamas_folder_is_left_alone() {
    for (kind, template) in [
        (Tiny::Gemma3, "gemma3"),
        (Tiny::Gemma4, "gemma4"),
        (Tiny::Qwen35, "qwen35"),
        (Tiny::GptOss, "gpt-oss"),
    ] {
        let [own, usual] = twins(kind, template);
        let (setup, blob) = holding(&own);
        setup.folder.write("in.jsonl", request(0, "So,it's in the van at 1234.").to_string());
        let before = setup.others.state();
        let answer = |model: &str| {
            let run = setup.run(&format!("{JUDGE} --model {model}"), 0);
            assert!(!run.stderr.contains("warning"), "{}", run.stderr);
            weights(&run.lines())
        };
        let expected = answer(usual.to_str().unwrap());
        assert_eq!(answer("ollama:tiny"), expected, "{kind:?}");
        assert_eq!(answer(&blob), expected, "{kind:?}");
        assert_contains(&listed(&setup), "runs from a copy");
        for said in [listed(&setup), setup.run("pull ollama:tiny", 0).stderr] {
            let names_another =
                said.contains("cannot read images in Jet; use a repository such as");
            assert_eq!(names_another, kind != Tiny::GptOss, "{said}");
        }
        assert_eq!(setup.others.state(), before);
    }
}

#[test]
fn the_copy_is_made_once_continued_and_mended_and_a_profile_does_not_need_it() {
    let (setup, blob) = holding(&twins(Tiny::Qwen35, "qwen35")[0]);
    assert_eq!(setup.run("pull ollama:tiny", 0).stdout.trim(), blob);
    let copy = setup.folder.path(&format!("home/v1/ollama/{}-1.gguf", &blob[blob.len() - 64..]));
    let copy = copy.display().to_string();
    let whole = fs::read(&copy).unwrap();
    setup.folder.write("in.csv", labelled_table(24));
    let table = "--threads 1 in.csv --question Late? --label-column q";
    let calibrated = setup.run(&format!("calibrate {table} --model ollama:tiny -o p.json"), 0);
    assert!(!calibrated.stderr.contains("Converting"), "{}", calibrated.stderr);

    // The profile finds its model under another name.
    let manifest = setup.others.path(&format!("{}/{MANIFEST}", OtherPrograms::OLLAMA));
    fs::rename(&manifest, manifest.with_file_name("old")).unwrap();
    fs::write(&copy, [&whole[..whole.len() - 1], &[0xFF]].concat()).unwrap();
    setup.run(&format!("judge {table} --profile p.json"), 0);
    assert!(fs::read(&copy).unwrap() == whole);
    for held in [100, whole.len() / 2 + 1, whole.len()] {
        fs::remove_file(&copy).unwrap();
        fs::write(format!("{copy}.part"), [&whole[..held], b"never noted"].concat()).unwrap();
        let note = format!("{held} {}", jet_core::hash::sha256_hex(&whole[..held]));
        fs::write(format!("{copy}.part.note"), note).unwrap();
        setup.run("pull ollama:tiny:old", 0);
        assert!(fs::read(&copy).unwrap() == whole, "{held}");
    }
}

/// The released binary wrote the folder, and `whole.jsonl` and `calibrated.jsonl` are its answers.
#[test]
fn what_was_made_from_a_file_that_loaded_with_no_copy_still_holds() {
    let model = TinyModel::new(Tiny::Gemma3).chat_template(None);
    let (setup, _) = holding(&model.metadata("gemma3.rope.global.freq_base", 1e6).build());
    let setup = Setup { folder: Folder::copy_of("tests/frozen/ollama-gemma3"), ..setup };
    let stored = |name| weights(&json_lines(&setup.folder.read(name)));
    let run = |flags| weights(&setup.run(&format!("{JUDGE} {flags}"), 0).lines());
    run("--output out.jsonl --resume");
    assert_close(&stored("out.jsonl"), &stored("whole.jsonl"), "resumed");
    for flags in ["--profile profile.json", "--profile profile.json --model ollama:tiny"] {
        assert_close(&run(flags), &stored("calibrated.jsonl"), flags);
    }
    assert!(!setup.folder.path("home/v1/ollama").exists());
    let (new, old) = (run("--model ollama:tiny"), stored("whole.jsonl"));
    assert!(new.iter().zip(old).any(|(new, old)| (new - old).abs() > 0.02));
}

#[test]
fn one_that_cannot_work_says_so_in_the_list_and_before_it_is_hashed() {
    let [with_encoder, _] = twins(Tiny::Llama, "qwen35");
    let named = TinyModel::new(Tiny::Llama).metadata("general.architecture", "glm4moelite");
    let unordered = TinyModel::new(Tiny::Qwen35).metadata("qwen35.ssm.v_head_reordered", false);
    let unreadable = tempfile::NamedTempFile::new().unwrap();
    fs::write(&unreadable, "GGUF of a later kind").unwrap();
    for (file, remedy) in [
        (with_encoder, "OWNER/MODEL-GGUF"),
        (named.build(), "ggml-org/GLM-4.7-Flash-GGUF"),
        (unordered.build(), "unsloth/Qwen3.5-4B-GGUF"),
        (unreadable.path().into(), "cannot read this file"),
    ] {
        let (setup, _) = holding(&file);
        assert_contains(&listed(&setup), remedy);
        assert_contains(&setup.run("models --json", 0).stdout, r#""problem":"llama.cpp cannot"#);
        assert_contains(&setup.run(&format!("{JUDGE} --model ollama:tiny"), 2).stderr, remedy);
        assert!(!setup.folder.path("home/v1/hashes").exists());
    }
}
