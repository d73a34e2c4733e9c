//! Observations on disk, so that memory does not grow with them and a later run can use them again.
//!
//! After its first line, the file is a run of records: a key, two 32-bit lengths, an observation as
//! JSON, and its vectors as 16-bit floats. Numbers are little-endian. A key's last sound record
//! counts. The JSON has a `checksum` of the whole record, unless an earlier version wrote it.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};

use half::f16;
use jet_core::hash::{sha256, sha256_hex};
use jet_core::hidden::{Feature, Observation, Pooling, ZeroShotAnswer};
use jet_core::{Fingerprint, Scoring, Templates};
use jet_eval::{Dataset, FeatureStore, Key};
use serde::{Deserialize, Serialize};
use serde_json::json;

const FIRST_LINE: &[u8] = b"jet-hidden-states 1\n";
const HEAD_BYTES: usize = size_of::<Key>() + 2 * size_of::<u32>();

/// The observations that have been made.
pub struct Cache {
    file: File,
    /// Tells this engine's records from those of other models and settings.
    engine: [u8; 32],
    records: HashMap<Key, Record>,
    /// The keys whose last record is damaged.
    damaged: HashSet<Key>,
    end: u64,
}

/// The JSON of a record.
#[derive(Serialize, Deserialize)]
struct Stored {
    checksum: Option<String>,
    #[serde(flatten)]
    observation: Observation,
}

struct Record {
    /// Without its vectors.
    observation: Observation,
    vectors_at: u64,
    vector_bytes: usize,
}

impl Cache {
    /// Opens or starts a file that nobody else uses. With none, it is one that disappears.
    pub fn open(file: Option<File>) -> io::Result<Self> {
        let mut file = file.map_or_else(tempfile::tempfile, Ok)?;
        file.rewind()?;
        let mut start = Vec::new();
        (&file).take(FIRST_LINE.len() as u64).read_to_end(&mut start)?;
        if start.is_empty() {
            file.write_all(FIRST_LINE)?;
        } else if start != FIRST_LINE {
            return Err(io::Error::other("it is not a cache that `jet learn` wrote"));
        }
        let end = FIRST_LINE.len() as u64;
        let mut cache =
            Self { file, engine: [0; 32], records: HashMap::new(), damaged: HashSet::new(), end };
        cache.index()?;
        Ok(cache)
    }

    /// From now on, holds this engine's observations of the `datasets`. Returns how many records are
    /// damaged, and count as missing.
    pub fn select_engine(&mut self, mut engine: Fingerprint, datasets: &[&Dataset]) -> usize {
        // `auto` then observes what `mean` does, so the two share their records.
        if engine.scoring == Scoring::Auto && !datasets.iter().any(|it| it.has_long_lists()) {
            engine.scoring = Scoring::Mean;
        }
        self.engine = sha256(json!([engine, Templates::default().for_hidden_states()]).to_string());
        for (key, candidates) in datasets.iter().flat_map(|dataset| dataset.keys()) {
            if self.zero_shot_scores(&key).is_some_and(|scores| scores.len() != candidates) {
                self.records.remove(&self.salted(&key));
                self.damaged.insert(self.salted(&key));
            }
        }
        self.damaged.len()
    }

    /// Adds a record to the file.
    pub fn put(&mut self, key: &Key, mut observation: Observation) -> io::Result<()> {
        let numbers = std::mem::take(&mut observation.vectors).into_iter().flatten();
        let vectors: Vec<u8> = numbers.flat_map(|it| f16::from_f32(it).to_le_bytes()).collect();
        let key = self.salted(key);
        let stored = Stored { checksum: Some(checksum(&key, &observation, &vectors)), observation };
        let json = serde_json::to_vec(&stored)?;
        let lengths = [json.len(), vectors.len()].map(|length| (length as u32).to_le_bytes());
        self.file.seek(SeekFrom::End(0))?;
        self.file.write_all(&[&key[..], lengths.as_flattened(), &json, &vectors].concat())?;
        self.end += (HEAD_BYTES + json.len() + vectors.len()) as u64;
        self.note(key, stored.observation, vectors.len());
        Ok(())
    }

    /// Finds the sound records, and drops one that an interruption cut short.
    fn index(&mut self) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        let mut reader = BufReader::new(self.file.try_clone()?);
        while self.end + HEAD_BYTES as u64 <= length {
            let (mut key, mut lengths) = ([0; 32], [[0; 4]; 2]);
            reader.read_exact(&mut key).and(reader.read_exact(lengths.as_flattened_mut()))?;
            let [json, vectors] = lengths.map(u32::from_le_bytes).map(|it| it as usize);
            let end = self.end + HEAD_BYTES as u64 + json as u64 + vectors as u64;
            if end > length {
                break;
            }
            let mut body = vec![0; json + vectors];
            reader.read_exact(&mut body)?;
            self.end = end;
            let (json, vectors) = body.split_at(json);
            match serde_json::from_slice(json).ok().filter(|it| is_sound(&key, it, vectors)) {
                Some(stored) => self.note(key, stored.observation, vectors.len()),
                None => drop(self.damaged.insert(key)),
            }
        }
        self.file.set_len(self.end)
    }

    /// For the record that ends the file so far.
    fn note(&mut self, key: Key, observation: Observation, vectors: usize) {
        let vector_bytes = vectors / observation.features.len().max(1);
        let vectors_at = self.end - vectors as u64;
        self.records.insert(key, Record { observation, vectors_at, vector_bytes });
        self.damaged.remove(&key);
    }

    fn salted(&self, key: &Key) -> Key {
        sha256([self.engine, *key].as_flattened())
    }
}

impl FeatureStore for Cache {
    fn get(&self, key: &Key) -> Option<&Observation> {
        self.records.get(&self.salted(key)).map(|record| &record.observation)
    }

    fn vector(&self, key: &Key, feature: Feature) -> io::Result<Vec<f32>> {
        let missing = || io::Error::other("a row lacks one of its hidden states");
        let record = self.records.get(&self.salted(key)).ok_or_else(missing)?;
        let features = &record.observation.features;
        let index = features.iter().position(|it| *it == feature).ok_or_else(missing)?;
        let mut bytes = vec![0; record.vector_bytes];
        (&self.file).seek(SeekFrom::Start(record.vectors_at + (index * bytes.len()) as u64))?;
        (&self.file).read_exact(&mut bytes)?;
        Ok(floats(&bytes).collect())
    }
}

fn floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&it| f16::from_le_bytes(it).to_f32())
}

fn checksum(key: &Key, observation: &Observation, vectors: &[u8]) -> String {
    sha256_hex([key, json!(observation).to_string().as_bytes(), vectors].concat())[..16].to_owned()
}

fn is_sound(
    key: &Key,
    Stored { checksum: recorded, observation }: &Stored,
    vectors: &[u8],
) -> bool {
    match recorded {
        Some(recorded) => *recorded == checksum(key, observation, vectors),
        None => is_possible(observation, vectors),
    }
}

/// What can be told of a record with no checksum. Each token's state was scaled to a root mean square
/// of one, which bounds every pooling of them.
fn is_possible(observation: &Observation, vectors: &[u8]) -> bool {
    const MOST_LAYERS: usize = 1 << 12;
    /// Beyond any log-probability of an answer.
    const LARGEST_SCORE: f64 = 1e5;
    /// No real state has so many zeros in a row, but a block that a disk has lost does.
    const LOST_BLOCK: [u8; 32] = [0; 32];
    let Observation { features, layers, zero_shot, state_tokens, prompt_tokens, .. } = observation;
    let width = vectors.len() / 2 / features.len().max(1);
    let is_pooled = |(feature, vector): (&Feature, &[u8])| {
        let mean_square = floats(vector).map(|it| it * it).sum::<f32>() / width as f32;
        let is_bounded = floats(vector).all(|it| it * it <= 1.01 * width as f32);
        let has_gap = vector.as_chunks().0.contains(&LOST_BLOCK);
        is_bounded
            && !has_gap
            && match feature.pooling {
                Pooling::Last => (mean_square - 1.0).abs() < 0.01,
                Pooling::StateMean | Pooling::Question => mean_square < 1.01,
                Pooling::StateMax | Pooling::StateMin => true,
            }
    };
    let is_answer = |it: &ZeroShotAnswer| {
        it.tokens_per_candidate >= 1.0 && it.scores.iter().all(|it| it.abs() < LARGEST_SCORE)
    };
    *layers <= MOST_LAYERS
        && *features == Feature::candidates(*layers)
        && state_tokens <= prompt_tokens
        && zero_shot.iter().all(is_answer)
        && width > 0
        && vectors.len() == 2 * width * features.len()
        && features.iter().zip(vectors.chunks(2 * width)).all(is_pooled)
}
