//! The settings that a message can point to.

use strum::{IntoStaticStr, VariantArray};

/// Something that a user can change. Each front end has its own name for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Setting {
    // The engine.
    Model,
    MmprojPath,
    ChatTemplate,
    Backend,
    CpuMoeLayers,
    Threads,
    ContextSize,
    MaxSequences,
    MicroBatch,
    MaxOutputRows,
    Scoring,
    Template,
    Debias,
    Calibration,
    Explain,
    Windows,
    MaxStateTokens,
    Thinking,
    ThinkingTokens,
    ThinkingBelow,
    Vision,
    MaxImages,
    MaxImageBytes,
    MaxImagePixels,
    ImageMaxTokens,
    // Files.
    Input,
    Question,
    Questions,
    InputFormat,
    Sheet,
    Records,
    InputEncoding,
    StateColumns,
    LabelColumn,
    Corrected,
    IdColumn,
    ImageColumn,
    Delimiter,
    Quotes,
    HeaderLine,
    NoHeader,
    Output,
    OutputFormat,
    OutputBom,
    Review,
    Resume,
    Overwrite,
    Limit,
    Sample,
    Cache,
    Stats,
    Report,
    // Workflows.
    Answers,
    Against,
    ErrorRate,
    LabelFree,
    Pool,
    Teacher,
    Test,
    Keep,
    By,
    Threshold,
    Agreement,
    SaveProfile,
    Margin,
    GroupBy,
    // The server.
    AllowHost,
    AllowUnauthenticated,
    MaxQueue,
}

/// A setting in a message, alone or with a value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention {
    pub setting: Setting,
    pub value: Option<String>,
}

/// How a front end writes a setting.
pub type Spelling = fn(&Mention) -> String;

impl Setting {
    /// Its name in Rust: a field of `EngineConfig`, or of a workflow's options.
    pub fn field(self) -> &'static str {
        self.into()
    }

    /// The setting together with a value.
    pub fn set_to(self, value: impl ToString) -> Mention {
        Mention { setting: self, value: Some(value.to_string()) }
    }
}

impl Mention {
    /// The spelling of the `jet` command.
    pub fn as_flag(&self) -> String {
        let flag = match self.setting {
            Setting::Vision => "`jet judge-multimodal`".to_owned(),
            Setting::Calibration => "--profile".to_owned(),
            setting => format!("--{}", setting.field().replace('_', "-")),
        };
        self.value.iter().fold(flag, |flag, value| format!("{flag} {value}"))
    }

    /// The spelling for Rust callers.
    pub fn as_field(&self) -> String {
        let field = self.setting.field();
        self.value.as_ref().map_or_else(|| format!("`{field}`"), |it| format!("`{field} = {it}`"))
    }
}
