//! Puts a feature's vectors on the scale at which a head reads them.

use jet_core::profile::normalise;
use ndarray::{Array2, Axis};

/// Keeps a number that hardly varies from being magnified without end.
const LEAST_DEVIATION: f32 = 1e-3;

pub(super) struct Scaling {
    pub centres: Vec<f32>,
    pub scales: Vec<f32>,
}

impl Scaling {
    /// Takes half of each number's deviation out, as a power. A few numbers vary far more than the
    /// rest, and tell more too, but not as much more.
    pub fn of(vectors: &Array2<f32>) -> Self {
        let centres = (vectors.sum_axis(Axis(0)) / vectors.nrows() as f32).to_vec();
        let scale = |deviation: &f32| deviation.max(LEAST_DEVIATION).sqrt().recip();
        Self { centres, scales: vectors.std_axis(Axis(0), 0.0).iter().map(scale).collect() }
    }

    pub fn apply(&self, mut vectors: Array2<f32>) -> Array2<f32> {
        for mut row in vectors.outer_iter_mut() {
            let inputs = normalise(&row.to_vec(), &self.centres, &self.scales);
            row.iter_mut().zip(inputs).for_each(|(value, input)| *value = input as f32);
        }
        vectors
    }
}
