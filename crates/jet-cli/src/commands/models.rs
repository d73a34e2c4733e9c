//! `jet models`: the named models, and what the cache and other programs hold.

use std::io::{self, Write};

use indicatif::DecimalBytes;
use jet_models::{ListedModel, Store};

use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object a model, with paths and exact sizes
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let store = Store::from_env()?;
    let models = store.list();
    let mut out = io::stdout().lock();
    if args.json {
        for model in &models {
            writeln!(out, "{}", serde_json::to_string(model)?)?;
        }
    } else {
        let width = models.iter().map(|model| model.name.len()).max().unwrap_or(0);
        let heading = ["NAME", "DOWNLOAD", "CACHED", "NOTES"].map(String::from);
        for [name, download, cached, notes] in [heading].into_iter().chain(models.iter().map(row)) {
            let line = format!("{name:width$}  {download:>10}  {cached:>10}  {notes}");
            writeln!(out, "{}", line.trim_end())?;
        }
        writeln!(out, "\nThe cache is {}. Set JET_HOME to move it.", store.home().display())?;
    }
    Ok(Outcome::Success)
}

fn row(model: &ListedModel) -> [String; 4] {
    let projector = model.cached_projector.as_ref().map_or(0, |file| file.bytes);
    let cached = match &model.cached {
        Some(file) => DecimalBytes(file.bytes + projector).to_string(),
        None => "-".into(),
    };
    let download = match model.held_by {
        Some(_) => "-".into(),
        None => DecimalBytes(model.download_bytes).to_string(),
    };
    let place = model.held_by.map(|program| match model.cached {
        Some(_) => format!("in {program}"),
        None => format!("converts from {program}"),
    });
    let about = Some(model.about.clone()).filter(|about| !about.is_empty());
    let notes: Vec<_> = about.into_iter().chain(place).chain(model.problem.clone()).collect();
    [model.name.clone(), download, cached, notes.join("; ")]
}
