//! Checks that an earlier run's output can be continued by this one.

use std::fs::File;
use std::io;

use serde::Serialize;
use serde_json::{Value, json};

use super::finished::{Finished, match_finished};
use super::sidecar::{Sidecar, cannot_continue};
use crate::faults::phrase_of;
use crate::images::ImageLoader;
use crate::input::Input;
use crate::output::RowEncoder;

/// What an earlier run left behind.
pub struct Earlier {
    pub finished: Finished,
    /// With the records of the finished rows.
    pub sidecar: Sidecar,
}

impl Earlier {
    /// Checks all that needs no model, and takes the finished rows from the `input`.
    pub fn check(
        (output, mut sidecar): (&File, Sidecar),
        now: &Sidecar,
        encoder: &RowEncoder,
        input: &mut Input,
        loader: &ImageLoader,
    ) -> io::Result<Self> {
        refuse_differences(&sidecar.files, &now.files)?;
        if !sidecar.had_projector() {
            input.leave_out_images();
        }
        let rows = std::iter::from_fn(|| input.read_row());
        let finished = match_finished(output, encoder, rows, loader, &mut sidecar.rows)
            .map_err(|cause| cannot_continue(phrase_of(cause)))?;
        sidecar.finished = None;
        Ok(Self { finished, sidecar })
    }

    pub fn check_engine(&self, now: &Sidecar) -> io::Result<()> {
        refuse_differences(&self.sidecar.engine, &now.engine)
    }
}

/// A setting that is absent counts as null, so that a later release can add optional ones.
fn refuse_differences<T: Serialize>(then: &T, now: &T) -> io::Result<()> {
    let [then, now] = &[then, now].map(|it| json!(it).as_object().cloned().unwrap_or_default());
    let names = then.keys().chain(now.keys().filter(|name| !then.contains_key(*name)));
    let describe = |name: &String| {
        let [before, after] = [then, now].map(|side| side.get(name).unwrap_or(&Value::Null));
        let is_readable = !before.is_null() && before.to_string().len() <= 40;
        let was = if is_readable { format!(" (it was {before})") } else { String::new() };
        (before != after).then(|| format!("{}{was}", name.replace('_', " ")))
    };
    let differences: Vec<_> = names.filter_map(describe).collect();
    if differences.is_empty() {
        return Ok(());
    }
    let differences = differences.join(", ");
    Err(cannot_continue(format!(
        "this run differs from the one that wrote it in: {differences}; run as before"
    )))
}
