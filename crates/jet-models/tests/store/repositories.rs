use std::fs;

use jet_models::ModelSpec;
use jet_models::import::Quant;
use jet_testkit::{Checkpoint, Fault};

use crate::importer::convert;
use crate::{Setup, assert_fails};

/// A repository whose files each hold their own name.
fn holding(paths: &[&str]) -> Setup {
    Setup::new(paths.iter().map(|path| (*path, path.as_bytes().to_vec())))
}

#[test]
fn a_quantisation_picks_exactly_its_file() {
    let setup = holding(&[
        "README.md",
        "imatrix.gguf",
        "m-BF16.gguf",
        "m-F16.gguf",
        "m-IQ4_XS.gguf",
        "m-Q4_K_M.gguf",
        "m-Q6_K.gguf",
        "m-Q6_K_L.gguf",
        "m-UD-Q4_K_XL.gguf",
        "mmproj-Q8_0.gguf",
        "my model.Q8_0.gguf",
    ]);
    for (suffix, file) in [
        ("", "m-Q4_K_M.gguf"),
        (":f16", "m-F16.gguf"),
        (":Q6_K", "m-Q6_K.gguf"),
        (":q4_k", "m-Q4_K_M.gguf"),
        (":Q4_K_XL", "m-UD-Q4_K_XL.gguf"),
        (":q8_0", "my model.Q8_0.gguf"),
        (":m-BF16.gguf", "m-BF16.gguf"),
    ] {
        assert_eq!(setup.contents(&format!("o/r{suffix}")), file.as_bytes(), "{suffix}");
    }
    assert_fails(setup.resolve("o/r:q2_k"), "m-iq4_xs");
}

#[test]
fn a_lone_file_needs_no_label_and_a_tie_is_not_guessed() {
    assert_eq!(holding(&["model.gguf"]).contents("o/r"), b"model.gguf");
    let tied = holding(&["big-Q8_0.gguf", "small-Q8_0.gguf"]);
    assert_fails(tied.resolve("o/r"), "big-q8_0, small-q8_0");
    assert_eq!(tied.contents("o/r:small-q8_0"), b"small-Q8_0.gguf");
}

#[test]
fn a_split_model_arrives_whole_or_not_at_all() {
    let parts = ["Q8_0/m-Q8_0-00002-of-00002.gguf", "Q8_0/m-Q8_0-00001-of-00002.gguf"];
    let setup = holding(&parts);
    assert!(setup.resolve("o/r").unwrap().model.ends_with(parts[1]));
    assert_eq!(setup.files_ending(".gguf").len(), 2);
    assert_fails(holding(&parts[..1]).resolve("o/r"), "1 of the 2 parts");
}

#[test]
fn a_projector_is_fetched_only_on_request() {
    let setup = holding(&["m-Q8_0.gguf", "mmproj-BF16.gguf", "mmproj-F16.gguf"]);
    let spec = ModelSpec::parse("o/r").unwrap();
    assert_eq!(setup.store().resolve(&spec, false, &drop).unwrap().projector, None);
    assert_eq!(setup.files_ending(".gguf").len(), 1);
    let projector = setup.resolve("o/r").unwrap().projector.unwrap();
    assert_eq!(fs::read(projector).unwrap(), b"mmproj-F16.gguf");
}

#[test]
fn paths_that_leave_the_folder_are_ignored() {
    let setup = holding(&["../m.gguf", "a/../../m.gguf", "a//m.gguf", "a\\m.gguf"]);
    assert_fails(setup.resolve("o/r"), "neither GGUF nor safetensors");
}

#[test]
fn safetensors_convert_once_and_are_then_removed() {
    let checkpoint = Checkpoint::default();
    let setup = Setup::new(checkpoint.files());
    for (spec, quant) in [("o/model", Quant::Q8_0), ("o/model:F16", Quant::F16)] {
        assert!(setup.contents(spec) == convert(&checkpoint, quant).unwrap());
        setup.hub.take_requests();
        assert_eq!(setup.resolve(spec).unwrap().projector, None);
        assert!(setup.hub.take_requests().is_empty());
    }
    assert!(setup.files_ending(".safetensors").is_empty());
}

#[test]
fn shards_convert_to_the_same_file() {
    let whole = Checkpoint::default();
    let shard = |range: std::ops::Range<usize>| {
        let [_, _, weights] =
            Checkpoint { tensors: whole.tensors[range].into(), ..whole.clone() }.files();
        weights.1
    };
    let [config, tokenizer, _] = whole.files();
    let setup = Setup::new([
        config,
        tokenizer,
        ("model-00001-of-00002.safetensors", shard(4..11)),
        ("model-00002-of-00002.safetensors", shard(0..4)),
    ]);
    assert!(setup.contents("o/model") == convert(&whole, Quant::Q8_0).unwrap());
}

#[test]
fn small_files_are_verified_too() {
    let setup = Setup::new(Checkpoint::default().files());
    setup.hub.misbehave([Fault::FlipLastByte]);
    assert_fails(setup.resolve("o/r"), "config.json has the wrong hash");
}

#[test]
fn another_architecture_is_refused_before_its_weights_are_fetched() {
    let mut checkpoint = Checkpoint::default();
    checkpoint.config["model_type"] = "qwen3".into();
    let setup = Setup::new(checkpoint.files());
    assert_fails(setup.resolve("o/r"), "Use a GGUF build");
    assert!(setup.hub.take_downloads().iter().all(|seen| seen.path.ends_with(".json")));
}

#[test]
fn a_failed_conversion_leaves_no_model() {
    let mut checkpoint = Checkpoint::default();
    checkpoint.tensors[10].2[0] = f32::NAN;
    let setup = Setup::new(checkpoint.files());
    assert_fails(setup.resolve("o/r"), "NaN");
    assert!(setup.files_ending(".gguf").is_empty() && setup.files_ending(".part").is_empty());
}

#[test]
fn pull_replaces_a_damaged_file_and_only_that() {
    for setup in [holding(&["m.gguf"]), Setup::new(Checkpoint::default().files())] {
        let pull = || setup.store().pull(&ModelSpec::parse("o/r").unwrap(), true, &drop).unwrap();
        let path = pull().model;
        let sound = fs::read(&path).unwrap();
        setup.hub.take_requests();
        pull();
        assert!(setup.hub.take_requests().is_empty());

        fs::write(&path, vec![0; sound.len()]).unwrap();
        assert!(fs::read(pull().model).unwrap() == sound);
    }
}

#[cfg(unix)]
#[test]
fn a_cached_file_is_hashed_only_after_a_change_and_refused_if_it_differs() {
    let large = [("m.gguf", vec![7; 200_000])];
    for setup in [Setup::new(large), Setup::new(Checkpoint::default().files())] {
        let path = setup.resolve("o/r").unwrap().model;
        let never = |step| panic!("{step:?}");
        setup.store().resolve(&ModelSpec::parse("o/r").unwrap(), true, &never).unwrap();

        let (mut bytes, time) = (fs::read(&path).unwrap(), path.metadata().unwrap().modified());
        let time = time.unwrap();
        let mut rewrite = |flip: u8| {
            // Longer than a tick of the clock that stamps files.
            std::thread::sleep(std::time::Duration::from_millis(20));
            bytes[99] ^= flip;
            fs::write(&path, &bytes).unwrap();
            fs::File::open(&path).unwrap().set_modified(time).unwrap();
        };
        rewrite(0);
        setup.resolve("o/r").unwrap();
        rewrite(1);
        assert_fails(setup.resolve("o/r"), "`jet pull o/r`");
        fs::remove_dir_all(setup.home.path().join("v1/hashes")).unwrap();
        assert_fails(setup.resolve("o/r"), "damaged");
    }
}

#[test]
fn every_listed_name_resolves_to_the_listed_file() {
    for setup in
        [holding(&["m-Q8_0.gguf", "m-F16.gguf"]), Setup::new(Checkpoint::default().files())]
    {
        let path = setup.resolve("o/r:f16").unwrap().model;
        let (cached, absent): (Vec<_>, Vec<_>) =
            setup.store().list().into_iter().partition(|model| model.cached.is_some());
        assert_eq!((cached.len(), absent.len()), (1, 11));
        assert_eq!(cached[0].cached.as_ref().unwrap().path, path);
        assert_eq!(setup.resolve(&cached[0].name).unwrap().model, path);
    }
}
