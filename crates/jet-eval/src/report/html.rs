//! What the template of the report page is given. Tera escapes every value that goes into it. The
//! plots are in the units of their SVG view boxes.

use itertools::Itertools;
use serde_json::{Value, json};
use tera::{Context, Tera};

use super::{percent, with_interval};
use crate::Evaluation;
use crate::evaluation::{Confusion, ConfusionCell};
use crate::metrics::{Bin, Cut, Metrics};
use crate::text::excerpt;

/// The size of a plot's data area. The template draws its axes to match.
const WIDTH: f64 = 300.0;
const HEIGHT: f64 = 240.0;
/// More points than this would not show.
const CURVE_POINTS: usize = 600;
/// The most keys for which each cell of the confusion matrix has room for its count.
const ROOMY_KEYS: usize = 12;

impl Evaluation {
    /// One HTML page that loads nothing and runs no script.
    pub fn to_html(&self) -> Result<String, tera::Error> {
        let questions = self.questions.iter().map(|(id, result)| {
            json!({
                "id": id,
                "type": result.kind,
                "instructions": result.instructions,
                "reliability": reliability(&result.metrics),
                "risk": risk(&result.metrics, self.error_rate),
                "matrix": matrix(&result.confusion),
                "mistakes": result.mistakes,
            })
        });
        let page = json!({
            "style": include_str!("page.css"),
            "headline": self.headline(),
            "error_rate": percent(self.error_rate),
            "tables": self.tables(),
            "questions": questions.collect_vec(),
        });
        Tera::one_off(include_str!("page.html"), &Context::from_serialize(&page)?, true)
    }
}

fn x(share: f64) -> String {
    format!("{:.1}", share * WIDTH)
}

fn y(share: f64) -> String {
    format!("{:.1}", (1.0 - share) * HEIGHT)
}

fn reliability(metrics: &Metrics) -> Value {
    let dot = |&Bin { rows, mean_probability: mean, accuracy }| {
        let shown = with_interval(accuracy);
        json!({
            "x": x(mean),
            "y": y(accuracy.value),
            "y_low": y(accuracy.low),
            "y_high": y(accuracy.high),
            "radius": format!("{:.1}", 2.0 + 8.0 * (rows as f64 / metrics.rows as f64).sqrt()),
            "title": format!("{rows} rows with mean top probability {mean:.2}: accuracy {shown}"),
        })
    };
    metrics.reliability.iter().map(dot).collect()
}

fn risk(Metrics { cuts, automatic, .. }: &Metrics, error_rate: f64) -> Option<Value> {
    let worst = cuts.iter().map(|cut| cut.error.value).fold(error_rate, f64::max);
    let top = [0.1, 0.2, 0.4, 0.6, 0.8].into_iter().find(|&top| worst <= top).unwrap_or(1.0);
    let place = |cut: &Cut| [x(cut.share), y(cut.error.value / top)];
    let start = [x(0.0), y(cuts.first()?.error.value / top)];
    // From the end, so that full coverage is always drawn.
    let shown = cuts.iter().rev().step_by(cuts.len().div_ceil(CURVE_POINTS));
    Some(json!({
        "points": shown.map(place).chain([start]).map(|point| point.join(",")).join(" "),
        "ticks": (0..=4).map(|tick| percent(top * f64::from(tick) / 4.0)).collect_vec(),
        "allowed_y": y(error_rate / top),
        "chosen": automatic.as_ref().map(place),
    }))
}

fn matrix(Confusion { keys, cells, recall }: &Confusion) -> Value {
    let roomy = keys.len() <= ROOMY_KEYS;
    let (cell, key_length, letter_width, strongest) =
        if roomy { ((240 / keys.len()).clamp(30, 90), 16, 7, 0.55) } else { (10, 36, 5, 0.85) };
    let drawn = |&ConfusionCell { expected, answered, rows }| {
        let share = rows as f64 / recall.0[&expected].rows as f64;
        let [label, answer] = [expected, answered].map(|key| excerpt(&keys[key], 80));
        json!({
            "x": answered * cell,
            "y": expected * cell,
            "rows": rows,
            "right": expected == answered,
            "opacity": format!("{:.2}", 0.12 + strongest * share),
            "title": format!("expected {label}, answered {answer}: {rows}"),
        })
    };
    let names = keys.iter().map(|key| excerpt(key, key_length)).collect_vec();
    let longest = letter_width * names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    // Whether the keys below the cells fit without being turned.
    let upright = longest < cell;
    json!({
        "keys": names,
        "cells": cells.iter().map(drawn).collect_vec(),
        "roomy": roomy,
        "upright": upright,
        // The side of one cell and of all together, then the room beside and below them.
        "cell": cell,
        "side": keys.len() * cell,
        "margin": 30 + longest,
        "foot": if upright { 42 } else { 30 + longest },
    })
}
