//! Runs of tokens that keep their common start only once.

use std::cmp::Ordering;
use std::sync::Arc;

use crate::plan::Token;

/// Tokens whose start may be that of other runs. A request's questions share their state this way.
#[derive(Debug, Clone, Default)]
pub struct Tokens {
    base: Arc<[Token]>,
    /// How many tokens come from `base`.
    shared: usize,
    own: Vec<Token>,
}

impl Tokens {
    /// Holds `tokens`, with as many as possible shared with `other`.
    pub fn sharing(other: &Self, tokens: &[Token]) -> Self {
        let shared = other.base.iter().zip(tokens).take_while(|(a, b)| a == b).count();
        Self { base: other.base.clone(), shared, own: tokens[shared..].to_vec() }
    }

    pub fn iter(&self) -> impl Iterator<Item = Token> {
        self.iter_from(0)
    }

    pub fn len(&self) -> usize {
        self.shared + self.own.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn to_vec(&self) -> Vec<Token> {
        self.iter().collect()
    }

    pub fn extend(&mut self, tokens: &[Token]) {
        self.own.extend(tokens);
    }

    pub fn truncate(&mut self, length: usize) {
        self.own.truncate(length.saturating_sub(self.shared));
        self.shared = self.shared.min(length);
    }

    /// How many tokens the two begin with alike.
    pub fn common_len(&self, other: &Self) -> usize {
        let has_same_base = Arc::ptr_eq(&self.base, &other.base);
        let known = if has_same_base { self.shared.min(other.shared) } else { 0 };
        let pairs = self.iter_from(known).zip(other.iter_from(known));
        known + pairs.take_while(|(a, b)| a == b).count()
    }

    fn iter_from(&self, start: usize) -> impl Iterator<Item = Token> {
        self.base[..self.shared].iter().chain(&self.own).skip(start).copied()
    }
}

impl From<Vec<Token>> for Tokens {
    fn from(tokens: Vec<Token>) -> Self {
        Self { shared: tokens.len(), base: tokens.into(), own: Vec::new() }
    }
}

impl Ord for Tokens {
    fn cmp(&self, other: &Self) -> Ordering {
        let common = self.common_len(other);
        self.iter_from(common).next().cmp(&other.iter_from(common).next())
    }
}

impl PartialOrd for Tokens {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Tokens {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Tokens {}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn shared_runs_behave_as_plain_ones(
            [base, a, b, more] in proptest::array::uniform4(vec(0..2, 0..6)),
            is_shared: bool,
        ) {
            let base = Tokens::from(base);
            let mut first = Tokens::sharing(&base, &a);
            first.extend(&more);
            let a = [a, more].concat();
            let second = if is_shared { Tokens::sharing(&base, &b) } else { b.clone().into() };
            prop_assert_eq!((first.to_vec(), first.len()), (a.clone(), a.len()));
            prop_assert_eq!(first.cmp(&second), a.cmp(&b));
            let common = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
            prop_assert_eq!(first.common_len(&second), common);
        }
    }
}
