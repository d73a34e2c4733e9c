//! The choice of scoring rule.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{Error, Question};

/// A choice of more options than this is a long list.
const MOST_OPTIONS_OF_SHORT_LIST: usize = 16;

/// How a candidate's token log-probabilities become its score.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum Scoring {
    /// `Mean`, but a choice of more than 16 options lists them before the state. It is
    /// `Constrained`, and then its likeliest options are read whole.
    #[default]
    Auto,
    /// Their mean.
    Mean,
    /// Their sum.
    Sum,
    /// Their sum, renormalised at each fork over the tokens that some candidate continues with.
    Constrained,
}

impl Scoring {
    /// Every name that `from_str` accepts.
    pub const NAMES: &[&str] = Self::VARIANTS;

    /// The rule that a question gets, which is never `Auto`.
    #[doc(hidden)]
    pub fn rule(self, is_long_list: bool) -> Self {
        match self {
            Self::Auto if is_long_list => Self::Constrained,
            Self::Auto => Self::Mean,
            rule => rule,
        }
    }
}

impl Question {
    /// Whether [`Scoring::Auto`] treats it apart. Stored profiles depend on this.
    #[doc(hidden)]
    pub fn is_long_list(&self) -> bool {
        matches!(self, Self::Choice { options, .. } if options.len() > MOST_OPTIONS_OF_SHORT_LIST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorCode;

    #[test]
    fn a_rule_has_one_name_in_flags_files_and_messages() {
        assert_eq!(Scoring::NAMES, ["auto", "mean", "sum", "constrained"]);
        assert_eq!(Scoring::default(), Scoring::Auto);
        for name in Scoring::NAMES {
            let rule: Scoring = name.to_uppercase().parse().unwrap();
            assert_eq!(format!("{rule:>12}"), format!("{name:>12}"));
            assert_eq!(serde_json::to_value(rule).unwrap(), *name);
        }
        let message = r#""Max" is not one of auto, mean, sum, constrained"#;
        assert_eq!("Max".parse::<Scoring>(), Err(Error::new(ErrorCode::InvalidConfig, message)));
    }
}
