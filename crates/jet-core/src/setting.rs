//! The settings that a message can point to.

macro_rules! settings {
    ($($variant:ident = $field:literal,)*) => {
        /// Something that a user can change. Each front end has its own name for it.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Setting {
            $($variant,)*
        }

        impl Setting {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in Rust: for the engine's settings, a field of `EngineConfig`.
            pub fn field(self) -> &'static str {
                match self {
                    $(Self::$variant => $field,)*
                }
            }
        }
    };
}

settings! {
    // The engine.
    Model = "model",
    MmprojPath = "mmproj_path",
    Backend = "backend",
    CpuMoeLayers = "cpu_moe_layers",
    Threads = "threads",
    ContextSize = "context_size",
    MaxSequences = "max_sequences",
    MicroBatch = "micro_batch",
    MaxOutputRows = "max_output_rows",
    Scoring = "scoring",
    Template = "template",
    Debias = "debias",
    Calibration = "calibration",
    Explain = "explain",
    Windows = "windows",
    Thinking = "thinking",
    ThinkingTokens = "thinking_tokens",
    ThinkingBelow = "thinking_below",
    Vision = "vision",
    MaxImages = "max_images",
    MaxImageBytes = "max_image_bytes",
    MaxImagePixels = "max_image_pixels",
    ImageMaxTokens = "image_max_tokens",
    // Files.
    Input = "input",
    Questions = "questions",
    InputFormat = "input_format",
    InputEncoding = "input_encoding",
    StateColumns = "state_columns",
    LabelColumn = "label_column",
    Corrected = "corrected",
    IdColumn = "id_column",
    ImageColumn = "image_column",
    Delimiter = "delimiter",
    Quotes = "quotes",
    HeaderLine = "header_line",
    NoHeader = "no_header",
    Output = "output",
    OutputFormat = "output_format",
    OutputBom = "output_bom",
    Review = "review",
    Resume = "resume",
    Overwrite = "overwrite",
    Limit = "limit",
    Cache = "cache",
    Stats = "stats",
    Report = "report",
    // The server.
    AllowHost = "allow_host",
    AllowUnauthenticated = "allow_unauthenticated",
    MaxQueue = "max_queue",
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
    /// The setting together with a value.
    pub fn set_to(self, value: impl ToString) -> Mention {
        Mention { setting: self, value: Some(value.to_string()) }
    }
}

impl Mention {
    /// The spelling for Rust callers.
    pub fn as_field(&self) -> String {
        let field = self.setting.field();
        self.value.as_ref().map_or_else(|| format!("`{field}`"), |it| format!("`{field} = {it}`"))
    }
}
