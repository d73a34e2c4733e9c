//! The intervals of estimated shares, with simulated models.

use jet_core::{Question, Request};
use jet_eval::{Example, Shares, Survey};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

const ROWS: usize = 1500;
const TRIALS: u64 = 300;

/// The first `yes` rows are truly so. The model gets rows of each kind wrong at its rate in `errors`.
fn trial(yes: usize, errors: [f64; 2], labels: usize, seed: u64) -> Shares {
    let (question, mut rng) = (Question::noul("?"), ChaCha8Rng::seed_from_u64(!seed));
    let mut labelled = rand::seq::index::sample(&mut rng, ROWS, labels).into_vec();
    labelled.sort_unstable();
    let mut survey = Survey::new(&question, vec!["yes".into(), "no".into()]);
    let request = Request::new("").question("q", question);
    for row in 0..ROWS {
        let label = labelled.binary_search(&row).ok().map(|_| json!({"q": row < yes}));
        survey.add(Example::new(0, request.clone(), label.as_ref()).unwrap(), None);
    }
    let mut answer = |&row: &usize| {
        let says_yes = (row < yes) != rng.random_bool(errors[usize::from(row >= yes)]);
        Some(if says_yes { vec![0.9, 0.1] } else { vec![0.1, 0.9] })
    };
    survey.estimate(0.05, seed, |rows| Ok(rows.iter().map(&mut answer).collect())).unwrap()
}

/// How many trials cover the truth, and their mean width.
fn coverage(yes: usize, errors: [f64; 2], labels: usize) -> (usize, f64) {
    let all: Vec<_> =
        (0..TRIALS).map(|seed| trial(yes, errors, labels, seed).shares["yes"]).collect();
    let covered = all.iter().filter(|it| (it.low..=it.high).contains(&(yes as f64 / ROWS as f64)));
    (covered.count(), all.iter().map(|it| it.high - it.low).sum::<f64>() / TRIALS as f64)
}

#[test]
fn the_interval_covers_the_truth_however_good_the_model_is_and_a_better_one_narrows_it() {
    for yes in [30, 555] {
        // One that tells nothing, one that says yes far too often, and one that is nearly always right.
        let [useless, biased, good] =
            [[0.5, 0.5], [0.02, 0.4], [0.02, 0.01]].map(|it| coverage(yes, it, 100));
        assert!(
            [useless, biased, good].iter().all(|it| it.0 >= 277),
            "{useless:?} {biased:?} {good:?}"
        );
        assert!(good.1 < biased.1 && biased.1 < useless.1, "{useless:?} {biased:?} {good:?}");
        assert!(coverage(yes, [0.0, 0.0], 0).0 >= 277);
    }
}

#[test]
fn the_labels_that_it_asks_for_are_about_enough() {
    let trials = |labels| (0..30).map(move |seed| trial(555, [0.1, 0.2], labels, seed));
    let needed = trials(100).filter_map(|it| it.labels_needed).sum::<usize>() / 30;
    let reach = |labels| {
        trials(labels).map(|it| it.shares["yes"]).map(|it| it.high - it.low).sum::<f64>() / 60.0
    };
    let [fewer, enough] = [100 + needed / 3, 100 + needed].map(reach);
    assert!(
        fewer > 0.05 && enough < 0.056,
        "{needed} more give {enough}, and a third of them {fewer}"
    );
    assert!((0..100).all(|seed| !trial(555, [0.1, 0.2], 100, seed).labelled_rows_differ));
}
