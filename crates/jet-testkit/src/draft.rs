//! A GGUF file under construction, in memory.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use jet_core::hash::sha256_hex;
use jet_llama::{GgufValue, GgufWriter, TensorLayout, TensorType};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub(crate) struct Draft {
    pub metadata: Vec<(String, GgufValue)>,
    pub tensors: Vec<Noise>,
    /// Those of the first tensors. They are drawn late, since a large model never holds them all.
    values: Vec<Vec<f32>>,
    pub random: ChaCha8Rng,
}

/// A tensor of random values.
pub(crate) struct Noise {
    pub layout: TensorLayout,
    mean: f32,
    deviation: f32,
}

impl Noise {
    pub fn draw(&self, count: usize, random: &mut impl Rng) -> Vec<f32> {
        let reach = self.deviation * 3f32.sqrt();
        (0..count).map(|_| self.mean + reach * (2.0 * random.random::<f32>() - 1.0)).collect()
    }
}

impl Draft {
    pub fn new(architecture: &str) -> Self {
        let metadata = vec![("general.architecture".into(), architecture.into())];
        Self {
            metadata,
            tensors: Vec::new(),
            values: Vec::new(),
            random: ChaCha8Rng::seed_from_u64(7),
        }
    }

    pub fn set(&mut self, key: &str, value: impl Into<GgufValue>) {
        self.metadata.push((key.into(), value.into()));
    }

    pub fn set_sizes(&mut self, prefix: &str, sizes: &[(&str, usize)]) {
        for (key, size) in sizes {
            self.set(&format!("{prefix}.{key}"), *size as u32);
        }
    }

    /// Adds a tensor of values with this mean and standard deviation. `shape` is in ggml's order.
    pub fn noise(&mut self, name: &str, shape: &[usize], mean: f32, deviation: f32) {
        // F32, so that ggml rounds no activations and only the cache separates batch shapes.
        let layout = TensorLayout { name: name.into(), shape: shape.into(), kind: TensorType::F32 };
        self.tensors.push(Noise { layout, mean, deviation });
    }

    /// Adds `NAME.weight`, which scales inputs of unit variance by `gain`.
    pub fn matrix(&mut self, name: &str, shape: &[usize], gain: f32) {
        self.noise(&format!("{name}.weight"), shape, 0.0, gain / (shape[0] as f32).sqrt());
    }

    pub fn norm(&mut self, name: &str, width: usize, gain: f32) {
        self.noise(&format!("{name}.weight"), &[width], gain, 0.05);
    }

    /// Puts a small tensor before the others, whose values stay the same.
    pub fn put_first(&mut self, name: &str) {
        self.noise(name, &[5, 3], 0.0, 1.0);
        self.draw_all();
        self.tensors.rotate_right(1);
        self.values.rotate_right(1);
    }

    /// The values of each tensor whose name ends in `ending`.
    pub fn values_mut(&mut self, ending: &str) -> impl Iterator<Item = &mut [f32]> {
        self.draw_all();
        let all = self.tensors.iter().zip(&mut self.values);
        all.filter(move |(it, _)| it.layout.name.ends_with(ending)).map(|(_, it)| it.as_mut_slice())
    }

    fn draw_all(&mut self) {
        for tensor in &self.tensors[self.values.len()..] {
            self.values.push(tensor.draw(tensor.layout.shape.iter().product(), &mut self.random));
        }
    }

    /// Saves `STEM.gguf` in a folder named after its contents, so a stale file is never used and
    /// tests that race write the same bytes.
    pub fn save(mut self, stem: &str) -> PathBuf {
        self.try_save(stem).unwrap_or_else(|error| panic!("cannot write {stem}.gguf: {error}"))
    }

    fn try_save(&mut self, stem: &str) -> io::Result<PathBuf> {
        self.draw_all();
        let layouts = self.tensors.iter().map(|it| it.layout.clone());
        let mut writer = GgufWriter::new(Vec::new(), &self.metadata, layouts)?;
        self.values.iter().try_for_each(|values| writer.write_rows(values))?;
        let bytes = writer.finish()?;

        // Test programs lie in `TARGET/PROFILE/deps`.
        let target = env::current_exe()?.ancestors().nth(3).map_or_else(env::temp_dir, Into::into);
        let folder = target.join("tiny-models").join(&sha256_hex(&bytes)[..16]);
        let path = folder.join(format!("{stem}.gguf"));
        if !path.exists() {
            fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(&bytes)?;
            if let Err(lost) = file.persist_noclobber(&path)
                && !path.exists()
            {
                return Err(lost.error);
            }
        }
        Ok(path)
    }
}
