//! Fits what a batch reads to the device readout, which gathers a fixed number of tokens.

use std::collections::BTreeSet;

use jet_core::plan::{Entry, Read, Token};

/// The distinct tokens that the entries read, in order. None if they are more than `width`, or if a
/// whole row is needed.
pub(crate) fn tokens(entries: &[Entry], width: usize) -> Option<Vec<Token>> {
    let mut all = BTreeSet::new();
    for read in entries.iter().filter_map(|entry| entry.read.as_ref()) {
        let Read::Tokens(tokens) = read else { return None };
        all.extend(tokens);
    }
    (all.len() <= width).then(|| all.into_iter().collect())
}

/// Cuts a batch so that each piece reads at most `width` distinct tokens, unless one entry does.
pub(crate) fn batches(entries: &[Entry], width: Option<usize>) -> Vec<&[Entry]> {
    let Some(width) = width else { return vec![entries] };
    let (mut pieces, mut start, mut read) = (Vec::new(), 0, BTreeSet::<Token>::new());
    for (index, entry) in entries.iter().enumerate() {
        let Some(Read::Tokens(tokens)) = &entry.read else { continue };
        let is_first = read.is_empty();
        read.extend(tokens);
        if read.len() > width && !is_first {
            pieces.push(&entries[start..index]);
            (start, read) = (index, tokens.iter().copied().collect());
        }
    }
    pieces.push(&entries[start..]);
    pieces
}

#[cfg(test)]
mod tests {
    use jet_core::plan::Tree;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn a_batch_is_cut_only_where_it_must_be_and_each_piece_can_be_gathered() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..300 {
            let (width, count) = (random.random_range(3..12), random.random_range(1..30));
            let entry = |position| {
                let wanted = Vec::from_iter((0..3).map(|_| random.random_range(0..20)));
                let read = random.random_bool(0.6).then_some(Read::Tokens(wanted));
                Entry { node: Tree::ROOT, token: 0, position, sequences: vec![0], read }
            };
            let entries: Vec<_> = (0..count).map(entry).collect();
            let pieces = batches(&entries, Some(width));
            assert_eq!(pieces.concat(), entries);
            assert!(pieces.iter().all(|piece| tokens(piece, width).is_some()));
            for pair in pieces.windows(2) {
                assert_eq!(tokens(&[pair[0], &pair[1][..1]].concat(), width), None);
            }
        }
    }
}
