use proptest::collection::{hash_set, vec};
use proptest::prelude::*;

use super::forks::PRUNING_BOUND;
use super::*;
use crate::plan::fake::{Fake, VOCABULARY, logprob};
use crate::plan::{Limits, Symbol, Token};
use crate::prompt::{Candidate, Prompt};
use crate::scoring::softmax;

pub(super) const LIMITS: Limits =
    Limits { cells: 0, sequences: 4, batch_tokens: 16, output_rows: 8, can_roll_back: true };

pub(super) fn task(prompt: Vec<Token>, candidates: impl IntoIterator<Item = Vec<Token>>) -> Task {
    let candidate = |tokens| Candidate { text: String::new(), tokens };
    let candidates = candidates.into_iter().map(candidate).collect();
    Task {
        prompt: Prompt { tail: prompt.into(), ..Prompt::default() },
        closing: Vec::new(),
        candidates,
        is_long_list: false,
        readout: None,
        text: None,
    }
}

pub(super) fn rules(scoring: Scoring) -> Rules {
    Rules {
        scoring,
        reference: false,
        is_bidirectional: false,
        prune: false,
        context_size: 4096,
        short_context: None,
    }
}

fn judge(rules: Rules) -> Judge<Fake> {
    Judge::new(Fake::new(LIMITS), rules).unwrap()
}

/// The reference skips no token, so it finds the same at another cost.
pub(super) fn without_costs(outcomes: Vec<Outcome>) -> Vec<Outcome> {
    outcomes.into_iter().map(|outcome| Outcome { tokens_needed: 0, ..outcome }).collect()
}

fn score(judge: &mut Judge<Fake>, tasks: &[Task]) -> Vec<Outcome> {
    without_costs(judge.score(&tasks.iter().collect::<Vec<_>>(), &|| false).unwrap())
}

pub(super) fn any_task(most_candidates: usize) -> impl Strategy<Value = Task> {
    (vec(0..2, 1..8), hash_set(vec(0..VOCABULARY - 1, 1..5), 1..most_candidates)).prop_map(
        |(prompt, candidates)| {
            let mut candidates: Vec<_> = candidates.into_iter().collect();
            candidates.sort_by_key(|tokens| tokens.iter().rev().copied().collect::<Vec<_>>());
            task(prompt, candidates)
        },
    )
}

proptest! {
    #![proptest_config(crate::seeded(150))]

    #[test]
    fn batched_equals_reference_under_every_rule(
        mut tasks in vec(any_task(8), 1..5),
        scoring in proptest::sample::select(Scoring::NAMES).prop_map(|it| it.parse().unwrap()),
        can_roll_back: bool,
    ) {
        tasks.iter_mut().step_by(2).for_each(|task| task.is_long_list = true);
        let expected = score(&mut judge(Rules { reference: true, ..rules(scoring) }), &tasks);
        let fake = Fake::new(Limits { can_roll_back, ..LIMITS });
        let mut batched = Judge::new(fake, Rules { context_size: 12, ..rules(scoring) }).unwrap();
        prop_assert_eq!(score(&mut batched, &tasks), expected);
    }

    #[test]
    fn pruning_misplaces_no_more_than_its_bound(
        mut task in any_task(60),
        scoring in proptest::sample::select(vec![Scoring::Constrained, Scoring::Auto]),
        can_roll_back: bool,
    ) {
        task.is_long_list = true;
        let probabilities = |prune| {
            let fake = Fake::new(Limits { can_roll_back, ..LIMITS });
            let mut judge = Judge::new(fake, Rules { prune, ..rules(scoring) }).unwrap();
            let scores = score(&mut judge, std::slice::from_ref(&task))[0].scores();
            assert!((scores.iter().map(|score| score.exp()).sum::<f64>() - 1.0).abs() < 1e-9);
            softmax(&scores)
        };
        let moved: f64 = probabilities(true).iter().zip(probabilities(false)).map(|(a, b)| (a - b).abs()).sum();
        prop_assert!(moved / 2.0 <= PRUNING_BOUND);
    }

    #[test]
    fn a_repeated_question_has_the_same_outcome_under_every_rule(mut task in any_task(60)) {
        task.is_long_list = true;
        for scoring in [Scoring::Auto, Scoring::Constrained, Scoring::Mean, Scoring::Sum] {
            let mut judge = judge(Rules { prune: true, ..rules(scoring) });
            let tasks = std::slice::from_ref(&task);
            prop_assert_eq!(score(&mut judge, tasks), score(&mut judge, tasks));
        }
    }
}

#[test]
fn each_rule_scores_as_it_is_defined() {
    let tasks = [task(vec![0], [vec![1, 2, 3], vec![1, 3]])];
    let read = |history: &[Token], token| {
        f64::from(logprob(&history.iter().copied().map(Symbol::Token).collect::<Vec<_>>(), token))
    };
    let (shared, first, second) = (read(&[0], 1), read(&[0, 1], 2), read(&[0, 1], 3));
    let sums = [shared + first + read(&[0, 1, 2], 3), shared + second];
    let fork = (first.exp() + second.exp()).ln();
    for (rule, expected, tokens) in [
        (Scoring::Sum, sums, 3),
        (Scoring::Mean, [sums[0] / 3.0, sums[1] / 2.0], 3),
        (Scoring::Constrained, [first - fork, second - fork], 2),
    ] {
        let mut judge = judge(rules(rule));
        let scores = score(&mut judge, &tasks)[0].scores();
        assert!(scores.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{rule}");
        assert_eq!(judge.take_tokens_evaluated(), tokens, "{rule}");
    }
}

#[test]
fn a_long_lists_likely_options_share_their_probability_by_half_their_sums() {
    let options = (0..16).map(|n: Token| vec![n / 4, n % 4, 1]);
    let tasks = [Task { is_long_list: true, ..task(vec![0], options) }];
    let [auto, forks, sums] = [Scoring::Auto, Scoring::Constrained, Scoring::Sum]
        .map(|rule| score(&mut judge(rules(rule)), &tasks)[0].scores());
    let (likely, others): (Vec<_>, Vec<_>) = (0..16).partition(|&it| forks[it].exp() >= 0.01);
    assert!(likely.len() > 1 && !others.is_empty());
    assert!(others.iter().all(|&it| auto[it] == forks[it]));
    let gap = |it: usize| auto[it] - sums[it] / 2.0;
    assert!(likely.iter().all(|&it| (gap(it) - gap(likely[0])).abs() < 1e-9));
}

#[test]
fn an_option_that_another_continues_is_not_favoured_on_a_long_list() {
    let tasks = [Task { is_long_list: true, ..task(vec![0], [vec![1], vec![1, 2], vec![1, 3]]) }];
    let [auto, forks] =
        [Scoring::Auto, Scoring::Constrained].map(|rule| score(&mut judge(rules(rule)), &tasks));
    assert_eq!(auto, forks);
}

#[test]
fn pruning_skips_work() {
    let digits = |n: Token| vec![n / 64, n / 16 % 4, n / 4 % 4, n % 4];
    let tasks = [task(vec![0], (0..256).map(digits))];
    let [pruned, whole] = [true, false].map(|prune| {
        let mut judge = judge(Rules { prune, ..rules(Scoring::Constrained) });
        score(&mut judge, &tasks);
        judge.take_tokens_evaluated()
    });
    assert!(pruned * 2 < whole, "{pruned} of {whole}");
}

#[test]
fn a_repeated_question_costs_nothing() {
    let tasks = [task(vec![0, 1, 0], [vec![1, 2], vec![2, 2]])];
    let mut judge = judge(rules(Scoring::Mean));
    assert_eq!(score(&mut judge, &tasks), score(&mut judge, &tasks));
    assert_eq!((judge.take_tokens_evaluated(), judge.take_tokens_needed()), (5, 10));
}

#[test]
fn a_failed_or_stopped_batch_leaves_the_judge_fit() {
    let good = [task(vec![0, 1, 0], [vec![1, 2], vec![2, 2]])];
    let expected = score(&mut judge(rules(Scoring::Mean)), &good);
    for stops in [false, true] {
        let mut judge = judge(rules(Scoring::Mean));
        judge.evaluator.runtime.poison = Some(4);
        assert!(judge.score(&[&good[0], &task(vec![0, 4], [vec![1]])], &|| stops).is_err());
        assert_eq!(score(&mut judge, &good), expected);
    }
}

#[test]
fn the_cache_grows_for_a_long_prompt() {
    let mut judge = judge(rules(Scoring::Mean));
    score(&mut judge, &[task(vec![0; 1100], [vec![1], vec![2]])]);
    assert_eq!(judge.take_tokens_evaluated(), 1100);
}
