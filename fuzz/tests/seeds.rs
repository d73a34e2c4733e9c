//! A seed that Jet refuses would leave the fuzzer stuck at the first check.

use std::fs;
use std::path::Path;

fn assert_seeds_are_accepted(name: &str, target: fn(&[u8]) -> bool) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name);
    let seeds: Vec<_> = fs::read_dir(folder).unwrap().map(|seed| seed.unwrap().path()).collect();
    assert!(!seeds.is_empty(), "{name} has no seeds");
    for seed in seeds {
        assert!(target(&fs::read(&seed).unwrap()), "{} was refused", seed.display());
    }
    assert!(!target(b""), "{name} accepts an empty input");
}

#[test]
fn every_seed_is_accepted() {
    assert_seeds_are_accepted("importer", jet_fuzz::importer);
    assert_seeds_are_accepted("profiles", jet_fuzz::profiles);
    assert_seeds_are_accepted("requests", jet_fuzz::requests);
    assert_seeds_are_accepted("tables", jet_fuzz::tables);
}
