//! Puts the libraries' errors into a command's words, in which settings are flags.

use std::io;

use jet_core::{Error, Mention, Setting};

pub fn as_flag(Mention { setting, value }: &Mention) -> String {
    let flag = match setting {
        Setting::Vision => "`jet judge-multimodal`".to_owned(),
        Setting::Calibration => "--profile".to_owned(),
        _ => format!("--{}", setting.field().replace('_', "-")),
    };
    value.iter().fold(flag, |flag, value| format!("{flag} {value}"))
}

/// What stopped a command, with its causes.
pub fn describe(error: &anyhow::Error) -> String {
    let describe_one = |cause: &(dyn std::error::Error + 'static)| {
        let inside = cause.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        let ours = cause.downcast_ref::<Error>().or_else(|| inside?.downcast_ref());
        ours.map_or_else(|| cause.to_string(), |error| error.clone().spelled(as_flag).to_string())
    };
    error.chain().map(describe_one).collect::<Vec<_>>().join(": ")
}
