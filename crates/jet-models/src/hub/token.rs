//! The user's token for the hub.

use std::fs;
use std::io::ErrorKind;

use crate::environment;

pub(super) struct Token {
    pub secret: String,
    /// Where the user would change it. Messages show this, never the secret.
    pub source: String,
}

impl Token {
    pub fn given(secret: &str) -> Self {
        Self { secret: secret.trim().into(), source: "HF_TOKEN".into() }
    }

    /// The one that `hf auth login` saved.
    pub fn saved() -> Option<Self> {
        let path = environment::path("HF_TOKEN_PATH");
        let path = path.or_else(|| environment::in_hugging_face_home("token"))?;
        let source = format!("the token in {}", path.display());
        // A public repository needs no token, so a file that cannot be read is no failure.
        let text = fs::read_to_string(&path).inspect_err(|error| {
            if error.kind() != ErrorKind::NotFound {
                tracing::warn!("cannot read {source}: {error}");
            }
        });
        let secret = text.ok()?.trim_start_matches('\u{feff}').trim().to_owned();
        (!secret.is_empty()).then_some(Self { secret, source })
    }
}
