//! Conversions from safetensors in the Hugging Face cache.

use std::fs;

use jet_models::ModelSpec;
use jet_models::import::Quant;
use jet_testkit::{Checkpoint, MockHub, OtherPrograms};
use serde_json::json;

use crate::importer::convert;
use crate::{MAIN, Setup, assert_fails};

type Files = Vec<(&'static str, Vec<u8>)>;

fn chat_model() -> Files {
    let mut files = Vec::from(Checkpoint::default().files());
    files.push(("tokenizer_config.json", b"{}".into()));
    files.push(("chat_template.jinja", b"{{ messages[0].content }}".into()));
    files
}

fn without(mut files: Files, name: &str) -> Files {
    files.retain(|(path, _)| *path != name);
    files
}

fn downloaded_names(setup: &Setup) -> Vec<String> {
    let downloads = setup.hub.take_downloads().into_iter();
    downloads.map(|seen| seen.path.rsplit('/').next().unwrap().into()).collect()
}

#[test]
fn a_held_checkpoint_converts_as_a_download_does_and_stays() {
    let (setup, downloading) = (Setup::new(chat_model()), Setup::new(chat_model()));
    setup.others.add_to_hub_cache("o/model", MAIN, chat_model());
    let before = setup.others.state();
    assert_eq!(setup.external_names(), ["o/model"]);
    for name in ["o/model", "o/model:f16"] {
        assert!(setup.contents(name) == downloading.contents(name));
        assert!(setup.resolve(name).unwrap().model.starts_with(setup.home.path()));
    }
    assert!(setup.hub.take_requests().is_empty());
    assert_eq!(setup.others.state(), before);

    fs::remove_dir_all(setup.others.path(OtherPrograms::HUB_CACHE)).unwrap();
    assert!(setup.contents("o/model:q4_0") == downloading.contents("o/model:q4_0"));
}

#[test]
fn the_mixture_is_converted_only_where_the_hub_offers_no_ready_made_file() {
    let converted = Setup::new(chat_model()).contents("o/model:q4_k_m");
    let with_gguf = [chat_model(), vec![("model-Q4_K_M.gguf", b"GGUF".into())]].concat();
    for (on_hub, expected) in [(with_gguf, b"GGUF".into()), (chat_model(), converted.clone())] {
        let setup = Setup::new(on_hub);
        setup.others.add_to_hub_cache("o/model", MAIN, chat_model());
        assert!(setup.contents("o/model:q4_k_m") == expected);
        assert!(!downloaded_names(&setup).contains(&"model.safetensors".into()));
    }

    let setup = Setup::new([]);
    setup.others.add_to_hub_cache("o/model", MAIN, chat_model());
    // No client can ask this hub, which is how a machine without a network finds any.
    let offline = setup.store().with_hub("not a URL", None);
    let files = offline.resolve(&ModelSpec::parse("o/model:q4_k_m").unwrap(), false, &drop);
    assert!(fs::read(files.unwrap().model).unwrap() == converted);
}

#[test]
fn a_cache_without_links_serves_too() {
    let setup = Setup::new([]);
    let snapshot = format!("{}/models--o--model/snapshots/{}", OtherPrograms::HUB_CACHE, MAIN.1);
    for (name, bytes) in chat_model() {
        setup.others.write(&format!("{snapshot}/{name}"), bytes);
    }
    assert!(setup.contents("o/model") == Setup::new(chat_model()).contents("o/model"));
}

#[test]
fn only_the_files_that_the_other_cache_lacks_are_downloaded() {
    let wanted = Setup::new(chat_model()).contents("o/model");
    for (name, _) in chat_model() {
        let setup = Setup::new(chat_model());
        let older = "1".repeat(40);
        setup.others.add_to_hub_cache("o/model", ("main", &older), without(chat_model(), name));
        assert!(setup.external_names().is_empty(), "{name}");
        assert!(setup.contents("o/model") == wanted, "{name}");
        assert_eq!(downloaded_names(&setup), [name]);
        assert!(setup.files_ending(".safetensors").is_empty());
    }
}

#[test]
fn a_file_that_the_hub_is_known_to_lack_is_not_asked_for() {
    let revision = MockHub::REVISION;
    let marks = ["tokenizer_config.json", "chat_template.jinja"]
        .map(|name| (format!(".no_exist/{revision}/{name}"), String::new()));
    let tree = json!({"format_version": 1, "files": {"config.json": {}}}).to_string();
    for notes in [&marks[..], &[(format!("trees/{revision}.json"), tree)]] {
        let setup = Setup::new([]);
        setup.others.add_to_hub_cache("o/model", MAIN, Checkpoint::default().files());
        for (path, contents) in notes {
            let path = format!("{}/models--o--model/{path}", OtherPrograms::HUB_CACHE);
            setup.others.write(&path, contents);
        }
        assert!(setup.contents("o/model") == convert(&Checkpoint::default(), Quant::Q8_0).unwrap());
        assert!(setup.hub.take_requests().is_empty());
    }
}

#[test]
fn half_of_the_shards_and_other_architectures_are_not_listed() {
    let setup = Setup::new([]);
    let mut files = chat_model();
    files[2].0 = "model-00001-of-00002.safetensors";
    setup.others.add_to_hub_cache("o/half", MAIN, files);
    let mut files = chat_model();
    files[0].1 = json!({"model_type": "bert"}).to_string().into();
    setup.others.add_to_hub_cache("o/bert", MAIN, files);
    assert!(setup.external_names().is_empty());
}

#[cfg(unix)]
#[test]
fn damaged_weights_are_downloaded_instead_and_left_alone() {
    let setup = Setup::new(chat_model());
    let weights =
        setup.others.add_to_hub_cache("o/model", MAIN, chat_model()).join("model.safetensors");
    let mut bytes = fs::read(&weights).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&weights, bytes).unwrap();
    let before = setup.others.state();
    assert!(setup.contents("o/model") == Setup::new(chat_model()).contents("o/model"));
    assert_eq!(downloaded_names(&setup), ["model.safetensors"]);
    assert_eq!(setup.others.state(), before);
}

#[test]
fn a_name_converts_only_from_its_pinned_files() {
    let setup = Setup::new([]);
    let mut files = chat_model();
    files[0].1.resize(861, b' ');
    let pinned = ("main", "12fd25f77366fa6b3b4b768ec3050bf629380bac");
    setup.others.add_to_hub_cache("HuggingFaceTB/SmolLM2-135M-Instruct", pinned, files);
    assert_fails(setup.resolve("smollm2-135m"), "config.json: the server answered 404");
}
