use std::collections::{HashMap, HashSet};

use proptest::collection::vec;
use proptest::prelude::*;

use super::fake::{Fake, logprob};
use super::*;

/// A prompt, and the tokens scored after it.
type Path = (Vec<Symbol>, Vec<Token>);

const ROOMY: Limits =
    Limits { cells: 4096, sequences: 64, batch_tokens: 512, output_rows: 256, can_roll_back: true };

fn text(tokens: impl IntoIterator<Item = Token>) -> Vec<Symbol> {
    tokens.into_iter().map(Symbol::Token).collect()
}

/// Runs the paths as one tree, and checks each reading against the path on its own.
fn check(planner: &mut Planner, fake: &mut Fake, paths: &[Path]) {
    let mut tree = Tree::default();
    let mut wanted = HashMap::new();
    for (prompt, answer) in paths {
        for (done, &token) in answer.iter().enumerate() {
            let history = [prompt.clone(), text(answer[..done].iter().copied())].concat();
            let node = tree.extend(Tree::ROOT, history.iter().copied());
            tree.ask(node, token);
            wanted.insert((node, token), logprob(&history, token));
        }
    }
    for step in planner.plan(&tree) {
        let readings = fake.run(&step, &[]).unwrap();
        let Step::Decode(entries) = step else { continue };
        for (entry, reading) in entries.iter().filter(|entry| entry.read.is_some()).zip(readings) {
            for (token, value) in reading {
                assert_eq!(wanted.remove(&(entry.node, token)), Some(value));
            }
        }
    }
    assert!(wanted.is_empty(), "some readings never came");
    assert!(fake.saved.is_empty(), "a saved state leaked");
    assert!(fake.occupied() <= 8, "finished sequences leaked");
}

fn evaluated_path((prompt, answer): &Path) -> Vec<Symbol> {
    [prompt.clone(), text(answer[..answer.len() - 1].iter().copied())].concat()
}

fn path() -> impl Strategy<Value = Path> {
    let image = (0..2u32)
        .prop_map(|part| Symbol::Image(ImagePart { image: [0; 16], part, cells: 4, positions: 2 }));
    let symbol = prop_oneof![8 => (0..2).prop_map(Symbol::Token), 1 => image];
    (0..14usize, vec(symbol, 0..6), 0..2, vec(0..3, 1..5)).prop_map(
        |(stem, middle, last, answer)| {
            ([text(vec![0; stem]), middle, text([last])].concat(), answer)
        },
    )
}

fn limits() -> impl Strategy<Value = Limits> {
    (0..40usize, 2..14usize, 1..40usize, 1..10usize, any::<bool>()).prop_map(
        |(cells, sequences, batch_tokens, output_rows, can_roll_back)| Limits {
            cells,
            sequences,
            batch_tokens,
            output_rows,
            can_roll_back,
        },
    )
}

fn fitting(limits: Limits, paths: &[Path]) -> Limits {
    let cells = |path| evaluated_path(path).into_iter().map(Symbol::cells).sum::<usize>();
    Limits { cells: limits.cells + paths.iter().map(cells).max().unwrap(), ..limits }
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn any_trees_within_any_limits_read_what_unshared_paths_read(
        trees in vec(vec(path(), 1..14), 1..5),
        limits in limits(),
    ) {
        let limits = fitting(limits, &trees.concat());
        let (mut planner, mut fake) = (Planner::new(limits), Fake::new(limits));
        for paths in &trees {
            check(&mut planner, &mut fake, paths);
        }
    }

    #[test]
    fn each_node_is_evaluated_once(paths in vec(path(), 1..20), limits in limits()) {
        let limits = fitting(limits, &paths);
        let mut fake = Fake::new(limits);
        check(&mut Planner::new(limits), &mut fake, &paths);
        let nodes: HashSet<Vec<Symbol>> = paths
            .iter()
            .map(evaluated_path)
            .flat_map(|path| (1..=path.len()).map(move |length| path[..length].to_vec()))
            .collect();
        let cells: usize = nodes.iter().map(|node| node[node.len() - 1].cells()).sum();
        prop_assert_eq!(fake.evaluated, cells);
    }
}

/// A state of 100 tokens, and questions of 10 with two answers each.
fn request(state: Token, questions: std::ops::Range<Token>) -> Vec<Path> {
    let prompt = |question| [text(vec![state; 100]), text(vec![question; 10])].concat();
    questions
        .flat_map(|question| [0, 1].map(|answer| (prompt(question), vec![answer, 2])))
        .collect()
}

#[test]
fn a_tree_that_fits_takes_one_decode() {
    let mut fake = Fake::new(ROOMY);
    let paths = [request(100, 10..18), request(101, 10..18)].concat();
    check(&mut Planner::new(ROOMY), &mut fake, &paths);
    assert_eq!((fake.decodes, fake.evaluated), (1, 2 * (100 + 8 * 12)));
}

#[test]
fn alternating_states_stay_cached() {
    let (mut planner, mut fake) = (Planner::new(ROOMY), Fake::new(ROOMY));
    for round in 0..6 {
        check(&mut planner, &mut fake, &request(100 + round % 2, round * 8 + 10..round * 8 + 18));
    }
    assert_eq!(fake.evaluated, 2 * 100 + 6 * 8 * 12);
}

#[test]
fn a_hybrid_with_two_sequences_learns_where_requests_part() {
    let limits = Limits { sequences: 2, can_roll_back: false, ..ROOMY };
    let (mut planner, mut fake) = (Planner::new(limits), Fake::new(limits));
    for question in 10..16 {
        check(&mut planner, &mut fake, &request(100, question..question + 1));
    }
    assert_eq!(fake.evaluated, 2 * 100 + 6 * 12);
}
