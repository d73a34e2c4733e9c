//! Runs trees on a runtime, and sizes its cache.
//!
//! The cache grows towards the context size only when a prompt needs it, and growing empties it.

use std::collections::HashMap;

use super::pools::Pools;
use super::rules::{ShouldStop, check_stop};
use crate::plan::{Limits, NodeId, Planner, Reading, Runtime, Step, Taps, Token, Tree};
use crate::{Error, ErrorCode};

/// The cache starts this small, so that short requests never pay for a long context's memory.
const FIRST_CELLS: usize = 1024;

const SPARE_CELLS: usize = 256;

/// The most cells that the cache grows to so that several paths can be cached at once.
const MOST_CELLS_TOGETHER: usize = 16_384;

/// Stands in for the minus infinity of a token that a model masks out.
pub(super) const LOWEST_LOGPROB: f64 = -1e4;

pub(super) struct Evaluator<R> {
    pub runtime: R,
    /// None when the runtime's cache must be reset before the next tree.
    planner: Option<Planner>,
    cells: usize,
    /// What the cache may grow to for the present tasks.
    most_cells: usize,
    /// The layers that every cached cell has passed, if not all.
    cached_depth: Option<usize>,
    pub evaluated: u64,
}

impl<R: Runtime> Evaluator<R> {
    pub fn new(mut runtime: R, most_cells: usize) -> Result<Self, Error> {
        let cells = FIRST_CELLS.min(most_cells);
        let planner = Some(Planner::new(runtime.reset(cells)?));
        Ok(Self { runtime, planner, cells, most_cells, cached_depth: None, evaluated: 0 })
    }

    /// Sizes the cache to hold a path of `longest` cells, and another beside it up to a point.
    /// Until the next call it has at most `most_cells`.
    pub fn reserve(&mut self, longest: usize, most_cells: usize) {
        self.most_cells = most_cells;
        if self.cells > most_cells {
            self.cells = FIRST_CELLS.min(most_cells);
            self.invalidate();
        }
        self.grow(longest + longest.min(2048));
    }

    /// Grows the cache to hold paths of so many cells together, up to a point.
    pub fn reserve_together(&mut self, cells: usize) {
        self.grow(cells.min(MOST_CELLS_TOGETHER - SPARE_CELLS));
    }

    /// Growing empties the cache, so it goes in large steps.
    fn grow(&mut self, cells: usize) {
        let rounded = (cells + SPARE_CELLS).next_multiple_of(1024);
        if rounded.min(self.most_cells) > self.cells {
            self.cells = rounded.min(self.most_cells);
            self.invalidate();
        }
    }

    /// Starts the next tree from an empty cache.
    pub fn invalidate(&mut self) {
        self.planner = None;
    }

    /// The limits under which the next tree will run.
    pub fn limits(&mut self) -> Result<Limits, Error> {
        let planner = self.take_planner()?;
        Ok(self.planner.insert(planner).limits())
    }

    fn take_planner(&mut self) -> Result<Planner, Error> {
        match self.planner.take() {
            Some(planner) => Ok(planner),
            None => self.runtime.reset(self.cells).map(Planner::new).inspect_err(|_| {
                // A request too large for this machine's memory must not make later short ones
                // fail.
                self.cells = FIRST_CELLS.min(self.most_cells);
            }),
        }
    }

    pub fn evaluate(&mut self, tree: &Tree, stop: ShouldStop) -> Result<Readings, Error> {
        self.evaluate_tapped(tree, &Taps::default(), &mut Pools::default(), stop)
    }

    /// Also gives `pools` the hidden states.
    pub fn evaluate_tapped(
        &mut self,
        tree: &Tree,
        taps: &Taps,
        pools: &mut Pools,
        stop: ShouldStop,
    ) -> Result<Readings, Error> {
        // Cells from a pass that ended early lack the later layers.
        let is_deeper = self.cached_depth.is_some_and(|it| taps.depth().is_none_or(|new| new > it));
        if !self.runtime.set_taps(taps) || is_deeper {
            self.invalidate();
        }
        self.cached_depth = taps.depth();
        // The planner is put back only once its whole plan has run.
        let mut planner = self.take_planner()?;
        let mut readings = HashMap::new();
        for step in planner.plan(tree) {
            check_stop(stop)?;
            let read = self.runtime.run(&step, tree.pictures())?;
            let cells: Vec<_> = match step {
                Step::Decode(entries) => {
                    let nodes = entries.iter().filter(|entry| entry.read.is_some());
                    readings.extend(nodes.map(|entry| entry.node).zip(read));
                    entries.iter().map(|entry| entry.node).collect()
                }
                Step::Image { node, part, .. } => vec![node; part.cells as usize],
                _ => continue,
            };
            self.evaluated += cells.len() as u64;
            pools.record(&cells, &taps.layers, &self.runtime.take_hidden_states());
        }
        self.planner = Some(planner);
        Ok(Readings(readings))
    }
}

/// What was read at each node of a tree.
pub(super) struct Readings(HashMap<NodeId, Reading>);

impl Readings {
    pub fn at(&self, node: NodeId) -> &[(Token, f32)] {
        self.0.get(&node).map_or(&[], Vec::as_slice)
    }

    /// A finite log-probability.
    pub fn logprob(&self, node: NodeId, token: Token) -> Result<f64, Error> {
        match self.at(node).iter().find(|(read, _)| *read == token) {
            Some(&(_, value)) if !value.is_nan() => Ok(f64::from(value).clamp(LOWEST_LOGPROB, 0.0)),
            _ => Err(not_a_number()),
        }
    }
}

pub(super) fn not_a_number() -> Error {
    let message = "the model's output is not a number; its file may be damaged";
    Error::new(ErrorCode::InferenceFailed, message)
}
