//! Packs tokens into decodes, and finds them sequences and cells.

use super::{Cache, Entry, Leaf, Limits, Sequence, Step, Symbol};

/// How many finished sequences stay cached. Attention spans every cell up to the last in use, so
/// each one that is kept slows all later tokens a little.
const RETAINED_SEQUENCES: usize = 8;

/// A sequence and how many of its symbols to start from.
pub(super) type Source = Option<(Sequence, usize)>;

/// A plan under construction. The cache already counts the open batch's tokens; steps that are
/// emitted while it is open run before it.
pub(super) struct Builder<'a> {
    limits: Limits,
    pub cache: &'a mut Cache,
    /// Sequences that must not be dropped.
    pub pinned: Vec<Sequence>,
    steps: Vec<Step>,
    batch: Vec<Entry>,
    batch_rows: usize,
}

impl<'a> Builder<'a> {
    pub fn new(limits: Limits, cache: &'a mut Cache) -> Self {
        cache.begin_plan();
        let (pinned, steps, batch) = Default::default();
        Self { limits, cache, pinned, steps, batch, batch_rows: 0 }
    }

    pub fn finish(mut self) -> Vec<Step> {
        self.flush();
        self.cache.end_plan();
        self.trim(None);
        self.steps
    }

    pub fn emit(&mut self, step: Step) {
        self.steps.push(step);
    }

    /// Closes the open batch.
    pub fn flush(&mut self) {
        if !self.batch.is_empty() {
            self.steps.push(Step::Decode(std::mem::take(&mut self.batch)));
            self.batch_rows = 0;
        }
    }

    /// Adds the leaf's node at `depth` to the end of a sequence.
    pub fn append(&mut self, sequence: Sequence, leaf: &Leaf, depth: usize) {
        let node = leaf.node(depth);
        let position = self.cache.position(sequence, depth);
        match node.symbol {
            Symbol::Image(part) => {
                self.flush();
                self.emit(Step::Image { node: leaf.path[depth], sequence, position, part });
            }
            Symbol::Token(token) => {
                let rows = usize::from(node.read.is_some());
                if self.batch.len() == self.limits.batch_tokens
                    || self.batch_rows + rows > self.limits.output_rows
                {
                    self.flush();
                    self.trim(Some(sequence));
                }
                self.batch_rows += rows;
                let (sequences, read) = (vec![sequence], node.read.clone());
                self.batch.push(Entry { node: leaf.path[depth], token, position, sequences, read });
            }
        }
        self.cache.push(sequence, node.symbol);
    }

    /// Frees `cells` cells, keeping the part of the source that will be built on.
    pub fn make_room(&mut self, cells: usize, source: Source) {
        let spare = source.map(|(sequence, _)| sequence);
        while self.cache.used_cells() + cells > self.limits.cells {
            if self.evict(|_, sequence| Some(sequence) == spare).is_none() {
                if let Some((sequence, length)) = source {
                    self.truncate(sequence, length);
                }
                return;
            }
        }
    }

    /// A sequence of its own that starts as the source does.
    pub fn branch(&mut self, source: Source) -> Sequence {
        let spare = source.map(|(sequence, _)| sequence);
        let sequence = self
            .acquire(|_, sequence| Some(sequence) == spare)
            .expect("there are two sequences, and one is always left unpinned");
        if let Some((source, length)) = source {
            self.fork(source, sequence, length);
        }
        sequence
    }

    /// An empty sequence. If there is none, the least valuable one that is not `spare` is evicted.
    pub fn acquire(&mut self, spare: impl Fn(&Cache, Sequence) -> bool) -> Option<Sequence> {
        self.cache.vacant().or_else(|| self.evict(spare))
    }

    /// Lets the empty sequence `to` share a prefix of `from`. What is already evaluated is forked,
    /// and what waits in the open batch is tagged with both.
    pub fn fork(&mut self, from: Sequence, to: Sequence, length: usize) {
        let first_open = self.first_open_serial();
        let cells = &self.cache.cells(from)[..length];
        let evaluated = cells.partition_point(|cell| cell.serial < first_open);
        for cell in &cells[evaluated..] {
            self.batch[cell.serial - first_open].sequences.push(to);
        }
        if evaluated > 0 {
            self.emit(Step::Fork { from, to, end: self.cache.position(from, evaluated) });
        }
        self.cache.share(from, to, length);
    }

    fn first_open_serial(&self) -> usize {
        self.cache.next_serial() - self.batch.len()
    }

    fn is_in_open_batch(&self, sequence: Sequence) -> bool {
        self.cache
            .cells(sequence)
            .last()
            .is_some_and(|cell| cell.serial >= self.first_open_serial())
    }

    pub fn truncate(&mut self, sequence: Sequence, length: usize) {
        if length == self.cache.len(sequence) {
            return;
        }
        if self.is_in_open_batch(sequence) {
            self.flush();
        }
        self.emit(Step::Truncate { sequence, end: self.cache.position(sequence, length) });
        self.cache.truncate(sequence, length);
    }

    /// Empties the least valuable sequence. Held ones go last. Those in the open batch go next to
    /// last, since evicting one closes the batch.
    fn evict(&mut self, spare: impl Fn(&Cache, Sequence) -> bool) -> Option<Sequence> {
        let cache = &*self.cache;
        let rank = |sequence| (cache.is_held(sequence), self.is_in_open_batch(sequence));
        let (_, _, victim) = cache
            .occupied()
            .filter(|sequence| !self.pinned.contains(sequence) && !spare(cache, *sequence))
            .map(|sequence| (rank(sequence), cache.retention_value(sequence), sequence))
            .min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
        self.truncate(victim, 0);
        Some(victim)
    }

    fn trim(&mut self, working: Option<Sequence>) {
        let finished = |cache: &Cache| cache.occupied().filter(|&it| !cache.is_held(it)).count();
        while finished(self.cache) > RETAINED_SEQUENCES
            && self.evict(|_, sequence| Some(sequence) == working).is_some()
        {}
    }
}
