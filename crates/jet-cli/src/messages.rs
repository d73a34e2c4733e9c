//! Puts the libraries' errors into a command's words, in which settings are flags.

use std::io;

use jet_core::{Error, ErrorCode, Mention, Setting};

pub fn as_flag(Mention { setting, value }: &Mention) -> String {
    let flag = match setting {
        Setting::Vision => "`jet judge-multimodal`".to_owned(),
        Setting::Calibration => "--profile".to_owned(),
        _ => format!("--{}", setting.field().replace('_', "-")),
    };
    value.iter().fold(flag, |flag, value| format!("{flag} {value}"))
}

/// What stopped a command, with a code and in the command's words.
pub fn describe(error: anyhow::Error) -> Error {
    let ours = error.downcast().or_else(|other| other.downcast::<io::Error>().map(Error::from));
    let with_causes = |other| Error::new(ErrorCode::InvalidConfig, format!("{other:#}"));
    ours.unwrap_or_else(with_causes).spelled(as_flag)
}
