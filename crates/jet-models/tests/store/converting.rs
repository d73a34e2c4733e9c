//! Conversions that are interrupted, or that the disk has no room for.

use std::cell::Cell;
use std::fs;
use std::io::Cursor;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use jet_models::import::{Importer, Part, Quant, Weights};
use jet_models::{ModelSpec, Progress};
use jet_testkit::Checkpoint;
use serde_json::{Value, json};

use crate::importer::convert;
use crate::{Setup, assert_fails};

/// Runs a conversion, and ends it without any clean-up once `stop` of its source's bytes are read.
/// Returns the share of them at which it began.
fn convert_until(setup: &Setup, stop: f64) -> f64 {
    let began = Cell::new(None);
    let listen = |Progress { task, done, total, .. }| {
        let share = done as f64 / total.unwrap() as f64;
        if task.starts_with("Converting") {
            began.set(began.get().or(Some(share)));
            if share > stop {
                resume_unwind(Box::new(()));
            }
        }
    };
    let resolve = || setup.store().resolve(&ModelSpec::parse("o/model").unwrap(), false, &listen);
    let ended = catch_unwind(AssertUnwindSafe(resolve));
    assert_eq!(ended.map(Result::unwrap).is_ok(), stop >= 1.0);
    began.get().unwrap()
}

#[test]
fn an_interrupted_conversion_continues_unless_its_bytes_have_changed() {
    let checkpoint = Checkpoint::default();
    let damages: [fn(&mut Vec<u8>); 3] = [|_| {}, |part| part[99] ^= 1, |part| part.truncate(99)];
    for (index, damage) in damages.into_iter().enumerate() {
        let setup = Setup::new(checkpoint.files());
        let start = convert_until(&setup, 0.9);
        let part = setup.files_ending(".part").remove(0);
        let mut bytes = fs::read(&part).unwrap();
        damage(&mut bytes);
        fs::write(&part, bytes).unwrap();
        setup.hub.take_requests();

        assert_eq!(convert_until(&setup, 1.0) > start, index == 0);
        assert!(setup.contents("o/model") == convert(&checkpoint, Quant::Q8_0).unwrap());
        assert!(setup.files_ending(".part").is_empty() && setup.files_ending(".note").is_empty());
        // `pull` would fetch the weights again if the hash beside the file were wrong.
        setup.store().pull(&ModelSpec::parse("o/model").unwrap(), false, &drop).unwrap();
        assert!(setup.hub.take_requests().is_empty());
    }
}

#[test]
fn a_conversion_can_go_on_from_any_byte() {
    let [config, tokenizer, (_, weights)] = Checkpoint::default().files();
    let importer = Importer::new("model", &[config, tokenizer].into()).unwrap();
    let whole = convert(&Checkpoint::default(), Quant::Q4K).unwrap();
    let size = importer.size(Part::Model, Quant::Q4K) as usize;
    assert!((whole.len() / 2..whole.len()).contains(&size));
    for held in (0..=whole.len()).rev().step_by(32).chain((0..whole.len()).step_by(997)) {
        let (mut rest, mut weights) = (vec![], Weights::open(vec![Cursor::new(&weights)]).unwrap());
        let (part, quant) = (Part::Model, Quant::Q4K);
        importer.write(part, &mut weights, quant, held as u64, &mut rest, &|_, _| ()).unwrap();
        assert!(rest == whole[held..], "from byte {held}");
    }
}

#[test]
fn a_model_too_large_for_the_disk_is_refused_before_its_weights_are_fetched() {
    let converted = Setup::new(Checkpoint::default().files());
    for setup in [converted, Setup::new([("m.gguf", b"GGUF".to_vec())])] {
        fs::remove_file(setup.resolve("o/r").unwrap().model).unwrap();
        let path = setup.files_ending("listing.json").remove(0);
        let mut listing: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let files = listing["files"].as_array_mut().unwrap().iter_mut();
        for file in files.filter(|file| !file["path"].as_str().unwrap().ends_with(".json")) {
            file["bytes"] = json!(1u64 << 60);
        }
        fs::write(path, listing.to_string()).unwrap();
        setup.hub.take_requests();
        assert_fails(setup.resolve("o/r"), "are free. Free some space, or set JET_HOME");
        assert!(setup.hub.take_requests().is_empty());
    }
}

#[test]
fn the_converted_file_counts_towards_the_space_needed() {
    let mut checkpoint = Checkpoint::default();
    let sizes = [("hidden_size", 1 << 16), ("intermediate_size", 1 << 20), ("head_dim", 16)];
    for (key, size) in sizes.into_iter().chain([("num_hidden_layers", 512)]) {
        checkpoint.config[key] = json!(size);
    }
    assert_fails(Setup::new(checkpoint.files()).resolve("o/r"), "this model needs 112");
}
