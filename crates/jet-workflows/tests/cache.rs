//! The file of `jet learn --cache`.

use std::io::Write;

use jet_core::Fingerprint;
use jet_core::hidden::{Feature, Observation, ZeroShotAnswer};
use jet_eval::FeatureStore;
use jet_workflows::Cache;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Stores those of so many rows that the cache lacks, and returns how many they were.
fn fill(cache: &mut Cache, rows: u8) -> usize {
    let lacking: Vec<_> = (0..rows).filter(|&row| cache.get(&[row; 32]).is_none()).collect();
    for &row in &lacking {
        let mut rng = ChaCha8Rng::seed_from_u64(row.into());
        let features = Feature::candidates(6);
        let vector = |_| (0..12).map(|_| rng.random_range(-3.0..3.0)).collect();
        let zero_shot =
            ZeroShotAnswer { scores: vec![0.5, -1.5], tokens_per_candidate: 1.0, tokens: 40 };
        let observation = Observation {
            response: None,
            vectors: features.iter().map(vector).collect(),
            features,
            layers: 6,
            state_tokens: 10,
            prompt_tokens: 20,
            zero_shot: Some(zero_shot),
        };
        cache.put(&[row; 32], observation).unwrap();
    }
    lacking.len()
}

#[test]
fn a_damaged_cache_is_never_believed_and_keeps_its_other_records() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let passes = || fill(&mut Cache::open(file.reopen().ok()).unwrap(), 12);
    passes();
    let (sound, start) = (std::fs::read(&file).unwrap(), "jet-hidden-states 1\n".len());
    let name = start + 40..start + 40 + "{\"checksum\"".len();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut alone = 0;
    for place in (start..name.end).chain((0..300).map(|_| rng.random_range(start..sound.len()))) {
        let mut damaged = sound.clone();
        damaged[place] ^= 1 << (place % 7);
        std::fs::write(&file, damaged).unwrap();
        let again = passes();
        assert!(again >= 1, "byte {place}");
        alone += usize::from(again == 1);
    }
    // Only a damaged length hides the records after it.
    assert!(alone > 320, "{alone}");
}

#[test]
fn a_cache_serves_its_own_engine_survives_a_cut_and_takes_no_other_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let passes = |engine: &str| {
        let mut cache = Cache::open(file.reopen().ok()).unwrap();
        cache.select_engine(Fingerprint { model_id: engine.into(), ..Fingerprint::default() }, &[]);
        fill(&mut cache, 20)
    };
    assert_eq!(["a", "a", "b", "a"].map(passes), [20, 0, 20, 0]);
    let length = || file.as_file().metadata().unwrap().len();
    let record = length() / 40;
    for cut in [1, record / 2, record - 20] {
        file.as_file().set_len(length() - cut).unwrap();
        assert_eq!(["b", "b"].map(passes), [1, 0], "{cut}");
    }

    let mut other = tempfile::NamedTempFile::new().unwrap();
    other.write_all(b"text,label\n").unwrap();
    assert!(Cache::open(other.reopen().ok()).is_err());
    assert_eq!(std::fs::read(other.path()).unwrap(), b"text,label\n");
}
