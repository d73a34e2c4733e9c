//! A runtime whose predictions hash a sequence's history, and which fails on any broken rule.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::{Entry, Limits, Picture, Read, Reading, Runtime, Step, Symbol, Taps, Token};
use crate::{Error, ErrorCode};

pub const VOCABULARY: Token = 5;

/// The log-probability of `token` after `history`.
pub fn logprob(history: &[Symbol], token: Token) -> f32 {
    let logit = |token: Token| {
        let mut hasher = DefaultHasher::new();
        (history, token).hash(&mut hasher);
        (hasher.finish() % 1000) as f32 / 100.0
    };
    logit(token) - (0..VOCABULARY).map(|token| logit(token).exp()).sum::<f32>().ln()
}

/// The state of each cell of the last symbol of `history`, after so many layers.
pub fn hidden_state(history: &[Symbol], layer: usize) -> [f32; 2] {
    [0, 1].map(|place| logprob(history, (2 * layer + place) as Token))
}

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    id: usize,
    depth: usize,
    symbol: Symbol,
    position: usize,
}

pub struct Fake {
    limits: Limits,
    sequences: Vec<Vec<Cell>>,
    pub saved: Vec<Vec<Symbol>>,
    /// Cells evaluated so far.
    pub evaluated: usize,
    pub decodes: usize,
    /// Makes every decode that holds this token fail.
    pub poison: Option<Token>,
    taps: Taps,
    hidden: Vec<Vec<f32>>,
}

impl Fake {
    pub fn new(limits: Limits) -> Self {
        let sequences = vec![Vec::new(); limits.sequences];
        let (saved, taps, hidden) = Default::default();
        Self { limits, sequences, saved, evaluated: 0, decodes: 0, poison: None, taps, hidden }
    }

    pub fn occupied(&self) -> usize {
        self.sequences.iter().filter(|cells| !cells.is_empty()).count()
    }

    fn history(&self, sequence: usize) -> Vec<Symbol> {
        self.sequences[sequence].iter().map(|cell| cell.symbol).collect()
    }

    fn end(&self, sequence: usize) -> usize {
        self.sequences[sequence].last().map_or(0, |cell| cell.position + cell.symbol.positions())
    }

    fn append(&mut self, sequences: &[usize], symbol: Symbol, position: usize) {
        assert!(self.limits.can_roll_back || sequences.len() == 1, "a shared recurrent token");
        let before = self.sequences[sequences[0]].clone();
        let depth = self.taps.depth().unwrap_or(usize::MAX);
        assert!(before.iter().all(|cell| cell.depth >= depth), "a pass deeper than its cache");
        for &sequence in sequences {
            assert!(self.sequences[sequence] == before, "coupled sequences have diverged");
            assert_eq!(self.end(sequence), position);
            self.sequences[sequence].push(Cell { id: self.evaluated, depth, symbol, position });
        }
        let history = self.history(sequences[0]);
        for (states, &layer) in self.hidden.iter_mut().zip(&self.taps.layers) {
            states.extend(hidden_state(&history, layer).repeat(symbol.cells()));
        }
        self.evaluated += symbol.cells();
        let live: HashSet<_> = self.sequences.iter().flatten().map(|c| (c.id, c.symbol)).collect();
        assert!(live.iter().map(|(_, symbol)| symbol.cells()).sum::<usize>() <= self.limits.cells);
    }

    fn decode(&mut self, entries: &[Entry]) -> Vec<Reading> {
        assert!((1..=self.limits.batch_tokens).contains(&entries.len()));
        self.decodes += 1;
        let mut readings = Vec::new();
        for entry in entries {
            self.append(&entry.sequences, Symbol::Token(entry.token), entry.position);
            let history = self.history(entry.sequences[0]);
            let read = |token| (token, logprob(&history, token));
            readings.extend(entry.read.as_ref().map(|wanted| match wanted {
                Read::Tokens(tokens) => tokens.iter().copied().map(read).collect(),
                Read::Head => (0..VOCABULARY).map(read).collect(),
                Read::Likeliest(count) => {
                    let mut all: Reading = (0..VOCABULARY).map(read).collect();
                    all.sort_by(|a, b| b.1.total_cmp(&a.1));
                    all.into_iter().take(*count).collect()
                }
            }));
        }
        assert!(readings.is_empty() || !self.taps.ends_pass, "a reading from a short pass");
        assert!(readings.len() <= self.limits.output_rows);
        readings
    }
}

impl Runtime for Fake {
    fn reset(&mut self, cells: usize) -> Result<Limits, Error> {
        self.limits.cells = cells;
        self.sequences.iter_mut().for_each(Vec::clear);
        self.saved.clear();
        Ok(self.limits)
    }

    fn run(&mut self, step: &Step, _: &[Arc<dyn Picture>]) -> Result<Vec<Reading>, Error> {
        let can_roll_back = self.limits.can_roll_back;
        self.hidden = vec![Vec::new(); self.taps.layers.len()];
        match *step {
            Step::Decode(ref entries) => {
                let readings = self.decode(entries);
                if entries.iter().any(|entry| Some(entry.token) == self.poison) {
                    return Err(Error::new(ErrorCode::InferenceFailed, "poisoned"));
                }
                return Ok(readings);
            }
            Step::Image { sequence, position, part, .. } => {
                self.append(&[sequence], Symbol::Image(part), position);
            }
            Step::Fork { from, to, end } => {
                assert!(self.sequences[to].is_empty());
                assert!(end == self.end(from) || (can_roll_back && end < self.end(from)));
                self.sequences[to] = self.sequences[from].clone();
                self.sequences[to].retain(|cell| cell.position < end);
            }
            Step::Truncate { sequence, end } => {
                assert!(can_roll_back || end == 0);
                self.sequences[sequence].retain(|cell| cell.position < end);
            }
            Step::Save { sequence } => self.saved.push(self.history(sequence)),
            Step::Restore { sequence, end } => {
                self.sequences[sequence].retain(|cell| cell.position < end);
                assert_eq!(Some(&self.history(sequence)), self.saved.last());
            }
            Step::Discard => assert!(self.saved.pop().is_some()),
        }
        Ok(Vec::new())
    }

    fn set_taps(&mut self, taps: &Taps) -> bool {
        self.taps = taps.clone();
        true
    }

    fn take_hidden_states(&mut self) -> Vec<Vec<f32>> {
        std::mem::take(&mut self.hidden)
    }
}
