//! Estimated shares, as JSON and as bars.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::text::excerpt;

const BAR_CELLS: usize = 40;
const LONGEST_NAME: usize = 30;

/// How common each answer is. It serialises to what `jet estimate --json` prints, and displays as bars.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Shares {
    /// The rows that the shares are of.
    pub rows: usize,
    /// Those of them that the model answered.
    pub judged: usize,
    /// Those that have a label. With none, the shares are the model's opinion.
    pub labelled: usize,
    /// By `yes` and `no`, or by option, level or tag.
    pub shares: IndexMap<String, Share>,
    /// If the labels are too few for the margin, about how many more it takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels_needed: Option<usize>,
    /// Whether the model's answers show that the labelled rows are no random sample.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub labelled_rows_differ: bool,
    /// The same for each group, by its name.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub groups: IndexMap<String, Shares>,
    /// The rows that could not be read or judged, and are left out.
    #[serde(skip)]
    pub failed: usize,
}

/// A share from 0 to 1, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Share {
    /// The best estimate.
    pub share: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Shares {
    /// What a reader must know of the figures, in sentences.
    pub fn notes(&self) -> Vec<String> {
        let Self { rows, labelled, labels_needed, groups, .. } = self;
        let named = |has: fn(&Self) -> bool| {
            groups.iter().filter(|(_, it)| has(it)).map(|(name, _)| format!("{name:?}")).join(", ")
        };
        let basis: &[&str] = match labelled {
            0 => &[
                "These shares are the model's opinion: the intervals allow for sampling, but not for its mistakes.",
                "Label about 100 random rows to correct for those.",
            ],
            _ if labelled == rows => {
                &["Every row has a label, so these are the labels' own shares."]
            }
            _ => &[
                "The labels correct for the model's mistakes, if the labelled rows are a random sample.",
            ],
        };
        let mut notes = basis.iter().map(ToString::to_string).collect_vec();
        if self.labelled_rows_differ || groups.values().any(|it| it.labelled_rows_differ) {
            let doubt =
                "They do not look like one: the model answers them otherwise than the other rows.";
            notes.push(format!("{doubt} Do not rely on these shares."));
        }
        let unlabelled = named(|it| it.labelled == 0);
        if *labelled > 0 && !unlabelled.is_empty() {
            notes.push(format!(
                "With no label, these groups have the model's opinion: {unlabelled}."
            ));
        }
        notes.extend(
            labels_needed
                .map(|more| format!("To meet the margin, label about {more} more random rows.")),
        );
        let short = groups
            .iter()
            .filter_map(|(name, it)| Some(format!("{} in {name:?}", it.labels_needed?)));
        let short = short.collect_vec().join(", ");
        if !short.is_empty() {
            notes.push(format!(
                "To meet the margin in each group, label more random rows: about {short}."
            ));
        }
        notes
    }

    fn write_bars(&self, out: &mut fmt::Formatter, title: &str) -> fmt::Result {
        let Self { rows, judged, labelled, shares, .. } = self;
        writeln!(out, "{title}{rows} rows, {judged} judged, {labelled} labelled")?;
        let names = shares.keys().map(|name| excerpt(name, LONGEST_NAME)).collect_vec();
        let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        for (name, it) in names.iter().zip(shares.values()) {
            let [share, low, high] = [it.share, it.low, it.high].map(|it| 100.0 * it);
            let interval = format!("({low:.1}–{high:.1})");
            writeln!(out, "{name:width$} {share:5.1}% {interval:13} {}", it.bar())?;
        }
        writeln!(out)
    }
}

impl Share {
    /// Solid up to the interval, dark from there to the share, and light to the interval's end.
    fn bar(self) -> String {
        let ends = [(self.low, '█'), (self.share, '▓'), (self.high, '░')];
        let cell =
            |at: usize| ends.iter().find(|(end, _)| at as f64 + 0.5 < end * BAR_CELLS as f64);
        (0..BAR_CELLS).map(|at| cell(at).map_or('·', |it| it.1)).collect()
    }
}

impl fmt::Display for Shares {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write_bars(out, if self.groups.is_empty() { "" } else { "All: " })?;
        for (name, group) in &self.groups {
            group.write_bars(out, &format!("{name:?}: "))?;
        }
        writeln!(out, "Ranges are 95% intervals.")?;
        self.notes().iter().try_for_each(|note| writeln!(out, "{note}"))
    }
}
