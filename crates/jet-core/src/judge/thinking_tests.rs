use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;

use super::tests::{LIMITS, any_task, rules, task, without_costs};
use super::*;
use crate::plan::fake::Fake;
use crate::plan::{Limits, Token};
use crate::prompt::{Special, Tokenizer, Vocabulary};

/// The fake runtime's tokens, as the letters from `a`.
struct Letters;

impl Vocabulary for Letters {
    fn tokenize(&self, text: &str) -> Vec<Token> {
        text.bytes().filter(u8::is_ascii_lowercase).map(|byte| Token::from(byte - b'a')).collect()
    }

    fn piece(&self, token: Token) -> Vec<u8> {
        vec![b'a' + token as u8]
    }

    fn specials(&self) -> Vec<Special> {
        Vec::new()
    }

    fn required_bos(&self) -> Option<Token> {
        None
    }

    fn ends_turn(&self, _: Token) -> bool {
        false
    }
}

fn thinker(end_marker: &str, budget: usize) -> Thinker {
    let tokenizer = Arc::new(Tokenizer::new(Arc::new(Letters)));
    Thinker { tokenizer, end_marker: end_marker.into(), budget, seed: 1 }
}

fn think(judge: &mut Judge<Fake>, tasks: &[Task], thinker: &Thinker) -> Vec<Outcome> {
    let tasks: Vec<_> = tasks.iter().collect();
    without_costs(judge.think_and_score(&tasks, thinker, &|| false).unwrap())
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn a_question_thinks_among_others_as_it_does_alone(
        mut tasks in vec(any_task(5), 1..10),
        scoring in proptest::sample::select(vec![Scoring::Mean, Scoring::Constrained]),
        (sequences, output_rows, batch_tokens) in (2..16usize, 1..12usize, 12..24usize),
        (budget, spare_cells) in (0..14usize, 0..60usize),
        can_roll_back: bool,
    ) {
        tasks.iter_mut().for_each(|task| task.closing = vec![3, 3]);
        let thinker = thinker("dd", budget);
        let alone = |task| {
            let reference = Rules { reference: true, ..rules(scoring) };
            let mut judge = Judge::new(Fake::new(LIMITS), reference).unwrap();
            think(&mut judge, std::slice::from_ref(task), &thinker).remove(0)
        };
        let expected: Vec<_> = tasks.iter().map(alone).collect();

        let context_size = tasks.iter().map(Task::cells).max().unwrap() + budget + spare_cells;
        let fake = Fake::new(Limits { cells: 0, sequences, batch_tokens, output_rows, can_roll_back });
        let mut judge = Judge::new(fake, Rules { context_size, ..rules(scoring) }).unwrap();
        // The second time, the cache holds what the first left.
        for _ in 0..2 {
            prop_assert_eq!(&think(&mut judge, &tasks, &thinker), &expected);
        }
    }
}

#[test]
fn sixteen_questions_share_their_state_and_each_pass() {
    const STATE: usize = 100;
    const BUDGET: usize = 50;
    let question =
        |n: Token| task([vec![0; STATE], vec![n / 4, n % 4]].concat(), [vec![1], vec![2]]);
    let tasks: Vec<_> = (0..16).map(question).collect();
    for can_roll_back in [true, false] {
        let limits =
            Limits { cells: 0, sequences: 32, batch_tokens: 512, output_rows: 64, can_roll_back };
        let mut judge = Judge::new(Fake::new(limits), rules(Scoring::Mean)).unwrap();
        let outcomes = think(&mut judge, &tasks, &thinker("never", BUDGET));
        assert!(outcomes.iter().all(|it| it.thought.as_ref().unwrap().tokens.len() == BUDGET));
        let Fake { decodes, evaluated, .. } = judge.evaluator.runtime;
        assert!(decodes < 2 * BUDGET, "{decodes} passes");
        assert!(evaluated <= STATE + 16 * (2 + BUDGET), "{evaluated} tokens");
    }
}

#[test]
fn right_guesses_save_passes() {
    let limits = Limits { output_rows: 16, ..LIMITS };
    let mut judge = Judge::new(Fake::new(limits), rules(Scoring::Mean)).unwrap();
    think(&mut judge, &[task(vec![0, 1, 2, 3, 4], [vec![1], vec![2]])], &thinker("never", 200));
    assert!(judge.evaluator.runtime.decodes < 190, "{} passes", judge.evaluator.runtime.decodes);
}
