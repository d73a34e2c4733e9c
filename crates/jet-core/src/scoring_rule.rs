//! The choice of scoring rule.

crate::named_enum! {
    /// How a candidate's token log-probabilities become its score.
    Scoring {
        /// Their mean.
        Mean = "mean",
        /// Their sum.
        Sum = "sum",
        /// Their sum, renormalised at each fork over the tokens that some candidate continues with.
        Constrained = "constrained",
    }
}
