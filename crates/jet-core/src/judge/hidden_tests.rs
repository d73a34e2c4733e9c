use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::tests::{LIMITS, any_task, rules, task};
use super::*;
use crate::hidden::{Feature, Pooling};
use crate::plan::fake::{Fake, hidden_state};
use crate::plan::{ImagePart, Limits, Symbol};

fn any_hidden_task() -> impl Strategy<Value = HiddenTask> {
    let feature = (1..4_usize, select(&Pooling::ALL[..]));
    let features = vec(feature.prop_map(|(layer, pooling)| Feature { layer, pooling }), 1..4);
    (vec(0..2, 1..8), any::<bool>(), any::<[Index; 2]>(), features).prop_map(
        |(tokens, has_image, [start, length], features)| {
            let mut task = task(tokens, []);
            let image = ImagePart { image: [0; 16], part: 0, cells: 3, positions: 2 };
            task.prompt.head.extend(has_image.then_some(Symbol::Image(image)));
            let start = start.index(task.prompt.length());
            let state = start..start + 1 + length.index(task.prompt.length() - start);
            HiddenTask { task, state, features: features.into() }
        },
    )
}

/// A feature's vector by its definition.
fn plainly(hidden: &HiddenTask, Feature { layer, pooling }: Feature) -> Vec<f32> {
    let symbols: Vec<_> = hidden.task.prompt.symbols().collect();
    let rows = hidden.span(pooling).flat_map(|place| {
        let [a, b] = hidden_state(&symbols[..=place], layer);
        let size = ((a * a + b * b) / 2.0).sqrt();
        vec![[a / size, b / size]; symbols[place].cells()]
    });
    let rows: Vec<_> = rows.collect();
    let pool = |number: usize| {
        let values = rows.iter().map(|row| row[number]);
        match pooling {
            Pooling::StateMax => values.fold(f32::MIN, f32::max),
            Pooling::StateMin => values.fold(f32::MAX, f32::min),
            _ => values.sum::<f32>() / rows.len() as f32,
        }
    };
    vec![pool(0), pool(1)]
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    /// The fake also fails if a pass builds on cells that stopped at a shallower layer.
    #[test]
    fn any_run_of_batches_reads_the_states_and_scores_of_unshared_paths(
        batches in vec((vec(any_task(4), 0..2), vec(any_hidden_task(), 0..5)), 1..5),
        batch_tokens in 1..20_usize,
        can_roll_back: bool,
        reference: bool,
    ) {
        let fake = Fake::new(Limits { can_roll_back, batch_tokens, ..LIMITS });
        let tight = Rules { context_size: 14, reference, ..rules(Scoring::Sum) };
        let mut judge = Judge::new(fake, tight).unwrap();
        for (tasks, hidden) in &batches {
            let (tasks, hidden): (Vec<_>, Vec<_>) = (tasks.iter().collect(), hidden.iter().collect());
            let (outcomes, vectors) = judge.score_and_tap(&tasks, &hidden, &|| false).unwrap();
            let mut alone = Judge::new(Fake::new(LIMITS), rules(Scoring::Sum)).unwrap();
            prop_assert_eq!(outcomes, alone.score(&tasks, &|| false).unwrap());
            prop_assert_eq!(vectors.len(), hidden.len());
            for (task, vectors) in hidden.iter().zip(vectors) {
                let expected: Vec<_> = task.features.iter().flat_map(|&it| plainly(task, it)).collect();
                let found = vectors.concat();
                prop_assert_eq!(found.len(), expected.len());
                prop_assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4));
            }
        }
    }
}

#[test]
fn a_prompt_that_is_scored_and_tapped_is_evaluated_once() {
    let scored = task(vec![1, 2, 3, 4], [vec![0], vec![1]]);
    let features = Feature::candidates(4).into();
    let hidden = HiddenTask { task: task(vec![1, 2, 3, 4], []), state: 1..3, features };
    let mut judge = Judge::new(Fake::new(LIMITS), rules(Scoring::Sum)).unwrap();
    judge.score_and_tap(&[&scored], &[&hidden, &hidden], &|| false).unwrap();
    assert_eq!(judge.take_tokens_evaluated(), 4);
}
