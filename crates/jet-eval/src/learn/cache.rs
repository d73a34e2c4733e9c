//! Observations on disk, so that memory does not grow with them and a later run can use them again.
//!
//! After its first line, the file is a run of records: a key, two 32-bit lengths, an observation as
//! JSON, and its vectors as 16-bit floats. Numbers are little-endian. A key's last record counts.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;

use half::f16;
use jet_core::Templates;
use jet_core::hash::sha256;
use jet_core::hidden::{Feature, Observation, Observing};
use serde_json::{Value, json};

const FIRST_LINE: &[u8] = b"jet-hidden-states 1\n";

/// A hash of what the model reads: a row's state and images, and one question.
pub(crate) type Key = [u8; 32];

/// The observations that have been made.
pub struct Cache {
    file: File,
    /// Tells this engine's records from those of other models and settings.
    engine: [u8; 32],
    records: HashMap<Key, Record>,
    end: u64,
}

struct Record {
    /// Without its vectors.
    observation: Observation,
    vectors_at: u64,
    vector_bytes: usize,
}

impl Cache {
    /// Opens or starts the file. With no path, it is one that disappears.
    pub fn open(path: Option<&Path>) -> io::Result<Self> {
        let open = |path| {
            OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
        };
        let mut file = path.map_or_else(tempfile::tempfile, open)?;
        file.try_lock().map_err(|_| io::Error::other("another run is using it"))?;
        let mut start = Vec::new();
        (&file).take(FIRST_LINE.len() as u64).read_to_end(&mut start)?;
        if start.is_empty() {
            file.write_all(FIRST_LINE)?;
        } else if start != FIRST_LINE {
            return Err(io::Error::other("it is not a cache that `jet learn` wrote"));
        }
        let end = FIRST_LINE.len() as u64;
        let mut cache = Self { file, engine: [0; 32], records: HashMap::new(), end };
        cache.index()?;
        Ok(cache)
    }

    /// From now on, holds the observations of the engine with this fingerprint.
    pub fn serve(&mut self, fingerprint: &Value) {
        self.engine = sha256(json!([fingerprint, Templates::for_hidden_states()]).to_string());
    }

    /// The observation, without its vectors.
    pub(crate) fn get(&self, key: &Key) -> Option<&Observation> {
        self.records.get(&self.salted(key)).map(|record| &record.observation)
    }

    pub(crate) fn holds(&self, key: &Key, wanted: &Observing) -> bool {
        self.get(key).is_some_and(|held| {
            let has = |features: &[Feature]| features.iter().all(|it| held.features.contains(it));
            let has_all = || has(&Feature::candidates(held.layers));
            (held.direct.is_some() || !wanted.asks_directly)
                && wanted.features.as_deref().map_or_else(has_all, has)
        })
    }

    pub(crate) fn direct_scores(&self, key: &Key) -> Option<&[f64]> {
        Some(&self.get(key)?.direct.as_ref()?.scores)
    }

    pub(crate) fn vectors(&self, key: &Key, features: &[Feature]) -> io::Result<Vec<Vec<f32>>> {
        features.iter().map(|&feature| self.vector(key, feature)).collect()
    }

    pub(crate) fn vector(&self, key: &Key, feature: Feature) -> io::Result<Vec<f32>> {
        let missing = || io::Error::other("a row lacks one of its hidden states");
        let record = self.records.get(&self.salted(key)).ok_or_else(missing)?;
        let features = &record.observation.features;
        let index = features.iter().position(|it| *it == feature).ok_or_else(missing)?;
        let mut bytes = vec![0; record.vector_bytes];
        (&self.file).seek(SeekFrom::Start(record.vectors_at + (index * bytes.len()) as u64))?;
        (&self.file).read_exact(&mut bytes)?;
        Ok(bytes.as_chunks().0.iter().map(|&it| f16::from_le_bytes(it).to_f32()).collect())
    }

    pub(crate) fn put(&mut self, key: &Key, mut observation: Observation) -> io::Result<()> {
        let numbers = std::mem::take(&mut observation.vectors).into_iter().flatten();
        let vectors: Vec<u8> = numbers.flat_map(|it| f16::from_f32(it).to_le_bytes()).collect();
        let (key, json) = (self.salted(key), serde_json::to_vec(&observation)?);
        let lengths = [json.len(), vectors.len()].map(|length| (length as u32).to_le_bytes());
        self.file.seek(SeekFrom::End(0))?;
        self.file.write_all(&[&key[..], lengths.as_flattened(), &json, &vectors].concat())?;
        self.note(key, observation, json.len(), vectors.len());
        Ok(())
    }

    /// Finds the records, and drops one that an interruption cut short.
    fn index(&mut self) -> io::Result<()> {
        let length = self.file.metadata()?.len();
        let mut reader = BufReader::new(self.file.try_clone()?);
        loop {
            let (mut key, mut lengths) = ([0; 32], [[0; 4]; 2]);
            reader.seek(SeekFrom::Start(self.end))?;
            match reader.read_exact(&mut key).and(reader.read_exact(lengths.as_flattened_mut())) {
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
                read => read?,
            }
            let [json, vectors] = lengths.map(u32::from_le_bytes).map(u64::from);
            let observation = serde_json::from_reader((&mut reader).take(json));
            let is_whole = reader.stream_position()? + vectors <= length;
            let (Ok(observation), true) = (observation, is_whole) else { break };
            self.note(key, observation, json as usize, vectors as usize);
        }
        self.file.set_len(self.end)
    }

    fn note(&mut self, key: Key, observation: Observation, json: usize, vectors: usize) {
        let vectors_at = self.end + (size_of::<Key>() + 2 * size_of::<u32>() + json) as u64;
        let vector_bytes = vectors / observation.features.len().max(1);
        self.records.insert(key, Record { observation, vectors_at, vector_bytes });
        self.end = vectors_at + vectors as u64;
    }

    fn salted(&self, key: &Key) -> Key {
        sha256([self.engine, *key].as_flattened())
    }
}
