//! One file a subcommand. Each has its flags in `Args` and a `run` that takes them.

mod ask;
mod calibrate;
mod completions;
mod estimate;
mod eval;
mod filter;
mod inspect;
mod judge;
mod learn;
#[cfg(feature = "mcp")]
mod mcp;
mod models;
mod pull;
mod rank;
#[cfg(feature = "serve")]
mod serve;
mod validate;

use clap::CommandFactory;

use crate::outcome::Outcome;
use crate::usage;

/// Typed decisions from a local chat model: yes or no, one of several options, a score, or tags.
#[derive(clap::Parser)]
#[command(name = "jet", version, max_term_width = 100, after_help = usage::JET)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Log what Jet and llama.cpp are doing
    #[arg(long, short, global = true, help_heading = "Logging")]
    pub verbose: bool,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Ask one question about a text or an image; exits with 0 for yes, 1 for no and 2 on failure
    #[command(after_help = usage::ASK)]
    Ask(ask::Args),
    /// Print the rows or files that get a yes; exits with 1 if there is none, and 2 on any failure
    #[command(after_help = usage::FILTER)]
    Filter(filter::Args),
    /// Print rows or files by falling probability of yes, or falling score; exits with 2 on any failure
    #[command(after_help = usage::RANK)]
    Rank(rank::Args),
    /// Estimate the share of each answer among the rows, from a random sample
    #[command(after_help = usage::ESTIMATE)]
    Estimate(estimate::Args),
    /// Answer requests: one line in, one line out
    #[command(after_help = usage::JUDGE)]
    Judge(judge::Args),
    /// Answer requests that may have images
    JudgeMultimodal(judge::MultimodalArgs),
    /// Answer requests over HTTP, at POST /v1/systemone
    #[cfg(feature = "serve")]
    Serve(serve::Args),
    /// Give an agent the tools ask, filter, rank and judge, over the Model Context Protocol
    #[cfg(feature = "mcp")]
    Mcp(mcp::Args),
    /// Check an input without loading a model, and print an error line for each bad row
    Validate(validate::Args),
    /// Measure answers against the labels in the input
    #[command(after_help = usage::EVAL)]
    Eval(eval::Args),
    /// Fit a profile that corrects a model's probabilities
    #[command(after_help = usage::CALIBRATE)]
    Calibrate(calibrate::Args),
    /// Learn your task from labelled rows, for more accurate and faster answers
    #[command(after_help = usage::LEARN)]
    Learn(learn::Args),
    /// Download, verify and if need be convert a model, and print its path
    Pull(pull::Args),
    /// List the named models, and those that Jet, Ollama, LM Studio and the Hugging Face cache hold
    Models(models::Args),
    /// Describe a model, and the backends and devices that this build can use
    Inspect(inspect::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    /// Whether status 0 is itself an answer, which a run that was cut short must not give.
    pub fn success_is_a_yes(&self) -> bool {
        match self {
            Self::Ask(_) => true,
            Self::Eval(args) => args.min_accuracy.is_some(),
            _ => false,
        }
    }

    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Ask(args) => ask::run(args),
            Self::Filter(args) => filter::run(args),
            Self::Rank(args) => rank::run(args),
            Self::Estimate(args) => estimate::run(args),
            Self::Judge(args) => judge::run(args, None),
            Self::JudgeMultimodal(args) => judge::run(args.judging, Some(args.images)),
            #[cfg(feature = "serve")]
            Self::Serve(args) => serve::run(args),
            #[cfg(feature = "mcp")]
            Self::Mcp(args) => mcp::run(args),
            Self::Validate(args) => validate::run(args),
            Self::Eval(args) => eval::run(args),
            Self::Calibrate(args) => calibrate::run(args),
            Self::Learn(args) => learn::run(args),
            Self::Pull(args) => pull::run(args),
            Self::Models(args) => models::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Completions(args) => completions::run(args, Cli::command()),
        }
    }
}

#[cfg(all(test, feature = "serve"))]
mod tests {
    use jet_core::{Mention, Setting};
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_example_is_accepted() {
        let jet = Cli::command();
        let examples = jet.get_subcommands().chain([&jet]).filter_map(|it| it.get_after_help());
        let examples: Vec<_> = examples.map(ToString::to_string).collect();
        assert_eq!(examples.len(), 9);
        for example in examples.iter().flat_map(|text| text.lines().skip(1)) {
            let parts = example.split('"').zip([false, true].into_iter().cycle());
            let words =
                parts.flat_map(|(part, is_quoted)| part.split(move |c| c == ' ' && !is_quoted));
            let parsed = jet.clone().try_get_matches_from(words.filter(|word| !word.is_empty()));
            assert!(parsed.is_ok(), "{example}: {parsed:?}");
        }
    }

    #[test]
    fn every_setting_is_spelled_as_a_flag_or_command_that_exists() {
        let jet = Cli::command();
        let flags =
            jet.get_subcommands().flat_map(|it| it.get_arguments()).flat_map(|it| it.get_long());
        let commands = jet.get_subcommands().map(|it| format!("`jet {}`", it.get_name()));
        let names: Vec<_> = flags.map(|flag| format!("--{flag}")).chain(commands).collect();
        for &setting in Setting::VARIANTS {
            let name = Mention { setting, value: None }.as_flag();
            assert!(names.contains(&name), "{name}");
        }
    }
}
