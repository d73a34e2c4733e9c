//! Learning, on a simulated model whose hidden states know what each test has them know.

use std::collections::HashMap;
use std::io;

use jet_core::hidden::{Feature, Observation, Observing, Pooling, ZeroShotAnswer};
use jet_core::profile::Profile;
use jet_core::{Provenance, Question, Request, Scoring, Templates};
use jet_eval::{Dataset, FeatureRequest, FeatureStore, Key, PlanOptions, Selection, TrainingPlan};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::{example, figure, question};

const LAYERS: usize = 6;
const WIDTH: usize = 12;
const OPTIONS: PlanOptions = PlanOptions { pool: false, corrected: false, unlabelled: 500 };

/// A row's state is its true answer and a serial number.
#[derive(Clone)]
struct World {
    question: Question,
    /// How far apart the answers lie in a feature, in deviations of its noise.
    signal: fn(Feature) -> f32,
    /// The same in the zero-shot scores.
    zero_shot: f64,
    seed: u64,
    /// Whether each row asks a yes-or-no question of its own.
    rewords: bool,
    /// How many rows in turn hold the same text, and so the same hidden states.
    copies: u64,
}

/// A row's true answer and its label.
type Drawn = (usize, Option<usize>);

#[derive(Default)]
struct Store(HashMap<Key, Observation>);

impl FeatureStore for Store {
    fn get(&self, key: &Key) -> Option<&Observation> {
        self.0.get(key)
    }

    fn vector(&self, key: &Key, feature: Feature) -> io::Result<Vec<f32>> {
        let Observation { features, vectors, .. } = &self.0[key];
        Ok(vectors[features.iter().position(|it| *it == feature).unwrap()].clone())
    }
}

fn bell(rng: &mut ChaCha8Rng) -> f64 {
    (0..3).map(|_| rng.random_range(-1.0..1.0)).sum()
}

impl World {
    fn new(kind: &str, candidates: usize, signal: fn(Feature) -> f32, zero_shot: f64) -> Self {
        Self {
            question: question(kind, candidates),
            signal,
            zero_shot,
            seed: 0,
            rewords: false,
            copies: 1,
        }
    }

    fn labelled(&self, rows: usize) -> Vec<Drawn> {
        let candidates = self.question.keys().len();
        (0..rows).map(|row| (row % candidates, Some(row % candidates))).collect()
    }

    fn dataset(&self, rows: &[Drawn], first_serial: u64) -> Dataset {
        let mut dataset = Dataset::default();
        for (serial, &(truth, label)) in (first_serial..).zip(rows) {
            let text = serial / self.copies + 1_000_000 * self.seed;
            let words = |salt: u64| {
                (text * 3 + salt)
                    .to_string()
                    .bytes()
                    .map(|it| char::from(it + 49))
                    .collect::<String>()
            };
            let state = match self.copies {
                1 => json!([truth, text]),
                _ => json!([
                    truth,
                    text,
                    format!("{} {} {}, ticket {serial}", words(0), words(1), words(2))
                ]),
            };
            let label = label.map(|label| self.question.keys()[label].clone());
            let reworded = self.rewords.then(|| Question::noul(format!("Is {serial} so?")));
            let question = reworded.unwrap_or_else(|| self.question.clone());
            let request = Request::new(state).question("q", question);
            let mut example = example(request, json!({"q": label})).unwrap();
            example.line = serial;
            dataset.add(example, Vec::new(), &[]);
        }
        dataset
    }

    fn observation(&self, state: &Value, observing: &Observing) -> Observation {
        // The options' own texts say nothing here.
        let truth = state[0].as_u64().map(|truth| truth as usize);
        let rng = |stream: usize| {
            let serial =
                state[1].as_u64().unwrap_or_else(|| state.to_string().bytes().map(u64::from).sum());
            ChaCha8Rng::seed_from_u64(serial * 100 + stream as u64)
        };
        let is_scale = matches!(self.question, Question::Score { .. });
        let vector = |&feature: &Feature| {
            let mut rng = rng(1 + 10 * feature.layer + feature.pooling as usize);
            let mut vector: Vec<_> = (0..WIDTH).map(|_| bell(&mut rng) as f32).collect();
            match truth {
                Some(level) if is_scale => vector[0] += level as f32 * (self.signal)(feature),
                Some(answer) => vector[answer] += (self.signal)(feature),
                None => {}
            }
            vector
        };
        let features = observing.features.as_deref().map_or(Feature::candidates(LAYERS), Vec::from);
        let mut rng = rng(0);
        let score = |key| bell(&mut rng) + if Some(key) == truth { self.zero_shot } else { 0.0 };
        let scores = (0..self.question.keys().len()).map(score).collect();
        let zero_shot = ZeroShotAnswer { scores, tokens_per_candidate: 1.0, tokens: 40 };
        Observation {
            response: None,
            vectors: features.iter().map(vector).collect(),
            features,
            layers: LAYERS,
            state_tokens: 10,
            prompt_tokens: 20,
            zero_shot: observing.needs_zero_shot.then_some(zero_shot),
        }
    }

    /// Returns how many rows went through the model.
    fn observe(&self, request: &FeatureRequest, store: &mut Store) -> usize {
        let mut passes = 0;
        for zero_shot in [true, false] {
            let (observing, rows) = request.missing(zero_shot, store);
            for row in &rows {
                let observation = self.observation(&row.request().1.request.state, &observing);
                store.0.insert(row.keys().next().unwrap(), observation);
            }
            passes += rows.len();
        }
        passes
    }

    /// The profile after a trip through its file format, and the report of its question.
    fn learn(&self, rows: &[Drawn]) -> (Profile, Value) {
        let (dataset, mut store) = (self.dataset(rows, 0), Store::default());
        let plan =
            TrainingPlan::new(&dataset, PlanOptions { pool: self.rewords, ..OPTIONS }).unwrap();
        self.observe(&plan.feature_request(), &mut store);
        let run = Provenance::new("ab".into(), Scoring::Mean, false, Templates::default());
        let selection = Selection::new(plan, &store, "tiny", &run).unwrap();
        self.observe(&selection.feature_request(), &mut store);
        let (profile, report) = selection.fit(&store).unwrap();
        (
            Profile::from_json(&json!(profile).to_string()).unwrap(),
            json!(report)["questions"][0].take(),
        )
    }

    /// The figures on new rows.
    fn measure(&self, profile: &Profile, rows: &[Drawn]) -> Value {
        let (dataset, mut store) = (self.dataset(rows, 500_000), Store::default());
        self.observe(&dataset.feature_request(profile), &mut store);
        json!(dataset.evaluate(profile, &store, 0).unwrap())["questions"]["q"].take()
    }

    fn accuracy(&self, profile: &Profile) -> f64 {
        figure(&self.measure(profile, &self.labelled(600)), "accuracy/value")
    }
}

#[test]
fn the_shallowest_layer_that_knows_is_chosen_and_the_estimates_hold() {
    let from_the_third =
        |it: Feature| if it.layer >= 3 && it.pooling == Pooling::StateMean { 2.8 } else { 0.0 };
    let world = World::new("choice", 4, from_the_third, 0.0);
    let (profile, report) = world.learn(&world.labelled(300));
    assert_eq!(
        (&report["head"]["layer"], &report["head"]["asks_directly"]),
        (&json!(3), &json!(false))
    );
    assert_eq!(report["speed_up"], (40 * LAYERS) as f64 / (10 * 3) as f64);
    let measured = world.measure(&profile, &world.labelled(2000));
    let accuracy = figure(&measured, "accuracy/value");
    assert!(accuracy > 0.85 && (accuracy - figure(&report, "accuracy_with/value")).abs() < 0.04);
    assert!(figure(&measured, "calibration_error") < 0.04, "{measured}");
    assert!(figure(&report, "accuracy_without/value") < 0.35);
}

#[test]
fn states_that_know_nothing_never_cost_a_sound_model_much() {
    for (candidates, labels) in [(2, 10), (2, 20), (2, 60), (4, 12), (4, 40)] {
        let mut world = World::new("choice", candidates, |_| 0.0, 2.0);
        let mut losses = Vec::new();
        for seed in 0..20 {
            world.seed = seed;
            let (profile, _) = world.learn(&world.labelled(labels));
            let mut one_label = vec![(0, None); 10];
            one_label[0].1 = Some(0);
            losses.push(world.accuracy(&world.learn(&one_label).0) - world.accuracy(&profile));
        }
        let harmed = losses.iter().filter(|&&loss| loss > 0.03).count();
        assert!(harmed <= 1, "{labels} labels of {candidates}: {losses:.2?}");
    }
}

#[test]
fn a_model_that_is_mostly_right_still_gains_from_states_that_know_more() {
    for (candidates, labels) in [(2, 20), (2, 50), (4, 40)] {
        let mut world = World::new("choice", candidates, |_| 1.8, 2.0);
        let gets_a_head = |seed: &u64| {
            world.seed = *seed;
            !world.learn(&world.labelled(labels)).1["head"].is_null()
        };
        let heads = (0..20).filter(gets_a_head).count();
        assert!(heads >= 15, "{labels} labels of {candidates}: {heads} of 20");
    }
}

#[test]
fn two_weak_sources_are_joined() {
    let world =
        World::new("noul", 2, |it| if it.pooling == Pooling::Last { 1.4 } else { 0.0 }, 1.4);
    let (profile, report) = world.learn(&world.labelled(400));
    assert_eq!(report["head"]["asks_directly"], true);
    // Either alone gets 0.84.
    assert!(world.accuracy(&profile) > 0.87);
}

#[test]
fn a_head_for_many_questions_reads_the_question() {
    let in_the_state = |it: Feature| if it.pooling == Pooling::StateMean { 3.0 } else { 0.0 };
    for rewords in [false, true] {
        let world = World { rewords, ..World::new("noul", 2, in_the_state, 0.0) };
        let (_, report) = world.learn(&world.labelled(200));
        let features = report["head"]["features"].as_array().unwrap();
        assert_eq!(features.iter().any(|it| it["pooling"] == "last"), rewords, "{report}");
    }
}

#[test]
fn an_option_with_no_example_wins_its_rows_and_few_others() {
    let world = World::new("choice", 4, |_| 2.0, 2.5);
    let (unseen, seen): (Vec<_>, Vec<_>) =
        world.labelled(400).into_iter().partition(|row| row.0 == 2);
    let (profile, report) = world.learn(&seen[..120]);
    assert_eq!(report["head"]["unseen"], json!(["k2"]));
    let accuracy = |rows| figure(&world.measure(&profile, rows), "accuracy/value");
    assert!(accuracy(&unseen) > 0.7 && accuracy(&seen) > 0.9);
}

#[test]
fn a_scale_learns_from_the_order_of_its_levels() {
    let world = World::new("score", 7, |it| if it.layer == 4 { 0.8 } else { 0.0 }, 0.0);
    let (profile, _) = world.learn(&world.labelled(70));
    let measured = world.measure(&profile, &world.labelled(700));
    // A regression on each level apart never has a middle level win on a line.
    let cells = measured["confusion"]["cells"].as_array().unwrap();
    let is_right = |cell: &&Value| cell["expected"] == cell["answered"];
    assert_eq!(
        cells.iter().filter(is_right).filter(|cell| figure(cell, "rows") >= 20.0).count(),
        7
    );
    assert!(figure(&measured, "mean_absolute_error") < 0.7, "{measured}");
}

#[test]
fn wrong_labels_and_close_calls_are_listed() {
    let world = World::new("choice", 3, |_| 2.5, 0.0);
    let mut rows = world.labelled(150);
    (rows[7].1, rows[30].1) = (Some(0), Some(2));
    // The fourth answer is like none of the three.
    rows.extend((0..60).map(|row| (if row < 10 { 3 } else { row % 3 }, None)));
    let (_, report) = world.learn(&rows);
    let lines = |list: &str, count| -> Vec<_> {
        report[list].as_array().unwrap()[..count]
            .iter()
            .map(|it| figure(it, "line") as u64)
            .collect()
    };
    let mut doubted = lines("doubtful_labels", 2);
    doubted.sort_unstable();
    assert_eq!(doubted, [7, 30]);
    assert!(lines("label_next", 5).iter().all(|line| (150..160).contains(line)), "{report}");
}

#[test]
fn labels_beyond_one_regression_all_count() {
    let world = World::new(
        "noul",
        2,
        |it| if it.layer == 2 && it.pooling == Pooling::StateMean { 1.3 } else { 0.0 },
        0.0,
    );
    let (profile, report) = world.learn(&world.labelled(2600));
    let measured = world.measure(&profile, &world.labelled(3000));
    let (expected, found) =
        (figure(&report, "accuracy_with/value"), figure(&measured, "accuracy/value"));
    assert!(found > 0.78 && (expected - found).abs() < 0.03, "{expected} {found}");
    assert!(figure(&measured, "calibration_error") < 0.04);
    assert!(figure(&report, "accuracy_with/high") - expected < 0.02);
}

#[test]
fn repeated_rows_do_not_vouch_for_themselves() {
    let world = World::new("noul", 2, |_| 0.0, 0.0);
    let mut dataset = world.dataset(&world.labelled(20), 0);
    let again = Request::new(json!([0, 0])).question("q", world.question.clone());
    dataset.add(example(again, json!({"q": true})).unwrap(), Vec::new(), &[]);
    let request = TrainingPlan::new(&dataset, OPTIONS).unwrap().feature_request();
    assert_eq!(world.observe(&request, &mut Store::default()), 20);
}

#[test]
fn copies_with_labels_from_a_coin_get_no_more_than_chance() {
    for (texts, copies) in [(30, 3), (12, 10), (400, 4)] {
        let mut claims = Vec::new();
        for seed in 0..6 {
            let world = World { copies, seed, ..World::new("noul", 2, |_| 0.0, 0.0) };
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let flips = (0..texts).map(|_| rng.random_range(0..2));
            let rows: Vec<_> =
                flips.flat_map(|flip| vec![(flip, Some(flip)); copies as usize]).collect();
            let (_, report) = world.learn(&rows);
            assert!(
                figure(&report, "accuracy_with/low") <= figure(&report, "majority_baseline"),
                "{report}"
            );
            claims.push(figure(&report, "accuracy_with/value"));
        }
        assert!(claims.iter().sum::<f64>() / 6.0 < 0.6, "{texts} texts: {claims:.2?}");
    }
}

#[test]
fn copies_still_teach_and_too_few_texts_claim_nothing() {
    let world = World { copies: 4, ..World::new("noul", 2, |_| 2.0, 0.0) };
    let rows = |texts: usize| {
        (0..4 * texts).map(|row| (row / 4 % 2, Some(row / 4 % 2))).collect::<Vec<_>>()
    };
    let (profile, report) = world.learn(&rows(60));
    let found = figure(&world.measure(&profile, &rows(300)), "accuracy/value");
    assert!(
        found > 0.9 && (found - figure(&report, "accuracy_with/value")).abs() < 0.07,
        "{found} {report}"
    );
    assert_eq!(world.learn(&rows(6)).1["accuracy_with"], Value::Null);
}

#[test]
fn a_head_that_never_finds_the_rare_label_does_not_replace_a_model_that_does() {
    for seed in 0..10 {
        let world = World { seed, ..World::new("noul", 2, |_| 0.0, 1.6) };
        let rows: Vec<_> =
            (0..200).map(|row| usize::from(row >= 10)).map(|it| (it, Some(it))).collect();
        let (profile, report) = world.learn(&rows);
        assert_eq!(
            (&report["majority_baseline"], &report["found_with"]["true"]["rows"]),
            (&json!(0.95), &json!(10))
        );
        let balanced =
            figure(&world.measure(&profile, &world.labelled(600)), "balanced_accuracy/value");
        assert!(balanced > 0.75, "{balanced} {report}");
    }
}

#[test]
fn rare_questions_are_pooled_only_on_request() {
    let world = World { rewords: true, ..World::new("noul", 2, |_| 3.0, 0.0) };
    let (dataset, mut store) = (world.dataset(&world.labelled(60), 0), Store::default());
    let plan = TrainingPlan::new(&dataset, OPTIONS).unwrap();
    world.observe(&plan.feature_request(), &mut store);
    let run = Provenance::new("ab".into(), Scoring::Mean, false, Templates::default());
    let selection = Selection::new(plan, &store, "tiny", &run).unwrap();
    assert!(selection.fit(&store).unwrap().0.head(&Question::noul("Unrelated?")).is_none());
}
