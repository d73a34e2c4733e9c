//! Which rows a filter gives, with their context, and when it has seen enough.

use std::collections::VecDeque;

use jet_core::Answer;

use crate::agreement::Agreement;
use crate::error::Result;
use crate::found::{Excerpt, Found};

/// Which rows [`Job::filter`](crate::Job::filter) keeps. By default, those that get a yes or any tag.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FilterOptions {
    /// The options, levels or tags that keep a row. A choice and a scale need at least one.
    pub keep: Vec<String>,
    /// The least probability that counts; by default 0.5, or that of the likeliest option or level.
    pub threshold: Option<f64>,
    /// Whether to keep the other rows instead. A row that fails is never kept.
    pub invert: bool,
    /// The rows to give around each one that is kept.
    pub context: Option<Context>,
    /// The most rows that are kept of each input, or of each file of a folder whose text is split.
    pub max_count: Option<u64>,
    /// Whether to go on to the next file once a row is kept.
    pub first_of_each_file: bool,
    /// Whether to end once a row is kept.
    pub stops_at_first: bool,
    /// Lets heads judge most of the rows of large files or folders. The filter cannot then end early.
    pub agreement: Option<Agreement>,
}

/// A number of rows on either side of one. Among lines, blank ones count too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    /// The rows before it.
    pub before: usize,
    /// The rows after it.
    pub after: usize,
}

/// What a search goes on to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Next {
    Row,
    File,
    /// In a folder whose text is split, each file counts as one.
    Input,
    Stop,
}

/// It takes each row in turn, and follows grep.
pub(crate) struct Selection<'a> {
    options: &'a FilterOptions,
    /// In all, and of the rows that `max_count` counts together.
    pub kept: u64,
    counted: u64,
    /// The last rows that were not given. One that failed keeps its place, but is never given.
    before: VecDeque<Option<Excerpt>>,
    after: usize,
    /// Whether rows have been left out since the last that was given.
    has_gap: bool,
}

impl<'a> Selection<'a> {
    pub fn new(options: &'a FilterOptions) -> Self {
        Self { options, kept: 0, counted: 0, before: VecDeque::new(), after: 0, has_gap: false }
    }

    /// Context never reaches into another file.
    pub fn begin_file(&mut self, counts_anew: bool) {
        self.before.clear();
        (self.after, self.has_gap) = (0, true);
        if counts_anew {
            self.counted = 0;
        }
    }

    pub fn is_full(&self) -> bool {
        self.options.max_count.is_some_and(|most| self.counted >= most)
    }

    /// Takes a row that has the wanted answer.
    pub fn keep(
        &mut self,
        (row, value, answer): (Excerpt, f64, Answer),
        mut found: impl FnMut(Found) -> Result<()>,
    ) -> Result<Next> {
        if self.is_full() {
            return self.pass(Some(row), found);
        }
        if std::mem::take(&mut self.has_gap) && self.kept > 0 && self.options.context.is_some() {
            found(Found::Gap)?;
        }
        self.before.drain(..).flatten().map(Found::Context).try_for_each(&mut found)?;
        found(Found::Row { row, value, answer })?;
        (self.kept, self.counted) = (self.kept + 1, self.counted + 1);
        self.after = self.options.context.map_or(0, |context| context.after);
        Ok(match self.options {
            FilterOptions { stops_at_first: true, .. } => Next::Stop,
            _ if self.is_full() && self.after == 0 => Next::Input,
            FilterOptions { first_of_each_file: true, .. } => Next::File,
            _ => Next::Row,
        })
    }

    /// Takes any other row, or None for one that failed.
    pub fn pass(
        &mut self,
        row: Option<Excerpt>,
        found: impl FnMut(Found) -> Result<()>,
    ) -> Result<Next> {
        if self.after > 0 {
            self.after -= 1;
            row.into_iter().map(Found::Context).try_for_each(found)?;
        } else {
            self.before.push_back(row);
            if self.before.len() > self.options.context.map_or(0, |context| context.before) {
                self.before.pop_front();
                self.has_gap = true;
            }
        }
        Ok(if self.is_full() && self.after == 0 { Next::Input } else { Next::Row })
    }
}
