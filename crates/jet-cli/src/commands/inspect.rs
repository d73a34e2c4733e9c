//! `jet inspect`.

use std::io::{self, Write};

use anyhow::ensure;
use indicatif::HumanBytes;
use jet_models::{ModelSpec, Store};
use jet_workflows::{EngineConfig, describe_machine, describe_model};
use serde_json::{Value, json};

use crate::flags::EngineFlags;
use crate::outcome::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The same as --model; with no model, only this machine is described
    #[arg(value_name = "MODEL", conflicts_with_all = ["model", "model_path"])]
    name: Option<String>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    engine: EngineFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let has_model = args.name.is_some() || args.engine.names_model();
    let config = args.name.into_iter().fold(args.engine.config(), EngineConfig::model);
    let model = has_model.then(|| inspect_without_download(config)).transpose()?;
    let report = json!({"model": model, "machine": describe_machine()?});
    let mut stdout = io::stdout().lock();
    if args.json {
        writeln!(stdout, "{report}")?;
    } else {
        write_fields(&mut stdout, &report, 0)?;
    }
    Ok(Outcome::Success)
}

fn inspect_without_download(mut config: EngineConfig) -> anyhow::Result<Value> {
    if config.model_path.is_none() {
        let name = &config.model;
        let (store, spec) = (Store::from_env()?, ModelSpec::parse(name)?);
        ensure!(
            store.is_cached(&spec, false)?,
            "{name} is not in the cache, and inspect never downloads; run `jet pull {name}`"
        );
        config.vision = store.is_cached(&spec, true)?;
    }
    Ok(describe_model(&config)?)
}

/// Prints the JSON report for a person, so that the two forms cannot drift apart.
fn write_fields(out: &mut impl Write, object: &Value, indent: usize) -> io::Result<()> {
    for (name, value) in object.as_object().into_iter().flatten().filter(|(_, v)| !v.is_null()) {
        let label = format!("{:indent$}{}", "", name.replace('_', " "));
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        if items.first().is_some_and(Value::is_object) {
            for item in items {
                writeln!(out, "{label}")?;
                write_fields(out, item, indent + 2)?;
            }
        } else {
            let texts: Vec<_> = items.iter().map(|item| describe(name, item)).collect();
            let text = if texts.is_empty() { "none".into() } else { texts.join(", ") };
            writeln!(out, "{label:26}{text}")?;
        }
    }
    Ok(())
}

fn describe(name: &str, value: &Value) -> String {
    match (value, value.as_u64()) {
        (_, Some(bytes)) if name.contains("bytes") => HumanBytes(bytes).to_string(),
        (Value::Bool(is_so), _) => if *is_so { "yes" } else { "no" }.into(),
        (Value::String(text), _) => text.clone(),
        _ => value.to_string(),
    }
}
