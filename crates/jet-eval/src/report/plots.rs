//! The geometry of the page's plots, in the units of their SVG view boxes.

use serde::Serialize;

use super::{percent, with_interval};
use crate::decision::excerpt;
use crate::evaluation::Confusion;
use crate::metrics::{Bin, Cut, Metrics};

/// The size of a plot's data area. The template draws its axes to match.
const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 240.0;
/// More points than this would not show.
const CURVE_POINTS: usize = 600;
/// The most keys for which each cell of the confusion matrix has room for its count.
const ROOMY_KEYS: usize = 12;

fn x(share: f64) -> String {
    format!("{:.1}", share * WIDTH)
}

fn y(share: f64) -> String {
    format!("{:.1}", (1.0 - share) * HEIGHT)
}

#[derive(Serialize)]
pub(super) struct Dot {
    x: String,
    y: String,
    y_low: String,
    y_high: String,
    radius: String,
    title: String,
}

pub(super) fn reliability(metrics: &Metrics) -> Vec<Dot> {
    let dot = |bin: &Bin| Dot {
        x: x(bin.mean_weight),
        y: y(bin.accuracy.value),
        y_low: y(bin.accuracy.low),
        y_high: y(bin.accuracy.high),
        radius: format!("{:.1}", 2.0 + 8.0 * (bin.rows as f64 / metrics.rows as f64).sqrt()),
        title: format!(
            "{} rows with mean top weight {:.2}: accuracy {}",
            bin.rows,
            bin.mean_weight,
            with_interval(bin.accuracy)
        ),
    };
    metrics.reliability.iter().map(dot).collect()
}

#[derive(Serialize)]
pub(super) struct Risk {
    points: String,
    /// The labels of the vertical axis, bottom first.
    ticks: Vec<String>,
    allowed_y: String,
    chosen: Option<[String; 2]>,
}

pub(super) fn risk(metrics: &Metrics, error_rate: f64) -> Option<Risk> {
    let cuts = Some(&metrics.cuts).filter(|cuts| !cuts.is_empty())?;
    let worst = cuts.iter().map(|cut| cut.error.value).fold(error_rate, f64::max);
    let top = [0.1, 0.2, 0.4, 0.6, 0.8].into_iter().find(|&top| worst <= top).unwrap_or(1.0);
    let place = |cut: &Cut| [x(cut.share), y(cut.error.value / top)];
    // From the end, so that full coverage is always drawn.
    let shown = cuts.iter().rev().step_by(cuts.len().div_ceil(CURVE_POINTS));
    let start = [x(0.0), y(cuts[0].error.value / top)];
    Some(Risk {
        points: shown.map(place).chain([start]).map(|p| p.join(",")).collect::<Vec<_>>().join(" "),
        ticks: (0..=4).map(|tick| percent(top * f64::from(tick) / 4.0)).collect(),
        allowed_y: y(error_rate / top),
        chosen: metrics.automatic.as_ref().map(place),
    })
}

#[derive(Serialize)]
pub(super) struct Matrix {
    keys: Vec<String>,
    roomy: bool,
    /// Whether the keys below the cells fit without being turned.
    upright: bool,
    /// The side of one cell and of all together, then the room beside and below them.
    cell: usize,
    side: usize,
    margin: usize,
    foot: usize,
    cells: Vec<Cell>,
}

#[derive(Serialize)]
struct Cell {
    x: usize,
    y: usize,
    rows: usize,
    right: bool,
    opacity: String,
    title: String,
}

pub(super) fn matrix(confusion: &Confusion) -> Matrix {
    let roomy = confusion.keys.len() <= ROOMY_KEYS;
    let (cell, key_length, letter_width) =
        if roomy { ((240 / confusion.keys.len()).clamp(30, 90), 16, 7) } else { (10, 36, 5) };
    let keys: Vec<_> = confusion.keys.iter().map(|key| excerpt(key, key_length)).collect();
    let mut labelled = vec![0; keys.len()];
    confusion.cells.iter().for_each(|count| labelled[count.expected] += count.rows);
    let strongest = if roomy { 0.55 } else { 0.85 };
    let cells = confusion.cells.iter().map(|count| {
        let share = count.rows as f64 / labelled[count.expected] as f64;
        let [expected, answered] =
            [count.expected, count.answered].map(|i| excerpt(&confusion.keys[i], 80));
        Cell {
            x: count.answered * cell,
            y: count.expected * cell,
            rows: count.rows,
            right: count.expected == count.answered,
            opacity: format!("{:.2}", 0.12 + strongest * share),
            title: format!("expected {expected}, answered {answered}: {}", count.rows),
        }
    });
    let longest = keys.iter().map(|key| key.chars().count()).max().unwrap_or(0);
    let upright = longest * letter_width < cell;
    let margin = 30 + longest * letter_width;
    Matrix {
        cells: cells.collect(),
        side: keys.len() * cell,
        margin,
        foot: if upright { 42 } else { margin },
        upright,
        keys,
        roomy,
        cell,
    }
}
