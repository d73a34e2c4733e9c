use jet_core::Question;
use jet_core::profile::Profile;
use jet_core::scoring::{first_mode, softmax};
use jet_eval::{CalibrationOptions, Run, calibrate};
use proptest::prelude::*;
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::support::{
    TOKENS_PER_CANDIDATE, evaluate, explained_response, figure, judged, question, row, seeded,
};

/// A simulated model. Its scores are the true logits times `temperature`, plus a fixed bias.
struct World {
    rng: ChaCha8Rng,
    temperature: f64,
    bias: Vec<f64>,
    /// Added to the true logits: the classes need not be equally common.
    skew: Vec<f64>,
}

type Draw = (Vec<f64>, usize);

impl World {
    fn new(seed: u64, candidates: usize, temperature: f64, bias: f64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut bias: Vec<_> =
            (0..candidates).map(|i| bias * i as f64 / (candidates - 1) as f64).collect();
        bias.rotate_left(rng.random_range(0..candidates));
        Self { rng, temperature, bias, skew: vec![0.0; candidates] }
    }

    fn draw(&mut self, rows: usize) -> Vec<Draw> {
        let one = |_| {
            let mut bell = || (0..4).map(|_| self.rng.random_range(-2.0..2.0)).sum::<f64>();
            let logits: Vec<_> = self.skew.iter().map(|skew| skew + bell()).collect();
            let label = self.rng.sample(WeightedIndex::new(softmax(&logits)).unwrap());
            let scores = logits.iter().zip(&self.bias).map(|(l, bias)| l * self.temperature + bias);
            (scores.collect(), label)
        };
        (0..rows).map(one).collect()
    }

    /// How much more log loss `profile` has on new rows than the truth has.
    fn regret(&mut self, profile: &Profile) -> f64 {
        let rows = self.draw(1000);
        let question = question("choice", self.bias.len());
        let regret = |(scores, label): &Draw| {
            let truth = scores.iter().zip(&self.bias).map(|(s, b)| (s - b) / self.temperature);
            let mut adjusted = scores.clone();
            profile.adjust(&question, &mut adjusted);
            (softmax(&truth.collect::<Vec<_>>())[*label] / softmax(&adjusted)[*label]).ln()
        };
        rows.iter().map(regret).sum::<f64>() / rows.len() as f64
    }
}

fn run(rows: &[Draw], labelled: bool, ask: impl Fn(usize) -> Question) -> Run {
    judged(rows.iter().enumerate().map(|(i, (scores, label))| {
        (row(&ask(i), labelled.then_some(*label)), explained_response(&ask(i), scores))
    }))
}

/// Through its file format, as every real profile goes.
fn fitted(run: &Run, pool: bool, labelled: bool) -> Profile {
    Profile::from_json(
        &json!(
            calibrate(run, CalibrationOptions { pool, corrected: false, label_free: !labelled })
                .unwrap()
                .profile
        )
        .to_string(),
    )
    .unwrap()
}

fn fit_choice(rows: &[Draw], labelled: bool) -> Profile {
    fitted(&run(rows, labelled, |_| question("choice", rows[0].0.len())), false, labelled)
}

fn only_entry(profile: &Profile) -> Value {
    json!(profile)["questions"].as_object().unwrap().values().next().unwrap().clone()
}

#[test]
fn a_few_labels_bring_a_flat_and_biased_model_close_to_the_truth() {
    // The bias spans four standard deviations of the signal.
    for (candidates, rows, most_regret) in [(2, 50, 0.05), (5, 50, 0.08), (77, 80, 0.08)] {
        let regrets = (0..5).map(|seed| {
            let mut world = World::new(seed, candidates, 0.1, 1.0);
            let profile = fit_choice(&world.draw(rows), true);
            world.regret(&profile)
        });
        let regret = regrets.sum::<f64>() / 5.0;
        assert!(regret < most_regret, "{candidates} candidates: regret {regret}");
    }
}

#[test]
fn many_labels_recover_the_temperature() {
    for temperature in [0.05, 1.0, 4.0] {
        let profile = fit_choice(&World::new(1, 3, temperature, temperature).draw(1000), true);
        let ratio = figure(&only_entry(&profile), "temperature") / temperature;
        assert!((0.85..1.15).contains(&ratio), "{temperature}: {ratio}");
    }
}

#[test]
fn an_unbiased_model_is_seldom_given_offsets() {
    let has_offsets = |seed: &u64| {
        let profile = fit_choice(&World::new(*seed, 4, 0.2, 0.0).draw(60), true);
        only_entry(&profile)["offsets"] != json!({})
    };
    let given = (0..40).filter(has_offsets).count();
    assert!(given <= 6, "{given} of 40");
}

#[test]
fn skewed_classes_mislead_a_label_free_profile_but_not_a_labelled_one() {
    let mut world = World::new(1, 2, 1.0 / TOKENS_PER_CANDIDATE as f64, 1.0);
    let label_free = fit_choice(&world.draw(200), false);
    assert!(world.regret(&label_free) < 0.02);
    world.skew[0] = 5.0;
    let rows = world.draw(200);
    assert!(world.regret(&fit_choice(&rows, false)) > 0.3);
    assert!(world.regret(&fit_choice(&rows, true)) < 0.03);
}

#[test]
fn options_that_differ_on_every_row_get_a_temperature_and_no_offsets() {
    let rows = World::new(1, 2, 0.1, 0.05).draw(200);
    let ask = |i| Question::choice("Which?", [("a", format!("a{i}")), ("b", format!("b{i}"))]);
    let profile = json!(fitted(&run(&rows, true, ask), true, true));
    assert_eq!([&profile["questions"], &profile["pools"]], [&json!({}); 2]);
    assert!((0.07..0.14).contains(&figure(&profile, "temperatures/choice")));
}

#[test]
fn instructions_that_differ_on_every_row_share_offsets_only_on_request() {
    let mut world = World::new(1, 2, 0.1, 1.0);
    let fit_run = run(&world.draw(100), false, |i| Question::noul(format!("Is {i} so?")));
    let unseen = world.draw(300);
    let accuracy = |pool| {
        let mut unseen = run(&unseen, true, |i| Question::noul(format!("Was {i} so?")));
        unseen.apply(&fitted(&fit_run, pool, false)).unwrap();
        figure(&evaluate(&unseen, 0.05), "types/noul/accuracy/value")
    };
    assert!(accuracy(false) < 0.6 && accuracy(true) > 0.78);
    assert!(calibrate(&fit_run, CalibrationOptions::default()).unwrap().could_pool > 0);
}

#[test]
fn a_question_without_labels_is_left_alone_when_another_has_some() {
    let mut world = World::new(1, 2, 0.25, 0.0);
    world.skew[0] = 4.0;
    let (labelled, other) = (Question::noul("Labelled?"), Question::noul("Other?"));
    for labels in [3, 40] {
        let rows = world.draw(80).into_iter().enumerate().map(|(i, (scores, label))| {
            let question = if i < 40 { &labelled } else { &other };
            (row(question, (i < labels).then_some(label)), explained_response(question, &scores))
        });
        let mut scores = [-1.0, -2.0];
        fitted(&judged(rows), false, true).adjust(&other, &mut scores);
        assert_eq!(scores, [-1.0, -2.0], "{labels} labels");
    }
}

#[test]
fn thirty_labels_hardly_ever_cost_a_sound_model_answers() {
    for candidates in [2, 5] {
        let harms = |seed: &u64| {
            let mut world = World::new(*seed, candidates, 1.0, 0.0);
            let profile = fit_choice(&world.draw(30), true);
            let mut unseen = run(&world.draw(400), true, |_| question("choice", candidates));
            let accuracy = |run: &Run| figure(&evaluate(run, 0.05), "types/choice/accuracy/value");
            let before = accuracy(&unseen);
            unseen.apply(&profile).unwrap();
            accuracy(&unseen) < before - 0.02
        };
        let harmed = (0..60).filter(harms).count();
        assert!(harmed <= 1, "{candidates} candidates: {harmed} of 60");
    }
}

#[test]
fn a_few_labels_tame_an_overconfident_model_and_leave_a_sound_one_sound() {
    for (temperature, labels, most) in [(1.0, 10, 3), (1.0, 30, 1), (3.0, 10, 10), (3.0, 30, 6)] {
        let is_poor = |seed: &u64| {
            let mut world = World::new(*seed, 2, temperature, 0.0);
            let profile = fit_choice(&world.draw(labels), true);
            world.regret(&profile) > 0.12
        };
        let poor = (0..40).filter(is_poor).count();
        assert!(poor <= most, "{labels} labels at {temperature}: {poor} of 40");
    }
}

#[test]
fn labels_on_mistakes_alone_change_nothing_and_get_a_warning() {
    for (candidates, bias, corrected) in
        [(2, 0.0, false), (2, 30.0, false), (4, 0.0, false), (40, 0.0, true)]
    {
        let mut rows = World::new(1, candidates, 1.0, bias).draw(300);
        let ask = |_| question("choice", candidates);
        let options = CalibrationOptions { corrected, ..CalibrationOptions::default() };
        assert_eq!(calibrate(&run(&rows[..60], true, ask), options).unwrap().warnings, [""; 0]);
        rows.retain(|(scores, label)| first_mode(scores) != *label);
        let fitted = calibrate(&run(&rows[..30], true, ask), options).unwrap();
        assert!(fitted.warnings[0].contains("put back those that were right"));
        assert_eq!(
            only_entry(&fitted.profile),
            json!({"name": "q", "temperature": 1.0, "offsets": {}})
        );
    }
}

#[test]
fn offsets_do_not_buy_accuracy_with_the_rare_label() {
    // The model finds all five, and wrongly takes ten of the others for them.
    let scores = |row: usize| vec![if row < 15 { 1.0 } else { -1.0 }, 0.0];
    let rows: Vec<Draw> = (0..200).map(|row| (scores(row), usize::from(row >= 5))).collect();
    let fitted =
        calibrate(&run(&rows, true, |_| question("choice", 2)), CalibrationOptions::default())
            .unwrap();
    let mut rare = scores(0);
    fitted.profile.adjust(&question("choice", 2), &mut rare);
    assert_eq!(first_mode(&rare), 0);
    assert!(
        fitted.summary.contains("0.975") && fitted.summary.contains("5 of 5"),
        "{}",
        fitted.summary
    );
}

#[test]
fn a_score_that_was_accepted_as_its_mean_level_is_no_mistake() {
    let rows = vec![(vec![0.0, -0.3, -0.3], 1); 30];
    let accepted = run(&rows, true, |_| question("score", 3));
    let fitted = calibrate(
        &accepted,
        CalibrationOptions { corrected: true, ..CalibrationOptions::default() },
    )
    .unwrap();
    assert_eq!(fitted.warnings, [""; 0]);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_order_of_options_on_each_row_does_not_change_the_fit(seed: u64, labelled: bool) {
        let rows = World::new(seed, 3, 0.2, 2.0).draw(40);
        let ask = |i: usize| {
            Question::choice("Which?", (0..3).map(|k| (format!("k{}", (k + i) % 3), Value::Null)))
        };
        let mut rotated = rows.clone();
        for (i, (scores, label)) in rotated.iter_mut().enumerate() {
            scores.rotate_left(i % 3);
            *label = (*label + 3 - i % 3) % 3;
        }
        let rotated = fitted(&run(&rotated, labelled, ask), false, labelled);
        prop_assert_eq!(only_entry(&rotated), only_entry(&fit_choice(&rows, labelled)));
    }

    #[test]
    fn a_label_free_profile_cancels_any_fixed_bias(seed: u64, bias in 0.0..50.0) {
        let adjusted = |bias| {
            let rows = World::new(seed, 4, 0.3, bias).draw(20);
            let mut scores = rows[0].0.clone();
            fit_choice(&rows, false).adjust(&question("choice", 4), &mut scores);
            softmax(&scores)
        };
        for (biased, fair) in adjusted(bias).into_iter().zip(adjusted(0.0)) {
            prop_assert!((biased - fair).abs() < 1e-9);
        }
    }

    #[test]
    fn degenerate_rows_still_give_a_usable_profile(
        candidates in 1..4_usize,
        scale in prop::sample::select(vec![0.0, 1e-300, 1.0, 1e4]),
        one_label: bool,
        seed: u64,
    ) {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let rows: Vec<Draw> = (0..12).map(|_| {
            let scores = (0..candidates).map(|_| -scale * rng.random::<f64>()).collect();
            (scores, if one_label { 0 } else { rng.random_range(0..candidates) })
        }).collect();
        let mut scores = rows[0].0.clone();
        fit_choice(&rows, true).adjust(&question("choice", candidates), &mut scores);
        prop_assert!(scores.iter().all(|score| score.is_finite()));
    }
}
