//! GGUF repositories that the Hugging Face cache or LM Studio holds.

use std::fs::{self, File};
use std::path::PathBuf;

use jet_core::hash::sha256_hex;
use jet_models::ModelSpec;
use jet_testkit::OtherPrograms;

use crate::{MAIN, Setup, assert_fails};

fn named<'a>(paths: &[&'a str]) -> Vec<(&'a str, Vec<u8>)> {
    paths.iter().map(|path| (*path, path.as_bytes().to_vec())).collect()
}

/// Each program in turn holding these files of `o/r`, with their folder. The hub has its own.
fn held_by_each(paths: &[&str]) -> [(Setup, PathBuf); 2] {
    let on_hub = ["m-Q4_K_M.gguf", "m-Q6_K.gguf"].map(|path| (path, b"from the hub".to_vec()));
    let [cached, studio] = [(); 2].map(|()| Setup::new(on_hub.clone()));
    let snapshot = cached.others.add_to_hub_cache("o/r", MAIN, named(paths));
    for path in paths {
        studio.others.add_to_lm_studio(&format!("o/r/{path}"), path);
    }
    let folder = studio.others.path(&format!("{}/o/r", OtherPrograms::LM_STUDIO));
    [(cached, snapshot), (studio, folder)]
}

#[test]
fn held_files_are_picked_as_the_hubs_are_and_used_where_they_lie() {
    let parts = ["F16/m-F16-00001-of-00002.gguf", "F16/m-F16-00002-of-00002.gguf"];
    let paths = [parts[0], parts[1], "m-Q8_0.gguf", "m-Q2_K.gguf", "mmproj-F16.gguf"];
    for (setup, folder) in held_by_each(&paths) {
        let before = setup.others.state();
        for (name, file) in [("o/r", paths[2]), ("O/R:q2_k", paths[3]), ("o/r:F16", parts[0])] {
            let spec = ModelSpec::parse(name).unwrap();
            let files = setup.resolve(name).unwrap();
            assert_eq!(files.model, folder.join(file));
            assert_eq!(files.projector, Some(folder.join("mmproj-F16.gguf")));
            assert_eq!(setup.store().pull(&spec, true, &drop).unwrap(), files);
            assert!(setup.store().is_cached(&spec, true).unwrap());
        }
        let listed: Vec<_> =
            setup.store().list().into_iter().filter(|it| it.held_by.is_some()).collect();
        assert_eq!(listed.len(), 3);
        for model in listed {
            assert_eq!(setup.resolve(&model.name).unwrap().model, model.cached.unwrap().path);
        }
        assert!(setup.hub.take_requests().is_empty() && setup.files_ending(".gguf").is_empty());
        assert_eq!(setup.others.state(), before);
    }
}

#[test]
fn a_precision_that_is_not_held_is_downloaded_and_a_tie_is_not_guessed() {
    for (setup, _) in held_by_each(&["m-Q5_K_M.gguf", "m-Q2_K.gguf"]) {
        assert_fails(setup.resolve("o/r"), "m-q2_k, m-q5_k_m");
        assert_eq!(setup.contents("o/r:q6_k"), b"from the hub");
        assert_eq!(setup.contents("o/r:q2_k"), b"m-Q2_K.gguf");
    }
}

#[test]
fn unfinished_downloads_are_no_models() {
    let unfinished = ["downloading_m-Q8_0.gguf.part", "m-F16-00001-of-00002.gguf", "._m.gguf"];
    let [(cached, snapshot), (studio, folder)] = held_by_each(&unfinished);
    fs::write(folder.join("m-Q4_0.gguf"), "").unwrap();
    cached.others.add_to_hub_cache("o/r", MAIN, named(&["m-Q8_0.gguf"]));
    let blob = fs::canonicalize(snapshot.join("m-Q8_0.gguf")).unwrap();
    fs::rename(&blob, blob.with_extension("incomplete")).unwrap();
    for setup in [cached, studio] {
        assert!(setup.external_names().is_empty());
        assert_eq!(setup.contents("o/r"), b"from the hub");
    }
}

#[test]
fn what_the_cache_holds_keeps_answering() {
    let setup = Setup::new(named(&["m-Q8_0.gguf"]));
    let own = setup.resolve("o/r").unwrap();
    setup.others.add_to_lm_studio("o/r/m-Q8_0.gguf", "another revision");
    setup.others.add_to_lm_studio("o/r/m-Q4_K_M.gguf", "a preferred precision");
    assert_eq!(setup.resolve("o/r").unwrap(), own);
    assert_eq!(setup.resolve("o/r:q8_0").unwrap().model, own.model);
    assert_eq!(setup.contents("o/r:q4_k_m"), b"a preferred precision");
    assert_eq!(setup.external_names(), ["o/r:m-q4_k_m"]);
}

#[test]
fn the_main_branch_comes_first_then_its_past_and_never_another() {
    let setup = Setup::new([]);
    let add = |branch, digit: &str, paths: &[&str]| {
        let files = paths.iter().map(|path| (*path, digit.into()));
        setup.others.add_to_hub_cache("o/r", (branch, &digit.repeat(40)), files);
    };
    add("main", "1", &["m-Q8_0.gguf", "m-F16.gguf", "mmproj-F16.gguf"]);
    add("main", "2", &["m-Q8_0.gguf"]);
    add("refs/pr/1", "3", &["m-Q8_0.gguf", "m-Q4_K_M.gguf"]);
    assert_eq!(setup.contents("o/r"), b"2");
    assert_eq!(setup.contents("o/r:f16"), b"1");
    assert!(setup.resolve("o/r").unwrap().projector.is_some());
}

#[cfg(unix)]
#[test]
fn a_damaged_blob_is_refused_and_left_alone() {
    let [(setup, snapshot), _] = held_by_each(&["m.gguf"]);
    fs::write(snapshot.join("m.gguf"), "M.GGUF").unwrap();
    let before = setup.others.state();
    let pulled = setup.store().pull(&ModelSpec::parse("o/r").unwrap(), true, &drop);
    assert_fails(pulled, "changes nothing in the Hugging Face cache");
    assert_fails(setup.resolve("o/r"), "does not have the hash");
    assert_eq!(setup.others.state(), before);
}

#[test]
fn a_name_takes_only_its_pinned_bytes() {
    let setup = Setup::new([]);
    let path = setup.others.add_to_lm_studio("Qwen/Qwen3-0.6B-GGUF/Qwen3-0.6B-Q8_0.gguf", "GGUF");
    assert!(!setup.external_names().contains(&"qwen3-0.6b".into()));
    File::options().write(true).open(path).unwrap().set_len(639_446_688).unwrap();
    assert!(setup.external_names().contains(&"qwen3-0.6b".into()));
    assert_fails(setup.resolve("qwen3-0.6b"), "answered 404");
}

#[test]
fn a_model_is_found_by_its_hash_when_its_name_leads_elsewhere() {
    for (setup, folder) in held_by_each(&["m-Q8_0.gguf", "m-Q4_K_M.gguf"]) {
        let find = |id, file| setup.store().find_by_hash(id, &sha256_hex(file), false, &drop);
        assert_eq!(find("o/r", "m-Q4_K_M.gguf"), None, "its name is enough");
        assert_eq!(find("o/r", "a file that has gone"), None);
        for id in ["m-Q8_0", "o/r", "an alias"] {
            let files = find(id, "m-Q8_0.gguf").unwrap();
            assert_eq!((files.id.as_str(), files.model), (id, folder.join("m-Q8_0.gguf")));
        }
        assert!(setup.hub.take_requests().is_empty());
    }
}
