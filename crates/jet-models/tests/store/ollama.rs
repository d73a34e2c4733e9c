//! Models in Ollama's folder.

use std::fs;

use jet_models::{ModelSpec, OtherFolders};
use jet_testkit::OtherPrograms;
use serde_json::json;

use crate::{Setup, assert_fails};

const MANIFEST: &str = "manifests/registry.ollama.ai/library/m/latest";

#[test]
fn every_form_of_a_name_finds_its_manifest() {
    let setup = Setup::new([]);
    let forms: [(_, &[_]); 6] = [
        (MANIFEST, &["m:latest", "m", "M:Latest", "library/m", "registry.ollama.ai/library/m"]),
        ("manifests/registry.ollama.ai/library/m/1.5b", &["m:1.5b", "ollama.com/library/m:1.5b"]),
        ("manifests/registry.ollama.ai/ann/m/latest", &["ann/m:latest", "ann/m"]),
        ("manifests/hf.co/O/R-GGUF/Q8_0", &["hf.co/O/R-GGUF:Q8_0", "hf.co/o/r-gguf:q8_0"]),
        ("manifests-v2/ollama.com/library/new/latest", &["new:latest", "new"]),
        ("manifests-v2/ollama.com/library/m.gguf/latest", &["m.gguf:latest", "m.gguf"]),
    ];
    for (manifest, _) in forms {
        let layers = [("template", &b"{{ .Prompt }}"[..]), ("model", manifest.as_bytes())];
        setup.others.add_to_ollama(manifest, &layers);
    }
    for (manifest, names) in forms {
        assert!(setup.external_names().contains(&format!("ollama:{}", names[0])), "{manifest}");
        for name in names.iter().map(|name| format!("ollama:{name}")) {
            assert_eq!(setup.contents(&name), manifest.as_bytes(), "{name}");
            assert_eq!(setup.resolve(&name).unwrap().id, name);
        }
    }
    assert!(setup.hub.take_requests().is_empty());
}

#[test]
fn a_name_that_is_wrong_or_absent_says_what_to_do() {
    for name in ["", "m:", ":tag", "../m", "a/b/c/d", "a//m", "/m", "a b", "m:../x"] {
        assert_fails(ModelSpec::parse(&format!("ollama:{name}")), "ollama:NAME[:TAG]");
    }
    let setup = Setup::new([]);
    setup.others.add_to_ollama(MANIFEST, &[("model", b"weights")]);
    assert_fails(setup.resolve("ollama:m:7b"), "`ollama pull m:7b`, or set OLLAMA_MODELS");
    assert_fails(setup.resolve("ollama:localhost:5000/ann/m"), "localhost:5000/ann/m:latest");
}

#[test]
fn the_projector_comes_on_request() {
    let setup = Setup::new([]);
    let blobs = setup.others.add_to_ollama(MANIFEST, &[("projector", b"eye"), ("model", b"text")]);
    let files = setup.resolve("ollama:m").unwrap();
    assert_eq!([files.projector.unwrap(), files.model], blobs[..]);
    let spec = ModelSpec::parse("ollama:m").unwrap();
    assert_eq!(setup.store().resolve(&spec, false, &drop).unwrap().projector, None);
}

#[test]
fn the_newer_layout_and_the_first_folder_come_first() {
    let (setup, service) = (Setup::new([]), OtherPrograms::default());
    setup.others.add_to_ollama(MANIFEST, &[("model", b"old")]);
    setup.others.add_to_ollama("manifests-v2/ollama.com/library/m/latest", &[("model", b"new")]);
    service.add_to_ollama(MANIFEST, &[("model", b"shadowed")]);
    service.add_to_ollama("manifests/registry.ollama.ai/library/s/latest", &[("model", b"served")]);
    assert_eq!(setup.external_names(), ["ollama:m:latest"]);

    let ollama = [setup.others.folders().ollama, service.folders().ollama].concat();
    let store = setup.store().with_other_folders(OtherFolders { ollama, ..Default::default() });
    for (name, contents) in [("ollama:m", "new"), ("ollama:s", "served")] {
        let files = store.resolve(&ModelSpec::parse(name).unwrap(), false, &drop).unwrap();
        assert_eq!(fs::read_to_string(files.model).unwrap(), contents);
    }
}

#[test]
fn a_list_of_manifests_gives_the_pulled_one_that_suits_llama_cpp() {
    let setup = Setup::new([]);
    let variant = |runner: &str| {
        let (_, layer) = setup.others.ollama_layer("model", runner.as_bytes());
        let manifest = json!({"layers": [layer]}).to_string();
        let (path, blob) = setup.others.ollama_layer("manifest", manifest.as_bytes());
        (path, json!({"runner": runner, "digest": blob["digest"]}))
    };
    let (paths, variants): (Vec<_>, Vec<_>) =
        ["mlx", "ollama", "llamacpp"].map(variant).into_iter().unzip();
    let list = json!({"manifests": variants}).to_string();
    setup.others.write(&format!("{}/{MANIFEST}", OtherPrograms::OLLAMA), list);
    assert_eq!(setup.contents("ollama:m"), b"llamacpp");
    fs::remove_file(&paths[2]).unwrap();
    assert_eq!(setup.contents("ollama:m"), b"ollama");
    fs::remove_file(&paths[1]).unwrap();
    assert_fails(setup.resolve("ollama:m"), "no GGUF file");
}

#[test]
fn what_would_not_answer_as_in_ollama_is_refused_and_not_listed() {
    let refused: [(&[(_, &[u8])], _); 3] = [
        (&[("model", b"base"), ("adapter", b"tuning")], "adapter"),
        (&[("model", b"first"), ("model", b"second")], "split"),
        (&[("tensor", b"safetensors")], "no GGUF file"),
    ];
    for (layers, expected) in refused {
        let setup = Setup::new([]);
        setup.others.add_to_ollama(MANIFEST, layers);
        assert_fails(setup.resolve("ollama:m"), expected);
        assert!(setup.external_names().is_empty());
    }
}

#[test]
fn a_broken_manifest_is_an_error() {
    let stray = json!({"layers": [{"mediaType": "application/vnd.ollama.image.model",
        "digest": "sha256:../../x", "size": 1}]});
    for (contents, expected) in [
        (String::new(), "is no manifest"),
        (json!({"layers": 3}).to_string(), "is no manifest"),
        (json!({"layers": null}).to_string(), "no GGUF file"),
        (stray.to_string(), "no valid digest"),
    ] {
        let setup = Setup::new([]);
        setup.others.write(&format!("{}/{MANIFEST}", OtherPrograms::OLLAMA), contents);
        assert_fails(setup.resolve("ollama:m"), expected);
        assert!(setup.external_names().is_empty());
    }
}

#[test]
fn an_unfinished_or_damaged_blob_is_refused_and_left_alone() {
    let setup = Setup::new([]);
    let blob = setup.others.add_to_ollama(MANIFEST, &[("model", b"weights")]).remove(0);
    fs::rename(&blob, format!("{}-partial", blob.display())).unwrap();
    assert_fails(setup.resolve("ollama:m"), "missing or unfinished");
    fs::write(&blob, "weig").unwrap();
    assert_fails(setup.resolve("ollama:m"), "missing or unfinished");
    assert!(setup.external_names().is_empty());

    fs::write(&blob, "WEIGHTS").unwrap();
    let before = setup.others.state();
    assert_fails(setup.resolve("ollama:m"), "does not have the hash");
    let spec = ModelSpec::parse("ollama:m").unwrap();
    assert_fails(setup.store().pull(&spec, true, &drop), "changes nothing in Ollama");
    assert_eq!(setup.others.state(), before);
}
