//! The share of each answer among a job's rows, from a random sample that grows until it is enough.

mod interval;
mod report;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use jet_core::{Error, Question, ensure};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use self::interval::Evidence;
pub use self::report::{Share, Shares};
use crate::Example;
use crate::target::{Label, Target};

/// A sample starts with so many rows, so that it cannot stop on a lucky few.
const FIRST_ROWS: usize = 50;
const FEWEST_IN_A_ROUND: usize = 16;
/// Where labels are what is lacking, the sample stops once doubling it would gain less than this.
const LEAST_GAIN: f64 = 0.04;
/// Each group takes hundreds of rows, so a column with more values is most likely the wrong one.
pub const MOST_GROUPS: usize = 200;

/// The rows of a job by their numbers, with their labels and groups.
pub struct Survey {
    target: Target,
    /// Of the question's answers.
    names: Vec<String>,
    rows: usize,
    /// How many of the job's rows each stands for, if they are themselves a random sample of those.
    pub weight: f64,
    labels: HashMap<usize, Label>,
    groups: BTreeMap<String, Vec<usize>>,
}

/// All the rows or one group, each kind in a random order.
struct Population {
    labelled: Vec<usize>,
    unlabelled: Vec<usize>,
}

/// The probabilities of the rows that have been judged. None for one that failed.
type Judged = HashMap<usize, Option<Vec<f64>>>;

impl Survey {
    /// `names` are those of the question's answers.
    pub fn new(question: &Question, names: Vec<String>) -> Self {
        let (rows, labels, groups) = Default::default();
        Self { target: Target::of(question), names, rows, weight: 1.0, labels, groups }
    }

    /// Adds the next row. The example has the one question.
    pub fn add(&mut self, mut example: Example, group: Option<String>) {
        self.labels.extend(example.labels.pop().flatten().map(|label| (self.rows, label)));
        group.into_iter().for_each(|name| self.groups.entry(name).or_default().push(self.rows));
        self.rows += 1;
    }

    pub fn groups(&self) -> impl ExactSizeIterator<Item = &String> {
        self.groups.keys()
    }

    /// `judge` gives the probabilities of some rows, or None for one that fails.
    pub fn estimate(
        &self,
        margin: f64,
        seed: u64,
        mut judge: impl FnMut(&[usize]) -> Result<Vec<Option<Vec<f64>>>, Error>,
    ) -> Result<Shares, Error> {
        let mut ranks = (0..self.rows).collect_vec();
        ranks.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        // In one order, the groups' samples and that of all the rows overlap as far as they can.
        let population = |rows: &Vec<usize>| {
            let rows = rows.iter().copied().sorted_by_key(|&row| ranks[row]);
            let (labelled, unlabelled) = rows.partition(|row| self.labels.contains_key(row));
            Population { labelled, unlabelled }
        };
        let whole = population(&(0..self.rows).collect());
        let groups = self.groups.values().map(population).collect_vec();
        let mut judged = Judged::new();
        loop {
            let wanted =
                groups.iter().chain([&whole]).flat_map(|it| self.next_rows(it, &judged, margin));
            let rows =
                wanted.filter(|row| !judged.contains_key(row)).sorted().dedup().collect_vec();
            if rows.is_empty() {
                break;
            }
            judged.extend(rows.iter().copied().zip(judge(&rows)?));
        }
        let shares = |population: &Population| {
            let rows = population.labelled.iter().chain(&population.unlabelled);
            let count = rows.filter(|row| judged.get(row).is_some_and(Option::is_some)).count();
            let evidence = self.evidence(population, &judged);
            (evidence.rows > 0).then(|| evidence.report(&self.names, count, margin))
        };
        let all = shares(&whole);
        ensure!(all.is_some(), "no row could be judged");
        let groups =
            self.groups().zip(&groups).filter_map(|(name, it)| Some((name.clone(), shares(it)?)));
        Ok(Shares { groups: groups.collect(), ..all.unwrap_or_default() })
    }

    /// Those that are to be judged next. Some may have been.
    fn next_rows(&self, population: &Population, judged: &Judged, margin: f64) -> Vec<usize> {
        let Population { labelled, unlabelled } = population;
        let begun = unlabelled.iter().take_while(|row| judged.contains_key(row)).count();
        let evidence = self.evidence(population, judged);
        // With more labels than any share needs, the model only shows whether they were chosen fairly.
        let paired = if evidence.has_ample_labels(margin) { FIRST_ROWS } else { labelled.len() };
        let paired = labelled.iter().take(if unlabelled.is_empty() { 0 } else { paired });
        let mut rows = paired.filter(|row| !judged.contains_key(row)).copied().collect_vec();
        let (size, reach) = (evidence.size(), |size| evidence.reach(evidence.labels.len(), size));
        let more = if evidence.unlabelled.len() < FIRST_ROWS {
            FIRST_ROWS - evidence.unlabelled.len()
        } else if !rows.is_empty()
            || reach(size) <= margin
            || reach(2 * size) > (1.0 - LEAST_GAIN) * reach(size)
        {
            0
        } else {
            (FEWEST_IN_A_ROUND..size / 2)
                .find(|more| reach(size + more) <= margin)
                .unwrap_or(size / 2)
        };
        rows.extend(unlabelled[begun..].iter().take(more));
        rows
    }

    /// Rows that failed are no part of the population.
    fn evidence<'a>(&'a self, population: &Population, judged: &'a Judged) -> Evidence<'a> {
        let Population { labelled, unlabelled } = population;
        let has_failed = |row: &&usize| judged.get(row).is_some_and(Option::is_none);
        let answers =
            |rows: &[usize]| rows.iter().map_while(|row| judged.get(row)).flatten().collect();
        let rows = labelled.iter().chain(unlabelled).filter(|row| !has_failed(row)).count();
        Evidence::new(
            (self.target, self.names.len()),
            (rows as f64 * self.weight).round() as usize,
            labelled.iter().filter(|row| !has_failed(row)).map(|row| &self.labels[row]).collect(),
            answers(labelled),
            answers(unlabelled),
        )
    }
}
