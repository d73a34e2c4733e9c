//! Learns from so many rows of random hidden states, and prints the seconds that fitting took.
//! They have the default model's shape, 77 classes, and need the most features that a head can read.

use std::error::Error;
use std::time::Instant;

use jet_core::hidden::{Feature, Observation};
use jet_core::{Provenance, Question, Request, Scoring, Templates};
use jet_eval::{Dataset, Example, FeatureRequest, PlanOptions, Selection, TrainingPlan};
use jet_workflows::Cache;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

const LAYERS: usize = 40;
const WIDTH: usize = 2048;
const CLASSES: usize = 77;

fn observe(request: &FeatureRequest, cache: &mut Cache) -> std::io::Result<()> {
    let (observing, rows) = request.missing(false, cache);
    let features = observing.features.as_deref().map_or(Feature::candidates(LAYERS), Vec::from);
    for row in &rows {
        let (line, _) = row.request();
        let mut rng = ChaCha8Rng::seed_from_u64(line);
        let vector = |feature: &Feature| {
            let mut vector: Vec<f32> = (0..WIDTH).map(|_| rng.random_range(-1.0..1.0)).collect();
            let knows = feature.pooling.is_of_state() && [2, 12].contains(&feature.layer);
            vector[line as usize % CLASSES] += if knows { 3.0 } else { 0.0 };
            vector
        };
        let observation = Observation {
            response: None,
            vectors: features.iter().map(vector).collect(),
            features: features.clone(),
            layers: LAYERS,
            state_tokens: 13,
            prompt_tokens: 35,
            zero_shot: None,
        };
        row.keys().try_for_each(|key| cache.put(&key, observation.clone()))?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let rows: usize = std::env::args().nth(1).ok_or("give the number of rows")?.parse()?;
    let question = Question::choice("Which?", (0..CLASSES).map(|it| (it.to_string(), Value::Null)));
    let (mut dataset, mut cache) = (Dataset::default(), Cache::open(None)?);
    for row in 1..=rows {
        let request = Request::new(format!("Row {row}")).question("q", question.clone());
        let example = Example::new(row as u64, request, Some(&json!({"q": row % CLASSES})))?;
        dataset.add(example, Vec::new(), &[]);
    }
    let options = PlanOptions { pool: false, corrected: false, unlabelled: 0 };
    let plan = TrainingPlan::new(&dataset, options)?;
    let run = Provenance::new(String::new(), Scoring::Mean, false, Templates::default());

    observe(&plan.feature_request(), &mut cache)?;
    let started = Instant::now();
    let selection = Selection::new(plan, &cache, "random", &run)?;
    let choosing = started.elapsed();
    observe(&selection.feature_request(), &mut cache)?;
    let started = Instant::now();
    eprint!("{}", selection.fit(&cache)?.1);
    println!("{}", (choosing + started.elapsed()).as_secs_f64());
    Ok(())
}
