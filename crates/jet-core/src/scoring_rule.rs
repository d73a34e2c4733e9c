//! The choice of scoring rule.

use crate::Question;

/// A choice of more options than this is a long list.
const MOST_OPTIONS_OF_SHORT_LIST: usize = 16;

crate::named_enum! {
    /// How a candidate's token log-probabilities become its score.
    Scoring {
        /// `Mean`, but a choice of more than 16 options lists them before the state. It is
        /// `Constrained`, and then its likeliest options are read whole.
        Auto = "auto",
        /// Their mean.
        Mean = "mean",
        /// Their sum.
        Sum = "sum",
        /// Their sum, renormalised at each fork over the tokens that some candidate continues with.
        Constrained = "constrained",
    }
}

impl Scoring {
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
