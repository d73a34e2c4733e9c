//! Names as people type them.

/// Names match whatever their letter case, and whether words are joined by a space, `_` or `-`.
pub fn same_name(left: &str, right: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let unify = |c: char| if c.is_whitespace() || c == '-' { '_' } else { c };
        name.trim().chars().flat_map(char::to_lowercase).map(unify)
    }
    letters(left).eq(letters(right))
}
