use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use jet_models::ModelSpec;

use crate::{Setup, assert_fails};

#[test]
fn a_wrong_name_says_what_would_be_right() {
    for (text, advice) in [
        ("", "smollm2-1.7b"),
        ("smollm", "smollm2-1.7b"),
        ("smollm2-135m:q3", "f16, q8_0, q4_0, q4_k, q4_k_m"),
        ("smollm2-135m:", "f16, q8_0, q4_0, q4_k, q4_k_m"),
        ("qwen3-0.6b:f16", "Qwen/Qwen3-0.6B-GGUF:f16"),
        ("https://huggingface.co/owner/repo", "OWNER/REPO"),
    ] {
        assert_fails(ModelSpec::parse(text), advice);
    }
}

#[test]
fn what_looks_like_a_path_is_never_sent_to_the_hub() {
    for text in ["m.gguf", "models/m.GGUF", "./m", "../m", "/m", "a/b/c", "a/..", r"C:\m.gguf"] {
        assert_eq!(ModelSpec::parse(text).unwrap(), ModelSpec::file(text));
    }
}

#[test]
fn a_local_file_must_be_a_gguf() {
    let setup = Setup::new([]);
    let resolve = |name: &str| setup.resolve(setup.home.path().join(name).to_str().unwrap());
    for (name, contents) in [("my:model.gguf", "GGUF...."), ("page.gguf", "<html>"), ("empty", "")]
    {
        fs::write(setup.home.path().join(name), contents).unwrap();
    }
    assert_eq!(resolve("my:model.gguf").unwrap().id, "my:model");
    assert_fails(resolve("page.gguf"), "not a GGUF file");
    assert_fails(resolve("empty"), "not a GGUF file");
    assert_fails(resolve(""), "a folder");
    assert_fails(resolve("absent.gguf"), "absent.gguf");
}

#[test]
fn a_hash_is_remembered_until_the_file_changes() {
    let setup = Setup::new([]);
    let path = setup.home.path().join("m.gguf");
    let hash_after_writing = |contents: &str, seconds| {
        fs::write(&path, contents).unwrap();
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        File::options().write(true).open(&path).unwrap().set_modified(time).unwrap();
        setup.store().sha256(&path).unwrap()
    };
    let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(hash_after_writing("abc", 1), abc);
    let note = fs::read_dir(setup.home.path().join("v1/hashes")).unwrap().next().unwrap().unwrap();
    let noted = "0".repeat(64);
    fs::write(note.path(), &noted).unwrap();
    assert_eq!(setup.store().sha256(&path).unwrap(), noted, "the file was read again");

    // File systems keep times to a clock's tick.
    std::thread::sleep(Duration::from_millis(50));
    let same_size_and_time = cfg!(unix).then_some(("xyz", 1));
    for (contents, seconds) in same_size_and_time.into_iter().chain([("xyz", 2), ("abcd", 1)]) {
        assert_eq!(hash_after_writing(contents, seconds), jet_core::hash::sha256_hex(contents));
    }
}

#[test]
fn a_model_is_found_again_by_its_hash_or_else_by_its_id() {
    let former_default = "5c8f39ea0fa1f5a57a0b37f834acd420b81d72717c7d0d3a91bcf425207feb6f";
    for (id, sha256, name) in [
        ("smollm2-1.7b:q8_0", former_default, Some("smollm2-1.7b:q8_0")),
        ("our judge", former_default, Some("smollm2-1.7b")),
        ("acme/judge", former_default, Some("smollm2-1.7b")),
        ("smollm2-360m", former_default, Some("smollm2-1.7b")),
        ("smollm2-360m:f16", "other", Some("smollm2-360m:f16")),
        ("owner/repo:q4_k_m", "other", Some("owner/repo:q4_k_m")),
        ("a-file-stem", "other", None),
        ("/some/file.gguf", "other", None),
    ] {
        assert_eq!(ModelSpec::name_of(id, sha256).as_deref(), name, "{id}");
    }
}

/// Profiles and sidecars hold these hashes, so a changed adapter needs a new name.
#[test]
fn jet_2b_and_granite_keep_their_hashes() {
    for (name, sha256) in [
        ("jet-2b", "4dcf0a28c5df290aea415aebeb7517e0259cc629965faacc08153aac3571ded2"),
        ("granite-3.3-2b", "d89ab1a58672c48c0f013651348947310068d3fa079481ae73fa58dbf172a9a3"),
    ] {
        assert_eq!(ModelSpec::name_of("our judge", sha256).as_deref(), Some(name));
    }
}
