//! The flag that has a running server answer, and the key that both ends read.

use std::env::{self, VarError};

use anyhow::{bail, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command};
use jet_workflows::Job;

use super::{EngineFlags, ImageFlags};

const KEY_VARIABLE: &str = "JET_API_KEY";
/// Beside the engine's and the images', the flags that need a model in this process.
const LOCAL_FLAGS: [&str; 4] = ["agreement", "stats", "batch_requests", "no_preparation_pipeline"];

#[derive(clap::Args)]
pub struct ServerFlag {
    /// Have a running `jet serve` answer, with its own model and settings; JET_API_KEY holds any key
    #[arg(long, value_name = "URL", env = "JET_SERVER", hide_env_values = true)]
    #[arg(help_heading = "Model")]
    server: Option<String>,
}

impl ServerFlag {
    pub fn apply(&self, job: Job) -> anyhow::Result<Job> {
        let Some(url) = self.server.as_ref().filter(|url| !url.is_empty()) else { return Ok(job) };
        Ok(job.on_server(url, api_key()?.as_deref())?)
    }

    /// Refuses a subcommand's flags that its server would not follow. clap's own conflicts would blame
    /// `--server` for the variable.
    pub fn check(matches: &ArgMatches) -> anyhow::Result<()> {
        let Ok(Some(url)) = matches.try_get_one::<String>("server") else { return Ok(()) };
        let is_given = |id: &str| {
            matches.ids().any(|it| it == id)
                && matches.value_source(id) == Some(ValueSource::CommandLine)
        };
        let source = if is_given("server") { "--server" } else { "JET_SERVER" };
        // A script whose variable is missing must not load a model in silence.
        ensure!(!url.is_empty() || !is_given("server"), "--server is empty");
        // Saved answers need no model at all.
        if url.is_empty() || is_given("answers") {
            return Ok(());
        }
        let of_engine = ImageFlags::augment_args(EngineFlags::augment_args(Command::new("")));
        let of_engine = of_engine.get_arguments().map(|it| it.get_id().as_str());
        // The seed also draws samples.
        let mut local = of_engine.filter(|&id| id != "seed").chain(LOCAL_FLAGS);
        if let Some(id) = local.find(|id| is_given(id)) {
            let flag = id.replace('_', "-");
            bail!(
                "--{flag} needs a model in this process, but {source} names a server, whose own \
                 settings apply; leave out one of them"
            );
        }
        Ok(())
    }
}

/// An empty variable is an error, because it usually means that a secret failed to load.
pub fn api_key() -> anyhow::Result<Option<String>> {
    let key = match env::var(KEY_VARIABLE) {
        Err(VarError::NotPresent) => return Ok(None),
        key => key.unwrap_or_default().trim().to_owned(),
    };
    ensure!(
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()),
        "{KEY_VARIABLE} must hold printable ASCII without spaces; unset it to do without a key"
    );
    Ok(Some(key))
}
