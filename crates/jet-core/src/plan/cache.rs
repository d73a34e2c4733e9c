//! The planner's model of what each sequence holds.

use std::sync::Arc;

use super::{Leaf, Sequence, Symbol};

/// One evaluated symbol. Sequences that share it hold the same `Arc`, as they hold the same cells.
#[derive(Debug)]
pub(super) struct Cell {
    symbol: Symbol,
    /// The position that follows it.
    end: usize,
    /// Counts up over all cells ever made, so that the newest can be told from the rest.
    pub serial: usize,
}

#[derive(Debug, Default)]
struct Slot {
    cells: Vec<Arc<Cell>>,
    last_plan: usize,
    /// A recurrent state that was set aside to be forked from, and is never extended.
    is_checkpoint: bool,
    /// The plan that last asked for it to stay cached until the next plan.
    held_by: Option<usize>,
}

#[derive(Debug)]
pub(super) struct Cache {
    slots: Vec<Slot>,
    used_cells: usize,
    next_serial: usize,
    plan: usize,
}

impl Cache {
    pub fn new(sequences: usize) -> Self {
        let slots = (0..sequences).map(|_| Slot::default()).collect();
        Self { slots, used_cells: 0, next_serial: 0, plan: 0 }
    }

    pub fn begin_plan(&mut self) {
        self.plan += 1;
    }

    pub fn used_cells(&self) -> usize {
        self.used_cells
    }

    pub fn next_serial(&self) -> usize {
        self.next_serial
    }

    pub fn cells(&self, sequence: Sequence) -> &[Arc<Cell>] {
        &self.slots[sequence].cells
    }

    pub fn len(&self, sequence: Sequence) -> usize {
        self.cells(sequence).len()
    }

    /// The position that follows a sequence's first `length` symbols.
    pub fn position(&self, sequence: Sequence, length: usize) -> usize {
        self.cells(sequence)[..length].last().map_or(0, |cell| cell.end)
    }

    pub fn occupied(&self) -> impl Iterator<Item = Sequence> {
        (0..self.slots.len()).filter(|&sequence| self.len(sequence) > 0)
    }

    pub fn vacant(&self) -> Option<Sequence> {
        (0..self.slots.len()).find(|&sequence| self.len(sequence) == 0)
    }

    pub fn is_checkpoint(&self, sequence: Sequence) -> bool {
        self.slots[sequence].is_checkpoint
    }

    pub fn mark_checkpoint(&mut self, sequence: Sequence) {
        self.slots[sequence].is_checkpoint = true;
    }

    pub fn is_held(&self, sequence: Sequence) -> bool {
        self.slots[sequence].held_by.is_some()
    }

    /// Whether the last plan held the sequence, and this one has not yet gone on from it.
    pub fn awaits_resuming(&self, sequence: Sequence) -> bool {
        self.slots[sequence].held_by.is_some_and(|plan| plan != self.plan)
    }

    pub fn set_held(&mut self, sequence: Sequence, is_held: bool) {
        self.slots[sequence].held_by = is_held.then_some(self.plan);
    }

    /// Lets go of what was held for this plan.
    pub fn end_plan(&mut self) {
        for slot in &mut self.slots {
            slot.held_by.take_if(|plan| *plan != self.plan);
        }
    }

    pub fn touch(&mut self, sequence: Sequence) {
        self.slots[sequence].last_plan = self.plan;
    }

    /// Whether `ancestor` holds the very cells that `sequence` begins with.
    pub fn is_ancestor(&self, ancestor: Sequence, sequence: Sequence) -> bool {
        let last = self.cells(ancestor).last();
        last.zip(self.cells(sequence).get(self.len(ancestor).wrapping_sub(1)))
            .is_some_and(|(theirs, ours)| Arc::ptr_eq(theirs, ours))
    }

    /// The sequences that agree with the leaf on more than `beyond` symbols, each with the length
    /// of that agreement up to `most`.
    pub fn common_prefixes(
        &self,
        leaf: &Leaf,
        beyond: usize,
        most: usize,
    ) -> impl Iterator<Item = (Sequence, usize)> {
        self.occupied().filter_map(move |sequence| {
            let cells = self.cells(sequence);
            let most = most.min(cells.len());
            let agrees = |&depth: &usize| cells[depth].symbol == leaf.node(depth).symbol;
            // Most sequences differ from the leaf right here, so a long state need not be compared.
            if beyond >= most || !agrees(&beyond) {
                return None;
            }
            let length = (0..most).take_while(agrees).count();
            (length > beyond).then_some((sequence, length))
        })
    }

    /// The work that dropping a sequence might cause again, discounted by its age.
    pub fn retention_value(&self, sequence: Sequence) -> f64 {
        let slot = &self.slots[sequence];
        let lost = slot.cells.iter().rev();
        let lost = lost.take_while(|cell| slot.is_checkpoint || Arc::strong_count(cell) == 1);
        let cells: usize = lost.map(|cell| cell.symbol.cells()).sum();
        cells as f64 / (1 + self.plan - slot.last_plan) as f64
    }

    pub fn push(&mut self, sequence: Sequence, symbol: Symbol) {
        let end = self.position(sequence, self.len(sequence)) + symbol.positions();
        self.slots[sequence].cells.push(Arc::new(Cell { symbol, end, serial: self.next_serial }));
        self.next_serial += 1;
        self.used_cells += symbol.cells();
    }

    pub fn share(&mut self, from: Sequence, to: Sequence, length: usize) {
        self.slots[to].cells = self.cells(from)[..length].to_vec();
        self.touch(to);
    }

    pub fn truncate(&mut self, sequence: Sequence, length: usize) {
        let slot = &mut self.slots[sequence];
        let freed = slot.cells.drain(length..).filter_map(Arc::into_inner);
        self.used_cells -= freed.map(|cell| cell.symbol.cells()).sum::<usize>();
        (slot.is_checkpoint, slot.held_by) = (false, None);
    }
}
